"""Random play in any game. Everything runs at one batch size, so that it compiles only once."""

from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax

BATCH = 128
STRETCH = 64  # steps a compiled call

# For code that runs only a few times: unoptimised, it compiles in a third of the time.
quick_jit = partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})


def every_game(*ordinary):
    """Return all games' ids as parameters, slow but for `ordinary` or else one of each kind."""
    ordinary = ordinary or ("tichu", "wizard", "doppelkopf", "doudizhu_simple", "holdem", "kuhn")
    return [
        game if game in ordinary else pytest.param(game, marks=pytest.mark.slow)
        for game in tichujax.available_envs()
    ]


def keys(seed, count=BATCH):
    """Key data, which NumPy can index like any other leaf."""
    return np.random.default_rng(seed).integers(2**32, size=(count, 2), dtype=np.uint32)


def take(tree, index):
    return jax.tree.map(lambda leaf: np.asarray(leaf)[index], tree)


def join(trees):
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *trees)


def length(tree):
    return len(jax.tree.leaves(tree)[0])


def differing(first, second):
    """For each row of two batches, whether any leaf differs."""
    pairs = zip(jax.tree.leaves(first), jax.tree.leaves(second), strict=True)
    return np.any([np.reshape(a != b, (len(a), -1)).any(1) for a, b in pairs], axis=0)


def batched(function):
    """`vmap` of `function(env, ...)` over any number of rows, with NumPy results."""

    @partial(quick_jit, static_argnums=0)
    def compiled(env, *args):
        return jax.vmap(partial(function, env))(*args)

    def run(env, *args):
        size = length(args)
        chunks = np.resize(np.arange(size), (-(-size // BATCH), BATCH))
        return take(join([compiled(env, *take(args, rows)) for rows in chunks]), slice(size))

    return run


reset = batched(lambda env, key: env.reset(jax.random.wrap_key_data(key)))
observe = batched(lambda env, state, seat: env.observe(state, seat))
_resample = batched(lambda env, key, *args: env.resample(jax.random.wrap_key_data(key), *args))


def resample(env, states, seats, seed=0):
    size = length(states)
    return _resample(env, keys(seed, size), states, np.full(size, seats, np.int32))


@partial(jax.jit, static_argnums=0)
def stretch(env, key, states, actions, forced):
    """The actions and states of STRETCH steps: at random, or `actions` if `forced`."""
    agent = tichujax.load_agent("random", env)

    def turn(states, key):
        drawn = jax.vmap(agent.act)(jax.random.split(key, BATCH), states)
        taken = jnp.where(forced, actions, drawn)
        states = jax.vmap(env.step)(states, taken)
        return states, (taken, states)

    return jax.lax.scan(turn, states, jax.random.split(key, STRETCH))[1]


def step(env, states, actions):
    """BATCH states after these actions."""
    actions = np.full(BATCH, actions, np.int32)
    return take(stretch(env, jax.random.key(0), states, actions, True)[1], 0)


def play(env, states):
    """Yield the actions and states [STRETCH, BATCH] of random play, until all games are over."""
    for steps in range(0, env.max_steps, STRETCH):
        played = stretch(env, jax.random.key(steps), states, np.zeros(BATCH, np.int32), False)
        yield take(played, ...)
        states = take(played[1], -1)
        if states.terminated.all():
            return


@cache
def moves(env):
    """The states before, the actions and the states after, of the first steps of BATCH games."""
    first = reset(env, keys(0))
    actions, after = join(part for _, part in zip(range(4), play(env, first), strict=False))
    before = join([take(first, None), take(after, slice(-1))])
    return take((before, actions, after), ~before.terminated)


def some(rows, count, seed=0):
    """`count` random rows, all different if there are that many."""
    return take(rows, np.resize(np.random.default_rng(seed).permutation(length(rows)), count))


def is_even(counts, expected=None):
    """A chi-square test that true shares fail about once in a million times."""
    counts = np.ravel(counts)
    expected = np.ravel(counts.mean() if expected is None else expected)
    statistic, degrees = ((counts - expected) ** 2 / expected).sum(), max(len(counts) - 1, 1)
    spread = 2 / (9 * degrees)  # the statistic's cube root is nearly normal (Wilson and Hilferty)
    return (statistic / degrees) ** (1 / 3) < 1 - spread + 4.75 * spread**0.5
