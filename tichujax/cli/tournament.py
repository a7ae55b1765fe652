"""`tichujax tournament A B C ...`: all pairs on the same duplicate deals."""

from collections.abc import Sequence
from dataclasses import dataclass

from tyro.conf import Positional

from tichujax import make
from tichujax.arena import Stopped, report, tournament
from tichujax.arena.players.loading import load_side
from tichujax.cli.matches import MatchFlags, ending_programs, summary
from tichujax.cli.terminal import parse, say
from tichujax.compute.devices import use_a_device_for_each_core
from tichujax.support import folders, storage
from tichujax.support.errors import TichujaxError, printable


@dataclass(frozen=True)
class Flags(MatchFlags):
    """Play all pairs on the same deals; print and save the scores and how each agent plays."""

    agents: Positional[tuple[str, ...]]
    """Each is random, rule, pretrained, a run's folder, a weights file, module:name, or a program
    such as "cmd:node bot.js"; or a team, as in "rule & my_bots:Greedy"."""
    out: str | None = None
    """The folder for the CSV files and the heat map; by default a new one under runs/."""
    overwrite: bool = False
    """Replace results that are already in --out."""


def main(argv: Sequence[str]) -> None:
    flags = parse(Flags, argv, "tournament")
    use_a_device_for_each_core()
    env = make(flags.game)
    if twice := [name for name in flags.agents if flags.agents.count(name) > 1]:
        raise TichujaxError(f"{twice[0]} is entered twice")
    agents = {name: load_side(name, env, flags.time_limit) for name in flags.agents}
    if flags.out is not None:
        folders.recover(storage.named_folder(flags.out))
    out = storage.folder_for_results(flags.out, report.FILES, flags.overwrite)

    deals = flags.dealt(env)
    try:
        with ending_programs(*agents.values()):
            standings = tournament(env, agents, deals, flags.seed, _announce, tables=flags.tables)
    except Stopped as stop:
        for (a, b), result in stop.pairs.items():
            print(summary(env, a, b, result))
        raise
    print(report.as_text(env, standings))
    out = storage.made(out, "tournament")
    with folders.replacing(out) as draft:
        report.save(standings, draft)
    print(f"\nsaved {', '.join(report.FILES)} in {printable(out)}")


def _announce(a: str, b: str) -> None:
    say(f"{a} against {b} ...")
