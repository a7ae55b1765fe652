"""Neural fictitious self-play (Heinrich and Silver, 2016).

In most rounds a seat plays the *average* policy. In a few it plays a DQN's best response, and
those moves enter a reservoir, from which the average policy is cloned. That policy is the answer.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import Network, policy_of, views_of
from tichujax.agents.networks.critic import Critic
from tichujax.agents.policy import NetworkAgent
from tichujax.compute.kernel import apart
from tichujax.learn import qlearning
from tichujax.learn.dqn import DQN, DQNConfig
from tichujax.learn.learner import Metrics
from tichujax.learn.parts.forced import Counts
from tichujax.learn.parts.optimiser import Trainee, descended, gradients_of, trainee
from tichujax.learn.parts.sampling import rows
from tichujax.learn.qlearning import Memory
from tichujax.learn.selfplay import Carry


@dataclass(frozen=True, kw_only=True)
class NFSPConfig(DQNConfig):
    """Train an agent by neural fictitious self-play. It draws its moves from its policy."""

    name = "nfsp"

    hidden: tuple[int, ...] = (64, 64)
    """The widths of the hidden layers, of the average policy and of the best response."""
    critic_hidden: tuple[int, ...] = (64, 64)
    """The widths of the hidden layers of the critic, which sees all hands. With --init, the saved
    critic is kept, unless you give widths that are neither its own nor these."""
    num_envs: int = 2048
    """How many games are played side by side."""
    rollout_length: int = 4
    """Decisions in each game between updates."""
    minibatch_size: int = 512
    """Decisions in each gradient step. Many small ones keep the best response up to date."""
    learning_rate: float = 0.008
    """Muon's rate for the hidden layers at the start; the other weights get a fifth of it."""
    memory: int = 16
    """How many decisions of each game the replay buffer holds."""
    epsilon: float = 0.06
    """The share of random legal moves among the best response's, at the start."""
    final_epsilon: float = 0.0
    """The share at the end."""
    temperature: float = 0.3
    """The best response draws from the softmax of its values over this, in quarters of the game's
    reward scale. It falls to a tenth. With 0, as in the paper, it takes the best move."""
    anticipation: float = 0.25
    """The share of its rounds in which a seat plays the best response. The paper has 0.1."""
    reservoir: int = 524_288
    """How many of the best response's moves are kept, from the whole run."""
    recency: float = 1.0
    """The nth of those moves is kept in proportion to n to this power. The paper has 0."""
    cloning_ratio: float = 0.25
    """How many moves of the reservoir are learned from, for each decision that is played."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("anticipation", at_least=0.001, at_most=1)
        self.require("reservoir", at_least=self.num_envs, at_most=2**27)
        self.require("temperature", at_least=0, at_most=100)
        self.require("recency", at_least=0, at_most=16)
        self.require("cloning_ratio", at_least=0.01, at_most=64)

    def learner(self) -> "NFSP":
        return NFSP(self)


class Networks(NamedTuple):
    response: qlearning.Networks
    average: Trainee[Network]


class Reservoir(NamedTuple):
    """Each table has its own, so that devices need not share theirs."""

    state: Any  # [games, slots]
    action: Array
    seen: Array  # int32[games]: how many moves it has been offered

    def offered(self, key: Array, state: Any, action: Array, due: Array, recency: float) -> Any:
        """Once it is full, a move takes a random slot, with a chance that falls as 1 / seen."""
        games, slots = self.action.shape
        span = jnp.maximum((self.seen + 1) / (1 + recency), slots)
        drawn = (jax.random.uniform(key, (games,)) * span).astype(jnp.int32)
        slot = jnp.where(due, jnp.where(self.seen < slots, self.seen, drawn), slots)
        kept = jax.tree.map(
            lambda old, new: old.at[jnp.arange(games), slot].set(new, mode="drop"),
            (self.state, self.action),
            (state, action),
        )
        return Reservoir(kept[0], kept[1], self.seen + due)

    def draw(self, key: Array, shape: tuple[int, int]) -> tuple[Any, Array, Array]:
        """States and actions, and whether each is from a slot that has been filled."""
        games, slots = self.action.shape

        def pick(key: Array, seen: Array) -> tuple[Array, Array]:
            game, slot = (jax.random.bits(key, (2, *shape)) >> 1).astype(jnp.int32)
            filled = jnp.minimum(seen[game % games], slots)
            return game % games * slots + slot % jnp.maximum(filled, 1), filled > 0

        places, filled = apart(pick, key, self.seen)
        return *rows((self.state, self.action), places), filled


class Tables(NamedTuple):
    games: Any
    responding: Array  # bool[games, seats]: who plays the best response in this round
    reservoir: Reservoir


class NFSP(DQN):
    config: NFSPConfig
    value_of_a_logit = 0.25
    most_repeats = 32  # its rollouts are small, and each call copies the reservoir

    def network(self, carry: Carry) -> Network:
        return carry.shared.average.network

    def agent(self, carry: Carry) -> NetworkAgent:
        return NetworkAgent(self.network(carry), self.env, sample=True, is_mixed=True)

    def _start(self, policy: Network, value: Critic, games: Any, rngs: nnx.Rngs) -> tuple[Any, Any]:
        response, (_, memory) = super()._start(policy, value, games, rngs)
        slots = self.config.reservoir // self.config.num_envs
        blank = jax.tree.map(lambda x: x[:, :1].repeat(slots, 1), (memory.state, memory.action))
        reservoir = Reservoir(blank[0], blank[1], jnp.zeros(self.config.num_envs, jnp.int32))
        tables = Tables(games, self._responding(rngs(), games), reservoir)
        return Networks(response, trainee(policy)), (tables, memory)

    def _update(self, carry: Carry, key: Array, progress: Array) -> tuple[Carry, Metrics, Counts]:
        play_key, pick_key, clone_key = jax.random.split(key, 3)
        decide = partial(self._mix, self.config.temperature * (1 - 0.9 * progress))
        carry, metrics, counts = self._play(decide, carry, play_key, progress)
        (tables, memory), rates = carry.local, self.rates(carry, progress)
        response, losses = self._learn(carry.shared.response, memory, pick_key, rates)
        settling = rates[:1] * (1 - progress) / 2  # the last steps' noise would be the answer's

        def clone(average: Trainee, minibatch: Any) -> tuple[Trainee, Metrics]:
            gradients, losses = gradients_of(self._surprise, average.network, *minibatch)
            return descended([average], [gradients], settling, self.devices)[0], losses

        moves = tables.reservoir.draw(clone_key, self.minibatches(self.config.cloning_ratio))
        average, cloning = jax.lax.scan(clone, carry.shared.average, moves)
        metrics |= losses | jax.tree.map(jnp.mean, cloning)
        return carry._replace(shared=Networks(response, average)), metrics, counts

    def _mix(
        self, temperature: Any, carry: Carry, epsilon: Array, tables: Tables, key: Array
    ) -> tuple[Tables, Any]:
        """One decision in every game, by the average policy or by the best response."""
        (games, responding, reservoir), keys = tables, jax.random.split(key, 7)
        view, _, own, action = self.look(carry, games, keys[0])
        responds = own & jax.vmap(jnp.take)(responding, games.current_player)
        response = policy_of(carry.shared.response.policy.network, self.env, view)
        greedy = meant = response.mode()
        if self.config.temperature:
            meant = response.flattened(temperature).sample(seed=keys[6])
        astray = jax.vmap(self.env.random_action)(jax.random.split(keys[1], len(own)), games)
        explores = jax.random.uniform(keys[2], own.shape) < epsilon
        action = jnp.where(responds, jnp.where(explores, astray, meant), action)

        due = responds & ~explores
        reservoir = reservoir.offered(keys[3], games, action, due, self.config.recency)
        after, outcome, counts = self.advance(keys[4], games, action)
        drawn = self._responding(keys[5], games)
        tables = Tables(after, jnp.where(outcome.round_over[:, None], drawn, responding), reservoir)
        return tables, (Memory(games, action, own, action != greedy, outcome), counts)

    def _responding(self, key: Array, games: Any) -> Array:
        return jax.random.uniform(key, games.rewards.shape) < self.config.anticipation

    def _stops(self, memory: Memory, ahead: Array) -> Array:
        """A transition runs to the seat's next decision: the others' moves are its world."""
        movers = rows(memory.state.current_player, ahead)
        return movers == movers[:, :1]

    def _surprise(
        self, network: Network, state: Any, action: Array, weights: Array
    ) -> tuple[Array, Metrics]:
        policy = policy_of(network, self.env, views_of(network, self.env, state))
        loss = -jnp.mean(weights * policy.log_prob(action))
        return loss, {"cloning_loss": loss}
