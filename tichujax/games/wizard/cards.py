"""This module defines Wizard's sixty cards, which of them takes a trick, and the 79 actions.

A suited card is 13 × suit + rank, from 0 for a 2 up to 12 for an Ace. A word of a pile holds two
suits and then four special cards: the first word the jesters, and the second the wizards.
"""

from typing import TypeVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.games import bits
from tichujax.games.bits import Cards
from tichujax.games.flags import Flags
from tichujax.games.tricks.cards import NO_CARD, SUITS, Deck, french_names

N = TypeVar("N", int, np.ndarray, Array)

JESTER, WIZARD, NUM_CARDS = 52, 53, 54
JACK, QUEEN, KING, ACE, NUM_RANKS = 9, 10, 11, 12, 13
SPECIAL = 4  # the suit of wizards and jesters
CARDS = np.arange(NUM_CARDS)

_RANKS = bits.low_bits(NUM_RANKS)
_SPECIAL_AT = 2 * NUM_RANKS
_SUITED = bits.low_bits(_SPECIAL_AT)
_PLAIN = [(_RANKS << (NUM_RANKS * (suit % 2))) * (np.arange(2) == suit // 2) for suit in range(4)]
SUIT_CARDS = np.array([*_PLAIN, [0b1111 << _SPECIAL_AT] * 2], np.uint32)


class _WizardDeck(Deck):
    names = (*french_names([*map(str, range(2, 11)), *"JQKA"]), "Jester", "Wizard")
    places = (
        *((32 * word + place,) for word in range(2) for place in range(_SPECIAL_AT)),
        *(tuple(32 * word + _SPECIAL_AT + copy for copy in range(4)) for word in range(2)),
    )
    num_suits = 4

    def copies_of(self, card: Array) -> Cards:
        suited = bits.bit(card - _SPECIAL_AT * np.arange(2)) & _SUITED
        return suited | jnp.where(card == np.array([JESTER, WIZARD]), SUIT_CARDS[SPECIAL], 0)

    def canonical(self, pile: Cards) -> Cards:
        first_copies = bits.below(bits.count(pile >> _SPECIAL_AT))
        return (pile & _SUITED) | (first_copies << _SPECIAL_AT)

    def flags(self, pile: Cards) -> list[Flags]:
        suited, special = pile & _SUITED, pile >> _SPECIAL_AT
        of_suits = [(suited[0], _SPECIAL_AT), (suited[1], _SPECIAL_AT)]
        return [*of_suits, (special[0], 4), (special[1], 4)]


DECK = _WizardDeck()


def suit_of(card: N) -> N:
    return card // NUM_RANKS


def rank_of(card: N) -> N:
    return card % NUM_RANKS


def suits(pile: Cards) -> list[Array]:
    """Return the ranks that a pile holds in each suit, as bits."""
    return [(pile[..., suit // 2] >> (NUM_RANKS * (suit % 2))) & _RANKS for suit in range(4)]


def jesters(pile: Cards) -> Array:
    return bits.count(pile[..., 0] >> _SPECIAL_AT)


def wizards(pile: Cards) -> Array:
    return bits.count(pile[..., 1] >> _SPECIAL_AT)


def kinds(pile: Cards) -> list[Flags]:
    """Return a flag for each of the 54 distinct cards, which is set if the pile holds it."""
    return [*DECK.flags(pile)[:2], (jesters(pile) > 0, 1), (wizards(pile) > 0, 1)]


def lone_card(pile: Cards) -> Array:
    """Return the card in a pile of one, or NO_CARD for an empty pile."""
    place = bits.lowest(pile)
    word, within = place >> 5, place & 31
    card = jnp.where(within < _SPECIAL_AT, _SPECIAL_AT * word + within, JESTER + word)
    return jnp.where(word < 2, card, NO_CARD)


def takes(card: N, top: Array, trump: Array) -> Array:
    """Tell whether a card would take the trick from `top`, which holds it so far."""
    higher = (suit_of(card) == suit_of(top)) & (card > top)
    trumps = (suit_of(card) == trump) & (suit_of(top) != trump)
    beats = (card == WIZARD) | (top == JESTER) | higher | trumps
    return (top == NO_CARD) | (beats & (top != WIZARD) & (card != JESTER))


def strengths(trump: Array) -> Array:
    """Rank all cards without ties: a jester, plain cards by rank, trumps by rank, a wizard."""
    plain = 4 * rank_of(CARDS) + suit_of(CARDS)
    plain = np.where(CARDS == JESTER, -1, np.where(CARDS == WIZARD, 104, plain))
    return plain + 52 * (suit_of(CARDS) == trump)


# The actions are the cards, then naming the trump suit, and then the bids.
NUM_BIDS = 21  # up to 20 cards each, with three players

NAME_TRUMP = NUM_CARDS
BID = NAME_TRUMP + len(SUITS)
_BID_NAMES = [f"bid {n}" for n in range(NUM_BIDS)]
ACTION_NAMES = (*DECK.names, *(f"trump {suit}" for suit in SUITS), *_BID_NAMES)
NUM_ACTIONS = len(ACTION_NAMES)
