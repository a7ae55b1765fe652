"""Search finds the known answers of a tiny game, and never sees a hidden card."""

import itertools
import time
from dataclasses import dataclass, replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.scipy.special import ndtr

import tichujax
from tests import playing, tiny_game
from tests.commands import refusal
from tests.tiny_game import LEFT, RIGHT, TEAMS, state_at
from tichujax import TichujaxError
from tichujax.agents import with_search
from tichujax.agents.search import agent as searching
from tichujax.agents.search.playouts import Playout, run_playouts
from tichujax.cli import main
from tichujax.compute import ops
from tichujax.games.tichu.state import Phase

TINY = tiny_game.Tiny()
RULE = tichujax.load_agent("rule", TINY)  # always goes left
KEY = jax.random.key(0)


def moves(agent, *positions):
    states = jax.tree.map(lambda *x: jnp.stack(x), *(state_at(*at) for at in positions))
    return jax.vmap(agent.act, (None, 0))(KEY, states).tolist()


@pytest.mark.parametrize("cpu", [True, False])
def test_it_takes_the_best_reply_to_the_policy_that_plays_on(cpu, monkeypatch):
    monkeypatch.setattr(ops, "on_cpu", lambda: cpu)
    agent = with_search(RULE, TINY, samples=8 + cpu)
    assert moves(agent, (0, 0), (0, 1), (3, 0), (3, 1)) == [0, 1, 0, 1]
    # Seat 0 goes on, since the rule agent would pay it 4; seat 1 would rather not pay that.
    assert moves(agent, (1, 0), (2, 0), (2, 1)) == [RIGHT] * 3


def test_it_can_leave_the_opening_to_the_policy(monkeypatch):
    spec = replace(TINY.spec, in_opening=lambda state: state.stage == 1)
    monkeypatch.setattr(tiny_game.Tiny, "spec", spec)
    agent = with_search(RULE, TINY, opening=False)
    assert moves(agent, (1, 0), (2, 0)) == [LEFT, RIGHT]
    assert agent.action_weights(KEY, state_at(1, 0)).weights.tolist() == [1, 0]
    assert agent.weigh(KEY, state_at(1, 0), RIGHT).actions.tolist() == [LEFT, RIGHT]
    assert moves(with_search(RULE, TINY), (1, 0)) == [RIGHT]


def test_a_value_function_scores_what_a_shallow_search_leaves_open():
    def choice(worth):
        agent = with_search(RULE, TINY, depth=0, value=lambda state: jnp.asarray(worth * TEAMS))
        return moves(agent, (1, 0))

    # Going left takes a sure 1 and ends the game, so the value is not added to that.
    assert (choice(0.9), choice(1.1)) == ([LEFT], [RIGHT])


def test_a_gain_within_its_error_does_not_overrule_the_policy():
    def gamble(state):  # for seat 1, who cannot see the coin: 10 better or 6 worse than left
        return jnp.where(state.coin, 6, -10) * -TEAMS

    bold, careful = (
        with_search(RULE, TINY, samples=256, depth=0, value=gamble, caution=caution)
        for caution in (0, 20)
    )
    assert (moves(bold, (2, 0)), moves(careful, (2, 0))) == ([RIGHT], [LEFT])


def gamble(state):
    """Seat 1 cannot see the coin. Going left costs it 4; going right, nothing or 8."""
    return jnp.where(state.coin, 0, -8) * -TEAMS


def test_a_verdict_gives_points_with_errors_that_hold():
    agent = with_search(RULE, TINY, samples=64, depth=0, value=gamble)
    keys, state = jax.random.split(KEY, 400), state_at(2, 0)
    verdict = jax.vmap(agent.weigh, (0, None))(keys, state)
    assert (verdict.actions == np.array([LEFT, RIGHT])).all()
    assert (verdict.values[:, 0] == -4).all()
    np.testing.assert_allclose(verdict.gaps, verdict.values.max(1)[:, None] - verdict.values)
    np.testing.assert_allclose(verdict.errors[:, 1], 4 / 64**0.5, rtol=0.1)
    np.testing.assert_allclose(verdict.gap_errors.sum(1), verdict.errors[:, 1], rtol=1e-4)
    assert verdict.values[:, 1].std() == pytest.approx(4 / 64**0.5, rel=0.15)
    better = ndtr((verdict.values[:, 1] + 4) / verdict.errors[:, 1])
    np.testing.assert_allclose(verdict.weights, np.stack([1 - better, better], 1), atol=0.03)
    assert (verdict.action == jax.vmap(agent.act, (0, None))(keys, state)).all()


def test_stages_go_on_only_while_the_choice_is_open():
    agent = with_search(RULE, TINY, samples=16, stages=5, depth=0, value=gamble)
    weigh = jax.vmap(agent.weigh, (0, None, None))
    keys = jax.random.split(KEY, 100)
    assert (weigh(keys, state_at(0, 1), -1).samples == 16).all()  # it sees the coin
    assert set(weigh(keys, state_at(2, 0), -1).samples[:, 1].tolist()) == {16, 32, 48, 64, 80}
    asked = weigh(keys, state_at(2, 0), RIGHT)
    assert (asked.samples == 80).all()
    assert asked.values[:, 1].std() == pytest.approx(4 / 80**0.5, rel=0.25)  # new deals each time


def test_an_accelerator_runs_every_stage_in_parts_and_finds_the_same(monkeypatch):
    agent = with_search(RULE, TINY, samples=16, stages=5, depth=0, value=gamble)
    keys, verdicts = jax.random.split(KEY, 40), []
    monkeypatch.setattr(ops, "_MOST_ROWS", 200)
    for cpu in True, False:
        for module in ops, searching:
            monkeypatch.setattr(module, "on_cpu", lambda cpu=cpu: cpu)
        weigh = jax.vmap(lambda key: agent._search(key, state_at(2, 0), jnp.int32(-1), 1))
        verdicts.append(jax.jit(weigh)(keys))
    assert len(set(verdicts[0].samples[:, 1].tolist())) > 2
    jax.tree.map(lambda *both: np.testing.assert_allclose(*both, atol=1e-4), *verdicts)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Doubter:
    """Goes left, but gives right this chance."""

    doubt: jax.Array

    def act(self, key, state):
        return RULE.act(key, state)

    def probabilities(self, state):
        return jnp.zeros(TINY.num_actions).at[LEFT].set(1 - self.doubt).at[RIGHT].set(self.doubt)


def test_only_moves_that_the_policy_rates_are_tried_also_by_a_batch_of_agents():
    agents = with_search(Doubter(jnp.array([0.01, 0.03])), TINY, min_probability=0.02)
    chosen = jax.vmap(lambda agent: agent.act(KEY, state_at(1, 0)))(agents)
    assert chosen.tolist() == [LEFT, RIGHT]


def test_a_move_that_is_asked_for_is_weighed_and_trust_holds_an_unlikely_one_back():
    agent, state = with_search(Doubter(jnp.float32(0.01)), TINY, trust=1), state_at(1, 0)
    alone, both = agent.weigh(KEY, state, -1), agent.weigh(KEY, state, RIGHT)
    assert (alone.actions.tolist(), alone.values.tolist()) == ([LEFT, -1], [1, 0])
    assert (both.actions.tolist(), both.values.tolist()) == ([LEFT, RIGHT], [1, 4])
    assert both.action == LEFT  # 3 points are less than log(99)


@pytest.mark.usefixtures("tiny")
def test_a_decision_is_the_same_alone_and_in_batches_of_batches():
    agent = with_search(RULE, TINY, samples=3, depth=0, value=gamble, caution=0)
    keys, state = jax.random.split(KEY, (4, 30)), state_at(2, 0)
    together = jax.vmap(jax.vmap(lambda key: agent.act(key, state)))(keys).ravel().tolist()
    assert together == [agent.act(key, state) for key in keys.ravel()]
    assert set(together) == {LEFT, RIGHT}


@pytest.mark.parametrize(
    "game",
    [
        game if game in ("tichu", "kuhn") else pytest.param(game, marks=pytest.mark.slow)
        for game in tichujax.available_envs()
        if tichujax.make(game).family == game
    ],
)
def test_its_moves_are_legal_its_own_and_the_same_whatever_the_hidden_cards(game):
    env = tichujax.make(game)
    agent = tichujax.load_agent("rule+search:samples=4,candidates=4", env)
    act = jax.jit(jax.vmap(agent.act, (None, 0)))
    states = playing.some(playing.moves(env)[0], playing.BATCH)
    resampled = playing.resample(env, states, states.current_player)
    chosen = np.asarray(act(KEY, states))
    np.testing.assert_array_equal(chosen, act(KEY, resampled))
    assert not playing.step(env, states, chosen).illegal.any()
    can_do_better = game != "kuhn"  # there the rule agent is a best response to itself
    assert (chosen != jax.vmap(env.rule_action)(states)).any() == can_do_better


@pytest.mark.usefixtures("tiny")
def test_the_command_gives_strength_against_time(capsys, monkeypatch):
    clock = itertools.chain([0.0], itertools.count(60, 0.002))  # a minute to compile, then 2 ms
    monkeypatch.setattr(time, "process_time", lambda: next(clock))
    main(["search", "rule", "--game", "tiny", "--samples", "8", "--deals", "64"])
    samples, milliseconds, points, *_, rounds = capsys.readouterr().out.splitlines()[-1].split()
    assert (samples, milliseconds, rounds) == ("8", "2.0", "128")
    # From seat 0 it is paid 4. From seat 1 it pays 1, and gets that back for half of the coins.
    assert float(points) == pytest.approx((4 - 0.5) / 2, abs=0.1)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("rule+search:samples=0", "samples must be a whole number from 1"),
        ("rule+search:samples=1.5", "samples must be a whole number"),
        ("rule+search:samples=many", "samples=many"),
        ("rule+search:samples=1000000", "at most 65,536"),
        ("rule+search:caution=nan", "caution must be"),
        ("rule+search:min_probability=2", "min_probability must be from 0 to 1"),
        ("rule+search:depth=2", "needs a value function"),
        ("rule+search:width=2", "width=2"),
        ("rule+search:opening=maybe", "opening=yes or no"),
        ("rule+search:belief=pretrained-v9", "no belief is shipped for tichu as pretrained-v9"),
        ("nobody+search", "unknown agent 'nobody'"),
    ],
)
def test_a_search_that_cannot_be_made_gets_one_line(name, cause, capsys):
    assert cause in refusal(capsys, "eval", name, "rule")


def test_a_value_of_the_wrong_shape_is_named():
    with pytest.raises(TichujaxError, match="for each seat"):
        with_search(RULE, TINY, depth=0, value=lambda state: 0.0).act(KEY, state_at(0, 0))


def test_an_accelerator_plays_as_far_after_the_gifts_that_it_takes_back(monkeypatch):
    env, lengths = tichujax.make("tichu"), []
    rule, state = tichujax.load_agent("rule", env), env.reset(KEY)
    while not (state.phase == Phase.EXCHANGE and state.current_player == 3):
        state = env.step(state, rule.act(KEY, state))
    playouts = jax.tree.map(
        lambda x: x[None], Playout(jnp.bool_(True), KEY, state, rule.act(KEY, state))
    )
    for cpu in True, False:
        monkeypatch.setattr(ops, "on_cpu", lambda cpu=cpu: cpu)
        run = partial(run_playouts, env=env, note=lambda n, *_: n + 1, blank=jnp.int32(0), depth=2)
        lengths += run(rule, playouts, value_fn=lambda state: state.rewards)[1].tolist()
    assert lengths == [9 + 3] * 2
