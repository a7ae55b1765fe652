"""The network `deep`, its shipped agents, and bfloat16 products."""

import json
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tichujax import TichujaxError, learn
from tichujax.agents.flax import nnx
from tichujax.agents.networks.deep import ResidualTrunk
from tichujax.agents.networks.precision import with_precision

REFERENCE = json.loads(Path(__file__).with_name("deep_reference.json").read_bytes())


def test_pretrained_plays_as_the_draft_that_it_was_trained_in():
    env = tichujax.make(REFERENCE["game"])
    agent, key = tichujax.load_agent("pretrained", env), jax.random.key(0)
    look = jax.jit(lambda agent, s: (agent.act(key, s), agent.probabilities(s), agent.value(s)))
    for game in REFERENCE["games"]:
        state = env.reset(jax.random.key(game["seed"]))
        for action, probability, value in game["moves"]:
            chosen, probabilities, values = jax.device_get(look(agent, state))
            assert chosen == action
            assert probabilities[action] == pytest.approx(probability, abs=2e-4)
            assert values[0] == pytest.approx(value, abs=0.1)
            state = env.step(state, action)


def test_the_small_agent_is_small_and_makes_the_large_ones_playouts():
    def size(agent):
        return sum(x.size for x in jax.tree.leaves(agent.network))

    small = tichujax.load_agent("pretrained-small", "tichu")
    assert size(small) <= 600_000
    assert size(tichujax.load_agent("pretrained+search", "tichu").playout_policy) == size(small)
    for name in ("pretrained-v3+search", "pretrained+search:playout_policy=own"):
        assert tichujax.load_agent(name, "tichu").playout_policy is None


def test_a_widened_deep_network_scores_as_before_and_its_new_channels_learn():
    narrow = tichujax.load_agent("pretrained-small", "tichu").network
    wide = learn.PPOConfig(init="pretrained-small", widen=2).learner().initial_network()
    inputs = (
        np.random.default_rng(0).random((5, narrow.trunk.first.in_features)),
        [np.ones((5, 213))] * 16,
    )
    for before, after in zip(narrow.scores(*inputs), wide.scores(*inputs), strict=True):
        np.testing.assert_allclose(before, after, atol=1e-2, rtol=1e-3)
    grads = jax.grad(lambda network: network.scores(*inputs).moves.sum())(wide)
    width = narrow.hidden[0]
    assert grads.trunk.layers[0].kernel[2 * width :, :width].any()


def test_deep_refuses_unequal_widths_and_another_kinds_weights():
    with pytest.raises(TichujaxError, match="equal widths, not 256 128"):
        ResidualTrunk(4, (256, 128), 2, nnx.Rngs(0))
    with pytest.raises(TichujaxError, match="has --network tactical, not deep"):
        learn.PPOConfig(init="pretrained-v3", network="deep").settled()


@pytest.mark.parametrize("mapped", [False, True])
def test_bfloat16_rounds_the_hidden_products_and_their_gradients_a_little(mapped):
    random = np.random.default_rng(0)
    exact = ResidualTrunk(48, (64,), 3, nnx.Rngs(0))
    exact = jax.tree.map(lambda w: jnp.float32(random.normal(size=w.shape) / 8), exact)
    rounded, x = with_precision(exact, "bfloat16"), jnp.float32(random.normal(size=(2, 256, 48)))

    def run(network):
        step = jax.value_and_grad(lambda network, x: (network(x) ** 2).mean())
        found = jax.jit(jax.vmap(step, (None, 0)) if mapped else step)(network, x)
        return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(found)])

    error = np.linalg.norm(run(rounded) - run(exact)) / np.linalg.norm(run(exact))
    assert 1e-5 < error < 0.05
    assert jax.tree.structure(with_precision(rounded, "float32")) == jax.tree.structure(exact)
