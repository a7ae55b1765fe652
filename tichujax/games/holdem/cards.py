"""The 52 cards. A card is 4 * rank + suit, so 2c is 0 and As is 51."""

import re
from collections import Counter
from collections.abc import Iterable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.core.notation import quote
from tichujax.support.errors import TichujaxError

RANKS, SUITS = "23456789TJQKA", "cdhs"
NAMES = tuple(rank + suit for rank in RANKS for suit in SUITS)
NUM_CARDS = len(NAMES)
NO_CARD = -1

HANDS = np.stack(np.tril_indices(NUM_CARDS, -1), 1)  # int[1326, 2]: the higher card first

STREETS = ("preflop", "flop", "turn", "river")
OPEN_CARDS = np.array([0, 3, 4, 5])  # of the board, by street

_BY_NAME = {name.lower(): card for card, name in enumerate(NAMES)}
_SYMBOLS = str.maketrans("♣♦♥♠", SUITS, ",\ufe0f")


def parse_cards(text: str | Iterable[str]) -> list[int]:
    """The cards in "AsKd", "as 10d" or ["A♠", "K♦"]."""
    words = text if isinstance(text, list | tuple) else [text]
    if not all(isinstance(word, str) for word in words):
        raise TichujaxError(f'cards are written like "AsKd", not {quote(text)}')
    names = re.findall(r"(?:10|\S)\S?", " ".join(map(str, words)).translate(_SYMBOLS))
    cards = [_BY_NAME.get(name.lower().replace("10", "t"), NO_CARD) for name in names]
    if NO_CARD in cards:
        raise TichujaxError(
            f"{quote(names[cards.index(NO_CARD)])} is no card: "
            f"write a rank from {RANKS} and a suit from {SUITS}"
        )
    return cards


def write_cards(cards: Iterable[int], gap: str = "") -> str:
    return gap.join(NAMES[card] for card in cards)


def check_distinct(cards: Iterable[int]) -> None:
    if twice := [card for card, count in Counter(cards).items() if count > 1]:
        raise TichujaxError(f"{NAMES[twice[0]]} is dealt twice")


def hand_index(first: int, second: int) -> int:
    """Its row in `HANDS`."""
    high, low = max(first, second), min(first, second)
    return high * (high - 1) // 2 + low


def flags(cards: Array) -> Array:
    """bool[52] from int[n], in which `NO_CARD` counts for nothing."""
    return (cards[:, None] == np.arange(NUM_CARDS)).any(0)


def draw(key: Array, taken: Array, count: int) -> Array:
    """int8[count]: different cards, none of them `taken` (bool[52])."""
    left = NUM_CARDS - taken.sum() - np.arange(count)

    def take(free: Array, place: Array) -> tuple[Array, Array]:
        card = (jnp.cumsum(free) <= place).sum()
        return free & (np.arange(NUM_CARDS) != card), card.astype(jnp.int8)

    return jax.lax.scan(take, ~taken, jax.random.randint(key, (count,), 0, left))[1]
