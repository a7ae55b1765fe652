"""All tables of a server, and which seat a link leads to."""

import re
from functools import partial
from typing import Any

from tichujax.play.web import limits
from tichujax.play.web.folder import Folder
from tichujax.play.web.host import Host, random_source
from tichujax.play.web.menu import Menu
from tichujax.play.web.plan import Plan, plan_of
from tichujax.play.web.rehearsal import Rehearsals
from tichujax.play.web.room import Room
from tichujax.support.errors import TichujaxError

_LINK = re.compile(r"([0-9a-f]{12})-([0-9a-f]{32})")


class Lobby:
    """With a `seed`, every table gets the same deals. Links never follow from it."""

    def __init__(self, menu: Menu, folder: Folder, seed: int | None = None) -> None:
        self.menu, self._folder, self._seed = menu, folder, seed
        self.rehearsals = Rehearsals(menu)
        self._rooms: dict[str, Room] = {}

    def new_table(self, order: Any) -> str:
        """The host's link."""
        plan = plan_of(order, self.menu, random_source(self._seed).getrandbits(32))
        if self._folder.count() >= limits.STORED_TABLES:
            raise TichujaxError(f"the server's folder is full, at {limits.STORED_TABLES:,} tables")
        try:
            self._folder.save_plan(plan)
        except OSError as error:
            raise TichujaxError(f"the server cannot save a table: {error.strerror}") from None
        return plan.link(plan.host)

    def find(self, link: str) -> tuple[Room, int]:
        """The room, which is opened from the folder if need be, and the place in it."""
        table, secret = match.groups() if (match := _LINK.fullmatch(link)) else ("", "")
        room = self._rooms.get(table)
        plan = room.plan if room else self._folder.plan(table) if table else None
        if plan is None or (place := plan.place_with(secret)) is None:
            raise TichujaxError("this link leads to no seat")
        if room is None or room.has_failed:
            room = self._rooms[table] = self._open(self._folder.plan(table) or plan)
        return room, place

    def _open(self, plan: Plan) -> Room:
        if plan.game not in self.menu.games:
            raise TichujaxError(f"this server was not started with the game {plan.game}")
        if len(self._rooms) >= limits.OPEN_TABLES:
            idle = next((table for table, room in self._rooms.items() if room.is_idle), None)
            if idle is None:
                raise TichujaxError(f"{limits.OPEN_TABLES} tables are in play: try again later")
            self._rooms.pop(idle).close()
        host = partial(Host, plan, self.menu, self._folder, self._seed)
        return Room(plan, self.rehearsals.before(plan), host)
