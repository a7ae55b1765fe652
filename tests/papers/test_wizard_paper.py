"""The Wizard paper's parts, each against a plain reference, and its command."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests import playing
from tests.commands import refusal
from tests.papers.test_progress import stopped_and_resumed
from tichujax.arena.duplicate import play
from tichujax.cli import main
from tichujax.games.wizard import Phase
from tichujax.papers.wizard import agent, hands, outcomes, tricks
from tichujax.papers.wizard.estimators import ESTIMATORS, Logistic
from tichujax.papers.wizard.experiment import points_by_round
from tichujax.papers.wizard.report import ENTRANTS, Scores

ENV = tichujax.make("wizard")
KEY = jax.random.key(0)
NUMBERS = np.arange(1, 16)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_learns_from_one_example_at_a_time(name):
    inputs = np.random.default_rng(0).normal(0, 0.5, (4000, hands.NUM_BID_FEATURES))
    shares = 1 / (1 + np.exp(1 - 2 * inputs[:, 0] + inputs[:, 1]))

    @jax.jit
    def misses(inputs, shares):
        def learn(estimator, example):
            return estimator.learn(*example), estimator.predict(example[0]) - example[1]

        return jax.lax.scan(learn, ESTIMATORS[name].new(KEY, inputs.shape[1]), (inputs, shares))[1]

    assert np.mean(misses(inputs, shares)[-500:] ** 2) < 0.25 * shares.var()


def made_up_games(tricks_by_round_and_bid):
    """Hands that all look alike, and a rule agent that bids 1."""
    won = np.broadcast_to(tricks_by_round_and_bid, (1500, 15, 16)).astype(np.int8)
    features = np.zeros((*won.shape[:2], hands.NUM_BID_FEATURES), np.float32)
    return outcomes.Outcomes(features, np.ones(won.shape[:2], np.int8), won, None)


def bids_after(games, separate, rule_rounds=0):
    bidder = agent.new_bidder(Logistic, KEY, jnp.int32(rule_rounds))
    return agent.trained(bidder, games, separate).bids(games)[0].tolist()


def test_only_separate_estimators_tell_the_rounds_apart():
    games = made_up_games((NUMBERS * (NUMBERS % 5 == 0))[:, None])  # all tricks or none
    assert bids_after(games, separate=True) == [n * (n % 5 == 0) for n in NUMBERS]
    assert bids_after(games, separate=False) == pytest.approx(NUMBERS / 5, abs=0.7)


def test_a_mixed_bidder_learns_from_the_bids_that_the_rule_makes_for_it():
    games = made_up_games(NUMBERS[:, None] * (np.arange(16) == 1))  # only a bid of 1 takes tricks
    assert bids_after(games, separate=True, rule_rounds=6)[:6] == [1] * 6
    assert bids_after(games, separate=False, rule_rounds=14)[-1] >= 13


@pytest.mark.parametrize("name", ["MLP", "NGnet"])
def test_many_games_get_the_bids_that_each_gets_alone(name):
    chance, blank = np.random.default_rng(0), agent.new_bidder(ESTIMATORS[name], KEY, 0)
    estimators = jax.tree.map(lambda x: x + chance.uniform(0, 0.2, x.shape), blank.estimators)
    bidder = agent.Bidder(estimators, jnp.int32(0))
    features = chance.normal(0, 0.5, (800, 15, hands.NUM_BID_FEATURES)).astype(np.float32)
    games = outcomes.Outcomes(features, np.zeros((800, 15), np.int8), None, None)
    together, alone = jax.jit(agent.Bidder.bids)(bidder, games), jax.jit(agent.Bidder.bid)
    for game in range(0, 800, 50):
        assert together[game].tolist() == [
            alone(bidder, n, features[game, n - 1], 0) for n in NUMBERS
        ]


@cache
def card_play():
    states = playing.moves(ENV)[0]
    return playing.some(playing.take(states, states.phase == Phase.PLAY), playing.BATCH)


def test_a_card_is_expected_to_take_just_when_no_later_seat_will_beat_it():
    states, checked = card_play(), 0
    expected = np.asarray(jax.jit(jax.vmap(tricks.would_take))(states, states.hands))
    for row in range(playing.BATCH):
        state = playing.take(states, row)
        for card in ENV.deck.listed(state.hands[state.current_player]):
            assert expected[row, card] == takes_by_the_book(state, card)
            checked += 1
    assert checked > 300
    assert 0.1 < expected.mean() < 0.9


def takes_by_the_book(state, card):
    jester, wizard, trump = 52, 53, state.trump

    def beats(new, old):
        if old == wizard or new == jester:
            return False
        if new == wizard or old == jester:
            return True
        return new > old if new // 13 == old // 13 else new // 13 == trump

    if state.top >= 0 and not beats(card, state.top):
        return False
    led = card // 13 if state.led < 0 else state.led
    for seat in set(np.flatnonzero(state.trick < 0)) - {state.current_player}:
        hand = ENV.deck.listed(state.hands[seat])
        if any(other // 13 == led for other in hand if other < jester):
            hand = [other for other in hand if other // 13 == led or other >= jester]
        wants = state.tricks[seat] < state.bids[seat]
        if (any if wants else all)(beats(other, card) for other in hand):
            return False
    return True


@pytest.mark.parametrize("wish", [1, -1])
def test_the_trick_player_takes_or_ducks_as_its_evaluator_says(wish):
    def evaluator(positions):  # of the numbers after the hand, the first is the tricks needed
        return -wish * positions[:, hands.card_features(0).shape[1], None]

    states = playing.moves(ENV)[0]
    states = playing.some(playing.take(states, (states.trick >= 0).sum(1) == 3), playing.BATCH)
    act = jax.vmap(tricks.TrickPlayer(evaluator, 1).act, (None, 0))
    chosen = playing.quick_jit(act)(KEY, states).tolist()
    masks, choices = np.asarray(jax.vmap(ENV.legal_action_mask)(states)), 0
    for row, card in enumerate(chosen):
        state = playing.take(states, row)
        possible = {takes_by_the_book(state, other) for other in np.flatnonzero(masks[row])}
        assert takes_by_the_book(state, card) == (max if wish > 0 else min)(possible)
        choices += len(possible) == 2
    assert choices > 10


def untrained():
    evaluator = jax.tree.map(lambda x: jax.random.normal(KEY, x.shape), tricks.new_evaluator(KEY))
    bidder = agent.new_bidder(ESTIMATORS["NGnet"], KEY, jnp.int32(3))
    return agent.PaperAgent(bidder, tricks.TrickPlayer(evaluator, 2))


def test_the_agent_plays_legally_and_the_same_whatever_the_hidden_cards():
    states, act = playing.some(playing.moves(ENV)[0], playing.BATCH), untrained().act
    act = playing.quick_jit(jax.vmap(act, (None, 0)))
    chosen = np.asarray(act(KEY, states))
    resampled = playing.resample(ENV, states, states.current_player)
    np.testing.assert_array_equal(chosen, act(KEY, resampled))
    assert not playing.step(ENV, states, chosen).illegal.any()


def test_a_saved_agent_comes_back_for_its_own_game_only(tmp_path):
    agent.write(path := tmp_path / "agent.safetensors", saved := untrained())
    assert jax.tree.all(jax.tree.map(np.array_equal, tichujax.load_agent(path, ENV), saved))
    with pytest.raises(tichujax.TichujaxError, match="for wizard, not for wizard:players=5"):
        tichujax.load_agent(path, tichujax.make("wizard", players=5))


def test_ties_are_shared_and_a_deal_is_the_mean_of_its_seatings():
    points = np.full((4, 15, 4), -10)
    points[0, 0], points[1, 1] = [30, 30, 20, -10], [20, -10, -10, -10]
    scores = Scores.of(points)
    assert scores.wins.tolist() == [(1 / 2 + 1 + 1 / 4 + 1 / 4) / 4]
    assert scores.round_wins[0, :3].tolist() == [5 / 16, 7 / 16, 1 / 4]
    assert scores.exact_bids[0, :3].tolist() == [1 / 4, 1 / 4, 0]


@pytest.mark.slow
def test_looking_a_bid_up_gives_what_the_arena_plays(monkeypatch):
    monkeypatch.setattr(outcomes, "_ROUNDS_AT_ONCE", 64)
    outcomes._on_all_devices.cache_clear()
    rule = tichujax.load_agent("rule", ENV)
    (games,) = play(ENV, rule, rule, deals=4, seed=0)
    table = outcomes.outcomes(rule, games.keys, games.seats.argmax(1))
    game, number = np.indices(table.rule_bid.shape)
    np.testing.assert_array_equal(
        table.points[game, number, table.rule_bid], points_by_round(games)
    )
    bids = np.minimum(np.arange(16), NUMBERS[:, None])
    missed = np.abs(table.tricks - bids)
    np.testing.assert_array_equal(
        table.points[..., 0], np.where(missed, -10 * missed, 20 + 10 * bids)
    )


@pytest.mark.slow
@pytest.mark.optimised
def test_the_command_trains_tests_draws_and_saves_every_entrant(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(outcomes, "_ROUNDS_AT_ONCE", 256)  # A full batch would be mostly padding.
    budget = "--runs 2 --episodes 1 --games 60 --deals 8 --samples 2 --evaluator-rounds 4000"
    main(["wizard-paper", *budget.split(), "--out", str(tmp_path)])
    text = capsys.readouterr().out
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line]
    points = {row[0]: float(row[2].split()[0]) for row in rows[2:20]}
    assert list(points) == [*map(str, ENTRANTS), "rule bidding", "PPO"]
    assert min(points.values()) > 0  # an untrained one loses points
    assert min(score for name, score in points.items() if "SEP" not in name) > 10
    assert [row[0] for row in rows[-15:]] == list(map(str, NUMBERS))
    assert (tmp_path / "tables.md").read_text(encoding="utf-8").startswith(text)
    assert len(list(tmp_path.glob("*.png"))) == 3
    stops = ("run 2 of 2: episode 1",)
    assert stopped_and_resumed(capsys, "wizard-paper", budget, tmp_path / "again", stops) == text
    for file in (tmp_path / "agents").iterdir():
        assert file.read_bytes() == (tmp_path / "again" / "agents" / file.name).read_bytes()
    saved = tichujax.load_agent(tmp_path / "agents" / "mlp-tog-mixed.safetensors", ENV)
    assert saved.bidder.rule_rounds == 8
    assert "already holds results" in refusal(capsys, "wizard-paper", "--out", tmp_path)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--games 0", "error: --games must be from 1 to 1000000"),
        ("--samples 5000", "--samples must be from 1 to 1024"),
        ("--seed -1", "the seed must be"),
        ("--ppo nobody", "unknown agent 'nobody'"),
        (f"--out {__file__}/results", "is a file, not a folder"),
    ],
)
def test_bad_flags_get_one_line(flags, cause, capsys):
    assert cause in refusal(capsys, "wizard-paper", *flags.split(maxsplit=1))


def test_a_place_for_the_results_is_made_sure_of_first(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").touch()
    (tmp_path / "link").symlink_to("nowhere")
    assert "runs is a file" in refusal(capsys, "wizard-paper")
    assert "link is a file" in refusal(capsys, "wizard-paper", "--out", "link")
