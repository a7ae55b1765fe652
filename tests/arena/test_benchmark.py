"""The benchmark, on games that can be worked by hand."""

import json
import math
import re

import jax.numpy as jnp
import pytest

import tichujax
from tests.arena.test_arena import Always
from tests.arena.test_roles import Siege
from tests.commands import refusal
from tests.tiny_game import LEFT, Perfect, Tiny
from tichujax import TichujaxError, arena
from tichujax.arena import report
from tichujax.arena.ladder import over_seeds, protocol_for
from tichujax.arena.results import Calls
from tichujax.cli import main
from tichujax.core.spec import BenchmarkProtocol, GameSpec

pytestmark = pytest.mark.usefixtures("tiny")


class Peeking(Perfect):
    def act(self, key, state):
        return jnp.where(state.stage == 2, state.coin, super().act(key, state))


class Leftist:
    def choose(self, view):
        return LEFT


def test_two_seeds_have_the_tables_worked_by_hand(monkeypatch):
    protocol = BenchmarkProtocol("tiny-v1", ("random", "rule"), 2048, "tiny", ("rule",), 512)
    monkeypatch.setattr(Tiny, "spec", GameSpec(protocols={"tiny": protocol}))
    env, told = tichujax.make("tiny"), []
    agents = {"perfect": Perfect(env), "left_&_|": Always(LEFT)}
    card = arena.benchmark(env, agents, on_result=lambda pairing, _: told.append(pairing))
    perfect = card.agents["perfect"]
    # Against rule, perfect gets 4 in seat 0 and -0.5 in seat 1; behind a rule partner, 0.5 for 4.
    assert perfect.ladder["rule"].result.mean == pytest.approx(1.75, abs=0.03)
    assert perfect.partners["rule"].mean == pytest.approx(0.875, abs=0.03)
    assert perfect.matches["rule"].rounds == 1024
    crossed = [result.mean for row in card.cross_play.values() for result in row.values()]
    assert crossed == pytest.approx([1.75, 0.875, 0.875, 0], abs=0.03)

    method = card.method.ladder["rule"].result
    assert method.mean == perfect.ladder["rule"].result.mean / 2
    assert method.ci95 == pytest.approx(12.706 * method.mean, rel=1e-3)  # Student's t for two
    assert card.checked == dict.fromkeys(agents, 8192)
    assert "perfect & rule against rule in tiny" in told

    text, latex = report.as_markdown(env, card), report.as_latex(env, card)
    assert text.startswith("Protocol tiny-v1: 2,048 duplicate deals")
    for words in ("over 2 seeds", "matches won", "unfamiliar partner", r"left_&_\|"):
        assert words in text
    assert f"{method.mean:+.1f} ± {method.ci95:.1f}" in text
    assert rf"rule & {method.mean:+.1f} $\pm$ {method.ci95:.1f} & " in latex
    assert r"left\_\&\_$|$" in latex


def test_the_command_gives_evals_figure_and_owns_up_to_a_short_run(capsys):
    command = ["benchmark", "random", "--game", "tiny", "--deals", "64"]
    main([*command, "--json"])
    card = json.loads(capsys.readouterr().out)
    assert (card["protocol"], card["complete"], card["cross_play"]) == ("general-v1", False, {})
    main(["eval", "random", "rule", *command[2:], "--seed", "1991", "--json"])
    alone = json.loads(capsys.readouterr().out)
    assert card["method"]["ladder"]["rule"].items() <= alone.items()
    main(command)
    assert capsys.readouterr().out.startswith("NOT protocol general-v1: 64 duplicate deals")


def test_an_agent_that_reads_a_hidden_coin_is_refused(capsys):
    line = refusal(capsys, "benchmark", f"{__name__}:Peeking", "--game", "tiny", "--deals", 64)
    assert f"{__name__}:Peeking is refused as a cheat" in line


def test_a_player_takes_part_and_a_partner_counts_only_in_its_role(monkeypatch):
    protocol = BenchmarkProtocol("siege-v1", ("random", "rule"), 64, team_role="peasant")
    monkeypatch.setattr(Siege, "spec", GameSpec(protocols={"siege": protocol}))
    card = arena.benchmark(Siege(), Leftist())
    roles = card.method.ladder["rule"].roles
    assert roles["lord"].mean == -2
    assert card.method.partners == {"rule": roles["peasant"]}
    text = report.as_markdown(Siege(), card)
    for words in ("As lord.", "against rule as peasants", "Not checked with resample: agent 1"):
        assert words in text


def test_the_success_of_calls_is_over_all_calls_of_all_seeds():
    pooled = over_seeds([Calls(0.3, 0.5), Calls(0.1, 0.9), Calls(0, math.nan)])
    assert pooled == pytest.approx((0.4 / 3, 0.6))


@pytest.mark.parametrize("game", ["tichu", "wizard", "doppelkopf", "doudizhu", "doudizhu_simple"])
def test_a_protocols_rungs_are_there_and_frozen(game):
    protocol = protocol_for(tichujax.make(game))
    assert set(protocol.match_rungs) <= set(protocol.rungs)
    for rung in protocol.rungs:
        assert rung in ("random", "rule") or re.search(r"-v\d+$", rung)
        assert isinstance(tichujax.load_agent(rung, game), tichujax.Agent)


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        ("", "takes 1 to 32 agents, not 0"),
        ("rule rule", "entered twice"),
        ("nobody", "unknown agent"),
        ("rule --deals 0", "at least 1"),
        ("rule --json --latex", "not both"),
    ],
)
def test_mistakes_get_one_line(argv, cause, capsys):
    assert cause in refusal(capsys, "benchmark", *argv.split())


def test_an_illegal_move_names_the_agent():
    with pytest.raises(TichujaxError, match=r"agent 1.*illegal action: 7"):
        arena.benchmark("tiny", Always(7), deals=4)
