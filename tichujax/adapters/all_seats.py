"""A game as a PettingZoo AEC environment."""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from tichujax.adapters import shared
from tichujax.core import Env, State


class AllSeats(AECEnv):
    def __init__(self, game: Env, render_mode: str | None) -> None:
        super().__init__()
        self.game = game
        self.game_state: State | None = None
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
        self._rng = np.random.default_rng()

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self.agents = list(self.possible_agents)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.truncations = dict.fromkeys(self.agents, False)
        self._arrive_at(self.game.reset(shared.new_key(self._rng)))

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        state, seat = shared.started(self.game_state), self.possible_agents.index(agent)
        mask = np.array(self.game.legal_action_mask(state), np.int8)
        # The mask tells of the mover's hand, so no one else may see it.
        mask *= seat == int(state.current_player)
        return {"observation": np.array(self.game.observe(state, seat)), "action_mask": mask}

    def step(self, action: Any) -> None:
        state = shared.started(self.game_state)
        if self.terminations[self.agent_selection]:
            self._was_dead_step(action)
            return
        after = self.game.step(state, shared.as_action(self.game, action))
        self._cumulative_rewards[self.agent_selection] = 0.0
        self._arrive_at(after)
        self._accumulate_rewards()

    def render(self) -> str | None:
        return shared.render(self.render_mode, self.game_state)

    def close(self) -> None:
        """There is nothing to release."""

    def _arrive_at(self, state: State) -> None:
        self.game_state = state
        self.agent_selection = self.agents[int(state.current_player)]
        self.rewards = dict(zip(self.agents, state.rewards.tolist(), strict=True))
        self.terminations = dict.fromkeys(self.agents, bool(state.terminated))
        self.infos = {agent: {"illegal": bool(state.illegal)} for agent in self.agents}
        if self.render_mode == "human":
            self.render()
