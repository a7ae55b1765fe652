"""`tichujax solve SPOTS.json`."""

import json
import xml.etree.ElementTree as ElementTree

import pytest

from tests.commands import refusal
from tests.solve.test_spots import RIVER, TURN, solved
from tichujax.cli import main
from tichujax.solve.spots import SpotSolver, solver


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spots = [RIVER | {"name": "a\x1b[2J"}, RIVER | {"pot": 10, "stack": 25}]
    (tmp_path / "spots.json").write_text(json.dumps({"spots": spots}))
    return "spots.json"


def test_the_command_prints_a_line_for_each_spot(file, capsys):
    main(["solve", file, "--target", "0.002", "--json"])
    first, second = map(json.loads, capsys.readouterr().out.splitlines())
    assert (first["name"], second["name"]) == ("a\x1b[2J", "2")
    assert first["value"] == solved("river").report().value
    assert first["exploitability"] <= 2
    assert second["value"] == pytest.approx(first["value"] / 100, abs=0.02)


def test_the_command_shows_and_draws_the_grid(file, capsys):
    main(["solve", file, "--iterations", "0", "--line", "check"])
    out = capsys.readouterr().out
    assert out.startswith(r"a\x1b[2J: value")
    assert "player 1:  [x] check 25.0%  [B] bet 5 25.0%" in out
    main(["solve", file, "--spot", "2", "--grid", "--json", "--svg", "grid.svg"])
    assert json.loads(capsys.readouterr().out)["strategy"]["KK"].keys() >= {"check", "all-in"}
    ElementTree.parse("grid.svg")
    assert "exists already" in refusal(capsys, "solve", file, "--spot", "2", "--svg", "grid.svg")


def test_a_missed_target_is_told(file, capsys):
    main(["solve", file, "--target", "0.001", "--iterations", "3"])
    assert "spot '2' is short of the target" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--target 0", "share of the pot"),
        ("--target nan", "share of the pot"),
        ("--iterations -1", "iterations"),
        ("--spot 3", "there is no spot '3'"),
        ("--svg a.svg", "choose with --spot"),
        ("--spot 2 --svg a.png", "must end in .svg"),
        ("--line raise", "has no 'raise'"),
    ],
)
def test_wrong_flags_are_refused(file, capsys, flags, cause):
    assert cause in refusal(capsys, "solve", file, *flags.split())


def test_a_tree_past_memory_is_refused_before_any_is_solved(file, capsys, monkeypatch):
    wide = TURN | {"name": "wide", "stack": 20_000, "ranges": ["any"] * 2, "raises": [0.5, 1]}
    with open(file, "w") as stream:
        json.dump([RIVER, wide], stream)
    monkeypatch.setattr(solver, "device_room", lambda: 10**8)
    monkeypatch.setattr(SpotSolver, "__init__", None)
    line = refusal(capsys, "solve", file)
    assert "spot 'wide': its tree of" in line
    assert "GB of memory" in line
