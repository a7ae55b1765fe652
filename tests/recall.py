"""A game that cannot be won without memory, and agents with memory for it.

Each of four seats moves five times. It is shown a coin of its own at its first move only, its
second move is forced, and at its last it names the coin, for +1 or -1. The state keeps no trace of
any move, so an agent without memory scores 0 on average, and one with memory can score 1.
"""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from tichujax.core import Env, State

SEATS, TURNS = 4, 5


class RecallState(State):
    coins: jax.Array
    moves: jax.Array


@dataclass(frozen=True)
class Recall(Env):
    id = family = "recall"
    version = 1
    num_players = SEATS
    num_actions = 2
    max_steps = SEATS * TURNS
    seatings = np.arange(2)[:, None] == np.arange(SEATS) % 2

    def reset(self, key):
        coins, no = jax.random.randint(key, (SEATS,), 0, 2), jnp.bool_(False)
        return RecallState(jnp.int32(0), jnp.zeros(SEATS), no, no, coins, jnp.int32(0))

    def _step(self, state, action):
        seat, moves = state.current_player, state.moves + 1
        paid = (state.moves // SEATS == TURNS - 1) * jnp.where(action == state.coins[seat], 1, -1)
        return state.replace(
            current_player=moves % SEATS,
            rewards=state.rewards.at[seat].set(paid),
            terminated=moves == SEATS * TURNS,
            moves=moves,
        )

    def _observe(self, state, seat):
        turn = state.moves // SEATS
        coin = jax.nn.one_hot(state.coins[seat], 2) * (turn == 0)
        return jnp.concatenate([coin, jax.nn.one_hot(turn, TURNS)])

    def legal_action_mask(self, state):
        return jnp.array([True, state.moves // SEATS != 1])

    def resample(self, key, state, seat):
        own = jnp.arange(SEATS) == seat
        return state.replace(coins=jnp.where(own, state.coins, self.reset(key).coins))

    def action_name(self, action):
        return ("heads", "tails")[int(action)]

    def parse_action(self, text):
        return ("heads", "tails").index(text)


RECALL = Recall()


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Remembers:
    """Names its coin, or with `flip` the other side, if it has been asked exactly as it should.

    It counts its choices in the episode, and names the wrong side unless the last is the fourth.
    """

    flip: np.ndarray

    def initial_memory(self, key):
        return {"coin": 0, "choices": 0, "key": key}

    def act(self, key, state, memory):
        coin = memory["coin"] + RECALL.observe(state)[1].astype(jnp.int32)
        named = (coin + self.flip + (memory["choices"] != TURNS - 2)) % 2
        action = jnp.where(RECALL.legal_action_mask(state)[1], named, 0)
        return action, memory | {"coin": coin, "choices": memory["choices"] + 1}


PERFECT, WRONG = Remembers(np.array(0, np.int32)), Remembers(np.array(1, np.int32))


class Drawn:
    """Draws a side of the coin when an episode begins, and names it at each of its choices."""

    def initial_memory(self, key):
        return jax.random.randint(key, (), 0, 2)

    def act(self, key, state, memory):
        return memory * RECALL.legal_action_mask(state)[1], memory
