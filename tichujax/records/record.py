"""A game as plain data, and its conversion to the scripts that the engine replays.

A record spells a move as "seat: action [exact cards]", followed by "?" if the source does not hold
that decision.
"""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache, singledispatch
from typing import Any

import numpy as np

from tichujax.core import Env
from tichujax.core.history import inner_game
from tichujax.core.notation import FORFEIT, MOVE, UNKNOWN, Damage, Script, pack_move, quote
from tichujax.core.registry import GAMES
from tichujax.pictures.scene import counted
from tichujax.support.errors import TichujaxError, printable
from tichujax.support.registry import path_of

MAX_MOVES = 20_000  # in a round
MAX_SEATS, MAX_ACTIONS = 256, FORFEIT  # what a MOVE has room for

_MOVE_TEXT = re.compile(r"\s*([0-9]{1,3})\s*:([^][?]+)(?:\[([^][]*)\]\s*)?(\?\s*)?")
_FITTING_NAME = re.compile(r"[^][?]{1,100}")
_NUMBER = re.compile(r"#([0-9]{1,5})")


@dataclass(frozen=True)
class Round:
    """One deal and the moves that were played with it."""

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
        """Display the record as a replay in a notebook."""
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
    """Return a record's replay. `page` registers itself here, which avoids an import cycle."""
    raise TichujaxError("there is no page to show it on")


def noted(notes: Mapping[str, Any], name: str, below: int) -> int | None:
    """Return a whole number from a record's notes, or None unless it is in range."""
    number = notes.get(name)
    return number if type(number) is int and 0 <= number < below else None


def check_length(moves: int) -> None:
    if moves > MAX_MOVES:
        raise TichujaxError(f"a round of a record may have {MAX_MOVES:,} moves, not {moves:,}")


def scripts_of(record: Record, line: int = 0, serial: int = 0) -> Iterator[Script | Damage]:
    """Yield a `Script` for each round, or a `Damage` for one that cannot be parsed."""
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


def check_own_id(env: Env) -> None:
    """Refuse a game whose id stands for another class, since its files would replay as that."""
    kind, name = type(inner_game(env)), env.id.partition(":")[0]
    if name in GAMES.entries and path_of(GAMES.get(name)) != path_of(kind):
        raise TichujaxError(
            f"{kind.__name__} has the id {name} of another game, so its records would be read "
            "under that game's rules: give it an id of its own, or register it"
        )


def check_recordable(env: Env) -> None:
    """Refuse a game with more seats or actions than a packed move can hold."""
    sizes = ("seats", env.num_players, MAX_SEATS), ("actions", env.num_actions, MAX_ACTIONS)
    for noun, count, limit in sizes:
        if count > limit:
            raise TichujaxError(
                f"a record holds games of up to {limit:,} {noun}, but {env.id} has {count:,}"
            )


def move_texts(env: Env, moves: np.ndarray) -> tuple[str, ...]:
    """Spell out MOVE[n] as a record writes it."""
    return tuple(map(_move_writer(env), moves.view(f"V{MOVE.itemsize}").tolist()))


def read_moves(env: Env, texts: Iterable[str]) -> bytes:
    """Parse a record's moves into the bytes of MOVE[n]."""
    return b"".join(map(_move_reader(env), texts))


@cache
def _move_writer(env: Env) -> Callable[[bytes], str]:
    @lru_cache(maxsize=2**15)
    def write(move: bytes) -> str:
        seat, flags, action, cards = np.frombuffer(move, MOVE).item()
        if action == FORFEIT:
            return f"{seat}: illegal"
        exact = f" [{env.notation.write_cards(cards)}]" if cards else ""
        return f"{seat}: {_name_of(env, action)}{exact}{' ?' if flags & UNKNOWN else ''}"

    return write


@cache
def _move_reader(env: Env) -> Callable[[str], bytes]:
    @lru_cache(maxsize=2**15)
    def read(text: str) -> bytes:
        match = _MOVE_TEXT.fullmatch(text) if len(text) <= 200 else None
        if not match or int(match[1]) >= MAX_SEATS:
            raise TichujaxError(f"{quote(text)} is not a move: write 'seat: action [cards]'")
        seat, name, cards, unknown = match.groups()
        action = _action_named(env, name.strip())
        exact = env.notation.read_cards(cards) if cards else 0
        return pack_move(int(seat), UNKNOWN if unknown else 0, action, exact)

    return read


@lru_cache(maxsize=2**15)
def _name_of(env: Env, action: int) -> str:
    """Return the action's name, or "#" and its number if the name would not parse back."""
    name = env.action_name(action).strip()
    with contextlib.suppress(TichujaxError):
        if _FITTING_NAME.fullmatch(name) and _action_named(env, name) == action:
            return name
    return f"#{action}"


@lru_cache(maxsize=2**15)
def _action_named(env: Env, name: str) -> int:
    if name == "illegal":
        return FORFEIT
    try:
        action = int(number[1] if (number := _NUMBER.fullmatch(name)) else env.parse_action(name))
    except TichujaxError:
        raise
    except (ValueError, LookupError):  # from a game's own `parse_action`
        action = -1
    if not 0 <= action < env.num_actions:
        raise TichujaxError(f"{quote(name)} is not a move of {env.id}")
    return action
