"""The table at which one person plays with agents and players, and resumes a record."""

import dataclasses
import itertools
import os
import random
import re
import secrets
import shlex
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from typing import Any, Self

from tichujax.agents import Agent
from tichujax.arena.players.loading import (
    available,
    check_player,
    listed,
    load_player,
    stand_in_notice,
)
from tichujax.arena.players.player import Player
from tichujax.arena.players.program import TIME_LIMIT, Program
from tichujax.core import Env, State, make
from tichujax.core.dialogue import Dialogue
from tichujax.core.history import inner_game
from tichujax.core.notation import quote
from tichujax.pictures.scene import counted, seat_names
from tichujax.play import console
from tichujax.play.coach import Coach
from tichujax.play.console import Screen, observed
from tichujax.play.live import LiveGame, steps_of
from tichujax.play.opinion import check_resample
from tichujax.play.steps import declaration_of, is_aside, legal_actions, may_declare, steps_in
from tichujax.play.story import Sheet, Story
from tichujax.records.record import Record, noted
from tichujax.support.errors import TichujaxError, printable
from tichujax.support.settings import check_seed

_BUILT_IN = re.compile(r"(random|rule|pretrained(-v[0-9]{1,3})?)(\+search)?")


Name = str | os.PathLike[str]  # as `load_player` takes it
Other = Agent | Player | Name


class Table:
    """A game in which the others move until it is the person's turn. It displays their view.

    `opponents` takes every other seat but that of `partner`; a list has one for each of those, in
    the order of the seats. The adviser gives the hints. Without a seed, the deal is new each time.
    Where the game has no pretrained agent, the rule agent stands in, or else the random one.
    `time_limit` is for programs given by name, and `on_wait` is told of what will take a while. A
    `Record` in place of the game goes on where it ends; see `resume`.
    """

    def __init__(
        self,
        env: Env | str | Record,
        opponents: Other | Sequence[Other] = "pretrained",
        partner: Other | None = None,
        *,
        seat: int = 0,
        seed: int | None = None,
        adviser: Agent | Name = "pretrained",
        name: str = "person",
        time_limit: float = TIME_LIMIT,
        on_wait: Callable[[str], None] | None = None,
    ) -> None:
        if seed is not None:
            check_seed(seed)
        self.seed = secrets.randbelow(10**6) if seed is None else int(seed)
        past = steps_of(with_later_deals(env, self.seed)) if isinstance(env, Record) else None
        self.env = env = make(env.env if isinstance(env, Record) else env)
        self.seat = int(env._checked_seat(seat))
        names = ["You" if other == seat else "" for other in range(env.num_players)]
        self._dialogue = inner_game(env).notation.dialogue(seat_names(names, env.num_players))

        asked = _by_seat(env, self.seat, opponents, partner)
        others = {other: available(who, env) for other, who in asked.items()}
        self._adviser = available(adviser, env)
        self._has_stand_in = self._adviser is not adviser and env.supplies("resample")
        self._has_stand_in |= any(others[other] is not asked[other] for other in asked)
        seats = range(env.num_players)
        self._titles = [_title(others[s]) if s in others else str(name) for s in seats]

        load = partial(load_player, env=env, time_limit=time_limit)
        self._load: Callable[..., Agent | Player] = cache(load)
        occupants = [self._occupant(others[s]) if s in others else None for s in seats]
        self._game = LiveGame(env, occupants, self.seed, on_wait, past)
        self._sheet = Sheet(self._dialogue)
        self._waits = False  # whether the others stop while the person may declare out of turn
        self._passed: State | None = None  # the latest stop from which the person has gone on
        self._told = self._game.last_decision(self.seat) or 0  # how many steps are no longer news
        self._game.advance()

    @classmethod
    def resume(
        cls,
        record: Record,
        opponents: Other | Sequence[Other] | None = None,
        partner: Other | None = None,
        **options: Any,
    ) -> Self:
        """Go on with a recorded game, by default with its seat, name, seed and agents.

        Only built-in agents are taken from a record. For any other, give `opponents`.
        """
        if not isinstance(record, Record):
            raise TichujaxError(f"resume takes one Record, not {type(record).__name__}")
        env = record.env
        options.setdefault("seat", noted(record.notes, "person", env.num_players) or 0)
        options.setdefault("seed", noted(record.notes, "seed", 2**32))
        seat = int(env._checked_seat(options["seat"]))
        if record.players:
            options.setdefault("name", record.players[seat])
        if opponents is None:
            opponents = built_in_agents(record, _free_seats(env, seat, partner))
        return cls(record, opponents, partner, **options)

    @property
    def state(self) -> State:
        """Return the whole state, which holds the others' cards too."""
        return self._game.state_in(self.env)

    @property
    def moves(self) -> list[str]:
        """Return the person's legal moves, of which a finished game has none."""
        return [self._dialogue.label(self._game.state, action) for action in self._legal_actions()]

    @property
    def record(self) -> Record:
        """Return the record of the game so far."""
        return self._game.record(self._titles, {"person": self.seat, "seed": self.seed})

    def play(self, text: str) -> Self:
        """Make a typed move, or with "#3" the third of `moves`, and let the others answer.

        A refusal is a `TichujaxError` that says why, and changes nothing. After "wait", the others
        stop before each play for as long as the person may call out of turn, and "" lets them on.
        """
        self._move(text)
        self._game.advance(self._is_stopped)
        return self

    def undo(self) -> Self:
        """Take back the person's last move, and all that came after it."""
        self._game.undo(self.seat)
        self._told = self._game.last_decision(self.seat) or 0
        return self

    def tricks(self) -> str:
        """Return the round so far as text, as the person has seen it."""
        return Story(self._dialogue, self.seat).text(self._game.rounds[-1].steps)

    def sheet(self) -> str:
        """Return the score sheet as text: each finished round's points, and their sum."""
        return self._sheet.text(self._game.rounds)

    def hint(self, points: bool = False) -> str:
        """Return the adviser's move, from what the person knows, with any probabilities.

        With `points` the coach says what each of its likeliest moves is worth.
        """
        self._check_turn()
        check_resample(self.env, "a hint")
        self._game.wait_for("compiling the hints")
        if points:
            coach = Coach(self.env, self._loaded_adviser)
            return coach.weigh(self._game.state_in(coach.search.env), self._dialogue).spelled()
        opinion = self._game.opinion_of(self._loaded_adviser)
        return opinion.spelled(partial(self._dialogue.label, self._game.state))

    def run(self, on_change: Callable[[], None] = lambda: None) -> None:
        """Ask for moves in the terminal or the notebook, until the end or until "quit".

        `on_change` is called after each of the person's moves and before each new screen.
        """
        game, on_wait, display = self._game, self._game.on_wait, console.display()

        def refresh() -> None:
            game.advance(self._is_stopped)
            on_change()
            display(self._screen())

        game.on_wait = on_wait or console.announce
        try:
            refresh()
            while not game.state.terminated:
                stop = self._is_stopped() and f"{self.moves[0].capitalize()}? Enter for no"
                line = console.prompt(stop or self._dialogue.ask(game.state))
                if line.strip().lower() in ("quit", "exit"):
                    return
                try:
                    if not self._obey(line):
                        continue
                except TichujaxError as refusal:
                    reason = printable(refusal)
                    print(f"{reason[:1].upper()}{reason[1:]}.")
                    continue
                on_change()
                refresh()
        finally:
            game.on_wait = on_wait

    def close(self) -> None:
        """Close the players and end the programs, as the end of the game does."""
        self._game.close()

    def _obey(self, line: str) -> bool:
        """Carry out a typed command or move, and return whether a new screen is due."""
        match command := line.strip().lower():
            case "help" | "?":
                print(f"{self._dialogue.guide}\n{console.COMMANDS}")
            case "list" | "moves":
                print(self._screen().menu(whole=True))
            case "hint" | "weigh":
                print(f"Hint: {printable(self.hint(points=command == 'weigh'))}")
            case "tricks":
                print(self.tricks())
            case "score":
                print(self.sheet())
            case "table":
                return True
            case "undo":
                self.undo()
                return True
            case _:
                self._move(line)
                return True
        return False

    def _move(self, text: str) -> None:
        game, line = self._game, str(text).strip().lower().rstrip("!")
        if line == "wait" and game.env.declaration >= 0:
            self._waits = not self._waits
            return
        game.wait_for("compiling the rules")
        if not self._is_stopped():
            self._check_turn()
            steps = steps_in(text, self._dialogue, game.state)
        elif line in ("#1", "yes", "y", self.moves[0]):
            steps = [declaration_of(self.seat, self._dialogue, game.state)]
        elif line in ("", "no", "n"):
            steps, self._passed = [], game.state
        else:
            raise TichujaxError(f"it is not your turn: type {self.moves[0]}, or nothing to go on")
        self._told = len(game.steps)
        game.steps += steps

    def _is_stopped(self) -> bool:
        """Return whether another seat's play waits for the person, who may declare before it."""
        env, state = self._game.env, self._game.state
        if not self._waits or state is self._passed or state.current_player == self.seat:
            return False
        states = state, *(step.before for step in self._game.rounds[-1].steps)
        has_begun = any(map(self._dialogue.is_lead, states))
        return has_begun and may_declare(env, state, self.seat) and not is_aside(env, state)

    def _legal_actions(self) -> list[int]:
        state = self._game.state
        if self._is_stopped():
            return [self._game.env.declaration]
        due = not state.terminated and state.current_player == self.seat
        return legal_actions(self._game.env, state) if due else []

    def _check_turn(self) -> None:
        if self._game.state.terminated:
            raise TichujaxError("the game is over")
        if self._is_stopped():
            raise TichujaxError("it is not your turn")
        if self._game.state.current_player != self.seat:
            self._game.advance()
            raise TichujaxError("the others were interrupted and have now moved: look again")

    def _occupant(self, other: Other) -> Agent | Player:
        if isinstance(other, str | os.PathLike):
            return self._load(other)
        check_player(other)
        return other

    @cached_property
    def _loaded_adviser(self) -> Agent:
        given = self._adviser
        adviser = self._load(given) if isinstance(given, str | os.PathLike) else given
        if not isinstance(adviser, Agent):
            raise TichujaxError(f"the adviser must be an agent or the name of one, not {adviser!r}")
        return adviser

    def _screen(self) -> Screen:
        game, state, names = self._game, self._game.state, self._dialogue.names
        has_moved = any(step.seat == self.seat for step in game.steps)
        news = [stand_in_notice(self.env)] if self._has_stand_in and not has_moved else []
        in_parts = len(self.env.part_names) > 1
        explains = in_parts or type(self._dialogue).summary is not Dialogue.summary
        endings = {x.steps[-1]: x for x in game.rounds if x.over} if explains else {}
        for step in game.steps[self._told :]:
            lines = self._dialogue.tell(*step, self.seat)
            own = step.seat == self.seat and step.move.action != game.env.declaration
            if own and lines and len(legal_actions(game.env, step.before)) == 1:
                lines[0] += " (forced)"
            summary = self._dialogue.summary(endings[step].steps) if step in endings else []
            news += [line for line in lines if line not in summary] + summary
            if step in endings and in_parts:
                news += self._sheet.text_of_round(endings[step]).splitlines()
        if state.terminated and type(self._dialogue).tell is Dialogue.tell:  # it tells no score
            points = (f"{name} {x:+g}" for name, x in zip(names, game.returns + 0, strict=True))
            news.append(f"Result: {', '.join(points)}")
        knowledge = () if state.has_picture else observed(game.env, state, self.seat)
        return Screen(news, state.scene(self.seat, names), self.moves, knowledge)

    def __repr__(self) -> str:
        return self._screen().text()

    def _repr_html_(self) -> str:
        return self._screen().html()


def _free_seats(env: Env, person: int, partner: Other | None) -> list[int]:
    """Return the seats that the opponents fill."""
    team = next(row for row in env.seatings if row[person])
    if partner is not None and team.sum() == 1:
        raise TichujaxError(f"{env.id} has no fixed partners")
    others = (seat for seat in range(env.num_players) if seat != person)
    return [seat for seat in others if partner is None or not team[seat]]


def _by_seat(
    env: Env, person: int, opponents: Other | Sequence[Other], partner: Other | None
) -> dict[int, Other]:
    free = _free_seats(env, person, partner)
    allies = (seat for seat in range(env.num_players) if seat not in (person, *free))
    friends = {} if partner is None else dict.fromkeys(allies, partner)
    rivals = listed(opponents)
    if len(rivals) not in (1, len(free)):
        raise TichujaxError(
            f"{counted(len(free), 'seat')} to fill: name one opponent for all, or one for each, "
            f"not {len(rivals)}"
        )
    return friends | dict(zip(free, itertools.cycle(rivals)))


def _title(other: Other) -> str:
    """Return the name under which an agent or a player appears in the record."""
    if isinstance(other, Program):
        return f"cmd:{shlex.join(other.command)}"
    return os.fspath(other) if isinstance(other, str | os.PathLike) else type(other).__name__


def built_in_agents(record: Record, seats: list[int]) -> list[str]:
    """Return the recorded agents of these seats, and refuse any that is not built in.

    So nothing that a record names is ever run, imported or opened.
    """
    names = [record.players[seat] if record.players else "pretrained" for seat in seats]
    for seat, name in zip(seats, names, strict=True):
        if not _BUILT_IN.fullmatch(name):
            raise TichujaxError(
                f"the record has {quote(name)} in seat {seat}, which is no built-in agent: "
                "name the opponents yourself"
            )
    return names


def with_later_deals(record: Record, seed: int) -> Record:
    """Give a match the key for its later deals, drawn from the seed, if the record has none.

    A log holds no key, and without one every match would go on with the same deals.
    """
    if not record.env.has_rounds or not record.rounds or "key" in record.rounds[-1].deal:
        return record
    *earlier, last = record.rounds
    generator = random.Random(f"{seed} {len(earlier)}")
    deal = {**last.deal, "key": [generator.getrandbits(32) for _ in range(2)]}
    try:
        record.env.notation.read_deal(deal)
    except TichujaxError:  # this game's deals take no key
        return record
    return dataclasses.replace(record, rounds=(*earlier, dataclasses.replace(last, deal=deal)))
