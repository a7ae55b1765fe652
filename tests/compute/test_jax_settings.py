"""Every game gives the same results under any of JAX's settings and transformations."""

import contextlib
import subprocess
import sys
from functools import cache, partial

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import serialization  # noqa: TID251
from jax.experimental import checkify

import tichujax
from tests.kuhn import FullKuhn
from tests.playing import every_game, quick_jit
from tichujax import TichujaxError, arena, learn, records
from tichujax.agents import with_search
from tichujax.compute.kernel import kernel
from tichujax.compute.ops import on_cpu
from tichujax.play import Table, review

SETTINGS = {
    "x64": partial(jax.enable_x64, True),
    "strict dtypes": partial(jax.numpy_dtype_promotion, "strict"),
    "strict ranks": partial(jax.numpy_rank_promotion, "raise"),
    "leaks": jax.checking_leaks,
    "key reuse": partial(jax.debug_key_reuse, True),
    "typed keys only": partial(jax.legacy_prng_key, "error"),
    "other keys": partial(jax.default_prng_impl, "rbg"),
    "nans": partial(jax.debug_nans, True),
    "infs": partial(jax.debug_infs, True),
    "checks": partial(jax.enable_checks, True),
}
TRICK_GAMES = [
    "wizard",
    *(pytest.param(g, marks=pytest.mark.slow) for g in ("tichu_match", "doppelkopf")),
]


def key(seed=0):
    """A new one each time, since one of the settings uses keys up."""
    return jax.random.key(seed, impl="threefry2x32")


def keys():
    return jax.random.split(key())


@contextlib.contextmanager
def all_settings(but=("checks", "leaks")):  # those two only take long
    with contextlib.ExitStack() as stack:
        for name, setting in SETTINGS.items():
            if name not in but:
                stack.enter_context(setting())
        yield


def play(env, key):
    """Forty random moves, with fresh deals, and all that can be asked of where they lead."""
    games, (deal_key, moves_key, other_key) = tichujax.VectorEnv(env, 2), jax.random.split(key, 3)

    def turn(states, key):
        action_key, deal_key = jax.random.split(key)
        actions = jax.vmap(env.random_action)(jax.random.split(action_key, 2), states)
        return games.step(deal_key, states, actions.astype(int)).state, actions

    states, actions = jax.lax.scan(turn, games.reset(deal_key), jax.random.split(moves_key, 40))
    state = jax.tree.map(lambda x: x[0], states)
    return actions, state, env.observe(state, 1), env.resample(other_key, state, 1)


def everything(env, key):
    played = play(env, key)
    state = played[1]
    asked = "legal_action_mask rule_action sides policy_view critic_view move_view legal_moves"
    asked += " forced_action wager_outcome rounds_played phase_of is_aside observe history"
    answers = [getattr(env, member)(state) for member in asked.split()]
    return played, answers, env.events(state, 0, env.step(state, 0)), env.private_actions(state, 1)


def types(function, *args):
    return [(x.shape, x.dtype) for x in jax.tree.leaves(jax.eval_shape(function, *args))]


@cache
def default_types(game):
    env = tichujax.WithHistory(tichujax.make(game), 4)
    return env, types(partial(everything, env), key())


@pytest.mark.parametrize("name", SETTINGS)
def test_each_setting_alone_leaves_the_shapes_and_dtypes(name):
    env, expected = default_types("kuhn")
    with SETTINGS[name]():
        assert types(partial(everything, env), key()) == expected


@pytest.mark.parametrize("game", every_game())
def test_all_settings_at_once_leave_the_shapes_and_dtypes_of_every_game(game):
    env, expected = default_types(game)
    with all_settings(but=()):
        assert types(partial(everything, env), key()) == expected


@pytest.mark.parametrize("game", TRICK_GAMES)
def test_a_key_gives_the_same_game_under_all_settings(game):
    env = tichujax.make(game)
    expected = jax.device_get(quick_jit(partial(play, env))(key()))
    with all_settings():
        found = jax.device_get(quick_jit(partial(play, env))(key()))
        program = str(jax.make_jaxpr(env.step)(env.reset(key()), 0))
    chex.assert_trees_all_equal(found, expected)
    chex.assert_trees_all_equal_dtypes(found, expected)
    assert ("= reduce[" in program) == on_cpu()  # the rules still run as a kernel


def on_mesh(function, kind):
    mesh = jax.make_mesh((1,), ("games",), (kind,))
    spread = jax.device_put(keys(), jax.NamedSharding(mesh, jax.P("games")))
    if kind == jax.sharding.AxisType.Auto:
        function = jax.shard_map(
            function, mesh=mesh, in_specs=jax.P("games"), out_specs=jax.P("games")
        )
    return types(function, spread)


@pytest.mark.parametrize("game", TRICK_GAMES)
def test_a_game_traces_under_each_transformation(game):
    env, expected = default_types(game)
    once = partial(everything, env)
    assert types(jax.checkpoint(once), key()) == expected
    assert types(lambda key: checkify.checkify(once)(key)[1], key()) == expected
    batched = [((2, *shape), dtype) for shape, dtype in expected]
    for kind in (jax.sharding.AxisType.Auto, jax.sharding.AxisType.Explicit):
        assert on_mesh(jax.vmap(once), kind) == batched


def test_gradients_pass_by_a_game():
    env = tichujax.make("wizard:round=1")

    def loss(weights):
        state = env.reset(key())
        state = env.step(state, (weights * env.legal_action_mask(state)).argmax())
        return (weights * env.legal_action_mask(state)).sum() + state.rewards.sum()

    assert quick_jit(jax.grad(loss))(jnp.ones(env.num_actions)).sum() == 2  # a bid of 0 or 1


def test_a_new_kernel_leaks_no_tracer_and_runs_without_jit():
    with jax.checking_leaks():
        assert jax.jit(kernel(lambda x: x.sum() + 1))(jnp.arange(3)) == 4
    with jax.disable_jit():
        assert kernel(lambda x: int(x.sum()) + 1)(jnp.arange(3)) == 4


@pytest.mark.parametrize("x64", [False, True])
def test_an_action_too_large_for_32_bits_is_illegal(x64):
    env = FullKuhn()
    with jax.enable_x64(x64):
        state, games = env.reset(key()), tichujax.VectorEnv(env, 2)
        wide = [jnp.int64(2**32)] if x64 else []
        for action in (np.int64(2**32), 2**31, 2**80, np.uint32(2**31), np.array(-(2**32)), *wide):
            assert env.step(state, action).illegal
        for actions in ([1, 2**32 + 1], np.array([1, 2**32 + 1])):
            last = games.step(key(), games.reset(key(1)), actions).last
            assert last.illegal.tolist() == [False, True]


@pytest.mark.parametrize("game", every_game())
def test_a_seed_for_a_key_and_a_batch_without_vmap_are_explained(game):
    env = tichujax.make(game)
    for reset in (env.reset, tichujax.VectorEnv(env, 2).reset):
        with pytest.raises(TichujaxError, match=r"jax.random.key\(seed\)"):
            reset(0)
    batch = jax.eval_shape(jax.vmap(env.reset), keys())
    batch = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), batch)
    for attempt in (
        partial(env.reset, keys()),
        partial(env.step, batch, np.zeros(2, int)),
        partial(env.observe, batch),
        partial(env.legal_action_mask, batch),
        partial(env.resample, key(), batch, 0),
    ):
        with pytest.raises(TichujaxError, match="vmap or VectorEnv"):
            attempt()


def test_flax_serialises_states_and_agents():
    env = tichujax.WithHistory(tichujax.make("wizard"), 2)
    agent = tichujax.load_agent("pretrained", env)
    state = jax.tree.map(lambda x: np.ones(x.shape, x.dtype), jax.eval_shape(env.reset, key()))
    saved = [state, agent, with_search(agent, env), tichujax.load_agent("rule", env)]
    blank, content = jax.tree.map(np.zeros_like, saved), serialization.to_bytes(saved)
    chex.assert_trees_all_equal(serialization.from_bytes(blank, content), saved)
    with pytest.raises(TichujaxError, match="differs from this WizardState"):
        serialization.from_bytes(state.inner, serialization.to_bytes(state))


def test_flax_may_be_imported_after_the_game():
    program = """
import tichujax
state = tichujax.State(1, 2, 3, 4)
import tichujax.agents.flax, flax
print(flax.serialization.to_state_dict(state)["rewards"])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "2\n"


@pytest.mark.slow
def test_the_arena_the_table_and_records_give_the_same(tmp_path):
    env = tichujax.make("wizard:round=2")

    def use(file):
        agent, random = (tichujax.load_agent(name, env) for name in ("pretrained", "random"))
        table = Table(env, agent, seed=1)
        while table.moves:
            table.play("#1")
        records.save(file, table.record)
        remarks = list(map(str, review(next(records.load(file)), agent)))
        return arena.evaluate(env, agent, random, 8), file.read_text(), remarks

    expected = use(tmp_path / "usual.jsonl")
    with all_settings():
        assert use(tmp_path / "other.jsonl") == expected


@pytest.mark.slow
@pytest.mark.usefixtures("tiny")
def test_a_learner_gives_the_same_agent(tmp_path):
    sizes = {"num_envs": 16, "hidden": (8,), "critic_hidden": (8,), "total_steps": 1000}
    config = learn.PPOConfig(game="tiny", evals=0, **sizes)
    expected = learn.train(config, tmp_path / "usual", quiet=True).agent
    with all_settings():
        found = learn.train(config, tmp_path / "other", quiet=True).agent
    with all_settings(but=("checks", "leaks", "nans")):  # its metrics end in NaN
        compiled = learn.make_train(config)(0).agent
    chex.assert_trees_all_equal(found, expected)
    chex.assert_trees_all_close(compiled, expected, atol=1e-4)
