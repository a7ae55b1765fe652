"""Rewards by trick, and the least-squares fit of their sums."""

from collections.abc import Iterable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.games.doppelkopf import DoppelkopfState
from tichujax.games.doppelkopf.cards import HAND_SIZE
from tichujax.games.doppelkopf.state import SEATS, is_re, known_sides
from tichujax.papers.doppelkopf.agent import LinearAgent
from tichujax.papers.doppelkopf.features import ENV, NAMES, features
from tichujax.papers.doppelkopf.games import CARDS_A_GAME, Games

BONUS = 30  # card points for an extra point: a game point is won or lost with every 30


def trick_rewards(before: DoppelkopfState, last_card: Array) -> Array:
    """float32[seats]: a trick is good for its taker and for a seat that knows it as its partner.

    It is bad for all others, so while the sides are hidden the rewards do not sum to zero.
    """
    after, re = ENV.step(before, last_card), is_re(before)
    taker = after.leader
    foxes = ((after.foxes - before.foxes) * (re[:, None] != re)).sum()
    extras = foxes + (after.extras - before.extras).sum()
    worth = (after.points - before.points).sum() + BONUS * extras

    def knows_as_partner(seat: Array) -> Array:
        known = known_sides(after, seat)
        return jnp.where(re[seat], known.re[taker], known.kontra[taker])

    gains = (taker == SEATS) | jax.vmap(knows_as_partner)(jnp.arange(4))
    return jnp.where(gains, worth, -worth).astype(jnp.float32)


def returns(states: DoppelkopfState, cards: Array, discount: float) -> Array:
    """For each card of a game, its player's rewards from that trick on."""
    rewards = jax.vmap(trick_rewards)(*jax.tree.map(lambda x: x[3::4], (states, cards)))

    def earlier(later: Array, reward: Array) -> tuple[Array, Array]:
        return (reward + discount * later,) * 2

    _, to_come = jax.lax.scan(earlier, jnp.zeros_like(rewards[0]), rewards, reverse=True)
    return to_come[np.arange(HAND_SIZE).repeat(4), states.current_player]


class Regression:
    """Over all the games that it has been given, of which it keeps only the sums that it needs."""

    def __init__(self, discount: float) -> None:
        self.discount, self.examples = discount, 0
        self.moments = np.zeros((len(NAMES) + 1,) * 2)  # of the features and the return

    def add(self, batches: Iterable[Games]) -> None:
        for states, cards, size in batches:
            table = np.asarray(_table(states, cards, self.discount), np.float64)[:size]
            rows = table.reshape(size * CARDS_A_GAME, -1)
            self.moments += rows.T @ rows
            self.examples += len(rows)

    def agent(self) -> LinearAgent:
        weights = np.linalg.lstsq(self.moments[:-1, :-1], self.moments[:-1, -1])[0]
        return LinearAgent(jnp.asarray(weights, jnp.float32))


@jax.jit
def _table(states: DoppelkopfState, cards: Array, discount: float) -> Array:
    def rows(states: DoppelkopfState, cards: Array) -> Array:
        inputs = jax.vmap(features)(states, cards)
        return jnp.column_stack([inputs, returns(states, cards, discount)])

    return jax.vmap(rows)(states, cards)
