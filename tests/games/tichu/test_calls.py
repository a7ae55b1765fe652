"""Tichu called out of turn: in the engine, in histories, at a table and in records."""

import dataclasses

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests.games.tichu.test_rulings_house import at_deal
from tests.sitting import ENV, sit
from tests.table import ALL_PASS, EVEN_EXCHANGE, Table
from tichujax import TichujaxError, play, records
from tichujax.games.tichu import Phase
from tichujax.games.tichu.actions import TICHU
from tichujax.play.coach import read_position

HANDS = "R9 R10 Mahjong", "G2 G3", "RK GK BK SK R4", "S2 B3"


def callers(table):
    return [seat for seat in range(4) if table.env.may_call_tichu(table.state, seat)]


def call(table, seat):
    table.state = table.env.call_tichu(table.state, seat)
    return table


def test_every_seat_may_call_from_its_fourteen_cards_until_its_first_play():
    assert callers(Table.at_deal()) == []
    assert callers(Table.at_exchange()) == callers(Table.at_first_lead()) == [0, 1, 2, 3]
    assert callers(table := Table.at_first_lead().play("Mahjong")) == [1, 2, 3]
    assert callers(call(table.play("wish none", "pass"), 3)) == [1, 2]
    assert callers(Table.at_deal().play("grand tichu", *ALL_PASS)) == [1, 2, 3]


def test_a_call_changes_only_the_calls_and_equals_the_action_in_turn():
    state = Table.at_first_lead().state
    chex.assert_trees_all_equal(ENV.call_tichu(state, 0), ENV.step(state, TICHU))
    called = jax.vmap(ENV.call_tichu, (None, 0))(state, jnp.arange(4))
    assert called.calls.tolist() == np.eye(4).tolist()
    chex.assert_trees_all_equal(ENV.call_tichu(state, 2).replace(calls=state.calls), state)


def test_a_call_that_is_not_allowed_changes_nothing():
    played, early = Table(*HANDS).play("9").state, Table.at_deal().state
    for state, seat in (played, 0), (early, 1), (ENV.step(played, -1), 1):
        chex.assert_trees_all_equal(ENV.call_tichu(state, seat), state)
    with pytest.raises(TichujaxError, match="a seat is one integer from 0 to 3"):
        ENV.call_tichu(played, 4)


def test_a_seat_whose_first_play_is_a_bomb_out_of_turn_can_call_and_win():
    table = call(Table("R9 R10", "G2 G3", "RK GK BK SK", "S2 B3").play("9"), 2)
    assert (table.seat, table.state.phase) == (2, Phase.BOMB)
    table.play("bomb K K K K", *ALL_PASS, "2", "10")
    assert table.state.standing.tolist() == [300, 0]


def test_the_house_rules_hold_out_of_turn():
    table = at_deal().play("pass", *ALL_PASS)
    assert callers(table) == []
    assert callers(call(table.play(*EVEN_EXCHANGE), 3)) == [0, 2]


def test_a_history_shows_a_call_to_all_where_it_was_made():
    env = tichujax.WithHistory(ENV, 3)
    state = env.step(env.begin(Table(*HANDS).state), nine := ENV.parse_action("9"))
    assert env.may_call_tichu(state, 3)
    state = env.call_tichu(state, 3)  # while seat 2 is asked for its bomb
    assert env.history(state, 1).tolist() == [[-1, -1], [3, nine], [2, TICHU]]
    assert state.calls.tolist() == [0, 0, 0, 1]
    chex.assert_trees_all_equal(env.call_tichu(state, 3), state)
    assert not hasattr(tichujax.WithHistory(tichujax.make("kuhn"), 3), "call_tichu")


def begun(*moves):
    deal = {"after_exchange": list(HANDS), "leader": 0}
    return records.Record(ENV, (records.Round(deal, moves),), finished=False)


def test_a_person_may_stop_the_others_to_warn_a_partner_who_leads():
    table = sit(seat=2).play("no").play("wait")
    table.play(table.hint()).play(table.hint()).play(table.hint())
    leader = int(table.state.current_player)
    assert leader != 2
    assert (table.state.phase, table.moves) == (Phase.LEAD, ["tichu"])
    with pytest.raises(TichujaxError, match="not your turn: type tichu"):
        table.play("pass")
    moves = table.play("tichu").record.rounds[0].moves
    assert moves[16] == "2: tichu"
    assert moves[17].startswith(f"{leader}: ")
    assert "| You: Tichu!\n" in str(table)
    assert play.Table.resume(table.record).record == table.record
    assert table.undo().record.rounds[0].moves == moves[:16]
    assert table.play("").record.rounds[0].moves[16].startswith(f"{leader}: ")


def test_a_person_who_is_asked_for_a_bomb_may_call_first():
    table = play.Table.resume(begun("0: 9 [R9]"), "rule", seat=2).play("tichu").play("k k k k")
    assert table.record.rounds[0].moves[1:3] == ("2: tichu", "2: bomb K K K K [RK GK BK SK]")


@pytest.mark.optimised
def test_a_record_keeps_the_call_and_the_review_passes_over_it():
    record = begun("3: tichu", "0: 9 [R9]", "2: tichu", "2: bomb K K K K [RK GK BK SK]")
    assert records.replay(record).calls.sum(1).tolist() == [0, 1, 1, 2, 2]
    assert [(x.move, x.seat) for x in play.review(record, "rule")] == [(2, 0), (4, 2)]


@pytest.mark.optimised
@pytest.mark.parametrize("read", [records.replay, play.Table.resume])
def test_a_record_with_a_late_call_is_refused(read):
    with pytest.raises(TichujaxError, match=r"seat 0 may not call Tichu here \(move 2\)"):
        read(begun("0: 9 [R9]", "0: tichu"))
    with pytest.raises(TichujaxError, match=r"seat 9 (moves out of turn|cannot move)"):
        read(dataclasses.replace(begun("9: tichu"), players=("rule",) * 4))


@pytest.mark.optimised
def test_a_typed_position_has_the_call_where_it_was_made():
    env = tichujax.WithHistory(ENV, 3)
    text = "hand: 2 2 5 6 7 8 9 10 q q k a ph dr; previous: 1; next: tichu; previous: wish 9"
    state = read_position(env, text).state
    names = [(seat, ENV.action_name(action)) for seat, action in env.history(state).tolist()]
    assert names == [(3, "Mahjong"), (1, "tichu"), (3, "wish 9")]
