"""A benchmark's figures, and those of several seeds as one method's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from tichujax.arena.details import Breakdown, Calls, Estimate
from tichujax.arena.results import Result, ratio


@dataclass(frozen=True)
class Scores:
    """Each is by the name of a rung."""

    ladder: dict[str, Breakdown]  # against it
    partners: dict[str, Result]  # beside it, against the anchor; empty without fixed teams
    matches: dict[str, Result]  # whole matches against it; empty if the game has none


@dataclass(frozen=True)
class Scorecard:
    """A benchmark's outcome."""

    protocol: str
    game: str
    deals: int  # for each figure
    match_deals: int
    complete: bool  # whether those are the protocol's own numbers
    method: Scores  # the mean of the agents, with intervals over them; for one agent, its own
    agents: dict[str, Scores]  # with intervals over the deals
    # With fixed teams, two agents as partners against the anchor; else one against the other
    cross_play: dict[str, dict[str, Result]]
    checked: dict[str, int]  # the positions in which `resample` left an agent's move as it was


def over_seeds(seeds: Sequence[Any]) -> Any:
    """Figures of the same kind, in which each seed is one sample."""
    first = seeds[0]
    if len(seeds) == 1:
        return first
    if isinstance(first, Result):
        means, wins = _mean([s.mean for s in seeds]), _mean([s.win_rate for s in seeds])
        return Result(*means, sum(s.rounds for s in seeds), *wins)
    if isinstance(first, Estimate):
        return _mean([s.mean for s in seeds])
    if isinstance(first, Calls):
        made = sum(s.rate for s in seeds)
        won = sum(s.rate * s.success for s in seeds if s.rate)
        return Calls(made / len(seeds), won / made if made else math.nan)
    if isinstance(first, dict):  # a seed may never have had some role
        shared = (name for name in first if all(name in seed for seed in seeds))
        return {name: over_seeds([seed[name] for seed in seeds]) for name in shared}
    return type(first)(*(over_seeds([getattr(s, f.name) for s in seeds]) for f in fields(first)))


def _mean(samples: list[float]) -> Estimate:
    return Estimate(*ratio(np.array(samples), np.ones(len(samples))))
