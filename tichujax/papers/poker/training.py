"""Learning a blueprint by self-play."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.compiling import jax_defaults, jit_method, key_from
from tichujax.compute.kernel import apart
from tichujax.compute.ops import lookup
from tichujax.games.holdem.state import NO_MOVE
from tichujax.papers.poker import sampling
from tichujax.papers.poker.abstraction import ALL_IN, CALL, FOLD, Menu
from tichujax.papers.poker.blueprint import Blueprint, Cards, Layout, Position, situation, winnings
from tichujax.papers.poker.sampling import PLANS, Look

DEALS = 2048  # in an iteration

_DEALS_A_BOARD = 32  # ranking all hands on a board costs more than a deal does
_PRUNED_BELOW = -300  # stacks
_EXPLORED, _LONGEST = 2**16, 40  # random hands, and their moves, that find the situations
_FADED = 0.25  # the share of its iterations that a widened trainer counts as done
_BORROWED = 2.0  # visits' worth of the strategy of like situations, which a row starts from


class Trainer:
    """Its `sums` and `iterations` are all that it has learned, and may be set to go on."""

    def __init__(
        self, menu: Menu, levels: int, seed: int = 0, prunes: bool = True, known: Any = ()
    ) -> None:
        self.layout = Layout.of(menu, levels, np.union1d(_situations(menu), known).astype(np.int32))
        self.seed, self.prunes, self.iterations = seed, prunes, 0
        self.sums: Any = np.zeros((self.layout.rows, 2, menu.columns), np.float32)
        floor = _PRUNED_BELOW * menu.variant.stack if prunes else -np.inf
        self._maze = jax.device_put(_WholeGame(self.layout, np.float32(floor)))

    def run(self, iterations: int) -> Self:
        heroes = np.arange(DEALS, dtype=np.int32) % self.layout.menu.variant.seats
        with jax_defaults():
            given = self._maze, jnp.array(self.sums), key_from(np.uint32(self.seed))
            self.sums = np.asarray(sampling.iterate(*given, self.iterations, iterations, heroes))
        self.iterations += iterations
        return self

    def widened(self, menu: Menu) -> "Trainer":
        """One for a menu with more sizes, which goes on from what this one has learned."""
        sized = [ALL_IN + 1 + menu.sizes.index(size) for size in self.layout.menu.sizes]
        columns = np.array([FOLD, CALL, ALL_IN, *sized])
        known = self.layout.known_under(columns)
        wider = Trainer(menu, self.layout.levels, self.seed ^ 1, self.prunes, known)
        wider.sums[np.ix_(wider.layout.rows_of(known), np.arange(2), columns)] = (
            self.sums * _FADED**2
        )
        wider.iterations = round(self.iterations * _FADED)
        return wider

    def blueprint(self) -> Blueprint:
        """The average strategy. A row that was seldom come to leans on those of its kind."""
        plans, general = self.sums[:, PLANS].astype(float), self.layout.general_rows()
        pooled = np.zeros_like(plans)
        np.add.at(pooled, general, plans)
        pooled /= pooled.sum(1, keepdims=True).clip(1e-30)
        plans += _BORROWED * self.iterations * pooled[general]
        shares = plans / plans.max(1, keepdims=True).clip(1e-30)
        return Blueprint(self.layout, np.rint(255 * shares).astype(np.uint8))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _WholeGame:
    layout: Layout
    floor: Any

    def root(self) -> Position:
        return Position(self.layout.menu.variant.start(), FOLD)

    def dealt(self, key: Array, count: int) -> Cards:
        variant = self.layout.menu.variant
        size = variant.hands.shape[1]
        deals = _DEALS_A_BOARD if size > 1 else 1

        def on_one_board(key: Array) -> Cards:
            board_key, hands_key = jax.random.split(key)
            board, rest = jnp.split(
                _shuffled(board_key, variant.num_cards), variant.open_cards[-1:]
            )
            places = _drawn(hands_key, len(rest), (deals, variant.seats * size))
            hands = apart(lambda: variant.hand_with(rest[places].reshape(-1, size)))
            buckets = [
                variant.buckets(hands, board[:shown], self.layout.levels).reshape(deals, -1)
                for shown in variant.open_cards
            ]
            strengths = lookup(apart(variant.strengths, board), hands).reshape(deals, -1)
            return Cards(jnp.stack(buckets, 1).astype(jnp.int32), strengths)

        cards = jax.vmap(on_one_board)(jax.random.split(key, count // deals))
        return jax.tree.map(lambda x: x.reshape(count, *x.shape[2:]), cards)

    def look(self, states: Position, cards: Cards, deals: Array) -> Look:
        last, street = self.layout.menu.variant.streets - 1, states.bets.street
        bets = states.bets._replace(street=jnp.minimum(street, last))
        return Look(
            seat=jnp.where(street > last, -1, bets.player),
            row=states._replace(bets=bets).row(self.layout, cards, deals),
            legal=jnp.stack(apart(self.layout.menu.offers, bets)) != NO_MOVE,
            floor=jnp.where(street < last, self.floor, -jnp.inf),
        )

    def step(self, states: Position, columns: Array) -> Position:
        return states.after(self.layout.menu, columns)

    def payoff(self, states: Position, cards: Cards, deals: Array, heroes: Array, *_: Any) -> Array:
        return winnings(states.bets, lookup(cards.strengths, deals), heroes)


def _shuffled(key: Array, count: int) -> Array:
    return jax.random.uniform(key, (count,)).argsort().astype(jnp.int32)


def _drawn(key: Array, count: int, shape: tuple[int, int]) -> Array:
    """Rows of different numbers below `count`."""
    places = jax.random.randint(key, shape, 0, count - np.arange(shape[1]))
    for n in reversed(range(shape[1] - 1)):  # each later one was drawn from one number fewer
        places += (np.arange(shape[1]) > n) & (places >= places[:, n : n + 1])
    return places


@jit_method
def _situations(menu: Menu) -> Array:
    """Those that random play comes to. It mostly folds and calls, as real play does."""
    last, liking = menu.variant.streets - 1, np.full(menu.columns, 0.25, np.float32)
    liking[[FOLD, CALL, ALL_IN]] = 1, 1, 0.05
    start = Position(menu.variant.start(), FOLD)

    def move(now: Position, number: Array) -> tuple[Position, Array]:
        now = jax.tree.map(lambda a, b: jnp.where(now.bets.street > last, a, b), start, now)
        luck = sampling.mixed(jnp.arange(_EXPLORED, dtype=jnp.uint32))
        weights = (jnp.stack(menu.offers(now.bets)) != NO_MOVE) * liking[:, None]
        columns = apart(sampling.drawn, weights, sampling.uniform(luck, number))
        return apart(lambda: now.after(menu, columns)), situation(*now)

    first = jax.tree.map(partial(jnp.full, _EXPLORED, dtype=jnp.int32), start)
    return jax.lax.scan(move, first, jnp.arange(_LONGEST))[1]
