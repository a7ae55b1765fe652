"""The default policy network, and its "tactical" variant with more features and its own critic.

Both score an action as a move and a variant of it (see `env.action_structure`). They also forecast
whether the mover would win a wager, such as a Tichu call. `choices.py` turns these scores into a
distribution.
"""

from collections.abc import Sequence
from operator import call
from typing import ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.choices import Offer, Scores, ThreeChoices, offer_of
from tichujax.agents.networks.contract import Hindsight
from tichujax.agents.networks.critic import Critic
from tichujax.agents.networks.distributions import for_each
from tichujax.agents.networks.mlp import MLP
from tichujax.compute.compiling import jit_method
from tichujax.compute.ops import add_weighted
from tichujax.core import Env, State
from tichujax.core.env import observations_from_mover
from tichujax.core.history import inner_state
from tichujax.core.spec import MoveFeatures
from tichujax.support.errors import TichujaxError

_FIRST_FORECAST = -1.1  # This logit is one in four, so that a new network seldom wagers.
_SEAT_SHARE = 3 / 8  # This is the width of a seat's embedding, relative to the first hidden layer.


class Inputs(NamedTuple):
    """What `PolicyNetwork.encode` makes of a state."""

    features: Array  # float16[n]
    move_features: list[Array]  # each int8[num_moves]
    offer: Offer
    further: MoveFeatures = ()

    @property
    def all_move_features(self) -> list[Array]:
        if not callable(self.further):
            return [*self.move_features, *self.further]
        return [*self.move_features, *for_each(call, self.features.shape[:-1])(self.further)]


class PolicyNetwork(nnx.Module):
    """An MLP trunk on the game's `policy_view`, with heads for moves, variants and wagers."""

    trunk_class: ClassVar[type] = MLP
    # These are the parts that `encode` joins into the state's features, and into each move's.
    input_parts: ClassVar[tuple[list[str], list[str]]] = ["policy_view"], ["move_view"]

    def __init__(self, env: Env, hidden: Sequence[int], rngs: nnx.Rngs) -> None:
        self.structure = structure = env.action_structure
        self.hidden = tuple(hidden)
        features, move_features = self._input_sizes(env)
        self.trunk = self.trunk_class(features, hidden, 2 + move_features, rngs)

        def head(outputs: int) -> nnx.Linear:
            return nnx.Linear(hidden[-1], outputs, kernel_init=nnx.initializers.zeros, rngs=rngs)

        self.moves = head(structure.num_moves)
        self.traits = head(structure.traits.shape[1])
        self.variants = head(structure.num_variants)

    def encode(self, env: Env, state: State) -> Inputs:
        features = env.policy_view(state).astype(jnp.float16)
        return Inputs(features, env.move_view(state), offer_of(env, state))

    def input_names(self, env: Env) -> tuple[list[str], list[str]]:
        """Return the names of `Inputs.features`, and those of `Inputs.all_move_features`."""
        if env.spec.feature_names is None:
            raise TichujaxError(f"the features of {env.id} have no names")
        names = env.spec.feature_names()
        of_state, of_moves = ([x for part in own for x in names[part]] for own in self.input_parts)
        if (len(of_state), len(of_moves)) != self._input_sizes(env):
            raise TichujaxError(f"{type(self).__name__} has inputs that {env.id} does not name")
        return of_state, of_moves

    def _input_sizes(self, env: Env) -> tuple[int, int]:
        shown = jax.eval_shape(lambda: self.encode(env, env.reset(jax.random.key(0))))
        return shown.features.size, len(jax.eval_shape(lambda x: x.all_move_features, shown))

    def __call__(self, inputs: Inputs) -> ThreeChoices:
        scores = self.scores(inputs.features, inputs.all_move_features)
        return ThreeChoices(self.structure, scores, inputs.offer)

    def scores(self, features: Array, move_features: Sequence[Array]) -> Scores:
        """Score each move by its identity, by its traits and by its effect on this hand."""
        h = self.trunk.embed(features.astype(jnp.float32))

        def joined(part: str) -> Array:
            """Join the heads' weights. Folding the traits in costs nothing for each game."""
            heads = self.moves, self.traits, self.variants, self.trunk.head
            moves, traits, *others = (getattr(head, part)[...] for head in heads)
            return jnp.concatenate([moves + traits @ self.structure.traits.T, *others], -1)

        # All heads are one product, in the precision of the hidden layers.
        product, axes = self.trunk.layers[-1].dot_general, (((h.ndim - 1,), (0,)), ((), ()))
        outputs = product(h, joined("kernel"), axes) + joined("bias")
        ends = np.cumsum([self.moves.out_features, self.variants.out_features])
        moves, variants, own = jnp.split(outputs, ends, -1)
        moves = add_weighted(moves, own[..., 2:], list(move_features))
        return Scores(moves, variants, own[..., 0] + _FIRST_FORECAST, own[..., 1])

    def optimiser_label(self, name: str) -> str:
        return self.trunk.optimiser_label(name.removeprefix("trunk."))

    def auxiliary_losses(
        self, inputs: Inputs, output: ThreeChoices, hindsight: Hindsight
    ) -> dict[str, Array]:
        """Return the cross-entropy of the forecast against the critic's target for the wager."""
        logit, target = output.scores.forecast, hindsight.wager
        return {"forecast_loss": jax.nn.softplus(logit) - target * logit}

    def inherit(self, narrow: "PolicyNetwork") -> Self:
        """Return this network with a narrower one's weights, so that both give the same scores."""

        def inherit(new: Array, old: Array) -> Array:
            new = new.at[..., : old.shape[-1]].set(0)
            return new.at[tuple(map(slice, old.shape))].set(old)

        leaves, tree = jax.tree.flatten(self)
        return jax.tree.unflatten(tree, map(inherit, leaves, jax.tree.leaves(narrow)))


class SeatCritic(Critic):
    """A critic that embeds every hand with one shared layer, which each seat then trains."""

    def __init__(self, env: Env, hidden: Sequence[int], rngs: nnx.Rngs) -> None:
        table, seats = jax.eval_shape(lambda: self.encode(env, env.reset(jax.random.key(0))))
        width = max(round(_SEAT_SHARE * hidden[0]), 1)
        self.seat = nnx.Linear(
            seats.shape[1], width, kernel_init=nnx.initializers.he_uniform(), rngs=rngs
        )
        inputs = env.num_players * width + table.size
        MLP.__init__(self, inputs, hidden, 2 * env.num_players, rngs)
        ignore_standing(self.layers[0], env)

    def encode(self, env: Env, state: State) -> tuple[Array, Array]:
        table, seats = seat_features(env, state)
        return jnp.concatenate([table, env.standing_view(state)]), seats

    def __call__(self, inputs: tuple[Array, Array]) -> Array:  # type: ignore[override]
        table, seats = inputs
        embedded = jax.nn.relu(self.seat(seats.reshape(-1, seats.shape[-1])))
        return self.head(self.embed(jnp.concatenate([embedded.reshape(len(table), -1), table], -1)))

    def optimiser_label(self, name: str) -> str:
        return "muon" if name == "seat.kernel" else super().optimiser_label(name)


class TacticalNetwork(PolicyNetwork):
    """The default network with the game's `tactics` appended, so it can `inherit` from that."""

    critic_class = SeatCritic
    input_parts = ["policy_view", "tactics", "standing_view"], ["move_view", "move_tactics"]

    def __init__(self, env: Env, hidden: Sequence[int], rngs: nnx.Rngs) -> None:
        super().__init__(env, hidden, rngs)
        ignore_standing(self.trunk.layers[0], env)

    def encode(self, env: Env, state: State) -> Inputs:
        features, further = tactics(env, state)
        features = jnp.concatenate([env.policy_view(state), features, env.standing_view(state)])
        moves, offer = env.move_view(state), offer_of(env, state)
        return Inputs(features.astype(jnp.float16), moves, offer, further)


@jit_method
def tactics(env: Env, state: State) -> tuple[Array, MoveFeatures]:
    """Return the game's further features of a state and of each move, if it has any."""
    if env.spec.tactics is None:
        return jnp.zeros(0, jnp.float32), ()
    return env.spec.tactics(inner_state(state))


@jit_method
def seat_features(env: Env, state: State) -> tuple[Array, Array]:
    """Return features of the table, and a row for each seat. By default those are observations."""
    if env.spec.seat_features is None:
        return jnp.zeros(0, jnp.float32), observations_from_mover(env, state)
    return env.spec.seat_features(inner_state(state))


def ignore_standing(layer: nnx.Linear, env: Env, followed_by: int = 0) -> None:
    """Zero the layer's weights for the match's standing, which `followed_by` more inputs follow.

    Single rounds never train those weights, so random ones would be noise in a match.
    """
    end, (count,) = layer.in_features - followed_by, env.shape_of(env.standing_view)
    layer.kernel[...] = layer.kernel[...].at[end - count : end].set(0)
