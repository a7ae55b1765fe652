"""The `tichujax` command. Each subcommand is a module with a `main(argv)`."""

import importlib
import sys
from collections.abc import Sequence

from tichujax import __version__
from tichujax.cli.terminal import fail, run_guarded

_COMMANDS = {
    "train": "train an agent",
    "eval": "play two agents against each other on duplicate deals",
    "tournament": "play all pairs of some agents, and compare how they play",
    "play": "play a round or a match with and against agents",
    "review": "show where an agent would have played otherwise in a log or record",
    "search": "measure what search adds to an agent, against its thinking time",
    "thesis": "train and compare the four agents of the thesis",
    "wizard-paper": "repeat the Wizard paper's comparison of bid estimators, and add PPO",
    "doppelkopf-paper": "fit the Doppelkopf paper's linear agent, and play PPO against it",
    "bench": "time the environment",
    "replay": "check game logs and records against the engine, or make a web page of them",
    "convert": "turn game logs into records, or records into logs",
}


def main(argv: Sequence[str] | None = None) -> None:
    command, *rest = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if command in ("-h", "--help"):
        print("usage: tichujax COMMAND [--help]\n")
        print("\n".join(f"  {name:18}{about}" for name, about in _COMMANDS.items()))
    elif command == "--version":
        print(__version__)
    elif command in _COMMANDS:
        module = f"tichujax.cli.{command.replace('-', '_')}"
        run_guarded(lambda: importlib.import_module(module).main(rest))
    else:
        fail(f"unknown command {command!r}; choose from {', '.join(_COMMANDS)}")
