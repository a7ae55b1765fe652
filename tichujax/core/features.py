"""What networks ask of a game. The defaults suit a small one."""

import math
from functools import cached_property
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.compute import masks
from tichujax.core.rules import Rules, compiled
from tichujax.core.state import S
from tichujax.core.structure import ActionStructure
from tichujax.support.errors import TichujaxError

Bounds: TypeAlias = dict[str, tuple[Any, Any]]  # numbers, or what broadcasts to a field's shape


class Features(Rules[S]):
    @property
    def usual_network(self) -> str:
        """The registered name of the network that learners train, unless told another."""
        return "default"

    @cached_property
    def observation_shape(self) -> tuple[int, ...]:
        return self.shape_of(self.observe)

    @property
    def observation_fields(self) -> dict[str, tuple[int, ...]]:
        """The name and shape of each part of the observation, in order."""
        return {"observation": self.observation_shape}

    @property
    def observation_bounds(self) -> Bounds:
        """The least and the greatest value of each field. One left out may have any."""
        return {}

    def split_observation(self, observation: Array) -> dict[str, Array]:
        """The fields of an observation by name. Leading batch axes are kept."""
        batch = observation.shape[: observation.ndim - len(self.observation_shape)]
        if observation.shape != (*batch, *self.observation_shape):
            raise TichujaxError(
                f"this game's observation has the shape {self.observation_shape}, "
                f"not {observation.shape}"
            )
        flat = observation.reshape((*batch, math.prod(self.observation_shape)))
        fields, start = {}, 0
        for name, shape in self.observation_fields.items():
            stop = start + math.prod(shape)
            fields[name] = flat[..., start:stop].reshape((*batch, *shape))
            start = stop
        return fields

    @compiled
    def policy_view(self, state: S) -> Array:
        """float32[n], of about unit size, made only from what the current player knows."""
        return self.observe(state).astype(jnp.float32).ravel()

    @compiled
    def critic_view(self, state: S) -> Array:
        """float32[n], hidden cards included, with seats counted from the current player."""
        return self._observations(state).ravel()

    def _observations(self, state: S) -> Array:
        seats = (state.current_player + jnp.arange(self.num_players)) % self.num_players
        observations = jax.vmap(self.observe, (None, 0))(state, seats)
        return observations.astype(jnp.float32).reshape(self.num_players, -1)

    @property
    def action_structure(self) -> ActionStructure:
        return ActionStructure.flat(self.num_actions)

    def move_view(self, state: S) -> list[Array]:
        """Features, each int8[num_moves] and near 0, of what the moves would do here."""
        return []

    def tactics(self, state: S) -> tuple[Array, list[Array]]:
        """For the tactical network: more of `policy_view`, and more of `move_view`."""
        return jnp.zeros(0, jnp.float32), []

    def seat_views(self, state: S) -> tuple[Array, Array]:
        """For its critic: float32[n] of the table, and [num_players, m] from the current player."""
        return jnp.zeros(0, jnp.float32), self._observations(state)

    def standing_view(self, state: S) -> Array:
        """float32[n]: how a match stands for the current player. It is zero in a single round."""
        return jnp.zeros(0, jnp.float32)

    @compiled
    def legal_moves(self, state: S) -> Array:
        """bool[num_moves]: the moves that have a legal variant."""
        actions = self.action_structure.action_at
        return (self.legal_action_mask(state)[actions] & (actions >= 0)).any(-1)

    def _packed_mask(self, state: S) -> Array:
        """The mask as from `masks.packed`."""
        return masks.packed(self.legal_action_mask(state))

    @compiled
    def forced_action(self, state: S) -> Array:
        """The only legal action, or -1. A shortcut for self-play, so it may miss some."""
        mask = self.legal_action_mask(state)
        return jnp.where(mask.sum() == 1, mask.argmax(), -1).astype(jnp.int32)

    def wager_outcome(self, state: S) -> tuple[Array, Array]:
        """Whether wagers are decided, and bool[num_players]: who has won one, or would have."""
        return state.terminated, jnp.zeros(self.num_players, bool)
