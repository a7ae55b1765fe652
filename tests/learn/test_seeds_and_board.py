"""Training under `vmap`, and metrics for TensorBoard."""

import dataclasses
import re
import struct
import sys
from operator import itemgetter

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from tensorboardX.proto.event_pb2 import Event

import tichujax
from tests import tiny_game
from tests.commands import refusal
from tests.learn.test_learners import CONFIGS, POSITIONS, choices
from tichujax import TichujaxError, learn
from tichujax.agents import save_agent
from tichujax.cli import main
from tichujax.learn.run import reporting

pytestmark = pytest.mark.usefixtures("tiny")


@pytest.mark.parametrize("name", ["ppo", pytest.param("dqn", marks=pytest.mark.slow)])
def test_one_call_trains_an_agent_for_each_seed(name, tmp_path):
    agents, metrics = jax.vmap(learn.make_train(CONFIGS[name]()))(jnp.array([0, 1, 0]))
    first, second, again = (jax.tree.map(itemgetter(i), agents) for i in range(3))
    best = [tiny_game.best_action(*position) for position in POSITIONS]
    assert choices(first) == choices(second) == best
    kernels = [agent.network.moves.kernel[...] for agent in (first, second, again)]
    np.testing.assert_array_equal(kernels[0], kernels[2])
    assert not np.allclose(kernels[0], kernels[1])
    for steps in np.asarray(metrics["steps"]):
        logged = steps[~np.isnan(steps)]
        assert logged[-1] >= 150_000 > logged[-2]

    save_agent(second, tmp_path / "new" / "agent.safetensors")
    loaded = tichujax.load_agent(tmp_path / "new" / "agent.safetensors", second.env)
    np.testing.assert_array_equal(loaded.network.moves.kernel[...], kernels[1])
    with pytest.raises(TichujaxError, match="a batch of agents"):
        save_agent(agents, tmp_path / "all.safetensors")


def test_a_sweep_trains_as_the_same_settings_in_the_config_do():
    changes = {"entropy": 0.3, "clip": 0.002, "gae_lambda": 0.5, "magnet": 0.2, "discount": 0.8}
    changes |= {"explore": 0.1, "weight_decay": 0.5, "averaging": 0.5, "learning_rate": 0.01}
    config = CONFIGS["ppo"](total_steps=6000)
    wanted = learn.make_train(dataclasses.replace(config, **changes))(3).agent.network
    # The first run has all of the changes, and each of the others halves one of them.
    factors = 1 - np.eye(len(changes) + 1, len(changes), -1) / 2
    values = dict(zip(changes, (factors * list(changes.values())).T, strict=True))
    agents, _ = jax.vmap(learn.make_train(config))(jnp.full(len(factors), 3), **values)
    gaps = np.abs(agents.network.moves.kernel[...] - wanted.moves.kernel[...]).max((1, 2))
    assert gaps[0] < 1e-5
    assert (gaps[1:] > 1e-4).all(), gaps
    assert agents.critic is None


@pytest.mark.parametrize("kind", [learn.NFSPConfig, learn.DMCConfig, learn.DistillConfig])
def test_every_continuous_setting_can_be_traced(kind):
    more = {"agent": "pretrained-v1"} if kind is learn.DistillConfig else {"game": "tiny"}
    train = learn.make_train(kind(num_envs=16, hidden=(8,), **more))
    with pytest.raises(TichujaxError, match="but not over hidden") as refused:
        train(0, hidden=3)
    names = set(re.search("map over (.*), but", str(refused.value))[1].split(", ")) - {"kl"}
    names -= {"discount"} if kind is learn.DistillConfig else set()
    assert {"learning_rate", "weight_decay"} < names
    assert "steps" in train.eval_shape(0, **dict.fromkeys(names, 0.1)).metrics
    with pytest.raises(TichujaxError, match="needs --init"):
        train(0, kl=0.1)


def test_what_cannot_be_trained_or_saved_is_named(tmp_path):
    with pytest.raises(TichujaxError, match="takes a PPOConfig"):
        learn.make_train(learn.BCConfig())
    with pytest.raises(TichujaxError, match="a seed is one integer"):
        learn.make_train(CONFIGS["ppo"]())(jnp.arange(2))
    with pytest.raises(TichujaxError, match="only a network agent"):
        save_agent(tichujax.load_agent("rule", tichujax.make("tiny")), tmp_path / "rule")


def scalars(folder, tag):
    """A record is its length, a checksum, an event and another checksum."""
    (file,) = reporting.event_files(folder / "tensorboard")
    content, found = file.read_bytes(), []
    while content:
        (size,) = struct.unpack_from("<Q", content)
        event, content = Event.FromString(content[12 : 12 + size]), content[16 + size :]
        found += [(event.step, v.simple_value) for v in event.summary.value if v.tag == tag]
    return found


def test_tensorboard_shows_each_iteration_once_across_a_resume(stub, tmp_path):
    config = CONFIGS["ppo"](total_steps=500, evals=1, eval_deals=8)
    learn.train(config, tmp_path, quiet=True, tensorboard=True)
    main(["train", "ppo", "--resume", str(tmp_path), "--total-steps", "900", "--tensorboard"])
    metrics = learn.resume(tmp_path, quiet=True).metrics
    for tag in ("value_loss", "vs_rule"):
        expected = [(entry["steps"], entry[tag]) for entry in metrics if tag in entry]
        np.testing.assert_allclose(scalars(tmp_path, tag), expected, rtol=1e-6)

    learn.train(config, tmp_path, quiet=True, overwrite=True)
    assert not reporting.event_files(tmp_path / "tensorboard")


def test_tensorboard_without_its_extra_is_refused_before_the_run(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    assert "[tensorboard]" in refusal(capsys, "train", "ppo", "--tensorboard", "--out", tmp_path)
    assert not list(tmp_path.iterdir())
