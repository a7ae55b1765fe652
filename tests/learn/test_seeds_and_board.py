"""Training under `vmap`, and metrics for TensorBoard."""

import struct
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
    monkeypatch.setattr(reporting, "find_spec", lambda name: None)
    assert "[tensorboard]" in refusal(capsys, "train", "ppo", "--tensorboard", "--out", tmp_path)
    assert not list(tmp_path.iterdir())
