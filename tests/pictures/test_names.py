"""Names stay text, and look as they were typed, in terminals, pictures and spreadsheets."""

import csv

import pytest
from rich.cells import cell_len

from tichujax.arena import report
from tichujax.pictures import svg, text
from tichujax.pictures.scene import Scene, Seat, seat_names
from tichujax.support.errors import printable


@pytest.mark.parametrize("name", ["山田\u3000太郎", "a\xa0b\u202fc", "مهر\u200cناز", "👩\u200d🔬"])
def test_spaces_and_joiners_are_drawn_as_they_are(name):
    scene = Scene(tuple(map(Seat, seat_names([name, "b", "c", "d"], 4))))
    assert name in text.table(scene)
    assert name in svg.single(scene)


@pytest.mark.parametrize("character", "\x1b\n\t\x85\u2028\u202e\u2066\u200f\u200b\ud800", ids=ascii)
def test_control_and_direction_characters_are_escaped(character):
    assert printable(f"a{character}b") == ascii(f"a{character}b")[1:-1]


def test_wide_names_keep_the_columns_straight():
    names = seat_names(["山田太郎", "ann", "山" * 15], 3)
    lines = text.table(Scene(tuple(Seat(name, labels=("|",)) for name in names))).splitlines()
    assert names[2] == "山" * 8 + "..."
    assert [cell_len(line) for line in lines[:3]] == [24] * 3


def test_a_spreadsheet_runs_no_name_and_gets_numbers_as_numbers(tmp_path):
    names = {"=1+1": "'=1+1", "+a": "'+a", "-a": "'-a", "@a": "'@a", " =a": "' =a"}
    names |= {"\t=a": "\\t=a", "a;=b": "a;'=b", "runs/a-1": "runs/a-1"}
    report._write_csv(tmp_path / "a.csv", [{"agent": name, "=mean": -1.5} for name in names])
    rows = list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))
    assert rows == [["agent", "'=mean"], *([cell, "-1.5"] for cell in names.values())]
