"""Kuhn poker, Leduc hold'em and no-limit Leduc: their rules, records and names."""

import json

import jax
import numpy as np
import pytest

import tichujax
from tests import spiel
from tests.kuhn import Kuhn
from tichujax import TichujaxError
from tichujax.core.registry import GAMES


def hand(game, cards, board, moves):
    env = tichujax.make(game)
    deal = env.notation.read_deal({"cards": cards.split(), "board": board.split()})
    state = env.nth_deal(deal[0])
    for move in moves.split(", ") if moves else ():
        state = env.step(state, env.parse_action(move))
    return env, state


@pytest.mark.parametrize(
    "game",
    ["kuhn", "leduc"]
    + [pytest.param(f"{game}:players=3", marks=pytest.mark.slow) for game in ("kuhn", "leduc")],
)
def test_openspiel_agrees_on_random_hands(game):
    env = tichujax.make(game)
    returns = spiel.compare(env, 2000)
    assert (returns.min(), returns.max()) == (-env.stack, env.stack * (env.num_players - 1))


@pytest.mark.parametrize(
    ("moves", "won"),
    [
        ("fold", -100),
        ("raise 1 pot, fold", 100),
        ("check, check, check, check", 100),
        ("raise 1 pot, raise 1 pot, call, check, check", 900),
        ("check, check, raise 1 pot, all-in, fold", -300),
        ("all-in, call", 1200),
    ],
)
def test_no_limit_leduc_pays_the_pair(moves, won):
    _, state = hand("nolimit_leduc", "Js Ks", "Jh", moves)
    assert (state.terminated, state.illegal) == (True, False)
    assert state.rewards.tolist() == [won, -won]


@pytest.mark.parametrize(
    ("moves", "legal"),
    [("raise 1 pot", "1111"), ("raise 1 pot, raise 1 pot", "1101"), ("all-in", "1100")],
)
def test_a_raise_must_fit_the_stack(moves, legal):
    env, state = hand("nolimit_leduc", "Js Ks", "Jh", moves)
    assert env.legal_action_mask(state).tolist() == [digit == "1" for digit in legal]


def test_a_picture_shows_only_what_the_viewer_has_seen():
    def faces(moves):
        scene = jax.device_get(hand("leduc", "Js Kh", "Qs", moves)[1]).scene(0, "ab")
        return [name for name in ("Js", "Kh", "Qs") if repr(name) in repr(scene)]

    assert faces("bet") == faces("bet, fold") == ["Js"]
    assert faces("bet, call, bet, fold") == ["Js", "Qs"]
    assert faces("bet, call, check, check") == ["Js", "Kh", "Qs"]


@pytest.mark.parametrize(
    ("game", "cause"),
    [
        ("kuhn:players=4", "players must be from 2 to 3, not 4"),
        ("nolimit_leduc:sizes=0", "shares of the pot"),
        ("nolimit_leduc:sizes=half", "shares of the pot"),
    ],
)
def test_an_impossible_option_is_refused(game, cause):
    with pytest.raises(TichujaxError, match=cause):
        tichujax.make(game)


def test_a_deal_is_written_as_cards_and_an_impossible_one_refused():
    notation = tichujax.make("leduc").notation
    written = [json.dumps(notation.write_deal([number])) for number in range(120)]
    assert written[0] == '{"cards": ["Js", "Jh"], "board": ["Qs"]}'
    assert np.ravel([notation.read_deal(json.loads(x)) for x in written]).tolist() == [*range(120)]
    with pytest.raises(TichujaxError, match="no deal of leduc"):
        notation.read_deal({"cards": ["Js", "Js"], "board": ["Qs"]})


@pytest.mark.usefixtures("registries")
@pytest.mark.parametrize("given", [Kuhn, "tests.kuhn:Kuhn"])
def test_a_users_game_takes_the_name_kuhn_from_ours(given):
    ours = tichujax.make("kuhn")
    tichujax.register("kuhn", given)
    assert tichujax.make("kuhn:stake=2") == Kuhn(2.0)
    assert tichujax.make(ours) is ours
    with pytest.raises(TichujaxError, match="taken"):
        tichujax.register("kuhn", "tests.kuhn:FullKuhn")


def test_so_does_an_installed_packages(monkeypatch):
    point = type("Point", (), {"name": "leduc", "value": "tests.tiny_game:Tiny"})
    monkeypatch.setattr("importlib.metadata.entry_points", lambda group: [point])
    monkeypatch.setattr(GAMES, "entries", GAMES.entries | {"leduc": "tichujax.games.poker:Leduc"})
    assert type(tichujax.make("leduc")).__name__ == "Tiny"
