"""Hand histories in the PHH format, through `tichujax replay` and `records.load`."""

import json

import pytest

from tichujax import cli, records

HAND = """variant = 'NT'
antes = [0, 0, 0]
blinds_or_straddles = [50, 100, 0]
min_bet = 100
starting_stacks = [1000, 1000, 1000]
actions = [
  'd dh p1 AsKh', 'd dh p2 4s5s', 'd dh p3 AhKs',
  'p3 cbr 201', 'p1 cc', 'p2 cc',
  'd db 2c7d9c', 'p1 cc', 'p2 cc', 'p3 cbr 150', 'p1 cc', 'p2 f',  # the flop
  'd db Jd', 'p1 cc', 'p3 cc',
  'd db 3h', 'p1 cc', 'p3 cc',
  'p1 sm AsKh', 'p3 sm AhKs',
]
players = ['Zoë', 'bob', 'cy']
finishing_stacks = [1101, 799, 1100]
"""
ENDS = "[1101, 799, 1100]"


@pytest.fixture
def file(tmp_path):
    def write(text, name="hands.phhs", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding)
        return tmp_path / name

    return write


def replayed(capsys, path):
    try:
        cli.main(["replay", str(path), "--json"])
    except SystemExit as stop:
        code = stop.code
    else:
        code = 0
    report = json.loads(capsys.readouterr().out)
    assert code == bool(report["rejected"])
    return report


def score(path):
    (record,) = records.load(path)
    return list(record.rounds[0].score)


def test_a_hand_becomes_a_record_with_its_exact_amounts(file, tmp_path):
    (record,) = records.load(file(HAND, "one.phh"))
    assert (record.env.full_id, record.players) == ("holdem:players=3", ("Zoë", "bob", "cy"))
    assert record.rounds[0].moves[0] == "2: raise 1/2 pot [201]"
    records.save(tmp_path / "one.jsonl", record)
    assert list(records.load(tmp_path / "one.jsonl")) == [record]


@pytest.mark.parametrize(
    ("changes", "won"),
    [
        ({ENDS: "[1100.5, 799, 1100.5]"}, [101, -201, 100]),
        ({"dh p2 4s5s": "dh p2 ????", "dh p1 AsKh": "dh p1 ????"}, [101, -201, 100]),
        ({"p3 sm AhKs": "p3 sm", ENDS: "[1552, 799, 649]"}, [552, -201, -351]),
        ({"[0, 0, 0]": "[0, 10, 0]", ENDS: "[1106, 789, 1105]"}, [106, -211, 105]),
        ({"cbr 201": "cbr 200.5", ENDS: "[1100.25, 799.5, 1100.25]"}, [10_025, -20_050, 10_025]),
    ],
    ids=["half chips", "unknown cards", "a muck", "an ante", "cents"],
)
def test_what_real_histories_hold(file, changes, won):
    text = HAND
    for old, new in changes.items():
        text = text.replace(old, new)
    assert score(file(text)) == won


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_hands_count_as_rounds_however_they_are_joined(file, capsys, encoding):
    text = f"# an evening\n[1]\n{HAND}\n['the next']\n{HAND}{HAND}".replace("\n", "\r\n")
    report = replayed(capsys, file(text, encoding=encoding))
    assert (report["rounds"], report["ok"]) == (3, 3)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (ENDS, "[1100, 799, 1101]", "wrong score"),
        (ENDS, "[1102.5, 799, 1098.5]", "wrong score"),
        (ENDS, "[1101, 799, 1090]", "no rake is taken"),
        ("'NT'", "'PO'", "the variant is 'PO'"),
        ("cbr 201", "cbr 150", "cannot raise to 150"),
        ("'p3 cbr 201', 'p1 cc'", "'p1 cc', 'p3 cbr 201'", "seat 0"),
        ("'p2 cc',\n  'd db 2c7d9c'", "'d db 2c7d9c', 'p2 cc'", "dealt are for the flop"),
        ("db Jd", "db As", "As is dealt twice"),
        ("sm AhKs", "sm AdKd", "are not the two cards of p3"),
        ("p2 f", "p4 f", "not at the table"),
        ("p2 f", "p2 sd", "is no action of hold'em"),
        ("min_bet = 100", "min_bet = = 100", "this is not TOML"),
        ("min_bet = 100\n", "", "min_bet is missing"),
    ],
)
def test_a_damaged_hand_is_named_and_costs_no_other(file, capsys, old, new, cause):
    report = replayed(capsys, file(f"[a]\n{HAND}[b]\n{HAND.replace(old, new)}[c]\n{HAND}"))
    (rejected,) = report["rejected"]
    assert (report["ok"], rejected["round"]) == (2, 2)
    assert cause in rejected["reason"]
