"""A program or a command line written for the release still works."""

import importlib
import json
import re
from pathlib import Path

import pytest

from tests.released import api
from tichujax.cli import main
from tichujax.support.moved import MOVED

RELEASED = Path(__file__).with_name("released")
FLAGS = json.loads((RELEASED / "public_flags.json").read_bytes())
CALLS = [json.loads(line) for line in (RELEASED / "calls.jsonl").read_text().splitlines()]


def test_every_name_is_still_there():
    lost = {}
    for name in api.NAMES:
        try:
            api.find(name)
        except (ImportError, AttributeError) as error:
            lost[name] = error
    assert len(api.NAMES) == 504
    assert not lost


def check_call(signature, listed, positional, required):
    """Make the calls that the release took: by name, by position, and the shortest."""
    names = [name for name in listed if not name.startswith("**")]
    by_name = {name: name for name in names}
    assert signature.bind(**by_name).arguments == by_name
    keywords = {name: name for name in names[positional:]}
    assert signature.bind(*names[:positional], **keywords).arguments == by_name
    signature.bind(**dict.fromkeys(required))
    if names != listed:
        signature.bind(**by_name, any_other_keyword=None)


def test_every_call_still_reaches_the_same_parameters():
    broken = {}
    for call in CALLS:
        name, signature = call["name"], api.signature(call["name"])
        try:
            check_call(signature, api.NAMES[name], call["positional"], call["required"])
        except (AssertionError, TypeError):
            broken[name] = f"took {api.NAMES[name]}, and takes {signature}"
    assert {call["name"] for call in CALLS} >= {name for name in api.NAMES if api.NAMES[name]}
    assert not broken


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_keeps_its_arguments(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    try:
        main([*command.split(), "--help"])
    except SystemExit as stop:
        if stop.code:
            raise
    text = re.sub(r"\x1b\[[0-9;]*m", "", capsys.readouterr().out)
    # What starts a line of the help, so that a flag named in another's description does not count.
    entries = re.findall(r"^[│| ]*(--[a-z-]+)", text, re.MULTILINE)
    assert {word for word in FLAGS[command] if word.startswith("--")} <= set(entries)

    positional = [word for word in FLAGS[command] if not word.startswith("--")]
    section = re.search(r"positional arguments(.*?)options", text, re.DOTALL)
    shown = re.findall(r"^[│| ]{1,3}\[*([A-Z]+)\b", section[1] if section else "", re.MULTILINE)
    assert len(shown) >= len(positional)


@pytest.mark.parametrize("old", MOVED)
def test_an_old_import_path_gives_the_very_same_module(old):
    assert importlib.import_module(old) is importlib.import_module(MOVED[old])
