"""This module is Doppelkopf's rule-based agent. It is a fixed evaluation opponent: never tune it.

Cards rank from weak to strong: plain cards by points and then ♦ ♥ ♠ ♣, and then the trumps.
*High trumps* are the 10♥ and the queens. A *boss* has no unseen higher card in its suit. The
*cheapest* card is plain if it can be, then has the fewest points, and then is the weakest.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.ops import lookup
from tichujax.games import bits
from tichujax.games.doppelkopf import cards
from tichujax.games.doppelkopf.cards import CALL, CARDS, DECLARE, POINTS, TRUMP, Contract
from tichujax.games.doppelkopf.rules import DoppelkopfState, Phase, friends_and_foes, own_side
from tichujax.games.seats import pick
from tichujax.games.tricks.cards import NO_CARD, best, if_any
from tichujax.games.tricks.state import own_hand, unseen, yet_to_play

_ACES = cards.as_kinds(cards.of_rank(cards.ACE))
_ABOVE_STRENGTH = 64


def rule_action(state: DoppelkopfState, mask: Array) -> Array:
    """Declare a contract, call Re or Kontra with a strong hand, or play a card. It never raises."""
    call = CALL + own_side(state)
    play = jnp.where(mask[call] & _is_strong(state), call, _card(state, mask[: cards.NUM_CARDS]))
    other = DECLARE + jnp.where(state.phase == Phase.CONTRACT, _contract(state), Contract.NORMAL)
    return jnp.where(state.phase == Phase.PLAY, play, other).astype(jnp.int32)


def _contract(state: DoppelkopfState) -> Array:
    """Choose a solo (the one with the most trumps), or else a wedding, or else no contract.

    A queens or jacks solo needs five such trumps and four Aces. A suit solo needs eleven trumps, of
    which five are high.
    """
    hand, contracts = own_hand(state), np.arange(len(Contract))
    trumps, aces = cards.how_many(hand, cards.ranking().trumps), cards.how_many(hand, _ACES)
    of_a_rank = np.isin(contracts, [Contract.QUEENS, Contract.JACKS]) & (trumps >= 5) & (aces >= 4)
    of_a_suit = (contracts >= Contract.DIAMONDS) & (trumps >= 11)
    solos = (cards.how_many(hand, cards.HIGH_TRUMPS) >= 5) & of_a_suit | of_a_rank
    otherwise = jnp.where(cards.club_queens(hand) == 2, Contract.WEDDING, Contract.NORMAL)
    return jnp.where(solos.any(), best(solos, trumps), otherwise)


def _is_strong(state: DoppelkopfState) -> Array:
    """Tell whether the mover holds seven trumps, four of them high."""
    hand, trumps = own_hand(state), cards.trumps(state.contract)
    high = cards.how_many(hand, trumps & cards.HIGH_TRUMPS)
    return (cards.how_many(hand, trumps) >= 7) & (high >= 4)


def _card(state: DoppelkopfState, legal: Array) -> Array:
    """Choose the card to lead, to give points to a known partner, or to take the trick.

    It leads the strongest plain Ace of an unplayed suit, or else the strongest boss trump, or else
    the cheapest card. If a known partner holds the trick, and does so with a boss or the agent
    plays last, it gives the card with the most points, but a 10♥ only if it must. Otherwise it
    plays the weakest card that takes the trick; but the strongest if it follows suit, is not last,
    and the suit is plain or the trick holds 10 points. If none takes, it plays the cheapest card.
    """
    contract, is_last = state.contract, ~yet_to_play(state).any()
    suit, strength, beaten_by = (lookup(table, contract) for table in cards.ranking()[1:])
    of_its_suit = cards.of_suit(suit, contract)
    is_boss = unseen(state, state.current_player, cards.DECK)[0] & beaten_by & of_its_suit == 0
    cheapest = best(legal, -(_ABOVE_STRENGTH * (POINTS + 12 * (suit == TRUMP)) + strength))
    richest = best(
        if_any(legal & (CARDS != cards.HEART_TEN), legal), _ABOVE_STRENGTH * POINTS - strength
    )

    untouched = bits.union(state.played)[0] & of_its_suit == 0
    aces = legal & bits.has(_ACES, CARDS) & (suit != TRUMP) & untouched
    leads = if_any(aces, legal & is_boss & (suit == TRUMP))
    lead = jnp.where(leads.any(), best(leads, strength), cheapest)

    taking = legal & bits.has(cards.taking(state.top, contract), CARDS)
    follows = (legal & (suit == state.led)).any()
    contested = ~is_last & follows & ((state.led != TRUMP) | (state.trick_points >= 10))
    merit = jnp.where(contested, strength, -strength)
    take = jnp.where(taking.any(), best(taking, merit), cheapest)

    feeds = pick(friends_and_foes(state)[0], state.winner) & (is_last | is_boss[state.top])
    return jnp.where(state.top == NO_CARD, lead, jnp.where(feeds, richest, take))
