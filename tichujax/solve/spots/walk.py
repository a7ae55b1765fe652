"""One player's pass over a spot: down with the other's reach, and back up with values.

Arrays are float32[rows, hands], and values are in first pots. The player, the task and the
tree are all data, so one small program serves for learning and for measuring.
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
from tichujax.solve.cfr import RULES
from tichujax.solve.spots.tree import End, Fold, Node, Round, Side

_COLUMNS = 64  # for the 53 lists: a product is quicker with a round number


class Members(NamedTuple):
    """Of 53 lists: the hands that hold each card, and then all hands. A hand is in three."""

    of_lists: np.ndarray  # float32[hands, lists]: 1 or 0
    signed: np.ndarray  # float32[lists, hands]: likewise, but -1 in a card's list


class Ranking(NamedTuple):
    """Those lists end to end, each from weak to strong.

    They are cut into blocks, and a place is step * blocks + block.
    """

    order: np.ndarray  # int32[steps, blocks]: the hand at each place; the last ones are spare
    bounds: np.ndarray  # int32[2, 53]: the places where each list starts and stops
    ties: np.ndarray  # int32[3, 2, hands]: likewise for a hand's equals, in each of its lists
    lists: np.ndarray  # int32[3, hands]


def members_of(hands: np.ndarray) -> Members:
    """For int[hands, 2]."""
    members = np.eye(_COLUMNS, dtype=np.float32)[_lists_of(hands)].sum(0)
    return Members(members, np.where(np.arange(_COLUMNS) < NUM_CARDS, -members, members).T)


def ranking_of(hands: np.ndarray, strengths: np.ndarray) -> Ranking:
    """For int[hands, 2] and their strengths: the one sort that a board needs."""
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


def met(members: Members, ranges: Array) -> Array:
    """float32[n, hands]: the weight in each of `ranges` that a hand can meet."""
    taken_twice = ranges  # the hand itself holds both of its cards
    return _product(_product(ranges, members.of_lists), members.signed) + taken_twice


def margins(ranking: Ranking, ranges: Array) -> Array:
    """float32[n, hands]: the weight in each of `ranges` that a hand beats, less what beats it."""
    before = _running_sums(_transposed(ranges), ranking.order)  # a look-up moves a whole row
    outer = apart(lambda: lookup(before, ranking.bounds[0]) + lookup(before, ranking.bounds[1]))

    def within(n: int) -> Array:
        first, past = (lookup(before, places) for places in ranking.ties[n])
        return first + past - lookup(outer, ranking.lists[n])

    return _transposed(apart(lambda: within(2) - within(0) - within(1)))


def _lists_of(hands: np.ndarray) -> np.ndarray:
    return np.vstack([hands.T, np.full(len(hands), NUM_CARDS)]).astype(np.int64)


def _product(left: Array | np.ndarray, right: Array | np.ndarray) -> Array:
    """On a CPU, one that is fused with its neighbours takes ten times as long."""
    return apart(lambda: jnp.matmul(left, right, precision="highest"))


def _transposed(x: Array) -> Array:
    """By way of flat arrays, since XLA would rather keep a transposed layout than transpose."""
    flat = apart(lambda flat: flat.reshape(x.shape).T.ravel(), x.ravel())
    return flat.reshape(x.shape[::-1])


def _running_sums(rows: Array, order: np.ndarray) -> Array:
    """For each place, the sum of the rows before it. On a CPU, `cumsum` takes ten times as long."""

    def totals() -> Array:
        return reduce(jnp.add, (lookup(rows, step) for step in order))

    def sums(starts: Array) -> Array:
        steps = (lookup(rows, step) for step in order[:-1])
        return jnp.concatenate(list(accumulate(steps, initial=starts)))

    return apart(sums, _product(np.tri(order.shape[1], k=-1, dtype=np.float32), apart(totals)))


# (pots[n], stacks[n], ranges[2, n, hands]) -> counterfactual values[2, n, hands], in first pots
Leaves: TypeAlias = Callable[[Any, Any, Array], Any]
# For each round, float32[boards, 2, players, sequences, hands]: the summed regrets, and how often
# each move was come to and made. The first round has one board.
Sums: TypeAlias = tuple[Array, ...]

RULE = RULES["discounted"]._replace(average=4.0)  # which saves a twentieth of the iterations
REGRETS, PLANS = 0, 1


class Game(NamedTuple):
    rounds: tuple[Round, ...]
    members: Members
    ranking: Ranking | None = None  # on the river
    rivers: Any = None  # on the turn, for each card: a Ranking, and 1 for each hand that it leaves
    leaves: Leaves | None = None  # a pytree; it stands in for all that follows the first round
    outs: Any = 44  # the rivers that can come, once both hands are known
    by_river: Any = None  # room for the `Values` of this name; `leaves` then gives them too


class Task(NamedTuple):
    hero: Array
    learns: Array  # this is iteration t of CFR; or else the average strategies play
    responds: Array  # the hero plays a best response instead
    t: Array


class Values(NamedTuple):
    """The hero's counterfactual ones in a round. Those at folds are for each chip won."""

    roots: Array
    decisions: Array
    folds: Array
    ends: Array
    by_river: Any = None  # [rivers, ends, hands]: those at the ends, once a card has come


def walk(game: Game, task: Task, sums: Sums, ranges: Array, board: Any = 0) -> tuple[Values, Sums]:
    """From both players' ranges at the roots of the first round, [2, roots, hands]."""
    (round, *_), (table, *later) = game.rounds, sums
    hero, other, kind = task.hero, 1 - task.hero, jnp.where(task.learns, REGRETS, PLANS)
    mine, theirs = _at(round.sides, hero), _at(round.sides, other)
    own, others, plans = apart(
        lambda: tuple(_at(table, board, *x) for x in ((kind, hero), (kind, other), (PLANS, other)))
    )

    strategy = _strategy(mine, own)
    reach = _reach(theirs, _strategy(theirs, others), _at(ranges, other))
    folds, at_ends = met(game.members, lookup(reach, theirs.folds)), lookup(reach, theirs.ends)
    by_river = None
    if game.ranking is not None:
        ends = margins(game.ranking, at_ends) * (round.pots[:, None] / 2)
    else:
        onward = jnp.stack([at_ends, at_ends])  # of which the river reads only the other's
        if game.leaves is None:
            ends, by_river, later[0] = _over_rivers(game, task, later[0], onward)
        else:
            arriving = lookup(_reach(mine, strategy, _at(ranges, hero)), mine.ends)
            ends = _at(game.leaves(round.pots, round.stacks, onward.at[hero].set(arriving)), hero)
            ends, by_river = (ends, None) if game.by_river is None else ends
    sequences, decisions = _back_up(mine, strategy, folds, ends, task.responds)

    def learned(older: Array) -> tuple[Array, Array]:
        regrets = RULE.updated(own, sequences - lookup(decisions, mine.decision), task.t)
        return jnp.where(task.learns, regrets, own), plans * older + task.learns * reach

    # Older plans shrink, so that no sum overflows.
    new_own, new_plans = apart(learned, jnp.where(task.learns, RULE.weight(1 - 1 / task.t), 1))
    table = _put(_put(table, new_own, board, kind, hero), new_plans, board, PLANS, other)
    return Values(sequences[: ranges.shape[1]], decisions, folds, ends, by_river), (table, *later)


def worth(node: Node, player: int, values: Values, pot: float) -> np.ndarray:
    """The player's counterfactual values at any node of their round, in chips."""
    if isinstance(node.point, Fold):
        return node.point.gain(player) * np.asarray(values.folds)[node.number]
    if isinstance(node.point, End):
        return pot * np.asarray(values.ends)[node.number]
    if node.point.player == player:
        return pot * np.asarray(values.decisions)[node.number]
    return np.sum([worth(child, player, values, pot) for child in node.children.values()], 0)


def no_values(game: Game, ranges: Array) -> Values:
    """Zeros in the shape of a walk's."""
    side = game.rounds[0].sides
    rows = ranges.shape[1], *(table.shape[1] for table in (side.parent, side.folds, side.ends))
    blank = Values(*(jnp.zeros((n, ranges.shape[2]), jnp.float32) for n in rows))
    return blank._replace(by_river=game.by_river)


def on_river(game: Game, card: Any) -> tuple[Game, Array]:
    """The second round with the river of this number, and 1 for each hand that it leaves."""
    ranking, possible = _at(game.rivers, card)
    return Game(game.rounds[1:], game.members, ranking), possible


def _over_rivers(game: Game, task: Task, table: Array, ranges: Array) -> tuple[Array, Any, Array]:
    """One card at a time, so that its arrays stay in the cache."""

    def add(card: Array, so_far: tuple[Array, Any, Array]) -> tuple[Array, Any, Array]:
        (total, each, table), (river, possible) = so_far, on_river(game, card)
        values, (table,) = walk(river, task, (table,), ranges * possible, card)
        each = None if each is None else _put(each, values.roots, card)
        return total + values.roots * possible, each, table

    start = jnp.zeros_like(ranges[0]), game.by_river, table
    total, each, table = lax.fori_loop(0, len(table), add, start)
    return total / game.outs, each, table


def _strategy(side: Side, sums: Array) -> Array:
    """For each sequence, its last move's chance: in proportion to the positive sums, or even."""

    def positive(moves: Array, legal: Array) -> Array:
        return jnp.maximum(lookup(sums, moves), 0) * legal[:, None]

    def shares(totals: Array) -> Array:
        total = lookup(totals, side.decision)
        return jnp.where(total > 0, jnp.maximum(sums, 0) / total, side.even[:, None])

    return apart(shares, apart(lambda: reduce(jnp.add, map(positive, side.moves, side.legal))))


def _reach(side: Side, strategy: Array, ranges: Array) -> Array:
    """For each sequence: the range, times the chance of each of its moves."""
    *moves, root = side.path
    return apart(
        lambda: math.prod([lookup(strategy, m) for m in moves], start=lookup(ranges, root))
    )


def _back_up(side: Side, strategy: Array, folds: Array, ends: Array, responds: Array) -> Any:
    """The values of the sequences, and of the decisions."""

    def of_decision(sequences: Array, n: Array) -> Array:
        moves, legal = _at((side.moves.T, side.legal.T), n)
        values = [_at(sequences, move) for move in moves]
        chances = [_at(strategy, move) * counts for move, counts in zip(moves, legal, strict=True)]
        mean = reduce(jnp.add, map(jnp.multiply, chances, values))
        return jnp.where(responds, reduce(jnp.maximum, values), mean)

    def decide(step: Array, so_far: tuple[Array, ...]) -> tuple[Array, ...]:
        """It reads a step ahead, or XLA would copy `sequences` to write to them."""
        (sequences, decisions, value), n = so_far, side.deciding - 1 - step
        parent = _at(side.parent, n)
        sequences = _put(sequences, _at(sequences, parent) + value, parent)
        return sequences, _put(decisions, value, n), of_decision(sequences, n - 1)

    direct = lookup(folds, side.fold_after) * side.fold_gain[:, None]
    direct += lookup(ends, side.end_after) * side.has_end[:, None]
    decisions = jnp.zeros((len(side.parent), direct.shape[1]), direct.dtype)
    start = direct, decisions, jnp.zeros_like(direct[0])  # the first step adds nothing
    return lax.fori_loop(-1, side.deciding, decide, start)[:2]


def _at(tree: Any, *index: Any) -> Any:
    def part(x: Array) -> Array:
        rest = x.shape[len(index) :]
        start, shape = (*index, *[0] * len(rest)), (*[1] * len(index), *rest)
        return lax.dynamic_slice(x, start, shape, allow_negative_indices=False).reshape(rest)

    return jax.tree.map(part, tree)


def _put(whole: Array, part: Array, *index: Any) -> Array:
    start, part = (*index, *[0] * part.ndim), jnp.expand_dims(part, range(len(index)))
    return lax.dynamic_update_slice(whole, part, start, allow_negative_indices=False)
