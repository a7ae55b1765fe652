"""A round robin among agents and players, in which all pairs play the same duplicate deals."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import jax
import numpy as np

from tichujax.arena.deals import Given, deals_of
from tichujax.arena.duplicate import match
from tichujax.arena.results import Estimate, Games, Result, Stopped, by_deal, estimate, summarise
from tichujax.arena.tables import Lineup, Side
from tichujax.core import Env, make
from tichujax.support.errors import TichujaxError


@dataclass(frozen=True)
class Standings:
    """The outcome of a tournament. Every mapping is by agent name, in the order of entry."""

    results: dict[str, dict[str, Result]]  # [agent][opponent]
    totals: dict[str, Estimate]  # the sum of its scores against all others
    ranks: dict[str, int]  # the sum of its places in each opponent's column: lower is better
    ratings: dict[str, Estimate]  # in points a round; the difference of two predicts the lead
    styles: dict[str, dict[str, float]]  # how often each event occurs, for one seat in one round
    members: dict[str, dict[str, dict[str, Result]]]  # [agent][opponent], as in a `Breakdown`


def tournament(
    env: Env | str,
    agents: Mapping[str, Side],
    deals: Given = 5000,
    seed: int = 0,
    on_pair: Callable[[str, str], None] | None = None,
    *,
    tables: int | None = None,
) -> Standings:
    """Play every pair as `evaluate` does. `on_pair` is called before each pair starts."""
    env, names = make(env), list(agents)
    if len(names) < 2:
        raise TichujaxError("a tournament needs at least two different agents")
    dealt, swaps = deals_of(env, deals, seed), swaps_sides(env)
    pairs = itertools.combinations(names, 2) if swaps else itertools.permutations(names, 2)
    lineups = {(a, b): Lineup(env, agents[a], agents[b]) for a, b in pairs}
    so_far: dict[tuple[str, str], Result] = {}
    scores: dict[tuple[str, str], np.ndarray] = {}
    leads: dict[tuple[str, str], np.ndarray] = {}
    events = {name: np.zeros(len(env.event_names)) for name in names}
    seat_rounds = dict.fromkeys(names, 0)
    members: dict[str, dict[str, dict[str, Result]]] = {name: {} for name in names}
    batches: list[Games] = []

    def keep(games: Games) -> None:
        batches.append(games._replace(keys=None, actions=None))  # type: ignore[arg-type]

    for (a, b), lineup in lineups.items():
        if on_pair:
            on_pair(a, b)
        batches.clear()
        try:
            found = match(lineup, dealt, tables, keep)
        except Stopped as stop:
            stop.pairs = so_far | ({(a, b): stop.result} if stop.result else {})
            raise
        so_far[a, b], members[a][b] = found.result, found.members
        played = jax.tree.map(lambda *parts: np.concatenate(parts), *batches)
        for side, (name, seats) in enumerate(((a, played.seats), (b, ~played.seats))):
            events[name] += played.events[:, side].sum(0)
            seat_rounds[name] += played.rounds @ seats.sum(1)
        views = {(a, b): played} | ({(b, a): played._replace(seats=~played.seats)} if swaps else {})
        for pair, games in views.items():
            scores[pair], leads[pair] = by_deal(env, games), _margins(by_deal(env, games.centred()))

    results = {a: {b: summarise(env, scores[a, b]) for b in names if b != a} for a in names}
    margins = {pair: _margins(score) for pair, score in scores.items()}
    totals = {a: np.sum([margins[a, b] for b in results[a]], 0) for a in names}
    net_leads = {a: np.sum([leads[a, b] - leads[b, a] for b in results[a]], 0) for a in names}
    rates = {a: (events[a] / seat_rounds[a]).tolist() for a in names}
    return Standings(
        results=results,
        totals={a: estimate(totals[a]) for a in names},
        ranks={a: sum(_place(results, a, b) for b in results[a]) for a in names},
        # The least-squares ratings of a full table, with a mean of zero.
        ratings={a: estimate(net_leads[a] / (2 * len(names))) for a in names},
        styles={a: dict(zip(env.event_names, rates[a], strict=True)) for a in names},
        members=members,
    )


def swaps_sides(env: Env) -> bool:
    """Tell whether the seatings swap two teams, so that one match gives both sides' scores."""
    return len(env.seatings) == 2 and bool((env.seatings[0] != env.seatings[1]).all())


def _margins(scores: np.ndarray) -> np.ndarray:
    """Linearise points a round as one number a deal, so that matches can be added up."""
    points, _, rounds = scores
    mean = points.sum() / rounds.sum()
    return mean + (points - mean * rounds) / rounds.mean()


def _place(results: dict[str, dict[str, Result]], agent: str, opponent: str) -> int:
    """Return the agent's place among all who played this opponent, counted from 1."""
    own = results[agent][opponent].mean
    return 1 + sum(row[opponent].mean > own for row in results.values() if opponent in row)
