"""An agent's second opinion on each decision of a recorded game."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tichujax.agents import Agent, load_agent
from tichujax.core.dialogue import Dialogue
from tichujax.core.notation import FORFEIT, UNKNOWN
from tichujax.pictures import text
from tichujax.pictures.picture import game_at
from tichujax.pictures.scene import counted, seat_names
from tichujax.play.opinion import Opinion, available, legal_actions, opinion_of
from tichujax.records import Record
from tichujax.records.reading import Confirmed, check, confirmed
from tichujax.support.errors import TichujaxError, printable


@dataclass(frozen=True, eq=False, repr=False)
class Remark:
    """One decision, and what the agent would have done. It prints as the seat saw it."""

    round: int  # from 1
    move: int  # from 1 within the round, as a replay counts
    seat: int
    state: Any  # before the move
    played: int  # an action
    preferred: int  # the agent's action
    probabilities: np.ndarray | None  # float32[num_actions], if the agent has them
    _dialogue: Dialogue

    @property
    def differs(self) -> bool:
        return self.played != self.preferred

    def __repr__(self) -> str:
        scene = self.state.scene(self.seat, self._dialogue.names)
        opinion = Opinion(self.preferred, self.probabilities)
        label = partial(self._dialogue.label, self.state)
        seats = (
            f"{seat.name}: {len(seat.cards)}{''.join(f' [{badge}]' for badge in seat.badges)}"
            for seat in scene.seats
        )
        lines = [
            f"Round {self.round}, move {self.move}: {scene.status}",
            f"  hand    {text.card_list(scene.seats[self.seat].cards)}",
            f"  cards   {', '.join(seats)}",
            *([f"  table   {text.middle(scene)}"] if scene.middle or scene.badges else []),
            f"  played  {opinion.rated(self.played, label)}",
            f"  agent   {opinion.spelled(label)}",
        ]
        return "\n".join(map(printable, lines))


def review(
    record: Record, agent: Agent | str = "pretrained", seat: int | None = None
) -> list[Remark]:
    """A remark on each decision of `seat`, or of all seats. Forced and unknown ones have none.

    Where the game has no pretrained agent, the rule agent stands in.
    """
    if not isinstance(record, Record):
        raise TichujaxError(f"review takes one Record, not {type(record).__name__}")
    judge = (
        agent if isinstance(agent, Agent) else load_agent(available(agent, record.env), record.env)
    )
    return [remark for played in confirmed(check([record])) for remark in on(played, judge, seat)]


def on(played: Confirmed, agent: Agent, seat: int | None) -> Iterator[Remark]:
    """The remarks on one round."""
    place, script, batch, row = played
    env, states = script.env, batch.states_of(row)
    if seat is not None and seat not in range(env.num_players):
        seats = counted(env.num_players, "seat")
        raise TichujaxError(f"there is no seat {seat!r}: {env.id} has {seats}, counted from 0")
    dialogue = env.notation.dialogue(seat_names(script.players, env.num_players))
    unknown = () if script.calls_known else env.notation.calls
    for time, (mover, flags, action, _) in enumerate(batch.moves_of(row).tolist()):
        if seat not in (None, mover) or flags & UNKNOWN or action == FORFEIT:
            continue
        state = game_at(states, time)
        if len(set(legal_actions(env, state)).difference(unknown)) < 2:
            continue
        opinion = opinion_of(agent, env, state)
        if opinion.action not in unknown:  # the player may have called too
            yield Remark(place.round or 1, time + 1, mover, state, action, *opinion, dialogue)
