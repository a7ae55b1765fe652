"""The network `deep`: the inputs and heads of `tactical`, on a residual trunk."""

from collections.abc import Sequence
from typing import Self

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.default import Inputs, SeatCritic, TacticalNetwork, ignore_standing
from tichujax.compute.compiling import jit_method
from tichujax.core import Env, State
from tichujax.core.history import inner_state
from tichujax.support.errors import TichujaxError

_HE, _ZEROS = nnx.initializers.he_uniform(), nnx.initializers.zeros
_OUTPUT_SCALE = 0.25  # of the embedding, which sets how fast the heads learn


class ResidualTrunk(nnx.Module):
    """A linear layer, pre-norm residual blocks and a linear head. It can stand in for an `MLP`.

    Each entry of `hidden` is one block, whose inner layer is twice as wide. The blocks and the head
    start at zero.
    """

    def __init__(self, inputs: int, hidden: Sequence[int], outputs: int, rngs: nnx.Rngs) -> None:
        if len(set(hidden)) > 1:
            widths = " ".join(map(str, hidden))
            raise TichujaxError(f"a residual trunk's blocks must have equal widths, not {widths}")
        width = hidden[0]
        self.first = nnx.Linear(inputs, width, kernel_init=_HE, rngs=rngs)
        self.ups = nnx.List(
            nnx.Linear(width, 2 * width, kernel_init=_HE, rngs=rngs) for _ in hidden
        )
        self.layers = nnx.List(
            nnx.Linear(2 * width, width, kernel_init=_ZEROS, rngs=rngs) for _ in hidden
        )
        self.head = nnx.Linear(width, outputs, kernel_init=_ZEROS, rngs=rngs)

    def embed(self, x: Array) -> Array:
        x = self.first(x)
        for up, down in zip(self.ups, self.layers, strict=True):
            x += down(jax.nn.relu(up(_rms_norm(x))))
        return _OUTPUT_SCALE * _rms_norm(x)

    def __call__(self, x: Array) -> Array:
        return self.head(self.embed(x))

    def optimiser_label(self, name: str) -> str:
        is_hidden = name.split(".")[0] in ("first", "ups", "layers", "seat")
        return "muon" if is_hidden and name.endswith("kernel") else "adam"


def _rms_norm(x: Array) -> Array:
    return x * jax.lax.rsqrt(jnp.mean(x * x, -1, keepdims=True) + 1e-6)


class DeepCritic(ResidualTrunk, SeatCritic):
    """The critic of `tactical`, which embeds each seat with one shared layer, on this trunk."""

    def __init__(self, env: Env, hidden: Sequence[int], rngs: nnx.Rngs) -> None:
        table, seats = jax.eval_shape(lambda: self.encode(env, env.reset(jax.random.key(0))))
        width = max(hidden[0] // 2, 1)
        self.seat = nnx.Linear(seats.shape[1], width, kernel_init=_HE, rngs=rngs)
        inputs = env.num_players * width + table.size
        ResidualTrunk.__init__(self, inputs, hidden, 2 * env.num_players, rngs)
        ignore_standing(self.first, env)

    def __call__(self, inputs: tuple[Array, Array]) -> Array:  # type: ignore[override]
        return SeatCritic.__call__(self, inputs)


class DeepNetwork(TacticalNetwork):
    """It also reads the game's raw features, from which a trunk this large can make its own."""

    critic_class = DeepCritic
    trunk_class = ResidualTrunk
    input_parts = [*TacticalNetwork.input_parts[0], "raw_features"], TacticalNetwork.input_parts[1]

    def __init__(self, env: Env, hidden: Sequence[int], rngs: nnx.Rngs) -> None:
        super(TacticalNetwork, self).__init__(env, hidden, rngs)
        (raw,) = env.shape_of(lambda state: _raw_features(env, state))
        ignore_standing(self.trunk.first, env, followed_by=raw)

    def encode(self, env: Env, state: State) -> Inputs:
        inputs = super().encode(env, state)
        raw = _raw_features(env, state).astype(inputs.features.dtype)
        return inputs._replace(features=jnp.concatenate([inputs.features, raw]))

    def inherit(self, narrow: Self) -> Self:  # type: ignore[override]
        """Return this network with the scores of a narrower one.

        The new channels of the residual stream start at zero. That lowers the stream's root mean
        square, so the layers that read it through a norm are scaled down to match.
        """
        wide, width = super().inherit(narrow), narrow.hidden[0]
        first = wide.trunk.first.kernel
        first[...] = first[...].at[:, width:].set(0)
        for layer in (*wide.trunk.ups, wide.trunk.head, wide.moves, wide.traits, wide.variants):
            layer.kernel[...] *= (width / self.hidden[0]) ** 0.5
        return wide


@jit_method
def _raw_features(env: Env, state: State) -> Array:
    if env.spec.raw_features is None:
        return jnp.zeros(0, jnp.float32)
    return env.spec.raw_features(inner_state(state))
