"""Each field of the observation, in positions worked out on paper."""

import numpy as np
import pytest

import tichujax
from tests.table import ALL_PASS, EVEN_DEAL, RANKS, Table

CARDS = [suit + rank for suit in "RGBS" for rank in RANKS] + ["Dog", "Mahjong", "Phoenix", "Dragon"]
ALL_RANKS = ["Dog", "Mahjong", *RANKS, "Phoenix", "Dragon"]
SEATS = ["me", "next", "partner", "previous"]
PHASES = ["grand tichu", "exchange", "lead", "follow", "bomb", "wish", "dragon gift", "over"]
KINDS = ["single", "pair", "trio", "full house", "straight", "steps", "four bomb", "suit bomb"]
LABELS = {
    **dict.fromkeys(["hand", "unseen", "played"], CARDS),
    **dict.fromkeys(["gave", "received", "table_rank", "wish"], ALL_RANKS),
    **dict.fromkeys(["giving_to", "tichu", "grand_tichu"], SEATS),
    **dict.fromkeys(["turn", "first_out", "table_owner"], SEATS),
    "phase": PHASES,
    "table_kind": KINDS,
}
NONE = set()


def seen(table, seat, *names):
    """These fields as `seat` sees them: flags as sets of labels, and numbers as they are."""
    fields = table.env.split_observation(np.asarray(table.env.observe(table.state, seat)))

    def read(name, values):
        if name not in LABELS:
            return values.tolist()
        if values.ndim == 2:
            return [read(name, row) for row in values]
        assert set(values.tolist()) <= {0, 1}
        return {label for label, flag in zip(LABELS[name], values, strict=True) if flag}

    found = [read(name, fields[name]) for name in names]
    return found if len(found) > 1 else found[0]


def test_all_three_games_share_one_layout():
    envs = [tichujax.make(game) for game in ("tichu", "tichu_simple", "tichu_match")]
    assert {env.observation_shape for env in envs} == {(550,)}
    assert all(env.observation_fields == envs[0].observation_fields for env in envs)
    table = Table.at_deal()
    assert table.env.observe(table.state).dtype == np.int8


@pytest.mark.parametrize("seat", range(4))
def test_eight_cards_are_seen_first_and_then_fourteen(seat):
    for table, size in ((Table.at_deal(), 8), (Table.at_exchange(), 14)):
        hand = set(EVEN_DEAL[seat][:size])
        assert seen(table, seat, "hand", "unseen") == [hand, set(CARDS) - hand]
        assert seen(table, seat, "hand_sizes") == [size] * 4


def test_at_the_deal_all_else_is_blank():
    table = Table.at_deal()
    fields = table.env.split_observation(np.asarray(table.env.observe(table.state)))
    filled = {name for name, field in fields.items() if field.any()}
    assert filled == {"hand", "unseen", "phase", "turn", "hand_sizes"}
    assert seen(table, 1, "phase", "turn") == [{"grand tichu"}, {"previous"}]


def test_calls_are_seen_at_once():
    table = Table.at_deal().play("pass", "grand tichu")
    assert seen(table, 2, "grand_tichu", "tichu") == [{"previous"}, NONE]
    table.play("pass", "grand tichu", "tichu")
    assert seen(table, 0, "grand_tichu", "tichu") == [{"next", "previous"}, {"me"}]
    assert seen(table, 1, "grand_tichu", "tichu") == [{"me", "partner"}, {"previous"}]


def test_the_giver_is_told_who_gets_the_next_card():
    table = Table.at_exchange()
    for receiver, action in zip(SEATS[1:], ["give 2", "give 3", "give A"], strict=True):
        assert seen(table, 0, "giving_to", "phase") == [{receiver}, {"exchange"}]
        assert seen(table, 1, "giving_to") == NONE
        table.play(action)
    assert seen(table, 0, "giving_to", "hand_sizes") == [NONE, [11, 14, 14, 14]]
    assert seen(table, 1, "giving_to") == {"next"}


def test_gifts_are_remembered_and_arrive_only_when_all_are_chosen():
    gifts = ["2", "3", "A", "Dog", "5", "6", "7", "Phoenix", "8", "9", "10"]
    table = Table.at_exchange().play(*(f"give {rank}" for rank in gifts))
    assert seen(table, 0, "gave", "received") == [[{"2"}, {"3"}, {"A"}], [NONE] * 3]
    assert seen(table, 3, "gave", "received") == [[{"9"}, {"10"}, NONE], [NONE] * 3]
    table.play("give Dragon")
    assert seen(table, 0, "received") == [{"6"}, {"Phoenix"}, {"9"}]
    assert seen(table, 1, "received") == [{"8"}, {"10"}, {"2"}]
    assert seen(table, 2, "received") == [{"Dragon"}, {"3"}, {"Dog"}]
    assert seen(table, 3, "received") == [{"A"}, {"5"}, {"7"}]
    assert seen(table, 1, "gave") == [{"Dog"}, {"5"}, {"6"}]


def test_a_trick_from_the_lead_to_its_points():
    table = Table("R5 G5 R2", "RK Phoenix G2 G3", "R10 B2", "S2")
    empty = ["table_owner", "table_kind", "table_rank", "table_length", "trick_points"]
    assert seen(table, 0, "phase", *empty) == [{"lead"}, NONE, NONE, NONE, 0, 0]

    table.play("5 5", "K Phoenix")
    assert seen(table, 2, *empty) == [{"previous"}, {"pair"}, {"K"}, 2, 5 + 5 + 10 - 25]
    assert seen(table, 2, "phase", "turn", "hand_sizes") == [{"follow"}, {"me"}, [2, 1, 1, 2]]
    assert seen(table, 2, "played") == [NONE, NONE, {"R5", "G5"}, {"RK", "Phoenix"}]
    assert seen(table, 2, "unseen") == {"R2", "G2", "G3", "S2"}

    table.play(*ALL_PASS)
    assert seen(table, 0, "points", "turn") == [[0, -5, 0, 0], {"next"}]
    assert seen(table, 0, *empty) == [NONE, NONE, NONE, 0, 0]


@pytest.mark.parametrize(
    ("hand", "play", "kind", "rank", "length"),
    [
        ("Dragon", "Dragon", "single", "Dragon", 1),
        ("Phoenix", "Phoenix", "single", "Mahjong", 1),
        ("R9 G9 B9", "9 9 9", "trio", "9", 3),
        ("R9 G9 B9 RA GA", "9 9 9 A A", "full house", "9", 5),
        ("R9 G10 RJ RQ RK Phoenix", "9 10 J Q K Phoenix(A)", "straight", "A", 6),
        ("R9 G9 R10 G10", "9 9 10 10", "steps", "10", 4),
        ("R9 G9 B9 S9", "bomb 9 9 9 9", "four bomb", "9", 4),
        ("R5 R6 R7 R8 R9", "bomb 5 6 7 8 9", "suit bomb", "9", 5),
    ],
)
def test_the_table_shows_kind_rank_and_length(hand, play, kind, rank, length):
    table = Table.around(f"{hand} G2").play(play)
    assert seen(table, 1, "table_kind", "table_rank", "table_length") == [{kind}, {rank}, length]


def test_a_single_phoenix_leaves_the_rank_that_it_followed():
    table = Table.around("R9 R2", "Phoenix G2").play("9", "Phoenix")
    assert seen(table, 2, "table_rank", "table_owner") == [{"9"}, {"previous"}]


def test_a_wish_shows_until_it_is_met():
    table = Table.around("Mahjong R2", "R5 G2", "RQ B2").play("Mahjong")
    assert seen(table, 0, "phase", "wish") == [{"wish"}, NONE]
    assert seen(table.play("wish Q", "5"), 3, "wish") == {"Q"}
    assert seen(table.play("Q"), 3, "wish") == NONE


def test_the_lowest_pass_on_an_opponent_is_kept_by_kind():
    table = Table.around("R9 R6 RK RJ GJ R2").play("9", *ALL_PASS)
    nothing = [0] * 6
    assert seen(table, 0, "passed_on") == [nothing, [9, *nothing[1:]]] * 2
    table.play("6", *ALL_PASS, "K", *ALL_PASS, "J J", "pass")
    assert seen(table, 1, "passed_on") == [[6, 11, 0, 0, 0, 0], nothing, [6, *nothing[1:]], nothing]


def test_only_the_seat_that_is_asked_sees_the_bomb_question():
    table = Table.around("R5 RK", "G5", "R7 G7 B7 S7").play("5")
    assert seen(table, 2, "phase", "turn") == [{"bomb"}, {"previous"}]
    assert [seen(table, seat, "phase") for seat in (0, 1, 3)] == [{"follow"}] * 3


def test_the_dragons_gift_and_the_end():
    table = Table("Dragon", "R3", "R4", "R5").play("Dragon", *ALL_PASS)
    assert seen(table, 1, "phase", "first_out") == [{"dragon gift"}, {"previous"}]
    table.play("dragon to previous", "3", "4")
    assert seen(table, 3, "phase", "first_out", "points") == [{"over"}, {"next"}, [25, 0, 0, 0]]


@pytest.mark.parametrize(
    ("standing", "ours", "theirs"),
    [((935, -45), [9, 35], [-1, 55]), ((0, -20_000), [0, 0], [-128, 0])],
)
def test_the_standing_is_in_hundreds_and_a_rest_with_the_own_team_first(standing, ours, theirs):
    table = Table("R2", "R3", "R4", "R5", game="tichu_match", standing=standing)
    assert seen(table, 2, "standing") == [ours, theirs]
    assert seen(table, 3, "standing") == [theirs, ours]
