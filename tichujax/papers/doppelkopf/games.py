"""Games to learn from: an agent's own, or recorded ones."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents import Agent
from tichujax.games.doppelkopf import Contract, DoppelkopfSimple, DoppelkopfState
from tichujax.games.doppelkopf.cards import HAND_SIZE, NUM_CARDS, club_queens
from tichujax.records import Tally
from tichujax.records.engine import BATCH, padded
from tichujax.records.reading import Confirmed, Rejected, read, verdicts

SIMPLE = DoppelkopfSimple()
CARDS_A_GAME = 4 * HAND_SIZE

_MOST_CALLS = 4


class Games(NamedTuple):
    """A full batch, of which the first `size` are meant."""

    states: Any  # [BATCH, CARDS_A_GAME]: before each card
    cards: Any  # int32[BATCH, CARDS_A_GAME]
    size: int


def self_play(agent: Agent, key: Array, games: int) -> Iterator[Games]:
    for first in range(0, games, BATCH):
        keys = jax.random.split(jax.random.fold_in(key, first), BATCH)
        states, cards = _play(agent, keys)
        yield Games(states, cards, min(games - first, BATCH))


@jax.jit
def _play(agent: Agent, keys: Array) -> tuple[DoppelkopfState, Array]:
    def turn(state: DoppelkopfState, key: Array) -> tuple[DoppelkopfState, tuple[Any, Array]]:
        action = agent.act(key, state)
        return SIMPLE.step(state, action), (state, action)

    def game(key: Array) -> tuple[DoppelkopfState, Array]:
        keys = jax.random.split(key, 1 + CARDS_A_GAME + _MOST_CALLS)
        states, actions = jax.lax.scan(turn, SIMPLE.reset(keys[0]), keys[1:])[1]
        (plays,) = jnp.nonzero(actions < NUM_CARDS, size=CARDS_A_GAME)
        return jax.tree.map(lambda x: x[plays], (states, actions))

    return jax.vmap(game)(keys)


def recorded(paths: Sequence[str], tally: Tally) -> Iterator[Games]:
    """The finished deals of either Doppelkopf game. Solos and weddings count as unfit."""
    usable = filter(None, (_cards_of(verdict, tally) for verdict in verdicts(read(paths))))
    while batch := list(itertools.islice(usable, BATCH)):
        tally.rounds += len(batch)
        states, cards = jax.tree.map(lambda *games: padded(games), *batch)
        yield Games(states, cards, len(batch))


def _cards_of(verdict: Confirmed | Rejected, tally: Tally) -> tuple[Any, np.ndarray] | None:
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
