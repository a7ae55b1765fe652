"""Running a self-play algorithm: its first networks, its learning rates and its devices."""

from collections.abc import Callable, Collection
from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import ADAM, Architecture, Network, labels_of
from tichujax.agents.networks.critic import Critic, critic_for
from tichujax.agents.networks.precision import with_precision
from tichujax.agents.policy import NetworkAgent
from tichujax.compute import hosts
from tichujax.compute.compiling import key_from
from tichujax.compute.devices import SPLIT, WHOLE, Devices
from tichujax.compute.ops import is_on
from tichujax.learn.config import SelfPlayConfig
from tichujax.learn.evaluation import Pairing, WithPartner
from tichujax.learn.learner import Learner, Metrics
from tichujax.learn.opponents import OPPONENT, PARTNER
from tichujax.learn.optim import TrainState, apply_gradients, polyak_update, rate_schedule
from tichujax.learn.selfplay import ENV_SHARDING, Counts, SelfPlayEnv
from tichujax.support.errors import TichujaxError

__all__ = ["ActorCritic", "Carry", "Metrics", "Schedule", "SelfPlayLearner"]

_WARM_UP = 16  # updates, at most, in which only the critic learns after `init`
_WARM_UP_SHARE = 1 / 32  # of a run's updates, at most


class ActorCritic(NamedTuple):
    """The two networks that learn, or a number for each of them."""

    policy: Network
    critic: Any


class Schedule(NamedTuple):
    """Where a run stands at one update, and how that update's gradients are applied."""

    progress: Array  # the share of the run that is done, from 0 to 1
    learning_rate: ActorCritic
    config: SelfPlayConfig
    devices: Devices

    def apply_gradients(
        self, state: TrainState[ActorCritic], grads: ActorCritic
    ) -> TrainState[ActorCritic]:
        config, (policy_rate, rate) = self.config, self.learning_rate
        if (share := config.critic_adam_share) != 1:
            labels = labels_of(state.params.critic)
            rate = jax.tree.broadcast(rate, labels)
            rate = jax.tree.map(lambda x, label: share * x if label == ADAM else x, rate, labels)
        rates, decay = ActorCritic(policy_rate, rate), config.weight_decay
        return apply_gradients(state, grads, rates, self.devices, decay, config.precision)


class Carry(NamedTuple):
    """All that a run remembers from one update to the next, which is what a checkpoint holds."""

    runner: Any  # the algorithm's own named tuple, with a `train_state` and an `env_state`
    updates: Array
    averaged: ActorCritic | None = None  # with `averaging`, the weights that are saved


class SelfPlayLearner(Learner[SelfPlayConfig]):
    """Runs an algorithm on every device, each with its own share of the games.

    An algorithm is two pure functions, as `ppo.py` shows:

        init(config, env, params, key, rngs) -> runner
        update(config, env, runner, key, schedule) -> runner, metrics, counts

    The runner's fields that are named in `per_game` have a row for each game, and are split among
    the devices. A `mixed` agent is saved as one that samples its moves.
    """

    def __init__(
        self,
        config: SelfPlayConfig,
        init: Callable[..., Any],
        update: Callable[..., tuple[Any, Metrics, Counts]],
        *,
        per_game: Collection[str] = ("buffer",),
        updates_per_call: int = 4,
        mixed: bool = False,
    ) -> None:
        super().__init__(config)
        self.init, self.update, self.per_game, self.mixed = init, update, per_game, mixed
        self.devices = Devices(config.num_envs, "--num-envs")
        self.selfplay = SelfPlayEnv(config, self.env, self.devices)
        self.total_steps = config.total_steps
        self.rollout_size = config.num_envs * config.rollout_length
        updates = config.total_steps / self.rollout_size
        self.repeats = min(max(int(updates // 100), 1), updates_per_call)
        self.warm_up = 0 if config.init is None else min(_WARM_UP, int(_WARM_UP_SHARE * updates))
        steps = config.total_steps
        self._compiled: Callable[[type], Callable[..., Any]] = cache(
            lambda kind: self.devices.compile(self._repeat, *self._specs(kind), steps=steps)
        )
        self._start = jax.jit(self.first_carry, static_argnums=2)

    def start(
        self, network: Network | None, architecture: Architecture, seed: int | None = None
    ) -> Carry:
        critic = None if network is None else self.config.initial_critic()
        seed = self.config.seed if seed is None else seed
        return self._start(network, critic, architecture, np.uint32(seed))

    def first_carry(
        self,
        network: Network | None,
        critic: Critic | None,
        architecture: Architecture,
        seed: Array,
    ) -> Carry:
        """Return the first carry. A network that is not given, or does not fit, is made anew."""
        deal_key, weights_key = jax.random.split(key_from(seed))
        rngs = nnx.Rngs(weights_key)
        policy = architecture.build(self.env, rngs) if network is None else network
        new = critic_for(policy, self.env, self.config.critic_hidden, rngs)
        params = ActorCritic(policy, critic if critic and critic.widths == new.widths else new)
        params = with_precision(params, self.config.precision)
        runner = self.init(self.config, self.selfplay, params, deal_key, rngs)
        averaged = runner.train_state.params if is_on(self.config.averaging) else None
        return Carry(runner, jnp.int32(0), averaged)

    def sizes(self) -> str:
        config = self.config
        return (
            f", with {config.num_envs:,} games, minibatches of {config.minibatch_size:,} and "
            f"{config.total_steps:,} steps in {config.precision}"
        )

    def network(self, carry: Carry) -> Network:
        return carry.runner.train_state.params.policy

    def agent(self, carry: Carry) -> NetworkAgent:
        params = carry.averaged or carry.runner.train_state.params
        policy, critic = with_precision(params, "float32")
        objective, mixed = self.config.critic_objective, self.mixed
        return NetworkAgent(policy, self.env, mixed, critic, is_mixed=mixed, objective=objective)

    def pairing(self, carry: Carry) -> Pairing:
        """If frozen agents sit in all its games, the learner is evaluated as it is trained."""
        name, first, second = super().pairing(carry)
        if self.config.frozen_share == 1:
            frozen = self.selfplay.frozen.with_weights(carry.runner.env_state.frozen)
            if PARTNER in frozen:
                first = WithPartner(first, frozen[PARTNER], self.env)
            if OPPONENT in frozen:
                name, second = "opponent", frozen[OPPONENT]
        return Pairing(name, first, second)

    def iterate(
        self, carry: Carry, iteration: int, progress: float, seed: int | None = None
    ) -> tuple[Carry, Metrics]:
        seed = self.config.seed if seed is None else seed
        carry, metrics, counts = self._compiled(type(carry.runner))(
            carry, np.uint32(seed), np.float32(progress), np.int32(self.repeats)
        )
        steps, rounds, events, illegal = hosts.gathered(counts)
        has_diverged = not np.isfinite(list(hosts.gathered(metrics).values())).all()
        if illegal and not has_diverged:
            suspects = "--opponent, --partner or " if self.selfplay.frozen.agents else ""
            raise TichujaxError(
                f"{suspects}the network {self.config.network} chose illegal actions: a "
                "distribution of its own must give them no chance, so pass it the mask from encode"
            )
        counted = {"rounds": rounds, "events": dict(zip(self.env.event_names, events, strict=True))}
        return carry, metrics | counted | {"steps": steps}

    def iteration(
        self, carry: Carry, seed: Array, progress: Array, repeats: int
    ) -> tuple[Carry, Metrics, Counts]:
        """Run `repeats` updates on all devices, from inside another compiled function."""
        spread = self.devices.spread(self._repeat, *self._specs(type(carry.runner)))
        return spread(carry, seed, progress, repeats)

    def schedule(self, carry: Carry, progress: Array) -> Schedule:
        """Return the learning rates. A policy from `init` first waits for the critic to adjust."""
        easing = jnp.clip(carry.updates / self.warm_up - 1, 0, 2) / 2 if self.warm_up else 1.0
        rate = self.config.learning_rate * rate_schedule(progress)
        return Schedule(progress, ActorCritic(rate * easing, rate), self.config, self.devices)

    def _specs(self, kind: Any) -> tuple[Any, Any]:
        """Return how the arguments and the results of `_repeat` are laid out over the devices."""
        fields = {name: SPLIT if name in self.per_game else WHOLE for name in kind._fields}
        carry = Carry(kind(**fields | {"env_state": ENV_SHARDING}), WHOLE, WHOLE)  # type: ignore[arg-type]
        return (carry, WHOLE, WHOLE, WHOLE), (carry, WHOLE, WHOLE)

    def _repeat(
        self, carry: Carry, seed: Array, progress: Array, repeats: Array
    ) -> tuple[Carry, Metrics, Counts]:
        """Run several updates in one call, since each call has to map its memory anew."""
        update = jax.jit(lambda carry: self._update(carry, seed, progress))  # it is traced once

        def add(_: Array, before: tuple[Carry, Any]) -> tuple[Carry, Any]:
            carry, *found = update(before[0])
            return carry, jax.tree.map(jnp.add, before[1], tuple(found))

        zeros = jax.tree.map(jnp.zeros_like, update.eval_shape(carry)[1:])
        carry, sums = jax.lax.fori_loop(0, repeats, add, (carry, zeros))
        sums, counts = self.devices.sum(sums)
        return carry, {name: x / (repeats * self.devices.count) for name, x in sums.items()}, counts

    def _update(self, carry: Carry, seed: Array, progress: Array) -> tuple[Carry, Metrics, Counts]:
        env, runner, updates = self.selfplay, carry.runner, carry.updates + 1
        older_key, key = jax.random.split(jax.random.fold_in(key_from(seed), updates + 1))
        older = env.older.refresh(older_key, runner.env_state.older, self.network(carry), updates)
        runner = runner._replace(env_state=runner.env_state._replace(older=older))

        key, schedule = self.devices.own_key(key), self.schedule(carry, progress)
        runner, metrics, counts = self.update(self.config, env, runner, key, schedule)
        counts = jax.tree.map(lambda x: x.sum(0), counts)
        if (averaged := carry.averaged) is not None:
            step_size = 1 / (1 + self.config.averaging * carry.updates)
            averaged = polyak_update(averaged, runner.train_state.params, step_size)
        return carry._replace(runner=runner, updates=updates, averaged=averaged), metrics, counts
