"""A player in one seat of one table: what it is told, and how its answers are checked."""

import contextlib
import copy
import random
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.arena.players.player import Player, PlayerError, SeatView, quote_action
from tichujax.arena.players.program import Program
from tichujax.compute.compiling import jit_method
from tichujax.core import Env, State
from tichujax.core.notation import quote
from tichujax.core.state import HIDDEN
from tichujax.pictures.scene import seat_names
from tichujax.support.errors import TichujaxError, printable

LONGEST_MOVE = 200  # characters

_UNNOTICED = -2  # This stands for a move that a seat must not even know was made.
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)


def is_stateful(player: Player) -> bool:
    """Return whether the player keeps something of a game, and so needs a copy for each seat."""
    return any(hasattr(player, method) for method in ("start", "see", "close"))


@jit_method
def sightings(env: Env, before: State, action: Any) -> Array:
    """Return what each seat learns of a move, as int32[num_players], for `PlayerSeat.see`."""
    seats = jnp.arange(env.num_players, dtype=jnp.int32)
    seen = jax.vmap(lambda seat: env.seen_action(before, action, seat))(seats)
    seen = jnp.where(seats == before.current_player, action, seen)
    return jnp.where(env.is_aside(before) & (seen == HIDDEN), _UNNOTICED, seen)


class PlayerSeat:
    """One seat's own player. Any failure of it becomes a `PlayerError` that names the seat."""

    def __init__(self, player: Player, env: Env, seat: int) -> None:
        self.env, self.seat = env, seat
        title = player if isinstance(player, Program) else f"the player {type(player).__name__}"
        self._title = f"{title} in seat {seat}"
        self._dialogue = env.notation.dialogue(seat_names((), env.num_players))
        self.player = self._copy_of(player) if is_stateful(player) else player

    def start(self) -> None:
        self._call("start", self.seat)

    def see(self, mover: int, sighting: int) -> None:
        if sighting != _UNNOTICED:
            self._call("see", mover, sighting)

    def choose(self, state: State, observation: np.ndarray, legal: Sequence[int]) -> int:
        """Return the player's action, which is legal. The player is not given the state."""
        scene = state.scene(self.seat, self._dialogue.names)
        own = np.array(observation)  # A view of one row would expose the batch's other rows.
        answer = self._call("choose", SeatView(self.env, self.seat, own, tuple(legal), scene))
        action = self._read(state, answer) if isinstance(answer, str) else self._number(answer)
        if action not in legal:
            raise self._error(f"chose an illegal action: {quote_action(self.env, action)}")
        return action

    def close(self) -> None:
        self._call("close")

    def __enter__(self) -> "PlayerSeat":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        """Close the player, but do not let a failure in closing hide an earlier one."""
        with contextlib.suppress(*[PlayerError] if error_type else []):
            self.close()

    def _number(self, answer: Any) -> int:
        numeric = isinstance(answer, int | np.generic | np.ndarray | Array)
        if not numeric or np.shape(answer) or np.asarray(answer).dtype.kind not in "iu":
            raise self._error(f"chose {quote(answer)}, which is neither an action nor its name")
        return int(answer)

    def _read(self, state: State, text: str) -> int:
        try:
            moves = self._dialogue.read(state, text.strip()) if len(text) <= LONGEST_MOVE else []
        except TichujaxError as error:
            raise self._error(f"chose {quote(text)}: {error}") from None
        if len(moves) != 1:
            raise self._error(f"chose {quote(text)}, which is not one move")
        return moves[0].action

    def _call(self, method: str, *arguments: object) -> Any:
        if (function := getattr(self.player, method, None)) is None:
            return None
        try:
            return function(*arguments)
        except PlayerError as error:
            raise self._error(str(error)) from None
        except Exception as error:
            file, line, *_ = traceback.extract_tb(error.__traceback__)[:2][-1]  # in its method
            cause = f"{type(error).__name__} in {method} ({Path(file).name}, line {line})"
            raise self._error(f"raised {cause}: {error}") from error

    def _copy_of(self, player: Player) -> Player:
        """Copy the player, but share its random generators, or all copies would draw alike."""
        parts = getattr(player, "__dict__", {}).values()
        shared = {id(part): part for part in parts if isinstance(part, (Env, *_GENERATORS))}
        try:
            return copy.deepcopy(player, shared)
        except Exception as error:
            raise self._error(
                f"cannot be copied ({error}): open such things in start, or define __deepcopy__"
            ) from error

    def _error(self, deed: str) -> PlayerError:
        return PlayerError(printable(f"{self._title} {deed}"))
