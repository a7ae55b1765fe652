"""Training on several devices and in several processes, and what an accelerator would run."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import safetensors.numpy

import tichujax
from tests import tiny_game
from tests.commands import refusal
from tichujax import learn
from tichujax.compute import ops

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """The folder in which two processes with two devices each have trained, and their notes."""
    folder = tmp_path_factory.mktemp("pair")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "tests.two_processes", str(port)]
    processes = [
        subprocess.Popen([*command, n], cwd=folder, env=settings, stdout=subprocess.PIPE, text=True)
        for n in "01"
    ]
    try:
        outputs = [process.communicate(timeout=300)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0, 0]
    notes = [json.loads((folder / f"notes-{n}.json").read_text()) for n in "01"]
    return folder, notes, outputs


@pytest.mark.slow
def test_every_device_of_every_process_holds_the_same_parameters(pair):
    _, (first, second), _ = pair
    assert set(first["copies"]) == {"ppo-tiny-1", "broken", "bc"}
    for run, copies in first["copies"].items():
        assert copies + second["copies"][run] == [copies[0]] * 4
    assert first["copies"]["bc"] != first["copies"]["broken"]


@pytest.mark.slow
def test_every_device_plays_games_of_its_own(pair):
    arrays = safetensors.numpy.load_file(pair[0] / "broken" / "checkpoint.safetensors")
    assert len(np.unique(arrays["runner.env_state.games.coin"].reshape(4, -1), axis=0)) == 4


@pytest.mark.slow
def test_one_process_writes_and_speaks(pair):
    folder, (first, second), outputs = pair
    assert first["writes"] > 0 == second["writes"]
    assert outputs[0].count("on 4 CPU devices in 2 processes") == 4
    assert "training" not in outputs[1]
    assert [path.name for path in (folder / "runs").iterdir()] == ["ppo-tiny-1"]
    lines = (folder / "broken" / "metrics.jsonl").read_text().splitlines()
    assert [json.loads(line)["iteration"] for line in lines] == list(range(1, len(lines) + 1))


@pytest.mark.slow
def test_ctrl_c_in_one_process_stops_all_and_they_resume_to_the_same_run(pair):
    folder, notes, _ = pair
    assert [own["interrupted"] for own in notes] == [130, 130]
    whole, broken = (folder / run / "weights.safetensors" for run in ("runs/ppo-tiny-1", "broken"))
    assert whole.read_bytes() == broken.read_bytes()


@pytest.mark.slow
def test_a_mistake_in_one_process_is_told_to_all(pair):
    causes = "already holds a run", "differ in --seed", "no weights at nowhere", "multiple of the 2"
    for own in pair[1]:
        assert all(cause in error for cause, error in zip(causes, own["errors"], strict=True))


@pytest.mark.usefixtures("tiny")
@pytest.mark.slow
def test_a_run_of_four_devices_plays_and_goes_on_with_another_number(pair):
    assert jax.device_count() != 4
    folder = pair[0] / "broken"
    before = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
    stored = tichujax.load_agent(folder, tichujax.make("tiny"))
    run = learn.resume(folder, total_steps=15_000, quiet=True)
    assert run.metrics[: len(before)] == before
    assert before[-1]["steps"] < run.metrics[-2]["steps"] < 15_000 <= run.metrics[-1]["steps"]
    # The critic goes on from what it knew.
    assert run.metrics[len(before)]["value_loss"] < before[0]["value_loss"] / 2

    for agent in (stored, run.agent):  # both have learned to name the coin
        named = [agent.act(jax.random.key(0), tiny_game.state_at(0, coin)) for coin in (0, 1)]
        assert named == [0, 1]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--num-processes 2", "need --coordinator"),
        ("--coordinator 127.0.0.1:1", "needs --num-processes"),
        ("--coordinator 127.0.0.1 --num-processes 2", "HOST:PORT"),
        ("--coordinator 127.0.0.1:1 --num-processes 2 --process-id 2", "--process-id must be"),
    ],
)
def test_flags_that_cannot_join_get_one_line(flags, cause, capsys, monkeypatch):
    monkeypatch.setattr(jax.distributed, "initialize", pytest.fail)
    assert cause in refusal(capsys, "train", "ppo", *flags.split())


def test_an_accelerator_makes_rare_rows_without_a_loop_and_gets_the_same(monkeypatch):
    def doubled(x):
        return jax.vmap(lambda x: ops.rarely(x % 5 == 0, lambda x: 2 * x, x, -x))(x)

    numbers = jnp.arange(40)
    expected = doubled(numbers)
    monkeypatch.setattr(ops, "on_cpu", lambda: False)
    assert (doubled(numbers) == expected).all()
    assert "while" not in str(jax.make_jaxpr(doubled)(numbers))


AS_FOR_A_GPU = """
import jax, numpy as np
jax.default_backend = lambda: "gpu"
from tichujax import learn
for kind in learn.PPOConfig, learn.DQNConfig:
    learner = kind(game="tichu_match", older_opponents=0.2).learner()
    carry = jax.eval_shape(lambda: learner.start(None, learner.architecture))
    traced = jax.jit(learner.iteration).trace(carry, np.uint32(0), np.float32(0), np.int32(1))
    traced.lower(lowering_platforms=("cuda",))
    print(*(str(traced.jaxpr).count(word) for word in ("while[", "cond[", "callback", " reduce[")))
import tichujax
env = tichujax.make("tichu")
keys = jax.random.split(jax.random.key(0), 2000)
agent = tichujax.load_agent("pretrained+search", env)
traced = jax.jit(jax.vmap(lambda key: agent.act(key, env.reset(key)))).trace(keys)
count = str(traced.jaxpr).count  # A branch on the platform, as in `diagonal`, is settled early.
print(count("while["), count("cond[") - count("branches_platforms=("), count("callback"))
"""


@pytest.mark.slow
def test_on_an_accelerator_an_update_or_a_search_never_waits_for_the_host():
    """A learner's one loop of unknown length is the one over whole updates."""
    found = subprocess.run([sys.executable, "-c", AS_FOR_A_GPU], capture_output=True, text=True)
    assert found.stdout.splitlines() == ["1 0 0 0", "1 0 0 0", "0 0 0"], found.stderr
