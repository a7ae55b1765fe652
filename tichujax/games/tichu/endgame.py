"""With two players left, each knows the other's hand. This module solves that endgame exactly.

One of the two is the partner of the seat that went out first: the *ally*. The other is the
*chaser*. If the ally goes out, its team gets all the points that are still at stake. If the chaser
goes out, it keeps its tricks and gets the ally's hand. So they play for the chaser's *gain*.

The search is MTD(f): alpha-beta with a window of zero width, and a transposition table. It visits
too many positions to ask the engine for each, so it has the rules of a duel in plain integers. The
engine lists each hand's plays, and makes the moves of any position that is not yet a plain duel.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import jax
import numpy as np

from tichujax.core.coaching import TooLargeError
from tichujax.games.tichu.actions import ACTIONS, PASS, Action, Kind
from tichujax.games.tichu.cards import DOG, DRAGON, KING, MAHJONG, NATURAL, NUM_RANKS, PHOENIX
from tichujax.games.tichu.host_cards import as_int, beats, in_suit_runs, ranks_of
from tichujax.games.tichu.state import Phase, TichuState

_CHASER, _ALLY = 0, 1
_POINTS = {5: 5, 10: 10, KING: 10, PHOENIX: -25, DRAGON: 25}
_FAR = 1000  # more than any gain

# A hand has four bits a rank for its count. A play that it lacks cards for borrows the top bit.
# Above those, it counts in the same way the cards that are part of a run in one suit.
_RUNS = 4 * NUM_RANKS
_GUARDS = sum(8 << 4 * rank for rank in range(2 * NUM_RANKS))


class _Duel(NamedTuple):
    """A position. It leaves out the tricks that are taken, so that more positions are equal."""

    own: int  # the mover's hand
    other: int
    mover: int  # _CHASER or _ALLY
    wish: int
    table: int = PASS  # an action
    rank: int = 0  # the rank to beat
    pot: int = 0  # the trick's points
    is_own: bool = False  # the mover may bomb its own play
    is_passed: bool = False  # the other has passed on that play


class _Play(NamedTuple):
    action: int
    rank: int  # the rank to beat after it
    rest: int  # the hand after it
    points: int
    wishes: Sequence[int]  # each wish that can be open after it


def _packed(ranks: Sequence[int], in_runs: Sequence[int]) -> int:
    return sum(1 << 4 * rank for rank in ranks) + sum(1 << _RUNS + 4 * rank for rank in in_runs)


def _hand(held: int) -> int:
    return _packed(ranks_of(held), ranks_of(in_suit_runs(held)))


def _taken_by(play: Action) -> int:
    return _packed(play.held, play.held if play.kind == Kind.SUIT_BOMB else ())


@cache
def _points(hand: int) -> int:
    return sum(points * (hand >> 4 * rank & 7) for rank, points in _POINTS.items())


def _limits(duel: _Duel, if_last: int) -> tuple[int, int]:
    """Bound the chaser's points to come by those that are left, with or without the Phoenix."""
    phoenix = _POINTS[PHOENIX] * ((duel.own + duel.other) >> 4 * PHOENIX & 7)
    most = max(duel.pot, 0) + _points(duel.own) + _points(duel.other) - phoenix
    return min(min(duel.pot, 0) + phoenix, if_last), max(most, if_last)


class Endgame:
    """Gives the values of a state and of those after it, by searching at most `most` positions."""

    def __init__(self, env: Any, state: TichuState, most: int) -> None:
        self._env, self._most = env, most
        left = np.flatnonzero(state.hands.any(1)).tolist()
        self._seats = sorted(left, key=lambda seat: seat == state.first_out ^ 2)  # the chaser first
        self._bombs_late = env.full_bombs and env.bombs_out_of_turn
        self._bounds: dict[tuple[_Duel, int], tuple[int, int]] = {}
        self._plays = [self._leads(state, seat) for seat in self._seats]
        self._wishes = (0, *NATURAL) if env.wishes else (0,)
        self._options, self._held = cache(self._list_options), cache(self._list_held)
        self._turns = cache(self._count_turns)

    # With the engine

    def value(self, state: TichuState, action: int) -> float:
        """Return what the mover gets from the rest of the round by this action and perfect play."""
        after = jax.device_get(self._env.step(*jax.device_put((state, np.int32(action)))))
        if after.round > state.round:
            return float(after.rewards[state.current_player])
        sign = -1 if (after.current_player ^ state.current_player) & 1 else 1
        return sign * self._worth(after)

    def best(self, state: TichuState) -> int:
        worth, values = self._worth(state), {}
        for action in self._legal(state):
            values[action] = self.value(state, action)
            if values[action] >= worth:
                break
        return max(values, key=values.__getitem__)

    def _legal(self, state: TichuState) -> list[int]:
        return np.flatnonzero(self._env.legal_action_mask(jax.device_put(state)))[::-1].tolist()

    def _leads(self, state: TichuState, seat: int) -> list[tuple[int, Action, int]]:
        """Return each play of the seat's hand with the cards that it takes, the longest first."""
        lead = {"phase": Phase.LEAD, "current_player": seat, "table": PASS}
        lead |= {"table_rank": 0, "wish": 0}
        state = state.replace(**{x: np.array(y, getattr(state, x).dtype) for x, y in lead.items()})
        plays = [(x, ACTIONS[x], _taken_by(ACTIONS[x])) for x in self._legal(state)]
        return sorted(
            (x for x in plays if x[1].is_play), key=lambda x: (-len(x[1].ranks), x[1].rank)
        )

    def _worth(self, state: TichuState) -> float:
        """Return the value for the mover."""
        seat, (chaser, ally) = int(state.current_player), self._seats
        hands = [_hand(as_int(state.hands[one])) for one in self._seats]
        follows = state.phase == Phase.FOLLOW and state.table_owner in self._seats
        if state.phase != Phase.LEAD and not follows:
            return max(self.value(state, action) for action in self._legal(state))
        mover, tricks = self._seats.index(seat), state.points.tolist()
        table = map(int, (state.wish, state.table, state.table_rank, state.trick_points))
        duel = _Duel(hands[mover], hands[1 - mover], mover, *table)  # type: ignore[arg-type]
        ours = tricks[chaser ^ 2] + self._gain(duel, tricks[chaser])
        lead = 2 * ours - sum(tricks) - duel.pot - sum(map(_points, hands))
        stakes = (100 * state.calls.astype(int)).tolist()  # Only the first seat out wins its call.
        lead += stakes[ally] - stakes[ally ^ 2] - stakes[chaser] - stakes[chaser ^ 2]
        return float(lead if mover == _CHASER else -lead)

    # The duel

    def _gain(self, duel: _Duel, taken: int) -> int:
        """Return the chaser's gain, given the points that it has `taken` so far.

        It does best to go out, unless the Phoenix makes its gain negative.
        """
        if (gain := taken + self._exact(duel, -_FAR)) > 0:
            return gain
        if self._bound(duel, _FAR, -taken) >= -taken:
            return 0
        return taken + self._exact(duel, _FAR)

    def _exact(self, duel: _Duel, if_last: int) -> int:
        """Return the chaser's points still to come, which count as `if_last` if it is left last."""
        low, high, target = -_FAR, _FAR, _POINTS[PHOENIX]
        while low < high:
            found = self._bound(duel, if_last, target)
            low, high, target = (found, high, found + 1) if found >= target else (low, found, found)
        return low

    def _bound(self, duel: _Duel, if_last: int, target: int) -> int:
        """Return a lower bound on `_exact` if that reaches `target`, and else an upper bound."""
        low, high = self._bounds.get(key := (duel, if_last)) or _limits(duel, if_last)
        if not low < target <= high:
            return low if low >= target else high
        if len(self._bounds) > self._most:
            raise TooLargeError
        is_chaser, values = duel.mover == _CHASER, []
        for points, after in self._moves(duel):
            if after is None:
                values.append(points if is_chaser else if_last)
            else:
                later = self._bound(after, if_last, target - points)
                values.append(later if abs(later) == _FAR else later + points)
            if (values[-1] >= target) == is_chaser:
                break
        best = max(values) if is_chaser else min(values)
        self._bounds[key] = (best, high) if best >= target else (low, best)
        return best

    def _moves(self, duel: _Duel) -> Iterator[tuple[int, _Duel | None]]:
        """Yield each move's points for the chaser, and the position after it, if play goes on."""
        own, other, mover, wish, table, rank, pot, is_own, is_passed = duel
        plays, may_pass = self._options(own, mover, wish, table, rank, is_own)
        for action, top, hand, points, wishes in plays:
            if not hand % (1 << _RUNS):  # The Dragon's trick is given away.
                yield (0 if top == DRAGON else pot + points) + _points(other), None
            elif top == DOG:  # The lead goes to the partner, who is out, and so to the next seat.
                is_back = (self._seats[1 - mover] - self._seats[mover]) % 4 == 1
                seats = (hand, other, mover) if is_back else (other, hand, 1 - mover)
                yield 0, _Duel(*seats, wish)
            else:
                may_bomb = self._options(hand, mover, 0, action, top, True)[0]
                for new in wishes:
                    new *= bool((hand + other) >> 4 * new & 7)  # A wish that none can meet is none.
                    seats = (hand, other, mover) if may_bomb else (other, hand, 1 - mover)
                    yield 0, _Duel(*seats, new, action, top, pot + points, bool(may_bomb))
        if not may_pass:
            return
        if is_own and not is_passed:
            yield 0, _Duel(other, own, 1 - mover, wish, table, rank, pot)
        elif not is_own and self._options(other, 1 - mover, 0, table, rank, True)[0]:
            yield 0, _Duel(other, own, 1 - mover, wish, table, rank, pot, True, True)
        else:  # The ally does best to give a Dragon's trick to the chaser, who may yet be last.
            lead = _Duel(own, other, mover, wish) if is_own else _Duel(other, own, 1 - mover, wish)
            yield pot if (lead.mover == _CHASER) != (rank == DRAGON) else 0, lead

    def _list_options(
        self, hand: int, mover: int, wish: int, table: int, rank: int, is_own: bool
    ) -> tuple[list[_Play], bool]:
        """Return the legal plays, and whether the mover may pass."""
        plays = [
            (action, play, takes)
            for action, play, takes in self._held(hand, mover)
            if (table == PASS or beats(play, ACTIONS[table], rank))
            and (not is_own or (play.is_bomb and self._bombs_late))
        ]
        is_bound = not is_own and any(wish in play.held for _, play, _ in plays if wish)
        found = []
        for action, play, takes in plays:
            if not is_bound or wish in play.held or (play.is_bomb and table != PASS):
                top = max(rank, MAHJONG) if play.rank == PHOENIX else play.rank
                still = 0 if wish in play.held else wish
                wishes = self._wishes if MAHJONG in play.held else (still,)
                found.append(_Play(action, top, hand - takes, _points(takes), wishes))
        # The search is many times smaller if it first tries what leaves the fewest plays to make.
        found.sort(key=lambda x: (self._turns(x.rest, mover), 0 if table == PASS else -x.rank))
        return found, table != PASS and not is_bound

    def _list_held(self, hand: int, mover: int) -> list[tuple[int, Action, int]]:
        return [x for x in self._plays[mover] if ((hand | _GUARDS) - x[2]) & _GUARDS == _GUARDS]

    def _count_turns(self, hand: int, mover: int) -> int:
        """Return the fewest plays that empty the hand."""
        return min(
            (1 + self._turns(hand - x[2], mover) for x in self._held(hand, mover)), default=0
        )
