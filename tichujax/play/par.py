"""The par of a deal: what each seat scores with it when one agent plays all seats.

A result less its par is how well the seat has played, with much of the deal's luck taken out.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.base import Agent, as_pytree, game_for, with_sampling
from tichujax.agents.memory import refuse_memory
from tichujax.agents.policy import NetworkAgent
from tichujax.agents.search import SearchAgent
from tichujax.agents.search.playouts import Playout, playout_returns
from tichujax.arena.results import Estimate, estimate
from tichujax.compute.compiling import jit_method, key_from
from tichujax.core import Env, State, WithHistory

PLAYS = 32  # of each deal


class Par:
    """Plays deals out with an agent, without its search.

    A policy from self-play is sampled, so that the plays differ. Any other agent plays as it is,
    since a softmax of action values would play badly.
    """

    def __init__(self, env: Env, agent: Agent) -> None:
        refuse_memory(agent, "the par of a deal comes from the playouts of search")
        policy = agent.policy if isinstance(agent, SearchAgent) else agent
        if isinstance(policy, NetworkAgent) and policy.critic is not None:
            policy = with_sampling(policy)
        # An agent that is no pytree is compiled again each time that it is wrapped.
        self._env, self._policy = game_for(policy, env), as_pytree(policy)

    def of(self, start: State) -> list[Estimate]:
        """Return each seat's par, from a round's first state. It is the same on every call."""
        returns = np.asarray(_returns(self._env, self._policy, start), float)
        return [estimate(points) for points in returns.T]


@jit_method
def _returns(env: Env, policy: Agent, start: State) -> Array:
    """Return float32[PLAYS, num_players]: the points of each play of the round."""
    state = env.begin(start) if isinstance(env, WithHistory) else start

    def playout(key: Array) -> Playout:
        return Playout(jnp.bool_(True), key, state, action=jnp.int32(-1))  # the policy's own move

    playouts = jax.vmap(playout)(jax.random.split(key_from(0), PLAYS))
    return playout_returns(policy, playouts, env=env, depth=None, value_fn=None)
