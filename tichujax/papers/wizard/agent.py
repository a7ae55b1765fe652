"""The paper's whole agent, and its file."""

from dataclasses import dataclass
from pathlib import Path

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.files import read_for_game, write_for_game
from tichujax.compute.compiling import jax_defaults, jit_of_pytree
from tichujax.core import Env
from tichujax.games.wizard import Wizard
from tichujax.games.wizard.cards import BID
from tichujax.games.wizard.state import Phase, WizardState
from tichujax.papers.wizard.bidding import Bidder, new_bidder
from tichujax.papers.wizard.estimators import ESTIMATORS
from tichujax.papers.wizard.hands import bid_features
from tichujax.papers.wizard.tricks import ONE_ROUND, TrickPlayer, new_evaluator
from tichujax.support import storage
from tichujax.support.serialisation import serialisable

_FORMAT, _VERSION = "wizard-paper agent", 1


@serialisable
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class PaperAgent:
    """It names trump as the rule agent does."""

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
