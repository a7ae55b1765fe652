"""Seeded games, and what is noted of them: once by the release, and again by the tests.

Only names that the released manual shows are used. A change here needs new fixtures.
"""

import hashlib
from functools import cache

import jax
import numpy as np

import tichujax

GAMES = ("doudizhu", "doudizhu_simple", "holdem", "kuhn", "leduc", "nolimit_leduc")
TABLES, MOST_STEPS, POSITIONS = 8, 160, 32


def keys(count):
    return jax.random.split(jax.random.key(0), count)


def digest(array):
    array = np.asarray(array) + 0  # which turns -0.0 into 0.0
    return f"{list(array.shape)} {hashlib.sha256(array.astype(float).tobytes()).hexdigest()[:16]}"


@cache
def played(env):
    """Random legal play: states, masks and actions as [steps, tables]. An ended game's are -1."""
    step, mask_of = jax.jit(jax.vmap(env.step)), jax.jit(jax.vmap(env.legal_action_mask))
    states, random = jax.jit(jax.vmap(env.reset))(keys(TABLES)), np.random.RandomState(0)
    rows = []
    for _ in range(MOST_STEPS):
        masks, ended = np.asarray(mask_of(states)), np.asarray(states.terminated)
        actions = (masks * (1 + random.random_sample(masks.shape))).argmax(-1).astype(np.int32)
        rows.append((jax.device_get(states), masks, np.where(ended, -1, actions)))
        if ended.all():
            break
        states = step(states, actions)
    return jax.tree.map(lambda *leaves: np.stack(leaves), *rows)


def course(game):
    """Digests of what the keys and the actions give."""
    env = tichujax.make(game)
    states, masks, actions = played(env)
    live = actions >= 0
    observations = np.asarray(jax.jit(jax.vmap(jax.vmap(env.observe)))(states))
    parts = {"observations": observations[live], "masks": masks[live], "rewards": states.rewards}
    return {part: digest(array) for part, array in parts.items()}


def positions(env, count=POSITIONS):
    """States with a choice to make, spread evenly over the games."""
    states, masks, actions = played(env)
    step, table = np.nonzero((actions >= 0) & (masks.sum(-1) > 1))
    chosen = np.arange(count) * len(step) // count
    return jax.tree.map(lambda leaf: leaf[step[chosen], table[chosen]], states)


@jax.jit
def _act(agent, states):
    found = {"moves": jax.vmap(agent.act)(keys(POSITIONS), states)}
    if hasattr(agent, "probabilities"):
        found["chances"] = jax.vmap(agent.probabilities)(states).max(-1)
    if getattr(agent, "critic", None) is not None:
        found["values"] = jax.vmap(agent.value)(states)[::8].ravel()
    return found


def behaviour(source, game):
    """An agent's move and greatest probability in each position, and some of its values."""
    env = tichujax.make(game)
    agent = tichujax.load_agent(source, env)
    if hasattr(agent, "by_hand"):  # a poker system, which solves each position in turn
        first = positions(env, 4)
        states = [jax.tree.map(lambda leaf, n=n: leaf[n], first) for n in range(4)]
        found = {
            "moves": [agent.act(key, state) for key, state in zip(keys(4), states, strict=True)],
            "chances": [np.max(agent.probabilities(state)) for state in states],
        }
    else:
        found = _act(agent, positions(getattr(agent, "env", env)))
    return {name: [round(x, 4) for x in np.asarray(row).tolist()] for name, row in found.items()}


def imagined(belief, game):
    """A digest of what each seat sees in the deals that search draws from this belief."""
    env = tichujax.make(game)
    agent = tichujax.load_agent(f"rule+search:belief={belief}", env)

    def seen(key, state):
        deals = agent.imagine(key, state, 8)
        return [jax.vmap(env.observe, (0, None))(deals, seat) for seat in range(env.num_players)]

    return digest(jax.jit(jax.vmap(seen))(keys(4), positions(env, 4)))
