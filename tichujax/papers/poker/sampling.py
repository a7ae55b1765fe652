"""Linear external-sampling MCCFR with regret-based pruning, on thousands of deals at once.

In each deal one seat, the traverser, explores all of its moves, and the others sample theirs. The
branches of all deals wait in one queue, which is processed in chunks: down, and then back up. The
sums are float32[rows, 2, columns], with the regrets and the strategy on the middle axis.
"""

from functools import partial, reduce
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from tichujax.agents.table import mixed
from tichujax.compute.kernel import apart
from tichujax.compute.ops import index_at, lookup
from tichujax.solve.cfr import REGRETS, STRATEGIES, regret_matching

_CHUNK = 1024
_BRANCHES = 256  # the queue's capacity for each deal
_ROOM = 64  # once only this many a deal are free, the traversers sample their moves too
_PRUNED_DEALS = 0.95


class Infosets(NamedTuple):
    """The information sets of a batch of states."""

    seat: Array  # who is to act, or -1 at the end
    row: Array
    legal: Array  # bool[columns, n]
    floor: float | Array = -jnp.inf  # a move is pruned if its regret is below t times this
    fixed: Array | np.bool_ = np.False_  # whether the strategy is frozen, and learns nothing


class SampledGame(Protocol):
    """A pytree that describes a game. States are pytrees of int32[n], and deals are indices."""

    def root(self) -> Any:
        """Return the first state, with scalars as leaves."""

    def dealt(self, key: Array, count: int) -> Any:
        """Sample the cards of `count` deals."""

    def infosets(self, states: Any, cards: Any, deals: Array) -> Infosets: ...

    def step(self, states: Any, columns: Array) -> Any: ...

    def payoff(
        self, states: Any, cards: Any, deals: Array, seats: Array, key: Array, ended: Array
    ) -> Array:
        """Return what the traversing `seats` win, float32[n], in the states that have `ended`."""


class _Branches(NamedTuple):
    state: Any
    deal: Array
    depth: Array
    # The rest is kept for the way back up.
    row: Array
    tried: Array  # a bit for each column
    first: Array  # the index of the first child in the queue
    learns: Array  # the sum that is added to: REGRETS, STRATEGIES or neither
    probs: Array  # [columns, n]
    value: Array


@partial(jax.jit, donate_argnames="sums")
def iterate(
    game: SampledGame, sums: Array, key: Array, done: int, count: int, traversers: Array
) -> Array:
    """Run `count` more iterations after `done`, each with one deal for each traverser."""
    size = len(traversers) * _BRANCHES + 2 * _CHUNK
    blank = jnp.zeros(size, jnp.int32)
    states = jax.tree.map(lambda _: blank, game.root())
    queue = _Branches._make([states, *[blank] * 6, jnp.zeros((sums.shape[-1], size)), 0.0 * blank])

    def one(number: Array, carry: tuple[Array, _Branches]) -> tuple[Array, _Branches]:
        cards_key, bits_key = jax.random.split(jax.random.fold_in(key, number))
        cards = apart(lambda: game.dealt(cards_key, len(traversers)))
        iteration = _Iteration(game, cards, jax.random.bits(bits_key), number + 1.0, traversers)
        return iteration.run(*carry)

    return lax.fori_loop(done, done + count, one, (sums, queue))[0]


def uniform(hash_key: Array, number: int | Array) -> Array:
    """Return uniform numbers from a hash, since JAX's generator would take most of the time."""
    return (mixed(hash_key + jnp.uint32(number) * np.uint32(0x9E3779B9)) >> 8) / 2.0**24


def drawn(weights: Array, draw: Array) -> Array:
    """Sample a column from each of the weights, [columns, n], given n uniform numbers."""
    return index_at(draw * _total(weights), weights)


def by_column(table: Array | np.ndarray, rows: Array, columns: int) -> Array:
    """Gather the first columns of these rows as [columns, n], the layout that a CPU vectorises."""
    places = rows * table.shape[1] + np.arange(columns)[:, None]
    return apart(lambda: lookup(table.ravel(), places))


class _Iteration(NamedTuple):
    """One iteration, which traverses all of its deals."""

    game: SampledGame
    cards: Any
    hash_key: Array
    t: Array
    traversers: Array  # by deal

    @property
    def deals(self) -> int:
        return len(self.traversers)

    def run(self, sums: Array, queue: _Branches) -> tuple[Array, _Branches]:
        columns, size = queue.probs.shape
        ways = jnp.zeros(size, jnp.int32).at[: self.deals].set(-1)  # 16 * parent + column
        starts, zero = jnp.zeros(size // 16, jnp.int32), jnp.int32(0)  # of the chunks

        def down(carry: tuple[Any, ...]) -> tuple[Any, ...]:
            queue, ways, starts, chunks, head, tail = carry
            places, end = head + jnp.arange(_CHUNK), jnp.minimum(head + _CHUNK, tail)
            made = self._branches(sums, queue, _part(ways, head), places, tail)
            targets = apart(lambda: jnp.where(*_children(made), size))
            new = 16 * places + np.arange(columns)[:, None]
            ways = ways.at[targets].set(new, mode="drop", wrap_negative_indices=False)
            queue = jax.tree.map(lambda x, part: _put(x, part, head), queue, made)
            tail = made.first[-1] + lax.population_count(made.tried[-1])
            return queue, ways, starts.at[chunks + 1].set(end), chunks + 1, end, tail

        def unfinished(carry: Any) -> Array:
            *_, head, tail = carry
            return head < jnp.minimum(tail, size - _CHUNK)

        start = queue, ways, starts, zero, zero, zero + self.deals
        queue, _, starts, chunks, *_ = lax.while_loop(unfinished, down, start)

        def up(done: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
            (sums, values), head, end = carry, starts[chunks - done - 1], starts[chunks - done]
            here = queue._replace(state=None, value=values)
            here = apart(lambda: jax.tree.map(lambda x: _part(x, head), here))
            own = head + jnp.arange(_CHUNK) < end
            value, gain = apart(_values_and_updates, here, values)
            rows = jnp.where(own & (here.learns <= STRATEGIES), here.row, len(sums))
            sums = sums.at[rows, here.learns].add(self.t * gain.T, mode="drop")
            return sums, _put(values, jnp.where(own, value, here.value), head)

        sums, values = lax.fori_loop(0, chunks, up, (sums, queue.value))
        return sums, queue._replace(value=values)

    def _branches(
        self, sums: Array, queue: _Branches, ways: Array, places: Array, tail: Array
    ) -> _Branches:
        """Expand the branches at these places of the queue, which ends at `tail`."""
        (columns, size), is_root = queue.probs.shape, ways < 0
        parents, moves = apart(lambda: (jnp.maximum(ways, 0) >> 4, ways & 15))
        wanted = queue.state, queue.deal, queue.depth
        before, deal, depth = apart(lambda: jax.tree.map(lambda x: lookup(x, parents), wanted))
        state = apart(self.game.step, before, moves)
        state = apart(lambda: jax.tree.map(partial(jnp.where, is_root), self.game.root(), state))
        deal, depth = jnp.where(is_root, places, deal), jnp.where(is_root, 0, depth + 1)
        infosets = apart(self.game.infosets, state, self.cards, deal)
        regrets = by_column(sums.reshape(len(sums), -1), infosets.row, columns)
        probs = apart(lambda: regret_matching(regrets, infosets.legal, lambda x: apart(_total, x)))

        # Branches of one deal share random numbers, which lowers the variance of the regrets.
        hash_key = apart(lambda: mixed(self.hash_key + deal.astype(jnp.uint32)))
        traverser = apart(lambda: lookup(self.traversers, deal))
        goes_on, is_traverser = (places < tail) & (infosets.seat >= 0), infosets.seat == traverser
        tries_all = is_traverser & (tail < size - _ROOM * self.deals) & ~infosets.fixed

        def tried() -> Array:
            prunable = (regrets < self.t * infosets.floor) & (probs == 0)
            pruned = prunable & (uniform(hash_key, 0) < _PRUNED_DEALS)
            every = _total((infosets.legal & ~pruned) << np.arange(columns)[:, None])
            one = 1 << drawn(probs, uniform(hash_key, depth + 1))
            return goes_on * jnp.where(tries_all, every, one)

        counts = lax.population_count(bits := apart(tried))
        cases = [~goes_on | infosets.fixed, tries_all, ~is_traverser]
        learns = jnp.select(cases, [2, REGRETS, STRATEGIES], 2)
        ended = (places < tail) & (infosets.seat < 0)
        value = apart(self.game.payoff, state, self.cards, deal, traverser, mixed(~hash_key), ended)
        first = tail + _sums_before(counts)
        return _Branches(state, deal, depth, infosets.row, bits, first, learns, probs, value)


def _children(branches: _Branches) -> tuple[Array, Array]:
    """Return whether each child is explored and its place in the queue, both [columns, n]."""
    bits, tried = 1 << np.arange(len(branches.probs))[:, None], branches.tried
    return tried & bits > 0, branches.first + lax.population_count(tried & (bits - 1))


def _values_and_updates(branches: _Branches, values: Array) -> tuple[Array, Array]:
    """Return the branches' values, and what they add to the sums."""
    tried, children = _children(branches)
    each = apart(lambda places: tried * lookup(values, places), apart(lambda: tried * children))
    regrets = branches.learns == REGRETS
    mean = apart(lambda: _total(jnp.where(regrets, branches.probs, 1) * each))
    gains = jnp.where(regrets, tried * (each - mean), branches.probs)
    return jnp.where(branches.tried > 0, mean, branches.value), gains


def _total(by_column: Array) -> Array:
    return reduce(jnp.add, by_column)


def _sums_before(counts: Array) -> Array:
    """Return exclusive prefix sums by products, since `cumsum` is ten times slower on a CPU."""
    rows, before = counts.reshape(32, -1).astype(jnp.float32), np.tri(32, k=-1, dtype=np.float32)
    within = jnp.matmul(rows, np.tri(rows.shape[1], k=-1, dtype=np.float32).T, precision="highest")
    starts = jnp.matmul(before, rows.sum(1, keepdims=True), precision="highest")
    return (within + starts).astype(jnp.int32).ravel()


def _part(x: Array, start: Array) -> Array:
    return lax.dynamic_slice_in_dim(x, start, _CHUNK, axis=-1, allow_negative_indices=False)


def _put(x: Array, part: Array, start: Array) -> Array:
    return lax.dynamic_update_slice_in_dim(x, part, start, -1, allow_negative_indices=False)
