"""The rule agent. It is a yardstick: never tune it."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.games import bits
from tichujax.games.seats import pick
from tichujax.games.tricks.cards import NO_SUIT, best, if_any
from tichujax.games.tricks.state import own_hand, yet_to_play
from tichujax.games.wizard import cards
from tichujax.games.wizard.cards import BID, CARDS, JESTER, NAME_TRUMP, NUM_CARDS, NUM_RANKS, WIZARD
from tichujax.games.wizard.state import WizardState

# By rank, in quarters of a trick among four players.
_TRUMP_WORTH = np.array([2] * 9 + [4, 4, 4, 4])
_PLAIN_WORTH = np.array([0] * 9 + [0, 0, 1, 3])
_NO_TRUMP_WORTH = np.array([0] * 9 + [1, 2, 3, 4])


def rule_action(state: WizardState, mask: Array) -> Array:
    suits = jnp.stack(cards.suits(own_hand(state)))
    by_phase = [NAME_TRUMP + bits.count(suits).argmax(), BID + _bid(state, suits)]
    by_phase += [_card(state, mask[:NUM_CARDS]), jnp.int32(BID)]
    return pick(jnp.stack(by_phase), state.phase).astype(jnp.int32)


def _bid(state: WizardState, suits: Array) -> Array:
    players = len(state.bids)
    worth = jnp.where(state.trump == NO_SUIT, _NO_TRUMP_WORTH, _PLAIN_WORTH)
    worth = jnp.where(np.arange(4)[:, None] == state.trump, _TRUMP_WORTH, worth)
    total = (worth * bits.has(suits[:, None], np.arange(NUM_RANKS))).sum()
    return jnp.minimum(
        cards.wizards(own_hand(state)) + (total + players // 2) // players, state.round
    )


def _card(state: WizardState, legal: Array) -> Array:
    strength, is_last = cards.strengths(state.trump), ~yet_to_play(state).any()
    taking = legal & cards.takes(CARDS, state.top, state.trump) & (CARDS != JESTER)
    ducking = legal & ~taking

    take = best(if_any(taking & (CARDS != WIZARD), taking), jnp.where(is_last, -strength, strength))
    to_win = jnp.where(taking.any(), take, best(legal, -strength))
    to_lose = best(if_any(ducking, legal), jnp.where(ducking.any() | is_last, strength, -strength))
    return jnp.where(pick(state.tricks < state.bids, state.current_player), to_win, to_lose)
