"""Every notebook runs in a real kernel, on a small budget, and shows what its story says."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[2] / "notebooks"
LOG = Path(__file__).parents[1] / "released/records/tichu.tch"
BUDGETS = {
    "1_environment": {},
    "2_training": {"STEPS": 2000, "NUM_ENVS": 64, "EVALS": 1, "DEALS": 8},
    "3_inside_the_agent": {"DEALS": 256, "LOGS": str(LOG)},
    "4_own_learner": {"STEPS": 600_000, "NUM_ENVS": 256, "UPDATES": 6, "DEALS": 64},
    "5_solving": {"ITERATIONS": 300, "SAMPLED": 20_000},
    "6_leagues": {"RECALL_STEPS": 100_000, "STAGES": 16, "STAGE_STEPS": 400_000},
}


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)


def run(name, folder):
    """What it prints, and the kinds of what it displays."""
    notebook = read(name)
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", ()):
            assert re.findall(r"^(\w+) =", cell.source, re.MULTILINE) == list(BUDGETS[name])
            cell.source = "\n".join(f"{key} = {value!r}" for key, value in BUDGETS[name].items())
    NotebookClient(notebook, timeout=400, resources={"metadata": {"path": folder}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    text = "".join(output.get("text", "") for output in outputs)
    assert "RuntimeWarning" not in text
    return text, [kind for output in outputs for kind in output.get("data", ())]


def test_all_are_kept_with_small_outputs():
    assert sorted(path.stem for path in FOLDER.glob("*.ipynb")) == list(BUDGETS)
    for name in BUDGETS:
        code = [cell for cell in read(name).cells if cell.cell_type == "code"]
        assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
        kinds = {output.output_type for cell in code for output in cell.outputs}
        assert "stream" in kinds
        assert "error" not in kinds
        assert (FOLDER / f"{name}.ipynb").stat().st_size < 400_000


@pytest.mark.slow
def test_training_draws_a_curve_and_compares_the_learners(tmp_path):
    text, shown = run("2_training", tmp_path)
    assert "image/png" in shown
    assert re.search(r"^PPO +[+-]\d+ ± +\d+ against DQN", text, re.MULTILINE)


@pytest.mark.slow
def test_the_environment_shows_tables_a_replay_and_a_score(tmp_path):
    text, shown = run("1_environment", tmp_path)
    assert (shown.count("image/svg+xml"), shown.count("text/html")) == (3, 1)
    assert re.search(r"worth [+-]\d+ ± \d+", text)


@pytest.mark.slow
def test_the_agent_is_explained_and_wins_most_of_its_calls(tmp_path):
    text, shown = run("3_inside_the_agent", tmp_path)
    assert (shown.count("image/png"), shown.count("text/markdown")) == (6, 5)
    assert "People: 1 rounds" in text
    explained = re.findall(r"from (\S+) to (\S+), by parts of (\S+) in all", text)
    assert len(explained) == 2
    for start, end, parts in explained:
        assert float(parts) == pytest.approx(float(end) - float(start), abs=0.5)
    assert [int(share) > 50 for share in re.findall(r"(\d+)% of those", text)] == [True, True]


@pytest.mark.slow
@pytest.mark.optimised
def test_a_network_of_ones_own_learns_and_so_does_a_learner_of_under_a_hundred_lines(tmp_path):
    cells = read("4_own_learner").cells
    own = [cell.source for cell in cells if "learner" in cell.metadata.get("tags", ())]
    assert 50 < len("\n".join(own).splitlines()) < 100
    text = run("4_own_learner", tmp_path)[0]
    assert int(re.search(r"LastTrick scores ([+-]\d+)", text)[1]) > -200
    first, *_, last = map(int, re.findall(r"updates: +([+-]\d+)", text))
    assert last > first + 100


@pytest.mark.slow
def test_six_methods_are_plotted_and_the_answer_has_the_value_of_leduc(tmp_path):
    text, shown = run("5_solving", tmp_path)
    assert shown.count("image/png") == 1
    gaps = dict(re.findall(r"^(\S+) +([\d.]+) after", text, re.MULTILINE))
    assert len(gaps) == 6
    assert float(gaps["discounted"]) < float(gaps["cfr"]) < float(gaps["outcome"])
    assert float(re.search(r"value is (\S+)", text)[1]) == pytest.approx(-0.0856, abs=0.002)


@pytest.mark.slow
@pytest.mark.optimised
def test_an_agent_remembers_and_psro_solves_kuhn_poker(tmp_path):
    text, shown = run("6_leagues", tmp_path)
    assert shown.count("image/png") == 2
    assert float(re.search(r"with memory it scores (\S+)", text)[1]) > 0.5
    assert text.count("against member") == 2
    pool, random, league = map(float, re.findall(r"exploited by (\S+)", text))
    assert league < 0.02 < random < pool
