"""Flags in, and one-line errors out."""

import contextlib
import io
import os
import re
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn, TypeVar

import jax

from tichujax.support.errors import TichujaxError, printable

T = TypeVar("T")


def parse(flags: type[T], argv: Sequence[str], command: str, default: T | None = None) -> T:
    """Fill the dataclass `flags` from the command line. Its docstrings are the help."""
    import tyro

    complaint = io.StringIO()
    try:
        with contextlib.redirect_stderr(complaint):
            return tyro.cli(
                flags,
                args=list(argv),
                prog=f"tichujax {command}",
                default=tyro.MISSING_NONPROP if default is None else default,  # type: ignore[arg-type]
                # With pairs off, a flag that `default` has set could not be given again.
                config=(tyro.conf.FlagCreatePairsOff,) if default is None else (),
            )
    except SystemExit as stop:
        if not stop.code:
            raise
    # tyro gives a title, the cause, and below a rule some advice; in a box if it has Unicode.
    text = re.sub(r"\x1b\[[0-9;]*m", "", complaint.getvalue())
    body = "\n".join(line.strip("│╰╯ ") for line in text.strip().splitlines()[1:])
    parts = re.split(r"^[-─]{3,}$", body, flags=re.MULTILINE)
    cause = " ".join(next(filter(str.strip, parts), text).split())
    cause = re.sub(rf"^Error parsing ({flags.__name__}: )?", "", cause)
    raise TichujaxError(f"{cause} (see tichujax {command} --help)")


def run_guarded(command: Callable[[], None]) -> None:
    """Run a command, and end the process with one line if the user can mend what went wrong."""
    try:
        command()
    except BrokenPipeError:  # the reader has left, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (TichujaxError, OSError) as error:
        fail(str(error))
    except (MemoryError, jax.errors.JaxRuntimeError) as error:
        if not isinstance(error, MemoryError) and "out of memory" not in str(error).lower():
            raise
        fail("out of memory: try fewer games at once")
    except KeyboardInterrupt:
        sys.exit(130)


def say(progress: str) -> None:
    print(printable(progress), file=sys.stderr, flush=True)


def fail(message: str) -> NoReturn:
    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(2)
