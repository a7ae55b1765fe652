"""A league grows, weighs and saves its pool, compiles once, and resumes bit for bit."""

import dataclasses
import json
import shutil

import jax
import numpy as np
import pytest

import tichujax
from tests.commands import refusal
from tests.learn.test_learners import SMALL
from tichujax import TichujaxError, arena, learn, solve
from tichujax.cli import main
from tichujax.learn import league

SIZES = {"num_envs": 128, "minibatch_size": 256, "hidden": (32,), "critic_hidden": (32,)}
PSRO = learn.LeagueConfig(
    game="kuhn",
    weighting="nash",
    from_scratch=True,
    stage_steps=20_000,
    total_steps=160_000,
    table_deals=2048,
    evals=1,
    eval_deals=512,
    **SIZES,
)


@pytest.fixture(scope="module")
def psro(tmp_path_factory):
    """The run, a copy of its folder from within the fourth stage, and the stages that compiled."""
    folder, stage, compiled = tmp_path_factory.mktemp("league"), [0], set()

    def note(event, *_, **__):
        if event.endswith("jaxpr_to_mlir_module_duration"):
            compiled.add(stage[-1])

    def stop(_, metrics):
        stage.append(metrics["stage"])
        return metrics["steps"] > 70_000

    jax.monitoring.register_event_duration_secs_listener(note)
    learn.train(PSRO, folder / "stopped", quiet=True, callback=stop)
    jax.monitoring.unregister_event_duration_listener(note)
    return learn.train(PSRO, folder / "whole", quiet=True), folder / "stopped", compiled


def table_of(folder):
    return json.loads((folder / "pool/table.json").read_text())


def test_members_answer_the_pool_before_them_and_the_saved_pool_is_the_runs(psro):
    """The stages are too short to converge. The notebook's test has PSRO at its full length."""
    run, table = psro[0], table_of(psro[0].folder)
    gains = (np.array(table["payoffs"])[1:] * table["weights"][:-1]).sum(1)
    assert gains[0] > 0.1
    assert gains.mean() > 0
    pool = tichujax.load_agent(run.folder / "pool", "kuhn")
    np.testing.assert_allclose(pool.weights, table["weights"][-1], atol=1e-6)
    found = solve.exploitability(pool, "kuhn").exploitability
    assert found == pytest.approx(run.metrics[-1]["exploitability_pool"])


def test_the_table_has_the_members_matches_and_the_weights_are_its_equilibrium(psro):
    folder = psro[0].folder
    table = table_of(folder)
    payoffs, weights = np.array(table["payoffs"]), np.array(table["weights"])
    assert (table["format_version"], payoffs.shape) == (1, (9, 9))
    np.testing.assert_array_equal(payoffs, -payoffs.T)
    np.testing.assert_allclose(table["ratings"], payoffs.mean(1), atol=1e-6)
    for size, row in enumerate(weights, 1):
        assert row[:size].sum() == pytest.approx(1)
        assert (payoffs[:size] @ row).max() < 1e-5
    first, second = (tichujax.load_agent(folder / f"pool/{n}.safetensors", "kuhn") for n in (0, 1))
    again = arena.evaluate("kuhn", first, second, 2048)
    assert again.mean == pytest.approx(payoffs[0, 1], abs=2 * again.ci95)
    assert (folder / "pool/table.png").read_bytes().startswith(b"\x89PNG")


def test_nothing_is_compiled_once_the_second_stage_has_begun(psro):
    assert psro[2] == {0, 1}


def test_a_league_resumes_bit_for_bit_and_can_be_made_longer(psro, tmp_path):
    folder = shutil.copytree(psro[1], tmp_path / "run")
    assert len(table_of(folder)["payoffs"]) == 4
    main(["train", "league", "--resume", str(folder), "--total-steps", "180000"])
    for name in (f"pool/{number}.safetensors" for number in range(9)):
        assert (folder / name).read_bytes() == (psro[0].folder / name).read_bytes()
    assert len(table_of(folder)["payoffs"]) == 10


def test_a_new_run_replaces_a_leagues_files_but_not_a_users_own(psro, stub, capsys, tmp_path):
    folder = shutil.copytree(psro[0].folder, tmp_path / "run")
    (folder / "pool/notes.txt").touch()
    against = "--game", "kuhn", "--opponent", f"rule | {folder}/pool", "--overwrite"
    assert "--opponent reads from" in refusal(capsys, "train", "ppo", *against, "--out", folder)
    config = learn.PPOConfig(**SMALL | {"total_steps": 100})
    learn.train(config, folder, quiet=True, overwrite=True)
    assert [file.name for file in (folder / "pool").iterdir()] == ["notes.txt"]
    (folder / "pool/table.json").write_text("mine")
    assert "is not a run's file" in refusal(capsys, "train", "ppo", "--out", folder, "--overwrite")


def newest_only(table):
    return np.arange(len(table.payoffs)) == len(table.payoffs) - 1


def test_co_play_scores_each_pair_and_takes_a_weighting_of_ones_own(tiny, tmp_path):
    """Seat 2 has to name the coin, so the pairs' scores depend on who the partner is."""
    sizes = SMALL | {"stage_steps": 20_000, "total_steps": 40_000, "table_deals": 64}
    config = learn.LeagueConfig(co_play=True, weighting=newest_only, frozen_share=0.5, **sizes)
    learn.train(dataclasses.replace(config, opponent="random"), tmp_path, quiet=True)
    table = table_of(tmp_path)
    assert table["weights"] == np.eye(3).tolist()
    assert table["payoffs"][2][2] > table["payoffs"][2][0] + 0.1
    with pytest.raises(TichujaxError, match=r"names the code .*newest_only"):
        learn.resume(tmp_path)


def test_the_weightings_on_rock_paper_and_scissors_where_rock_wins_double():
    payoffs = np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0]])
    table = league.Table(payoffs, 0 * payoffs, (1 + np.sign(payoffs)) / 2)
    np.testing.assert_allclose(league.nash(table), [0.25, 0.5, 0.25])
    np.testing.assert_allclose(league.losses(table), [1, 0, 0.25], atol=1e-5)
    np.testing.assert_array_equal(league.uniform(table), 1)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--weighting best", "uniform, losses, nash or module:name"),
        ("--opponent rule", "only --opponent with --co-play"),
        ("--co-play --weighting nash", "cannot go with --co-play"),
        ("--stage-steps 10", "--stage-steps must be at least"),
        ("--co-play --game kuhn", "needs fixed teams"),
    ],
)
def test_a_league_that_cannot_be_is_refused(flags, complaint, capsys, tmp_path):
    assert complaint in refusal(capsys, "train", "league", *flags.split(), "--out", tmp_path / "a")
    assert not list(tmp_path.iterdir())
