"""Fitting the linear value function by least squares, to recorded games and to self-play."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents import Agent
from tichujax.games.doppelkopf import Contract, DoppelkopfSimple, DoppelkopfState
from tichujax.games.doppelkopf.cards import HAND_SIZE, NUM_CARDS, club_queens
from tichujax.games.doppelkopf.rules import SEATS, is_re, known_sides
from tichujax.papers.doppelkopf.agent import ENV, NAMES, LinearAgent, features
from tichujax.records import Tally
from tichujax.records.engine import BATCH, padded
from tichujax.records.reading import Confirmed, Rejected, read, verdicts

SIMPLE = DoppelkopfSimple()
CARDS_A_GAME = 4 * HAND_SIZE

_MAX_CALLS = 4


class Games(NamedTuple):
    """A batch of games is padded to a fixed length, and only its first `size` games count."""

    states: DoppelkopfState  # [BATCH, CARDS_A_GAME]: before each card
    cards: Array  # int32[BATCH, CARDS_A_GAME]
    size: int


def self_play(agent: Agent, key: Array, games: int) -> Iterator[Games]:
    """Yield batches of games in which the agent plays all four seats."""
    for first in range(0, games, BATCH):
        keys = jax.random.split(jax.random.fold_in(key, first), BATCH)
        states, cards = _play(agent, keys)
        yield Games(states, cards, min(games - first, BATCH))


@jax.jit
def _play(agent: Agent, keys: Array) -> tuple[DoppelkopfState, Array]:
    def turn(
        state: DoppelkopfState, key: Array
    ) -> tuple[DoppelkopfState, tuple[DoppelkopfState, Array]]:
        action = agent.act(key, state)
        return SIMPLE.step(state, action), (state, action)

    def game(key: Array) -> tuple[DoppelkopfState, Array]:
        keys = jax.random.split(key, 1 + CARDS_A_GAME + _MAX_CALLS)
        states, actions = jax.lax.scan(turn, SIMPLE.reset(keys[0]), keys[1:])[1]
        (plays,) = jnp.nonzero(actions < NUM_CARDS, size=CARDS_A_GAME)
        return jax.tree.map(lambda x: x[plays], (states, actions))

    return jax.vmap(game)(keys)


def recorded(paths: Sequence[str], tally: Tally) -> Iterator[Games]:
    """Yield batches of the finished normal games in these files, and tally those left out."""
    usable = filter(None, (_cards_of(verdict, tally) for verdict in verdicts(read(paths))))
    while batch := list(itertools.islice(usable, BATCH)):
        tally.rounds += len(batch)
        states, cards = jax.tree.map(lambda *games: padded(games), *batch)
        yield Games(states, cards, len(batch))


def _cards_of(
    verdict: Confirmed | Rejected, tally: Tally
) -> tuple[DoppelkopfState, np.ndarray] | None:
    """Return the states and cards of a normal game. Tally anything else, and return None."""
    if isinstance(verdict, Rejected):
        tally.reject(verdict)
        return None
    _, script, replay, row = verdict
    if script.env.family == SIMPLE.family and replay.over[row] and not replay.end.illegal[row]:
        states, actions = replay.states_of(row), replay.moves_of(row)["action"].astype(np.int32)
        if states.contract[-1] == Contract.NORMAL and club_queens(states.hands[0]).max() == 1:
            plays = np.flatnonzero(actions < NUM_CARDS)
            return jax.tree.map(lambda x: x[plays], (states, actions))
    tally.unfit += 1
    return None


BONUS = 30  # An extra point counts as 30 card points, since the score changes with every 30.


def trick_rewards(before: DoppelkopfState, last_card: Array) -> Array:
    """Return each seat's reward for the trick that `last_card` completes.

    The taker gains the trick's points, and so does a seat that knows the taker as its partner. All
    others lose as much, so the rewards do not sum to zero while the sides are hidden.
    """
    after, re = ENV.step(before, last_card), is_re(before)
    taker = after.leader
    foxes = ((after.foxes - before.foxes) * (re[:, None] != re)).sum()
    extras = foxes + (after.extras - before.extras).sum()
    value = (after.points - before.points).sum() + BONUS * extras

    def knows_as_partner(seat: Array) -> Array:
        known = known_sides(after, seat)
        return jnp.where(re[seat], known.re[taker], known.kontra[taker])

    gains = (taker == SEATS) | jax.vmap(knows_as_partner)(jnp.arange(4))
    return jnp.where(gains, value, -value).astype(jnp.float32)


def returns(states: DoppelkopfState, cards: Array, discount: float) -> Array:
    """Return, for each card of a game, its player's discounted rewards from that trick on."""
    rewards = jax.vmap(trick_rewards)(*jax.tree.map(lambda x: x[3::4], (states, cards)))

    def accumulate(later: Array, reward: Array) -> tuple[Array, Array]:
        return (reward + discount * later,) * 2

    _, discounted = jax.lax.scan(accumulate, jnp.zeros_like(rewards[0]), rewards, reverse=True)
    return discounted[np.arange(HAND_SIZE).repeat(4), states.current_player]


class Regression:
    """A least-squares fit to all games added so far, which keeps only their second moments."""

    def __init__(self, discount: float) -> None:
        self.discount, self.examples = discount, 0
        self.moments = np.zeros((len(NAMES) + 1,) * 2)  # of the features and the return

    def add(self, batches: Iterable[Games]) -> None:
        for states, cards, size in batches:
            table = np.asarray(_table(states, cards, self.discount), np.float64)[:size]
            rows = table.reshape(size * CARDS_A_GAME, -1)
            self.moments += rows.T @ rows
            self.examples += len(rows)

    def agent(self) -> LinearAgent:
        weights = np.linalg.lstsq(self.moments[:-1, :-1], self.moments[:-1, -1])[0]
        return LinearAgent(jnp.asarray(weights, jnp.float32))


@jax.jit
def _table(states: DoppelkopfState, cards: Array, discount: float) -> Array:
    """Return a row for each card that was played: its features, and then its return."""

    def rows(states: DoppelkopfState, cards: Array) -> Array:
        inputs = jax.vmap(features)(states, cards)
        return jnp.column_stack([inputs, returns(states, cards, discount)])

    return jax.vmap(rows)(states, cards)
