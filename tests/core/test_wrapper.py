"""A `Wrapper` is its inner game, except where a subclass says otherwise."""

from dataclasses import dataclass

import chex
import jax
import jax.numpy as jnp
import pytest

import tichujax
from tests.kuhn import FullKuhn, Kuhn
from tichujax import Env, TichujaxError
from tichujax.core.history import Wrapper

KEY = jax.random.key(0)


@dataclass(frozen=True)
class Blind(Wrapper):
    def observe(self, state, seat=None):
        return 0 * self.inner.observe(state, seat)


def test_no_public_member_falls_back_to_the_default_of_env():
    public = (name for name in dir(Env) if not name.startswith("_"))
    assert {name for name in public if name not in vars(Wrapper)} == {"step", "shape_of"}


@pytest.mark.parametrize("game", ["tichu_match", "wizard:players=5", "holdem"])
def test_the_constants_are_those_of_the_inner_game(game):
    env = tichujax.make(game)
    names = "id full_id family version spec num_players num_actions max_steps reward_scale"
    names += " illegal_penalty observation_fields phases event_names has_rounds notation"
    for name in names.split():
        assert getattr(Wrapper(env), name) == getattr(env, name), name


def test_it_plays_as_the_inner_game_does():
    env = FullKuhn(stake=3.0)
    wrapped, state = Wrapper(env), env.reset(KEY)
    chex.assert_trees_all_equal(wrapped.reset(KEY), state)
    for action in (0, 1, 7):
        chex.assert_trees_all_equal(wrapped.step(state, action), env.step(state, action))
    chex.assert_trees_all_equal(wrapped.resample(KEY, state, 0), env.resample(KEY, state, 0))
    assert wrapped.parse_action("bet") == 1


def test_what_the_inner_game_lacks_is_lacking_still():
    assert Wrapper(FullKuhn()).supplies("resample")
    assert not Wrapper(Kuhn()).supplies("resample")
    with pytest.raises(TichujaxError, match="Kuhn has no resample"):
        Wrapper(Kuhn()).resample(KEY, Kuhn().reset(KEY), 0)


def test_a_subclass_overrides_one_member_and_keeps_the_rest():
    env, state = Blind(Kuhn()), Kuhn().reset(KEY)
    assert not env.observe(state).any()
    assert env.step(state, 1).bets.tolist() == [1, -1, -1]


def test_states_are_unwrapped_whether_given_by_position_or_by_keyword():
    class Strict(Kuhn):
        def sides(self, state):
            assert type(state).__name__ == "KuhnState"
            return jnp.arange(2)

    env = tichujax.WithHistory(Strict(), 2)
    state = env.reset(KEY)
    assert env.sides(state).tolist() == env.sides(state=state).tolist() == [0, 1]


def test_a_cached_property_is_forwarded_as_a_value():
    assert Wrapper(Kuhn()).observation_shape == Kuhn().observation_shape == (9,)
