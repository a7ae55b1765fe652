"""A move as a record spells it: "seat: action [exact cards]", and "?" if it is unknown."""

import contextlib
import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

import numpy as np

from tichujax.core import Env
from tichujax.core.notation import FORFEIT, MOVE, UNKNOWN, pack_move, quote
from tichujax.support.errors import TichujaxError

MAX_SEATS, MAX_ACTIONS = 256, FORFEIT  # what a MOVE has room for

_MOVE_TEXT = re.compile(r"\s*([0-9]{1,3})\s*:([^][?]+)(?:\[([^][]*)\]\s*)?(\?\s*)?")
_FITTING_NAME = re.compile(r"[^][?]{1,100}")
_NUMBER = re.compile(r"#([0-9]{1,5})")


def check_recordable(env: Env) -> None:
    sizes = ("seats", env.num_players, MAX_SEATS), ("actions", env.num_actions, MAX_ACTIONS)
    for noun, count, limit in sizes:
        if count > limit:
            raise TichujaxError(
                f"a record holds games of up to {limit:,} {noun}, but {env.id} has {count:,}"
            )


def move_texts(env: Env, moves: np.ndarray) -> tuple[str, ...]:
    """From MOVE[n]."""
    return tuple(map(_move_writer(env), moves.view(f"V{MOVE.itemsize}").tolist()))


def read_moves(env: Env, texts: Iterable[str]) -> bytes:
    """To MOVE[n]."""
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
    """The game's own name, unless that would not read back: then "#" and the number."""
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
