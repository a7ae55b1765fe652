"""Decisions to clone, kept compactly on the host: a state and an action each."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents import Agent
from tichujax.agents.base import as_taken_by
from tichujax.compute import masks
from tichujax.compute.compiling import jit_method, key_from
from tichujax.core import Env, State
from tichujax.core.vector import VectorEnv
from tichujax.records import Decisions

_GAMES_AT_ONCE = 512
_AT_ONCE = 2048


class Example(NamedTuple):
    state: Any
    action: Any  # int32; NumPy arrays on the host and JAX ones on a device
    call_known: Any  # bool: whether a call was made or declined can be learned from
    move_known: Any  # bool: the move can
    game: Any  # int32; -1 for decisions that only fill a gap in the data
    phase: Any  # int8


class Examples:
    """A growing table with a packed row for each decision; Tichu's take 216 bytes."""

    def __init__(self, env: Env) -> None:
        self.env = env
        state = jax.eval_shape(env.reset, jax.random.key(0))
        kinds = (np.int32, np.bool_, np.bool_, np.int32, np.int8)
        leaves, self._tree = jax.tree.flatten(Example(state, *(np.zeros((), k) for k in kinds)))
        self._rows = np.zeros(0, [(f"f{i}", x.dtype, x.shape) for i, x in enumerate(leaves)])

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: np.ndarray | slice) -> Example:
        rows = self._rows[index] if isinstance(index, slice) else self._rows.take(index)
        return jax.tree.unflatten(self._tree, [rows[name] for name in rows.dtype.names or ()])

    def add(self, decisions: Decisions, call_known: Any, move_known: Any, game: Any) -> None:
        """Append the decisions of which something is known."""
        phase = jax.vmap(self.env.phase_of)(decisions.state)
        new = Example(decisions.state, decisions.action, call_known, move_known, game, phase)
        rows = np.zeros(len(decisions.action), self._rows.dtype)
        for name, leaf in zip(rows.dtype.names or (), jax.tree.leaves(new), strict=True):
            rows[name] = leaf
        rows = rows[np.broadcast_to(call_known | move_known, len(rows))]
        start = len(self)
        self._rows.resize(start + len(rows), refcheck=False)  # in place, so memory never doubles
        self._rows[start:] = rows


def play_of(agent: Agent, env: Env, games: int, seed: int) -> Iterator[Decisions]:
    """The decisions of an agent that plays against itself, less the forced ones."""
    batch = VectorEnv(env, _GAMES_AT_ONCE)
    for first in range(0, games, _GAMES_AT_ONCE):
        key = jax.random.fold_in(key_from(seed), first)
        state, log = batch.reset(key), []
        while not np.all(state.terminated):
            key, state, entry = _play_one_step(batch, agent, key, state)
            log.append(jax.device_get(entry))
        states, actions, free, rewards, round_ends = jax.tree.map(lambda *x: np.stack(x), *log)
        for t in reversed(range(len(log) - 1)):  # now each step has the rest of its round's
            rewards[t] += rewards[t + 1] * ~round_ends[t, :, None]
        time, game = np.nonzero(free[:, : games - first])
        chosen = jax.tree.map(lambda x, at=(time, game): x[at], states)
        outcome = rewards[time, game, chosen.current_player]
        yield Decisions(
            chosen, actions[time, game], np.ones(len(time), bool), first + game, outcome
        )


@jit_method
def _play_one_step(batch: VectorEnv, agent: Agent, key: Array, state: Any) -> tuple[Any, ...]:
    env, keys = batch.env, jax.random.split(key, batch.num_envs + 1)
    actions = jax.vmap(agent.act)(keys[1:], as_taken_by(agent, state)).astype(jnp.int32)
    free = ~state.terminated & (jax.vmap(masks.count)(batch.legal_action_mask(state)) > 1)
    after = jax.vmap(env.step)(state, actions)
    rounds = jax.vmap(env.rounds_played)
    return keys[0], after, (state, actions, free, after.rewards, rounds(after) > rounds(state))


def accuracy(agent: Agent, examples: Examples, rows: np.ndarray) -> dict[str, float]:
    """The share of those rows that the agent matches: by phase, and for "all"."""
    env, hits = examples.env, []
    for start in range(0, len(rows), _AT_ONCE):
        part = rows[start : start + _AT_ONCE]
        matched = _matches(env, agent, examples[np.resize(part, _AT_ONCE)])
        hits.append(np.asarray(matched)[: len(part)])
    hit, phase = np.concatenate(hits), examples[:].phase[rows]
    by_phase = {env.phases[p]: float(hit[phase == p].mean()) for p in np.unique(phase)}
    return by_phase | {"all": float(hit.mean())}


@jit_method
def _matches(env: Env, agent: Agent, examples: Example) -> Array:
    calls = np.array(env.action_structure.wagers, int)

    def matches(key: Array, example: Example) -> Array:
        # Where the example does not say whether a call was made, an agent that makes one
        # is judged by the move that it makes next.
        def ask(state: State, _: None) -> tuple[State, Array]:
            action = agent.act(key, as_taken_by(agent, state))
            return env.step(state, action), action

        first, second = jax.lax.scan(ask, example.state, length=2)[1]
        excused = ~example.call_known & jnp.isin(first, calls)
        return jnp.where(excused, second, first) == example.action

    return jax.vmap(matches)(jax.random.split(jax.random.key(0), _AT_ONCE), examples)
