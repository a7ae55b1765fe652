"""What the seat critic sees: each hand, measured against the two that it really faces.

Saved weights depend on every number here, so a change needs a new `Tichu.version`.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.games.flags import as_floats, one_hot, pack_flags, small_numbers
from tichujax.games.tichu import cards, plans
from tichujax.games.tichu.actions import Kind
from tichujax.games.tichu.cards import DRAGON, NUM_RANKS, PHOENIX, Cards, Ranks
from tichujax.games.tichu.state import (
    NOBODY,
    SEATS,
    Phase,
    TichuState,
    from_seat,
    of_seat,
    seat_after,
)


def seat_views(state: TichuState) -> tuple[Array, Array]:
    def of_one(seat: Array) -> Array:
        words, numbers = _seat_parts(state, seat)
        return as_floats(words, numbers / 4)

    words, numbers = _table_parts(state)
    return as_floats(words, numbers / 4), jax.vmap(of_one)(seat_after(state.current_player, SEATS))


@kernel
def _table_parts(state: TichuState) -> tuple[Array, Array]:
    flags = [
        one_hot(state.phase, Phase.OVER),
        one_hot(state.table_kind, Kind.PASS, state.table_kind != Kind.PASS),
        (cards.below(state.table_rank), DRAGON),
        (state.wish > 0, 1),
    ]
    numbers = [state.trick_points // 5, cards.size(state.table_cards), state.wish // 2]
    return pack_flags(flags), small_numbers(numbers)


@kernel
def _seat_parts(state: TichuState, seat: Array) -> tuple[Array, Array]:
    hands = from_seat(state.hands | state.face_down, seat)
    hand, held = hands[0], cards.layers(hands[0])
    size, call = cards.size(hand), of_seat(state.calls, seat)
    own = plans.plan(plans.plain_layers(hand))
    rivals = [a | b for a, b in zip(_groups(hands[1]), _groups(hands[3]), strict=True)]
    beaten = [plans.below_top(ranks) | 1 for ranks in rivals]
    burdens = plans.burdens(own, beaten).astype(jnp.int32)
    winners = sum(cards.count(ranks & ~beaten[0]) for ranks in held)
    higher = cards.ranks_above(state.table_rank) * (state.table_owner != NOBODY)
    answers = _of_tables_kind(_groups(hand), held[0], state) & higher
    easy_answers = _of_tables_kind(own.groups, held[0], state) & higher
    facts = [
        *(size <= most for most in (0, 1, 2, 3, 5)),
        *(burdens <= most for most in (0, 1)),
        call >= 1,
        call >= 2,
        (call >= 1) & (state.first_out == NOBODY),
        cards.is_empty(of_seat(state.played, seat)),
        state.first_out == seat,
        state.table_owner == seat,
        state.turn == seat,
        plans.in_bombs(hand) != 0,
        answers != 0,
        (easy_answers & plans.PLAIN) != 0,
        cards.has(held[0], state.wish) & (state.wish > 0),
        (own.groups[0] & beaten[0]) == 0,
        plans.top(plans.straight_tops(held[0])) > plans.straight_tops(cards.layers(hands[1])[0]),
        plans.top(plans.straight_tops(held[0])) > plans.straight_tops(cards.layers(hands[3])[0]),
    ]
    flags = [(held[0], NUM_RANKS), *((cards.from_two(ranks), 13) for ranks in held[1:3])]
    flags += [(fact, 1) for fact in facts]
    lowest = cards.keep_lowest(own.groups[0] >> 1 << 1)
    numbers = [
        size - 7,
        of_seat(state.points, seat) // 5,
        cards.points(hand) // 5,
        2 * own.plays - 8,
        2 * burdens - 6,
        3 * winners,
        4 * own.straights,
        *(2 * cards.count(group & lost) for group, lost in zip(own.groups, beaten, strict=True)),
        *(4 * cards.count(group & ~lost) for group, lost in zip(own.groups, beaten, strict=True)),
        2 * cards.count(own.groups[0] & cards.low_bits(9)),
        cards.count(plans.below_top(held[0])) // 2 - 4,
        jnp.where(lowest == 0, 4, cards.position_of(lowest) // 2 - 4),
    ]
    return pack_flags(flags), small_numbers(numbers)


def _groups(hand: Cards) -> list[Ranks]:
    """The singles, pairs and trios that a hand can make, with its Phoenix too."""
    once, twice, thrice, _ = cards.layers(hand)
    wild = jnp.where(cards.holds(hand, PHOENIX), np.uint32(cards.NATURAL_RANKS), 0)
    return [once, twice | (once & wild), thrice | (twice & wild)]


def _of_tables_kind(groups: list[Ranks], ranks: Ranks, state: TichuState) -> Ranks:
    """The ranks of the plays like the table's. Very long straights and steps are only guessed."""
    singles, pairs, trios = groups
    kind, length = state.table_kind, cards.size(state.table_cards).astype(jnp.uint32)
    straights, steps = plans.straight_tops(ranks & plans.PLAIN), pairs & (pairs << 1)
    by_kind = {
        Kind.SINGLE: singles,
        Kind.PAIR: pairs,
        Kind.TRIO: trios,
        Kind.FULL_HOUSE: trios,
        Kind.STRAIGHT: straights & (straights << (length - 5)),
        Kind.STEPS: steps & (steps << (length // 2 - 2)),
    }
    return jnp.asarray(sum(jnp.where(kind == each, found, 0) for each, found in by_kind.items()))
