"""`tichujax replay`: check game logs and records against the engine."""

import json
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from tichujax.cli.terminal import parse
from tichujax.pictures.scene import counted
from tichujax.records.page import MAX_ROUNDS, page
from tichujax.records.reading import Confirmed, Rejected, read, verdicts
from tichujax.records.writing import check_page_destination, write_texts
from tichujax.support.errors import TichujaxError, printable


@dataclass
class Flags:
    """Play every round through the engine, and check each move and the score.

    The exit code is 1 if a round or a file is rejected.
    """

    paths: Positional[list[str]]
    """.tch logs, .jsonl records, folders, and zip, gzip or tar archives."""
    json: bool = False
    """Print {"rounds", "ok", "rejected": [{"file", "round", "line", "reason"}]}."""
    html: str | None = None
    """Write the first 100 rounds that pass into this new web page, to step through."""
    round: int | None = None
    """Only this round, counted from 1 in each file."""


def main(argv: Sequence[str]) -> None:
    switches_first = sorted(argv, key=lambda word: word != "--json")
    flags = parse(Flags, switches_first, "replay")
    if not flags.paths:
        raise TichujaxError("name a file or folder to replay (see tichujax replay --help)")
    if flags.html is not None:
        check_page_destination(flags.html)
    shown: list[Confirmed] = []
    rounds = ok = rejected = 0
    # The counts come first in the JSON, and memory must not grow with the list.
    with tempfile.SpooledTemporaryFile(2**20, "w+") as entries:
        for verdict in verdicts(read(flags.paths, only=flags.round)):
            rounds += verdict.place.round is not None
            if not isinstance(verdict, Rejected):
                ok += 1
                if flags.html is not None and ok <= MAX_ROUNDS:
                    shown.append(verdict)
                continue
            if flags.json:
                entries.write((", " if rejected else "") + _entry(verdict))
            else:
                print(printable(verdict))
            rejected += 1
        if flags.json:
            print(f'{{"rounds": {rounds}, "ok": {ok}, "rejected": [', end="")
            entries.seek(0)
            shutil.copyfileobj(entries, sys.stdout)
            print("]}")
        else:
            print(f"{ok:,} of {rounds:,} rounds pass")
    if flags.html is not None:
        write_texts(Path(flags.html), [page(shown)])
        which = counted(ok, "round") if ok == len(shown) else f"the first {len(shown)} rounds"
        print(f"wrote {which} to {printable(flags.html)}", file=sys.stderr)
    if rejected:
        sys.exit(1)


def _entry(verdict: Rejected) -> str:
    (file, _, number), (line, reason, _) = verdict
    return json.dumps({"file": file, "round": number, "line": line or None, "reason": reason})
