"""`tichujax benchmark AGENT ...`: a game's protocol, as tables for a paper."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from tyro.conf import Positional

from tichujax import __version__, make
from tichujax.arena import Result, benchmark, report
from tichujax.arena.ladder import entered
from tichujax.arena.results import as_json
from tichujax.cli.matches import ending_programs, score
from tichujax.cli.terminal import parse, say
from tichujax.compute.devices import use_a_device_for_each_core
from tichujax.support.errors import TichujaxError


@dataclass(frozen=True)
class Flags:
    """Play fixed deals against a ladder of frozen opponents, and print tables for a paper."""

    agents: Positional[tuple[str, ...]]
    """Each is a run's folder, a weights file, pretrained, module:name, or a program such as
    "cmd:node bot.js". Several count as seeds of one method."""
    game: str = "tichu"
    """The game's id and options. Tichu, wizard, doppelkopf and doudizhu_simple have protocols of
    their own."""
    deals: int | None = None
    """Play so many deals for each figure, for a quick look. The tables then say so."""
    json: bool = False
    """Print one JSON object, with each agent's own figures too."""
    latex: bool = False
    """Print LaTeX tables, for the booktabs package."""


def main(argv: Sequence[str]) -> None:
    flags = parse(Flags, argv, "benchmark")
    if flags.json and flags.latex:
        raise TichujaxError("give --json or --latex, not both")
    use_a_device_for_each_core()
    env = make(flags.game)
    agents = entered(flags.agents, env)

    def tell(pairing: str, result: Result) -> None:
        say(f"{pairing}: {score(env, result)}")

    with ending_programs(list(agents.values())):
        card = benchmark(env, agents, flags.deals, tell)
    if flags.json:
        print(json.dumps({"tichujax": __version__} | as_json(card)))
    else:
        print((report.as_latex if flags.latex else report.as_markdown)(env, card))
