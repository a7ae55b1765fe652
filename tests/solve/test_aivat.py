"""AIVAT is unbiased, and removes most of the variance."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests.commands import refusal
from tichujax import solve
from tichujax.cli import main
from tichujax.solve.building import tree_of
from tichujax.solve.scoring import estimates


def moments(game, strategies, seat, table):
    """The exact mean and deviation of a table over leaves and hands, with a strategy by seat."""
    tree, reach = game.tree, np.ones((2, *strategies[0].shape))
    for node in np.flatnonzero(tree.parent < np.arange(len(tree.parent))):
        reach[:, node], mover = reach[:, tree.parent[node]], tree.mover[tree.parent[node]]
        if mover >= 0:
            reach[mover, node] *= strategies[int(mover != seat)][node]
    probs = game.counts.reshape(game.joint_shape) * reach[0, :, :, None] * reach[1, :, None]
    probs, values = probs[tree.leaves] / len(game.hands), table[tree.leaves]
    mean = np.average(values[probs > 0], weights=probs[probs > 0])
    return mean, np.sqrt(np.average((values - mean)[probs > 0] ** 2, weights=probs[probs > 0]))


def results(game, seat):
    table, points = np.zeros(game.joint_shape), game.tree.points[seat]
    deals = game.counts.reshape(game.joint_shape)[game.tree.leaves] / len(game.hands)
    table[game.tree.leaves] = (points.swapaxes(1, 2) if seat else points) / deals.clip(1e-9)
    return table


@pytest.fixture(scope="module")
def strategies():
    game = tree_of("leduc")
    keeps_on = game.as_table(game.tree.legal) * [0, 1, 1]
    return {
        "equilibrium": solve.Solver("leduc").run(5000).strategy(),
        "rough": solve.Solver("leduc").run(3).strategy(),
        "call or raise": game.as_strategy(keeps_on / keeps_on.sum(1, keepdims=True)),
    }


@pytest.mark.parametrize("is_known", [True, False])
@pytest.mark.parametrize("seat", [0, 1])
def test_it_is_exactly_unbiased_in_leduc(strategies, seat, is_known):
    game, pair = tree_of("leduc"), (strategies["rough"], strategies["call or raise"])
    table = estimates(game, pair[0] if is_known else strategies["equilibrium"], seat, is_known)
    found, true = (moments(game, pair, seat, x) for x in (table, results(game, seat)))
    assert found[0] == pytest.approx(true[0], abs=1e-9)
    assert found[1] < true[1]


@pytest.mark.parametrize(("opponent", "most"), [("equilibrium", 0.01), ("call or raise", 1.5)])
def test_little_noise_is_left_in_leduc(strategies, opponent, most):
    game, pair = tree_of("leduc"), (strategies["equilibrium"], strategies[opponent])
    deviations = [moments(game, pair, s, estimates(game, pair[0], s, True))[1] for s in (0, 1)]
    assert np.sqrt(np.mean(np.square(deviations))) < most


def test_eval_finds_what_a_best_response_wins_from_few_deals(tmp_path, capsys):
    answer = solve.Solver("kuhn").run(2).agent()
    tichujax.agents.save_agent(answer, tmp_path / "a")
    tichujax.agents.save_agent(solve.best_response(answer, "kuhn"), tmp_path / "b")
    main(["eval", str(tmp_path / "a"), str(tmp_path / "b"), "--game", "kuhn", "--aivat", "--json"])
    score = json.loads(capsys.readouterr().out)["aivat"]
    lost = solve.exploitability(answer, "kuhn").exploitability
    assert score["mean"] == pytest.approx(-lost, abs=2 * score["ci95"])
    assert score["knows_strategy"]
    assert score["deviation"] < score["plain_deviation"] / 2


def test_another_game_is_refused(capsys):
    assert "not for tichu" in refusal(capsys, "eval", "random", "random", "--aivat")


@pytest.mark.slow
def test_in_holdem_like_agents_stay_level_with_less_noise():
    env = tichujax.make("holdem:stack=1000")

    class ByHighCard:
        def probabilities(self, state):
            high = state.hands[state.current_player].max() / 52
            liking = jnp.full(env.num_actions, high / 4).at[0].set(1 - high).at[1].set(1)
            return (legal := liking * env.legal_action_mask(state)) / legal.sum()

        def act(self, key, state):
            return jax.random.categorical(key, jnp.log(self.probabilities(state)))

    score = solve.aivat(env, ByHighCard(), ByHighCard(), deals=150)
    assert score.knows_strategy
    assert abs(score.mean) < 2 * score.ci95
    assert score.deviation < score.plain_deviation / 2
