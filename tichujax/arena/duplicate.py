"""Matches and tournaments on duplicate deals, which are played in every seating to cut variance."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import jax
import numpy as np

from tichujax.agents.base import unwrapped
from tichujax.agents.pool import Pool
from tichujax.arena.deals import Deals, Given, deals_of
from tichujax.arena.results import (
    Breakdown,
    Estimate,
    Games,
    Result,
    Stopped,
    breakdown_of,
    by_deal,
    estimate,
    summarise,
    sums_of,
)
from tichujax.arena.tables import Lineup, Side, play_batches
from tichujax.core import Env, make
from tichujax.support.errors import TichujaxError


def evaluate(
    env: Env | str,
    first: Side,
    second: Side,
    deals: Given = 5000,
    seed: int = 0,
    on_games: Callable[[Games], None] | None = None,
    *,
    tables: int | None = None,
) -> Result:
    """Play every deal in every seating, and return how the first side did.

    A side is an agent or a player, or a list with one for each of its seats. `deals` is their
    number, or else keys, first states or records. The same seed gives any two sides the same deals.
    `on_games` is given each batch of finished games. With players, `tables` games are played at
    once, and if one of them fails, `Stopped` holds the result so far.
    """
    return breakdown(env, first, second, deals, seed, on_games, tables=tables).result


def breakdown(
    env: Env | str,
    first: Side,
    second: Side,
    deals: Given = 5000,
    seed: int = 0,
    on_games: Callable[[Games], None] | None = None,
    *,
    tables: int | None = None,
) -> Breakdown:
    """Return `evaluate`'s result, with the parts of its score, its calls, roles and members."""
    env = make(env)
    return match(Lineup(env, first, second), deals_of(env, deals, seed), tables, on_games)


def lead(env: Env, first: Side, second: Side, deals: Given, seed: int) -> Result:
    """Return `evaluate`'s result, less the mean of all seats, which in a zero-sum game is 0."""
    scores = [by_deal(env, games.centred()) for games in play(env, first, second, deals, seed)]
    return summarise(env, np.hstack(scores))


def play(env: Env, first: Side, second: Side, deals: Given, seed: int) -> Iterator[Games]:
    """Yield the games that `evaluate` would play, a batch at a time."""
    return play_batches(Lineup(env, first, second), deals_of(env, deals, seed), None)


def match(
    lineup: Lineup, deals: Deals, tables: int | None, on_games: Callable[[Games], None] | None
) -> Breakdown:
    """Play checked deals with a checked lineup, and return the first side's figures."""
    sums, pools = [], _labels_of_pools(lineup)
    try:
        with contextlib.closing(play_batches(lineup, deals, tables)) as batches:
            for games in batches:
                if on_games:
                    on_games(games)
                sums.append(sums_of(lineup.env, games))
    except Stopped as stop:
        stop.result = breakdown_of(lineup.env, sums, {}).result if sums else None
        raise
    return breakdown_of(lineup.env, sums, pools)


def _labels_of_pools(lineup: Lineup) -> dict[int, list[str]]:
    """Label the members of each pool that is seated, as "with NAME" or "against NAME"."""
    first = lineup.who[np.resize(lineup.env.seatings, lineup.who.shape)]
    return {
        number: [f"{'with' if number in first else 'against'} {name}" for name in pool.names]
        for number, fitted in lineup.agents.items()
        if isinstance(pool := unwrapped(fitted), Pool) and number in lineup.who
    }


# Tournaments, in which all pairs play the same deals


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
