"""The coach, which reviews recorded rounds and advises on typed positions.

It says what each of a seat's choices is worth in points, and why. `weighing.py` does that for one
decision, and `findings.py` holds the results.
"""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence

import jax

from tichujax import catalog
from tichujax.agents import Agent
from tichujax.agents.search import SearchAgent, with_strong_search
from tichujax.compute.compiling import key_from
from tichujax.core import Env, State, make
from tichujax.core.dialogue import Dialogue
from tichujax.core.history import inner_game, inner_state
from tichujax.core.notation import Position
from tichujax.play.estimates import Actions
from tichujax.play.findings import Advice, Lesson, RoundReview
from tichujax.play.remarks import Remark, Reviewer, decisions_in
from tichujax.play.steps import is_aside, legal_actions, stepped, steps_in
from tichujax.play.weighing import DECISION_BUDGET, Weighing
from tichujax.records import Record
from tichujax.records.engine import check, confirmed
from tichujax.support.errors import TichujaxError

MOST_CHARACTERS = 10_000

_ROUND_BUDGET = 440_000  # moves of playouts, for all of one seat's decisions
_DOUBTFUL = 6  # A move that is not the agent's, or that looks costly, gets so many shares of that.
_PLAIN = 0.99  # A question out of turn that the agent is this sure to decline too is no decision.
_GUESSES = 16  # of the hidden hands, to find one in which the others may pass


class Coach:
    """Evaluates choices by playouts to the round's end, in which `agent` plays on for all seats.

    The belief, and any smaller policy for the playouts, are those of the agent's "+search".
    `effort` multiplies the number of playouts.
    """

    def __init__(
        self, env: Env | str, agent: Agent | str = "pretrained", effort: float = 1
    ) -> None:
        if not 0 < effort <= 1000:
            raise TichujaxError(f"effort must be above 0 and at most 1,000, not {effort!r}")
        self.env, self._effort = inner_game(make(env)), effort
        agent = Reviewer(agent, self.env).agent
        self.search = (
            agent if isinstance(agent, SearchAgent) else with_strong_search(agent, self.env)
        )

    def review(self, record: Record, seat: int) -> list[RoundReview]:
        """Return what each of the seat's decisions has cost, round by round."""
        if not isinstance(record, Record) or inner_game(record.env) != self.env:
            raise TichujaxError(f"this coach reviews one Record of {self.env.full_id}")
        reviewer, reviews = self.reviewer(), []
        for played in confirmed(check([record])):
            place, _, replay, row = played
            lessons = tuple(self.lessons(list(reviewer.on(played, seat))))
            result = float(replay.returns[row, seat]) if replay.over[row] else None
            reviews.append(RoundReview(place.round or 1, seat, lessons, result))
        return reviews

    def reviewer(self) -> Reviewer:
        """Return the `Reviewer` whose remarks `lessons` takes."""
        return Reviewer(self.search.policy, self.search.env)

    def decisions(self, remarks: Sequence[Remark]) -> list[list[Remark]]:
        """Return the decisions that get a lesson, which most questions out of turn do not."""

        def is_plain(remark: Remark) -> bool:
            chances, decline = remark.probabilities, self.env.notation.decline
            is_sure = chances is not None and chances[decline] >= _PLAIN
            agreed = remark.played == remark.preferred == decline
            return agreed and is_sure and is_aside(self.env, inner_state(remark.state))

        return decisions_in([remark for remark in remarks if not is_plain(remark)])

    def lessons(self, remarks: Sequence[Remark], every: bool = True) -> Iterator[Lesson]:
        """Evaluate one round's decisions: `every` one, or those that were not the agent's."""
        decisions = [(x, any(remark.differs for remark in x)) for x in self.decisions(remarks)]
        shares = Counter[int]()
        for (first, *_), differs in decisions:
            shares[first.seat] += _DOUBTFUL if differs else 1
        weighed = {remark for decision, _ in decisions for remark in decision}
        for decision, differs in decisions:
            if every or differs:
                first, share = decision[0], _ROUND_BUDGET / shares[decision[0].seat]
                doubtful = min(_DOUBTFUL * share, DECISION_BUDGET)
                weighing = Weighing(self.search, first.state, first.dialogue, self._effort)
                later = (x for x in remarks if x.seat == first.seat and x.move > decision[-1].move)
                budgets = doubtful if differs else share, doubtful
                yield weighing.lesson(decision, next(later, None) in weighed, *budgets)

    def weigh(self, state: State, dialogue: Dialogue) -> Advice:
        """Evaluate the current player's choices."""
        return Weighing(self.search, state, dialogue, self._effort).advice()

    def advise(self, position: str, idea: str = "") -> list[Advice]:
        """Advise on a typed position, and after the best choice on the rest of that turn.

        `idea` is a move of the person's own, as typed at the table, which is weighed as well.
        """
        first, names, assumptions, redraw = read_position(self.search.env, position)
        dialogue, states = self.env.notation.dialogue(names), self._with_turn(first)
        turn: list[Advice] = []
        queue = list(zip(states, _ideas(idea, dialogue, states), strict=True))
        for state, own in queue:
            weighing = Weighing(self.search, state, dialogue, self._effort, redraw)
            advice = weighing.advice(own)
            scene, waits = advice.scene, state is states[-1] is not first
            if redraw:  # The points that each seat has taken are not known.
                scene = scene._replace(seats=tuple(x._replace(labels=()) for x in scene.seats))
            assumed = ("You wait for your turn, and the others pass.",) if waits else ()
            advice = dataclasses.replace(
                advice, scene=scene, assumptions=assumed if turn else assumptions
            )
            turn.append(advice)
            later = weighing.after(advice.choices[0])
            if state is queue[-1][0] and later is not None:
                inner = inner_state(later)
                if len(legal_actions(self.env, inner)) > 1 and not is_aside(self.env, inner):
                    queue.append((later, ()))
        return turn

    def _with_turn(self, asked: State) -> list[State]:
        """Return the state, and if it asks out of turn, the seat's turn once all have passed."""
        env, seat, decline = self.search.env, asked.current_player, self.env.notation.decline
        for seed in range(_GUESSES if is_aside(self.env, inner_state(asked)) else 0):
            state = jax.device_get(env.resample(key_from(seed), jax.device_put(asked), seat))
            while not state.terminated:  # as it is after a pass that is illegal
                if state.current_player == seat and not is_aside(self.env, inner_state(state)):
                    return [asked, state]
                state = stepped(env, state, decline)
        return [asked]


def _ideas(text: str, dialogue: Dialogue, states: Sequence[State]) -> list[Actions]:
    """Return a typed move's actions in each state, or none where it is illegal. One must do."""
    if not text.strip():
        return [()] * len(states)
    found, reason = [], ""
    for state in states:
        try:
            found.append(tuple(x.move.action for x in steps_in(text, dialogue, inner_state(state))))
        except TichujaxError as error:
            found.append(())
            reason = str(error)
    if not any(found):
        raise TichujaxError(f"your idea: {reason}")
    return found


def advise(position: str, agent: Agent | str = "pretrained", idea: str = "") -> list[Advice]:
    """Advise on a typed position from a real game. For several, a `Coach` is quicker."""
    return Coach(getattr(agent, "env", catalog.ADVICE_GAME), agent).advise(position, idea)


def read_position(env: Env, text: str) -> Position:
    if not isinstance(text, str) or len(text) > MOST_CHARACTERS:
        raise TichujaxError(f"a position is a text of at most {MOST_CHARACTERS:,} characters")
    return env.notation.read_position(text, env)
