"""This module scores a round, and reports the parts of that score and the events of play."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.core.env import with_the_rest
from tichujax.games.tichu import cards
from tichujax.games.tichu.actions import Kind
from tichujax.games.tichu.state import NOBODY, Phase, TichuState, of_seat, still_in, team_of

PARTS: tuple[str, ...] = ("cards", "double_victory", "tichu", "grand_tichu")
MATCH_POINTS = 1000
_TEAMS = np.arange(2)


def is_double_victory(state: TichuState) -> Array:
    """Tell whether one team is wholly out, and the other wholly in."""
    left = still_in(state)
    return (left == state.team(0)) | (left == state.team(1))


def round_is_over(state: TichuState) -> Array:
    return (cards.count(still_in(state)) <= 1) | is_double_victory(state)


def team_scores(state: TichuState) -> Array:
    """Return int32[2]: the points of the even seats and of the odd seats, calls included."""
    last = state.first_from(jnp.int32(0), still_in(state))
    tricks = (state.heirs(last) == _TEAMS[:, None]) * state.points.astype(jnp.int32)
    last_hand = (team_of(last) != _TEAMS) * cards.points(of_seat(state.hands, last))
    won = jnp.where(is_double_victory(state), _victory(state), tricks.sum(1) + last_hand)
    return won + _stakes(state, state.calls)


def _victory(state: TichuState) -> Array:
    """Return int32[2]: the points for a double victory, which are 100 for each of the winners."""
    return 100 * len(state.seats[::2]) * (team_of(state.first_out) == _TEAMS)


def _stakes(state: TichuState, calls: Array) -> Array:
    """Return int32[2]: the points that each team wins or loses by these calls."""
    stakes = jnp.where(state.first_out == state.seats, 100, -100) * calls.astype(jnp.int32)
    return stakes.reshape(-1, 2).sum(0)


def rewards(state: TichuState, scores: Array) -> Array:
    """Give each player its share of its team's score less the other team's."""
    return ((scores[0] - scores[1]) * np.array(state.payouts)).astype(jnp.float32)


def _ends_in_double_victory(before: TichuState, after: TichuState) -> Array:
    """In a match `after` is already the next deal, so the seats are read from `before`."""
    left = cards.count(still_in(before)) - 1
    return (after.round > before.round) & (left == len(before.seats) // 2)


def team_parts(before: TichuState, after: TichuState) -> Array:
    """Return int32[PARTS, 2]: what a step has scored for each team."""
    calls = (_stakes(before, before.calls * (before.calls == stake)) for stake in (1, 2))
    others = [_ends_in_double_victory(before, after) * _victory(before)]
    others += [(after.round > before.round) * scores for scores in calls]
    return jnp.stack([after.standing - before.standing - sum(others), *others])


@kernel
def parts(before: TichuState, after: TichuState) -> Array:
    """Return float32[PARTS, players]: each player's reward for a step, split into its parts."""
    scores = team_parts(before, after)
    return with_the_rest(after.rewards, *(rewards(before, scores[part]) for part in (1, 2, 3)))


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
    won = went_first & (of_seat(before.calls, before.mover) == np.array([1, 2]))
    return jnp.concatenate([did, won, _ends_in_double_victory(before, after)[None]])
