"""The feed for cloning, and card-play data as its source."""

import itertools
import json

import jax
import numpy as np
import pytest

from tests.recorded import DATA, EVERY_GAME, GAMES, needs_data, played, run, same
from tichujax import records
from tichujax.games.tichu import Phase
from tichujax.games.tichu.actions import IS_BOMB, IS_PLAY, KIND, TICHU, Kind
from tichujax.games.tichu.logs.words import write_cards
from tichujax.games.tichu.notation import as_int


def feed(paths, env):
    tally = records.Tally()
    chunks = list(records.decisions(paths, env, tally))
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *chunks), tally


@pytest.mark.parametrize("env_id", EVERY_GAME)
def test_the_feed_is_every_free_decision_with_its_state_and_its_rounds_return(env_id, tmp_path):
    games = played(env_id)
    records.save(tmp_path / "games.jsonl", games.records)
    got, tally = feed(tmp_path, games.env)
    game, time = np.nonzero((games.actions >= 0) & (games.masks.sum(-1).T > 1))
    states = jax.tree.map(lambda leaf: leaf[time, game], games.states)
    paid = games.states.rewards[:, game, states.current_player]
    number = np.asarray(jax.vmap(jax.vmap(games.env.rounds_played))(games.states))
    in_round = number[:-1, game] == number[time, game]

    assert same(got.state.replace(rewards=states.rewards), states)
    assert np.array_equal(got.action, games.actions[game, time])
    assert np.array_equal(got.game, game)
    assert np.array_equal(got.outcome, (paid[1:] * in_round).sum(0))
    assert got.call_known.all()
    assert (tally.games, tally.damaged, tally.unfit) == (GAMES, 0, 0)


def test_the_simple_game_skips_rounds_with_its_missing_bombs_and_counts_them_apart(tmp_path):
    games = played("tichu")
    records.save(tmp_path / "games.jsonl", games.records)
    (tmp_path / "broken.jsonl").write_text('{"tichujax_record":1}')
    (tmp_path / "empty.tch").touch()
    got, tally = feed(tmp_path, played("tichu_simple").env)
    out_of_turn = IS_BOMB[games.actions] & (games.states.phase[:-1].T == Phase.BOMB)
    unfit = ((out_of_turn | (KIND[games.actions] == Kind.SUIT_BOMB)) & (games.actions >= 0)).any(1)

    assert 0 < unfit.sum() == tally.unfit == GAMES - tally.rounds
    assert (tally.damaged, tally.bad_files) == (1, 1)
    assert "broken.jsonl, round 1" in tally.first_problem
    assert Phase.BOMB in games.states.phase[:, ~unfit]
    assert Phase.BOMB not in got.state.phase


def test_the_rounds_of_a_logged_game_share_a_number_also_once_converted(tmp_path, capsys):
    games = played("tichu")
    level = [r for r in games.records if max(r.rounds[0].score) < 300][:6]
    records.save(tmp_path / "a.tch", level[:3])
    records.save(tmp_path / "b.tch", level[3:])
    texts = [(tmp_path / name).read_text() for name in ("a.tch", "b.tch")]
    (tmp_path / "both.tch").write_text("-- next game --\n".join(texts))
    run(capsys, "convert", tmp_path / "a.tch", tmp_path / "b.tch", "--out", tmp_path / "c.jsonl")
    for paths in (["a.tch", "b.tch"], ["both.tch"], ["c.jsonl"]):
        got, _ = feed([tmp_path / path for path in paths], games.env)
        opening = (got.state.phase == Phase.GRAND_TICHU) & (got.state.current_player == 0)
        assert got.game[opening].tolist() == [0, 0, 0, 1, 1, 1]


def card_play(games, game, confidence):
    """A game of ours, with only what the card-play data would hold of it."""
    states, actions = games.states_of(game), games.actions[game]
    lead = np.argmax(states.phase == Phase.LEAD)
    plays = []
    for time in np.flatnonzero(IS_PLAY[actions] & (actions >= 0)):
        seat = int(states.current_player[time])
        cards = as_int(states.hands[time, seat] & ~states.hands[time + 1, seat])
        plays.append([seat, bool(states.phase[time] == Phase.LEAD), write_cards(cards).split()])
    hands = [write_cards(as_int(hand)).split() for hand in states.hands[lead]]
    return {"confidence": confidence, "hands": hands, "plays": plays}


def test_card_play_becomes_records_that_teach_only_what_it_holds(tmp_path, capsys):
    games, source, out = played("tichu"), tmp_path / "play.jsonl", tmp_path / "out.jsonl"
    lines = [card_play(games, game, 0.9) for game in range(GAMES)]
    lines += [card_play(games, 0, 0.2), {**lines[0], "plays": lines[0]["plays"][1:]}, {"hands": 3}]
    source.write_text("\n".join(map(json.dumps, lines)))
    _, text = run(capsys, "convert", source, "--out", out, "--min-confidence", 0.5)
    assert f"wrote {GAMES} records" in text
    assert "skipped 2 damaged and 1 of low confidence" in text

    made = list(records.load(out))
    assert all(r.notes == {"confidence": 0.9} and r.rounds[0].score is None for r in made)
    assert same(records.replay(made[0]).played[-1], games.states_of(0).played[-1])
    got, _ = feed(out, games.env)
    assert set(got.state.phase) == {Phase.LEAD, Phase.FOLLOW, Phase.BOMB}
    rows = np.arange(len(got.action))
    fresh = ~got.state.played[rows, got.state.current_player].any(-1)
    assert np.array_equal(~got.call_known, fresh & (got.state.phase != Phase.BOMB))
    assert TICHU not in got.action


def test_passes_that_a_bomb_may_have_come_before_are_unknown(tmp_path):
    games = played("tichu")
    lines = [json.dumps(card_play(games, game, 1.0)) for game in range(GAMES)]
    (tmp_path / "play.jsonl").write_text("\n".join(lines))
    pairs = [
        pair
        for record in records.load(tmp_path / "play.jsonl")
        for pair in itertools.pairwise(record.rounds[0].moves)
    ]
    after_doubt = {b.split()[1] for a, b in pairs if a.endswith("pass ?")}
    assert "bomb" in after_doubt
    assert after_doubt <= {"bomb", "pass", "dragon"}


@needs_data
def test_the_human_logs_hold_eleven_games():
    got, tally = feed(DATA / "bsw", played("tichu").env)
    assert (tally.rounds, tally.damaged, tally.games) == (103, 2, 11)
    assert np.array_equal(np.unique(got.game), np.arange(11))
