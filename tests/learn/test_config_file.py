"""Settings from a file, as people write and save it."""

import dataclasses
from pathlib import Path

import pytest

from tests.commands import refusal
from tichujax import TichujaxError, learn
from tichujax.cli import main
from tichujax.learn.run.folder import RunFolder

TOML = """# Björn's run
game = "wizard:round=2"
total-steps = 2e6
hidden = [64, 32]
learning_rate = 1
kl = 0.5
"""
MEANT = learn.PPOConfig(
    game="wizard:round=2", total_steps=2_000_000, hidden=(64, 32), learning_rate=1, kl=0.5, init="x"
)


@pytest.fixture
def asked(monkeypatch):
    """The settings that a command line would train with."""

    def config_of(*words):
        found = []
        monkeypatch.setattr(learn, "train", lambda config, *_, **__: found.append(config))
        main(["train", "ppo", *map(str, words)])
        return found[0]

    return config_of


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_alike_however_it_is_saved(encoding, tmp_path):
    (tmp_path / "run.toml").write_text(TOML, encoding, newline="\r\n")
    assert learn.load_config(learn.PPOConfig, tmp_path / "run.toml", init="x") == MEANT


def test_flags_go_before_the_file_even_with_their_default_values(asked, tmp_path):
    (file := tmp_path / "run.toml").write_text(TOML + "win_match = true", "utf-8")
    flags = "--init x --learning-rate 0.02 --no-win-match"
    assert asked("--config", file, *flags.split()) == dataclasses.replace(MEANT, learning_rate=0.02)
    assert asked("--config", file, "--init", "x", "--win-match").win_match


def test_a_runs_own_settings_repeat_it(asked, tmp_path):
    config = dataclasses.replace(MEANT, opponent="tests.tiny_game:Perfect")
    RunFolder(tmp_path).write_config(config)
    assert asked("--config", tmp_path, "--import", "tests.tiny_game") == config
    assert asked("--config", tmp_path / "config.json", "--opponent", "None") == MEANT
    released = Path(__file__).parents[1].joinpath("released") / "ppo" / "finished"
    assert asked("--config", released) == RunFolder(released).read_config(learn.PPOConfig)


def test_a_resumed_run_is_held_to_the_file(tmp_path, capsys):
    RunFolder(tmp_path).write_config(MEANT)
    (file := tmp_path / "run.toml").write_text("seed = 1")
    line = refusal(capsys, "train", "ppo", "--resume", tmp_path, "--config", file)
    assert "started with --seed 0, not 1" in line


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("learnig_rate = 0.1", "did you mean learning_rate"),
        ("seed = 1.5", "--seed must be a whole number"),
        ("seed = 1\ngame = tichu", r"as TOML: .*line 2"),
        ("num_envs = 8\nnum-envs = 16", "sets num_envs twice"),
        ('{"seed": 1, "seed": 2}', "sets seed twice"),
        ('{"seed": 1,}', "as JSON"),
        ("[ppo]\nseed = 1", r"not in a table such as \[ppo\]"),
        ('out = "runs/x"', "give --out on the command line"),
        ('learner = "dqn"', "is for 'dqn', not for ppo"),
        ('{"format_version": 3}', "format version 3"),
        pytest.param("#" * 2**21, "over 1 MB", id="large"),
    ],
)
def test_a_mistake_in_the_file_is_named(text, cause, tmp_path):
    (tmp_path / "run.toml").write_text(text)
    with pytest.raises(TichujaxError, match=rf"run\.toml.*{cause}"):
        learn.load_config(learn.PPOConfig, tmp_path / "run.toml")


def test_a_file_does_not_import_an_agent_to_clone(tmp_path):
    (tmp_path / "run.toml").write_text('compare = ["rule", "mine:Bot"]')
    with pytest.raises(TichujaxError, match=r"code mine:Bot, .* add --compare rule mine:Bot"):
        learn.load_config(learn.BCConfig, tmp_path / "run.toml")
