"""Hold'em against figures from elsewhere: the census, real hands and an outside solver."""

import json

import pytest

from tests import holdem_census
from tests.recorded import DATA, needs_data
from tichujax.cli import main
from tichujax.solve.spots import SpotSolver, read_spots

pytestmark = pytest.mark.slow


@pytest.mark.optimised
def test_the_census_of_all_hands():
    from_the_top = [41_584, 224_848, 3_473_184, 4_047_644, 6_180_020, 6_461_620, 31_433_400]
    assert holdem_census.census()[::-1] == [*from_the_top, 58_627_800, 23_294_460]


@needs_data
def test_the_pluribus_hands_end_with_their_stacks(capsys):
    main(["replay", str(DATA / "pluribus.phhs.gz"), "--json"])
    report = json.loads(capsys.readouterr().out)
    assert (report["rounds"], report["ok"]) == (9000, 9000)


@needs_data
@pytest.mark.parametrize("name", ["river_straight_on_board", "turn_short"])
def test_an_outside_solver_agrees(name):
    (spot,) = (spot for spot in read_spots(DATA / "holdem_spots.json") if spot.name == name)
    answer, known = SpotSolver(spot), spot.notes["reference"]
    assert answer.decisions == known["decision_nodes"]
    even, uniform = answer.report(), known["uniform"]
    expected = [uniform["value"], *uniform["best_response"]]
    assert [even.value, *even.best_responses] == pytest.approx(expected, abs=0.02)
    report, (low, high) = answer.run_to(0.001).report(), known["value_bounds"]
    assert report.exploitability <= 0.001 * spot.pot
    assert low - 0.002 * spot.pot <= report.value <= high + 0.002 * spot.pot
