"""The notation of a game that has none of its own: the first state's arrays are the deal."""

import contextlib
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.core.notation import Deal, Notation, quote
from tichujax.core.state import S
from tichujax.support.errors import TichujaxError
from tichujax.support.storage import named_leaves

_ALWAYS_ZERO = ("rewards", "terminated", "illegal")  # at the start of a round
_NOT_FINITE = ("inf", "-inf", "nan")


class PlainNotation(Notation[S]):
    """A number of the state takes a word, or two. A round's score is what it pays each seat."""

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
        """Fractions may be added up in another order, or on another device."""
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
def _layout(env: Any) -> dict[str, Any]:
    """By name, the shape and type of each array of a deal."""
    leaves = named_leaves(_blank(env))
    for name, like in leaves.items():
        if not any(jnp.issubdtype(like.dtype, kind) for kind in (bool, jnp.integer, jnp.floating)):
            raise TichujaxError(
                f"a record cannot hold {name} of {env.id}, which is {like.dtype}: keep numbers, "
                "and of a key its jax.random.key_data"
            )
    return {name: like for name, like in leaves.items() if name not in _ALWAYS_ZERO}


def _wide(like: Any) -> np.dtype:
    """The type of 32 or 64 bits that holds its values."""
    whole = "u" if jnp.issubdtype(like.dtype, jnp.unsignedinteger) else "i"
    kind = "f" if jnp.issubdtype(like.dtype, jnp.floating) else whole
    return np.dtype(f"{kind}{max(like.dtype.itemsize, 4)}")


def _words(like: Any) -> int:
    return like.size * _wide(like).itemsize // 4


def _as_json(array: np.ndarray) -> Any:
    if _wide(array).kind != "f":
        return array.tolist()
    numbers = array.astype(_wide(array))  # JSON has no infinity, so that is written as a word
    return np.where(np.isfinite(numbers), numbers.astype(object), numbers.astype(str)).tolist()


def _from_json(name: str, values: Any, like: Any) -> np.ndarray:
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
