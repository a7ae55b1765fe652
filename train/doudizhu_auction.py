"""Teach an agent of doudizhu_simple to bid, by self-play. Its card play stays as it is.

python train/doudizhu_auction.py runs/ppo-doudizhu_simple-1 runs/bidding
"""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import tyro
from jax import Array

from tichujax import learn
from tichujax.learn import ppo
from tichujax.learn.runner import Metrics, Schedule, SelfPlayLearner
from tichujax.learn.selfplay import Counts, SelfPlayEnv


def update(
    config: ppo.PPOConfig, env: SelfPlayEnv, runner: ppo.RunnerState, key: Array, schedule: Schedule
) -> tuple[ppo.RunnerState, Metrics, Counts]:
    """Run PPO's update, with a learning rate of zero for the weights that play the cards."""
    rates = jax.tree.broadcast(schedule.learning_rate, runner.train_state.params)
    for part in ("trunk", "scorer"):
        setattr(rates.policy, part, jax.tree.map(jnp.zeros_like, getattr(rates.policy, part)))
    return ppo.update(config, env, runner, key, schedule._replace(learning_rate=rates))


@dataclass(frozen=True, kw_only=True)
class AuctionConfig(ppo.PPOConfig):
    def learner(self) -> SelfPlayLearner:
        return SelfPlayLearner(self, ppo.init, update)


def main(agent: str, out: str, /, total_steps: int = 2_000_000) -> None:
    """Train the bidding of the PPO run in `agent`, with the default network, into `out`."""
    config = AuctionConfig(
        game="doudizhu",
        init=agent,
        total_steps=total_steps,
        num_envs=1024,
        learning_rate=0.01,
        entropy=0.02,
        evals=0,
    )
    learn.train(config, out)


if __name__ == "__main__":
    tyro.cli(main)
