"""Weigh the choices of one decision, and put the results in a player's terms.

`Candidates` picks the choices. If the game can solve the position, their values are exact.
Otherwise `estimates.py` plays them out in deals that fit all that the seat knew.
"""

import contextlib
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import mode
from typing import Any, TypeAlias

import jax
import numpy as np

from tichujax.agents import Agent
from tichujax.agents.search import SearchAgent
from tichujax.agents.search.beliefs import Belief, UniformBelief
from tichujax.compute.compiling import jit_method, key_from
from tichujax.core import Env, State
from tichujax.core.coaching import Coaching, Solver, TooLargeError
from tichujax.core.dialogue import Dialogue
from tichujax.core.history import inner_game, inner_state, state_for
from tichujax.core.notation import Redraw
from tichujax.pictures import game_at
from tichujax.play.estimates import BATCH, Actions, Estimate, Samples
from tichujax.play.findings import Advice, Choice, Lesson
from tichujax.play.opinion import Opinion, opinion_of, percent
from tichujax.play.remarks import Remark
from tichujax.play.steps import is_aside, legal_actions, stepped

LIKELIEST = 5  # decisions that are weighed for the agent's liking alone
_BRANCHES = 2  # for each further action of one decision
_HISTORIES = 64  # guesses at the unremembered plays, in which the agent is asked

# Budgets are counted in the moves of playouts, so that no result depends on the machine's speed.
DECISION_BUDGET = 150_000
_FEWER = 3  # of the likeliest choices are weighed if the agent's own was played
_UNSOLVED_DEALS = 8  # They are all the same deal, so more would only feign certainty.

# A costly move's whole interval lies above these shares of `reward_scale`. The agent's own choice
# has the wider margin, since the playouts' policy may not follow it up as the agent would. That
# margin is fitted by `python -m tests.play.calibration --seed 0`.
_LEAST_COST, _LEAST_COST_OF_OWN = 0.05, 0.25

_LEAST_CHANGE = 0.03  # A reason moves a chance by so much, or points by so much of `reward_scale`.
_MOST_REASONS, _MOST_TOLD, _MOST_SOLVED = 4, 3, 12  # The last two are moves of a line.

Results: TypeAlias = dict[Actions, tuple[Actions, Estimate]]  # by decision: its best plan


class Candidates:
    """The tree of what a seat can do in a row without learning anything new.

    A *decision* is one action, or the several that the game counts as one. A *plan* is a decision
    and the one that follows it at once, if any does, such as a play after a call.
    """

    def __init__(
        self, policy: Agent, env: Env, coaching: Coaching, state: State, redraw: Redraw | None
    ) -> None:
        self._policy, self._env, self._coaching, self._state = policy, env, coaching, state
        self.after, self._opinion, self._redraw = cache(self._after), cache(self._ask), redraw

    def decisions(self, given: Sequence[Actions], count: int, start: Actions = ()) -> list[Actions]:
        """Return the `given` decisions, the agent's own, the `count` likeliest, and the game's."""
        likeliest = list(self._completed(start, start, count))
        wanted = [*(next(self._completed(start, x, 1)) for x in given), likeliest[0]]
        likeliest.sort(key=lambda actions: -(self.probability(actions) or 0))
        always = filter(self._coaching.is_always_weighed, self._ranked(start))
        return self.distinct(wanted, [*likeliest[:count], *((*start, x) for x in always)])

    def plans(self, decision: Actions, every: bool) -> list[Actions]:
        """Follow a decision by the agent's next, or by `every` one that would be weighed there."""
        if self.after(decision) is None:
            return [decision]
        return self.decisions([], LIKELIEST, decision)[: None if every else 1]

    def distinct(self, wanted: Sequence[Actions], others: Iterable[Actions]) -> list[Actions]:
        """Return the `wanted` decisions, and each of the `others` that is like none before it."""
        firsts: dict[Hashable, Actions] = {}
        for actions in (*wanted, *others):
            firsts.setdefault(tuple(map(self._coaching.kind_of, actions)), actions)
        return list(dict.fromkeys((*wanted, *firsts.values())))

    def label(self, actions: Actions) -> str:
        steps = ((inner_state(self.after(actions[:n])), x) for n, x in enumerate(actions))
        return ", ".join(self._coaching.label(*step) for step in steps)

    def probability(self, actions: Actions) -> float | None:
        policies = [self._opinion(actions[:n]).probabilities for n in range(len(actions))]
        chances = [p[x] for p, x in zip(policies, actions, strict=True) if p is not None]
        return float(np.prod(chances)) if chances else None

    def _after(self, actions: Actions) -> State | None:
        """Return the state after these actions, if the seat is to move again with nothing new."""
        if not actions:
            return self._state
        before, game = self.after(actions[:-1]), inner_game(self._env)
        assert before is not None
        state, seat = stepped(self._env, before, actions[-1]), before.current_player
        while state.current_player != seat and is_aside(game, inner_state(state)):
            state = stepped(self._env, state, game.notation.decline)
        is_due = state.current_player == seat and not state.terminated
        is_same = is_due and self._coaching.reveals_nothing(inner_state(before), inner_state(state))
        return state if is_same else None

    def _ask(self, actions: Actions) -> Opinion:
        """Ask the agent, and average over the gone cards if the seat does not remember them."""
        state = self.after(actions)
        assert state is not None
        if not self._redraw:
            return opinion_of(self._policy, self._env, state)
        guesses = (self._redraw(key_from(seed), state) for seed in range(_HISTORIES))
        own, chances = zip(*(opinion_of(self._policy, self._env, x) for x in guesses), strict=True)
        return Opinion(mode(own), None if chances[0] is None else np.mean(chances, 0))

    def _ranked(self, actions: Actions) -> list[int]:
        """Return the legal actions after these: the agent's, and then by probability or by lot."""
        own, chances = self._opinion(actions)
        legal = legal_actions(inner_game(self._env), inner_state(self.after(actions)))
        if chances is None:
            chances = np.random.default_rng(0).random(self._env.num_actions)
        return sorted(legal, key=lambda action: (action != own, -chances[action]))

    def _completed(self, start: Actions, actions: Actions, width: int) -> Iterator[Actions]:
        """Yield the likeliest whole decisions after `start` that begin with these actions."""
        is_begun, before = actions != start, inner_state(self.after(actions[:-1]))
        if is_begun and not self._coaching.is_partial(before, actions[-1]):
            yield actions
            return
        calls = self._env.notation.calls if is_begun else ()
        options = ((*actions, action) for action in self._ranked(actions) if action not in calls)
        for longer in self.distinct([], options)[:width]:
            yield from self._completed(start, longer, min(width, _BRANCHES))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _Forgetful:
    """A belief that draws the unremembered plays anew for each deal, and then the hidden hands."""

    redraw: Redraw  # of a `Position`
    belief: Belief

    def draw(self, key: jax.Array, state: State, seat: jax.Array, samples: int) -> State:
        def one(keys: jax.Array) -> State:
            return game_at(self.belief.draw(keys[0], self.redraw(keys[1], state), seat, 1), 0)

        return jax.vmap(one)(jax.random.split(key, (samples, 2)))


class Weighing:
    """The coach's work on the current player's decision."""

    def __init__(
        self,
        search: SearchAgent,
        state: State,
        dialogue: Dialogue,
        effort: float,
        redraw: Redraw | None = None,
    ) -> None:
        if redraw:
            belief = _Forgetful(redraw, search.belief or UniformBelief(search.env))
            search = replace(search, belief=belief)
        self._search, self._env, self._effort = search, inner_game(search.env), effort
        self._state, self._seat = state_for(search.env, state), int(state.current_player)
        self._coaching, self._names = self._env.spec.coaching(dialogue), dialogue.names
        self._tree = Candidates(search.policy, search.env, self._coaching, self._state, redraw)
        self._deals = jax.device_get(inner_state(search.imagine(key_from(0), self._state, BATCH)))
        self._at_stake = self._coaching.outcomes_at_stake(inner_state(state))
        self._decimals = max(self._env.decimals - 1, 0)
        self._is_agreed = False  # whether the agent's own choice was played

    def advice(self, idea: Actions = ()) -> Advice:
        """Weigh the likeliest decisions, and one that starts as the person's `idea` does."""
        decisions = self._tree.decisions([idea] if idea else [], LIKELIEST)
        calls = [x for x in decisions[:2] if x[0] in self._env.notation.calls]
        found = self._results(decisions, calls, DECISION_BUDGET, DECISION_BUDGET)
        return self._advice(found, decisions[0] if idea else (), 0.0)

    def lesson(
        self, decision: Sequence[Remark], has_sequel: bool, budget: float, if_costly: float
    ) -> Lesson:
        """Weigh a recorded decision. The budget grows to `if_costly` while the move looks so.

        `has_sequel` says that the seat's next decision gets a lesson too.
        """
        first, made = decision[0], tuple(remark.played for remark in decision)
        self._is_agreed = not any(remark.differs for remark in decision)
        decisions = self._tree.decisions([made], _FEWER if self._is_agreed else LIKELIEST)
        found = self._results(decisions, decisions[:1] if has_sequel else [], budget, if_costly)
        advice, (plan, own) = self._advice(found, decisions[0], first.so_far), found[decisions[0]]
        played = next(choice for choice in advice.choices if choice.plan == plan)
        state, best = inner_state(self._state), advice.choices[0]
        is_costly = self._is_costly(own)
        habit = self._coaching.habit(state, played.action, best.action) if is_costly else ""
        # A call or a bomb stays on offer, so to miss it again and again is one mistake.
        stays = best.action == self._env.declaration or first.dialogue.bombs(state, [best.action])
        topic = habit if stays else (best.label, first.moment)
        fields = vars(advice) | dict[str, Any](move=first.move, moment=first.moment, played=played)
        return Lesson(**fields, is_costly=is_costly, habit=habit, topic=topic)

    def after(self, choice: Choice) -> State | None:
        """Return the seat's next decision, if that follows the choice at once."""
        is_partial = self._coaching.is_partial(inner_state(self._state), choice.action)
        return None if is_partial else self._tree.after((choice.action,))

    def _is_costly(self, found: Estimate) -> bool:
        share = _LEAST_COST_OF_OWN if self._is_agreed else _LEAST_COST
        least = share * self._env.reward_scale if found.playouts else 0
        return bool(found.gaps[0] - found.gap_errors[0] > least)

    # Values

    def _results(
        self,
        decisions: Sequence[Actions],
        followed: Sequence[Actions],
        budget: float,
        if_costly: float,
    ) -> Results:
        """Return each decision's best plan. The first decision is the person's or the agent's.

        The `followed` ones go on with each choice of the seat's next decision, and not only with
        the agent's, so that a mistake there is not charged to them.
        """
        if solver := self._coaching.solver(self._deals):
            with contextlib.suppress(TooLargeError):
                return self._solved(solver, decisions)
        plans = [(x, plan) for x in decisions for plan in self._tree.plans(x, x in followed)]
        groups = [[n for n, (x, _) in enumerate(plans) if x == decision] for decision in decisions]
        samples = Samples(self._search, self._coaching, self._state, [plan for _, plan in plans])

        def best_of(group: Sequence[int]) -> tuple[Actions, Estimate]:
            found = [(plans[number][1], samples.estimate(number)) for number in group]
            return min(found, key=lambda pair: (pair[1].gaps[0], -pair[1].playouts))

        def allowed() -> float:
            return self._effort * (if_costly if self._is_costly(best_of(groups[0])[1]) else budget)

        if solver:
            samples.add(range(len(plans)), _UNSOLVED_DEALS)
        else:
            samples.refine(groups[: 1 if self._is_agreed else 2], allowed)
        return dict(zip(decisions, map(best_of, groups), strict=True))

    def _solved(self, solver: Solver, decisions: Sequence[Actions]) -> Results:
        """Return exact results for the decisions, and for the best move if that is none of them."""
        start = game_at(self._deals, 0)
        values = {x: solver.value(start, x[0]) for x in (*decisions, (solver.best(start),))}
        best, found = max(values, key=values.__getitem__), {}
        for decision in dict.fromkeys((best, *decisions)):
            state, action, line, outcomes = start, decision[0], [], np.array(np.nan)
            while True:
                line.append((int(state.current_player), action, 1.0))
                state, decided, is_over = jax.device_get(_step(self._env, state, np.int32(action)))
                outcomes = np.where(np.isnan(outcomes), decided, outcomes)
                if is_over:
                    break
                legal = legal_actions(self._env, state)
                action = solver.best(state) if legal[1:] else legal[0]
            found[decision] = np.append(values[decision], np.nan_to_num(outcomes)), line
        zeros = np.zeros_like(found[best][0])
        return {
            x: (x, Estimate(means, zeros, found[best][0] - means, zeros, 0, line))
            for x, (means, line) in found.items()
        }

    # Words

    def _advice(self, found: Results, own: Actions, so_far: float) -> Advice:
        choices = {x: self._choice(x, *result, so_far) for x, result in found.items()}
        order = sorted(choices, key=lambda x: (choices[x].gap, -choices[x].playouts))
        rival = own if own and own != order[0] else order[:2][-1]
        hidden = self._chances(self._coaching.cards_held(self._deals))
        return Advice(
            self._seat,
            self._state.scene(self._seat, self._names),
            tuple(choices[decision] for decision in order),
            {name: chances for name, chances in hidden.items() if any(chances)},
            self._chances(self._coaching.holdings(self._deals)),
            choices[rival] if order[1:] else None,
            tuple(self._reasons(found[rival][1]))[:_MOST_REASONS],
            self._decimals,
        )

    def _choice(self, decision: Actions, plan: Actions, found: Estimate, so_far: float) -> Choice:
        value, error, gap, gap_error = (float(column[0]) for column in found[:4])
        label, chance = self._tree.label(decision), self._tree.probability(decision)
        outcomes = {x.title: float(found.means[1 + x.place]) for x in self._at_stake}
        more = plan, found.playouts, outcomes, self._line(decision, found)
        return Choice(plan[0], label, so_far + value, error, gap, gap_error, chance, *more)

    def _reasons(self, rival: Estimate) -> Iterator[str]:
        """Yield the outcomes that the best choice changes by more than the error."""
        for title, place, is_chance in self._at_stake:
            mean, _, change, error = (column[1 + place] for column in rival[:4])
            if abs(change) > max(
                error, _LEAST_CHANGE * (1 if is_chance else self._env.reward_scale)
            ):
                spelled = percent if is_chance else f"{{:+z.{self._decimals}f}}".format
                yield f"{title}: {spelled(mean + change)} instead of {spelled(mean)}"

    def _line(self, decision: Actions, found: Estimate) -> str:
        """Tell what follows the decision: both sides' plays if solved, or else the seat's own."""
        name, passes = self._env.action_name, self._coaching.passes
        line = [move for move in found.line if move[1] not in passes]
        line = line[sum(action not in passes for action in decision) :]
        if not found.playouts:
            return "; ".join(f"{self._names[x]}: {name(y)}" for x, y, _ in line[:_MOST_SOLVED])
        moves = ", then ".join(f"{name(x)} ({percent(y)})" for _, x, y in line[:_MOST_TOLD])
        return moves and f"{self._names[self._seat]}: {moves}"

    def _chances(self, held: dict[str, np.ndarray]) -> dict[str, tuple[float, ...]]:
        """Return each thing's chance at each seat, with 0 for the seat itself."""
        others = np.arange(len(self._coaching.dialogue.seat_names)) != self._seat
        return {name: tuple((at.mean(0) * others).tolist()) for name, at in held.items()}


@jit_method
def _step(env: Env, state: State, action: np.int32) -> tuple[State, jax.Array, jax.Array]:
    """Return the next state, the outcomes that the step decides, and whether it ends the round."""
    after = env.step(state, action)
    is_over = after.terminated | (env.rounds_played(after) > env.rounds_played(state))
    return after, env.spec.coaching.outcomes(state, after), is_over
