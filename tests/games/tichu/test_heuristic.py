"""The hand-written rung plays for its partner, knows only its own cards, and never changes."""

import hashlib

import jax
import numpy as np

import tichujax
from tests import playing
from tests.table import Table

ENV = tichujax.make("tichu")
AGENT = tichujax.load_agent("heuristic-v1", ENV)

act = playing.batched(lambda _, state: AGENT.act(jax.random.key(0), state))


def choice(table, calls=(0, 0, 0, 0)):
    state = table.state.replace(calls=np.int8(calls))
    return ENV.action_name(act(ENV, playing.take(state, None))[0])


def test_it_beats_a_rivals_king_but_not_its_partners():
    hand = "R3 G4 B7 S9 RJ GA"
    assert choice(Table("RK R2 G2", hand, "B2", "S2").play("K")) == "A"
    assert choice(Table("RK R2 G2", "B2", hand, "S2").play("K", "pass")) == "pass"


def test_it_does_not_go_out_ahead_of_its_partners_call():
    table = Table("R5 R2", "GA", "B2 B3", "S2 S3").play("5")
    assert choice(table, calls=(1, 0, 0, 0)) == "A"
    assert choice(table, calls=(0, 0, 0, 1)) == "pass"


def test_it_leads_the_dog_to_a_partner_that_has_called():
    table = Table("Dog R2 G3 B4 S5 R6 GA", "B2 B3", "S2 S3", "G7 G8")
    assert choice(table, calls=(0, 0, 1, 0)) == "Dog"
    assert choice(table, calls=(1, 0, 0, 0)) == "2 3 4 5 6"


def test_it_calls_tichu_only_with_a_strong_hand():
    others = [" ".join(f"{suit}{rank}" for rank in range(2, 9)) for suit in "GBS"]
    strong = "R2 R3 R4 R5 G9 B9 S9 RK GK RA GA BA Phoenix Dragon"
    weak = "R2 R3 R5 R6 R8 G9 B9 RJ GJ RQ RK GA Dog Mahjong"
    assert choice(Table(strong, *others)) == "tichu"
    assert choice(Table(weak, *others)) != "tichu"


def test_its_moves_are_legal_blind_to_hidden_cards_and_frozen():
    states = playing.some(playing.moves(ENV)[0], 2048)
    few = np.random.default_rng(0).random(states.calls.shape) < 0.1  # random players all call
    states = states.replace(calls=states.calls * few)
    moves = act(ENV, states)
    assert playing.batched(lambda env, s, a: env.legal_action_mask(s)[a])(ENV, states, moves).all()
    imagined = playing.resample(ENV, states, states.current_player)
    np.testing.assert_array_equal(moves, act(ENV, imagined))
    assert hashlib.sha256(moves.tobytes()).hexdigest()[:16] == "234521c311b9e02a"
