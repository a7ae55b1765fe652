"""One game at a table, without a clock: who may do what, and what happens next.

The engine asks a seat out of turn only if it can act, so the question would betray a bomb. Among
people, every move that could lead to one is followed by a *window* of fixed length instead. In it,
each seat sees the game as if the others had declined, and a seat that is asked may play.
"""

import time
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from tichujax.agents import Agent
from tichujax.agents.search import SearchAgent
from tichujax.compute.compiling import jit_method
from tichujax.core import Env, State
from tichujax.core.dialogue import Move
from tichujax.pictures.scene import seat_names
from tichujax.play.live import LiveGame, LiveRound
from tichujax.play.steps import Step, is_aside, is_declined, is_private, legal_actions, steps_in
from tichujax.play.story import Sheet, Story, has_tricks
from tichujax.play.web.config import Pace
from tichujax.support.errors import TichujaxError


class Session:
    """One game at a table. Its `game.seats` has agents, and None for people."""

    def __init__(self, game: LiveGame, names: Sequence[str]) -> None:
        self.game, self.env = game, game.env
        self.people = [seat for seat, agent in enumerate(game.seats) if agent is None]
        self.alone = len(self.people) == 1
        self.turn = 0  # counts what all can see happen, so that a late click moves nothing
        self.window = self._has_waited = False  # whether one is open, or has just closed
        self.ready: set[int] = set()  # the seats that have seen the round's result
        self._think_time: dict[int, float] = {}  # seconds, of each agent's latest choice
        self.name(names)
        # Play shows a trick game's hands anyway. In any other game, such as poker, a hand that
        # is not shown down stays its holder's secret from other people, also after the round.
        self.keeps_secrets = not self.alone and not has_tricks(self.dialogue)
        rounds = game.rounds
        self._closed = len(rounds) - 1  # rounds whose result all have seen
        if self._closed and not rounds[-1].steps:
            self._closed -= 1
        self._settle()

    def name(self, names: Sequence[str]) -> None:
        """Set the seats' names, which the stories and the score sheet use."""
        self.dialogue = self.env.notation.dialogue(seat_names(names, self.env.num_players))
        self.sheet = Sheet(self.dialogue)
        self.stories = {seat: Story(self.dialogue, seat) for seat in self.people}

    @property
    def round(self) -> LiveRound:
        """Return the round on the table. A finished one stays until all people are ready."""
        return self.game.rounds[self._closed]

    @property
    def is_held(self) -> bool:
        """Return whether the next turn waits for a window, or for an agent's move out of turn."""
        return self.window or (self._is_aside and self._agent is not None)

    def state_for(self, seat: int) -> State:
        """Return the state as if all who are asked out of turn before this seat had declined."""
        state = self.game.state
        while state.current_player != seat and is_aside(self.env, state):
            state = self.game.step(state, Move(self.env.notation.decline)).after
        return state

    def decision_of(self, seat: int) -> State | None:
        """Return the state in which this person may move, or None if they may not."""
        if self.round.over:
            return None
        if self.window:
            state = self.state_for(seat)
            return state if is_aside(self.env, state) else None
        due = self.game.state.current_player == seat and not self._is_forced
        return self.game.state if due else None

    def pause(self, pace: Pace) -> float | None:
        """Return the seconds from the latest move until `go_on`, or None if a person must act."""
        if self.round.over:
            return None
        if self.window:
            return pace.window
        if self._agent is None and not self._is_forced:
            return None
        last, seat = self._last_move(), int(self.game.state.current_player)
        if last and is_private(self.env, last):
            return pace.move / 10
        # An instant pass would show that there was no choice, and so no bomb.
        delay = self._think_time.get(seat, 0.0) if self._has_one_move else 0.0
        if self._has_waited:
            return delay + pace.move / 4
        closes_trick = last and self.dialogue.is_lead(self.game.state)
        return delay + pace.move * (1.6 if closes_trick else 1.0)

    def go_on(self) -> None:
        """Close the window, or make the move of an agent or a person's forced pass."""
        if self.window:
            self.window, self._has_waited, self.turn = False, True, self.turn + 1
            self._decline_for(self.people)
            return
        state, began = self.game.state, time.monotonic()
        action = self._agents_choice() if self._agent else self.env.notation.decline
        if not self._has_one_move and not self._is_aside:
            self._think_time[int(state.current_player)] = time.monotonic() - began
        self._make([self.game.step(state, Move(action))])

    def play(self, seat: int, line: str) -> None:
        """Make a person's typed move, or raise with the reason why it cannot be made."""
        if (state := self.decision_of(seat)) is None:
            raise TichujaxError("it is not your turn")
        steps = steps_in(line, self.dialogue, state)
        if self.window:
            if is_declined(self.env, steps[0]):
                return  # the window runs its course
            self._decline_for([other for other in self.people if other != seat])
            if self.game.state.current_player != seat:
                self.window = False
                self.go_on()
                raise TichujaxError("another seat was ahead of you")
            steps = steps_in(line, self.dialogue, self.game.state)
        self._make(steps)

    def can_undo(self) -> bool:
        """Return whether a lone person has a move to take back in the round on the table."""
        place = self.game.last_decision(self.people[0]) if self.alone else None
        return place is not None and place >= len(self.game.steps) - len(self.round.steps)

    def undo(self) -> None:
        if not self.can_undo():
            among_people = "there is no undo among people"
            raise TichujaxError("you have no move to take back" if self.alone else among_people)
        self.game.undo(self.people[0])
        self.turn += 1

    def agree_to_go_on(self, seat: int) -> bool:
        """Note that a person has seen the result, and return whether the next game is due."""
        if not self.round.over:
            raise TichujaxError("the round is not over")
        self.ready.add(seat)
        if len(self.ready) < len(self.people):
            return False
        if self.game.state.terminated:
            return True
        self.ready, self._closed, self.turn = set(), self._closed + 1, self.turn + 1
        return False

    def _make(self, steps: Sequence[Step]) -> None:
        self.game.steps += steps
        self._has_waited, self.turn = False, self.turn + 1
        self._settle()

    def _settle(self) -> None:
        """Open a window if the latest move calls for one, or else let the agents decline."""
        last = None if self.alone or self.round.over else self._last_move()
        self.window = last is not None and any(self.dialogue.may_ask(*last, s) for s in self.people)
        if not self.window:
            self._decline_for([])

    def _decline_for(self, people: Sequence[int]) -> None:
        """Decline the questions out of turn for these people, and for agents that say no."""
        game, decline = self.game, self.env.notation.decline
        while self._is_aside and (
            self._agents_choice() == decline if self._agent else game.state.current_player in people
        ):
            game.steps.append(game.step(game.state, Move(decline)))

    def _agents_choice(self) -> int:
        agent: Any = self._agent
        return self.game.choice_of(out_of_turn(agent) if self._is_aside else agent)

    def _last_move(self) -> Step | None:
        return next((x for x in reversed(self.round.steps) if not is_declined(self.env, x)), None)

    @property
    def _agent(self) -> Any:
        return self.game.seats[int(self.game.state.current_player)]

    @property
    def _is_aside(self) -> bool:
        return is_aside(self.env, self.game.state)

    @property
    def _has_one_move(self) -> bool:
        return len(legal_actions(self.env, self.game.state)) == 1

    @property
    def _is_forced(self) -> bool:
        """Return whether a lone person can only pass. Among people an automatic pass would leak."""
        legal = legal_actions(self.env, self.game.state) if self.alone else None
        return legal == [self.env.notation.decline]


def first_state(env: Env, bits: int) -> State:
    """Deal from 64 random bits, since a 32-bit seed could be found from one's own hand."""
    return jax.device_get(_reset(env, np.array(divmod(bits, 2**32), np.uint32)))


@jit_method
def _reset(env: Env, words: np.ndarray) -> State:
    return env.reset(jax.random.wrap_key_data(jax.numpy.asarray(words), impl="threefry2x32"))


def out_of_turn(agent: Agent) -> Agent:
    """Return the agent without its search, whose delay would reveal that it was asked."""
    return agent.policy if isinstance(agent, SearchAgent) else agent
