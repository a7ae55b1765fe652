"""A person at a table with agents."""

import os
import secrets
from functools import cached_property, partial
from html import escape
from typing import Any, Self

import jax
import numpy as np

from tichujax.agents import Agent, load_agent
from tichujax.core import Env
from tichujax.core.dialogue import Move
from tichujax.pictures import svg
from tichujax.pictures.scene import seat_names
from tichujax.play import console
from tichujax.play.history import Step, rounds_of, take_step
from tichujax.play.opinion import (
    available,
    legal_actions,
    legal_choice,
    opinion_of,
    stand_in_notice,
)
from tichujax.records import Record
from tichujax.support.errors import TichujaxError, printable
from tichujax.support.settings import check_seed

Player = Agent | str | os.PathLike[str]  # an agent, or what `load_agent` takes

_LONGEST_LINE = 200


class Table:
    """The agents play until it is the person's turn. It displays itself from their seat.

    The partner is by default the opponents' agent, and the adviser gives the hints.
    Without a seed, the deal is new each time. Where the game has no pretrained agent, the rule
    agent stands in.
    """

    def __init__(
        self,
        env: Env,
        opponents: Player = "pretrained",
        partner: Player | None = None,
        *,
        seat: int = 0,
        seed: int | None = None,
        adviser: Player = "pretrained",
        name: str = "person",
    ) -> None:
        if seed is not None:
            check_seed(seed)
        self.env, self.seat = env, int(env._checked_seat(seat))
        self.seed = secrets.randbelow(10**6) if seed is None else int(seed)
        names = ["You" if other == seat else "" for other in range(env.num_players)]
        self._dialogue = env.notation.dialogue(seat_names(names, env.num_players))
        asked = opponents, partner, adviser
        opponents, self._adviser = available(opponents, env), available(adviser, env)
        partner = available(partner, env)
        self._has_stand_in = (opponents, partner, self._adviser) != asked

        team = next(row for row in env.seatings if row[seat])
        if partner is not None and team.sum() == 1:
            raise TichujaxError(f"{env.id} has no fixed partners")
        rival = self._load(opponents), _title(opponents)
        friend = rival if partner is None else (self._load(partner), _title(partner))
        self._agents, self._titles = zip(*(friend if own else rival for own in team), strict=True)
        self._name = str(name)

        deal_key, self._key = jax.random.split(jax.random.key(np.uint32(self.seed)))
        self._start = jax.device_get(env.reset(deal_key))
        self._steps: list[Step] = []  # all else follows from these, so an interrupt breaks nothing
        self._told = 0  # how many of them are no longer news
        self._let_others_move()

    @property
    def state(self) -> Any:
        """The whole state, which holds the others' cards too."""
        return self._steps[-1].after if self._steps else self._start

    @property
    def moves(self) -> list[str]:
        """The person's legal moves; none once the game is over."""
        return [self._dialogue.label(self.state, action) for action in self._legal_actions()]

    @property
    def record(self) -> Record:
        """The game so far."""
        players = tuple(self._name if s == self.seat else t for s, t in enumerate(self._titles))
        rounds = tuple(rounds_of(self.env, self._start, self._steps))
        notes = {"person": self.seat, "seed": self.seed}
        return Record(self.env, rounds, players, notes, finished=bool(self.state.terminated))

    def play(self, text: str) -> Self:
        """Make a typed move, or with "#3" the third of `moves`, and let the agents answer.

        A refusal is a `TichujaxError` that says why, and changes nothing.
        """
        self._check_turn()
        steps, state = [], self.state
        for move in self._read(text):
            steps.append(take_step(self.env, state, move))
            if steps[-1].after.illegal:
                raise TichujaxError(self._dialogue.refuse(state, move))
            state = steps[-1].after
        self._told = len(self._steps)
        self._steps += steps
        self._let_others_move()
        return self

    def hint(self) -> str:
        """The adviser's move, from what the person knows, with its probabilities if it has any."""
        self._check_turn()
        opinion = opinion_of(self._loaded_adviser, self.env, self.state)
        return opinion.spelled(partial(self._dialogue.label, self.state))

    def run(self) -> None:
        """Ask for moves in the terminal or the notebook, until the end or until "quit"."""
        self._let_others_move()
        console.converse(self, self._dialogue)

    def _read(self, text: str) -> list[Move]:
        if not isinstance(text, str) or len(text) > _LONGEST_LINE:
            raise TichujaxError(f"a move is a line of text, of up to {_LONGEST_LINE} characters")
        text, notation = text.strip(), self.env.notation
        if text.startswith("#"):
            numbered = {str(n): action for n, action in enumerate(self._legal_actions(), 1)}
            if (number := text[1:].strip()) not in numbered:
                raise TichujaxError(f"the list runs from #1 to #{len(numbered)}")
            return [Move(numbered[number])]
        if text:
            return self._dialogue.read(self.state, text)
        if not notation.is_aside(self.state):
            raise TichujaxError("type a move, or help")
        return [Move(notation.decline)]

    def _legal_actions(self) -> list[int]:
        due = not self.state.terminated and self.state.current_player == self.seat
        return legal_actions(self.env, self.state) if due else []

    def _check_turn(self) -> None:
        if self.state.terminated:
            raise TichujaxError("the game is over")
        if self.state.current_player != self.seat:
            self._let_others_move()
            raise TichujaxError("the others were interrupted and have now moved: look again")

    def _let_others_move(self) -> None:
        """A person who can only pass is not asked."""
        while not (state := self.state).terminated:
            seat, action = int(state.current_player), self.env.notation.decline
            if seat != self.seat:
                key = jax.random.fold_in(self._key, len(self._steps))
                choice = self._agents[seat].act(key, jax.device_put(state))
                action = legal_choice(self.env, state, choice, f"the agent in seat {seat}")
            elif self._legal_actions() != [action]:
                return
            self._steps.append(take_step(self.env, state, Move(action)))

    def _load(self, player: Player) -> Agent:
        if isinstance(player, str | os.PathLike):
            return load_agent(player, self.env)
        if not isinstance(player, Agent):
            raise TichujaxError(f"{player!r} is neither an agent nor the name of one")
        return player

    @cached_property
    def _loaded_adviser(self) -> Agent:
        return self._load(self._adviser)

    def _view(self) -> console.View:
        has_moved = any(step.before.current_player == self.seat for step in self._steps)
        news = [stand_in_notice(self.env)] if self._has_stand_in and not has_moved else []
        for step in self._steps[self._told :]:
            lines = self._dialogue.tell(*step, self.seat)
            own = step.before.current_player == self.seat
            if own and lines and len(legal_actions(self.env, step.before)) == 1:
                lines[0] += " (forced)"
            news += lines
        return console.View(news, self.state.scene(self.seat, self._dialogue.names), self.moves)

    def __repr__(self) -> str:
        return self._view().text()

    def _repr_html_(self) -> str:
        view = self._view()
        words = [*map(printable, view.news), "", view.menu()]
        return (
            '<div style="display:flex;flex-wrap:wrap;gap:0 16px;align-items:flex-start">'
            f'{svg.single(view.scene)}<pre style="white-space:pre-wrap;margin:8px 0">'
            + escape("\n".join(words).strip("\n"))
            + "</pre></div>"
        )


def _title(player: Player) -> str:
    return os.fspath(player) if isinstance(player, str | os.PathLike) else type(player).__name__
