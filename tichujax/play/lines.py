"""From a person's line of text to the steps that it makes."""

from typing import Any

from tichujax.arena.players.seat import LONGEST_MOVE
from tichujax.core.dialogue import Dialogue, Move
from tichujax.play.steps import Step, is_aside, legal_actions, take_step
from tichujax.support.errors import TichujaxError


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
