"""PPO with a recurrent network, on a game that cannot be won without memory."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from safetensors.numpy import load_file

import tichujax
from tests.recall import RECALL, SEATS, TURNS
from tichujax import TichujaxError, arena, learn
from tichujax.agents.flax import nnx
from tichujax.agents.memory import has_memory
from tichujax.agents.networks.contract import check_network
from tichujax.agents.networks.examples import RecurrentLSTM
from tichujax.core.registry import GAMES
from tichujax.learn import buffer, ppo, recurrent

KEY = jax.random.key(0)
RANDOM = tichujax.load_agent("random", RECALL)
SMALL = {"game": "recall", "hidden": (16,), "critic_hidden": (16,), "evals": 0}
SMALL |= {"num_envs": 32, "rollout_length": 24, "minibatch_size": 192, "total_steps": 60_000}
LSTM = SMALL | {"network": "lstm:width=8"}


@pytest.fixture(autouse=True)
def _recall(monkeypatch):
    monkeypatch.setitem(GAMES.entries, "recall", "tests.recall:Recall")


def test_ppo_learns_to_remember_and_resumes_bit_for_bit(tmp_path):
    config = learn.PPOConfig(**LSTM)
    whole = learn.train(config, tmp_path / "whole", quiet=True)
    loaded = tichujax.load_agent(whole.folder, RECALL)
    assert jax.tree.all(jax.tree.map(np.array_equal, loaded, whole.agent))
    assert arena.evaluate(RECALL, loaded, RANDOM, 256).mean == 1

    # It stops within an episode, so the checkpoint has to hold the seats' memories.
    run = learn.train(config, tmp_path / "run", quiet=True, callback=lambda *_: True)
    assert load_file(run.folder / "checkpoint.safetensors")["runner.env_state.games.moves"].all()
    learn.resume(run.folder, quiet=True)
    found, expected = (load_file(r.folder / "checkpoint.safetensors") for r in (run, whole))
    assert jax.tree.all(jax.tree.map(np.array_equal, found, expected))

    with pytest.raises(TichujaxError, match="is recurrent, so only PPO can train it"):
        learn.DQNConfig(game="recall", init=whole.folder).settled()
    with pytest.raises(TichujaxError, match="is recurrent, and was given no memory"):
        loaded.act(KEY, RECALL.reset(KEY))


def test_without_memory_the_same_run_learns_nothing():
    agent = learn.make_train(learn.PPOConfig(**SMALL, network="mlp"))(0).agent
    assert not has_memory(agent)
    result = arena.evaluate(RECALL, agent, RANDOM, 256)
    assert abs(result.mean) < result.ci95 * 1.5 < 0.15


def test_a_minibatch_has_the_rollouts_memories_and_gradients_reach_back_within_an_episode():
    config = learn.PPOConfig(**LSTM)
    learner = config.learner()
    runner = learner.start(None, learner.architecture).runner
    params, length, games = runner.train_state.params, config.rollout_length, config.num_envs
    rollout = jax.jit(
        lambda state, keys: ppo.rollout(config, learner.selfplay, params, state, keys)
    )
    start, _ = rollout(runner.env_state, jax.random.split(KEY, (length, 2)))
    _, traj = rollout(start, jax.random.split(jax.random.key(1), (length, 2)))
    index = recurrent.sample_games(KEY, jnp.ones((length, games), int), (1, 2 * length))[0][0]

    def replayed(inputs):
        obs = traj.obs._replace(inputs=inputs)
        return recurrent.replay(params.policy, start, obs, traj.step, index).memory[0]

    played = buffer.take(traj.obs.memory[0], index)
    np.testing.assert_allclose(jax.jit(replayed)(traj.obs.inputs), played, atol=1e-6)

    # A seat's memory is blank at its first move of an episode, and at no other.
    turn = np.asarray(traj.obs.inputs[..., 2:].argmax(-1))
    assert ((np.asarray(traj.obs.memory[0]) == 0).all(-1) == (turn == 0)).all()

    # The memory at a seat's last move depends on its own earlier choices in that episode alone.
    game, seat = int(index[0]), np.asarray(traj.step.player)[:, int(index[0])]
    first = np.flatnonzero((turn[:, game] == 0) & (seat == SEATS - 1))[0]
    last = (
        first + np.flatnonzero((turn[first:, game] == TURNS - 2) & (seat[first:] == SEATS - 1))[0]
    )
    grad = jax.jit(jax.grad(lambda x: replayed(x)[2 * last].sum()))(traj.obs.inputs)
    times, reached = np.nonzero(np.abs(grad).sum(-1))
    assert set(reached) == {game}
    assert turn[times, game].tolist() == [0, 2]  # The move between them is forced.
    assert set(seat[times]) == {SEATS - 1}


def test_games_are_drawn_whole_with_unbiased_weights():
    priorities = jnp.array([[2, 0, 8, 0], [0, 0, 6, 4], [2, 0, 0, 0]])
    values = jnp.arange(12.0)
    index, weight = recurrent.sample_games(KEY, priorities, (11, 6))
    by_time = index.reshape(11, 3, 2)
    assert (by_time == by_time[:, :1] + 4 * np.arange(3)[:, None]).all()
    assert (weight * values[index]).mean() == pytest.approx(values[priorities.ravel() > 0].mean())


def test_a_recurrent_network_gets_longer_rollouts_by_default():
    plain, long = learn.PPOConfig(), learn.PPOConfig(network="lstm").settled()
    assert (long.rollout_length, long.num_envs) == (8 * plain.rollout_length, plain.num_envs // 8)
    given = learn.PPOConfig(network="lstm", rollout_length=8)
    assert (given.rollout_length, given.num_envs) == (8, plain.num_envs)


@pytest.mark.parametrize(
    ("kind", "settings", "cause"),
    [
        *((kind, {}, "only PPO") for kind in ("DQN", "DMC", "NFSP", "BC", "Distill")),
        ("PPO", {"older_opponents": 0.2}, "--older-opponents keeps no memory"),
        ("PPO", {"magnet": 0.1}, "--magnet keeps no memory"),
        ("PPO", {"kl": 0.1, "init": "runs/a"}, "--kl keeps no memory"),
    ],
)
def test_what_cannot_train_a_recurrent_network_says_so(kind, settings, cause):
    with pytest.raises(TichujaxError, match=cause):
        getattr(learn, f"{kind}Config")(game="recall", network="lstm", **settings)


def test_a_network_that_drops_its_memory_is_refused():
    class Forgets(RecurrentLSTM):
        def __call__(self, features, memory):
            return super().__call__(features, memory)[0]

    network = jax.eval_shape(lambda: Forgets(RECALL, (8,), nnx.Rngs(0)))
    with pytest.raises(TichujaxError, match="__call__ must return a pair"):
        check_network(network, RECALL)
