"""The course of a round, and the calls."""

from tests.table import ALL_PASS, EVEN_DEAL, EVEN_EXCHANGE, RANKS, Table


def test_grand_tichu_is_asked_of_each_seat_in_order():
    table = Table.at_deal()
    assert table.legal == {"grand tichu", "pass"}
    assert table.seats_of("pass", "grand tichu", "pass", "pass") == [0, 1, 2, 3]


def test_grand_tichu_is_decided_on_eight_cards():
    hands = [list(hand) for hand in EVEN_DEAL]
    hands[0][8], hands[1][8] = hands[1][8], hands[0][8]
    assert Table.at_deal(hands).sees(0) == Table.at_deal().sees(0)
    hands[0][7], hands[1][7] = hands[1][7], hands[0][7]
    assert Table.at_deal(hands).sees(0) != Table.at_deal().sees(0)


def test_earlier_grand_tichu_calls_are_public():
    called, declined = Table.at_deal().play("grand tichu"), Table.at_deal().play("pass")
    assert all(called.sees(seat) != declined.sees(seat) for seat in range(4))


def test_six_more_cards_come_before_the_exchange():
    ranks = {f"give {rank}" for rank in RANKS}
    assert Table.at_exchange().legal == ranks | {"give Mahjong"}


def test_each_seat_gives_one_card_to_each_other_seat():
    table = Table.at_exchange()
    assert table.seats_of(*EVEN_EXCHANGE) == [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3]
    for seat in range(4):
        gifts = {EVEN_DEAL[(seat - offset) % 4][offset - 1] for offset in (1, 2, 3)}
        assert table.hand(seat) == gifts | set(EVEN_DEAL[seat][3:])


def test_nobody_sees_a_gift_until_all_are_chosen():
    low = Table.at_exchange().play("give 2", "give 3", "give 4")
    high = Table.at_exchange().play("give Q", "give K", "give A")
    for action in EVEN_EXCHANGE[3:]:
        assert all(low.sees(seat) == high.sees(seat) for seat in (1, 2, 3))
        assert low.legal == high.legal
        low.play(action)
        high.play(action)
    assert all(low.sees(seat) != high.sees(seat) for seat in (1, 2, 3))


def test_players_know_who_gave_them_what():
    # Seat 0 gets the Dog and the Dragon from its opponents, one way round or the other.
    swapped = [list(hand) for hand in EVEN_DEAL]
    swapped[1][13], swapped[3][13] = "Dragon", "Dog"
    tables = []
    for hands in (EVEN_DEAL, swapped):
        gifts = list(EVEN_EXCHANGE)
        gifts[5], gifts[9] = f"give {hands[1][13]}", f"give {hands[3][13]}"
        tables.append(Table.at_exchange(hands).play(*gifts))
    assert tables[0].hand(0) == tables[1].hand(0)
    assert tables[0].sees(0) != tables[1].sees(0)


def test_players_remember_what_they_gave():
    one = Table.at_exchange().play("give 2", "give 3", "give 4", *EVEN_EXCHANGE[3:])
    other = Table.at_exchange().play("give 4", "give 3", "give 2", *EVEN_EXCHANGE[3:])
    assert one.hand(0) == other.hand(0)
    assert one.sees(0) != other.sees(0)
    assert one.sees(2) == other.sees(2)


def test_play_goes_round_the_seats_in_order():
    assert Table.at_first_lead().seats_of("2", "3", "4", "5", "6") == [0, 1, 2, 3, 0]


def test_leader_may_not_pass():
    assert Table.around("R2 R3").legal == {"2", "3"}


def test_follower_plays_or_passes():
    assert Table.around("R2 R3", "RA").play("2").legal == {"A", "pass"}


def test_follower_may_come_back_in_after_passing():
    table = Table("R2 G2", "RA G3", "R4 G4", "R6").play("2", "pass", "4", "pass", "pass")
    assert (table.seat, table.legal) == (1, {"A", "pass"})


def test_last_to_play_leads_when_everyone_else_has_passed():
    table = Table("R2 G2", "RA G3", "R4", "R6").play("2", "A", *ALL_PASS)
    assert (table.seat, table.legal) == (1, {"3"})


def test_only_seats_with_cards_have_to_pass():
    table = Table("R2", "RA G3", "R4", "R6").play("2", "A")
    assert table.seats_of("pass", "pass") == [2, 3]
    assert (table.seat, table.legal) == (1, {"3"})


def test_next_seat_with_cards_leads_if_the_tricks_winner_is_out():
    table = Table("RA", "R3", "R4", "R6").play("A")
    assert table.seats_of(*ALL_PASS) == [1, 2, 3]
    assert (table.seat, table.legal) == (1, {"3"})


def test_round_ends_at_once_when_the_third_player_goes_out():
    table = Table("R2", "R3", "R4", "RA").play("2", "3")
    assert not table.over
    assert table.play("4").over


def test_round_ends_at_once_when_partners_go_out_first_and_second():
    assert Table("R2", "R3", "R4", "RA").play("2", "pass", "4").over


def test_tichu_cannot_be_called_before_the_fourteenth_card():
    assert not Table.at_deal().play("pass").may_call


def test_tichu_may_be_called_before_or_during_the_exchange():
    table = Table.at_exchange()
    for gift in EVEN_EXCHANGE:
        assert table.may_call
        table.play(gift)


def test_tichu_may_be_called_after_passing_in_a_trick():
    table = Table.at_first_lead().play("2", "pass", "3", "pass", "pass")
    assert table.seat == 1
    assert table.may_call


def test_tichu_may_be_called_once_another_seat_is_out():
    table = Table.at_first_lead().play(" ".join(["Mahjong", *RANKS]), "wish none")
    assert (table.hand(0), table.seat, table.may_call) == (set(), 1, True)


def test_tichu_may_be_called_by_a_seat_that_the_wish_binds():
    table = Table.at_first_lead().play("Mahjong", "wish 8")
    assert (table.legal, table.may_call) == ({"8"}, True)


def test_tichu_cannot_be_called_after_the_seats_first_play():
    table = Table.at_first_lead().play("2", *ALL_PASS)
    assert table.seat == 0
    assert not table.may_call


def test_tichu_cannot_be_called_by_a_seat_that_has_a_call():
    assert not Table.at_deal().play("grand tichu", *ALL_PASS).may_call
    assert not Table.at_exchange().play("tichu").may_call


def test_same_seat_moves_again_after_calling_tichu():
    table = Table.at_first_lead().play("2")
    before = table.legal
    table.play("tichu")
    assert (table.seat, table.legal) == (1, before)


def test_tichu_is_not_offered_with_the_question_of_an_out_of_turn_bomb():
    fives = [hand[3] for hand in EVEN_DEAL]
    hands = [list(hand) for hand in EVEN_DEAL]
    for seat, place in [(0, 10), (1, 11), (3, 12)]:
        hands[seat][3], hands[2][place] = hands[2][place], fives[seat]
    table = Table.at_exchange(hands).play(*EVEN_EXCHANGE, "9")
    assert (table.seat, table.legal) == (2, {"pass", "bomb 5 5 5 5"})
    assert not table.may_call
    table.play("pass", "tichu")
    assert table.seat == 1, "a call does not reopen the question"
    assert table.play("pass").may_call


def test_partners_may_both_call():
    table = Table.at_first_lead().play("tichu", "2", "pass")
    assert table.seat == 2
    assert table.may_call
