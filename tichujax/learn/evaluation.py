"""Evaluating an agent while it trains: against an opponent, and by its exact exploitability."""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.base import Agent
from tichujax.agents.memory import Memory, act, has_memory, initial_memory
from tichujax.agents.policy import NetworkAgent
from tichujax.agents.pool import Pool
from tichujax.arena.deals import Deals
from tichujax.arena.tables import Lineup, traced_result
from tichujax.core import Env, State
from tichujax.core.history import inner_game
from tichujax.core.spec import Solvable
from tichujax.solve import exploitability
from tichujax.solve.building import tree_of
from tichujax.support.errors import TichujaxError

EVAL_SEED = 2**32 - 1  # for the deals of a run's evaluations; `tichujax eval` uses others
EXPLOITABILITIES = {
    "exploitability": "as saved",
    "exploitability_sampling": "with +sample",
    "exploitability_pool": "of the pool",
}


class Pairing(NamedTuple):
    """The two sides of an evaluation."""

    name: str  # the second side's name, as in the metric "vs_NAME"
    first: Agent
    second: Agent


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class WithPartner:
    """An agent that seats the learner first in each team, and its partner in the other seats."""

    learner: Any
    partner: Any
    env: Env = field(metadata={"static": True})

    def initial_memory(self, key: Array) -> tuple[Memory, Memory]:
        return initial_memory(self.learner, key), initial_memory(self.partner, key)

    def act(
        self, key: Array, state: State, memory: tuple[Memory, Memory]
    ) -> tuple[Array, tuple[Memory, Memory]]:
        is_learner = jnp.isin(state.current_player, self.env.seatings.argmax(1))
        own, own_memory = act(self.learner, key, state, memory[0])
        other, other_memory = act(self.partner, key, state, memory[1])
        return jnp.where(is_learner, own, other), (own_memory, other_memory)


def traced_scores(env: Env, pairing: Pairing, deals: int) -> dict[str, Array]:
    """Return the mean and the 95% interval that `arena.evaluate` would, but under `jit`."""
    lineup = Lineup(env, pairing.first, pairing.second)
    mean, ci95 = traced_result(lineup, Deals(deals, EVAL_SEED))
    return {f"vs_{pairing.name}": mean, f"vs_{pairing.name}_ci95": ci95}


def exploitabilities(agent: NetworkAgent | Pool) -> dict[str, float]:
    """Return the exact exploitability of the agent, and of its sampling form if it is greedy.

    The result is empty for a game that is too large to solve, and for a recurrent network.
    """
    networks = agent.stacks if isinstance(agent, Pool) else [agent]
    if any(map(has_memory, networks)) or not _has_tree(inner_game(agent.env)):
        return {}
    if isinstance(agent, Pool):
        return {"exploitability_pool": exploitability(agent, agent.env).exploitability}
    forms = [agent] if agent.sample else [agent, replace(agent, sample=True)]
    reports = (exploitability(form, agent.env) for form in forms)
    return {
        name: report.exploitability for name, report in zip(EXPLOITABILITIES, reports, strict=False)
    }


@cache
def _has_tree(env: Env) -> bool:
    try:
        return isinstance(env, Solvable) and bool(tree_of(env))
    except TichujaxError:  # it is too large, and is trained on like any other game
        return False
