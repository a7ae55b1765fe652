"""The Doppelkopf paper's features, rewards and fit, and its command."""

import jax
import numpy as np
import pytest

import tichujax
from tests import playing
from tests.commands import refusal
from tests.games.test_doppelkopf import HEALTHY, after
from tests.papers.test_progress import stopped_and_resumed
from tichujax import records
from tichujax.arena.duplicate import play
from tichujax.cli import main
from tichujax.papers.doppelkopf import regression
from tichujax.papers.doppelkopf.agent import ENV, NAMES, LinearAgent, features

KEY = jax.random.key(0)
RULE = tichujax.load_agent("rule", regression.SIMPLE)


def card(name):
    return np.int32(ENV.parse_action(name))


def test_features_describe_the_position_after_the_card():
    state = after(f"{HEALTHY}, re, D9, CQ, kontra, H10")
    named = dict(zip(NAMES, jax.jit(features)(state, card("DA")).tolist(), strict=True))
    assert {name: value for name, value in named.items() if value} == {
        **{"hand: trumps": 11, "hand: jacks": 6, "hand: foxes": 1, "hand: void suits": 3},
        **{"unseen: trumps": 11, "unseen: Dullen": 1, "unseen: queens": 7, "unseen: jacks": 2},
        **{"unseen: plain aces": 6, "unseen: plain tens": 4},
        **{"trick: partner holds it": 1, "trick: foxes": 1, "constant": 1},
        **{"trick: card points": 24, "trick: card points, if either holds it": 24},
    }


@pytest.mark.parametrize(
    ("moves", "last", "rewards"),
    [
        ("HA, HK, H9", "DK", [-19, -19, -19, 19]),  # seat 2 cannot tell that 3 is its partner
        ("re, HA, no 90, HK, H9", "DK", [-19, -19, 19, 19]),
        ("CQ, D9, DQ", "DA", [47, 47, -47, -47]),  # a fox is caught
        ("D9, D9, H10", "DA", [-21, -21, 21, -21]),  # and here it is not
    ],
)
def test_a_trick_rewards_its_taker_and_a_partner_who_knows_it(moves, last, rewards):
    state = after(f"{HEALTHY}, {moves}")
    assert jax.jit(regression.trick_rewards)(state, card(last)).tolist() == rewards


def test_the_fit_is_that_of_least_squares_on_each_players_rewards_to_come():
    (batch,) = regression.self_play(RULE, KEY, 20)
    states, cards = playing.take((batch.states, batch.cards), slice(20))
    ends = playing.take((states, cards), (slice(None), slice(3, None, 4)))
    rewards = np.asarray(playing.quick_jit(jax.vmap(jax.vmap(regression.trick_rewards)))(*ends))
    inputs = np.asarray(playing.quick_jit(jax.vmap(jax.vmap(features)))(states, cards))
    targets = [
        sum(0.5**ahead * r for ahead, r in enumerate(rewards[game, number // 4 :, seat]))
        for (game, number), seat in np.ndenumerate(states.current_player)
    ]
    fit = regression.Regression(discount=0.5)
    fit.add([batch, batch])
    assert fit.examples == 2 * 20 * 48
    expected = np.linalg.lstsq(inputs.reshape(-1, len(NAMES)).astype(float), targets)[0]
    np.testing.assert_allclose(fit.agent().weights, expected, atol=1e-3)


def test_the_agent_plays_legally_and_the_same_whatever_the_hidden_cards():
    states = playing.some(playing.moves(ENV)[0], playing.BATCH)
    act = playing.quick_jit(
        jax.vmap(LinearAgent(jax.random.normal(KEY, (len(NAMES),))).act, (None, 0))
    )
    chosen = np.asarray(act(KEY, states))
    resampled = playing.resample(ENV, states, states.current_player)
    np.testing.assert_array_equal(chosen, act(KEY, resampled))
    assert not playing.step(ENV, states, chosen).illegal.any()


@pytest.mark.slow
def test_records_give_their_normal_games_and_count_the_rest(tmp_path, capsys):
    rule = tichujax.load_agent("rule", ENV)
    (played,) = play(ENV, rule, rule, deals=12, seed=0)
    saved = list(records.record_games(ENV, played.keys, played.actions))[::4]
    normal = [r for r in saved if all(move.endswith("healthy") for move in r.rounds[0].moves[:4])]
    records.save(path := tmp_path / "games.jsonl", saved)
    damaged = path.read_text().splitlines()[0].replace("3: ", "2: ")
    path.write_text(f"{path.read_text()}{damaged}\n")
    (batch,) = regression.recorded([str(path)], tally := records.Tally())
    assert (batch.size, tally.unfit, tally.damaged) == (len(normal), 12 - len(normal), 1)
    assert 0 < len(normal) < 12
    names = [move.split(": ")[1] for move in normal[-1].rounds[0].moves]
    assert list(map(ENV.action_name, batch.cards[batch.size - 1])) == [
        n for n in names if n.isupper()
    ]

    budget = "--batches 0 --deals 200 --ppo rule"
    main(["doppelkopf-paper", *budget.split(), "--data", str(path), "--out", str(tmp_path / "out")])
    printed = capsys.readouterr()
    assert f"using {len(normal)} recorded games" in printed.err
    assert f" {48 * len(normal)} |" in printed.out
    assert "PPO" not in printed.out


@pytest.mark.slow
def test_the_command_fits_an_agent_that_beats_random_and_loses_to_ppo(tmp_path, capsys):
    budget = "--rule-games 500 --batches 1 --batch-games 600 --deals 200"
    main(["doppelkopf-paper", *budget.split(), "--out", str(tmp_path)])
    text = capsys.readouterr().out
    stops = "batch 1 of 1", "PPO against linear"
    assert (
        stopped_and_resumed(capsys, "doppelkopf-paper", budget, tmp_path / "again", stops) == text
    )
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line]
    table = {name: cells for name, *cells in rows}
    assert table["after batch 1"][0] == f"{1100 * 48:,}"
    matches = [table[f"PPO against {name}"][0] for name in ("random", "linear", "rule")]
    for score in (table["after batch 1"][1], *matches):
        mean, interval = map(float, score.split("±"))
        assert mean > interval
    saved = tichujax.load_agent(tmp_path / "linear.safetensors", ENV)
    assert [f"{weight:+.2f}" for weight in saved.weights] == [table[name][-1] for name in NAMES]
    assert "already holds results" in refusal(capsys, "doppelkopf-paper", "--out", tmp_path)
    with pytest.raises(tichujax.TichujaxError, match="not for tichu"):
        tichujax.load_agent(tmp_path / "linear.safetensors", tichujax.make("tichu"))


def test_bad_flags_and_data_get_one_line(tmp_path, capsys):
    (empty := tmp_path / "empty.jsonl").touch()
    assert "--discount must be from 0 to 1" in refusal(capsys, "doppelkopf-paper", "--discount", 2)
    line = refusal(capsys, "doppelkopf-paper", "--data", empty, "--out", tmp_path / "out")
    assert "no normal game" in line
    assert "empty.jsonl: holds no round" in line
    assert not (tmp_path / "out").exists()
