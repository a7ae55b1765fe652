"""The adapters pass their libraries' own checks, and tell the truth about the game."""

import jax
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test

import tichujax
from tests import tiny_game
from tichujax import TichujaxError, adapters
from tichujax.adapters import gymnasium_env, pettingzoo_env

GAMES = tichujax.available_envs()
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")  # advice on Dict spaces


@pytest.mark.parametrize("game", GAMES)
def test_pettingzoo_accepts_every_game(game):
    api_test(pettingzoo_env(game), num_cycles=100)
    seed_test(lambda: pettingzoo_env(game), num_cycles=50)


@pytest.mark.parametrize("game", [g for g in GAMES if tichujax.make(g).family == g])
def test_gymnasium_accepts_a_game_of_every_family(game):
    check_env(gymnasium_env(game, seat=1))


def test_pettingzoo_pays_each_seat_its_points_and_shows_only_the_mover_a_mask():
    env = pettingzoo_env("tichu", render_mode="ansi")
    env.reset(seed=3)
    assert env.render() == tichujax.draw(env.game_state).text
    totals = dict.fromkeys(env.possible_agents, 0.0)
    for agent in env.agent_iter():
        seen, reward, over, *_ = env.last()
        totals[agent] += reward
        if not over:
            assert seen["action_mask"].dtype == np.int8
            assert [a for a in env.agents if env.observe(a)["action_mask"].any()] == [agent]
        env.step(None if over else env.game.rule_action(env.game_state))
    assert list(totals.values()) == env.game_state.rewards.tolist()
    assert any(totals.values())


def test_a_seed_fixes_the_deals_that_follow_and_they_differ():
    def hands(seed):
        env, found = pettingzoo_env("tichu"), []
        for given in (seed, None):
            env.reset(given)
            found.append(env.game_state.hands.tolist())
        return found

    assert hands(1) == hands(1) != hands(2)
    assert hands(1)[0] != hands(1)[1]


def test_one_seat_gets_the_rewards_of_the_moves_that_it_waits_for():
    game = tiny_game.Tiny()
    env = gymnasium_env(game, seat=1, others=[tiny_game.Perfect(game), "rule", "rule"])
    with pytest.raises(TichujaxError, match="before seat 1 has a turn"):
        env.reset(seed=0)  # the rule agent at seat 0 ends the game at once

    env = gymnasium_env(game, seat=1, others=tiny_game.Perfect(game))
    observation, _ = env.reset(seed=0)
    assert observation.tolist() == [0, 0, 1, 0, 0, 0]
    assert env.step(tiny_game.RIGHT)[1:4] == (-tiny_game.VALUE, True, False)
    assert env.step(tiny_game.RIGHT)[1:3] == (0, True)


def test_one_seat_plays_a_round_and_pays_for_an_illegal_move():
    env = gymnasium_env("tichu", seat=1, render_mode="ansi")
    (observation, info), over, total = env.reset(seed=5), False, 0.0
    assert env.render() == tichujax.draw(env.game_state, 1).text
    while not over:
        assert env.game_state.current_player == 1
        assert (observation == env.game.observe(env.game_state)).all()
        action = env.game.random_action(jax.random.key(0), env.game_state)
        assert info["action_mask"][action]
        observation, reward, over, _, info = env.step(action)
        total += reward
    assert total == env.game_state.rewards[1] != 0

    env.reset()
    _, reward, over, _, info = env.step(10**30)
    assert (reward, over, info["illegal"]) == (-env.game.illegal_penalty, True, True)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: gymnasium_env("skat"), "unknown game"),
        (lambda: gymnasium_env(seat=4), "a seat is"),
        (lambda: gymnasium_env(others=["rule"]), "one agent or 3"),
        (lambda: gymnasium_env(others=7), "not an agent"),
        (lambda: gymnasium_env().step(0), "call reset first"),
        (lambda: pettingzoo_env().step(0), "call reset first"),
        (lambda: pettingzoo_env(render_mode="rgb_array"), "render_mode must be"),
        (lambda: (env := pettingzoo_env(), env.reset(), env.step(None)), "one integer"),
    ],
)
def test_mistakes_are_named(mistake, cause):
    with pytest.raises(TichujaxError, match=cause):
        mistake()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(adapters, "find_spec", lambda name: None)
    with pytest.raises(TichujaxError, match=r"pip install .*\[pettingzoo\]"):
        pettingzoo_env()
