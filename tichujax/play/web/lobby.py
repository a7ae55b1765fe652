"""The open tables of a server: each one's clock and pages, and the warm-up that they wait for."""

import asyncio
import contextlib
import json
import logging
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from tichujax.core import Env
from tichujax.play.live import LiveGame
from tichujax.play.steps import legal_actions, steps_in
from tichujax.play.web import limits
from tichujax.play.web.config import PACES, Folder, TableConfig, config_from
from tichujax.play.web.host import Host, random_source
from tichujax.play.web.menu import Menu
from tichujax.play.web.session import Session, first_state, out_of_turn
from tichujax.play.web.view import view_of
from tichujax.support.errors import TichujaxError

# A view's delay is rounded up to a multiple of this many seconds, so that it does not reveal the
# milliseconds spent on a question out of turn. Among people the margin is wider.
BEAT, BEAT_AMONG_PEOPLE = 0.02, 0.1

_BACKLOG = 50  # messages, after which a page counts as gone
_PING = '{"do":"ping"}'
_LINK = re.compile(r"([0-9a-f]{12})-([0-9a-f]{32})")
_MOST_MOVES = 300


class Job(NamedTuple):
    """Compilation that a table waits for, under the title that its pages show meanwhile."""

    title: str
    done: Future[None]


class Page:
    """A browser tab's queue of outgoing messages. None in the queue closes the connection."""

    def __init__(self, place: int) -> None:
        self.place, self.outbox = place, asyncio.Queue[str | None]()
        self.view: dict[str, Any] | None = None  # the latest view that it was sent

    def send(self, message: dict[str, Any]) -> None:
        behind = self.outbox.qsize() >= _BACKLOG
        self.outbox.put_nowait(None if behind else json.dumps(message, separators=(",", ":")))


class Room:
    """One open table. Its clock stops while a person is away, so nobody misses a move."""

    def __init__(
        self, config: TableConfig, jobs: Sequence[Job], open_table: Callable[[], Host]
    ) -> None:
        self.config, self.pages = config, list[Page]()
        self.host: Host | None = None
        self._lock, self._changed, self._opened = asyncio.Lock(), asyncio.Event(), asyncio.Event()
        self._notice: dict[str, Any] = {}  # while there is no host: the progress, or why not
        self._turn, self._since = -1, 0.0  # the latest turn that was sent, and when
        self._due: float | None = None
        self._task = asyncio.create_task(self._run(jobs, open_table))

    async def enter(self, page: Page) -> None:
        if len(same := [x for x in self.pages if x.place == page.place]) >= limits.PAGES_AT_A_SEAT:
            same[0].send({"type": "closed", "reason": "this seat is open in too many other pages"})
            same[0].outbox.put_nowait(None)
            self.pages.remove(same[0])
        self.pages.append(page)
        if self._notice:
            page.send(self._notice)
        await self._opened.wait()
        if self.host:
            await self._work(lambda: None, restart=not same)

    async def leave(self, page: Page) -> None:
        if page in self.pages:
            self.pages.remove(page)
            if self.host:
                await self._work(lambda: None)

    async def hear(self, page: Page, text: str) -> None:
        if text == _PING:  # answered at once, even while an agent thinks
            page.send({"type": "pong"})
        elif host := self.host:
            await self._work(lambda: host.answer(page.place, limits.parsed(text)), page)

    async def ask(self, question: Callable[[Host], Any]) -> Any:
        """Call a function on the host between two changes, and return its result."""
        await self._opened.wait()
        if not self.host:
            raise TichujaxError(self._notice["reason"])
        async with self._lock:
            return await asyncio.to_thread(question, self.host)

    @property
    def is_idle(self) -> bool:
        return not self.pages and not self._lock.locked() and self._opened.is_set()

    @property
    def has_failed(self) -> bool:
        return self._task.done()

    def close(self) -> None:
        self._task.cancel()

    async def _run(self, jobs: Sequence[Job], open_table: Callable[[], Host]) -> None:
        try:
            for number, job in enumerate(jobs):
                if not job.done.done():
                    self._tell_all({"type": "busy", "work": job.title, "share": number / len(jobs)})
                await asyncio.shield(asyncio.wrap_future(job.done))  # other tables may wait too
            self.host, self._notice = await asyncio.to_thread(open_table), {}
            self._opened.set()
            await self._keep_time(self.host)
        except Exception as error:
            if not (known := isinstance(error, TichujaxError)):
                logging.getLogger(__name__).exception("table %s has failed", self.config.id)
            self.host, reason = None, str(error) if known else "the server has failed at this table"
            self._tell_all({"type": "closed", "reason": reason})
            self._opened.set()

    async def _keep_time(self, host: Host) -> None:
        """Make the next automatic move whenever its pause has run out."""

        def go_on(turn: int) -> None:
            if host.session.turn == turn:  # a person may have been quicker
                host.go_on()

        while True:
            self._changed.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout_at(self._due):
                    await self._changed.wait()
            if not self._changed.is_set():
                await self._work(partial(go_on, self._turn))

    async def _work(
        self, change: Callable[[], Any], asker: Page | None = None, restart: bool = False
    ) -> None:
        """Make a change in a thread, and then send the reply, or else the views that changed."""
        # A page that closes meanwhile must not unlock the table under that thread.
        await asyncio.shield(self._locked_work(change, asker, restart))

    async def _locked_work(
        self, change: Callable[[], Any], asker: Page | None, restart: bool
    ) -> None:
        async with self._lock:
            now, present = asyncio.get_running_loop().time, Counter(x.place for x in self.pages)
            began, host = now(), self.host
            if host is None:
                return
            reply, views, pause = await asyncio.to_thread(
                self._outcome, host, change, asker, present
            )
            if views is not None:
                beat = BEAT if host.session.alone else BEAT_AMONG_PEOPLE
                await asyncio.sleep(began + beat * math.ceil((now() - began) / beat) - now())
            if asker and reply:
                asker.send(reply)
            if views is None:
                return
            if restart or host.session.turn != self._turn:
                self._turn, self._since = host.session.turn, now()
            for page in self.pages:
                if (view := views.get(page.place)) and (view != page.view or page is asker):
                    page.view = view
                    page.send(view)
            self._due = None if pause is None else self._since + pause
            self._changed.set()

    def _outcome(
        self, host: Host, change: Callable[[], Any], asker: Page | None, present: Counter[int]
    ) -> tuple[Any, dict[int, Any] | None, float | None]:
        """Make a change, and return the reply, any new views by place, and the next pause."""
        turn = host.session.turn
        try:
            reply = change()
        except TichujaxError as refusal:
            if asker is None:
                raise
            reply = {"type": "refusal", "reason": str(refusal)}
            if host.session.turn != turn:
                host.save()
        if reply and host.session.turn == turn:
            return reply, None, None
        all_here = len(present) == len(host.session.people)
        pause = host.session.pause(PACES[host.config.pace]) if all_here else None
        return reply, {place: host.view(place, present) for place in present}, pause

    def _tell_all(self, notice: dict[str, Any]) -> None:
        self._notice = notice
        for page in self.pages:
            page.send(notice)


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
    _game(menu.games[game]).opinion_of(menu.adviser(game))
