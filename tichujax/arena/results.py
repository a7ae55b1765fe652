"""Finished games, the figures that are computed from them, and the 95% confidence interval."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, is_dataclass
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np
from jax import Array

from tichujax.core import Env
from tichujax.core.state import is_typed_key
from tichujax.support.errors import TichujaxError

Rows = TypeVar("Rows", np.ndarray, Array)
Number = TypeVar("Number", float, np.ndarray, Array)

_WON = "_won"  # An event is a call if there is another with this after its name.


class Estimate(NamedTuple):
    """A mean, and half the width of its 95% confidence interval, which is NaN for one sample."""

    mean: float
    ci95: float


@dataclass(frozen=True)
class Result:
    """The first side's score in a match, with 95% intervals over the deals."""

    mean: float  # its points a round
    ci95: float  # half the width of the 95% confidence interval; NaN for a single deal
    rounds: int
    win_rate: float  # the share of games in which it had the best total; ties are shared
    win_rate_ci95: float


class Games(NamedTuple):
    """A batch of finished games, in which the seatings of a deal are adjacent."""

    keys: Any  # [n]: the key that each was reset with, or its first state if that was given
    seats: np.ndarray  # bool[n, num_players]: where the first side sat
    actions: np.ndarray  # int32[n, steps], padded with -1
    returns: np.ndarray  # float32[n, num_players]
    rounds: np.ndarray  # int32[n]
    events: np.ndarray  # int32[n, 2, env.event_names]: of the first side and of the second
    parts: np.ndarray  # float32[n, env.part_names, num_players]: of the returns
    roles: np.ndarray  # int32[n, num_players]: at the end, as are the sides
    sides: np.ndarray
    drawn: dict[int, np.ndarray] | None = None  # int32[n] for each pool in the lineup: its member

    def centred(self) -> "Games":
        """Return the games with each table's mean return subtracted. It is 0 in a zero-sum game."""
        return self._replace(returns=self.returns - self.returns.mean(1, keepdims=True))


class Stopped(TichujaxError):
    """A player has failed, or an agent has broken the rules. It holds what was played before."""

    result: Result | None = None  # over the deals that were finished in every seating, if any
    unfinished: Games | None = None  # the other deals that were begun, as far as they came
    pairs: Mapping[tuple[str, str], Result] = MappingProxyType({})  # of a tournament, so far


def joined(batches: Sequence[Games]) -> Games:
    """Concatenate batches of games, and pad their actions to one length."""
    steps = max(games.actions.shape[1] for games in batches)

    def padded(games: Games) -> Games:
        lacking = (0, 0), (0, steps - games.actions.shape[1])
        return games._replace(actions=np.pad(games.actions, lacking, constant_values=-1))

    def join(*parts: Any) -> Any:
        if not is_typed_key(parts[0]):
            return np.concatenate(parts)
        words: Any = np.concatenate([jax.random.key_data(keys) for keys in parts])
        return jax.random.wrap_key_data(words, impl=jax.random.key_impl(parts[0]))

    return jax.tree.map(join, *map(padded, batches))


def points_of(env: Env, returns: Rows, seats: np.ndarray) -> Rows:
    """Return the score of the side that has these seats. The last axis of both is the seat."""
    return (returns * seats).sum(-1) / (1 if env.sums_seats else np.maximum(seats.sum(-1), 1))


def by_deal(env: Env, games: Games) -> np.ndarray:
    """Return [3, deals]: the first side's points, wins and rounds, summed over the seatings."""
    points = points_of(env, games.returns, games.seats)
    best = games.returns == games.returns.max(1, keepdims=True)
    wins = (best & games.seats).sum(1) / best.sum(1)
    return np.stack([points, wins, games.rounds]).reshape(3, -1, len(env.seatings)).sum(-1)


def summarise(env: Env, scores: np.ndarray) -> Result:
    """Return the result of `by_deal`'s scores. A deal's seatings together are one sample."""
    points, wins, rounds = scores
    games = np.full_like(wins, len(env.seatings))
    return Result(*estimate(points, rounds), int(rounds.sum()), *estimate(wins, games))


def ci95(standard_error: Number, samples: float = math.inf) -> Number:
    """Return half the width of a 95% confidence interval, by Student's t for so many samples."""
    from scipy.special import stdtrit  # It is slow to import.

    return float(stdtrit(samples - 1, 0.975)) * standard_error


def ratio_estimate(amounts: Rows, units: Rows) -> tuple[Rows, Rows]:
    """Return the sum of `amounts` over that of `units`, and its `ci95` by the delta method.

    Both have an entry for each independent sample. They may be NumPy's arrays or JAX's tracers.
    """
    mean, samples = amounts.sum() / units.sum(), len(amounts)
    spread = (amounts - mean * units).std(ddof=1) if samples > 1 else mean * math.nan
    return mean, ci95(spread / units.mean() / math.sqrt(samples), samples)


def estimate(amounts: np.ndarray, units: np.ndarray | None = None) -> Estimate:
    """Return the mean of independent samples, or the mean per unit, with its 95% interval."""
    units = np.ones(len(amounts)) if units is None else units
    return Estimate(*map(float, ratio_estimate(amounts, units)))


class Calls(NamedTuple):
    """How often a side makes a call, such as Tichu, and how often it then succeeds."""

    rate: float  # for one seat in one round
    success: float  # the share of those that were won; NaN for none


@dataclass(frozen=True)
class Breakdown:
    """The first side's result, split by the parts of the score, by call, by role and by member."""

    result: Result
    parts: dict[str, Estimate]  # points a round, which sum to `result.mean`
    calls: dict[str, Calls]
    roles: dict[str, Result]  # over its games in each role that it had; empty if there is only one
    members: dict[str, Result] = field(default_factory=dict)  # "with NAME" or "against NAME"


class Sums(NamedTuple):
    """The first side's totals over the seatings of each deal. The last axis is the deal."""

    scores: np.ndarray  # as from `by_deal`
    parts: np.ndarray  # [part_names]
    calls: np.ndarray  # [calls, 2]: made and won
    seat_rounds: np.ndarray
    roles: np.ndarray  # [role_names, 4]: points, wins, rounds and games
    drawn: dict[int, np.ndarray] | None  # as in `Games`; a deal's seatings draw the same member


def sums_of(env: Env, games: Games) -> Sums:
    """Reduce a batch to its totals by deal, so that the games need not be kept."""

    def each_deal(by_game: np.ndarray) -> np.ndarray:
        by_seating = by_game.reshape(deals, len(env.seatings), *by_game.shape[1:])
        return np.moveaxis(by_seating.sum(1), 0, -1)

    deals, event = len(games.seats) // len(env.seatings), env.event_names.index
    calls = np.array([[event(name), event(name + _WON)] for name in _calls_of(env)], int)
    roles = [_in_role(env, games, role) for role in range(len(env.role_names))]
    return Sums(
        by_deal(env, games),
        each_deal(points_of(env, games.parts, games.seats[:, None])),
        each_deal(games.events[:, 0, calls.reshape(-1, 2)]),
        each_deal(games.rounds * games.seats.sum(1)),
        each_deal(np.stack(roles, 1)),
        jax.tree.map(lambda members: members[:: len(env.seatings)], games.drawn),
    )


def _in_role(env: Env, games: Games, role: int) -> np.ndarray:
    """Return [games, 4], as in `Sums.roles`. Sides that tie share a win, but partners do not."""
    seats = games.seats & (games.roles == role)
    best, held = games.returns == games.returns.max(1, keepdims=True), seats.any(1)
    fellows = (games.sides[:, :, None] == games.sides[:, None]) & best[:, None]
    winners = (best / np.maximum(fellows.sum(2), 1)).sum(1)
    wins = (best & seats).any(1) / winners
    return np.stack([points_of(env, games.returns, seats), wins, games.rounds * held, held], 1)


def _calls_of(env: Env) -> list[str]:
    return [name for name in env.event_names if name + _WON in env.event_names]


def breakdown_of(env: Env, batches: list[Sums], pools: Mapping[int, list[str]]) -> Breakdown:
    """Return a match's breakdown from its batches' totals, and the labels of its pools' members."""
    sums = jax.tree.map(lambda *rows: np.concatenate(rows, -1), *batches)
    parts = (estimate(points, sums.scores[2]) for points in sums.parts)
    calls = (
        Calls(made / int(sums.seat_rounds.sum()), won / made if made else math.nan)
        for made, won in sums.calls.sum(-1).tolist()
    )
    roles = {
        name: Result(*estimate(points, rounds), int(rounds.sum()), *estimate(wins, games))
        for name, (points, wins, rounds, games) in zip(env.role_names, sums.roles, strict=True)
        if len(env.role_names) > 1 and games.any()
    }
    members = {
        label: summarise(env, sums.scores[:, met])
        for pool, labels in pools.items()
        for label in labels
        if (met := np.array(labels)[sums.drawn[pool]] == label).any()
    }
    return Breakdown(
        summarise(env, sums.scores),
        dict(zip(env.part_names, parts, strict=True)),
        dict(zip(_calls_of(env), calls, strict=True)),
        roles,
        members,
    )


def as_json(figures: Any) -> Any:
    """Convert figures for JSON: records become objects, and NaN becomes null."""
    if isinstance(figures, Breakdown):
        details = {"parts": figures.parts, "calls": figures.calls, "roles": figures.roles}
        details |= {"members": figures.members} if figures.members else {}
        return as_json(vars(figures.result) | details)
    if isinstance(figures, Estimate | Calls):
        return as_json(figures._asdict())
    if is_dataclass(figures):
        return as_json(vars(figures))
    if isinstance(figures, dict):
        return {name: as_json(x) for name, x in figures.items()}
    return None if isinstance(figures, float) and not math.isfinite(figures) else figures
