"""What users stored with the release opens whole, plays the same moves, and resumes."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import tichujax
from tests.released import positions
from tichujax import learn, records
from tichujax.learn.run import migrations

RELEASED = Path(__file__).parent
LEARNERS = ("ppo", "dqn", "dmc", "bc")


def lines_of(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


AGENTS = lines_of(RELEASED / "moves.jsonl")


@pytest.mark.parametrize("game", positions.GAMES)
def test_a_key_gives_the_same_deal_observations_and_rewards(game):
    assert positions.digests(game) == json.loads((RELEASED / "games.json").read_text())[game]


@pytest.mark.parametrize("file", sorted((RELEASED / "records").iterdir()), ids=lambda f: f.name)
def test_a_record_replays_the_game_that_it_was_made_of(file):
    (record,) = records.load(file)
    assert record.env == tichujax.make(positions.GAMES[file.stem])
    assert record.players == ("Ana", "Björn", "Chen", "Dee")
    assert record.finished

    replayed, played = records.replay(record), positions.played(file.stem).states
    steps = played.terminated[:, 0].argmax() + 1
    for field in ("current_player", "hands", "rewards", "terminated"):
        assert np.array_equal(getattr(replayed, field), getattr(played, field)[:steps, 0]), field


@pytest.mark.parametrize(
    "noted", AGENTS, ids=lambda a: f"{a['agent']}-{a['game']}{'-sampling' * a['sample']}"
)
def test_an_agent_plays_the_same_moves(noted):
    source = "pretrained-v1" if noted["agent"] == "pretrained" else RELEASED / noted["agent"]
    found = positions.behaviour(source, noted["game"], noted["sample"])
    assert found["moves"] == noted["moves"]
    assert found["values"] == pytest.approx(noted["values"], abs=0.01)


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_array_of_a_checkpoint_has_its_place(learner, tmp_path):
    """A finished run is read and written again, and nothing is compiled."""
    stored = RELEASED / learner / "finished"
    run = learn.resume(shutil.copytree(stored, tmp_path / "run"), quiet=True)
    assert run.metrics == lines_of(stored / "metrics.jsonl")
    for name, value in settings_of(stored).items():
        assert json.loads(json.dumps(getattr(run.config, name))) == value
    for file in ("checkpoint.safetensors", "weights.safetensors"):
        again, arrays = load_file(run.folder / file), load_file(stored / file)
        if file.startswith("checkpoint"):  # the optimiser's constants and second counts are dropped
            kept = [name for name in arrays if not re.search(r"ns_coeffs$|critic.*count$", name)]
            arrays = migrations.checkpoint_arrays(arrays, 1)
            assert len(arrays) == len(kept)
        for name, array in arrays.items():
            np.testing.assert_array_equal(again[name], array, name, strict=True)


def settings_of(folder):
    settings = migrations.run_settings(json.loads((folder / "config.json").read_text()))
    return {k: v for k, v in settings.items() if k not in ("format_version", "tichujax", "learner")}


def check_went_on(stored, run, kept):
    """`kept` iterations stand as they were, and the rest went on from their checkpoint."""
    assert run.metrics == lines_of(run.folder / "metrics.jsonl")
    assert run.metrics[:kept] == lines_of(stored / "metrics.jsonl")[:kept]
    assert len(run.metrics) > kept
    assert [entry["iteration"] for entry in run.metrics] == list(range(1, len(run.metrics) + 1))

    before, after = (load_file(run / "checkpoint.safetensors") for run in (stored, run.folder))
    before = migrations.checkpoint_arrays(before, 1)
    counts = [name for name in before if name.endswith(".count")]  # the optimisers' steps
    assert counts
    for name in counts:
        assert after[name] * kept == before[name] * len(run.metrics)
    before, after = (load_file(run / "weights.safetensors") for run in (stored, run.folder))
    assert not np.array_equal(before["moves.kernel"], after["moves.kernel"])
    first_layers = [weights["trunk.layers.0.kernel"].ravel() for weights in (before, after)]
    assert np.corrcoef(first_layers)[0, 1] > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("learner", LEARNERS)
def test_an_interrupted_run_is_finished_and_a_finished_one_made_longer(learner, tmp_path):
    folder = shutil.copytree(RELEASED / learner, tmp_path / learner)
    settings, whole = settings_of(folder / "finished"), lines_of(folder / "finished/metrics.jsonl")

    run = learn.resume(folder / "interrupted", quiet=True)
    check_went_on(RELEASED / learner / "interrupted", run, kept=2)
    assert run.metrics[-1]["steps"] >= settings.get("total_steps", whole[-1]["steps"])

    length = "epochs" if learner == "bc" else "total_steps"
    run = learn.resume(folder / "finished", quiet=True, **{length: 2 * settings[length]})
    check_went_on(RELEASED / learner / "finished", run, kept=len(whole))
    assert run.metrics[-1]["steps"] >= 2 * settings.get("total_steps", whole[-1]["steps"])
