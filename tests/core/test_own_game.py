"""A game of the user's own: its contract, its name, its options, and training on it."""

import json
from dataclasses import dataclass

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests.kuhn import FullKuhn, Kuhn
from tests.tiny_game import Tiny
from tichujax import TichujaxError, learn
from tichujax.agents import with_search
from tichujax.core.spec import GameSpec
from tichujax.games.tichu import Tichu, parse_cards, parse_hands
from tichujax.games.tichu.actions import TICHU
from tichujax.games.wizard import Wizard

pytestmark = pytest.mark.usefixtures("tiny", "registries")

KEY = jax.random.key(0)


@pytest.mark.parametrize("game", [Kuhn(), tichujax.WithHistory(FullKuhn(), 2), Tiny()], ids=str)
def test_small_games_keep_the_contract(game):
    assert tichujax.check_env(game) is None


def test_a_game_of_ones_own_is_the_same_with_64_bits():
    env, expected = FullKuhn(), FullKuhn().reset(KEY)
    with jax.enable_x64(True):
        tichujax.check_env(env)
        found, searcher = env.reset(KEY), with_search(tichujax.load_agent("rule", env), env)
        assert jax.eval_shape(searcher.act, KEY, found).dtype == np.int32
    chex.assert_trees_all_equal(found, expected, strict=True)


def broken(**members):
    return dataclass(frozen=True)(type("Broken", (FullKuhn,), members))()


@pytest.mark.parametrize(
    ("members", "rule"),
    [
        ({"reset": lambda self, key: Kuhn().reset(key).replace(rewards=jnp.zeros(3))}, "float32"),
        ({"_step": lambda self, state, action: state if action else None}, "under jit"),
        (
            {"_step": lambda self, state, action: state.replace(bets=state.bets / 2)},
            "makes bets int",
        ),
        (
            {"_step": lambda self, state, action: state.replace(rewards=1.0 * action)},
            "makes rewards",
        ),
        ({"seen_action": lambda self, before, action, seat: seat or action}, "seen_action and"),
        ({"max_steps": 2}, "ends within max_steps"),
        ({"legal_action_mask": lambda self, state: jnp.full(2, ~state.terminated)}, "never empty"),
        ({"rule_action": lambda self, state: jnp.int32(2)}, "rule_action is legal"),
        ({"action_names": ("bet", "bet")}, "names one action"),
        ({"_observe": lambda self, state, seat: state.cards}, "the same after resample"),
        ({"spec": GameSpec(tactics=lambda state: (state.cards, []))}, "the same after resample"),
        (
            {"resample": lambda self, key, state, seat: state.replace(key=state.key + 1)},
            "only on the key and on what the seat knows",
        ),
    ],
)
def test_check_env_names_the_rule_that_is_broken(members, rule):
    with pytest.raises(TichujaxError, match=f"broken breaks the rule that .*{rule}"):
        tichujax.check_env(broken(**members))


@dataclass(frozen=True)
class Forgetful(Kuhn):
    def _apply(self, state, action, legal):
        return self._step(state, action)


@pytest.mark.parametrize("env", [Kuhn(), Forgetful()], ids=str)
def test_the_base_class_deals_with_illegal_moves_and_finished_games(env):
    stopped = env.step(env.reset(KEY), 99)
    assert (bool(stopped.illegal), stopped.rewards.tolist()) == (True, [-1000, 1000])
    assert stopped.bets.tolist() == env.step(stopped, 1).bets.tolist() == [-1] * 3
    assert not env.step(stopped, 1).rewards.any()


def test_what_a_game_leaves_out_has_a_default_or_a_refusal():
    env = Kuhn()
    assert (env.id, env.version, env.decimals, env.sides(None).tolist()) == ("kuhn", 1, 2, [0, 1])
    assert (env.action_name(1), env.parse_action(" 1 "), FullKuhn().parse_action("Bet")) == (
        "1",
        1,
        1,
    )
    with pytest.raises(TichujaxError, match="no rule agent"):
        tichujax.load_agent("rule", env)
    with pytest.raises(TichujaxError, match="no resample"):
        with_search(tichujax.load_agent("random", env), env)


def test_a_registered_game_is_made_by_its_id_and_options_of_any_kind():
    tichujax.register("mine", Kuhn)
    tichujax.register("lazy", "tests.kuhn:FullKuhn")
    env = tichujax.make("mine:stake=2.5e-1, ace_high=False,deck=french-32")
    assert env == Kuhn(0.25, False, "french-32") == tichujax.make(env.full_id)
    assert env.full_id == "mine:stake=0.25,ace_high=false,deck=french-32"
    assert tichujax.make(env) is env
    assert repr(tichujax.make(env, stake=2).stake) == "2.0"
    assert (tichujax.make("lazy").id, tichujax.available_envs()[-2:]) == ("lazy", ("mine", "lazy"))


class Plain(Kuhn):
    def __init__(self, bonus=0.5):
        super().__init__(stake=bonus)


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: tichujax.register("tichu", Kuhn), "taken"),
        (lambda: tichujax.register("a:b", Kuhn), "one word"),
        (lambda: tichujax.register("other", Kuhn()), "as a class"),
        (lambda: tichujax.register("other", dict), "subclass of tichujax.Env"),
        (lambda: tichujax.register("other", Plain), "so that files can name its options"),
        (lambda: tichujax.make("mine:stake=high"), "stake of mine is a number"),
        (lambda: tichujax.make("mine:ace_high=1"), "true or false"),
        (lambda: tichujax.make("tests.kuhn:Kuhn"), "unknown game"),
        (lambda: tichujax.make(Kuhn), r"such as Kuhn\(\)"),
    ],
)
def test_a_mistake_in_naming_a_game_is_explained(attempt, cause):
    tichujax.register("mine", Kuhn)
    with pytest.raises(TichujaxError, match=cause):
        attempt()


def test_a_cell_that_runs_again_replaces_its_game():
    for stake in (1, 2):
        tichujax.register("mine", type(broken(reward_scale=stake)))
    assert tichujax.make("mine").reward_scale == 2


@pytest.mark.slow
def test_an_env_is_trained_on_measured_against_random_and_resumed(tmp_path):
    env = Kuhn(stake=0.5)
    sizes = {"num_envs": 64, "hidden": (16,), "critic_hidden": (16,), "eval_deals": 2000}
    run = learn.train(learn.PPOConfig(game=env, total_steps=20_000, evals=1, **sizes), tmp_path)
    assert run.metrics[-1]["vs_random"] > run.metrics[-1]["vs_random_ci95"]
    assert json.loads((tmp_path / "config.json").read_text())["game"] == "kuhn:stake=0.5"
    for other in (None, Forgetful(stake=0.5), Kuhn()):
        with pytest.raises(TichujaxError, match="of the class Kuhn"):
            learn.resume(tmp_path, game=other)
    assert learn.resume(tmp_path, game=env).agent.env == env
    tichujax.register("kuhn", Kuhn)
    assert learn.resume(tmp_path).config == run.config


@dataclass(frozen=True)
class NoCalls(Tichu):
    def legal_action_mask(self, state):
        return super().legal_action_mask(state).at[TICHU].set(False)

    def _step(self, state, action):
        return super()._step(state, action).replace(rewards=jnp.ones(4))


def test_a_subclass_of_tichu_has_its_way():
    env = NoCalls()
    first = env.reset_after_exchange(parse_hands(["RA R2", "R3", "R4", "R5"]), leader=0)
    state = env.step(first, env.parse_action("A"))
    assert (state.rewards.tolist(), int(state.current_player)) == ([1] * 4, 1)
    assert env.step(state, TICHU).illegal
    assert not env.step_cards(first, env.parse_action("A"), parse_cards("RA")).illegal
    assert not jax.vmap(env.random_action, (0, None))(jax.random.split(KEY, 32), state).any()
    assert (int(env.forced_action(state)), int(env.legal_moves(state).sum())) == (0, 1)


def test_a_subclass_of_a_trick_game_has_its_way():
    @dataclass(frozen=True)
    class Timid(Wizard):
        def legal_action_mask(self, state):
            mask = super().legal_action_mask(state)
            return mask & (mask.cumsum() == 1)

    env = Timid(round=2)
    state = env.reset(KEY)
    lowest, *_, highest = np.flatnonzero(Wizard(round=2).legal_action_mask(state))
    assert env.step(state, highest).illegal
    assert env.forced_action(state) == env.random_action(KEY, state) == lowest
