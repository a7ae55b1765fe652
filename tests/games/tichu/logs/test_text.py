"""Text as people save, lay out and join it."""

import itertools
import json

import pytest

from tests.games.tichu.logs.test_tch import ROUND
from tests.recorded import played, report
from tests.records.test_decisions import card_play
from tests.records.test_records import FIRST_FORMAT
from tichujax import records
from tichujax.records import decoding, reading
from tichujax.records.jsonl import to_json

pytestmark = pytest.mark.optimised  # every replay steps a whole batch of games

RECORD = json.loads(FIRST_FORMAT)
WESTERN = ["Jürgen", "O’Neil", "Müßig", "ÄÖÜäöü", "é", "€uro", "ö_dccb€1"]
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def second_players(path):
    return [script.players[1] for _, script in reading.read(path)]


@pytest.mark.parametrize("encoding", ["cp1252", *UNICODE])
def test_names_come_out_right_in_short_files_and_late_in_long_ones(encoding, tmp_path):
    record = json.dumps(RECORD | {"players": ["a", "bob", "c", "d"]}) + "\n"
    names = WESTERN if encoding == "cp1252" else [*WESTERN, "山田", "Дима", "😀"]
    for name, text, before, end in itertools.product(names, (ROUND, record), (0, 12), ("", " ")):
        content = text * before + text.replace("bob", name) + end
        (tmp_path / "a").write_bytes(content.encode(encoding))
        assert second_players(tmp_path / "a") == ["bob"] * before + [name]


@pytest.mark.parametrize("encoding", ["cp1252", *UNICODE])
def test_a_long_file_is_decoded_in_blocks_that_part_no_character(encoding, tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "_BLOCK", 2**12)
    name = "Jörg’s" if encoding == "cp1252" else "山田😀ö"
    (tmp_path / "a").write_text(ROUND.replace("bob", name) * 100, encoding, newline="\r\n")
    assert second_players(tmp_path / "a") == [name] * 100
    *_, (_, last) = reading.read(tmp_path / "a")
    assert last.line == 99 * ROUND.count("\n") + 1


def test_a_file_that_is_cut_inside_a_character_keeps_its_names(tmp_path):
    whole = ROUND.replace("bob", "Jürgen").encode()
    (tmp_path / "a").write_bytes(whole + whole[: whole.rindex("ü".encode()) + 1])
    assert next(reading.read(tmp_path / "a"))[1].players[1] == "Jürgen"


def test_bytes_that_are_no_text_say_so(tmp_path):
    (tmp_path / "a.tch").write_bytes(ROUND.encode() + b"\x81\xd8\xd8\xd8\xd8\xd8")
    [(_, damage)] = reading.read(tmp_path / "a.tch")
    assert "not text in just one of UTF-8, UTF-16" in damage.reason


def test_joined_encodings_lose_no_round_without_a_word(tmp_path):
    encodings = itertools.permutations(["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"], 2)
    for (first, second), end in itertools.product(encodings, ("", " ")):
        text = ROUND.replace("bob", "Jörg") + end
        (tmp_path / "a").write_bytes(text.encode(first) + text.encode(second))
        said = [getattr(item, "reason", "read") for _, item in reading.read(tmp_path / "a")]
        assert said == ["read"] * 2 or "not text in just one of" in said[0], (first, second)


LAYOUTS = {
    "indented": lambda items: "\n".join(json.dumps(x, indent=2) for x in items),
    "tabs, glued": lambda items: "".join(json.dumps(x, indent="\t") for x in items),
    "no indent": lambda items: "\n\n".join(json.dumps(x, indent=0) for x in items),
    "sorted, glued": lambda items: "".join(json.dumps(x, sort_keys=True) for x in items),
    "a list": json.dumps,
    "an indented list": lambda items: json.dumps(items, indent=1),
    "commas": lambda items: "".join(f"{json.dumps(x)},\n" for x in items),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_json_reads_the_same_however_it_is_laid_out(layout, tmp_path):
    noted = RECORD | {"notes": {"a}": '{"b": "\\', "c": [{}, {"d": "---Startkarten---"}]}}
    items = [RECORD, noted, card_play(played("tichu"), 0, 0.5), RECORD]
    (tmp_path / "clean").write_text("\n".join(map(json.dumps, items)))
    (tmp_path / "laid out").write_text(layout(items))
    clean = list(records.load(tmp_path / "clean"))
    assert [record.notes for record in clean] == [{}, noted["notes"], {"confidence": 0.5}, {}]
    assert list(records.load(tmp_path / "laid out")) == clean


@pytest.mark.parametrize(
    ("old", "new", "cause"), [('"tichu",', '"tichu"', "its line 4"), ("\n  ]\n}", "", "not one")]
)
def test_a_damaged_indented_record_is_one_error(old, new, cause, tmp_path, capsys):
    text = json.dumps(RECORD, indent=2) + "\n"
    (tmp_path / "a").write_text(FIRST_FORMAT + text.replace(old, new) + text)
    result = report(capsys, tmp_path / "a")
    [rejected] = result["rejected"]
    assert (result["ok"], rejected["line"]) == (2, 2)
    assert cause in rejected["reason"]


@pytest.mark.slow
@pytest.mark.parametrize("end", ["\n", ""])
def test_files_of_different_formats_can_be_joined_in_any_order(end, tmp_path):
    records.save(tmp_path / "simple.tch", played("tichu_simple").records[0])
    simple = (tmp_path / "simple.tch").read_text()
    plays = json.dumps(card_play(played("tichu"), 0, 1.0))
    texts = [text.strip() + end for text in (simple, FIRST_FORMAT * 2, plays, ROUND)]
    alone = {}
    for text in texts:
        (tmp_path / "a").write_text(text)
        alone[text] = [(r.env, r.rounds) for r in records.load(tmp_path / "a")]
    assert list(map(len, alone.values())) == [1, 2, 1, 1]
    for order in itertools.permutations(texts):
        (tmp_path / "a").write_text("".join(order))
        joined = [(r.env, r.rounds) for r in records.load(tmp_path / "a")]
        assert joined == [record for text in order for record in alone[text]]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.5", "NaN", "the confidence must be a number, not nan"),
        ("false", '"false"', "a seat from 0 to 3 and true or false"),
        ("]]]}", "]]],}", "not one whole JSON object: it breaks at column"),
    ],
)
def test_damaged_card_play_names_the_cause(old, new, cause, tmp_path):
    (tmp_path / "a").write_text(json.dumps(card_play(played("tichu"), 0, 0.5)).replace(old, new))
    [(_, damage)] = reading.read(tmp_path / "a")
    assert cause in damage.reason


def test_json_may_nest_a_hundred_deep(tmp_path):
    def nested(depth):
        return FIRST_FORMAT.replace(
            '"rounds"', f'"notes":{{"a":{"[" * depth}{"]" * depth}}},"rounds"'
        )

    (tmp_path / "a").write_text(nested(98) + nested(99) + nested(10**5))
    (_, sound), *too_deep = reading.read(tmp_path / "a")
    assert [damage.reason for _, damage in too_deep] == ["the JSON nests more than 100 deep"] * 2
    record = played("tichu").records[0]
    assert to_json(records.Record(record.env, record.rounds, notes=sound.notes))
    with pytest.raises(ValueError, match="100 deep"):
        to_json(records.Record(record.env, record.rounds, notes={"b": sound.notes}))
