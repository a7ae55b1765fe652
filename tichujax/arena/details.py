"""A result taken apart: by the parts of the score, by call and by role."""

import math
from dataclasses import dataclass, is_dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from tichujax.arena.results import Batch, Result, by_deal, points_of, ratio, summarise
from tichujax.core import Env

_WON = "_won"  # an event is a call if there is another with this after its name


class Estimate(NamedTuple):
    mean: float
    ci95: float  # half the width of the 95% interval


class Calls(NamedTuple):
    rate: float  # for one seat in one round
    success: float  # the share of those that were won; NaN for none


@dataclass(frozen=True)
class Breakdown:
    """How the first side did, and why."""

    result: Result
    parts: dict[str, Estimate]  # points a round, which sum to `result.mean`
    calls: dict[str, Calls]
    roles: dict[str, Result]  # over its games in each role that it had; empty if there is only one


class Sums(NamedTuple):
    """For the first side, over a deal's playings. The last axis of each is the deal."""

    scores: np.ndarray  # as from `by_deal`
    parts: np.ndarray  # [part_names]
    calls: np.ndarray  # [calls, 2]: made and won
    seat_rounds: np.ndarray
    roles: np.ndarray  # [role_names, 4]: points, wins, rounds and games


def sums_of(env: Env, batch: Batch) -> Sums:
    def each_deal(by_game: np.ndarray) -> np.ndarray:
        deals = len(by_game) // len(env.seatings)
        return np.moveaxis(
            by_game.reshape(deals, len(env.seatings), *by_game.shape[1:]).sum(1), 0, -1
        )

    games, event = batch.games, env.event_names.index
    calls = np.array([[event(name), event(name + _WON)] for name in _calls_of(env)], int)
    roles = [_in_role(env, batch, role) for role in range(len(env.role_names))]
    return Sums(
        by_deal(env, games),
        each_deal(points_of(env, batch.parts, games.seats[:, None])),
        each_deal(games.events[:, 0, calls.reshape(-1, 2)]),
        each_deal(games.rounds * games.seats.sum(1)),
        each_deal(np.stack(roles, 1)),
    )


def _in_role(env: Env, batch: Batch, role: int) -> np.ndarray:
    """[games, 4]. A win is shared between the sides that tie, but not within a side."""
    games = batch.games
    seats = games.seats & (batch.roles == role)
    best, held = games.returns == games.returns.max(1, keepdims=True), seats.any(1)
    fellows = (batch.sides[:, :, None] == batch.sides[:, None]) & best[:, None]
    winners = (best / np.maximum(fellows.sum(2), 1)).sum(1)
    wins = (best & seats).any(1) / winners
    return np.stack([points_of(env, games.returns, seats), wins, games.rounds * held, held], 1)


def _calls_of(env: Env) -> list[str]:
    return [name for name in env.event_names if name + _WON in env.event_names]


def take_apart(env: Env, batches: list[Sums]) -> Breakdown:
    sums = jax.tree.map(lambda *rows: np.concatenate(rows, -1), *batches)
    parts = (Estimate(*ratio(points, sums.scores[2])) for points in sums.parts)
    calls = (
        Calls(made / int(sums.seat_rounds.sum()), won / made if made else math.nan)
        for made, won in sums.calls.sum(-1).tolist()
    )
    roles = {
        name: Result(*ratio(points, rounds), int(rounds.sum()), *ratio(wins, games))
        for name, (points, wins, rounds, games) in zip(env.role_names, sums.roles, strict=True)
        if len(env.role_names) > 1 and games.any()
    }
    return Breakdown(
        summarise(env, sums.scores),
        dict(zip(env.part_names, parts, strict=True)),
        dict(zip(_calls_of(env), calls, strict=True)),
        roles,
    )


def as_json(figures: Any) -> Any:
    """Figures as JSON holds them: objects by name, and null for NaN."""
    if isinstance(figures, Breakdown):
        details = {"parts": figures.parts, "calls": figures.calls, "roles": figures.roles}
        return as_json(vars(figures.result) | details)
    if isinstance(figures, Estimate | Calls):
        return as_json(figures._asdict())
    if is_dataclass(figures):
        return as_json(vars(figures))
    if isinstance(figures, dict):
        return {name: as_json(x) for name, x in figures.items()}
    return None if isinstance(figures, float) and not math.isfinite(figures) else figures
