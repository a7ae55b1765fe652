"""Pictures of any game's table, or of a batch of them, as SVG and as text."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import jax
import numpy as np
from jax.typing import ArrayLike

from tichujax.pictures import svg, text
from tichujax.pictures.scene import Scene, counted, seat_names
from tichujax.support.errors import TichujaxError
from tichujax.support.storage import expanded

__all__ = ["Picture", "draw"]


@dataclass(frozen=True, repr=False)
class Picture:
    """One table or a grid of them, which displays itself in a notebook and prints as text."""

    _scenes: tuple[Scene, ...]
    _games: int | None = None  # the size of the batch, or None for a single game

    @property
    def svg(self) -> str:
        if self._games is None:
            return svg.single(self._scenes[0])
        return svg.grid(self._scenes, self._left_out)

    @property
    def text(self) -> str:
        if self._games is None:
            return text.table(self._scenes[0])
        tables = [f"Game {n}\n{text.table(scene)}" for n, scene in enumerate(self._scenes)]
        return "\n\n".join([*tables, self._left_out]).rstrip()

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write a .svg or a .txt file."""
        path = expanded(path)
        suffix = path.suffix.lower()
        if suffix not in (".svg", ".txt"):
            raise TichujaxError(f"{path}: the name of a picture must end in .svg or .txt")
        content = self.svg if suffix == ".svg" else self.text
        try:
            with open(path, "w" if overwrite else "x", encoding="utf-8") as file:
                file.write(content + "\n")
        except FileExistsError:
            raise TichujaxError(f"{path} exists already: pass overwrite=True") from None
        except OSError as error:
            raise TichujaxError(f"cannot write {path}: {error.strerror}") from None

    @property
    def _left_out(self) -> str:
        more = (self._games or 0) - len(self._scenes)
        return f"and {counted(more, 'more game')}" if more > 0 else ""

    def __repr__(self) -> str:
        return self.text

    def _repr_svg_(self) -> str:
        return self.svg


def draw(
    state: Any, seat: ArrayLike | None = None, *, players: Sequence[str] = (), limit: int = 36
) -> Picture:
    """Draw the table with all hands open, or as `seat` sees it. `players` names the seats.

    A batch gives a grid of its first `limit` games, and `seat` may then be one for each game.
    """
    if isinstance(state, type) or not hasattr(state, "scene"):
        raise TichujaxError(f"draw takes a state or a batch of them, not {type(state).__name__}")
    if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves((state, seat))):
        raise TichujaxError("a traced state has no cards to draw: call draw outside jit and vmap")
    if not isinstance(limit, int) or limit < 1:
        raise TichujaxError(f"limit must be a whole number from 1, not {limit!r}")
    state = jax.device_get(state)
    batch, count = np.shape(state.current_player), np.shape(state.rewards)[-1]
    if 0 in batch:
        raise TichujaxError("the batch holds no game to draw")
    names, viewers = seat_names(players, count), _viewers(seat, batch, count)
    if not batch:
        return Picture((state.scene(viewers.item(), names),))
    shown = itertools.islice(np.ndindex(batch), limit)
    scenes = tuple(game_at(state, index).scene(viewers[index], names) for index in shown)
    return Picture(scenes, viewers.size)


def game_at(states: Any, index: int | tuple[int, ...]) -> Any:
    """Return one game of a batch."""
    return jax.tree.map(itemgetter(index), states)


def _viewers(seat: ArrayLike | None, batch: tuple[int, ...], count: int) -> np.ndarray:
    """Return each game's viewer, which is a seat or None."""
    seats = np.asarray(seat)
    fit = seats.shape in ((), batch) and seats.dtype.kind in "iu"
    if seat is not None and not (fit and np.isin(seats, range(count)).all()):
        each = ", or one for each game" if batch else ""
        raise TichujaxError(f"a seat is one integer from 0 to {count - 1}{each}, not {seat!r}")
    return np.broadcast_to(seats.astype(object), batch)
