"""This module scores a round, and reports the parts of that score and the events of play."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.core.env import with_the_rest
from tichujax.games.tichu import cards
from tichujax.games.tichu import state as states
from tichujax.games.tichu.actions import Kind
from tichujax.games.tichu.state import NOBODY, SEATS, Phase, Seats, TichuState, of_seat, still_in

PARTS = ("cards", "double_victory", "tichu", "grand_tichu")
DOUBLE_VICTORY = 200
_TEAM_SEATS = 0b0101, 0b1010
MATCH_POINTS = 1000


def is_double_victory(left: Seats) -> Array:
    return (left == _TEAM_SEATS[0]) | (left == _TEAM_SEATS[1])


def round_is_over(left: Seats) -> Array:
    return (cards.count(left) <= 1) | is_double_victory(left)


def team_scores(state: TichuState) -> Array:
    """Return int32[2]: the points of seats 0 and 2 and of seats 1 and 3, calls included."""
    teams = np.arange(2)
    left = still_in(state)
    last = states.first_from(jnp.int32(0), left)
    went_first = teams == states.team_of(state.first_out)

    # The last player's hand goes to the other team, and their tricks to the first player out.
    tricks = state.points.astype(jnp.int32)
    kept = jnp.where(last == SEATS, 0, tricks)
    hand = cards.points(of_seat(state.hands, last))
    counted = kept[:2] + kept[2:] + went_first * of_seat(tricks, last)
    counted += (teams != states.team_of(last)) * hand

    won = jnp.where(is_double_victory(left), DOUBLE_VICTORY * went_first, counted)
    return won + _stakes(state.calls, state.first_out)


def _stakes(calls: Array, first_out: Array) -> Array:
    """Return int32[2]: the points that each team wins or loses by these calls."""
    stakes = jnp.where(first_out == SEATS, 100, -100) * calls.astype(jnp.int32)
    return stakes[:2] + stakes[2:]


def rewards(scores: Array) -> Array:
    """Give each seat its team's score less the other team's."""
    return ((scores[0] - scores[1]) * np.array([1, -1, 1, -1])).astype(jnp.float32)


def team_parts(before: TichuState, after: TichuState) -> Array:
    """Return int32[PARTS, 2]: what a step has scored for each team.

    In a match `after` is already the next deal, so the calls and seats are read from `before`.
    """
    ended, first = after.round > before.round, before.first_out
    is_double = cards.count(still_in(before)) == 3
    double = DOUBLE_VICTORY * is_double * (np.arange(2) == states.team_of(first))
    calls = (_stakes(before.calls * (before.calls == stake), first) for stake in (1, 2))
    others = [ended * scores for scores in (double, *calls)]
    return jnp.stack([after.standing - before.standing - sum(others), *others])


@kernel
def parts(before: TichuState, after: TichuState) -> Array:
    """Return float32[PARTS, 4]: each seat's reward for a step, split into its parts."""
    return with_the_rest(after.rewards, *map(rewards, team_parts(before, after)[1:]))


# Events, which are counted to describe a style of play

EVENTS = (
    *(kind.name.lower() for kind in Kind if kind <= Kind.GRAND_TICHU),
    "tichu_won",
    "grand_tichu_won",
    "double_victory",
)

# For one player and one round, from 22 million rounds on Brettspielwelt as counted by the
# frohlfing/tichu project. A double victory counts for the player who completes it.
HUMAN_RATES = {
    "tichu": 0.139,
    "grand_tichu": 0.078,
    "tichu_won": 0.139 * 0.73,
    "grand_tichu_won": 0.078 * 0.62,
    "double_victory": 0.237 / 4,
}


@kernel
def events(before: TichuState, kind: Array, after: TichuState) -> Array:
    """Return bool[EVENTS] for the seat that moved. Only a pass in a trick counts as a pass."""
    counted = (kind != Kind.PASS) | (before.phase == Phase.FOLLOW)
    did = counted & (kind == np.arange(Kind.GRAND_TICHU + 1))
    went_first = (before.first_out == NOBODY) & (after.first_out != NOBODY)
    won = went_first & (of_seat(before.calls, before.current_player) == np.array([1, 2]))
    double = (after.round > before.round) & (cards.count(still_in(before)) == 3)
    return jnp.concatenate([did, won, double[None]])
