"""Compare each decision of a recorded game with what an agent would have done."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from tichujax.agents import Agent, load_agent
from tichujax.agents.base import game_for
from tichujax.arena.players.loading import available
from tichujax.core import Env, State
from tichujax.core.dialogue import Dialogue
from tichujax.core.history import Log, inner_game, inner_state
from tichujax.core.notation import DECLARED, FORFEIT, UNKNOWN
from tichujax.pictures import text
from tichujax.pictures.scene import counted, seat_names
from tichujax.play.console import observed
from tichujax.play.opinion import Opinion, check_resample, opinion_of
from tichujax.play.steps import legal_actions, steps_between
from tichujax.play.story import moments
from tichujax.records import Record
from tichujax.records.engine import Confirmed, check, confirmed
from tichujax.support.errors import TichujaxError, printable


@dataclass(frozen=True, eq=False, repr=False)
class Remark:
    """One decision, and what the agent would have done. It prints as the seat saw it."""

    round: int  # from 1
    move: int  # from 1 within the round, as a replay counts
    seat: int
    state: State  # before the move, as the agent takes it
    played: int  # an action
    preferred: int  # the agent's action
    probabilities: np.ndarray | None  # float32[num_actions], if the agent has them
    dialogue: Dialogue
    moment: str  # such as "trick 5"
    so_far: float  # the seat's rewards earlier in the round

    @property
    def differs(self) -> bool:
        return self.played != self.preferred

    @property
    def phase(self) -> str:
        env = self.dialogue.env
        return env.phases[int(env.phase_of(inner_state(self.state)))]

    def __repr__(self) -> str:
        return shown([self])


def decisions_in(remarks: Sequence[Remark]) -> list[list[Remark]]:
    """Group one round's remarks into decisions, of which some games make several actions one."""
    decisions: list[list[Remark]] = []
    begun: list[Remark] = []
    for remark in remarks:
        env, state = remark.dialogue.env, inner_state(remark.state)
        if remark.played in env.notation.calls:  # It may come in the middle of another decision.
            decisions.append([remark])
            continue
        if not begun or (begun[-1].seat, begun[-1].phase) != (remark.seat, remark.phase):
            decisions.append(begun := [])
        begun.append(remark)
        if not env.spec.coaching(remark.dialogue).is_partial(state, remark.played):
            begun = []
    return decisions


def shown(decision: Sequence[Remark]) -> str:
    """Return a decision as its seat saw it, and the agent's opinion where they first part."""
    first, played, agent = decision[0], [], ""
    dialogue, scene = first.dialogue, first.state.scene(first.seat, first.dialogue.names)
    for remark in decision:
        opinion = Opinion(remark.preferred, remark.probabilities)
        label = partial(dialogue.env.spec.coaching(dialogue).label, inner_state(remark.state))
        played.append(opinion.rated(remark.played, label))
        if remark is max(decision, key=attrgetter("differs")):
            agent = opinion.spelled(label)
    known = text.known(scene)
    if not first.state.has_picture:
        known = observed(dialogue.env, inner_state(first.state), first.seat)
    title = f"Round {first.round}, {first.moment}: {scene.status}"
    lines = [title, *known, f"  played  {', '.join(played)}", f"  agent   {agent}"]
    return "\n".join(map(printable, lines))


def review(
    record: Record, agent: Agent | str = "pretrained", seat: int | None = None
) -> list[Remark]:
    """Return a remark on each decision of `seat`, or of all seats, unless forced or unknown.

    Where the game has no pretrained agent, the rule agent stands in, or else the random one.
    """
    if not isinstance(record, Record):
        raise TichujaxError(f"review takes one Record, not {type(record).__name__}")
    reviewer = Reviewer(agent, record.env)
    return [remark for played in confirmed(check([record])) for remark in reviewer.on(played, seat)]


class Reviewer:
    """Reviews rounds in order, so that an agent's history runs on from one to the next."""

    def __init__(self, agent: Agent | str, env: Env) -> None:
        check_resample(env, "review")
        self.agent = agent if isinstance(agent, Agent) else load_agent(available(agent, env), env)
        self._game = game_for(self.agent, env)
        self._next_round: tuple[int, ...] = ()  # of the game that `_log` is from
        self._log: Log | None = None

    def on(self, played: Confirmed, seat: int | None) -> Iterator[Remark]:
        """Yield the remarks on one round, for one seat or for all."""
        place, script, batch, row = played
        env, states = inner_game(self._game), self._states(played)
        if seat is not None and seat not in range(env.num_players):
            seats = counted(env.num_players, "seat")
            raise TichujaxError(f"there is no seat {seat!r}: {env.id} has {seats}, counted from 0")
        dialogue = env.notation.dialogue(seat_names(script.players, env.num_players))
        unknown = () if script.calls_known else env.notation.calls
        moves, rewards = batch.moves_of(row), batch.states_of(row).rewards
        steps = steps_between(list(map(inner_state, states)), moves)
        timed = zip(moves.tolist(), moments(dialogue, steps), strict=False)
        for time, ((mover, flags, action, _), moment) in enumerate(timed):
            if seat not in (None, mover) or flags & (UNKNOWN | DECLARED) or action == FORFEIT:
                continue
            state = states[time]
            if len(set(legal_actions(env, inner_state(state))).difference(unknown)) < 2:
                continue
            opinion = opinion_of(self.agent, self._game, state)
            if opinion.action not in unknown:  # the player may have called too
                where = place.round or 1, time + 1, mover, state
                so_far = float(rewards[1 : time + 1, mover].sum())
                yield Remark(*where, action, *opinion, dialogue, moment, so_far)

    def _states(self, played: Confirmed) -> list[Any]:
        """Return the states before each move and after the last, as the agent takes them."""
        place, script, batch, row = played
        continues = self._next_round == (place.visit, script.record, script.number)
        states = batch.timeline(row, self._game, self._log if continues else None)
        self._next_round = place.visit, script.record, script.number + 1
        self._log = getattr(states[-1], "log", None)
        return states
