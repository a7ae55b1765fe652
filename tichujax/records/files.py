"""Find the text files under some paths, walking through folders and archives."""

import bz2
import gzip
import lzma
import os
import re
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, TypeAlias

from tichujax.core.notation import Lines
from tichujax.records.decoding import READ_ERRORS, Unreadable, lines_of
from tichujax.support.errors import TichujaxError
from tichujax.support.storage import expanded

PathLike: TypeAlias = str | os.PathLike[str]
Files: TypeAlias = Iterator[tuple[str, Lines]]

MAX_DEPTH = 3  # of archives within archives
MAX_FOLDER_DEPTH = 100
MAX_INNER_ZIP = 2**30  # bytes

COMPRESSED = (".gz", ".bz2", ".xz")
_ARCHIVES = (*COMPRESSED, ".zip", ".tar", ".tgz", ".tbz2", ".txz")
_UNPACKERS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_FOREIGN_SUFFIXES = (".7z", ".rar", ".zst")
_UNPACK_FIRST = "it is packed with 7z, RAR or Zstandard, so unpack it first"
_FOREIGN = (b"7z\xbc\xaf", b"Rar!\x1a", b"\x28\xb5\x2f\xfd")


def existing(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """Return the paths as a list, and raise if one of them does not exist."""
    listed = list(map(expanded, [paths] if isinstance(paths, str | os.PathLike) else paths))
    for path in listed:
        if not os.path.exists(path):
            raise TichujaxError(f"{path}: no such file or folder")
    return listed


def text_files(path: Path, suffixes: tuple[str, ...]) -> Files:
    """Yield each file's name and lines. Reading an unreadable file's raises `Unreadable`.

    Within folders and archives, only archives and files with these suffixes are read. An archive
    without any of those counts as an empty file. Links are followed, and a file or folder that
    several of them lead to is read once.
    """
    walker = _Walker(suffixes)
    return walker.folder(path, depth=1) if path.is_dir() else walker.on_disk(path)


class _Walker:
    def __init__(self, suffixes: tuple[str, ...]) -> None:
        self.suffixes, self.seen = suffixes, set[str]()

    def folder(self, folder: Path, depth: int) -> Files:
        if not self.is_new(folder):
            return
        try:
            if depth > MAX_FOLDER_DEPTH:
                raise OSError(f"folders are nested more than {MAX_FOLDER_DEPTH} deep")
            names = sorted(os.listdir(folder))
        except OSError as error:
            yield str(folder), _raising(Unreadable.after(error))
            return
        for path in (folder / name for name in names if not _is_hidden(name)):
            if os.path.isdir(path):
                yield from self.folder(path, depth + 1)
            elif self.wants(path.name):
                # Opening a pipe would hang, and opening a broken link says what is wrong.
                if (os.path.isfile(path) or not os.path.exists(path)) and self.is_new(path):
                    yield from self.on_disk(path)
            elif not os.path.exists(path):
                yield str(path), _raising(TichujaxError("it is a link that leads nowhere"))
            elif path.name.lower().endswith(_FOREIGN_SUFFIXES):
                yield str(path), _raising(TichujaxError(_UNPACK_FIRST))

    def is_new(self, path: Path) -> bool:
        """Return whether the walk comes here for the first time, under any name."""
        new = (real := os.path.realpath(path)) not in self.seen
        self.seen.add(real)
        return new

    def on_disk(self, path: Path) -> Files:
        return self.file(str(path), partial(open, path, "rb"), depth=0)

    def file(self, name: str, opener: Callable[[], Any], depth: int) -> Files:
        try:
            if depth > MAX_DEPTH:
                raise OSError(f"archives are nested more than {MAX_DEPTH} deep")
            with opener() as stream:
                files = self.contents(name, stream, depth)
                yield next(files, (name, ()))
                yield from files
        except READ_ERRORS as error:
            yield name, _raising(Unreadable.after(error))

    def contents(self, name: str, stream: Any, depth: int) -> Files:
        """Return the files in a stream. Its first bytes tell its kind, whatever its name."""
        head = stream.peek(512)
        for magic, unpack in _UNPACKERS.items():
            if re.match(magic, head):
                return self.file(name, partial(unpack, stream), depth + 1)
        if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            unzip = self.zip if depth == 0 and stream.seekable() else self.inner_zip
            return unzip(name, stream, depth + 1)
        if head[257:262] == b"ustar":
            return self.tar(name, stream, depth + 1)
        if head.startswith(_FOREIGN):
            raise OSError(_UNPACK_FIRST)
        return iter([(name, lines_of(stream))])

    def zip(self, name: str, stream: IO[bytes], depth: int) -> Files:
        with zipfile.ZipFile(stream) as archive:
            for member in archive.infolist():
                if self.wants(member.filename) and not member.is_dir():
                    opener = partial(archive.open, member)
                    yield from self.file(f"{name}/{member.filename}", opener, depth)

    def inner_zip(self, name: str, stream: IO[bytes], depth: int) -> Files:
        """Copy a zip to a temporary file first, since pipes and archives cannot seek."""
        with tempfile.TemporaryFile() as copy:
            while copy.write(stream.read(2**20)):
                if copy.tell() > MAX_INNER_ZIP:
                    raise OSError(f"a zip within an archive may take {MAX_INNER_ZIP:,} bytes")
            yield from self.zip(name, copy, depth)

    def tar(self, name: str, stream: IO[bytes], depth: int) -> Files:
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # it would keep them all
                if self.wants(member.name) and member.isfile():
                    opener = partial(archive.extractfile, member)
                    yield from self.file(f"{name}/{member.name}", opener, depth)
                elif member.issym() and not _is_hidden(member.name):
                    reason = TichujaxError("links in archives are not followed")
                    yield f"{name}/{member.name} (a link)", _raising(reason)

    def wants(self, name: str) -> bool:
        return name.lower().endswith(self.suffixes + _ARCHIVES) and not _is_hidden(name)


def _is_hidden(name: str) -> bool:
    parts = PurePosixPath(name).parts
    return any((x.startswith(".") and x != "..") or x == "__MACOSX" for x in parts)


def _raising(error: TichujaxError) -> Iterator[tuple[int, str]]:
    """Return lines that raise the error when they are read."""
    yield from ()
    raise error
