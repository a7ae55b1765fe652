"""Wherever an agent with memory plays, it keeps a memory for each seat, or it is refused."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests.recall import PERFECT, RECALL, SEATS, TURNS, WRONG, Drawn
from tichujax import TichujaxError, learn
from tichujax.agents.flax import nnx
from tichujax.arena.duplicate import evaluate, play
from tichujax.learn.evaluation import Pairing, WithPartner, traced_scores

RANDOM = tichujax.load_agent("random", RECALL)


class Heads:
    def choose(self, view):
        return 0


def last_moves(actions):
    return np.asarray(actions)[..., SEATS * (TURNS - 1) : SEATS * TURNS]


def test_each_seat_keeps_its_own_memory_in_the_arena():
    """The two agents differ only in an array, so the arena stacks them. Deals span two batches."""
    for games in play(RECALL, PERFECT, WRONG, 600, 0):
        assert (games.returns == np.where(games.seats, 1, -1)).all()


def test_memory_is_kept_beside_a_python_player():
    assert evaluate(RECALL, PERFECT, Heads(), 8, tables=4).mean == 1


def test_a_sides_seats_get_one_key_in_all_seatings_of_a_deal():
    (games,) = play(RECALL, [Drawn(), Drawn()], Drawn(), 64, 0)
    named = last_moves(games.actions)
    first, second = named[games.seats].reshape(64, 4), named[~games.seats].reshape(64, 4)
    assert (first == first[:, :1]).all()
    assert (second == second[:, :1]).all()
    assert 0.3 < first.mean() < 0.7
    assert 0.3 < (first == second).mean() < 0.7


def test_a_learner_and_its_partner_keep_their_memories_in_a_runs_evaluation():
    pairing = Pairing("x", WithPartner(PERFECT, PERFECT, RECALL), RANDOM)
    assert jax.jit(lambda: traced_scores(RECALL, pairing, 8))()["vs_x"] == 1


def test_frozen_agents_keep_a_memory_for_each_episode():
    config = learn.PPOConfig(game=RECALL, partner=PERFECT, opponent=Drawn(), num_envs=64)
    env = (learner := config.learner()).selfplay
    state = env.reset(jax.random.key(0), learner.architecture.build(RECALL, nnx.Rngs(0)), None)

    def step(state, keys):
        state, step = env.step(*keys, state, None, jnp.zeros(64, int))
        return state, (step, state.games.moves)

    steps, moves = jax.lax.scan(step, state, jax.random.split(jax.random.key(1), (90, 2)))[1]
    ends = np.flatnonzero(moves[:, 0] == 0)
    assert len(ends) == 5
    at_end = ends[:, None] + np.arange(-3, 1)  # [episodes, seats]
    paid, named = steps.outcome.rewards.sum(0), steps.action[at_end].transpose(0, 2, 1)
    assert (paid[env.frozen.seating == 1] == 5).all()
    opponents = named[:, env.frozen.seating == 2].reshape(5, 64, 2)
    assert (opponents[..., 0] == opponents[..., 1]).all()
    assert 0.3 < (opponents[1:] == opponents[:-1]).mean() < 0.7


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda memory: 0, r"must return \(action, memory\)"),
        (lambda memory: (0, memory + 0.5), r"like initial_memory's int32\[\], not float32\[\]"),
        (lambda memory: (0, [memory]), "like initial_memory's"),
        (lambda memory: (0.0, memory), "one integer"),
    ],
)
def test_a_wrong_answer_is_named(answer, cause):
    agent = Drawn()
    agent.act = lambda key, state, memory: answer(memory)
    with pytest.raises(TichujaxError, match=cause):
        evaluate(RECALL, agent, RANDOM, 8)
