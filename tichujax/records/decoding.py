"""Decode a stream of bytes into lines of text, a block at a time."""

import io
import itertools
import lzma
import math
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import BinaryIO

import charset_normalizer

from tichujax.core.notation import Lines
from tichujax.support.errors import TichujaxError

MAX_LINE = 2**25  # characters; the rest of a file is given up past it
READ_ERRORS = (
    *(OSError, EOFError, ValueError, OverflowError, zlib.error, lzma.LZMAError),
    *(zipfile.BadZipFile, tarfile.TarError),
    RuntimeError,  # a zip member that is encrypted, or packed by an unknown method
)

_BLOCK = 2**21  # bytes
# A few names are too little text to tell code pages apart, so there is only one of those.
_ENCODINGS = ["ascii", "utf_8", "cp1252"]
_ENCODINGS += [f"utf_{bits}{order}" for bits in (16, 32) for order in ("", "_le", "_be")]
_NARROW_TEXT = re.compile(rb"[^\0]{200}")  # read as UTF-16, its rounds would pass for a title
_CUT_CHARACTER = re.compile(rb"(?<=[^\0]{4})([\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf])\Z")  # of UTF-8


class Unreadable(TichujaxError):
    """A file cannot be read, so nothing is known about what it holds."""

    @classmethod
    def after(cls, error: Exception) -> "Unreadable":
        return cls(f"cannot be read: {getattr(error, 'strerror', None) or error}")


def lines_of(stream: BinaryIO) -> Lines:
    """Return the numbered lines. Only CR and LF end one, since names may hold other breaks."""
    return enumerate(itertools.chain.from_iterable(_runs_of_lines(stream)), 1)


def _runs_of_lines(stream: BinaryIO) -> Iterator[list[str]]:
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    rest, done = "", 0
    for block in _blocks(stream):
        *lines, rest = (rest + line_ends.decode(_text(block, done))).split("\n")
        if len(lines[0] if lines else rest) > MAX_LINE:
            raise TichujaxError(f"line {done + 1} is longer than {MAX_LINE:,} characters")
        done += len(lines)
        yield lines
    yield [rest]


def _text(block: bytes, lines_before: int) -> str:
    block = block[:-8] + _CUT_CHARACTER.sub(b"", block[-8:])
    # Logs are not prose, and so no encoding is ruled out for looking garbled.
    matches = charset_normalizer.from_bytes(
        block, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    match = matches.best()
    if match and match.encoding == "cp1252":  # it fits most bytes, while UTF-8 is no accident
        match = next((other for other in matches if other.encoding == "utf_8"), match)
    if match is None or (match.encoding.startswith("utf_16") and _NARROW_TEXT.search(block)):
        where = f"after line {lines_before} " if lines_before else ""
        raise TichujaxError(
            f"{where}it is not text in just one of UTF-8, UTF-16, UTF-32 and Windows-1252"
        )
    # `cat` leaves byte-order marks in mid-file, and a power cut leaves zeros.
    return str(match).replace("\ufeff", "").replace("\0", "")


def _blocks(stream: BinaryIO) -> Iterator[bytes]:
    """Yield the stream in blocks, up to any error. Only a short file gives a short block."""
    held = bytearray()
    try:
        while piece := stream.read1(_BLOCK):  # type: ignore[attr-defined]
            held += piece
            if len(held) >= 2 * _BLOCK:
                # In none of the encodings does a character go on after an aligned ASCII word.
                ends = range(_BLOCK, _BLOCK // 2, -4)
                end = next((end for end in ends if held[end - 4 : end].isascii()), _BLOCK)
                yield bytes(held[:end])
                del held[:end]
    except READ_ERRORS as error:
        yield bytes(held)
        raise Unreadable.after(error) from None
    yield bytes(held)
