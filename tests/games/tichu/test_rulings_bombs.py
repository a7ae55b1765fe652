"""Who is asked for an out-of-turn bomb, when, and what the others learn from it."""

from itertools import permutations

import pytest

from tests.table import ALL_PASS, DRAGON_GIFTS, WISHES, Table

FIVES, SIXES, SEVENS, EIGHTS = (" ".join(suit + rank for suit in "RGBS") for rank in "5678")


def test_bomb_may_be_played_out_of_turn_after_a_play():
    table = Table("R9 R2", "R3", "R4", f"{FIVES} RA").play("9")
    assert (table.seat, table.legal) == (3, {"pass", "bomb 5 5 5 5"})


def test_bomb_may_be_played_out_of_turn_after_a_pass():
    table = Table("R9 R2", "R3", "R4", f"{FIVES} RA").play("9")
    assert table.decline_bombs() == [3]
    table.play("pass")
    assert (table.seat, table.legal) == (3, {"pass", "bomb 5 5 5 5"})


def test_player_may_bomb_its_own_play():
    table = Table(f"R9 {FIVES}", "R2", "R3", "R4").play("9")
    assert (table.seat, table.legal) == (0, {"pass", "bomb 5 5 5 5"})


def test_bomb_may_be_played_after_the_last_pass_and_takes_the_trick():
    table = Table("RK R2", f"{SIXES} R3", "R4", "R7").play("K")
    for _ in ALL_PASS:
        table.decline_bombs()
        table.play("pass")
    table.play("bomb 6 6 6 6", *ALL_PASS)
    assert (table.seat, table.legal) == (1, {"3"})
    assert table.play("3", "4", "7").margin == -10


def test_late_bomb_is_asked_before_the_dragon_is_given_away():
    table = Table("Dragon R2", "R3", "R4", FIVES).play("Dragon")
    for _ in ALL_PASS:
        table.decline_bombs()
        table.play("pass")
    assert table.decline_bombs() == [3]
    assert (table.seat, table.legal) == (0, DRAGON_GIFTS)


def test_nobody_bombs_an_empty_table():
    table = Table("R9 R2", "R3", "R4", FIVES)
    assert table.decline_bombs() == []
    assert table.seat == 0


def test_only_seats_with_a_bomb_that_beats_the_table_are_asked():
    table = Table(f"{SIXES} R2", "R3", FIVES, SEVENS).play("bomb 6 6 6 6")
    assert table.decline_bombs() == [3]


def test_seats_are_asked_from_the_last_actors_left_and_the_actor_last():
    table = Table(f"R9 {FIVES}", SIXES, SEVENS, EIGHTS).play("9")
    assert table.decline_bombs() == [2, 3, 0]
    assert table.play("pass").decline_bombs() == [3, 0, 1]


def test_seat_whose_turn_comes_next_is_skipped_and_may_bomb_on_that_turn():
    table = Table("R9 R2", f"{FIVES} RA", "R3", "R4").play("9")
    assert (table.seat, table.legal) == (1, {"pass", "A", "bomb 5 5 5 5"})


def test_after_the_last_pass_nobody_is_skipped():
    table = Table(f"R9 {FIVES}", SIXES, SEVENS, EIGHTS).play("9")
    for _ in ALL_PASS:
        table.decline_bombs()
        table.play("pass")
    assert table.decline_bombs() == [0, 1, 2, 3]
    assert (table.seat, table.legal) == (0, {"5", "5 5", "5 5 5", "bomb 5 5 5 5"})


def test_play_goes_on_from_the_bombers_left():
    table = Table("R9 R2", "R3", f"{FIVES} RA", "R4").play("9", "bomb 5 5 5 5")
    assert table.seats_of(*ALL_PASS) == [3, 0, 1]
    assert (table.seat, table.legal) == (2, {"A"})


def test_wish_is_named_before_anyone_may_bomb():
    table = Table("Mahjong R2", "R3", FIVES, "R4").play("Mahjong")
    assert (table.seat, table.legal) == (0, WISHES)
    assert table.play("wish none").decline_bombs() == [2]


def test_nobody_may_bomb_the_play_that_ends_the_round():
    table = Table("R2", "R3", "R4", FIVES)
    for play in ["2", "3"]:
        table.play(play).decline_bombs()
    assert table.play("4").over


def test_simple_rules_have_no_out_of_turn_bombs():
    table = Table(f"R9 {FIVES}", SIXES, SEVENS, EIGHTS, game="tichu_simple")
    assert table.seats_of("9", *ALL_PASS, "5") == [0, 1, 2, 3, 0]


@pytest.mark.parametrize(("holder", "other"), list(permutations(range(4), 2)))
def test_being_asked_and_declining_leaves_no_trace_in_what_any_other_seat_observes(holder, other):
    """Two seats swap an eight, which makes or breaks a bomb. The other two must not notice."""

    def world(holders_eight, others_eight):
        hands = ["G9 G2 G3", "GK B2 B3", "S2 S3 S4", "BQ SQ GQ"]
        hands[holder] += f" R4 R5 R6 R7 {holders_eight}"
        hands[other] += f" {others_eight}"
        return Table(*hands)

    def onlookers_see(table):
        return [table.sees(seat) for seat in range(4) if seat not in (holder, other)]

    with_bomb, without = world("R8", "G8"), world("G8", "R8")
    times_asked = 0
    for action in ["9", "K", *ALL_PASS, "2"]:
        with_bomb.play(action)
        without.play(action)
        assert onlookers_see(with_bomb) == onlookers_see(without), "while it is asked"
        times_asked += len(with_bomb.decline_bombs())
        assert onlookers_see(with_bomb) == onlookers_see(without), "once it has declined"
        assert with_bomb.seat == without.seat
    assert times_asked >= 3


def test_seat_that_is_asked_cannot_tell_whether_another_declined_before_it():
    after_another = Table("G9 G2", "G8 B2", "R4 R5 R6 R7 R8", "RA GA BA SA").play("9", "pass")
    first = Table("G9 G2", "R8 B2", "R4 R5 R6 R7 G8", "RA GA BA SA").play("9")
    assert after_another.seat == first.seat == 3
    assert after_another.sees(3) == first.sees(3)
