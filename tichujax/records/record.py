"""A game as plain data, and its way to and from the scripts that the engine replays."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import singledispatch
from typing import Any

from tichujax.core import Env
from tichujax.core.history import inner_game
from tichujax.core.notation import Damage, Script
from tichujax.pictures.scene import counted
from tichujax.records.spelling import check_recordable, read_moves
from tichujax.support.errors import TichujaxError, printable

MAX_MOVES = 20_000  # in a round


@dataclass(frozen=True)
class Round:
    """One deal and its play."""

    deal: Mapping[str, Any]  # in the game's own words
    moves: tuple[str, ...]  # "seat: action [exact cards]", with "?" after an unknown decision
    score: tuple[float, ...] | None = None  # None: unknown
    calls_known: bool = True  # False: where a call was on offer, only the move is known


@dataclass(frozen=True)
class Record:
    """One episode of one game."""

    env: Env
    rounds: tuple[Round, ...]
    players: tuple[str, ...] = ()  # by seat, or none
    notes: Mapping[str, Any] = field(default_factory=dict)  # any JSON
    group: int | None = None  # neighbours in a file that share it are held out together
    finished: bool = True

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        """In a notebook, a replay."""
        moves = sum(len(played.moves) for played in self.rounds)
        size = f"{counted(len(self.rounds), 'round')}, {counted(moves, 'move')}"
        try:
            return {
                "text/plain": f"<Record of {self.env.full_id}: {size}>",
                "text/html": html_of(self),
            }
        except TichujaxError as error:
            return {"text/plain": f"<Record of {self.env.full_id}: {size}; {printable(error)}>"}


@singledispatch
def html_of(record: Any) -> str:
    """The page registers itself here, so that a record need not import what replays it."""
    raise TichujaxError("there is no page to show it on")


def check_length(moves: int) -> None:
    if moves > MAX_MOVES:
        raise TichujaxError(f"a round of a record may have {MAX_MOVES:,} moves, not {moves:,}")


def scripts_of(record: Record, line: int = 0, serial: int = 0) -> Iterator[Script | Damage]:
    """One item for each round."""
    env, notation = inner_game(record.env), record.env.notation
    standing = [0] * notation.score_size
    for number, played in enumerate(record.rounds):
        last, before = number == len(record.rounds) - 1, standing
        try:
            check_recordable(env)
            check_length(len(played.moves))
            if played.score is not None:
                score = notation.read_score(played.score)
                standing = [a + b for a, b in zip(standing, score, strict=True)]
            notation.check_deal(deal := notation.read_deal(played.deal), number)
            yield Script(
                env,
                deal,
                read_moves(env, played.moves),
                played.score,
                calls_known=played.calls_known,
                complete=record.finished or not last,
                number=number,
                standing=before,
                ends_game=last and record.finished,
                line=line,
                record=serial,
                group=record.group,
                players=record.players,
                notes=record.notes,
            )
        except TichujaxError as error:
            yield Damage(line, str(error), serial)
