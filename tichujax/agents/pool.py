"""A pool: a mixture of agents, of which one is drawn for a side's whole episode."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.agents.base import Agent, Fitted, game_for_all, grouped, unwrapped
from tichujax.agents.loading import frozen_agent
from tichujax.agents.memory import Memory, act, initial_memory
from tichujax.agents.networks.distributions import draw
from tichujax.compute.compiling import jit_of_pytree
from tichujax.compute.ops import on_cpu, rarely, rows, varying_alike
from tichujax.core import Env, State, make
from tichujax.support.errors import TichujaxError
from tichujax.support.serialisation import serialisable

_GAMES_AT_ONCE = 64  # on a CPU; fewer would not repay fetching a member's weights from the stack


class Drawn(NamedTuple):
    """A pool's memory."""

    member: Array  # int32: its number in the pool
    memories: tuple[Memory, ...]  # for each stack; only that of the member's own stack is used


@serialisable
@jax.tree_util.register_pytree_with_keys_class
class Pool:
    """An agent that draws one of its members, by weight, for a side's whole episode.

    `members` maps agents' names to their weights. It may also list names and agents, which then
    have these `weights`, or else equal ones. Members that differ only in their arrays, as the runs
    of one architecture do, are kept in one stack and compiled once.
    """

    skips_ended_games = True

    def __init__(
        self,
        members: Mapping[Any, float] | Sequence[str | os.PathLike[str] | Agent],
        env: Env | str,
        weights: ArrayLike | Sequence[float] | None = None,
    ) -> None:
        if isinstance(members, str) or not isinstance(members, Mapping | Sequence) or not members:
            raise TichujaxError(f"a pool needs a list or a dict of agents, not {members!r}")
        if weights is None:
            weights = list(members.values()) if isinstance(members, Mapping) else [1] * len(members)
        self.weights = jnp.asarray(shares_of(weights, len(members)))
        self.names = tuple(
            os.fspath(x) if isinstance(x, str | os.PathLike) else f"member {number}"
            for number, x in enumerate(members)
        )
        agents = [frozen_agent(member, make(env)) for member in members]
        self.env, self.groups = game_for_all(agents, make(env)), grouped(dict(enumerate(agents)))
        self.stacks: tuple[Fitted, ...] = tuple(
            jax.tree.map(lambda *x: jnp.stack(x), *(agents[number] for number in group))
            for group in self.groups
        )

    @property
    def members(self) -> list[Agent]:
        """The agents, in the order of `names` and `weights`."""
        found = {
            number: unwrapped(rows(stack, place))
            for group, stack in zip(self.groups, jax.device_get(self.stacks), strict=True)
            for place, number in enumerate(group)
        }
        return [found[number] for number in range(len(self.names))]

    def initial_memory(self, key: Array) -> Drawn:
        draw_key, key = jax.random.split(key)
        member = draw(jax.random.uniform(draw_key, dtype=jnp.float32), jnp.log(self.weights))
        places = (jnp.argmax(member == np.array(group)) for group in self.groups)
        drawn = (rows(stack, place) for stack, place in zip(self.stacks, places, strict=True))
        return Drawn(member, tuple(initial_memory(agent, key) for agent in drawn))

    @jit_of_pytree
    def act(self, key: Array, state: State, memory: Drawn) -> tuple[Array, Drawn]:
        """Ask the member that was drawn. Under `vmap`, each member runs only on its own games."""

        def ask(
            group: Array, stack: Fitted, place: Array, answer: tuple[Array, Memory]
        ) -> tuple[Array, Memory]:
            return rarely(
                (memory.member == group[place]) & ~state.terminated,
                lambda given: act(rows(*given[:2]), *given[2:]),
                (stack, place, key, state, answer[1]),
                answer,
                chunks=max(len(group), 8),
                at_once=_GAMES_AT_ONCE if on_cpu() and len(group) > 1 else None,
                is_heavy=len(group) > 2,
            )

        action, later = jnp.int32(0), []
        for group, stack, own in zip(self.groups, self.stacks, memory.memories, strict=True):
            start = varying_alike((action, own), key, state, memory)
            each = partial(ask, jnp.array(group), stack)
            action, own = jax.lax.fori_loop(0, len(group), each, start)
            later.append(own)
        return action, Drawn(memory.member, tuple(later))

    def tree_flatten_with_keys(self) -> tuple[Any, Any]:
        arrays = [(jax.tree_util.GetAttrKey(x), getattr(self, x)) for x in ("weights", "stacks")]
        return arrays, (self.names, self.env, self.groups)

    @classmethod
    def tree_unflatten(cls, static: Any, arrays: Any) -> Self:
        pool = object.__new__(cls)
        (pool.names, pool.env, pool.groups), (pool.weights, pool.stacks) = static, arrays
        return pool


def shares_of(weights: Any, count: int) -> np.ndarray:
    """Return the weights of `count` members as float32 shares that add up to 1."""
    try:
        shares = np.asarray(weights, float)
    except (TypeError, ValueError):
        shares = np.zeros(0)
    if shares.shape != (count,) or not (shares >= 0).all() or not 0 < shares.sum() < np.inf:
        raise TichujaxError(
            f"a pool of {count} needs as many weights of 0 or more, not all 0; it got {weights}"
        )
    return (shares / shares.sum()).astype(np.float32)
