"""The default network. It scores moves and variants, and forecasts wagers."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.choices import Offer, Scores, ThreeChoices, offer_of
from tichujax.agents.networks.contract import Hindsight
from tichujax.agents.networks.mlp import MLP
from tichujax.core import Env, State

_FIRST_FORECAST = -1.1  # one chance in four, so that a new network seldom wagers


class Inputs(NamedTuple):
    features: Array  # float16[n]
    move_features: list[Array]  # each int8[num_moves]
    offer: Offer


class PolicyNetwork(nnx.Module):
    def __init__(self, env: Env, hidden: Sequence[int], rngs: nnx.Rngs) -> None:
        self.structure = structure = env.action_structure
        self.hidden = tuple(hidden)
        shown = jax.eval_shape(lambda: self.encode(env, env.reset(jax.random.key(0))))
        self.trunk = MLP(shown.features.size, hidden, 2 + len(shown.move_features), rngs)

        def head(outputs: int) -> nnx.Linear:
            return nnx.Linear(hidden[-1], outputs, kernel_init=nnx.initializers.zeros, rngs=rngs)

        self.moves = head(structure.num_moves)
        self.traits = head(structure.traits.shape[1])
        self.variants = head(structure.num_variants)

    def encode(self, env: Env, state: State) -> Inputs:
        features = env.policy_view(state).astype(jnp.float16)
        return Inputs(features, env.move_view(state), offer_of(env, state))

    def __call__(self, inputs: Inputs) -> ThreeChoices:
        scores = self.scores(inputs.features, inputs.move_features)
        return ThreeChoices(self.structure, scores, inputs.offer)

    def scores(self, features: Array, move_features: Sequence[Array]) -> Scores:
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

    def optimiser_label(self, name: str) -> str:
        return self.trunk.optimiser_label(name.removeprefix("trunk."))

    def auxiliary_losses(
        self, inputs: Inputs, output: ThreeChoices, hindsight: Hindsight
    ) -> dict[str, Array]:
        logit, chance = output.scores.forecast, hindsight.wager
        return {"forecast_loss": jax.nn.softplus(logit) - chance * logit}  # the cross-entropy

    def inherit(self, narrow: "PolicyNetwork") -> "PolicyNetwork":
        """With the scores of a narrower network: no old unit or output reads a new unit yet."""

        def inherit(new: Array, old: Array) -> Array:
            new = new.at[..., : old.shape[-1]].set(0)
            return new.at[tuple(map(slice, old.shape))].set(old)

        leaves, tree = jax.tree.flatten(self)
        return jax.tree.unflatten(tree, map(inherit, leaves, jax.tree.leaves(narrow)))
