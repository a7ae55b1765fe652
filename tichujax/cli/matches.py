"""`tichujax eval`, `tournament` and `benchmark`: agents against each other on duplicate deals."""

import contextlib
import json
import signal
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from rich.console import Console
from tyro.conf import Positional

from tichujax import Agent, Env, __version__, make, records
from tichujax.arena import Breakdown, Result, Stopped, benchmark, breakdown, report, tournament
from tichujax.arena.deals import Given, check_deals, recorded
from tichujax.arena.ladder import entered
from tichujax.arena.players import Player, Program
from tichujax.arena.players.loading import load_side, names_in
from tichujax.arena.players.program import TIME_LIMIT
from tichujax.arena.results import Games, as_json, joined
from tichujax.arena.tables import members_by_seat
from tichujax.cli.terminal import parse, say
from tichujax.compute.devices import use_a_device_for_each_core
from tichujax.pictures.scene import counted
from tichujax.solve.scoring import Aivat, Score
from tichujax.support import folders, storage
from tichujax.support.errors import TichujaxError, printable
from tichujax.support.signals import on_stop

_DEFAULT_DEALS = 5000


@dataclass(frozen=True, kw_only=True)
class MatchFlags:
    """These are the flags that `eval` and `tournament` share."""

    game: str = "tichu"
    """The game's id and options, such as wizard:players=5,round=3."""
    deals: int | None = None
    """How many deals each pair of agents plays. The default is 5000, or all those in
    --deals-from."""
    deals_from: str | None = None
    """Play the deals in these records or logs, which may be a file, a folder or an archive."""
    seed: int = 0
    """The seed of the deals. One seed deals the same cards to any two agents."""
    time_limit: float = TIME_LIMIT
    """How many seconds an external program has for each answer."""
    tables: int | None = None
    """How many games run at once if an agent is a Python player or an external program. The default
    is 128, or 8 if each seat needs its own copy of the player."""

    def deals_for(self, env: Env) -> Given:
        """Return the number of random deals to play, or the recorded deals' initial states."""
        if self.deals is not None:
            check_deals(self.deals)
        if self.deals_from is None:
            return self.deals or _DEFAULT_DEALS
        starts = recorded(env, records.load(self.deals_from), self.seed, self.deals)
        if (found := len(starts.current_player)) < (self.deals or 0):
            raise TichujaxError(f"{self.deals_from} holds only {counted(found, 'deal')}")
        return starts


def _ending_programs(*sides: list[Agent | Player]) -> contextlib.AbstractContextManager[None]:
    """Treat SIGTERM and SIGHUP as Ctrl-C, so that no external program outlives the command."""
    if any(isinstance(member, Program) for side in sides for member in side):
        return on_stop(signal.default_int_handler, hang_up=True)
    return contextlib.nullcontext()


@dataclass(frozen=True)
class EvalFlags(MatchFlags):
    """Play each deal in every seating, and print A's mean points a round against B."""

    a: Positional[str]
    """The agent to measure: random, rule, pretrained, a run's folder, a weights file, module:name,
    or a program such as "cmd:node bot.js". To name one for each seat of its side, write "rule &
    my_bots:Greedy". A pool, which draws a member for each deal, is written "rule | 3*runs/a"."""
    b: Positional[str]
    """The opponent, which is named in the same way."""
    record: str | None = None
    """Save the games in this new file, whose name ends in .jsonl or .tch, with or without .gz."""
    aivat: bool = False
    """In poker, also print the AIVAT estimate of A's points, which is unbiased and has far less
    variance."""
    json: bool = False
    """Print one JSON object instead of text."""


def run_eval(argv: Sequence[str]) -> None:
    flags = parse(EvalFlags, argv, "eval")
    use_a_device_for_each_core()
    env = make(flags.game)
    first, second = (load_side(side, env, flags.time_limit) for side in (flags.a, flags.b))
    if flags.record is not None:
        records.check_destination(flags.record, env)
    if flags.aivat and flags.deals_from is not None:
        raise TichujaxError("--aivat needs fair random deals, so it cannot go with --deals-from")
    scorer = Aivat(env, first) if flags.aivat else None
    played: list[Games] = []
    sizes: list[int] = []
    status = Console(stderr=True).status("compiling and playing ...")

    def keep(games: Games) -> None:
        if scorer:
            scorer.add(games)
        sizes.append(len(games.seats) // len(env.seatings))
        status.update(f"played {counted(sum(sizes), 'deal')} ...")
        if flags.record is not None:
            played.append(games)

    try:
        with _ending_programs(first, second), status:
            deals = flags.deals_for(env)
            result = breakdown(env, first, second, deals, flags.seed, keep, tables=flags.tables)
    except Stopped as stop:
        if stop.result:
            _print_result(flags, env, stop.result, stopped=str(stop))
        # The unfinished games show what led to the stop, but only .jsonl can hold them.
        if stop.unfinished and ".jsonl" in Path(flags.record or "").name.lower():
            played.append(stop.unfinished)
        _save_games(flags, env, played)
        raise
    _print_result(flags, env, result, scorer.score() if scorer else None)
    _save_games(flags, env, played)


def _print_result(
    flags: EvalFlags, env: Env, result: Breakdown | Result, score: Score | None = None, **more: str
) -> None:
    if flags.json:
        about = {"a": flags.a, "b": flags.b, "game": env.full_id, **more}
        print(json.dumps(as_json(result) | about | as_json({"aivat": score} if score else {})))
    elif isinstance(result, Breakdown):
        summary = report.summary(env, flags.a, flags.b, result.result)
        print(summary, *report.details(env, result), sep="\n")
        if score:
            print(_aivat_line(env, score))
    else:
        print(report.summary(env, flags.a, flags.b, result) + ", until it stopped")


def _aivat_line(env: Env, score: Score) -> str:
    places = env.decimals + 1
    scope = "" if score.knows_strategy else ", for the cards alone"
    return (
        f"  by AIVAT{scope}: {score.mean:+.{places}f} ± {score.ci95:.{places}f}; the deviation of "
        f"a round falls from {score.plain_deviation:.{places}f} to {score.deviation:.{places}f}"
    )


def _save_games(flags: EvalFlags, env: Env, played: list[Games]) -> None:
    if flags.record is not None and played:
        records.save(flags.record, _records(env, joined(played), flags.a, flags.b))


def _records(env: Env, games: Games, a: str, b: str) -> Iterator[records.Record]:
    """Yield the games as records. A deal's seatings share a group, to be held out together."""
    sides = names_in(a), names_in(b)
    names = np.array(sides[0] + sides[1], object)[members_by_seat(env, *map(len, sides))]
    players = np.resize(names, games.seats.shape).tolist()
    for number, record in enumerate(records.record_games(env, games.keys, games.actions, players)):
        yield replace(record, group=number // len(env.seatings))


@dataclass(frozen=True)
class TournamentFlags(MatchFlags):
    """Play all pairs of agents on the same deals, and report their scores and styles of play."""

    agents: Positional[tuple[str, ...]]
    """The agents. Each is random, rule, pretrained, a run's folder, a weights file, module:name, or
    a program such as "cmd:node bot.js". A team is written as "rule & my_bots:Greedy"."""
    out: str | None = None
    """The folder for the CSV files and the heat map. The default is a new one under runs/."""
    overwrite: bool = False
    """Replace results that are already in --out."""


def run_tournament(argv: Sequence[str]) -> None:
    flags = parse(TournamentFlags, argv, "tournament")
    use_a_device_for_each_core()
    env = make(flags.game)
    if twice := [name for name in flags.agents if flags.agents.count(name) > 1]:
        raise TichujaxError(f"{twice[0]} is entered twice")
    agents = {name: load_side(name, env, flags.time_limit) for name in flags.agents}
    if flags.out is not None:
        folders.recover(storage.named_folder(flags.out))
    out = storage.folder_for_results(flags.out, report.FILES, flags.overwrite)

    def announce(a: str, b: str) -> None:
        say(f"{a} against {b} ...")

    deals = flags.deals_for(env)
    try:
        with _ending_programs(*agents.values()):
            standings = tournament(env, agents, deals, flags.seed, announce, tables=flags.tables)
    except Stopped as stop:
        for (a, b), result in stop.pairs.items():
            print(report.summary(env, a, b, result))
        raise
    print(report.as_text(env, standings))
    out = storage.made(out, "tournament")
    with folders.replacing(out) as draft:
        report.save(standings, draft)
    print(f"\nsaved {', '.join(report.FILES)} in {printable(out)}")


@dataclass(frozen=True)
class BenchmarkFlags:
    """Score agents on fixed deals against fixed opponents, and print tables for a paper.

    This measures playing strength. To measure the environment's speed, use `tichujax bench`.
    """

    agents: Positional[tuple[str, ...]]
    """The agents, which count as seeds of one method. Each is a run's folder, a weights file,
    pretrained, module:name, or a program such as "cmd:node bot.js"."""
    game: str = "tichu"
    """The game's id and options. The games tichu, wizard, doppelkopf and doudizhu_simple each have
    their own protocol."""
    protocol: str | None = None
    """The protocol to play, such as tichu-v1. By default it is the game's newest."""
    deals: int | None = None
    """Play only this many deals for each figure, for a quick look. The tables then say that they
    depart from the protocol."""
    json: bool = False
    """Print one JSON object, which also has each agent's own figures."""
    latex: bool = False
    """Print the tables in LaTeX, for the booktabs package, instead of Markdown."""


def run_benchmark(argv: Sequence[str]) -> None:
    flags = parse(BenchmarkFlags, argv, "benchmark")
    if flags.json and flags.latex:
        raise TichujaxError("give --json or --latex, not both")
    use_a_device_for_each_core()
    env = make(flags.game)
    agents = entered(flags.agents, env)

    def tell(pairing: str, result: Result) -> None:
        say(f"{pairing}: {report.score(env, result)}")

    with _ending_programs(list(agents.values())):
        card = benchmark(env, agents, flags.deals, tell, flags.protocol)
    if flags.json:
        print(json.dumps({"tichujax": __version__} | as_json(card)))
    else:
        print((report.as_latex if flags.latex else report.as_markdown)(env, card))
