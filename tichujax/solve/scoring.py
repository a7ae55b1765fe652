"""AIVAT (Burch et al. 2018), an unbiased estimate of a match's score with far less variance.

At each chance event and each action of the first side, AIVAT adds the value that was expected
before it, and subtracts the value expected after it. Each such term has a mean of 0 whatever the
value function is. This file has the estimator for games with a tree; the catalog names others.
"""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral

import numpy as np

from tichujax import catalog
from tichujax.agents import Agent
from tichujax.agents.memory import has_memory
from tichujax.arena import evaluate
from tichujax.arena.players.loading import listed
from tichujax.arena.results import Games, estimate, points_of
from tichujax.arena.tables import Side
from tichujax.core import Env, make
from tichujax.core.history import inner_game
from tichujax.core.spec import Solvable
from tichujax.solve.building import GameTree, for_each, tree_of
from tichujax.solve.response import AgentPolicy, replayed, strategy_of
from tichujax.solve.solver import Solver
from tichujax.support.errors import TichujaxError

_MOST_SURPRISES = 0.01  # the share of games in which rounding may explain an impossible action
_ITERATIONS = 200  # of CFR+, whose strategy gives the values if the agent's is unknown


@dataclass(frozen=True)
class Score:
    """The first side's score, as AIVAT estimates it."""

    mean: float  # its points a round
    ci95: float  # half the width of the 95% confidence interval
    deviation: float  # the standard deviation of one round's estimate, within a seat
    plain_deviation: float  # the same for one round's actual result
    knows_strategy: bool  # if not, only the variance from the cards is removed


def aivat(env: Env | str, first: Side, second: Side, deals: int = 5000, seed: int = 0) -> Score:
    """Play the match that `evaluate` plays, and score it by AIVAT.

    Only the first side's strategy is used, so the second may be anything.
    """
    if not isinstance(deals, Integral):
        raise TichujaxError("AIVAT needs fair random deals: give their number")
    scorer = Aivat(make(env), first)
    evaluate(env, first, second, deals, seed, scorer.add)
    return scorer.score()


class Aivat:
    """An accumulator that scores the games of a match as they are played."""

    def __init__(self, env: Env, first: Side) -> None:
        self.env = env = inner_game(env)
        entry = catalog.AIVAT_ESTIMATORS.get(env.family)
        if not (entry or isinstance(env, Solvable)) or (env.seatings.sum(1) != 1).any():
            raise TichujaxError(
                f"AIVAT is for holdem and for games that can be solved, with each seat for itself, "
                f"not for {env.full_id}"
            )
        member = listed(first)[0]
        can_be_asked = isinstance(member, Agent) and not has_memory(member)
        policy = AgentPolicy.of(member, env) if can_be_asked else None
        self.policy = policy if policy and policy.is_exact else None
        make_estimator = pkgutil.resolve_name(entry) if entry else estimator
        self.estimates: Callable[[Games], np.ndarray] = make_estimator(env, self.policy)
        self.found: list[np.ndarray] = []  # each [2, games]: the estimates and the actual results

    def add(self, games: Games) -> None:
        estimates, plain = self.estimates(games), points_of(self.env, games.returns, games.seats)
        surprises = ~np.isfinite(estimates)
        if surprises.sum() > max(_MOST_SURPRISES * len(plain), 1):
            raise TichujaxError(
                "the first agent made moves to which its probabilities give no weight, "
                "so AIVAT cannot use them"
            )
        self.found.append(np.stack([np.where(surprises, plain, estimates), plain]))

    def score(self) -> Score:
        found = np.hstack(self.found).astype(float).reshape(2, -1, len(self.env.seatings))
        by_deal = found[0].mean(1)
        deviation, plain = np.sqrt(found.var(1).mean(1)).tolist()
        return Score(*estimate(by_deal), deviation, plain, bool(self.policy))


def estimator(env: Env, policy: AgentPolicy | None) -> Callable[[Games], np.ndarray]:
    """Return a function that gives the AIVAT estimate of each game in a batch."""
    game = tree_of(env)
    strategy = strategy_of(policy, game) if policy else Solver(env).run(_ITERATIONS).strategy()
    tables = [estimates(game, strategy, seat, bool(policy)) for seat in range(env.num_players)]

    def look_up(games: Games) -> np.ndarray:
        ends = for_each(replayed, env, games.keys, games.actions)
        nodes, hands = game.locate(ends, games.actions)
        return np.choose(games.seats.argmax(1), [table[nodes, *hands.T] for table in tables])

    return look_up


def estimates(game: GameTree, strategy: np.ndarray, seat: int, is_known: bool) -> np.ndarray:
    """Return the seat's estimate at each leaf, [nodes, hands, hands, ...], or NaN if unreachable.

    The value function is that of `strategy` in self-play. The terms for the cards and for the
    seat's own actions then telescope, which leaves the value of the game plus the change in value
    at each action of another seat.
    """
    tree, shape = game.tree, game.joint_shape
    movers, is_move = tree.mover[tree.parent], tree.action >= 0
    levels = [slice(*ends) for ends in pairwise(tree.levels[1:])]

    def along(x: np.ndarray, holder: int) -> np.ndarray:
        """Lay an array of [n, hands] along that seat's axis."""
        return np.moveaxis(x.reshape(*x.shape, *[1] * (tree.num_players - 1)), 1, 1 + holder)

    def steps_of(holder: int, here: slice) -> np.ndarray:
        return np.where(tree.chosen_by(holder)[here], strategy[here], 1)

    # From the leaves up, find each node's value times the probability of the deals that reach it.
    totals, probs = np.zeros(shape), game.counts.reshape(shape) / len(game.hands)
    points = tree.points[seat].reshape(-1, *shape[1:])
    totals[tree.leaves] = points.transpose(0, *1 + np.roll(range(tree.num_players), seat))
    for here in reversed(levels):
        shares = totals[here].copy()
        for holder in range(tree.num_players):
            shares *= along(steps_of(holder, here), holder)
        np.add.at(totals, tree.parent[here], shares)
    start = totals[0].sum()

    if is_known:  # average over the seat's own range ("imaginary observations")
        reach = np.ones(strategy.shape)
        for here in levels:
            reach[here] = reach[tree.parent[here]] * steps_of(seat, here)
        own = along(reach, seat)
        totals, probs = ((own * x).sum(1 + seat, keepdims=True) for x in (totals, probs))
    values = totals / np.where(probs > 0, probs, np.nan)
    counted = is_move & ((movers != seat) | (not is_known))
    found = np.full(values.shape, start)
    for here in levels:
        change = values[here] - values[tree.parent[here]]
        found[here] = found[tree.parent[here]] + (change.T * counted[here]).T
    return np.broadcast_to(found, shape)
