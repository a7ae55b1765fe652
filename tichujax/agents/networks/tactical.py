"""The default network with a game's `tactics`, and a critic that looks at each seat alike."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.choices import offer_of
from tichujax.agents.networks.critic import Critic
from tichujax.agents.networks.default import Inputs, PolicyNetwork
from tichujax.agents.networks.mlp import MLP
from tichujax.compute.compiling import jit_method
from tichujax.core import Env, State
from tichujax.core.env import observations_from_mover
from tichujax.core.history import inner_state

_SEAT_SHARE = 3 / 8  # the width of a seat's embedding, as a share of the first hidden layer's


class SeatCritic(Critic):
    """One layer judges every hand, so each deal teaches it as many times as there are seats."""

    def __init__(self, env: Env, hidden: Sequence[int], rngs: nnx.Rngs) -> None:
        table, seats = jax.eval_shape(lambda: self.encode(env, env.reset(jax.random.key(0))))
        width = max(round(_SEAT_SHARE * hidden[0]), 1)
        self.seat = nnx.Linear(
            seats.shape[1], width, kernel_init=nnx.initializers.he_uniform(), rngs=rngs
        )
        inputs = env.num_players * width + table.size
        MLP.__init__(self, inputs, hidden, 2 * env.num_players, rngs)
        _ignore_standing(self, env)

    def encode(self, env: Env, state: State) -> tuple[Array, Array]:
        table, seats = seat_features(env, state)
        return jnp.concatenate([table, env.standing_view(state)]), seats

    def __call__(self, inputs: tuple[Array, Array]) -> Array:  # type: ignore[override]
        table, seats = inputs
        embedded = jax.nn.relu(self.seat(seats.reshape(-1, seats.shape[-1])))
        return super().__call__(jnp.concatenate([embedded.reshape(len(table), -1), table], -1))

    def optimiser_label(self, name: str) -> str:
        return "muon" if name == "seat.kernel" else super().optimiser_label(name)


class TacticalNetwork(PolicyNetwork):
    """Its inputs begin with the default network's, so it can `inherit` that one's weights."""

    critic_class = SeatCritic

    def __init__(self, env: Env, hidden: Sequence[int], rngs: nnx.Rngs) -> None:
        super().__init__(env, hidden, rngs)
        _ignore_standing(self.trunk, env)

    def encode(self, env: Env, state: State) -> Inputs:
        features, move_features = tactics(env, state)
        features = jnp.concatenate([env.policy_view(state), features, env.standing_view(state)])
        move_features = [*env.move_view(state), *move_features]
        return Inputs(features.astype(jnp.float16), move_features, offer_of(env, state))


@jit_method
def tactics(env: Env, state: State) -> tuple[Array, list[Array]]:
    """Return the game's further features of a state and of each move, if it has any."""
    if env.spec.tactics is None:
        return jnp.zeros(0, jnp.float32), []
    return env.spec.tactics(inner_state(state))


@jit_method
def seat_features(env: Env, state: State) -> tuple[Array, Array]:
    """Return features of the table, and a row for each seat. By default those are observations."""
    if env.spec.seat_features is None:
        return jnp.zeros(0, jnp.float32), observations_from_mover(env, state)
    return env.spec.seat_features(inner_state(state))


def _ignore_standing(network: MLP, env: Env) -> None:
    """Single rounds never teach the weights of the last inputs, which would be noise in a match."""
    kernel, (count,) = network.layers[0].kernel, env.shape_of(env.standing_view)
    kernel[...] = kernel[...].at[len(kernel[...]) - count :].set(0)
