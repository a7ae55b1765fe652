"""Every network gets these features: the cards by rank, and a few summaries of the hand."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import apart, kernel
from tichujax.games.flags import Features, Flags, as_vector
from tichujax.games.tichu import cards
from tichujax.games.tichu.actions import Kind
from tichujax.games.tichu.cards import ACE, JACK, MAHJONG, NUM_RANKS, Cards, Ranks
from tichujax.games.tichu.features import moves, naming, splits
from tichujax.games.tichu.features.naming import KINDS, RANKS, SEATS, SETS, Named, each, one_of
from tichujax.games.tichu.observation import gifts_received, unseen
from tichujax.games.tichu.state import Phase, TichuState, from_seat, of_seat

_LOW = cards.low_bits(JACK)
_SIZES = (0, 1, 2, 3, 4, 6, 9)
_TASKS = "call Grand Tichu or not", "give", "lead", "follow", "bomb or not", "wish", "give a trick"


@as_vector
def policy_view(state: TichuState) -> Features:
    """Return the features of what the current player knows."""
    return naming.unnamed(*policy_features(state))


def policy_features(state: TichuState) -> tuple[Named, Named]:
    """Return the flags and the numbers of `policy_view`."""
    seat, others = state.mover, SEATS[1:]
    hand, gave = of_seat(state.hands, seat), of_seat(state.gifts, seat)
    hidden = unseen(state, seat)
    flags, numbers = _public(state)
    for template, pile in ("holds {}", hand), ("unseen: {}", hidden):
        for names, (bits, _) in zip(naming.LAYERS, by_rank(pile, 4), strict=True):
            flags[each(template, names)] = bits
    flags[each("holds {} in a bomb", naming.NATURALS)] = cards.from_two(splits.in_bombs(hand))
    for i, other in enumerate(others):
        flags[f"gift to {other} is unplayed"] = ~cards.is_empty(cards.single(gave[i]) & hidden)
    receivers = each("is giving to {}", others[::-1])
    flags |= one_of(receivers, 3 - state.giving_to(seat), state.phase == Phase.EXCHANGE)
    passed_on = from_seat(state.passed_on, seat)[1:, : Kind.FULL_HOUSE]
    return flags, numbers | {
        each("rank given to {}", others): _rank_of(gave) / 8,
        each("rank received from {}", others): _rank_of(gifts_received(state, seat)) / 8,
        each("{} passed on a low {}", others, SETS): jnp.where(passed_on > 0, 2 - passed_on / 8, 0),
        **_hand_summary(hand),
    }


@as_vector
def critic_view(state: TichuState) -> Features:
    """Return the features of the whole state, with all hands open."""
    hands = from_seat(state.hands | state.face_down, state.mover)
    flags, numbers = public(state)
    flags += [part for seat in range(len(hands)) for part in by_rank(hands[seat], 2)]
    numbers += [*_hand_summary(hands).values(), cards.points(hands) / 25]
    return flags, numbers


def public(state: TichuState) -> Features:
    """Return the flags and numbers that everyone can see, with seats counted from the mover."""
    return naming.unnamed(*_public(state))


def _public(state: TichuState) -> tuple[Named, Named]:
    seat, owner, first = state.mover, state.table_owner, state.first_out
    who = SEATS if len(state.seats) == len(SEATS) else each("seat {}", range(len(state.seats)))
    sizes, calls = from_seat(cards.size(state.hands), seat), from_seat(state.calls, seat)
    fresh = from_seat(cards.is_empty(state.played), seat)
    flags: Named = {
        **one_of(each("is to {}", _TASKS), state.phase),
        **one_of(each("table is a {}", KINDS), state.table_kind, state.table_kind != Kind.PASS),
        each("table outranks {}", RANKS[:-1]): cards.below(state.table_rank),
        **one_of(each("{} is winning the trick", who), state.seats_on(seat, owner), owner >= 0),
        **one_of(each("{} went out first", who), state.seats_on(seat, first), first >= 0),
        "a wish is open": state.wish > 0,
        **{f"{x} has called": calls[i] >= 1 for i, x in enumerate(who)},
        **{f"{x} has called Grand Tichu": calls[i] >= 2 for i, x in enumerate(who)},
        **{f"{x} has played no card": fresh[i] for i, x in enumerate(who)},
        **{f"{x} has at most {n} left": sizes[i] <= n for n in _SIZES for i, x in enumerate(who)},
    }
    return flags, {
        each("{}'s cards left", who): sizes / 7 - 1,
        each("{}'s points in tricks", who): from_seat(state.points, seat) / 25,
        "points in this trick": state.trick_points / 15,
        "length of the table's play": cards.size(state.table_cards) / 4,
        "rank of the open wish": state.wish / 8,
    }


def by_rank(pile: Cards, depth: int) -> list[Flags]:
    once, *more = cards.layers(pile)[:depth]
    return [(once, NUM_RANKS), *((cards.from_two(ranks), 13) for ranks in more)]


def _rank_of(card: Array) -> Array:
    """Return the rank of a card id, or 0 for no card."""
    return jnp.where(card < 0, 0, cards.rank_of(card))


def _hand_summary(hand: Cards) -> Named:
    layers = cards.layers(hand)
    plays, low_singles = _plays_needed(splits.plain_layers(hand))
    winners = jnp.asarray(sum(cards.count(ranks >> ACE) for ranks in layers))
    top = 32 - jax.lax.clz(layers[0] & splits.PLAIN)
    return {
        "plays needed to go out": plays / 3 - 1,
        "singles below the Jack": low_singles / 2,
        "Aces, Phoenix and Dragon held": winners / 2,
        "holds a bomb": splits.in_bombs(hand) != 0,
        "highest rank held, up to the Ace": top / 8 - 1,
    }


def _plays_needed(layers: Sequence[Array]) -> tuple[Array, Array]:
    """Estimate how many plays empty a hand, and how many of those are low singles."""
    split = splits.best_split(layers)
    return split.plays, jax.lax.population_count(split.groups[0] & _LOW)


def move_view(state: TichuState) -> list[Array]:
    """Return six features for each move: what it does to the hand, and whether it can be beaten."""
    return apart(move_features, basics_of(state), state.table_rank)


class _MoveBasics(NamedTuple):
    """The features of moves are computed from these values. Sets of ranks have 16 bits here."""

    held: list[Ranks]  # the hand's layers, without the Phoenix and the Dragon
    hidden: list[Ranks]  # the first three layers of the unseen cards
    in_bombs: Ranks
    size: Array
    plays: Array
    low_singles: Array


def move_features(basics: _MoveBasics, table_rank: Array) -> list[Array]:
    return [jnp.asarray(x, jnp.int8) for x in named_move_features(basics, table_rank).values()]


def named_move_features(basics: _MoveBasics, table_rank: Array) -> Named:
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
    return {
        "change in plays needed to go out": plays_left.astype(jnp.int8) - plays,
        "change in singles below the Jack": singles_left.astype(jnp.int8) - singles,
        "needs the Phoenix": jnp.asarray(needs_phoenix),
        "uses a rank that is part of a bomb": (span & in_bombs) != 0,
        "goes out": length == size,
        "no unseen cards outrank it": (beaten_by == 0) & (length > 0),
    }


@kernel
def basics_of(state: TichuState) -> _MoveBasics:
    return move_basics(of_seat(state.hands, state.mover), unseen(state, state.mover))


def move_basics(hand: Cards, unseen: Cards) -> _MoveBasics:
    held = [ranks.astype(jnp.uint16) for ranks in splits.plain_layers(hand)]
    hidden = [splits.in_16_bits(ranks) for ranks in cards.layers(unseen)[:3]]
    plays, singles = (number.astype(jnp.int8) for number in _plays_needed(held))
    in_bombs = splits.in_bombs(hand).astype(jnp.uint16)
    return _MoveBasics(held, hidden, in_bombs, cards.size(hand), plays, singles)
