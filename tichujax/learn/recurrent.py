"""What PPO adds for a recurrent network: carried memory, and backpropagation through time.

Each seat of each game has a memory, which its own choices update and an episode's end resets. It is
carried from one rollout to the next. A minibatch holds the whole rollouts of some games, and their
memories are computed again from those at the rollout's start, so that gradients flow through them.
"""

import chex
import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.memory import Memories, Memory, with_row
from tichujax.agents.networks.contract import Network, View, first_memory, output_of
from tichujax.compute.ops import rows, select
from tichujax.learn import buffer
from tichujax.learn.selfplay import EnvState, TimeStep


def remember(network: Network, state: EnvState, obs: View, step: TimeStep) -> EnvState:
    """Update the policy's memories after one step of a rollout, if it has any."""
    if state.policy_memories is None:
        return state
    turn = obs.inputs, step.player, step.had_choice, step.terminated
    return state._replace(policy_memories=_advance(network, state.policy_memories, turn)[0])


def sample_games(key: Array, priorities: Array, shape: tuple[int, int]) -> tuple[Array, Array]:
    """Do as `buffer.sample` for [time, games], but draw games, each with all of its decisions."""
    (length, num_games), (minibatches, size), learned = priorities.shape, shape, priorities > 0
    games, weight = buffer.sample(key, priorities.sum(0), (minibatches, max(size // length, 1)))
    index = games[:, None] + num_games * jnp.arange(length)[:, None]  # [minibatches, time, games]
    share = jnp.maximum(learned.sum(), 1) / (length * jnp.maximum(learned.any(0).sum(), 1))
    weight = weight[:, None] * learned.ravel()[index] / share
    return index.reshape(minibatches, -1), weight.reshape(minibatches, -1)


def replay(network: Network, start: EnvState, obs: View, step: TimeStep, index: Array) -> View:
    """Return the views of one minibatch from `sample_games`, with memories from these weights.

    `obs` and `step` are those of the rollout that began at `start`.
    """
    by_time = index.reshape(len(step.player), -1)
    turns = buffer.take((obs.inputs, step.player, step.had_choice, step.terminated), by_time)
    first = rows(start.policy_memories, by_time[0])
    memory = jax.lax.scan(lambda memories, turn: _advance(network, memories, turn), first, turns)[1]
    memory = jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2), memory)
    return buffer.take(obs, index)._replace(memory=memory)


def _advance(
    network: Network, memories: Memories, turn: tuple[chex.ArrayTree, ...]
) -> tuple[Memories, Memory]:
    """Return a batch's memories after one decision, and the movers' memories before it."""
    inputs, player, had_choice, terminated = turn
    before = jax.vmap(rows)(memories, player)
    after = select(had_choice, output_of(network, inputs, before)[1], before)
    memories = jax.vmap(with_row)(memories, player, after)
    return select(terminated, first_memory(network), memories), before
