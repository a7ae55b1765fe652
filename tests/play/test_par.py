"""The par of a deal, and results against it in `tichujax review`."""

import dataclasses
import json

import jax
import pytest

import tichujax
from tests.commands import refusal
from tests.recorded import run
from tichujax import records
from tichujax.play.par import Par

KUHN = tichujax.make("kuhn")


class Checks:
    """Checks and folds, so that the higher card wins 1."""

    def act(self, key, state):
        return 0 * state.current_player


def checks(env):
    return Checks()


def deal(number):
    return jax.device_get(KUHN.nth_deal(jax.numpy.int32(number)))


def test_the_par_is_the_agents_mean_result_with_its_interval():
    shown_down = KUHN.step(KUHN.step(start := deal(0), 0), 0).rewards.tolist()
    assert Par(KUHN, Checks()).of(start) == [(points, 0) for points in shown_down]
    par = Par(KUHN, tichujax.load_agent("random", KUHN))
    first, second = par.of(start)
    assert first.mean == -second.mean
    assert 0 < first.ci95 == second.ci95 < 1
    assert par.of(start) == [first, second]


@pytest.mark.slow
def test_a_self_play_policy_is_sampled_and_plays_one_round_of_a_match():
    env, fifth = tichujax.make("wizard"), tichujax.make("wizard:round=5")
    start = fifth.reset(jax.random.key(0)).replace(rounds_done=jax.numpy.int8(4))
    pars = Par(env, tichujax.load_agent("pretrained", env)).of(start)
    assert all(-50 <= par.mean <= 70 for par in pars)  # all that five cards can score
    assert any(par.ci95 > 0 for par in pars)


@pytest.fixture
def folder(tmp_path):
    """Ann has the lower card in three deals. She bluffs twice, and is called once."""
    start = next(x for x in map(deal, range(6)) if KUHN.step(KUHN.step(x, 0), 0).rewards[0] < 0)
    starts = jax.tree.map(lambda x: x[None].repeat(4, 0), start)
    games = records.record_games(KUHN, starts, [[1, 0], [1, 1], [0, 0], [1, -1]], ["Ann", "Bob"])
    for number, record in enumerate(games):
        records.save(tmp_path / f"{number}.jsonl", record)
    return tmp_path


PAR = "--par", "--agent", "tests.play.test_par:checks"


def test_review_gives_each_players_mean_against_par(folder, capsys):
    # Ann is 2, -1 and 0 above par, and Student's t for three samples is 4.303.
    code, text = run(capsys, "review", folder, *PAR)
    assert (code, text.splitlines()) == (
        0,
        [
            "Ann: +0.3 ± 3.8 a round against par, in 3 rounds of kuhn (result -0.7, par -1.0)",
            "Bob: -0.3 ± 3.8 a round against par, in 3 rounds of kuhn (result +0.7, par +1.0)",
        ],
    )
    rows = map(
        json.loads, run(capsys, "review", folder, *PAR, "--json", "--seat", "0")[1].splitlines()
    )
    assert [(x["player"], x["result"], x["par"]) for x in rows] == [
        ("Ann", x, -1) for x in (1, -2, -1)
    ]
    assert "a seat is one integer from 0 to 1" in refusal(
        capsys, "review", folder, *PAR, "--seat", "2"
    )


def test_review_counts_only_the_person_of_a_game_among_agents(folder, capsys):
    (record,) = records.load(folder / "0.jsonl")
    records.save(folder / "0.jsonl", dataclasses.replace(record, notes={"person": 1}), True)
    _, text = run(capsys, "review", folder / "0.jsonl", *PAR)
    assert text == "Bob: -2.0 a round against par, in 1 round of kuhn (result -1.0, par +1.0)\n"
