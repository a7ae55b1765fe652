"""The contract that every game keeps, and the registry of games."""

import dataclasses
import importlib
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, cast, dataclass_transform

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax import masks
from tichujax.errors import TichujaxError
from tichujax.ops import select
from tichujax.scene import Scene, Seat
from tichujax.structure import ActionStructure

if TYPE_CHECKING:
    from tichujax.notation import Notation

# id -> "module:class". A game's module is imported when the game is first made.
_REGISTRY = {
    "tichu": "tichujax.games.tichu:Tichu",
    "tichu_simple": "tichujax.games.tichu:TichuSimple",
    "tichu_match": "tichujax.games.tichu:TichuMatch",
    "wizard": "tichujax.games.wizard:Wizard",
    "doppelkopf": "tichujax.games.doppelkopf:Doppelkopf",
    "doppelkopf_simple": "tichujax.games.doppelkopf:DoppelkopfSimple",
}

F = TypeVar("F", bound=Callable[..., Any])


def compiled(method: F) -> F:
    """Jit a method of a hashable object, so that it is quick in a Python loop too."""
    return cast(F, jax.jit(method, static_argnums=0))


@dataclass_transform(frozen_default=True, eq_default=False)
class Struct:
    """Subclasses are frozen dataclasses and pytrees."""

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True, eq=False)(cls))

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)  # type: ignore[type-var]


class State(Struct):
    """The fields that every game's state has. A state holds the hidden cards too."""

    current_player: Array  # int32
    rewards: Array  # float32[num_players]: of the last step, in the game's points
    terminated: Array  # bool
    illegal: Array  # bool: an illegal action ended the episode

    def scene(self, viewer: int | None, names: Sequence[str]) -> Scene:
        """The table as `viewer` knows it, or with all hands open. The arrays are NumPy's.

        A game overrides this to show its cards. `tichujax.draw` makes the picture.
        """
        due = None if self.terminated else int(self.current_player)
        seats = tuple(Seat(name, to_act=seat == due) for seat, name in enumerate(names))
        status = "The game is over" if due is None else f"{names[due]} to move"
        return Scene(seats, viewer, status=status)

    def _repr_svg_(self) -> str | None:
        """For notebooks, which show the fields instead if this gives None."""
        from tichujax.pictures import draw

        if type(self).scene is State.scene:
            return None
        try:
            return draw(self, limit=4).svg
        except (AttributeError, LookupError, TypeError, ValueError):
            return None  # the leaves are not a game's: shapes, say, or means


S = TypeVar("S", bound=State)


class Env(ABC, Generic[S]):
    """A game. Methods that take arrays are pure, and work under `jit`, `vmap` and `scan`.

    Subclasses are frozen dataclasses, so that equal games share their compiled code.
    """

    id: ClassVar[str]
    version: ClassVar[int]  # changes whenever rules, actions or observation do
    num_actions: int
    reward_scale: float  # the size of a typical return; learners divide by it
    decimals: ClassVar[int] = 0  # that a mean score is worth printing with
    phases: ClassVar[tuple[str, ...]] = ("play",)
    event_names: ClassVar[tuple[str, ...]] = ()
    human_rates: ClassVar[Mapping[str, float]] = {}  # of events, for one player in one round
    peer: ClassVar[str | None] = None  # the nearest OpenSpiel game, to compare speed with

    @property
    def full_id(self) -> str:
        """The id and the options that are not the usual ones, as `make` reads them."""
        values = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))  # type: ignore[arg-type]
        given = [f"{field.name}={value}" for field, value in values if value != field.default]
        return f"{self.id}:{','.join(given)}" if given else self.id

    @property
    def family(self) -> str:
        """Games of one family share actions and views, and so their agents."""
        return self.id

    @property
    @abstractmethod
    def num_players(self) -> int: ...

    @property
    @abstractmethod
    def max_steps(self) -> int:
        """No episode is longer."""

    @property
    @abstractmethod
    def illegal_penalty(self) -> float:
        """More than a side can lose in a whole episode of legal play."""

    # Playing

    @abstractmethod
    def reset(self, key: Array) -> S:
        """Deal a new game."""

    @compiled
    def step(self, state: S, action: ArrayLike) -> S:
        """Make the current player's move. An illegal one ends the episode, at a penalty."""
        return self._apply(state, *self._checked(state, action))

    @abstractmethod
    def observe(self, state: S, seat: ArrayLike | None = None) -> Array:
        """What `seat` knows; by default, the current player."""

    @abstractmethod
    def legal_action_mask(self, state: S) -> Array:
        """bool[num_actions] for the current player; never empty."""

    @abstractmethod
    def resample(self, key: Array, state: S, seat: ArrayLike) -> S:
        """Deal anew all that is hidden from `seat`, true to what it knows."""

    @abstractmethod
    def sides(self, state: S) -> Array:
        """int[num_players]: seats with the same number win and lose together."""

    @compiled
    def random_action(self, key: Array, state: S) -> Array:
        """A uniformly random legal action."""
        return masks.sample(key, self.legal_action_mask(state))

    @abstractmethod
    def rule_action(self, state: S) -> Array:
        """The choice of the game's fixed rule agent."""

    @abstractmethod
    def action_name(self, action: ArrayLike) -> str:
        """The action as text that `parse_action` reads back."""

    @abstractmethod
    def parse_action(self, text: str) -> int:
        """The action that `text` names."""

    @cached_property
    def observation_shape(self) -> tuple[int, ...]:
        return self.shape_of(self.observe)

    @property
    def observation_fields(self) -> dict[str, tuple[int, ...]]:
        """The name and shape of each part of the observation, in order."""
        return {"observation": self.observation_shape}

    def split_observation(self, observation: Array) -> dict[str, Array]:
        """The fields of an observation by name. Leading batch axes are kept."""
        batch = observation.shape[: observation.ndim - len(self.observation_shape)]
        if observation.shape != (*batch, *self.observation_shape):
            raise TichujaxError(
                f"an observation of {self.id} has the shape {self.observation_shape}, "
                f"not {observation.shape}"
            )
        flat = observation.reshape((*batch, math.prod(self.observation_shape)))
        fields, start = {}, 0
        for name, shape in self.observation_fields.items():
            stop = start + math.prod(shape)
            fields[name] = flat[..., start:stop].reshape((*batch, *shape))
            start = stop
        return fields

    @property
    def notation(self) -> "Notation[S]":
        """How records write the game's deals, cards and scores."""
        raise TichujaxError(f"{self.id} has no notation, so its games cannot be recorded")

    def shape_of(self, view: Callable[[S], Array]) -> tuple[int, ...]:
        """The shape of `view(state)`, found without computing it."""
        return jax.eval_shape(lambda: view(self.reset(jax.random.key(0)))).shape

    # What learners and the arena ask of a game. The defaults suit a small one.

    @property
    def seatings(self) -> np.ndarray:
        """bool[n, num_players]: an agent's seats in each playing of a duplicate deal."""
        return np.eye(self.num_players, dtype=bool)

    def rounds_played(self, state: S) -> Array:
        """How many rounds of the episode are finished."""
        return state.terminated.astype(jnp.int32)

    def events(self, before: S, action: Array, after: S) -> Array:
        """bool[event_names]: what the seat that moved has just done, to describe its play."""
        return jnp.zeros(0, bool)

    @property
    def action_structure(self) -> ActionStructure:
        return ActionStructure.flat(self.num_actions)

    def phase_of(self, state: S) -> Array:
        """The kind of decision that is due, as an index into `phases`."""
        return jnp.zeros_like(state.current_player)

    def policy_view(self, state: S) -> Array:
        """float32[n], of about unit size, made only from what the current player knows."""
        return self.observe(state).astype(jnp.float32).ravel()

    def move_view(self, state: S) -> list[Array]:
        """Features, each int8[num_moves] and near 0, of what the moves would do here."""
        return []

    def legal_moves(self, state: S) -> Array:
        """bool[num_moves]: the moves that have a legal variant."""
        actions = self.action_structure.action_at
        return (self.legal_action_mask(state)[actions] & (actions >= 0)).any(-1)

    def forced_action(self, state: S) -> Array:
        """The only legal action, or -1. A shortcut for self-play, so it may miss some."""
        mask = self.legal_action_mask(state)
        return jnp.where(mask.sum() == 1, mask.argmax(), -1)

    def critic_view(self, state: S) -> Array:
        """float32[n], hidden cards included, with seats counted from the current player."""
        seats = (state.current_player + jnp.arange(self.num_players)) % self.num_players
        return jax.vmap(self.observe, (None, 0))(state, seats).astype(jnp.float32).ravel()

    def wager_outcome(self, state: S) -> tuple[Array, Array]:
        """Whether wagers are decided, and bool[num_players]: who has won one, or would have."""
        return state.terminated, jnp.zeros(self.num_players, bool)

    # What a game supplies to `step`

    @abstractmethod
    def _apply(self, state: S, action: Array, legal: Array) -> S:
        """The state after `action`, which is in range. Pass it through `_uphold_contract`."""

    def _is_legal(self, state: S, action: Array) -> Array:
        return self.legal_action_mask(state)[action]

    def _checked(self, state: S, action: ArrayLike) -> tuple[Array, Array]:
        """The action brought into range, and whether it is legal."""
        action = jnp.asarray(action)
        if action.shape or not jnp.issubdtype(action.dtype, jnp.integer):
            raise TichujaxError(
                f"an action is one integer, not {action.dtype}{list(action.shape)}; "
                "step a batch with jax.vmap or VectorEnv"
            )
        action = action.astype(jnp.int32)
        known = jnp.clip(action, 0, self.num_actions - 1)
        return known, (action == known) & self._is_legal(state, known)

    def _checked_seat(self, seat: ArrayLike) -> Array:
        """The seat as an int32. A traced one has no value to check, so it wraps round."""
        value = seat if isinstance(seat, jax.core.Tracer) else np.asarray(seat)
        whole = not value.shape and jnp.issubdtype(value.dtype, jnp.integer)
        if not whole or (isinstance(value, np.ndarray) and not 0 <= value < self.num_players):
            raise TichujaxError(
                f"a seat is one integer from 0 to {self.num_players - 1}, not {seat!r}"
            )
        return cast(Array, (value % self.num_players).astype(np.int32))

    def _uphold_contract(self, state: S, moved: S, legal: Array) -> S:
        """`moved`, unless the game was over already or the action was illegal."""
        stopped = state.replace(
            rewards=jnp.where(state.terminated, 0.0, self._penalties(state)),
            terminated=jnp.ones_like(state.terminated),
            illegal=state.illegal | ~state.terminated,
        )
        return select(legal & ~state.terminated, moved, stopped)

    def _penalties(self, state: S) -> Array:
        """The offender's side pays, and the other seats share what it paid."""
        sides = self.sides(state)
        offender = np.arange(self.num_players) == state.current_player
        guilty = sides == (sides * offender).sum()
        return self.illegal_penalty * jnp.where(guilty, -1.0, guilty.sum() / (~guilty).sum())


def available_envs() -> tuple[str, ...]:
    """The ids that `make` accepts."""
    return tuple(_REGISTRY)


def make(env_id: str, **options: Any) -> Env:
    """The game with this id. Its options are keywords, or follow as in "wizard:players=5"."""
    env_id, _, written = str(env_id).partition(":")
    if env_id not in _REGISTRY:
        raise TichujaxError(f"unknown game {env_id!r}; choose from {', '.join(_REGISTRY)}")
    for item in written.split(",") if written else ():
        if not (match := re.fullmatch(r" *(\w+) *= *(-?[0-9]{1,9}) *", item)):
            raise TichujaxError(f"write an option of {env_id} as name=number, not {item!r}")
        if match[1] in options:
            raise TichujaxError(f"the option {match[1]} is given twice")
        options[match[1]] = int(match[2])
    module, name = _REGISTRY[env_id].split(":")
    game = getattr(importlib.import_module(module), name)
    known = [field.name for field in dataclasses.fields(game)]
    if unknown := [option for option in options if option not in known]:
        raise TichujaxError(
            f"{env_id} has no option {unknown[0]!r}; its options: {', '.join(known) or 'none'}"
        )
    return game(**options)
