"""A whole run as one pure function, so that `vmap` trains several agents at once."""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.agents.policy import NetworkAgent
from tichujax.compute.compiling import jax_defaults
from tichujax.learn.config import SelfPlayConfig
from tichujax.learn.evaluation import traced_scores
from tichujax.learn.run.memory import check_fits
from tichujax.learn.runner import Carry, SelfPlayLearner
from tichujax.support.errors import TichujaxError

# These settings decide the shapes of arrays, so that runs which differ in them cannot be batched.
_SIZES = "keep", "replay_ratio", "cloning_ratio", "older_opponents", "frozen_share"


class Trained(NamedTuple):
    agent: NetworkAgent
    metrics: dict[str, Array]  # each has a float32 for every iteration, which is NaN if missing


class _Run(NamedTuple):
    steps: Array
    iterations: Array
    carry: Carry
    log: dict[str, Array]


@jax_defaults()
def make_train(config: SelfPlayConfig, *, evaluate: bool = False) -> Callable[..., Trained]:
    """Return a whole run as a compiled function `train(seed, learning_rate=None, **settings)`.

    The keywords replace continuous settings of the config, such as `entropy`, and may be traced.
    With `evaluate`, it evaluates `config.evals` times, as `learn.train` does. It writes no files.
    """
    if not isinstance(config, SelfPlayConfig) or config.has_own_pool:
        raise TichujaxError(
            "make_train takes a PPOConfig, a DQNConfig, a DMCConfig or an NFSPConfig"
        )
    config.require("total_steps", at_least=1, at_most=2e9)  # they are counted in an int32
    if evaluate:
        config.require("evals", at_least=1, at_most=10_000)
    config = config.settled()
    learner = config.learner()
    assert isinstance(learner, SelfPlayLearner)
    check_fits(learner)
    networks = learner.initial_network(), config.initial_critic()
    most_iterations = -(-config.total_steps // (learner.repeats * learner.rollout_size))
    stages = config.evals if evaluate else 1
    stage_ends = -(-config.total_steps * np.arange(1, stages + 1) // stages)

    @jax.jit
    def evaluation(carry: Carry) -> dict[str, Array]:
        pairing = learner.pairing(carry)
        return traced_scores(learner.env, pairing, config.eval_deals) if evaluate else {}

    @jax.jit
    @jax_defaults()
    def train(
        seed: ArrayLike, learning_rate: ArrayLike | None = None, **settings: ArrayLike
    ) -> Trained:
        seed = _scalar(seed, "a seed is one integer", jnp.integer).astype(jnp.uint32)
        settings |= {} if learning_rate is None else {"learning_rate": learning_rate}
        swept = _with_settings(learner, settings)
        carry, zero = swept.first_carry(*networks, learner.architecture, seed), jnp.int32(0)

        @jax.jit  # so that it is traced only once, for its shapes and for the loop
        def iterate(carry: Carry, steps: Array) -> tuple[Carry, dict[str, Array]]:
            progress = steps / config.total_steps
            carry, metrics, counts = swept.iteration(carry, seed, progress, learner.repeats)
            return carry, metrics | {"steps": steps + counts.steps}

        def advance(run: _Run) -> _Run:
            carry, metrics = iterate(run.carry, run.steps)
            log = _logged(run.log, run.iterations, metrics)
            return _Run(metrics["steps"], run.iterations + 1, carry, log)

        # The run goes in stages, since under `vmap` a `cond` would evaluate after every iteration.
        def stage(run: _Run, end: Array) -> tuple[_Run, None]:
            run = jax.lax.while_loop(lambda run: run.steps < end, advance, run)
            return run._replace(
                log=_logged(run.log, run.iterations - 1, evaluation(run.carry))
            ), None

        names = iterate.eval_shape(carry, zero)[1] | evaluation.eval_shape(carry)
        log = {name: jnp.full(most_iterations, jnp.nan) for name in names}
        run, _ = jax.lax.scan(
            stage, _Run(zero, zero, carry, log), jnp.asarray(stage_ends, jnp.int32)
        )
        agent = learner.agent(run.carry)
        if "discount" in settings:  # An agent names its critic's discount, which cannot be traced.
            agent = dataclasses.replace(agent, critic=None)
        return Trained(agent, run.log)

    return train


def _with_settings(learner: SelfPlayLearner, settings: dict[str, ArrayLike]) -> SelfPlayLearner:
    """Return a copy of the learner whose config has traced values for these settings."""
    config = copy.copy(learner.config)
    known = [f.name for f in dataclasses.fields(config) if f.type is float and f.name not in _SIZES]
    if unknown := sorted(settings.keys() - known):
        raise TichujaxError(f"a run can map over {', '.join(known)}, but not over {unknown[0]}")
    # A traced value cannot be checked, but whether its setting goes with the others can.
    dataclasses.replace(config, **dict[str, Any](dict.fromkeys(settings, 0.5)))
    for name, value in settings.items():
        vars(config)[name] = _scalar(value, f"{name} is one number", jnp.number).astype(jnp.float32)
    learner = copy.copy(learner)
    learner.selfplay = copy.copy(learner.selfplay)
    learner.config = learner.selfplay.config = config
    return learner


def _scalar(value: Any, rule: str, kind: Any) -> Array:
    value = jnp.asarray(value)
    if value.shape or not jnp.issubdtype(value.dtype, kind):
        raise TichujaxError(
            f"{rule}, not {value.dtype}{list(value.shape)}; use jax.vmap for several"
        )
    return value


def _logged(log: dict[str, Array], row: Array, metrics: dict[str, Array]) -> dict[str, Array]:
    return log | {name: log[name].at[row].set(value) for name, value in metrics.items()}
