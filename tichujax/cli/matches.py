"""What `eval` and `tournament` share."""

import contextlib
import signal
from collections.abc import Iterator
from dataclasses import dataclass

from tichujax import Agent, Env, records
from tichujax.arena import Breakdown, Result
from tichujax.arena.deals import Given, check_deals, recorded
from tichujax.arena.players import Player, Program
from tichujax.arena.players.program import TIME_LIMIT
from tichujax.pictures.scene import counted
from tichujax.support.errors import TichujaxError, printable
from tichujax.support.signals import on_stop

_USUAL_DEALS = 5000


@dataclass(frozen=True, kw_only=True)
class MatchFlags:
    game: str = "tichu"
    """The game's id and options, such as wizard:players=5,round=3."""
    deals: int | None = None
    """How many deals a pair plays: by default 5000, or all of --deals-from."""
    deals_from: str | None = None
    """Play the deals of these records or logs: a file, a folder or an archive."""
    seed: int = 0
    """The same seed deals the same cards to any two sides."""
    time_limit: float = TIME_LIMIT
    """The seconds that a program has for each answer."""
    tables: int | None = None
    """With players, how many games at once: by default 128, or 8 if each seat needs a copy."""

    def dealt(self, env: Env) -> Given:
        if self.deals is not None:
            check_deals(self.deals)
        if self.deals_from is None:
            return self.deals or _USUAL_DEALS
        starts = recorded(env, records.load(self.deals_from), self.seed, self.deals)
        if (found := len(starts.current_player)) < (self.deals or 0):
            raise TichujaxError(f"{self.deals_from} holds only {counted(found, 'deal')}")
        return starts


def summary(env: Env, a: str, b: str, result: Result) -> str:
    return (
        f"{printable(a)} against {printable(b)}: {score(env, result)} "
        f"(95%; {result.rounds:,} rounds of {env.full_id})"
    )


def details(env: Env, figures: Breakdown) -> Iterator[str]:
    """The lines under the summary."""
    for role, result in figures.roles.items():
        yield f"  as {_spoken(role)}: {score(env, result)} ({result.rounds:,} rounds)"
    if len(figures.parts) > 1:
        parts = (f"{_spoken(name)} {_points(env, *part)}" for name, part in figures.parts.items())
        yield f"  points from: {', '.join(parts)}"
    calls = [
        f"{_spoken(name)} on {rate:.1%} of hands, {success:.0%} won"
        if rate
        else f"no {_spoken(name)}"
        for name, (rate, success) in figures.calls.items()
    ]
    if calls:
        yield f"  its calls: {'; '.join(calls)}"


def score(env: Env, result: Result) -> str:
    return (
        f"{_points(env, result.mean, result.ci95)} points a round, and "
        f"{result.win_rate:.1%} ± {result.win_rate_ci95:.1%} of games won"
    )


def _points(env: Env, mean: float, ci95: float) -> str:
    places = max(env.decimals, 1)
    return f"{mean:+.{places}f} ± {ci95:.{places}f}"


def _spoken(name: str) -> str:
    return printable(name.replace("_", " "))


def ending_programs(*sides: list[Agent | Player]) -> contextlib.AbstractContextManager[None]:
    """Within the block a kill is a Ctrl-C, so that no program outlives the command."""
    if any(isinstance(member, Program) for side in sides for member in side):
        return on_stop(signal.default_int_handler, hang_up=True)
    return contextlib.nullcontext()
