"""Duplicate matches and tournaments."""

import csv
import json
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests.commands import refusal
from tests.playing import is_even
from tests.tiny_game import Perfect
from tichujax import TichujaxError, records
from tichujax.arena import evaluate, tournament
from tichujax.arena.results import estimate
from tichujax.cli import main

ENV = tichujax.make("tichu")
RULE, RANDOM = tichujax.load_agent("rule", ENV), tichujax.load_agent("random", ENV)
DEALS = 64


class Always:
    def __init__(self, action):
        self.action = action

    def act(self, key, state):
        return jnp.int32(self.action)


right = Always(1)


def test_duplicate_deals_cancel_luck():
    result = evaluate(ENV, RULE, RULE, DEALS)
    assert (result.mean, result.ci95, result.rounds, result.win_rate) == (0, 0, 2 * DEALS, 0.5)


def test_recorded_games_give_the_score_and_the_counts_that_were_reported(tmp_path, capsys):
    file = tmp_path / "games.jsonl"
    main(["eval", "rule", "random", "--deals", str(DEALS), "--json", "--record", str(file)])
    reported = json.loads(capsys.readouterr().out)
    games = list(records.load(file))
    assert len(games) == reported["rounds"] == 2 * DEALS
    assert games[0].rounds[0].deal == games[1].rounds[0].deal != games[2].rounds[0].deal
    assert games[0].players == games[1].players[::-1] == ("rule", "random") * 2
    scores = np.array([game.rounds[0].score for game in games])
    margins = (scores[:, 0] - scores[:, 1]).reshape(-1, 2) @ [0.5, -0.5]
    assert reported["mean"] == pytest.approx(margins.mean())
    assert reported["ci95"] == pytest.approx(2 * margins.std(ddof=1) / 8, rel=0.01)
    assert "exists already" in refusal(capsys, "eval", "rule", "random", "--record", file)

    played = []
    evaluate(ENV, RULE, RANDOM, DEALS, on_games=played.append)
    counted = dict(zip(ENV.event_names, played[0].events.sum(0).T, strict=True))
    names = [ENV.action_name(action) for action in played[0].actions.ravel() if action >= 0]
    assert counted["grand_tichu"].tolist() == [0, names.count("grand tichu")]
    assert counted["tichu"].tolist() == [0, names.count("tichu")]
    bombs = sum(name.startswith("bomb") for name in names)
    assert (counted["four_bomb"] + counted["suit_bomb"]).sum() == bombs
    # Cards add up to 100 and a double victory to 200; a call that is won adds, a lost one takes.
    calls = [
        (2 * counted[f"{call}_won"] - counted[call]).sum() for call in ("tichu", "grand_tichu")
    ]
    assert scores.sum() == 100 * (
        2 * DEALS + counted["double_victory"].sum() + calls @ np.array([1, 2])
    )

    parts = {name: part["mean"] * 2 * DEALS for name, part in reported["parts"].items()}
    assert sum(parts.values()) == pytest.approx(reported["mean"] * 2 * DEALS)
    assert parts["double_victory"] == pytest.approx(counted["double_victory"] @ [200, -200])
    assert [parts["tichu"], parts["grand_tichu"]] == pytest.approx(np.multiply(calls, [-100, -200]))
    assert reported["calls"]["tichu"] == {"rate": 0, "success": None}
    made, won = counted["grand_tichu"][1], counted["grand_tichu_won"][1]
    main(["eval", "random", "rule", "--deals", str(DEALS)])
    assert (
        f"grand tichu on {made / (4 * DEALS):.1%} of hands, {won / made:.0%} won"
        in capsys.readouterr().out
    )


@pytest.mark.slow
def test_the_pretrained_agent_beats_the_rule_agent_and_calls_at_a_profit():
    agents = {"pretrained": tichujax.load_agent("pretrained", ENV), "rule": RULE}
    standings = tournament(ENV, agents, deals=512)
    assert standings.results["pretrained"]["rule"].mean > 150
    style = standings.styles["pretrained"]
    for call in ("tichu", "grand_tichu"):
        assert style[f"{call}_won"] > 0.6 * style[call] > 0.02


@pytest.mark.slow
def test_a_match_gives_points_a_round_and_a_win_rate():
    env = tichujax.make("tichu_match")
    result = evaluate(env, tichujax.load_agent("rule", env), tichujax.load_agent("random", env), 8)
    assert result.win_rate == 1
    assert result.rounds > 5 * 16
    assert 250 < result.mean < 500


def test_the_interval_covers_the_truth_nineteen_times_in_twenty():
    samples = np.random.default_rng(0).normal(10, 100, size=(2000, 12))
    covered = [abs(mean - 10) < half for mean, half in (estimate(s) for s in samples)]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.015)
    assert math.isnan(estimate(np.ones(1))[1])


@pytest.mark.usefixtures("tiny")
def test_a_tournament_of_the_tiny_game_has_the_table_worked_by_hand():
    env = tichujax.make("tiny")
    agents = {"perfect": Perfect(env), "left": Always(0), "right": right}
    standings = tournament(env, agents, deals=1500)
    # As the first team, perfect gets 4 from left and 2 from right, and right gets 3.5 from left.
    # Left always gets 0.5, and right gets -0.5 from perfect.
    expected = {("perfect", "left"): 1.75, ("perfect", "right"): 1.25, ("right", "left"): 1.5}
    for (a, b), mean in expected.items():
        assert standings.results[a][b].mean == pytest.approx(mean, abs=0.1)
        assert standings.results[b][a].mean == -standings.results[a][b].mean
        assert standings.results[a][b].rounds == 3000
    assert standings.ranks == {"perfect": 2, "right": 3, "left": 4}
    assert standings.totals["perfect"][0] == pytest.approx(3, abs=0.1)
    assert standings.ratings["perfect"][0] == pytest.approx(1, abs=0.05)


def test_the_tournament_command_prints_and_saves(tmp_path, capsys):
    command = ["tournament", "rule", "random", "--deals", str(DEALS), "--out", str(tmp_path)]
    main(command)
    output = capsys.readouterr().out
    for words in ("total", "rank", "rating", "games won", "full house", "people", "0.139"):
        assert words in output
    rows = list(csv.DictReader((tmp_path / "scores.csv").read_text().splitlines()))
    assert float(rows[0]["mean"]) == evaluate(ENV, RULE, RANDOM, DEALS).mean
    rule, random = csv.DictReader((tmp_path / "standings.csv").read_text().splitlines())
    assert float(rule["grand_tichu"]) == 0
    assert float(random["grand_tichu"]) == pytest.approx(0.5, abs=0.1)
    assert (tmp_path / "scores.png").read_bytes().startswith(b"\x89PNG")
    assert "already holds results" in refusal(capsys, *command)


def test_a_single_deal_is_printed_without_an_interval(capsys):
    main(["eval", "rule", "random", "--game", "kuhn", "--deals", "1"])
    printed = capsys.readouterr().out
    assert "points a round" in printed
    assert "±" not in printed


@pytest.mark.usefixtures("tiny")
def test_users_agents_join_by_module_and_name():
    env = tichujax.make("tiny")
    assert isinstance(tichujax.load_agent("tests.tiny_game:Perfect", env), Perfect)
    assert tichujax.load_agent(f"{__name__}:right", env) is right
    with pytest.raises(TichujaxError, match="second agent chose an illegal action: 7"):
        evaluate(env, right, Always(7), deals=4)


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        ("eval rule nobody", "unknown agent 'nobody'"),
        ("eval rule", "Missing from tichujax eval"),
        ("eval rule rule --deals 0", "at least 1"),
        ("eval rule rule --record games.txt", "must end in"),
        ("eval rule no_such_module:agent", "No module named"),
        ("eval rule json:nothing", "json has no nothing"),
        ("eval rule math:pi", "not an agent"),
        ("tournament rule", "at least two"),
        ("tournament rule rule", "entered twice"),
    ],
)
def test_mistakes_get_one_line(argv, cause, capsys):
    assert cause in refusal(capsys, *argv.split())


def test_the_random_agent_is_uniform_over_a_wide_choice():
    hand = "R2 G3 B4 S5 R6 G7 B8 S9 R10 GJ BJ SJ Phoenix Mahjong"
    state = ENV.reset_after_exchange(tichujax.games.tichu.parse_hands([hand, "RA", "GA", "BA"]))
    keys = jax.random.split(jax.random.key(0), 200_000)
    counts = np.bincount(jax.vmap(RANDOM.act, (0, None))(keys, state), minlength=ENV.num_actions)
    legal = np.asarray(ENV.legal_action_mask(state))
    assert legal.sum() > 200
    assert not counts[~legal].any()
    assert is_even(counts[legal])


@pytest.mark.slow
@pytest.mark.parametrize("game", ["wizard", "doppelkopf"])
def test_the_other_games_pretrained_agents_beat_their_rule_agents(game):
    env = tichujax.make(game)
    agents = tichujax.load_agent("pretrained", env), tichujax.load_agent("rule", env)
    result = evaluate(env, *agents, deals={"wizard": 32, "doppelkopf": 192}[game])
    assert result.win_rate - result.win_rate_ci95 > 0.25
