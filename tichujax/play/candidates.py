"""Choose the moves that the coach weighs at one decision."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache
from statistics import mode
from typing import TypeAlias

import jax
import numpy as np

from tichujax.agents import Agent
from tichujax.compute.compiling import key_from
from tichujax.core import Env, State
from tichujax.core.coaching import Coaching
from tichujax.core.history import inner_game, inner_state
from tichujax.core.notation import Redraw
from tichujax.play.opinion import Opinion, opinion_of
from tichujax.play.steps import is_aside, legal_actions, on_device

Actions: TypeAlias = tuple[int, ...]  # one seat's actions in a row

LIKELIEST = 5  # decisions that are weighed for the agent's liking alone
_BRANCHES = 2  # for each further action of one decision
_HISTORIES = 64  # guesses at the unremembered plays, in which the agent is asked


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


def stepped(env: Env, state: State, action: int) -> State:
    return jax.device_get(env.step(*on_device(env, (state, np.int32(action)))))
