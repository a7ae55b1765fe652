"""Each learner finds the known answer of a tiny game, and credits the right side on the way."""

import dataclasses
import itertools
import json
import signal

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import safetensors.numpy

import tichujax
from tests import tiny_game
from tichujax import learn
from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import policy_of, views_of
from tichujax.agents.networks.critic import RETURN, of_seat
from tichujax.agents.networks.mlp import MLP
from tichujax.cli import main
from tichujax.compute.devices import WHOLE, Devices
from tichujax.learn import buffer, dqn, optim, ppo
from tichujax.learn.opponents import OlderPolicies
from tichujax.learn.runner import Carry
from tichujax.support import storage

SMALL = {
    "game": "tiny",
    "num_envs": 64,
    "minibatch_size": 128,
    "hidden": (32,),
    "critic_hidden": (32,),
    "total_steps": 150_000,
    "learning_rate": 0.03,
    "evals": 0,
}
CONFIGS = {
    "ppo": lambda **more: learn.PPOConfig(**SMALL | more),
    "dqn": lambda **more: learn.DQNConfig(memory=32, **SMALL | more),
    "dmc": lambda **more: learn.DMCConfig(memory=32, **SMALL | more),
}
SLOW = pytest.mark.slow
POSITIONS = list(itertools.product(range(4), range(2)))

pytestmark = pytest.mark.usefixtures("tiny")


def choices(agent):
    key = jax.random.key(0)
    return [int(agent.act(key, tiny_game.state_at(*position))) for position in POSITIONS]


def final_carry(run):
    learner = run.config.learner()
    path = run.folder / "checkpoint.safetensors"
    template = jax.eval_shape(lambda: learner.start(None, learner.architecture))
    return learner, storage.restore(template, storage.load_arrays(path, "checkpoint", 2)[0], path)


@pytest.mark.parametrize("name", CONFIGS)
def test_a_learner_solves_the_tiny_game(name, tmp_path):
    run = learn.train(CONFIGS[name](older_opponents=0.2), tmp_path, quiet=True)
    assert choices(run.agent) == [tiny_game.best_action(*position) for position in POSITIONS]

    # Seat 2 has only to name the coin. The saved critic knows who gains, if not quite how much.
    value = tichujax.load_agent(tmp_path, run.agent.env).value(tiny_game.state_at(3, 1))
    np.testing.assert_allclose(value, tiny_game.VALUE * tiny_game.TEAMS, atol=0.5)

    if name == "dqn":  # off-policy, so its values are those of perfect play, for every seat
        learner, carry = final_carry(run)
        network, critic = carry.runner.train_state.params
        states = jax.tree.map(
            lambda *x: jnp.stack(x), *(tiny_game.state_at(s, 1) for s in range(4))
        )
        for action, true_q in enumerate([(1, 1, 4, -2), (2, 2, 2, 2)]):
            policy = policy_of(network, learner.env, views_of(network, learner.env, states))
            advantage = run.config.advantage_scale * policy.advantage(jnp.full(4, action))
            q = dqn.duelling_q(learner.env, critic, states, advantage)[:, RETURN]
            q *= learner.env.reward_scale
            np.testing.assert_allclose(q, np.outer(true_q, tiny_game.TEAMS), atol=0.3)


@pytest.mark.parametrize("name", ["ppo", "dqn"])
def test_a_resumed_run_keeps_its_opponents_and_its_buffer(name, tmp_path):
    config = CONFIGS[name](older_opponents=0.2)
    whole = learn.train(config, tmp_path / "whole", quiet=True)

    def stop(metrics):
        if metrics["iteration"] == 40:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        learn.train(config, tmp_path / "broken", quiet=True, on_metrics=stop)
    seen = []
    resumed = learn.resume(tmp_path / "broken", quiet=True, on_metrics=seen.append)
    assert seen[0]["iteration"] == 41
    (_, expected), (_, found) = final_carry(whole), final_carry(resumed)
    assert jax.tree.all(jax.tree.map(np.array_equal, expected, found))
    assert len(np.unique(found.runner.env_state.older.trunk.layers[0].kernel[...], axis=0)) > 3


def test_a_loss_that_is_not_finite_keeps_sound_weights_and_gives_advice_that_works(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    config = CONFIGS["ppo"](num_envs=8, hidden=(8,), critic_hidden=(8,), total_steps=384)
    advice = "--init run, another --out and a lower --learning-rate"
    with pytest.raises(
        tichujax.TichujaxError, match=rf"diverged in iteration \d+: [^\n]*{advice}$"
    ):
        learn.train(dataclasses.replace(config, learning_rate=1e30), "run", quiet=True)

    checkpoint = safetensors.numpy.load_file("run/checkpoint.safetensors")
    assert all(np.isfinite(array).all() for array in checkpoint.values())
    kept = safetensors.numpy.load_file("run/weights.safetensors")["trunk.layers.0.kernel"]
    np.testing.assert_array_equal(
        kept, checkpoint["runner.train_state.params.policy.trunk.layers.0.kernel"]
    )
    assert 0 < np.abs(kept).max() < 10  # finite is not enough: one step at this rate is finite too
    agent = tichujax.load_agent("run", tichujax.make("tiny"))
    assert agent.probabilities(tiny_game.state_at(0, 0)).tolist() == pytest.approx([0.5, 0.5])
    assert len(learn.train(dataclasses.replace(config, init="run"), quiet=True).metrics) == 6


def test_a_clone_of_an_agent_plays_like_it_and_the_first_updates_keep_that(tmp_path):
    settings = {"game": "tiny", "hidden": (32,), "evals": 0, "games": 2000, "epochs": 4}
    clone = learn.train(learn.BCConfig(**settings), tmp_path / "clone", quiet=True)
    assert clone.metrics[-1]["accuracy"] == {"play": 1.0, "all": 1.0}
    with pytest.raises(tichujax.TichujaxError, match="no critic"):
        clone.agent.value(tiny_game.state_at(0, 0))

    # The rule agent always goes left, which a free learner soon unlearns.
    held = CONFIGS["ppo"](init=tmp_path / "clone", kl=100.0)
    start = learn.train(held, tmp_path / "held", quiet=True)
    assert choices(start.agent)[:4] == [tiny_game.LEFT] * 4
    frozen = [entry["init_kl"] < 1e-6 for entry in start.metrics]  # 9 updates, 2 an iteration
    assert frozen[:5] == [True] * 5
    assert not all(frozen)
    assert start.metrics[7]["value_loss"] < start.metrics[0]["value_loss"] / 2


@pytest.fixture(scope="module")
def first_stage(tmp_path_factory):
    config = CONFIGS["ppo"](game=tiny_game.Tiny(), older_opponents=0.2)
    return learn.train(
        config, tmp_path_factory.mktemp("first"), quiet=True, callback=lambda *_: True
    )


def same(a, b):
    leaves = list(map(jax.tree.leaves, (a, b)))
    return len(leaves[0]) == len(leaves[1]) and all(map(np.array_equal, *leaves))


@pytest.mark.parametrize(
    "kind",
    [learn.PPOConfig, *(pytest.param(k, marks=SLOW) for k in (learn.DQNConfig, learn.DMCConfig))],
)
def test_one_update_from_an_agent_moves_its_policy_and_resumes(kind, first_stage, tmp_path):
    sizes = {"game": "tiny", "num_envs": 16, "rollout_length": 32, "total_steps": 1, "evals": 0}
    run = learn.train(kind(init=first_stage.agent, **sizes), tmp_path, quiet=True)
    assert not same(run.agent.network, first_stage.agent.network)
    assert run.agent.critic.widths == (32,)
    assert same(learn.resume(tmp_path, quiet=True).agent, run.agent)
    with pytest.raises(tichujax.TichujaxError, match=r"give init=\.\.\. again"):
        learn.load_config(kind, tmp_path)


@pytest.mark.parametrize(
    ("kind", "changes", "keeps"),
    [
        (learn.PPOConfig, {}, True),
        (learn.PPOConfig, {"widen": 2, "critic_hidden": (32,)}, True),
        (learn.DQNConfig, {}, True),
        (learn.NFSPConfig, {"reservoir": 64}, True),
        (learn.PPOConfig, {"critic_hidden": (8,)}, False),
        (learn.PPOConfig, {"critic_hidden": (32,), "discount": 0.5}, False),
        (learn.PPOConfig, {"critic_hidden": (32,), "reward": lambda *x: -x[-1].rewards}, False),
    ],
)
def test_init_keeps_the_critic_where_it_fits(kind, changes, keeps, first_stage):
    learner = kind(game="tiny", init=first_stage.folder, num_envs=8, **changes).settled().learner()
    runner = learner.start(learner.initial_network(), learner.architecture).runner
    state = runner.response if kind is learn.NFSPConfig else runner.train_state
    assert same(state.params.critic, first_stage.agent.critic) == keeps
    if kind is not learn.PPOConfig:
        assert same(runner.target.critic, first_stage.agent.critic)


def test_a_critic_is_kept_for_the_match_but_not_in_another_network():
    def widths(init):
        config = learn.PPOConfig(game="tichu_match", win_match=True, init=init)
        return config.settled().critic_hidden

    assert (widths("pretrained-v2"), widths("pretrained-v1")) == ((256, 128), (128, 128))


@pytest.mark.parametrize("updates", [1, 15, 31, 32, 100, 610, 10_000])
def test_the_policy_is_frozen_for_a_small_share_of_any_run(updates):
    learner = CONFIGS["ppo"](init="run", total_steps=512 * updates).learner()
    rates = jax.vmap(lambda n: learner.schedule(Carry(None, n), 0.0).learning_rate)(
        np.arange(updates)
    )
    assert (rates.policy == 0).mean() <= 1 / 16
    assert rates.policy[-1] == rates.critic[-1] == pytest.approx(0.03)


def test_init_refuses_an_agent_that_is_no_network():
    with pytest.raises(tichujax.TichujaxError, match="a network"):
        learn.PPOConfig(game="tiny", init=tichujax.load_agent("rule", "tiny")).settled()


@pytest.mark.parametrize("game", tichujax.available_envs())
def test_a_variant_that_hides_something_is_not_trained_on_the_games_own_features(game):
    env = tichujax.make(game)
    blind = type("Blind", (type(env),), {"_observe": lambda self, state, seat: jnp.zeros(1)})
    assert learn.PPOConfig(game=env).settled().network == env.spec.network
    assert learn.PPOConfig(game=blind()).settled().network == "mlp"


def test_a_users_agent_is_cloned_and_the_same_command_resumes(tmp_path, capsys):
    teacher = "tests.tiny_game:Perfect"
    flags = f"--game tiny --hidden 32 --evals 0 --games 2000 --winners-only --agent {teacher}"
    command = ["train", "bc", "--out", str(tmp_path), *flags.split(), "--compare", teacher]
    main(command)
    main([*command, "--resume"])
    totals = [line for line in capsys.readouterr().out.splitlines() if line.startswith("all")]
    assert [line.split()[2:] for line in totals] == [["100.0%", "100.0%"]] * 2


@pytest.mark.slow
def test_the_thesis_comparison_runs_whole_and_then_has_nothing_left_to_train(tmp_path, capsys):
    flags = "--game tiny --total-steps 2000 --num-envs 16 --epochs 1 --deals 8 --evals 0"
    command = ["thesis", "--out", str(tmp_path), *flags.split()]
    main(command)
    tables = (tmp_path / "tables.md").read_text()
    assert tables in capsys.readouterr().out
    assert len((tmp_path / "scores.csv").read_text().splitlines()) == 1 + 6 * 5
    for name in ("dqn", "dqn-bc", "ppo", "ppo-bc"):
        config = json.loads((tmp_path / name / "config.json").read_text())
        assert (config["total_steps"], config["older_opponents"]) == (2000, 0.2)
        assert (config["init"] is not None) == name.endswith("bc")

    logged = [file.read_text() for file in sorted(tmp_path.glob("*/metrics.jsonl"))]
    main(command)
    assert [file.read_text() for file in sorted(tmp_path.glob("*/metrics.jsonl"))] == logged
    assert (tmp_path / "tables.md").read_text() == tables


def test_advantages_match_a_worked_example_across_an_episodes_end():
    # Seats 0, 1, 1 move and the first team wins 10; the next episode starts with seats 2, 3.
    movers = np.array([0, 1, 1, 2, 3])
    teams = np.array([1.0, -1.0, 1.0, -1.0])
    values = np.outer([2, 4, 6, -1, 3, 5], teams)  # the last is the state after the rollout
    rewards = np.outer([0, 0, 10, 0, 0], teams)
    ends = np.array([False, False, True, False, False])[:, None]

    values, never = jnp.asarray(values), np.zeros_like(ends)
    gae = ppo.compute_gae(rewards, ends, values[:-1], values[-1], never, 1.0, 0.5)
    # For the first team the one-step errors are 2, 2, 4 | 4, 2. Halving as they go back, they
    # add up to 2 + 1 + 1, 2 + 2, 4 | 4 + 1, 2. The other team sees the opposite.
    np.testing.assert_allclose(of_seat(gae, movers), [4, -4, -4, 5, -2])
    np.testing.assert_allclose(values[:-1] + gae, np.outer([6, 8, 10, 4, 5], teams))

    # With a discount of a half, the errors are 0, -1, 4 | 2.5, -0.5, and a quarter goes back.
    # The second move is ignored, so nothing goes back through it.
    ignored = np.array([False, True, False, False, False])[:, None]
    gae = ppo.compute_gae(rewards, ends, values[:-1], values[-1], ignored, 0.5, 0.5)
    np.testing.assert_allclose(gae[:, 0], [0, 0, 4, 2.375, -0.5])


def test_a_transition_stops_at_the_end_of_a_round_and_before_a_random_move():
    payoffs = jnp.broadcast_to(jnp.array([1.0, 2.0, 4.0])[:, None, None], (3, 3, 1, 1))
    ends = jnp.array([[0, 0, 0], [0, 1, 0], [0, 0, 0]], bool)[..., None, None]
    explored = jnp.array([[1, 0, 0], [0, 0, 0], [0, 0, 1]], bool)
    total, factor, length = dqn.n_step_return(payoffs, ends, explored, jnp.float32(0.5))
    assert total.ravel().tolist() == [1 + 2 / 2 + 4 / 4, 1 + 2 / 2, 1 + 2 / 2]
    assert factor.ravel().tolist() == [1 / 8, 0, 1 / 4]
    assert length.tolist() == [3, 3, 2]


def test_sampling_by_priority_is_unbiased_and_skips_older_opponents():
    sizes = jnp.abs(jax.random.normal(jax.random.key(0), (8, 4096)))
    usable = jnp.broadcast_to(jnp.arange(4096) < 3000, sizes.shape)
    priorities = usable * ppo.priorities(sizes, jnp.full_like(sizes, -1))
    picks, weights = buffer.sample(jax.random.key(1), priorities, (8, 1024))
    picked = sizes.ravel()[picks]
    assert usable.ravel()[picks].all()
    assert picked.mean() > 1.2 * sizes.mean()
    assert float((weights * picked).mean()) == pytest.approx(float(sizes[usable].mean()), rel=0.02)


def test_a_fifth_of_the_tables_have_an_older_team_drawn_evenly_from_the_past():
    opponents = OlderPolicies(tichujax.make("tichu"), num_envs=400, share=0.2)
    own = np.array([opponents.learner_moves(jnp.full(400, seat)) for seat in range(4)])
    assert own[:, :320].all()
    assert (own[:2, 320:] == own[2:, 320:]).all()
    assert (own[0, 320:] != own[1, 320:]).all()
    assert own[0, 320:].sum() == 40

    def ages(key):
        def see(pool, n):
            return opponents.refresh(jax.random.fold_in(key, n), pool, n, n), None

        return jax.lax.scan(see, opponents.init(jnp.int32(0)), jnp.arange(1, 11))[0]

    drawn = jax.vmap(ages)(jax.random.split(jax.random.key(0), 1000))
    np.testing.assert_allclose(np.bincount(drawn.ravel())[1:] / drawn.size, 0.1, atol=0.015)


def test_a_widened_network_scores_as_before():
    env = tichujax.make("tichu")
    narrow = tichujax.load_agent("pretrained-v3", env).network
    wide = learn.PPOConfig(init="pretrained-v3", widen=2).learner().initial_network()
    assert wide.hidden == tuple(2 * width for width in narrow.hidden)
    assert wide.trunk.layers[-1].kernel[...].any(0).all()
    inputs = np.random.default_rng(0).random((5, narrow.trunk.layers[0].in_features)), [1.0]
    for before, after in zip(narrow.scores(*inputs), wide.scores(*inputs), strict=True):
        np.testing.assert_allclose(before, after, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("cpu", [True, False])
def test_muon_is_optaxs_on_any_number_of_devices(cpu, monkeypatch):
    monkeypatch.setattr(optim, "on_cpu", lambda: cpu)
    network = MLP(5, (7, 3), 2, nnx.Rngs(0))
    gradients = jax.tree.map(lambda w: jnp.cos(jnp.arange(w.size).reshape(w.shape) ** 2), network)
    devices = Devices(jax.local_device_count())

    def twice(one):
        for scale in (1, -2):
            scaled = jax.tree.map(lambda g, s=scale: s * g, gradients)
            one = optim.apply_gradients(one, scaled, 1, devices)
        return one.params

    found = devices.jit(twice, (WHOLE,), WHOLE)(optim.train_state(network))
    for own, first, gradient in zip(found.layers, network.layers, gradients.layers, strict=True):
        expected, g = first.kernel[...], gradient.kernel[...]
        axes = optax.contrib.MuonDimensionNumbers()
        muon = optax.contrib.scale_by_muon(beta=0.9, weight_dimension_numbers=axes)
        state = muon.init(g)
        for scale in (1, -2):
            update, state = muon.update(scale * g, state)
            expected -= update
        np.testing.assert_allclose(own.kernel[...], expected, atol=1e-4)
