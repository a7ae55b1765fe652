"""Every notebook runs in a real kernel, on a small budget, and shows what its story says."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = pytest.mark.slow

FOLDER = Path(__file__).parents[1] / "notebooks"
BUDGETS = {
    "1_environment": {},
    "2_training": {"STEPS": 150_000, "NUM_ENVS": 256, "EVALS": 2, "DEALS": 64},
    "3_inside_the_agent": {"DEALS": 256},
    "4_own_learner": {"UPDATES": 6, "DEALS": 128},
}


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)


def run(name, folder):
    """What it prints, and the kinds of what it displays."""
    notebook = read(name)
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", ()):
            assert re.findall(r"^(\w+) =", cell.source, re.MULTILINE) == list(BUDGETS[name])
            cell.source = "\n".join(f"{key} = {value}" for key, value in BUDGETS[name].items())
    NotebookClient(notebook, timeout=400, resources={"metadata": {"path": folder}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    text = "".join(output.get("text", "") for output in outputs)
    assert "RuntimeWarning" not in text
    return text, [kind for output in outputs for kind in output.get("data", ())]


def test_all_start_with_the_same_install_cell_and_hold_no_output():
    assert sorted(path.stem for path in FOLDER.glob("*.ipynb")) == list(BUDGETS)
    code = [[cell for cell in read(name).cells if cell.cell_type == "code"] for name in BUDGETS]
    (install,) = {cells[0].source for cells in code}
    assert "%pip install" in install
    assert not any(cell.outputs for cells in code for cell in cells)


def test_training_draws_a_curve_and_compares_the_learners(tmp_path):
    text, shown = run("2_training", tmp_path)
    assert "image/png" in shown
    assert re.search(r"^PPO +[+-]\d+ ± +\d+ against DQN", text, re.MULTILINE)


def test_the_environment_shows_tables_a_replay_and_a_score(tmp_path):
    text, shown = run("1_environment", tmp_path)
    assert (shown.count("image/svg+xml"), shown.count("text/html")) == (3, 1)
    assert re.search(r"worth [+-]\d+ ± \d+", text)


def test_the_agent_is_plotted_and_wins_most_of_its_calls(tmp_path):
    text, shown = run("3_inside_the_agent", tmp_path)
    assert shown.count("image/png") == 3
    assert [int(share) > 50 for share in re.findall(r"(\d+)% of those", text)] == [True, True]


def test_a_learner_of_under_a_hundred_lines_learns(tmp_path):
    own = [cell.source for cell in read("4_own_learner").cells[2:] if cell.cell_type == "code"]
    assert len("\n".join(own).splitlines()) < 100
    first, *_, last = map(
        int, re.findall(r"updates: +([+-]\d+)", run("4_own_learner", tmp_path)[0])
    )
    assert last > first + 100
