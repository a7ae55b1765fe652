"""Hand histories in the PHH format, through `tichujax replay` and `records.load`."""

import json

import pytest

from tichujax import cli, records
from tichujax.arena.deals import recorded
from tichujax.records.decisions import decisions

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
        (ENDS, "[1101, 799, 1110]", "end with 10 more"),
        (ENDS, "[1101, 790, 1100]", "wrong score: logged -210 for bob"),  # no rake from a fold
        (ENDS, "[1200, 799, 990]", "wrong score"),
        ("antes = [0, 0, 0]", "antes = [0, 9, 0]\nante_trimming_status = true", "be trimmed"),
        ("cbr 201", "cbr 201.0000001", "too finely divided"),
        ("'NT'", "'PO'", "the variant is 'PO'"),
        ("cbr 201", "cbr 150", "cannot raise to 150"),
        ("'p3 cbr 201', 'p1 cc'", "'p1 cc', 'p3 cbr 201'", "Zoë moves out of turn: cy is"),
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


def short_hand(moves, stacks="[400, 400, 400]", blinds="[2, 4, 0]", ante=0, more=""):
    """A hand without a last line break, as pokerkit writes it."""
    antes = [ante] * (stacks.count(",") + 1)
    return (
        f"variant = 'NT'\nantes = {antes}\nblinds_or_straddles = {blinds}\nmin_bet = 4\n{more}\n"
        f"starting_stacks = {stacks}\nactions = {moves.split(', ')}"
    )


FLOP = "p3 f, p1 cc, p2 cc, d db Jh6c3d"
CHECKS = "p1 cc, p2 cc, d db 8s, p1 cc, p2 cc, d db Kd, p1 cc, p2 cc"
SIDE_POT = "p3 cbr 20, p1 cc, p2 cc, d db Jh6c3d, p1 cbr 10, p2 cc, d db 8s, p1 cc, p2 cc, " + (
    "d db Kd, p1 cc, p2 cc, p3 sm AsAh"
)
SHORT = "[400, 400, 20]"
ALLOWED = {
    "unknown stacks": (short_hand("p3 cbr 12, p1 f, p2 f", "[inf, 50, inf]"), [-2, -4, 6]),
    "a post": (short_hand("p3 cc, p1 f, p2 cbr 9, p3 f", blinds="[2, 4, -4]"), [-2, 6, -4]),
    "a post above the blind": (short_hand("p3 cc, p1 f, p2 f", blinds="[2, 4, -6]"), [-2, -4, 6]),
    "the first mucks": (short_hand(f"{FLOP}, {CHECKS}, p1 sm"), [-4, 4, 0]),
    "the second mucks": (short_hand(f"{FLOP}, {CHECKS}, p1 sm ????, p2 sm"), [4, -4, 0]),
    "both muck": (short_hand(f"{FLOP}, {CHECKS}, p2 sm, p1 sm"), [4, -4, 0]),
    "a muck for the side pot": (short_hand(f"{SIDE_POT}, p2 sm", SHORT), [-10, -30, 40]),
    "the other's muck for it": (short_hand(f"{SIDE_POT}, p1 sm", SHORT), [-30, -10, 40]),
    "a fold to no bet": (short_hand(f"{FLOP}, p1 f"), [-4, 4, 0]),
    "an unknown board": (short_hand("p3 f, p1 cc, p2 cc, d db ????A?, p1 f"), [-4, 4, 0]),
    "one card at a time": (short_hand("d dh p1 As, d dh p1 Ks, p3 f, p1 f"), [-2, 2, 0]),
    "a raise after a short all-in": (
        short_hand(
            "p3 cc, p1 cbr 5, p2 cc, p3 cbr 20, p2 f, d db Jh6c3d8sKd, p1 sm", "[5, 400, 400]"
        ),
        [-5, -5, 10],
    ),
    "a rake": (
        short_hand("p3 cbr 12, p1 f, p2 f", more="finishing_stacks = [398, 396, 405.65]"),
        [-2, -4, 6],
    ),
    "thousandths": (short_hand("p3 f, p1 f", blinds="[0.005, 4, 0]"), [-5, 5, 0]),
    "a float's noise": (short_hand("p3 f, p1 f", "[40.300000000000004, 9, 9]"), [-200, 200, 0]),
    "deep stacks": (
        short_hand("p3 f, p1 f", "[3e8, 1e8, 1e8]", "[2e6, 4e6, 0]").replace(
            "min_bet = 4", "min_bet = 4e6"
        ),
        [-200_000, 200_000, 0],
    ),
    "short of a trimmed ante": (
        short_hand(
            "p1 cbr 8, p2 f, d db Jh6c3d8sKd, p3 sm AsAh, p1 sm 2s7h",
            "[400, 400, 1]",
            ante=3,
            more="ante_trimming_status = true",
        ),
        [5, -7, 2],
    ),
}


@pytest.mark.parametrize(("text", "won"), ALLOWED.values(), ids=ALLOWED)
def test_what_the_standard_allows_has_the_right_winner_also_as_a_record(file, tmp_path, text, won):
    (record,) = records.load(file(text))
    records.save(tmp_path / "again.jsonl", record)
    assert list(records.load(tmp_path / "again.jsonl")) == [record]
    assert records.replay(record).rewards[-1].tolist() == won


@pytest.mark.slow
def test_a_table_of_ten(file):
    moves = ", ".join(f"p{seat} f" for seat in [*range(3, 11), 1])
    (record,) = records.load(file(short_hand(moves, str([400] * 10), str([2, 4] + [0] * 8))))
    assert records.replay(record).rewards[-1].tolist() == [-2, 2] + [0] * 8


@pytest.mark.parametrize(
    "text",
    [
        short_hand(FLOP, more="finishing_stacks = [396, 396, 400]"),
        short_hand(f"{FLOP}, {CHECKS}"),
        short_hand(SIDE_POT, SHORT),
        short_hand(f"d dh p1 AsAh, d dh p2 2s2h, {FLOP}, {CHECKS}".removesuffix(", p2 cc")),
        short_hand(f"d dh p1 AsAh, d dh p2 2s2h, {FLOP}, {CHECKS}".replace("Kd", "??")),
    ],
    ids=["on the flop", "unshown", "an unshown side pot", "on the river", "an unknown river"],
)
def test_a_partial_history_is_cut_off_and_has_no_winner(file, capsys, text):
    report = replayed(capsys, file(text))
    assert (report["ok"], len(report["cut_off"]), report["rejected"]) == (0, 1, [])


def test_agents_that_play_a_recorded_deal_do_not_inherit_its_mucks(file):
    (record,) = records.load(file(short_hand(f"d dh p1 AsAh, {FLOP}, {CHECKS}, p1 sm")))
    assert (record.rounds[0].deal["mucks"], record.rounds[0].deal["forfeits"]) == ([0, 1], [0])
    first = recorded(record.env, record, seed=0)
    assert not first.mucks.any()
    assert first.strengths.argmax() == 0


def test_nothing_is_learned_from_unknown_stacks_or_a_fold_to_no_bet(file):
    (record,) = records.load(path := file(short_hand(f"d dh p1 AsAh, {FLOP}, p1 f")))
    assert [part.action.tolist() for part in decisions(path, record.env)] == [[1]]
    assert not list(decisions(file(path.read_text().replace("400", "inf")), record.env))


@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize("last", ["", "\nhand = 7", "\nevent = 'a #1'", "\n_mine = true"])
def test_files_joined_by_cat_keep_their_own_fields(file, gap, last):
    hands = [f"players = ['{x}', 'b', 'c']\n{short_hand('p3 f, p1 f')}{last}" for x in "xyz"]
    joined = file(gap.join([hands[0], hands[1], f"[1]\n{hands[2]}"]))
    assert [record.players[0] for record in records.load(joined)] == ["x", "y", "z"]
