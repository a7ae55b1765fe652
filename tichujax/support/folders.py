"""The output folder of a long job: one process holds it, and its files change atomically."""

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
    """Lock and yield `folder`, or else a new one under runs/. A new one left empty is removed."""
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
    """Hold the folder's lock, which a kill lifts, and settle any save that a kill has cut short."""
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
        for draft in _drafts(folder, _BATCH):
            _settle(draft)
        yield
    finally:
        if not was_there:
            with contextlib.suppress(OSError):  # on Windows, `release` removes it
                file.unlink()
        lock.release()


def recover(*folders: Path) -> None:
    """Settle the saves that a kill has cut short, before these folders are read without a lock."""
    for folder in folders:
        if _drafts(folder, _BATCH):  # a folder that is busy or read-only is left to `claimed`
            with contextlib.suppress(TichujaxError, OSError), _locked(folder, "saving"):
                pass


@contextlib.contextmanager
def replacing(folder: Path, old: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a draft folder. Then its files move into `folder` and `old` goes: all, or none.

    The old files are set aside first. Renaming the draft from `writing` to `ready` then commits
    the save: after a kill, `_settle` undoes one that is not committed, and finishes one that is.
    """
    draft = storage.draft_of(folder / _BATCH)
    writing, ready, aside = draft / "writing", draft / "ready", draft / "aside"
    try:
        writing.mkdir(parents=True)
        yield writing
        names = _files_in(writing)
        leaving = filter(Path.is_file, dict.fromkeys([*old, *(folder / name for name in names)]))
        moves = {file: aside / file.relative_to(folder) for file in leaving} | {writing: ready}
        _move_all(moves | {ready / name: folder / name for name in names})
    except OSError as error:
        for stage in (writing, ready):
            if (name := Path(str(error.filename))).is_relative_to(stage):
                error.filename = str(folder / name.relative_to(stage))
        raise
    finally:
        _settle(draft)


def _settle(draft: Path) -> None:
    """Undo or finish the save of `replacing` that this draft belongs to, and remove the draft."""
    folder = draft.parent.resolve()
    source = draft / ("aside" if (draft / "writing").exists() else "ready")
    moves = {source / name: folder / name for name in _files_in(source)}
    # The folder may come from someone else's archive, with links that lead out of it.
    if all(path.parent.resolve().is_relative_to(folder) for path in (*moves, *moves.values())):
        _move_all(moves)
        shutil.rmtree(draft, ignore_errors=True)


def _files_in(folder: Path) -> list[Path]:
    return sorted(file.relative_to(folder) for file in folder.rglob("*") if not file.is_dir())


def _move_all(moves: dict[Path, Path]) -> None:
    with contextlib.ExitStack() as undo:
        for file, place in moves.items():
            place.parent.mkdir(parents=True, exist_ok=True)
            file.replace(place)
            undo.callback(place.replace, file)
        undo.pop_all()


def _drafts(folder: Path, name: str) -> list[Path]:
    return list(folder.glob(f".{glob.escape(name)}.*.partial"))


def sweep(folder: Path, names: Iterable[str]) -> None:
    """Remove the drafts of these files that a kill has left. The caller must hold the lock."""
    for name in names:
        for draft in [*_drafts(folder, name), folder / f"{name}.partial"]:
            with contextlib.suppress(OSError):
                draft.unlink()


def insist(save: Callable[[], None], what_then: str) -> None:
    """Retry a final save a few times, and then fail with an error that ends in `what_then`."""
    for pause in _PAUSES:
        with contextlib.suppress(OSError):
            return save()
        time.sleep(pause)
    try:
        save()
    except OSError as error:
        raise TichujaxError(f"{storage.complaint(error)}; {what_then}") from error
