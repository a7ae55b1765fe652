"""This module is Wizard's rule-based agent. It is a fixed evaluation opponent: never tune it.

Cards rank as in `cards.strengths`. A card *takes* if it would hold the trick so far and is no
jester.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.games import bits
from tichujax.games.seats import pick
from tichujax.games.tricks.cards import NO_SUIT, best, if_any
from tichujax.games.tricks.state import own_hand, yet_to_play
from tichujax.games.wizard import cards
from tichujax.games.wizard.cards import BID, CARDS, JESTER, NAME_TRUMP, NUM_CARDS, NUM_RANKS, WIZARD
from tichujax.games.wizard.rules import WizardState

# These give each rank's worth, in quarters of a trick among four players.
_TRUMP_WORTH = np.array([2] * 9 + [4, 4, 4, 4])
_PLAIN_WORTH = np.array([0] * 9 + [0, 0, 1, 3])
_NO_TRUMP_WORTH = np.array([0] * 9 + [1, 2, 3, 4])


def rule_action(state: WizardState, mask: Array) -> Array:
    """Name the longest suit as trump (the first of equals), or else bid, or else play a card."""
    suits = jnp.stack(cards.suits(own_hand(state)))
    by_phase = [NAME_TRUMP + bits.count(suits).argmax(), BID + _bid(state, suits)]
    by_phase += [_card(state, mask[:NUM_CARDS]), jnp.int32(BID)]
    return pick(jnp.stack(by_phase), state.phase).astype(jnp.int32)


def _bid(state: WizardState, suits: Array) -> Array:
    """Bid one per wizard, plus the hand's worth over the number of players, rounded half up."""
    players = len(state.bids)
    worth = jnp.where(state.trump == NO_SUIT, _NO_TRUMP_WORTH, _PLAIN_WORTH)
    worth = jnp.where(np.arange(4)[:, None] == state.trump, _TRUMP_WORTH, worth)
    total = (worth * bits.has(suits[:, None], np.arange(NUM_RANKS))).sum()
    tricks = cards.wizards(own_hand(state)) + (total + players // 2) // players
    return jnp.minimum(tricks, state.round)


def _card(state: WizardState, legal: Array) -> Array:
    """Try to take the trick while short of the bid, and otherwise try to lose it.

    To take it, play the strongest card that takes (the weakest if last), and a wizard only if
    nothing else takes; if none takes, play the weakest card. To lose it, play the strongest card
    that does not take; if all take, play the weakest (the strongest if last).
    """
    strength, is_last = cards.strengths(state.trump), ~yet_to_play(state).any()
    taking = legal & cards.takes(CARDS, state.top, state.trump) & (CARDS != JESTER)
    ducking = legal & ~taking

    take = best(if_any(taking & (CARDS != WIZARD), taking), jnp.where(is_last, -strength, strength))
    to_win = jnp.where(taking.any(), take, best(legal, -strength))
    to_lose = best(if_any(ducking, legal), jnp.where(ducking.any() | is_last, strength, -strength))
    return jnp.where(pick(state.tricks < state.bids, state.current_player), to_win, to_lose)
