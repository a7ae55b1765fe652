"""`tichujax play`: play with and against agents in the terminal."""

import collections
import contextlib
import itertools
import shlex
import signal
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tichujax import load_agent, make, records
from tichujax.arena.players.loading import names_in
from tichujax.arena.players.program import TIME_LIMIT
from tichujax.cli.terminal import parse
from tichujax.play import Table
from tichujax.play.console import announce
from tichujax.support.errors import TichujaxError, printable
from tichujax.support.signals import on_stop


@dataclass(frozen=True)
class Flags:
    """Play in the terminal. The game is saved as a record, however it ends."""

    game: str | None = None
    """The game's id and options, such as tichu_match, doppelkopf or wizard:players=5. The default
    is tichu."""
    resume: str | None = None
    """Continue the last game in this record or log, in the same seat and with the same built-in
    agents."""
    opponents: str | None = None
    """The agent in the other seats: random, rule, pretrained, a run's folder, a weights file,
    module:name, or a program such as "cmd:node bot.js". To name one for each seat in order, write
    "rule & random & rule". The default is pretrained."""
    partner: str | None = None
    """The agent in your partner's seat, if --opponents should not play there too."""
    adviser: str = "pretrained"
    """The agent that gives hints."""
    seat: int | None = None
    """The seat in which you play. The default is 0."""
    seed: int | None = None
    """The seed of the deals. By default each game has new cards."""
    name: str | None = None
    """Your name in the record. The default is person."""
    out: str | None = None
    """A new .jsonl or .tch file for the record. The default is tichu-1.jsonl, or the next free
    number."""
    time_limit: float = TIME_LIMIT
    """How many seconds an external program has for each answer."""


def main(argv: Sequence[str]) -> None:
    flags = parse(Flags, argv, "play")
    record = _to_resume(flags)
    env = record.env if record else make("tichu" if flags.game is None else flags.game)
    records.check_destination(_free_name(env.id) if flags.out is None else flags.out, env)
    if sys.stdin.isatty():
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401  (it gives `input` the arrow keys and a history)
    announce("loading the agents")
    adviser = "pretrained" if flags.adviser == "pretrained" else load_agent(flags.adviser, env)
    given = {
        "opponents": None if flags.opponents is None else names_in(flags.opponents),
        **{name: getattr(flags, name) for name in ("partner", "seat", "seed", "name")},
    }
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    options |= {"adviser": adviser, "time_limit": flags.time_limit, "on_wait": announce}
    table, file = None, _GameFile(flags.out)
    with on_stop(signal.SIG_IGN, hang_up=True):  # No signal may interrupt the saving.
        try:
            # SIGTERM or a closed terminal ends the game as Ctrl-C does.
            with on_stop(signal.default_int_handler, hang_up=True):
                table = Table.resume(record, **options) if record else Table(env, **options)
                print(f"You have seat {table.seat} in {env.full_id}, seed {table.seed}. Try: help")
                table.run(on_change=partial(file.autosave, table))
        finally:
            if table:
                with contextlib.closing(table):
                    with contextlib.suppress(OSError):
                        announce("saving")
                    _save(table.record, file)


def _to_resume(flags: Flags) -> records.Record | None:
    """Return the unfinished game that --resume names, or None without that flag."""
    if flags.resume is None:
        return None
    if flags.game is not None:
        raise TichujaxError("--resume takes the game from its file, so leave out --game")
    announce("reading the record")
    last = collections.deque(records.load(flags.resume), maxlen=1)
    if not last or last[0].finished:
        raise TichujaxError(f"{flags.resume} does not end with a game that can go on")
    return last[0]


class _GameFile:
    """The file that holds the game: `out` if that can take it, and otherwise a numbered one."""

    def __init__(self, out: str | None) -> None:
        self.out = out
        self._written: str | None = None

    def autosave(self, table: Table) -> None:
        """Save the game so far, so that even a killed process loses no move."""
        holds_any_game = ".jsonl" in Path((self.out or "").lower()).suffixes[-2:]
        try:
            self.save(table.record, self.out if holds_any_game else None)
        except (TichujaxError, OSError) as error:
            print(f"The game is not saved: {printable(error)}")

    def save(self, record: records.Record, out: str | None) -> tuple[str, str]:
        """Return the file's name, and why that is not `out`. Only our own file is replaced."""
        trouble, earlier = "", self._written
        if out is not None:
            try:
                records.save(out, record, overwrite=out == earlier)
            except (TichujaxError, OSError) as error:  # A log cannot hold half a round, say.
                trouble, out = f"Not saved as {printable(out)}: {printable(error)}\n", None
        if out is None:
            out = earlier if earlier and earlier != self.out else _free_name(record.env.id)
            records.save(out, record, overwrite=out == earlier)
        self._written = out
        if earlier and earlier not in (out, self.out):
            Path(earlier).unlink(missing_ok=True)
        return out, trouble


def _save(record: records.Record, file: _GameFile) -> None:
    """Save the record, under a new name if `out` fails. Print last, as the terminal may be gone."""
    out, trouble = file.save(record, file.out)
    shown = printable(shlex.quote(out))
    advice = ""
    if record.env.supplies("resample"):
        advice += f" To go through it: tichujax review {shown}"
    if not record.finished:
        advice += f"\nTo go on with it: tichujax play --resume {shown}"
    print(f"\n{trouble}Saved as {shown}.{advice}")


def _free_name(game: str) -> str:
    names = (f"{game}-{number}.jsonl" for number in itertools.count(1))
    return next(name for name in names if not Path(name).exists())
