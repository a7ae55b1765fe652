"""The steps of a game that is played one move at a time, and the record of them.

States are kept in NumPy's arrays, and put on the device for a game's methods, which need not be
jitted.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from tichujax.compute.compiling import jit_method
from tichujax.core import Env
from tichujax.core.dialogue import Move
from tichujax.core.notation import MOVE
from tichujax.play.player import PlayerError
from tichujax.records import Round
from tichujax.records.spelling import move_texts


class Step(NamedTuple):
    """The states have NumPy's arrays, and the move has its exact cards."""

    before: Any
    move: Move
    after: Any


def take_step(env: Env, state: Any, move: Move) -> Step:
    before, action = jax.device_put((state, np.int32(move.action)))
    if move.cards is None:
        words = np.asarray(env.notation.cards_of(before, action))
    else:
        words = np.array([move.cards], "<u8").view("<u4")
    after = jax.device_get(env.notation.step(before, action, jax.device_put(words)))
    return Step(state, Move(move.action, int(words[0]) | int(words[1]) << 32), after)


def legal_actions(env: Env, state: Any) -> list[int]:
    return np.flatnonzero(np.asarray(env.legal_action_mask(jax.device_put(state)))).tolist()


def legal_choice(env: Env, state: Any, action: Any, who: str) -> int:
    action = np.asarray(action)
    if action.shape or action.dtype.kind not in "iu" or action not in legal_actions(env, state):
        raise PlayerError(f"{who} chose the action {action}, which is not legal here")
    return int(action)


def rounds_of(env: Env, start: Any, steps: Sequence[Step]) -> Iterator[Round]:
    """Those that are over, and then the one that is not."""
    notation, returns, done = env.notation, np.zeros_like(start.rewards), 0
    moves: list[tuple[int | None, ...]] = []

    def written(score: tuple[int, ...] | None) -> Round:
        deal = notation.write_deal(_progress(env, start).deal.tolist())
        return Round(deal, move_texts(env, np.array(moves, MOVE)), score)

    for before, move, after in steps:
        moves.append((int(before.current_player), 0, move.action, move.cards))
        returns, now = returns + after.rewards, _progress(env, after)
        if after.terminated or now.rounds_done > done:
            gain = now.standing - _progress(env, start).standing
            yield written(notation.score(gain.tolist(), returns.tolist()))
            start, moves, returns, done = after, [], 0 * returns, now.rounds_done
    if not start.terminated:
        yield written(None)


class _Progress(NamedTuple):
    deal: Any
    rounds_done: Any
    standing: Any


def _progress(env: Env, state: Any) -> _Progress:
    return jax.device_get(_traced_progress(env, state))


@jit_method
def _traced_progress(env: Env, state: Any) -> _Progress:
    notation = env.notation
    return _Progress(notation.deal_of(state), notation.rounds_done(state), notation.standing(state))
