"""The critic, which sees all hands and gives a value for every seat."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import Hindsight, Network
from tichujax.agents.networks.mlp import MLP
from tichujax.core import Env, State

# The critic's values are [..., heads, seats]. One head is a seat's return, and the other is its
# probability of winning a wager, such as a Tichu call.
RETURN, WAGER = 0, 1


class Critic(MLP):
    """An MLP on the game's `critic_view`, with two outputs for every seat."""

    def __init__(self, env: Env, hidden: Sequence[int], rngs: nnx.Rngs) -> None:
        super().__init__(env.shape_of(env.critic_view)[0], hidden, 2 * env.num_players, rngs)

    @property
    def widths(self) -> tuple[int, ...]:
        """The widths of the hidden layers."""
        return tuple(layer.out_features for layer in self.layers)

    def encode(self, env: Env, state: State) -> Any:
        """Return the inputs for one state."""
        return env.critic_view(state)

    def values(self, inputs: Any, movers: Array) -> Array:
        """Return [games, heads, seats], by the table's seats and not counted from the mover."""
        relative = self(inputs).reshape(len(movers), 2, -1)
        seats = np.arange(relative.shape[-1])
        turned = (seats - movers[:, None]) % len(seats)
        return jnp.take_along_axis(relative, turned[:, None, :], axis=-1)


def critic_for(network: Network, env: Env, hidden: Sequence[int], rngs: nnx.Rngs) -> Critic:
    """Return a new critic, of the class that a policy's network names as its `critic_class`."""
    return getattr(network, "critic_class", Critic)(env, hidden, rngs)


def critic_inputs(critic: Critic, env: Env, states: State) -> Any:
    """Return the critic's inputs for a batch of states, in float16 to keep rollouts small."""
    inputs = jax.vmap(lambda state: critic.encode(env, state))(states)
    return jax.tree.map(lambda x: x.astype(jnp.float16) if x.dtype == jnp.float32 else x, inputs)


def of_seat(by_seat: Array, seat: Array) -> Array:
    """Return each row's entry for its `seat`, from an array of [..., seats]."""
    return jnp.take_along_axis(by_seat, seat[..., None], axis=-1)[..., 0]


def hindsight(targets: Array, player: Array) -> Hindsight:
    """Return the critic's targets for the seats that moved, for a network's auxiliary losses."""
    returns, wager = (of_seat(targets[..., head, :], player) for head in (RETURN, WAGER))
    return Hindsight(returns, jnp.clip(wager, 0, 1))
