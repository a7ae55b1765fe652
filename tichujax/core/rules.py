"""What a game must supply, and the rules for illegal moves and finished games around it."""

import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute import masks
from tichujax.compute.compiling import F, jit_method, with_jax_defaults
from tichujax.compute.ops import select, varying_alike
from tichujax.core import arguments
from tichujax.core.actions import LegalSet, MaskedSet
from tichujax.core.state import S
from tichujax.support.errors import TichujaxError

_ON_ARRAYS = {
    *("reset", "legal_action_mask", "resample", "rule_action", "sides", "wager_outcome"),
    *("policy_view", "critic_view", "move_view", "is_aside", "seen_action"),
}


def compiled(method: F) -> F:
    """Jit a game's method. Its `key` and its `state` must each be a single one."""
    signature = inspect.signature(method)

    @functools.wraps(method)
    def checked(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        for name, check in (("key", arguments.check_key), ("state", arguments.check_state)):
            if name in given:
                check(given[name])
        return varying_alike(method(*args, **kwargs), args, kwargs)

    return cast(F, jit_method(checked))


def shortcut(*sources: str) -> Callable[[F], F]:
    """Mark a method as a fast path for what its base class computes from the methods `sources`.

    In a subclass that overrides one of those, the base class's method is used again.
    """
    return functools.partial(_Shortcut, sources=sources)  # type: ignore[return-value]


class _Shortcut:
    def __init__(self, method: Any, sources: tuple[str, ...]) -> None:
        self.method, self.sources = method, sources

    def __set_name__(self, owner: Any, name: str) -> None:
        self.owner, self.name = owner, name

    def __get__(self, game: Any, kind: type) -> Any:
        if game is None:
            return self.method
        if all(getattr(kind, name) is getattr(self.owner, name) for name in self.sources):
            return self.method.__get__(game, kind)
        return getattr(super(self.owner, game), self.name)


class Rules(ABC, Generic[S]):
    """Three constants and four methods make a game. A constant may be a plain class attribute."""

    num_actions: int

    @property
    @abstractmethod
    def num_players(self) -> int: ...

    @property
    @abstractmethod
    def max_steps(self) -> int:
        """An upper bound on the length of an episode."""

    @abstractmethod
    def reset(self, key: Array) -> S:
        """Deal a new game."""

    def _step(self, state: S, action: Array) -> S:
        """Return the state after a legal action in an unfinished game. Rewards come in as zeros."""
        raise TichujaxError(f"{type(self).__name__} must define _step(state, action)")

    def _observe(self, state: S, seat: Array) -> Array:
        """Return what `seat` knows, as an array of a fixed shape."""
        raise TichujaxError(f"{type(self).__name__} must define _observe(state, seat)")

    @abstractmethod
    def legal_action_mask(self, state: S) -> Array:
        """Return the current player's legal actions as a bool[num_actions] that is never empty."""

    # What a game may add

    reward_scale: float = 1.0  # the size of a typical return; learners divide by it

    @property
    def illegal_penalty(self) -> float:
        """The cost of an illegal action, which exceeds any loss from an episode of legal play."""
        return 1000.0 * self.reward_scale

    def sides(self, state: S) -> Array:
        """Return an int[num_players] in which seats with the same number win and lose together."""
        return jnp.array(range(self.num_players), jnp.int32)

    # The public methods that are built on those

    def step(self, state: S, action: ArrayLike) -> S:
        """Make the current player's move. An illegal one ends the episode, at a penalty."""
        return self._stepped(state, arguments.narrowed(action))

    def observe(self, state: S, seat: ArrayLike | None = None) -> Array:
        """Return the observation of `seat`, which is by default the current player."""
        return self._observed(state, None if seat is None else self._checked_seat(seat))

    @compiled
    def legal_set(self, state: S) -> LegalSet:
        """Return the legal actions as a numbered set. A game with a vast mask makes this cheap."""
        mask = jnp.asarray(self.legal_action_mask(state))
        return MaskedSet(masks.count(mask), mask)

    @property
    def max_legal_actions(self) -> int:
        """An upper bound on the number of legal actions in one decision."""
        return self.num_actions

    @compiled
    def random_action(self, key: Array, state: S) -> Array:
        """Return a uniformly random legal action."""
        return masks.sample(key, self.legal_action_mask(state))

    def shape_of(self, view: Callable[[S], Array]) -> tuple[int, ...]:
        """Return the shape of `view(state)`, without computing it."""
        return jax.eval_shape(lambda: view(self.reset(jax.random.key(0)))).shape

    def __init_subclass__(cls, **options: Any) -> None:
        """Make the methods that take a key or a state run under JAX's default settings."""
        super().__init_subclass__(**options)
        for name, method in list(vars(cls).items()):
            plain = inspect.isfunction(method) and not hasattr(method, "__wrapped__")
            if plain and name in _ON_ARRAYS:
                setattr(cls, name, with_jax_defaults(method))

    @property
    def _has_32_bits(self) -> bool:
        """Whether the game runs without `jax_enable_x64`, as all do that define `_step`."""
        return type(self)._step is not Rules._step

    @compiled
    def _stepped(self, state: S, action: ArrayLike) -> S:
        action, legal = self._checked(state, action)
        moved = self._apply(state, action, legal)
        return self._uphold_contract(state, moved, legal | moved.illegal)

    @compiled
    def _observed(self, state: S, seat: Array | None) -> Array:
        return self._observe(state, state.current_player if seat is None else seat)

    def _apply(self, state: S, action: Array, legal: Array) -> S:
        """Apply any action in range. A game overrides this if it must see the illegal ones."""
        moved = self._step(state.replace(rewards=jnp.zeros_like(state.rewards)), action)
        arguments.check_fits(moved, state)
        return moved

    def _is_legal(self, state: S, action: Array) -> Array:
        return jnp.asarray(self.legal_action_mask(state))[action]

    def _checked(self, state: S, action: ArrayLike) -> tuple[Array, Array]:
        """Return the action clipped into range, and whether it is legal."""
        action = arguments.one_action(action)
        known = jnp.clip(action, 0, self.num_actions - 1)
        return known, (action == known) & self._is_legal(state, known)

    def _checked_seat(self, seat: ArrayLike) -> Array:
        return arguments.one_seat(seat, self.num_players)

    def _uphold_contract(self, state: S, moved: S, legal: Array) -> S:
        """Return `moved`, unless the game was over already or the action was illegal."""
        stopped = state.replace(
            rewards=jnp.where(state.terminated, 0.0, self._penalties(state)),
            terminated=jnp.ones_like(state.terminated),
            illegal=state.illegal | ~state.terminated,
        )
        return select(legal & ~state.terminated, moved, stopped)

    def _penalties(self, state: S) -> Array:
        """Return the rewards of an illegal move: its side pays, and the others share the sum."""
        sides = self.sides(state)
        offender = np.arange(self.num_players) == state.current_player
        guilty = sides == (sides * offender).sum()
        share = guilty.sum() / jnp.maximum((~guilty).sum(), 1)
        return self.illegal_penalty * jnp.where(guilty, -1.0, share)
