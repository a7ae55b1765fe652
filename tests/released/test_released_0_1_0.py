"""What users stored with 0.1.0 (a7650d6) opens whole, plays the same moves, and resumes.

Only names and commands that its manual shows are used, so that these tests outlast any redesign.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import tichujax
from tests.released.a7650d6 import seeded
from tichujax import learn, records
from tichujax.cli import main
from tichujax.learn.run import migrations
from tichujax.solve.spots import read_spots

STORED = Path(seeded.__file__).parent
QUICK_GAMES = ("kuhn", "leduc")


def lines_of(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def noted(file, *name):
    """A test's parameters: each line of the file. All but the smallest games compile for long."""
    return pytest.mark.parametrize(
        "noted",
        [
            pytest.param(
                line,
                id="-".join(line[field] for field in name),
                marks=[] if line.get("game") in QUICK_GAMES else [pytest.mark.slow],
            )
            for line in lines_of(STORED / file)
        ],
    )


@noted("games.jsonl", "game")
def test_a_key_gives_the_same_game_and_its_record_replays_it(noted):
    assert seeded.course(noted["game"]) == noted["digests"]

    env = tichujax.make(noted["game"])
    states, _, actions = seeded.played(env)
    stored = list(records.load(STORED / "records" / f"{noted['game']}.jsonl"))
    assert [record.env for record in stored] == [env, env]
    for table, record in enumerate(stored):
        replayed, steps = records.replay(record), (actions[:, table] >= 0).sum() + 1
        for field in ("current_player", "rewards", "terminated"):
            played = getattr(states, field)[:steps, table]
            np.testing.assert_array_equal(getattr(replayed, field), played, field)


@noted("moves.jsonl", "agent", "game")
def test_an_agent_plays_the_same_moves(noted):
    source = str(STORED / noted["agent"]) if "/" in noted["agent"] else noted["agent"]
    found = seeded.behaviour(source, noted["game"])
    assert found["moves"] == noted["moves"]
    for name in {"chances", "values"} & set(noted):
        assert found[name] == pytest.approx(noted[name], rel=1e-3, abs=2e-3), name


@noted("beliefs.jsonl", "belief")
def test_a_belief_gives_the_same_deals(noted):
    file = STORED / "beliefs" / f"{noted['belief']}.safetensors"
    assert seeded.imagined(file, noted["game"]) == noted["deals"]


def test_transitions_load_whole():
    rows = learn.load_transitions(STORED / "transitions.safetensors")
    assert rows.terminated.sum() == 8
    for name, array in load_file(STORED / "transitions.safetensors").items():
        np.testing.assert_array_equal(getattr(rows, name), array, name, strict=True)


def test_a_file_of_spots_reads():
    (spot,) = read_spots(STORED / "spots.json")
    assert (spot.name, spot.pot, spot.stack) == ("river", 1000, 2500)


@noted("resumed.jsonl", "run")
def test_an_interrupted_run_goes_on_as_it_did_in_the_release(noted, tmp_path):
    stored = STORED / "interrupted" / noted["run"]
    run = learn.resume(shutil.copytree(stored, tmp_path / "run"), quiet=True)
    assert run.metrics[:2] == lines_of(stored / "metrics.jsonl")
    assert (
        run.metrics[-1]["steps"] >= json.loads((stored / "config.json").read_text())["total_steps"]
    )

    # The next iteration depends on the stored networks, optimisers, keys, games and buffers.
    for name, value in noted["metrics"].items():
        if "second" not in name:
            assert run.metrics[2][name] == pytest.approx(value, rel=0.01, abs=1e-3), name
    after = load_file(run.folder / "checkpoint.safetensors")
    before = migrations.checkpoint_arrays(load_file(stored / "checkpoint.safetensors"), 1)
    for name, array in before.items():
        assert after[name].shape == array.shape, name


@noted("progress.jsonl", "paper")
def test_a_papers_experiment_ends_with_the_agents_that_it_had_trained(noted, tmp_path):
    paper = noted["paper"]
    shutil.copy(STORED / "progress" / f"{paper}.safetensors", tmp_path / "progress.safetensors")
    main([f"{paper}-paper", "--resume", "--out", str(tmp_path)])
    assert (tmp_path / "tables.md").read_text("utf-8")
    assert noted["agents"]
    for file, digests in noted["agents"].items():
        assert sorted(map(seeded.digest, load_file(tmp_path / file).values())) == digests, file


@pytest.mark.slow
def test_a_timing_report_has_the_fields_and_checks_the_games_of_a_stored_one(tmp_path):
    """No command reads a report, but users' own programs compare old ones with new ones."""
    sizes = "--game kuhn --other-games --learners --batch-sizes 8 --seconds 0.05 --minutes 1"
    main(["bench", "--suite", *sizes.split(), "--out", str(tmp_path / "suite.json")])
    old, new = (json.loads((folder / "suite.json").read_text()) for folder in (STORED, tmp_path))
    assert set(old) <= set(new)
    assert (new["format"], new["format_version"]) == (old["format"], old["format_version"])
    assert new["checks"][0]["sha256"] == old["checks"][0]["sha256"]
    assert set(old["batches"][0]) <= set(new["batches"][0])
