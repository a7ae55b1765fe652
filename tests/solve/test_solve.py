"""The solvers and the best response, against OpenSpiel and against values that are known."""

import json
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import pytest

import tichujax
from tests import kuhn, spiel
from tests.commands import refusal
from tichujax import TichujaxError, solve
from tichujax.cli import main
from tichujax.solve.solver import Solver

# OpenSpiel's exploitability on Leduc after 50 and 100 iterations, from `python -m tests.spiel`
LEDUC = {
    "cfr": (0.189083465955, 0.095716353005),
    "cfr+": (0.034121456495, 0.013415994971),
    "linear": (0.068995184520, 0.034489533670),
    "discounted": (0.022921832287, 0.007753261851),
}
# How far these two have moved by iteration 100, if only the payoffs' last bits change
ROUNDING = {"linear": 1e-6, "discounted": 2e-5}


@dataclass(frozen=True)
class OwnKuhn(kuhn.Kuhn):
    num_deals = 6

    def nth_deal(self, number):
        cards = jnp.array([number // 2, (number // 2 + 1 + number % 2) % 3])
        return self.reset(jax.random.key(0)).replace(cards=cards)

    def private_cards(self, state):
        return state.cards

    def public_cards(self, state):
        return jnp.zeros(0, int)


def printed(capsys, *argv):
    main([*map(str, argv), "--json"])
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("method", LEDUC)
def test_a_variant_of_cfr_equals_openspiels(method):
    solver = Solver("kuhn", method)
    ours = [solver.run(n - solver.iterations).exploitability() for n in spiel.CHECKED]
    theirs = spiel.exploitabilities(solver.env, method, spiel.CHECKED)
    assert [report.exploitability for report in ours] == pytest.approx(theirs, abs=1e-8)
    solver = Solver("leduc", method)
    early, late = (solver.run(50).exploitability().exploitability for _ in range(2))
    assert early == pytest.approx(LEDUC[method][0], abs=1e-8)
    assert late == pytest.approx(LEDUC[method][1], abs=ROUNDING.get(method, 1e-8))
    assert not jax.config.jax_enable_x64


@pytest.mark.parametrize(
    ("game", "sets", "value"), [("kuhn", 12, -1 / 18), ("leduc", 936, -0.085606424078)]
)
def test_the_command_finds_the_value_and_saves_an_agent(game, sets, value, tmp_path, capsys):
    found = printed(capsys, "solve", game, "--target", 1e-4, "--out", tmp_path / "answer")
    assert found["information_sets"] == sets
    assert 0.5e-4 < found["exploitability"] <= 1e-4
    assert found["value"] == pytest.approx(value, abs=2e-4)
    again = printed(capsys, "exploitability", tmp_path / "answer", "--game", game)
    assert again["exploitability"] == pytest.approx(found["exploitability"], abs=1e-6)
    other = "nolimit_leduc"
    assert game in refusal(capsys, "eval", tmp_path / "answer", "random", "--game", other)


@pytest.mark.parametrize("method", ["external", pytest.param("outcome", marks=pytest.mark.slow)])
def test_sampling_converges_and_follows_its_seed(method):
    whole = Solver("leduc", method, seed=1).run(40_000)
    parts = Solver("leduc", method, seed=1).run(1).run(39_999)
    other = Solver("leduc", method, seed=2).run(40_000)
    assert whole.exploitability() == parts.exploitability() != other.exploitability()
    early, late = {"external": (0.16, 0.04), "outcome": (0.9, 0.25)}[method]
    assert whole.exploitability().exploitability < early
    assert whole.run(960_000).exploitability().exploitability < late


def test_random_play_is_as_exploitable_as_published(capsys):
    found = printed(capsys, "exploitability", "random", "--game", "kuhn")
    assert (found["exploitability"], found["value"]) == pytest.approx((11 / 24, 1 / 8))
    assert (found["nash_conv"], found["exact"]) == (pytest.approx(11 / 12), True)


def test_an_agent_without_probabilities_is_sampled_and_says_so():
    class Coin:
        def act(self, key, state):
            return jax.random.bernoulli(key).astype(jnp.int32)

    report = solve.exploitability(Coin(), "kuhn")
    assert (report.exploitability, report.exact) == (pytest.approx(11 / 24, abs=0.02), False)


def test_a_best_response_wins_what_the_report_says():
    env = tichujax.make("kuhn")
    answer = Solver(env).run(2).agent()
    report, response = solve.exploitability(answer, env), solve.best_response(answer, env)
    result = tichujax.arena.evaluate(env, response, answer, 20_000)
    assert report.exploitability > 0.2
    assert result.mean == pytest.approx(report.exploitability, abs=2 * result.ci95)


def test_a_users_game_is_solved_by_the_protocol():
    solver = Solver(OwnKuhn(stake=2.0)).run(1000)
    assert solver.exploitability().value == pytest.approx(-2 / 18, abs=1e-4)
    with pytest.raises(TichujaxError, match="does not define num_deals, nth_deal"):
        Solver(kuhn.Kuhn())


def test_a_game_that_shows_more_than_it_declares_is_refused():
    @dataclass(frozen=True)
    class Peeking(OwnKuhn):
        def _observe(self, state, seat):
            return state.cards.astype(jnp.float32)

    with pytest.raises(TichujaxError, match="depend on more than its private_cards"):
        Solver(Peeking())


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("solve kuhn --method cfr++", "choose from cfr, cfr+, linear"),
        ("solve kuhn --iterations -1", "--iterations"),
        ("solve kuhn --target 0", "above 0"),
        ("solve kuhn --method linear --peer", "OpenSpiel's C++ solves"),
        ("exploitability rule --game kuhn --samples 1", "samples must be from 2"),
        ("exploitability rule --game holdem", "too large to solve: each of its deals has about"),
    ],
)
def test_a_refusal_names_the_cause(command, cause, capsys):
    assert cause in refusal(capsys, *command.split())


@pytest.mark.slow
def test_three_players_equal_openspiels():
    solver = Solver("kuhn:players=3").run(100)
    (theirs,) = spiel.exploitabilities(solver.env, "cfr+", [100])
    assert solver.exploitability().exploitability == pytest.approx(theirs, abs=1e-8)


@pytest.mark.slow
def test_no_limit_leduc_has_the_value_of_its_linear_programme():
    solver = Solver("nolimit_leduc", "discounted")
    assert solver.exploitability().exploitability == pytest.approx(210.625)
    assert solver.run(3000).exploitability().value == pytest.approx(-6.556422, abs=0.01)
