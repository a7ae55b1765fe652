"""A table from game to game: it deals, takes each page's requests, and saves after each."""

import dataclasses
import random
from collections.abc import Collection
from typing import Any

from tichujax.play.live import LiveGame
from tichujax.play.rounds import steps_of
from tichujax.play.web import fields, help, limits
from tichujax.play.web.folder import Folder
from tichujax.play.web.menu import Menu
from tichujax.play.web.plan import PACES, Plan
from tichujax.play.web.rehearsal import first_state
from tichujax.play.web.sitting import Sitting
from tichujax.play.web.view import view_of
from tichujax.records import Record
from tichujax.support.errors import TichujaxError

_QUESTIONS = ("check", "hint")
_DEEDS = ("move", "undo", "next", "pace", "name")


class Host:
    """It goes on from the folder's record, if there is one. One thread at a time may use it."""

    def __init__(self, plan: Plan, menu: Menu, folder: Folder, seed: int | None) -> None:
        self.plan, self._menu, self._folder, self._seed = plan, menu, folder, seed
        self.trouble = ""  # why the game is not saved
        record = folder.record(plan)
        if record and record.env != menu.games[plan.game]:
            raise TichujaxError(f"this table's record is not of {plan.game}")
        self.sitting = self._sit_down(record)
        self.save()

    @property
    def record(self) -> Record:
        plan, sitting = self.plan, self.sitting
        names = (plan.places[plan.place_of(s)].agent or x for s, x in enumerate(plan.names))
        return sitting.game.record(names, {"person": sitting.people[0]} if sitting.alone else {})

    def answer(self, place: int, request: Any) -> dict[str, Any] | None:
        """The reply to a question, or None after a deed, which all are to see."""
        sitting, seat = self.sitting, self.plan.seat_of(place)
        wish = fields.one_of(request, "do", _QUESTIONS + _DEEDS)
        if wish not in ("pace", "name") and fields.field(request, "turn", int) != sitting.turn:
            raise TichujaxError("the game has moved on")
        match wish:
            case "check":
                cards = fields.texts(request, "cards")
                found = help.readings(sitting, seat, cards)
                return {"type": "readings", "turn": sitting.turn, "cards": cards, "found": found}
            case "hint":
                advice = help.hint(sitting, seat, self._menu.adviser(self.plan.game))
                return {"type": "hint", "turn": sitting.turn, **advice}
            case "move":
                sitting.play(seat, fields.field(request, "line", str))
            case "undo":
                sitting.undo()
            case "next" if sitting.agree_to_go_on(seat):
                self._deal_again()
            case "pace" if place == self.plan.host:
                self.plan.pace = fields.one_of(request, "pace", PACES)
            case "pace":
                raise TichujaxError("only the host sets the pace")
            case "name" if name := fields.name_in(request):
                self.plan.places[place].name = name
                sitting.name(self.plan.names)
        self.save(plan_too=wish in ("next", "pace", "name"))
        return None

    def go_on(self) -> None:
        self.sitting.go_on()
        self.save()

    def save(self, plan_too: bool = False) -> None:
        """The record comes first: until the plan counts a new game, that is dealt again."""
        try:
            self._folder.save_record(self.plan, self.record)
            if plan_too or self.trouble:
                self._folder.save_plan(self.plan)
            self.trouble = ""
        except OSError as error:
            self.trouble = f"The server cannot save this game: {error.strerror}"

    def finished_games(self) -> str:
        """As the lines of a file. The record of one that goes on holds the cards to come."""
        count = self.plan.number + bool(self.sitting.game.state.terminated)
        return "".join(self._folder.text(self.plan, number) for number in range(count))

    def played(self, place: int, row: int) -> tuple[Record, int]:
        """For a row of the sheet: a record that ends with that round, and the place's seat."""
        plan, earlier = self.plan, len(self.plan.earlier)
        if row not in range(earlier + sum(x.over for x in self.sitting.game.rounds)):
            raise TichujaxError("the coach looks only at rounds that are over")
        if row < earlier:
            plan = dataclasses.replace(plan, number=plan.number - earlier + row)
            if not (record := self._folder.record(plan)):
                raise TichujaxError("that game's record is gone")
        else:
            whole, count = self.record, row - earlier + 1
            finished = whole.finished and count == len(whole.rounds)
            record = dataclasses.replace(whole, rounds=whole.rounds[:count], finished=finished)
        return dataclasses.replace(record, players=tuple(plan.names)), plan.seat_of(place)

    def view(self, place: int, present: Collection[int]) -> dict[str, Any]:
        plan, sitting = self.plan, self.sitting
        view = view_of(sitting, plan.seat_of(place))
        for seat, shown in enumerate(view["seats"]):
            other = plan.places[number := plan.place_of(seat)]
            shown["agent"], shown["away"] = other.agent, not other.agent and number not in present
            shown["link"] = plan.link(number) if shown["away"] and place == plan.host else None
            shown["ready"] = bool(other.agent) or seat in sitting.ready
        return view | {
            "type": "view",
            "game": plan.game,
            "name": plan.places[place].name,
            "alone": sitting.alone,
            "hosting": place == plan.host,
            "pace": {"name": plan.pace, **PACES[plan.pace]._asdict()},
            "undo": sitting.can_undo(),
            "over": bool(sitting.game.state.terminated),
            "finished": plan.number + bool(sitting.game.state.terminated),
            "sheet": self._sheet(),
            "trouble": self.trouble,
        }

    def _sheet(self) -> dict[str, Any]:
        """Its columns keep their order while the seats move on."""
        plan, sitting, sheet = self.plan, self.sitting, self.sitting.sheet
        teams = [sorted(map(plan.place_of, team)) for team in sitting.dialogue.teams]
        order = sorted(range(len(teams)), key=teams.__getitem__)
        rows = [[row[teams[n][0]] for n in order] for row in plan.earlier]
        rows += [[row[n] for n in order] for row in sheet.scores(sitting.game.rounds)]
        parts = sheet.parts(sitting.round) if sitting.round.over else {}
        return {
            "columns": [[plan.seat_of(place) for place in teams[n]] for n in order],
            "rows": rows,
            "total": sheet.total(rows),
            "parts": [[title, [row[n] for n in order]] for title, row in parts.items()],
        }

    def _deal_again(self) -> None:
        """Games of one round add up on the sheet, and a match starts a new one."""
        plan, sitting = self.plan, self.sitting
        if plan.number + 1 >= limits.GAMES_AT_A_TABLE:
            raise TichujaxError(f"a table has up to {limits.GAMES_AT_A_TABLE} games: open another")
        first, *later = sitting.sheet.scores(sitting.game.rounds)
        columns = zip(sitting.dialogue.teams, first, strict=True)
        by_seat = {seat: points for team, points in columns for seat in team}
        row = [by_seat[plan.seat_of(place)] for place in range(len(plan.places))]
        earlier = [] if later or sitting.env.has_rounds else [*plan.earlier, row]
        plan.number, plan.earlier = plan.number + 1, earlier
        self.sitting = self._sit_down(None)
        self.sitting.turn = sitting.turn + 1

    def _sit_down(self, record: Record | None) -> Sitting:
        plan, env = self.plan, self._menu.games[self.plan.game]
        places = (plan.places[plan.place_of(seat)] for seat in range(env.num_players))
        agents = [self._menu.agent(plan.game, x.agent) if x.agent else None for x in places]
        past = steps_of(record) if record else (first_state(env, self._deal_bits()), [])
        game = LiveGame(env, agents, (plan.seed + plan.number) % 2**32, past=past)
        return Sitting(game, plan.names)

    def _deal_bits(self) -> int:
        """With a seed, a deal depends only on the game's number, so a restart changes nothing."""
        generator = random_source(self._seed)
        return [generator.getrandbits(64) for _ in range(self.plan.number + 1)][-1]


def random_source(seed: int | None) -> random.Random:
    return random.SystemRandom() if seed is None else random.Random(seed)
