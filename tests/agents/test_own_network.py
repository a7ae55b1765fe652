"""A network of the user's own, in every learner, in files, in the arena and under search."""

import dataclasses
import itertools

import distrax
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests import tiny_game
from tests.tiny_game import Tiny
from tichujax import TichujaxError, WithHistory, arena, learn
from tichujax.agents import save_agent, with_search
from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import (
    Architecture,
    View,
    check_network,
    first_memory,
    labels_of,
    policy_of,
    view_of,
)
from tichujax.agents.networks.distributions import Masked
from tichujax.agents.networks.registry import look_up, register_network
from tichujax.agents.policy import NetworkAgent
from tichujax.support import storage

pytestmark = pytest.mark.usefixtures("tiny", "_networks")

KEY = jax.random.key(0)
SMALL = {"game": "tiny", "num_envs": 64, "minibatch_size": 128, "critic_hidden": (32,), "evals": 0}
SMALL |= {"total_steps": 100_000, "learning_rate": 0.05}


class Recurrent(nnx.Module):
    """It knows the stage only from the history, and its layer keeps a random key."""

    def __init__(self, env, rngs, width=8):
        self.rnn = nnx.RNN(nnx.GRUCell(2, width, rngs=rngs), rngs=rngs)
        self.players = nnx.Linear(width + 2, 16, rngs=rngs)
        self.critic = nnx.Linear(16, env.num_actions + 1, rngs=rngs)

    def encode(self, env, state):
        return {"coin": env.observe(state)[4:], "moves": (env.history(state) >= 0) * 1.0}

    def __call__(self, inputs):
        return self.outputs(inputs)[..., 1:]

    def outputs(self, inputs):
        moves = inputs["moves"]
        read = self.rnn(moves.reshape(-1, *moves.shape[-2:]))[:, -1].reshape(*moves.shape[:-2], -1)
        return self.critic(jax.nn.relu(self.players(jnp.concatenate([read, inputs["coin"]], -1))))

    def auxiliary_losses(self, inputs, output, hindsight):
        return {"guess_loss": (self.outputs(inputs)[..., 0] - hindsight.returns) ** 2}


class Categorical(nnx.Module):
    def __init__(self, env, rngs, sharpness=1.0):
        self.sharpness = sharpness
        self.first = nnx.Linear(6, 32, rngs=rngs)
        self.last = nnx.Linear(32, env.num_actions, rngs=rngs)

    def __call__(self, inputs):
        logits = self.last(jax.nn.relu(self.first(inputs)))
        return distrax.Softmax(logits, temperature=1 / self.sharpness)

    def optimiser_label(self, name):
        return {"first.kernel": "muon", "first.bias": "frozen"}.get(name, "adam")


@pytest.fixture
def _networks(registries):
    tichujax.register_network("recurrent", Recurrent)
    tichujax.register_network("categorical", f"{__name__}:Categorical")


def plays_perfectly(agent):
    env, step = agent.env, lambda state, action: agent.env.step(state, action)
    for coin, stage in itertools.product(range(2), range(4)):
        state = tiny_game.state_at(0, coin)
        state = env.begin(state) if isinstance(env, WithHistory) else state
        for earlier in range(stage):
            state = step(state, tiny_game.best_action(earlier, coin))
        if agent.act(KEY, state) != tiny_game.best_action(stage, coin):
            return False
    return True


def test_a_recurrent_network_trains_resumes_loads_and_plays_under_search(tmp_path):
    config = learn.PPOConfig(**SMALL, network="recurrent:width=4", history=3, older_opponents=0.2)
    run = learn.train(config, tmp_path, quiet=True)
    assert plays_perfectly(run.agent)
    assert run.metrics[-1]["guess_loss"] < run.metrics[0]["guess_loss"]

    env, rule = Tiny(), tichujax.load_agent("rule", Tiny())
    loaded = tichujax.load_agent(tmp_path, env)
    assert (type(loaded.network), loaded.env) == (Recurrent, WithHistory(env, 3))
    for same in (loaded, learn.resume(tmp_path, quiet=True).agent):
        assert all(map(np.array_equal, jax.tree.leaves(same), jax.tree.leaves(run.agent)))
    with pytest.raises(TichujaxError, match=r"WithHistory\(env, 3\)"):
        loaded.act(KEY, env.reset(KEY))
    # As seats 0 and 2 it gets 4; as 1 and 3 it loses 1, or nothing where the coin is missed.
    for agent in (loaded, with_search(loaded, env, samples=2)):
        assert arena.evaluate(env, agent, rule, 64).mean == pytest.approx(1.75, abs=0.1)

    later = learn.DQNConfig(game="tiny", init=tmp_path).settled()
    assert (later.network, later.history) == ("recurrent:width=4", 3)
    with pytest.raises(TichujaxError, match="--network recurrent:width=4, not gru"):
        learn.DQNConfig(game="tiny", init=tmp_path, network="gru").settled()


@pytest.mark.parametrize(
    "config",
    [
        lambda: learn.DQNConfig(**SMALL, memory=32, network="categorical"),
        pytest.param(
            lambda: learn.DMCConfig(
                **SMALL | {"learning_rate": 0.01}, memory=32, network="gru", history=3, hidden=(32,)
            ),
            marks=pytest.mark.slow,
        ),
    ],
    ids=["dqn", "dmc"],
)
def test_q_learners_train_other_networks_in_make_train(config):
    assert plays_perfectly(learn.make_train(config())(0).agent)


def test_a_transformer_clones_an_agent(tmp_path):
    teacher = {"agent": "tests.tiny_game:Perfect", "games": 1000, "evals": 0}
    config = learn.BCConfig(game=WithHistory(Tiny(), 3), network="transformer", **teacher)
    run = learn.train(dataclasses.replace(config, hidden=(16,)), tmp_path, quiet=True)
    assert run.metrics[-1]["accuracy"]["all"] == 1
    assert plays_perfectly(tichujax.load_agent(tmp_path, Tiny()))


@pytest.mark.parametrize("name", tichujax.agents.available_networks())
@pytest.mark.parametrize("batch", [(), (3,), (2, 3)])
def test_our_networks_take_any_batch_axes(name, batch):
    env = WithHistory(tichujax.make("doudizhu_simple") if name.startswith("dou") else Tiny(), 15)

    def probabilities():
        network = Architecture(name, (8, 8)).build(env, nnx.Rngs(0))
        view = view_of(network, env, env.reset(KEY), first_memory(network))
        view = jax.tree.map(lambda x: jnp.broadcast_to(x, (*batch, *x.shape)), view)
        policy = policy_of(network, env, view)
        return policy.probs, policy.log_prob(policy.sample(seed=KEY)), policy.entropy()

    shapes = [x.shape for x in jax.eval_shape(probabilities)]
    assert shapes == [(*batch, env.num_actions), batch, batch]


def test_masked_logits_agree_with_distrax():
    logits, others = np.random.default_rng(0).normal(size=(2, 300)).astype(np.float32)
    legal = np.arange(300) % 3 == 1
    ours, our_other = (Masked(x, jnp.asarray(x), legal, (1, 4)) for x in (logits, others))
    theirs, their_other = (distrax.Categorical(logits=x[legal]) for x in (logits, others))
    found = ours.entropy(), ours.kl_divergence(our_other), ours.log_prob(7)
    np.testing.assert_allclose(
        found, (theirs.entropy(), theirs.kl_divergence(their_other), theirs.log_prob(2)), rtol=1e-4
    )
    silent = 1 - theirs.probs[:2].sum()
    known = [ours.log_prob_of_known(jnp.int32(7), *flags) for flags in np.eye(2, dtype=bool)]
    np.testing.assert_allclose(np.exp(known), [silent, theirs.probs[2] / silent], rtol=1e-4)
    drawn = jax.jit(jax.vmap(lambda key: ours.sample(seed=key)))(jax.random.split(KEY, 20_000))
    counts = np.bincount(drawn, minlength=300)
    assert not counts[~legal].any()
    np.testing.assert_allclose(counts[legal] / 20_000, theirs.probs, atol=0.007)


def test_muon_goes_by_labels_and_not_by_names():
    def labels(network):
        return storage.named_leaves(labels_of(network))

    recurrent = labels(jax.eval_shape(lambda: Recurrent(Tiny(), nnx.Rngs(0))))
    assert {"players.kernel": "adam", "rnn.rngs.count": "frozen"}.items() <= recurrent.items()
    default = labels(tichujax.load_agent("pretrained", tichujax.make("wizard")).network)
    assert [n for n in default if default[n] == "muon"] == [
        f"trunk.layers.{i}.kernel" for i in "01"
    ]

    class Careless(Categorical):
        def optimiser_label(self, name):
            return "muon"

    with pytest.raises(TichujaxError, match=r"Careless labels first.bias\[32\] 'muon'"):
        labels(Careless(Tiny(), nnx.Rngs(0)))


def test_weights_load_only_into_the_very_network_that_they_are_for(tmp_path):
    env, file = Tiny(), tmp_path / "agent.safetensors"
    agent = NetworkAgent(Categorical(env, nnx.Rngs(3)), env)
    save_agent(agent, file)
    state = env.reset(KEY)
    assert (tichujax.load_agent(file, env).probabilities(state) == agent.probabilities(state)).all()

    arrays, notes = storage.load_arrays(file, "weights", 1)
    for changed, relabelled, cause in (
        (arrays, {"network": "tests.kuhn:Kuhn"}, "unknown network 'tests.kuhn'"),
        (arrays, {"network": "default", "hidden": [32]}, "which the network default needs"),
        (arrays | {"more": np.ones(1)}, {}, "holds more, for which the network categorical"),
        (arrays | {"last.bias": np.ones(3, np.float32)}, {}, r"no last.bias of float32\[2\]"),
    ):
        storage.save_arrays(file, "weights", 1, changed, notes | relabelled)
        with pytest.raises(TichujaxError, match=cause):
            tichujax.load_agent(file, env)


def test_an_agent_that_would_load_as_another_is_not_saved(tmp_path):
    class Unnamed(Categorical):
        pass

    for network, cause in (
        (Unnamed(Tiny(), nnx.Rngs(0)), "Unnamed has no name"),
        (Categorical(Tiny(), nnx.Rngs(0), sharpness=2.0), "plays differently"),
    ):
        with pytest.raises(TichujaxError, match=cause):
            save_agent(NetworkAgent(network, Tiny()), tmp_path / "agent.safetensors")
    assert not list(tmp_path.iterdir())


class Narrow(nnx.Module):
    def __init__(self, env, rngs):
        self.layer = nnx.Linear(6, 1, rngs=rngs)

    def __call__(self, inputs):
        return self.layer(inputs)


class EarlyLearner(Narrow):
    def encode(self, env, state):
        return self.layer(env.policy_view(state))


class OnlyBatches(Categorical):
    def __call__(self, inputs):
        return super().__call__(inputs.reshape(len(inputs), -1))


class Forgetful(Categorical):
    def encode(self, env, state):
        return env.history(state)


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        ("cnn", "unknown network 'cnn'; choose from default, mlp, lstm"),
        ("gru", "give --history"),
        ("gru:depth=2", "its options: width"),
        (Narrow, "a logit for each action"),
        (OnlyBatches, "without a batch axis"),
        (Forgetful, "keeps no history"),
    ],
)
def test_a_mistake_with_a_network_is_explained(network, cause, tmp_path):
    if isinstance(network, type):
        tichujax.register_network("mistaken", network)
    with pytest.raises(TichujaxError, match=cause):
        jax.eval_shape(learn.make_train(learn.PPOConfig(**SMALL, network=network)), 0)


def test_weights_that_could_not_learn_are_refused():
    with pytest.raises(TichujaxError, match=r"encode uses layer\.bias"):
        check_network(EarlyLearner(Tiny(), nnx.Rngs(0)), Tiny())


def test_dropout_is_off_and_a_categorical_is_masked():
    class Dropping(nnx.Module):
        def __init__(self, env, rngs):
            self.hidden = nnx.Dropout(0.9, rngs=rngs)

        def __call__(self, inputs):
            return distrax.Categorical(self.hidden(inputs))

    tichujax.register_network("dropping", Dropping)
    network = Architecture("dropping", ()).build(Tiny(), nnx.Rngs(0))
    view = View(jnp.log(jnp.array([1.0, 3.0, 4.0])), jnp.array([True, True, False]))
    np.testing.assert_allclose(policy_of(network, Tiny(), view).probs, [0.25, 0.75, 0], rtol=1e-5)


def test_a_distribution_that_plays_illegally_stops_the_run(tmp_path):
    @dataclasses.dataclass(frozen=True)
    class OnlyLeft(Tiny):
        def legal_action_mask(self, state):
            return jnp.array([True, False])

    config = learn.PPOConfig(**SMALL | {"game": OnlyLeft()}, network="categorical")
    with pytest.raises(TichujaxError, match="categorical chose illegal actions"):
        learn.train(config, tmp_path, quiet=True)


@pytest.mark.parametrize("name", ["lstm", "deep"])
def test_a_name_that_was_free_in_the_first_release_still_is(name, registries):
    register_network(name, Narrow)
    assert look_up(name, ())[0] is Narrow
