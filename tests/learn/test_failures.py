"""What goes wrong around a run: failed starts, power cuts, full disks, and others' files."""

import contextlib
import dataclasses
import errno
import itertools
import json
import os
import shutil
import signal
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import tichujax
from tests.commands import refusal
from tests.learn.stub import CONFIG, Stub
from tichujax import TichujaxError, learn, load_agent
from tichujax.agents import save_agent
from tichujax.cli import main
from tichujax.cli.papers import run_paper
from tichujax.learn.run import loop
from tichujax.learn.run.folder import RunFolder
from tichujax.papers.experiment import Experiment, Results
from tichujax.papers.progress import Progress
from tichujax.support import folders, storage

NAMES = [file.name for file in RunFolder(Path()).named_files()]


@pytest.fixture(autouse=True)
def _no_pauses(stub, monkeypatch):
    monkeypatch.setattr(folders, "_PAUSES", (0, 0))


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def saved_iteration(folder):
    return RunFolder(folder).read_checkpoint()[1].iteration


def logged(folder):
    lines = (folder / "metrics.jsonl").read_text().splitlines()
    return [json.loads(line)["iteration"] for line in lines]


def raising(error):
    def fail(*_):
        raise error

    return fail


FULL = OSError(errno.ENOSPC, "No space left on device")

# A failed start

FAILURES = {
    "no memory": (Stub, "start", raising(MemoryError()), MemoryError),
    "compiling": (Stub, "iterate", raising(RuntimeError()), RuntimeError),
    "ctrl-c": (
        Stub,
        "iterate",
        lambda *_: signal.raise_signal(signal.SIGINT),
        KeyboardInterrupt,
    ),
    "sigterm": (
        Stub,
        "iterate",
        lambda *_: signal.raise_signal(signal.SIGTERM),
        KeyboardInterrupt,
    ),
    "measuring": (loop, "breakdown", raising(RuntimeError()), RuntimeError),
    "full disk": (os, "fsync", raising(FULL), TichujaxError),
}


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failed_start_leaves_everything_as_it_was(failure, run, monkeypatch):
    *patch, error = FAILURES[failure]
    monkeypatch.setattr(*patch)
    config, before = dataclasses.replace(CONFIG, evals=int(failure == "measuring")), everything()
    for out in (run, "new/deeper", None):
        with pytest.raises(error):
            learn.train(config, out, overwrite=True, quiet=True)
        assert everything() == before


def test_a_bad_flag_or_a_missing_init_spares_the_old_run(run, capsys):
    before = everything()
    for flags, cause in (
        ("--init nowhere", "no weights"),
        ("--network gru", "give --history"),
        ("--hidden 1e6 1e6", "GB of memory"),
    ):
        command = f"train ppo --game tiny --out {run} --overwrite {flags}"
        assert cause in refusal(capsys, *command.split())
    assert everything() == before


def test_a_file_in_use_spares_the_whole_old_run(run, monkeypatch):
    replace, before = Path.replace, everything()

    def busy(file, place):
        if file == run / "weights.safetensors":
            raise PermissionError(errno.EACCES, "in use", str(file))
        return replace(file, place)

    monkeypatch.setattr(Path, "replace", busy)
    with pytest.raises(TichujaxError, match=r"weights\.safetensors: in use; run is left as it was"):
        learn.train(dataclasses.replace(CONFIG, seed=1), run, overwrite=True, quiet=True)
    assert everything() == before


def test_overwriting_replaces_the_run_and_its_drafts_and_nothing_else(run):
    kept = [run / "notes.txt", run / "notes.partial", storage.draft_of(run / "games.jsonl")]
    drafts = [storage.draft_of(run / "checkpoint.safetensors"), run / "weights.safetensors.partial"]
    for file in (*kept, *drafts, run / "events.png"):
        file.touch()
    (storage.draft_of(run / "new-files") / "writing").mkdir(parents=True)
    learn.train(dataclasses.replace(CONFIG, total_steps=128), run, overwrite=True, quiet=True)
    assert set(run.iterdir()) == {*kept, *(run / name for name in NAMES if name != "events.png")}
    assert logged(run) == [1, 2]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("overwrite", [False, True])
def test_a_users_file_with_one_of_our_names_is_never_replaced(name, overwrite):
    Path(name).write_text('{"learner": "ppo", "iteration": 1, "steps": 2}\n')
    before = everything()
    with pytest.raises(TichujaxError, match=f"^{name} is not a run's file"):
        learn.train(CONFIG, ".", overwrite=overwrite)
    assert everything() == before


@pytest.mark.parametrize("name", NAMES[:4])
def test_nor_is_one_that_lies_in_a_run(name, run):
    (run / name).write_text('{"mine": true}\n')
    before = everything()
    with pytest.raises(TichujaxError, match=f"{name} is not a run's file"):
        learn.train(CONFIG, run, overwrite=True)
    with pytest.raises(TichujaxError, match=name):
        learn.resume(run, total_steps=512, quiet=True)
    assert everything() == before


@pytest.mark.parametrize(
    "command",
    [
        "train ppo",
        "train bc --resume",
        "thesis",
        "wizard-paper",
        "doppelkopf-paper --resume",
        "tournament rule random --game tiny",
    ],
)
def test_an_empty_out_is_refused(command, capsys):
    assert "--out is empty" in refusal(capsys, *command.split(), "--out", "")
    assert not everything()


def test_the_thesis_does_not_replace_a_users_tables(capsys):
    Path("tables.md").write_text("mine")
    assert "tables.md is not from this" in refusal(capsys, "thesis", "--out", ".")


# Resuming

CUTS = {
    "no last line": (lambda text: b"".join(text.splitlines(True)[:-1]), [1, 2, 3, 4, 5]),
    "mid-line": (lambda text: text[:-20], [1, 2, 3, 4, 5]),
    "in the first line": (lambda text: text[:7], []),
    "NULs": (lambda text: text[:-20] + b"\0" * 4096, [1, 2, 3, 4, 5]),
    "a hole": (lambda text: b"\0" * 30 + text[30:], [2, 3, 4, 5, 6]),
    "only NULs": (lambda text: b"\0" * len(text), []),
    "an editor's": (lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"), [*range(1, 7)]),
    "missing": (None, []),
}


@pytest.mark.parametrize("cut", CUTS)
def test_a_sound_checkpoint_resumes_whatever_is_left_of_the_metrics(cut, run, capsys):
    whole = Path(shutil.copytree(run, "whole"))
    learn.resume(whole, total_steps=512, quiet=True)
    (damage, left), file = CUTS[cut], run / "metrics.jsonl"
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    assert [entry["iteration"] for entry in learn.resume(run).metrics] == left
    assert ("has lost" in capsys.readouterr().err) == (len(left) < 6)
    learn.resume(run, total_steps=512)
    assert logged(run) == [*left, 7, 8]
    assert (run / "weights.safetensors").read_bytes() == (
        whole / "weights.safetensors"
    ).read_bytes()


@pytest.mark.parametrize("failure", ["compiling", "ctrl-c"])
def test_a_resume_that_fails_changes_no_byte(failure, run, monkeypatch):
    *patch, error = FAILURES[failure]
    monkeypatch.setattr(*patch)
    with (run / "metrics.jsonl").open("a") as file:
        file.write('{"iteration": 7')
    before = everything()
    with pytest.raises(error):
        learn.resume(run, total_steps=512, quiet=True)
    assert everything() == before


def test_another_runs_checkpoint_is_refused(run):
    other = learn.train(dataclasses.replace(CONFIG, seed=1), "other", quiet=True).folder
    shutil.copy(other / "checkpoint.safetensors", run)
    before = everything()
    with pytest.raises(TichujaxError, match=r"another run's: it was made with --seed 1, not 0"):
        learn.resume(run, total_steps=512, quiet=True)
    assert everything() == before


def test_a_checkpoint_without_settings_must_agree_with_the_metrics(run):
    arrays, position, notes = (folder := RunFolder(run)).read_checkpoint()
    del notes["settings"], notes["format"], notes["format_version"]
    folder.write_checkpoint(arrays, dataclasses.replace(position, steps=1), notes)
    with pytest.raises(TichujaxError, match="another run's"):
        learn.resume(run, quiet=True)
    folder.write_checkpoint(arrays, position, notes)
    assert len(learn.resume(run, quiet=True).metrics) == 6


def test_a_nan_in_the_first_iteration_leaves_nothing(monkeypatch):
    iterate = Stub.iterate

    def diverging(learner, carry, iteration, progress):
        carry, metrics = iterate(learner, carry, iteration, progress)
        return carry, metrics | {"value_loss": np.float32("nan")}

    monkeypatch.setattr(Stub, "iterate", diverging)
    with pytest.raises(TichujaxError, match=r"iteration 1: .* Start again with a lower --learning"):
        learn.train(CONFIG, "run", quiet=True)
    assert not everything()


# Saving


def test_failed_saves_are_made_up_for(run, monkeypatch, capsys):
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "_SAVES_APART", 0)
    fsync, open_file = os.fsync, Path.open

    def busy_for_a_while(metrics):
        busy = metrics["iteration"] in (2, 3)
        monkeypatch.setattr(os, "fsync", raising(FULL) if busy else fsync)
        monkeypatch.setattr(Path, "open", raising(FULL) if metrics["iteration"] == 3 else open_file)

    folder = learn.train(CONFIG, "busy", quiet=True, on_metrics=busy_for_a_while).folder
    assert f"warning: cannot write {folder / 'checkpoint.safetensors'}" in capsys.readouterr().err
    assert logged(folder) == logged(run)
    weights = [(path / "weights.safetensors").read_bytes() for path in (folder, run)]
    assert weights[0] == weights[1]


def test_a_last_save_is_tried_again(run, monkeypatch):
    fsync, failures = os.fsync, [FULL] * 3

    def flaky(file):
        if failures:
            raise failures.pop()
        fsync(file)

    learn.resume(run, total_steps=448, on_metrics=lambda _: monkeypatch.setattr(os, "fsync", flaky))
    assert (saved_iteration(run), failures) == (7, [])


def test_a_full_disk_is_named_and_costs_nothing_older(run, monkeypatch, capsys):
    before = everything()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raising(FULL))
        with pytest.raises(
            TichujaxError, match=r"checkpoint\.safetensors: No space .* --resume run"
        ):
            learn.resume(run, total_steps=512, quiet=True)
    assert everything() == before
    main(["train", "ppo", "--resume", str(run), "--total-steps", "512"])
    assert saved_iteration(run) == 8


def kills(monkeypatch, folder, work):
    """Do the work, and return copies of the folder as a kill before each rename would leave it."""
    replace, copies = Path.replace, []

    def copying(file, place):
        copies.append(Path(shutil.copytree(folder, f"kills/{len(list(Path().glob('kills/*')))}")))
        return replace(file, place)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copying)
        work()
    return copies


def texts(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and file.name != ".lock")
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files}


@pytest.mark.parametrize("fails", [False, True])
def test_a_kill_at_any_rename_of_a_save_or_its_recovery_leaves_old_or_new(fails, monkeypatch):
    old, new = {"a": "old", "in/b": "old", "gone": "old"}, {"a": "new", "in/b": "new", "z": "new"}

    def write(folder, files):
        (folder / "in").mkdir(parents=True)
        for name, text in files.items():
            (folder / name).write_text(text)

    def save():
        with contextlib.suppress(OSError), folders.replacing(out, [out / "gone"]) as draft:
            write(draft, new)

    write(out := Path("out"), old)
    if fails:  # the last rename does, so the kills also hit the way back
        (out / "z").mkdir()
    killed = kills(monkeypatch, out, save)
    assert texts(out) == (old if fails else new)
    found = []
    for folder in killed:
        if fails:
            (folder / "z").rmdir()
        again = kills(monkeypatch, folder, partial(folders.recover, folder))
        folders.recover(*again)
        assert all(texts(copy) == texts(folder) for copy in again)
        found.append(texts(folder))
    assert [files for files, _ in itertools.groupby(found)] == [old, new] + [old] * fails


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_recovery_follows_no_link_out_of_the_folder():
    Path("mine").mkdir()
    Path("mine/notes").write_text("mine")
    (draft := storage.draft_of(Path("shared/new-files"))).mkdir(parents=True)
    (draft / "ready").symlink_to(Path("mine").absolute())
    folders.recover(Path("shared"))
    assert texts(Path("mine")) == {"notes": "mine"}


def test_a_run_that_is_killed_at_any_rename_resumes_as_the_old_or_the_new(run, monkeypatch):
    weights = {0: (run / "weights.safetensors").read_bytes()}
    other = dataclasses.replace(CONFIG, seed=1, total_steps=64)
    killed = kills(monkeypatch, run, partial(learn.train, other, run, overwrite=True, quiet=True))
    weights[1], seeds = (run / "weights.safetensors").read_bytes(), []
    for folder in killed:
        seeds.append(learn.resume(folder, quiet=True).config.seed)
        assert (folder / "weights.safetensors").read_bytes() == weights[seeds[-1]]
        assert not list(folder.glob(".*.partial"))
    assert [seed for seed, _ in itertools.groupby(seeds)] == [0, 1]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Paper(Experiment):
    """An experiment with one step and one file."""

    files = ("agents/own",)

    def run(self, progress):
        load_agent(self.ppo, CONFIG.game)
        seed = progress.once("seed", np.zeros(()), lambda: np.array(self.seed))

        def save(folder):
            (folder / "agents").mkdir()
            (folder / "agents/own").write_text(str(seed))

        return Results(f"seed {seed}", save)


def test_a_paper_that_is_killed_at_any_rename_is_found_and_finished(monkeypatch):
    def paper(flags):
        run_paper(Paper, flags.split(), "paper")

    out = Path("runs/paper")
    paper(f"--ppo random --out {out}")
    again = partial(paper, f"--ppo random --out {out} --seed 1 --overwrite")
    for number, folder in enumerate(kills(monkeypatch, out, again)):
        shutil.rmtree(out)
        folder.rename(out)
        paper("--resume")
        seed = min(number, 1)  # the first rename is that of the first step's progress
        assert (out / "tables.md").read_text().startswith(f"seed {seed}")
        assert (out / "agents/own").read_text() == str(seed)
    assert number > 6


def test_save_agent_replaces_only_weights(run, monkeypatch):
    agent = tichujax.load_agent(run, CONFIG.game)
    Path("thesis.txt").write_text("years of work")
    safetensors.numpy.save_file({"a": np.ones(1)}, "foreign.safetensors")
    before = everything()
    for file in ("thesis.txt", "foreign.safetensors", run / "checkpoint.safetensors"):
        with pytest.raises(TichujaxError, match="holds no weights"):
            save_agent(agent, file)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raising(FULL))
        with pytest.raises(OSError, match=r"No space left on device: 'agent'"):
            save_agent(agent, "agent")
    assert everything() == before

    Path("agent").touch()
    for _ in range(2):
        save_agent(agent, "agent")
    assert Path("agent").read_bytes() == (run / "weights.safetensors").read_bytes()


@pytest.mark.skipif(sys.platform == "win32", reason="its file systems all have locks")
@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_is_trained_on(number, run, monkeypatch):
    monkeypatch.setattr("fcntl.flock", raising(OSError(number, "no locks")))
    (run / ".lock").touch()  # as a kill leaves it
    assert len(learn.resume(run, total_steps=448, quiet=True).metrics) == 7


# Stored names of code


@pytest.fixture
def stranger(monkeypatch):
    """The name of an agent in a module that is not yet imported."""
    Path("stranger.py").write_text("from tichujax.agents.base import RandomAgent as Bot\n")
    monkeypatch.syspath_prepend(Path.cwd())
    yield "stranger:Bot"
    sys.modules.pop("stranger", None)


@pytest.mark.parametrize("setting", ["agent", "compare"])
def test_resuming_a_cloning_run_imports_only_what_is_asked_for(setting, stranger, capsys):
    config = learn.BCConfig(game="tiny", hidden=(8,), games=64, evals=0, **{setting: stranger})
    Path("bc").mkdir()
    RunFolder(Path("bc")).write_config(config)
    assert f"add --{setting} {stranger}" in refusal(capsys, "train", "bc", "--resume", "bc")
    with pytest.raises(TichujaxError, match="runs only if you ask"):
        learn.resume("bc")
    assert "stranger" not in sys.modules
    assert learn.resume("bc", quiet=True, **{setting: stranger}).metrics


@pytest.mark.parametrize("asking", ["--ppo stranger:Bot", "--import stranger"])
def test_nor_does_resuming_a_paper(asking, stranger):
    Progress(Path(), "paper", Paper(ppo=stranger).settings(), print).once("a", 0, lambda: 0)
    with pytest.raises(TichujaxError, match=f"add --ppo {stranger}"):
        run_paper(Paper, ["--resume", "."], "paper")
    assert "stranger" not in sys.modules
    run_paper(Paper, ["--resume", ".", *asking.split()], "paper")
    assert Path("tables.md").exists()
