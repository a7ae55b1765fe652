"""Games as arrays for offline learning."""

import jax
import numpy as np
import pytest
from safetensors.numpy import load_file

import tichujax
from tests import tiny_game
from tests.commands import refusal
from tichujax import TichujaxError, learn
from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import Architecture
from tichujax.agents.policy import NetworkAgent
from tichujax.cli import main

pytestmark = pytest.mark.usefixtures("tiny")


def test_rows_are_the_games_that_were_played_with_each_agents_own_chances():
    env = tichujax.make("tiny")
    network = Architecture("default", (4,)).build(env, nnx.Rngs(0))
    network.moves.bias[...] = np.log(np.float32([0.2, 0.8]))
    seats = [NetworkAgent(network, env, sample=True), "random", tiny_game.Perfect(env), "rule"]
    rows = learn.collect_transitions(env, seats, games=600, seed=1)

    assert rows.game[rows.terminated].tolist() == list(range(600))
    assert (np.diff(rows.game) == rows.terminated[:-1]).all()
    first = np.flatnonzero(np.diff(rows.game, prepend=-1))
    stages, coins = np.arange(len(rows.game)) - first[rows.game], rows.observation[first, 5]
    states = jax.vmap(lambda stage, coin: tiny_game.state_at(0, coin).replace(stage=stage))(
        stages.astype(np.int32), coins[rows.game]
    ).replace(current_player=tiny_game.MOVERS[stages].astype(np.int32))
    after = jax.vmap(env.step)(states, rows.action)
    np.testing.assert_array_equal(rows.seat, states.current_player)
    np.testing.assert_array_equal(rows.observation, jax.vmap(env.observe)(states))
    np.testing.assert_array_equal(rows.rewards, after.rewards)
    np.testing.assert_array_equal(rows.round_over, after.terminated)
    assert rows.mask.shape == (len(stages), 2)

    own, chances = rows.seat == 0, np.exp(rows.log_prob)
    np.testing.assert_allclose(chances[own], np.where(rows.action[own], 0.8, 0.2), rtol=1e-5)
    assert rows.action[own].mean() == pytest.approx(0.8, abs=0.04)
    np.testing.assert_allclose(chances[rows.seat == 1], 0.5)
    assert np.isnan(chances[rows.seat == 2]).all()


def test_the_command_writes_a_file_that_reads_back_and_spares_others(tmp_path, capsys):
    file = tmp_path / "new" / "games.safetensors"
    command = ["transitions", "rule", "--game", "tiny", "--games", "5", "--out"]
    main([*command, str(file)])
    assert "10 steps of 5 games" in capsys.readouterr().out
    rows = learn.collect_transitions("tiny", "rule", games=5)
    assert jax.tree.all(jax.tree.map(np.array_equal, learn.load_transitions(file), rows))
    assert load_file(file).keys() == set(rows._fields)
    assert not rows.log_prob.any()

    (other := tmp_path / "notes.txt").write_text("mine")
    assert "holds no transitions" in refusal(capsys, *command, other)
    assert other.read_text() == "mine"
    file.write_bytes(file.read_bytes()[:-1] + b"\x07")
    with pytest.raises(TichujaxError, match="damaged"):
        learn.load_transitions(file)


def test_what_cannot_be_collected_is_named(monkeypatch):
    with pytest.raises(TichujaxError, match="one for each, not 2"):
        learn.collect_transitions("tiny", ["rule", "rule"])
    with pytest.raises(TichujaxError, match="games must be"):
        learn.collect_transitions("tiny", "rule", 0)
    with pytest.raises(TichujaxError, match="GB of memory"):
        learn.collect_transitions("tiny", "rule", 2**31 - 1)
    monkeypatch.setattr(tiny_game.Perfect, "act", lambda self, key, state: 2)
    with pytest.raises(TichujaxError, match="seat 0 chose an illegal action"):
        learn.collect_transitions("tiny", "tests.tiny_game:Perfect", 5)
