"""`tichujax convert`: logs and records into one file of records."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tyro.conf import Positional

from tichujax.cli.terminal import parse
from tichujax.pictures.scene import counted
from tichujax.records import Record, save
from tichujax.records.judging import Confirmed, Rejected, by_record, confirmed, verdicts
from tichujax.records.reading import read, record_of
from tichujax.support.errors import TichujaxError, printable

_SHOWN = 10  # of each kind of thing that is left out


@dataclass
class Flags:
    """Write the games that the engine confirms into one file. Damaged ones are skipped."""

    paths: Positional[list[str]]
    """Logs, records, card-play data, folders and archives."""
    out: str
    """The new file: .jsonl or .tch, with or without .gz."""
    min_confidence: float = 0.0
    """Skip games whose notes give a lower confidence, as card-play data does."""


def main(argv: Sequence[str]) -> None:
    flags = parse(Flags, argv, "convert")
    if not flags.paths:
        raise TichujaxError("name a file or folder to convert (see tichujax convert --help)")
    if not 0 <= flags.min_confidence <= 1:
        raise TichujaxError(f"--min-confidence must be from 0 to 1, not {flags.min_confidence}")
    counts: Counter[str] = Counter()
    written = save(flags.out, _sound_games(flags, counts))
    print(f"wrote {written:,} records to {printable(flags.out)}; {_skipped(counts)}")


def _sound_games(flags: Flags, counts: Counter[str]) -> Iterator[Record]:
    for rounds in map(list, by_record(_faults_only(verdicts(read(flags.paths)), counts))):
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


def _faults_only(
    results: Iterable[Confirmed | Rejected], counts: Counter[str]
) -> Iterator[Confirmed | Rejected]:
    """A match keeps the rounds before one that is cut off."""
    for verdict in results:
        if isinstance(verdict, Confirmed) or verdict.is_fault:
            yield verdict
        else:
            _leave_out(verdict, "cut-off round" if verdict.cut_off else "unrelated file", counts)


def _leave_out(verdict: Rejected, kind: str, counts: Counter[str]) -> None:
    counts[kind] += 1
    if counts[kind] <= _SHOWN:
        print(printable(verdict))


def _skipped(counts: Counter[str]) -> str:
    text = f"skipped {counts['damaged']:,} damaged and {counts['doubtful']:,} of low confidence"
    others = [counted(counts[k], k) for k in ("cut-off round", "unrelated file") if counts[k]]
    return f"{text}, and also {' and '.join(others)}" if others else text
