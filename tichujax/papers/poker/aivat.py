"""AIVAT in hold'em. It expects that all who are still in will call, and then check to the end."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.base import history_needed
from tichujax.arena.results import Games
from tichujax.compute.compiling import jit_method
from tichujax.compute.kernel import apart
from tichujax.core import Env
from tichujax.core.history import inner_state, with_history
from tichujax.games.holdem import cards
from tichujax.games.holdem.actions import FOLD
from tichujax.games.holdem.betting import Betting, winnings
from tichujax.games.holdem.cards import HANDS, NO_CARD, hand_strength
from tichujax.games.holdem.state import HoldemState
from tichujax.solve.response import Asked, asked_with


@runtime_checkable
class RangeAgent(Protocol):
    """An agent that gives its strategy for every holding at once, as a re-solving agent does."""

    def by_hand(self, state: HoldemState) -> np.ndarray: ...


# The 1326 hands are dealt into this many classes, and a range is followed within the true hand's.
CLASSES = 6
_RUNOUTS = 96  # boards drawn for an expectation; their noise has a mean of 0
_STREAM = 0xA1FA7

# From the number of a move, the state before it and int[n, 2] hands: float[n, num_actions]
Chances = Callable[[Array, Any, Array], Array]


def estimator(env: Env, known: Asked | None) -> Callable[[Games], np.ndarray]:
    env = with_history(env, history_needed(known.agent) if known else 0)

    def of_batch(games: Games) -> np.ndarray:
        actions = np.full((len(games.actions), max(env.max_steps, games.actions.shape[1]) + 1), -1)
        actions[:, : games.actions.shape[1]] = games.actions
        played = games.keys, actions, games.seats.argmax(1)
        if known and isinstance(known.agent, RangeAgent):
            return np.array([_untraced(env, known.agent, *x) for x in zip(*played, strict=True)])
        return np.asarray(_estimates(env, known, *played))

    return of_batch


@jit_method
def _estimates(env: Env, known: Asked | None, keys: Any, actions: Any, seats: Any) -> Array:
    """One game after another: each is wide enough by its range."""

    def one(game: tuple[Array, Array, Array]) -> Array:
        key = jax.random.fold_in(game[0], _STREAM)
        chances = (lambda _, *asked: asked_with(env, known, *asked)) if known else None
        return estimate(env, key, env.reset(game[0]), *game[1:], chances)

    return jax.lax.map(one, (keys, actions, seats))


def _untraced(env: Env, agent: RangeAgent, key: Array, actions: np.ndarray, seat: int) -> Array:
    """The agent is asked beforehand, at each of its turns."""
    state, table = env.reset(key), np.zeros((len(actions), len(HANDS), env.num_actions), np.float32)
    for number, action in enumerate(actions[actions >= 0].astype(np.int32)):
        if state.current_player == seat:
            table[number] = agent.by_hand(state)
        state = env.step(state, action)
    return _from_table(env, table, key, actions, seat)


@jit_method
def _from_table(env: Env, table: Any, key: Array, actions: Any, seat: Any) -> Array:
    def chances(number: Array, _: Any, hands: Array) -> Array:
        return table[number, hands[:, 0] * (hands[:, 0] - 1) // 2 + hands[:, 1]]

    return estimate(env, jax.random.fold_in(key, _STREAM), env.reset(key), actions, seat, chances)


class _Outlook(NamedTuple):
    """Strengths at the showdown, on boards drawn from the cards that others do not hold."""

    own: Array  # int32[hands, runouts], or -1 where a board takes a card of the hand
    others: Array  # int32[seats, runouts], or -1 for the seat itself

    def shares(self, betting: Betting) -> Array:
        """float[hands]: of the pot."""
        rivals = jnp.where(betting.folded[:, None], -1, self.others)
        best = rivals.max(0)
        won = (self.own > best) + (self.own == best) / (1 + (rivals == best).sum(0))
        return (won * (self.own >= 0)).sum(1) / jnp.maximum((self.own >= 0).sum(1), 1)


class _Account(NamedTuple):
    number: Array  # of the move that is due
    state: Any
    weights: Array  # float[hands]: the seat's range
    outlook: _Outlook
    luck: Array


def estimate(
    env: Env, key: Array, state: Any, actions: Array, seat: Array, chances: Chances | None
) -> Array:
    """The seat's result in one hand, less its luck. `actions` ends with -1.

    Without `chances` only the cards count as luck. A move that they rule out gives NaN.
    """
    first = inner_state(state)
    high, low = first.hands[seat].max().astype(jnp.int32), first.hands[seat].min()
    row = high * (high - 1) // 2 + low
    hands = jnp.asarray(HANDS)[row % CLASSES + np.arange(0, len(HANDS), CLASSES)]
    hands = hands if chances else first.hands[seat][None]
    is_other = np.arange(env.num_players) != seat
    held = jnp.where(is_other[:, None], first.hands, NO_CARD).ravel()

    def turn_up(before: _Account, prior: Array) -> _Account:
        """New cards are on the table. The share of the pot was expected to be `prior`."""
        now = inner_state(before.state)
        seen = jnp.append(held, now.open_board)
        weights = before.weights * ~(hands[..., None] == seen).any((1, 2))
        outlook = _outlook(jax.random.fold_in(key, before.number), now, hands, seen, is_other)
        gain = jnp.average(outlook.shares(now.betting), weights=weights) - prior
        luck = before.luck + gain * _stakes(now.betting)[1]
        return before._replace(weights=weights, outlook=outlook, luck=luck)

    def decide(before: _Account) -> _Account:
        betting, weights = inner_state(before.state).betting, before.weights
        assert chances
        odds = jnp.where(weights[:, None] > 0, chances(before.number, before.state, hands), 0)
        price, pot = _stakes(betting)
        staying = before.outlook.shares(betting) * pot - price + betting.paid[seat]  # over folding
        expected = jnp.average((1 - odds[:, FOLD]) * staying, weights=weights)
        action = actions[before.number]
        weights *= odds[:, action] / (weights @ odds[:, action])
        found = jnp.average((action != FOLD) * staying, weights=weights)
        return before._replace(weights=weights, luck=before.luck + found - expected)

    def move(account: _Account) -> _Account:
        if chances:
            account = jax.lax.cond(account.state.current_player == seat, decide, _same, account)
        after = env.step(account.state, actions[account.number])
        return account._replace(number=account.number + 1, state=after)

    def goes_on(account: _Account) -> Array:
        return (actions[account.number] >= 0) & ~inner_state(account.state).betting.folded[seat]

    def street(so_far: tuple[_Account, Array, Array]) -> tuple[_Account, Array, Array]:
        account = turn_up(*so_far[:2])

        def has_same_board(later: _Account) -> Array:
            boards = (inner_state(a.state).open_board for a in (account, later))
            return jnp.array_equal(*boards)

        last = jax.lax.while_loop(lambda a: goes_on(a) & has_same_board(a), move, account)
        betting = inner_state(last.state).betting
        prior = jnp.average(last.outlook.shares(betting), weights=last.weights)
        return last, prior, ~has_same_board(last) & ~betting.folded[seat]

    blank = _Outlook(*(jnp.zeros((n, _RUNOUTS), jnp.int32) for n in (len(hands), len(is_other))))
    start = _Account(jnp.int32(0), state, jnp.ones(len(hands)), blank, jnp.float32(0))
    even = jnp.float32(1 / env.num_players)
    end, *_ = jax.lax.while_loop(lambda x: x[2], street, (start, even, jnp.bool_(True)))
    return (
        jnp.average(_results(inner_state(end.state), seat, hands), weights=end.weights) - end.luck
    )


def _outlook(key: Array, state: HoldemState, hands: Array, seen: Array, is_other: Array) -> Any:
    def runout(key: Array) -> Array:
        drawn = cards.draw(key, cards.flags(seen), 5)
        return jnp.where(state.open_board == NO_CARD, drawn, state.open_board)

    boards = apart(jax.vmap(runout), jax.random.split(key, _RUNOUTS))
    every = jnp.concatenate([hands, state.hands], dtype=jnp.int8)
    pairs = jax.vmap(jax.vmap(jnp.append, (None, 0)), (0, None))(every, boards)
    blocked = (every[:, None, :, None] == boards[:, None]).any((2, 3))
    own, others = jnp.split(jnp.where(blocked, -1, hand_strength(pairs)), [len(hands)])
    return _Outlook(own, jnp.where(is_other[:, None], others, -1))


def _stakes(betting: Betting) -> tuple[Array, Array]:
    """What each who is still in will have paid, once all have called; and the pot then."""
    price = betting.paid.max()
    return price, jnp.where(betting.folded, betting.paid, price).sum()


def _results(state: HoldemState, seat: Array, hands: Array) -> Array:
    """float[hands]: what the seat would have won with each."""

    def result(hand: Array) -> Array:
        strengths = state.strengths.at[seat].set(hand_strength(jnp.append(hand, state.board)))
        return winnings(state.betting, strengths)[seat]

    won = jax.vmap(result)(hands.astype(jnp.int8))
    return jnp.where(state.betting.folded[seat], -state.betting.paid[seat], won).astype(jnp.float32)


def _same(account: _Account) -> _Account:
    return account
