"""Atomic writing of files, and arrays on disk with a checksum that detects damage."""

import contextlib
import hashlib
import itertools
import json
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import jax
import numpy as np

from tichujax.support.errors import TichujaxError

T = TypeVar("T")

RUNS = Path("runs")


def expanded(path: str | os.PathLike[str]) -> Path:
    """Expand `~` as a shell does, which leaves that of an unknown user as it is."""
    return Path(os.path.expanduser(path))


def named_folder(out: str | os.PathLike[str]) -> Path:
    """Return the folder that `--out` names. An empty name, as of an unset variable, is refused."""
    if not os.fspath(out).strip():
        raise TichujaxError("--out is empty: name a folder, or . for the current one")
    return expanded(out)


def folder_for_results(
    out: str | os.PathLike[str] | None, files: Iterable[str] = (), overwrite: bool = False
) -> Path | None:
    """Check `--out` before the work begins, so that neither old nor new results are lost."""
    path = RUNS if out is None else named_folder(out)
    nearest = next(part for part in (path, *path.absolute().parents) if os.path.lexists(part))
    if not nearest.is_dir():
        raise TichujaxError(f"{nearest} is a file, not a folder")
    if not os.access(nearest, os.W_OK):
        raise TichujaxError(f"{nearest} cannot be written to")
    if out is None:
        return None
    if not overwrite and any((path / name).exists() for name in files):
        raise TichujaxError(f"{path} already holds results: use --overwrite, or another --out")
    return path


def made(folder: Path | None, name: str) -> Path:
    """Create and return `folder`, or else the first of `runs/NAME-1` and so on that is free."""
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
        return folder
    RUNS.mkdir(exist_ok=True)  # here, a file of that name is an error
    for number in itertools.count(1):
        with contextlib.suppress(FileExistsError):
            (path := RUNS / f"{name}-{number}").mkdir(parents=True)
            break
    return path


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Replace a file in one go: a kill at any moment leaves the old content or the new."""
    draft = draft_of(path)
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):  # a full disk names no file
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def draft_of(path: Path) -> Path:
    """Return a unique hidden path beside `path`, to be written and then renamed."""
    return path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}.partial")


def complaint(error: OSError) -> str:
    """Describe a failed write in one line."""
    return f"cannot write {error.filename}: {error.strerror or error}"


def write_whole(path: Path, content: bytes) -> None:
    """Write a file atomically."""
    with whole_file(path) as file:
        file.write(content)


def save_figure(path: Path, figure: Any) -> None:
    """Write a matplotlib figure atomically, as a PNG."""
    with whole_file(path) as file:
        figure.savefig(file, format="png", dpi=110)


def save_arrays(path: Path, kind: str, version: int, tree: Any, notes: Mapping[str, Any]) -> None:
    """Write a pytree's arrays as safetensors, named by their paths, with `notes` as JSON."""
    import safetensors.numpy

    arrays = {name: np.array(leaf, order="C") for name, leaf in named_leaves(tree).items()}
    header = {"format": kind, "format_version": version, **notes}
    # One entry only: safetensors writes several in an order that changes from run to run.
    metadata = {"tichujax": json.dumps(header | {"sha256": _digest(header, arrays)})}
    write_whole(path, safetensors.numpy.save(arrays, metadata))


def load_arrays(path: Path, kind: str, version: int) -> tuple[dict[str, np.ndarray], Any]:
    """Return the arrays by name and the notes of a `save_arrays` file, after checking it."""
    with _opened(path) as (file, header):
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    if header.get("format") != kind:
        raise TichujaxError(f"{path} does not hold tichujax {kind}")
    check_version(path, header.get("format_version"), version)
    if header.pop("sha256", None) != _digest(header, arrays):
        raise TichujaxError(f"{path} is damaged: its checksum does not match")
    return arrays, header


def kind_of(path: Path) -> str:
    """Return the format that a file from `save_arrays` declares."""
    with _opened(path) as (_, header):
        return str(header.get("format"))


def holds(path: Path, kind: str) -> bool:
    """Tell whether `save_arrays` wrote this file with that kind, even if it is cut short."""
    # The notes come first, as JSON inside JSON.
    return f'"tichujax":"{{\\"format\\": \\"{kind}\\"'.encode() in start_of(path)


def may_replace(file: Path, kind: str) -> bool:
    """Tell whether the file is absent, empty or of this kind, so that it may be overwritten."""
    is_empty = file.is_file() and not file.stat().st_size  # as `tempfile` makes them
    return not file.exists() or is_empty or holds(file, kind)


def start_of(path: Path) -> bytes:
    """Return a file's first bytes, which are enough to recognise its format."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(2**16)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, dict[str, Any]]]:
    import safetensors

    try:
        with safetensors.safe_open(path, "numpy") as file:
            yield file, dict(json.loads((file.metadata() or {}).get("tichujax", "{}")))
    except (safetensors.SafetensorError, ValueError, TypeError) as error:
        raise TichujaxError(f"{path} is damaged, or is no safetensors file: {error}") from None


def check_version(path: Path, found: object, known: int) -> None:
    """Refuse a file whose format version is newer than the `known` one."""
    if found not in range(1, known + 1):
        raise TichujaxError(
            f"{path} has format version {found}, but this tichujax reads up to {known}; upgrade it"
        )


def restore(template: T, arrays: Mapping[str, np.ndarray], path: Path) -> T:
    """Return `template` with each leaf replaced by the array of the same name."""
    leaves = fitting(named_leaves(template), arrays, path, "this release")
    return jax.tree.unflatten(jax.tree.structure(template), leaves)


def fitting(
    wanted: Mapping[str, Any], arrays: Mapping[str, Any], source: object, reader: str
) -> list[Any]:
    """Return the arrays in the order of `wanted`. Names, shapes and dtypes must all match."""
    for name, like in wanted.items():
        found = arrays.get(name)
        if found is None or (found.shape, found.dtype) != (like.shape, like.dtype):
            kind = f"{like.dtype}{list(like.shape)}"
            raise TichujaxError(f"{source} has no {name} of {kind}, which {reader} needs")
    if spare := sorted(arrays.keys() - wanted.keys()):
        raise TichujaxError(f"{source} holds {spare[0]}, for which {reader} has no place")
    return [arrays[name] for name in wanted]


def named_leaves(tree: Any) -> dict[str, Any]:
    """Return a pytree's leaves by their dotted paths, which are their names in stored files."""
    return {
        jax.tree_util.keystr(path, simple=True, separator=".").removesuffix(".value"): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def _digest(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return digest.hexdigest()
