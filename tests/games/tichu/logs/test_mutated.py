"""Whatever happens to a file, reading it gives a result or a `TichujaxError`."""

import contextlib
import json
import re
import warnings

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from tests.games.tichu.logs.test_files import PACKERS
from tests.games.tichu.logs.test_tch import ROUND
from tests.recorded import played, report
from tests.records.test_decisions import card_play
from tests.records.test_own_games import KUHN, Guess, games_of, own_games  # noqa: F401
from tichujax import TichujaxError, records
from tichujax.records import reading
from tichujax.records.jsonl import to_json

pytestmark = pytest.mark.optimised  # every replay steps a whole batch of games

SOUND = {
    "log": lambda: ROUND,
    "card play": lambda: json.dumps(card_play(played("tichu"), 0, 1.0)),
    "tichu": lambda: to_json(played("tichu").records[0]),
    "indented": lambda: json.dumps(json.loads(SOUND["plain"]()), indent=1),
    "plain": lambda: to_json(games_of(KUHN)[-1][0]),
    "plain rounds": lambda: to_json(games_of(Guess())[-1][0]),
}
quick = settings(
    max_examples=15, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)

WORDS = st.sampled_from(
    [
        *(
            "(0)",
            "(3)",
            "(7)",
            ":",
            " ",
            "\n",
            "-",
            "passt.",
            "Ph",
            "Dr",
            "Hu",
            "Ma",
            "R2",
            "9" * 30,
        ),
        *("Tichu: (1)\n", "Wunsch:A\n", "Drache an: (1)\n", "Ergebnis: 1 - 2\n", "Schupfen:\n"),
        *('"', ",", "[", "]", "{", "}", "null", "true", "1e999", "-1", "?", "\\ud800", "illegal"),
    ]
)
EDITS = st.lists(
    st.tuples(st.integers(0, 999), st.integers(0, 12), WORDS | st.text(max_size=3)), max_size=3
)


def mutated(text, edits):
    tokens = re.findall(r"\w+|\W", text)
    for place, length, new in edits:
        start = len(tokens) * place // 1000
        tokens[start : start + length * length // 12] = [new]
    return "".join(tokens)


@seed(0)
@quick
@given(st.lists(EDITS, min_size=20, max_size=20), st.binary(max_size=60))
@pytest.mark.parametrize("kind", SOUND)
def test_no_damage_gives_a_traceback_or_costs_a_neighbour(kind, tmp_path, capsys, damage, noise):
    sound = SOUND[kind]()
    neighbour = SOUND["plain"]() if kind == "indented" else sound
    text = "".join(f"{mutated(sound, edits)}\n{neighbour}\n" for edits in damage)
    (tmp_path / "fuzzed").write_bytes(text.encode())
    (tmp_path / "noise").write_bytes(noise)
    result = report(capsys, tmp_path / "fuzzed", tmp_path / "noise")
    left_out = result["rejected"] + result["cut_off"]
    assert result["ok"] >= len(damage) * (3 if kind == "plain rounds" else 1)
    assert result["rounds"] == result["ok"] + len(left_out) - 1
    assert all(0 < len(entry["reason"].splitlines()[0]) < 400 for entry in left_out)


VALUES = st.recursive(
    st.sampled_from([None, True, -1, 0, 2, 300, 2**31, 10**400, 0.5, float("nan"), "", "inf"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.just("key"), inner),
    max_leaves=4,
)


def replaced(fields, path, value):
    """The JSON with one part replaced. Options stay, since each new one would compile."""
    if not path or not fields or not isinstance(fields, dict | list):
        return value
    keys = [k for k in fields if k != "options"] if isinstance(fields, dict) else range(len(fields))
    key, fields = keys[-1 - path[0] % len(keys)], fields.copy()
    fields[key] = replaced(fields[key], path[1:], value)
    return fields


PATHS = st.tuples(st.sampled_from([0, 0, 0, 0, 1, 2, 3]), st.lists(st.integers(0, 11), max_size=5))


@seed(0)
@quick
@given(st.lists(st.tuples(PATHS, VALUES), min_size=20, max_size=20))
@pytest.mark.parametrize("kind", ["card play", "tichu", "plain", "plain rounds"])
def test_any_value_in_any_field_gives_a_verdict(kind, tmp_path, changes):
    fields = json.loads(sound := SOUND[kind]())
    lines = [json.dumps(replaced(fields, [a, *b], value)) for (a, b), value in changes]
    (tmp_path / "a").write_text("\n".join([sound.strip(), *lines]))
    results = [
        list(rounds) for rounds in reading.by_record(reading.verdicts(reading.read(tmp_path / "a")))
    ]
    assert len(results) == 1 + len(changes)
    for rounds in results:
        with contextlib.suppress(TichujaxError):
            to_json(reading.record_of(reading.confirmed(rounds)))


@seed(0)
@quick
@given(st.lists(st.tuples(st.integers(0, 999), st.binary(max_size=4)), min_size=1, max_size=3))
@pytest.mark.parametrize("suffix", PACKERS)
def test_a_damaged_archive_gives_sound_rounds_or_an_error(suffix, tmp_path, edits):
    content = bytearray(PACKERS[suffix]("a.tch", ROUND.encode()))
    for place, new in edits:
        start = min(len(content), 2000) * place // 1000
        content[start : start + len(new) if new else None] = new
    (tmp_path / "a").write_bytes(content)
    with contextlib.suppress(TichujaxError), warnings.catch_warnings(action="ignore"):
        assert all(record.rounds[0].score == (200, 0) for record in records.load(tmp_path / "a"))
