"""This module computes the features of an action, by which the network scores it.

They say what the action would do to the mover's hand, and how likely it is to keep the lead. Sets
of ranks are int32 here, and a hand is a list of its four levels. Saved weights depend on every
number, so a change needs a new `DouDizhu.version`.
"""

from collections.abc import Sequence
from functools import cache, reduce
from operator import or_
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import kernel, stored
from tichujax.compute.ops import lookup, select
from tichujax.games.bits import count, keep_lowest, low_bits, one_fewer
from tichujax.games.doudizhu import actions, cards
from tichujax.games.doudizhu.actions import PASS, SHAPES
from tichujax.games.doudizhu.cards import ACE, CHAINABLE, NUM_RANKS, TWO, Cards
from tichujax.games.doudizhu.rules import DouDizhuState, are_partners, is_lead, unseen
from tichujax.games.flags import as_floats, one_hot, pack_flags, small_numbers
from tichujax.games.seats import from_seat, left_of, pick

# Kinds are coarser than shapes, since the rare shapes share a kind.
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


class Combination(NamedTuple):
    """An action as its cards, and the rank, width, length and kind of its body."""

    cards: list[Array]
    rank: Array
    width: Array  # as in `Shape`; 0 for a pass
    length: Array
    kind: Array

    @classmethod
    def of(cls, row: Array) -> "Combination":
        numbers = [row[i].astype(jnp.int32) for i in range(8)]
        return cls(numbers[:4], *numbers[4:])


def row_of(action: Array) -> Array:
    """Look up an action's int16[8] for `Combination.of`. A kernel cannot do so itself."""
    return stored(lookup(_rows(), action))


def row_to_beat(state: DouDizhuState) -> Array:
    """Return the row of the play on the table, or that of a pass at a lead."""
    return row_of(jnp.where(is_lead(state), PASS, pick(state.last, state.winner)))


def higher_bodies(hand: Sequence[Array], move: Combination) -> Array:
    """Return the ranks at which the hand has a higher body of the move's shape."""
    ranks = of_width(hand, move)
    found = ranks & ~cards.below(move.rank + 1)
    for step in range(1, TWO):
        found &= jnp.where(step < move.length, (ranks & CHAINABLE) >> step, -1)
    return found


def of_width(sets: Sequence[Array], move: Combination) -> Array:
    """Pick among sets for solos, pairs, trios and fours by the move's body. A pass gets none."""
    return pick([jnp.int32(0), *sets], move.width)  # type: ignore[arg-type]


def of_group(sets: Sequence[Array], move: Combination) -> Array:
    """Pick a set as `of_width` does, but none for a chain."""
    return of_width(sets, move) * (move.length == 1)


@cache
def _rows() -> np.ndarray:
    kinds = {name: kind for kind, names in enumerate(_KINDS) for name in names}
    by_shape = np.array([(shape.width, shape.length, kinds[shape.kind]) for shape in SHAPES])
    held, shape, rank = actions.plays()
    return np.column_stack([held, rank, by_shape[shape]]).astype(np.int16)


# Splitting a hand into plays

LOW = low_bits(cards.RANKS.index("J"))


class Partition(NamedTuple):
    """A split of a hand into plays."""

    plays: Array  # an estimate of the fewest plays that empty the hand
    chains: Array  # how many of them are chains, of solos or of pairs
    chain_tops: Array  # the ranks at which the chains of solos end
    solos: Array  # the ranks that are left beside chains and bombs
    pairs: Array
    trios: Array


def levels_of(held: Cards) -> list[Array]:
    return [held[level].astype(jnp.int32) for level in range(4)]


def partition(hand: Sequence[Array]) -> Partition:
    """Split a hand into few plays, by the best of four ways to take out chains.

    These are no chain, the longest chains, those that spare trios, and two chains that overlap.
    """
    in_bombs = hand[3] | cards.has_rocket(hand[0]) * cards.JOKERS
    free, none = [ranks & ~in_bombs for ranks in hand[:3]], jnp.int32(0)
    longest, sparing = _in_runs(free[0], 5), _in_runs(free[0] & ~free[2], 5)
    choices = (
        (none, none),
        (_trimmed(longest, free[1]), none),
        (_trimmed(sparing, free[1]), none),
        (longest, _overlap(longest, free[1])),
    )
    best = reduce(_better, (_partition_around(free, *chains) for chains in choices))
    return best._replace(plays=best.plays + bombs(hand))


def bombs(hand: Sequence[Array]) -> Array:
    return count(hand[3]) + cards.has_rocket(hand[0])


def high_cards(hand: Sequence[Array]) -> Array:
    """Return a hand's high-card points: 1 for an ace, 2 for a two, and 3 and 4 for the jokers."""
    aces, twos = (among(hand, 1 << rank) for rank in (ACE, TWO))
    return (
        aces
        + 2 * twos
        + 3 * cards.has(hand[0], cards.BLACK_JOKER)
        + 4 * cards.has(hand[0], cards.RED_JOKER)
    )


def among(hand: Sequence[Array], ranks: Array | int) -> Array:
    """Count the hand's cards that have these ranks."""
    return sum(count((hand[n] & ranks) | (hand[n + 1] & ranks) << 16) for n in (0, 2))  # type: ignore[return-value]


def beaten_by(rivals: Sequence[Array], most_cards: Array) -> list[Array]:
    """Return the solos, pairs, trios and chains' tops that `most_cards` of `rivals` can beat."""
    best = [*rivals[:3], cards.runs(rivals[0], 5) << 4]
    return [below_top(r) * (most_cards >= n) for r, n in zip(best, (1, 2, 3, 5), strict=True)]


def losers(partition: Partition, beaten: Sequence[Array]) -> Array:
    """Count the plays that can be beaten. Each trio takes one such solo or pair along."""
    small = (partition.solos & beaten[0]) | (partition.pairs & beaten[1])
    loose = count(small) - count(partition.trios)
    lone_trios = partition.trios & ~(partition.trios << 1) & ~(partition.trios >> 1)
    large = (lone_trios & beaten[2]) | (partition.chain_tops & beaten[3]) << 16
    return jnp.maximum(loose, 0) + count(large)


def below_top(ranks: Array) -> Array:
    """Return all the ranks that the highest of these would beat."""
    return jnp.int32(2**31 - 1) >> jax.lax.clz(ranks)


def _in_runs(ranks: Array, length: int) -> Array:
    starts = cards.runs(ranks, length)
    return reduce(or_, (starts << step for step in range(length)))


def _starts(ranks: Array) -> Array:
    return ranks & ~(ranks << 1)


def _tops(ranks: Array) -> Array:
    return ranks & ~(ranks >> 1)


def _trimmed(chains: Array, pairs: Array) -> Array:
    """Shorten each chain of six or more by any end that would break a pair."""
    for _ in range(2):
        chains &= ~(_tops(chains) & pairs & (cards.runs(chains, 6) << 5))
        chains &= ~(_starts(chains) & pairs & cards.runs(chains, 6))
    return chains


def _overlap(chains: Array, pairs: Array) -> Array:
    """Return the lowest stretch of pairs within a chain at which it can be cut into two."""
    doubled, fives = chains & pairs, cards.runs(chains, 5)
    first = keep_lowest(_starts(doubled) & (doubled >> 1) & fives)
    stretch = ((doubled + first) ^ doubled) & doubled  # the carry runs to its end
    return stretch * ((stretch & (fives << 4)) != 0)


def _partition_around(hand: Sequence[Array], chains: Array, overlap: Array) -> Partition:
    """Take these chains out of a hand, and split the rest into plays."""
    once, twice, trios = one_fewer(one_fewer(hand, chains), overlap)
    solos, pairs = once & ~twice, twice & ~trios
    steps = _in_runs(pairs, 3)
    pairs &= ~steps
    runs = count(_starts(chains) | _starts(steps) << 16) + (overlap != 0)
    bodies = count(trios & ~((trios << 1) & CHAINABLE))
    loose = jnp.maximum(count(solos | pairs) - count(trios), 0)
    return Partition(runs + bodies + loose, runs, _tops(chains), solos, pairs, trios)


def _better(first: Partition, second: Partition) -> Partition:
    def cost(partition: Partition) -> Array:
        return 3 * partition.plays + count(partition.solos & CHAINABLE)

    return select(cost(second) < cost(first), second, first)


# The features of an action

_DISCOUNTED = 2, 2, 3  # how many of the best unseen solos, pairs and trios are dropped


class Outlook(NamedTuple):
    """The facts about a decision from which the features of all its actions are computed."""

    hand: list[Array]
    hidden: list[Array]
    beaten: list[Array]  # what the unseen cards can beat, as `beaten_by` returns it
    likely_beaten: list[Array]  # likewise, without the best of the unseen cards
    let_go: list[Array]  # the solos, pairs and trios that a rival has passed on, or higher
    answers: list[Array]  # the partition's solos, pairs and trios that are high enough to be played
    summary: list[Array]  # as from `_hand_summary`
    rival_sizes: list[Array]  # the opponents' cards; for a peasant, twice the landlord's
    partner_size: Array  # 0 for the landlord


def outlook_of(state: DouDizhuState) -> Outlook:
    seat = state.current_player
    hand, hidden = levels_of(pick(state.hands, seat)), levels_of(unseen(state, seat))
    sizes, let_go = from_seat(cards.size(state.hands), seat), from_seat(state.let_go, seat)
    first = 1 + are_partners(state, seat, left_of(seat, 3))
    second = jnp.where(state.landlord == seat, 2, first)
    rival_sizes = [pick(sizes, first), pick(sizes, second)]
    most, own = jnp.maximum(*rival_sizes), partition(hand)
    beaten = beaten_by(hidden, most)
    likely_beaten = [*beaten_by(_without_best(hidden), most)[:3], jnp.int32(0)]
    passed_on = jnp.minimum(pick(let_go, first), pick(let_go, second))
    high_enough = jnp.where(is_lead(state), -1, ~cards.below(state.top_rank + 1))
    return Outlook(
        hand=hand,
        hidden=hidden,
        beaten=beaten,
        likely_beaten=likely_beaten,
        let_go=[cards.ALL_RANKS & ~cards.below(passed_on[kind]) for kind in range(3)],
        answers=[group & high_enough for group in (own.solos, own.pairs, own.trios)],
        summary=_hand_summary(hand, own, beaten, likely_beaten),
        rival_sizes=rival_sizes,
        partner_size=jnp.where(state.landlord == seat, 0, pick(sizes, 3 - first)),
    )


def _without_best(hidden: list[Array]) -> list[Array]:
    """Drop the best unseen solos, pairs and trios, which an opponent may well not hold."""

    def top(ranks: Array) -> Array:
        return ranks & ~below_top(ranks)

    singles, sets = hidden, hidden[1:3]
    for _ in range(_DISCOUNTED[0]):
        singles = one_fewer(singles, top(singles[0]))
    for level, discounted in enumerate(_DISCOUNTED[1:]):
        for _ in range(discounted):
            sets[level] &= ~top(sets[level])
    return [singles[0], *sets]


def _hand_summary(
    hand: list[Array], own: Partition, beaten: list[Array], likely_beaten: list[Array]
) -> list[Array]:
    """Describe a hand by a few numbers. An action is described by how it changes them."""
    return [
        own.plays,
        losers(own, beaten),
        losers(own, likely_beaten),
        count(own.solos & LOW),
        count(own.pairs & LOW),
        count(own.trios),
        own.chains,
        bombs(hand),
        among(hand, ~beaten[0]),
        high_cards(hand),
    ]


def action_view(outlook: Array, action: Array) -> Array:
    """Return an action's features from the `packed` outlook. The action need not be legal."""
    words, numbers = _action_parts(outlook, row_of(action))
    return as_floats(words, numbers / 4)


def packed(outlook: Outlook) -> Array:
    """Pack an outlook into one int16 vector."""
    *lists, partner_size = outlook
    return jnp.stack([x for part in lists for x in part] + [partner_size]).astype(jnp.int16)


def _unpacked(outlook: Array) -> Outlook:
    numbers = (outlook[i].astype(jnp.int32) for i in range(len(outlook)))
    lists = [[next(numbers) for _ in range(size)] for size in (4, 4, 4, 4, 3, 3, 10, 2)]
    return Outlook(*lists, next(numbers))  # type: ignore[arg-type, call-arg]


@kernel
def _action_parts(outlook: Array, row: Array) -> tuple[Array, Array]:
    seen, move = _unpacked(outlook), Combination.of(row)
    left = levels_of(cards.without(seen.hand, move.cards))  # type: ignore[arg-type]
    own = partition(left)
    summary = _hand_summary(left, own, seen.beaten, seen.likely_beaten)
    plays, losers, likely_losers = summary[:3]

    size, is_play = among(move.cards, -1), move.width > 0
    higher = higher_bodies(seen.hidden, move) * (size <= jnp.maximum(*seen.rival_sizes))
    threats = jnp.where(move.kind == 0, among(seen.hidden, higher), count(higher))
    holds, may_hold = is_play & (threats == 0), is_play & (threats <= 2)
    retakes = higher_bodies(left, move)
    kickers = move.cards[0] & ~cards.span(move.rank, move.length)
    facts = [
        *(plays <= most for most in range(4)),
        holds,
        is_play & (threats <= 1),
        may_hold,
        losers <= 1,
        likely_losers <= 1,
        holds & (losers <= 1),
        may_hold & (likely_losers <= 1),
        (losers == 0) & (retakes != 0),
        retakes != 0,
        (retakes & ~of_group(seen.beaten[:3], move)) != 0,
        (retakes & ~of_group(seen.likely_beaten[:3], move)) != 0,
        cards.has(of_group(seen.let_go, move), move.rank),
        cards.has(of_group(seen.answers, move), move.rank),
        ~holds & ((size == seen.rival_sizes[0]) | (size == seen.rival_sizes[1])),
        is_play & (size == seen.partner_size),
        (move.cards[0] & keep_lowest(seen.hand[0])) != 0,
        (kickers & ~LOW) != 0,
        (kickers >> ACE) != 0,
        (kickers != 0) & (((own.solos | own.pairs) & (keep_lowest(kickers) - 1)) != 0),
        (own.solos & seen.beaten[0] & (own.solos - 1)) == 0,  # at most its lowest solo can lose
        (move.cards[0] & left[0]) != 0,
        summary[0] < seen.summary[0],
    ]
    flags = [
        one_hot(move.kind, NUM_KINDS),
        (cards.below(move.rank), NUM_RANKS - 1),
        (own.solos & cards.below(TWO + 1), TWO + 1),
        *((fact, 1) for fact in facts),
    ]
    changes = [after - before for after, before in zip(summary, seen.summary, strict=True)]
    cheaper = count(of_group(seen.answers, move) & cards.below(move.rank))
    numbers = [
        *(4 * change for change in changes[:-1]),
        2 * changes[-1],
        size,
        jnp.minimum(threats, 12) // 2,
        3 * jnp.minimum(cheaper, 3),
        2 * count(retakes),
        is_play * (move.rank - 7),
        jnp.clip(likely_losers - summary[-2], -2, 4) * 2,
    ]
    return pack_flags(flags), small_numbers(numbers)
