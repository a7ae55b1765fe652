"""Deals that fit some ranges, and what they pay if the blueprint plays them out."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import apart
from tichujax.compute.ops import lookup
from tichujax.papers.poker.bets import Bets
from tichujax.papers.poker.blueprint import Blueprint, Layout, offered, situation
from tichujax.papers.poker.menu import CALL, Menu
from tichujax.papers.poker.sampling import by_column, drawn, uniform
from tichujax.papers.poker.variant import Board, Variant

CONTINUATIONS = 4  # the blueprint; and the blueprint with folds, calls or raises made likelier
_BIAS = 5.0
_RUNOUTS = 4  # for each card that can come next, if another follows it


class Cards(NamedTuple):
    """All that matters of some deals."""

    buckets: Any  # int32[deals, streets, seats]
    strengths: Any  # int32[deals, seats]: at a showdown


class Position(NamedTuple):
    """Of n hands in play."""

    bets: Bets
    faced: Any  # the column of the street's last raise, or FOLD

    def after(self, menu: Menu, columns: Array) -> "Position":
        offers = menu.offers(self.bets)
        move = apart(lambda: sum((columns == n) * offer for n, offer in enumerate(offers)))
        bets = self.bets.after(move)
        return Position(bets, (bets.raises > 0) * jnp.where(move > 0, columns, self.faced))

    def row(self, layout: Layout, cards: Cards, deals: Array) -> Array:
        number, seat = apart(lambda: (situation(*self), self.bets.player))
        bucket = lookup(cards.buckets, deals, self.bets.street, seat)
        return lookup(layout.first_rows, number) + bucket


def winnings(bets: Bets, strengths: Array, seat: Array) -> Array:
    """float32[n]: the seat's chips, once the betting is over. `strengths` is [n, seats]."""
    shown = [jnp.where(bets.is_live(s), x, -1) for s, x in enumerate(strengths.T)]
    best = reduce(jnp.maximum, shown)
    winners = sum((x == best) * 1 for x in shown)
    each = (
        (x == best) * bets.pot / winners - paid for x, paid in zip(shown, bets.paid, strict=True)
    )
    return sum((seat == s) * chips for s, chips in enumerate(each))  # type: ignore[return-value]


def played_out(
    blueprint: Blueprint, start: Position, cards: Cards, deals: Array, luck: Array, styles: Any = 0
) -> Bets:
    """`styles` has two bits for each seat: its continuation."""
    menu, streets = blueprint.menu, blueprint.menu.variant.streets
    kinds = np.minimum(np.arange(menu.columns), CALL + 1) + 1  # the continuation that favours each

    def move(so_far: tuple[Position, Any]) -> tuple[Position, Any]:
        now, number = so_far
        over = now.bets.street >= streets
        inside = now.bets._replace(street=jnp.minimum(now.bets.street, streets - 1))
        rows = apart(now._replace(bets=inside).row, blueprint.layout, cards, deals)
        offers, style = jnp.stack(apart(menu.offers, inside)), styles >> 2 * now.bets.player & 3
        weights = offered(by_column(blueprint.table, rows, menu.columns), offers)
        weights = apart(lambda: weights * jnp.where(style == kinds[:, None], _BIAS, 1))
        columns = apart(lambda: drawn(weights, uniform(luck, number)))
        moved = apart(lambda: now.after(menu, columns))
        return jax.tree.map(lambda old, new: jnp.where(over, old, new), now, moved), number + 1

    last, _ = jax.lax.while_loop(lambda x: (x[0].bets.street < streets).any(), move, (start, 0))
    return last.bets


def deal(
    variant: Variant,
    levels: int,
    board: Board,
    ranges: np.ndarray,
    seats: Sequence[int],
    count: int,
    random: np.random.Generator,
    gone: Sequence[int] = (),
) -> tuple[np.ndarray, Cards]:
    """int[count, seats] hands, in proportion to the ranges of these `seats`; and their `Cards`.

    Any other seat gets some hand that means nothing. The cards in `gone` are out of the deck.
    """
    boards = _runouts(variant, board, gone, random)
    words, hands = (1 << variant.hands).sum(1), np.zeros((0, variant.seats + 1), int)
    ranges = ranges * variant.unblocked([*board, *gone])
    for _ in range(20):  # ranges that hardly ever fit together get fewer different deals
        tried = np.zeros((count, variant.seats + 1), int)
        tried[:, -1] = random.integers(len(boards), size=count)
        taken, fits = (1 << boards).sum(1)[tried[:, -1]], np.ones(count, bool)
        for seat in seats:
            counts = random.multinomial(count, ranges[seat] / ranges[seat].sum())
            tried[:, seat] = random.permutation(np.arange(len(words)).repeat(counts))
            fits &= words[tried[:, seat]] & taken == 0
            taken |= words[tried[:, seat]]
        if len(hands := np.vstack([hands, tried[fits]])) >= count:
            break
    hands = np.resize(hands if len(hands) else tried, tried.shape)
    hands, runout = hands[:, :-1], hands[:, -1:]

    buckets = np.zeros((count, variant.streets, variant.seats), np.int32)
    for street, shown in enumerate(variant.open_cards):
        if shown >= len(board):
            tables = [variant.buckets_on(tuple(b[:shown]), levels) for b in boards.tolist()]
            buckets[:, street] = np.stack(tables)[runout, hands]
    strengths = np.stack([variant.strengths_on(tuple(b)) for b in boards.tolist()])
    return hands, Cards(buckets, strengths[runout, hands])


def _runouts(
    variant: Variant, board: Board, gone: Sequence[int], random: np.random.Generator
) -> np.ndarray:
    """int[n, cards]: whole boards, in which every card comes equally often."""
    left = random.permutation(np.setdiff1d(range(variant.num_cards), [*board, *gone]))
    if not (missing := variant.open_cards[-1] - len(board)):
        return np.array([board], int)
    rows = []
    for _ in range(_RUNOUTS if missing > 1 else 1):
        shifts = random.choice(len(left), missing, replace=False)
        rows += [[*board, *left[(n + shifts) % len(left)]] for n in range(len(left))]
    return np.array(rows)
