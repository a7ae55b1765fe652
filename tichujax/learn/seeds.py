"""A whole run as one pure function of its seed, so that `vmap` trains several agents at once."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from tichujax.agents.policy import NetworkAgent
from tichujax.compute.compiling import usual_settings
from tichujax.learn.run.sizes import check_fits
from tichujax.learn.selfplay import SelfPlay, SelfPlayConfig
from tichujax.support.errors import TichujaxError


class Trained(NamedTuple):
    agent: NetworkAgent
    metrics: dict[str, Array]  # each float32[n]: a value for each iteration, then NaN


@usual_settings()
def make_train(config: SelfPlayConfig) -> Callable[[ArrayLike], Trained]:
    """`train` as a compiled function of an integer seed. It measures and saves nothing."""
    if not isinstance(config, SelfPlayConfig):
        raise TichujaxError("make_train takes a PPOConfig, a DQNConfig or a DMCConfig")
    config.require("total_steps", at_least=1, at_most=2e9)  # they are counted in an int32
    learner = config.settled().learner()
    assert isinstance(learner, SelfPlay)
    check_fits(learner)
    network = learner.initial_network()
    most_iterations = -(-config.total_steps // (learner.repeats * learner.rollout_size))

    @jax.jit  # traced once, for its shapes and for the loop
    def iterate(carry: Any, seed: Array, steps: Array) -> tuple[Any, dict[str, Array]]:
        progress = steps / config.total_steps
        carry, metrics, counts = learner.iteration(carry, seed, progress, learner.repeats)
        return carry, metrics | {"steps": steps + counts.steps}

    @jax.jit
    @usual_settings()
    def train(seed: Array) -> Trained:
        if seed.shape or not jnp.issubdtype(seed.dtype, jnp.integer):
            raise TichujaxError(
                f"a seed is one integer, not {seed.dtype}{list(seed.shape)}; "
                "use jax.vmap for several"
            )
        seed, zero = seed.astype(jnp.uint32), jnp.int32(0)
        carry = learner.first_carry(network, learner.blueprint, seed)
        names = iterate.eval_shape(carry, seed, zero)[1]
        log = {name: jnp.full(most_iterations, jnp.nan) for name in names}

        def go_on(run: tuple[Any, ...]) -> tuple[Any, ...]:
            steps, number, carry, log = run
            carry, metrics = iterate(carry, seed, steps)
            log = {name: log[name].at[number].set(metrics[name]) for name in log}
            return metrics["steps"], number + 1, carry, log

        *_, carry, log = jax.lax.while_loop(
            lambda run: run[0] < config.total_steps, go_on, (zero, zero, carry, log)
        )
        return Trained(learner.agent(carry), log)

    return train
