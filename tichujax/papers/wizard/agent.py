"""The paper's agent, which joins a learned bidder to the trick player, and its file."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.files import read_for_game, write_for_game
from tichujax.compute.compiling import jax_defaults, jit_of_pytree
from tichujax.core import Env, Struct
from tichujax.games.wizard import Wizard
from tichujax.games.wizard.cards import BID
from tichujax.games.wizard.rules import Phase, WizardState
from tichujax.papers.wizard.estimators import ESTIMATORS, Estimator
from tichujax.papers.wizard.hands import NUM_BID_FEATURES, ROUNDS, bid_features
from tichujax.papers.wizard.outcomes import Outcomes
from tichujax.papers.wizard.tricks import ONE_ROUND, TrickPlayer, new_evaluator
from tichujax.support import storage

_NUMBERS = np.arange(1, ROUNDS + 1)


class Bidder(NamedTuple):
    """A bidder rounds its estimator's prediction to a whole number of tricks."""

    estimators: Estimator  # stacked by round; a shared estimator is repeated
    rule_rounds: Array  # int32: up to this round it bids as the rule agent does

    def bid(self, number: Array, features: Array, rule_bid: Array) -> Array:
        estimator = jax.tree.map(lambda x: x[number - 1], self.estimators)
        return _bid(estimator, self.rule_rounds, number, features, rule_bid)

    def bids(self, games: Outcomes) -> Array:
        """Return its bids in these games, as int8[games, rounds]."""
        of_a_game = partial(jax.vmap(self.bid), jnp.asarray(_NUMBERS))
        return jax.lax.map(lambda game: of_a_game(*game), games[:2]).astype(jnp.int8)


def new_bidder(kind: type[Estimator], key: Array, rule_rounds: Array) -> Bidder:
    return Bidder(_for_each_round(kind.new(key, NUM_BID_FEATURES)), rule_rounds)


def trained(bidder: Bidder, games: Outcomes, separate: bool) -> Bidder:
    """Return the bidder after it has played these games in order, learning from every round."""

    def play_round(estimator: Estimator, numbered: tuple[Array, Outcomes]) -> tuple:
        number, (features, rule_bid, tricks, _) = numbered
        bid = _bid(estimator, bidder.rule_rounds, number, features, rule_bid)
        return estimator.learn(features, tricks[bid] / number), None

    def play_game(estimators: Estimator, game: Outcomes) -> tuple:
        play = jax.vmap(play_round) if separate else partial(jax.lax.scan, play_round)
        return play(estimators, (jnp.asarray(_NUMBERS), game))

    start = bidder.estimators if separate else jax.tree.map(lambda x: x[0], bidder.estimators)
    end, _ = jax.lax.scan(play_game, start, games)
    return bidder._replace(estimators=end if separate else _for_each_round(end))


def _bid(
    estimator: Estimator, rule_rounds: Array, number: Array, features: Array, rule_bid: Array
) -> Array:
    own = jnp.round(number * jnp.clip(estimator.predict(features), 0, 1)).astype(jnp.int32)
    return jnp.where(number <= rule_rounds, rule_bid, own)


def _for_each_round(estimator: Estimator) -> Estimator:
    return jax.tree.map(lambda x: jnp.broadcast_to(x, (ROUNDS, *x.shape)), estimator)


_FORMAT, _VERSION = "wizard-paper agent", 1


class PaperAgent(Struct):
    """The agent bids and plays cards as in the paper, and names trump as the rule agent does."""

    bidder: Bidder
    player: TrickPlayer

    env = Wizard()

    @jit_of_pytree
    def act(self, key: Array, state: WizardState) -> Array:
        by_rule = ONE_ROUND.rule_action(state)
        bid = BID + self.bidder.bid(state.round, bid_features(state), by_rule - BID)
        due = [state.phase == Phase.BID, state.phase == Phase.PLAY]
        return jnp.select(due, [bid, self.player.act(key, state)], by_rule)


def write(path: Path, agent: PaperAgent) -> None:
    (name,) = (n for n, kind in ESTIMATORS.items() if type(agent.bidder.estimators) is kind)
    notes = {"estimator": name, "samples": agent.player.samples}
    write_for_game(path, _FORMAT, _VERSION, Wizard(), agent, notes)


@jax_defaults()
def read(path: Path, env: Env) -> PaperAgent:
    arrays, notes = read_for_game(path, _FORMAT, _VERSION, env)

    def blank(key: Array) -> PaperAgent:
        bidder = new_bidder(ESTIMATORS[notes["estimator"]], key, jnp.int32(0))
        return PaperAgent(bidder, TrickPlayer(new_evaluator(key), notes["samples"]))

    return jax.device_put(storage.restore(jax.eval_shape(blank, jax.random.key(0)), arrays, path))
