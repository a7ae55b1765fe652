"""Undo, earlier tricks, the score sheet and resuming, at a `Table` and in the terminal."""

import dataclasses

import pytest

import tichujax
from tests.commands import refusal
from tests.play.test_play import PLAY, keyboard  # noqa: F401
from tests.recorded import run, same
from tests.sitting import finished, sit
from tichujax import TichujaxError, records
from tichujax.play import Table


def begun(record, rounds, moves):
    """The record as it stood some moves into a later round."""
    last = record.rounds[rounds]
    last = dataclasses.replace(last, moves=last.moves[:moves], score=None)
    return dataclasses.replace(record, rounds=(*record.rounds[:rounds], last), finished=False)


def numbers(text):
    rows = (line.rsplit(maxsplit=2) for line in text.splitlines()[1:])
    return {title.strip("| "): (int(ours), int(theirs)) for title, ours, theirs in rows}


def test_undo_goes_back_one_choice_at_a_time():
    table, earlier = sit(), []
    for line in ("no", "3 2 6", *["#1"] * 100):
        if table.moves:
            earlier.append((table.record, table.moves))
            table.play(line)
    assert table.record.finished
    while earlier:
        assert (table.undo().record, table.moves) == earlier.pop()
    with pytest.raises(TichujaxError, match="no move to take back"):
        table.undo()


def test_undo_crosses_the_end_of_a_round():
    record = finished("tichu_match").record
    table = Table.resume(begun(record, 1, 0), adviser="rule").undo()
    assert len(table.record.rounds) == 1
    assert list(numbers(table.sheet())) == ["Total"]
    assert table.play(table.hint()).record.rounds[0] == record.rounds[0]


def test_earlier_tricks_show_only_what_the_seat_saw():
    table = finished()
    lines = table.tricks().splitlines()
    gifts = [line for line in lines[: lines.index("Trick 1")] if " to " in line]
    assert [line.split(":")[0] for line in gifts] == ["  You"] * 3
    tricks = [line for line in lines if not line.startswith(" ")]
    assert tricks == [f"Trick {n + 1}" for n in range(len(tricks))]
    assert len(tricks) - sum("Trick to" in x or "hands the lead" in x for x in lines) == 1


def test_a_round_ends_with_its_score_taken_apart():
    table = finished()
    news = [line for line in str(table).splitlines() if line.startswith("| ")]
    header = max(n for n, line in enumerate(news) if line.endswith("You and Seat 3"))
    parts = numbers("\n".join(news[header:]))
    assert parts.pop("Total") == table.record.rounds[0].score
    assert parts.pop("Grand Tichu") in ((0, 200), (0, -200))
    assert sum(parts.get("Cards", ())) == 100 or sum(parts["Double victory"]) == 200


def test_the_sheet_has_every_round_and_their_sum():
    table = finished("tichu_match")
    rows = numbers(table.sheet())
    assert rows.pop("Total") == tuple(table.state.standing)
    assert rows == {f"Round {n}": x.score for n, x in enumerate(table.record.rounds, 1)}


@pytest.mark.parametrize(("rounds", "moves"), [(0, 2), (1, 0), (2, 30)])
def test_a_resumed_match_ends_as_the_unbroken_one(rounds, moves):
    whole = finished("tichu_match")
    table = Table.resume(begun(whole.record, rounds, moves), adviser="rule")
    while table.moves:
        table.play(table.hint())
    assert table.record == whole.record
    assert same(table.state, whole.state)


def test_a_match_that_is_resumed_from_a_log_takes_its_later_deals_from_the_seed(tmp_path):
    whole = finished("tichu_match").record
    first = dataclasses.replace(whole, rounds=whole.rounds[:1], finished=False)
    records.save(tmp_path / "match.tch", first)
    (logged,) = records.load(tmp_path / "match.tch")
    tables = [Table.resume(logged, "rule", seed=seed, adviser="rule") for seed in (1, 1, 2)]
    one, again, other = (table.record.rounds[1].deal for table in tables)
    assert one == again != other
    assert Table.resume(tables[0].record, seed=2, adviser="rule").record.rounds[1].deal == one


@pytest.mark.parametrize("name", ["cmd:touch started", "tests.bots:nothing", "runs/x", "x+search"])
def test_what_a_record_names_is_never_run(name, monkeypatch):
    record = dataclasses.replace(begun(finished().record, 0, 9), players=(name, "me", name, name))
    with monkeypatch.context() as patch:
        patch.setattr("tichujax.play.table.load_player", pytest.fail)
        with pytest.raises(TichujaxError, match="no built-in agent: name the opponents"):
            Table.resume(record)
    assert Table.resume(record, "rule").record.players == ("rule", "me", "rule", "rule")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"moves": ("1: pass",)}, r"round 1: person moves out of turn: .* \(move 1\)"),
        ({"moves": ("0: give 5 [R5]",)}, "has to decide on Grand Tichu"),
        ({"moves": ("0: pass",)}, "the round is not over"),
        ({"moves": ("0: illegal",), "score": None}, "ends with an illegal move"),
        ({"score": (1, 2)}, "wrong score: logged 1 - 2, right "),
    ],
)
def test_a_damaged_record_is_not_resumed(change, words):
    record = finished().record
    damaged = dataclasses.replace(record, rounds=(dataclasses.replace(record.rounds[0], **change),))
    with pytest.raises(TichujaxError, match=words):
        Table.resume(damaged)


def test_the_terminal_undoes_and_resumes(keyboard, capsys):  # noqa: F811
    keyboard += ["undo", "grand", "undo", "no", "3 2 6", "tricks", "score", "quit"]
    _, screen = run(capsys, *PLAY, "--name", "Ann")
    for words in ("no move to take back", "  You: no Grand", "Total", "--resume tichu-1.jsonl"):
        assert words in screen
    keyboard += ["#1"] * 100
    assert run(capsys, "play", "--resume", "tichu-1.jsonl")[0] == 0
    first, second = records.load(["tichu-1.jsonl", "tichu-2.jsonl"])
    assert begun(second, 0, len(first.rounds[0].moves)) == first
    assert (second.finished, second.env) == (True, tichujax.make("tichu"))
    assert "a game that can go on" in refusal(capsys, "play", "--resume", "tichu-2.jsonl")
    assert "leave out --game" in refusal(capsys, "play", "--resume", "x", "--game", "wizard")
