"""A Tichu run as a user makes it: the folder, the same seed twice, kills, and mistakes."""

import json
import os
import runpy
import signal
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pytest
import safetensors.numpy

from tests.commands import refusal
from tichujax import learn
from tichujax.cli import main
from tichujax.compute.ops import on_cpu
from tichujax.learn.run.folder import RunFolder
from tichujax.support import folders, storage

SCRIPT = Path(__file__).parents[2] / "train" / "ppo.py"
FLAGS = "--num-envs 128 --minibatch-size 256 --total-steps 250000 --evals 2 --eval-deals 64"
TIMINGS = ("seconds", "steps_per_second")


def launch(out, *flags):
    command = [sys.executable, SCRIPT, "--out", out, *flags]
    two_devices = os.environ | {"JAX_NUM_CPU_DEVICES": "2"}
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=two_devices)


def metrics_of(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def untimed(folder):
    return [{k: v for k, v in entry.items() if k not in TIMINGS} for entry in metrics_of(folder)]


def wait_for_iteration(process, folder, number):
    file = folder / "metrics.jsonl"
    while not file.exists() or file.read_text().count("\n") < number:
        assert process.poll() is None
        time.sleep(0.01)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "whole"
    process = launch(folder, *FLAGS.split())
    output = process.communicate()[0]
    assert process.returncode == 0
    return folder, output


@pytest.mark.slow
def test_a_run_shows_its_progress_learns_and_fills_its_folder(finished):
    folder, output = finished
    where = "2 CPU devices" if on_cpu() else jax.devices()[0].device_kind
    for words in (where, "compiling", "steps/s", "left", "vs rule", "saved"):
        assert words in output
    assert json.loads((folder / "config.json").read_text())["num_envs"] == 128
    for plot in ("curve.png", "events.png"):
        assert (folder / plot).read_bytes().startswith(b"\x89PNG")
    assert "trunk.layers.0.kernel" in safetensors.numpy.load_file(folder / "weights.safetensors")

    metrics = metrics_of(folder)
    scores = [entry["vs_rule"] for entry in metrics if "vs_rule" in entry]
    assert len(scores) == 3
    assert scores[-1] > scores[0] + 50
    assert metrics[-1]["steps"] >= 250_000 > metrics[-2]["steps"]
    assert sum(entry["events"]["tichu"] for entry in metrics) > 0


@pytest.mark.slow
def test_each_device_plays_games_of_its_own(finished):
    hands = safetensors.numpy.load_file(finished[0] / "checkpoint.safetensors")[
        "runner.env_state.games.hands"
    ]
    assert len(np.unique(hands, axis=0)) == 128


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.slow
def test_ctrl_c_and_a_kill_resume_to_the_same_run(finished, tmp_path):
    folder = tmp_path / "broken"
    process = launch(folder, *FLAGS.split())
    wait_for_iteration(process, folder, 10)
    process.send_signal(signal.SIGINT)
    assert "--resume" in process.communicate()[0]
    assert process.returncode == 130
    saved = RunFolder(folder).read_checkpoint()[1].iteration
    assert saved == len(metrics_of(folder)) < len(metrics_of(finished[0]))

    process = launch(folder, "--resume")
    wait_for_iteration(process, folder, saved + 10)
    process.kill()
    process.communicate()
    with (folder / "metrics.jsonl").open("a") as file:
        file.write('{"iteration": 99')  # as a kill in mid-line leaves it

    process = launch(folder, "--resume")
    process.communicate()
    assert process.returncode == 0
    assert untimed(folder) == untimed(finished[0])
    weights = [(run / "weights.safetensors").read_bytes() for run in (folder, finished[0])]
    assert weights[0] == weights[1]


def test_each_script_takes_its_learners_flags_and_gives_errors_in_one_line(monkeypatch, capsys):
    for name, flag in {
        "ppo": "clip",
        "dqn": "n-step",
        "dmc": "memory",
        "nfsp": "recency",
        "bc": "epochs",
    }.items():
        monkeypatch.setattr(sys, "argv", [name, f"--{flag}", "-1"])
        with pytest.raises(SystemExit, match="2"):
            runpy.run_path(str(SCRIPT.with_stem(name)), run_name="__main__")
        assert capsys.readouterr().err.splitlines()[-1].startswith(f"error: --{flag} must be")


def test_a_run_is_never_overwritten_unasked(run, capsys):
    before = {file.name: file.read_bytes() for file in run.iterdir()}
    assert "already holds a run" in refusal(capsys, "train", "ppo", "--out", run)
    assert "--seed 0, not 1" in refusal(capsys, "train", "ppo", "--resume", run, "--seed", 1)
    assert "a run of ppo, not of dqn" in refusal(capsys, "train", "dqn", "--resume", run)
    replacing = "--game", "tiny", "--out", run, "--init", run, "--overwrite"
    assert "would replace the weights" in refusal(capsys, "train", "ppo", *replacing)
    assert "past that length" in refusal(
        capsys, "train", "ppo", "--resume", run, "--total-steps", 9
    )
    with folders.claimed(run):
        assert "another process" in refusal(capsys, "train", "ppo", "--resume", run)
        assert "another process" in refusal(
            capsys, "train", "ppo", "--game", "tiny", "--out", run, "--overwrite"
        )
    assert before == {file.name: file.read_bytes() for file in run.iterdir()}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--num-envs 0", "--num-envs must be at least 1"),
        ("--num-envs many", "--num-envs"),
        ("--num-envs 1000000000", "at most"),
        ("--total-steps -5", "--total-steps must be at least 1"),
        ("--learning-rate nan", "--learning-rate must be"),
        ("--gae-lambda 2", "from 0 to 1"),
        ("--seed -1", "seed must be"),
        ("--game skat", "unknown game 'skat'"),
        ("--kl 1", "needs --init"),
        ("--widen 2", "needs --init"),
        ("--init nowhere", "no weights at nowhere"),
        ("--resume", "no ppo run"),
        ("--resume --out nowhere", "no run to resume"),
        ("--hidden 1000000 1000000", "GB of memory"),
        ("--no-such-flag", "--no-such-flag"),
    ],
)
def test_impossible_flags_get_one_line_and_leave_nothing(
    flags, cause, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    assert cause in refusal(capsys, "train", "ppo", *flags.split())
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_an_agent_plays_every_game_of_its_family(finished, capsys):
    main(["eval", str(finished[0]), "random", "--game", "tichu_simple", "--deals", "32", "--json"])
    assert json.loads(capsys.readouterr().out)["mean"] > 200


def relabel(path, version=1, **notes):
    arrays, header = storage.load_arrays(path, "weights", 1)
    del header["format"], header["format_version"]
    storage.save_arrays(path, "weights", version, arrays, header | notes)


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[-100] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "is damaged"),
        (lambda path: path.write_bytes(b""), "is damaged"),
        (flip_a_bit, "checksum"),
        (Path.unlink, "no weights"),
        (lambda path: safetensors.numpy.save_file({"a": np.ones(1)}, path), "does not hold"),
        (lambda path: relabel(path, game="skat", family="skat"), "for skat, not for tiny"),
        (lambda path: relabel(path, game_version=0), "version 0 of tiny"),
        (lambda path: relabel(path, version=2), "format version 2"),
    ],
)
def test_weights_that_cannot_be_used_get_one_line(damage, cause, run, capsys):
    damage(run / "weights.safetensors")
    assert cause in refusal(capsys, "eval", run, "rule", "--game", "tiny")


def test_weights_without_their_checkpoint_are_not_trained_over(run, capsys):
    (run / "checkpoint.safetensors").unlink()
    weights = (run / "weights.safetensors").read_bytes()
    assert "no checkpoint" in refusal(capsys, "train", "ppo", "--resume", run)
    assert (run / "weights.safetensors").read_bytes() == weights


def test_a_bare_resume_takes_the_latest_run_of_that_learner(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    configs = [learn.PPOConfig(seed=np.int64(1)), learn.PPOConfig(), learn.DQNConfig()]
    runs = [RunFolder(storage.made(None, f"{config.name}-tichu")) for config in configs]
    assert [run.path.name for run in runs] == ["ppo-tichu-1", "ppo-tichu-2", "dqn-tichu-1"]
    for run, config, age in zip(runs, configs, (2, 3, 1), strict=True):
        run.write_config(config)
        os.utime(run.config_file, (0, time.time() - 60 * age))
    runs[0].path.rename("runs/mine")
    assert RunFolder.latest(learn.PPOConfig).path.name == "mine"


@pytest.mark.parametrize("name", ["config.json", "checkpoint.safetensors"])
def test_a_damaged_run_is_not_resumed(name, run, capsys):
    (run / name).write_bytes((run / name).read_bytes()[:50])
    assert f"{name} is damaged" in refusal(capsys, "train", "ppo", "--resume", run)
