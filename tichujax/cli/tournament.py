"""`tichujax tournament A B C ...`: all pairs on the same duplicate deals."""

from collections.abc import Sequence
from dataclasses import dataclass

from tyro.conf import Positional

from tichujax import load_agent, make
from tichujax.arena import report, tournament
from tichujax.cli.terminal import parse, say
from tichujax.compute.devices import use_a_device_for_each_core
from tichujax.support import storage
from tichujax.support.errors import TichujaxError, printable


@dataclass(frozen=True)
class Flags:
    """Play all pairs on the same deals; print and save the scores and how each agent plays."""

    agents: Positional[tuple[str, ...]]
    """Each is random, rule, pretrained, a run's folder, a weights file, or module:name."""
    game: str = "tichu"
    """The game's id and options, such as wizard:players=5,round=3."""
    deals: int = 5000
    """How many duplicate deals each pair plays."""
    seed: int = 0
    """Picks the deals."""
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
    agents = {name: load_agent(name, env) for name in flags.agents}
    out = storage.folder_for_results(flags.out, report.FILES, flags.overwrite)

    standings = tournament(
        env, agents, flags.deals, flags.seed, lambda a, b: say(f"{a} against {b} ...")
    )
    print(report.as_text(env, standings))
    out = storage.made(out, "tournament")
    report.save(standings, out)
    print(f"\nsaved {', '.join(report.FILES)} in {printable(out)}")
