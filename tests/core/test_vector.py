"""VectorEnv: fresh deals that never repeat, and endings that stay in sight."""

from dataclasses import dataclass

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests import playing
from tests.playing import BATCH, differing, quick_jit, take
from tichujax import TichujaxError, VectorEnv


class Ticket(tichujax.State):
    number: jax.Array  # uint32[2]: tells deals apart


@dataclass(frozen=True)
class Quit(tichujax.Env):
    """Action 0 goes on, and action 1 ends the game with a reward. It compiles at once."""

    id, version, num_players, num_actions = "quit", 1, 2, 2
    max_steps, illegal_penalty = 100, 9.0
    resample = rule_action = action_name = parse_action = None

    def reset(self, key):
        no = jnp.bool_(False)
        return Ticket(jnp.int32(0), jnp.zeros(2), no, no, jax.random.bits(key, (2,)))

    def observe(self, state, seat=None):
        return state.number

    def legal_action_mask(self, state):
        return jnp.ones(2, bool)

    def sides(self, state):
        return jnp.arange(2)

    def _apply(self, state, action, legal):
        moved = state.replace(terminated=action == 1, rewards=action * jnp.array([1.0, -1.0]))
        return self._uphold_contract(state, moved, legal)


def distinct(rows):
    return len(np.unique(np.reshape(rows, (len(rows), -1)), axis=0))


@pytest.mark.parametrize("size", [1, 7, 333])
def test_exactly_the_ended_games_are_dealt_anew_and_no_deal_repeats(size):
    vector, rng = VectorEnv(Quit(), size), np.random.default_rng(0)
    state = vector.reset(jax.random.key(0))
    deals = [state.number]
    # The first step reuses the key of `reset`, which must not bring back its deals.
    for turn, share in enumerate([1, 1, 0, 0.5, 0.02, 0.9, 1]):
        ends = rng.random(size) < share
        before, (state, last) = state, vector.step(jax.random.key(turn), state, ends.astype(int))
        assert (differing(state.number, before.number) == ends).all()
        assert not state.terminated.any()
        assert not state.rewards.any()
        assert (last.terminated == ends).all()
        assert (last.rewards == np.outer(ends, [1, -1])).all()
        assert (last.number == before.number).all()
        deals.append(take(state.number, ends))
    assert distinct(np.concatenate(deals)) == sum(map(len, deals))


def test_an_illegal_action_shows_in_the_last_state():
    vector = VectorEnv(Quit(), 3)
    state, last = vector.step(jax.random.key(1), vector.reset(jax.random.key(0)), [0, 5, 1])
    assert last.illegal.tolist() == [False, True, False]
    assert last.rewards.tolist() == [[0, 0], [-9, 9], [1, -1]]
    assert not state.illegal.any()


def test_vmap_over_seeds_equals_a_run_for_each():
    vector = VectorEnv(Quit(), 7)

    def run(key):
        def turn(state, key):
            state, last = vector.step(key, state, (state.number[:, 0] % 8 > 0).astype(int))
            return state, (vector.observe(state), vector.legal_action_mask(state), last)

        keys = jax.random.split(key, 6)
        return jax.lax.scan(turn, vector.reset(keys[0]), keys[1:])

    seeds = jax.random.split(jax.random.key(0), 3)
    together = quick_jit(jax.vmap(run))(seeds)
    alone = quick_jit(run)
    for number, seed in enumerate(seeds):
        chex.assert_trees_all_equal(take(together, number), alone(seed))
    assert distinct(together[0].number.reshape(21, 2)) == 21


def test_ended_tichu_games_restart_as_new_games():
    env = tichujax.make("tichu")
    states = playing.some(playing.moves(env)[2], BATCH)
    ends = np.arange(BATCH) % 3 > 0
    fresh = VectorEnv(env, BATCH).restart(jax.random.key(0), states.replace(terminated=ends))
    chex.assert_trees_all_equal(take(fresh, ~ends).hands, take(states, ~ends).hands)
    dealt, new = take(fresh, ends), take(playing.reset(env, playing.keys(0)), ends)
    assert distinct(dealt.hands) == ends.sum()
    chex.assert_trees_all_equal(dealt.replace(hands=new.hands, face_down=new.face_down), new)


@pytest.mark.parametrize("size", [0, -1, 2.5, "8"])
def test_the_size_is_a_positive_integer(size):
    with pytest.raises(TichujaxError, match="num_envs"):
        VectorEnv(Quit(), size)


def test_the_game_is_not_given_by_its_id():
    with pytest.raises(TichujaxError, match="make"):
        VectorEnv("tichu", 8)


@pytest.mark.parametrize("actions", [0, np.zeros(6, int), np.zeros((7, 1), int)])
def test_there_is_one_action_a_game(actions):
    vector = VectorEnv(Quit(), 7)
    with pytest.raises(TichujaxError, match="expected 7 actions"):
        vector.step(jax.random.key(1), vector.reset(jax.random.key(0)), actions)
