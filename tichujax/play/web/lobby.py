"""All tables of a server, and the warm-up that compiles what each of them will need."""

import re
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from tichujax.agents.base import game_for
from tichujax.core import Env
from tichujax.play.live import LiveGame
from tichujax.play.opinion import opinion_of
from tichujax.play.steps import legal_actions, steps_in
from tichujax.play.web import limits
from tichujax.play.web.config import Folder, TableConfig, config_from
from tichujax.play.web.host import Host, random_source
from tichujax.play.web.menu import Menu
from tichujax.play.web.room import Job, Room
from tichujax.play.web.session import Session, first_state, out_of_turn
from tichujax.play.web.view import view_of
from tichujax.support.errors import TichujaxError

_LINK = re.compile(r"([0-9a-f]{12})-([0-9a-f]{32})")
_MOST_MOVES = 300


class Lobby:
    """Opens tables and finds seats. A `seed` fixes every table's deals, but never its links."""

    def __init__(self, menu: Menu, folder: Folder, seed: int | None = None) -> None:
        self.menu, self._folder, self._seed = menu, folder, seed
        self.warm_up = WarmUp(menu)
        self._rooms: dict[str, Room] = {}

    def new_table(self, request: Any) -> str:
        """Store the table that a page asks for, and return the host's link."""
        config = config_from(request, self.menu, random_source(self._seed).getrandbits(32))
        if self._folder.count() >= limits.STORED_TABLES:
            raise TichujaxError(f"the server's folder is full, at {limits.STORED_TABLES:,} tables")
        try:
            self._folder.save_config(config)
        except OSError as error:
            raise TichujaxError(f"the server cannot save a table: {error.strerror}") from None
        return config.link(config.host)

    def find(self, link: str) -> tuple[Room, int]:
        """Return a link's room and its place there, opening the room from the folder if need be."""
        table, secret = match.groups() if (match := _LINK.fullmatch(link)) else ("", "")
        room = self._rooms.get(table)
        config = room.config if room else self._folder.config(table) if table else None
        if config is None or (place := config.place_with(secret)) is None:
            raise TichujaxError("this link leads to no seat")
        if room is None or room.has_failed:
            room = self._rooms[table] = self._open(self._folder.config(table) or config)
        return room, place

    def _open(self, config: TableConfig) -> Room:
        if config.game not in self.menu.games:
            raise TichujaxError(f"this server was not started with the game {config.game}")
        if len(self._rooms) >= limits.OPEN_TABLES:
            idle = next((table for table, room in self._rooms.items() if room.is_idle), None)
            if idle is None:
                raise TichujaxError(f"{limits.OPEN_TABLES} tables are in play: try again later")
            self._rooms.pop(idle).close()
        host = partial(Host, config, self.menu, self._folder, self._seed)
        return Room(config, self.warm_up.before(config), host)


class WarmUp:
    """Compiles rules, agents and hints by playing unseen, each once, in a thread of its own."""

    def __init__(self, menu: Menu) -> None:
        self._menu, self._thread = menu, ThreadPoolExecutor(1)
        self._started: dict[tuple[Any, ...], Future[None]] = {}

    def before(self, config: TableConfig) -> list[Job]:
        """Start this table's jobs, and return those that it has to wait for before it deals."""
        agents = dict.fromkeys(place.agent for place in config.places if place.agent)
        jobs = [Job("Compiling the rules", self._once(_rules, config.game))]
        jobs += [
            Job(f"Compiling the {x} agent", self._once(_agent, config.game, x)) for x in agents
        ]
        if config.is_solitary and self._menu.has_coach(config.game):
            self._once(_hints, config.game)
        return jobs

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _once(self, compile_: Callable[..., None], *names: str) -> Future[None]:
        if (key := (compile_, *names)) not in self._started:
            self._started[key] = self._thread.submit(compile_, self._menu, *names)
        return self._started[key]


def _game(env: Env) -> LiveGame:
    return LiveGame(env, [None] * env.num_players, 0, past=(first_state(env, 0), []))


def _rules(menu: Menu, game: str) -> None:
    """Play one round, which compiles every function that a table calls."""
    session = Session(_game(env := menu.games[game]), [])
    for _ in range(_MOST_MOVES):
        state = session.game.state
        choices = view_of(session, seat := int(state.current_player))["choices"]
        if session.round.over:
            session.sheet.parts(session.round)
            break
        if choices and (amount := choices["amount"]):
            steps_in(f"{amount['words']} {amount['least']}", session.dialogue, state)
        if session.window:
            session.go_on()
        else:
            session.play(seat, f"#{len(legal_actions(env, state))}")
    session.game.record([], {})


def _agent(menu: Menu, game: str, name: str) -> None:
    agent, live = menu.agent(game, name), _game(menu.games[game])
    live.choice_of(agent)
    live.choice_of(out_of_turn(agent))


def _hints(menu: Menu, game: str) -> None:
    env = game_for(adviser := menu.adviser(game), menu.games[game])
    opinion_of(adviser, env, _game(menu.games[game]).state_in(env))
