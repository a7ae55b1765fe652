"""The inputs of Tichu's networks have names, and each name says what its input holds."""

from dataclasses import dataclass
from functools import cache

import jax
import jax.numpy as jnp
import pytest

import tichujax
from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import Architecture
from tichujax.games.tichu import Tichu, parse_hands

ENV = tichujax.make("tichu")


@cache
def network_named(name):
    return jax.eval_shape(lambda: Architecture(name, (4,)).build(ENV, nnx.Rngs(0)))


def named_inputs(state):
    network = network_named("deep")
    inputs = network.encode(ENV, state)
    of_state, of_moves = network.input_names(ENV)
    return (
        dict(zip(of_state, inputs.features.tolist(), strict=True)),
        dict(zip(of_moves, inputs.all_move_features, strict=True)),
    )


def after(state, *actions):
    for action in actions:
        state = ENV.step(state, ENV.parse_action(action))
    assert not state.illegal
    return state


@pytest.mark.parametrize("name", ["default", "tactical", "deep"])
def test_every_input_has_a_name_of_its_own(name):
    network = network_named(name)
    of_state, of_moves = network.input_names(ENV)
    inputs = jax.eval_shape(lambda: network.encode(ENV, ENV.reset(jax.random.key(0))))
    assert len(of_state) == inputs.features.size
    assert len(of_moves) == len(jax.eval_shape(lambda x: x.all_move_features, inputs))
    assert len({*of_state, *of_moves}) == len(of_state) + len(of_moves)


def test_the_names_are_true_in_a_trick():
    hands = ["R5 G5 RK", "R7 G7 B7 GQ BQ Dragon", "R2 GA BA", "B3 S3 R9 Phoenix"]
    state = ENV.reset_after_exchange(parse_hands(hands), leader=3, calls=[2, 0, 0, 1])
    state = after(state, "3 3", "5 5").replace(standing=jnp.array([700, 200], jnp.int32))
    features, of_moves = named_inputs(state)
    expected = {
        "is to follow": 1,
        "is to lead": 0,
        "table is a pair": 1,
        "table outranks a 4": 1,
        "table outranks a 5": 0,
        "previous seat is winning the trick": 1,
        "partner has called": 1,
        "partner has called Grand Tichu": 0,
        "previous seat has called Grand Tichu": 1,
        "holds the Dragon": 1,
        "holds the Phoenix": 0,
        "holds three 7s": 1,
        "holds three Queens": 0,
        "unseen: two Aces": 1,
        "partner's cards left": 2 / 7 - 1,
        "points in this trick": 10 / 15,
        "an opponent's call is open, with at most 1 left": 1,
        "partner's call is open, with at most 1 left": 0,
        "their caller is winning the trick": 1,
        "trick has at least 10 points": 1,
        "partner's played cards below the 8": 2 / 4,
        "points in hand": 25 / 5 / 4,
        "our total": 0.2,
        "their total beyond 550": 1,
        "partner has played two 3s": 1,
        "previous seat has played two 5s": 1,
        "table's play is longer than 1": 1,
        "table's play is longer than 2": 0,
        "mover has at most 5 left": 0,
        "mover has at most 7 left": 1,
    }
    assert {name: features[name] for name in expected} == pytest.approx(expected, abs=1e-3)
    assert not any(value for name, value in features.items() if name.startswith("unused"))

    def of(play, name):
        return of_moves[name][ENV.action_structure.move_of[ENV.parse_action(play)]]

    assert [of(play, "sheds the lowest rank") for play in ("7 7", "Q Q")] == [1, 0]
    assert [of(play, "no unseen cards outrank it") for play in ("7 7 7", "Q Q")] == [1, 0]
    assert [of(play, "is as long as partner's hand") for play in ("Q Q", "7")] == [1, 0]


def test_the_names_are_true_in_the_exchange():
    ranks = [*map(str, range(2, 11)), *"JQKA"]
    specials = zip("RGBS", ("Mahjong", "Dog", "Phoenix", "Dragon"), strict=True)
    hands = [[*(suit + rank for rank in ranks), special] for suit, special in specials]
    state = after(ENV.reset_from(parse_hands(hands)), *["pass"] * 4, "give 2", "give A")
    features = named_inputs(state)[0]
    on = {name for name, value in features.items() if value}
    assert {"is giving to previous seat", "unplayed gift to partner is an Ace or higher"} <= on
    assert {"gift to next seat is a 2", "gift to partner is an Ace"} <= on
    assert not {"is giving to next seat", "gift to previous seat is unplayed"} & on

    gifts = "give 3", *["give 4", "give 5", "give 6"] * 2, "give Dragon", "give 7", "give 8"
    features = named_inputs(after(state, *gifts))[0]
    assert features["gift from previous seat is the Dragon"] == 1
    assert features["card from previous seat is the Dragon"] == 1
    assert features["rank received from next seat"] == 6 / 8


def test_inputs_without_names_are_refused():
    @dataclass(frozen=True)
    class Wider(Tichu):
        def policy_view(self, state):
            return jnp.append(super().policy_view(state), 0.0)

    with pytest.raises(tichujax.TichujaxError, match="features of kuhn have no names"):
        network_named("default").input_names(tichujax.make("kuhn"))
    with pytest.raises(tichujax.TichujaxError, match="PolicyNetwork has inputs that"):
        network_named("default").input_names(Wider())
