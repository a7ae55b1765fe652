"""Wizard's options and rulings, and a person at its table."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests import tiny_game
from tichujax import TichujaxError, arena, records
from tichujax.play import Table
from tichujax.records.jsonl import from_json, to_json
from tichujax.records.record import scripts_of

ENV = tichujax.make("wizard:players=3,round=2")  # seat 0 deals, and seat 1 leads
BIDS = "bid 1, bid 0, bid 2"


def after(hands, turned, moves=BIDS):
    deal = np.array(ENV.notation.read_deal({"hands": hands, "turned": turned}), np.uint32)
    state = jax.jit(ENV.notation.start)(deal, np.int32(0), np.zeros(3, np.int32))
    for move in filter(None, moves.split(", ")):
        state = ENV.step(state, np.int32(ENV.parse_action(move)))
        assert not state.illegal
    return state


def legal(state):
    return " ".join(map(ENV.action_name, np.flatnonzero(ENV.legal_action_mask(state))))


def test_options_follow_the_id_or_are_keywords():
    env = tichujax.make("wizard: round = 3", players=np.int64(5))
    assert (env.full_id, env.num_players) == ("wizard:players=5,round=3", 5)
    assert tichujax.make("wizard:players=4").full_id == "wizard"
    assert env.family == tichujax.make("wizard:players=5").family != ENV.family


@pytest.mark.parametrize(
    ("game", "cause"),
    [
        ("wizard:players=7", "players must be from 3 to 6, not 7"),
        ("wizard:players=5,round=13", "round must be from 0 to 12 with 5 players"),
        ("wizard:players=five", "name=number, not 'players=five'"),
        ("wizard:round=1,round=2", "round is given twice"),
        ("wizard:seats=3", "no option 'seats'; its options: players, round"),
    ],
)
def test_a_bad_option_is_named(game, cause):
    with pytest.raises(TichujaxError, match=cause):
        tichujax.make(game)


def test_a_method_made_from_a_function_takes_keywords_and_refuses_a_batch():
    keys = jax.random.split(jax.random.key(0), 2)
    states = jax.eval_shape(jax.vmap(ENV.reset), keys)
    views = jax.eval_shape(jax.vmap(lambda state: ENV.standing_view(state=state)), states)
    assert views.shape == (2, 5)
    with pytest.raises(TichujaxError, match="vmap"):
        jax.eval_shape(ENV.standing_view, states)


def test_on_a_turned_wizard_the_dealer_names_trump_and_a_jester_means_none():
    hands = ["H2 H3", "S2 S3", "C2 C3"]
    asked = after(hands, "Wizard", "")
    assert (asked.current_player, legal(asked).count("trump")) == (0, 4)
    assert after(hands, "Wizard", f"trump hearts, {BIDS}, S2, C2, H2").current_player == 0
    assert after(hands, "Jester", f"{BIDS}, S2, C2, H2").current_player == 1


@pytest.mark.parametrize(
    ("first_two", "choices"),
    [("Jester, H5", "H2"), ("Jester, Wizard", "H2 S2"), ("H9, Wizard", "H2")],
)
def test_the_first_card_that_is_no_jester_sets_the_suit(first_two, choices):
    assert (
        legal(after(["H2 S2", "Jester H9", "H5 Wizard"], "C2", f"{BIDS}, {first_two}")) == choices
    )


def test_the_first_of_all_jesters_or_of_the_wizards_takes_the_trick_and_bids_are_scored():
    moves = f"{BIDS}, Jester, Jester, Jester, CA, Wizard, Wizard"
    state = after(["Jester Wizard", "Jester CA", "Jester Wizard"], "C2", moves)
    assert state.tricks.tolist() == [0, 1, 1]
    assert state.rewards.tolist() == [-20, 30, -10]


@pytest.mark.parametrize(
    ("deal", "cause"),
    [
        ({"hands": ["H2", "H3", "H4"], "turned": "H5"}, "this round deals 2 cards, not 1"),
        ({"hands": ["H2 H3", "S2 S3", "C2"], "turned": "H5"}, "seat 2 has 1 cards"),
        ({"hands": ["H2 H3", "S2 S3", "C2 C3"], "turned": "H2"}, "H2 is dealt 2 times"),
        ({"hands": ["w w", "w w", "w C3"], "turned": "H2"}, "Wizard is dealt 5 times"),
        ({"hands": ["H2 H3", "S2 S3", "C2 C3"]}, "lacks the card that is turned up"),
        ({"hands": ["H2 H1", "S2 S3", "C2 C3"], "turned": "H5"}, "'H1' is not a card"),
        ({"hands": "H2 H3"}, "must be 3 texts"),
    ],
)
def test_a_record_of_an_impossible_deal_is_damaged(deal, cause):
    (damage,) = scripts_of(records.Record(ENV, (records.Round(deal, ()),)))
    assert cause in damage.reason


def test_a_person_plays_the_rule_agent_for_want_of_a_pretrained_one():
    table = Table(ENV, seed=1)
    assert "no pretrained agent, so the rule agent stands in" in repr(table)
    assert repr(tichujax.draw(table.state, 0)).count("\n") < repr(tichujax.draw(table.state)).count(
        "\n"
    )
    for text in ("3", "99", "hearts"):
        with pytest.raises(TichujaxError, match="a bid from 0 to 2 is due"):
            table.play(text)
    assert "stands in" not in repr(table.play("1"))
    while table.moves:
        table.play(table.moves[0].lower())
    assert "Round 2 is over" in repr(table)
    assert table.record.players == ("person", "rule", "rule")
    assert from_json(to_json(table.record)).env == ENV


class Picking(tiny_game.Tiny):
    """Each seat in turn takes 0 or 1 point for itself."""

    seatings = np.eye(4, dtype=bool)

    def _apply(self, state, action, legal):
        seat = state.current_player
        rewards = 1.0 * action * (seat == jnp.arange(4))
        moved = state.replace(current_player=(seat + 1) % 4, rewards=rewards, terminated=seat == 3)
        return self._uphold_contract(state, moved, legal)


def test_where_all_seats_can_gain_ratings_predict_the_lead_over_the_table():
    class Greedy:
        def act(self, key, state):
            return jnp.int32(1)

    env = Picking()
    standings = arena.tournament(env, {"a": Greedy(), "b": tichujax.load_agent("rule", env)}, 2)
    assert (standings.results["a"]["b"].mean, standings.results["b"]["a"].mean) == (1, 0)
    assert standings.ratings["a"][0] - standings.ratings["b"][0] == 1 - 1 / 4
