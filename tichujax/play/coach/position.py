"""From a typed position to a state that fits it."""

import re
from typing import Any

import jax
import numpy as np

from tichujax.core import Env
from tichujax.core.history import WithHistory, inner_game, inner_state
from tichujax.pictures import game_at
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
        state = _last_state(env, replay, _fitting(replay, position.seat))
        while state.current_player != position.seat and _is_aside(env, state):
            state = jax.device_get(env.step(jax.device_put(state), np.int32(env.notation.decline)))
        if state.current_player != position.seat:
            raise TichujaxError(f"it is not your turn: seat {state.current_player} is to move")
    except TichujaxError as error:
        reworded = re.sub(r"\bseat (\d)", lambda seat: position.subjects[int(seat[1])], str(error))
        raise TichujaxError(reworded) from None
    return state, position.names


def _fitting(replay: Replay, seat: int) -> int:
    """A guess that the engine confirms; if there is one, up to a decision of the seat's."""
    damages = [replay.damage(row) for row in range(len(replay.scripts))]
    sound = [row for row, damage in enumerate(damages) if damage is None]
    if not sound:
        line, reason, _ = max(filter(None, damages))  # of the guess that got furthest
        raise TichujaxError(f"line {line}: {reason}")
    fitting = (row for row in sound if replay.end.seat[row] == seat and not replay.over[row])
    if replay.over[row := next(fitting, sound[-1])]:
        raise TichujaxError("the round is over")
    return row


def _last_state(env: Env, replay: Replay, row: int) -> Any:
    states, actions = replay.states_of(row), replay.moves_of(row)["action"].astype("int32")
    if not isinstance(env, WithHistory):
        return game_at(states, len(actions))
    state = env.begin(game_at(states, 0))
    for time, action in enumerate(actions, 1):
        state = env.follow(state, action, game_at(states, time))
    return jax.device_get(state)


def _is_aside(env: Env, state: Any) -> bool:
    return bool(inner_game(env).is_aside(inner_state(state)))
