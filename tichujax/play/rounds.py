"""A live game's steps as rounds, on their way to a record and back from one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import jax
import numpy as np

from tichujax.compute.compiling import jit_method
from tichujax.core import Env
from tichujax.core.dialogue import Move
from tichujax.core.history import inner_game
from tichujax.core.notation import FORFEIT, MOVE, Damage, Script
from tichujax.play.steps import Step, take_step
from tichujax.records import Record, Round
from tichujax.records.record import scripts_of
from tichujax.records.spelling import move_texts
from tichujax.support.errors import TichujaxError


@dataclass(frozen=True, eq=False)
class LiveRound:
    env: Env
    start: Any
    steps: Sequence[Step]
    over: bool

    @cached_property
    def written(self) -> Round:
        notation, first, score = self.env.notation, _progress(self.env, self.start), None
        if self.over:
            gain = _progress(self.env, self.steps[-1].after).standing - first.standing
            returns = np.sum([step.after.rewards for step in self.steps], 0)
            score = notation.score(gain.tolist(), returns.tolist())
        moves = [(int(before.current_player), 0, *move) for before, move, _ in self.steps]
        texts = move_texts(self.env, np.array(moves, MOVE))
        return Round(notation.write_deal(first.deal.tolist()), texts, score)


class Rounds:
    """It remembers what it has worked out, so a move costs no more late in a match than early."""

    def __init__(self, env: Env, start: Any) -> None:
        self._env, self._start = env, start
        self._over: list[tuple[int, LiveRound]] = []  # each with the number of steps to its end
        self._done: dict[Step, int] = {}  # for the steps after those: how many rounds are over
        self._latest: tuple[list[Step], list[LiveRound]] = [], []

    def of(self, steps: list[Step]) -> list[LiveRound]:
        """Those that are over, and then the one that is not."""
        if steps != self._latest[0] or not self._latest[1]:
            self._latest = list(steps), self._worked_out(steps)
        return self._latest[1].copy()

    def _worked_out(self, steps: Sequence[Step]) -> list[LiveRound]:
        kept = ((end, x) for end, x in self._over if end <= len(steps))
        self._over = [(end, x) for end, x in kept if steps[end - 1] is x.steps[-1]]
        first = self._over[-1][0] if self._over else 0
        start = steps[first - 1].after if first else self._start
        self._done = {step: self._rounds_done(step) for step in steps[first:]}
        for end, (step, done) in enumerate(self._done.items(), first + 1):
            if step.after.terminated or done > len(self._over):
                self._over.append((end, LiveRound(self._env, start, steps[first:end], over=True)))
                first, start = end, step.after
        rounds = [played for _, played in self._over]
        if not start.terminated:
            rounds.append(LiveRound(self._env, start, steps[first:], over=False))
        return rounds

    def _rounds_done(self, step: Step) -> int:
        known = self._done.get(step)
        return int(_progress(self._env, step.after).rounds_done) if known is None else known


def steps_of(record: Record) -> tuple[Any, list[Step]]:
    """The first state, and the steps from there. Raises at what the engine does not confirm."""
    env, start, steps = inner_game(record.env), None, list[Step]()
    for number, script in enumerate(scripts_of(record), 1):
        try:
            if isinstance(script, Damage):
                raise TichujaxError(script.reason)
            state = _dealt(env, script)
            if start is None:
                start = state
            elif steps[-1].after.terminated:
                raise TichujaxError("the game is over before it")
            else:  # the recorded deal takes the place of the one that the engine drew
                state = state.replace(rewards=steps[-1].after.rewards)
                steps[-1] = steps[-1]._replace(after=state)
            steps += _played(env, script, state)
        except TichujaxError as error:
            raise TichujaxError(f"round {number} of the record: {error}") from None
    if start is None:
        raise TichujaxError("the record holds no round")
    return start, steps


def _dealt(env: Env, script: Script) -> Any:
    deal, standing = np.array(script.deal, np.uint32), np.array(script.standing, np.int32)
    return jax.device_get(_traced_start(env, deal, np.int32(script.number), standing))


def _played(env: Env, script: Script, start: Any) -> list[Step]:
    steps, state, over = list[Step](), start, False
    for seat, _, action, cards in np.frombuffer(script.moves, MOVE).tolist():
        place = f"(move {len(steps) + 1})"
        if over or seat != state.current_player or action == FORFEIT:
            raise TichujaxError(f"seat {seat} cannot move so here {place}")
        steps.append(take_step(env, state, Move(action, cards)))
        if steps[-1].after.illegal:
            raise TichujaxError(f"{env.notation.explain(state, action, cards)} {place}")
        state = steps[-1].after
        over = state.terminated or _progress(env, state).rounds_done > script.number
    if not over and (script.complete or script.score is not None):
        raise TichujaxError(f"it is not over: seat {state.current_player} is to move")
    if script.score is not None:
        found = LiveRound(env, start, steps, over=True).written.score or ()
        if not env.notation.same_score(script.score, found):
            raise TichujaxError(f"its score is {list(found)}, not {list(script.score)}")
    return steps


class _Progress(NamedTuple):
    deal: Any
    rounds_done: Any
    standing: Any


def _progress(env: Env, state: Any) -> _Progress:
    return jax.device_get(_traced_progress(env, state))


@jit_method
def _traced_progress(env: Env, state: Any) -> _Progress:
    notation = env.notation
    return _Progress(notation.deal_of(state), env.rounds_played(state), notation.standing(state))


@jit_method
def _traced_start(env: Env, deal: Any, number: Any, standing: Any) -> Any:
    return env.notation.start(deal, number, standing)
