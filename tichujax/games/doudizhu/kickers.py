"""Counting the ways to give a body its kickers, and finding the nth, without listing them."""

import math
from itertools import product
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from tichujax.games import bits
from tichujax.games.doudizhu import cards
from tichujax.games.doudizhu.actions import Shape
from tichujax.games.doudizhu.cards import BLACK_JOKER, CHAINABLE, NUM_RANKS, RED_JOKER, Cards


class Ways(NamedTuple):
    """To complete any body of one shape that the hand holds."""

    each: Any
    lost: Any  # of those, for each trio next to the body: as kickers it would lengthen the chain


def ways(hand: Cards, shape: Shape) -> Ways:
    solos, pairs, trios = (bits.count(hand[level]) - shape.length for level in range(3))
    if shape.kicker_width == 2:
        return Ways(_choose(pairs, shape.kickers), 0)

    def with_trios(trios: Array) -> Array:
        with_both_jokers = _multisets(solos - 2, pairs, trios, shape.kickers - 2)
        every = _multisets(solos, pairs, trios, shape.kickers)
        return every - cards.has_rocket(hand[0]) * with_both_jokers

    each = with_trios(trios)
    return Ways(each, each - with_trios(trios - 1) if shape.kickers >= 3 else 0)


def _choose(n: Any, k: int) -> Any:
    return math.prod(n - i for i in range(k)) // math.factorial(k)


def _multisets(solos: Array, pairs: Array, trios: Array, size: int) -> Any:
    """The ways to take `size` cards, where so many ranks can give one, two and three."""
    return sum(
        _choose(trios, thrice)
        * _choose(pairs - thrice, twice)
        * _choose(solos - thrice - twice, once)
        for thrice, twice in product(range(2), range(3))
        if (once := size - 3 * thrice - 2 * twice) >= 0
    )


def nth(hand: Cards, body: Array, wanted: Array, in_pairs: Array, index: Array) -> Cards:
    """The `wanted` kickers for the ranks of `body`. Choices with lower cards come first."""
    lengthens = ((body << 1) | (body >> 1)) & CHAINABLE
    solos = jnp.stack([hand[0], hand[1], hand[2] & ~lengthens])
    spare = jnp.where(in_pairs, jnp.stack([hand[1], 0 * body, 0 * body]), solos) & ~body
    taken = [0 * body] * 3  # the ranks that give exactly one, two and three kickers
    for rank, higher in enumerate(_ways_above(spare)):
        undecided = jnp.bool_(True)
        for times in (3, 2, 1):
            rest = wanted - times
            possible = undecided & cards.has(spare[times - 1], rank) & (rest >= 0)
            # Four more are wanted only by a plane of five, which takes all of the hand.
            choices = possible * jnp.where(rest == 4, 1, (higher >> (8 * rest)) & 255)
            takes = index < choices
            taken[times - 1] |= takes * (1 << rank)
            wanted, index = wanted - takes * times, index - ~takes * choices
            undecided &= ~takes
    once, twice, thrice = taken
    return jnp.stack([once | twice | thrice, twice | thrice | in_pairs * once, thrice, 0 * body])


def _ways_above(spare: Array) -> list[Array]:
    """For each rank a word, whose byte k counts the ways to take k kickers from the higher ranks.

    The bytes are a polynomial's coefficients, so one more rank is one multiplication.
    """

    def factor(rank: int) -> Array:
        return 1 + sum(cards.has(spare[level], rank) * (256 << 8 * level) for level in range(3))  # type: ignore[return-value]

    either_joker = factor(BLACK_JOKER) + factor(RED_JOKER) - 1
    words = [jnp.int32(1), factor(RED_JOKER), either_joker]
    while len(words) < NUM_RANKS:
        words.append(words[-1] * factor(NUM_RANKS - len(words)))
    return words[::-1]
