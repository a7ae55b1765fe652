"""One seat among fixed agents, as a Gymnasium environment."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.envs.registration import EnvSpec
from jax import Array

from tichujax.adapters import refuse_late_fork, shared
from tichujax.adapters.inline import home, inlined
from tichujax.adapters.shared import pack, packing_of, typed, unpack
from tichujax.agents import Agent, load_agent
from tichujax.agents.base import Fitted, as_pytree, game_for, history_needed
from tichujax.agents.loading import weights_of
from tichujax.agents.memory import Memories, ask, has_memory, new_memories
from tichujax.compute.compiling import jax_defaults, jit_method
from tichujax.core import Env, State, make
from tichujax.core.history import history_of, state_for, with_history
from tichujax.support.errors import TichujaxError

_MOST_DEALS = 1000  # that may end before the seat's first turn


class _Table(NamedTuple):
    """Everything that a compiled step depends on, which is the key of its cache."""

    env: Env  # with the longest history that anyone needs
    agent_at: tuple[int, ...]  # by seat, counted from 1; 0 for the caller
    tree: Any  # of the agents
    weights: tuple[Any, ...]  # the shapes of its leaves
    has_memory: bool

    def new_memories(self, key: Any, weights: list[Array]) -> list[Memories]:
        agents = jax.tree.unflatten(self.tree, weights)
        return [new_memories(agent, self.env, typed(key)) for agent in agents]


_new_memories = jit_method(_Table.new_memories)


class OneSeat(gymnasium.Env):
    """The environment that `gymnasium_env` returns, and that `gymnasium.make` builds."""

    metadata = shared.METADATA

    def __init__(
        self,
        game: str | Env = "tichu",
        seat: int = 0,
        others: str | Agent | Sequence[str | Agent] = "rule",
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        given = {"game": game, "seat": seat, "others": others, "render_mode": render_mode}
        game = make(game, **options)
        self.game, self.seat = game, int(game._checked_seat(seat))
        self.render_mode = shared.checked_mode(render_mode)
        self.observation_space = shared.observation_space(game)
        self.action_space = gymnasium.spaces.Discrete(game.num_actions)
        self._others, self._by_turn = _different(game, others)
        self._buffer: np.ndarray | None = None
        self._state: State | None = None  # the buffer's, once it is asked for
        self._memories: list[Memories] = [None] * len(self._others)  # by agent
        self._owed = 0.0  # what the seat has earned since its last step
        name = f"tichujax/{game.id}-v{game.version}"
        self.spec = EnvSpec(name, entry_point=f"{__name__}:OneSeat", kwargs=given | options)

    @property
    def game_state(self) -> Any:
        """The game's state, or None before `reset`."""
        if self._state is None and self._buffer is not None:
            whole = jax.device_put(packing_of(self._seated[0].env).state(self._buffer))
            self._state = state_for(self.game, whole)
        return self._state

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        refuse_late_fork()
        super().reset(seed=seed)
        table, weights = self._seated
        for _ in range(_MOST_DEALS):
            self._owed = 0.0
            if table.has_memory:
                self._memories = _new_memories(table, shared.new_key(self.np_random), weights)
            self._run(packing_of(table.env).deal(shared.new_key(self.np_random)), None)
            if not self._outcome.terminated:
                return self._shown()
        raise TichujaxError(f"with these agents, games end before seat {self.seat} has a turn")

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        self._run(shared.started(self._buffer), shared.as_action(self.game, action))
        reward, self._owed = self._owed, 0.0
        observation, info = self._shown()
        return observation, reward, self._outcome.terminated, False, info

    def action_masks(self) -> np.ndarray:
        """Return the legal mask, all true at the end. sb3-contrib looks for this name."""
        shared.started(self._buffer)
        return self._outcome.mask | self._outcome.terminated

    def render(self) -> Any:
        return self.render_mode and shared.render(self.render_mode, self.game_state, self.seat)

    @cached_property
    def _seated(self) -> tuple[_Table, list[Array]]:
        """The table and the agents' arrays, loaded late because a fork must precede JAX's start."""
        agents = [load_agent(a, self.game) if _is_name(a) else a for a in self._others]
        fitted = [Fitted(as_pytree(agent), game_for(agent, self.game)) for agent in agents]
        game = with_history(self.game, max(history_of(self.game), *map(history_needed, agents)))
        weights, tree = jax.tree.flatten(fitted)
        weights = jax.device_put(weights, home())
        agent_at = tuple(np.roll([0, *self._by_turn], self.seat).tolist())
        shapes = tuple(map(jax.typeof, weights))
        return _Table(game, agent_at, tree, shapes, any(map(has_memory, agents))), weights

    def _run(self, buffer: np.ndarray, action: int | None) -> None:
        """Make the move, if there is one, and let the others play up to the seat's next turn."""
        table, weights = self._seated
        packing, key = packing_of(table.env), shared.new_key(self.np_random).view(np.int32)
        request = packing.request(buffer, action is not None, action or 0, *key)
        buffer = np.asarray(_program(table)(request, weights, self._memories))
        outcome = packing.outcome(buffer)
        if outcome.illegal and outcome.mover != self.seat:
            raise TichujaxError(f"the agent at seat {outcome.mover} made an illegal move")
        self._buffer, self._outcome, self._state = buffer, outcome, None
        if table.has_memory:
            self._memories = unpack(self._memories, buffer[len(packing.blank) :])
        self._owed += float(outcome.rewards[self.seat])

    def _shown(self) -> tuple[np.ndarray, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        outcome, mask = self._outcome, self.action_masks().astype(np.int8)
        return np.array(outcome.observation), {"action_mask": mask, "illegal": outcome.illegal}


def _is_name(agent: Any) -> bool:
    return isinstance(agent, str | os.PathLike)


def _different(game: Env, others: Any) -> tuple[list[Any], list[int]]:
    """Return the distinct agents or names, and for each other seat its index into them from 1."""
    count = game.num_players - 1
    given = list(others) if isinstance(others, list | tuple) else [others] * count
    if len(given) != count:
        raise TichujaxError(f"others must be one agent or {count} of them, not {len(given)}")
    for other in given:
        _check(game, other)
    names = [other if _is_name(other) else id(other) for other in given]
    different = dict(zip(names, given, strict=True))
    return list(different.values()), [1 + list(different).index(name) for name in names]


def _check(game: Env, agent: Any) -> None:
    """Refuse an unusable agent, as far as that needs no weights and no user's module."""
    if not _is_name(agent):
        as_pytree(agent)
        return
    name = os.fspath(agent).partition("+search")[0]
    if ":" not in name and not any(weights_of(n, game).exists() for n in (agent, name)):
        load_agent(name, game)


@lru_cache(64)
def _program(table: _Table) -> Callable[..., Array]:
    """Compile a step that makes the given move, and plays the others up to the seat's next turn."""
    game, packing, seat = table.env, packing_of(table.env), table.agent_at.index(0)

    def advance(request: Array, weights: list[Array], memories: list[Memories]) -> Array:
        order = packing.numbers(request)  # whether a move is given, that move, and a key
        agents, agent_at = jax.tree.unflatten(table.tree, weights), jnp.array(table.agent_at)

        def goes_on(turn: tuple[Any, ...]) -> Array:
            given, _, state, *_ = turn
            return given | (~state.terminated & (agent_at[state.current_player] > 0))

        def move(turn: tuple[Any, ...]) -> tuple[Any, ...]:
            given, key, state, rewards, memories = turn
            later, own = jax.random.split(typed(key))

            def act(number: int) -> tuple[Array, list[Memories]]:
                action, new = ask(agents[number], game, own, state, memories[number])
                return action, [*memories[:number], new, *memories[number + 1 :]]

            acts: list[Callable[[], Any]] = [lambda: (order[1], memories)]
            acts += (partial(act, number) for number in range(len(agents)))
            mover = jnp.where(given, 0, agent_at[state.current_player])
            action, memories = jax.lax.switch(mover, acts)
            after, key = game.step(state, action), jnp.where(given, key, jax.random.key_data(later))
            return np.False_, key, after, rewards + after.rewards, memories

        state, given = packing.state(request), order[0] == 1
        first = given, order[2:].view(np.uint32), state, jnp.where(given, 0, state.rewards)
        _, _, state, rewards, memories = jax.lax.while_loop(goes_on, move, (*first, memories))
        return pack(state, packing.outcome_of(state, seat)._replace(rewards=rewards), memories)

    with jax_defaults(game):
        request, weights = packing.request(packing.blank, 0, 0, 0, 0), list(table.weights)
        memories = jax.eval_shape(table.new_memories, np.zeros(2, np.uint32), weights)
        return inlined(advance, request, weights, memories)
