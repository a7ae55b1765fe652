"""The `tichujax` command. Each subcommand is a module with a `main(argv)`."""

import importlib
import sys
from collections.abc import Sequence

from tichujax import __version__
from tichujax.cli.terminal import choose, run_guarded

_COMMANDS = {
    "train": "train an agent",
    "eval": "play two agents against each other on duplicate deals",
    "tournament": "play all pairs of some agents, and compare how they play",
    "exploit": "train a best response to an agent, and report its lead",
    "transitions": "save an agent's games as arrays for offline learning",
    "benchmark": "score agents against a ladder of frozen opponents, in tables for a paper",
    "play": "play a round or a match with and against agents",
    "serve": "open a card table in the browser, with friends and a coach",
    "review": "show where an agent would have played otherwise in a game, and what that cost",
    "advise": "weigh your choices in a position from a real game of Tichu",
    "search": "measure what search adds to an agent, against its thinking time",
    "solve": "find an equilibrium of a small game",
    "exploitability": "compute what a best response wins from an agent, in a small game",
    "lbr": "measure what a local best response wins from an agent in heads-up hold'em",
    "belief": "learn where the hidden cards tend to be, for search, or measure a belief",
    "thesis": "train and compare the four agents of the thesis",
    "wizard-paper": "repeat the Wizard paper's comparison of bid estimators, and add PPO",
    "doppelkopf-paper": "fit the Doppelkopf paper's linear agent, and play PPO against it",
    "doudizhu-paper": "train DouZero and DeltaDou, and set them beside the published scores",
    "deepstack-paper": "train DeepStack's value networks, and measure its re-solving exactly",
    "libratus-paper": "train Libratus's blueprints, and measure what safe solving adds",
    "pluribus-paper": "train Pluribus's blueprints, and measure what search adds",
    "bench": "time the environment",
    "replay": "check game logs and records against the engine, or make a web page of them",
    "convert": "turn game logs into records, or records into logs",
}


def main(argv: Sequence[str] | None = None) -> None:
    run_guarded(lambda: _run(list(sys.argv[1:] if argv is None else argv)))


def _run(argv: list[str]) -> None:
    if argv[:1] == ["--version"]:
        print(__version__)
        return
    about = "Card games in JAX. Each command has its own --help, and --version gives the version."
    command, rest = choose(_COMMANDS, argv, "", about)
    importlib.import_module(f"tichujax.cli.{command.replace('-', '_')}").main(rest)
