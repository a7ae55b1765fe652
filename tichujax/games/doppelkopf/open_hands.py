"""What the tactical networks' critic sees. The table is summed up as Re less Kontra.

Saved weights depend on every number here, so a change needs a new `Doppelkopf.version`.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.games import bits
from tichujax.games.doppelkopf import cards
from tichujax.games.doppelkopf.cards import DECK, TRUMP, Contract
from tichujax.games.doppelkopf.ladders import (
    NUM_RUNGS,
    RICH,
    ladders,
    lengths,
    unbeaten,
    up_to_best,
)
from tichujax.games.doppelkopf.sides import is_re, seeks_partner
from tichujax.games.doppelkopf.state import KONTRA, RE, SEATS, DoppelkopfState, Phase
from tichujax.games.flags import one_hot
from tichujax.games.tricks import views
from tichujax.games.tricks.deck import NO_CARD, NO_SUIT
from tichujax.games.tricks.seats import from_seat

_MARKS = np.array([90, 120, 150, 180])
_SCALE = np.float32(0.4)  # of the counts
_DEPTHS = 1, 3, 5  # a hand's trumps are counted among this many of the best kinds that are left


def seat_views(state: DoppelkopfState) -> tuple[Array, Array]:
    table, margins, seats = _parts(state)
    return jnp.concatenate([views.as_features(table), _SCALE * margins]), _SCALE * seats


@kernel
def _parts(state: DoppelkopfState) -> tuple[views.Packed, Array, Array]:
    """And as int8: by how much Re's seats are ahead in each count, and the seats' counts."""
    re, trumps = is_re(state), cards.trumps(state.contract)
    hands, signs = ladders(state.hands, trumps), jnp.where(re, 1, -1)
    powers = _powers(state, hands[:, 0], trumps)
    holds = state.winner == SEATS
    taken = [(state.points * side).sum() for side in (re, ~re)]
    lead, left = taken[RE] - taken[KONTRA], 240 - taken[RE] - taken[KONTRA]
    outlook = jnp.sign((powers * re).max() - (powers * ~re).max())  # who can take this trick

    by_seat = [
        *_strength(hands, re),
        *(cards.how_many(state.hands, kinds & RICH)[:, None] for kinds in (trumps, ~trumps)),
        2 * jnp.stack([holds, state.trick == NO_CARD, powers > (powers * holds).max()], 1),
    ]
    seats = jnp.concatenate(by_seat, 1, dtype=jnp.int32)
    rungs = ((hands[..., TRUMP, None] >> np.arange(NUM_RUNGS, dtype=np.uint32)) & 1).sum(1)
    margins = (signs[:, None] * jnp.concatenate([seats, rungs], 1, dtype=jnp.int32)).sum(0)
    flags = [
        (state.phase == Phase.CONTRACT, 1),
        one_hot(state.contract, len(Contract)),
        *((flag, 1) for flag in (seeks_partner(state), re.sum() == 1, state.simple)),
        *((bits.below(state.calls[side]), 3) for side in (RE, KONTRA)),
        one_hot(state.led, DECK.num_suits),
        *views.each(taken[RE] > _MARKS),
        *views.each(taken[KONTRA] >= _MARKS),
    ]
    numbers = [
        *(points / 60 for points in (*taken, lead)),
        jnp.clip(lead / (left + 10), -2, 2),
        bits.size(state.hands).sum() / 24,
        state.calls / 3,
        (signs * (state.extras + (state.foxes * (re[:, None] != re)).sum(1))).sum(),
        (signs * (state.current_player == SEATS)).sum(),
        outlook,
        *(side * state.trick_points / 15 for side in (1, outlook, (signs * holds).sum())),
    ]
    seats = from_seat(seats, state.current_player).astype(jnp.int8)
    return views.packed(flags, numbers, jnp.float32), margins.astype(jnp.int8), seats


def _strength(hands: Array, re: Array) -> list[Array]:
    """Each [seats, n], from the hands' ladders: lengths, sure tricks, ruffs and the best trumps."""

    def of_foes(words: Array) -> Array:
        by_side = [bits.union(jnp.where(side[:, None], words, 0)) for side in (re, ~re)]
        return jnp.where(re[:, None], by_side[KONTRA], by_side[RE])

    held, sure = lengths(hands), unbeaten(hands, of_foes(hands[:, 0]))
    has_trumps = held[:, TRUMP:] > 0
    ruffed_in = of_foes(jnp.where(has_trumps, bits.bit(held[:, :TRUMP]), 0))  # a bit for each round
    until_ruffed = bits.position_of(bits.keep_lowest(ruffed_in))  # 32 if no foe has trumps
    cashed = jnp.minimum(sure[:, :TRUMP], until_ruffed)

    below = rest = bits.union(hands[:, 0, TRUMP])
    best = []
    for depth in range(1, _DEPTHS[-1] + 1):
        below = up_to_best(below & rest) >> 1
        if depth in _DEPTHS:
            best.append(bits.count(hands[..., TRUMP] & ~below).sum(1))
    ruffs = has_trumps & (held[:, :TRUMP] == 0)
    return [held, sure, 2 * cashed, 2 * ruffs, jnp.stack(best, 1)]


def _powers(state: DoppelkopfState, hands: Array, trumps: Array) -> Array:
    """int32[seats]: ranks the best card that each can play to this trick, or the one that holds it.

    It is 0 for a seat that can neither follow nor trump, and for one that has lost the trick.
    """
    top = ladders(bits.bit(state.top), trumps)
    holds = state.winner == SEATS
    has = jnp.where(holds[:, None], top, jnp.where(state.trick[:, None] == NO_CARD, hands, 0))
    plain = (has[:, :TRUMP] * (state.led == np.arange(TRUMP))).sum(1)
    best = jnp.where(plain > 0, up_to_best(plain), up_to_best(has[:, TRUMP]) << 6)
    return jnp.where(state.led == NO_SUIT, 0, 2 * best.astype(jnp.int32) + holds)
