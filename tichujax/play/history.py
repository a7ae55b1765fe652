"""A game that is played one move at a time, and the record of it so far."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from tichujax.core import Env
from tichujax.core.dialogue import Move
from tichujax.core.notation import MOVE
from tichujax.records import Round
from tichujax.records.spelling import move_texts


class Step(NamedTuple):
    """The states have NumPy's arrays, and the move has its exact cards."""

    before: Any
    move: Move
    after: Any


def take_step(env: Env, state: Any, move: Move) -> Step:
    action = np.int32(move.action)
    if move.cards is None:
        words = np.asarray(env.notation.cards_of(state, action))  # type: ignore[arg-type]
    else:
        words = np.array([move.cards], "<u8").view("<u4")
    after = jax.device_get(env.notation.step(state, action, words))  # type: ignore[arg-type]
    return Step(state, Move(move.action, int(words[0]) | int(words[1]) << 32), after)


def rounds_of(env: Env, start: Any, steps: Sequence[Step]) -> Iterator[Round]:
    """Those that are over, and then the one that is not."""
    notation, returns = env.notation, np.zeros_like(start.rewards)
    moves: list[tuple[int | None, ...]] = []

    def written(score: tuple[int, ...] | None) -> Round:
        deal = notation.write_deal(np.asarray(notation.deal_of(start)).tolist())
        return Round(deal, move_texts(env, np.array(moves, MOVE)), score)

    for before, move, after in steps:
        moves.append((int(before.current_player), 0, move.action, move.cards))
        returns = returns + after.rewards
        if after.terminated or notation.rounds_done(after) > notation.rounds_done(before):
            gain = notation.standing(after) - notation.standing(start)
            yield written(notation.score(gain.tolist(), returns.tolist()))
            start, moves, returns = after, [], 0 * returns
    if not start.terminated:
        yield written(None)
