"""Typed ranges and files of spots: what they mean, and what is refused."""

import json

import numpy as np
import pytest

from tests.solve.test_spots import RIVER, hand
from tichujax import TichujaxError
from tichujax.solve.spots import Spot, SpotSolver, parse_range, read_spots


@pytest.mark.parametrize(
    ("typed", "count", "spelled_out"),
    [
        ("QQ+", 18, "QQ,KK,AA"),
        ("ATs+", 16, "ATs,AJs,AQs,AKs"),
        ("KJ+", 32, "KJs,KJo,KQs,KQo"),
        ("JTs+", 16, "JTs,QJs,KQs,AKs"),
        ("77-55", 18, "55,66,77"),
        ("A2o - A4o", 36, "A2o,A3o,A4o"),
        ("64s–86s", 12, "64s,75s,86s"),
        ("ka; a10S\n 22,", 26, "AK,ATs,22"),
        ("A♠K♦", 1, "KdAs"),
        ("JdJc+", 4, "JdJc,QdQc,KdKc,AdAc"),
        ("KhQh-9h8h", 5, "KhQh,QhJh,JhTh,Th9h,9h8h"),
        ("Q♦A♠+", 2, "AsQd,AsKd"),
        ("As2h-As4h", 3, "As2h,As3h,As4h"),
        ("KK:0.25,JJ+", 19.5, "JJ+,KK:0.25"),
        ("KsKh,KK:0,JJ+:0.5,AA:0.5", 10, "JJ:0.5,QQ:0.5,AA:0.5,KsKh"),
        ("TT-QQ:0.5,QQ+,QQ:0", 18, "TT:0.5,JJ:0.5,KK+"),
        ("AA,AsAh:0", 5, "AsAd,AsAc,AhAd,AhAc,AdAc"),
        ("22+,ATs+,KQo:0.5", 100, "22-AA ATs-AKs KQo: 50 %"),
        ("any", 1326, "22+,A2+,K2+,Q2+,J2+,T2+,92+,82+,72+,62+,52+,42+,32"),
    ],
)
def test_a_range_reads_as_players_type_it(typed, count, spelled_out):
    assert parse_range(typed).sum() == count
    assert (parse_range(typed) == parse_range(spelled_out)).all()


def test_sizes_read_as_percentages():
    spot = Spot(**RIVER | {"bets": ["33%", "75 %", 1, "1200%"], "raises": ["62.5%"]})
    assert spot.sizes == ((0.33, 0.75, 1, 12), (0.625,))


def test_a_raise_is_at_least_a_full_one():
    spot = Spot(**RIVER | {"stack": 9000, "raises": [0.1, 0.2, 0.5], "so_far": [1000]})
    assert list(spot.sizes.moves(spot.start))[2:] == ["raise 2000", "raise 2500", "all-in"]


def test_a_short_all_in_cannot_be_raised():
    spot = Spot(**RIVER | {"stack": 1100, "so_far": [1000, 1100]})
    assert list(spot.sizes.moves(spot.start)) == ["fold", "call"]


def test_the_forms_of_a_range_agree():
    weights = parse_range("AKs:0.25,7d2c")
    assert weights[[hand("AhKh"), hand("AhKd"), hand("2c7d")]].tolist() == [0.25, 0, 1]
    assert (parse_range({"AKs": 0.25, "2c7d": 1}) == weights).all()
    assert (parse_range(["AKs:0.25", "2c7d"]) == weights).all()
    assert (parse_range(weights.tolist()) == weights).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"board": "Kd Ts 7s"}, "board: a turn has 4 cards and a river 5, not 3"),
        ({"board": "Kd Ts 7s Kd"}, "board: Kd is dealt twice"),
        ({"board": "Kd Ts 7s 1x"}, "board: '1x' is no card"),
        ({"board": 5}, "board: cards are written like"),
        ({"pot": 0}, "pot must be"),
        ({"pot": "1000"}, "pot must be"),
        ({"stack": float("nan")}, "stack must be"),
        ({"stack": 10**7}, "stack may be 1,000 times the pot"),
        ({"bets": [-1]}, "each of bets"),
        ({"bets": [33, 75]}, 'bets has 33, which would be 33 times the pot: write "33%"'),
        ({"raises": ["2.5x"]}, "each of raises must be a share of the pot"),
        ({"bets": ["0%"]}, "each of bets"),
        ({"ranges": ["KK:0.5,KK", "AA"]}, "'KK' and 'KK' give the same hands different weights"),
        ({"ranges": ["QQ+,TT-QQ:0.5", "AA"]}, "neither is the more specific"),
        ({"ranges": ["KhQh-9s8s", "AA"]}, "the same suits at both ends"),
        ({"raises": 1}, "raises must list"),
        ({"raises": [0.001], "stack": 10**5}, "more than 40 fit into a round"),
        ({"raises": [0.2, 0.3, 0.4, 0.5], "stack": 10**6}, "too large for memory"),
        ({"so_far": [500, 400]}, "so_far cannot go on with 400"),
        ({"ranges": ["AA"]}, "one for each of two players, not 1"),
        ({"ranges": ["AA", ""]}, "player 1's range: it has no hand"),
        ({"ranges": ["KdKh", "AA"]}, "player 0's range: it has no hand"),
        ({"ranges": ["AsAh", "AsAd"]}, "cannot be dealt together"),
        ({"ranges": ["AsAs", "AA"]}, "As is dealt twice"),
        ({"ranges": ["AAs", "AA"]}, "'AAs' is a pair"),
        ({"ranges": ["AKx", "AA"]}, "'AKx' names no hands"),
        ({"ranges": ["A2s-K9s", "AA"]}, "'A2s-K9s' is no run"),
        ({"ranges": ["AA:50", "AA"]}, "the weight in 'AA:50'"),
        ({"ranges": ["AA:0,25", "AA"]}, "'AA:0,25' has a decimal comma"),
        ({"ranges": [{"AsKs": -1}, "AA"]}, "'AsKs' must weigh 0 or more"),
        ({"ranges": [None, "AA"]}, "a range is a text"),
        ({"ranges": ["AA," * 10**5, "AA"]}, "100,000 characters"),
    ],
)
def test_an_impossible_spot_is_refused_by_name(change, cause):
    with pytest.raises(TichujaxError, match=f"^spot 'mine': .*{cause}"):
        SpotSolver(Spot(**RIVER | change, name="mine"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: [x], lambda x: {"spots": [x]}])
def test_a_file_reads_however_it_was_saved(tmp_path, encoding, wrap):
    text = json.dumps(wrap(RIVER | {"name": "Süd", "mine": 1}), indent=1, ensure_ascii=False)
    (tmp_path / "a.json").write_text(text, encoding, newline="\r\n")
    (spot,) = read_spots(tmp_path / "a.json")
    assert (spot.name, spot.notes, spot.pot) == ("Süd", {"mine": 1}, 1000)
    assert np.array_equal(spot.ranges, Spot(**RIVER).ranges)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is not JSON"),
        ("[" * 10**5, "it is not JSON"),
        ('{"spots": []}', "it holds no spot"),
        ('{"version": 2, "spots": []}', "format version 2"),
        ("[3]", "spot 1 must be an object"),
        ('{"pot": 1, "pot": 2}', "'pot' is given twice"),
        ('{"board": "", "pot": 1, "stack": 1, "ranges": []}', "no bets and no raises"),
        (json.dumps(RIVER | {"sofar": [0]}), "did you mean 'so_far'"),
    ],
    ids=range(8),
)
def test_a_wrong_file_is_refused(tmp_path, content, cause):
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(TichujaxError, match=f"a.json.*{cause}"):
        read_spots(tmp_path / "a.json")
