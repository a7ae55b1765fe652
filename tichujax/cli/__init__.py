"""The `tichujax` command: the table of its subcommands, and its help. Neither imports JAX."""

import pkgutil
import sys
from collections.abc import Sequence

from tichujax import __version__, catalog
from tichujax.cli.terminal import choose, run_guarded

# Under each heading of the help: each command's function in this package, and its summary.
_COMMANDS = {
    "training": {
        "train": ("train:main", "train an agent with PPO, DQN or another learner"),
        "transitions": ("transitions:main", "save an agent's games as arrays for offline RL"),
        "belief": ("search:run_belief", "train or measure a model of the hidden cards, for search"),
    },
    "measuring an agent's strength": {
        "eval": ("matches:run_eval", "play two agents against each other on duplicate deals"),
        "tournament": ("matches:run_tournament", "play several agents against each other in pairs"),
        "benchmark": ("matches:run_benchmark", "score an agent against fixed opponents and deals"),
        "search": ("search:run_search", "measure what search adds to an agent, and its time cost"),
        "exploit": ("exploit:main", "train PPO against an agent, to estimate its exploitability"),
    },
    "solving poker and other small games": {
        "solve": ("solve:run_solve", "find an equilibrium of a small game or a hold'em endgame"),
        "exploitability": (
            "solve:run_exploitability",
            "compute an agent's exact exploitability, in a small game only",
        ),
        "lbr": ("lbr:main", "bound a hold'em agent's exploitability by local best response"),
    },
    "playing": {
        "play": ("play:main", "play with and against agents in the terminal"),
        "serve": ("serve:main", "play with agents and friends in the browser"),
        "review": ("coach:run_review", "show where an agent disagrees with a recorded game"),
        "advise": ("coach:run_advise", "rank your moves in a position from a real game of Tichu"),
    },
    "game logs": {
        "replay": ("logs:run_replay", "check logs against the engine, or show them as a web page"),
        "convert": ("logs:run_convert", "convert logs and records from one format to another"),
    },
    "measuring this machine's speed": {
        "bench": ("bench:main", "time the environment, in steps a second"),
    },
    "reproducing papers": catalog.PAPERS,
}
_USAGE = """usage: tichujax COMMAND [FLAGS]

Card games in JAX. Each command has its own --help.

flags:
  --import MODULE   first import a module or .py file that registers games or networks
  --no-cache        neither read nor write the cache of compiled programs
  --version         print the version of tichujax"""


def main(argv: Sequence[str] | None = None) -> None:
    """Run a command line, which by default is that of this process."""
    run_guarded(lambda: _run(list(sys.argv[1:] if argv is None else argv)))


def _run(argv: list[str]) -> None:
    if argv[:1] == ["--version"]:
        print(__version__)
        return
    if argv[:1] in ([], ["-h"], ["--help"]):
        print(_help())
        sys.exit(0)
    commands = {name: entry for group in _COMMANDS.values() for name, entry in group.items()}
    summaries = {name: summary for name, (_, summary) in commands.items()}
    name, rest = choose(summaries, argv, "", "Card games in JAX.")
    if name in catalog.PAPERS:
        pkgutil.resolve_name(f"{__name__}.papers:main")(name, rest)
    else:
        pkgutil.resolve_name(f"{__name__}.{commands[name][0]}")(rest)


def _help() -> str:
    lines = [_USAGE]
    for heading, group in _COMMANDS.items():
        lines.append(f"\n{heading}:")
        lines += [f"  {name:18}{summary}" for name, (_, summary) in group.items()]
    return "\n".join(lines)
