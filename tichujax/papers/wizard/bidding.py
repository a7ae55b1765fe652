"""Bidding by an estimator, and training one on-line from the tricks that it then wins."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.papers.wizard.estimators import Estimator
from tichujax.papers.wizard.hands import NUM_BID_FEATURES, ROUNDS
from tichujax.papers.wizard.outcomes import Outcomes

_NUMBERS: Any = np.arange(1, ROUNDS + 1)


class Bidder(NamedTuple):
    estimators: Estimator  # stacked, one for each round; if it is one for all, they are equal
    rule_rounds: Array  # int32: up to this round it bids as the rule agent does

    def bid(self, number: Array, features: Array, rule_bid: Array) -> Array:
        estimator = jax.tree.map(lambda x: x[number - 1], self.estimators)
        return _bid(estimator, self.rule_rounds, number, features, rule_bid)

    def bids(self, games: Outcomes) -> Array:
        """int8[games, rounds]"""
        of_a_game = partial(jax.vmap(self.bid), _NUMBERS)
        return jax.lax.map(lambda game: of_a_game(*game), games[:2]).astype(jnp.int8)


def new_bidder(kind: type[Estimator], key: Array, rule_rounds: Array) -> Bidder:
    return Bidder(_for_each_round(kind.new(key, NUM_BID_FEATURES)), rule_rounds)


def trained(bidder: Bidder, games: Outcomes, separate: bool) -> Bidder:
    """After playing the games in order. It learns from every round, also those bid by rule."""

    def play_round(estimator: Estimator, numbered: tuple[Array, Outcomes]) -> tuple:
        number, (features, rule_bid, tricks, _) = numbered
        bid = _bid(estimator, bidder.rule_rounds, number, features, rule_bid)
        return estimator.learn(features, tricks[bid] / number), None

    def play_game(estimators: Estimator, game: Outcomes) -> tuple:
        play = jax.vmap(play_round) if separate else partial(jax.lax.scan, play_round)
        return play(estimators, (_NUMBERS, game))

    start = bidder.estimators if separate else jax.tree.map(lambda x: x[0], bidder.estimators)
    end, _ = jax.lax.scan(play_game, start, games._replace(points=None))
    return bidder._replace(estimators=end if separate else _for_each_round(end))


def _bid(
    estimator: Estimator, rule_rounds: Array, number: Array, features: Array, rule_bid: Array
) -> Array:
    own = jnp.round(number * jnp.clip(estimator.predict(features), 0, 1)).astype(jnp.int32)
    return jnp.where(number <= rule_rounds, rule_bid, own)


def _for_each_round(estimator: Estimator) -> Estimator:
    return jax.tree.map(lambda x: jnp.broadcast_to(x, (ROUNDS, *x.shape)), estimator)
