"""The Dog, the Dragon's gift, the Mah Jong and its wish."""

import pytest

from tests.table import ALL_PASS, DRAGON_GIFTS, WISHES, Table


def test_dog_is_only_ever_led():
    assert "Dog" in Table.around("Dog R2").plays
    assert Table.around("Mahjong R2", "Dog").play("Mahjong", "wish none").plays == set()


def test_dog_passes_lead_to_partner():
    table = Table("Dog R2", "R3", "R4 G4", "R5").play("Dog")
    assert (table.seat, table.legal) == (2, {"4", "4 4"})


def test_dog_is_never_bombed():
    table = Table("Dog R2", "R3 G3 B3 S3", "R4", "R5 G5 B5 S5").play("Dog")
    assert (table.seat, table.legal) == (2, {"4"})


def test_dog_passes_lead_to_the_seat_after_a_partner_who_is_out():
    table = Table("R2 RA Dog R3", "R4", "R9", "R5")
    table.play("2", "pass", "9", "pass", "A", "pass", "pass", "Dog")
    assert (table.seat, table.legal) == (3, {"5"})


def test_dog_may_return_the_lead_to_its_own_player():
    table = Table("R2 RA Dog R3", "R4", "R9", "R10")
    table.play("2", "pass", "9", "10", "A", "pass", "Dog")
    assert (table.seat, table.legal) == (0, {"3"})


def test_dragons_player_gives_its_trick_away_and_leads():
    table = Table.around("Dragon R2").play("Dragon", *ALL_PASS)
    assert (table.seat, table.legal) == (0, DRAGON_GIFTS)
    table.play("dragon to next")
    assert (table.seat, table.legal) == (0, {"2"})


@pytest.mark.parametrize(("gift", "margin"), [("dragon to next", -25), ("dragon to previous", 25)])
def test_dragon_trick_goes_to_the_opponent_of_its_players_choice(gift, margin):
    # Seat 3 comes last, so a gift to it goes on to seat 0, who went out first.
    table = Table("Dragon R2", "R3", "R4", "R6").play("Dragon", *ALL_PASS, gift, "2", "3", "4")
    assert table.margin == margin


def test_dragon_trick_may_go_to_an_opponent_who_is_out():
    table = Table("R2 Dragon R4", "R3", "R6", "R7").play("2", "3", "pass", "pass", "Dragon")
    table.play("pass", "pass")
    assert table.legal == DRAGON_GIFTS
    assert table.play("dragon to next", "4", "6").margin == -25


def test_dragon_that_ends_the_round_is_still_given_away():
    table = Table("R2", "R3", "Dragon", "R4").play("2", "3", "Dragon")
    assert (table.seat, table.legal, table.over) == (2, DRAGON_GIFTS, False)
    assert table.play("dragon to previous").margin == -25


def test_bombed_dragon_is_not_given_away():
    table = Table("Dragon R2", "R3 G3 B3 S3 R4", "R6", "R7")
    table.play("Dragon", "bomb 3 3 3 3", *ALL_PASS)
    assert (table.seat, table.legal) == (1, {"4"})
    assert table.play("4", "6", "7").margin == -25


def test_no_dragon_gift_is_asked_after_a_double_victory():
    assert Table("R2", "R3", "Dragon", "R4").play("2", "pass", "Dragon").margin == 200


def test_holder_of_the_mahjong_after_the_exchange_leads():
    table = Table.at_exchange().play("give 2", "give Mahjong", "give 4")
    table.play(*["give 2", "give 3", "give 4"] * 3)
    assert table.seat == 2
    assert "Mahjong" in table.hand(2)


def test_first_lead_may_be_any_play():
    assert {"Mahjong", "A", "5 6 7 8 9"} <= Table.at_first_lead().plays


def test_mahjong_alone_may_wish_any_rank_or_nothing():
    table = Table.around("Mahjong R2").play("Mahjong")
    assert (table.seat, table.legal) == (0, WISHES)


def test_mahjong_in_a_straight_may_wish():
    table = Table.around("Mahjong R2 G3 R4 G5 R9").play("Mahjong 2 3 4 5")
    assert (table.seat, table.legal) == (0, WISHES)


def test_mahjong_as_a_last_card_may_wish():
    table = Table("Mahjong", "R7 R8", "R3", "R4").play("Mahjong", "wish 8")
    assert table.legal == {"8"}


def test_wishing_nothing_binds_nobody():
    table = Table.around("Mahjong R2", "R7 R8").play("Mahjong", "wish none")
    assert table.legal == {"7", "8", "pass"}


def test_mahjong_straight_does_not_meet_its_own_wish():
    table = Table.around("Mahjong R2 G3 R4 G5 R9", "B3 S4 B5 S6 B7 S8")
    assert table.play("Mahjong 2 3 4 5", "wish 3").legal == {"3 4 5 6 7"}


def test_no_wish_is_asked_if_the_mahjong_ends_the_round():
    table = Table("Dog", "R3", "Mahjong", "R4").play("Dog", "Mahjong")
    assert table.over


def test_wish_stands_across_tricks_and_binds_its_maker_too():
    table = Table("Mahjong R8 R9", "R2", "R3", "R4").play("Mahjong", "wish 8", *ALL_PASS)
    assert (table.seat, table.legal) == (0, {"8"})


def test_wish_ends_when_a_natural_card_of_the_rank_is_played():
    table = Table("Mahjong R2", "R8 G8 G9", "R3", "R4").play("Mahjong", "wish 8", "8", *ALL_PASS)
    assert {"8", "9"} <= table.legal


def test_out_of_turn_bomb_meets_the_wish():
    table = Table("Mahjong R2", "R3", "R6 R7 R8 R9 R10 G8 GK", "R4")
    table.play("Mahjong", "wish 8", "bomb 6 7 8 9 10", *ALL_PASS)
    assert (table.seat, table.legal) == (2, {"8", "K"})


def test_follower_who_can_meet_the_wish_must():
    table = Table.around("Mahjong R2", "R7 R8 R9").play("Mahjong", "wish 8")
    assert table.legal == {"8"}


def test_leader_who_can_meet_the_wish_must_but_chooses_how():
    table = Table("Mahjong R8 G8 R9 G9 Dog", "R2", "R3", "R4").play("Mahjong", "wish 8", *ALL_PASS)
    assert table.legal == {"8", "8 8", "8 8 9 9"}


def test_wish_does_not_bind_a_player_whose_card_makes_no_legal_play():
    table = Table("Mahjong R2", "R9 R3", "R8 RK", "R4").play("Mahjong", "wish 8", "9")
    assert table.legal == {"K", "pass"}


def test_wish_must_be_met_even_if_that_takes_the_phoenix():
    table = Table.around("Mahjong R2 G3 R4 G5 R9", "B7 S8 B10 SJ Phoenix")
    assert table.play("Mahjong 2 3 4 5", "wish 8").legal == {"7 8 Phoenix(9) 10 J"}


@pytest.mark.parametrize("game", ["tichu", "tichu_simple"])
def test_wish_must_be_met_even_if_that_takes_a_bomb(game):
    table = Table.around("Mahjong R2 G3 R4 G5 R9", "R8 G8 B8 S8", game=game)
    assert table.play("Mahjong 2 3 4 5", "wish 8").legal == {"bomb 8 8 8 8"}


def test_phoenix_does_not_count_as_the_wished_rank():
    table = Table("Mahjong R2 G3 R4 G5 R9", "B6 S7 B9 S10 Phoenix R8 RK", "G2", "B2")
    table.play("Mahjong 2 3 4 5", "wish 8")
    assert "6 7 Phoenix(8) 9 10" not in table.legal


def test_phoenix_standing_for_the_wished_rank_leaves_the_wish_open():
    table = Table("Mahjong R2 G3 R4 G5 R9", "B6 S7 B9 S10 Phoenix", "R8 RK", "B2")
    assert "pass" in table.play("Mahjong 2 3 4 5", "wish 8").legal
    table.play("6 7 Phoenix(8) 9 10", *ALL_PASS)
    assert (table.seat, table.legal) == (2, {"8"})


@pytest.mark.parametrize("game", ["tichu", "tichu_simple"])
def test_follower_may_play_any_bomb_instead_of_the_wish(game):
    table = Table.around("Mahjong R2", "R8 R5 G5 B5 S5", game=game).play("Mahjong", "wish 8")
    assert table.legal == {"8", "bomb 5 5 5 5"}


def test_leader_may_not_play_a_bomb_instead_of_the_wish():
    table = Table("Mahjong R2", "R5 G5 B5 S5 R6 G6 B6 S6 R8", "R3", "R4").play("Mahjong", "wish 8")
    table.play("bomb 6 6 6 6", *ALL_PASS)
    assert (table.seat, table.legal) == (1, {"8"})


def test_wish_never_forces_an_out_of_turn_bomb():
    table = Table("Mahjong R2", "R3", "R8 G8 B8 S8", "R4").play("Mahjong", "wish 8")
    assert (table.seat, table.legal) == (2, {"pass", "bomb 8 8 8 8"})
