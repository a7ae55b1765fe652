"""`tichujax replay` and `convert`: check game logs against the engine, and change their format."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tyro.conf import Positional

from tichujax.cli.terminal import parse
from tichujax.pictures.scene import counted
from tichujax.records import Record, save
from tichujax.records.engine import Confirmed, Rejected, by_record, confirmed, verdicts
from tichujax.records.page import MAX_ROUNDS, page
from tichujax.records.reading import read, record_of
from tichujax.records.writing import check_page_destination, write_texts
from tichujax.support.errors import TichujaxError, printable
from tichujax.support.storage import expanded


@dataclass
class ReplayFlags:
    """Replay every round in the engine, and check each move and the score.

    The exit code is 1 if a round or a file is rejected. An unfinished last round of a game, or an
    unrelated file in a folder or an archive, is listed but is no error.
    """

    paths: Positional[list[str]]
    """The games to check: .tch, .phh and .phhs logs, .jsonl records, folders, and zip, tar, gz, bz2
    or xz archives."""
    json: bool = False
    """Print one JSON object with the counts "rounds" and "ok", and the lists "rejected", "cut_off"
    and "skipped"."""
    html: str | None = None
    """Write the first 100 valid rounds into this new web page, where you can step through them."""
    round: int | None = None
    """Check only this round, counted from 1 in each file."""


def run_replay(argv: Sequence[str]) -> None:
    switches_first = sorted(argv, key=lambda word: word != "--json")
    flags = parse(ReplayFlags, switches_first, "replay")
    if not flags.paths:
        raise TichujaxError("name a file or folder to replay (see tichujax replay --help)")
    if flags.html is not None:
        check_page_destination(flags.html)
    shown: list[Confirmed] = []
    counts: Counter[str] = Counter()
    lists: dict[str, list[object]] = {"rejected": [], "cut_off": [], "skipped": []}
    for verdict in verdicts(read(flags.paths, only=flags.round)):
        counts["rounds"] += verdict.place.round is not None
        counts[outcome := _outcome(verdict)] += 1
        if isinstance(verdict, Confirmed):
            if flags.html is not None and len(shown) < MAX_ROUNDS:
                shown.append(verdict)
        elif flags.json:
            (file, _, number), (line, reason, _) = verdict
            entry = {"file": file, "round": number, "line": line or None, "reason": reason}
            lists[outcome].append(entry)
        else:
            print(printable(verdict))
    totals = {"rounds": counts["rounds"], "ok": counts["ok"]}
    print(json.dumps(totals | lists) if flags.json else _summary(counts))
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


_MAX_SHOWN = 10  # Only so many skipped games or files of each kind are named.


@dataclass
class ConvertFlags:
    """Write the games that replay correctly into one file, and skip the damaged ones."""

    paths: Positional[list[str]]
    """The games to convert: logs, records, card-play data, folders and archives."""
    out: str
    """The new file, whose name ends in .jsonl or .tch, with or without .gz."""
    min_confidence: float = 0.0
    """Skip games whose notes give a lower confidence than this. Card-play data has such notes."""


def run_convert(argv: Sequence[str]) -> None:
    flags = parse(ConvertFlags, argv, "convert")
    if not flags.paths:
        raise TichujaxError("name a file or folder to convert (see tichujax convert --help)")
    if not 0 <= flags.min_confidence <= 1:
        raise TichujaxError(f"--min-confidence must be from 0 to 1, not {flags.min_confidence}")
    counts: Counter[str] = Counter()
    written = save(flags.out, _valid_games(flags, counts))
    print(f"wrote {written:,} records to {printable(flags.out)}; {_skipped(counts)}")


def _valid_games(flags: ConvertFlags, counts: Counter[str]) -> Iterator[Record]:
    for rounds in map(list, by_record(_without_harmless(verdicts(read(flags.paths)), counts))):
        if problem := next((verdict for verdict in rounds if isinstance(verdict, Rejected)), None):
            _leave_out(problem, "damaged", counts)
            continue
        record = record_of(confirmed(rounds))
        confidence = record.notes.get("confidence")
        if isinstance(confidence, int | float) and confidence < flags.min_confidence:
            counts["doubtful"] += 1
        else:
            counts["kept"] += 1
            yield record
    if not counts["kept"]:
        raise TichujaxError(f"there is no game to write: {_skipped(counts)}")


def _without_harmless(
    results: Iterable[Confirmed | Rejected], counts: Counter[str]
) -> Iterator[Confirmed | Rejected]:
    """Drop unrelated files and unfinished rounds, so that a match keeps its earlier rounds."""
    for verdict in results:
        if isinstance(verdict, Confirmed) or verdict.is_fault:
            yield verdict
        else:
            _leave_out(verdict, "cut-off round" if verdict.cut_off else "unrelated file", counts)


def _leave_out(verdict: Rejected, kind: str, counts: Counter[str]) -> None:
    counts[kind] += 1
    if counts[kind] <= _MAX_SHOWN:
        print(printable(verdict))


def _skipped(counts: Counter[str]) -> str:
    text = f"skipped {counts['damaged']:,} damaged and {counts['doubtful']:,} of low confidence"
    others = [counted(counts[k], k) for k in ("cut-off round", "unrelated file") if counts[k]]
    return f"{text}, and also {' and '.join(others)}" if others else text
