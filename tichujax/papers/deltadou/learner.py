"""Self-play with search: the policy learns the root's visit counts, and the critic the result."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.base import Agent
from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import (
    Blueprint,
    Network,
    auxiliary_losses,
    blueprint_of,
    policy_of,
    views_of,
)
from tichujax.agents.networks.critic import Critic
from tichujax.agents.policy import NetworkAgent
from tichujax.agents.search.likelihood import HISTORY
from tichujax.core import Env
from tichujax.core.history import inner_game
from tichujax.learn.dmc import MonteCarlo
from tichujax.learn.learner import Metrics
from tichujax.learn.parts import critic
from tichujax.learn.parts.optimiser import decay
from tichujax.learn.qlearning import Memory, Networks, QConfig
from tichujax.learn.selfplay import Carry
from tichujax.papers.deltadou.search import Visits, with_tree
from tichujax.support.errors import TichujaxError

_AUXILIARY_WEIGHT = 0.5


@dataclass(frozen=True, kw_only=True)
class DeltaDouConfig(QConfig):
    """Improve an agent by self-play with DeltaDou's tree search."""

    name = "deltadou"

    game: str | Env = "doudizhu_simple"
    """The game's id and options. Inference needs DouDizhu, Wizard or Doppelkopf."""
    init: str | Agent | None = "pretrained"
    """A run's folder, a weights file or "pretrained", to start from with its critic; or None."""
    history: int = HISTORY
    """How many of the latest moves are kept, for inference only. It needs 96."""
    simulations: int = 48
    """Of the search, for each move."""
    pool: int = 64
    """How many deals inference weighs for each move. With 0 there is no inference."""
    total_steps: int = 200_000
    """How many environment steps to train for, forced moves included."""
    num_envs: int = 128
    """How many games are played side by side."""
    rollout_length: int = 4
    """Decisions in each game between updates."""
    minibatch_size: int = 512
    """Decisions in each gradient step."""
    learning_rate: float = 0.001
    """Muon's rate for the hidden layers at the start; the other weights get a fifth of it."""
    epsilon: float = 0.5
    """The share of moves that are drawn by their visits at the start, and not the most visited."""
    final_epsilon: float = 0.5
    """The share at the end."""
    memory: int = 64
    """How many decisions of each game the buffer holds. A round should fit in it."""
    replay_ratio: float = 2.0
    """How often a decision is learned from, on average."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("simulations", at_least=1, at_most=1024)
        self.require("pool", at_least=0, at_most=1024)
        if self.pool:
            self.require("history", at_least=HISTORY)
        if self.win_match or self.reward is not None or self.discount != 1:
            raise TichujaxError(
                "DeltaDou's search plays for the round's points, so it takes no --win-match, "
                "--reward or --discount"
            )

    def settled(self) -> Self:
        """Always keep the critic from `init`, since the search needs it from the first move."""
        config = super().settled()
        saved = config.initial_critic()
        return config if saved is None else dataclasses.replace(config, critic_hidden=saved.widths)

    def learner(self) -> "DeltaDou":
        return DeltaDou(self)


class DeltaDou(MonteCarlo[DeltaDouConfig]):
    """Its buffer holds the `Visits` in place of each action."""

    def start(self, network: Network | None, blueprint: Blueprint) -> Carry:
        try:
            own = blueprint if network is None else blueprint_of(network)
            jax.eval_shape(lambda: own.build(inner_game(self.env), nnx.Rngs(0)))
        except TichujaxError as error:
            raise TichujaxError(f"DeltaDou shows its network no history: {error}") from None
        return super().start(network, blueprint)

    def agent(self, carry: Carry) -> NetworkAgent:
        """Without the history, which the search would have to carry down every branch."""
        return dataclasses.replace(super().agent(carry), env=inner_game(self.env))

    def rates(self, carry: Carry, progress: Array) -> Array:
        """The policy need not wait for the critic, which comes with it."""
        rate = self.config.learning_rate if carry.rate is None else carry.rate
        return rate * decay(progress) * jnp.ones(2)

    def _start(
        self, policy: Network, value: Critic, games: Any, rngs: nnx.Rngs
    ) -> tuple[Networks, Any]:
        networks, (games, memory) = super()._start(policy, value, games, rngs)
        width = self._searcher(Carry(networks, None, None, None)).candidates  # type: ignore[arg-type]
        actions = memory.action[..., None].repeat(width, -1)
        return networks, (games, memory._replace(action=Visits(actions, jnp.ones_like(actions))))

    def _searcher(self, carry: Carry) -> Any:
        effort = {"simulations": self.config.simulations, "pool": self.config.pool}
        return with_tree(self.agent(carry), self.env, **effort)

    def _decide(self, carry: Carry, epsilon: Array, games: Any, key: Array) -> tuple[Any, Any]:
        keys = jax.random.split(key, self.games.num_envs + 3)
        _, _, own, others = self.look(carry, games, keys[0], greedy=True)
        visits = jax.vmap(self._searcher(carry).visits)(keys[3:], games)
        places = jax.random.categorical(keys[1], jnp.log(visits.counts))
        drawn = jnp.take_along_axis(visits.actions, places[:, None], 1)[:, 0]
        chosen = jnp.where(
            jax.random.uniform(keys[0], own.shape) < epsilon, drawn, visits.favourite
        )
        after, outcome, counts = self.advance(keys[2], games, jnp.where(own, chosen, others))
        return after, (Memory(games, visits, own, jnp.zeros_like(own), outcome), counts)  # type: ignore[arg-type]

    def _loss(
        self,
        online: tuple[Network, Critic],
        anchor: Network | None,
        state: Any,
        visits: Any,
        targets: Array,
        weights: Array,
    ) -> tuple[Array, Metrics]:
        (network, value), movers = online, state.current_player
        view = views_of(network, self.env, state)
        policy = policy_of(network, self.env, view)
        actions = jnp.where(visits.counts > 0, visits.actions, visits.favourite[:, None])
        shares = visits.counts / visits.counts.sum(1, keepdims=True)
        values = value.values(critic.critic_inputs(value, self.env, state), movers)
        own = auxiliary_losses(network, view, policy, critic.hindsight(targets, movers))
        terms = own | {
            "policy_loss": -jnp.sum(shares * jax.vmap(policy.log_prob, 1, 1)(actions), 1),
            "value_loss": jnp.mean((values - targets) ** 2, axis=(1, 2)),
            "overruled": visits.favourite != visits.actions[:, 0],
        }
        loss = terms["policy_loss"] + terms["value_loss"] + _AUXILIARY_WEIGHT * sum(own.values())
        if anchor is not None:
            terms["init_kl"] = policy_of(anchor, self.env, view).kl_at(policy, visits.favourite)
            loss += self.config.kl * terms["init_kl"]
        return jnp.mean(weights * loss), {name: jnp.mean(weights * x) for name, x in terms.items()}
