"""The arena's figures for a game with unequal seats, and the sampling form of an agent."""

import json
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tichujax import TichujaxError, arena
from tichujax.cli import main

SEATS = np.arange(3)


class SiegeState(tichujax.State):
    walls: jax.Array


@dataclass(frozen=True)
class Siege(tichujax.Env):
    """Seat 0 wins 2 from the others if it bets and its walls hold, as 3 in 4 do, or else pays 2."""

    num_players, num_actions, max_steps = 3, 2, 1
    role_names = ("lord", "peasant")
    sums_seats = True
    seatings = np.stack([SEATS == 0, SEATS != 0])

    def reset(self, key):
        no = jnp.bool_(False)
        return SiegeState(jnp.int32(0), jnp.zeros(3), no, no, jax.random.bernoulli(key, 0.75))

    def _step(self, state, action):
        sign = jnp.where(state.walls & (action == 1), 1.0, -1.0)
        return state.replace(rewards=sign * np.array([2, -1, -1]), terminated=True)

    def _observe(self, state, seat):
        return jnp.zeros(1)

    def legal_action_mask(self, state):
        return jnp.ones(2, bool)

    def rule_action(self, state):
        return jnp.int32(1)

    def roles(self, state):
        return jnp.minimum(SEATS, 1)

    sides = roles


@pytest.mark.usefixtures("tiny", "registries")
def test_each_role_has_its_sides_points_and_wins(capsys):
    tichujax.register("siege", Siege)
    main(["eval", "rule", "random", "--game", "siege", "--deals", "4000", "--json"])
    both = json.loads(capsys.readouterr().out)
    lord, peasant = both["roles"]["lord"], both["roles"]["peasant"]
    assert lord["rounds"] == peasant["rounds"] == 4000
    assert (lord["win_rate"], peasant["win_rate"]) == pytest.approx((3 / 4, 5 / 8), abs=0.03)
    for figures in (lord, peasant, both):
        assert figures["mean"] == pytest.approx(4 * figures["win_rate"] - 2)
    assert both["mean"] == pytest.approx((lord["mean"] + peasant["mean"]) / 2)
    main(["eval", "rule", "random", "--game", "siege", "--deals", "4000"])
    assert f"as peasant: {peasant['mean']:+.2f} ± " in capsys.readouterr().out


@pytest.mark.usefixtures("tiny")
def test_check_env_finds_parts_that_do_not_add_up():
    class Halved(Siege):
        def score_parts(self, before, after):
            return after.rewards[None] / 2

    with pytest.raises(TichujaxError, match="score_parts sums to the rewards"):
        tichujax.check_env(Halved())


@pytest.mark.usefixtures("tiny")
def test_equal_seats_have_no_roles():
    rule = tichujax.load_agent("rule", "tiny")
    figures = arena.breakdown("tiny", rule, rule, 8)
    assert (figures.roles, figures.calls, list(figures.parts)) == ({}, {}, ["points"])


def test_sample_after_a_networks_name_makes_it_draw_its_moves():
    assert not tichujax.load_agent("pretrained", "wizard").sample
    assert tichujax.load_agent("pretrained+sample", "wizard").sample
    with pytest.raises(TichujaxError, match="only a network's agent can sample, not RuleAgent"):
        tichujax.load_agent("rule+sample", "wizard")
