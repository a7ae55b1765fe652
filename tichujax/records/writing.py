"""Write records and replays to files, atomically."""

import gzip
import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tichujax.core import Env
from tichujax.core.notation import WritableLogFormat, log_formats
from tichujax.records.engine import check, confirmed
from tichujax.records.files import PathLike
from tichujax.records.jsonl import JsonLines, to_json
from tichujax.records.page import page_of
from tichujax.records.record import Record, check_own_id, check_recordable
from tichujax.support.errors import TichujaxError
from tichujax.support.storage import expanded, whole_file


def check_destination(path: PathLike, env: Env | None = None, overwrite: bool = False) -> None:
    """Raise now whatever `save` would raise about this path, and about `env` if given."""
    path = expanded(path)
    if env:
        check_recordable(env)
        check_own_id(env)
    _log_format(path, env)
    check_free(path, overwrite)


def check_page_destination(path: PathLike, overwrite: bool = False) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise TichujaxError(f"{path}: the name of a web page must end in .html")
    check_free(expanded(path), overwrite)


def check_free(path: Path, overwrite: bool = False) -> None:
    """Raise unless a file can be written at this path."""
    if path.is_dir():
        raise TichujaxError(f"{path} is a folder")
    if path.exists() and not overwrite:
        raise TichujaxError(f"{path} exists already: remove it, or choose another name")
    if not path.parent.is_dir():
        raise TichujaxError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK):
        raise TichujaxError(f"cannot write {path}: the folder is read-only")


def save(path: PathLike, records: Record | Iterable[Record], overwrite: bool = False) -> int:
    """Write records in the format that the extension names, and return how many they were."""
    path, counter = expanded(path), itertools.count()
    check_destination(path, overwrite=overwrite)
    given = [records] if isinstance(records, Record) else records
    counted = (record for record, _ in zip(given, counter, strict=False))
    texts = _log_texts(path, counted) if _log_format(path) else map(to_json, counted)
    write_texts(path, texts, overwrite)
    return next(counter)


def save_html(path: PathLike, records: Record | Iterable[Record], overwrite: bool = False) -> None:
    """Write a replay of the records as one web page, which needs no network."""
    check_page_destination(path, overwrite)
    page = page_of([records] if isinstance(records, Record) else records)
    write_texts(expanded(path), [page], overwrite)


def write_texts(path: Path, texts: Iterable[str], overwrite: bool = False) -> None:
    """Write the texts as one file, compressed if its name ends in .gz."""
    with whole_file(path) as file:
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile(path.name, "wb", 6, file, mtime=0) as packed:
                packed.writelines(text.encode() for text in texts)
        else:
            file.writelines(text.encode() for text in texts)
        check_free(path, overwrite)  # another process may have taken the name meanwhile


def _log_format(path: Path, env: Env | None = None) -> WritableLogFormat | None:
    """Return the format that the extension names, or None for our own."""
    kinds = log_formats(env.family if env else None)
    logs: dict[str, Any] = {kind.suffix: kind for kind in kinds if hasattr(kind, "write")}
    logs.pop(JsonLines.suffix, None)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in (known := (JsonLines.suffix, *logs)):
        raise TichujaxError(
            f"{path}: the name of a file for {env.id if env else 'game'} records must end in "
            f"{' or '.join(known)}, with or without .gz"
        )
    return logs.get(suffix)


def _log_texts(path: Path, records: Iterable[Record]) -> Iterator[str]:
    env = log = None
    for place, script, batch, row in confirmed(check(records)):
        if log is None or script.env != env:
            check_own_id(script.env)
            env, log = script.env, _log_format(path, script.env)
        assert log
        try:
            yield log.write(script, batch.moves_of(row), batch.states_of(row))
        except TichujaxError as error:
            raise TichujaxError(f"{place.file}: {error}; save it as {JsonLines.suffix}") from None
