"""An action as features need it."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import stored
from tichujax.compute.ops import lookup
from tichujax.games.doudizhu import actions, cards
from tichujax.games.doudizhu.actions import PASS, SHAPES
from tichujax.games.doudizhu.cards import CHAINABLE, TWO
from tichujax.games.doudizhu.state import DouDizhuState, is_lead
from tichujax.games.tricks.seats import pick

# Coarser than shapes: the rare ones share a kind.
_KINDS = (
    ("solo",),
    ("pair",),
    ("trio",),
    ("trio with a solo",),
    ("trio with a pair",),
    ("chain",),
    ("chain of pairs",),
    ("chain of trios", "plane with solos", "plane with pairs"),
    ("four with two solos", "four with two pairs"),
    ("bomb", "rocket"),
    ("pass", "bid"),
)
NUM_KINDS = len(_KINDS)
BOMB_KIND = NUM_KINDS - 2


class Move(NamedTuple):
    cards: list[Array]
    rank: Array
    width: Array  # as in `Shape`; 0 for a pass
    length: Array
    kind: Array

    @classmethod
    def of(cls, row: Array) -> "Move":
        numbers = [row[i].astype(jnp.int32) for i in range(8)]
        return cls(numbers[:4], *numbers[4:])


def row_of(action: Array) -> Array:
    """int16[8], for `Move.of`. A kernel cannot look it up itself."""
    return stored(lookup(_rows(), action))


def row_to_beat(state: DouDizhuState) -> Array:
    """That of a pass, at a lead."""
    return row_of(jnp.where(is_lead(state), PASS, pick(state.last, state.winner)))


def higher_bodies(hand: Sequence[Array], move: Move) -> Array:
    """The ranks at which the hand has a higher body of the move's shape."""
    ranks = of_width(hand, move)
    found = ranks & ~cards.below(move.rank + 1)
    for step in range(1, TWO):
        found &= jnp.where(step < move.length, (ranks & CHAINABLE) >> step, -1)
    return found


def of_width(sets: Sequence[Array], move: Move) -> Array:
    """The set for solos, pairs, trios or fours, as the move's body is; else none."""
    return pick([jnp.int32(0), *sets], move.width)  # type: ignore[arg-type]


def of_group(sets: Sequence[Array], move: Move) -> Array:
    """Likewise, but none for a chain."""
    return of_width(sets, move) * (move.length == 1)


@cache
def _rows() -> np.ndarray:
    kinds = {name: kind for kind, names in enumerate(_KINDS) for name in names}
    by_shape = np.array([(shape.width, shape.length, kinds[shape.kind]) for shape in SHAPES])
    held, shape, rank = actions.plays()
    return np.column_stack([held, rank, by_shape[shape]]).astype(np.int16)
