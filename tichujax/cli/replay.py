"""`tichujax replay`: check game logs and records against the engine."""

import contextlib
import json
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import IO

from tyro.conf import Positional

from tichujax.cli.terminal import parse
from tichujax.pictures.scene import counted
from tichujax.records.page import MAX_ROUNDS, page
from tichujax.records.reading import Confirmed, Rejected, read, verdicts
from tichujax.records.writing import check_page_destination, write_texts
from tichujax.support.errors import TichujaxError, printable
from tichujax.support.storage import expanded

_LISTS = ("rejected", "cut_off", "skipped")


@dataclass
class Flags:
    """Play every round through the engine, and check each move and the score.

    The exit code is 1 if a round or a file is rejected. The cut-off last round of a game, and an
    unrelated file in a folder or an archive, are only named.
    """

    paths: Positional[list[str]]
    """.tch, .phh and .phhs logs, .jsonl records, folders, and archives: zip, tar, gz, bz2, xz."""
    json: bool = False
    """Print {"rounds", "ok"} and the lists "rejected", "cut_off" and "skipped" as JSON."""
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
    counts: Counter[str] = Counter()
    with contextlib.ExitStack() as stack:
        # The counts come first in the JSON, and memory must not grow with the lists.
        lists = {k: stack.enter_context(tempfile.SpooledTemporaryFile(2**20, "w+")) for k in _LISTS}
        for verdict in verdicts(read(flags.paths, only=flags.round)):
            counts["rounds"] += verdict.place.round is not None
            counts[outcome := _outcome(verdict)] += 1
            if isinstance(verdict, Confirmed):
                if flags.html is not None and len(shown) < MAX_ROUNDS:
                    shown.append(verdict)
            elif flags.json:
                lists[outcome].write((", " if counts[outcome] > 1 else "") + _entry(verdict))
            else:
                print(printable(verdict))
        if flags.json:
            _print_json(counts, lists)
        else:
            print(_summary(counts))
    if flags.html is not None:
        write_texts(expanded(flags.html), [page(shown)])
        which = ("the first " if counts["ok"] > len(shown) else "") + counted(len(shown), "round")
        print(f"wrote {which} to {printable(flags.html)}", file=sys.stderr)
    if counts["rejected"]:
        sys.exit(1)


def _outcome(verdict: Confirmed | Rejected) -> str:
    if isinstance(verdict, Confirmed):
        return "ok"
    return "cut_off" if verdict.cut_off else "skipped" if verdict.skipped else "rejected"


def _summary(counts: Counter[str]) -> str:
    parts = [f"{counts['ok']:,} of {counts['rounds']:,} rounds pass"]
    if counts["cut_off"]:
        parts.append(f"{counts['cut_off']:,} cut off")
    if counts["skipped"]:
        parts.append(f"{counted(counts['skipped'], 'file')} skipped")
    return "; ".join(parts)


def _print_json(counts: Counter[str], lists: Mapping[str, IO[str]]) -> None:
    print(f'{{"rounds": {counts["rounds"]}, "ok": {counts["ok"]}', end="")
    for name, entries in lists.items():
        print(f', "{name}": [', end="")
        entries.seek(0)
        shutil.copyfileobj(entries, sys.stdout)
        print("]", end="")
    print("}")


def _entry(verdict: Rejected) -> str:
    (file, _, number), (line, reason, _) = verdict
    return json.dumps({"file": file, "round": number, "line": line or None, "reason": reason})
