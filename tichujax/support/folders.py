"""A folder that a long job works in: one process at a time, and no trace of a job that fails."""

import contextlib
import glob
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import filelock

from tichujax.support import storage
from tichujax.support.errors import TichujaxError

_PAUSES = (0.2, 0.8, 3.0)  # seconds; a virus scanner or a sync client holds a file for a moment
_BATCH = "new-files"  # names the draft of several files


@contextlib.contextmanager
def claimed(folder: Path | None, name: str = "", work: str = "training") -> Iterator[Path]:
    """That folder or else a new one under runs/, locked. A new one that stays empty is removed."""
    wanted = (folder or storage.RUNS).absolute()
    new = [path for path in (wanted, *wanted.parents) if not os.path.lexists(path)]
    path = storage.made(folder, name)
    try:
        with _locked(path, work):
            yield path
    finally:
        for made in new if folder else [path, *new]:
            with contextlib.suppress(OSError):
                made.rmdir()


@contextlib.contextmanager
def _locked(folder: Path, work: str) -> Iterator[None]:
    """The system lifts the lock if this process is killed."""
    file = folder.absolute() / ".lock"
    was_there = file.exists()
    file.open("a").close()  # so that a read-only folder is not taken for one without locks
    # A soft lock would outlive a kill.
    lock = filelock.FileLock(file, 0, fallback_to_soft=False, preserve_lock_file=was_there)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise TichujaxError(f"another process is {work} in {folder}") from None
    except OSError:
        pass  # a network drive may have no locks
    try:
        yield
    finally:
        if not was_there:
            with contextlib.suppress(OSError):  # on Windows, `release` removes it
                file.unlink()
        lock.release()


@contextlib.contextmanager
def replacing(folder: Path, old: Iterable[Path] = ()) -> Iterator[Path]:
    """A draft folder to write into. Then its files move to `folder` and `old` goes: all or none."""
    draft = storage.draft_of(folder / _BATCH)
    new, aside = draft / "new", draft / "old"
    try:
        new.mkdir(parents=True)
        aside.mkdir()
        yield new
        arrivals = {file: folder / file.relative_to(new) for file in sorted(new.rglob("*"))}
        arrivals = {file: place for file, place in arrivals.items() if file.is_file()}
        leaving = filter(Path.is_file, dict.fromkeys([*old, *arrivals.values()]))
        _move_all({file: aside / str(number) for number, file in enumerate(leaving)} | arrivals)
    except OSError as error:
        if (name := Path(str(error.filename))).is_relative_to(new):
            error.filename = str(folder / name.relative_to(new))
        raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _move_all(moves: dict[Path, Path]) -> None:
    with contextlib.ExitStack() as undo:
        for file, place in moves.items():
            place.parent.mkdir(exist_ok=True)
            file.replace(place)
            undo.callback(place.replace, file)
        undo.pop_all()


def sweep(folder: Path, names: Iterable[str]) -> None:
    """Remove the drafts of these files that a kill has left. Only the lock's holder may."""
    for name in (*names, _BATCH):
        for draft in [*folder.glob(f".{glob.escape(name)}.*.partial"), folder / f"{name}.partial"]:
            with contextlib.suppress(OSError):
                (shutil.rmtree if name == _BATCH else os.unlink)(draft)


def insist(save: Callable[[], None], what_then: str) -> None:
    """For a save that has no later one to make up for it."""
    for pause in _PAUSES:
        with contextlib.suppress(OSError):
            return save()
        time.sleep(pause)
    try:
        save()
    except OSError as error:
        raise TichujaxError(f"{storage.complaint(error)}; {what_then}") from error
