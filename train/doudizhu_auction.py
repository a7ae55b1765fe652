"""Teach an agent of doudizhu_simple to bid, by self-play. It plays that game as before.

python train/doudizhu_auction.py runs/ppo-doudizhu_simple-1 runs/bidding
"""

from dataclasses import dataclass
from typing import Any

import jax
import tyro

from tichujax import learn
from tichujax.learn.ppo import PPO


class Auction(PPO):
    """Only the critic and the weights that read the auction learn."""

    def _policy_loss(self, network: Any, *lesson: Any) -> Any:
        network = jax.tree.map(lambda leaf: leaf, network)
        network.trunk, network.scorer = jax.lax.stop_gradient((network.trunk, network.scorer))
        return super()._policy_loss(network, *lesson)


@dataclass(frozen=True, kw_only=True)
class AuctionConfig(learn.PPOConfig):
    def learner(self) -> PPO:
        return Auction(self)


def main(agent: str, out: str, /, total_steps: int = 2_000_000) -> None:
    """`agent` is a PPO run's folder with the usual network, and `out` a new folder."""
    gentle: Any = {"num_envs": 1024, "learning_rate": 0.01, "entropy": 0.02, "evals": 0}
    learn.train(AuctionConfig(game="doudizhu", init=agent, total_steps=total_steps, **gentle), out)


if __name__ == "__main__":
    tyro.cli(main)
