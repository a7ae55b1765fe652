"""NFSP and PPO approach an equilibrium, and a run on a small game reports how near it is."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tichujax import TichujaxError, learn
from tichujax.cli import main
from tichujax.learn.nfsp import Reservoir


@pytest.mark.parametrize(("recency", "mean"), [(0, 1 / 2), (1, 2 / 3)])
def test_the_reservoir_keeps_a_fair_sample_of_what_is_due(recency, mean):
    games, offers = 256, 2000

    def offer(kept, number):
        moves, due = jnp.full(games, number), jnp.arange(games) > 0
        return kept.add(jax.random.key(number), moves, moves, due, recency), None

    empty = Reservoir(*jnp.zeros((2, games, 16), int), jnp.zeros(games, int))
    full = jax.lax.scan(offer, empty, jnp.arange(offers))[0]
    state, action, filled = map(np.asarray, full.sample(jax.random.key(0), (1, 20_000)))
    assert (state == action).all()
    assert filled.mean() == pytest.approx(1 - 1 / games, abs=0.002)
    assert action[filled].mean() / offers == pytest.approx(mean, abs=0.02)


@pytest.mark.parametrize("setting", ["anticipation", "reservoir", "temperature", "recency"])
def test_an_impossible_setting_is_refused(setting):
    with pytest.raises(TichujaxError, match=f"--{setting}"):
        learn.NFSPConfig(**{setting: -1})


@pytest.mark.slow
@pytest.mark.usefixtures("tiny")
def test_it_nears_the_equilibrium_of_kuhn_and_its_saved_agent_mixes(tmp_path, capsys):
    sizes = "--num-envs 128 --minibatch-size 128 --hidden 16 --critic-hidden 16 --reservoir 16384"
    length = "--total-steps 5000000 --evals 1 --eval-deals 8"
    main(["train", "nfsp", "--game", "kuhn", "--out", str(tmp_path), *f"{sizes} {length}".split()])
    assert "exploitability" in capsys.readouterr().out
    last = json.loads((tmp_path / "metrics.jsonl").read_text().splitlines()[-1])
    assert last["exploitability"] < 0.06  # no strategy without chance gets below 1/6
    main(["exploitability", str(tmp_path), "--game", "kuhn", "--json"])
    saved = json.loads(capsys.readouterr().out)
    assert saved["exploitability"] == pytest.approx(last["exploitability"], abs=1e-6)


@pytest.mark.slow
@pytest.mark.usefixtures("tiny")
def test_a_magnet_brings_ppo_near_the_equilibrium_of_kuhn(tmp_path):
    sizes = {"num_envs": 256, "minibatch_size": 512, "hidden": (16,), "critic_hidden": (16,)}
    length = {"total_steps": 1_000_000, "evals": 1, "eval_deals": 8}
    pulls = {"magnet": 0.2, "entropy": 0.2, "keep": 1.0, "gae_lambda": 1.0, "learning_rate": 0.004}
    run = learn.train(learn.PPOConfig(game="kuhn", **sizes, **length, **pulls), tmp_path)
    assert run.metrics[-1]["exploitability_sampling"] < 0.04


def test_ppo_takes_only_one_pull():
    with pytest.raises(TichujaxError, match="--kl and --magnet"):
        learn.PPOConfig(init="pretrained", kl=0.1, magnet=0.1)
