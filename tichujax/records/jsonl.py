"""The package's own format for records: one line of JSON for each game."""

import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from tichujax.core import Env, make
from tichujax.core.env import defaults_of, written_options
from tichujax.core.history import inner_game
from tichujax.core.notation import Damage, Lines, Script, not_json, quote
from tichujax.core.registry import GAMES
from tichujax.records.decoding import MAX_LINE
from tichujax.records.record import Record, Round, check_length, check_own_id, scripts_of
from tichujax.support.errors import TichujaxError
from tichujax.support.settings import fits

FORMAT = 1
MAX_NESTING = 100  # of lists and objects

_TOO_DEEP = f"the JSON nests more than {MAX_NESTING} deep"
_OF_A_RECORD = re.compile(r'"tichujax_record"\s*+:\s*+[^\sA-Z]|"moves"\s*+:\s*+\[\s*+"[0-9]+:')
_KINDS = {
    int: "a whole number",
    str: "a text",
    bool: "true or false",
    list: "a list",
    dict: "an object",
}
_REQUIRED: Any = object()


class JsonLines:
    """The `LogFormat` that reads our own records."""

    suffix = ".jsonl"

    def recognises(self, line: str) -> bool:
        """Return whether the line is a record, or the rest of one that has lost its start."""
        return '"' in line and bool(_OF_A_RECORD.search(line))

    def read(self, lines: Lines) -> Iterator[Script | Damage]:
        games = cache(GAMES.names)  # asking the installed packages takes milliseconds
        for serial, (line, text) in enumerate(lines):
            if not (text.lstrip().startswith("{") or self.recognises(text)):
                continue  # a title or a marker
            try:
                record = from_json(text, games)
            except TichujaxError as error:
                yield Damage(line, str(error), serial)
            else:
                yield from scripts_of(record, line, serial)


def to_json(record: Record) -> str:
    """Return the record as one line of JSON, with its line break."""
    env = inner_game(record.env)
    check_own_id(env)
    for played in record.rounds:
        check_length(len(played.moves))
    fields = {
        "tichujax_record": FORMAT,
        "game": env.id,
        "game_version": env.version,
        "options": _options(env),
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
    except (TypeError, ValueError, RecursionError) as error:
        raise TichujaxError(f"a record's notes and scores must be JSON: {error}") from None
    _check_nesting([fields["notes"]] if record.notes else [])
    if len(text) > MAX_LINE:
        raise TichujaxError(f"a record may take {MAX_LINE:,} characters, but one takes more")
    return text + "\n"


def from_json(text: str, games: Callable[[], Sequence[str]] = GAMES.names) -> Record:
    """Parse and validate one record. Its moves are checked later, by the engine."""
    try:
        fields = json.loads(text)
    except json.JSONDecodeError as error:
        raise TichujaxError(not_json(error)) from None
    except RecursionError:
        raise TichujaxError(_TOO_DEEP) from None
    except ValueError:
        raise TichujaxError("the JSON has too long a number") from None
    _check_nesting(fields if isinstance(fields, dict) else [fields])
    version = field_of(fields, "tichujax_record", int)
    if version > FORMAT:
        raise TichujaxError(
            f"the record has format {version}, but this release reads up to {FORMAT}: "
            "upgrade tichujax"
        )
    if version < 1:
        raise TichujaxError(f"there is no record format {version}")
    env = _env(fields, games)
    players = texts_of(fields, "players", [])
    if len(players) not in (0, env.num_players):
        raise TichujaxError(f"{len(players)} players are named, for {env.num_players} seats")
    if not (rounds := field_of(fields, "rounds", list)):
        raise TichujaxError("the record holds no round")
    return Record(
        env,
        tuple(map(_round, rounds)),
        players,
        field_of(fields, "notes", dict, {}),
        field_of(fields, "group", int, None),
        field_of(fields, "finished", bool, True),
    )


def _env(fields: Any, games: Callable[[], Sequence[str]]) -> Env:
    """Make the record's game. Only a registered name is accepted, so no file names code."""
    game, options = field_of(fields, "game", str), field_of(fields, "options", dict, {})
    name, _, _ = game.partition(":")
    if name not in GAMES.entries and name not in games():
        raise TichujaxError(
            f"unknown game {quote(game)}; choose from {', '.join(games())}, or register it first "
            "(on the command line, with --import MODULE)"
        )
    kind = GAMES.get(name)
    if (version := field_of(fields, "game_version", int)) != kind.version:
        raise TichujaxError(
            f"the record is of {name} version {quote(version)}, but this release plays version "
            f"{kind.version}"
        )
    defaults = defaults_of(kind)
    for option, value in options.items():
        if option not in defaults or not _storable(value, defaults[option]):
            raise TichujaxError(f"{name} has no option {quote(option)} that takes {quote(value)}")
    try:
        return make(game[:200], **options)
    except TichujaxError:
        raise
    except (ValueError, LookupError, ArithmeticError) as error:  # from a game's own checks
        raise TichujaxError(f"{name} refuses the options {quote(options)}: {error}") from None


def _options(env: Env) -> dict[str, Any]:
    """Return the options to store. One of any other type must be at its default."""
    defaults, options = defaults_of(type(env)), written_options(env)
    stored = {name: x for name, x in options.items() if _storable(x, defaults[name])}
    for name, value in options.items():
        if name not in stored and value != defaults[name]:
            raise TichujaxError(
                f"a record cannot hold the option {name}={quote(value)} of {env.id}: it takes "
                "finite numbers, booleans and words, each of the kind of its default"
            )
    return stored


def _storable(value: Any, default: Any) -> bool:
    return fits(value, default) and (type(value) is not float or math.isfinite(value))


def _check_nesting(value: Any) -> None:
    level = [value]
    for _ in range(MAX_NESTING):
        inner = (x for part in level for x in (part.values() if isinstance(part, dict) else part))
        if not (level := [x for x in inner if isinstance(x, (dict, list, tuple))]):
            return
    raise TichujaxError(_TOO_DEEP)


def _round(fields: Any) -> Round:
    score = field_of(fields, "score", list, None)
    return Round(
        field_of(fields, "deal", dict),
        texts_of(fields, "moves"),
        None if score is None else tuple(score),
        field_of(fields, "calls_known", bool, True),
    )


def field_of(fields: Any, name: str, kind: type, default: Any = _REQUIRED) -> Any:
    """Return a field of a parsed JSON object, or raise if it is missing or of another type."""
    if not isinstance(fields, dict):
        raise TichujaxError(f"expected an object with the field {name!r}, not {quote(fields)}")
    value = fields.get(name)
    if value is None and default is _REQUIRED:
        raise TichujaxError(f"the field {name!r} is missing")
    if value is not None and type(value) is not kind:
        raise TichujaxError(f"the field {name!r} must be {_KINDS[kind]}, not {quote(value)}")
    return default if value is None else value


def texts_of(fields: Any, name: str, default: Any = _REQUIRED) -> tuple[str, ...]:
    values = field_of(fields, name, list, default)
    if not set(map(type, values)) <= {str}:
        raise TichujaxError(f"the field {name!r} must be a list of texts")
    return tuple(values)
