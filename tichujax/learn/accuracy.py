"""How often an agent makes the same move as the examples."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents import Agent
from tichujax.agents.base import as_taken_by
from tichujax.compute.compiling import jit_method
from tichujax.core import Env, State
from tichujax.learn.examples import Example, Examples

_AT_ONCE = 2048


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
