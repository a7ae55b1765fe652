"""Tichu's combinations as pure functions of one hand, for a game with any number of seats.

Cards come from `parse_cards`, and actions are Tichu's. The trick is given by the action on top of
it, which is `PASS` for a lead, and by the rank to beat, which `rank_after` keeps up to date.
"""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.compiling import with_jax_defaults
from tichujax.compute.kernel import kernel
from tichujax.games.tichu import action_sets, legal
from tichujax.games.tichu.actions import PASS, facts, rank_to_beat
from tichujax.games.tichu.cards import Cards
from tichujax.games.tichu.features import basic
from tichujax.games.tichu.features.moves import structure as action_structure
from tichujax.games.tichu.state import Phase
from tichujax.games.tichu.suit_choice import choose_cards

__all__ = ["PASS", "action_structure", "cards_of", "legal_plays", "move_features", "rank_after"]

_holding = kernel(legal.holding)
_choose_cards = kernel(choose_cards)
_move_basics = kernel(basic.move_basics)


@with_jax_defaults
def legal_plays(
    hand: Cards, table: ArrayLike = PASS, rank: ArrayLike = 0, wish: ArrayLike = 0
) -> Array:
    """Return the mask of a hand's plays on its turn, with `PASS` if it follows and may pass."""
    table, rank, wish = map(jnp.asarray, (table, rank, wish))
    phase = jnp.where(table == PASS, Phase.LEAD, Phase.FOLLOW)
    return action_sets.to_mask(legal.moves(_holding(hand), phase, table, rank, wish, True))


@with_jax_defaults
def cards_of(hand: Cards, action: ArrayLike) -> Cards:
    """Return the cards that a legal action takes. One-suit bombs stay whole where they can."""
    return _choose_cards(hand, facts(jnp.asarray(action)), suit_bombs=True)


@with_jax_defaults
def rank_after(play: ArrayLike, rank: ArrayLike = 0) -> Array:
    """Return the rank to beat after a play, given the one before it."""
    return rank_to_beat(facts(jnp.asarray(play)).rank, rank)


@with_jax_defaults
def move_features(hand: Cards, unseen: Cards, rank: ArrayLike = 0) -> list[Array]:
    """Return a game's `move_view`: what each move does to the hand, and if `unseen` can beat it."""
    return basic.move_features(_move_basics(hand, unseen), jnp.asarray(rank))
