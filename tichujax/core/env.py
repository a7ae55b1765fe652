"""A game. `Rules` has all that it must supply, and everything else has a default."""

import dataclasses
import re
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.core.features import Features
from tichujax.core.knowledge import Knowledge
from tichujax.core.measures import Measures
from tichujax.core.notation import Notation, quote
from tichujax.core.plain_notation import PlainNotation
from tichujax.core.state import S
from tichujax.support.errors import TichujaxError
from tichujax.support.options import write_options

# Metadata for an option's field: a record names such an option only if it is not at its default.
SELDOM = {"seldom": True}


@dataclasses.dataclass
class GivenId:
    """The id of a game that defines none: that of `register`, or else "my_game" for MyGame."""

    game: type | None = None
    name: str = ""

    def __get__(self, _: Any, kind: type) -> str:
        words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", kind.__name__).lower()
        return self.name if kind is self.game else words


class Env(Knowledge[S], Features[S], Measures[S]):
    """Methods that take arrays are pure, and work under `jit`, `vmap` and `scan`.

    Subclasses are frozen dataclasses, so that equal games share their compiled code. Their
    fields are the game's options.
    """

    id: ClassVar[str] = GivenId()  # type: ignore[assignment]
    version: ClassVar[int] = 1  # changes whenever rules, actions or observation do
    action_names: ClassVar[tuple[str, ...]] = ()  # by default their numbers

    @property
    def full_id(self) -> str:
        """The id and the options that are not the usual ones, as `make` reads them."""
        return write_options(self.id, unusual_options(self))

    @property
    def family(self) -> str:
        """Games of one family share actions and views, and so their agents."""
        return self.id

    def supplies(self, member: str) -> bool:
        """Whether the game has its own `member`, such as "resample" or "rule_action"."""
        return getattr(type(self), member) is not getattr(Env, member)

    def rule_action(self, state: S) -> Array:
        """The choice of the game's fixed rule agent."""
        raise TichujaxError(f"{self.id} has no rule agent: it does not define rule_action(state)")

    def action_name(self, action: ArrayLike) -> str:
        """The action as text that `parse_action` reads back."""
        number = np.asarray(action)
        if number.shape or number.dtype.kind not in "iu" or not 0 <= number < self.num_actions:
            raise TichujaxError(f"the actions run from 0 to {self.num_actions - 1}, not {action}")
        return self.action_names[int(number)] if self.action_names else str(number)

    def parse_action(self, text: str) -> int:
        """The action that `text` names. Case counts only where two names differ in nothing else."""
        words = " ".join(str(text).split())
        action = self._actions_by_name.get(words, self._actions_by_name.get(words.lower()))
        if action is None:
            examples = ", ".join(map(self.action_name, range(min(self.num_actions, 5))))
            raise TichujaxError(
                f"{quote(text)} is not a move of {self.id}; its moves are {examples}"
                + ", ..." * (self.num_actions > 5)
            )
        return action

    @cached_property
    def _actions_by_name(self) -> dict[str, int]:
        exact = {self.action_name(action): action for action in range(self.num_actions)}
        return {name.lower(): action for name, action in exact.items()} | exact

    @property
    def notation(self) -> Notation[S]:
        """How records write the game's deals, cards and scores."""
        return PlainNotation(self)


def options_of(env: Env) -> dict[str, Any]:
    return {name: getattr(env, name) for name in defaults_of(type(env))}


def unusual_options(env: Env) -> dict[str, Any]:
    usual = defaults_of(type(env))
    return {name: value for name, value in options_of(env).items() if value != usual[name]}


def written_options(env: Env) -> dict[str, Any]:
    """All but the `SELDOM` ones that are at their defaults."""
    fields: Any = dataclasses.fields(env) if dataclasses.is_dataclass(env) else ()
    silent = {f.name for f in fields if f.metadata == SELDOM} - unusual_options(env).keys()
    return {name: value for name, value in options_of(env).items() if name not in silent}


def defaults_of(game: type) -> dict[str, Any]:
    """By option; `dataclasses.MISSING` for one that has none."""
    fields = dataclasses.fields(game) if dataclasses.is_dataclass(game) else ()
    return {field.name: field.default for field in fields if field.init}
