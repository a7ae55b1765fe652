"""The histories of replayed rounds. As in play, they run on from one round to the next."""

from typing import Any

import numpy as np

from tichujax.core.history import HistoryState, Log, WithHistory, retraced
from tichujax.records.engine import Replay
from tichujax.records.judging import Confirmed


class Histories:
    """Takes the rounds in the order of their files."""

    def __init__(self, env: WithHistory) -> None:
        self.env = env
        self._next: object = None  # the round that would go on with the last one's episode
        self._log: Any = None  # as the last one left it

    def of(self, replay: Replay, by_row: dict[int, Confirmed]) -> HistoryState:
        """`replay.states`, with a history in these rows."""
        states = retraced(self.env, replay.states, replay.moves["action"])
        for row, (place, script, _, _) in by_row.items():
            log = Log(*(leaf[:, row] for leaf in states.log))
            if self._next == (place.visit, script.record, script.number):
                _fill_in(log, self._log)
            goes_on = not replay.end.terminated[row]
            self._next = (place.visit, script.record, script.number + 1) if goes_on else None
            self._log = [leaf[replay.lengths[row]].copy() for leaf in log]
        return states


def _fill_in(log: Any, earlier: Any) -> None:
    """Put the newest of `earlier` [seats, length] into the gaps of `log` [time, seats, length]."""
    gaps = log.actors < 0
    shifted = np.arange(gaps.shape[-1]) + (~gaps).sum(-1, keepdims=True)
    for leaf, old in zip(log, earlier, strict=True):
        moved = np.take_along_axis(old[None], np.where(gaps, shifted, 0), -1)
        np.copyto(leaf, moved, where=gaps)
