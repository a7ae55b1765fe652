"""Tichu's house rules. One game has them all, so that it is compiled once."""

import jax
import jax.numpy as jnp
import pytest

import tichujax
from tests.games.tichu.test_rulings_score import SEAT_1_GOES_OUT, SEAT_3_GOES_OUT, THIRTEEN
from tests.table import ALL_PASS, EVEN_DEAL, EVEN_EXCHANGE, Table
from tichujax import TichujaxError, records
from tichujax.core.notation import Damage
from tichujax.games.tichu import Phase, TichuMatch, parse_hands
from tichujax.games.tichu.logs import Tch

RULES = "bombs_out_of_turn=false,grand_tichu=false,tichu_in_exchange=false,one_call_a_team=true"
HOUSE = f"tichu_match:{RULES},wishes=false,target=300"
DEAL = parse_hands(EVEN_DEAL)


def at_deal(game=HOUSE):
    table = Table(*EVEN_DEAL, game=game)
    table.state = table.env.reset_from(DEAL)
    return table


def refusal(table, name):
    return table.env.notation.explain(table.state, table.env.parse_action(name), 0)


def test_without_grand_tichu_a_seat_can_only_pass_on_eight_cards():
    assert at_deal().legal == {"pass"}
    assert "no Grand Tichu" in refusal(at_deal(), "grand tichu")


def test_without_tichu_in_the_exchange_the_call_waits_for_the_first_lead():
    table = at_deal().play("pass", *ALL_PASS)
    assert not table.may_call
    assert "until the exchange is over" in refusal(table, "tichu")
    assert table.play(*EVEN_EXCHANGE).may_call


def test_with_one_call_a_team_an_opponent_may_still_call_but_the_partner_not():
    table = at_deal().play("pass", *ALL_PASS, *EVEN_EXCHANGE, "tichu", "5")
    assert table.may_call
    assert not table.play("pass").may_call
    assert "the partner has made it" in refusal(table, "tichu")


def test_with_one_call_a_team_grand_tichu_bars_the_partners():
    table = at_deal("tichu:one_call_a_team=true")
    for seat, legal in (1, {"pass", "grand tichu"}), (2, {"pass"}):
        calls, mover = jnp.int8([2, 0, 0, 0]), jnp.int32(seat)
        table.state = table.state.replace(calls=calls, current_player=mover)
        assert table.legal == legal


def test_without_wishes_the_mah_jong_wishes_nothing():
    assert Table.around("Mahjong RK", game=HOUSE).play("Mahjong").legal == {"wish none"}


def test_without_bombs_out_of_turn_a_one_suit_bomb_waits_for_its_turn():
    table = Table("RK GK", "RA GA", "B5 B6 B7 B8 B9 S2", "R3", game=HOUSE).play("K")
    assert (table.seat, int(table.state.phase)) == (1, Phase.FOLLOW)
    assert "bomb 5 6 7 8 9" in table.play("A").legal


@pytest.mark.parametrize(
    ("ours", "theirs", "over"), [(100, 0, True), (95, 0, False), (100, 300, False)]
)
def test_a_match_ends_when_a_team_has_the_target_and_is_ahead(ours, theirs, over):
    table = Table("R2", "R3", "R4", "RA", game=HOUSE, standing=(ours, theirs))
    assert table.play("2", "pass", "4").over == over


def test_every_game_has_a_target_and_a_match_still_takes_its_cap_first():
    assert [tichujax.make(game).target for game in ("tichu", "tichu_match", HOUSE)] == [
        1000,
        1000,
        300,
    ]
    assert TichuMatch(3).full_id == "tichu_match:max_rounds=3"


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("tichu_match", {"target": 0}, "target must be from 1 to 10,000"),
        ("tichu_match", {"wishes": "no"}, "wishes must be True or False"),
        ("tichu", {"target": 500}, "no option 'target'"),
        ("tichu_simple", {"bombs_out_of_turn": True}, "no option 'bombs_out_of_turn'"),
    ],
)
def test_a_rule_that_makes_no_sense_is_refused(game, options, message):
    with pytest.raises(TichujaxError, match=message):
        tichujax.make(game, **options)


@pytest.mark.slow
def test_records_and_logs_keep_the_rules(tmp_path):
    env = tichujax.make(HOUSE, max_rounds=1)
    opening = ["pass", *ALL_PASS, *EVEN_EXCHANGE, "tichu", f"Mahjong {THIRTEEN}", "wish none"]
    names = [*opening, *ALL_PASS, *SEAT_1_GOES_OUT, *SEAT_3_GOES_OUT]
    start = jax.tree.map(lambda x: x[None], env.reset_from(DEAL))
    (record,) = records.record_games(env, start, [[*map(env.parse_action, names)]])
    for name in ("game.jsonl", "game.tch"):
        records.save(tmp_path / name, record)
        (loaded,) = records.load(tmp_path / name)
        assert (loaded.env, loaded.rounds[0].moves) == (env, record.rounds[0].moves)

    log = (tmp_path / "game.tch").read_text()
    (later,) = Tch.read(enumerate(log.replace("round=1", "round=2").splitlines(), 1))
    assert later.env.full_id == f"tichu:{RULES},wishes=false"
    (damage,) = Tch.read(enumerate(log.replace("wishes=", "wisches=").splitlines(), 1))
    assert isinstance(damage, Damage)
    assert "no option 'wisches'" in damage.reason
