"""Linear external-sampling MCCFR with pruning, on thousands of deals at once.

In each deal one seat, the *hero*, tries all of its moves, and the others draw theirs. The branches
of all deals wait in one queue, which is worked through in chunks: down, and then back up.
"""

from functools import partial, reduce
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from tichujax.agents.table import mixed
from tichujax.compute.kernel import apart
from tichujax.compute.ops import lookup
from tichujax.solve.cfr import matched

REGRETS, PLANS = 0, 1  # of the sums, which are float32[rows, 2, columns]

_CHUNK = 1024
_BRANCHES = 256  # that the queue holds for each deal
_ROOM = 64  # of those: once no more are free, the heroes draw their moves too
_PRUNED_DEALS = 0.95


class Look(NamedTuple):
    """Of n states."""

    seat: Array  # who is to act, or -1 at the end
    row: Array
    legal: Any  # bool[columns, n]
    floor: Any = (
        -jnp.inf
    )  # with less regret than this, in units of the present weight, a move need not be tried
    fixed: Any = np.False_  # the seat has no say: its regrets stay as they are


class Maze(Protocol):
    """A pytree that describes a game. States are pytrees of int32[n], and `deals` are numbers."""

    def root(self) -> Any:
        """The first state, with scalars."""

    def dealt(self, key: Array, count: int) -> Any:
        """The cards of so many deals."""

    def look(self, states: Any, cards: Any, deals: Array) -> Look: ...

    def step(self, states: Any, columns: Array) -> Any: ...

    def payoff(
        self, states: Any, cards: Any, deals: Array, heroes: Array, luck: Array, ended: Array
    ) -> Array:
        """float32[n]: what the heroes win, where the game has `ended`."""


class _Branches(NamedTuple):
    state: Any
    deal: Array
    depth: Array
    # For the way back:
    row: Array
    tried: Array  # a bit for each column
    first: Array  # of the branches that those lead to
    learns: Array  # the sum that is added to: REGRETS, PLANS or neither
    chances: Array  # [columns, n]
    value: Array


@partial(jax.jit, donate_argnames="sums")
def iterate(maze: Maze, sums: Array, key: Array, done: Any, count: Any, heroes: Array) -> Array:
    """`count` more iterations after `done`. The t-th plays a deal for each hero, and weighs t."""
    size = len(heroes) * _BRANCHES + 2 * _CHUNK
    blank = jnp.zeros(size, jnp.int32)
    states = jax.tree.map(lambda _: blank, maze.root())
    queue = _Branches._make([states, *[blank] * 6, jnp.zeros((sums.shape[-1], size)), 0.0 * blank])

    def one(number: Array, so_far: tuple[Array, _Branches]) -> tuple[Array, _Branches]:
        cards_key, luck_key = jax.random.split(jax.random.fold_in(key, number))
        cards = apart(lambda: maze.dealt(cards_key, len(heroes)))
        sweep = _Sweep(maze, cards, jax.random.bits(luck_key), number + 1.0, heroes)
        return sweep.run(*so_far)

    return lax.fori_loop(done, done + count, one, (sums, queue))[0]


def uniform(luck: Array, number: Any) -> Array:
    """From a hash, since JAX's own generator would take longer than all the rest."""
    return (mixed(luck + jnp.uint32(number) * np.uint32(0x9E3779B9)) >> 8) / 2.0**24


def drawn(weights: Array, chance: Array) -> Array:
    """int32[n]: a column for each of float[columns, n]."""
    ticket, place, before = chance * _total(weights), jnp.int32(0), 0.0
    for number, weight in enumerate(weights):
        place, before = jnp.where((weight > 0) & (before <= ticket), number, place), before + weight
    return place


def by_column(table: Array, rows: Array, columns: int) -> Array:
    """[columns, n]: the start of these rows. A CPU works along the last axis."""
    places = rows * table.shape[1] + np.arange(columns)[:, None]
    return apart(lambda: lookup(table.ravel(), places))


class _Sweep(NamedTuple):
    maze: Maze
    cards: Any
    luck: Array
    t: Array
    heroes: Array  # by deal

    @property
    def deals(self) -> int:
        return len(self.heroes)

    def run(self, sums: Array, queue: _Branches) -> tuple[Array, _Branches]:
        columns, size = queue.chances.shape
        ways = jnp.zeros(size, jnp.int32).at[: self.deals].set(-1)  # 16 * parent + column
        starts, zero = jnp.zeros(size // 16, jnp.int32), jnp.int32(0)  # of the chunks

        def down(so_far: Any) -> Any:
            queue, ways, starts, chunks, head, tail = so_far
            places, end = head + jnp.arange(_CHUNK), jnp.minimum(head + _CHUNK, tail)
            made = self._branches(sums, queue, _part(ways, head), places, tail)
            targets = apart(lambda: jnp.where(*_children(made), size))
            new = 16 * places + np.arange(columns)[:, None]
            ways = ways.at[targets].set(new, mode="drop", wrap_negative_indices=False)
            queue = jax.tree.map(lambda x, part: _put(x, part, head), queue, made)
            tail = made.first[-1] + lax.population_count(made.tried[-1])
            return queue, ways, starts.at[chunks + 1].set(end), chunks + 1, end, tail

        def unfinished(so_far: Any) -> Array:
            *_, head, tail = so_far
            return head < jnp.minimum(tail, size - _CHUNK)

        start = queue, ways, starts, zero, zero, zero + self.deals
        queue, _, starts, chunks, *_ = lax.while_loop(unfinished, down, start)

        def up(done: Array, so_far: tuple[Array, Array]) -> tuple[Array, Array]:
            (sums, values), head, end = so_far, starts[chunks - done - 1], starts[chunks - done]
            here = queue._replace(state=None, value=values)
            here = apart(lambda: jax.tree.map(lambda x: _part(x, head), here))
            own = head + jnp.arange(_CHUNK) < end
            value, gain = apart(_worth, here, values)
            rows = jnp.where(own & (here.learns <= PLANS), here.row, len(sums))
            sums = sums.at[rows, here.learns].add(self.t * gain.T, mode="drop")
            return sums, _put(values, jnp.where(own, value, here.value), head)

        sums, values = lax.fori_loop(0, chunks, up, (sums, queue.value))
        return sums, queue._replace(value=values)

    def _branches(
        self, sums: Array, queue: _Branches, ways: Array, places: Array, tail: Array
    ) -> _Branches:
        """Those at these places of the queue, which ends at `tail`."""
        (columns, size), is_root = queue.chances.shape, ways < 0
        parents, moves = apart(lambda: (jnp.maximum(ways, 0) >> 4, ways & 15))
        wanted = queue.state, queue.deal, queue.depth
        before, deal, depth = apart(lambda: jax.tree.map(lambda x: lookup(x, parents), wanted))
        state = apart(self.maze.step, before, moves)
        state = apart(lambda: jax.tree.map(partial(jnp.where, is_root), self.maze.root(), state))
        deal, depth = jnp.where(is_root, places, deal), jnp.where(is_root, 0, depth + 1)
        look = apart(self.maze.look, state, self.cards, deal)
        regrets = by_column(sums.reshape(len(sums), -1), look.row, columns)
        chances = apart(lambda: matched(regrets, look.legal, lambda x: apart(_total, x)))

        # Branches of one deal draw alike, so that the hero's moves are compared on equal luck.
        luck = apart(lambda: mixed(self.luck + deal.astype(jnp.uint32)))
        hero = apart(lambda: lookup(self.heroes, deal))
        goes_on, is_hero = (places < tail) & (look.seat >= 0), look.seat == hero
        tries_all = is_hero & (tail < size - _ROOM * self.deals) & ~look.fixed

        def tried() -> Array:
            hopeless = (regrets < self.t * look.floor) & (chances == 0)
            pruned = hopeless & (uniform(luck, 0) < _PRUNED_DEALS)
            every = _total((look.legal & ~pruned) << np.arange(columns)[:, None])
            one = 1 << drawn(chances, uniform(luck, depth + 1))
            return goes_on * jnp.where(tries_all, every, one)

        counts = lax.population_count(bits := apart(tried))
        learns = jnp.select([~goes_on | look.fixed, tries_all, ~is_hero], [2, REGRETS, PLANS], 2)
        ended = (places < tail) & (look.seat < 0)
        value = apart(self.maze.payoff, state, self.cards, deal, hero, mixed(~luck), ended)
        first = tail + _sums_before(counts)
        return _Branches(state, deal, depth, look.row, bits, first, learns, chances, value)


def _children(branches: _Branches) -> tuple[Array, Array]:
    """[columns, n]: whether each is tried, and its place in the queue."""
    bits, tried = 1 << np.arange(len(branches.chances))[:, None], branches.tried
    return tried & bits > 0, branches.first + lax.population_count(tried & (bits - 1))


def _worth(branches: _Branches, values: Array) -> tuple[Array, Array]:
    """Their values, and what they add to the sums."""
    tried, children = _children(branches)
    each = apart(lambda places: tried * lookup(values, places), apart(lambda: tried * children))
    regrets = branches.learns == REGRETS
    mean = apart(lambda: _total(jnp.where(regrets, branches.chances, 1) * each))
    gains = jnp.where(regrets, tried * (each - mean), branches.chances)
    return jnp.where(branches.tried > 0, mean, branches.value), gains


def _total(by_column: Array) -> Array:
    return reduce(jnp.add, by_column)


def _sums_before(counts: Array) -> Array:
    """By products, since on a CPU `cumsum` takes ten times as long."""
    rows, before = counts.reshape(32, -1).astype(jnp.float32), np.tri(32, k=-1, dtype=np.float32)
    within = jnp.matmul(rows, np.tri(rows.shape[1], k=-1, dtype=np.float32).T, precision="highest")
    starts = jnp.matmul(before, rows.sum(1, keepdims=True), precision="highest")
    return (within + starts).astype(jnp.int32).ravel()


def _part(x: Array, start: Array) -> Array:
    return lax.dynamic_slice_in_dim(x, start, _CHUNK, axis=-1, allow_negative_indices=False)


def _put(x: Array, part: Array, start: Array) -> Array:
    return lax.dynamic_update_slice_in_dim(x, part, start, -1, allow_negative_indices=False)
