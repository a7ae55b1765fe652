"""An action names only ranks, so the engine chooses its suits, or checks those that are given."""

from functools import reduce
from operator import or_

import jax.numpy as jnp
from jax import Array

from tichujax.games.bits import one_fewer
from tichujax.games.tichu import cards
from tichujax.games.tichu.actions import Facts, Kind
from tichujax.games.tichu.cards import Cards, Ranks

_UNAFFORDABLE = 1 << 28  # more than any `_strength`


def choose_cards(hand: Cards, action: Facts, suit_bombs: bool) -> Cards:
    """Return the cards for an action, keeping the hand's one-suit bombs whole where it can."""
    needed = cards.suits(action.needs)
    suits = cards.suits(hand)
    if not suit_bombs:
        return cards.from_suits(_take(needed, suits))

    kept = _bombs_to_keep(hand, needed)
    chosen = _take(needed, [suit & ~keep for suit, keep in zip(suits, kept, strict=True)])
    kind, run = action.kind, needed[0]
    mixed, bomb = _mix(chosen, run, suits, kept), _suit_bomb(run, suits)

    def by_kind(as_bomb: Ranks, as_straight: Ranks, otherwise: Ranks) -> Ranks:
        no_bomb = jnp.where(kind == Kind.STRAIGHT, as_straight, otherwise)
        return jnp.where(kind == Kind.SUIT_BOMB, as_bomb, no_bomb)

    return cards.from_suits([*map(by_kind, bomb, mixed, chosen)])


def cards_fit(hand: Cards, action: Facts, chosen: Cards, suit_bombs: bool) -> Array:
    """Return whether the `chosen` cards are in the hand and make this action."""
    needs, kind = action.needs, action.kind
    not_held, wrong_ranks = chosen & ~hand, cards.without_suits(chosen) ^ needs
    fit = cards.is_empty(not_held | wrong_ranks)
    if not suit_bombs:
        return fit
    one_suit = _in_one_suit(cards.suits(chosen), cards.suits(needs)[0])
    return fit & jnp.where(kind == Kind.SUIT_BOMB, one_suit, (kind != Kind.STRAIGHT) | ~one_suit)


def _take(needed: list[Ranks], suits: list[Ranks]) -> list[Ranks]:
    """Take the `needed` ranks, given as layers, from the first suits that have them."""
    taken = []
    for suit in suits:
        taken.append(suit & needed[0])
        needed = one_fewer(needed, taken[-1])
    return taken


def _bombs_to_keep(hand: Cards, needed: list[Ranks]) -> list[Ranks]:
    """Return, by suit, the one-suit bombs that can stay in the hand. The strongest goes first."""
    spare = _minus(cards.layers(hand), needed)
    runs = [cards.in_runs(suit & spare[0]) for suit in cards.suits(hand)]
    claims = [_strength(run) * 4 + suit for suit, run in enumerate(runs)]
    best = reduce(jnp.maximum, claims)
    best_run = (best >> 2) & cards.NATURAL_RANKS  # a claim has the run above the suit's two bits
    left = ~best_run | spare[1]
    return [
        jnp.where(claim == best, run, cards.in_runs(run & left))
        for claim, run in zip(claims, runs, strict=True)
    ]


def _minus(held: list[Ranks], needed: list[Ranks]) -> tuple[Ranks, Ranks]:
    """Return the ranks of which at least one card, and at least two, would be left."""

    def exceeding(layers: list[Ranks]) -> Ranks:
        return reduce(or_, (have & ~need for have, need in zip(layers, needed, strict=False)))

    return exceeding(held), exceeding(held[1:])


def _strength(run: Ranks) -> Array:
    """Return a key that orders runs by length and then by rank. Its low bits are the run."""
    return (cards.count(run).astype(jnp.uint32) << 16) | run


def _in_one_suit(suits: list[Ranks], run: Ranks) -> Array:
    a, b, c, d = ((suit & cards.NATURAL_RANKS) == run for suit in suits)
    return a | b | c | d


def _mix(chosen: list[Ranks], run: Ranks, suits: list[Ranks], kept: list[Ranks]) -> list[Ranks]:
    """Swap cards of a straight that came out in one suit, since that would be a bomb.

    One card is enough if the kept bombs can spare it. If they cannot, one of them is lost
    anyway, and taking all that it has leaves the most of the suit first chosen.
    """
    others = [suit & run & ~taken for suit, taken in zip(suits, chosen, strict=True)]
    harmless = [other & ~_core(keep) for other, keep in zip(others, kept, strict=True)]
    painless = reduce(or_, harmless) != 0
    spares = [jnp.where(painless, h, o) for h, o in zip(harmless, others, strict=True)]
    ranks = reduce(or_, spares)
    ranks = jnp.where(painless | (ranks == run), cards.keep_lowest(ranks), ranks)
    ranks = jnp.where(_in_one_suit(chosen, run), ranks, 0)
    swapped = _take([ranks], spares)
    return [(taken & ~ranks) | new for taken, new in zip(chosen, swapped, strict=True)]


def _core(run: Ranks) -> Ranks:
    """Return the ranks of a run without which no five in a row would be left."""
    tops = cards.run_tops(run)
    lowest_top = cards.keep_lowest(tops)
    up_to_lowest = run & ((lowest_top << 1) - 1)
    under_a_whole_run = (tops >> 5) | (tops >> 6) | (tops >> 7) | (tops >> 8) | (tops >> 9)
    return up_to_lowest & ~under_a_whole_run


def _suit_bomb(run: Ranks, suits: list[Ranks]) -> list[Ranks]:
    """Take the run from a suit that has all of it, and of two, from that with the weaker bomb."""
    costs = [
        jnp.where((suit & run) == run, _strength(cards.in_runs(suit)), _UNAFFORDABLE) * 4 + number
        for number, suit in enumerate(suits)
    ]
    least = reduce(jnp.minimum, costs)
    return [jnp.where(cost == least, run, 0) for cost in costs]
