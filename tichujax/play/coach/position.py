"""From a typed position to a state that fits it."""

import re
from typing import Any

import jax

from tichujax.core import Env
from tichujax.core.history import WithHistory, inner_game
from tichujax.core.notation import Position
from tichujax.pictures.picture import game_at
from tichujax.records.engine import Replay
from tichujax.support.errors import TichujaxError

MOST_CHARACTERS = 10_000


def state_from(env: Env, text: str) -> tuple[Any, tuple[str, ...]]:
    """A state in which the person is to move, with guessed hidden cards; and the seats' names."""
    if not isinstance(text, str) or len(text) > MOST_CHARACTERS:
        raise TichujaxError(f"a position is a text of at most {MOST_CHARACTERS:,} characters")
    position = env.notation.read_position(text)
    try:
        replay = Replay(inner_game(env), list(position.scripts))
        row = _fitting(replay, position)
    except TichujaxError as error:
        reworded = re.sub(r"\bseat (\d)", lambda seat: position.subjects[int(seat[1])], str(error))
        raise TichujaxError(reworded) from None
    states, actions = replay.states_of(row), replay.moves_of(row)["action"].astype("int32")
    if not isinstance(env, WithHistory):
        return game_at(states, len(actions)), position.names
    state = env.begin(game_at(states, 0))
    for time, action in enumerate(actions, 1):
        state = env.follow(state, action, game_at(states, time))
    return jax.device_get(state), position.names


def _fitting(replay: Replay, position: Position) -> int:
    """The first guess that the engine confirms, up to a decision of the person's."""
    damages = [replay.damage(row) for row in range(len(replay.scripts))]
    sound = [row for row, damage in enumerate(damages) if damage is None]
    for row in sound:
        if replay.end.seat[row] == position.seat and not replay.over[row]:
            return row
    if not sound:
        line, reason, _ = max(
            damage for damage in damages if damage
        )  # of the one that got furthest
        raise TichujaxError(f"line {line}: {reason}")
    if replay.over[sound[-1]]:
        raise TichujaxError("the round is over")
    raise TichujaxError(f"it is not your turn: seat {replay.end.seat[sound[-1]]} is to move")
