"""From a spot to the arrays of its game, if they fit."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tichujax.compute.compiling import usual_settings
from tichujax.compute.memory import device_room
from tichujax.core.notation import quote
from tichujax.games.holdem.cards import HANDS
from tichujax.games.holdem.strength import strengths_on
from tichujax.solve.spots.betting import count
from tichujax.solve.spots.payoffs import Ranking, members_of, ranking_of
from tichujax.solve.spots.spot import Spot, naming, unblocked
from tichujax.solve.spots.tree import Tree
from tichujax.solve.spots.walk import Game, Leaves, Sums
from tichujax.support.errors import TichujaxError

_KEPT_BYTES = 10  # for a move and a hand: a regret and a plan, and the tables' padding
_WORKING_BYTES = 40  # likewise, in the round that is being walked
_HANDS_AT_ONCE = 16

_strengths_on = jax.jit(strengths_on)


class Size(NamedTuple):
    decisions: dict[str, int]  # by round, for one river card
    bytes: int


def hands_of(spot: Spot, every_hand: bool) -> np.ndarray:
    """The rows of `HANDS` that arrays have a column for: those of either range.

    Others fill them up to a round number, so that like spots share their compiled code. It is
    an odd multiple of a cache line, or the rows of an array would all compete for the same ones.
    """
    wanted = spot.ranges.any(0) | every_hand
    count = (-(-wanted.sum() // _HANDS_AT_ONCE) | 1) * _HANDS_AT_ONCE
    return np.sort(np.argsort(~wanted, kind="stable")[:count])


def checked_size(spot: Spot, every_hand: bool = False, looks_ahead: bool = True) -> Size:
    """Raises for a tree that cannot fit, without building it."""
    names = ["river"] if spot.on_river else ["turn", "river"][: 1 + looks_ahead]
    with naming(f"spot {quote(spot.name)}"):
        counts = count(spot.sizes, spot.start, len(names))
        need = len(hands_of(spot, every_hand)) * sum(
            moves * (_KEPT_BYTES * boards + _WORKING_BYTES)
            for (_, moves), boards in zip(counts, (1, len(spot.rivers)), strict=False)
        )
        if need > (room := device_room()):
            raise TichujaxError(
                f"its tree of {sum(n for n, _ in counts):,} decisions needs {need / 1e9:,.1f} GB "
                f"of memory, and there are {room / 1e9:,.1f}: give fewer bets, raises or hands"
            )
    return Size({name: n for name, (n, _) in zip(names, counts, strict=True)}, need)


def trees_of(spot: Spot, looks_ahead: bool) -> list[Tree]:
    first = Tree(spot.sizes, [spot.start])
    if spot.on_river or not looks_ahead:
        return [first]
    return [first, Tree(spot.sizes, [node.point.next_round() for node in first.ends])]


def game_of(spot: Spot, trees: list[Tree], hands: np.ndarray, leaves: Leaves | None) -> Game:
    def ranking(*river: int) -> Ranking:
        with usual_settings():
            strengths = _strengths_on(np.array([*spot.board, *river], np.int32))
        return ranking_of(HANDS[hands], np.asarray(strengths)[hands])

    game = Game(tuple(tree.tables(spot.pot) for tree in trees), members_of(HANDS[hands]))
    if leaves is not None:
        return game._replace(leaves=leaves)
    if spot.on_river:
        return game._replace(ranking=ranking())
    each = [(ranking(card), unblocked([card])[hands].astype(np.float32)) for card in spot.rivers]
    return game._replace(rivers=jax.tree.map(lambda *tables: np.stack(tables), *each))


def no_sums(game: Game) -> Sums:
    boards = [1] if game.rivers is None else [1, len(game.rivers[1])]
    return tuple(
        jnp.zeros((count, 2, *round.sides.decision.shape, len(game.members.of_lists)), jnp.float32)
        for count, round in zip(boards, game.rounds, strict=True)
    )
