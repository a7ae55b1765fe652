"""What a game supplies so that its play can be written down, read back and replayed."""

import contextlib
import json
import re
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, Self, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax import catalog
from tichujax.core.dialogue import Dialogue
from tichujax.core.state import S
from tichujax.pictures.scene import seat_names
from tichujax.support.errors import TichujaxError
from tichujax.support.registry import Registry
from tichujax.support.storage import named_leaves

Deal: TypeAlias = Sequence[int]  # 32-bit words, laid out as the game likes
Lines: TypeAlias = Iterable[tuple[int, str]]  # numbered from 1
Redraw: TypeAlias = Callable[[Array, Any], Any]  # from a key and a state to a state

# `cards` has a bit for each exact card, where the action leaves them open.
MOVE = np.dtype([("seat", "u1"), ("flags", "u1"), ("action", "<u2"), ("cards", "<u8")])
pack_move = struct.Struct("<BBHQ").pack
UNKNOWN = 1  # flag: the source does not hold this decision, and the move only stands in for it
ASIDE = 2  # flag: the move answers a question out of turn
DECLARED = 4  # flag: the move is a declaration out of turn, and so no decision of the engine's
FORFEIT = 0xFFFF  # the action that stands for any illegal one
SCORES = range(-100_000, 100_001)


@dataclass(slots=True)
class Script:
    """A round as a file describes it, before it has been replayed to confirm that it is legal."""

    env: Any  # an Env
    deal: Deal
    moves: bytes  # MOVE[n]
    score: Sequence[float] | None = None  # None if it is unknown
    score_bounds: Sequence[tuple[float, float]] = ()  # where a rake hides it: the least and most
    terse: bool = False  # declined questions out of turn are left out
    calls_known: bool = True
    complete: bool = True  # it claims to reach the round's end
    flaw: str = ""  # why the moves stop short; the engine may find an earlier cause in them

    number: int = 0  # how many rounds of the game came before
    standing: Sequence[int] = ()  # the sum of their scores
    ends_game: bool | None = None  # None if the file does not say

    line: int = 0  # where the round starts
    move_lines: Sequence[int] = ()  # where each move is, and last the score; if not on `line`
    record: int = 0  # equal for the rounds of one episode, within a file
    group: int | None = None  # equal for neighbouring episodes that belong together
    players: Sequence[str] = ()
    notes: Mapping[str, Any] = field(default_factory=dict)
    cut_off: bool = False  # if it stops short, that is because the game was abandoned here


class Damage(NamedTuple):
    """A round that cannot be used, and why."""

    line: int
    reason: str
    record: int = -1

    def naming(self, players: Sequence[str], seats: int) -> Self:
        """Return the damage with players' names in place of seats' numbers, if all are known."""
        names = seat_names(players, seats) if len(players) == seats else ()
        return self._replace(reason=with_names(self.reason, names))


class CutOff(Damage):
    """A game's last round, which is legal but unfinished: the players left, or the file ends."""


class Position(NamedTuple):
    """A point in a round at which a person is to move, as far as they know it.

    If they do not know all that has been played, `state` holds just one guess at that. Whatever is
    estimated must then average over `redraw(key, state)`, which guesses anew. It is a pytree, and
    also takes the states that the person's next decisions lead to.
    """

    state: Any  # its hidden cards are guessed
    names: tuple[str, ...]  # by seat
    assumptions: tuple[str, ...] = ()  # sentences on what the person has left open
    redraw: Redraw | None = None


class LogFormat(Protocol):
    """A kind of file that other programs write."""

    suffix: str
    family: str  # of the games that it holds

    def recognises(self, line: str) -> bool:
        """Tell whether this line shows that the file is in this format from here on."""

    def read(self, lines: Lines) -> Iterator[Any]:
        """Yield a `Record` for each game or a `Script` for each round, or else a `Damage`."""


class WritableLogFormat(LogFormat, Protocol):
    """A log format in which games can also be saved."""

    def write(self, script: Script, moves: np.ndarray, states: Any) -> str:
        """Return a confirmed round as text, from its MOVE[n] and the n + 1 states around them."""


@dataclass(frozen=True)
class Notation(ABC, Generic[S]):
    """Writes and reads a game's deals, cards and scores. Methods that take a state are traced."""

    env: Any

    deal_size: ClassVar[int]  # either may be a property, where it depends on the game's options
    score_size: ClassVar[int]
    calls: ClassVar[tuple[int, ...]] = ()  # actions that are offered beside a seat's move
    choices: ClassVar[tuple[str, ...]] = ()  # a written deal's fields that its players decided
    decline: ClassVar[int] = 0  # the action that says no to a question out of turn; -1 if none

    @abstractmethod
    def deal_of(self, state: S) -> Array:
        """Return a uint32[deal_size] of all the chance in a round, from its first state."""

    @abstractmethod
    def start(self, deal: Array, number: Array, standing: Array) -> S:
        """Return the first state of a round that follows `number` others."""

    @abstractmethod
    def write_deal(self, deal: Deal) -> dict[str, Any]:
        """Return the deal as JSON that a person can read."""

    @abstractmethod
    def read_deal(self, fields: Mapping[str, Any]) -> Deal:
        """Parse the output of `write_deal`. Raise a `TichujaxError` if it is no valid deal."""

    @abstractmethod
    def standing(self, state: S) -> Array:
        """Return an int32[score_size] of the points so far, to which each round adds its score."""

    def check_deal(self, deal: Deal, number: int) -> None:
        """Raise a `TichujaxError` if the deal cannot follow `number` other rounds."""

    def score(self, gain: Sequence[int], returns: Sequence[float]) -> tuple[Any, ...]:
        """Return a round's score, from its gain in the standing and from the seats' returns."""
        return tuple(gain)

    def same_score(self, written: Sequence[float], found: Sequence[float]) -> bool:
        """Tell whether a file's score equals the one that replaying the round gives."""
        return tuple(written) == tuple(found)

    def read_score(self, score: Any) -> list[int]:
        """Return what a written score adds to the standing, or raise a `TichujaxError`."""
        return whole_numbers("the score", score, self.score_size, SCORES)

    def explain(self, state: S, action: int, cards: int) -> str:
        """Explain why the current player's move is illegal. The state's arrays are NumPy's."""
        return f"seat {state.current_player} may not play {self.env.action_name(action)!r} here"

    def dialogue(self, names: Sequence[str]) -> Dialogue[S]:
        """Return the game's `Dialogue` for a table whose seats have these names."""
        return Dialogue(self.env, names)

    def round_game(self) -> Any:
        """Return the game whose episodes are single rounds under this game's rules."""
        return self.env

    def read_position(self, text: str, env: Any) -> Position:
        """Parse a typed position into a state of `env`: this game, with or without a history."""
        raise TichujaxError(f"{self.env.id} has no way to type a position")

    # For games whose actions leave the exact cards open

    def cards_of(self, state: S, action: Array) -> Array:
        """Return a uint32[2] with a bit for each card that `env.step` takes for this action."""
        return jnp.zeros(2, jnp.uint32)

    def as_recorded(self, state: S, action: Array, cards: Array) -> tuple[Array, Array]:
        """Return a script's move as a record holds it, where that depends on the state."""
        return action, cards

    def step(self, state: S, action: Array, cards: Array) -> S:
        """Play the action with exactly these cards."""
        return self.env.step(state, action)

    def replay_step(self, state: S, action: Array, cards: Array) -> S:
        """Play a recorded move, which other house rules than ours may have allowed."""
        return self.step(state, action, cards)

    def write_cards(self, cards: int) -> str:
        return ""

    def read_cards(self, text: str) -> int:
        raise TichujaxError(f"the moves of {self.env.id} take no list of cards")


def quote(text: object) -> str:
    """Return a file's text in quotes, shortened to fit in a message."""
    shown = repr(text)
    return shown if len(shown) <= 60 else f"{shown[:56]}..."


def with_names(reason: str, names: Sequence[str]) -> str:
    """Replace "seat 0" and so on in a message by the players' names, as far as there are any."""
    seats = {f"seat {seat}": name for seat, name in enumerate(names)}
    return re.sub(r"\bseat [0-9]+", lambda seat: seats.get(seat[0], seat[0]), reason)


def not_json(error: json.JSONDecodeError) -> str:
    """Describe where a text stops being valid JSON."""
    line = f"its line {error.lineno}, " if "\n" in error.doc else ""
    return f"this is not one whole JSON object: it breaks at {line}column {error.colno}"


def whole_numbers(name: str, values: Any, size: int, allowed: range) -> list[int]:
    """Return `values` if they are a list of `size` numbers that are all `allowed`, or raise."""
    listed = isinstance(values, list | tuple) and len(values) == size
    if not listed or not all(type(value) is int and value in allowed for value in values):
        raise TichujaxError(
            f"{name} must be {size} whole numbers from {allowed[0]:,} to {allowed[-1]:,}, "
            f"not {quote(values)}"
        )
    return list(values)


# The registry of log formats


def _admit(name: str, kind: type[LogFormat]) -> None:
    members = ("suffix", "family", "recognises", "read")
    if lacking := [member for member in members if not hasattr(kind, member)]:
        raise TichujaxError(f"the log format {name} must define {' and '.join(lacking)}")
    if not re.fullmatch(r"\.[a-z0-9_]+", str(kind.suffix)):
        raise TichujaxError(f'the suffix of {name} must look like ".log", not {kind.suffix!r}')


LOG_FORMATS = Registry("log format", "tichujax.log_formats", catalog.LOG_FORMATS, _admit)


def register_log_format(name: str, kind: type | str) -> None:
    """Add a log format, as a class or "module:Class", to everything that reads games."""
    LOG_FORMATS.add(name, kind)


def log_formats(family: str | None = None) -> tuple[Any, ...]:
    """Return all log formats, or those for the games of one family."""
    kinds = (LOG_FORMATS.get(name)() for name in LOG_FORMATS.names())
    return tuple(kind for kind in kinds if family in (None, kind.family))


# The notation of a game that has none of its own

_ALWAYS_ZERO = ("rewards", "terminated", "illegal")  # at the start of a round
_NOT_FINITE = ("inf", "-inf", "nan")


class PlainNotation(Notation[S]):
    """The default notation, in which the arrays of the first state stand for the deal.

    Each number takes one word, or two. A round's score is what it pays each seat.
    """

    score_size = 0  # the state keeps no standing
    decline = -1

    @property
    def deal_size(self) -> int:  # type: ignore[override]
        return sum(map(_words, _layout(self.env).values()))

    def deal_of(self, state: S) -> Array:
        leaves, layout = named_leaves(state), _layout(self.env).items()
        arrays = [jnp.asarray(leaves[name]).astype(_wide(like)) for name, like in layout]
        return jnp.concatenate([array.ravel().view(jnp.uint32) for array in arrays])

    def start(self, deal: Array, number: Array, standing: Array) -> S:
        blank, dealt = _blank(self.env), self._arrays(deal)
        leaves = named_leaves(blank).items()
        arrays = [dealt.get(name, jnp.zeros(like.shape, like.dtype)) for name, like in leaves]
        return jax.tree.unflatten(jax.tree.structure(blank), arrays)

    def write_deal(self, deal: Deal) -> dict[str, Any]:
        arrays = self._arrays(np.array(deal, np.uint32))
        return {name: _as_json(array) for name, array in arrays.items()}

    def read_deal(self, fields: Mapping[str, Any]) -> Deal:
        leaves = _layout(self.env)
        if strange := [name for name in fields if name not in leaves]:
            raise TichujaxError(f"this deal cannot have the field {quote(strange[0])}")
        arrays = {name: _from_json(name, fields.get(name), like) for name, like in leaves.items()}
        if not 0 <= arrays["current_player"] < self.env.num_players:
            raise TichujaxError(
                f"the deal's current_player, {fields['current_player']}, is no seat"
            )
        return np.concatenate([x.ravel().view(np.uint32) for x in arrays.values()]).tolist()

    def standing(self, state: S) -> Array:
        return jnp.zeros(0, jnp.int32)

    def score(self, gain: Sequence[int], returns: Sequence[float]) -> tuple[Any, ...]:
        return tuple(int(x) if float(x).is_integer() else float(f"{x:.7g}") for x in returns)

    def same_score(self, written: Sequence[float], found: Sequence[float]) -> bool:
        """Compare fractions with a tolerance, since another device may sum them differently."""
        slack = 1e-5 * max(self.env.reward_scale, *map(abs, found))
        pairs = zip(written, found, strict=True)
        return all(a == b if type(a) is type(b) is int else abs(a - b) <= slack for a, b in pairs)

    def read_score(self, score: Any) -> list[Any]:
        seats = self.env.num_players
        numbers = all(type(x) in (int, float) and abs(x) < 1e39 for x in score)
        if len(score) != seats or not numbers:
            raise TichujaxError(f"the score must be {seats} numbers, not {quote(score)}")
        return []

    def _arrays(self, words: Any) -> dict[str, Any]:
        arrays, start = {}, 0
        for name, like in _layout(self.env).items():
            own = words[start : (start := start + _words(like))]
            arrays[name] = own.view(_wide(like)).astype(like.dtype).reshape(like.shape)
        return arrays


@cache
def _blank(env: Any) -> Any:
    return jax.eval_shape(lambda: env.reset(jax.random.key(0)))


@cache
def _layout(env: Any) -> dict[str, jax.ShapeDtypeStruct]:
    """Return the shape and dtype of each array of a deal, by name."""
    leaves = named_leaves(_blank(env))
    for name, like in leaves.items():
        if not any(jnp.issubdtype(like.dtype, kind) for kind in (bool, jnp.integer, jnp.floating)):
            raise TichujaxError(
                f"a record cannot hold {name} of {env.id}, which is {like.dtype}: keep numbers, "
                "and of a key its jax.random.key_data"
            )
    return {name: like for name, like in leaves.items() if name not in _ALWAYS_ZERO}


def _wide(like: jax.ShapeDtypeStruct | np.ndarray) -> np.dtype:
    """Return the dtype of 32 or 64 bits that holds this array's values."""
    whole = "u" if jnp.issubdtype(like.dtype, jnp.unsignedinteger) else "i"
    kind = "f" if jnp.issubdtype(like.dtype, jnp.floating) else whole
    return np.dtype(f"{kind}{max(like.dtype.itemsize, 4)}")


def _words(like: jax.ShapeDtypeStruct) -> int:
    return like.size * _wide(like).itemsize // 4


def _as_json(array: np.ndarray) -> Any:
    if _wide(array).kind != "f":
        return array.tolist()
    numbers = array.astype(_wide(array))  # JSON has no infinity, so that is written as a word
    return np.where(np.isfinite(numbers), numbers.astype(object), numbers.astype(str)).tolist()


def _from_json(name: str, values: Any, like: jax.ShapeDtypeStruct) -> np.ndarray:
    wide = _wide(like)
    with contextlib.suppress(ValueError, TypeError, OverflowError), np.errstate(all="ignore"):
        given = np.array(values, object)
        array = np.array(given.astype(wide).astype(like.dtype), wide).reshape(like.shape)
        if wide.kind == "f":
            sound = all(type(x) in (int, float) or x in _NOT_FINITE for x in given.flat)
        else:
            sound = array.tolist() == values
        if sound and (given.shape == like.shape or not like.size):
            return array
    raise TichujaxError(
        f"the deal's {name} must be {like.dtype}{list(like.shape)}, not {quote(values)}"
    )
