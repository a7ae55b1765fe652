"""The moves of a spot, and the size of the tree that they make."""

from functools import cache
from typing import NamedTuple

from tichujax.support.errors import TichujaxError

MOST_DECISIONS = 100_000  # for one river card
MOST_RAISES = 40  # in one round

_SAME = 1e-9  # amounts that are closer than this share of them are one


class Point(NamedTuple):
    """Where `player` is to act."""

    pot: float  # at the start of the round
    stack: float  # likewise, of each player
    player: int = 0
    mine: float = 0  # bet in this round
    theirs: float = 0

    def after(self, total: float) -> "Point":
        """The other's turn, after a bet or a raise to this total, or with 0 a check."""
        return Point(self.pot, self.stack, 1 - self.player, self.theirs, total)


class Fold(NamedTuple):
    player: int
    loss: float  # with half of the first pot

    def gain(self, player: int) -> float:
        return -self.loss if player == self.player else self.loss


class End(NamedTuple):
    """Of a round in which nobody has folded."""

    pot: float
    stack: float

    def next_round(self) -> "Point | End":
        return Point(self.pot, self.stack) if self.stack else self


class Sizes(NamedTuple):
    """Fractions of the pot, in rising order."""

    bets: tuple[float, ...]
    raises: tuple[float, ...]

    @property
    def widest(self) -> int:
        return max(len(self.bets) + 2, len(self.raises) + 3)

    def moves(self, point: Point) -> dict[str, Point | Fold | End]:
        """By name: first those that add nothing, and then by size."""
        pot, stack, player, mine, theirs = point
        called = End(pot + 2 * theirs, stack - theirs)
        moves: dict[str, Point | Fold | End]
        if theirs:
            moves = {"fold": Fold(player, pot / 2 + mine), "call": called}
        else:
            moves = {"check": called if player else point.after(0)}
        for fraction in self.raises if theirs else self.bets:
            total = theirs + max(fraction * called.pot, theirs - mine)  # at least a full raise
            if total < stack * (1 - _SAME):
                moves[f"{'raise' if theirs else 'bet'} {total:.8g}"] = point.after(total)
        if theirs < stack:
            moves["all-in"] = point.after(stack)
        return moves


class Count(NamedTuple):
    decisions: int = 0
    moves: int = 0


def count(sizes: Sizes, start: Point, rounds: int) -> list[Count]:
    """For each round, without building the tree. One past the limits is refused."""

    @cache
    def below(point: Point | Fold | End, rounds: int, depth: int) -> list[Count]:
        if isinstance(point, End) and rounds > 1:
            return [Count(), *below(point.next_round(), rounds - 1, 0)]
        if not isinstance(point, Point):
            return [Count()] * rounds
        if depth > MOST_RAISES + 2:  # with the check and the bet
            raise TichujaxError(
                f"its raises are so small that more than {MOST_RAISES} fit into a round"
            )
        moves = sizes.moves(point).values()
        counts = [Count(1, len(moves))] + [Count()] * (rounds - 1)
        for move in moves:
            more = below(move, rounds, depth + 1)
            counts = [Count(a + c, b + d) for (a, b), (c, d) in zip(counts, more, strict=True)]
        if sum(decisions for decisions, _ in counts) > MOST_DECISIONS:
            raise TichujaxError(
                f"its tree is too large for memory, with over {MOST_DECISIONS:,} decisions "
                "for a board: give fewer or larger bets and raises"
            )
        return counts

    return below(start, rounds, 0)
