"""The critic, which sees all hands and gives a value for every seat."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.mlp import MLP
from tichujax.core import Env, State

# Its values are [..., 2, seats]: each seat's return, and its chance of winning a wager.
RETURN, WAGER = 0, 1


class Critic(MLP):
    def __init__(self, env: Env, hidden: Sequence[int], rngs: nnx.Rngs) -> None:
        super().__init__(env.shape_of(env.critic_view)[0], hidden, 2 * env.num_players, rngs)

    @property
    def widths(self) -> tuple[int, ...]:
        """The widths of the hidden layers."""
        return tuple(layer.out_features for layer in self.layers)

    def encode(self, env: Env, state: State) -> Any:
        """One game's inputs."""
        return env.critic_view(state)

    def values(self, inputs: Any, movers: Array) -> Array:
        """[games, 2, seats]. The network counts seats from the mover; this counts them from 0."""
        relative = self(inputs).reshape(len(movers), 2, -1)
        seats = np.arange(relative.shape[-1])
        turned = (seats - movers[:, None]) % len(seats)
        return jnp.take_along_axis(relative, turned[:, None, :], axis=-1)


def critic_for(network: Any, env: Env, hidden: Sequence[int], rngs: nnx.Rngs) -> Critic:
    """A new critic, of the class that a policy's network names as its `critic_class`."""
    return getattr(network, "critic_class", Critic)(env, hidden, rngs)
