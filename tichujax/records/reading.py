"""Read rounds and records from files, folders and archives."""

import itertools
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import jax
import numpy as np

from tichujax.core.notation import Damage, Lines, Script, log_formats
from tichujax.records.engine import (
    Confirmed,
    Place,
    Rejected,
    Skipped,
    by_record,
    check,
    confirmed,
    verdicts,
)
from tichujax.records.files import COMPRESSED, PathLike, existing, text_files
from tichujax.records.jsonl import JsonLines
from tichujax.records.record import Record, Round, move_texts
from tichujax.records.sections import NoRound, rounds_in
from tichujax.support.errors import TichujaxError, printable

_GENERIC_SUFFIXES = (".jsonl", ".json", ".txt", ".log", ".csv")  # these need not hold games
_MAX_WARNINGS = 10


def load(paths: PathLike | Iterable[PathLike]) -> Iterator[Record]:
    """Yield the games in files, folders and archives, and raise at a damaged one.

    Each is checked by a replay. Unrelated files and cut-off last rounds are left out, with a
    warning.
    """
    results = _warned_of(verdicts(read(paths)))
    return (record_of(confirmed(rounds)) for rounds in by_record(results))


def replay(record: Record) -> Any:
    """Return the states before each move and after the last, stacked as NumPy arrays."""
    parts: list[Any] = []
    for played in confirmed(check([record])):
        states = jax.tree.map(np.array, played.replay.states_of(played.row))
        if parts:  # the recorded deal takes the place of the one that the engine drew
            states.rewards[0] = parts[-1].rewards[-1]
            parts[-1] = jax.tree.map(lambda leaf: leaf[:-1], parts[-1])
        parts.append(states)
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)


def read(
    paths: PathLike | Iterable[PathLike], only: int | None = None
) -> Iterator[tuple[Place, Script | Damage]]:
    """Yield each round as it is written, unchecked, and a `Damage` for each unusable file.

    `only` keeps just the round with that number in each file.
    """
    if only is not None and only < 1:
        raise TichujaxError(f"rounds count from 1, so there is no round {only}")
    suffixes, visits = tuple(dict.fromkeys(kind.suffix for kind in _formats())), itertools.count()
    for path in existing(paths):
        empty = True
        for file, lines in text_files(path, suffixes):
            visit, needed = next(visits), file == str(path) or _promises_games(file, suffixes)
            for number, item in numbered_rounds(lines, only, needed):
                empty &= isinstance(item, Skipped)
                yield Place(file, visit, number), item
        if empty:
            reason = f"holds no round: there is no {' or '.join(suffixes)} file of games in it"
            yield Place(str(path), next(visits), None), Damage(0, reason)


def record_of(played: Iterable[Confirmed]) -> Record:
    """Return the record of one episode's confirmed rounds."""
    rounds = []
    for _, script, batch, row in played:
        moves, env = batch.moves_of(row), script.env
        score = None if script.score is None else tuple(script.score)
        deal = env.notation.write_deal(script.deal)
        rounds.append(Round(deal, move_texts(env, moves), score, script.calls_known))
    finished = bool(batch.end.terminated[row])
    return Record(env, tuple(rounds), tuple(script.players), script.notes, script.group, finished)


def _formats() -> list[Any]:
    return [JsonLines(), *log_formats()]


def numbered_rounds(
    lines: Lines, only: int | None = None, needed: bool = True
) -> Iterator[tuple[int | None, Script | Damage]]:
    """Yield one file's numbered rounds. Having none is a fault only if it is `needed`."""
    try:
        for number, item in enumerate(rounds_in(lines, _formats()), 1):
            if only in (None, number):
                yield number, item
            if only == number:
                return
        if only is not None:
            raise TichujaxError(f"has no round {only}: its last is {number}")
    except NoRound as error:
        yield None, Damage(0, str(error)) if needed else Skipped(0, f"skipped, as it {error}")
    except TichujaxError as error:
        yield None, Damage(0, str(error))


def _promises_games(file: str, suffixes: Sequence[str]) -> bool:
    telling = (suffix for suffix in suffixes if suffix not in _GENERIC_SUFFIXES)
    return file.lower().endswith(tuple(a + b for a in telling for b in ("", *COMPRESSED)))


def _warned_of(results: Iterable[Confirmed | Rejected]) -> Iterator[Confirmed | Rejected]:
    """Turn the rejections that are not faults into warnings, and yield the rest."""
    count = 0
    for verdict in results:
        if isinstance(verdict, Confirmed) or verdict.is_fault:
            yield verdict
        elif (count := count + 1) <= _MAX_WARNINGS:
            warnings.warn(printable(verdict), stacklevel=1)
    if count > _MAX_WARNINGS:
        message = f"{count:,} cut-off rounds and unrelated files were left out in all"
        warnings.warn(f"{message}: `tichujax replay` lists them", stacklevel=1)
