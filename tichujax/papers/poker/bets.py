"""The betting of any of our poker games, with equal stacks, in a few numbers.

It uses only operators. So its fields may be Python's numbers, to grow a tree, or arrays, to play
many hands at once. A set of seats is a word with a bit for each.
"""

from typing import Any, NamedTuple

from tichujax.games.holdem.state import CALLED, FOLDED, NO_MOVE

__all__ = ["CALLED", "FOLDED", "NO_MOVE", "OVER", "Bets", "count", "pick"]

OVER = 9  # in place of the street, once no seat can bet again


class Bets(NamedTuple):
    """A *move* is FOLDED, CALLED, or the chips that a raise adds to the call."""

    paid: tuple[Any, ...]  # by seat
    level: Any  # the most that one has paid
    stack: Any  # the most that one can pay
    turn: Any  # the seat to act, as a set
    live: Any  # the seats that have not folded
    waiting: Any  # those yet to act on this street
    street: Any = 0
    raises: Any = 0  # on this street, with the first bet
    last_raise: Any = 0
    raised_pot: Any = 0  # what the last raise was a share of
    raiser: Any = 0  # who made it, as a set
    leader: Any = 0  # likewise for the street before

    @property
    def player(self) -> Any:
        return count(self.turn - 1)

    @property
    def pot(self) -> Any:
        return sum(self.paid)

    @property
    def to_call(self) -> Any:
        return self.level - sum((self.turn == 1 << seat) * x for seat, x in enumerate(self.paid))

    def is_live(self, seat: Any) -> Any:
        return self.live >> seat & 1 == 1

    def after(self, move: Any) -> "Bets":
        stays, raises = move != FOLDED, move > 0
        level, live = self.level + raises * move, pick(stays, self.live, self.live - self.turn)
        paid = (pick(stays & (self.turn == 1 << s), level, x) for s, x in enumerate(self.paid))
        waiting = pick(raises, live, self.waiting) & ~self.turn
        alone = live == _lowest(live)
        goes_on = pick(alone, 0, waiting) > 0  # on this street
        later = waiting & -self.turn
        raiser = pick(raises, self.turn, self.raiser)
        next_street = pick(alone | (level == self.stack), OVER, self.street + 1)
        return Bets(
            paid=tuple(paid),
            level=level,
            stack=self.stack,
            turn=_lowest(pick(goes_on, pick(later > 0, later, waiting), live)),
            live=live,
            waiting=pick(goes_on, waiting, live),
            street=pick(goes_on, self.street, next_street),
            raises=goes_on * (self.raises + raises),
            last_raise=goes_on * pick(raises, move, self.last_raise),
            raised_pot=goes_on * pick(raises, self.pot + self.to_call, self.raised_pot),
            raiser=goes_on * raiser,
            leader=pick(goes_on, self.leader, raiser),
        )


def pick(condition: Any, chosen: Any, otherwise: Any) -> Any:
    return otherwise + condition * (chosen - otherwise)


def count(seats: Any) -> Any:
    return sum(seats >> seat & 1 for seat in range(6))


def _lowest(seats: Any) -> Any:
    return seats & -seats
