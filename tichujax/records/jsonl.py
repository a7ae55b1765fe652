"""Our own format: a line of JSON for each game."""

import json
import re
from collections.abc import Iterator
from typing import Any

from tichujax.core import Env, make
from tichujax.core.env import defaults_of, options_of
from tichujax.core.notation import Damage, Lines, Script, quote
from tichujax.core.registry import GAMES
from tichujax.records.files import MAX_LINE
from tichujax.records.record import Record, Round, scripts_of
from tichujax.support.errors import TichujaxError
from tichujax.support.options import fits

FORMAT = 1

_OPENING = '{"tichujax_record"'
_GLUE = re.compile(rf"(?<![:,\[])(?={re.escape(_OPENING)})")
_KINDS = {
    int: "a whole number",
    str: "a text",
    bool: "true or false",
    list: "a list",
    dict: "an object",
}
_REQUIRED: Any = object()


class JsonLines:
    suffix = ".jsonl"

    def recognises(self, line: str) -> bool:
        return '"tichujax_record"' in line or '"moves"' in line

    def read(self, lines: Lines) -> Iterator[Script | Damage]:
        for serial, (line, text) in enumerate(self._objects(lines)):
            try:
                record = from_json(text)
            except TichujaxError as error:
                yield Damage(line, str(error), serial)
            else:
                yield from scripts_of(record, line, serial)

    def _objects(self, lines: Lines) -> Iterator[tuple[int, str]]:
        """Titles and markers are passed over, and lines that `cat` has glued are parted."""
        for line, text in lines:
            for part in _GLUE.split(text) if text.find(_OPENING, 1) > 0 else [text]:
                if part.lstrip().startswith("{") or self.recognises(part):
                    yield line, part


def to_json(record: Record) -> str:
    env = record.env
    fields = {
        "tichujax_record": FORMAT,
        "game": env.id,
        "game_version": env.version,
        "options": options_of(env),
        **({"players": record.players} if record.players else {}),
        **({"group": record.group} if record.group is not None else {}),
        **({"notes": dict(record.notes)} if record.notes else {}),
        **({} if record.finished else {"finished": False}),
        "rounds": [
            {
                "deal": dict(played.deal),
                **({} if played.calls_known else {"calls_known": False}),
                "moves": played.moves,
                "score": played.score,
            }
            for played in record.rounds
        ],
    }
    try:
        text = json.dumps(fields, separators=(",", ":"), allow_nan=False)
    except (TypeError, ValueError) as error:
        raise TichujaxError(f"a record's notes must be JSON: {error}") from None
    if len(text) > MAX_LINE:
        raise TichujaxError(f"a record may take {MAX_LINE:,} characters, but one takes more")
    return text + "\n"


def from_json(text: str) -> Record:
    try:
        fields = json.loads(text)
    except json.JSONDecodeError as error:
        raise TichujaxError(
            f"the line is not one whole JSON object: it breaks at column {error.colno}"
        ) from None
    except (ValueError, RecursionError):
        raise TichujaxError("the JSON nests too deeply, or has too long a number") from None
    version = _field(fields, "tichujax_record", int)
    if version > FORMAT:
        raise TichujaxError(
            f"the record has format {version}, but this release reads up to {FORMAT}: "
            "upgrade tichujax"
        )
    if version < 1:
        raise TichujaxError(f"there is no record format {version}")
    env = _env(fields)
    players = _texts(fields, "players", [])
    if len(players) not in (0, env.num_players):
        raise TichujaxError(f"{len(players)} players are named, for {env.num_players} seats")
    if not (rounds := _field(fields, "rounds", list)):
        raise TichujaxError("the record holds no round")
    return Record(
        env,
        tuple(map(_round, rounds)),
        players,
        _field(fields, "notes", dict, {}),
        _field(fields, "group", int, None),
        _field(fields, "finished", bool, True),
    )


def _env(fields: Any) -> Env:
    game, options = _field(fields, "game", str), _field(fields, "options", dict, {})
    name, _, _ = game[:60].partition(":")
    kind = GAMES.get(name)
    if (version := _field(fields, "game_version", int)) != kind.version:
        raise TichujaxError(
            f"the record is of {game} version {version}, but this release plays version "
            f"{kind.version}"
        )
    defaults = defaults_of(kind)
    for name, value in options.items():
        if name not in defaults or not fits(value, defaults[name]):
            raise TichujaxError(f"{game} has no option {quote(name)} that takes {quote(value)}")
    return make(game[:60], **options)


def _round(fields: Any) -> Round:
    score = _field(fields, "score", list, None)
    return Round(
        _field(fields, "deal", dict),
        _texts(fields, "moves"),
        None if score is None else tuple(score),
        _field(fields, "calls_known", bool, True),
    )


def _field(fields: Any, name: str, kind: type, default: Any = _REQUIRED) -> Any:
    if not isinstance(fields, dict):
        raise TichujaxError(f"expected an object with the field {name!r}, not {quote(fields)}")
    value = fields.get(name)
    if value is None and default is _REQUIRED:
        raise TichujaxError(f"the field {name!r} is missing")
    if value is not None and type(value) is not kind:
        raise TichujaxError(f"the field {name!r} must be {_KINDS[kind]}, not {quote(value)}")
    return default if value is None else value


def _texts(fields: Any, name: str, default: Any = _REQUIRED) -> tuple[str, ...]:
    values = _field(fields, name, list, default)
    if not set(map(type, values)) <= {str}:
        raise TichujaxError(f"the field {name!r} must be a list of texts")
    return tuple(values)
