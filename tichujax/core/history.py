"""`WithHistory`, a `Wrapper` that adds to any game the latest moves as each seat has seen them."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
from operator import attrgetter
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.compiling import with_jax_defaults
from tichujax.compute.ops import select
from tichujax.core.env import Env
from tichujax.core.rules import compiled
from tichujax.core.state import HIDDEN, S, State
from tichujax.pictures.scene import Scene
from tichujax.support.errors import TichujaxError

LONGEST = 4096

_EMPTY = -1
_OPEN, _FACE_DOWN, _UNNOTICED = 0, 1, 2  # what the other seats saw of a move
_INHERITED = {"step", "shape_of"}  # they call other members, which a subclass may override
_PRIVATE = {"_stepped", "_has_32_bits", "_packed_mask"}


@dataclass(frozen=True)
class Wrapper(Env[S]):
    """A game whose members are those of the game `inner`, unless a subclass overrides them.

    A subclass with a state of its own overrides `unwrap`, and the methods that return a state:
    `reset`, `_stepped` and `resample`.
    """

    inner: Env

    @staticmethod
    def unwrap(state: Any) -> Any:
        """Return the inner game's state for one of this game, and any other value as it is."""
        return state

    @property
    def num_players(self) -> int:
        return self.inner.num_players

    @property
    def max_steps(self) -> int:
        return self.inner.max_steps

    def reset(self, key: Array) -> S:
        return self.inner.reset(key)

    def legal_action_mask(self, state: S) -> Array:
        return self.inner.legal_action_mask(self.unwrap(state))


def _forwarded(name: str) -> property | Callable[..., Any]:
    if not inspect.isfunction(getattr(Env, name, None)):
        return property(attrgetter(f"inner.{name}"))

    def method(self: Wrapper, *args: Any, **kwargs: Any) -> Any:
        named = {key: self.unwrap(value) for key, value in kwargs.items()}
        return getattr(self.inner, name)(*map(self.unwrap, args), **named)

    return method


_PUBLIC = {"num_actions", *(name for name in dir(Env) if not name.startswith("_"))}
for _name in (_PUBLIC | _PRIVATE) - _INHERITED - vars(Wrapper).keys():
    setattr(Wrapper, _name, _forwarded(_name))


class Log(NamedTuple):
    """The moves as arrays of [seats, length]. A row holds what one seat has seen, newest last."""

    actors: Array  # int8: a seat, or _EMPTY
    actions: Array  # or HIDDEN
    secrecy: Array  # int8: _OPEN, _FACE_DOWN or _UNNOTICED, as far as the row's seat can tell


class HistoryState(State):
    """A game's state with a log of moves. The fields of the `inner` state can be read here too."""

    inner: Any
    log: Log

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "inner":
            raise AttributeError(name)
        return getattr(self.inner, name)

    def replace(self, **changes: Any) -> Self:
        """Return a changed copy. A change of `terminated` reaches the inner state too."""
        if "terminated" in changes:
            changes.setdefault("inner", self.inner.replace(terminated=changes["terminated"]))
        return super().replace(**changes)

    def scene(self, viewer: int | None, names: Sequence[str]) -> Scene:
        return self.inner.scene(viewer, names)

    @property
    def has_picture(self) -> bool:
        return self.inner.has_picture


def inner_state(state: Any) -> Any:
    """Return the game's own state, with or without a history around it."""
    return state.inner if isinstance(state, HistoryState) else state


@dataclass(frozen=True)
class WithHistory(Wrapper[HistoryState]):
    """The game `inner`, whose states also hold the last `length` moves that each seat saw."""

    length: int

    unwrap = staticmethod(inner_state)

    def __post_init__(self) -> None:
        if not isinstance(self.inner, Env):
            raise TichujaxError(f"WithHistory takes a game from tichujax.make, not {self.inner!r}")
        whole = isinstance(self.length, Integral) and not isinstance(self.length, bool)
        if not whole or not 1 <= self.length <= LONGEST:
            raise TichujaxError(f"a history has 1 to {LONGEST:,} moves, not {self.length!r}")
        object.__setattr__(self, "inner", inner_game(self.inner))
        object.__setattr__(self, "length", int(self.length))

    def history(self, state: HistoryState, seat: ArrayLike | None = None) -> Array:
        """Return an int32[length, 2] of the mover, counted from `seat`, and the action.

        The newest move is last. An action that `seat` did not see is -1, and so is all of an empty
        row.
        """
        return self._history(state, None if seat is None else self._checked_seat(seat))

    @compiled
    def _history(self, state: HistoryState, seat: Array | None) -> Array:
        self._check(state)
        seat = state.current_player if seat is None else seat
        actors, actions = (x[seat].astype(jnp.int32) for x in state.log[:2])
        relative = jnp.where(actors == _EMPTY, _EMPTY, (actors - seat) % self.num_players)
        return jnp.stack([relative, actions], -1).astype(jnp.int32)

    @compiled
    def reset(self, key: Array) -> HistoryState:
        return self.begin(self.inner.reset(key))

    @with_jax_defaults
    def begin(self, inner: State) -> HistoryState:
        """Wrap a state of the inner game with an empty history."""
        shape, narrow = (self.num_players, self.length), self.num_actions < 2**15
        actions = jnp.full(shape, HIDDEN, jnp.int16 if narrow else jnp.int32)
        actors, secrecy = (jnp.full(shape, value, jnp.int8) for value in (_EMPTY, _OPEN))
        return _around(inner, Log(actors, actions, secrecy))

    @compiled
    def _stepped(self, state: HistoryState, action: ArrayLike) -> HistoryState:
        self._check(state)
        return self.follow(state, action, self.inner.step(state.inner, action))

    def declare(self, state: HistoryState, seat: ArrayLike) -> HistoryState:
        """Make the seat's declaration, and log it where it was made."""
        return self._declare(state, self._checked_seat(seat))

    @compiled
    def _declare(self, state: HistoryState, seat: Array) -> HistoryState:
        self._check(state)
        logged = self.follow(state, self.declaration, self.inner.declare(state.inner, seat), seat)
        return select(self.may_declare(state, seat), logged, state)

    def __getattr__(self, name: str) -> Any:
        """Find a game's own names for `declare` and `may_declare`, such as `call_tichu`."""
        game = type(vars(self).get("inner"))
        for general in ("declare", "may_declare"):
            if hasattr(game, name) and getattr(game, name) is getattr(game, general, None):
                return getattr(self, general)
        return object.__getattribute__(self, name)

    @compiled
    def follow(
        self, state: HistoryState, action: ArrayLike, after: State, mover: ArrayLike | None = None
    ) -> HistoryState:
        """Log `action` as `step` does, when the inner game has already been stepped to `after`.

        `mover` is the current player, unless the action is a declaration.
        """
        self._check(state)
        before, seats = state.inner, jnp.arange(self.num_players, dtype=jnp.int32)
        mover = before.current_player if mover is None else jnp.asarray(mover)
        action = jnp.clip(jnp.asarray(action).astype(jnp.int32), 0, self.num_actions - 1)
        seen = jax.vmap(lambda seat: self.inner.seen_action(before, action, seat))(seats)
        seen = jnp.where(seats == mover, action, seen)
        aside, hidden = self.inner.is_aside(before), seen == HIDDEN
        secrecy = jnp.where(hidden.any(), jnp.where(aside, _UNNOTICED, _FACE_DOWN), _OPEN)
        entries = Log(mover, seen, secrecy)

        def pushed(rows: Array, entry: Array) -> Array:
            column = jnp.broadcast_to(entry, seats.shape).astype(rows.dtype)
            return jnp.concatenate([rows[:, 1:], column[:, None]], 1)

        noticed = ~before.terminated & ~after.illegal & ~(aside & hidden)
        return _around(after, select(noticed, jax.tree.map(pushed, state.log, entries), state.log))

    def resample(self, key: Array, state: HistoryState, seat: ArrayLike) -> HistoryState:
        """Redeal the hidden cards, and rebuild the other seats' histories to match them."""
        return self._resample(key, state, self._checked_seat(seat))

    @compiled
    def _resample(self, key: Array, state: HistoryState, seat: Array) -> HistoryState:
        self._check(state)
        return self.resampled_as(state, seat, self.inner.resample(key, state.inner, seat))

    def resampled_as(self, state: HistoryState, seat: Array, redealt: State) -> HistoryState:
        """Rebuild the histories as `resample` does, for an inner state that is already redealt."""
        known = jax.tree.map(lambda rows: rows[seat], state.log)
        seats = jnp.arange(self.num_players, dtype=jnp.int32)
        others = jax.vmap(lambda other: self._as_seen_by(other, known, redealt))(seats)
        return _around(redealt, select(seats != seat, others, state.log))

    def _as_seen_by(self, seat: Array, known: Log, redealt: State) -> Log:
        """Rebuild the log of `seat` from another seat's `known` log and the redealt state."""
        own = known.actors == seat
        blank = own & (known.actions == HIDDEN)
        private = jnp.asarray(self.inner.private_actions(redealt, seat))
        place = (private != HIDDEN).sum() - jnp.cumsum(blank[::-1])[::-1]  # the newest is the last
        redrawn = jnp.where(place >= 0, private[jnp.maximum(place, 0)], HIDDEN)
        actions = jnp.where(own | (known.secrecy == _OPEN), known.actions, HIDDEN)
        row = known._replace(actions=jnp.where(blank, redrawn.astype(actions.dtype), actions))

        noticed = own | (known.secrecy != _UNNOTICED)
        order = jnp.argsort(noticed, stable=True)
        empty = jax.tree.map(lambda rows: rows[0], self.begin(redealt).log)
        return jax.tree.map(lambda x, gap: jnp.where(noticed, x, gap)[order], row, empty)

    def _check(self, state: State) -> None:
        if not isinstance(state, HistoryState) or state.log.actors.shape[-1] != self.length:
            raise TichujaxError(
                f"this needs the last {self.length} moves: "
                f"play on tichujax.WithHistory(env, {self.length})"
            )


def _around(inner: State, log: Log) -> HistoryState:
    common = inner.current_player, inner.rewards, inner.terminated, inner.illegal
    return HistoryState(*common, inner, log)


def history_of(env: object) -> int:
    """Return how many moves a game keeps, which is 0 for one without a history."""
    return env.length if isinstance(env, WithHistory) else 0


def with_history(env: Env, length: int) -> Env:
    """Return the game with a history of exactly this length, or with none for 0."""
    return WithHistory(env, length) if length else inner_game(env)


def game_of(env: Env, state: Any) -> Env:
    """Return the game with exactly as long a history as this state has."""
    return with_history(env, state.log.actors.shape[-1] if isinstance(state, HistoryState) else 0)


def inner_game(env: Env) -> Env:
    """Return the game itself, with or without a history around it."""
    return env.inner if isinstance(env, WithHistory) else env


def state_for(env: Env, state: Any) -> Any:
    """Return the state as `env` takes it: without a history, or with one cut to its length."""
    if not isinstance(env, WithHistory):
        return inner_state(state)
    if isinstance(state, HistoryState):
        state = state.replace(log=jax.tree.map(lambda x: x[..., -env.length :], state.log))
    env._check(state)
    return state


def retraced(env: WithHistory, states: Any, moves: np.ndarray) -> HistoryState:
    """Add histories to played games, given as states [steps + 1, games] and MOVE[steps, games].

    The histories start empty. All arrays are NumPy's.
    """

    def at(time: int) -> State:
        return jax.tree.map(lambda x: x[time], states)

    state = jax.vmap(env.begin)(at(0))
    logs = [state.log]
    for time, made in enumerate(moves):
        action, mover = (made[name].astype(np.int32) for name in ("action", "seat"))
        state = jax.vmap(env.follow)(state, action, at(time + 1), mover)
        logs.append(state.log)
    return _around(states, jax.tree.map(lambda *rows: np.stack(rows), *logs))
