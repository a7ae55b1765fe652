"""What the self-play learners share: their settings, their tables and their devices."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import Blueprint, Network, View, policy_of, views_of
from tichujax.agents.networks.distributions import Policy
from tichujax.agents.policy import NetworkAgent
from tichujax.compute import hosts
from tichujax.compute.compiling import key_from
from tichujax.compute.devices import SPLIT, WHOLE, Devices
from tichujax.core.vector import VectorEnv
from tichujax.learn.learner import Config, Learner, Metrics
from tichujax.learn.parts.forced import Counts
from tichujax.learn.parts.opponents import OlderOpponents
from tichujax.learn.parts.optimiser import decay
from tichujax.support.errors import TichujaxError

_MOST_REPEATS = 4
_WARM_UP = 16  # updates


@dataclass(frozen=True, kw_only=True)
class SelfPlayConfig(Config):
    length_setting = "total_steps"

    total_steps: int = 20_000_000
    """How many environment steps to train for, forced moves included."""
    num_envs: int = 4096
    """How many games are played side by side."""
    rollout_length: int = 8
    """Decisions in each game between updates."""
    minibatch_size: int = 2048
    """Decisions in each gradient step."""
    learning_rate: float = 0.02
    """Muon's rate for the hidden layers at the start; the other weights get a fifth of it."""
    critic_hidden: tuple[int, ...] = (128, 128)
    """The widths of the hidden layers of the critic, which sees all hands."""
    older_opponents: float = 0.0
    """The share of games against a random older policy. The thesis uses 0.2."""
    kl: float = 0.0
    """How hard the policy is pulled toward the one from --init."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("total_steps", "num_envs", "rollout_length", "minibatch_size", at_least=1)
        self.require("critic_hidden", at_least=1)
        self.require("learning_rate", "kl", at_least=0)
        self.require("older_opponents", at_least=0, at_most=1)
        if self.kl and self.init is None:
            raise TichujaxError("--kl pulls toward the policy from --init, so it needs --init")
        if self.num_envs * self.rollout_length > 2**25:
            raise TichujaxError(
                f"--num-envs times --rollout-length must be at most {2**25:,}: "
                "a rollout takes about 3 kB a decision"
            )


class Carry(NamedTuple):
    shared: Any  # the same on every device: the networks, `policy` and `critic` among them
    local: Any  # split among the devices along its first axis: the games
    pool: Any  # the older opponents
    updates: Array  # int32: how many rollouts have been learned from


_PLACES = Carry(WHOLE, SPLIT, WHOLE, WHOLE)  # type: ignore[arg-type]
_INPUTS, _OUTPUTS = (_PLACES, WHOLE, WHOLE, WHOLE), (_PLACES, WHOLE, WHOLE)


class Look(NamedTuple):
    view: View
    policy: Policy  # the learner's
    own: Array  # bool: the learner is to move, not an older opponent
    action: Array


C = TypeVar("C", bound=SelfPlayConfig)


class SelfPlay(Learner[C]):
    """Runs `_update` on every device, each with its own share of the games."""

    def __init__(self, config: C) -> None:
        super().__init__(config)
        self.devices = Devices(config.num_envs, "--num-envs")
        count = self.devices.count
        self.total_steps = config.total_steps
        self.rollout_size = config.num_envs * config.rollout_length
        self.repeats = min(max(config.total_steps // (100 * self.rollout_size), 1), _MOST_REPEATS)
        self.games = VectorEnv(self.env, config.num_envs // count)
        self.opponents = OlderOpponents(self.env, self.games.num_envs, config.older_opponents)

    @abstractmethod
    def _start(self, policy: Network, games: Any, rngs: nnx.Rngs) -> tuple[Any, Any]:
        """The carry's `shared` and `local` parts."""

    @abstractmethod
    def _update(self, carry: Carry, key: Array, progress: Array) -> tuple[Carry, Metrics, Counts]:
        """One device's rollout and the learning from it, with the counts of each decision."""

    def network(self, carry: Carry) -> Network:
        return carry.shared.policy.network

    def agent(self, carry: Carry) -> NetworkAgent:
        return NetworkAgent(self.network(carry), self.env, critic=carry.shared.critic.network)

    def look(self, carry: Carry, games: Any, key: Array | None) -> Look:
        """The policies' actions at all tables: sampled with a key, and otherwise the likeliest."""
        network, movers = self.network(carry), games.current_player
        view = views_of(network, self.env, games)
        policy = policy_of(network, self.env, view)
        action = policy.mode() if key is None else policy.sample(seed=key)
        action = self.opponents.actions(carry.pool, view, action, movers, key)
        return Look(view, policy, self.opponents.learner_moves(movers), action)

    def rates(self, carry: Carry, progress: Array) -> Array:
        """The learning rates of the policy and of the critic.

        A policy from `init` waits for the new critic to catch up, and then starts gently.
        """
        easing = jnp.clip(carry.updates / _WARM_UP - 1, 0, 2) / 2 if self.config.init else 1.0
        return self.config.learning_rate * decay(progress) * jnp.array([easing, 1.0])

    def minibatches(self, share: float) -> tuple[int, int]:
        """How many there are, and their size, to learn from this share of a device's rollout."""
        wanted = max(round(share * self.games.num_envs * self.config.rollout_length), 1)
        size = min(max(self.config.minibatch_size // self.devices.count, 1), wanted)
        return round(wanted / size), size

    def start(self, network: Network | None, blueprint: Blueprint) -> Carry:
        start = jax.jit(self.first_carry, static_argnums=1)
        return start(network, blueprint, np.uint32(self.config.seed))

    def first_carry(self, network: Network | None, blueprint: Blueprint, seed: Array) -> Carry:
        deals, weights = jax.random.split(key_from(seed))
        rngs = nnx.Rngs(weights)
        policy = blueprint.build(self.env, rngs) if network is None else network
        games = VectorEnv(self.env, self.config.num_envs).reset(deals)
        pool = self.opponents.new_pool(policy)
        return Carry(*self._start(policy, games, rngs), pool, jnp.int32(0))

    def iterate(self, carry: Carry, iteration: int, progress: float) -> tuple[Carry, Metrics]:
        carry, metrics, counts = self._compiled(
            carry, np.uint32(self.config.seed), np.float32(progress), np.int32(self.repeats)
        )
        steps, rounds, events, illegal = hosts.gathered(counts)
        if (
            illegal and np.isfinite(list(hosts.gathered(metrics).values())).all()
        ):  # else it diverged
            raise TichujaxError(
                f"the network {self.config.network} chose illegal actions: a distribution of its "
                "own must give them no chance, so pass it the mask from encode"
            )
        counted = {"rounds": rounds, "events": dict(zip(self.env.event_names, events, strict=True))}
        return carry, metrics | counted | {"steps": steps}

    @cached_property
    def _compiled(self) -> Any:
        return self.devices.compile(self._repeat, _INPUTS, _OUTPUTS)

    @property
    def iteration(self) -> Any:
        """`_repeat` on all devices, for use inside another compiled function."""
        return self.devices.spread(self._repeat, _INPUTS, _OUTPUTS)

    def _repeat(
        self, carry: Carry, seed: Array, progress: Array, repeats: Array
    ) -> tuple[Carry, Metrics, Counts]:
        """Several updates in one call, since a call has to map its memory anew."""

        @jax.jit  # traced once, for its shapes and for the loop
        def update(carry: Carry) -> tuple[Carry, Metrics, Counts]:
            stream = jax.random.fold_in(key_from(seed), carry.updates + 2)
            pool_key, key = jax.random.split(stream)
            seen = carry.updates + 1
            pool = self.opponents.refreshed(pool_key, carry.pool, self.network(carry), seen)
            carry = carry._replace(pool=pool)
            carry, metrics, counts = self._update(carry, self.devices.own_key(key), progress)
            return carry._replace(updates=seen), metrics, jax.tree.map(lambda x: x.sum(0), counts)

        def add(_: Array, before: tuple[Carry, Any]) -> tuple[Carry, Any]:
            carry, *found = update(before[0])
            return carry, jax.tree.map(jnp.add, before[1], tuple(found))

        zeros = jax.tree.map(jnp.zeros_like, update.eval_shape(carry)[1:])
        carry, sums = jax.lax.fori_loop(0, repeats, add, (carry, zeros))
        sums, counts = self.devices.sum(sums)
        return carry, {name: x / (repeats * self.devices.count) for name, x in sums.items()}, counts
