"""One game at a table, without a clock: who may do what, and what happens next.

The engine asks a seat out of turn only if it holds a bomb, so waiting for the answer would betray
that bomb. The session therefore declines all such questions at once, and takes a seat's answer
back if it bombs before the next move. Only before a trick is taken is there a *window* for bombs,
whose length depends on nothing that is hidden from any person.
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
from tichujax.play.steps import (
    Step,
    declaration_of,
    is_aside,
    is_declined,
    is_private,
    legal_actions,
    steps_in,
)
from tichujax.play.story import Sheet, Story, has_tricks
from tichujax.play.web.config import Pace
from tichujax.support.errors import TichujaxError

_CLOSING = 0.6  # how much longer a trick's last move stays in view, as a share of a move's pause
_RECEIVING = 3  # how many such pauses there are to look at the cards from an exchange


class Session:
    """One game at a table. Its `game.seats` has agents, and None for people."""

    def __init__(self, game: LiveGame, names: Sequence[str], has_moved_on: bool = False) -> None:
        """Unless the people have moved on, a round without moves waits behind the last result."""
        self.game, self.env = game, game.env
        self.people = [seat for seat, agent in enumerate(game.seats) if agent is None]
        self.alone = len(self.people) == 1
        self.turn = 0  # counts what all can see happen, so that a late click moves nothing
        self.laid_at = 0  # the turn since which a bomb would have met the same cards
        self.window: Step | None = None  # while one is open: the move that closes the trick
        self._has_waited = False  # whether a window has just closed
        self._skips = False  # whether the agents finish the round without pauses
        self._asked: dict[int, list[int]] = {}  # by person who may bomb: the steps that decline
        self._coming: tuple[int, int] | None = None  # an agent's bomb: that step, and its action
        self.ready: set[int] = set()  # the seats that have seen the round's result
        self._think_time: dict[int, float] = {}  # seconds, of each agent's latest choice
        self.name(names)
        # Play shows a trick game's hands anyway. In any other game, such as poker, a hand that
        # is not shown down stays its holder's secret from other people, also after the round.
        self.keeps_secrets = not self.alone and not has_tricks(self.dialogue)
        rounds = game.rounds
        self._closed = len(rounds) - 1  # rounds whose result all have seen
        if self._closed and not (rounds[-1].steps or has_moved_on):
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
    def shown(self) -> State:
        """Return the state on the table, where a trick is not taken until its window closes."""
        if not self.window:
            return self.game.state
        steps, before = self.game.steps, self.window.before
        later = self._declarations(steps[steps.index(self.window) :], before)
        return later[-1].after if later else before

    def decision_of(self, seat: int) -> State | None:
        """Return the state in which it is this person's turn, or None if it is not."""
        waits = self.round.over or self.window or self._is_forced
        return None if waits or self.game.state.current_player != seat else self.game.state

    def own_turn(self, seat: int) -> State:
        """Return the state in which it is this person's turn, or raise if it is not."""
        if (state := self.decision_of(seat)) is None:
            raise TichujaxError("it is not your turn")
        return state

    def bombs_of(self, seat: int) -> dict[int, str]:
        """Return the bombs that this person may play now, in turn or out of it, by action."""
        return {action: name for action, (_, name) in self._bombs(seat).items()}

    def _bombs(self, seat: int) -> dict[int, tuple[int, str]]:
        """Return each bomb's step and name. A person who has a dummy is asked for both hands."""
        steps = self.game.steps
        asked = [(place, steps[place].before) for place in self._asked.get(seat, [])]
        in_turn = [(len(steps), state) for state in [self.decision_of(seat)] if state]
        return {
            action: (place, name)
            for place, state in asked or in_turn
            for action, name in self.dialogue.bombs(state, legal_actions(self.env, state)).items()
        }

    def pause(self, pace: Pace) -> float | None:
        """Return the seconds from the latest move until `go_on`, or None if a person must act."""
        if self.round.over:
            return None
        if not (self.window or self._coming or self._agent or self._is_forced):
            return None
        if self._skips:
            return 0.0
        if self.window:
            return pace.window if self.is_last_chance else pace.move * _CLOSING
        if self._coming:
            return pace.move
        last, seat = self._last_move(), int(self.game.state.current_player)
        leads = self.dialogue.is_lead(self.game.state)
        if last and is_private(self.env, last):
            return pace.move * _RECEIVING if leads else pace.move / 10
        # An instant pass would show that there was no choice, and so no bomb.
        delay = self._think_time.get(seat, 0.0) if self._has_one_move else 0.0
        closes_trick = last and leads and not self._has_waited
        return delay + pace.move * (1 + _CLOSING if closes_trick else 1)

    @property
    def is_last_chance(self) -> bool:
        """Return whether the window is a long one, because a person's opponent takes the trick.

        A lone person hides a bomb from no other person, and so has no such wait without one.
        """
        chances = self.dialogue.last_chances(*self.window) if self.window else {}
        return any(chances.get(seat) for seat in (self._asked if self.alone else self.people))

    def go_on(self) -> None:
        """Play an agent's bomb, close the window, or make an agent's move or a forced pass."""
        if self._coming:
            self._bomb_at(*self._coming)
        elif self.window:
            self.window, self._has_waited, self.turn = None, True, self.turn + 1
            if self.dialogue.is_lead(self.game.state):
                self._asked, self.laid_at = {}, self.turn
        else:
            state, began = self.game.state, time.monotonic()
            action = self.game.choice_of(self._agent) if self._agent else self.env.notation.decline
            if not self._has_one_move:
                self._think_time[int(state.current_player)] = time.monotonic() - began
            self._make([self.game.step(state, Move(action))])

    def play(self, seat: int, line: str) -> None:
        """Make a person's typed move, or raise with the reason why it cannot be made."""
        steps = steps_in(line, self.dialogue, self.own_turn(seat))
        self._give_way(len(self.game.steps))
        self._make(steps)

    def bomb(self, seat: int, action: int) -> None:
        """Play one of the bombs from `bombs_of`."""
        if action not in (bombs := self._bombs(seat)):
            raise TichujaxError("that bomb cannot be played now")
        self._give_way(place := bombs[action][0])
        self._bomb_at(place, action)

    def declare(self, seat: int) -> None:
        """Make a person's declaration. It leaves the turn alone, and so crosses nobody's move."""
        self.game.steps.append(declaration_of(seat, self.dialogue, self.game.state))

    def can_skip(self) -> bool:
        """Return whether agents play on alone, since every person has gone out or folded."""
        state, names = self.game.state, self.dialogue.names
        hands = (state.scene((p + 1) % len(names), names).seats[p].cards for p in self.people)
        return not (self._skips or self.round.over or any(hands))

    def skip(self) -> None:
        if not self.can_skip():
            raise TichujaxError("there is nothing to skip")
        self._skips = True

    def can_undo(self) -> bool:
        """Return whether a lone person has a move to take back in the round on the table."""
        place = self.game.last_decision(self.people[0]) if self.alone else None
        return place is not None and place >= len(self.game.steps) - len(self.round.steps)

    def undo(self) -> None:
        if not self.can_undo():
            among_people = "there is no undo among people"
            raise TichujaxError("you have no move to take back" if self.alone else among_people)
        self.game.undo(self.people[0])
        was_bomb, self._skips = self._is_aside, False
        self._make([])
        if self.window and not was_bomb:
            self.window, self._asked = None, {}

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

    def _give_way(self, place: int) -> None:
        """Play an agent's bomb that is due before this step, and refuse the person's move."""
        if self._coming and self._coming[0] < place:
            self.go_on()
            raise TichujaxError("another seat was ahead of you")

    def _bomb_at(self, place: int, action: int) -> None:
        later, self.game.steps[place:] = self.game.steps[place:], []
        self.game.steps += self._declarations(later, self.game.state)
        self._make([self.game.step(self.game.state, Move(action))])

    def _declarations(self, steps: Sequence[Step], state: State) -> list[Step]:
        """Return the declarations among these steps, made anew from another state."""
        made: list[Step] = []
        for step in steps:
            if step.move.action == self.env.declaration:
                made.append(declaration_of(step.seat, self.dialogue, state))
                state = made[-1].after
        return made

    def _make(self, steps: Sequence[Step]) -> None:
        self.game.steps += steps
        self._has_waited, self.turn = False, self.turn + 1
        if not steps or steps[-1].move.action != self.env.notation.decline:
            self.laid_at = self.turn
        self._skips &= not self.round.over
        self._settle()

    def _settle(self) -> None:
        """Decline all questions out of turn, note who may yet bomb, and open any window."""
        game, decline = self.game, self.env.notation.decline
        self._asked, self._coming = {}, None
        while game.steps and is_declined(self.env, game.steps[-1]):  # after an undo or a restart
            game.steps.pop()
        while self._is_aside:
            if self._agent is None:
                self._asked.setdefault(int(game.state.current_player), []).append(len(game.steps))
            elif (action := game.choice_of(out_of_turn(self._agent))) != decline:
                self._coming = self._coming or (len(game.steps), action)
            game.steps.append(game.step(game.state, Move(decline)))
        last = None if self.round.over else self._last_move()
        self.window = last if last and self.dialogue.last_chances(*last) else None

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
