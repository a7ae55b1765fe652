"""Estimate what plans are worth by playing each to the round's end in the same determinizations.

No critic is asked, so every sample is a result that the round can really have, and the only error
is that of sampling. Stages of playouts go to the plans that are still in doubt.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents import Agent
from tichujax.agents.search import SearchAgent
from tichujax.agents.search.playouts import Playout, run_playouts
from tichujax.arena.results import ci95
from tichujax.compute.compiling import jit_method, key_from
from tichujax.compute.ops import rows
from tichujax.core import Env, State
from tichujax.core.coaching import Coaching
from tichujax.core.history import inner_state

Actions: TypeAlias = tuple[int, ...]  # one seat's actions in a row

BATCH = 256  # playouts in one call, and determinizations in one draw
_LONGEST_PLAN, _LONGEST_LINE = 4, 7
_FEWEST_DEALS = 24  # in a stage
_CALL_COST = 1000  # A call takes as long as this many moves, however short its playouts are.
_RARE = 0.1  # A line ends before a move that fewer of the playouts reach.
# The best plan is chosen by the same playouts that value it, so plain intervals are too narrow.
_WIDENING = 1.2

# These are in units of the game's `reward_scale`.
_PRECISION = 0.02  # A smaller doubt is not worth more playouts.
_SURPRISE = 1.5  # One deal might differ by so much from all that were seen: the rule of three.


class Estimate(NamedTuple):
    """A plan's means, each with half the width of its 95% interval.

    In every array the first entry is the seat's points, and the game's outcomes follow.
    """

    means: np.ndarray
    errors: np.ndarray
    gaps: np.ndarray  # the best plan's means less these
    gap_errors: np.ndarray
    playouts: int
    line: Sequence[tuple[int, int, float]]  # the seat, the action, and the chance to get so far


class Samples:
    """The results of each plan so far. A plan with n of them has met the first n deals."""

    def __init__(
        self,
        search: SearchAgent,
        coaching: Coaching,
        state: State,
        plans: Sequence[Actions],
        seed: int = 0,
    ) -> None:
        self._search, self._state, self._key = search, state, key_from(seed)
        self._game = _Game(search.env, coaching.outcomes, coaching.passes)
        self._plans = np.array([[*x, *[-1] * (_LONGEST_PLAN - len(x))] for x in plans], np.int32)
        self.results: list[np.ndarray] = [np.zeros(0) for _ in plans]  # [deals, 1 + outcomes]
        self._lines: list[list[list[int]]] = [[] for _ in plans]
        self._stages = self.cost = 0  # The cost is in moves.

    def add(self, active: Sequence[int], most_deals: int = BATCH) -> None:
        """Play each of the `active` plans out in the same new deals."""
        self._stages += 1
        search, key = self._search, jax.random.fold_in(self._key, self._stages)
        deals = search.imagine(key, self._state, BATCH)
        count = min(max(BATCH // len(active), _FEWEST_DEALS), most_deals)
        total = count * len(active)
        number = np.arange(-(-total // BATCH) * BATCH).reshape(-1, BATCH)
        plans = self._plans[np.array(active)[number // count % len(active)]]
        policy = search.policy if search.playout_policy is None else search.playout_policy
        calls = [
            jax.device_get(_play(self._game, policy, key, deals, call))
            for call in zip(number < total, number % count, plans, strict=True)
        ]
        results, lines, moves = (np.concatenate(x)[:total] for x in zip(*calls, strict=True))
        self.cost += int(moves.sum()) + _CALL_COST * len(calls)
        for place, plan in enumerate(active):
            own, old = slice(place * count, (place + 1) * count), self.results[plan]
            self.results[plan] = np.concatenate([old.reshape(-1, results.shape[1]), results[own]])
            self._lines[plan] += lines[own].tolist()

    @property
    def best(self) -> int:
        """The plan with the highest mean, among those that have met all the deals."""
        ranks = [(len(x), x[:, 0].mean()) for x in self.results]
        return ranks.index(max(ranks))

    def estimate(self, plan: int) -> Estimate:
        """Compare a plan with the best in the deals that both have met, and derive its means.

        The means are kept within what its own playouts gave, and so within what is possible.
        """
        own, best = self.results[plan], self.results[self.best]
        count, top, ahead = len(own), best.mean(0), best[: len(own)] - own
        means = np.clip(top - ahead.mean(0), own.min(0), own.max(0))
        means[0] = min(means[0], top[0])
        gap_terms = (ahead - ahead.mean(0)) / count  # each deal's share of the error
        terms = (best - top) / len(best)
        terms[:count] -= gap_terms
        unseen = np.zeros(len(top))
        unseen[0] = _SURPRISE * self._game.env.reward_scale / count
        errors, gap_errors = (
            _WIDENING * ci95(np.hypot(np.linalg.norm(x, axis=0), unseen), count)
            for x in (terms, gap_terms)
        )
        gap_errors *= plan != self.best
        return Estimate(means, errors, top - means, gap_errors, count, self._line(plan))

    def _line(self, plan: int) -> list[tuple[int, int, float]]:
        """Return the seat's moves, each the commonest among the playouts that got so far."""
        lines, found = self._lines[plan], []
        for place in range(_LONGEST_LINE):
            ((action, count),) = Counter(line[place] for line in lines).most_common(1)
            if action < 0 or (chance := count / len(self._lines[plan])) < _RARE:
                break
            found.append((int(self._state.current_player), action, chance))
            lines = [line for line in lines if line[place] == action]
        return found

    def refine(self, groups: Sequence[Sequence[int]], budget: Callable[[], float]) -> None:
        """Add stages by sequential halving, until nothing is in doubt or the `budget` is spent.

        The best plan of each of the `groups` is never dropped, until its gap is known well.
        """
        active = list(range(len(self.results)))
        precision = _PRECISION * self._game.env.reward_scale
        while True:
            before = self.cost
            self.add(active)
            found = {plan: self.estimate(plan) for plan in active}
            gaps = {plan: x.gaps[0] for plan, x in found.items()}
            errors = {plan: x.gap_errors[0] for plan, x in found.items()}
            rivals = [plan for plan in active if errors[plan] - gaps[plan] > precision]
            rivals.sort(key=lambda plan: gaps[plan] - errors[plan] / 2)
            kept = (min(x, key=gaps.__getitem__) for g in groups if (x := gaps.keys() & g))
            vague = [plan for plan in kept if errors[plan] > max(precision, gaps[plan] / 4)]
            halved = rivals[: max(len(self.results) >> (self._stages + 1) // 2, 1)]
            active = sorted({self.best, *halved, *vague})
            if len(active) < 2 or self.cost + (self.cost - before) / 2 > budget():
                return


class _Game(NamedTuple):
    env: Env
    outcomes: Callable[[State, State], Array]
    passes: tuple[int, ...]


class _Notes(NamedTuple):
    """What is kept of one playout."""

    seat: Array
    outcomes: Array  # each as it was first decided, and NaN until then
    line: Array  # the seat's first moves but its passes, and then -1s
    moves: Array


@jit_method
def _play(
    game: _Game, policy: Agent, key: Array, deals: State, playouts: Sequence[np.ndarray]
) -> tuple[Array, Array, Array]:
    """Return each playout's points with its outcomes, its line, and its number of moves.

    `playouts` says of each whether it is wanted, which of the deals it meets, and its plan.
    """
    wanted, deal, plans = map(jnp.asarray, playouts)

    def note(notes: _Notes, number: Array, before: State, action: Array, after: State) -> _Notes:
        seat = jnp.where(number == 0, before.current_player, notes.seat).astype(jnp.int32)
        decided = game.outcomes(inner_state(before), inner_state(after))
        outcomes = jnp.where(jnp.isnan(notes.outcomes), decided, notes.outcomes)
        line = jnp.where(number == 0, -1, notes.line)  # Moves before the plan are other seats'.
        is_told = (before.current_player == seat) & (action != np.array(game.passes, int)).all()
        is_next = np.arange(_LONGEST_LINE) == (line >= 0).sum()
        return _Notes(seat, outcomes, jnp.where(is_told & is_next, action, line), notes.moves + 1)

    one = inner_state(rows(deals, 0))
    undecided = np.full(jax.eval_shape(game.outcomes, one, one).shape, np.nan, np.float32)
    blank = _Notes(np.int32(0), undecided, np.full(_LONGEST_LINE, -1, np.int32), np.int32(0))  # type: ignore[arg-type]
    batch = Playout(wanted, jax.random.split(key, BATCH)[deal], rows(deals, deal), plans)
    points, notes = run_playouts(policy, batch, game.env, note, blank)
    results = jnp.column_stack([points[:, one.current_player], jnp.nan_to_num(notes.outcomes)])
    return results, notes.line, notes.moves
