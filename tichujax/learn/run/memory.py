"""Checking from array shapes that a run fits into memory, before anything is allocated.

A run that does not fit may be killed by the system, or its devices may deadlock.
"""

import contextlib
import itertools
import math
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.extend.core import ClosedJaxpr, Jaxpr

from tichujax.agents.flax import nnx
from tichujax.agents.networks import contract
from tichujax.agents.networks.contract import Architecture, Network
from tichujax.compute.resources import device_room, host_room
from tichujax.core import make
from tichujax.learn.bc import BCConfig, BCLearner
from tichujax.learn.config import SelfPlayConfig
from tichujax.learn.learner import Config, Learner
from tichujax.learn.ppo import PPOConfig
from tichujax.learn.runner import SelfPlayLearner
from tichujax.support.errors import TichujaxError

_COPIES = 3  # of the carry on the host: itself, and two while it is saved
_MOST_ARRAYS = 1000  # in a network: the time to trace it grows with their square
_ROWS = 1009  # a number of decisions that no other axis is likely to have
_UNDERESTIMATE = 8  # how many times more than the estimate an iteration may turn out to take
_ADVICE = "lower --hidden, --num-envs, --minibatch-size, --history or whichever size you raised"


def check_data_fits(config: Config) -> None:
    """Refuse a cloning run whose data cannot fit, given at least one state for each game."""
    if isinstance(config, BCConfig) and not config.data:
        state = jax.eval_shape(make(config.game).reset, jax.random.key(0))
        _check(config.games * _bytes(state), host_room(), "this process", "lower --games")


def check_fits(learner: Learner, architecture: Architecture | None = None) -> Any:
    """Refuse a run that cannot fit, and return the shapes of its carry.

    The policy is built from `architecture`, or by default is the one that a new run starts with.
    """
    new = architecture or learner.architecture
    try:
        initial = None if architecture else jax.eval_shape(learner.initial_network)
        if initial is None:
            with contextlib.suppress(AttributeError):  # it takes more than keys from `rngs.params`
                jax.eval_shape(lambda: new.build(learner.env, _LimitedRngs(0)))
        carry = jax.eval_shape(lambda network: learner.start(network, new), initial)
    except OverflowError:
        raise TichujaxError(f"this run has an array too large to count: {_ADVICE}") from None

    devices, kept = learner.devices, _bytes(carry)
    _check(_COPIES * kept, host_room(), "this process")
    working = _working_bytes(learner, learner.network(carry)) // devices.count
    contract.check_network(learner.network(carry), learner.env)
    first = jax.local_devices()[0]
    if first.platform != "cpu":
        _check(kept // devices.count + working, device_room(), f"the {first.device_kind}")
        return carry

    need, room = _COPIES * kept + devices.local * working, host_room()
    _check(need, room, "this process")
    if isinstance(learner, SelfPlayLearner) and _UNDERESTIMATE * need > room:
        _check(kept + devices.local * _compiled_bytes(learner, carry), host_room(), "this process")
    return carry


def _working_bytes(learner: Learner, network: Network) -> int:
    """Return a low estimate of an iteration's memory on all devices, from one decision's."""
    env, config = learner.env, learner.config

    def decide(network: Network, keys: Array) -> Any:
        memory = contract.first_memory(network)
        views = jax.vmap(lambda key: contract.view_of(network, env, env.reset(key), memory))(keys)
        return views, contract.policy_of(network, env, views).mode()

    traced = jax.jit(decide).trace(network, jax.random.split(jax.random.key(0), _ROWS))
    shown, products = _bytes(traced.out_info[0]) // _ROWS, list(_products(traced.jaxpr.jaxpr))
    if isinstance(learner, BCLearner):
        return learner.minibatch_size * sum(products)
    if not isinstance(config, SelfPlayConfig):
        return 0
    rollout = config.num_envs * config.rollout_length
    critic = 4 * sum(config.critic_hidden)
    playing = config.num_envs * max(shown, *products, 4 * max(config.critic_hidden))
    share = getattr(config, "keep", getattr(config, "replay_ratio", 1))
    learning = min(config.minibatch_size, round(share * rollout)) * (sum(products) + critic)
    stored = rollout * shown if isinstance(config, PPOConfig) else 0
    return max(playing, learning) + stored


def _products(jaxpr: Jaxpr) -> Iterator[int]:
    """Yield a decision's bytes in each matrix product, which the compiler never fuses away."""
    for equation in jaxpr.eqns:
        result = [variable.aval for variable in equation.outvars]
        if equation.primitive.name == "dot_general" and _ROWS in getattr(result[0], "shape", ()):
            yield _bytes(result) // _ROWS
        if isinstance(inner := equation.params.get("jaxpr"), ClosedJaxpr):  # a jit, or a scan
            yield from [*_products(inner.jaxpr)] * equation.params.get("length", 1)


def _compiled_bytes(learner: SelfPlayLearner, carry: Any) -> int:
    """Return the compiler's figure for an iteration's memory on each device."""
    lowered = jax.jit(learner.iteration).lower(carry, np.uint32(0), np.float32(0), np.int32(1))
    sizes: Any = lowered.compile().memory_analysis()
    return sizes.argument_size_in_bytes + sizes.output_size_in_bytes + sizes.temp_size_in_bytes


def _check(need: int, room: float, owner: str, advice: str = _ADVICE) -> None:
    if need > room:
        raise TichujaxError(
            f"this run needs at least {need / 1e9:,.1f} GB of memory, but {owner} can have "
            f"{room / 1e9:,.1f} GB: {advice}"
        )


def _bytes(tree: Any) -> int:
    return sum(math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


class _LimitedRngs(nnx.Rngs):
    """Refuses a network of countless layers, which would take for ever even to trace."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.drawn = itertools.count()

    def params(self) -> Array:
        if next(self.drawn) >= _MOST_ARRAYS:
            raise TichujaxError(f"the network has over {_MOST_ARRAYS:,} arrays: use fewer layers")
        return jax.random.key(0)

    __call__ = params
