"""What every registered game promises. Nothing here knows a game's rules."""

import json
import math
import subprocess
import sys
from functools import cache
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests import playing
from tests.playing import BATCH, differing, keys, some, take
from tichujax import TichujaxError


@pytest.fixture(scope="module", params=playing.every_game())
def env(request):
    return tichujax.make(request.param)


class Games(NamedTuple):
    final: tichujax.State
    lengths: np.ndarray
    returns: np.ndarray


def play_out(env, states):
    lengths, returns = (~states.terminated).astype(int), 0
    for _, played in playing.play(env, states):
        lengths += (~played.terminated).sum(0)
        returns += played.rewards.sum(0)
    return Games(take(played, -1), lengths, returns)


@cache
def whole_games(env):
    return play_out(env, playing.reset(env, keys(0)))


def midgame(env, count=BATCH, seed=0):
    return some(playing.moves(env)[0], count, seed)


def one_state(env):
    return jax.tree.map(jnp.asarray, take(midgame(env), 0))


@playing.batched
def decision(env, key, state):
    """All that is made from the current player's knowledge."""
    key = jax.random.wrap_key_data(key)
    return {
        "observation": env.observe(state),
        "mask": env.legal_action_mask(state),
        "policy_view": env.policy_view(state),
        "move_view": env.move_view(state),
        "rule": tichujax.load_agent("rule", env).act(key, state),
        "random": tichujax.load_agent("random", env).act(key, state),
    }


def types(tree):
    avals = map(jax.typeof, jax.tree.leaves(tree))
    return jax.tree.structure(tree), [(aval.shape, aval.dtype, aval.weak_type) for aval in avals]


# Shapes and transformations


def test_a_game_is_made_by_its_id_and_equals_its_like(env):
    assert tichujax.make(env.id) == tichujax.make(env.full_id) == env
    assert hash(tichujax.make(env.id)) == hash(env)
    assert env.version >= 1


@pytest.mark.slow
@pytest.mark.parametrize("game", ["tichu", "wizard:round=3", "doppelkopf"])
def test_the_shipped_check_passes_with_a_history(game):
    assert tichujax.check_env(tichujax.WithHistory(tichujax.make(game), 8)) is None


def test_duplicate_deals_put_an_agent_in_every_seat_once(env):
    assert env.seatings.sum(0).tolist() == [1] * env.num_players


def test_a_new_game_has_the_promised_fields(env):
    state = env.reset(jax.random.key(0))
    chex.assert_type([state.current_player, state.rewards], [np.int32, np.float32])
    chex.assert_type([state.terminated, state.illegal], np.bool_)
    chex.assert_shape([state.current_player, state.terminated, state.illegal], ())
    assert state.rewards.tolist() == [0] * env.num_players
    assert not state.terminated
    assert not state.illegal
    assert not any(leaf.weak_type for leaf in jax.tree.leaves(state))


def test_one_trace_serves_a_whole_game_and_agrees_with_the_batch(env):
    @jax.jit
    @chex.assert_max_traces(n=1)
    def accept(state):
        return state.terminated

    chex.clear_trace_counter()
    first = env.reset(jax.random.wrap_key_data(keys(0)[0]))
    batch = playing.reset(env, keys(0))
    chex.assert_trees_all_equal(first, take(batch, 0))
    state = first
    for _, (actions, expected) in zip(range(3), playing.play(env, batch), strict=False):
        for time, action in enumerate(actions[:, 0]):
            accept(state)
            state = env.step(state, action)
            assert not differing(take(state, None), take(expected, (time, [0]))).any()
    for later in (env.step(first, np.int32(-1)), env.resample(jax.random.key(1), state, 0), state):
        accept(later)
        assert types(later) == types(first)


def test_step_is_traced_once_for_all_states_and_actions(env):
    chex.clear_trace_counter()
    trace = jax.jit(chex.assert_max_traces(lambda *args: env.step(*args), n=1)).trace
    for state, action in ((env.reset(jax.random.key(0)), 0), (one_state(env), env.num_actions)):
        result = trace(state, np.int32(action)).out_info
        chex.assert_trees_all_equal_shapes_and_dtypes(result, state)


def test_views_have_fixed_shapes_and_agents_choose_legal_actions(env):
    states = midgame(env)
    seen = decision(env, keys(1), states)
    assert seen["observation"].shape == (BATCH, *env.observation_shape)
    assert (seen["mask"].shape, seen["mask"].dtype) == ((BATCH, env.num_actions), bool)
    assert np.isfinite(seen["policy_view"]).all()
    chex.assert_shape(seen["move_view"], (BATCH, env.action_structure.num_moves))
    assert (seen["observation"] == playing.observe(env, states, states.current_player)).all()
    for agent in ("rule", "random"):
        assert seen[agent].dtype == np.int32
        assert seen["mask"][np.arange(BATCH), seen[agent]].all()


def test_the_named_fields_make_up_the_observation(env):
    observations = decision(env, keys(1), midgame(env))["observation"]
    fields = env.split_observation(observations)
    assert {name: field.shape[1:] for name, field in fields.items()} == env.observation_fields
    joined = np.concatenate([field.reshape(BATCH, -1) for field in fields.values()], axis=1)
    assert joined.shape[1] == math.prod(env.observation_shape)
    assert (joined == observations.reshape(BATCH, -1)).all()
    chex.assert_trees_all_equal(env.split_observation(observations[5]), take(fields, 5))
    with pytest.raises(TichujaxError, match="shape"):
        env.split_observation(observations[..., 1:])


def test_action_names_are_read_back(env):
    actions = list(range(env.num_actions))
    assert [env.parse_action(env.action_name(action)) for action in actions] == actions
    for action in (-1, env.num_actions):
        with pytest.raises(TichujaxError, match=str(action)):
            env.action_name(action)
    with pytest.raises(TichujaxError, match="no such thing"):
        env.parse_action("no such thing")


# Endings


def test_random_games_end_legally_within_max_steps(env):
    games = whole_games(env)
    assert games.final.terminated.all()
    assert not games.final.illegal.any()
    assert games.lengths.max() <= env.max_steps
    assert games.returns.any()


@pytest.mark.parametrize("action", [-1, 0, 1])
def test_a_finished_state_stays_as_it_is(env, action):
    for finished in (whole_games(env).final, playing.step(env, midgame(env), -1)):
        expected = finished.replace(rewards=np.zeros_like(finished.rewards))
        chex.assert_trees_all_equal(playing.step(env, finished, action), expected)
        assert decision(env, keys(1), finished)["mask"].any(1).all()


@pytest.mark.parametrize("offence", ["masked", "negative", "lowest", "too high", "highest"])
def test_an_illegal_action_costs_the_whole_side_more_than_any_result(env, offence):
    states = midgame(env)
    mask = decision(env, keys(1), states)["mask"]
    masked = (np.random.default_rng(0).random(mask.shape) * ~mask).argmax(1)
    actions = {
        "masked": np.where(mask.all(1), -1, masked),
        "negative": mask.argmax(1) - env.num_actions,  # as an index, this is a legal action
        "lowest": -(2**31),
        "too high": mask.argmax(1) + env.num_actions,
        "highest": 2**31 - 1,
    }
    after = playing.step(env, states, actions[offence])
    assert after.terminated.all()
    assert after.illegal.all()
    sides = np.asarray(jax.vmap(env.sides)(states))
    guilty = sides == sides[np.arange(BATCH), states.current_player, None]
    assert (after.rewards[guilty] == -env.illegal_penalty).all()
    assert (after.rewards[~guilty] >= 0).all()
    assert -env.illegal_penalty < whole_games(env).returns.min()


@pytest.mark.parametrize("action", [0.0, True, np.zeros(2, int)])
def test_an_action_is_one_integer(env, action):
    with pytest.raises(TichujaxError, match="one integer"):
        env.step(one_state(env), action)


def test_a_seat_is_one_integer_in_range(env):
    state = one_state(env)
    for seat in (-1, env.num_players, jnp.int32(99), 1.0, True, "north", [0, 1]):
        with pytest.raises(TichujaxError, match="a seat is one integer"):
            env.observe(state, seat)
        with pytest.raises(TichujaxError, match="a seat is one integer"):
            env.resample(jax.random.key(0), state, seat)
    with pytest.raises(TichujaxError, match="a seat is one integer"):
        jax.jit(env.observe)(state, 1.0)


# Hidden cards


def test_no_seat_observes_what_resample_changes(env):
    for seat in range(env.num_players):
        states = playing.join([midgame(env, 4 * BATCH, seat), whole_games(env).final])
        seats = np.full(5 * BATCH, seat, np.int32)
        redealt = playing.resample(env, states, seat)
        assert (playing.observe(env, redealt, seats) == playing.observe(env, states, seats)).all()


def test_no_decision_depends_on_what_resample_changes(env):
    states = midgame(env, 8 * BATCH)
    redealt = playing.resample(env, states, states.current_player)
    assert (redealt.current_player == states.current_player).all()
    chex.assert_trees_all_equal(*(decision(env, keys(1, 8 * BATCH), s) for s in (redealt, states)))


def test_resample_keeps_no_trace_of_the_true_cards(env):
    """States that a seat cannot tell apart give the very same state from the same key."""
    for seat in range(env.num_players):
        states = midgame(env, 2 * BATCH, seat)
        twins = playing.resample(env, states, seat, seed=1)
        chex.assert_trees_all_equal(*(playing.resample(env, s, seat) for s in (twins, states)))


def test_resample_changes_what_the_other_seats_see(env):
    states = midgame(env)
    redealt = [playing.resample(env, states, 0, seed) for seed in (0, 1)]
    least = 0.3 if env.id == "kuhn" else 0.7  # it has only two cards to draw from
    for other in range(1, env.num_players):
        seats = np.full(BATCH, other, np.int32)
        true, first, second = (playing.observe(env, s, seats) for s in (states, *redealt))
        assert differing(true, first).mean() > least
        assert differing(first, second).mean() > least


def test_resampled_games_play_on_legally_to_the_end(env):
    seats = np.arange(BATCH) % env.num_players
    games = play_out(env, playing.resample(env, midgame(env), seats))
    assert games.final.terminated.all()
    assert not games.final.illegal.any()


# The import

IMPORT = """
import json, os, sys
import jax
from jax._src import xla_bridge

flags, variables = dict(jax.config.values), dict(os.environ)
import tichujax
for game in tichujax.available_envs():
    tichujax.make(game)
print(json.dumps({
    "modules": list(sys.modules),
    "touched_device": xla_bridge.backends_are_initialized(),
    "flags": [name for name in flags if jax.config.values[name] != flags[name]],
    "variables": [name for name in os.environ if os.environ[name] != variables.get(name)],
}))
"""


def test_importing_and_making_games_is_light():
    done = subprocess.run([sys.executable, "-c", IMPORT], capture_output=True, check=True)
    found = json.loads(done.stdout)
    heavy = {"tichujax.learn", "flax", "distrax", "optax", "orbax", "matplotlib"}
    assert not heavy.intersection(found.pop("modules"))
    assert found == {"touched_device": False, "flags": [], "variables": []}
