"""The default network's distribution, which factorises an action into three small choices.

The first is whether to make a wager, such as a Tichu call, if one is on offer. If not, the second
picks a move, and the third picks a variant of that move.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.networks.distributions import (
    Policy,
    advantage_of,
    argmax,
    draw,
    entropy_of,
    for_each,
    kl_between,
    log_softmax_at,
    masked,
)
from tichujax.compute import masks
from tichujax.compute.kernel import apart
from tichujax.compute.ops import lookup
from tichujax.core import Env, State
from tichujax.core.actions import ActionStructure

# A beginner's wagers all fail, so a free policy unlearns them for good. Here they follow a
# forecast of winning, and what is learned about their payoff only moves the threshold.
_SHARPNESS = 5.0
_HEAD_START = 0.2  # The forecast is mostly of players who have not wagered, and try less hard.
_BOLDNESS_WEIGHT = 0.004  # This penalty pulls wagers back to the forecast.


class Scores(NamedTuple):
    """The network's logits, before illegal choices are masked."""

    moves: Array  # [..., num_moves]
    variants: Array  # [..., num_variants]
    forecast: Array  # [...]: the logit of winning a wager
    boldness: Array  # [...]: moves the point at which the wager is made


class Offer(NamedTuple):
    """The legal choices in a state."""

    wager: Array  # int32: that action, or -1
    moves: Array  # bool[num_moves]: which have a legal variant, wagers aside
    actions: Array  # the mask, as from `masks.packed`


def offer_of(env: Env, state: State) -> Offer:
    """Return the legal choices of one state."""
    structure, actions = env.action_structure, env._packed_mask(state)
    is_wager = np.isin(np.arange(structure.num_moves), structure.move_of[list(structure.wagers)])
    on_offer = jnp.int32(-1)
    for wager in structure.wagers:
        on_offer = jnp.where(masks.has(actions, jnp.int32(wager)), wager, on_offer)
    # Fused into the loop that scores the moves, these look-ups would stop it from vectorising.
    return Offer(on_offer, apart(jnp.logical_and, env.legal_moves(state), ~is_wager), actions)


class _Parts(NamedTuple):
    """An action as its three choices."""

    wagers: Array  # bool: whether it is the wager, in which case the other fields mean nothing
    move: Array
    variant: Array
    variant_logits: Array  # of that move


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ThreeChoices(Policy):
    """The distribution that the scores give to the offered wager, moves and variants."""

    structure: ActionStructure = field(metadata={"static": True})
    scores: Scores
    offer: Offer

    @property
    def output(self) -> Self:  # type: ignore[override]
        return self

    @property
    def forecast(self) -> Array:
        """The predicted probability that the mover would win a wager."""
        return jax.nn.sigmoid(self.scores.forecast)

    def sample(self, *, seed: Array) -> Array:
        return self.choose(jax.random.uniform(seed, (*self._batch, 3), jnp.float32))

    def mode(self) -> Array:
        """Return the likeliest option at each choice, which is not always the likeliest action."""
        return self.choose(None)

    def choose(self, uniform: Array | None) -> Array:
        """Return the action that three uniform numbers sample, or the `mode` for None."""

        def pick(logits: Array, number: int) -> Array:
            if uniform is None:
                return argmax(logits)
            return for_each(draw, self._batch)(uniform[..., number], logits)

        threshold = 0.5 if uniform is None else uniform[..., 0]
        wagers = threshold < jax.nn.sigmoid(self._wager_logits[..., 1])
        move = pick(self._move_logits, 1)
        action = lookup(self.structure.action_at, move, pick(self._variant_logits(move), 2))
        return jnp.where(wagers, self.offer.wager, action)

    def log_prob(self, action: Array) -> Array:
        return self.log_prob_of_known(action, jnp.bool_(True), jnp.bool_(True))

    def log_prob_of_known(self, action: Array, call_known: Array, move_known: Array) -> Array:
        wagers, move, variant, variant_logits = self._parts(action)
        wager = jnp.where(call_known, log_softmax_at(self._wager_logits, wagers), 0)
        rest = log_softmax_at(self._move_logits, move) + log_softmax_at(variant_logits, variant)
        return wager + jnp.where(move_known & ~wagers, rest, 0)

    @property
    def probs(self) -> Array:
        structure, actions = self.structure, np.arange(len(self.structure.move_of))
        mask = masks.unpacked(self.offer.actions, len(actions))
        legal = mask[..., structure.action_at] & (structure.action_at >= 0)  # by move
        wager, move = map(jax.nn.softmax, (self._wager_logits, self._move_logits))
        variant = jax.nn.softmax(masked(self.scores.variants[..., None, :], legal))
        plain = (move[..., None] * variant)[..., structure.move_of, structure.variant_of]
        wagers = actions == self.offer.wager[..., None]
        return jnp.where(wagers, wager[..., 1:], wager[..., :1] * plain * mask)

    def entropy_at(self, action: Array) -> Array:
        """Return the entropy of the move and of its variant. Wagers need no entropy bonus."""
        parts = self._parts(action)
        variant = jnp.where(parts.wagers, 0, entropy_of(parts.variant_logits))
        return entropy_of(self._move_logits) + variant

    def kl_at(self, other: "ThreeChoices", action: Array) -> Array:
        """Return the KL of the move and of its variant. Cloned play may not have shown wagers."""
        own, others = self._parts(action), other._parts(action)
        variant = jnp.where(own.wagers, 0, kl_between(own.variant_logits, others.variant_logits))
        return kl_between(self._move_logits, other._move_logits) + variant

    def distillation_loss(self, student: Policy, action: Array) -> Array:
        """Sum the divergences of the three choices, and that of the forecast."""
        if not isinstance(student, ThreeChoices):
            return super().distillation_loss(student, action)
        forecasts = (
            jnp.stack([0 * x.scores.forecast, x.scores.forecast], -1) for x in (self, student)
        )
        wager = kl_between(self._wager_logits, student._wager_logits) + student.penalty()
        return self.kl_at(student, action) + wager + kl_between(*forecasts)

    def penalty(self) -> Array:
        return _BOLDNESS_WEIGHT * self.scores.boldness**2 * (self.offer.wager >= 0)

    def flattened(self, temperature: float | Array) -> Policy:
        """Leave wagers at their temperature, or others would learn that a call says little."""
        moves, variants = self.scores.moves / temperature, self.scores.variants / temperature
        return replace(self, scores=self.scores._replace(moves=moves, variants=variants))

    def advantage(self, action: Array) -> Array:
        wagers, move, variant, variant_logits = self._parts(action)
        move = jnp.where(wagers, argmax(self._move_logits), move)
        by_move = advantage_of(self._move_logits, move)
        return (
            advantage_of(self._wager_logits, wagers)
            + by_move
            + advantage_of(variant_logits, variant)
        )

    @property
    def _batch(self) -> tuple[int, ...]:
        return self.offer.wager.shape

    @property
    def _wager_logits(self) -> Array:
        """The logits of declining and of making the wager, as [..., 2]."""
        forecast = jax.lax.stop_gradient(self.scores.forecast)  # Only its own loss trains it.
        eagerness = _SHARPNESS * (forecast + _HEAD_START) + self.scores.boldness
        return jnp.stack([jnp.zeros_like(eagerness), masked(eagerness, self.offer.wager >= 0)], -1)

    @property
    def _move_logits(self) -> Array:
        return masked(self.scores.moves, self.offer.moves)

    def _variant_logits(self, move: Array) -> Array:
        actions = lookup(self.structure.action_at, move)
        legal = for_each(masks.has, self._batch)(self.offer.actions, jnp.maximum(actions, 0))
        return masked(self.scores.variants, legal & (actions >= 0))

    def _parts(self, action: Array) -> _Parts:
        move, variant = (
            lookup(x, action) for x in (self.structure.move_of, self.structure.variant_of)
        )
        return _Parts(action == self.offer.wager, move, variant, self._variant_logits(move))
