"""From paths to lines of text, through folders, archives and encodings."""

import codecs
import gzip
import io
import itertools
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, TypeAlias

from tichujax.core.notation import Lines
from tichujax.support.errors import TichujaxError

PathLike: TypeAlias = str | os.PathLike[str]

MAX_LINE = 2**25  # characters; the rest of a file is given up past it
MAX_DEPTH = 3  # of archives within archives

_BLOCK = 2**16
_ARCHIVES = (".zip", ".gz", ".tgz", ".tar")
_UNREADABLE = (
    *(OSError, EOFError, ValueError, OverflowError, zlib.error, lzma.LZMAError),
    *(zipfile.BadZipFile, tarfile.TarError),
    RuntimeError,  # a zip member that is encrypted, or packed by an unknown method
)


def _as_latin_1(error: Any) -> tuple[str, int]:
    """Bytes that are not UTF-8 are Latin-1, also in mid-file, as after `cat`."""
    return error.object[error.start : error.end].decode("latin-1"), error.end


codecs.register_error("tichujax.latin-1", _as_latin_1)


def text_files(
    paths: PathLike | Iterable[PathLike], suffixes: tuple[str, ...]
) -> Iterator[tuple[str, Lines]]:
    """Each file's name and lines. Reading the lines of an unreadable one raises `TichujaxError`.

    Of what is in folders and archives, only archives and files with these suffixes are read.
    """
    listed = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    for path in listed:
        if not path.exists():
            raise TichujaxError(f"{path}: no such file or folder")
    walker = _Walker(suffixes)
    return itertools.chain.from_iterable(map(walker.path, listed))


class _Walker:
    def __init__(self, suffixes: tuple[str, ...]) -> None:
        self.suffixes = suffixes

    def path(self, path: Path) -> Iterator[tuple[str, Lines]]:
        if path.is_dir():
            return self.at_least_one(str(path), self.folder(path))
        return self.file(str(path), partial(open, path, "rb"), depth=0)

    def folder(self, folder: Path) -> Iterator[tuple[str, Lines]]:
        try:
            names = sorted(os.listdir(folder))
        except OSError as error:
            yield str(folder), _failing(_cannot_read(error))
            return
        for path in (folder / name for name in names if not _is_hidden(name)):
            if path.is_dir() and not path.is_symlink():
                yield from self.folder(path)
            elif self.wants(path.name) and path.is_file():
                yield from self.path(path)

    def file(self, name: str, opener: Callable[[], Any], depth: int) -> Iterator[tuple[str, Lines]]:
        try:
            with opener() as stream:
                yield from self.contents(name, stream, depth)
        except _UNREADABLE as error:
            yield name, _failing(_cannot_read(error))

    def contents(self, name: str, stream: Any, depth: int) -> Iterator[tuple[str, Lines]]:
        """The first bytes tell the kind of file, whatever its name."""
        head = stream.peek(512)
        if depth > MAX_DEPTH:
            yield name, _failing(f"archives are nested more than {MAX_DEPTH} deep")
        elif head.startswith(b"\x1f\x8b"):
            yield from self.file(name, partial(gzip.open, stream), depth + 1)
        elif head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            yield from self.at_least_one(name, self.zip(name, stream, depth + 1))
        elif head[257:262] == b"ustar":
            yield from self.at_least_one(name, self.tar(name, stream, depth + 1))
        else:
            yield name, enumerate(itertools.chain.from_iterable(_blocks(stream, head)), 1)

    def zip(self, name: str, stream: IO[bytes], depth: int) -> Iterator[tuple[str, Lines]]:
        with zipfile.ZipFile(stream) as archive:
            for member in archive.infolist():
                if self.wants(member.filename) and not member.is_dir():
                    opener = partial(archive.open, member)
                    yield from self.file(f"{name}/{member.filename}", opener, depth)

    def tar(self, name: str, stream: IO[bytes], depth: int) -> Iterator[tuple[str, Lines]]:
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # it would keep them all
                if self.wants(member.name) and member.isfile():
                    opener = partial(archive.extractfile, member)
                    yield from self.file(f"{name}/{member.name}", opener, depth)

    def wants(self, name: str) -> bool:
        hidden = any(map(_is_hidden, PurePosixPath(name).parts))
        return name.lower().endswith(self.suffixes + _ARCHIVES) and not hidden

    def at_least_one(
        self, name: str, files: Iterator[tuple[str, Lines]]
    ) -> Iterator[tuple[str, Lines]]:
        kinds = " or ".join(self.suffixes)
        yield next(files, (name, _failing(f"holds no round: there is no {kinds} file in it")))
        yield from files


def _is_hidden(name: str) -> bool:
    return (name.startswith(".") and name != "..") or name == "__MACOSX"


def _cannot_read(error: Exception) -> str:
    return f"cannot be read: {getattr(error, 'strerror', None) or error}"


def _failing(reason: str) -> Iterator[tuple[int, str]]:
    yield from ()
    raise TichujaxError(reason)


def _encoding(head: bytes) -> str:
    """A wide encoding shows in its byte-order mark, or in the zero bytes of its first letters."""
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        start = head[:8].decode(encoding, "replace")
        if start.startswith("\ufeff") or (start.isascii() and start.strip("\0") == start):
            return encoding
    return "utf-8"


def _blocks(stream: Any, head: bytes) -> Iterator[list[str]]:
    """The lines, many at a time. Only CR and LF end one: names hold the other line breaks."""
    encoding = _encoding(head)
    errors = "tichujax.latin-1" if encoding == "utf-8" else "replace"
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), True)
    pieces: list[str] = []  # of the line that has not ended yet
    length = done = 0
    while True:
        try:
            block = stream.read1(_BLOCK)
        except _UNREADABLE as error:
            raise TichujaxError(_cannot_read(error)) from None
        text = decoder.decode(block, final=not block)
        # Without its zero bytes, UTF-16 that was appended to a narrow file can be read too.
        *lines, rest = text.replace("\ufeff", "").replace("\0", "").split("\n")
        length = len(rest) if lines else length + len(text)
        if lines:
            lines[0], pieces = "".join([*pieces, lines[0]]), []
            done += len(lines)
            yield lines
        if length > MAX_LINE:
            raise TichujaxError(f"line {done + 1} is longer than {MAX_LINE:,} characters")
        pieces.append(rest)
        if not block:
            yield ["".join(pieces)]
            return
