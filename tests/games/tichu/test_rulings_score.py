"""The score of a round, and the end of a match."""

import pytest

from tests.table import ALL_PASS, EVEN_EXCHANGE, RANKS, SPECIAL_CARDS, Table

THIRTEEN = " ".join(RANKS)
SEAT_0_GOES_OUT = [f"Mahjong {THIRTEEN}", "wish none", *ALL_PASS]
SEAT_1_GOES_OUT = [THIRTEEN, "pass", "pass", "Dog"]
SEAT_3_GOES_OUT = [THIRTEEN, "pass", "Dragon", "dragon to next"]
# On the even deal: seat 0 has 25 and the Dragon; 1 and 3 have 25 each and seat 2's hand, worth 0.
WHOLE_ROUND = [*SEAT_0_GOES_OUT, *SEAT_1_GOES_OUT, *SEAT_3_GOES_OUT]


@pytest.mark.parametrize("card", [*(f"G{rank}" for rank in RANKS), *SPECIAL_CARDS])
def test_fives_count_5_tens_and_kings_10_dragon_25_phoenix_minus_25(card):
    points = {"G5": 5, "G10": 10, "GK": 10, "Dragon": 25, "Phoenix": -25}
    assert Table("R2", "R3", "R4", card).play("2", "3", "4").margin == points.get(card, 0)


def test_double_victory_scores_200_and_cards_are_not_counted():
    table = Table("R2", "RK R3 G3", "R4", "Dragon").play("2", "K", "pass", "pass", "3", "4")
    assert table.margin == 200


def test_last_players_hand_goes_to_the_other_team():
    # Seat 2 comes last. Its partner went out first, and still the opponents get the king.
    assert Table("R2", "R3", "RK", "R4").play("2", "3", "pass", "4").margin == -10


def test_last_players_tricks_go_to_whoever_went_out_first():
    opening = ["K", *ALL_PASS, "2"]
    to_opponent = Table("RK R2 G2", "R3", "R4", "R6").play(*opening, "3", "4", "6")
    assert to_opponent.margin == -10
    to_partner = Table("RK R2 G2", "R7", "R4", "R6").play(*opening, "pass", "4", "6", "pass", "7")
    assert to_partner.margin == 10


def test_trick_in_which_the_third_player_goes_out_is_that_players():
    assert Table("R5", "R10", "R2", "RK").play("5", "10", "pass", "K").margin == -25
    assert Table("R5", "R10", "RK", "R2").play("5", "10", "K").margin == 25


def test_player_who_is_out_still_takes_the_trick():
    assert Table("RK", "R3", "R4", "R6").play("K", *ALL_PASS, "3", "4").margin == 10


def test_tichu_wins_100_if_its_caller_goes_out_first():
    assert Table.at_first_lead().play(*WHOLE_ROUND).margin == 0
    assert Table.at_first_lead().play("tichu", *WHOLE_ROUND).margin == 100


def test_tichu_loses_100_otherwise():
    table = Table.at_first_lead().play(*SEAT_0_GOES_OUT, "tichu")
    assert table.play(*SEAT_1_GOES_OUT, *SEAT_3_GOES_OUT).margin == 100


@pytest.mark.parametrize(("caller", "margin"), [(0, 200), (1, 200), (2, -200), (3, 200)])
def test_grand_tichu_wins_or_loses_200_whatever_the_partner_did(caller, margin):
    calls = ["grand tichu" if seat == caller else "pass" for seat in range(4)]
    assert Table.at_deal().play(*calls, *EVEN_EXCHANGE, *WHOLE_ROUND).margin == margin


def test_calls_count_beside_a_double_victory():
    table = Table.at_deal().play("grand tichu", *ALL_PASS, *EVEN_EXCHANGE, *SEAT_0_GOES_OUT)
    table.play("tichu", "2", "Phoenix", "pass", "pass", THIRTEEN)
    assert table.margin == 200 + 200 + 100


def test_reward_is_the_teams_score_less_the_other_teams():
    table = Table("RK", "R5", "R2", "R7").play("K", *ALL_PASS, "5", "pass")
    assert table.rewards == [0, 0, 0, 0]
    assert table.play("7").rewards == [5, -5, 5, -5]


def double_victory_at(standing):
    table = Table("R2", "R3", "R4", "RA", game="tichu_match", standing=standing)
    return table.play("2", "pass", "4")


@pytest.mark.parametrize("standing", [(800, 0), (800, 995), (900, 1050), (0, 1000)])
def test_match_ends_when_a_team_has_1000_and_is_ahead(standing):
    assert double_victory_at(standing).margin == 200


def test_match_below_1000_pays_the_round_and_deals_the_next():
    table = double_victory_at((795, 0))
    assert (table.over, table.rewards) == (False, [200, -200, 200, -200])
    assert (table.seat, table.legal, len(table.hand(0))) == (0, {"grand tichu", "pass"}, 8)


def test_tied_match_plays_on():
    assert not double_victory_at((800, 1000)).over
