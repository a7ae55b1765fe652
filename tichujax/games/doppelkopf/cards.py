"""This module defines Doppelkopf's 48 cards, how each contract ranks them, and the 39 actions.

A card is 6 × suit + rank. `Kinds` is a word with a bit for each of the 24 distinct cards. A pile's
first word has the kinds that it holds, and its second those that it holds twice.
"""

from collections.abc import Iterable
from enum import IntEnum
from functools import cache
from typing import NamedTuple, TypeAlias

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.ops import lookup
from tichujax.games import bits
from tichujax.games.bits import Cards, Ints
from tichujax.games.flags import Flags
from tichujax.games.seats import pick
from tichujax.games.tricks.cards import NO_CARD, Deck, french_names

Kinds: TypeAlias = Array

NINE, JACK, QUEEN, KING, TEN, ACE = range(6)
NUM_CARDS, HAND_SIZE = 24, 12
TRUMP = 4  # the trumps count as a fifth suit
CARDS = np.arange(NUM_CARDS)
POINTS = np.tile([0, 2, 3, 4, 10, 11], 4)


class _DoppelkopfDeck(Deck):
    names = french_names(["9", "J", "Q", "K", "10", "A"])
    places = tuple((card, 32 + card) for card in range(NUM_CARDS))
    num_suits = 5

    def copies_of(self, card: Array) -> Cards:
        return jnp.stack([bits.bit(card)] * 2)

    def canonical(self, pile: Cards) -> Cards:
        first, second = pile[..., 0], pile[..., 1]
        return jnp.stack([first | second, first & second], -1)

    def flags(self, pile: Cards) -> list[Flags]:
        return [(pile[0], NUM_CARDS), (pile[1], NUM_CARDS)]


DECK = _DoppelkopfDeck()
FOX, HEART_TEN, CLUB_JACK, CLUB_QUEEN = map(DECK.names.index, ("DA", "H10", "CJ", "CQ"))


class Contract(IntEnum):
    NORMAL = 0
    WEDDING = 1
    QUEENS = 2
    JACKS = 3
    NO_TRUMP = 4
    DIAMONDS = 5
    HEARTS = 6
    SPADES = 7
    CLUBS = 8


def of_rank(rank: int) -> list[int]:
    return [6 * suit + rank for suit in range(4)]


def as_kinds(cards: Iterable[int]) -> np.uint32:
    return np.uint32(sum(1 << int(card) for card in cards))


HIGH_TRUMPS = as_kinds([*of_rank(QUEEN), HEART_TEN])


def trump_order(contract: Contract) -> list[int]:
    """Return a contract's trumps from low to high."""
    alone = {Contract.QUEENS: of_rank(QUEEN), Contract.JACKS: of_rank(JACK), Contract.NO_TRUMP: []}
    if contract in alone:
        return alone[contract]
    suit = max(contract - Contract.DIAMONDS, 0)
    low = [6 * suit + rank for rank in (NINE, KING, TEN, ACE) if 6 * suit + rank != HEART_TEN]
    return [*low, *of_rank(JACK), *of_rank(QUEEN), HEART_TEN]


class Ranking(NamedTuple):
    """The tables that say how each contract ranks the cards."""

    trumps: np.ndarray  # Kinds[contracts]
    suit: np.ndarray  # int32[contracts, cards]
    strength: np.ndarray  # int32[contracts, cards], all different: plain by rank, then trumps
    beaten_by: np.ndarray  # Kinds[contracts, cards]: the higher ones of its suit, and trumps


@cache
def ranking() -> Ranking:
    suit = np.tile(CARDS // 6, (len(Contract), 1))
    strength = 4 * (CARDS % 6) + suit
    for contract in Contract:
        for place, card in enumerate(trump_order(contract)):
            suit[contract, card], strength[contract, card] = TRUMP, NUM_CARDS + place
    rivals = (suit[:, None, :] == suit[..., None]) | (suit[:, None, :] == TRUMP)
    beats = rivals & (strength[:, None, :] > strength[..., None])
    trumps, beaten_by = ((x << CARDS).sum(-1).astype(np.uint32) for x in (suit == TRUMP, beats))
    return Ranking(trumps, suit.astype(np.int32), strength.astype(np.int32), beaten_by)


def trumps(contract: Array) -> Kinds:
    return pick(ranking().trumps, contract)


def suit_of(card: Ints, contract: Array) -> Array:
    return jnp.where(bits.has(trumps(contract), card), TRUMP, card // 6)


def of_suit(suit: Ints, contract: Array) -> Kinds:
    """Return the cards of a suit, which may be TRUMP, or none for NO_SUIT."""
    plain = (np.uint32(0b111111) * bits.bit(6 * suit)) & ~trumps(contract)
    return jnp.where(suit == TRUMP, trumps(contract), plain)


def taking(top: Array, contract: Array) -> Kinds:
    """Return the cards that would take the trick from `top`. Of equal cards the first wins."""
    beating = lookup(ranking().beaten_by, contract, jnp.maximum(top, 0))
    return jnp.where(top == NO_CARD, as_kinds(CARDS), beating)


def points(card: Array) -> Array:
    return pick(POINTS[:6], card % 6)


def how_many(pile: Cards, kinds: Ints) -> Array:
    """Count the cards of these kinds in a pile, with both copies."""
    return bits.count(pile[..., 0] & kinds) + bits.count(pile[..., 1] & kinds)


def club_queens(pile: Cards) -> Array:
    return how_many(pile, as_kinds([CLUB_QUEEN]))


# The actions are the cards, then the contracts, and then the calls.
SOLOS = tuple(Contract)[Contract.QUEENS :]
_SOLO_NAMES = [f"{solo.name.lower().replace('_', ' ')} solo" for solo in SOLOS]
CONTRACT_NAMES = ("healthy", "wedding", *_SOLO_NAMES)
CALL_NAMES = ("re", "kontra", "no 90", "no 60", "no 30", "schwarz")

DECLARE = NUM_CARDS
CALL = DECLARE + len(Contract)
ACTION_NAMES = (*DECK.names, *CONTRACT_NAMES, *CALL_NAMES)
NUM_ACTIONS = len(ACTION_NAMES)
