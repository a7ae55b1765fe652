"""DQN on Tichu, and the script that teaches a DouDizhu agent to bid."""

import dataclasses
import runpy
from pathlib import Path

import jax
import numpy as np
import pytest

import tichujax
from tichujax import learn
from tichujax.agents import save_agent
from tichujax.agents.networks.critic import RETURN


def test_dqn_on_tichu_stores_legal_play_and_learns_who_will_win_the_round():
    sizes = {"num_envs": 64, "minibatch_size": 256, "hidden": (16,), "critic_hidden": (32,)}
    learner = (
        learn.DQNConfig(**sizes, total_steps=40_000, epsilon=0.3, final_epsilon=0.1)
        .settled()
        .learner()
    )
    carry = learner.start(None, learner.architecture)
    for iteration in range(60):
        carry, metrics = learner.iterate(carry, iteration, iteration / 60)
    assert metrics["epsilon"] == pytest.approx(0.3 - 0.2 * 59 / 60)

    env, (agent, buffer) = learner.env, jax.device_get((learner.agent(carry), carry.runner.buffer))
    buffer = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), buffer)
    look = jax.vmap(lambda state: (env.legal_action_mask(state), agent.value(state)))
    legal, values = map(np.asarray, jax.jit(look)(buffer.state))
    assert legal[np.arange(len(legal)), buffer.action].all()
    assert 0.02 < buffer.explored.mean() < 0.15  # a random move is sometimes the greedy one

    last = buffer.outcome.done[:, RETURN].reshape(len(legal), -1)[:, 0]
    rewards = buffer.outcome.reward[last, RETURN]
    assert len(rewards) > 30
    np.testing.assert_allclose(rewards[:, :2], -rewards[:, [1, 2]])
    correlation = np.corrcoef(values[last, 0], rewards[:, 0])[0, 1]
    assert correlation > 0.5


@pytest.mark.slow
def test_the_auction_script_trains_all_but_the_weights_that_play_the_cards(tmp_path, monkeypatch):
    train, runs = learn.train, []

    def train_small(config, out):
        runs.append(train(dataclasses.replace(config, num_envs=16), out, quiet=True))

    monkeypatch.setattr(learn, "train", train_small)
    save_agent(before := tichujax.load_agent("pretrained", "doudizhu_simple"), tmp_path / "agent")
    script = runpy.run_path(str(Path(__file__).parents[2] / "train" / "doudizhu_auction.py"))
    script["main"](str(tmp_path / "agent"), str(tmp_path / "bidding"), total_steps=256)

    def same(old, new):
        return all(map(np.array_equal, jax.tree.leaves(old), jax.tree.leaves(new)))

    old, new = before.network, runs[0].agent.network
    assert same((old.trunk, old.scorer), (new.trunk, new.scorer))
    assert not same(old, new)
