"""A kernel gives what its plain function gives, which is the code that runs on a GPU."""

from functools import partial

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests import playing
from tichujax.compute import masks
from tichujax.compute.devices import WHOLE, Devices
from tichujax.compute.kernel import NotUnrollable, as_one_loop, kernel
from tichujax.games.tichu import Phase, observation
from tichujax.games.tichu.actions import facts
from tichujax.games.tichu.env import _moved

TICHU = tichujax.make("tichu")
DTYPES = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32"]
DTYPES += ["float16", "bfloat16", "float32"]


def noise(dtype, shape, seed):
    """Values from the whole range of an integer type; for floats, halves that add up exactly."""
    rng = np.random.default_rng(seed)
    if jnp.issubdtype(dtype, jnp.floating):
        return (rng.integers(-9, 9, shape) / 2).astype(jnp.dtype(dtype))
    return rng.integers(2 if dtype == "bool" else 2**32, size=shape).astype(dtype)


def mixed(row, grid, scalar):
    return {
        "odd length": jnp.where(row < scalar, row, row[::-1]),
        "broadcast": jnp.maximum(grid, row[:3]),
        "joined": jnp.concatenate([jax.lax.slice(row, [1], [5], [2]), grid.ravel()]) + scalar,
        "reduced": grid.max(0) if grid.dtype != bool else grid.any(0),
        "flag": row[0] >= scalar,
        "constant": jnp.ones(3, row.dtype),
        "untouched": grid,
    }


@pytest.mark.parametrize("dtype", DTYPES)
def test_one_loop_equals_the_plain_function(dtype):
    args = [noise(dtype, (33, *shape), seed) for seed, shape in enumerate([(5,), (2, 3), ()])]
    both = jax.jit(jax.vmap(lambda *args: (as_one_loop(mixed, *args), mixed(*args))))(*args)
    chex.assert_trees_all_equal(*both, strict=True)


def test_floats_cross_the_loop_bit_for_bit():
    odd = np.array([np.nan, np.inf, -np.inf, -0.0, 1e-45], np.float32)
    assert np.asarray(as_one_loop(lambda x: x[::-1], odd)).tobytes() == odd[::-1].tobytes()


def test_keywords_are_static():
    head = kernel(lambda x, *, size: x[:size] + 1)
    assert head(np.arange(4), size=2).tolist() == [1, 2]
    assert head(np.arange(4), size=3).tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "function",
    [lambda x: jnp.asarray([5, 6, 7])[x], jnp.sort, lambda x: x.astype(jnp.complex64)],
    ids=["a look-up", "a sort", "64 bits"],
)
def test_a_function_that_cannot_be_unrolled_still_runs(function):
    x = np.array([2, 0, 1], np.int32)
    with pytest.raises(NotUnrollable):
        as_one_loop(function, x)
    assert kernel(function)(x).tolist() == function(x).tolist()


def test_a_kernel_may_close_over_a_traced_value():
    assert jax.jit(lambda y: kernel(lambda x: x + y)(np.int32(1)))(2) == 3


def loops(jaxpr, name=None):
    """The names of the functions that run as one loop."""
    for equation in jaxpr.eqns:
        if equation.primitive is jax.lax.reduce_p:
            yield name
        elif equation.primitive.name == "jit":
            yield from loops(equation.params["jaxpr"].jaxpr, equation.params["name"])


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="kernels are loops only on a CPU")
@pytest.mark.parametrize("game", ["tichu", "tichu_simple", "threechu", "tientsin"])
def test_tichu_kernels_do_not_fall_back(game):
    env, key = tichujax.make(game), jax.random.key(0)
    state, action = jax.eval_shape(env.reset, key), np.int32(0)
    for call, kernels in [
        (lambda state: env.step(state, action), {"_situation", "_moved"}),
        (lambda state: env.step_cards(state, action, np.zeros(2, np.uint32)), {"_moved"}),
        (lambda state: env.cards_of(state, action), {"_cards_of"}),
        (env.observe, {"_encode"}),
        (lambda state: env.resample(key, state, 0), {"_collect_hidden", "_settle"}),
        (lambda state: masks.sample(key, env.legal_action_mask(state)), {"_draw", "locate"}),
        (lambda state: env.random_action(key, state), {"_draw", "_nth_bit"}),
    ]:
        assert kernels <= set(loops(jax.make_jaxpr(call)(state).jaxpr))
        # Learners run under `shard_map`, where JAX traces to further operations.
        (spread,) = jax.make_jaxpr(Devices(1).spread(call, WHOLE, WHOLE))(state).eqns[-1:]
        assert kernels <= set(loops(spread.params["jaxpr"]))


# The plain functions run operation by operation, which is quicker than compiling them for a CPU.


def test_the_plain_tichu_step_equals_the_kernel():
    before, actions, after = playing.moves(TICHU)
    assert set(after.phase.tolist()) == set(Phase)
    move = partial(_moved.__wrapped__, legal=jnp.bool_(True), exact=None, env=TICHU)
    plain = jax.vmap(move)(before, jax.vmap(facts)(actions))
    chex.assert_trees_all_equal(playing.take(plain, ...), after, strict=True)


def test_the_plain_tichu_observation_equals_the_kernel(monkeypatch):
    states = playing.moves(TICHU)[0]
    expected = playing.observe(TICHU, states, states.current_player)
    monkeypatch.setattr(observation, "_encode", observation._encode.__wrapped__)
    assert (jax.vmap(observation.observe)(states, states.current_player) == expected).all()
