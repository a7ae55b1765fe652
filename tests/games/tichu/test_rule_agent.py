"""The `rule` agent does what its description says."""

import jax
import pytest

import tichujax
from tests.referee.compare import BATCH, compare
from tests.table import ALL_PASS, EVEN_DEAL, Table


def choice(table):
    agent = tichujax.load_agent("rule", table.env)
    return table.env.action_name(agent.act(jax.random.key(0), table.state))


def lead(hand):
    return choice(Table.around(hand))


def answer(led_hand, led, hand):
    return choice(Table.around(f"{led_hand} Dog", hand).play(led))


@pytest.mark.parametrize("game", ["tichu", pytest.param("tichu_simple", marks=pytest.mark.slow)])
def test_agrees_with_a_plain_python_rule_agent(game):
    seen = compare(game, rounds=BATCH, seed=1, check_rule_agent=True)
    assert seen["decisions"] > 10_000


def test_never_calls():
    assert choice(Table.at_deal()) == "pass"
    assert choice(Table.at_exchange()).startswith("give")
    table = Table.at_first_lead().play("A", "pass", "Phoenix", "Dragon", "pass")
    assert table.may_call
    assert choice(table) == "pass"


def test_never_wishes():
    assert choice(Table.around("Mahjong R2").play("Mahjong")) == "wish none"


def test_never_bombs_out_of_turn():
    table = Table("R9 R2", "R3", "R4", "R5 G5 B5 S5").play("9")
    assert (table.seat, choice(table)) == (3, "pass")


def test_gives_its_highest_card_to_the_partner_and_its_lowest_to_the_next_seat():
    table, gifts = Table.at_exchange(), []
    for _ in range(12):
        gifts.append(choice(table).removeprefix("give "))
        table.play(choice(table))
    assert " ".join(gifts) == "Mahjong A 2 Dog A 2 2 Phoenix 3 2 Dragon 3"


def test_orders_the_dog_below_the_mahjong_and_the_phoenix_below_the_dragon():
    hands = [list(hand) for hand in EVEN_DEAL]
    for seat in (1, 2, 3):
        hands[0][seat], hands[seat][13] = hands[seat][13], hands[0][seat]
    table = Table.at_exchange(hands)
    for gift in ["give Dog", "give Dragon", "give Mahjong"]:
        assert choice(table) == gift
        table.play(gift)


def test_leads_the_combination_with_the_most_cards():
    assert lead("R2 R3 G3 RA GA BA") == "A A A 3 3"


def test_leads_a_bomb_if_that_has_the_most_cards():
    assert lead("R2 R9 G9 B9 S9") == "bomb 9 9 9 9"


def test_leads_a_non_bomb_before_a_bomb_of_as_many_cards():
    assert lead("R2 R3 R4 R5 R6 R10 GJ BQ GK BA") == "10 J Q K A"


def test_leads_the_lowest_of_the_longest():
    assert lead("R4 G4 R9 G9 R2") == "4 4"
    assert lead("R2 G2 B2 R8 G9 R10 GJ RQ GQ") == "2 2 2 Q Q"
    assert lead("Dog Mahjong R2") == "Dog"


def test_leads_a_straight_before_another_play_as_long_and_as_low():
    assert lead("R2 G2 G3 R4 G5 R6 G6 B6") == "2 3 4 5 6"


def test_follows_with_the_lowest_play_that_beats_the_table():
    assert answer("R7", "7", "R3 G7 R9 G9 RK") == "9"


def test_follows_over_its_partner_too():
    table = Table("R7 R2", "R3", "R9 RK", "R4").play("7", "pass")
    assert choice(table) == "9"


def test_follows_with_a_bomb_only_if_nothing_else_beats_the_table():
    assert answer("R7", "7", "R3 G3 B3 S3 RA") == "A"
    assert answer("R7", "7", "R3 G3 B3 S3 R4") == "bomb 3 3 3 3"


def test_follows_with_its_weakest_bomb():
    assert answer("Dragon", "Dragon", "R2 R3 R4 R5 R6 RA GA BA SA") == "bomb A A A A"


def test_passes_only_when_it_has_no_play():
    assert answer("R7", "7", "R3 Dragon") == "Dragon"
    assert answer("R7", "7", "R3 G7") == "pass"


def test_ranks_a_single_phoenix_above_the_ace():
    assert answer("R7", "7", "Phoenix RA Dragon") == "A"
    assert answer("R7", "7", "Phoenix Dragon") == "Phoenix"
    assert lead("Phoenix Mahjong") == "Mahjong"


def test_keeps_the_phoenix_between_equal_plays():
    assert answer("R7 G7", "7 7", "R9 G9 Phoenix") == "9 9"
    assert answer("R7 G7", "7 7", "R8 R9 G9 Phoenix") == "8 Phoenix(8)"


def test_uses_the_lower_pair_in_a_full_house():
    assert lead("R9 G9 B9 R3 G3 RK GK") == "9 9 9 3 3"


def test_keeps_the_phoenix_before_it_uses_the_lower_pair():
    assert lead("R9 G9 B9 R3 RK GK Phoenix") == "9 9 9 K K"


def test_gives_a_dragon_trick_to_the_seat_after_its_own():
    assert choice(Table.around("Dragon R2").play("Dragon", *ALL_PASS)) == "dragon to next"
