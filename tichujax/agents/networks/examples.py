"""Four small networks to copy and change. Each gives one logit for every action."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.mlp import MLP
from tichujax.core import Env, State, WithHistory
from tichujax.support.errors import TichujaxError


class ObservationMLP(MLP):
    """An MLP on the raw observation, without the features that a game computes for networks."""

    def __init__(self, env: Env, hidden: Sequence[int], rngs: nnx.Rngs) -> None:
        super().__init__(math.prod(env.observation_shape), hidden, env.num_actions, rngs)
        self.hidden = tuple(hidden)

    def encode(self, env: Env, state: State) -> Array:
        return env.observe(state).ravel()

    def __call__(self, observation: Array) -> Array:
        x = observation.astype(jnp.float32)
        return super().__call__(x * jax.lax.rsqrt(1 + jnp.abs(x)))  # Scores would drown the flags.


class RecurrentLSTM(nnx.Module):
    """An MLP on the game's `policy_view` and on an LSTM, which runs over the seat's own choices."""

    def __init__(self, env: Env, hidden: Sequence[int], rngs: nnx.Rngs, width: int = 64) -> None:
        _check_width(width)
        self.hidden, (features,) = tuple(hidden), env.shape_of(env.policy_view)
        self.embedding = nnx.Linear(features, width, rngs=rngs)
        self.cell = nnx.OptimizedLSTMCell(width, width, rngs=rngs)
        self.mlp = MLP(features + width, hidden, env.num_actions, rngs)

    def initial_memory(self) -> tuple[Array, Array]:
        zeros = jnp.zeros(self.cell.hidden_features, jnp.float32)
        return zeros, zeros

    def __call__(
        self, features: Array, memory: tuple[Array, Array]
    ) -> tuple[Array, tuple[Array, Array]]:
        features = features.astype(jnp.float32)
        memory, summary = self.cell(memory, jax.nn.relu(self.embedding(features)))
        return self.mlp(jnp.concatenate([features, summary], -1)), memory

    def optimiser_label(self, name: str) -> str:
        return self.mlp.optimiser_label(name.removeprefix("mlp."))


class _OverHistory(nnx.Module):
    """An MLP on the game's `policy_view` and on a summary of the last moves, made by `read`."""

    def __init__(self, env: Env, hidden: Sequence[int], rngs: nnx.Rngs, width: int) -> None:
        if not isinstance(env, WithHistory):
            raise TichujaxError(f"{type(self).__name__} reads the last moves: give --history N")
        _check_width(width)
        self.hidden, init = tuple(hidden), nnx.initializers.normal(0.5)
        # Row 0 is for the -1 of an empty or hidden entry.
        self.actors = nnx.Embed(env.num_players + 1, width, embedding_init=init, rngs=rngs)
        self.actions = nnx.Embed(env.num_actions + 1, width, embedding_init=init, rngs=rngs)
        self.mlp = MLP(env.shape_of(env.policy_view)[0] + width, hidden, env.num_actions, rngs)

    def encode(self, env: Any, state: State) -> tuple[Array, Array]:
        return env.policy_view(state).astype(jnp.float16), env.history(state)

    def __call__(self, inputs: tuple[Array, Array]) -> Array:
        features, history = inputs
        moves = self.actors(history[..., 0] + 1) + self.actions(history[..., 1] + 1)
        return self.mlp(jnp.concatenate([features.astype(jnp.float32), self.read(moves)], -1))

    def read(self, moves: Array) -> Array:
        """Summarise embedded moves of [..., length, width] as [..., width]."""
        raise NotImplementedError

    def optimiser_label(self, name: str) -> str:
        return self.mlp.optimiser_label(name.removeprefix("mlp."))


class HistoryGRU(_OverHistory):
    """A network that reads the last moves with a GRU."""

    def __init__(self, env: Env, hidden: Sequence[int], rngs: nnx.Rngs, width: int = 16) -> None:
        super().__init__(env, hidden, rngs, width)
        self.cell = nnx.GRUCell(width, width, rngs=rngs)

    def read(self, moves: Array) -> Array:
        in_order = jnp.moveaxis(moves, -2, 0)
        return jax.lax.scan(self.cell, jnp.zeros_like(in_order[0]), in_order)[0]


class HistoryTransformer(_OverHistory):
    """A network that reads the last moves with attention, and uses the newest one's output."""

    def __init__(
        self,
        env: WithHistory,
        hidden: Sequence[int],
        rngs: nnx.Rngs,
        width: int = 16,
        heads: int = 2,
        blocks: int = 1,
    ) -> None:
        super().__init__(env, hidden, rngs, width)
        if min(heads, blocks) < 1 or width % heads:
            raise TichujaxError("a transformer needs a block, and heads that divide its width")
        self.places = nnx.Param(0.5 * jax.random.normal(rngs(), (env.length, width), jnp.float32))
        self.blocks = nnx.List(_Block(width, heads, rngs) for _ in range(blocks))

    def read(self, moves: Array) -> Array:
        x = moves + self.places[...]
        *earlier, last = self.blocks
        for block in earlier:
            x = block(x, x)
        return last(x[..., -1:, :], x)[..., 0, :]


class _Block(nnx.Module):
    """A pre-norm transformer block, in which `x` attends to `context`."""

    def __init__(self, width: int, heads: int, rngs: nnx.Rngs) -> None:
        self.before_attention = nnx.RMSNorm(width, rngs=rngs)
        self.attention = nnx.MultiHeadAttention(heads, width, decode=False, rngs=rngs)
        self.before_mlp = nnx.RMSNorm(width, rngs=rngs)
        self.mlp = MLP(width, (2 * width,), width, rngs)

    def __call__(self, x: Array, context: Array) -> Array:
        x += self.attention(self.before_attention(x), self.before_attention(context))
        return x + self.mlp(self.before_mlp(x))


def _check_width(width: int) -> None:
    if width < 1:
        raise TichujaxError(f"width must be at least 1, not {width}")
