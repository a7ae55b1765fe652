"""Stopping and resuming a paper's command, with an experiment that costs nothing."""

import contextlib
import errno
import os
import signal
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from tichujax import TichujaxError
from tichujax.cli import main, papers
from tichujax.cli.terminal import say
from tichujax.papers.experiment import Experiment, Results
from tichujax.support import folders, storage


@contextlib.contextmanager
def stopping_at(words, error):
    def stop(line):
        say(line)
        if words in line:
            signal.raise_signal(signal.SIGTERM)

    with mock.patch.object(papers, "say", stop), pytest.raises(error):
        yield


def stopped_and_resumed(capsys, command, flags, out, stops):
    """What a real command prints in the end, if it is stopped when it says each of `stops`."""
    for words in stops:
        with stopping_at(words, SystemExit):
            main([command, *flags.split(), "--out", str(out)])
        flags = "--resume"
    capsys.readouterr()
    main([command, "--resume", str(out)])
    printed = capsys.readouterr()
    assert stops[-1] in printed.err.splitlines()[0]
    return printed.out


@dataclass(frozen=True, kw_only=True)
class Squares(Experiment):
    files = ("agents",)

    count: int = 3
    data: tuple[str, ...] = ()

    def run(self, progress):
        def step(number, before):
            progress.say(f"step {number}")
            return np.append(before, number**2 + self.seed)

        def save(folder):
            (folder / "agents").mkdir()
            storage.write_whole(folder / "agents" / "last", str(squares[-1]).encode())

        squares = progress.repeat("squares", np.zeros(0, int), self.count, step)
        return Results(str(squares), save)


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(folders, "_PAUSES", ())


def squares(flags, stop_at=None):
    if stop_at is None:
        return papers.run_paper(Squares, flags.split(), "squares")
    with stopping_at(stop_at, KeyboardInterrupt):
        squares(flags)


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_it_goes_on_with_its_own_settings_and_does_no_step_twice(capsys):
    squares("--count 4 --data a b", stop_at="step 3")
    assert "go on with --resume --out runs" in capsys.readouterr().err
    before = everything()
    for flags, cause in (
        ("--resume --count 5", "started with --count 4, not 5"),
        ("--resume --overwrite", "choose one"),
        ("--out runs/squares-1", "holds a stopped experiment"),
        ("--resume nowhere", "no squares experiment to resume"),
    ):
        with pytest.raises(TichujaxError, match=cause):
            squares(flags)
    assert everything() == before

    squares("--resume --data a b")
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("step")) == ("[ 1  4  9 16]\n", 2)
    before = everything()
    squares("--resume runs/squares-1")
    assert "is finished" in capsys.readouterr().err
    assert everything() == before


def test_old_results_stay_until_the_new_ones_are_whole():
    squares("", stop_at="step 1")
    assert not everything()
    squares("--out out")
    Path("out/agents/mine").touch()
    before = everything()
    squares("--out out --overwrite --seed 1", stop_at="step 1")
    assert everything() == before
    squares("--out out --overwrite --seed 1", stop_at="step 2")
    assert Path("out/agents/last").read_text() == "9"
    squares("--resume out")
    assert Path("out/agents/last").read_text() == "10"
    assert everything().keys() == before.keys()


@pytest.mark.parametrize("name", ["tables.md", "agents", "progress.safetensors"])
def test_a_users_file_is_not_replaced(name):
    Path(name).write_text("mine")
    with pytest.raises(TichujaxError, match=f"{name} is not from squares"):
        squares("--out . --overwrite")
    assert everything() == {Path(name): b"mine"}


def test_on_a_full_disk_it_goes_on_and_prints_its_tables(capsys, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    squares("--out out", stop_at="step 2")
    before = everything()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(TichujaxError, match=r"cannot write out.tables\.md: No space left"):
        squares("--resume out")
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("warning: cannot write")) == ("[1 4 9]\n", 2)
    assert everything() == before
