"""`tichujax convert`: logs and records into one file of records."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tyro.conf import Positional

from tichujax.cli.terminal import parse
from tichujax.records import Record, save
from tichujax.records.reading import Rejected, by_record, confirmed, read, record_of, verdicts
from tichujax.support.errors import TichujaxError, printable

_SHOWN = 10  # damaged rounds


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
    for rounds in map(list, by_record(verdicts(read(flags.paths)))):
        if problem := next((verdict for verdict in rounds if isinstance(verdict, Rejected)), None):
            counts["damaged"] += 1
            if counts["damaged"] <= _SHOWN:
                print(printable(problem))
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


def _skipped(counts: Counter[str]) -> str:
    return f"skipped {counts['damaged']:,} damaged and {counts['doubtful']:,} of low confidence"
