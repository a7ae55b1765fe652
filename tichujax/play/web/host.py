"""Run a table from game to game: deal, handle each page's requests, and save after each."""

import dataclasses
import random
from collections.abc import Mapping
from typing import Any, NamedTuple

from tichujax.play.live import LiveGame, LiveRound, steps_of
from tichujax.play.web import limits
from tichujax.play.web.config import PACES, Folder, TableConfig
from tichujax.play.web.menu import Menu
from tichujax.play.web.session import Session, first_state
from tichujax.play.web.view import hint, readings, view_of
from tichujax.records import Record
from tichujax.records.jsonl import field_of, texts_of
from tichujax.support.errors import TichujaxError

_VERBS = ("check", "hint", "move", "bomb", "declare", "undo", "skip", "next", "pace", "name")


class Played(NamedTuple):
    """A finished round of a table, as one place may study it."""

    record: Record  # which ends with that round
    seat: int
    keeps_secrets: bool  # whether the other hands stay secret
    live: LiveRound | None  # None for an earlier game, which had only this round


class Host:
    """Runs one table, resuming from the folder's record. Only one thread at a time may use it."""

    def __init__(self, config: TableConfig, menu: Menu, folder: Folder, seed: int | None) -> None:
        self.config, self._menu, self._folder, self._seed = config, menu, folder, seed
        self.trouble = ""  # why the game is not saved
        record = folder.record(config)
        if record and record.env != menu.games[config.game]:
            raise TichujaxError(f"this table's record is not of {config.game}")
        self.session = self._new_session(record)
        self.save()

    @property
    def record(self) -> Record:
        config, session = self.config, self.session
        names = (config.places[config.place_of(s)].agent or x for s, x in enumerate(config.names))
        notes = {"person": session.people[0]} if session.alone else {}
        if not session.round.steps:  # the moves cannot tell that all have seen the last result
            notes["awaits_first_move"] = True
        return session.game.record(names, notes)

    def answer(self, place: int, request: Any) -> dict[str, Any] | None:
        """Handle a page's request. Return the reply to a query, or None after a command."""
        session, seat = self.session, self.config.seat_of(place)
        verb = limits.one_of(request, "do", _VERBS)
        if verb not in ("declare", "undo", "skip", "pace", "name"):
            earliest = session.laid_at if verb == "bomb" else session.turn  # a pass may cross it
            if not earliest <= field_of(request, "turn", int) <= session.turn:
                raise TichujaxError("the game has moved on")
        match verb:
            case "check":
                cards = texts_of(request, "cards")
                found = readings(session, seat, cards)
                return {"type": "readings", "turn": session.turn, "cards": cards, "found": found}
            case "hint":
                advice = hint(session, seat, self._menu.adviser(self.config.game))
                return {"type": "hint", "turn": session.turn, **advice}
            case "move":
                session.play(seat, field_of(request, "line", str))
            case "bomb":
                session.bomb(seat, field_of(request, "action", int))
            case "declare":
                session.declare(seat)
            case "undo":
                session.undo()
            case "skip":
                session.skip()
            case "next" if session.agree_to_go_on(seat):
                self._deal_again()
            case "pace" if place == self.config.host:
                self.config.pace = limits.one_of(request, "pace", PACES)
            case "pace":
                raise TichujaxError("only the host sets the pace")
            case "name" if name := limits.name_in(request):
                self.config.places[place].name = name
                session.name(self.config.names)
        self.save(config_too=verb in ("next", "pace", "name"))
        return None

    def go_on(self) -> None:
        self.session.go_on()
        self.save()

    def save(self, config_too: bool = False) -> None:
        """Save the record, and then the config. Until that counts a new game, it is dealt again."""
        try:
            self._folder.save_record(self.config, self.record)
            if config_too or self.trouble:
                self._folder.save_config(self.config)
            self.trouble = ""
        except OSError as error:
            self.trouble = f"The server cannot save this game: {error.strerror}"

    def finished_games(self) -> str:
        """Return the finished games as JSON lines. An unfinished one would show all hands."""
        if self.session.keeps_secrets:
            raise TichujaxError(
                "these records show the others' folded hands, so only the server has them"
            )
        count = self.config.number + bool(self.session.game.state.terminated)
        return "".join(self._folder.text(self.config, number) for number in range(count))

    def played(self, place: int, row: int) -> Played:
        """Return the round in this row of the score sheet."""
        config, earlier = self.config, len(self.config.earlier)
        if row not in range(earlier + sum(x.over for x in self.session.game.rounds)):
            raise TichujaxError("the coach looks only at rounds that are over")
        if row < earlier:
            config = dataclasses.replace(config, number=config.number - earlier + row)
            if not (record := self._folder.record(config)):
                raise TichujaxError("that game's record is gone")
        else:
            whole, count = self.record, row - earlier + 1
            finished = whole.finished and count == len(whole.rounds)
            record = dataclasses.replace(whole, rounds=whole.rounds[:count], finished=finished)
        record = dataclasses.replace(record, players=tuple(config.names))
        live = self.session.game.rounds[row - earlier] if row >= earlier else None
        return Played(record, config.seat_of(place), self.session.keeps_secrets, live)

    def view(self, place: int, present: Mapping[int, int]) -> dict[str, Any]:
        """Return all that this place's page is sent. `present` counts the open pages by place."""
        config, session = self.config, self.session
        over = bool(session.game.state.terminated)
        view, sheet = view_of(session, config.seat_of(place)), self._sheet()
        teams = session.dialogue.teams
        if all(view["seats"][x]["side"] == n for n, team in enumerate(teams) for x in team):
            for column, team in enumerate(sheet["columns"]):  # a team's colour moves with it
                for seat in team:
                    view["seats"][seat]["side"] = column
        for seat, shown in enumerate(view["seats"][: session.env.num_players]):  # not a dummy
            other = config.places[number := config.place_of(seat)]
            shown["agent"], shown["away"] = other.agent, not other.agent and number not in present
            shown["link"] = config.link(number) if shown["away"] and place == config.host else None
            shown["ready"] = bool(other.agent) or seat in session.ready
        return view | {
            "type": "view",
            "game": config.game,
            "name": config.places[place].name,
            "pages": present[place],
            "alone": session.alone,
            "hosting": place == config.host,
            "pace": {"name": config.pace, **PACES[config.pace]._asdict()},
            "undo": session.can_undo(),
            "skip": session.can_skip(),
            "over": over,
            "finished": 0 if session.keeps_secrets else config.number + over,
            "sheet": sheet,
            "trouble": self.trouble,
        }

    def _sheet(self) -> dict[str, Any]:
        """Return the score sheet. Its columns keep their order while the seats rotate.

        Its number, under which a page keeps the rounds' pars, is None at a table that gets none.
        """
        config, session, sheet = self.config, self.session, self.session.sheet
        teams = [sorted(map(config.place_of, team)) for team in session.dialogue.teams]
        order = sorted(range(len(teams)), key=teams.__getitem__)
        rows = [[row[teams[n][0]] for n in order] for row in config.earlier]
        rows += [[row[n] for n in order] for row in sheet.scores(session.game.rounds)]
        parts = sheet.parts(session.round) if session.round.over else {}
        return {
            "columns": [[config.seat_of(place) for place in teams[n]] for n in order],
            "number": None if session.keeps_secrets else config.number - len(config.earlier),
            "rows": rows,
            "total": sheet.total(rows),
            "parts": [[title, [row[n] for n in order]] for title, row in parts.items()],
        }

    def _deal_again(self) -> None:
        """Start the next game. Single rounds add up on the sheet, and a match starts a new one."""
        config, session = self.config, self.session
        if config.number + 1 >= limits.GAMES_AT_A_TABLE:
            raise TichujaxError(f"a table has up to {limits.GAMES_AT_A_TABLE} games: open another")
        first, *later = session.sheet.scores(session.game.rounds)
        columns = zip(session.dialogue.teams, first, strict=True)
        by_seat = {seat: points for team, points in columns for seat in team}
        row = [by_seat[config.seat_of(place)] for place in range(len(config.places))]
        earlier = [] if later or session.env.has_rounds else [*config.earlier, row]
        config.number, config.earlier = config.number + 1, earlier
        self.session = self._new_session(None)
        self.session.turn = session.turn + 1

    def _new_session(self, record: Record | None) -> Session:
        config, env = self.config, self._menu.games[self.config.game]
        places = (config.places[config.place_of(seat)] for seat in range(env.num_players))
        agents = [self._menu.agent(config.game, x.agent) if x.agent else None for x in places]
        past = steps_of(record) if record else (first_state(env, self._deal_bits()), [])
        game = LiveGame(env, agents, (config.seed + config.number) % 2**32, past=past)
        return Session(game, config.names, bool(record and "awaits_first_move" in record.notes))

    def _deal_bits(self) -> int:
        """Return 64 random bits. With a seed they depend only on the game's number."""
        generator = random_source(self._seed)
        return [generator.getrandbits(64) for _ in range(self.config.number + 1)][-1]


def random_source(seed: int | None) -> random.Random:
    return random.SystemRandom() if seed is None else random.Random(seed)
