"""What the poker systems share: the betting, blueprints, safe solving and the two measures."""

import jax
import numpy as np
import pytest

import tichujax
from tests.commands import run
from tichujax import TichujaxError, solve
from tichujax.games.holdem import parse_cards
from tichujax.games.holdem.state import CALLED, FOLDED
from tichujax.papers.poker.abstraction import ALL_IN, ActionAbstraction
from tichujax.papers.poker.blueprint import BlueprintAgent, deal
from tichujax.papers.poker.experiment import gain_over_blueprint
from tichujax.papers.poker.lbr import LocalBestResponse
from tichujax.papers.poker.libratus.agent import Libratus
from tichujax.papers.poker.libratus.experiment import missing_sizes, with_sizes
from tichujax.papers.poker.ranges import Line, RangeAgent, line_of
from tichujax.papers.poker.resolving import ResolvingAgent
from tichujax.papers.poker.training import BlueprintTrainer
from tichujax.papers.poker.variant import variant_of

LEDUC = variant_of(tichujax.make("nolimit_leduc"))
HOLDEM = variant_of(tichujax.make("holdem"))


@pytest.fixture(scope="module")
def trainer():
    return BlueprintTrainer(ActionAbstraction(LEDUC, ((1.0,),)), 1).run(40)


@pytest.mark.parametrize(
    "game",
    [
        "leduc:players=3",
        "holdem:players=3",
        pytest.param("kuhn:players=3", marks=pytest.mark.slow),
        pytest.param("nolimit_leduc:sizes=0.5+1", marks=pytest.mark.slow),
    ],
)
def test_the_betting_is_the_games_own(game):
    env, random, streets = tichujax.make(game), np.random.default_rng(0), set()
    variant, public = variant_of(env), jax.jit(variant_of(env).public)
    abstraction = ActionAbstraction(variant, most_raises=99)
    if not game.startswith(("holdem", "nolimit")):
        abstraction = ActionAbstraction(variant, ((1.0,),), most_raises=2)
    for number in range(60):
        state = env.reset(jax.random.key(number))
        while not state.terminated:
            seen = jax.device_get(public(state))
            line = line_of(variant, seen)
            assert line.bets.player == state.current_player
            assert set(abstraction.moves(line.bets)) <= set(seen.offers.tolist())
            liking = (seen.offers >= FOLDED) + 5.0 * (seen.offers == CALLED)
            state = env.step(state, np.int32(random.choice(len(liking), p=liking / liking.sum())))
            streets.add(line.bets.street)
        assert line_of(variant, jax.device_get(public(state))) is None
    assert len(streets) == variant.streets


def test_a_bet_between_two_sizes_is_read_by_the_pseudo_harmonic_mapping():
    flop = HOLDEM.start().after(CALLED).after(CALLED)
    half, pot = ALL_IN + 1, ALL_IN + 2
    chance = (1 - 0.75) * (1 + 0.5) / ((1 - 0.5) * (1 + 0.75))
    assert ActionAbstraction(HOLDEM).translations(flop.after(150)) == pytest.approx(
        {half: chance, pot: 1 - chance}
    )
    assert ActionAbstraction(HOLDEM).translations(flop.after(200)) == {pot: 1}
    assert ActionAbstraction(HOLDEM).translations(flop.after(19_900)) == {ALL_IN: 1}


def test_deals_follow_the_ranges_and_share_no_card():
    ranges = np.array([[1, 1, 0, 0, 0, 2], [1, 0, 0, 0, 0, 1.0]])
    hands, cards = deal(LEDUC, 2, (), ranges, [0, 1], 2**14, np.random.default_rng(0))
    pairs, counts = np.unique(hands, axis=0, return_counts=True)
    assert pairs.tolist() == [[0, 5], [1, 0], [1, 5], [5, 0]]
    assert counts / counts.sum() == pytest.approx([0.2, 0.2, 0.2, 0.4], abs=0.015)
    assert (cards.strengths >= 0).all()


def test_safe_solving_lowers_a_coarse_blueprints_exploitability(trainer):
    agent = Libratus(trainer.blueprint())
    blueprint_agent, solving = (
        solve.exploitability(x, LEDUC.env) for x in (agent.blueprint_agent, agent)
    )
    assert blueprint_agent.exact
    assert blueprint_agent.exploitability < 100
    assert all(
        np.add(solving.gains, solving.values)
        < np.add(blueprint_agent.gains, blueprint_agent.values) + 0.1
    )
    assert solving.exploitability < 0.8 * blueprint_agent.exploitability


def test_training_in_two_parts_is_the_same(trainer):
    again = BlueprintTrainer(trainer.layout.abstraction, 1).run(15).run(25)
    assert (again.sums == trainer.sums).all()


class Caller(ResolvingAgent):
    first_street = 0

    def has_solved(self, line):
        return line.bets.street == 1

    def strategy(self, line):
        return {CALLED: np.ones(6)}


@pytest.mark.slow
def test_the_gain_over_the_blueprint_is_the_true_score(trainer):
    agent = Caller(trainer.blueprint())
    found = np.array([gain_over_blueprint(agent, number, 0).sum() for number in range(120)])
    truth = solve.aivat(LEDUC.env, agent, agent.blueprint_agent, deals=400)
    margin = np.hypot(truth.ci95, 2 * found.std() / len(found) ** 0.5)
    assert truth.knows_strategy
    assert abs(found.mean() - truth.mean) < 1.5 * margin < abs(truth.mean)


@pytest.mark.slow
def test_the_self_improver_adds_the_opponents_size_and_keeps_what_was_learned():
    env = tichujax.make("nolimit_leduc:sizes=0.5+1")
    first = BlueprintTrainer(ActionAbstraction(variant_of(env), ((1.0,),)), 2).run(50)
    blueprint_agent = BlueprintAgent(first.blueprint())
    missing = missing_sizes(blueprint_agent, tichujax.load_agent("rule", env), 50, 0)
    assert sorted(missing[:, :2].tolist()) == [[0, 0.5], [1, 0.5]]
    wider = first.widened(with_sizes(first.layout.abstraction, missing))
    old, new = (
        x.strategy(Line.start(blueprint_agent.variant))
        for x in (blueprint_agent, BlueprintAgent(wider.blueprint()))
    )
    assert new[200] == pytest.approx(old[200], abs=0.02)
    assert not new[100].any()
    better = BlueprintAgent(wider.run(100).blueprint())
    after, before = (solve.exploitability(x, env).exploitability for x in (better, blueprint_agent))
    assert after < before


@pytest.mark.slow
def test_local_best_response_wins_the_blinds_from_always_folding(capsys):
    assert "+750 ± 0 mbb a hand" in run(capsys, "lbr", "always-fold", "--deals", "3")


def test_local_best_response_refuses_what_it_cannot_follow():
    with pytest.raises(TichujaxError, match="heads-up holdem, not nolimit_leduc"):
        LocalBestResponse(LEDUC.env, tichujax.load_agent("rule", LEDUC.env))
    with pytest.raises(TichujaxError, match="'call' is no raise"):
        LocalBestResponse(HOLDEM.env, tichujax.load_agent("rule", HOLDEM.env), ["call"])


def test_a_line_follows_exact_bets_and_unequal_stacks_but_not_side_pots():
    def line_after(env, stacks, *totals):
        hands = [parse_cards(hand) for hand in ("AsAh", "KsKh", "QsQh")][: env.players]
        state = env.start(hands, parse_cards("2c 7d 9c Jd 3h"), stacks)
        for total in totals:
            state = env.raise_to(state, total) if total else env.step(state, 1)
        return line_of(variant_of(env), jax.device_get(variant_of(env).public(state)))

    line = line_after(HOLDEM.env, [900, 5000], 237, 0, 0, 4000)
    assert (line.moves, len(line.board), line.bets.paid) == ((137, 0, 0, 663), 3, (237, 900))
    assert line_after(tichujax.make("holdem", players=3), [300, 5000, 5000], 1000, 0) is None


def test_an_agent_refuses_a_hand_that_it_cannot_follow():
    class Caller(RangeAgent):
        def strategy(self, line):
            return {CALLED: np.ones(1326)}

    env = tichujax.make("holdem", players=3)
    state = env.start(np.arange(6).reshape(3, 2), np.arange(6, 11), [300, 5000, 5000])
    agent, raised = Caller(variant_of(env)), env.raise_to(state, 1000)
    assert agent.probabilities(raised)[1] == agent.probabilities(env.step(raised, 8))[1] == 1
    with pytest.raises(TichujaxError, match="equal stacks"):
        agent.probabilities(env.step(raised, 1))


def test_with_equal_stacks_no_raise_follows_a_short_all_in():
    variant = variant_of(tichujax.make("holdem:players=3,stack=140"))
    limped_into_all_in = variant.start().after(CALLED).after(40).after(CALLED)
    assert set(ActionAbstraction(variant).moves(limped_into_all_in)) == {FOLDED, CALLED}
    env = tichujax.make("nolimit_leduc")
    state = env.reset(jax.random.key(0))
    for move in ("raise 1 pot", "raise 1 pot", "all-in"):  # by 200, 600 and 300
        state = env.step(state, env.parse_action(move))
    assert env.legal_action_mask(state).tolist() == [True, True, False, False]
