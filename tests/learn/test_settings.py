"""A config's fields have their annotated types, and sizes that fit into memory."""

import dataclasses
import json
from pathlib import Path
from types import SimpleNamespace

import jax.numpy as jnp
import numpy as np
import psutil
import pytest

from tests import tiny_game
from tichujax import TichujaxError, learn
from tichujax.learn.run import memory
from tichujax.learn.run.folder import RunFolder
from tichujax.papers.doppelkopf.experiment import DoppelkopfPaper
from tichujax.papers.thesis import ThesisConfig
from tichujax.papers.wizard.experiment import WizardPaper
from tichujax.support.settings import flag

LEARNERS = learn.PPOConfig, learn.DQNConfig, learn.DMCConfig, learn.BCConfig
TINY = tiny_game.Tiny()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("hidden", 8),
        ("hidden", "8"),
        ("hidden", (8, 1.5)),
        ("hidden", [[8]]),
        ("seed", 1.5),
        ("num_envs", "8"),
        ("num_envs", True),
        ("num_envs", np.True_),
        ("num_envs", np.array([8])),
        ("total_steps", float("inf")),
        ("total_steps", float("nan")),
        ("learning_rate", "0.1"),
        ("learning_rate", False),
        ("game", tiny_game.Tiny),
        ("init", 3),
    ],
)
def test_a_value_of_another_type_is_refused_by_name(name, value):
    with pytest.raises(TichujaxError, match=f"^{flag(name)} must be .*, not "):
        learn.PPOConfig(**{name: value})


@pytest.mark.parametrize("kind", [*LEARNERS, WizardPaper, DoppelkopfPaper, ThesisConfig])
def test_every_field_is_checked(kind):
    for field in dataclasses.fields(kind):
        with pytest.raises(TichujaxError, match=f"^{flag(field.name)} must be"):
            kind(**{field.name: {}})


def test_values_that_mean_the_same_become_plain():
    config = learn.PPOConfig(
        game=TINY,
        total_steps=1e7,
        seed=np.uint32(3),
        num_envs=jnp.int32(8),
        hidden=np.array([8, 4]),
        critic_hidden=[np.int64(4), 2.0],
        clip=np.float32(0.5),
        kl=1,
        init=Path("run"),
    )
    plain = {"total_steps": 10_000_000, "seed": 3, "num_envs": 8, "hidden": (8, 4)}
    plain |= {"critic_hidden": (4, 2), "clip": 0.5, "kl": 1.0, "init": "run", "game": TINY}
    assert repr({name: getattr(config, name) for name in plain}) == repr(plain)
    cloning = learn.BCConfig(data=Path("logs"), compare="rule", winners_only=np.True_)
    assert (cloning.data, cloning.compare, cloning.winners_only) == (("logs",), ("rule",), True)


def test_what_the_release_let_into_a_config_file_loads(tmp_path):
    stored = json.loads(
        Path(__file__)
        .parents[1]
        .joinpath("released")
        .joinpath("ppo/finished/config.json")
        .read_text()
    )
    loose = {"total_steps": 1e6 / 3, "evals": True, "kl": False, "learning_rate": 1}
    (tmp_path / "config.json").write_text(json.dumps(stored | loose))
    config = RunFolder(tmp_path).read_config(learn.PPOConfig)
    assert [getattr(config, name) for name in loose] == [333_334, 1, 0, 1]


@pytest.mark.parametrize(
    ("kind", "settings", "cause"),
    [
        (learn.PPOConfig, {"hidden": (10**6, 10**6)}, "GB of memory"),
        (learn.PPOConfig, {"critic_hidden": (10**20,)}, "GB of memory"),
        (learn.PPOConfig, {"num_envs": 2**22, "hidden": (4096,)}, "GB of memory"),
        (learn.DQNConfig, {"memory": 2**14, "history": 4096}, "GB of memory"),
        (learn.PPOConfig, {"history": 4096, "network": "transformer:blocks=2"}, "GB of memory"),
        (learn.PPOConfig, {"history": 4, "network": "gru:width=1000000"}, "GB of memory"),
        (learn.PPOConfig, {"history": 4, "network": f"gru:width={10**20}"}, "too large to count"),
        (learn.PPOConfig, {"history": 4, "network": "transformer:blocks=1000000"}, "fewer layers"),
        (learn.PPOConfig, {"game": "wizard", "init": "pretrained", "widen": 10**5}, "GB of memory"),
        (learn.BCConfig, {"games": 10**12}, "GB: lower --games"),
    ],
)
def test_a_size_that_cannot_fit_is_refused(kind, settings, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "host_room", lambda: 16e9)
    with pytest.raises(TichujaxError, match=cause):
        learn.train(kind(**{"game": TINY} | settings), tmp_path / "run", quiet=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_near_the_limit_the_compiler_is_asked(monkeypatch):
    needs = []
    monkeypatch.setattr(memory, "host_room", lambda: 20e6)
    monkeypatch.setattr(memory, "_check", lambda need, *_: needs.append(need))
    memory.check_fits(learn.PPOConfig(game=TINY, hidden=(64,), critic_hidden=(64,)).learner())
    _, estimate, compiled = needs
    assert estimate < compiled < 8 * estimate


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_AS"), reason="the system has no such limit")
def test_a_limit_on_the_address_space_counts(monkeypatch):
    monkeypatch.setattr(psutil.Process, "rlimit", lambda *_: (5000, -1))
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: SimpleNamespace(rss=1, vms=2000))
    assert memory.host_room() == 3000
