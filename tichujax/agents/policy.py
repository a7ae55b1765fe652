"""From a network's scores to an action, in three small choices.

First whether to make a wager, if one is on offer; if not, which move; then which variant.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.networks.default import RETURN, Critic, PolicyNetwork, Scores
from tichujax.compute.ops import lookup
from tichujax.core import Env, State
from tichujax.core.structure import ActionStructure
from tichujax.support.errors import TichujaxError

# A beginner's wagers all fail, so a free policy unlearns them for good. Here they follow a
# forecast of winning, and what is learned about their payoff only moves the threshold.
_SHARPNESS = 5.0
_HEAD_START = 0.2  # the forecast is mostly of players who have not wagered, and try less hard


class View(NamedTuple):
    """All that a policy is shown of a state."""

    features: Array  # float16[n]
    move_features: list[Array]  # each int8[num_moves]
    moves: Array  # bool[num_moves]: which have a legal variant, wagers aside
    can_wager: Array  # bool


class Choice(NamedTuple):
    """An action, taken apart."""

    wagers: Array  # bool: if so, the rest means nothing
    move: Array
    variant: Array
    variants: Array  # bool[num_variants]: which were legal for that move


class Logits(NamedTuple):
    wager: Array  # [..., 2]: no, yes
    move: Array
    variant: Array


def view_of(env: Env, state: State, mask: Array) -> View:
    structure = env.action_structure
    is_wager = np.isin(np.arange(structure.num_moves), structure.move_of[list(structure.wagers)])
    return View(
        features=env.policy_view(state).astype(jnp.float16),
        move_features=env.move_view(state),
        moves=env.legal_moves(state) & ~is_wager,
        can_wager=_wager_on_offer(structure, mask) >= 0,
    )


def logits_of(scores: Scores, view: View, variants: Array) -> Logits:
    """Masked logits, for one decision or a batch. `variants` are those of the chosen move."""
    forecast = jax.lax.stop_gradient(scores.forecast)  # it learns the truth, not what pays
    eagerness = _SHARPNESS * (forecast + _HEAD_START) + scores.boldness
    wager = jnp.stack([jnp.zeros_like(eagerness), _masked(eagerness, view.can_wager)], -1)
    return Logits(wager, _masked(scores.moves, view.moves), _masked(scores.variants, variants))


def choose(
    structure: ActionStructure, scores: Scores, view: View, mask: Array, luck: Array | None
) -> tuple[Array, Choice]:
    """An action, drawn with three uniform numbers; without `luck`, the likeliest at each choice."""

    def pick(logits: Array, number: int) -> Array:
        return jnp.argmax(logits) if luck is None else _draw(luck[number], logits)

    logits = logits_of(scores, view, jnp.bool_(True))
    threshold = 0.5 if luck is None else luck[0]
    wagers = threshold < jax.nn.sigmoid(logits.wager[1])
    move = pick(logits.move, 1)
    actions, variants = _variants_of(structure, mask, move)
    variant = pick(_masked(scores.variants, variants), 2)
    action = jnp.where(wagers, _wager_on_offer(structure, mask), lookup(actions, variant))
    return action, Choice(wagers, move, variant, variants)


def choice_of(structure: ActionStructure, mask: Array, action: Array) -> Choice:
    """The choice that leads to a given action."""
    move, variant = lookup(structure.move_of, action), lookup(structure.variant_of, action)
    wagers = action == _wager_on_offer(structure, mask)
    return Choice(wagers, move, variant, _variants_of(structure, mask, move)[1])


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class NetworkAgent:
    """Plays a policy network's likeliest move, or with `sample` draws from its policy."""

    network: PolicyNetwork
    env: Env = field(metadata={"static": True})
    sample: bool = field(default=False, metadata={"static": True})
    critic: Critic | None = None  # it has no part in choosing a move

    @jax.jit
    def act(self, key: Array, state: State) -> Array:
        mask = self.env.legal_action_mask(state)
        view = view_of(self.env, state, mask)
        scores = self.network(view.features, view.move_features)
        luck = jax.random.uniform(key, (3,)) if self.sample else None
        return choose(self.env.action_structure, scores, view, mask, luck)[0]

    @jax.jit
    def probabilities(self, state: State) -> Array:
        """float32[num_actions]: the chance of each action when sampling; 0 for an illegal one.

        `act` makes its three choices in turn, so its action is not always the likeliest here.
        """
        structure, mask = self.env.action_structure, self.env.legal_action_mask(state)
        view = view_of(self.env, state, mask)
        scores = self.network(view.features, view.move_features)
        variants = mask[structure.action_at] & (structure.action_at >= 0)  # by move
        wager, move, variant = map(jax.nn.softmax, logits_of(scores, view, variants))
        plain = wager[0] * (move[:, None] * variant)[structure.move_of, structure.variant_of]
        wagers = np.arange(len(mask)) == _wager_on_offer(structure, mask)
        return jnp.where(wagers, wager[1], plain * mask)

    @jax.jit
    def forecast(self, state: State) -> Array:
        """The current player's chance of winning a wager: in Tichu, of going out first."""
        view = view_of(self.env, state, self.env.legal_action_mask(state))
        return jax.nn.sigmoid(self.network(view.features, view.move_features).forecast)

    @jax.jit
    def value(self, state: State) -> Array:
        """float32[num_players]: the points still to come in this round, judged with all hands."""
        if self.critic is None:
            raise TichujaxError("this agent has no critic: only self-play trains one")
        values = self.critic.values(self.env.critic_view(state)[None], state.current_player[None])
        return jnp.where(state.terminated, 0.0, values[0, RETURN] * self.env.reward_scale)


def _masked(logits: Array, legal: Array) -> Array:
    return jnp.where(legal, logits, jnp.finfo(logits.dtype).min)


def _variants_of(structure: ActionStructure, mask: Array, move: Array) -> tuple[Array, Array]:
    """The action of each variant, and whether it is legal."""
    actions = lookup(structure.action_at, move)
    return actions, lookup(mask, jnp.maximum(actions, 0)) & (actions >= 0)


def _wager_on_offer(structure: ActionStructure, mask: Array) -> Array:
    """That action, or -1."""
    action = jnp.int32(-1)
    for wager in structure.wagers:
        action = jnp.where(mask[wager], wager, action)
    return action


def _draw(luck: Array, logits: Array) -> Array:
    """Sample a softmax with one uniform number: a column of sixteen, then a row within it."""
    weights = jnp.exp(logits - logits.max())
    grid = jnp.pad(weights, (0, -len(weights) % 16)).reshape(-1, 16)
    columns = grid.sum(0)
    column, rest = _find(luck * columns.sum(), columns)
    return 16 * _find(rest, lookup(grid.T, column))[0] + column


def _find(point: Array, weights: Array) -> tuple[Array, Array]:
    """Lay the weights end to end: the one that covers `point`, and how far in. Never a zero."""
    index = np.arange(len(weights))
    starts = (weights[:, None] * (index[:, None] < index)).sum(0)
    found = jnp.where((weights > 0) & (starts <= point), index, 0).max()
    return found, point - lookup(starts, found)
