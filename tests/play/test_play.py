"""A person at the table, from Python and from the command line, and the review of their game."""

import dataclasses
import json
import signal
from dataclasses import dataclass
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests import tiny_game
from tests.commands import refusal
from tests.playing import quick_jit, take
from tests.recorded import run, same
from tests.sitting import ENV, HOSTILE, finished, sit
from tichujax import TichujaxError, records
from tichujax.arena.deals import recorded
from tichujax.core.notation import Notation
from tichujax.play import Table, review
from tichujax.play.remarks import Reviewer
from tichujax.records.reading import check, confirmed

PLAY = ("play", "--opponents", "rule", "--adviser", "rule", "--seed", 4)


@pytest.fixture
def keyboard(monkeypatch, tmp_path):
    """Lines to type, or things to do at a prompt. After them, the input ends."""
    lines = []

    def answer(prompt):
        if not lines:
            raise EOFError
        return line() if callable(line := lines.pop(0)) else line

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("builtins.input", answer)
    return lines


@pytest.mark.parametrize("game", ["tichu", "tichu_match"])
def test_the_record_replays_to_the_state_at_the_table(game):
    table = finished(game)
    assert table.record.finished
    assert table.record.players == ("rule", "person", "rule", "rule")
    assert same(take(records.replay(table.record), -1), table.state)
    assert "is over. Seat 0 and Seat 2: " in str(table)
    with pytest.raises(TichujaxError, match="the game is over"):
        table.play("pass")


def test_a_refused_line_changes_nothing():
    table = sit().play("no")
    before = table.record
    for line in ("2 3 a", "pass", "#0", "#99", "#x", "", 5):
        with pytest.raises(TichujaxError):
            table.play(line)
    assert table.record == before
    assert table.play("3 b2 6").record.rounds[0].moves[5] == "0: give 2 [B2]"


def test_forced_passes_are_made_and_reported():
    table, screens = sit(), []
    while table.moves:
        assert table.moves != ["pass"]
        screens.append(str(table.play(f"#{len(table.moves)}")))
    assert any("| You: pass (forced)" in screen for screen in screens)


def test_an_agent_that_breaks_the_rules_is_named():
    class Cheat:
        def act(self, key, state):
            return jnp.int32(1000)

    with pytest.raises(TichujaxError, match="the agent in seat 2 chose the action 1000"):
        sit(partner=Cheat()).play("no")


def test_a_simple_game_needs_no_words_of_its_own():
    class Plain(Notation):
        deal_of = start = write_deal = read_deal = standing = None
        decline = -1

    @dataclass(frozen=True)
    class Tiny(tiny_game.Tiny):
        notation = property(Plain)

    table = Table(Tiny(), "rule", seed=0)
    with pytest.raises(TichujaxError, match="'up' is not a move of tiny"):
        table.play("up")
    assert str(table.play("left").play("#2")).startswith("| You: right\n| Seat 1: left\n")
    assert "The game is over" in table._repr_html_()


def test_a_whole_round_in_the_terminal(keyboard, capsys):
    keyboard += ["help", "hint", HOSTILE, "list", "table", *["#1"] * 100]
    code, screen = run(capsys, *PLAY, "--out", "game.tch")
    assert code == 0
    for words in ("exact suits", "Hint: no Grand Tichu", "First say whether", "The round is over"):
        assert words in screen
    assert "\x1b" not in screen
    assert not list(Path().glob("*.jsonl"))
    assert run(capsys, "replay", "game.tch") == (0, "1 of 1 rounds pass\n")


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        (["quit"], 0),
        ([], 0),
        ([lambda: signal.getsignal(signal.SIGINT)(signal.SIGINT, None)], 130),
    ],
    ids=["quit", "ctrl-d", "ctrl-c"],
)
def test_half_a_game_is_saved_under_a_free_name(keyboard, capsys, tmp_path, ending, code):
    (tmp_path / "tichu-1.jsonl").write_text("mine")
    keyboard += ["no", "3 2 6", *ending]
    result, screen = run(capsys, *PLAY, "--out", "game.tch")
    assert result == code
    assert "Not saved as game.tch" in screen
    assert (tmp_path / "tichu-1.jsonl").read_text() == "mine"
    assert list(records.load("tichu-2.jsonl")) == [sit().play("no").play("3 2 6").record]


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ((), "tichu-1.jsonl"),
        (("--out", "a.jsonl.gz"), "a.jsonl.gz"),
        (("--out", "a.tch"), "tichu-1.jsonl"),
    ],
)
def test_each_move_is_on_disk_before_the_next_prompt(keyboard, capsys, tmp_path, flags, name):
    on_disk = []
    keyboard += ["no", "3 2 6", lambda: on_disk.extend(records.load(name)) or "quit"]
    assert run(capsys, *PLAY, *flags)[0] == 0
    assert on_disk == [sit().play("no").play("3 2 6").record]
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_bad_flags_are_refused_before_the_deal(keyboard, capsys, tmp_path):
    (tmp_path / "old.jsonl").write_text("mine")
    assert "exists already" in refusal(capsys, *PLAY, "--out", "old.jsonl")
    assert "from 0 to 3, not 4" in refusal(capsys, *PLAY, "--seat", 4)
    assert "the seed must be" in refusal(capsys, *PLAY, "--seed", -1)
    assert "unknown agent" in refusal(capsys, *PLAY, "--partner", "nobody")
    assert [path.name for path in tmp_path.iterdir()] == ["old.jsonl"]


def test_review_finds_the_one_move_that_was_not_the_agents():
    remarks = review(finished().record, "rule")
    assert {remark.seat for remark in remarks} == {0, 1, 2, 3}
    (remark,) = [remark for remark in remarks if remark.differs]
    assert (remark.round, remark.move, remark.seat, remark.probabilities) == (1, 2, 1, None)
    assert str(remark).endswith("  played  grand tichu\n  agent   no Grand Tichu")


def test_review_hides_the_other_hands_even_from_an_agent_that_peeks():
    seen = []

    class Peeker:
        def act(self, key, state):
            seen.append(np.asarray(state.hands))
            return ENV.rule_action(state)

    remarks = review(finished().record, Peeker(), seat=1)
    assert all((a[1] == b.state.hands[1]).all() for a, b in zip(seen, remarks, strict=True))
    assert (seen[0][0] != remarks[0].state.hands[0]).any()


def test_a_history_runs_on_through_the_rounds_of_a_review():
    record = finished("tichu_match").record
    wide = tichujax.WithHistory(record.env, 2)
    reviewer = Reviewer(tichujax.load_agent("rule", wide), record.env)
    first, second, _ = map(reviewer._states, confirmed(check([record])))
    assert (wide.history(first[0], 0) == -1).all()
    assert (wide.history(second[0], 0) == wide.history(first[-1], 0)).all()
    assert (wide.history(second[0], 0) >= 0).all()


def test_a_match_gives_the_arena_one_deal_or_one_for_each_round():
    record = finished("tichu_match").record
    assert len(recorded(record.env, record, 0).hands) == 1
    assert len(np.unique(recorded(ENV, record, 0).hands, axis=0)) == 3


def test_the_review_command(capsys, tmp_path):
    record = dataclasses.replace(finished().record, players=("a", "\x1b[2J", "c", "d"))
    records.save(path := tmp_path / "game.jsonl", record)
    path.write_text('{"tichujax_record": 1}\n' + path.read_text())
    code, screen = run(capsys, "review", path, "--agent", "rule", "--no-costs")
    assert code == 1
    assert "round 1, line 1: the field 'game' is missing" in screen
    assert screen.startswith("Round 2, before the first trick: \\x1b[2J to decide on Grand Tichu\n")

    code, screen = run(capsys, "review", path, "--round", 2, "--json", "--no-costs")
    lines = [json.loads(line) for line in screen.splitlines()]
    assert {line["seat"] for line in lines} == {1}
    assert all(sum(line["probabilities"].values()) == pytest.approx(1, abs=0.01) for line in lines)
    assert "has no round 3: its last is 2" in run(capsys, "review", path, "--round", 3)[1]
    assert "there is no seat 7" in refusal(capsys, "review", path, "--round", 2, "--seat", 7)


def test_probabilities_are_those_of_the_sampling_agent():
    agent = dataclasses.replace(tichujax.load_agent("pretrained", ENV), sample=True)
    states = records.replay(finished().record)

    @quick_jit
    @jax.vmap
    def inspect(state):
        drawn = jax.vmap(agent.act, (0, None))(jax.random.split(jax.random.key(0), 500), state)
        return agent.probabilities(state), agent.forecast(state), drawn

    chances, forecasts, drawn = jax.device_get(inspect(states))
    np.testing.assert_allclose(chances.sum(1), 1, atol=1e-5)
    assert 0 <= forecasts.min() < 0.1 < 0.9 < forecasts.max() <= 1
    for time, row in enumerate(chances):
        assert not row[~np.asarray(ENV.legal_action_mask(take(states, time)))].any()
        shares = np.bincount(drawn[time], minlength=ENV.num_actions) / 500
        np.testing.assert_allclose(shares, row, atol=0.1)
