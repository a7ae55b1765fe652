"""Train a blueprint by Monte Carlo CFR in self-play."""

from functools import partial
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from tichujax.compute.compiling import jax_defaults, jit_method, key_from
from tichujax.compute.kernel import apart
from tichujax.compute.ops import lookup
from tichujax.core import Struct
from tichujax.games.holdem.state import NO_MOVE
from tichujax.papers.poker import blueprint as blueprints
from tichujax.papers.poker import sampling
from tichujax.papers.poker.abstraction import ALL_IN, CALL, FOLD, ActionAbstraction
from tichujax.papers.poker.blueprint import Blueprint, Cards, Layout, Position
from tichujax.papers.poker.sampling import Infosets
from tichujax.papers.poker.variant import hand_with
from tichujax.solve.cfr import STRATEGIES

DEALS = 2048  # in an iteration

_DEALS_A_BOARD = 32  # ranking all hands on a board costs more than a deal does
_PRUNED_BELOW = -300  # the regret, in stacks for each iteration, below which a move is pruned
_EXPLORED, _LONGEST = 2**16, 40  # the random hands, and their moves, that find the abstract states
_FADED = 0.25  # the share of its iterations that a widened trainer counts as done
_BORROWED = 2.0  # the weight, in visits, of the prior that a row takes from similar states


class BlueprintTrainer:
    """Train a blueprint. Its state is `sums` and `iterations`, which may be set to resume."""

    def __init__(
        self, abstraction: ActionAbstraction, levels: int, seed: int = 0, known: ArrayLike = ()
    ) -> None:
        states = np.union1d(_reachable_states(abstraction), known).astype(np.int32)
        self.layout = Layout.of(abstraction, levels, states)
        self.seed, self.iterations = seed, 0
        self.sums: np.ndarray = np.zeros((self.layout.rows, 2, abstraction.columns), np.float32)
        floor = _PRUNED_BELOW * abstraction.variant.stack
        self._game = jax.device_put(_WholeGame(self.layout, jnp.float32(floor)))

    def run(self, iterations: int) -> Self:
        traversers = np.arange(DEALS, dtype=np.int32) % self.layout.abstraction.variant.seats
        with jax_defaults():
            given = self._game, jnp.array(self.sums), key_from(np.uint32(self.seed))
            sums = sampling.iterate(*given, self.iterations, iterations, traversers)
            self.sums = np.asarray(sums)
        self.iterations += iterations
        return self

    def widened(self, abstraction: ActionAbstraction) -> "BlueprintTrainer":
        """Return a trainer for an abstraction with more sizes, warm-started from this one."""
        sizes = self.layout.abstraction.sizes
        sized = [ALL_IN + 1 + abstraction.sizes.index(size) for size in sizes]
        columns = np.array([FOLD, CALL, ALL_IN, *sized])
        known = self.layout.known_under(columns)
        wider = BlueprintTrainer(abstraction, self.layout.levels, self.seed ^ 1, known)
        cells = np.ix_(wider.layout.rows_of(known), np.arange(2), columns)
        wider.sums[cells] = self.sums * _FADED**2
        wider.iterations = round(self.iterations * _FADED)
        return wider

    def blueprint(self) -> Blueprint:
        """Return the average strategy. Rarely visited rows lean on similar states' rows."""
        strategy_sums, general = self.sums[:, STRATEGIES].astype(float), self.layout.general_rows()
        pooled = np.zeros_like(strategy_sums)
        np.add.at(pooled, general, strategy_sums)
        pooled /= pooled.sum(1, keepdims=True).clip(1e-30)
        strategy_sums += _BORROWED * self.iterations * pooled[general]
        shares = strategy_sums / strategy_sums.max(1, keepdims=True).clip(1e-30)
        return Blueprint(self.layout, np.rint(255 * shares).astype(np.uint8))


class _WholeGame(Struct):
    """The whole abstract game, as a `SampledGame`."""

    layout: Layout
    floor: Array

    def root(self) -> Position:
        return Position(self.layout.abstraction.variant.start(), FOLD)

    def dealt(self, key: Array, count: int) -> Cards:
        variant = self.layout.abstraction.variant
        size = variant.hands.shape[1]
        deals = _DEALS_A_BOARD if size > 1 else 1

        def on_one_board(key: Array) -> Cards:
            board_key, hands_key = jax.random.split(key)
            deck = jax.random.uniform(board_key, (variant.num_cards,)).argsort().astype(jnp.int32)
            board, rest = jnp.split(deck, variant.open_cards[-1:])
            places = _drawn(hands_key, len(rest), (deals, variant.seats * size))
            hands = apart(lambda: hand_with(rest[places].reshape(-1, size)))
            buckets = [
                variant.buckets(hands, board[:shown], self.layout.levels).reshape(deals, -1)
                for shown in variant.open_cards
            ]
            strengths = lookup(apart(variant.strengths, board), hands).reshape(deals, -1)
            return Cards(jnp.stack(buckets, 1).astype(jnp.int32), strengths)

        cards = jax.vmap(on_one_board)(jax.random.split(key, count // deals))
        return jax.tree.map(lambda x: x.reshape(count, *x.shape[2:]), cards)

    def infosets(self, states: Position, cards: Cards, deals: Array) -> Infosets:
        last, street = self.layout.abstraction.variant.streets - 1, states.bets.street
        bets = states.bets._replace(street=jnp.minimum(street, last))
        return Infosets(
            seat=jnp.where(street > last, -1, bets.player),
            row=states._replace(bets=bets).row(self.layout, cards, deals),
            legal=jnp.stack(apart(self.layout.abstraction.offers, bets)) != NO_MOVE,
            floor=jnp.where(street < last, self.floor, -jnp.inf),
        )

    def step(self, states: Position, columns: Array) -> Position:
        return states.after(self.layout.abstraction, columns)

    def payoff(
        self, states: Position, cards: Cards, deals: Array, traversers: Array, *_: Array
    ) -> Array:
        return blueprints.winnings(states.bets, lookup(cards.strengths, deals), traversers)


def _drawn(key: Array, count: int, shape: tuple[int, int]) -> Array:
    """Sample rows of distinct numbers below `count`."""
    places = jax.random.randint(key, shape, 0, count - np.arange(shape[1]))
    for n in reversed(range(shape[1] - 1)):  # each later one was drawn from one number fewer
        places += (np.arange(shape[1]) > n) & (places >= places[:, n : n + 1])
    return places


@jit_method
def _reachable_states(abstraction: ActionAbstraction) -> Array:
    """Return the abstract states that random play reaches. It mostly folds and calls."""
    last = abstraction.variant.streets - 1
    preferences = np.full(abstraction.columns, 0.25, np.float32)
    preferences[[FOLD, CALL, ALL_IN]] = 1, 1, 0.05
    start = Position(abstraction.variant.start(), FOLD)

    def move(now: Position, number: Array) -> tuple[Position, Array]:
        now = jax.tree.map(lambda a, b: jnp.where(now.bets.street > last, a, b), start, now)
        hash_key = sampling.mixed(jnp.arange(_EXPLORED, dtype=jnp.uint32))
        weights = (jnp.stack(abstraction.offers(now.bets)) != NO_MOVE) * preferences[:, None]
        columns = apart(sampling.drawn, weights, sampling.uniform(hash_key, number))
        return apart(lambda: now.after(abstraction, columns)), blueprints.abstract_state(*now)

    first = jax.tree.map(partial(jnp.full, _EXPLORED, dtype=jnp.int32), start)
    return jax.lax.scan(move, first, jnp.arange(_LONGEST))[1]
