"""Putting search on top of an agent."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

from jax import Array

from tichujax.agents.base import Agent, as_pytree, history_needed
from tichujax.agents.search.agent import SearchAgent
from tichujax.agents.search.inference import Inference
from tichujax.core import Env, make
from tichujax.core.history import history_of, with_history
from tichujax.support.errors import TichujaxError

_MOST_PLAYOUTS = 2**16
_MOST_STAGES = 1000


def with_search(
    policy: Agent,
    env: Env,
    *,
    samples: int = 16,
    candidates: int = 6,
    depth: int | None = None,
    value: Callable[[Any], Array] | None = None,
    caution: float = 1.5,
    min_probability: float = 0.02,
    stages: int = 1,
    trust: float = 0.0,
    belief: Inference | None = None,
) -> SearchAgent:
    """An agent that improves on `policy` by trying `candidates` moves in `samples` deals.

    The deals are drawn by `belief`, or else by the game's `resample`. After a candidate, `policy`
    plays all seats to the end of the round, or for `depth` moves. Then `value(state)` gives the
    points still to come for each seat; by default the policy's own. Each of up to `stages` stages
    spends as many playouts again on the better half of the moves, until the choice is plain.

    The policy's move is kept unless another is better by `caution` standard errors, and by `trust`
    points for each factor of e by which the policy finds it less likely. Moves to which the policy
    gives less than `min_probability` are not tried.
    """
    env = make(env)
    env = with_history(env, max(history_of(env), history_needed(policy), history_needed(belief)))
    if not env.supplies("resample"):
        raise TichujaxError(f"{env.id} has no resample(key, state, seat), which search needs")
    for name, number, least in (
        ("samples", samples, 1),
        ("candidates", candidates, 2),
        ("depth", depth or 0, 0),
        ("stages", stages, 1),
    ):
        if not isinstance(number, Integral) or number < least:
            raise TichujaxError(f"{name} must be a whole number from {least} up, not {number!r}")
    candidates = min(candidates, env.num_actions)
    if samples * candidates > _MOST_PLAYOUTS:
        raise TichujaxError(f"samples times candidates must be at most {_MOST_PLAYOUTS:,}")
    if stages > _MOST_STAGES:
        raise TichujaxError(f"stages must be at most {_MOST_STAGES:,}")
    for name, margin in (("caution", caution), ("trust", trust)):
        if not 0 <= margin < float("inf"):
            raise TichujaxError(f"{name} must be 0 or more, not {margin!r}")
    if not 0 <= min_probability <= 1:
        raise TichujaxError(f"min_probability must be from 0 to 1, not {min_probability!r}")
    if value is not None and depth is None:
        raise TichujaxError("a value function needs a depth at which to stop and ask it")
    if value is None and depth is not None and not hasattr(policy, "value"):
        raise TichujaxError("a depth needs a value function, and this policy has none")
    if belief is not None and not isinstance(belief, Inference):
        raise TichujaxError(f"{belief!r} is no belief: it has no draw(key, state, seat, samples)")
    effort = samples, candidates, depth, value, caution, min_probability, stages, trust
    return SearchAgent(as_pytree(policy), env, *effort, belief)
