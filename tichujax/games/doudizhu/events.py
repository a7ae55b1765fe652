"""What is counted to describe how someone plays, and what a score is made of."""

import jax.numpy as jnp
from jax import Array

from tichujax.core.env import with_the_rest
from tichujax.games.doudizhu import rules
from tichujax.games.doudizhu.actions import PASS
from tichujax.games.doudizhu.state import DouDizhuState, Phase, are_partners, is_lead, points

EVENTS = ("bid", "bomb", "beats_partner", "goes_out", "spring")
PARTS = ("bid", "bombs", "spring")


def events(before: DouDizhuState, action: Array, after: DouDizhuState) -> Array:
    follows = (before.phase == Phase.PLAY) & ~is_lead(before) & (action < PASS)
    on_partner = follows & are_partners(before, before.current_player, before.winner)
    out = after.stake != before.stake
    bombs = after.bombs > before.bombs
    return jnp.stack([action > PASS, bombs, on_partner, out, out & rules.is_spring(after)])


def score_parts(before: DouDizhuState, after: DouDizhuState, scoring: rules.Scoring) -> Array:
    """The bid, what the bombs add to it, and what a spring adds to both."""
    stake = after.stake - before.stake
    bid = jnp.sign(stake) * after.bid
    bombed = bid << (after.bombs * scoring.bombs)
    return with_the_rest(after.rewards, points(after, bombed - bid), points(after, stake - bombed))
