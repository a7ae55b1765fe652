"""`Env`, the base class of every game.

A game must supply only the seven members of `core/rules.py`. This file has the optional ones, each
with a default that suits a small game.
"""

import dataclasses
import math
import re
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute import masks
from tichujax.core.actions import ActionStructure
from tichujax.core.dealer import Dealer
from tichujax.core.notation import Notation, PlainNotation, quote
from tichujax.core.rules import Rules, compiled
from tichujax.core.spec import GameSpec
from tichujax.core.state import HIDDEN, S
from tichujax.support.errors import TichujaxError
from tichujax.support.settings import write_options

# The least and greatest value of each field: numbers, or arrays that broadcast to its shape.
Bounds: TypeAlias = dict[str, tuple[Any, Any]]

# Metadata for an option's field: a record names such an option only if it is not at its default.
OMIT_IF_DEFAULT = {"seldom": True}


@dataclasses.dataclass
class GivenId:
    """The id of a game that defines none: that of `register`, or else "my_game" for MyGame."""

    game: type | None = None
    name: str = ""

    def __get__(self, _: object, kind: type) -> str:
        words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", kind.__name__).lower()
        return self.name if kind is self.game else words


class Env(Rules[S]):
    """A game. Its methods that take arrays are pure, and work under `jit`, `vmap` and `scan`.

    Subclasses are frozen dataclasses, so that equal games share their compiled code. Their
    fields are the game's options.
    """

    # Identity

    id: ClassVar[str] = GivenId()  # type: ignore[assignment]
    version: ClassVar[int] = 1  # changes whenever the rules, actions or observation do
    spec: ClassVar[GameSpec] = GameSpec()

    @property
    def full_id(self) -> str:
        """The id with the options that differ from their defaults, as `make` reads them."""
        return write_options(self.id, changed_options(self))

    @property
    def family(self) -> str:
        """Games of one family share their actions and features, and so their agents."""
        return self.id

    def supplies(self, member: str) -> bool:
        """Tell whether the game defines an optional member, such as "resample", itself."""
        return getattr(type(self), member) is not getattr(Env, member)

    # Actions

    action_names: ClassVar[tuple[str, ...]] = ()  # by default, their numbers

    def action_name(self, action: ArrayLike) -> str:
        """Return the action as text that `parse_action` reads back."""
        number = np.asarray(action)
        if number.shape or number.dtype.kind not in "iu" or not 0 <= number < self.num_actions:
            raise TichujaxError(f"the actions run from 0 to {self.num_actions - 1}, not {action}")
        return self.action_names[int(number)] if self.action_names else str(number)

    def parse_action(self, text: str) -> int:
        """Return the action that `text` names. Case counts only if names differ in nothing else."""
        words = " ".join(str(text).split())
        action = self._actions_by_name.get(words, self._actions_by_name.get(words.lower()))
        if action is None:
            examples = ", ".join(map(self.action_name, range(min(self.num_actions, 5))))
            if self.num_actions > 5:
                examples += ", ..."
            raise TichujaxError(
                f"{quote(text)} is not a move of {self.id}; its moves are {examples}"
            )
        return action

    @cached_property
    def _actions_by_name(self) -> dict[str, int]:
        exact = {self.action_name(action): action for action in range(self.num_actions)}
        return {name.lower(): action for name, action in exact.items()} | exact

    def rule_action(self, state: S) -> Array:
        """Return the action of the game's fixed rule-based agent."""
        raise TichujaxError(f"{self.id} has no rule agent: it does not define rule_action(state)")

    @compiled
    def forced_action(self, state: S) -> Array:
        """Return the only legal action, or -1. It only saves time, so a game may miss some."""
        mask = self.legal_action_mask(state)
        return jnp.where(mask.sum() == 1, mask.argmax(), -1).astype(jnp.int32)

    # A declaration is an action that a seat may also make out of turn, such as a Tichu call. All
    # seats see it, and it changes neither the turn nor the rewards.

    declaration: ClassVar[int] = -1  # -1 if the game has none

    def may_declare(self, state: S, seat: ArrayLike) -> Array:
        """Tell whether `seat` may make the game's declaration now, whoever is to move."""
        return jnp.bool_(False)

    def declare(self, state: S, seat: ArrayLike) -> S:
        """Return the state after the seat's declaration, or unchanged if it may not make it."""
        return state

    @property
    def notation(self) -> Notation[S]:
        """How records write the game's deals, cards and scores."""
        return PlainNotation(self)

    # The observation

    @cached_property
    def observation_shape(self) -> tuple[int, ...]:
        return self.shape_of(self.observe)

    @property
    def observation_fields(self) -> dict[str, tuple[int, ...]]:
        """The name and shape of each part of the observation, in order."""
        return {"observation": self.observation_shape}

    @property
    def observation_bounds(self) -> Bounds:
        """The least and the greatest value of each field. A field that is left out is unbounded."""
        return {}

    def split_observation(self, observation: Array) -> dict[str, Array]:
        """Return the fields of an observation by name. Leading batch axes are kept."""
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

    # Hidden information, for histories and search

    def resample(self, key: Array, state: S, seat: ArrayLike) -> S:
        """Return a determinization: the state with all that `seat` cannot see dealt anew."""
        raise TichujaxError(
            f"{type(self).__name__} has no resample(key, state, seat), "
            "which search, hints and review need"
        )

    @property
    def dealer(self) -> Dealer | None:
        """Lets a learned belief deal the hidden cards. Without it, one only weighs `resample`'s."""
        return None

    def history(self, state: S, seat: ArrayLike | None = None) -> Array:
        """Return the latest moves as `seat` saw them. Only a `WithHistory` keeps them."""
        raise TichujaxError(
            "this game keeps no history: use tichujax.WithHistory(env, n), or --history N"
        )

    def seen_action(self, before: S, action: Array, seat: Array) -> Array:
        """Return the current player's action if `seat` sees which it is, and otherwise -1."""
        return action

    def is_aside(self, state: S) -> Array:
        """Tell whether the current player is asked out of turn.

        A seat that does not see the answer does not learn of the question either.
        """
        return jnp.bool_(False)

    def private_actions(self, state: S, seat: Array) -> Array:
        """Return the hidden actions of `seat` that the state still holds, oldest first, then -1s.

        Answers out of turn are left out. With these, `resample` redraws that seat's history.
        """
        return jnp.full(1, HIDDEN, jnp.int32)

    # The inputs and outputs of the default network

    @compiled
    def policy_view(self, state: S) -> Array:
        """Return the policy's input: a vector of about unit size, of what the mover knows."""
        return self.observe(state).astype(jnp.float32).ravel()

    @compiled
    def critic_view(self, state: S) -> Array:
        """Return the critic's input: a vector of all hands, with seats counted from the mover."""
        return observations_from_mover(self, state).ravel()

    def move_view(self, state: S) -> list[Array]:
        """Return features of what each move would do here, each an int8[num_moves] near 0."""
        return []

    def standing_view(self, state: S) -> Array:
        """Return a vector of the match's score as the mover sees it, or zeros in a single round."""
        return jnp.zeros(0, jnp.float32)

    @property
    def action_structure(self) -> ActionStructure:
        """How the actions are grouped into moves and their variants."""
        return ActionStructure.flat(self.num_actions)

    @compiled
    def legal_moves(self, state: S) -> Array:
        """Return a bool[num_moves] of the moves that have a legal variant."""
        actions = self.action_structure.action_at
        return (self.legal_action_mask(state)[actions] & (actions >= 0)).any(-1)

    def _packed_mask(self, state: S) -> Array:
        """Return the legal mask as bits, in the layout of `masks.packed`."""
        return masks.packed(self.legal_action_mask(state))

    def wager_outcome(self, state: S) -> tuple[Array, Array]:
        """Tell whether wagers are decided, and which seats have won one or would have."""
        return state.terminated, jnp.zeros(self.num_players, bool)

    # What the arena measures

    phases: ClassVar[tuple[str, ...]] = ("play",)  # the kinds of decision
    event_names: ClassVar[tuple[str, ...]] = ()  # what is counted to describe a style of play
    part_names: ClassVar[tuple[str, ...]] = ("points",)  # what a score is made of
    role_names: ClassVar[tuple[str, ...]] = ("player",)  # several, if the seats are unequal
    sums_seats: ClassVar[bool] = False  # an agent in several seats scores their sum, not their mean

    @property
    def decimals(self) -> int:
        """The number of decimal places with which a mean score is printed."""
        return max(2 - math.floor(math.log10(self.reward_scale)), 0)

    @property
    def seatings(self) -> np.ndarray:
        """A bool[n, num_players] of an agent's seats in each playing of a duplicate deal."""
        return np.eye(self.num_players, dtype=bool)

    def roles(self, state: S) -> Array:
        """Return each seat's index into `role_names`, or -1 while it has no role."""
        return jnp.zeros(self.num_players, jnp.int32)

    def score_parts(self, before: S, after: S) -> Array:
        """Split a step's rewards into a float32[len(part_names), num_players] that sums to them."""
        return after.rewards[None]

    @property
    def has_rounds(self) -> bool:
        """Whether an episode can have more than one round."""
        return self.supplies("rounds_played")

    def rounds_played(self, state: S) -> Array:
        """Return how many rounds of the episode are finished."""
        return state.terminated.astype(jnp.int32)

    def phase_of(self, state: S) -> Array:
        """Return the kind of decision that is due, as an index into `phases`."""
        return jnp.zeros_like(state.current_player)

    def events(self, before: S, action: Array, after: S) -> Array:
        """Return a bool for each of the `event_names`: whether the mover has just done that."""
        return jnp.zeros(0, bool)


def observations_from_mover(env: Env[S], state: S) -> Array:
    """Return every seat's observation as a row of floats, starting with the current player's."""
    seats = (state.current_player + jnp.arange(env.num_players)) % env.num_players
    observations = jax.vmap(env.observe, (None, 0))(state, seats)
    return observations.astype(jnp.float32).reshape(env.num_players, -1)


def with_the_rest(rewards: Array, *parts: Array) -> Array:
    """Stack rows for `score_parts`: what the `parts` leave of the rewards, and then the parts."""
    return jnp.stack([rewards - sum(parts), *parts]).astype(jnp.float32)


def options_of(env: Env) -> dict[str, Any]:
    """Return the game's options by name."""
    return {name: getattr(env, name) for name in defaults_of(type(env))}


def changed_options(env: Env) -> dict[str, Any]:
    """Return the options that differ from their defaults."""
    defaults = defaults_of(type(env))
    return {name: value for name, value in options_of(env).items() if value != defaults[name]}


def written_options(env: Env) -> dict[str, Any]:
    """Return the options that a record names: all but `OMIT_IF_DEFAULT` ones at their defaults."""
    fields: Any = dataclasses.fields(env) if dataclasses.is_dataclass(env) else ()
    silent = {f.name for f in fields if f.metadata == OMIT_IF_DEFAULT} - changed_options(env).keys()
    return {name: value for name, value in options_of(env).items() if name not in silent}


def defaults_of(game: type) -> dict[str, Any]:
    """Return each option's default, or `dataclasses.MISSING` for one that has none."""
    fields = dataclasses.fields(game) if dataclasses.is_dataclass(game) else ()
    return {field.name: field.default for field in fields if field.init}
