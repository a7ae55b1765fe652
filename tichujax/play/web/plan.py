"""Who sits where at a table, and all else that outlasts one of its games."""

import secrets
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tichujax.play.web import fields
from tichujax.play.web.menu import Menu
from tichujax.support.errors import TichujaxError

_AGENTS_NAMES = ("Ada", "Ben", "Cleo", "Dev", "Eli", "Fay")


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
class Plan:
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


def plan_of(order: Any, menu: Menu, seed: int) -> Plan:
    """From what a page asks for."""
    game = fields.one_of(order, "game", menu.games)
    wanted, count = fields.field(order, "places", list), menu.games[game].num_players
    if len(wanted) != count:
        raise TichujaxError(f"{game} has {count} seats, not {len(wanted)}")
    places = [_place(number, wish, menu.agents[game]) for number, wish in enumerate(wanted)]
    host = fields.field(order, "host", int)
    if host not in range(count) or places[host].agent:
        raise TichujaxError("the host must have a person's seat")
    return Plan(secrets.token_hex(6), game, places, host, fields.one_of(order, "pace", PACES), seed)


def _place(number: int, wish: Any, agents: list[str]) -> Place:
    if isinstance(wish, dict) and "agent" in wish:
        name = _AGENTS_NAMES[number % len(_AGENTS_NAMES)]
        return Place(name, fields.one_of(wish, "agent", agents))
    return Place(fields.name_in(wish), secret=secrets.token_hex(16))
