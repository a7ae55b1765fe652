"""`--init` takes another game's agent, and `load_agent` does not."""

from dataclasses import replace

import jax
import numpy as np
import pytest

import tichujax
from tests.learn.stub import CONFIG
from tichujax import TichujaxError, learn
from tichujax.agents.loading import save_agent, weights_of
from tichujax.agents.policy import arrays_of, new_agent
from tichujax.learn.transfer import transfer


def small_agent(game):
    """An agent whose weights are all above 0, so that a copy can be told from a new array."""
    notes = {"network": "default", "hidden": [8, 4], "critic_hidden": [4]}
    shapes = jax.eval_shape(lambda: new_agent(notes, tichujax.make(game), 0))
    rng = np.random.default_rng(0)
    return jax.tree.map(lambda x: 1 + rng.random(x.shape, np.float32), shapes)


def test_what_fits_is_copied_and_the_report_says_which_was_which():
    source = small_agent("kuhn")
    agent, (_, copied, anew) = transfer(source, tichujax.make("leduc"))
    old, new = arrays_of(source), arrays_of(agent)
    fitting = [name for name in new if old[name].shape == new[name].shape]
    assert copied == f"  copied: {', '.join(fitting)}"
    assert anew == f"  started anew: {', '.join(name for name in new if name not in fitting)}"
    assert "trunk.layers.1.kernel" in copied
    assert "trunk.layers.0.kernel" in anew
    assert all(np.array_equal(old[name], new[name]) == (name in fitting) for name in new)


def test_another_network_takes_the_inner_layer_that_fits_it():
    source = small_agent("kuhn")
    config = learn.PPOConfig(game="doudizhu_simple", init=source, network="doudizhu")
    network = config.initial_agent().network
    assert (type(network).__name__, network.hidden) == ("DouDizhuNetwork", (8, 4))
    np.testing.assert_array_equal(
        *(x.trunk.layers[1].kernel[...] for x in (network, source.network))
    )


@pytest.mark.parametrize("game", ["threechu", "tientsin"])
def test_tichus_policy_fits_a_variant_whole_and_ignores_its_further_inputs(game):
    env, tichu = tichujax.make(game), tichujax.make("tichu")
    source = tichujax.load_agent("pretrained-small", tichu)
    agent, report = transfer("pretrained-small@tichu", env)
    assert all(name.startswith("critic.") for name in report[-1].split(": ")[1].split(", "))
    (start,), (stop,) = (x.shape_of(x.policy_view) for x in (tichu, env))
    old, new = (np.asarray(x.network.trunk.first.kernel[...]) for x in (source, agent))
    assert not new[start:stop].any()
    np.testing.assert_array_equal(np.delete(new, slice(start, stop), 0), old)
    with pytest.raises(TichujaxError, match=f"not for {game}"):
        tichujax.load_agent(weights_of("pretrained-small", tichu), env)


@pytest.mark.usefixtures("stub")
def test_a_run_says_what_it_copied_and_resumes_without_the_source(tmp_path, capsys):
    save_agent(small_agent("kuhn"), file := tmp_path / "kuhn.safetensors")
    learn.train(replace(CONFIG, init=str(file)), tmp_path / "run")
    assert "starting from an agent for kuhn\n  copied: " in capsys.readouterr().out
    file.unlink()
    learn.resume(tmp_path / "run")
    assert "starting from" not in capsys.readouterr().out


def test_a_network_that_plays_only_its_own_game_is_refused():
    with pytest.raises(TichujaxError, match="plays only DouDizhu"):
        transfer("pretrained@doudizhu", tichujax.make("kuhn"))
