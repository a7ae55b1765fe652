"""Wherever an agent with memory plays, it keeps a memory for each seat, or it is refused."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests.recall import PERFECT, RECALL, SEATS, TURNS, WRONG, Drawn
from tichujax import TichujaxError, adapters, arena, learn, solve
from tichujax.agents.flax import nnx
from tichujax.arena.duplicate import evaluate, play
from tichujax.arena.positions import positions
from tichujax.arena.timing.speed import thinking_time
from tichujax.core.history import with_history
from tichujax.learn.evaluation import Pairing, WithPartner, traced_scores
from tichujax.play import Table
from tichujax.play.opinion import opinion_of
from tichujax.play.par import Par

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
        (lambda memory: 0, "must return a pair"),
        (lambda memory: (0, memory + 0.5), r"like the one it got, int32\[\], not float32\[\]"),
        (lambda memory: (0, [memory]), "like the one it got"),
        (lambda memory: (0.0, memory), "one integer"),
    ],
)
def test_a_wrong_answer_is_named(answer, cause):
    agent = Drawn()
    agent.act = lambda key, state, memory: answer(memory)
    with pytest.raises(TichujaxError, match=cause):
        evaluate(RECALL, agent, RANDOM, 8)


class Peeks(Drawn):
    """Notes the next seat's coin, but never lets that change a move in the same turn."""

    def act(self, key, state, memory):
        action, _ = super().act(key, state, memory)
        return action, state.coins[(state.current_player + 1) % SEATS]


class PeeksLater(Drawn):
    """Reads the next seat's coin, but only with a memory that no fresh one is like."""

    def act(self, key, state, memory):
        coin = state.coins[(state.current_player + 1) % SEATS]
        return jnp.where(memory > 2, coin, 0), memory + 1


def test_the_benchmark_carries_memory_and_finds_a_cheat_in_it():
    assert arena.benchmark(RECALL, PERFECT, deals=16).method.ladder["random"].result.mean == 1
    with pytest.raises(TichujaxError, match=r"refused as a cheat.* its memory changed"):
        arena.benchmark(RECALL, Peeks(), deals=16)
    with pytest.raises(TichujaxError, match=r"refused as a cheat.* its move changed"):
        arena.benchmark(RECALL, PeeksLater(), deals=16)


def test_transitions_and_positions_are_from_play_with_memory():
    steps = learn.collect_transitions(RECALL, [PERFECT, WRONG, WRONG, PERFECT], games=8)
    assert steps.rewards.sum(0).tolist() == [8, -8, -8, 8]
    states = positions(RECALL, PERFECT, jax.random.key(0), games=64)
    assert set(states.rewards.sum(-1).ravel().tolist()) == {0, 1}


def test_the_gymnasium_adapter_carries_the_others_memories():

    env = adapters.gymnasium_env(RECALL, seat=0, others=[PERFECT, PERFECT, WRONG])
    for seed in range(8):
        env.reset(seed=seed)
        ends = [env.step(0)[2] for _ in range(TURNS)]
        assert ends == [False] * (TURNS - 1) + [True]
        assert env._outcome.rewards[1:].tolist() == [1, 1, -1]


@pytest.mark.parametrize("history", [0, 2])
def test_at_the_table_memory_survives_an_undo_and_a_reopened_record(history):
    env = with_history(RECALL, history)
    for seed in range(3):
        table = Table(env, PERFECT, seed=seed)
        for _ in range(3):
            table.play("#1")
        table.undo().undo().play("#1")
        reopened = Table.resume(table.record, PERFECT)
        for game in (table, reopened):
            while game.moves:
                game.play("#1")
            assert game._game.returns[1:].tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    "use",
    [
        lambda: tichujax.agents.with_search(PERFECT, RECALL),
        lambda: tichujax.agents.with_search(RANDOM, RECALL, playout_policy=PERFECT),
        lambda: solve.exploitability(Drawn(), "kuhn"),
        lambda: opinion_of(PERFECT, RECALL, None),
        lambda: Par(RECALL, PERFECT),
        lambda: thinking_time(RECALL, PERFECT),
        lambda: learn.BCConfig(game=RECALL, agent="tests.recall:PERFECT").learner(),
        lambda: learn.DistillConfig(game=RECALL, agent=PERFECT).learner(),
    ],
)
def test_where_memory_cannot_be_carried_it_is_refused(use):
    with pytest.raises(TichujaxError, match=r"^.* cannot use an agent with memory$"):
        use()
