"""DeltaDou's training: the expert iteration of `learn/expert.py`, on its tree's visit counts."""

import dataclasses
from dataclasses import dataclass
from typing import Self

import jax

from tichujax.agents.base import Agent
from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import Architecture, Network, architecture_of
from tichujax.agents.policy import NetworkAgent
from tichujax.agents.search.beliefs import HISTORY
from tichujax.core import Env
from tichujax.core.history import inner_game
from tichujax.learn.dqn import QConfig
from tichujax.learn.expert import ExpertIteration
from tichujax.learn.runner import Carry
from tichujax.papers.deltadou.search import TreeAgent, with_tree
from tichujax.support.errors import TichujaxError


@dataclass(frozen=True, kw_only=True)
class DeltaDouConfig(QConfig):
    """Improve an agent by self-play with DeltaDou's tree search."""

    name = "deltadou"

    game: str | Env = "doudizhu_simple"
    """The game's id and options. Hidden cards are inferred in DouDizhu, Wizard and Doppelkopf."""
    init: str | Agent | None = "pretrained"
    """The agent to start from, with its critic: a run's folder, a weights file or pretrained. With
    None, training starts from scratch."""
    history: int = HISTORY
    """How many of the latest moves are kept for inferring the hidden cards, which needs 96."""
    simulations: int = 48
    """How many simulations the search runs for each move."""
    pool: int = 64
    """How many samples of the hidden cards are weighted by their likelihood, for each move. With 0,
    the hidden cards are sampled uniformly."""
    total_steps: int = 200_000
    num_envs: int = 128
    """How many games are played in parallel."""
    rollout_length: int = 4
    """How many decisions each game plays between updates."""
    minibatch_size: int = 512
    """How many decisions each gradient step learns from."""
    learning_rate: float = 0.001
    """Muon's initial learning rate for the hidden layers. The other weights get a fifth of it."""
    epsilon: float = 0.5
    """The probability, at the start of training, that a move is sampled by its visit count.
    Otherwise the most visited move is played."""
    final_epsilon: float = 0.5
    """The probability of sampling a move by its visit count at the end of training."""
    memory: int = 64
    """How many decisions of each game the replay buffer holds. A whole round should fit."""
    replay_ratio: float = 2.0
    """How many times a decision is learned from, on average."""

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

    def learner(self) -> ExpertIteration:
        def search(agent: NetworkAgent) -> TreeAgent:
            policy = dataclasses.replace(agent, env=inner_game(agent.env))
            return with_tree(policy, agent.env, simulations=self.simulations, pool=self.pool)

        return DeltaDouLearner(self, search)


class DeltaDouLearner(ExpertIteration):
    """This learner's games keep a history for inference, which its network does not see."""

    def start(
        self, network: Network | None, architecture: Architecture, seed: int | None = None
    ) -> Carry:
        try:
            own = architecture if network is None else architecture_of(network)
            jax.eval_shape(lambda: own.build(inner_game(self.env), nnx.Rngs(0)))
        except TichujaxError as error:
            raise TichujaxError(f"DeltaDou shows its network no history: {error}") from None
        return super().start(network, architecture, seed)

    def agent(self, carry: Carry) -> NetworkAgent:
        return dataclasses.replace(super().agent(carry), env=inner_game(self.env))
