"""This module adapts the tactical network to two sides whose members change from deal to deal."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.default import SeatCritic, TacticalNetwork
from tichujax.core import Env, State


class SideCritic(SeatCritic):
    """A critic that values side 0 once, and adds each seat's stake in that to a value of its own.

    So no layer has to learn that a seat's value changes its sign with the seat's side.
    """

    def __init__(self, env: Env, hidden: Sequence[int], rngs: nnx.Rngs) -> None:
        super().__init__(env, hidden, rngs)
        outputs = 2 * (env.num_players + 1)
        self.head = nnx.Linear(hidden[-1], outputs, kernel_init=nnx.initializers.zeros, rngs=rngs)

    def encode(self, env: Env, state: State) -> tuple[Array, Array]:
        """Append each seat's stake to its inputs. A lone seat settles with all the others."""
        table, seats = super().encode(env, state)
        first = env.sides(state) == 0
        own = jnp.where(first, first.sum(), (~first).sum())
        stakes = jnp.where(first, 1, -1) * jnp.maximum((len(first) - own) / own, 1)
        turned = (state.current_player + jnp.arange(len(first))) % len(first)
        return table, jnp.concatenate([seats, stakes[turned, None]], 1)

    def __call__(self, inputs: tuple[Array, Array]) -> Array:  # type: ignore[override]
        stakes = inputs[1][..., -1]
        values = super().__call__(inputs).reshape(len(stakes), 2, -1)
        shares = jnp.stack([stakes, jnp.sign(stakes)], 1)  # of the return, and of a wager's chance
        return values[..., :-1] + shares * values[..., -1:]


class SidedNetwork(TacticalNetwork):
    """The tactical network with a `SideCritic`."""

    critic_class = SideCritic
