"""Saving, loading and replaying games in our own format."""

import dataclasses
import json

import jax
import numpy as np
import pytest

import tichujax
from tests.recorded import EVERY_GAME, GAMES, NAMES, played, report, run, same
from tichujax import TichujaxError, records
from tichujax.games.tichu import parse_cards, parse_hands
from tichujax.records.jsonl import to_json

# Written by release 0.1. Every later release has to open it.
FIRST_FORMAT = (
    '{"tichujax_record":1,"game":"tichu","game_version":1,"options":{},"rounds":[{"deal":'
    '{"after_exchange":["Mahjong","R5 G5","Dragon","RK"],"calls":[1,0,0,0]},"moves":['
    '"0: Mahjong [Mahjong]","0: wish none ?","1: 5 [G5]","2: Dragon [Dragon]"],"score":[300,0]}]}\n'
)

pytestmark = pytest.mark.optimised  # DouDizhu's masks would take minutes without


@pytest.mark.parametrize("env_id", EVERY_GAME)
def test_every_game_comes_back_with_the_very_same_states(env_id, tmp_path):
    games = played(env_id)
    assert records.save(tmp_path / "games.jsonl", games.records) == GAMES
    loaded = list(records.load(tmp_path / "games.jsonl"))
    assert loaded == games.records
    for game in (0, 1, GAMES - 1):
        assert same(records.replay(loaded[game]), games.states_of(game))


def test_a_match_replays_its_recorded_deals_whatever_its_key_would_deal():
    games = played("tichu_match")
    record = games.records[0]
    rounds = [dataclasses.replace(r, deal={**r.deal, "key": [1, 2]}) for r in record.rounds]
    states = records.replay(dataclasses.replace(record, rounds=tuple(rounds)))
    assert len(rounds) == 3
    assert same(states.hands, games.states_of(0).hands)
    assert same(states.rewards, games.states_of(0).rewards)


def test_the_first_format_still_opens(tmp_path):
    (tmp_path / "old.jsonl").write_text(FIRST_FORMAT)
    [record] = records.load(tmp_path / "old.jsonl")
    assert records.replay(record).rewards[-1].tolist() == [300, -300, 300, -300]
    assert to_json(record) == FIRST_FORMAT


def test_more_games_than_a_batch_keep_their_order_and_their_players():
    games = played("tichu")
    rows = np.arange(600) % GAMES
    names = [NAMES[::-1] if row % 2 else NAMES for row in rows]
    made = list(records.record_games(games.env, games.keys[rows], games.actions[rows], names))
    assert [record.rounds for record in made] == [games.records[row].rounds for row in rows]
    assert [record.players for record in made] == names


def test_a_game_can_start_from_given_hands_and_be_played_with_exact_cards():
    env = tichujax.make("tichu")
    state = env.reset_after_exchange(parse_hands(["R5 G5", "R6", "R7", "R8"]), 0, [0, 2, 0, 0])
    starts = jax.tree.map(lambda leaf: leaf[None], state)
    five = [[env.parse_action("5")]]
    [record] = records.record_games(env, starts, five, cards=[[parse_cards("G5")]])
    states = records.replay(record)
    assert record.rounds[0].moves == ("0: 5 [G5]",)
    assert same(jax.tree.map(lambda leaf: leaf[:1], states), starts)
    with pytest.raises(TichujaxError, match="mid-play"):
        list(records.record_games(env, jax.tree.map(lambda leaf: leaf[1:], states), five))


def test_games_that_stop_early_or_on_an_illegal_action_are_kept_as_they_were(tmp_path):
    games = played("tichu")
    actions = games.actions[:3, :31].copy()
    actions[:, 30] = -1, games.env.parse_action("grand tichu"), 10**6
    records.save(tmp_path / "odd.jsonl", records.record_games(games.env, games.keys[:3], actions))
    stopped, *illegal = records.load(tmp_path / "odd.jsonl")
    assert not stopped.finished
    assert same(records.replay(stopped), jax.tree.map(lambda x: x[:31], games.states_of(0)))
    assert [records.replay(record).illegal[-1] for record in illegal] == [True, True]
    with pytest.raises(TichujaxError, match="not played to its end"):
        records.save(tmp_path / "odd.tch", illegal)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"actions": np.zeros((2, 5), int)}, r"int\[n, steps\]"),
        ({"actions": np.zeros((GAMES, 5))}, "float64"),
        ({"players": ["ann"]}, "4 seats"),
        ({"cards": np.zeros(2)}, "cards must be"),
    ],
)
def test_recording_refuses_arrays_that_do_not_fit(change, cause):
    games = played("tichu")
    with pytest.raises(TichujaxError, match=cause):
        records.record_games(games.env, games.keys, **{"actions": games.actions, **change})


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('record":1', 'record":2', "format 2, but this release reads up to 1: upgrade"),
        ('version":1', 'version":7', "tichu version 7, but this release plays version 1"),
        ('"tichu"', '"chess"', "unknown game 'chess'"),
        ('"options":{}', '"options":{"jokers":2}', "no option 'jokers'"),
        ('"rounds"', '"sounds"', "'rounds' is missing"),
        ("]}]}", "", "not one whole JSON object"),
        ('"RK"', '"R5"', "R5 is dealt twice"),
        ('"RK"', '"RX"', "'RX' is not a card"),
        ('"calls"', '"cells"', "cannot have the field 'cells'"),
        ('"1: 5 [G5]"', "15", "list of texts"),
        ("1: 5 [G5]", "five", "'five' is not a move"),
        ("5 [G5]", "5 [B5]", "seat 1 does not hold B5 (move 3)"),
        ("5 [G5]", "5 [R5 G5]", "do not make '5'"),
        ("5 [G5]", "5 5 [R5 G5]", "does not beat 'Mahjong'"),
        ("wish none", "pass", "has to name a wish"),
        ("1: 5", "3: 5", "seat 3 moves out of turn: seat 1 is to move"),
        (',"2: Dragon [Dragon]"', "", "not over: seat 2 is to move"),
        ("[300,0]", "[200,0]", "logged 200 - 0, right 300 - 0"),
        ("[300,0]", "[300]", "2 whole numbers"),
        ('"tichu",', '"tichu_match",', "the record ends before its game"),
    ],
)
def test_a_damaged_record_is_named_and_costs_no_other(old, new, cause, tmp_path, capsys):
    path, damaged = tmp_path / "games.jsonl", FIRST_FORMAT.replace(old, new)
    damaged = damaged.replace(
        'match","game_version":1,"options":{', 'match","game_version":1,"options":{"max_rounds":3'
    )
    path.write_text(FIRST_FORMAT + damaged + FIRST_FORMAT)
    result = report(capsys, path)
    [rejected] = result["rejected"]
    assert (result["rounds"], result["ok"], rejected["round"], rejected["line"]) == (3, 2, 2, 2)
    assert cause in rejected["reason"]
    with pytest.raises(TichujaxError, match=r"games\.jsonl, round 2, line 2: "):
        list(records.load(path))


def test_a_damaged_round_of_a_match_costs_no_other_round(tmp_path, capsys):
    fields = json.loads(to_json(played("tichu_match").records[0]))
    fields["rounds"][0]["score"] = [5000, 0]
    (tmp_path / "match.jsonl").write_text(json.dumps(fields))
    result = report(capsys, tmp_path / "match.jsonl")
    assert (result["ok"], [entry["round"] for entry in result["rejected"]]) == (2, [1])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_records_survive_an_editor_and_cat(encoding, tmp_path):
    text = f"Unsere Spiele für heute\n\n  {FIRST_FORMAT}-- more --\n{FIRST_FORMAT.strip() * 2}"
    (tmp_path / "games.txt").write_text(text, encoding, newline="\r\n")
    assert list(map(to_json, records.load(tmp_path / "games.txt"))) == [FIRST_FORMAT] * 3


def test_notes_names_and_groups_are_kept(tmp_path):
    notes = {"source": {"tichujax_record": 1}, "text": "a\nb \u2028"}
    record = played("tichu").records[0]
    record = dataclasses.replace(record, players=("ü", "", "\x1b", "a: b"), notes=notes, group=7)
    records.save(tmp_path / "one.jsonl.gz", record)
    assert list(records.load(tmp_path / "one.jsonl.gz")) == [record]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("games.txt", r"must end in \.jsonl or \.tch"),
        ("old.tch", "exists"),
        ("a/b.tch", "no folder"),
    ],
)
def test_a_destination_is_checked_before_play(name, cause, tmp_path):
    (tmp_path / "old.tch").touch()
    with pytest.raises(TichujaxError, match=cause):
        records.check_destination(tmp_path / name, tichujax.make("tichu"))


def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path):
    def interrupted():
        yield from played("tichu").records
        raise KeyboardInterrupt

    (tmp_path / "games.jsonl").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        records.save(tmp_path / "games.jsonl", interrupted(), overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_terminal_is_shown_escapes_and_not_control_characters(tmp_path, capsys):
    (tmp_path / "\x1b[2J.jsonl").write_text(FIRST_FORMAT.replace("RK", "\\u001b[0m"))
    code, text = run(capsys, "replay", tmp_path)
    assert code == 1
    assert "\\x1b[2J" in text
    assert "\x1b" not in text
