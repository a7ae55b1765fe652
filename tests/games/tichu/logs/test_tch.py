"""Reading and writing Brettspielwelt's logs."""

import dataclasses
import re

import numpy as np
import pytest

from tests.recorded import DATA, needs_data, played, report, run, same
from tichujax import TichujaxError, records
from tichujax.core.notation import MOVE
from tichujax.games.tichu import Phase
from tichujax.games.tichu.actions import ACTIONS, TICHU
from tichujax.games.tichu.logs.transcriber import Transcriber
from tichujax.games.tichu.logs.words import read_cards
from tichujax.records import reading

pytestmark = pytest.mark.optimised  # every replay steps a whole batch of games

# Seat 0 leads the Mah Jong, seat 1 holds a bomb, and seat 2 holds the Dragon.
OPENING = """\
---------------Gr.Tichukarten------------------
(0)ann Ma R3 R4 G5 R6 R7 G8 R9
(1)bob R2 G2 B2 S2 G3 G4 B5 G6
(2)cy Dr Ph B3 B4 S5 B6 B7 S8
(3)di Hu S3 S4 R5 S6 S7 R8 S9
---------------Startkarten------------------
(0)ann Ma R3 R4 G5 R6 R7 G8 R9 R10 GB RD RK GA BA
(1)bob R2 G2 B2 S2 G3 G4 B5 G6 G7 B8 G9 G10 BB GD
(2)cy Dr Ph B3 B4 S5 B6 B7 S8 B9 B10 SB BD BK SA
(3)di Hu S3 S4 R5 S6 S7 R8 S9 S10 RB SD SK GK RA
Schupfen:
(0)ann gibt: bob: R3 - cy: R4 - di: G5 -
(1)bob gibt: cy: G4 - di: G6 - ann: G3 -
(2)cy gibt: di: B6 - ann: B4 - bob: B3 -
(3)di gibt: ann: R5 - bob: S4 - cy: S3 -
BOMBE: (1)bob
---------------Rundenverlauf------------------
"""
TRICKS = """\
(0)ann: Ma
Wunsch:3
(1)bob: B3
(2)cy: Dr
(3)di passt.
(0)ann passt.
(1)bob passt.
(2)cy passt.
Drache an: (3)di
(2)cy: G4 R4
(3)di passt.
(0)ann passt.
(1)bob passt.
(2)cy passt.
(2)cy: S3
(3)di passt.
(0)ann: BA
(1)bob passt.
(2)cy passt.
(3)di passt.
(0)ann passt.
(0)ann: G3 B4 R5 R6 R7 G8 R9 R10 GB RD RK GA
(1)bob passt.
(2)cy passt.
(3)di passt.
(1)bob: R3
(2)cy: SA
(3)di passt.
(1)bob passt.
(2)cy passt.
(2)cy: S5 Ph B7 S8 B9 B10 SB BD BK
Ergebnis: 200 - 0
"""
ROUND = OPENING + TRICKS


def changed(*pairs):
    text = ROUND
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return text


def moves_in(text, tmp_path):
    (tmp_path / "round.tch").write_text(text)
    [record] = records.load(tmp_path / "round.tch")
    return " / ".join(record.rounds[0].moves)


@needs_data
def test_103_of_the_105_human_rounds_pass(capsys):
    result = report(capsys, DATA / "bsw")
    assert (result["rounds"], result["ok"]) == (105, 103)
    assert [(entry["round"], entry["line"], entry["reason"]) for entry in result["rejected"]] == [
        (13, 1126, "wrong score: logged 170 - -170, right -30 - -170"),
        (58, 5006, "wrong score: logged 15 - 285, right 15 - 85"),
    ]


@needs_data
def test_a_human_round_is_written_as_brettspielwelt_wrote_it(tmp_path):
    def lines(path):
        """Up to the second score, without regard to the order of cards."""
        text = "Ergebnis".join(path.read_text().split("Ergebnis")[:2])
        return [sorted(line.split()) for line in text.splitlines()]

    source = DATA / "bsw" / "several_games.tch"
    loaded = records.load(source)
    records.save(tmp_path / "ours.tch", [next(loaded), next(loaded)])
    assert lines(tmp_path / "ours.tch") == lines(source)


def shown(record):
    """What a log shows: plays with their cards, gifts, wishes and calls, and the scores."""
    return [
        (
            sorted(move for move in r.moves if move.endswith("tichu")),
            [
                re.sub(r"^(\d: ).*\[", r"\1[", m)
                for m in r.moves
                if not m.endswith(("pass", "tichu"))
            ],
            r.score,
        )
        for r in record.rounds
    ]


@pytest.mark.parametrize(
    "env_id",
    [
        "tichu",
        *(pytest.param(game, marks=pytest.mark.slow) for game in ("tichu_simple", "tichu_match")),
    ],
)
def test_our_games_read_back_to_the_same_play(env_id, tmp_path):
    games = played(env_id)
    records.save(tmp_path / "games.tch", games.records)
    loaded = list(records.load(tmp_path / "games.tch"))
    assert list(map(shown, loaded)) == list(map(shown, games.records))
    assert all(r.env == games.env and r.players == games.records[0].players for r in loaded)
    assert same(records.replay(loaded[0]).hands, games.states_of(0).hands)

    records.save(tmp_path / "again.tch", loaded)
    assert (tmp_path / "again.tch").read_text() == (tmp_path / "games.tch").read_text()


def test_a_log_refuses_what_it_cannot_hold(tmp_path):
    record = played("tichu").records[0]
    doubtful = dataclasses.replace(record.rounds[0], calls_known=False)
    with pytest.raises(TichujaxError, match=r"record 2: .* unknown; save it as \.jsonl"):
        records.save(tmp_path / "a.tch", [record, dataclasses.replace(record, rounds=(doubtful,))])
    assert not list(tmp_path.iterdir())


def test_any_name_can_be_written(tmp_path):
    names = ("runs/a: R2 - b", "x\n(1)y passt.", "", "--Gr.Tichukarten--")
    record = dataclasses.replace(played("tichu").records[0], players=names)
    records.save(tmp_path / "a.tch", record)
    assert list(map(shown, records.load(tmp_path / "a.tch"))) == [shown(record)]


DAMAGE = {
    "a wrong score": (changed("200 - 0", "0 - 200"), 49, "logged 0 - 200, right 200 - 0"),
    "the Dragon to the own team": (
        changed("an: (3)", "an: (0)"),
        26,
        "cy gives the Dragon's trick to the wrong team",
    ),
    "the Dragon kept": (changed("Drache an: (3)di\n", ""), 26, "has to give the Dragon's trick"),
    "a late call": (changed("(2)cy: Dr", "Tichu: (0)ann\n(2)cy: Dr"), 21, "too late"),
    "an ignored wish": (changed(")bob: B3", ")bob: S4"), 20, "bob ignores the wish for 3"),
    "a wish from nowhere": (changed("(2)cy: Dr", "Wunsch:4\n(2)cy: Dr"), 21, "not follow the Mah"),
    "a play after the end": (changed("Ergebnis", "(3)di: RA\nErgebnis"), 49, "after the end"),
    "a play after the score": (ROUND + "(3)di: RA\n", 50, "after the end"),
    "a play out of turn": (changed("(2)cy: Dr", "(3)di: RA"), 21, "di moves out of turn: cy is to"),
    "a gift without the Dragon": (
        changed("(2)cy: S3", "Drache an: (1)\n(2)cy: S3"),
        32,
        "none is owed",
    ),
    "a pass out of turn": (changed("R4\n(3)di passt.\n", "R4\n"), 28, "ann moves out of turn"),
    "a card played twice": (changed(")bob: R3", ")bob: B3"), 43, "B3 is played twice"),
    "a card twice in a play": (changed("G4 R4", "G4 G4"), 27, "G4 is there twice"),
    "a card dealt twice": (changed("GK RA", "GK SA"), 10, "SA is dealt twice"),
    "no combination": (changed("G4 R4", "G4 S5"), 27, "not a combination"),
    "a gift not held": (changed("bob: R3 -", "bob: SA -"), 12, "does not hold SA"),
    "cut off": (ROUND[: ROUND.index("(2)cy: S3")], 31, "cut off"),
    "cut off in a line": (ROUND[: ROUND.index("R4\n(3)di passt.") + 1], 27, "cut off"),
    "cut off in a pass": (ROUND[: ROUND.index("sst.")], 22, "cut off"),
    "half a pass": (changed("di passt.", "di pas"), 22, "a play or 'passt.', not '(3)di pas'"),
    "no card": (changed("G4 R4", "G4 R"), 27, "'R' is not a card"),
    "no last play": (changed("(2)cy: S5 Ph B7 S8 B9 B10 SB BD BK\n", ""), 48, "not over"),
    "started over": (ROUND[: ROUND.index("Schupfen")], 10, "breaks off"),
    "no first lines": (ROUND[ROUND.index("---------------Start") :], 1, "'Gr.Tichukarten'"),
    "Tichu after Grand Tichu": (
        changed("Schupfen", "Grosses Tichu: (0)ann\nTichu: (0)ann\nSchupfen"),
        12,
        "ann calls Tichu after Grand Tichu",
    ),
    "a long line": (changed("(1)bob: B3", f"(1){'b' * 1000}: B3"), 20, "1,000 characters"),
    "a long round": (changed("Wunsch", "Tichu: (1)\n" * 2000 + "Wunsch"), 1001, "1,000 lines"),
}


@pytest.mark.parametrize(("text", "line", "cause"), DAMAGE.values(), ids=DAMAGE)
def test_damage_costs_one_round_and_is_named(text, line, cause, tmp_path, capsys):
    (tmp_path / "log.tch").write_text(ROUND + text + ROUND)
    result = report(capsys, tmp_path / "log.tch")
    [rejected] = result["rejected"]
    assert cause in rejected["reason"]
    assert (result["rounds"], result["ok"]) == (3, 2)
    assert (rejected["round"], rejected["line"]) == (2, ROUND.count("\n") + line)


def test_a_log_may_be_cut_off_at_any_character(tmp_path):
    ends = range(ROUND.index("\n"), ROUND.rindex("0"))
    for end in ends:
        (tmp_path / f"{end}.tch").write_text(ROUND[:end])
    results = list(reading.verdicts(reading.read(tmp_path)))
    assert [verdict.cut_off for verdict in results] == [True] * len(ends)


@pytest.mark.parametrize(
    "after",
    ["", f"\n--END GAME--\n\n{ROUND}", re.sub("ann|bob|cy", r"\g<0>2", ROUND)],
    ids=["the end", "a marker", "other players"],
)
def test_an_abandoned_game_is_counted_apart_from_damage(after, tmp_path, capsys):
    path, sound = tmp_path / "a.tch", 1 + bool(after)
    path.write_text(ROUND + ROUND[: ROUND.index("sst.")] + after)
    code, text = run(capsys, "replay", path)
    assert (code, text.splitlines()[-1]) == (0, f"{sound} of {sound + 1} rounds pass; 1 cut off")
    assert [(x["round"], x["line"]) for x in report(capsys, path)["cut_off"]] == [(2, 71)]
    with pytest.warns(UserWarning, match="round 2, line 71: the round is cut off"):
        assert len(list(records.load(path))) == sound
    list(records.decisions(path, played("tichu").env, tally := records.Tally()))
    assert (tally.rounds, tally.cut_off, tally.damaged) == (sound, 1, 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (changed(")bob: B3", ")bob: S4", "Ergebnis: 200 - 0\n", ""), "ignores the wish"),
        (changed("200 - 0", "two hundred"), "cannot read"),
    ],
    ids=range(2),
)
def test_damage_in_a_last_round_without_a_score_is_still_damage(text, cause, tmp_path, capsys):
    (tmp_path / "a.tch").write_text(text)
    [rejected] = report(capsys, tmp_path / "a.tch")["rejected"]
    assert cause in rejected["reason"]


@pytest.mark.parametrize(
    "edit", [("Ergebnis", "(3)di passt.\n(1)bob passt.\nErgebnis"), (" - 0", " - 0\n(3)di passt.")]
)
def test_a_pass_after_the_last_play_is_no_move(edit, tmp_path):
    assert moves_in(changed(*edit), tmp_path) == moves_in(ROUND, tmp_path)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*cut off")
def test_rounds_after_an_unfinished_match_are_no_part_of_it(tmp_path):
    def games_in(text):
        (tmp_path / "a.tch").write_text(text)
        return [(r.env.id, len(r.rounds), r.finished) for r in records.load(tmp_path / "a.tch")]

    records.save(tmp_path / "match.tch", played("tichu_match").records[0])
    whole = (tmp_path / "match.tch").read_text()
    two, third = whole[: whole.rindex("tichujax:")], whole[whole.rindex("tichujax:") :]
    unfinished, plain = ("tichu_match", 2, False), ("tichu", 1, True)
    assert games_in(two + ROUND * 2) == [unfinished, plain, plain]
    assert games_in(whole[:-100] + ROUND) == [unfinished, plain]
    assert games_in(whole[:-100] + whole) == [unfinished, ("tichu_match", 3, True)]
    assert games_in(third) == [plain]

    # With one marker for the whole match, only the names tell.
    whole, two = (re.sub(r" round=1|tichujax.*round=[23]\n", "", x) for x in (whole, two))
    assert games_in(whole) == [("tichu_match", 3, True)]
    assert games_in(two + ROUND.replace("bob", "bo")) == [unfinished, plain]


EARLY, LATE = ("Schupfen", "Tichu: (2)\nSchupfen"), ("Drache", "Tichu: (2)\nDrache")


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        (EARLY, "3: pass / 2: tichu / 0: give 3"),
        ((*EARLY, *LATE), "3: pass / 2: tichu / 0: give 3"),
        (("(0)ann: Ma\n", "Tichu: (2)\n(0)ann: Ma\n"), "2: tichu / 0: Mahjong"),
        (("Wunsch", "Tichu: (2)\nTichu: (2)\nWunsch"), "2: tichu / 0: wish 3"),
        (("(1)bob: B3", "Tichu: (2)\n(1)bob: B3"), "2: tichu / 1: 3"),
        (("cy: Dr\n", "cy: Dr\nTichu: (2)\n"), "2: tichu / 2: Dragon"),
    ],
)
def test_a_call_stays_where_it_was_made(edits, expected, tmp_path):
    moves = moves_in(changed(*edits, "200 - 0", "100 - 0"), tmp_path)
    assert expected in moves
    assert moves.count("tichu") == 1
    records.save(tmp_path / "again.tch", records.load(tmp_path / "round.tch"))
    assert moves_in((tmp_path / "again.tch").read_text(), tmp_path) == moves


def test_a_call_may_come_between_a_play_and_a_bomb_out_of_turn(tmp_path):
    text = OPENING + "(0)ann: Ma\nTichu: (1)\nWunsch:3\n(1)bob: B3\n(2)cy: Dr\nTichu: (3)\n"
    (tmp_path / "a.tch").write_text(text + "(1)bob: R2 G2 B2 S2\n(2)cy passt.\n")
    [verdict] = reading.verdicts(reading.read(tmp_path / "a.tch"))
    assert verdict.cut_off  # and not damaged


@pytest.mark.parametrize(
    ("old", "caller", "score", "table"),
    [("(0)ann: Ma\n", 2, "100 - 0", "3"), ("(2)cy: S5", 3, "200 - -100", "A")],
    ids=["the next", "the last"],
)
def test_for_cloning_a_call_goes_to_a_turn_of_its_seat(old, caller, score, table, tmp_path):
    (tmp_path / "a.tch").write_text(changed(old, f"Tichu: ({caller})\n{old}", "200 - 0", score))
    [made] = records.decisions(tmp_path / "a.tch", played("tichu").env)
    [time] = np.flatnonzero(made.action == TICHU)
    assert made.state.current_player[time] == caller
    assert ACTIONS[made.state.table[time]].name == table


AFTER_BOMB = "(1)bob: R2 G2 B2 S2\n(2)cy passt.\n(3)di passt.\n"


@pytest.mark.parametrize(
    ("old", "new", "phase"),
    [
        ("(1)bob: R3", AFTER_BOMB + "(1)bob passt.\n(1)bob: R3", Phase.LEAD),
        (
            "(3)di passt.\n(1)bob: R3",
            AFTER_BOMB + "(1)bob passt.\n(1)bob: R3",
            Phase.BOMB,
        ),
    ],
)
def test_after_the_winner_is_out_the_next_leaders_bomb_is_a_lead(old, new, phase, tmp_path):
    (tmp_path / "round.tch").write_text(changed(old, new))
    [record] = records.load(tmp_path / "round.tch")
    time = record.rounds[0].moves.index("1: bomb 2 2 2 2 [R2 G2 B2 S2]")
    assert records.replay(record).phase[time] == phase


def test_a_late_bomb_that_would_read_as_a_lead_is_written_before_the_last_pass(tmp_path):
    (tmp_path / "a.tch").write_text(changed("(1)bob: R3", AFTER_BOMB + "(1)bob passt.\n(1)bob: R3"))
    [record] = records.load(tmp_path / "a.tch")
    moves = list(record.rounds[0].moves)
    time = moves.index("1: bomb 2 2 2 2 [R2 G2 B2 S2]") - 1
    assert moves.pop(time) == "1: pass"  # so it is asked, and does not decline
    late = dataclasses.replace(record.rounds[0], moves=tuple(moves))
    records.save(tmp_path / "b.tch", dataclasses.replace(record, rounds=(late,)))
    [record] = records.load(tmp_path / "b.tch")
    assert records.replay(record).phase[record.rounds[0].moves.index(moves[time])] == Phase.BOMB


@pytest.mark.parametrize(
    ("answer", "reading"),
    [("", "Phoenix(J)"), ("S7 R8 S9 S10 RB", "Phoenix(6)"), ("R8 S9 S10 RB SD", "Phoenix(J)")],
)
def test_the_phoenix_is_high_unless_the_next_play_needs_it_low(answer, reading):
    steps = Transcriber()
    steps.play(2, read_cards(["B7", "S8", "B9", "B10", "Ph"]))
    if answer:
        steps.play(3, read_cards(answer.split()))
    assert reading in ACTIONS[np.frombuffer(steps.finish()[0], MOVE)["action"][0]].name
