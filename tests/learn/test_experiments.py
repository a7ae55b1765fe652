"""Frozen agents, best responses, own rewards, callbacks, and playing for the match."""

import dataclasses
import json
import sys
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from safetensors.numpy import load_file

import tichujax
from tests import tiny_game
from tests.commands import refusal
from tests.learn.test_learners import CONFIGS, POSITIONS, choices
from tichujax import TichujaxError, learn
from tichujax.agents.base import Objective
from tichujax.agents.networks.distributions import Masked
from tichujax.cli import main
from tichujax.learn.evaluation import EVAL_SEED
from tichujax.learn.opponents import FrozenAgents, seatings
from tichujax.learn.run.folder import RunFolder

pytestmark = pytest.mark.usefixtures("tiny")

KEY = jax.random.key(0)
PERFECT = "tests.tiny_game:Perfect"
SLOW = pytest.mark.slow


def tripled(env, before, action, after):
    return 3 * after.rewards


OWN = {"opponent": PERFECT, "partner": "rule", "reward": tripled, "discount": 0.5}


@pytest.mark.parametrize("name", ["ppo", *(pytest.param(n, marks=SLOW) for n in ("dqn", "dmc"))])
def test_a_learner_fits_its_partner_its_reward_and_its_discount(name, tmp_path):
    """The partner names the coin blindly, so seat 0 does best to take the sure 1."""
    run = learn.train(CONFIGS[name](**OWN, evals=1, eval_deals=64), tmp_path, quiet=True)
    for coin in range(2):
        assert run.agent.act(KEY, tiny_game.state_at(0, coin)) == coin
        assert run.agent.act(KEY, tiny_game.state_at(1, coin)) == tiny_game.LEFT
    raw = dataclasses.replace(run.agent, objective=Objective())  # `value` gives only points
    values = [raw.value(tiny_game.state_at(stage, 1))[0] for stage in range(2)]
    np.testing.assert_allclose(values, [0.5 * 3, 3], atol=0.35)
    assert run.metrics[-1]["vs_opponent"] == (1 - 2) / 2  # in the game's own points


def test_a_callback_stops_a_run_and_it_goes_on_as_if_unbroken(tmp_path):
    config, seen = CONFIGS["ppo"](**OWN, total_steps=20_000), []
    whole = learn.train(config, tmp_path / "whole", quiet=True)

    def watch(agent, metrics):
        seen.append(agent)
        return metrics["iteration"] == 3

    run = learn.train(config, tmp_path / "run", quiet=True, callback=watch)
    assert len(run.metrics) == len(seen) == 3
    saved = tichujax.load_agent(run.folder, run.agent.env)
    assert jax.tree.all(jax.tree.map(np.array_equal, saved, seen[-1]))

    own = "--opponent", PERFECT, "--reward", f"{__name__}:tripled"
    main(["train", "ppo", "--resume", str(run.folder), *own])
    found, expected = (load_file(r.folder / "checkpoint.safetensors") for r in (run, whole))
    assert jax.tree.all(jax.tree.map(np.array_equal, found, expected))


@pytest.mark.parametrize(
    ("setting", "name"),
    [("opponent", "mine:Bot"), ("partner", "mine:Bot+search:samples=2"), ("reward", "mine:pay")],
)
def test_a_stored_name_is_not_imported(setting, name, tmp_path, monkeypatch, capsys):
    (tmp_path / "mine.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    RunFolder(tmp_path).write_config(CONFIGS["ppo"](**{setting: name}))
    with pytest.raises(TichujaxError, match=f"in Python {setting}="):
        learn.resume(tmp_path)
    with pytest.raises(TichujaxError, match=f"in Python {setting}="):
        learn.load_config(learn.PPOConfig, tmp_path)
    with pytest.raises(TichujaxError, match="was started with"):
        learn.resume(tmp_path, **{setting: "other:name"})
    for flag in ("--resume", "--config"):
        assert f"add --{setting} {name}" in refusal(capsys, "train", "ppo", flag, tmp_path)
    assert "mine" not in sys.modules


def test_a_checkpoint_keeps_a_frozen_agents_weights_and_a_config_its_version():
    config = learn.PPOConfig(game="wizard:round=1", opponent="pretrained+search", num_envs=4)
    assert config.opponent == "pretrained-v1+search"
    agent = tichujax.load_agent("pretrained-v1", config.game)
    learner = learn.PPOConfig(game=config.game, opponent=agent, num_envs=8).learner()
    carry = jax.eval_shape(lambda: learner.start(None, learner.architecture))
    assert [x.shape for x in carry.runner.env_state.frozen] == [
        x.shape for x in jax.tree.leaves(agent)
    ]
    assert learner.config.settings()["opponent"] == "<NetworkAgent>"


def test_frozen_agents_take_turns_in_every_seat():
    tichu = tichujax.make("tichu")
    assert seatings(tichu, partner=False, opponent=True).tolist() == [[0, 2, 0, 2], [2, 0, 2, 0]]
    both = [[0, 2, 1, 2], [1, 2, 0, 2], [2, 0, 2, 1], [2, 1, 2, 0]]
    assert seatings(tichu, partner=True, opponent=True).tolist() == both
    beside = [[0, 0, 1, 1], [0, 1, 1, 0], [1, 0, 0, 1], [1, 1, 0, 0]]
    assert seatings(tichu, partner=True, opponent=False).tolist() == beside
    some = FrozenAgents(tichu, None, "random", num_games=2, num_envs=4)
    assert some.learner_moves(jnp.zeros(4, int)).tolist() == [True, False, True, True]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"opponent": "nobody"}, "unknown agent 'nobody'"),
        ({"opponent": 3}, "--opponent must be a string or an instance of Agent"),
        ({"opponent": "rule", "frozen_share": 0.001}, "raise --num-envs"),
        ({"frozen_share": 0.5}, "needs --opponent or --partner"),
        ({"partner": "rule", "game": "doppelkopf"}, "needs fixed teams"),
        ({"opponent": tichujax.load_agent("rule", "wizard")}, "plays wizard, not tiny"),
        ({"discount": 1.1}, "--discount must be from 0 to 1"),
        ({"reward": "tripled"}, "as module:name"),
        ({"reward": f"{__name__}:KEY"}, "has no function KEY"),
        ({"reward": lambda state: 0}, r"must take \(env, before, action, after\)"),
        ({"reward": lambda *step: 1.0}, "for each of the 4 seats"),
        ({"reward": lambda *step: [1 if step[2] else 0] * 4}, "work under jit"),
        ({"win_match": True, "game": "tichu"}, "needs a game of several rounds"),
        ({"win_match": True, "game": "wizard:round=3"}, "needs a game of several rounds"),
        ({"win_match": True, "reward": tripled}, "choose one"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(settings, cause, tmp_path):
    with pytest.raises(TichujaxError, match=cause):
        learn.train(CONFIGS["ppo"](**settings), tmp_path / "run", quiet=True)
    assert not list(tmp_path.iterdir())


def test_a_run_does_not_replace_its_opponent(tmp_path):
    with pytest.raises(TichujaxError, match="that --opponent reads"):
        learn.train(CONFIGS["ppo"](opponent=f"{tmp_path}+sample"), tmp_path, overwrite=True)


@SLOW
def test_exploit_finds_the_best_response_to_the_rule_agent(tmp_path, capsys):
    """It wins 4 as the first team. As the second it loses 1, unless the coin is misnamed."""
    flags = f"--game tiny --num-envs 64 --total-steps 30000 --deals 512 --json --out {tmp_path}"
    main(["exploit", "rule", *flags.split()])
    found = json.loads(capsys.readouterr().out)
    assert found["lead"] == pytest.approx((4 - 0.5) / 2, abs=2 * found["ci95"])
    assert 0 < found["ci95"] < 0.03
    assert (found["agent"], found["total_steps"], found["init"]) == ("rule", 30_000, None)

    main(["exploit", "rule", *flags.split(), "--resume"])
    assert json.loads(capsys.readouterr().out) == found
    assert "--opponent rule" in refusal(capsys, "exploit", "random", *flags.split(), "--resume")
    again = learn.response.response_config("tiny", f"{tmp_path}+search", from_scratch=False)
    assert again.init == str(tmp_path)


@SLOW
def test_one_call_trains_and_measures_an_agent_for_each_learning_rate():
    config = CONFIGS["ppo"](total_steps=40_000, evals=3, eval_deals=64, opponent="rule")
    train = learn.make_train(config, evaluate=True)
    agents, metrics = jax.vmap(train, (None, 0))(0, jnp.array([0.0, 0.03]))
    assert not agents.network.moves.kernel[...][0].any()
    scores, intervals = (
        np.asarray(x)[~np.isnan(x)].reshape(2, 3)
        for x in (metrics["vs_opponent"], metrics["vs_opponent_ci95"])
    )
    assert scores[0].tolist() == [0, 0, 0]  # it goes left, as the rule agent does
    trained = jax.tree.map(lambda x: x[1], agents)
    rule = tichujax.load_agent("rule", trained.env)
    result = tichujax.arena.evaluate(trained.env, trained, rule, 64, EVAL_SEED)
    assert (scores[1, -1], intervals[1, -1]) == pytest.approx((result.mean, result.ci95), rel=1e-4)
    assert result.mean > 1.5
    with pytest.raises(TichujaxError, match="learning_rate is one number"):
        train(0, jnp.ones(2))


class DuelState(tichujax.State):
    lead: jax.Array  # seat 0's, after the first round
    lucky: jax.Array
    round: jax.Array


@dataclass(frozen=True)
class Duel(tichujax.Env):
    """Seat 0 wins or loses 1 by chance. Then it takes 0.5, or wins 3 two times in five and else
    loses 3. That costs points, but from behind it is the only way to win the match."""

    num_players, num_actions, max_steps = 2, 2, 2

    def reset(self, key):
        ahead, lucky = jax.random.bernoulli(key, jnp.array([0.5, 0.4]))
        no, zero = jnp.bool_(False), jnp.int32(0)
        return DuelState(zero, jnp.zeros(2), no, no, 2.0 * ahead - 1, lucky, zero)

    def _step(self, state, action):
        last = state.round == 1
        paid = jnp.where(last, jnp.where(action == 1, 6.0 * state.lucky - 3, 0.5), state.lead)
        return state.replace(
            rewards=paid * jnp.array([1, -1]), terminated=last, round=state.round + 1
        )

    def _observe(self, state, seat):
        return jnp.array([state.round, state.round * state.lead])

    def legal_action_mask(self, state):
        return jnp.ones(2, bool)

    def rounds_played(self, state):
        return state.round


def test_playing_for_the_match_takes_a_risk_only_from_behind(tmp_path):
    env = Duel()
    run = learn.train(CONFIGS["ppo"](game=env, win_match=True), tmp_path, quiet=True)
    last_round = env.reset(KEY).replace(round=jnp.int32(1))
    choices = [int(run.agent.act(KEY, last_round.replace(lead=jnp.float32(x)))) for x in (1, -1)]
    assert choices == [0, 1]
    assert learn.resume(tmp_path, game=env, quiet=True).metrics == run.metrics


def test_the_barrier_lifts_a_gamble_however_dead_it_is():
    legal = jnp.array([True, True, False])

    def loss(logits):
        return Masked(None, logits, legal, ()).log_barrier(legal, gambles=(1, 2))

    np.testing.assert_allclose(jax.grad(loss)(jnp.array([0.0, -200, 0])), [0.5, -0.5, 0])
    env = tichujax.make("doppelkopf")
    names = {env.action_name(action) for action in env.action_structure.gambles}
    assert {"wedding", "queens solo", "no 90"} <= names
    assert not {"healthy", "re", "CQ"} & names


def blank(env):
    return jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), jax.eval_shape(env.reset, KEY))


def test_playing_for_the_match_gets_a_network_that_sees_the_score():
    def network(game, **more):
        return learn.PPOConfig(game=game, win_match=True, **more).settled().network

    assert network("wizard") == network("tichu_match", init="pretrained-v1") == "tactical"
    assert network("wizard", network="default") == network(Duel()) == "default"
    env = tichujax.make("wizard")
    learner = learn.PPOConfig(game=env, win_match=True, num_envs=8).settled().learner()
    carry = jax.eval_shape(lambda: learner.start(None, learner.architecture))
    assert carry.runner.env_state.score.standing.shape == (8, 4 + 4 + 1)

    late = blank(env).replace(standing=np.int32([200, 50, 250, 0]), rounds_done=np.int8(12))
    np.testing.assert_allclose(env.standing_view(late), [1.5, -0.5, 2, -0.5, 0.8, -0.4], rtol=1e-6)


@pytest.mark.parametrize(
    ("target", "standing", "like"),
    [
        (500, [400, 100], [900, 600]),
        (3000, [2900, 2600], [900, 600]),
        (3000, [700, 500], [0, -200]),
    ],
)
def test_a_network_sees_how_far_the_target_is(target, standing, like):
    usual, other = tichujax.make("tichu_match"), tichujax.make(f"tichu_match:target={target}")
    state = blank(usual)
    real, alike = (state.replace(standing=np.int32(totals)) for totals in (standing, like))
    np.testing.assert_array_equal(other.standing_view(real), usual.standing_view(alike))
    assert not tichujax.make("tichu").standing_view(state).any()


@SLOW
def test_exploring_plays_unlikely_moves_and_does_not_learn_from_them(tmp_path):
    """Seat 1 should let seat 2 name the coin, and then the round has four steps."""
    run = learn.train(CONFIGS["ppo"](explore=0.5, entropy=0.1), tmp_path, quiet=True)
    assert choices(run.agent) == [tiny_game.best_action(*position) for position in POSITIONS]
    first, second = (run.agent.probabilities(tiny_game.state_at(s, 0))[1] for s in (1, 2))
    late, before = run.metrics[-10:], run.metrics[-11]
    length = (late[-1]["steps"] - before["steps"]) / sum(entry["rounds"] for entry in late)
    assert length < 2 + first + first * second - 0.005
