"""AIVAT for hold'em. Its value function assumes that all live seats call and then check down."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.base import history_needed
from tichujax.arena.results import Games
from tichujax.compute.compiling import jit_method
from tichujax.compute.kernel import apart
from tichujax.core import Env, State
from tichujax.core.history import HistoryState, inner_state, with_history
from tichujax.games.holdem import cards
from tichujax.games.holdem.actions import FOLD
from tichujax.games.holdem.betting import Betting, winnings
from tichujax.games.holdem.cards import HANDS, NO_CARD, hand_strength
from tichujax.games.holdem.state import HoldemState
from tichujax.papers.poker.ranges import RangeAgent
from tichujax.papers.poker.variant import hand_with
from tichujax.solve.response import AgentPolicy

# The 1,326 hands are split into this many classes. To save time, only the true hand's class of
# the range is tracked.
CLASSES = 6
_RUNOUTS = 96  # boards drawn for an expectation; their noise has a mean of 0
_STREAM = 0xA1FA7

# A policy maps a move's number, the state before it and int[n, 2] hands to float[n, num_actions].
_Policy = Callable[[Array, State, Array], Array]


def estimator(env: Env, policy: AgentPolicy | None) -> Callable[[Games], np.ndarray]:
    """Return a function that gives the AIVAT estimate of each game in a batch."""
    env = with_history(env, history_needed(policy.agent) if policy else 0)

    def of_batch(games: Games) -> np.ndarray:
        actions = np.full((len(games.actions), max(env.max_steps, games.actions.shape[1]) + 1), -1)
        actions[:, : games.actions.shape[1]] = games.actions
        played = games.keys, actions, games.seats.argmax(1)
        if policy and isinstance(policy.agent, RangeAgent):
            return np.array([_untraced(env, policy.agent, *x) for x in zip(*played, strict=True)])
        return np.asarray(_estimates(env, policy, *played))

    return of_batch


def policy_by_hand(env: Env, policy: AgentPolicy, state: State, hands: Array) -> Array:
    """Return the mover's strategy, [n, num_actions], if it held each of these hands, [n, 2]."""

    def holding(hand: Array) -> Array:
        true = inner_state(state)
        other = true.with_cards(true.hands.at[true.current_player].set(hand), true.board)
        shown = state.replace(inner=other) if isinstance(state, HistoryState) else other
        return policy.probs(env, jax.random.key(0), shown)

    return jax.vmap(holding)(hands.astype(jnp.int8))


@jit_method
def _estimates(
    env: Env, policy: AgentPolicy | None, keys: Array, actions: np.ndarray, seats: np.ndarray
) -> Array:
    """Estimate the games one after another, since each already works on a whole range."""
    policy_of = (lambda _, *given: policy_by_hand(env, policy, *given)) if policy else None
    return jax.lax.map(lambda game: estimate(env, policy_of, *game), (keys, actions, seats))


def _untraced(env: Env, agent: RangeAgent, key: Array, actions: np.ndarray, seat: int) -> Array:
    """Estimate one game of an agent that cannot be compiled, by querying it beforehand."""
    state, table = env.reset(key), np.zeros((len(actions), len(HANDS), env.num_actions), np.float32)
    for number, action in enumerate(actions[actions >= 0].astype(np.int32)):
        if state.current_player == seat:
            table[number] = agent.by_hand(state)
        state = env.step(state, action)
    return _from_table(env, jnp.asarray(table), key, jnp.asarray(actions), jnp.asarray(seat))


@jit_method
def _from_table(env: Env, table: Array, key: Array, actions: Array, seat: Array) -> Array:
    return estimate(env, lambda n, _, hands: table[n, hand_with(hands)], key, actions, seat)


class _Showdowns(NamedTuple):
    """The hands' strengths at a showdown, on boards sampled from the unseen cards."""

    own: Array  # int32[hands, runouts], or -1 where a board takes a card of the hand
    others: Array  # int32[seats, runouts], or -1 for the seat itself

    def equity(self, betting: Betting) -> Array:
        """Return the equity of each of the seat's hands, as a share of the pot."""
        opponents = jnp.where(betting.folded[:, None], -1, self.others)
        best = opponents.max(0)
        won = (self.own > best) + (self.own == best) / (1 + (opponents == best).sum(0))
        return (won * (self.own >= 0)).sum(1) / jnp.maximum((self.own >= 0).sum(1), 1)


class _Tally(NamedTuple):
    number: Array  # of the next move
    state: State
    weights: Array  # float[hands]: the seat's range
    showdowns: _Showdowns
    correction: Array  # the sum of AIVAT's terms so far, which is taken off the result


def estimate(env: Env, policy_of: _Policy | None, key: Array, actions: Array, seat: Array) -> Array:
    """Return the AIVAT estimate of the seat's result in one hand. `actions` must end with -1.

    Without a policy, only the cards get a term. An action that the policy rules out gives NaN.
    """
    state, key = env.reset(key), jax.random.fold_in(key, _STREAM)
    first = inner_state(state)
    row = hand_with(first.hands[seat].astype(jnp.int32))
    hands = jnp.asarray(HANDS)[row % CLASSES + np.arange(0, len(HANDS), CLASSES)]
    hands = hands if policy_of else first.hands[seat][None]
    is_other = np.arange(env.num_players) != seat
    held = jnp.where(is_other[:, None], first.hands, NO_CARD).ravel()

    def turn_up(before: _Tally, prior: Array) -> _Tally:
        """Add the term for new cards, before which the seat's equity was `prior`."""
        now = inner_state(before.state)
        seen = jnp.append(held, now.open_board)
        weights = before.weights * ~(hands[..., None] == seen).any((1, 2))
        showdowns = _showdowns(jax.random.fold_in(key, before.number), now, hands, seen, is_other)
        gain = jnp.average(showdowns.equity(now.betting), weights=weights) - prior
        correction = before.correction + gain * _stakes(now.betting)[1]
        return before._replace(weights=weights, showdowns=showdowns, correction=correction)

    def decide(before: _Tally) -> _Tally:
        """Add the term for the seat's own action, and update its range by Bayes' rule."""
        betting, weights = inner_state(before.state).betting, before.weights
        assert policy_of
        probs = jnp.where(weights[:, None] > 0, policy_of(before.number, before.state, hands), 0)
        price, pot = _stakes(betting)
        # What each hand gains by staying in, over folding
        staying = before.showdowns.equity(betting) * pot - price + betting.paid[seat]
        expected = jnp.average((1 - probs[:, FOLD]) * staying, weights=weights)
        action = actions[before.number]
        weights *= probs[:, action] / (weights @ probs[:, action])
        found = jnp.average((action != FOLD) * staying, weights=weights)
        return before._replace(weights=weights, correction=before.correction + found - expected)

    def move(tally: _Tally) -> _Tally:
        if policy_of:
            tally = jax.lax.cond(tally.state.current_player == seat, decide, lambda a: a, tally)
        after = env.step(tally.state, actions[tally.number])
        return tally._replace(number=tally.number + 1, state=after)

    def goes_on(tally: _Tally) -> Array:
        return (actions[tally.number] >= 0) & ~inner_state(tally.state).betting.folded[seat]

    def street(carry: tuple[_Tally, Array, Array]) -> tuple[_Tally, Array, Array]:
        tally = turn_up(*carry[:2])

        def has_same_board(later: _Tally) -> Array:
            boards = (inner_state(a.state).open_board for a in (tally, later))
            return jnp.array_equal(*boards)

        last = jax.lax.while_loop(lambda a: goes_on(a) & has_same_board(a), move, tally)
        betting = inner_state(last.state).betting
        prior = jnp.average(last.showdowns.equity(betting), weights=last.weights)
        return last, prior, ~has_same_board(last) & ~betting.folded[seat]

    blank = _Showdowns(*(jnp.zeros((n, _RUNOUTS), jnp.int32) for n in (len(hands), len(is_other))))
    start = _Tally(jnp.int32(0), state, jnp.ones(len(hands)), blank, jnp.float32(0))
    even = jnp.float32(1 / env.num_players)
    end, *_ = jax.lax.while_loop(lambda x: x[2], street, (start, even, jnp.bool_(True)))
    results = _results(inner_state(end.state), seat, hands)
    return jnp.average(results, weights=end.weights) - end.correction


def _showdowns(
    key: Array, state: HoldemState, hands: Array, seen: Array, is_other: Array
) -> _Showdowns:
    def runout(key: Array) -> Array:
        drawn = cards.draw(key, cards.flags(seen), 5)
        return jnp.where(state.open_board == NO_CARD, drawn, state.open_board)

    boards = apart(jax.vmap(runout), jax.random.split(key, _RUNOUTS))
    every = jnp.concatenate([hands, state.hands], dtype=jnp.int8)
    pairs = jax.vmap(jax.vmap(jnp.append, (None, 0)), (0, None))(every, boards)
    blocked = (every[:, None, :, None] == boards[:, None]).any((2, 3))
    own, others = jnp.split(jnp.where(blocked, -1, hand_strength(pairs)), [len(hands)])
    return _Showdowns(own, jnp.where(is_other[:, None], others, -1))


def _stakes(betting: Betting) -> tuple[Array, Array]:
    """Return what each live seat will have paid once all have called, and the pot then."""
    price = betting.paid.max()
    return price, jnp.where(betting.folded, betting.paid, price).sum()


def _results(state: HoldemState, seat: Array, hands: Array) -> Array:
    """Return what the seat would have won with each of these hands."""

    def result(hand: Array) -> Array:
        strengths = state.strengths.at[seat].set(hand_strength(jnp.append(hand, state.board)))
        return winnings(state.betting, strengths)[seat]

    won = jax.vmap(result)(hands.astype(jnp.int8))
    return jnp.where(state.betting.folded[seat], -state.betting.paid[seat], won).astype(jnp.float32)
