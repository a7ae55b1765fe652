"""One traversal of a spot: the opponent's reach goes down, and counterfactual values come up.

Arrays are float32[rows, hands], and values are in units of the starting pot. The traverser, the
task and the tree are all data, so one small program serves for learning and for measuring.

Leaves are valued without pairing hands up. A hand cannot meet one with which it shares a card, so
each sum is taken over the whole range, less the hands that hold its first card, less those that
hold its second. After one sort, the sums of a showdown are differences of one running sum.
"""

import math
from collections.abc import Callable
from functools import reduce
from itertools import accumulate
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from tichujax.compute.kernel import apart
from tichujax.compute.ops import lookup
from tichujax.games.holdem.cards import NUM_CARDS
from tichujax.solve.cfr import CFR_VARIANTS, REGRETS, STRATEGIES
from tichujax.solve.spots.tree import End, Fold, Node, PlayerTables, RoundTables

_COLUMNS = 64  # for the 53 lists: a product is quicker with a round number


class Members(NamedTuple):
    """Which hands are in each of 53 lists: one list for each card, and one of all hands."""

    of_lists: np.ndarray  # float32[hands, lists]: 1 or 0
    signed: np.ndarray  # float32[lists, hands]: the same, but with -1 in a card's list


class Ranking(NamedTuple):
    """The 53 lists of hands on one board, end to end, each sorted from weak to strong.

    They are cut into blocks for the running sum, and a place is step * blocks + block.
    """

    order: np.ndarray  # int32[steps, blocks]: the hand at each place; the last ones are spare
    bounds: np.ndarray  # int32[2, 53]: the places where each list starts and stops
    ties: np.ndarray  # int32[3, 2, hands]: the same for a hand's ties, in each of its lists
    lists: np.ndarray  # int32[3, hands]


def members_of(hands: np.ndarray) -> Members:
    """Return the lists for these hands, int[hands, 2]."""
    members = np.eye(_COLUMNS, dtype=np.float32)[_lists_of(hands)].sum(0)
    return Members(members, np.where(np.arange(_COLUMNS) < NUM_CARDS, -members, members).T)


def ranking_of(hands: np.ndarray, strengths: np.ndarray) -> Ranking:
    """Sort the hands, int[hands, 2], by their strengths on one board."""
    lists, every = _lists_of(hands), np.arange(NUM_CARDS + 1, dtype=np.int64)
    keys = lists * 2**32 + (strengths + 1)
    order, steps = keys.argsort(None), math.isqrt(keys.size) // 3 + 1
    blocks = keys.size // steps + 1

    def places(wanted: np.ndarray) -> np.ndarray:
        block, step = np.divmod(keys.ravel()[order].searchsorted(wanted), steps)
        return step * blocks + block

    tables = (
        np.resize(order % len(hands), (blocks, steps)).T,
        places(np.stack([every, every + 1]) * 2**32),
        places(np.stack([keys, keys + 1], 1)),
        lists,
    )
    return Ranking(*(np.ascontiguousarray(table, np.int32) for table in tables))


def compatible_reach(members: Members, ranges: Array) -> Array:
    """Return, for each hand, the weight in each range that shares no card with it."""
    taken_twice = ranges  # the hand itself holds both of its cards
    return _product(_product(ranges, members.of_lists), members.signed) + taken_twice


def margins(ranking: Ranking, ranges: Array) -> Array:
    """Return, for each hand, the weight in each range that it beats, less what beats it."""
    before = _running_sums(_transposed(ranges), ranking.order)  # a look-up moves a whole row
    outer = apart(lambda: lookup(before, ranking.bounds[0]) + lookup(before, ranking.bounds[1]))

    def within(n: int) -> Array:
        first, past = (lookup(before, places) for places in ranking.ties[n])
        return first + past - lookup(outer, ranking.lists[n])

    return _transposed(apart(lambda: within(2) - within(0) - within(1)))


def _lists_of(hands: np.ndarray) -> np.ndarray:
    return np.vstack([hands.T, np.full(len(hands), NUM_CARDS)]).astype(np.int64)


def _product(left: Array | np.ndarray, right: Array | np.ndarray) -> Array:
    """Multiply matrices unfused, since on a CPU a fused product takes ten times as long."""
    return apart(lambda: jnp.matmul(left, right, precision="highest"))


def _transposed(x: Array) -> Array:
    """Transpose by way of flat arrays, or XLA would only change the layout's label."""
    flat = apart(lambda flat: flat.reshape(x.shape).T.ravel(), x.ravel())
    return flat.reshape(x.shape[::-1])


def _running_sums(rows: Array, order: np.ndarray) -> Array:
    """Sum the rows before each place. On a CPU, `cumsum` takes ten times as long."""

    def totals() -> Array:
        return reduce(jnp.add, (lookup(rows, step) for step in order))

    def sums(starts: Array) -> Array:
        steps = (lookup(rows, step) for step in order[:-1])
        return jnp.concatenate(list(accumulate(steps, initial=starts)))

    return apart(sums, _product(np.tri(order.shape[1], k=-1, dtype=np.float32), apart(totals)))


# A value function at the depth limit. It maps pots[n], stacks[n] and ranges[2, n, hands] to
# counterfactual values[2, n, hands], in starting pots.
Leaves: TypeAlias = Callable[[Any, Any, Array], Any]
# For each round, float32[boards, 2, players, sequences, hands]: the cumulative regrets and the
# cumulative strategy in sequence form. The first round has one board.
Sums: TypeAlias = tuple[Array, ...]

# Discounted CFR with γ = 4, which needs a twentieth fewer iterations than the usual 2.
DISCOUNTING = CFR_VARIANTS["discounted"]._replace(average=4.0)


class SpotGame(NamedTuple):
    """All the arrays that describe a spot: its rounds, and how its leaves are valued."""

    rounds: tuple[RoundTables, ...]
    members: Members
    ranking: Ranking | None = None  # on the river
    rivers: Any = None  # on the turn, for each card: a Ranking, and a mask of unblocked hands
    leaves: Leaves | None = None  # a pytree; it stands in for all that follows the first round
    outs: int = 44  # the rivers that can come, once both hands are known
    by_river: Any = None  # a buffer for `Values.by_river`, which `leaves` must then return too


class Task(NamedTuple):
    """What one traversal is to do."""

    traverser: Array
    learns: Array  # whether this is iteration t of CFR; if not, the average strategies play
    responds: Array  # whether the traverser plays a best response
    t: Array


class Values(NamedTuple):
    """The traverser's counterfactual values in a round. Those at folds are per chip won."""

    roots: Array
    decisions: Array
    folds: Array
    ends: Array
    by_river: Any = None  # [rivers, ends, hands]: those at the ends, once a card has come


def walk(
    game: SpotGame, task: Task, sums: Sums, ranges: Array, board: int | Array = 0
) -> tuple[Values, Sums]:
    """Traverse the game from both ranges at its roots, [2, roots, hands], and update the sums."""
    (round, *_), (table, *later) = game.rounds, sums
    traverser, opponent = task.traverser, 1 - task.traverser
    kind = jnp.where(task.learns, REGRETS, STRATEGIES)
    mine, theirs = _at(round.sides, traverser), _at(round.sides, opponent)
    parts = (kind, traverser), (kind, opponent), (STRATEGIES, opponent)
    own, others, strategy_sums = apart(lambda: tuple(_at(table, board, *part) for part in parts))

    strategy = _strategy(mine, own)
    reach = _reach(theirs, _strategy(theirs, others), _at(ranges, opponent))
    folds = compatible_reach(game.members, lookup(reach, theirs.folds))
    at_ends = lookup(reach, theirs.ends)
    by_river = None
    if game.ranking is not None:
        ends = margins(game.ranking, at_ends) * (round.pots[:, None] / 2)
    else:
        onward = jnp.stack([at_ends, at_ends])  # the river reads only the opponent's
        if game.leaves is None:
            ends, by_river, later[0] = _over_rivers(game, task, later[0], onward)
        else:
            arriving = lookup(_reach(mine, strategy, _at(ranges, traverser)), mine.ends)
            both = onward.at[traverser].set(arriving)
            ends = _at(game.leaves(round.pots, round.stacks, both), traverser)
            ends, by_river = (ends, None) if game.by_river is None else ends
    sequences, decisions = _back_up(mine, strategy, folds, ends, task.responds)

    def learned(older: Array) -> tuple[Array, Array]:
        regrets = DISCOUNTING.updated(own, sequences - lookup(decisions, mine.decision), task.t)
        return jnp.where(task.learns, regrets, own), strategy_sums * older + task.learns * reach

    # Earlier strategies are discounted, not later ones weighted up, so that no sum overflows.
    discount = jnp.where(task.learns, DISCOUNTING.weight(1 - 1 / task.t), 1)
    new_own, new_sums = apart(learned, discount)
    table = _put(table, new_own, board, kind, traverser)
    table = _put(table, new_sums, board, STRATEGIES, opponent)
    return Values(sequences[: ranges.shape[1]], decisions, folds, ends, by_river), (table, *later)


def values_at(node: Node, player: int, values: Values, pot: float) -> np.ndarray:
    """Return the player's counterfactual values at any node of the round, in chips."""
    if isinstance(node.point, Fold):
        return node.point.gain(player) * np.asarray(values.folds)[node.number]
    if isinstance(node.point, End):
        return pot * np.asarray(values.ends)[node.number]
    if node.point.player == player:
        return pot * np.asarray(values.decisions)[node.number]
    return np.sum([values_at(child, player, values, pot) for child in node.children.values()], 0)


def no_sums(game: SpotGame) -> Sums:
    """Return the cumulative regrets and strategies before any iteration."""
    boards = [1] if game.rivers is None else [1, len(game.rivers[1])]
    return tuple(
        jnp.zeros((count, 2, *round.sides.decision.shape, len(game.members.of_lists)), jnp.float32)
        for count, round in zip(boards, game.rounds, strict=True)
    )


def no_values(game: SpotGame, ranges: Array) -> Values:
    """Return zeros in the shape of a traversal's values."""
    side = game.rounds[0].sides
    rows = ranges.shape[1], *(table.shape[1] for table in (side.parent, side.folds, side.ends))
    blank = Values(*(jnp.zeros((n, ranges.shape[2]), jnp.float32) for n in rows))
    return blank._replace(by_river=game.by_river)


def on_river(game: SpotGame, card: int | Array) -> tuple[SpotGame, Array]:
    """Return the second round for one river card, and a mask of the hands that it leaves."""
    ranking, possible = _at(game.rivers, card)
    return SpotGame(game.rounds[1:], game.members, ranking), possible


def _over_rivers(
    game: SpotGame, task: Task, table: Array, ranges: Array
) -> tuple[Array, Any, Array]:
    """Traverse the river for one card at a time, so that its arrays stay in the cache."""

    def add(card: Array, carry: tuple[Array, Any, Array]) -> tuple[Array, Any, Array]:
        (total, each, table), (river, possible) = carry, on_river(game, card)
        values, (table,) = walk(river, task, (table,), ranges * possible, card)
        each = None if each is None else _put(each, values.roots, card)
        return total + values.roots * possible, each, table

    start = jnp.zeros_like(ranges[0]), game.by_river, table
    total, each, table = lax.fori_loop(0, len(table), add, start)
    return total / game.outs, each, table


def _strategy(side: PlayerTables, sums: Array) -> Array:
    """Return the probability of each sequence's last move, by regret matching on the sums."""

    def positive(moves: Array, legal: Array) -> Array:
        return jnp.maximum(lookup(sums, moves), 0) * legal[:, None]

    def shares(totals: Array) -> Array:
        total = lookup(totals, side.decision)
        return jnp.where(total > 0, jnp.maximum(sums, 0) / total, side.even[:, None])

    return apart(shares, apart(lambda: reduce(jnp.add, map(positive, side.moves, side.legal))))


def _reach(side: PlayerTables, strategy: Array, ranges: Array) -> Array:
    """Return each sequence's reach probability: the range times its moves' probabilities."""
    *moves, root = side.path
    return apart(
        lambda: math.prod([lookup(strategy, m) for m in moves], start=lookup(ranges, root))
    )


def _back_up(
    side: PlayerTables, strategy: Array, folds: Array, ends: Array, responds: Array
) -> tuple[Array, ...]:
    """Return the counterfactual values of the sequences and of the decisions."""

    def of_decision(sequences: Array, n: Array) -> Array:
        moves, legal = _at((side.moves.T, side.legal.T), n)
        values = [_at(sequences, move) for move in moves]
        probs = [_at(strategy, move) * counts for move, counts in zip(moves, legal, strict=True)]
        mean = reduce(jnp.add, map(jnp.multiply, probs, values))
        return jnp.where(responds, reduce(jnp.maximum, values), mean)

    def decide(step: Array, carry: tuple[Array, ...]) -> tuple[Array, ...]:
        """Back up one decision. It reads a step ahead, or XLA would copy `sequences` to write."""
        (sequences, decisions, value), n = carry, side.deciding - 1 - step
        parent = _at(side.parent, n)
        sequences = _put(sequences, _at(sequences, parent) + value, parent)
        return sequences, _put(decisions, value, n), of_decision(sequences, n - 1)

    direct = lookup(folds, side.fold_after) * side.fold_gain[:, None]
    direct += lookup(ends, side.end_after) * side.has_end[:, None]
    decisions = jnp.zeros((len(side.parent), direct.shape[1]), direct.dtype)
    start = direct, decisions, jnp.zeros_like(direct[0])  # the first step adds nothing
    return lax.fori_loop(-1, side.deciding, decide, start)[:2]


def _at(tree: Any, *index: int | Array) -> Any:
    def part(x: Array) -> Array:
        rest = x.shape[len(index) :]
        start, shape = (*index, *[0] * len(rest)), (*[1] * len(index), *rest)
        return lax.dynamic_slice(x, start, shape, allow_negative_indices=False).reshape(rest)

    return jax.tree.map(part, tree)


def _put(whole: Array, part: Array, *index: int | Array) -> Array:
    start, part = (*index, *[0] * part.ndim), jnp.expand_dims(part, range(len(index)))
    return lax.dynamic_update_slice(whole, part, start, allow_negative_indices=False)
