"""The network `tactical` adds these features to the basic ones.

The policy's features say where the lead can be won, who has called and who is nearly out. The
critic's features measure each hand against the opponents' true hands.
"""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import population_count as count
from jax.tree_util import Partial

from tichujax.compute.kernel import apart, kernel
from tichujax.games.bits import one_fewer
from tichujax.games.flags import as_floats, one_hot, pack_flags, small_numbers
from tichujax.games.tichu import cards
from tichujax.games.tichu import state as states
from tichujax.games.tichu.actions import Kind
from tichujax.games.tichu.cards import ACE, DOG, DRAGON, JACK, PHOENIX, QUEEN, Cards, Ranks
from tichujax.games.tichu.features import moves, splits
from tichujax.games.tichu.features.naming import RANKS, SEATS, SETS, Named, as_flags, each
from tichujax.games.tichu.observation import gifts_received, unseen
from tichujax.games.tichu.state import NOBODY, Phase, TichuState, from_seat, of_seat

_NEXT, _PARTNER, _PREVIOUS = 1, 2, 3
_LOW, _COURT = cards.low_bits(8), cards.low_bits(ACE) & ~cards.low_bits(JACK)
_MANY_UNSEEN = 10, 24  # above each count, one more top unseen card is assumed to be no threat


def tactics(state: TichuState) -> tuple[Array, Partial]:
    """Return the policy's further features of the state, and ten more features of each move."""
    words, numbers = _situation(state)
    return as_floats(words, numbers / 4), Partial(_deferred_features, outlook_of(state))


def standing_view(state: TichuState, head_start: int) -> Array:
    """Return features of both teams' totals, the mover's first, scaled for a match to 1,000.

    `head_start` is 1,000 less the match's target. A longer match looks like the start of one to
    1,000 until its leader is within 1,000 of the target.
    """
    return jnp.concatenate(list(standing_features(state, head_start).values()))


def standing_features(state: TichuState, head_start: int) -> Named:
    ours = states.team_of(state.mover) == 0
    shift = jnp.maximum(head_start, -state.standing.max().clip(0))
    totals = shift + jnp.where(ours, state.standing, state.standing[::-1])
    totals = jnp.clip(totals, -1000, 1200).astype(jnp.float32)
    lead = jnp.clip(totals[:1] - totals[1:], -500, 500)
    features: Named = {("our total", "their total"): totals / 1000, "our lead": lead / 250}
    for mark in 550, 700, 850:
        names = each(f"{{}} total beyond {mark}", ("our", "their"))
        features[names] = jnp.clip(totals - mark, 0, 150) / 150
    return features


@kernel
def _situation(state: TichuState) -> tuple[Array, Array]:
    """Return the policy's features of the state, as packed flags and small numbers."""
    flags, numbers = situation_features(state)
    return pack_flags(as_flags(flags)), small_numbers(numbers.values())


def situation_features(state: TichuState) -> tuple[Named, Named]:
    """Return those flags and numbers. A *loser* is a play that is likely to be beaten."""
    seat = state.mover
    hand, hidden = of_seat(state.hands, seat), unseen(state, seat)
    played, received = from_seat(state.played, seat), gifts_received(state, seat)
    gave = of_seat(state.gifts, seat)
    flags = _stakes(state)
    numbers: Named = {}
    for i, who in enumerate(SEATS[1:]):
        flags |= _worth(f"card from {who}", cards.single(received[i]))
        flags |= _worth(f"unplayed gift to {who}", cards.single(gave[i]) & hidden)
    for other, who in enumerate(SEATS[1:], 1):
        layers = cards.layers(played[other])
        for rank in DOG, ACE, PHOENIX, DRAGON:
            flags[f"{who} has spent {RANKS[rank]}"] = cards.has(layers[0], rank)
        flags[f"{who} has spent two Aces"] = cards.has(layers[1], ACE)
        numbers[f"{who}'s played cards below the 8"] = _among(layers, _LOW)
        numbers[f"{who}'s played Jacks, Queens and Kings"] = _among(layers, _COURT)

    held, others = cards.layers(hand), cards.layers(hidden)
    own, beaten = splits.best_split(splits.plain_layers(hand)), _likely_beaten(hidden)
    losers = splits.losers(own, beaten).astype(jnp.int32)
    winners = _among(held, ~beaten[0])
    flags |= {f"likely losers are at most {most}": losers <= most for most in (0, 1, 2)}
    flags["likely losers exceed winning cards by at most 1"] = losers - winners <= 1
    flags |= {f"plays needed are at most {most}": own.plays <= most for most in (1, 2, 3, 4)}
    numbers["likely losers"] = 2 * losers - 6
    numbers["cards likely to win"] = 2 * winners
    numbers["straights held"] = 4 * own.straights
    for kind, group, lost, unbeaten in zip(SETS, own.groups, beaten, others, strict=False):
        flags[f"holds a {kind} that no unseen one beats"] = group & ~splits.below_top(unbeaten) != 0
        numbers[f"{kind}s likely to be beaten"] = 2 * count(group & lost)
        numbers[f"{kind}s likely to win"] = 3 * count(group & ~lost)
    best = splits.top(held[0])
    second = splits.top(one_fewer(held, best)[0])
    for name, ranks in {
        "the best card held": ~(best | splits.below_top(best)),
        "the second best card held": ~(second | splits.below_top(second)),
        "the table": cards.ranks_above(state.table_rank),
    }.items():
        numbers[f"unseen cards above {name}"] = jnp.minimum(_among(others, ranks), 8)
    numbers["points in hand"] = cards.points(hand) // 5
    numbers["points unseen"] = cards.points(hidden) // 10
    numbers["ranks with all four cards unseen"] = 2 * count(others[3])
    return flags, numbers


def _stakes(state: TichuState) -> Named:
    """Flag whose call is still open, who is about to go out, and whether it is up to the mover."""
    seat, owner = state.mover, state.table_owner
    sizes = from_seat(cards.size(state.hands), seat)
    calling = (from_seat(state.calls, seat) > 0) & (state.first_out == NOBODY)
    callers = jnp.where(calling, sizes, 15)  # each open caller's hand size
    rival = jnp.minimum(callers[_NEXT], callers[_PREVIOUS])
    on_table, theirs = owner != NOBODY, (owner != NOBODY) & states.are_opponents(seat, owner)
    owners_size = of_seat(sizes, state.seats_on(seat, owner))
    owner_calls = on_table & of_seat(calling, state.seats_on(seat, owner))
    following = state.first_from(seat + 1, states.still_in(state) | states.only(owner))
    last_to_speak = on_table & (following == owner)
    one_out = cards.count(states.still_in(state)) == 3
    short = {n: theirs & (owners_size >= 1) & (owners_size <= n) for n in (1, 2, 5)}
    return {
        "mover's call is open": calling[0],
        **{
            f"{who}'s call is open, with at most {most} left": cards_left <= most
            for who, cards_left in (("an opponent", rival), ("partner", callers[_PARTNER]))
            for most in (1, 3, 14)
        },
        "partner's call is open, and mover has at most 4 left": calling[_PARTNER] & (sizes[0] <= 4),
        "their caller is winning the trick": theirs & owner_calls,
        "our caller is winning the trick": ~theirs & owner_calls,
        **{f"opponent with at most {n} left is on top": x for n, x in short.items()},
        "is the last who can beat the table": last_to_speak,
        "is the last who can beat an opponent with at most 2 left": last_to_speak & short[2],
        "a double victory is ours to win": one_out & (sizes[_PARTNER] == 0),
        "a double victory is ours to prevent": one_out & (sizes[_PARTNER] > 0),
        **{
            f"table is empty, and {SEATS[i]} has {n} left": ~on_table & (sizes[i] == n)
            for i in (_NEXT, _PARTNER, _PREVIOUS)
            for n in (1, 2)
        },
        "our play on top is a Queen or higher": on_table & ~theirs & (state.table_rank >= QUEEN),
        "our player on top has at most 3 left": on_table & ~theirs & (owners_size <= 3),
        "trick's points are negative": state.trick_points < 0,
        **{f"trick has at least {n} points": state.trick_points >= n for n in (10, 20)},
    }


def _worth(name: str, card: Cards) -> Named:
    """Flag a card's rank coarsely. No flag is set if there is no card."""
    rank = cards.layers(card)[0]
    return {
        **{f"{name} is {RANKS[x]} or higher": rank >> x != 0 for x in (5, 9, QUEEN, ACE)},
        **{f"{name} is {RANKS[x]}": cards.has(rank, x) for x in (DOG, PHOENIX, DRAGON)},
    }


def _among(layers: Sequence[Ranks], ranks: Ranks | int) -> Array:
    """Count the cards that have one of these ranks."""
    return jnp.asarray(sum(cards.count(layer & ranks) for layer in layers))


def _likely_beaten(hidden: Cards) -> list[Ranks]:
    """Return the singles, pairs and trios that the unseen cards beat, without their best few."""
    layers = cards.layers(hidden)
    singles, sets = layers, layers[1:3]
    for many in _MANY_UNSEEN:
        doubt = jnp.where(cards.size(hidden) > many, ~jnp.uint32(0), 0)
        singles = one_fewer(singles, splits.top(singles[0]) & doubt)
        sets = [ranks & ~(splits.top(ranks) & doubt) for ranks in sets]
    return [splits.below_top(ranks) | 1 for ranks in (singles[0], *sets)]  # the Dog never wins


class _Outlook(NamedTuple):
    """The features of moves are computed from these values. Sets of ranks have 16 bits here."""

    held: list[Ranks]  # the hand's layers
    groups: list[Ranks]  # the best split's singles, pairs and trios
    cheap: Ranks  # the ranks that beat the table
    hidden: list[Ranks]  # unseen singles, pairs, trios, and the tops of straights and of steps
    beaten: list[Ranks]  # the result of `_likely_beaten`
    let_go: list[Ranks]  # the singles, pairs and trios that an opponent has passed on, or higher
    sizes: Array  # int8[4], from the mover
    losers: Array  # int8


@kernel
def outlook_of(state: TichuState) -> _Outlook:
    seat = state.mover
    held, hidden = splits.plain_layers(of_seat(state.hands, seat)), unseen(state, seat)
    once, twice, thrice, _ = cards.layers(hidden)
    own, beaten = splits.best_split(held), _likely_beaten(hidden)
    runs = [splits.straight_tops(once & splits.PLAIN), twice & (twice << 1)]
    passed_on = from_seat(state.passed_on, seat)
    let_go = [
        _from_rank(passed_on[_NEXT, kind]) | _from_rank(passed_on[_PREVIOUS, kind])
        for kind in (Kind.SINGLE, Kind.PAIR, Kind.TRIO)
    ]

    def narrow(sets: Sequence[Ranks]) -> list[Ranks]:
        return [ranks.astype(jnp.uint16) for ranks in sets]

    return _Outlook(
        held=narrow(held),
        groups=narrow(own.groups),
        cheap=cards.ranks_above(state.table_rank).astype(jnp.uint16),
        hidden=[splits.in_16_bits(ranks) for ranks in (once, twice, thrice, *runs)],
        beaten=narrow(beaten),
        let_go=narrow(let_go),
        sizes=from_seat(cards.size(state.hands), seat).astype(jnp.int8),
        losers=splits.losers(own, beaten).astype(jnp.int8),
    )


def _from_rank(rank: Array) -> Ranks:
    return jnp.where(rank > 0, ~cards.below(rank), 0)


def _deferred_features(outlook: _Outlook) -> list[Array]:
    return apart(lambda x: [f.astype(jnp.int8) for f in named_move_features(x).values()], outlook)


def named_move_features(outlook: _Outlook) -> Named:
    tables, sizes = moves.tables(), outlook.sizes
    span, length = np.bitwise_or.reduce(tables.takes), tables.length.astype(np.int8)
    own_rank, above, below = tables.rank, tables.outranked_by, tables.outranks

    def meets(sets: Sequence[Ranks], by_kind: np.ndarray) -> Array:
        """For each move, intersect its ranks in `by_kind` with the set for its own kind of play."""
        met = (ranks & wanted for ranks, wanted in zip(sets, by_kind, strict=False))
        return jnp.asarray(sum(met))

    losers = splits.losers(splits.best_split(moves.left_by(outlook.held)), outlook.beaten)
    cheaper = meets([group & outlook.cheap for group in outlook.groups], below)
    as_long = (length == sizes[_NEXT]) | (length == sizes[_PREVIOUS])
    winning = [a & ~b for a, b in zip(outlook.held, outlook.beaten, strict=False)]
    return {
        "change in likely losers": losers.astype(jnp.int8) - outlook.losers,
        "unseen ranks that could beat it": jnp.minimum(count(meets(outlook.hidden, above)), 3),
        "is likely to win": meets([~ranks for ranks in outlook.beaten], own_rank) != 0,
        "keeps a higher play of its kind that is likely to win": meets(winning, above) != 0,
        "lower plays that would beat the table too": jnp.minimum(count(cheaper), 2),
        "an opponent has passed on one no higher": meets(outlook.let_go, own_rank) != 0,
        "sheds the lowest rank": (span & cards.keep_lowest(outlook.held[0] >> 1 << 1)) != 0,
        "is too long for both opponents": jnp.maximum(sizes[_NEXT], sizes[_PREVIOUS]) < length,
        "is as long as an opponent's hand": (length > 0) & as_long,
        "is as long as partner's hand": (length > 0) & (length == sizes[_PARTNER]),
    }


# The critic's features, which compare each hand with the hands that oppose it


def seat_views(state: TichuState) -> tuple[Array, Array]:
    """Return the critic's features of the table, and of each seat from the mover on."""

    def of_one(seat: Array) -> Array:
        words, numbers = _seat_parts(state, seat)
        return as_floats(words, numbers / 4)

    words, numbers = _table_parts(state)
    seats = state.seat_after(state.mover, state.seats)
    return as_floats(words, numbers / 4), jax.vmap(of_one)(seats)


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
    own = splits.best_split(splits.plain_layers(hand))
    theirs = (_groups(hands[on]) for on in range(1, len(hands), 2))
    rivals = [reduce(or_, groups) for groups in zip(*theirs, strict=True)]
    beaten = [splits.below_top(ranks) | 1 for ranks in rivals]
    losers = splits.losers(own, beaten).astype(jnp.int32)
    winners = sum(cards.count(ranks & ~beaten[0]) for ranks in held)
    higher = cards.ranks_above(state.table_rank) * (state.table_owner != NOBODY)
    answers = _of_tables_kind(_groups(hand), held[0], state) & higher
    easy_answers = _of_tables_kind(own.groups, held[0], state) & higher
    straight = splits.top(splits.straight_tops(held[0]))
    facts = [
        *(size <= most for most in (0, 1, 2, 3, 5)),
        *(losers <= most for most in (0, 1)),
        call >= 1,
        call >= 2,
        (call >= 1) & (state.first_out == NOBODY),
        cards.is_empty(of_seat(state.played, seat)),
        state.first_out == seat,
        state.table_owner == seat,
        state.turn == seat,
        splits.in_bombs(hand) != 0,
        answers != 0,
        (easy_answers & splits.PLAIN) != 0,
        cards.has(held[0], state.wish) & (state.wish > 0),
        (own.groups[0] & beaten[0]) == 0,
        *(straight > splits.straight_tops(cards.layers(hands[on])[0]) for on in (1, -1)),
    ]
    flags = [(held[0], cards.NUM_RANKS), *((cards.from_two(ranks), 13) for ranks in held[1:3])]
    flags += [(fact, 1) for fact in facts]
    lowest = cards.keep_lowest(own.groups[0] >> 1 << 1)
    numbers = [
        size - 7,
        of_seat(state.points, seat) // 5,
        cards.points(hand) // 5,
        2 * own.plays - 8,
        2 * losers - 6,
        3 * winners,
        4 * own.straights,
        *(2 * cards.count(group & lost) for group, lost in zip(own.groups, beaten, strict=True)),
        *(4 * cards.count(group & ~lost) for group, lost in zip(own.groups, beaten, strict=True)),
        2 * cards.count(own.groups[0] & cards.low_bits(9)),
        cards.count(splits.below_top(held[0])) // 2 - 4,
        jnp.where(lowest == 0, 4, cards.position_of(lowest) // 2 - 4),
    ]
    return pack_flags(flags), small_numbers(numbers)


def _groups(hand: Cards) -> list[Ranks]:
    """Return the singles, pairs and trios that a hand can make, with the help of its Phoenix."""
    once, twice, thrice, _ = cards.layers(hand)
    wild = jnp.where(cards.holds(hand, PHOENIX), np.uint32(cards.NATURAL_RANKS), 0)
    return [once, twice | (once & wild), thrice | (twice & wild)]


def _of_tables_kind(groups: list[Ranks], ranks: Ranks, state: TichuState) -> Ranks:
    """Return the ranks of the hand's plays of the table's kind. Very long runs are approximate."""
    singles, pairs, trios = groups
    kind, length = state.table_kind, cards.size(state.table_cards).astype(jnp.uint32)
    straights, steps = splits.straight_tops(ranks & splits.PLAIN), pairs & (pairs << 1)
    by_kind = {
        Kind.SINGLE: singles,
        Kind.PAIR: pairs,
        Kind.TRIO: trios,
        Kind.FULL_HOUSE: trios,
        Kind.STRAIGHT: straights & (straights << (length - 5)),
        Kind.STEPS: steps & (steps << (length // 2 - 2)),
    }
    return jnp.asarray(sum(jnp.where(kind == each, found, 0) for each, found in by_kind.items()))
