"""Cards and ranks are held as sets of bits.

A card's *rank* runs from 0 to 16: Dog, Mah Jong, 2 to Ace (14), Phoenix, Dragon.
`Ranks` is a set of ranks: a uint32 with bit r for rank r.
`Cards` is a set of cards: uint32[2] with two suits a word. The special cards sit in the first
suit. A card's *id* is the number of its bit, from 0 to 63.
"""

from collections.abc import Iterable, Sequence
from typing import TypeAlias, TypeVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.games.bits import (  # noqa: F401  (the rest of Tichu finds them here)
    Cards,
    below,
    bit,
    count,
    deal,
    has,
    id_of,
    is_empty,
    keep_lowest,
    low_bits,
    pack,
    position_of,
    single,
    size,
    union,
)
from tichujax.support.errors import TichujaxError

Ranks: TypeAlias = Array
_Bits = TypeVar("_Bits", int, np.ndarray, Array)

DOG, MAHJONG, JACK, QUEEN, KING, ACE, PHOENIX, DRAGON = 0, 1, 11, 12, 13, 14, 15, 16
NUM_RANKS = 17
NATURAL = range(2, ACE + 1)  # the ranks that come in four suits
NATURAL_RANKS = sum(1 << rank for rank in NATURAL)
RANK_NAMES = ("Dog", "Mahjong", *map(str, range(2, 11)), "J", "Q", "K", "A", "Phoenix", "Dragon")
SUIT_NAMES = "RGBS"  # red stars, green jade, blue pagodas, black swords
NUMBER_NAMES = {2: "two", 3: "three", 4: "four", 6: "six", 8: "eight", 9: "nine", 10: "ten"}
NUMBER_NAMES |= {14: "fourteen"}
_UPPER_SUIT = 15  # how far a word's second suit is shifted


def card_id(suit: int, rank: int) -> int:
    return 32 * (suit // 2) + _UPPER_SUIT * (suit % 2) + rank


CARD_IDS = {RANK_NAMES[rank]: rank for rank in (DOG, MAHJONG)}
CARD_IDS |= {SUIT_NAMES[s] + RANK_NAMES[r]: card_id(s, r) for r in NATURAL for s in range(4)}
CARD_IDS |= {RANK_NAMES[rank]: rank for rank in (PHOENIX, DRAGON)}
_IDS_BY_LOWER_NAME = {name.lower(): card for name, card in CARD_IDS.items()}


DECK = pack(CARD_IDS.values())


def parse_cards(names: str | Iterable[str]) -> np.ndarray:
    """Return the set of cards with names such as "R5 G10 SA Phoenix", in any case."""
    ids: list[int] = []
    for name in names.replace(",", " ").split() if isinstance(names, str) else names:
        card = _IDS_BY_LOWER_NAME.get(str(name).lower())
        if card is None:
            raise TichujaxError(
                f"{name!r} is not a card: write a suit (R, G, B, S) and a rank (2 to 10, "
                "J, Q, K, A), or Dog, Mahjong, Phoenix or Dragon"
            )
        if card in ids:
            raise TichujaxError(f"the card {name} is there twice")
        ids.append(card)
    return pack(ids)


def parse_hands(hands: Sequence[str | Iterable[str]]) -> np.ndarray:
    """Return Cards[seats] from the card names of four hands, or of Tientsin's six."""
    if isinstance(hands, str) or len(hands) not in (4, 6):
        raise TichujaxError(f"expected a list of four hands, or of six, not {hands!r}")
    parsed = np.array([parse_cards(hand) for hand in hands])
    check_hands(parsed, len(hands))
    return parsed


def check_hands(hands: np.ndarray, seats: int) -> None:
    """Refuse anything but a hand of 1 to 14 cards for each seat, with no card in two of them."""
    if hands.shape != (seats, 2):
        raise TichujaxError(
            f"expected the cards of {NUMBER_NAMES[seats]} hands, got the shape {hands.shape}"
        )
    for seat, hand in enumerate(hands):
        if (hand & ~DECK).any():
            raise TichujaxError(f"seat {seat}'s hand has bits that are no cards")
        if not 1 <= (held := len(card_names(hand))) <= 14:
            raise TichujaxError(f"seat {seat} has {held} cards, but a hand has 1 to 14")
        if twice := card_names(hand & np.bitwise_or.reduce(hands[:seat])):
            raise TichujaxError(f"{twice[0]} is in two hands")


def card_names(cards: ArrayLike) -> list[str]:
    """Return the names of a set of cards, from low to high."""
    low, high = np.asarray(cards).tolist()
    bits = low | (high << 32)
    return [name for name, card in CARD_IDS.items() if (bits >> card) & 1]


def suits(cards: Cards) -> list[Ranks]:
    """Return the ranks that are held in each of the four suits."""
    low, high = cards[..., 0], cards[..., 1]
    return [
        low & low_bits(NUM_RANKS),
        (low >> _UPPER_SUIT) & NATURAL_RANKS,
        high & NATURAL_RANKS,
        (high >> _UPPER_SUIT) & NATURAL_RANKS,
    ]


def from_suits(ranks: Sequence[Ranks]) -> Cards:
    low, high = ranks[0] | (ranks[1] << _UPPER_SUIT), ranks[2] | (ranks[3] << _UPPER_SUIT)
    return jnp.where(np.arange(2) == 0, low[..., None], high[..., None])


def layers(cards: Cards) -> list[Ranks]:
    """Return the cards' *layers*: the ranks held at least once, twice, thrice and four times."""
    a, b, c, d = suits(cards)
    return [
        a | b | c | d,
        ((a | b) & (c | d)) | (a & b) | (c & d),
        (a & b & (c | d)) | (c & d & (a | b)),
        a & b & c & d,
    ]


def rank_of(card: Array) -> Array:
    """Return the rank of the card with this id."""
    return position_of(layers(single(card))[0])


def from_two(ranks: Ranks) -> Array:
    """Shift out the Dog's and the Mah Jong's bits, so that the 2 is bit 0."""
    return ranks >> 2


def ranks_above(rank: Array) -> Ranks:
    return ~below(rank + 1)


def without_suits(cards: Cards) -> Cards:
    """Move each rank's cards to the first suits, so that sets can be compared by rank alone."""
    return from_suits(layers(cards))


def copies(cards: Cards, rank: ArrayLike) -> Array:
    """Count the cards that have this rank."""
    a, b, c, d = (has(suit, rank).astype(jnp.int32) for suit in suits(cards))
    return a + b + c + d


def holds(cards: Cards, special: int) -> Array:
    """Return whether the given Dog, Mah Jong, Phoenix or Dragon is among the cards."""
    return has(cards[..., 0], special)


def points(cards: Cards) -> Array:
    def worth(rank: int, value: int) -> Array:
        return value * size(cards & pack(card_id(suit, rank) for suit in range(4)))

    specials = 25 * holds(cards, DRAGON) - 25 * holds(cards, PHOENIX)
    return worth(5, 5) + worth(10, 10) + worth(KING, 10) + specials


def run_tops(ranks: _Bits) -> _Bits:
    """Return the ranks that end five natural ranks in a row."""
    ranks = ranks & NATURAL_RANKS
    pairs = ranks & (ranks << 1)
    return pairs & (pairs << 2) & (ranks << 4)


def in_runs(ranks: _Bits) -> _Bits:
    """Return the ranks that are part of five or more natural ranks in a row."""
    tops = run_tops(ranks)
    pairs = tops | (tops >> 1)
    return pairs | (pairs >> 2) | (tops >> 4)
