"""The deals of a match, which come from a seed or are given as keys, first states or records."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.compiling import jit_method
from tichujax.core import Env, State
from tichujax.core.history import inner_game, inner_state
from tichujax.core.notation import Deal, quote
from tichujax.core.state import is_typed_key
from tichujax.records import Record
from tichujax.support.errors import TichujaxError
from tichujax.support.settings import check_seed

Given: TypeAlias = int | Array | np.ndarray | State | Record | Iterable[Record]
Starts: TypeAlias = Array | State  # a batch of keys for `reset`, or of first states


@dataclass(frozen=True)
class Deals:
    """The checked deals of one match."""

    count: int
    seed: int  # for the agents' choices, and for the deals unless they are given
    starts: Starts | None = None  # [count]: keys, or first states without a history

    def starts_at(self, numbers: np.ndarray) -> Starts | None:
        """Return the given starts of these deals, if any. A number past the end gets the last."""
        return jax.tree.map(lambda x: x[np.minimum(numbers, self.count - 1)], self.starts)


def deals_of(env: Env, given: Given, seed: int) -> Deals:
    """Check the `deals` argument of `evaluate`, in any of its forms."""
    check_seed(seed)
    if isinstance(given, Integral):
        check_deals(int(given))
        return Deals(int(given), seed)
    starts: Starts
    if isinstance(given, Array | np.ndarray):
        starts = _keys(given)
    elif isinstance(given, State):
        starts = _states(inner_game(env), jax.device_get(inner_state(given)))
    else:
        starts = recorded(env, given, seed)
    check_deals(count := len(jax.tree.leaves(starts)[0]))
    return Deals(count, seed, starts)


def check_deals(deals: int) -> None:
    if deals < 1:
        raise TichujaxError(f"deals must be at least 1, not {deals}")


def _keys(keys: Any) -> Array:
    if not is_typed_key(keys) and keys.dtype == np.uint32 and keys.shape[-1:] == (2,):
        keys = jax.random.wrap_key_data(keys)
    if not is_typed_key(keys) or keys.ndim > 1:
        raise _no_deals(f"{keys.dtype}{list(keys.shape)}")
    return keys.reshape(-1)


def _states(env: Env, states: State) -> State:
    blank = jax.eval_shape(lambda: env.reset(jax.random.key(0)))
    if not np.ndim(states.current_player):
        states = jax.tree.map(lambda x: np.asarray(x)[None], states)
    shapes = [(len(states.current_player), *like.shape) for like in jax.tree.leaves(blank)]
    if type(states) is not type(blank) or [*map(np.shape, jax.tree.leaves(states))] != shapes:
        raise TichujaxError(f"the deals are not a row of states of {env.full_id}")
    if np.any(states.terminated):
        raise TichujaxError(f"deal {np.argmax(states.terminated)} is a game that is over")
    return jax.tree.map(lambda x, like: np.asarray(x, like.dtype), states, blank)


def recorded(env: Env, records: object, seed: int, most: int | None = None) -> State:
    """Return the first states of the records' deals, but at most `most` of them."""
    check_seed(seed)
    if isinstance(records, str) or not isinstance(records, Iterable | Record):
        raise _no_deals(quote(records))
    env, records = inner_game(env), [records] if isinstance(records, Record) else records
    deals = list(islice(_written_deals(env, records, seed), most))
    check_deals(len(deals))
    return jax.device_get(_first_states(env, np.array(deals, np.uint32)))


def _written_deals(env: Env, records: Iterable[Record], seed: int) -> Iterator[Deal]:
    """Yield the first deal of a record of this game, and all that fit from a related game."""
    notation, rng, last = env.notation, np.random.default_rng(seed), None
    example = np.asarray(notation.deal_of(env.reset(jax.random.key(0)))).tolist()
    keyed = "key" in notation.write_deal(example)
    for number, record in enumerate(records, 1):
        if not isinstance(record, Record):
            raise _no_deals(f"a list that holds {type(record).__name__}")
        if record.env.family != env.family:
            raise TichujaxError(f"record {number} is of {record.env.full_id}, not {env.full_id}")
        rounds = record.rounds[:1] if record.env.full_id == env.full_id else record.rounds
        this = record.group, [played.deal for played in record.rounds[:1]]
        if record.group is not None and this == last:  # This is the same deal, reseated.
            continue
        last, fitting, flaw = this, [], "it holds no round"
        for played in rounds:
            fields = {name: x for name, x in played.deal.items() if name not in notation.choices}
            if keyed and "key" not in fields:  # Or all games would share their later deals.
                fields["key"] = rng.integers(2**32, size=2).tolist()
            try:
                notation.check_deal(deal := notation.read_deal(fields), 0)
                fitting.append(deal)
            except TichujaxError as error:  # It may be of another round, as in Wizard.
                flaw = str(error)
        if not fitting:
            raise TichujaxError(f"record {number} has no deal for {env.full_id}: {flaw}")
        yield from fitting


@jit_method
def _first_states(env: Env, deals: Any) -> State:
    level = jnp.zeros(env.notation.score_size, jnp.int32)
    return jax.vmap(env.notation.start, (0, None, None))(deals, jnp.int32(0), level)


def _no_deals(what: str) -> TichujaxError:
    return TichujaxError(f"deals are a number, keys, first states or records, not {what}")
