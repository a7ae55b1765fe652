"""Every network gets these features: the cards by rank, and a few summaries of the hand."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.kernel import apart, kernel
from tichujax.games.flags import Features, Flags, as_vector, one_hot
from tichujax.games.tichu import cards
from tichujax.games.tichu.actions import Kind
from tichujax.games.tichu.cards import ACE, DRAGON, JACK, MAHJONG, NUM_RANKS, Cards, Ranks
from tichujax.games.tichu.features import moves, splits
from tichujax.games.tichu.observation import gifts_received, unseen
from tichujax.games.tichu.state import Phase, TichuState, from_seat, of_seat

_LOW = cards.low_bits(JACK)
_SIZE_STEPS = (0, 1, 2, 3, 4, 6, 9)


@as_vector
def policy_view(state: TichuState) -> Features:
    """Return the features of what the current player knows."""
    seat = state.mover
    hand, gave = of_seat(state.hands, seat), of_seat(state.gifts, seat)
    hidden = unseen(state, seat)
    flags, numbers = public(state)
    flags += [*by_rank(hand, 4), *by_rank(hidden, 4), (cards.from_two(splits.in_bombs(hand)), 13)]
    flags += [(~cards.is_empty(cards.single(gave[i]) & hidden), 1) for i in range(3)]
    flags += [one_hot(3 - state.giving_to(seat), 3, state.phase == Phase.EXCHANGE)]
    passed_on = from_seat(state.passed_on, seat)[1:, : Kind.FULL_HOUSE]
    numbers += [
        _rank_of(gave) / 8,
        _rank_of(gifts_received(state, seat)) / 8,
        jnp.where(passed_on > 0, 2 - passed_on / 8, 0),
        *_hand_summary(hand),
    ]
    return flags, numbers


@as_vector
def critic_view(state: TichuState) -> Features:
    """Return the features of the whole state, with all hands open."""
    hands = from_seat(state.hands | state.face_down, state.mover)
    flags, numbers = public(state)
    flags += [part for seat in range(len(hands)) for part in by_rank(hands[seat], 2)]
    numbers += [*_hand_summary(hands), cards.points(hands) / 25]
    return flags, numbers


def public(state: TichuState) -> Features:
    """Return the flags and numbers that everyone can see, with seats counted from the mover."""
    seat, n = state.mover, len(state.seats)
    sizes, calls = from_seat(cards.size(state.hands), seat), from_seat(state.calls, seat)
    fresh = from_seat(cards.is_empty(state.played), seat)
    flags = [
        one_hot(state.phase, Phase.OVER),
        one_hot(state.table_kind, Kind.PASS, state.table_kind != Kind.PASS),
        (cards.below(state.table_rank), DRAGON),
        one_hot(state.seats_on(seat, state.table_owner), n, state.table_owner >= 0),
        one_hot(state.seats_on(seat, state.first_out), n, state.first_out >= 0),
        (state.wish > 0, 1),
        *((calls[other] >= stake, 1) for stake in (1, 2) for other in range(n)),
        *((fresh[other], 1) for other in range(n)),
        *((sizes[other] <= step, 1) for step in _SIZE_STEPS for other in range(n)),
    ]
    numbers: list[ArrayLike] = [
        sizes / 7 - 1,
        from_seat(state.points, seat) / 25,
        state.trick_points / 15,
        cards.size(state.table_cards) / 4,
        state.wish / 8,
    ]
    return flags, numbers


def by_rank(pile: Cards, depth: int) -> list[Flags]:
    once, *more = cards.layers(pile)[:depth]
    return [(once, NUM_RANKS), *((cards.from_two(ranks), 13) for ranks in more)]


def _rank_of(card: Array) -> Array:
    """Return the rank of a card id, or 0 for no card."""
    return jnp.where(card < 0, 0, cards.rank_of(card))


def _hand_summary(hand: Cards) -> list[Array]:
    layers = cards.layers(hand)
    plays, low_singles = _plays_needed(splits.plain_layers(hand))
    winners = jnp.asarray(sum(cards.count(ranks >> ACE) for ranks in layers))
    top = 32 - jax.lax.clz(layers[0] & splits.PLAIN)
    return [plays / 3 - 1, low_singles / 2, winners / 2, splits.in_bombs(hand) != 0, top / 8 - 1]


def _plays_needed(layers: Sequence[Array]) -> tuple[Array, Array]:
    """Estimate how many plays empty a hand, and how many of those are low singles."""
    split = splits.best_split(layers)
    return split.plays, jax.lax.population_count(split.groups[0] & _LOW)


def move_view(state: TichuState) -> list[Array]:
    """Return six features for each move: what it does to the hand, and whether it can be beaten."""
    return apart(move_features, _move_basics(state), state.table_rank)


class _MoveBasics(NamedTuple):
    """The features of moves are computed from these values. Sets of ranks have 16 bits here."""

    held: list[Ranks]  # the hand's layers, without the Phoenix and the Dragon
    hidden: list[Ranks]  # the first three layers of the unseen cards
    in_bombs: Ranks
    size: Array
    plays: Array
    low_singles: Array


def move_features(basics: _MoveBasics, table_rank: Array) -> list[Array]:
    held, hidden, in_bombs, size, plays, singles = basics
    takes = moves.tables().takes  # [4, moves]: ranks from which a move takes 1, 2, 3, 4 cards
    span = np.bitwise_or.reduce(takes)
    plays_left, singles_left = _plays_needed(moves.left_by(held))
    needs_phoenix = sum(takes[n] & ~held[n] for n in range(4)) != 0
    above = moves.tables().above  # [3, moves]: the singles, pairs or trios that beat a move
    under_phoenix = jnp.maximum(table_rank, MAHJONG).astype(jnp.int32)
    over_table = moves.above(under_phoenix).astype(jnp.uint16)
    beaten_by = sum(hidden[n] & above[n] for n in range(3))
    beaten_by |= jnp.where(moves.tables().is_phoenix, hidden[0] & over_table, 0)
    length = moves.tables().length
    features = [
        plays_left.astype(jnp.int8) - plays,
        singles_left.astype(jnp.int8) - singles,
        needs_phoenix,
        (span & in_bombs) != 0,  # it uses a rank that is part of a bomb
        length == size,  # it goes out
        (beaten_by == 0) & (length > 0),  # no unseen cards outrank it
    ]
    return [jnp.asarray(feature, jnp.int8) for feature in features]


@kernel
def _move_basics(state: TichuState) -> _MoveBasics:
    return move_basics(of_seat(state.hands, state.mover), unseen(state, state.mover))


def move_basics(hand: Cards, unseen: Cards) -> _MoveBasics:
    held = [ranks.astype(jnp.uint16) for ranks in splits.plain_layers(hand)]
    hidden = [splits.in_16_bits(ranks) for ranks in cards.layers(unseen)[:3]]
    plays, singles = (number.astype(jnp.int8) for number in _plays_needed(held))
    in_bombs = splits.in_bombs(hand).astype(jnp.uint16)
    return _MoveBasics(held, hidden, in_bombs, cards.size(hand), plays, singles)
