"""Seeded games, and what is noted of them: once by the release, and again by the tests.

Only public names are used, so that both can run this. A change here needs new fixtures.
"""

import dataclasses
import hashlib
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import tichujax

GAMES = {
    "tichu": "tichu",
    "tichu_simple": "tichu_simple",
    "tichu_match": "tichu_match:max_rounds=3",
    "wizard": "wizard",
    "doppelkopf": "doppelkopf",
    "doppelkopf_simple": "doppelkopf_simple",
}
TABLES, STEPS = 8, 576  # enough for every game to end
POSITIONS = 96
RANDOM_SHARE = 0.25  # of the moves; the rule agent makes the rest

quick_jit = partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})


class Played(NamedTuple):
    """[steps, tables], each before the action."""

    states: Any
    observations: Any
    masks: Any
    actions: Any


def keys(count):
    return jax.random.split(jax.random.key(0), count)


@cache
def played(name):
    env = tichujax.make(GAMES[name])

    def turn(state, luck):
        mask = env.legal_action_mask(state)
        at_random = jnp.argmax(mask.cumsum() > luck[0] * mask.sum())
        action = jnp.where(luck[1] < RANDOM_SHARE, at_random, env.rule_action(state))
        return env.step(state, action), Played(state, env.observe(state), mask, action)

    def play(keys, luck):
        return jax.lax.scan(jax.vmap(turn), jax.vmap(env.reset)(keys), luck)[1]

    luck = np.random.RandomState(0).randint(1024, size=(STEPS, TABLES, 2)) / np.float32(1024)
    return jax.device_get(quick_jit(play)(keys(TABLES), luck.astype(np.float32)))


def digests(name):
    states, observations, masks, actions = played(name)
    live = ~states.terminated
    parts = {
        "deals": states.hands[0],
        "hands": states.hands[live],
        "observations": observations[live],
        "masks": masks[live],
        "actions": actions[live],
        "rewards": states.rewards + np.float32(0),  # no -0.0
    }
    return {
        part: f"{x.dtype}{list(x.shape)} {hashlib.sha256(x.tobytes()).hexdigest()[:16]}"
        for part, x in parts.items()
    }


def positions(name):
    """States with a choice to make, spread evenly over the games."""
    states, _, masks, _ = played(name)
    step, table = np.nonzero(~states.terminated & (masks.sum(-1) > 1))
    chosen = np.arange(POSITIONS) * len(step) // POSITIONS
    return jax.tree.map(lambda leaf: leaf[step[chosen], table[chosen]], states)


@quick_jit
def _act(agent, states):
    actions = jax.vmap(agent.act)(keys(POSITIONS), states)
    if getattr(agent, "critic", None) is None:
        return actions, jnp.zeros(0)
    return actions, jax.vmap(agent.value)(states)[::24].ravel()


def behaviour(source, name, sample=False):
    """An agent's move in each position, and its critic's values of a few."""
    env = tichujax.make(GAMES[name])
    agent = tichujax.load_agent(source, env)
    if sample:
        agent = dataclasses.replace(tichujax.agents.with_sampling(agent), critic=None)
    actions, values = jax.device_get(_act(agent, positions(name)))
    return {"moves": actions.tolist(), "values": [round(x, 4) for x in values.tolist()]}
