"""A program or a command line that follows the released manual still works."""

import dataclasses
import importlib
import inspect
import operator
import re
import tomllib
from pathlib import Path

import jax
import pytest

import tichujax
from tichujax import arena, learn
from tichujax.cli import main

TESTS = Path(__file__).parents[1]
MANUAL = tomllib.loads((TESTS / "released" / "manual.toml").read_text("utf-8"))
NOT_SETTINGS = "out resume overwrite config tensorboard coordinator num_processes process_id"


def check(shown, find):
    """Find a name such as "a.b", and for "a.b(x, y=)" check that it takes those arguments."""
    name, is_call, arguments = shown.removesuffix(")").partition("(")
    found = find(name)
    if is_call:
        words = re.findall(r"\w+=?", arguments)
        keywords = {word[:-1]: None for word in words if word.endswith("=")}
        inspect.signature(found).bind(*words[: len(words) - len(keywords)], **keywords)


def imported(name):
    """What `from a.b import c` gives for "a.b.c": an attribute, or else a module."""
    parent, _, last = name.rpartition(".")
    found = getattr(imported(parent), last, None) if parent else None
    return importlib.import_module(name) if found is None else found


def test_a_wrong_call_is_noticed():
    for shown in ("f()", "f(x, y, z)", "f(x, deals=)"):
        with pytest.raises(TypeError):
            check(shown, lambda _: lambda x, seed=0: None)


@pytest.mark.parametrize("shown", MANUAL["names"], ids=lambda shown: shown.partition("(")[0])
def test_a_name_imports_and_takes_its_arguments(shown):
    check(shown, imported)


def view_of(env):
    """What a player is shown when it is to choose."""
    views = []

    class Looking:
        def choose(self, view):
            views.append(view)
            return view.legal[0]

    arena.evaluate(env, Looking(), tichujax.load_agent("rule", env), deals=4)
    return views[0]


def stop_of(env):
    """What a match raises when a player fails."""

    class Failing:
        def choose(self, view):
            raise RuntimeError

    with pytest.raises(arena.Stopped) as caught:
        arena.evaluate(env, Failing(), tichujax.load_agent("rule", env), deals=4)
    return caught.value


class Objects(dict):
    """The manual's objects by name. Each is made when it is first asked for."""

    def __missing__(self, name):
        expression = MANUAL["objects"][name]["is"]
        for other in set(re.findall(r'(?<![."\w])\w+\b(?!=)', expression)) & set(MANUAL["objects"]):
            self[other]
        self[name] = eval(expression, dict(self))
        return self[name]


@pytest.fixture(scope="module")
def objects():
    key = jax.random.key(0)
    return Objects(tichujax=tichujax, jax=jax, key=key, view_of=view_of, stop_of=stop_of)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] if entry.get("slow") else [])
        for name, entry in MANUAL["objects"].items()
    ],
)
def test_an_object_has_its_members(name, objects, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    owner, lost = objects[name], {}
    for shown in MANUAL["objects"][name]["members"]:
        try:
            check(shown, lambda member: operator.attrgetter(member)(owner))
        except (AttributeError, TypeError) as error:
            lost[shown] = error
    assert not lost


@pytest.mark.parametrize("game", MANUAL["games"])
def test_a_game_keeps_its_id_and_options(game):
    assert tichujax.make(game).id == game.partition(":")[0]


@pytest.mark.parametrize("game", MANUAL["agents"])
def test_an_agent_keeps_its_name_and_options(game):
    for name in MANUAL["agents"][game]:
        assert isinstance(tichujax.load_agent(name, tichujax.make(game)), tichujax.Agent)


def test_the_training_scripts_are_there():
    assert set(MANUAL["scripts"]) <= {file.stem for file in (TESTS.parent / "train").glob("*.py")}


@pytest.mark.parametrize("command", MANUAL["commands"])
def test_a_command_keeps_its_flags(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    try:
        main([*command.split(), "--help"])
    except SystemExit as stop:
        if stop.code:
            raise
    text = re.sub(r"\x1b\[[0-9;]*m", "", capsys.readouterr().out)
    # Only what starts a line counts, and not a flag that is named in another's description.
    entries = re.findall(r"^[│| ]*(?:-h, )?(--[a-z-]+)", text, re.MULTILINE)
    assert {"--help", *MANUAL["commands"][command].split()} <= set(entries)


@pytest.mark.parametrize("learner", ["ppo", "dqn", "dmc", "nfsp", "bc"])
def test_a_learners_flags_are_the_fields_of_its_config(learner):
    flags = MANUAL["commands"][f"train {learner}"].split()
    shown = {flag[2:].replace("-", "_") for flag in flags} - set(NOT_SETTINGS.split())
    config = getattr(learn, f"{learner.upper()}Config")
    assert shown <= {field.name for field in dataclasses.fields(config)}
