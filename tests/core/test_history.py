"""Histories hold what a seat has seen, and not a trace of anything else."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests import playing
from tests.kuhn import FullKuhn
from tests.playing import BATCH, take
from tichujax import TichujaxError, WithHistory
from tichujax.core.history import state_for
from tichujax.games.tichu import Phase
from tichujax.games.tichu.actions import GIVE, KIND, PASS, Kind

LENGTH = 24
TICHU = WithHistory(tichujax.make("tichu"), LENGTH)

history = playing.batched(lambda env, state, seat: env.history(state, seat))


def of_seat(states, seat, env=TICHU):
    return history(env, states, np.full(playing.length(states), seat, np.int32))


@pytest.fixture(scope="module")
def played():
    """The states before, and the actions, [time, BATCH]."""
    first = playing.reset(TICHU, playing.keys(0))
    actions, after = playing.join(playing.play(TICHU, first))
    return playing.join([take(first, None), take(after, slice(-1))]), actions


def test_it_lists_the_last_moves_from_a_seats_place():
    env = WithHistory(FullKuhn(), 2)
    state = env.reset(jax.random.key(0))
    assert env.history(state).tolist() == [[-1, -1], [-1, -1]]
    state = env.step(state, 0)
    assert env.history(state).tolist() == [[-1, -1], [1, 0]]
    assert env.history(env.step(state, 7)).tolist() == [[-1, -1], [1, 0]]
    state = env.step(env.step(state, 1), 0)
    assert env.history(state, 0).tolist() == env.history(env.step(state, 1), 0).tolist()
    assert env.history(state, 0).tolist() == [[1, 1], [0, 0]]
    assert (state.bets.tolist(), state.rewards.tolist()) == ([0, 1, 0], [-1, 1])
    shorter = WithHistory(env, 1)
    assert shorter.history(state_for(shorter, state), 1).tolist() == [[1, 0]]


def test_a_game_that_has_waited_as_if_it_were_over_goes_on_inside_too():
    env = WithHistory(FullKuhn(), 2)
    waited = env.step(env.reset(jax.random.key(0)).replace(terminated=jnp.bool_(True)), 0)
    assert waited.inner.terminated
    assert not state_for(env.inner, waited.replace(terminated=jnp.bool_(False))).terminated


def test_a_state_without_enough_history_is_refused():
    env = WithHistory(FullKuhn(), 2)
    for other in (env.inner, WithHistory(env, 1)):
        with pytest.raises(TichujaxError, match=r"WithHistory\(env, 2\)"):
            env.history(other.reset(jax.random.key(0)))
    for length in (0, 1.5, True, 10**9):
        with pytest.raises(TichujaxError, match="1 to 4,096 moves"):
            WithHistory(env, length)


def test_in_tichu_a_seat_sees_all_but_the_others_gifts_and_declined_bombs(played):
    states, actions = played
    declined = (states.phase == Phase.BOMB) & (actions == PASS)
    assert declined.any(0).sum() > 10
    for time in (20, 40, 70):
        for seat in range(4):
            found = of_seat(take(states, time), seat)
            actors = (states.current_player[:time] - seat) % 4
            seen = np.where((KIND[actions[:time]] == Kind.GIVE) & (actors > 0), -1, actions[:time])
            noticed = ~states.terminated[:time] & ~(declined[:time] & (actors > 0))
            for game in range(BATCH):
                entries = np.stack([actors[:, game], seen[:, game]], -1)[noticed[:, game]].tolist()
                assert found[game].tolist() == ([[-1, -1]] * LENGTH + entries)[-LENGTH:]


def test_the_same_play_on_resampled_cards_leaves_the_same_history(played):
    """After a lead that nobody bombs, the two deals differ in who was asked."""
    states, actions = played
    time, game = np.nonzero((states.phase[:-1] == Phase.LEAD) & (states.phase[1:] == Phase.BOMB))
    rows = playing.some((time, game), BATCH)
    true, lead = take(states, rows), actions[rows]
    seats = true.current_player
    ends, questions = [], []
    for state in (true, playing.resample(TICHU, true, seats)):
        state = playing.step(TICHU, state, lead)
        asked = np.zeros(BATCH, int)
        while (due := (state.phase == Phase.BOMB) & ~state.terminated).any():
            asked += due & (state.current_player != seats)
            declined = playing.step(TICHU, state, PASS)
            state = jax.tree.map(lambda a, b, due=due: np.where(due, a.T, b.T).T, declined, state)
        ends.append(history(TICHU, state, seats))
        questions.append(asked)
    assert (questions[0] != questions[1]).mean() > 0.5
    np.testing.assert_array_equal(*ends)


def test_resample_redraws_what_the_others_did_in_private(played):
    states = playing.some(take(played[0], ~played[0].terminated), 4 * BATCH)
    for seat in range(4):
        twins = playing.resample(TICHU, states, seat, seed=1)
        np.testing.assert_array_equal(of_seat(twins, seat), of_seat(states, seat))
        chex.assert_trees_all_equal(*(playing.resample(TICHU, s, seat) for s in (twins, states)))

    # Seat 2's redealt history has the gifts that it made in the redealt deal.
    exchanged = take(played[0], 20)
    redealt = playing.resample(TICHU, exchanged, 0)
    gifts = [of_seat(s, 2) for s in (exchanged, redealt)]
    own = [(found[..., 0] == 0) & (KIND[found[..., 1]] == Kind.GIVE) for found in gifts]
    true, redrawn = (x[at][:, 1].reshape(BATCH, 3) for x, at in zip(gifts, own, strict=True))
    for given, state in ((true, exchanged), (redrawn, redealt)):
        ranks = tichujax.games.tichu.cards.rank_of(jnp.asarray(state.gifts[:, 2]))
        np.testing.assert_array_equal(given, GIVE + ranks)
    assert (true[:, 1] == redrawn[:, 1]).all()  # that one went to seat 0
    assert (true[:, 0] != redrawn[:, 0]).mean() > 0.7
