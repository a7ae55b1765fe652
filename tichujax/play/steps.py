"""Make single moves in a game, from an action or from a line that a person has typed.

States are kept as NumPy arrays, and put on the device for a game's methods, which need not be
jitted.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import jax
import numpy as np

from tichujax.arena.players.player import PlayerError
from tichujax.arena.players.seat import LONGEST_MOVE, sightings
from tichujax.compute.compiling import jit_method
from tichujax.core import Env, State
from tichujax.core.dialogue import Dialogue, Move
from tichujax.core.state import HIDDEN
from tichujax.support.errors import TichujaxError

_CACHED_STATES = 1024  # each state is asked about several times


class Step(NamedTuple):
    """A move with its exact cards, and the states around it as NumPy arrays."""

    before: State
    move: Move
    after: State

    @property
    def seat(self) -> int:
        return self.move.mover(self.before)


def take_step(env: Env, state: State, move: Move) -> Step:
    """Apply a move. If it names no cards, the game picks them."""
    seat = move.mover(state)
    if move.action == env.declaration and (seat != state.current_player or is_aside(env, state)):
        after = jax.device_get(env.declare(on_device(env, state), seat))
        refused = np.bool_(not may_declare(env, state, seat))
        return Step(state, Move(move.action, 0, seat), after.replace(illegal=refused))
    before, action = on_device(env, (state, np.int32(move.action)))
    if move.cards is None:
        words = np.asarray(env.notation.cards_of(before, action))
    else:
        words = np.array([move.cards], "<u8").view("<u4")
    after = jax.device_get(env.notation.step(before, action, on_device(env, words)))
    return Step(state, Move(move.action, int(words[0]) | int(words[1]) << 32, seat), after)


def steps_between(states: Sequence[State], moves: np.ndarray) -> list[Step]:
    """Return the steps of a replayed round, from its MOVE[n] and the n + 1 states around them."""
    return [
        Step(states[time], Move(action, cards, seat), states[time + 1])
        for time, (seat, _, action, cards) in enumerate(moves.tolist())
    ]


def stepped(env: Env, state: State, action: int) -> State:
    return jax.device_get(env.step(*on_device(env, (state, np.int32(action)))))


def legal_actions(env: Env, state: State) -> list[int]:
    return _legal_actions(env, state).tolist()


def legal_choice(env: Env, state: State, action: Any, who: str) -> int:
    """Return an agent's action as an int, and raise if it is not legal. `who` is the agent."""
    action = np.asarray(action)
    if action.shape or action.dtype.kind not in "iu" or action not in legal_actions(env, state):
        raise PlayerError(f"{who} chose the action {action}, which is not legal here")
    return int(action)


@lru_cache(_CACHED_STATES)
def is_aside(env: Env, state: State) -> bool:
    """Return whether the current player is asked out of turn, and may decline."""
    return env.notation.decline >= 0 and not state.terminated and bool(_is_aside(env, state))


@lru_cache(_CACHED_STATES)
def may_declare(env: Env, state: State, seat: int) -> bool:
    return env.declaration >= 0 and bool(env.may_declare(on_device(env, state), seat))


def declaration_of(seat: int, dialogue: Dialogue, state: State) -> Step:
    """Return the step of the seat's declaration, or raise with the reason why it cannot be made."""
    if dialogue.env.declaration < 0:
        raise TichujaxError("it is not your turn")
    move = Move(dialogue.env.declaration, seat=seat)
    if (step := take_step(dialogue.env, state, move)).after.illegal:
        raise TichujaxError(dialogue.refuse(state.replace(current_player=np.int32(seat)), move))
    return step


def is_declined(env: Env, step: Step) -> bool:
    """Return whether the step only declines to act out of turn."""
    return step.move.action == env.notation.decline and is_aside(env, step.before)


def is_private(env: Env, step: Step) -> bool:
    """Return whether the move is hidden from at least one seat."""
    return bool(np.asarray(sightings(env, step.before, np.int32(step.move.action))).min() <= HIDDEN)


@lru_cache(_CACHED_STATES)
def _legal_actions(env: Env, state: State) -> np.ndarray:
    return np.flatnonzero(np.asarray(env.legal_action_mask(on_device(env, state))))


@jit_method
def on_device(env: Env, arrays: Any) -> Any:
    """Do as `jax.device_put` does, but five times as fast for a state's many small arrays."""
    return arrays


@jit_method
def _is_aside(env: Env, state: State) -> Any:
    return env.is_aside(state)


def steps_in(text: str, dialogue: Dialogue, state: State) -> list[Step]:
    """Return the steps that a typed line makes, or raise with the reason why it cannot.

    "#3" is the third legal action, and an empty line declines a question out of turn.
    """
    steps = []
    for move in _read(text, dialogue, state):
        steps.append(take_step(dialogue.env, state, move))
        if steps[-1].after.illegal:
            raise TichujaxError(dialogue.refuse(state, move))
        state = steps[-1].after
    return steps


def _read(text: str, dialogue: Dialogue, state: State) -> list[Move]:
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
