"""The steps of a game that is played one move at a time.

States are kept in NumPy's arrays, and put on the device for a game's methods, which need not be
jitted.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import jax
import numpy as np

from tichujax.arena.players.player import PlayerError
from tichujax.arena.players.seat import LONGEST_MOVE, sightings
from tichujax.compute.compiling import jit_method
from tichujax.core import Env
from tichujax.core.dialogue import Dialogue, Move
from tichujax.core.state import HIDDEN
from tichujax.support.errors import TichujaxError

_REMEMBERED = 1024  # states, each of which is asked about several times


class Step(NamedTuple):
    """The states have NumPy's arrays, and the move has its exact cards."""

    before: Any
    move: Move
    after: Any


def take_step(env: Env, state: Any, move: Move) -> Step:
    before, action = on_device(env, (state, np.int32(move.action)))
    if move.cards is None:
        words = np.asarray(env.notation.cards_of(before, action))
    else:
        words = np.array([move.cards], "<u8").view("<u4")
    after = jax.device_get(env.notation.step(before, action, on_device(env, words)))
    return Step(state, Move(move.action, int(words[0]) | int(words[1]) << 32), after)


def legal_actions(env: Env, state: Any) -> list[int]:
    return _legal_actions(env, state).tolist()


def legal_choice(env: Env, state: Any, action: Any, who: str) -> int:
    action = np.asarray(action)
    if action.shape or action.dtype.kind not in "iu" or action not in legal_actions(env, state):
        raise PlayerError(f"{who} chose the action {action}, which is not legal here")
    return int(action)


@lru_cache(_REMEMBERED)
def is_aside(env: Env, state: Any) -> bool:
    """Whether the current player is asked out of turn, and may say no."""
    return env.notation.decline >= 0 and not state.terminated and bool(_is_aside(env, state))


def is_declined(env: Env, step: Step) -> bool:
    return step.move.action == env.notation.decline and is_aside(env, step.before)


def is_private(env: Env, step: Step) -> bool:
    """Whether any seat does not see which move it is."""
    return bool(np.asarray(sightings(env, step.before, np.int32(step.move.action))).min() <= HIDDEN)


@lru_cache(_REMEMBERED)
def _legal_actions(env: Env, state: Any) -> np.ndarray:
    return np.flatnonzero(np.asarray(env.legal_action_mask(on_device(env, state))))


@jit_method
def on_device(env: Env, arrays: Any) -> Any:
    """As `jax.device_put`, which takes five times as long for a state's many small arrays."""
    return arrays


@jit_method
def _is_aside(env: Env, state: Any) -> Any:
    return env.is_aside(state)


def steps_in(text: str, dialogue: Dialogue, state: Any) -> list[Step]:
    """The current player's moves. "#3" is the third legal one. A refusal says why."""
    steps = []
    for move in _read(text, dialogue, state):
        steps.append(take_step(dialogue.env, state, move))
        if steps[-1].after.illegal:
            raise TichujaxError(dialogue.refuse(state, move))
        state = steps[-1].after
    return steps


def _read(text: str, dialogue: Dialogue, state: Any) -> list[Move]:
    if not isinstance(text, str) or len(text) > LONGEST_MOVE:
        raise TichujaxError(f"a move is a line of text, of up to {LONGEST_MOVE} characters")
    text, env = text.strip(), dialogue.env
    if text.startswith("#"):
        numbered = {str(n): action for n, action in enumerate(legal_actions(env, state), 1)}
        if (number := text[1:].strip()) not in numbered:
            raise TichujaxError(f"the list runs from #1 to #{len(numbered)}")
        return [Move(numbered[number])]
    if text:
        return dialogue.read(state, text)
    if not is_aside(env, state):
        raise TichujaxError("type a move, or help")
    return [Move(env.notation.decline)]
