"""The adapters pass their libraries' own checks, and tell the truth about the game."""

import copy
import subprocess
import sys

import gymnasium
import jax
import numpy as np
import pgx
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test
from pgx.experimental import act_randomly, auto_reset

import tichujax
from tests import playing, tiny_game
from tests.kuhn import FullKuhn, Kuhn
from tichujax import TichujaxError, adapters, records
from tichujax.adapters import (
    all_seats,
    gymnasium_env,
    inline,
    one_seat,
    pettingzoo_env,
    pgx_env,
    shared,
)
from tichujax.core.registry import GAMES as REGISTRY
from tichujax.games.tichu import Tichu

GAMES = tichujax.available_envs()
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")  # advice on Dict spaces


@pytest.fixture(autouse=True)
def _plain_programs(monkeypatch):
    """Inlining takes seconds to compile, so only the tests with the fixture `inlining` do it."""
    for module in (all_seats, one_seat, shared):
        monkeypatch.setattr(module, "inlined", lambda f, *args: jax.jit(f).lower(*args).compile())


@pytest.fixture
def inlining(_plain_programs, monkeypatch):
    monkeypatch.undo()
    forget_programs()


def forget_programs():
    for programs in (all_seats._program, one_seat._program, shared.packing_of):
        programs.cache_clear()


@pytest.mark.parametrize(
    "game",
    [
        *playing.every_game("tichu", "wizard", "holdem", "kuhn"),
        Kuhn(),
        tichujax.WithHistory(Kuhn(), 2),
    ],
    ids=str,
)
def test_pettingzoo_accepts_every_game(game):
    api_test(pettingzoo_env(game), num_cycles=100)
    seed_test(lambda: pettingzoo_env(game), num_cycles=50)


@pytest.mark.parametrize(
    "game",
    [
        game if game in ("tichu", "kuhn") else pytest.param(game, marks=pytest.mark.slow)
        for game in GAMES
        if tichujax.make(game).family == game
    ],
)
def test_gymnasium_accepts_a_game_of_every_family(game):
    check_env(gymnasium_env(game, seat=1))


def test_pettingzoo_pays_each_seat_its_points_and_shows_only_the_mover_a_mask():
    env = pettingzoo_env("tichu", render_mode="ansi")
    env.reset(seed=3)
    assert env.render() == tichujax.draw(env.game_state).text
    totals = dict.fromkeys(env.possible_agents, 0.0)
    for agent in env.agent_iter():
        seen, reward, over, *_ = env.last()
        totals[agent] += reward
        if not over:
            assert seen["action_mask"].dtype == np.int8
            assert [a for a in env.agents if env.observe(a)["action_mask"].any()] == [agent]
        env.step(None if over else env.game.rule_action(env.game_state))
    assert list(totals.values()) == env.game_state.rewards.tolist()
    assert any(totals.values())


def test_a_seed_fixes_the_deals_that_follow_and_they_differ():
    def hands(seed):
        env, found = pettingzoo_env("tichu"), []
        for given in (seed, None):
            env.reset(given)
            found.append(env.game_state.hands.tolist())
        return found

    assert hands(1) == hands(1) != hands(2)
    assert hands(1)[0] != hands(1)[1]


def test_one_seat_gets_the_rewards_of_the_moves_that_it_waits_for():
    game = tiny_game.Tiny()
    env = gymnasium_env(game, seat=1, others=[tiny_game.Perfect(game), "rule", "rule"])
    with pytest.raises(TichujaxError, match="before seat 1 has a turn"):
        env.reset(seed=0)  # the rule agent at seat 0 ends the game at once

    env = gymnasium_env(game, seat=1, others=tiny_game.Perfect(game))
    observation, _ = env.reset(seed=0)
    assert observation.tolist() == [0, 0, 1, 0, 0, 0]
    assert env.step(tiny_game.RIGHT)[1:4] == (-tiny_game.VALUE, True, False)
    assert env.step(tiny_game.RIGHT)[1:3] == (0, True)


def test_one_seat_plays_a_round_and_pays_for_an_illegal_move():
    env = gymnasium_env("tichu", seat=1, render_mode="ansi")
    (observation, info), over, total = env.reset(seed=5), False, 0.0
    assert env.render() == tichujax.draw(env.game_state, 1).text
    while not over:
        assert env.game_state.current_player == 1
        assert (observation == env.game.observe(env.game_state)).all()
        action = env.game.random_action(jax.random.key(0), env.game_state)
        assert info["action_mask"][action]
        observation, reward, over, _, info = env.step(action)
        total += reward
    assert total == env.game_state.rewards[1] != 0

    env.reset()
    _, reward, over, _, info = env.step(10**30)
    assert (reward, over, info["illegal"]) == (-env.game.illegal_penalty, True, True)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: gymnasium_env("skat"), "unknown game"),
        (lambda: gymnasium_env(seat=4), "a seat is"),
        (lambda: gymnasium_env(others=["rule"]), "one agent or 3"),
        (lambda: gymnasium_env(others=7), "not an agent"),
        (lambda: gymnasium_env(others="nobody+search"), "unknown agent 'nobody'"),
        (lambda: gymnasium_env(Kuhn(), others="pretrained"), "no pretrained agent"),
        (lambda: gymnasium_env().step(0), "call reset first"),
        (lambda: pettingzoo_env().step(0), "call reset first"),
        (lambda: pettingzoo_env(render_mode="video"), "render_mode must be"),
        (lambda: (env := pettingzoo_env(), env.reset(), env.step(None)), "one integer"),
    ],
)
def test_mistakes_are_named(mistake, cause):
    with pytest.raises(TichujaxError, match=cause):
        mistake()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pettingzoo", None)
    with pytest.raises(TichujaxError, match=r"pip install .*\[pettingzoo\]"):
        pettingzoo_env()


def key_from(rng):
    return jax.random.wrap_key_data(rng.integers(2**32, size=2, dtype=np.uint32))


@pytest.mark.parametrize(
    "name", ["wizard:round=2", pytest.param("tichu_match:max_rounds=2", marks=pytest.mark.slow)]
)
def test_an_inlined_table_plays_the_games_of_the_env(name, inlining):
    env, rng, choices = pettingzoo_env(name), np.random.default_rng(7), np.random.default_rng(0)
    game, forced = env.game, 0
    for seed in (7, None):
        env.reset(seed)
        state = game.reset(key_from(rng))
        while not state.terminated:
            mask = np.asarray(game.legal_action_mask(state))
            seen = [game.observe(state, seat) for seat in range(game.num_players)]
            np.testing.assert_array_equal(env.state(), np.ravel(seen))
            np.testing.assert_array_equal(env.last()[0]["action_mask"], mask)
            action, forced = choices.choice(mask.nonzero()[0]), forced + (mask.sum() == 1)
            env.step(action)
            state = game.step(state, action)
            jax.tree.map(np.testing.assert_array_equal, env.game_state, state)
    assert forced > 4
    request = shared.packing_of(game).request(env._rows[0], 0, 0, 0)
    assert "xla_cpu_small_call" in all_seats._program(game).lower(request).as_text()


def test_an_inlined_seat_plays_the_games_of_the_env(inlining):
    env, rng = gymnasium_env("wizard", 2, "random", round=2), np.random.default_rng(7)
    game = env.game

    def others_play(state):
        key = key_from(rng)
        while not state.terminated and state.current_player != 2:
            key, own = jax.random.split(key)
            state = game.step(state, game.random_action(own, state))
        return state

    observation, info = env.reset(seed=7)
    state = others_play(game.reset(key_from(rng)))
    while not state.terminated:
        np.testing.assert_array_equal(observation, game.observe(state, 2))
        observation, reward, _, _, info = env.step(action := info["action_mask"].argmax())
        state = others_play(game.step(state, action))
    jax.tree.map(np.testing.assert_array_equal, env.game_state, state)
    assert reward == state.rewards[2] != 0


def test_what_cannot_be_inlined_is_compiled_as_usual():
    numbers = np.array([3, 1, 2], np.int32)
    assert inline.inlined(jax.numpy.sort, numbers)(numbers).tolist() == [1, 2, 3]
    many = np.ones((300, 4000), np.float32)
    assert set(inline.inlined(lambda x: (2 * x).sum(1), many)(many).tolist()) == {8000}


def test_an_illegal_action_in_place_of_a_forced_one_is_not_played_ahead():
    env = pettingzoo_env("wizard:round=2")
    env.reset(seed=0)
    while (mask := env.last()[0]["action_mask"]).sum() > 1:
        env.step(mask.argmax())
    env.step(mask.argmin())
    assert env.last()[2:] == (True, False, {"illegal": True})


def test_pettingzoo_has_a_state_can_be_copied_and_refuses_steps_after_the_end():
    env = pettingzoo_env(Kuhn())
    env.reset(seed=0)
    first, twin = env.game_state, copy.deepcopy(env)
    assert env.state_space.contains(env.state())
    assert env.state().reshape(2, -1)[:, :3].argmax(1).tolist() == first.cards.tolist()
    env.step(0)
    env.step(0)
    with pytest.raises(TichujaxError, match="the only action is None"):
        env.step(0)
    env.step(None)
    env.step(None)
    with pytest.raises(TichujaxError, match=r"game is over .* call reset"):
        env.step(None)
    assert twin.last()[0]["observation"][:3].argmax() == first.cards[0]


@pytest.mark.parametrize("game", ["tichu", "wizard", "doppelkopf"])
def test_played_observations_stay_within_the_bounds(game):
    env = tichujax.make(game)
    space, states = shared.observation_space(env), playing.some(playing.moves(env)[2], 2048)
    seen = playing.observe(env, states, np.arange(2048, dtype=np.int32) % env.num_players)
    assert (space.shape, space.dtype) == (seen.shape[1:], seen.dtype)
    assert ((space.low <= seen) & (seen <= space.high)).all()
    assert list(env.observation_bounds) == list(env.observation_fields)
    low, high = (env.split_observation(bound)["hand"] for bound in (space.low, space.high))
    assert (set(low.flat), set(high.flat)) == ({0}, {1})


def test_the_bounds_of_a_users_game():
    class Bounded(Kuhn):
        observation_bounds = {"observation": (0, 1)}  # noqa: RUF012

    class Flags(Tichu):
        def _observe(self, state, seat):
            return state.calls > 0

    assert shared.observation_space(Bounded()) == gymnasium.spaces.Box(0, 1, (9,), np.float32)
    assert shared.observation_space(Flags()) == gymnasium.spaces.Box(0, 1, (4,), np.bool_)
    assert shared.observation_space(Kuhn()).high.min() == np.finfo(np.float32).max


@pytest.mark.parametrize("game", ["holdem", "leduc", "wizard", "doppelkopf", "doudizhu"])
def test_a_subclass_with_its_own_observation_does_not_inherit_the_bounds(game):
    class Seated(type(tichujax.make(game))):
        def _observe(self, state, seat):
            return seat[None]

    assert tichujax.make(game).observation_bounds
    assert Seated().observation_bounds == {}


def test_gymnasium_makes_the_games_by_their_ids(monkeypatch):
    assert {f"tichujax/{game}-v1" for game in GAMES} <= set(gymnasium.registry)
    made = gymnasium.make("tichujax/wizard-v1", players=3, seat=2).unwrapped
    assert (made.game.num_players, made.seat) == (3, 2)

    monkeypatch.setitem(REGISTRY.entries, "full_kuhn", FullKuhn)
    monkeypatch.setitem(gymnasium.registry, "tichujax/full_kuhn-v1", None)  # to forget it again
    del gymnasium.registry["tichujax/full_kuhn-v1"]
    adapters.register_with_gymnasium()
    check_env(gymnasium.make("tichujax/full_kuhn-v1").unwrapped)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_making_an_adapter_leaves_jax_unstarted_so_that_forks_work():
    program = """
import gymnasium, jax
gymnasium.make("tichujax.adapters:tichujax/tichu-v1", others="pretrained")
from tests.kuhn import FullKuhn
from tichujax.adapters import gymnasium_env, pettingzoo_env
pettingzoo_env("wizard"), gymnasium_env("doppelkopf", others="rule+search")
games = gymnasium.vector.AsyncVectorEnv([lambda: gymnasium_env(FullKuhn())] * 2)
jax.config.update("jax_num_cpu_devices", 3)  # refused once JAX has started
print(games.reset(seed=0)[0].shape)
jax.numpy.zeros(1)
try:
    gymnasium.make_vec("tichujax/kuhn-v1", 2, "async").reset()
except Exception as error:
    print("spawn" in str(error))
games = gymnasium.make_vec("tichujax/kuhn-v1", 1, "async", {"context": "spawn"})
print(len(games.reset(seed=0)[0]))
"""
    said = subprocess.check_output([sys.executable, "-c", program], timeout=240)
    assert said == b"(2, 9)\nTrue\n1\n"


@pytest.mark.parametrize("mode", ["ansi", "ansi_list", "human", "rgb_array", "rgb_array_list"])
@pytest.mark.filterwarnings("error:::gymnasium")
def test_gymnasium_make_offers_every_render_mode(mode, capsys):
    env = gymnasium.make("tichujax.adapters:tichujax/kuhn-v1", render_mode=mode)
    env.step(env.reset(seed=0)[1]["action_mask"].argmax())
    shown, text = env.render(), tichujax.draw(env.unwrapped.game_state, 0).text
    if mode.endswith("_list"):
        first, shown = shown
        assert not np.array_equal(first, shown)
    if mode == "human":
        assert capsys.readouterr().out.endswith(f"{text}\n")
    elif mode.startswith("ansi"):
        assert shown == text
    else:
        assert (shown.shape, shown.dtype) == ((544, 960, 3), np.uint8)
        assert (shown != shown[0, 0]).any()


def test_gymnasiums_keywords_specs_wrappers_and_vectors_work():
    made = gymnasium.make("tichujax/leduc-v1", max_episode_steps=1, disable_env_checker=True)
    env = gymnasium.wrappers.RecordEpisodeStatistics(made)
    for same in (env, gymnasium.make(type(env.spec).from_json(env.spec.to_json()))):
        same.reset(seed=0)
        _, reward, _, truncated, info = same.step(same.unwrapped.game.parse_action("call"))
        assert (truncated, info["episode"]["l"], info["episode"]["r"]) == (True, 1, reward)

    spec = gymnasium_env("wizard", 2, players=3).spec
    copied = gymnasium.make(type(spec).from_json(spec.to_json())).unwrapped
    assert (copied.game.num_players, copied.seat) == (3, 2)

    envs, ends = gymnasium.make_vec("tichujax/kuhn-v1", 3, render_mode="ansi"), 0
    _, info = envs.reset(seed=0)
    for _ in range(8):
        _, _, terminated, _, info = envs.step(info["action_mask"].argmax(1))
        ends += terminated
        assert not info["illegal"].any()
    assert (ends >= 2).all()
    assert len(envs.render()) == 3


class Echo:
    """Repeats the last move, which only a history shows."""

    env = tichujax.WithHistory(Kuhn(), 3)

    def act(self, key, state):
        return self.env.history(state)[-1, 1]


class Plain:
    env = Kuhn()

    def act(self, key, state):
        assert type(state).__name__ == "KuhnState"
        return 1


@pytest.mark.parametrize("game", [Kuhn(), tichujax.WithHistory(Kuhn(), 1)], ids=str)
def test_each_opponent_gets_the_states_of_its_own_game(game):
    for agent, action, bets in [(Echo(), 0, [0, 0]), (Echo(), 1, [1, 1]), (Plain(), 1, [1, 1])]:
        env = gymnasium_env(game, others=agent)
        env.reset(seed=0)
        assert env.step(action)[2]
        assert env.game_state.bets[:2].tolist() == bets
        assert jax.tree.structure(env.game_state) == jax.tree.structure(
            game.reset(playing.keys(0)[0])
        )


@pytest.mark.parametrize(
    "game", [Kuhn(), "wizard:round=2", pytest.param("tichu", marks=pytest.mark.slow)], ids=str
)
def test_pgx_accepts_a_game(game):
    pgx.api_test(env := pgx_env(game), num=2)
    assert env.id not in pgx.available_envs()


def test_pgx_resets_finished_games_and_keeps_our_penalty():
    env, key = pgx_env(Kuhn()), jax.random.key(0)
    step = jax.vmap(auto_reset(env.step, env.init))

    def turn(states, key):
        states = step(states, act_randomly(key, states.legal_action_mask), jax.random.split(key, 8))
        return states, states

    first = jax.vmap(env.init)(jax.random.split(key, 8))
    states = jax.lax.scan(turn, first, jax.random.split(key, 30))[1]
    assert (states.terminated.sum(0) >= 10).all()
    assert (states.rewards.any(-1) == states.terminated).all()
    assert (states.game_state.bets[states.terminated] == -1).all()

    stopped = env.step(env.init(key), 7)
    assert stopped.rewards.tolist() == [-1000, 1000]
    assert env.step(stopped, 0).rewards.tolist() == [0, 0]


def test_a_pgx_game_is_saved_as_a_picture_and_as_a_replay(tmp_path):
    env, key = pgx_env("kuhn"), jax.random.key(0)
    state, actions = env.init(key), []
    while not state.terminated:
        actions.append(int(state.legal_action_mask.argmax()))
        state = env.step(state, actions[-1])
    for shown in (state, jax.vmap(env.init)(jax.random.split(key, 2))):
        shown.save_svg(tmp_path / "a.svg", color_theme="dark")
        assert (tmp_path / "a.svg").read_text().strip() == tichujax.draw(shown.game_state).svg
    (record,) = records.record_games(env.game, key[None], [actions])
    assert list(record.rounds[0].score) == state.rewards.tolist()
    records.save_html(tmp_path / "a.html", record)


def test_a_users_settings_change_no_game():
    def play():
        forget_programs()
        table, seat = pettingzoo_env(tiny_game.Tiny()), gymnasium_env(FullKuhn(), others="random")
        table.reset(seed=1)
        table.step(1)
        return table.state().tolist(), seat.reset(seed=1)[0].tolist(), seat.step(1)[1:3]

    usual = play()
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        assert play() == usual
