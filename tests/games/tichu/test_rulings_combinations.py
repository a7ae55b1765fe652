"""Which cards make a play, and what beats what."""

import pytest

from tests.table import Table


def leads(hand, size=None, game="tichu"):
    """What this hand can lead, or only its plays of `size` cards."""
    plays = Table.around(hand, game=game).plays
    return {play for play in plays if size in (None, len(play.removeprefix("bomb ").split()))}


def answers(led_hand, lead, hand, game="tichu"):
    """What `hand` can put on `lead`. The leader keeps the Dog, to stay in the round."""
    return Table.around(f"{led_hand} Dog", hand, game=game).play(lead).plays


def test_cards_of_one_rank_make_a_single_a_pair_and_a_trio():
    assert leads("R5 G5 B5") == {"5", "5 5", "5 5 5"}


def test_mahjong_is_the_lowest_single():
    table = Table.around("Mahjong R9", "R2").play("Mahjong", "wish none")
    assert table.plays == {"2"}
    assert answers("R2", "2", "Mahjong R3") == {"3"}


def test_dragon_is_the_highest_single():
    assert answers("RA", "A", "Dragon GA") == {"Dragon"}
    assert answers("Dragon", "Dragon", "GA") == set()


def test_dog_and_dragon_join_no_combination():
    assert leads("Dog Dragon RJ GQ RK RA") == {"Dog", "Dragon", "J", "Q", "K", "A"}
    assert leads("Dog Dragon Phoenix") == {"Dog", "Dragon", "Phoenix"}


def test_full_house_is_a_trio_and_a_pair_of_another_rank():
    assert leads("R9 G9 B9 R3 G3", size=5) == {"9 9 9 3 3"}


def test_trio_ranks_a_full_house():
    nines = "R9 G9 B9 RK GK", "9 9 9 K K"
    assert answers(*nines, "R10 G10 B10 R2 G2") == {"10 10 10 2 2"}
    assert answers(*nines, "R8 G8 B8 RA GA") == set()


def test_straight_needs_five_ranks_in_a_row():
    assert leads("R2 G3 R4 G5 R7") == {"2", "3", "4", "5", "7"}
    assert leads("R2 G3 R4 G5 R6", size=5) == {"2 3 4 5 6"}


def test_straight_may_run_from_the_mahjong_to_the_ace():
    hand = "Mahjong R2 G3 R4 G5 R6 G7 R8 G9 R10 GJ RQ GK RA"
    assert leads(hand, size=14) == {"Mahjong 2 3 4 5 6 7 8 9 10 J Q K A"}


def test_ace_is_high_only():
    assert leads("RQ GK RA G2 R3 G4 R5", size=5) == set()
    assert leads("RA GA R2 G2", size=4) == set()


def test_pair_steps_are_two_to_seven_pairs_in_a_row():
    hand = "R2 G2 B3 S3 R4 G4 B5 S5 R6 G6 B7 S7 R8 G8"
    assert leads(hand, size=14) == {"2 2 3 3 4 4 5 5 6 6 7 7 8 8"}
    assert leads("R2 G2 R3 G3 R5 G5", size=4) == {"2 2 3 3"}


def test_bomb_is_four_of_a_kind_or_five_in_a_row_in_one_suit():
    assert leads("R5 G5 B5 S5", size=4) == {"bomb 5 5 5 5"}
    assert leads("R5 R6 R7 R8 R9", size=5) == {"bomb 5 6 7 8 9"}
    assert leads("R5 R6 R7 R8 G9", size=4) == set()


def test_longer_bomb_wins():
    assert answers("RA GA BA SA", "bomb A A A A", "R2 R3 R4 R5 R6") == {"bomb 2 3 4 5 6"}
    royal = "G10 GJ GQ GK GA", "bomb 10 J Q K A"
    assert answers(*royal, "R2 R3 R4 R5 R6 R7 R9 G9 B9 S9") == {"bomb 2 3 4 5 6 7"}


def test_higher_bomb_wins_among_equally_long_ones():
    assert answers("R5 G5 B5 S5", "bomb 5 5 5 5", "R4 G4 B4 S4 R6 G6 B6 S6") == {"bomb 6 6 6 6"}
    run = "G3 G4 G5 G6 G7", "bomb 3 4 5 6 7"
    assert answers(*run, "R3 R4 R5 R6 R7 B4 B5 B6 B7 B8") == {"bomb 4 5 6 7 8"}


def test_play_must_match_the_tables_kind():
    assert answers("R3 G3", "3 3", "R9 G9 B9 RA") == {"9 9"}
    assert answers("R2 G3 R4 G5 R6", "2 3 4 5 6", "RK GK BK RA GA") == set()


def test_play_must_match_the_tables_length():
    assert answers("R2 G3 R4 G5 R6", "2 3 4 5 6", "R9 G10 RJ GQ RK GA") == {
        "9 10 J Q K",
        "10 J Q K A",
    }
    assert answers("R2 G2 R3 G3 R4 G4", "2 2 3 3 4 4", "RK GK RA GA") == set()


def test_play_must_be_higher():
    assert answers("R7", "7", "G6 G7 G8") == {"8"}


@pytest.mark.parametrize(
    ("hand", "lead"),
    [("Dragon", "Dragon"), ("RA GA", "A A"), ("R9 G10 RJ GQ RK GA", "9 10 J Q K A")],
)
def test_bomb_beats_any_plain_play(hand, lead):
    assert answers(hand, lead, "R2 G2 B2 S2") == {"bomb 2 2 2 2"}


def test_one_suit_run_is_never_a_plain_straight():
    assert leads("R5 R6 R7 R8 R9", size=5) == {"bomb 5 6 7 8 9"}


def test_run_is_also_a_plain_straight_if_one_card_can_be_of_another_suit():
    table = Table.around("R5 R6 R7 R8 R9 G7")
    assert {"5 6 7 8 9", "bomb 5 6 7 8 9"} <= table.plays
    assert table.play("5 6 7 8 9").hand(0) == {"R7"}


def test_one_suit_run_with_a_special_card_is_a_plain_straight():
    assert leads("Mahjong R2 R3 R4 R5", size=5) == {"Mahjong 2 3 4 5"}
    assert leads("R5 R6 Phoenix R8 R9", size=5) == {"5 6 Phoenix(7) 8 9"}


@pytest.mark.parametrize("suit", "RGBS")
def test_suits_are_picked_to_keep_a_one_suit_bomb_whole(suit):
    bomb = {suit + rank for rank in "56789"}
    table = Table.around(" ".join(bomb | {"R7", "G7", "B7", "S7"}))
    assert table.play("7 7 7").hand(0) == bomb


def test_led_phoenix_is_one_and_a_half():
    assert answers("Phoenix", "Phoenix", "Mahjong R2") == {"2"}


def test_phoenix_is_half_a_rank_above_the_card_it_follows():
    table = Table.around("R7 R2", "Phoenix R3", "G7 G8").play("7", "Phoenix")
    assert table.plays == {"8"}


def test_phoenix_beats_an_ace():
    table = Table.around("RA R2", "Phoenix R3", "GA Dragon").play("A", "Phoenix")
    assert table.plays == {"Dragon"}


def test_phoenix_never_beats_the_dragon():
    assert answers("Dragon", "Dragon", "Phoenix") == set()


def test_phoenix_stands_for_any_rank_in_a_combination():
    assert leads("R2 RA Phoenix", size=2) == {"2 Phoenix(2)", "A Phoenix(A)"}
    assert leads("R5 G5 Phoenix", size=3) == {"5 5 Phoenix(5)"}
    assert leads("R5 G5 R6 Phoenix", size=4) == {"5 5 6 Phoenix(6)"}
    assert leads("R9 G9 B9 R3 Phoenix", size=5) == {"9 9 9 3 Phoenix(3)"}


def test_phoenix_in_a_combination_is_no_higher_than_its_rank():
    assert answers("R5 G5", "5 5", "B5 Phoenix") == set()


def test_phoenix_may_stand_for_a_rank_the_player_holds():
    table = Table.around("R2 G3 R4 G5 R6 Phoenix").play("2 3 Phoenix(4) 5 6")
    assert table.hand(0) == {"R4"}


def test_phoenix_is_never_the_one():
    assert leads("Phoenix R2 G3 R4 G5", size=5) == {"2 3 4 5 Phoenix(6)"}


def test_phoenix_never_pairs_the_mahjong():
    assert leads("Mahjong Phoenix") == {"Mahjong", "Phoenix"}
    assert leads("Mahjong Phoenix R2 G2", size=4) == set()
    assert leads("Mahjong Phoenix R9 G9 B9", size=5) == set()


def test_trio_and_phoenix_is_not_a_play():
    assert leads("R5 G5 B5 Phoenix", size=4) == set()


def test_four_of_a_kind_and_phoenix_is_not_a_play():
    assert leads("R5 G5 B5 S5 Phoenix", size=5) == set()


def test_player_chooses_the_phoenix_end_of_a_straight():
    hand = "R10 GJ RQ GK Phoenix Dog"
    low, high = "Phoenix(9) 10 J Q K", "10 J Q K Phoenix(A)"
    assert leads(hand, size=5) == {low, high}
    assert answers("R10 GJ RQ GK Phoenix", low, "B10 SJ BQ SK BA") == {"10 J Q K A"}
    assert answers("R10 GJ RQ GK Phoenix", high, "B10 SJ BQ SK BA") == set()


def test_player_chooses_the_phoenix_pair_of_a_full_house():
    hand, low, high = "R3 G3 R9 G9 Phoenix", "3 3 Phoenix(3) 9 9", "9 9 Phoenix(9) 3 3"
    assert leads(hand, size=5) == {low, high}
    assert answers(hand, low, "R5 G5 B5 R2 G2") == {"5 5 5 2 2"}
    assert answers(hand, high, "R5 G5 B5 R2 G2") == set()


def test_simple_rules_make_a_one_suit_run_a_plain_straight():
    assert leads("R5 R6 R7 R8 R9", size=5, game="tichu_simple") == {"5 6 7 8 9"}
    assert answers("RA", "A", "R5 R6 R7 R8 R9", game="tichu_simple") == set()


def test_simple_rules_keep_four_of_a_kind_a_bomb():
    assert answers("RA", "A", "R5 G5 B5 S5", game="tichu_simple") == {"bomb 5 5 5 5"}
