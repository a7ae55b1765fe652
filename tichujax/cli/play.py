"""`tichujax play`: a person with and against agents and players."""

import contextlib
import itertools
import shlex
import signal
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tichujax import load_agent, make, records
from tichujax.cli.terminal import parse
from tichujax.play import Table
from tichujax.play.console import announce
from tichujax.play.loading import names_in
from tichujax.play.program import TIME_LIMIT
from tichujax.support.errors import TichujaxError, printable
from tichujax.support.signals import on_stop


@dataclass(frozen=True)
class Flags:
    """Play in the terminal. The game is saved as a record, however it ends."""

    game: str = "tichu"
    """The game's id and options, such as tichu_match, doppelkopf or wizard:players=5."""
    opponents: str = "pretrained"
    """One of random, rule, pretrained, a run's folder, a weights file, module:name, and a program
    such as "cmd:node bot.js"; or one for each seat in order, as in "rule & random & rule"."""
    partner: str | None = None
    """Your partner, if it is not among --opponents."""
    adviser: str = "pretrained"
    """The agent that gives hints."""
    seat: int = 0
    """Where you sit."""
    seed: int | None = None
    """The same seed deals the same cards; by default the deal is new."""
    name: str = "person"
    """Your name in the record."""
    out: str | None = None
    """A new file for the record, .jsonl or .tch; by default tichu-1.jsonl, or the next number."""
    time_limit: float = TIME_LIMIT
    """The seconds that a program has for each answer."""


def main(argv: Sequence[str]) -> None:
    flags = parse(Flags, argv, "play")
    env = make(flags.game)
    records.check_destination(_free_name(env.id) if flags.out is None else flags.out, env)
    if sys.stdin.isatty():
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401  (it gives `input` the arrow keys and a history)
    announce("loading the agents")
    adviser = "pretrained" if flags.adviser == "pretrained" else load_agent(flags.adviser, env)
    table = None
    with on_stop(signal.SIG_IGN, hang_up=True):  # while saving
        try:
            # A kill or a closed terminal is a Ctrl-C.
            with on_stop(signal.default_int_handler, hang_up=True):
                table = Table(
                    env,
                    names_in(flags.opponents),
                    flags.partner,
                    seat=flags.seat,
                    seed=flags.seed,
                    adviser=adviser,
                    name=flags.name,
                    time_limit=flags.time_limit,
                    on_wait=announce,
                )
                print(f"You have seat {table.seat} in {env.full_id}, seed {table.seed}. Try: help")
                table.run()
        finally:
            if table:
                with contextlib.closing(table):
                    with contextlib.suppress(OSError):
                        announce("saving")
                    _keep(table.record, flags.out)


def _keep(record: records.Record, out: str | None) -> None:
    """Save first and speak then, since the terminal may be gone."""
    trouble = ""
    if out is not None:
        try:
            records.save(out, record)
        except (TichujaxError, OSError) as error:  # a log cannot hold half a round, for one
            trouble, out = f"Not saved as {printable(out)}: {printable(error)}\n", None
    if out is None:
        records.save(out := _free_name(record.env.id), record)
    shown = printable(shlex.quote(out))
    advice = f" To go through it: tichujax review {shown}" * record.env.supplies("resample")
    print(f"\n{trouble}Saved as {shown}.{advice}")


def _free_name(game: str) -> str:
    names = (f"{game}-{number}.jsonl" for number in itertools.count(1))
    return next(name for name in names if not Path(name).exists())
