"""The networks: a policy that sees what its seat knows, and a critic that sees everything."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.core import Env

# A critic's values are [..., 2, seats]: each seat's return, and its chance of winning a wager.
RETURN, WAGER = 0, 1

_FIRST_FORECAST = -1.1  # one chance in four, so that a new network seldom wagers


class MLP(nnx.Module):
    """Hidden layers with ReLU, and a linear head that starts at zero."""

    def __init__(self, inputs: int, hidden: Sequence[int], outputs: int, rngs: nnx.Rngs) -> None:
        init = nnx.initializers.he_uniform()
        self.layers = nnx.List(
            nnx.Linear(a, b, kernel_init=init, rngs=rngs) for a, b in pairwise((inputs, *hidden))
        )
        self.head = nnx.Linear(hidden[-1], outputs, kernel_init=nnx.initializers.zeros, rngs=rngs)

    def embed(self, x: Array) -> Array:
        for layer in self.layers:
            x = jax.nn.relu(layer(x))
        return x

    def __call__(self, x: Array) -> Array:
        return self.head(self.embed(x))


class Critic(MLP):
    def __init__(self, env: Env, hidden: Sequence[int], rngs: nnx.Rngs) -> None:
        super().__init__(env.shape_of(env.critic_view)[0], hidden, 2 * env.num_players, rngs)

    def values(self, inputs: Array, movers: Array) -> Array:
        """[games, 2, seats]. The network counts seats from the mover; this counts them from 0."""
        relative = self(inputs.astype(jnp.float32)).reshape(len(inputs), 2, -1)
        seats = np.arange(relative.shape[-1])
        turned = (seats - movers[:, None]) % len(seats)
        return jnp.take_along_axis(relative, turned[:, None, :], axis=-1)


class Scores(NamedTuple):
    """A policy network's output, before illegal choices are masked."""

    moves: Array  # [..., num_moves]
    variants: Array  # [..., num_variants]
    forecast: Array  # [...]: the logit of winning a wager
    boldness: Array  # [...]: moves the point at which the wager is made


class PolicyNetwork(nnx.Module):
    def __init__(self, env: Env, hidden: Sequence[int], rngs: nnx.Rngs) -> None:
        self.structure = structure = env.action_structure
        self.hidden = tuple(hidden)
        (inputs,) = env.shape_of(env.policy_view)
        move_features = len(jax.eval_shape(lambda: env.move_view(env.reset(jax.random.key(0)))))
        self.trunk = MLP(inputs, hidden, 2 + move_features, rngs)

        def head(outputs: int) -> nnx.Linear:
            return nnx.Linear(hidden[-1], outputs, kernel_init=nnx.initializers.zeros, rngs=rngs)

        self.moves = head(structure.num_moves)
        self.traits = head(structure.traits.shape[1])
        self.variants = head(structure.num_variants)

    def __call__(self, features: Array, move_features: Sequence[Array]) -> Scores:
        """A move scores by what it is, by its traits, and by what it would do to this hand."""
        h = self.trunk.embed(features.astype(jnp.float32))
        own = self.trunk.head(h)
        # The traits are folded into the weights, which costs nothing for each game.
        kernel = self.moves.kernel[...] + self.traits.kernel[...] @ self.structure.traits.T
        bias = self.moves.bias[...] + self.traits.bias[...] @ self.structure.traits.T  # type: ignore[index]
        moves = h @ kernel + bias
        for i, feature in enumerate(move_features, start=2):
            moves += own[..., i, None] * feature
        return Scores(moves, self.variants(h), own[..., 0] + _FIRST_FORECAST, own[..., 1])


def widened(network: PolicyNetwork, env: Env, factor: int, seed: int) -> PolicyNetwork:
    """A wider network with the same scores: no old unit or output reads a new unit yet."""
    wide = PolicyNetwork(env, [factor * width for width in network.hidden], nnx.Rngs(seed))

    def inherit(new: Array, old: Array) -> Array:
        new = new.at[..., : old.shape[-1]].set(0)
        return new.at[tuple(map(slice, old.shape))].set(old)

    leaves, tree = jax.tree.flatten(wide)
    return jax.tree.unflatten(tree, map(inherit, leaves, jax.tree.leaves(network)))
