"""Cards by suit and in order of strength, so that all contracts look alike to a network.

*Ladders* are uint32[..., 5]: for ♦ ♥ ♠ ♣ and trump, a bit for each kind, the weakest lowest.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.games import bits
from tichujax.games.doppelkopf.cards import (
    ACE,
    HEART_TEN,
    JACK,
    KING,
    NINE,
    QUEEN,
    TEN,
    as_kinds,
    of_rank,
)

_ALWAYS_HIGH = *of_rank(JACK), *of_rank(QUEEN), HEART_TEN
# The trumps' rungs. Of each of the first four, only one suit's card can be a trump.
_RUNGS = [as_kinds(set(of_rank(rank)) - {HEART_TEN}) for rank in (NINE, KING, TEN, ACE)]
_RUNGS += [as_kinds([card]) for card in _ALWAYS_HIGH]

NUM_RUNGS = len(_RUNGS)
HIGH_TRUMPS = as_kinds([*of_rank(QUEEN), HEART_TEN])
RICH = as_kinds({*of_rank(TEN), *of_rank(ACE)} - {HEART_TEN})


def ladders(kinds: Array, trumps: Any) -> Array:
    plain = [((kinds & ~trumps) >> (6 * suit)) & bits.low_bits(6) for suit in range(4)]
    rungs = [((kinds & trumps & rung) != 0).astype(np.uint32) << i for i, rung in enumerate(_RUNGS)]
    return jnp.stack([*plain, sum(rungs)], -1)


def up_to_best(ladder: Array) -> Array:
    """Its highest rung and all below."""
    for shift in (1, 2, 4, 8):
        ladder |= ladder >> shift
    return ladder


def lengths(pile: Array) -> Array:
    """int32[..., 5], from the ladders of a pile: [..., 2, 5]."""
    return bits.count(pile).sum(-2)


def unbeaten(pile: Array, rivals: Array) -> Array:
    """How many cards of each suit, when led, none of the `rivals` of that suit can take."""
    return lengths(pile & ~(up_to_best(rivals) >> 1)[..., None, :])
