"""The notation of a game that has none of its own: the first state's arrays are the deal."""

import math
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


class PlainNotation(Notation[S]):
    """Each number of the state takes one word. A round's score is what it pays each seat."""

    score_size = 0  # the state keeps no standing
    decline = -1

    @property
    def deal_size(self) -> int:  # type: ignore[override]
        return sum(leaf.size for leaf in self._dealt(_blank(self.env)).values())

    def deal_of(self, state: S) -> Array:
        leaves = map(jnp.asarray, self._dealt(state).values())
        return jnp.concatenate([x.astype(_wide(x)).ravel().view(jnp.uint32) for x in leaves])

    def start(self, deal: Array, number: Array, standing: Array) -> S:
        blank, dealt = _blank(self.env), self._arrays(deal)
        leaves = named_leaves(blank).items()
        arrays = [dealt.get(name, jnp.zeros(like.shape, like.dtype)) for name, like in leaves]
        return jax.tree.unflatten(jax.tree.structure(blank), arrays)

    def write_deal(self, deal: Deal) -> dict[str, Any]:
        arrays = self._arrays(np.array(deal, np.uint32))
        return {name: _as_json(array) for name, array in arrays.items()}

    def read_deal(self, fields: Mapping[str, Any]) -> Deal:
        leaves = self._dealt(_blank(self.env))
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
        rounded = (round(float(points), 4) for points in returns)
        return tuple(int(points) if points.is_integer() else points for points in rounded)

    def read_score(self, score: Any) -> list[Any]:
        seats = self.env.num_players
        numbers = all(type(x) in (int, float) and abs(x) < math.inf for x in score)
        if len(score) != seats or not numbers:
            raise TichujaxError(f"the score must be {seats} numbers, not {quote(score)}")
        return []

    def _dealt(self, state: S) -> dict[str, Any]:
        return {name: x for name, x in named_leaves(state).items() if name not in _ALWAYS_ZERO}

    def _arrays(self, words: Any) -> dict[str, Any]:
        arrays, start = {}, 0
        for name, like in self._dealt(_blank(self.env)).items():
            own = words[start : start + like.size]
            arrays[name] = own.view(_wide(like)).astype(like.dtype).reshape(like.shape)
            start += like.size
        return arrays


@cache
def _blank(env: Any) -> Any:
    return jax.eval_shape(lambda: env.reset(jax.random.key(0)))


def _wide(like: Any) -> type:
    """The 32-bit type that holds its values."""
    if jnp.issubdtype(like.dtype, jnp.floating):
        return np.float32
    return np.uint32 if like.dtype.kind == "u" else np.int32


def _as_json(array: np.ndarray) -> Any:
    if _wide(array) is not np.float32:
        return array.tolist()
    numbers = array.astype(np.float32)  # JSON has no infinity, so that is written as a word
    return np.where(np.isfinite(numbers), numbers.astype(object), numbers.astype(str)).tolist()


def _from_json(name: str, values: Any, like: Any) -> np.ndarray:
    try:
        with np.errstate(all="ignore"):
            array: Any = np.array(values, like.dtype).reshape(like.shape).astype(_wide(like))
        exact = _wide(like) is np.float32 or array.tolist() == values
        if values is not None and exact:
            return array
    except (ValueError, TypeError, OverflowError):
        pass
    raise TichujaxError(
        f"the deal's {name} must be {like.dtype}{list(like.shape)}, not {quote(values)}"
    )
