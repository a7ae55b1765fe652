"""Distillation of a search's action weights, and expert iteration."""

import numpy as np
import pytest

import tichujax
from tests import tiny_game
from tests.learn.test_learners import POSITIONS, SMALL, choices
from tichujax import TichujaxError, learn
from tichujax.learn.run.migrations import checkpoint_arrays

pytestmark = pytest.mark.usefixtures("tiny")


def test_expert_iteration_teaches_what_no_search_over_the_first_policy_finds(tmp_path):
    """Seat 0 goes right only because seat 2 will name the coin, which it has to learn first."""
    sizes = SMALL | {"total_steps": 20_000, "memory": 16}
    config = learn.DistillConfig(agent="self+search:samples=4,stages=1,depth=end", **sizes)
    agent = learn.train(config, tmp_path, quiet=True).agent
    assert choices(agent) == [tiny_game.best_action(*position) for position in POSITIONS]
    assert 0.5 < agent.value(tiny_game.state_at(3, 0))[2] < 2.5


def test_a_fixed_search_teaches_its_weights_and_not_only_its_move(tmp_path):
    """Seat 0 does not see the coin here, so each of its guesses is the better one half the time."""

    class Blind(tiny_game.Tiny):
        def resample(self, key, state, seat):
            return state.replace(coin=self.reset(key).coin)

    env = Blind()
    teacher = tichujax.agents.with_search(tichujax.load_agent("rule", env), env, caution=100)
    sizes = SMALL | {"game": env, "total_steps": 10_000, "memory": 16}
    agent = learn.train(learn.DistillConfig(agent=teacher, **sizes), tmp_path, quiet=True).agent
    np.testing.assert_allclose(agent.probabilities(tiny_game.state_at(0, 1)), 0.5, atol=0.1)
    assert agent.probabilities(tiny_game.state_at(2, 0))[tiny_game.RIGHT] > 0.9


def test_a_search_gets_smaller_default_sizes_and_self_needs_one(tmp_path):
    for agent, games in (("self+search", 128), ("rule+search", 128), ("rule", 2048)):
        config = learn.DistillConfig(game="tiny", agent=agent, total_steps=7).sized()
        assert (config.num_envs, config.total_steps) == (games, 7)
    with pytest.raises(TichujaxError, match=r"write self\+search"):
        learn.train(learn.DistillConfig(agent="self+sample", **SMALL), tmp_path, quiet=True)


def test_the_visit_counts_of_a_first_release_checkpoint_become_action_weights():
    old = {"local.1.action.counts": 1, "local.1.action.actions": 2}
    new = {"runner.buffer.action.weights": 1, "runner.buffer.action.actions": 2}
    assert checkpoint_arrays(old, 1) == new
