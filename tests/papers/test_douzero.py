"""DouZero's encoding against its authors' own, its networks, and what its learner fits."""

import json
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests import playing
from tests.doudizhu_referees.compare import BATCH, choices, started
from tests.doudizhu_referees.programs import DouZero
from tichujax import TichujaxError, learn
from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import Architecture, policy_of, views_of
from tichujax.cli import main
from tichujax.learn.buffer import ReplayBuffer
from tichujax.papers.deltadou.learner import DeltaDouConfig
from tichujax.papers.douzero import encoding, experiment
from tichujax.papers.douzero.learner import DouZeroConfig, result, sample_by_role

GAME = tichujax.make("doudizhu_simple")
LOGGED = tichujax.WithHistory(GAME, encoding.MOVES)


@playing.quick_jit
@jax.vmap
def shown_and_stepped(state, action):
    moves = encoding.history_bits(LOGGED.history(state)[:, 1])
    shown = encoding.state_bits(state.inner), moves, encoding.action_bits(action)
    return shown, LOGGED.step(state, action)


def test_the_doudizhu_encoding_is_bit_for_bit_the_authors():
    get_obs = pytest.importorskip("douzero.env.env").get_obs
    rng, compared = np.random.default_rng(0), 0
    tables = [DouZero(rng) for _ in range(BATCH)]
    states = jax.vmap(LOGGED.begin)(started(GAME, [table.deal for table in tables]))
    while not states.terminated.all():
        actions, expected = np.zeros(BATCH, np.int32), {}
        listed = np.asarray(choices(GAME, states.inner)[0])
        for number in np.flatnonzero(~np.asarray(states.terminated)):
            names = {GAME.action_names[action] for action in listed[number] if action >= 0}
            table, seat = tables[number], tables[number].seat()
            theirs = get_obs(table.table.game_infoset)
            moves = list(map(table.name, theirs["legal_actions"]))
            place = rng.choice([i for i, move in enumerate(moves) if move in names])
            expected[number] = encoding.STATE_BITS[seat], theirs["x_batch"][place], theirs["z"]
            actions[number] = GAME.parse_action(moves[place])
            table.play(moves[place])
        (state, moves, action), states = jax.device_get(shown_and_stepped(states, actions))
        for number, (bits, inputs, history) in expected.items():
            np.testing.assert_array_equal([*state[number, :bits], *action[number]], inputs)
            np.testing.assert_array_equal(moves[number], history)
        compared += len(expected)
    assert compared > 2000
    assert not states.illegal.any()


def test_the_papers_size_has_the_papers_layers():
    network = jax.eval_shape(lambda: Architecture("douzero_paper", (1,)).build(LOGGED, nnx.Rngs(0)))
    lstm = 4 * 128 * (162 + 128 + 1)
    for role, inputs in zip(network.roles, (373, 484, 484), strict=True):
        dense = (inputs + 128 + 1) * 512 + 4 * 513 * 512 + 513
        assert sum(leaf.size for leaf in jax.tree.leaves(role)) == lstm + dense


def test_both_objectives_pay_every_role_alike():
    points, roles = jnp.array([8.0, -4.0, -2.0, 1.0]), jnp.array([0, 1, 0, 2])
    assert result(points, roles, "adp").tolist() == [4, -4, -1, 1]
    assert result(points, roles, "wp").tolist() == [1, -1, -1, 1]


def test_each_third_of_a_minibatch_is_one_roles():
    roles = np.random.default_rng(0).choice(3, (4, 64), p=[0.7, 0.2, 0.1])
    own, valid = jnp.ones(roles.shape, bool), np.arange(64) < 50
    memory = ReplayBuffer(tichujax.State(roles, None, None, None), None, own, None, None)
    places, _ = playing.quick_jit(lambda key: sample_by_role(key, memory, valid, (2, 12)))(
        jax.random.key(0)
    )
    assert (roles.ravel()[places] == np.repeat(range(3), 4)).all()
    assert (places % 64 < 50).all()


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"game": "doudizhu"}, "plays doudizhu_simple, not doudizhu"),
        ({"history": 14}, "give --history 15"),
        ({"hidden": (8,)}, "two or more hidden layers"),
        ({"network": "mlp"}, "must be douzero or douzero_paper"),
        ({"objective": "points"}, "objective"),
    ],
)
def test_other_settings_are_refused(settings, complaint, tmp_path):
    with pytest.raises(TichujaxError, match=complaint):
        learn.train(DouZeroConfig(num_envs=4, **settings), tmp_path, quiet=True)


@pytest.mark.slow
def test_doudizhu_decisions_are_scored_by_their_own_roles_network():
    network = Architecture("douzero:lstm=2", (4, 4)).build(LOGGED, nnx.Rngs(0))
    for role, own in enumerate(network.roles):
        own.rest.head.kernel[...] = jnp.zeros((4, 1))
        own.rest.head.bias[...] = jnp.full(1, role + 1.0)
    states = playing.some(playing.moves(GAME)[0], 32)

    def logits(network):
        views = views_of(network, LOGGED, jax.vmap(LOGGED.begin)(states))
        return policy_of(network, LOGGED, views).options()

    actions, scores = playing.quick_jit(logits)(network)
    assert set(states.current_player) == {0, 1, 2}
    assert (scores == states.current_player[:, None] + 1)[actions >= 0].all()


def interrupt(monkeypatch, name, call):
    """Press Ctrl-C at that call of the experiment's function, and return all calls' arguments."""
    real, calls = getattr(experiment, name), []

    def spy(*args, **options):
        calls.append(args)
        if len(calls) == call:
            raise KeyboardInterrupt
        return real(*args, **options)

    monkeypatch.setattr(experiment, name, spy)
    return calls


@pytest.mark.slow
def test_the_doudizhu_paper_replaces_old_runs_and_plays_its_matches_across_stops(
    tmp_path, monkeypatch, capsys
):
    """Everything is really trained and played. Only the sizes that have no flag are made small."""
    small = {"num_envs": 4, "rollout_length": 2, "minibatch_size": 6}
    douzero = partial(DouZeroConfig, hidden=(4, 4), critic_hidden=(4,), **small)
    monkeypatch.setattr(experiment, "DouZeroConfig", douzero)
    monkeypatch.setattr(experiment, "DeltaDouConfig", partial(DeltaDouConfig, pool=0, **small))
    monkeypatch.setattr(experiment, "_BATCH", 2)
    old = douzero(objective="wp", total_steps=8, evals=0, seed=1)
    learn.train(old, tmp_path / "douzero-wp", quiet=True)

    interrupt(monkeypatch, "train", call=2)  # The old run is about to be replaced.
    batches = interrupt(monkeypatch, "play", call=2)  # The first match is half played.
    flags = "--douzero-steps 8 --deltadou-steps 8 --simulations 2 --deals 4 --search-deals 2"
    command = ["doudizhu-paper", "--out", str(tmp_path)]
    for more in (f"--overwrite {flags}", "--resume"):
        with pytest.raises(SystemExit, match="130"):
            main([*command, *more.split()])
    main([*command, "--resume"])
    assert json.loads((tmp_path / "douzero-wp/config.json").read_bytes())["seed"] == 0
    assert [batch[-1] for batch in batches[:4]] == [1, 2, 2, 1]

    lines = (tmp_path / "tables.md").read_text(encoding="utf-8").splitlines()
    assert lines[0] in capsys.readouterr().out
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if "|" in line]
    table = {name: cells for name, *cells in rows}
    assert table["DouZero for WP"][1] == "4"
    assert table["what both add, against rule"][0] == "2"
    adp = {name: float(table[name][3].split()[4]) for name in ("DouZero for ADP", "PPO")}
    assert adp["DouZero for ADP"] < 0 < adp["PPO"]  # Only a trained agent beats the rule agent.
