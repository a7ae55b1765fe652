"""Safe re-solving: CFR in which each of the rival's hands may take what it was promised instead.

So the new strategy cannot profit by supposing that the rival lacks a hand which would punish it
(Burch and others, 2014).
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.solve.spots.walk import RULE, Game, Sums, Task, Values, no_values, walk


class Gadget(NamedTuple):
    """Arrays are float32[roots, hands]."""

    rival: Any  # the seat
    promised: Any  # its counterfactual values, in first pots
    anyone: Any  # the range that gets the choice
    doubt: Any  # the weight of that one. The rest of the rival's range is as estimated, and plays


class _Progress(NamedTuple):
    sums: Sums
    regrets: Array  # [2, roots, hands]: for playing on, and for taking the promise
    values: Values  # the rival's, summed as the plans are
    weight: Array


RELUCTANCE = 0.3  # in pots: a hand starts with this regret for the promise, so it enters gradually


@partial(jax.jit, donate_argnames="sums")
def resolve(
    game: Game, sums: Sums, ranges: Array, gadget: Gadget, iterations: Any, responds: Any
) -> tuple[Sums, Values]:
    """Discounted CFR from these sums, and the rival's values in the answer.

    If it `responds`, they are those of its best response, and otherwise the iterations' average.
    """
    rival = gadget.rival

    def one(number: Array, so_far: _Progress) -> _Progress:
        learns, t = number < 2 * iterations, (number // 2 + 1).astype(jnp.float32)
        seat = jnp.where(learns, (rival + 1 + number) % 2, rival)
        enters = so_far.regrets[0] / so_far.regrets.sum(0).clip(1e-20)
        mixed = (1 - gadget.doubt) * ranges[rival] + gadget.doubt * enters * gadget.anyone
        task = Task(seat, learns, ~learns, t)
        values, sums = walk(game, task, so_far.sums, ranges.at[rival].set(mixed))

        excess = values.roots - gadget.promised
        regrets = jnp.maximum(so_far.regrets + jnp.stack([1 - enters, -enters]) * excess, 0)
        older = learns * RULE.weight(1 - 1 / t)
        summed = jax.tree.map(lambda old, new: old * older + new, so_far.values, values)
        new = regrets, summed, so_far.weight * older + 1
        return _Progress(sums, *jax.tree.map(partial(jnp.where, seat == rival), new, so_far[1:]))

    regrets = jnp.zeros_like(ranges).at[1].set(RELUCTANCE)
    start = _Progress(sums, regrets, no_values(game, ranges), jnp.float32(0))
    end = jax.lax.fori_loop(0, 2 * iterations + responds, one, start)
    return end.sums, jax.tree.map(lambda x: x / end.weight, end.values)
