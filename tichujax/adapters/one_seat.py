"""One seat among fixed agents, as a Gymnasium environment."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.envs.registration import EnvSpec
from jax import Array

from tichujax.adapters import shared
from tichujax.agents import Agent, load_agent
from tichujax.agents.base import as_pytree
from tichujax.core import Env, State
from tichujax.support.errors import TichujaxError

_MOST_DEALS = 1000  # that may end before the seat's first turn


class OneSeat(gymnasium.Env):
    metadata = shared.METADATA

    def __init__(
        self,
        game: Env,
        seat: int,
        others: str | Agent | Sequence[str | Agent],
        render_mode: str | None = None,
    ) -> None:
        self.game, self.seat = game, int(game._checked_seat(seat))
        self.game_state: State | None = None
        self.render_mode = shared.checked_mode(render_mode)
        self.observation_space = shared.observation_space(game)
        self.action_space = gymnasium.spaces.Discrete(game.num_actions)
        self._agents, by_turn = _agents(game, others)
        self._agent_at = np.roll([-1, *by_turn], self.seat)
        self._owed = 0.0  # what the seat has earned since its last step
        self.spec = EnvSpec(
            f"tichujax/{game.id}-v{game.version}",
            entry_point=f"{__name__}:OneSeat",
            kwargs={"game": game, "seat": seat, "others": others, "render_mode": render_mode},
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        for _ in range(_MOST_DEALS):
            self._owed = 0.0
            state = self._wait_for_turn(self.game.reset(shared.new_key(self.np_random)))
            if not state.terminated:
                return self._look(state)
        raise TichujaxError(f"with these agents, games end before seat {self.seat} has a turn")

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        moved = self.game.step(shared.started(self.game_state), shared.as_action(self.game, action))
        state = self._wait_for_turn(moved)
        reward, self._owed = self._owed, 0.0
        observation, info = self._look(state)
        return observation, reward, bool(state.terminated), False, info

    def action_masks(self) -> np.ndarray:
        """bool[num_actions], under the name that sb3-contrib looks for. All true at the end."""
        state = shared.started(self.game_state)
        return np.array(self.game.legal_action_mask(state)) | bool(state.terminated)

    def render(self) -> Any:
        return shared.render(self.render_mode, self.game_state, self.seat)

    def _wait_for_turn(self, state: State) -> State:
        key = shared.new_key(self.np_random)
        after, rewards = _others_play(self.game, self._agents, self._agent_at, key, state)
        if after.illegal and not state.illegal:
            raise TichujaxError(f"the agent at seat {after.current_player} made an illegal move")
        self.game_state = after
        self._owed += rewards.tolist()[self.seat]
        return after

    def _look(self, state: State) -> tuple[np.ndarray, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        info = {"action_mask": self.action_masks().astype(np.int8), "illegal": bool(state.illegal)}
        return np.array(self.game.observe(state, self.seat)), info


def _agents(game: Env, others: Any) -> tuple[tuple[Agent, ...], list[int]]:
    """The different agents, and which of them each other seat has."""
    count = game.num_players - 1
    given = list(others) if isinstance(others, list | tuple) else [others] * count
    if len(given) != count:
        raise TichujaxError(f"others must be one agent or {count} of them, not {len(given)}")
    names = [other if isinstance(other, str | os.PathLike) else id(other) for other in given]
    different = dict(zip(names, given, strict=True))
    agents = (a if isinstance(n, int) else load_agent(n, game) for n, a in different.items())
    return tuple(map(as_pytree, agents)), [list(different).index(name) for name in names]


@partial(jax.jit, static_argnums=0)
def _others_play(
    game: Env, agents: tuple[Agent, ...], agent_at: Array, key: Array, state: State
) -> tuple[State, Array]:
    """The state at the seat's next turn or the end, and the rewards from `state` up to it."""

    def waiting(table: tuple[Array, State, Array]) -> Array:
        return ~table[1].terminated & (agent_at[table[1].current_player] >= 0)

    def move(table: tuple[Array, State, Array]) -> tuple[Array, State, Array]:
        (key, own), state = jax.random.split(table[0]), table[1]
        acts = [lambda agent=agent: jnp.int32(agent.act(own, state)) for agent in agents]
        after = game.step(state, jax.lax.switch(agent_at[state.current_player], acts))
        return key, after, table[2] + after.rewards

    return jax.lax.while_loop(waiting, move, (key, state, state.rewards))[1:]
