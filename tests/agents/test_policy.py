"""From scores to actions, and the shortcuts that games give to learners."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests import playing, tiny_game
from tichujax import learn
from tichujax.agents import save_agent
from tichujax.agents.networks.choices import Scores, ThreeChoices, offer_of
from tichujax.games.tichu import parse_hands

ENV = tichujax.make("tichu")
STRUCTURE = ENV.action_structure


def position(hand):
    return ENV.reset_after_exchange(parse_hands([hand, "RK GK", "GA", "B2"]), leader=0)


@pytest.mark.parametrize("game", playing.every_game())
def test_the_shortcuts_agree_with_the_mask(game):
    env = tichujax.make(game)
    found = playing.batched(
        lambda env, s: (env.legal_action_mask(s), env.legal_moves(s), env.forced_action(s))
    )
    mask, moves, forced = found(env, playing.some(playing.moves(env)[0], 2048))
    actions = env.action_structure.action_at
    np.testing.assert_array_equal(moves, (mask[:, actions] & (actions >= 0)).any(-1))
    assert (forced >= 0).any() == (mask.sum(1) == 1).any()  # poker always has a choice
    assert (mask[forced >= 0].sum(1) == 1).all()
    np.testing.assert_array_equal(mask[forced >= 0].argmax(1), forced[forced >= 0])


def test_a_network_agent_chooses_the_same_when_hidden_cards_are_dealt_anew():
    agent = tichujax.load_agent("pretrained", ENV)
    act = playing.batched(lambda _, state: agent.act(jax.random.key(0), state))
    states = playing.some(playing.moves(ENV)[0], 1024)
    imagined = playing.resample(ENV, states, states.current_player)
    assert playing.differing(states.hands, imagined.hands).mean() > 0.8
    np.testing.assert_array_equal(act(ENV, states), act(ENV, imagined))


def test_every_action_has_a_place_of_its_own():
    assert sorted(STRUCTURE.action_at[STRUCTURE.action_at >= 0]) == list(range(ENV.num_actions))


def test_actions_are_drawn_as_often_as_their_likelihood_says():
    state = position("R2 G3 B4 S5 R6 G6 B6 S9 R9 GJ Phoenix")
    random = np.random.default_rng(0).normal
    sizes = STRUCTURE.num_moves, STRUCTURE.num_variants
    scores = Scores(
        *(jnp.asarray(random(0, 0.7, n)) for n in sizes), jnp.array(-0.5), jnp.array(0.0)
    )
    mask = ENV.legal_action_mask(state)
    policy = ThreeChoices(STRUCTURE, scores, offer_of(ENV, state))
    legal = np.flatnonzero(mask)
    chances = np.exp(jax.jit(jax.vmap(policy.log_prob))(legal))
    np.testing.assert_allclose(jax.jit(lambda: policy.probs)()[legal], chances, rtol=1e-5)
    assert chances.sum() == pytest.approx(1, abs=1e-5)

    luck = jax.random.uniform(jax.random.key(0), (50_000, 3))
    luck = luck.at[:2].set(np.array([[1 - 2**-24, 0, 0], [1 - 2**-24] * 3]))  # the two ends
    drawn = jax.jit(jax.vmap(policy.choose))(luck)
    assert np.isin(drawn, legal).all()
    assert playing.is_even(np.bincount(drawn, minlength=len(mask))[legal], chances * len(luck))


@pytest.mark.parametrize(
    ("play", "expected"),
    [
        # plays left, low singles left, needs the Phoenix, breaks a bomb, goes out, unbeatable
        ("3 4 5 6 7", [-1, 0, 0, 0, 0, 0]),
        ("5", [3, 4, 0, 0, 0, 0]),
        ("9", [0, 0, 0, 1, 0, 0]),
        ("A", [-1, 0, 0, 0, 0, 1]),
        ("Phoenix", [0, 0, 0, 0, 0, 0]),
        ("A Phoenix(A)", [-1, 0, 1, 0, 0, 1]),
    ],
)
def test_what_a_move_does_to_the_hand(play, expected):
    features = ENV.move_view(position("R3 G4 B5 S6 R7 R9 G9 B9 S9 SA Phoenix"))
    move = STRUCTURE.move_of[ENV.parse_action(play)]
    assert [int(feature[move]) for feature in features] == expected


@pytest.mark.parametrize("own", [{}, {"discount": 0.5}, {"reward": lambda *x: -x[-1].rewards}])
def test_only_a_critic_of_the_games_points_is_read_as_points(own, tmp_path):
    env, file = tiny_game.Tiny(), tmp_path / "alone.safetensors"
    sizes = {"game": env, "num_envs": 8, "hidden": (4,)}
    learner = learn.PPOConfig(critic_hidden=(4,), **sizes, **own).settled().learner()
    blank = jax.eval_shape(lambda: learner.agent(learner.start(None, learner.architecture)))
    save_agent(jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), blank), file)

    agent, state = tichujax.load_agent(file, env), tiny_game.state_at(0, 0)
    assert (tichujax.load_agent(f"{file}+search", env).depth is None) == bool(own)
    if own:
        with pytest.raises(tichujax.TichujaxError, match="does not predict the game's points"):
            agent.value(state)
        with pytest.raises(tichujax.TichujaxError, match="a critic of the game's points"):
            tichujax.load_agent(f"{file}+tree", env)
    else:
        assert agent.value(state).tolist() == [0] * 4

    # The weights tell `init` what their critic predicts, without a run's folder around them.
    assert learn.PPOConfig(init=str(file), **sizes, **own).initial_critic() is not None
    assert (learn.PPOConfig(init=str(file), **sizes).initial_critic() is None) == bool(own)
