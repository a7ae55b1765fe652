"""A game as plain data, and its way to and from the scripts that the engine replays."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

import numpy as np

from tichujax.core import Env
from tichujax.core.notation import (
    FORFEIT,
    MOVE,
    UNKNOWN,
    Damage,
    Script,
    pack_move,
    quote,
)
from tichujax.pictures.scene import counted
from tichujax.support.errors import TichujaxError, printable

MAX_MOVES = 2000  # in a round

_MOVE_TEXT = re.compile(r"\s*([0-9]{1,2})\s*:([^][?]+)(?:\[([^][]*)\]\s*)?(\?\s*)?")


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
        from tichujax.records.page import framed

        moves = sum(len(played.moves) for played in self.rounds)
        size = f"{counted(len(self.rounds), 'round')}, {counted(moves, 'move')}"
        try:
            return {
                "text/plain": f"<Record of {self.env.full_id}: {size}>",
                "text/html": framed(self),
            }
        except TichujaxError as error:
            return {"text/plain": f"<Record of {self.env.full_id}: {size}; {printable(error)}>"}


def scripts_of(record: Record, line: int = 0, serial: int = 0) -> Iterator[Script | Damage]:
    """One item for each round."""
    env, notation = record.env, record.env.notation
    standing = [0] * notation.score_size
    for number, played in enumerate(record.rounds):
        last, before = number == len(record.rounds) - 1, standing
        try:
            if played.score is not None:
                score = notation.read_score(played.score)
                standing = [a + b for a, b in zip(standing, score, strict=True)]
            if len(played.moves) > MAX_MOVES:
                raise TichujaxError(f"the round has more than {MAX_MOVES:,} moves")
            notation.check_deal(deal := notation.read_deal(played.deal), number)
            yield Script(
                env,
                deal,
                b"".join(map(_move_reader(env), played.moves)),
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


def move_texts(env: Env, moves: np.ndarray) -> tuple[str, ...]:
    """MOVE[n] as a record spells them."""
    return tuple(map(_move_writer(env), moves.view(f"V{MOVE.itemsize}").tolist()))


@cache
def _move_writer(env: Env) -> Callable[[bytes], str]:
    @lru_cache(maxsize=2**15)
    def write(move: bytes) -> str:
        seat, flags, action, cards = np.frombuffer(move, MOVE).item()
        if action == FORFEIT:
            return f"{seat}: illegal"
        exact = f" [{env.notation.write_cards(cards)}]" if cards else ""
        return f"{seat}: {env.action_name(action)}{exact}{' ?' if flags & UNKNOWN else ''}"

    return write


@cache
def _move_reader(env: Env) -> Callable[[str], bytes]:
    parse_action = lru_cache(maxsize=2**12)(env.parse_action)

    @lru_cache(maxsize=2**15)
    def read(text: str) -> bytes:
        match = _MOVE_TEXT.fullmatch(text) if len(text) <= 200 else None
        if not match:
            raise TichujaxError(f"{quote(text)} is not a move: write 'seat: action [cards]'")
        seat, name, cards, unknown = match.groups()
        action = FORFEIT if name.strip() == "illegal" else parse_action(name.strip())
        exact = env.notation.read_cards(cards) if cards else 0
        return pack_move(int(seat), UNKNOWN if unknown else 0, action, exact)

    return read
