"""Who sits where at a table, and all else that outlasts one of its games."""

import dataclasses
import json
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tichujax.play.web import fields
from tichujax.play.web.menu import Menu
from tichujax.records import Record
from tichujax.records.jsonl import from_json, to_json
from tichujax.support.errors import TichujaxError
from tichujax.support.storage import check_version, write_whole

_AGENTS_NAMES = ("Ada", "Ben", "Cleo", "Dev", "Eli", "Fay")
FORMAT = 1


class Pace(NamedTuple):
    """In seconds."""

    move: float  # that a move stays in view before an agent makes the next
    window: float  # in which people may play out of turn


PACES = {
    "slow": Pace(1.7, 4.0),
    "normal": Pace(0.95, 2.0),
    "quick": Pace(0.4, 1.2),
    "instant": Pace(0.0, 0.6),
}


@dataclass
class Place:
    """A person's or an agent's. Its seat changes from game to game, as the deal moves on."""

    name: str  # empty, until a person gives one
    agent: str | None = None
    secret: str | None = None  # a person's link ends with it


@dataclass
class TableConfig:
    id: str
    game: str
    places: list[Place]
    host: int  # a place
    pace: str
    seed: int  # of the agents' choices, not of the deals
    number: int = 0  # how many games came before this one
    earlier: list[list[float]] = field(default_factory=list)  # their points, by place

    @property
    def is_solitary(self) -> bool:
        return sum(not place.agent for place in self.places) == 1

    @property
    def names(self) -> list[str]:
        """By seat."""
        places = map(self.place_of, range(len(self.places)))
        return [
            self.places[n].name or ("You" if self.is_solitary else f"Player {n + 1}")
            for n in places
        ]

    def seat_of(self, place: int) -> int:
        return (place - self.number) % len(self.places)

    def place_of(self, seat: int) -> int:
        return (seat + self.number) % len(self.places)

    def link(self, place: int) -> str:
        return f"{self.id}-{self.places[place].secret}"

    def place_with(self, secret: str) -> int | None:
        for number, place in enumerate(self.places):
            if place.secret and secrets.compare_digest(place.secret, secret):
                return number
        return None


def config_from(order: Any, menu: Menu, seed: int) -> TableConfig:
    """From what a page asks for."""
    game = fields.one_of(order, "game", menu.games)
    wanted, count = fields.field(order, "places", list), menu.games[game].num_players
    if len(wanted) != count:
        raise TichujaxError(f"{game} has {count} seats, not {len(wanted)}")
    places = [_place(number, wish, menu.agents[game]) for number, wish in enumerate(wanted)]
    host = fields.field(order, "host", int)
    if host not in range(count) or places[host].agent:
        raise TichujaxError("the host must have a person's seat")
    return TableConfig(
        secrets.token_hex(6), game, places, host, fields.one_of(order, "pace", PACES), seed
    )


def _place(number: int, wish: Any, agents: list[str]) -> Place:
    if isinstance(wish, dict) and "agent" in wish:
        name = _AGENTS_NAMES[number % len(_AGENTS_NAMES)]
        return Place(name, fields.one_of(wish, "agent", agents))
    return Place(fields.name_in(wish), secret=secrets.token_hex(16))


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self._configs = path, path / ".tables"

    def count(self) -> int:
        return sum(1 for _ in self._configs.glob("*.json"))

    def save_config(self, config: TableConfig) -> None:
        self._configs.mkdir(mode=0o700, exist_ok=True)
        text = json.dumps({"tichujax_table": FORMAT, **dataclasses.asdict(config)})
        write_whole(self._configs / f"{config.id}.json", text.encode())

    def config(self, table: str) -> TableConfig | None:
        if not (file := self._configs / f"{table}.json").exists():
            return None
        try:
            fields = json.loads(file.read_bytes())
            check_version(Path(file.name), fields.pop("tichujax_table"), FORMAT)
            return TableConfig(
                **fields | {"places": [Place(**place) for place in fields["places"]]}
            )
        except TichujaxError:
            raise
        except (ValueError, TypeError, LookupError, AttributeError):
            raise TichujaxError(f"the table's file {file.name} is damaged") from None

    def save_record(self, config: TableConfig, record: Record) -> None:
        write_whole(self._file(config, config.number), to_json(record).encode())

    def record(self, config: TableConfig) -> Record | None:
        """Of the table's latest game, if that has been dealt."""
        text = self.text(config, config.number)
        return from_json(text) if text else None

    def text(self, config: TableConfig, number: int) -> str:
        file = self._file(config, number)
        return file.read_text("utf-8-sig", "replace") if file.exists() else ""

    def _file(self, config: TableConfig, number: int) -> Path:
        return self.path / f"{config.game.partition(':')[0]}-{config.id}-{number + 1}.jsonl"
