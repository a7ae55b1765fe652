"""A table's settings and seating, which outlast its games, and the folder that stores them."""

import dataclasses
import json
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tichujax.play.web import limits
from tichujax.play.web.menu import Menu
from tichujax.records import Record
from tichujax.records.jsonl import field_of, from_json, to_json
from tichujax.support.errors import TichujaxError
from tichujax.support.storage import check_version, write_whole

_AGENTS_NAMES = ("Ada", "Ben", "Cleo", "Dev", "Eli", "Fay", "Gus", "Hana", "Ivo", "Jo")
FORMAT = 1


class Pace(NamedTuple):
    """How long the table waits, in seconds."""

    move: float  # how long a move stays in view before an agent makes the next
    window: float  # how long people have to bomb before an opponent takes a trick


PACES = {
    "slow": Pace(1.7, 4.0),
    "normal": Pace(0.95, 2.0),
    "quick": Pace(0.4, 1.2),
    "instant": Pace(0.0, 0.6),
}


@dataclass
class Place:
    """A person or an agent at a table. Its seat changes from game to game, as the deal moves."""

    name: str  # empty, until a person gives one
    agent: str | None = None
    secret: str | None = None  # a person's link ends with it


@dataclass
class TableConfig:
    """All that a table keeps between its games. The field names are stored."""

    id: str
    game: str
    places: list[Place]
    host: int  # the place of the person who opened the table
    pace: str
    seed: int  # for the agents' choices, not for the deals
    number: int = 0  # how many games came before this one
    earlier: list[list[float]] = field(default_factory=list)  # their points, by place

    @property
    def is_solitary(self) -> bool:
        """Return whether there is only one person at the table."""
        return sum(not place.agent for place in self.places) == 1

    @property
    def names(self) -> list[str]:
        """Return the names by seat. Each place has its own, which it keeps from deal to deal."""
        unnamed = "You" if self.is_solitary else "Player {}"
        given = [place.name or unnamed.format(n) for n, place in enumerate(self.places, 1)]
        spare, names = (x for x in _AGENTS_NAMES if x not in given), dict[int, str]()
        for n in sorted(range(len(given)), key=lambda n: bool(self.places[n].agent)):
            name = given[n]
            if name.casefold() in map(str.casefold, names.values()):  # people come first
                name = next(spare, name) if self.places[n].agent else f"{n + 1}. {name}"
            names[n] = name
        return [names[self.place_of(seat)] for seat in range(len(names))]

    def seat_of(self, place: int) -> int:
        return (place - self.number) % len(self.places)

    def place_of(self, seat: int) -> int:
        return (seat + self.number) % len(self.places)

    def link(self, place: int) -> str:
        return f"{self.id}-{self.places[place].secret}"

    def place_with(self, secret: str) -> int | None:
        """Return the place whose link ends with this secret, if there is one."""
        for number, place in enumerate(self.places):
            if place.secret and secrets.compare_digest(place.secret, secret):
                return number
        return None


def config_from(request: Any, menu: Menu, seed: int) -> TableConfig:
    """Validate a page's request for a new table, and return the table's config."""
    game = limits.one_of(request, "game", menu.games)
    wanted, count = field_of(request, "places", list), menu.games[game].num_players
    if len(wanted) != count:
        raise TichujaxError(f"{game} has {count} seats, not {len(wanted)}")
    places = [
        _place(number, wanted_place, menu.agents[game])
        for number, wanted_place in enumerate(wanted)
    ]
    host = field_of(request, "host", int)
    if host not in range(count) or places[host].agent:
        raise TichujaxError("the host must have a person's seat")
    return TableConfig(
        secrets.token_hex(6), game, places, host, limits.one_of(request, "pace", PACES), seed
    )


def _place(number: int, wanted_place: Any, agents: list[str]) -> Place:
    if isinstance(wanted_place, dict) and "agent" in wanted_place:
        name = _AGENTS_NAMES[number % len(_AGENTS_NAMES)]
        return Place(name, limits.one_of(wanted_place, "agent", agents))
    return Place(limits.name_in(wanted_place), secret=secrets.token_hex(16))


class Folder:
    """A server's folder: a record for each game, and in `.tables` each table's config."""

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
        """Return the record of the table's latest game, if that has been dealt."""
        text = self.text(config, config.number)
        return from_json(text) if text else None

    def text(self, config: TableConfig, number: int) -> str:
        file = self._file(config, number)
        return file.read_text("utf-8-sig", "replace") if file.exists() else ""

    def _file(self, config: TableConfig, number: int) -> Path:
        return self.path / f"{config.game.partition(':')[0]}-{config.id}-{number + 1}.jsonl"
