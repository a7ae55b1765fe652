"""This module has hold'em's two fixed baselines."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.core import Env
from tichujax.games.holdem import actions
from tichujax.games.holdem.actions import CALL, FOLD
from tichujax.games.holdem.betting import RIVER, pot_raise, raise_range
from tichujax.games.holdem.features import holding_of, quality, starting_quality
from tichujax.games.holdem.state import HoldemState


def rule_action(state: HoldemState) -> Array:
    """Bet good hands, and call when a hand is worth the pot odds."""
    betting = state.betting
    holding, preflop = holding_of(state.hands[betting.seat], state.open_board), betting.street == 0
    worth = jnp.where(preflop, starting_quality(holding), quality(holding, RIVER - betting.street))
    crowd = (~betting.folded).sum() - 2
    raises = betting.raises[betting.street].sum().clip(max=3)
    price = betting.to_call / (betting.pot + betting.to_call)  # at most a half

    calls = worth >= 0.1 + 0.06 * crowd + price * (0.7 + 0.2 * raises)
    bets = worth >= jnp.where(preflop, 0.45, 0.58) + 0.035 * crowd + 0.15 * raises
    bets &= calls & (raise_range(betting)[0] > 0)
    size = actions.nearest(betting, pot_raise(betting, jnp.int32(3), jnp.int32(4)))
    passive = jnp.where(calls | ~actions.legal(betting)[FOLD], CALL, FOLD)
    return jnp.where(bets, size, passive).astype(jnp.int32)


@jax.tree_util.register_static
@dataclass(frozen=True)
class AlwaysFold:
    """An agent that folds to any bet, and otherwise checks."""

    env: Env

    def act(self, key: Array, state: HoldemState) -> Array:
        return jnp.where(self.env.legal_action_mask(state)[FOLD], FOLD, CALL).astype(jnp.int32)
