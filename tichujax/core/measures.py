"""What the arena asks of a game, to measure and describe play."""

import math
from collections.abc import Mapping
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.core.rules import Rules
from tichujax.core.state import S


class Measures(Rules[S]):
    phases: ClassVar[tuple[str, ...]] = ("play",)
    event_names: ClassVar[tuple[str, ...]] = ()
    human_rates: ClassVar[Mapping[str, float]] = {}  # of events, for one player in one round
    part_names: ClassVar[tuple[str, ...]] = ("points",)  # that a score is made of
    role_names: ClassVar[tuple[str, ...]] = ("player",)  # more than one, if seats are unequal
    # Whether the points of an agent in several seats are their rewards' sum, rather than the mean
    sums_seats: ClassVar[bool] = False
    peer: ClassVar[str | None] = None  # the nearest OpenSpiel game, to compare speed with

    @property
    def decimals(self) -> int:
        """That a mean score is worth printing with."""
        return max(2 - math.floor(math.log10(self.reward_scale)), 0)

    @property
    def seatings(self) -> np.ndarray:
        """bool[n, num_players]: an agent's seats in each playing of a duplicate deal."""
        return np.eye(self.num_players, dtype=bool)

    def roles(self, state: S) -> Array:
        """int32[num_players]: an index into `role_names` for each seat, or -1 while it has none."""
        return jnp.zeros(self.num_players, jnp.int32)

    def score_parts(self, before: S, after: S) -> Array:
        """float32[part_names, num_players]: a step's rewards taken apart. They sum to those."""
        return after.rewards[None]

    @property
    def has_rounds(self) -> bool:
        """Whether an episode can have more than one."""
        return type(self).rounds_played is not Measures.rounds_played

    def rounds_played(self, state: S) -> Array:
        """How many rounds of the episode are finished."""
        return state.terminated.astype(jnp.int32)

    def phase_of(self, state: S) -> Array:
        """The kind of decision that is due, as an index into `phases`."""
        return jnp.zeros_like(state.current_player)

    def events(self, before: S, action: Array, after: S) -> Array:
        """bool[event_names]: what the seat that moved has just done, to describe its play."""
        return jnp.zeros(0, bool)


def with_the_rest(rewards: Array, *parts: Array) -> Array:
    """For `score_parts`: first all that the `parts` leave, a penalty included, and then these."""
    return jnp.stack([rewards - sum(parts), *parts]).astype(jnp.float32)
