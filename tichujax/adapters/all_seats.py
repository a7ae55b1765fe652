"""A game as a PettingZoo AEC environment."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array
from pettingzoo import AECEnv

from tichujax.adapters import refuse_late_fork, shared
from tichujax.adapters.inline import inlined
from tichujax.adapters.shared import pack, packing_of
from tichujax.compute.compiling import jax_defaults
from tichujax.compute.ops import select
from tichujax.core import Env, State
from tichujax.support.errors import TichujaxError

_MOVER = -1  # stands for the current player as the observing seat
_ROWS = 6  # the states that one call returns: the next one, and those after forced moves


class AllSeats(AECEnv):
    """The environment that `pettingzoo_env` returns."""

    def __init__(self, game: Env, render_mode: str | None) -> None:
        super().__init__()
        self.game = game
        self.render_mode = shared.checked_mode(render_mode)
        name = f"{game.id}_v{game.version}"
        self.metadata = shared.METADATA | {"name": name, "is_parallelizable": False}
        self.possible_agents = [f"player_{seat}" for seat in range(game.num_players)]
        self.action_spaces = {a: spaces.Discrete(game.num_actions) for a in self.possible_agents}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=shared.observation_space(game),
                action_mask=spaces.Box(0, 1, (game.num_actions,), np.int8),
            )
            for agent in self.possible_agents
        }
        one = shared.observation_space(game)
        low, high = (np.tile(bound.ravel(), game.num_players) for bound in (one.low, one.high))
        self.state_space = spaces.Box(low, high, dtype=low.dtype.type)
        self._rng = np.random.default_rng()
        self._rows: np.ndarray | None = None  # this state and any ahead of it, packed
        self._state: State | None = None  # this state, once it is asked for

    @property
    def game_state(self) -> Any:
        """The game's state, or None before `reset`."""
        if self._state is None and self._rows is not None:
            self._state = jax.device_put(packing_of(self.game).state(self._rows[0]))
        return self._state

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        refuse_late_fork()
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._arrive_at(self._ask(packing_of(self.game).deal(shared.new_key(self._rng))))
        self.agents = list(self.possible_agents)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.truncations = dict.fromkeys(self.agents, False)
        self._announce()

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        rows, seat = shared.started(self._rows), self.possible_agents.index(agent)
        if seat == self._outcome.mover:
            observation, mask = self._outcome.observation, self._outcome.mask.astype(np.int8)
        else:  # The mask tells of the mover's hand, so no one else may see it.
            answer = self._ask(rows[0], seat=seat)[0]
            observation = packing_of(self.game).outcome(answer).observation
            mask = np.zeros(self.game.num_actions, np.int8)
        return {"observation": np.array(observation), "action_mask": mask}

    def state(self) -> np.ndarray:
        """Return the observations of all seats, one after another."""
        return np.ravel([self.observe(agent)["observation"] for agent in self.possible_agents])

    def step(self, action: Any) -> None:
        rows = shared.started(self._rows)
        if not self.agents:
            raise TichujaxError("the game is over and every agent has left it: call reset")
        if self.terminations[self.agent_selection]:
            if action is not None:
                raise TichujaxError(f"the game is over, so the only action is None, not {action!r}")
            self._was_dead_step(action)
            return
        action, mask = shared.as_action(self.game, action), self._outcome.mask
        forced = np.count_nonzero(mask) == 1 and action == mask.argmax()
        self._arrive_at(rows[1:] if forced and len(rows) > 1 else self._ask(rows[0], action))
        self._cumulative_rewards[self.agent_selection] = 0.0
        self._announce()
        self._accumulate_rewards()

    def render(self) -> Any:
        return self.render_mode and shared.render(self.render_mode, self.game_state)

    def close(self) -> None:
        """There is nothing to release."""

    def _ask(self, buffer: np.ndarray, action: int | None = None, seat: int = _MOVER) -> np.ndarray:
        """Apply any action, and return the packed result and the states after forced moves."""
        request = packing_of(self.game).request(buffer, action is not None, action or 0, seat)
        return np.asarray(_program(self.game)(request))

    def _arrive_at(self, rows: np.ndarray) -> None:
        self._rows, self._outcome, self._state = rows, packing_of(self.game).outcome(rows[0]), None

    def _announce(self) -> None:
        outcome = self._outcome
        self.agent_selection = self.agents[outcome.mover]
        self.rewards = dict(zip(self.agents, outcome.rewards.tolist(), strict=True))
        self.terminations = dict.fromkeys(self.agents, outcome.terminated)
        self.infos = {agent: {"illegal": outcome.illegal} for agent in self.agents}
        if self.render_mode == "human":
            self.render()


@functools.lru_cache(64)
def _program(game: Env) -> Callable[[np.ndarray], Array]:
    """Compile a step that plays ahead while moves are forced: a call costs more than a step."""
    packing = packing_of(game)

    def advance(request: Array) -> Array:
        moves, first_action, seat = packing.numbers(request)

        def turn(loop: tuple[Any, ...]) -> tuple[Any, ...]:
            _, row, state, action, rows = loop
            state = select((moves == 1) | (row > 0), game.step(state, action), state)
            viewer = jnp.where(seat == _MOVER, state.current_player, seat)
            outcome = packing.outcome_of(state, viewer)
            rows = jax.lax.dynamic_update_index_in_dim(rows, pack(state, outcome), row, 0)
            goes_on = (outcome.mask.sum() == 1) & ~state.terminated & (row + 1 < _ROWS)
            return goes_on, row + 1, state, outcome.mask.argmax().astype(jnp.int32), rows

        rows = jnp.zeros((_ROWS, packing.blank.size), np.uint8)
        first = True, 0, packing.state(request), first_action, rows
        return jax.lax.while_loop(lambda loop: loop[0], turn, first)[-1]

    with jax_defaults(game):
        return inlined(advance, packing.request(packing.blank, 0, 0, 0))
