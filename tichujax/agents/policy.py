"""A network as an agent."""

from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.networks.contract import Network, policy_of, view_of
from tichujax.agents.networks.critic import RETURN, Critic
from tichujax.agents.networks.distributions import Policy
from tichujax.compute.compiling import full_precision, jit_of_pytree
from tichujax.core import Env, State
from tichujax.core.history import state_for
from tichujax.support.errors import TichujaxError
from tichujax.support.serialisation import serialisable


@serialisable
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class NetworkAgent:
    """Plays a network's likeliest move, or with `sample` draws from its policy."""

    network: Network
    env: Env = field(metadata={"static": True})  # a WithHistory, if the network was trained on one
    sample: bool = field(default=False, metadata={"static": True})
    critic: Critic | None = None  # it has no part in choosing a move
    # Its strategy is the mixture itself, as NFSP's is, so that its file keeps `sample`.
    is_mixed: bool = field(default=False, metadata={"static": True})

    @jit_of_pytree
    def act(self, key: Array, state: State) -> Array:
        policy = self._policy(state)
        return policy.sample(seed=key) if self.sample else policy.mode()

    @jit_of_pytree
    def probabilities(self, state: State) -> Array:
        """float32[num_actions]: the chance of each action when sampling; 0 for an illegal one."""
        return self._policy(state).probs

    @jit_of_pytree
    def options(self, state: State) -> tuple[Array, Array]:
        """Actions, padded with -1, and their logits: in DouDizhu, far fewer than all."""
        return self._policy(state).options()

    @jit_of_pytree
    def forecast(self, state: State) -> Array:
        """The current player's chance of winning a wager: in Tichu, of going out first."""
        output = self._policy(state).output
        if not hasattr(output, "forecast"):
            raise TichujaxError(f"{type(self.network).__name__} makes no forecast")
        return output.forecast

    @jit_of_pytree
    def value(self, state: State) -> Array:
        """float32[num_players]: the points still to come in this round, judged with all hands."""
        if self.critic is None:
            raise TichujaxError("this agent has no critic: only self-play trains one")
        inputs = self.critic.encode(self.env, state_for(self.env, state))
        with full_precision():
            values = self.critic.values(
                *jax.tree.map(lambda x: x[None], (inputs, state.current_player))
            )
        return jnp.where(state.terminated, 0.0, values[0, RETURN] * self.env.reward_scale)

    def _policy(self, state: State) -> Policy:
        view = view_of(self.network, self.env, state_for(self.env, state))
        with full_precision():
            return policy_of(self.network, self.env, view)
