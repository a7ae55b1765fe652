"""Cloning Tichu from records."""

import dataclasses
import json

import numpy as np
import pytest

import tichujax
from tests import playing
from tests.commands import refusal
from tichujax import learn, records
from tichujax.arena.duplicate import play
from tichujax.cli import main
from tichujax.learn.demonstrations import self_play

ENV = tichujax.make("tichu")
RULE, RANDOM = tichujax.load_agent("rule", ENV), tichujax.load_agent("random", ENV)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The rule agent's games against itself as a log, and against random as records."""
    folder = tmp_path_factory.mktemp("games")
    for name, opponent in (("rule.tch", RULE), ("mixed.jsonl", RANDOM)):
        (games,) = play(ENV, RULE, opponent, 64, seed=1)
        records.save(folder / name, records.record_games(ENV, games.keys[::2], games.actions[::2]))
    return folder


@pytest.mark.slow
def test_a_clone_matches_its_teacher_on_games_that_it_never_saw(files, tmp_path, capsys):
    flags = ["--epochs", "6", "--hold-out", "0.2", "--evals", "0", "--compare", "rule", "--data"]
    main(["train", "bc", "--out", str(tmp_path), *flags, str(files / "rule.tch")])
    table = [line.split() for line in capsys.readouterr().out.splitlines()]
    rows = {row[0]: row[1:] for row in table if row[0] in (*ENV.phases, "all")}
    assert {"grand_tichu", "exchange", "lead", "follow", "all"} <= set(rows)
    assert all(row[-1] == "100.0%" for row in rows.values())  # the teacher itself
    last = json.loads((tmp_path / "metrics.jsonl").read_text().splitlines()[-1])
    assert last["accuracy"]["all"] > 0.85


def test_whole_games_are_held_out_and_only_winners_are_kept(files):
    config = learn.BCConfig(data=files / "mixed.jsonl", hold_out=0.25)
    everyone, winners = config.learner(), dataclasses.replace(config, winners_only=True).learner()
    games = everyone.dataset[:].game
    assert len(set(games[everyone.held_out])) == 16
    assert not set(games[everyone.held_out]) & set(games[everyone.training])

    def share_of_seats_0_and_2(learner):
        data = learner.dataset[:]
        return np.mean(data.state.current_player[data.game >= 0] % 2 == 0)

    assert share_of_seats_0_and_2(everyone) < 0.6
    assert share_of_seats_0_and_2(winners) > 0.85  # the rule agent's, which nearly always wins


def test_rounds_that_the_simple_game_cannot_hold_are_counted(files):
    learner = learn.BCConfig(data=files / "mixed.jsonl", game="tichu_simple").learner()
    kept = len(set(learner.dataset[:].game) - {-1})
    assert 0 < kept < 64
    assert f"{64 - kept} that tichu_simple cannot hold" in learner.opening_lines()[1]


def test_an_agents_play_has_no_forced_moves_and_the_results_of_its_rounds():
    (part,) = self_play(RULE, ENV, games=20, seed=0)
    assert set(part.game) == set(range(20))
    assert (
        playing.batched(lambda env, s: env.legal_action_mask(s))(ENV, part.state).sum(1) > 1
    ).all()
    for_first_team = part.outcome * (1 - 2 * (part.state.current_player % 2))
    assert all(len(set(for_first_team[part.game == game])) == 1 for game in range(20))
    assert for_first_team.any()


def test_data_without_a_round_is_refused(tmp_path, capsys):
    (tmp_path / "notes.tch").write_text("no game here\n")
    line = refusal(capsys, "train", "bc", "--data", tmp_path, "--out", tmp_path / "run")
    assert "nothing to learn from" in line
    assert "notes.tch" in line
    assert not (tmp_path / "run").exists()
