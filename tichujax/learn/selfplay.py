"""What the self-play learners share: their tables, who sits there, and their devices."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import Blueprint, Network, View, policy_of, views_of
from tichujax.agents.networks.critic import Critic, critic_for
from tichujax.agents.networks.distributions import Policy
from tichujax.agents.policy import NetworkAgent
from tichujax.compute import hosts
from tichujax.compute.compiling import key_from
from tichujax.compute.devices import SPLIT, WHOLE, Devices
from tichujax.core.vector import VectorEnv
from tichujax.learn.learner import Learner, Metrics
from tichujax.learn.parts import match
from tichujax.learn.parts.forced import Counts, Outcome, advance
from tichujax.learn.parts.frozen import OPPONENT, PARTNER, Frozen
from tichujax.learn.parts.opponents import OlderOpponents
from tichujax.learn.parts.optimiser import decay
from tichujax.learn.parts.rewards import reward_function
from tichujax.learn.parts.yardstick import Beside, Pairing
from tichujax.learn.settings import SelfPlayConfig
from tichujax.support.errors import TichujaxError

_WARM_UP = 16  # updates, at most, in which only the critic learns after `init`
_WARM_UP_SHARE = 1 / 32  # of a run's updates, at most
_FROZEN = 2**31 - 1  # keeps the frozen agents' keys apart from all others


class Carry(NamedTuple):
    shared: Any  # the same on every device: the networks, `policy` and `critic` among them
    local: Any  # split among the devices along its first axis: the games
    pool: Any  # the older opponents
    updates: Array  # int32: how many rollouts have been learned from
    frozen: Any = None  # the weights of `opponent` and `partner`
    odds: Any = None  # with `win_match`: the chance of winning from a standing
    score: Any = None  # and how each table's match stands
    rate: Any = None  # in place of `learning_rate`, where that is traced


_PLACES = Carry(WHOLE, SPLIT, WHOLE, WHOLE, WHOLE, WHOLE, SPLIT, WHOLE)  # type: ignore[arg-type]
_INPUTS, _OUTPUTS = (_PLACES, WHOLE, WHOLE, WHOLE), (_PLACES, WHOLE, WHOLE)


class Look(NamedTuple):
    view: View
    policy: Policy  # the learner's
    own: Array  # bool: the learner is to move, not an older or a frozen agent
    action: Array


C = TypeVar("C", bound=SelfPlayConfig)


class SelfPlay(Learner[C]):
    """Runs `_update` on every device, each with its own share of the games."""

    most_repeats = 4  # updates in an iteration

    def __init__(self, config: C) -> None:
        super().__init__(config)
        self.devices = Devices(config.num_envs, "--num-envs")
        count = self.devices.count
        self.total_steps = config.total_steps
        self.rollout_size = config.num_envs * config.rollout_length
        hundredth = max(config.total_steps // (100 * self.rollout_size), 1)
        self.repeats = min(hundredth, self.most_repeats)
        most = int(_WARM_UP_SHARE * config.total_steps / self.rollout_size)
        self.warm_up = 0 if config.init is None else min(_WARM_UP, most)
        self.games = VectorEnv(self.env, config.num_envs // count)
        self.opponents = OlderOpponents(self.env, self.games.num_envs, config.older_opponents)
        tables = round(config.frozen_share * (self.games.num_envs - self.opponents.tables))
        self.frozen = Frozen(self.env, config.partner, config.opponent, tables, self.games.num_envs)
        self.reward = reward_function(config.reward, self.env)
        if config.win_match and not self.env.has_rounds:
            raise TichujaxError(
                f"--win-match needs a game of several rounds, such as tichu_match or wizard, "
                f"not {self.env.full_id}"
            )

    @abstractmethod
    def _start(self, policy: Network, value: Critic, games: Any, rngs: nnx.Rngs) -> tuple[Any, Any]:
        """The carry's `shared` and `local` parts."""

    @abstractmethod
    def _update(self, carry: Carry, key: Array, progress: Array) -> tuple[Carry, Metrics, Counts]:
        """One device's rollout and the learning from it, with the counts of each decision."""

    def network(self, carry: Carry) -> Network:
        return carry.shared.policy.network

    def agent(self, carry: Carry) -> NetworkAgent:
        return NetworkAgent(self.network(carry), self.env, critic=carry.shared.critic.network)

    def pairing(self, carry: Carry) -> Pairing:
        """With frozen agents at all their tables, the learner is measured as it is trained."""
        name, first, second = super().pairing(carry)
        frozen = self.frozen.with_weights(carry.frozen) if self.config.frozen_share == 1 else {}
        if PARTNER in frozen:
            first = Beside(first, frozen[PARTNER], self.env)
        if OPPONENT in frozen:
            name, second = "opponent", frozen[OPPONENT]
        return Pairing(name, first, second)

    def look(self, carry: Carry, games: Any, key: Array, greedy: bool = False) -> Look:
        """The actions at all tables. Policies are sampled, unless `greedy`."""
        network, movers, luck = self.network(carry), games.current_player, None if greedy else key
        view = views_of(network, self.env, games)
        policy = policy_of(network, self.env, view)
        action = policy.mode() if greedy else policy.sample(seed=key)
        action = self.opponents.actions(carry.pool, view, action, movers, luck)
        action = self.frozen.actions(carry.frozen, jax.random.fold_in(key, _FROZEN), games, action)
        own = self.opponents.learner_moves(movers) & self.frozen.learner_moves(movers)
        return Look(view, policy, own, action)

    def advance(self, key: Array, games: Any, actions: Array) -> tuple[Any, Outcome, Counts]:
        """On to the next decision at each table. A rollout's outcomes must then be `paid`."""
        games, outcome, counts = advance(self.games, key, games, actions, self.reward)
        standing = match.public_standing(self.env, games) if self.config.win_match else None
        return games, outcome._replace(standing=standing), counts

    def paid(self, carry: Carry, outcomes: Outcome, progress: Array) -> tuple[Carry, Outcome]:
        """A rollout's outcomes, [time, tables], with the rewards that are to be learned from."""
        if not self.config.win_match:
            return carry, outcomes
        odds, score, rewards = match.paid(carry.odds, carry.score, outcomes, progress, self.devices)
        outcomes = outcomes._replace(rewards=rewards, standing=None)
        return carry._replace(odds=odds, score=score), outcomes

    def rates(self, carry: Carry, progress: Array) -> Array:
        """The learning rates of the policy and of the critic.

        A policy from `init` waits for the critic to adjust, and then its rate rises linearly.
        """
        easing = jnp.clip(carry.updates / self.warm_up - 1, 0, 2) / 2 if self.warm_up else 1.0
        rate = self.config.learning_rate if carry.rate is None else carry.rate
        return rate * decay(progress) * jnp.array([easing, 1.0])

    def minibatches(self, share: float) -> tuple[int, int]:
        """How many there are, and their size, to learn from this share of a device's rollout."""
        wanted = max(round(share * self.games.num_envs * self.config.rollout_length), 1)
        size = min(max(self.config.minibatch_size // self.devices.count, 1), wanted)
        return round(wanted / size), size

    def start(self, network: Network | None, blueprint: Blueprint) -> Carry:
        critic = None if network is None else self.config.initial_critic()
        start = jax.jit(self.first_carry, static_argnums=2)
        return start(network, critic, blueprint, np.uint32(self.config.seed))

    def first_carry(
        self, network: Network | None, critic: Critic | None, blueprint: Blueprint, seed: Array
    ) -> Carry:
        """Return the first carry. A network that is not given, or does not fit, is made anew."""
        deals, weights = jax.random.split(key_from(seed))
        rngs = nnx.Rngs(weights)
        policy = blueprint.build(self.env, rngs) if network is None else network
        games = VectorEnv(self.env, self.config.num_envs).reset(deals)
        pool = self.opponents.new_pool(policy)
        value = critic_for(policy, self.env, self.config.critic_hidden, rngs)
        if critic is not None and critic.widths == value.widths:
            value = critic
        shared, local = self._start(policy, value, games, rngs)
        odds, score = match.start(self.env, games, rngs) if self.config.win_match else (None, None)
        return Carry(shared, local, pool, jnp.int32(0), self.frozen.weights(), odds, score)

    def iterate(self, carry: Carry, iteration: int, progress: float) -> tuple[Carry, Metrics]:
        carry, metrics, counts = self._compiled(
            carry, np.uint32(self.config.seed), np.float32(progress), np.int32(self.repeats)
        )
        steps, rounds, events, illegal = hosts.gathered(counts)
        has_diverged = not np.isfinite(list(hosts.gathered(metrics).values())).all()
        if illegal and not has_diverged:
            raise self._illegal()
        counted = {"rounds": rounds, "events": dict(zip(self.env.event_names, events, strict=True))}
        return carry, metrics | counted | {"steps": steps}

    def _illegal(self) -> TichujaxError:
        suspects = "--opponent, --partner or " * bool(self.frozen.agents)
        return TichujaxError(
            f"{suspects}the network {self.config.network} chose illegal actions: a distribution "
            "of its own must give them no chance, so pass it the mask from encode"
        )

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
