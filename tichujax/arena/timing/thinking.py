"""How long an agent thinks."""

import time

import jax
import numpy as np

from tichujax.agents import Agent
from tichujax.agents.fitting import game_for
from tichujax.compute.compiling import key_from
from tichujax.core import Env, make

_DECISIONS = 200


def thinking_time(env: Env | str, agent: Agent, seed: int = 0) -> float:
    """CPU-seconds for one decision that is not forced, through whole games of its own play."""
    env = game_for(agent, make(env))
    key, times = key_from(seed), list[float]()
    while len(times) <= _DECISIONS:
        key, deal_key = jax.random.split(key)
        state = env.reset(deal_key)
        while not state.terminated:
            key, own_key = jax.block_until_ready(jax.random.split(key))
            free = np.asarray(env.legal_action_mask(state)).sum() > 1
            began = time.process_time()
            action = jax.block_until_ready(agent.act(own_key, state))
            if free:
                times.append(time.process_time() - began)
            state = env.step(state, action)
    return float(np.mean(times[1:]))  # the first has compiled
