"""Weight decay, averaged weights, precision, recipes, sizes for a device, and distillation."""

import dataclasses
import json
import shutil
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests import tiny_game
from tichujax import TichujaxError, learn
from tichujax.agents.flax import nnx
from tichujax.agents.networks.mlp import MLP
from tichujax.compute import resources
from tichujax.compute.devices import WHOLE, Devices
from tichujax.compute.ops import add_weighted
from tichujax.learn import config as self_play
from tichujax.learn import optim
from tichujax.learn.learner import check_unchanged
from tichujax.learn.run.config_file import recipes
from tichujax.learn.run.folder import RunFolder
from tichujax.papers.douzero.learner import DouZeroConfig

pytestmark = pytest.mark.usefixtures("tiny")

SMALL = {"game": "tiny", "num_envs": 64, "minibatch_size": 128, "evals": 0}
WIDE = SMALL | {"hidden": (32, 32), "critic_hidden": (32, 32)}  # wide enough for bfloat16


def test_weight_decay_shrinks_only_the_hidden_matrices():
    network, devices = jax.tree.map(jnp.ones_like, MLP(3, (4,), 2, nnx.Rngs(0))), Devices(1)

    def step(state):
        zeros = jax.tree.map(jnp.zeros_like, network)
        return optim.apply_gradients(state, zeros, 0.5, devices, weight_decay=0.1).params

    after = devices.jit(step, (WHOLE,), WHOLE)(optim.train_state(network))
    np.testing.assert_allclose(after.layers[0].kernel[...], 1 - 0.5 * 0.1)
    assert (after.layers[0].bias[...] == 1).all()
    assert (after.head.kernel[...] == 1).all()


def test_the_saved_agent_is_the_mean_of_all_updates_when_averaging_is_one():
    learner = learn.PPOConfig(**WIDE, total_steps=2000, averaging=1).settled().learner()
    carry, kernels = learner.start(None, learner.architecture), []
    for iteration in range(3):
        carry, _ = learner.iterate(carry, iteration, 0.0)
        kernels.append(np.asarray(learner.network(carry).moves.kernel[...]))
    saved = learner.agent(carry).network.moves.kernel[...]
    np.testing.assert_allclose(saved, np.mean(kernels, 0), atol=1e-6)
    assert np.abs(saved - kernels[-1]).max() > 1e-3


def test_a_bfloat16_run_stores_its_precision_and_resumes_bit_for_bit(tmp_path):
    config = learn.PPOConfig(**WIDE, total_steps=4000, precision="bfloat16")
    whole = learn.train(config, tmp_path / "whole", quiet=True)
    learn.train(config, tmp_path / "cut", quiet=True, callback=lambda _, m: m["iteration"] == 2)
    resumed = learn.resume(tmp_path / "cut", quiet=True)
    assert json.loads((tmp_path / "cut/config.json").read_text())["precision"] == "bfloat16"
    assert jax.tree.all(jax.tree.map(np.array_equal, whole.agent, resumed.agent))
    loaded = tichujax.load_agent(tmp_path / "cut", "tiny")
    assert jax.tree.structure(loaded) == jax.tree.structure(resumed.agent)  # both in float32


def test_a_run_of_the_first_release_keeps_the_settings_of_its_time(tmp_path):
    stored = Path(__file__).parents[1] / "released/ppo/finished"
    saved = RunFolder(Path(shutil.copytree(stored, tmp_path / "run"))).read_config()
    assert (saved.weight_decay, saved.averaging, saved.precision) == (0, 0, "float32")
    today = dataclasses.replace(saved, weight_decay=0.05, precision="auto")
    check_unchanged(saved, today, tmp_path, defaults_yield=True)
    with pytest.raises(TichujaxError, match="--weight-decay"):
        check_unchanged(saved, today, tmp_path)


@pytest.mark.parametrize(
    ("gigabytes", "given", "sizes"),
    [
        (63.8, {}, (65_536, 32_768, 448_000_000)),  # three quarters of an H100
        (11.7, {}, (16_384, 8_192, 112_000_000)),  # and of a T4
        (63.8, {"num_envs": 4096}, (4096, 2048, 28_000_000)),
        (63.8, {"total_steps": 60_000_000}, (8192, 4096, 60_000_000)),
        (11.7, {"num_envs": 65_536, "total_steps": 10**9}, (65_536, 8_192, 10**9)),
        (2.0, {}, (4096, 2048, 28_000_000)),
    ],
)
def test_sizes_that_are_not_given_suit_the_accelerator(gigabytes, given, sizes, monkeypatch):
    on_a_cpu = learn.PPOConfig(**given)
    assert on_a_cpu.sized() is on_a_cpu or jax.default_backend() != "cpu"
    monkeypatch.setattr(self_play, "on_cpu", lambda: False)
    monkeypatch.setattr(resources, "device_room", lambda: gigabytes * 1e9)
    monkeypatch.setattr(jax, "device_count", lambda: 1)
    config = on_a_cpu.sized()
    assert (config.num_envs, config.minibatch_size, config.total_steps) == sizes
    assert config.sized() == config
    assert learn.NFSPConfig().sized() == learn.NFSPConfig()


@pytest.mark.parametrize(("flags", "games"), [("", 65_536), ("--num-envs 4096", 4096)])
def test_the_command_line_tells_a_default_from_the_same_number(flags, games, monkeypatch):
    monkeypatch.setattr(self_play, "on_cpu", lambda: False)
    monkeypatch.setattr(self_play, "accelerator_scale", lambda: 16)
    found = []
    monkeypatch.setattr(learn, "train", lambda config, *_, **__: found.append(config.sized()))
    tichujax.cli.main(["train", "ppo", *flags.split()])
    assert found[0].num_envs == games


def test_xla_knows_the_option_that_turns_triton_off():
    options = {"xla_gpu_enable_triton_gemm": False}
    assert jax.jit(lambda x: x + 1, compiler_options=options)(1) == 2


@pytest.mark.parametrize("name", recipes())
def test_a_recipe_loads_by_its_name(name):
    kinds = {"tichu-small": learn.DistillConfig, "doudizhu-douzero": DouZeroConfig}
    kind = kinds.get(name, learn.PPOConfig)
    config = learn.load_config(kind, name, seed=3)
    assert tichujax.make(config.game).family == name.partition("-")[0]
    assert (config.seed, config.total_steps > 1e7) == (3, True)


def test_an_unknown_recipe_is_refused_with_the_known_ones():
    with pytest.raises(TichujaxError, match=r"the recipes are .*tichu-v4"):
        learn.load_config(learn.PPOConfig, "tichu-v9")


@pytest.mark.parametrize("network", ["default", "mlp"])
def test_a_student_learns_its_teachers_probabilities_and_values(network, tmp_path):
    """The teacher is stopped early, so its policy is still far from both uniform and greedy."""
    teacher = learn.train(learn.PPOConfig(**WIDE, total_steps=4000), tmp_path / "a", quiet=True)
    sizes = WIDE | {"total_steps": 60_000, "learning_rate": 0.01, "network": network}
    config = learn.DistillConfig(agent=str(teacher.folder), **sizes)
    student = learn.train(config, tmp_path / "b", quiet=True).agent
    states = [tiny_game.state_at(stage, coin) for stage in range(4) for coin in range(2)]
    wanted, found = (
        [np.array([method(state) for state in states]) for method in (x.probabilities, x.value)]
        for x in (teacher.agent, student)
    )
    assert ((wanted[0] > 0.05) & (wanted[0] < 0.4)).any()
    np.testing.assert_allclose(found[0], wanted[0], atol=0.03)
    np.testing.assert_allclose(found[1], wanted[1], atol=0.15)


def test_a_teacher_without_a_network_gives_its_actions_and_no_critic(tmp_path):
    teacher = tiny_game.Perfect(tichujax.make("tiny"))
    config = learn.DistillConfig(agent=teacher, **WIDE, total_steps=20_000)
    run = learn.train(config, tmp_path, quiet=True)
    assert run.metrics[-1]["agreement"] == 1
    assert run.agent.critic is None


@pytest.mark.parametrize("moves", [3, 32, 213])
def test_the_folded_gradient_of_move_features_is_the_plain_one(moves):
    draw = np.random.default_rng(0).normal
    total, weights, cotangent = draw(size=(5, moves)), draw(size=(5, 2)), draw(size=(5, moves))
    vectors = [(3 * draw(size=(5, moves))).astype(np.int8), draw(size=(5, moves))]
    found, plain = (
        jax.jit(lambda *x, f=f: jax.vjp(f, *x)[1](jnp.asarray(cotangent)))(total, weights, vectors)
        for f in (add_weighted, add_weighted.fun)
    )
    for one, other in zip((*found[:2], found[2][1]), (*plain[:2], plain[2][1]), strict=True):
        np.testing.assert_allclose(one, other, atol=1e-4)
