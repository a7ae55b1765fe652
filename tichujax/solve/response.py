"""Exact best responses and exploitability, for any agent of a small game."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.interpreters.partial_eval import dce_jaxpr
from jax.typing import ArrayLike

from tichujax.agents.base import Agent, RandomAgent, Untraced, as_pytree, history_needed
from tichujax.agents.memory import refuse_memory
from tichujax.agents.pool import Pool
from tichujax.agents.table import TableAgent
from tichujax.compute.compiling import jax_defaults, key_from
from tichujax.compute.ops import rows, select
from tichujax.core import Env, State, Struct
from tichujax.core.history import WithHistory, inner_game, with_history
from tichujax.solve.building import GameTree, for_each, tree_of
from tichujax.solve.cfr import PublicTree, in_float64, normalised
from tichujax.support.errors import TichujaxError

SAMPLES = 1000
_MOST_SAMPLES = 10**5
_SETS_AT_ONCE = 256


class AgentPolicy(Struct):
    """An agent, with the means to find its action probabilities in a state."""

    agent: Any
    # How many actions are sampled: 0 if it states its probabilities, and 1 if it is deterministic.
    samples: int = field(metadata={"static": True})

    @classmethod
    def of(cls, agent: Agent, env: Env, samples: int = SAMPLES) -> Self:
        if not isinstance(samples, Integral) or not 2 <= samples <= _MOST_SAMPLES:
            raise TichujaxError(f"samples must be from 2 to {_MOST_SAMPLES:,}, not {samples!r}")
        own = getattr(agent, "env", None)
        if isinstance(own, Env) and own.family != env.family:
            raise TichujaxError(f"the agent plays {own.full_id}, not {env.full_id}")
        refuse_memory(agent, "a best response needs a policy that depends only on the position")
        if isinstance(agent, Untraced):
            return cls(agent, 0)
        if not _uses_key(wrapped := as_pytree(agent), with_history(env, history_needed(agent))):
            return cls(wrapped, 1)
        has_probabilities = isinstance(agent, RandomAgent) or hasattr(agent, "probabilities")
        return cls(wrapped, 0 if has_probabilities else int(samples))

    @property
    def is_exact(self) -> bool:
        return self.samples < 2

    def probs(self, env: Env, key: Array, state: State) -> Array:
        """Return the probability of each action, float32[num_actions]."""
        if self.samples:
            keys = jax.random.split(key, self.samples)
            actions = jax.lax.map(lambda key: self.agent.act(key, state), keys)
            return jax.nn.one_hot(actions, env.num_actions).mean(0)
        if isinstance(self.agent, RandomAgent):
            return (legal := env.legal_action_mask(state)) / legal.sum()
        source = self.agent if hasattr(self.agent, "probabilities") else self.agent.agent
        probs = jnp.asarray(source.probabilities(state))
        if probs.shape != (env.num_actions,):
            raise TichujaxError(f"probabilities must give float[{env.num_actions}]")
        return probs


def _uses_key(agent: Agent, env: Env) -> bool:
    with jax_defaults(env):
        key = key_from(0)
        traced = jax.make_jaxpr(agent.act)(key, jax.eval_shape(env.reset, key)).jaxpr
    return dce_jaxpr(traced, [True] * len(traced.outvars))[1][0]


def strategy_of(policy: AgentPolicy, game: GameTree) -> np.ndarray:
    """Query the policy at every information set, and return it as a strategy on the tree."""
    env, nodes = with_history(game.env, history_needed(policy.agent)), game.sets[0]
    ways, numbers = (game.example[game.sets], game.paths[nodes]), np.arange(len(nodes))
    if isinstance(policy.agent, Untraced):
        states = for_each(_state, env, *ways)
        table = np.array([policy.agent.probabilities(rows(states, n)) for n in numbers], float)
    else:
        batch = *ways, numbers.astype(np.int32)
        table = for_each(_ask, env, *batch, given=(policy,), size=_SETS_AT_ONCE).astype(float)
    legal = game.as_table(game.tree.legal) > 0
    totals = (table * legal).sum(1, keepdims=True)
    if not (valid := (abs(totals - 1) < 1e-3)[:, 0] & (table >= 0).all(1)).all():
        moves = [env.action_name(a) for a in game.paths[nodes[valid.argmin()]] if a >= 0]
        raise TichujaxError(
            "the probabilities of the agent's legal moves do not add up to 1 "
            + (f"after {', '.join(moves)}" if moves else "at the first move")
        )
    return game.as_strategy(table * legal / totals)


def after_actions(env: Env, state: State, actions: Array) -> State:
    """Return the state after these actions, skipping each that is -1."""

    def move(state: State, action: Array) -> tuple[State, None]:
        return select(action >= 0, env.step(state, action), state), None

    return jax.lax.scan(move, state, actions)[0]


def replayed(env: Env, key: Array, actions: Array) -> State:
    return after_actions(env, env.reset(key), actions)


def _state(env: Env, deal: Array, path: Array) -> State:
    first = inner_game(env).nth_deal(deal)  # type: ignore[attr-defined]
    return after_actions(env, env.begin(first) if isinstance(env, WithHistory) else first, path)


def _ask(env: Env, policy: AgentPolicy, deal: Array, path: Array, number: Array) -> Array:
    return policy.probs(env, key_from(number), _state(env, deal, path))


@dataclass(frozen=True)
class Report:
    """How far a strategy is from an equilibrium when it plays every seat, in the game's points."""

    exploitability: float  # NashConv over the number of seats
    nash_conv: float  # the sum of the gains
    value: float  # the first seat's
    values: tuple[float, ...]  # by seat
    gains: tuple[float, ...]  # by seat: how much more a best response wins
    exact: bool  # False if the agent's probabilities had to be estimated

    @classmethod
    def of(cls, values: np.ndarray, gains: np.ndarray, exact: bool = True) -> Self:
        figures = float(gains.mean()), float(gains.sum()), float(values[0])
        return cls(*figures, tuple(values.tolist()), tuple(gains.tolist()), exact)


def exploitability(agent: Agent, game: Env | str, samples: int = SAMPLES) -> Report:
    """Measure how far an agent is from an equilibrium when it plays every seat.

    A stochastic agent without `probabilities` is sampled `samples` times at each information set.
    """
    whole = tree_of(game)
    return report_on(whole.tree, *_strategy(agent, whole, samples))


def _strategy(agent: Agent, game: GameTree, samples: int) -> tuple[np.ndarray, bool]:
    """Return the agent's strategy on the tree, and whether it is exact.

    A pool's strategy weighs each member by its own probability of reaching a decision (Kuhn's
    theorem). That is exact where each seat draws a member of its own.
    """
    if not isinstance(agent, Pool):
        policy = AgentPolicy.of(agent, game.env, samples)
        return strategy_of(policy, game), policy.is_exact
    sums, is_exact = np.zeros(game.tree.legal.shape), True
    for weight, member in zip(agent.weights.tolist(), agent.members, strict=True):
        if weight:
            strategy, exact = _strategy(member, game, samples)
            with in_float64():
                sums += weight * np.asarray(_own_reach(game.tree, strategy))
            is_exact &= exact
    with in_float64():
        return np.asarray(normalised(game.tree, sums)), is_exact


@jax.jit
def _own_reach(tree: PublicTree, strategy: Array) -> Array:
    """Return each move's probability by the choices of the seat that makes it, [nodes, hands]."""
    return tree.reach(strategy)[jnp.arange(len(strategy)), tree.mover[tree.parent].clip(0)]


def best_response(agent: Agent, game: Env | str, samples: int = SAMPLES) -> TableAgent:
    """Return the agent that wins the most, in any seat, when `agent` plays all other seats."""
    whole = tree_of(game)
    tree, strategy = whole.tree, _strategy(agent, whole, samples)[0]
    with in_float64():
        values = np.asarray(_values(tree, strategy)[1])
    own = values[tree.mover[tree.parent].clip(0), np.arange(len(tree.parent))]
    options = np.where(whole.as_table(tree.legal), whole.as_table(own), -np.inf)
    table = np.eye(whole.env.num_actions)[options.argmax(1)]
    return TableAgent.of(whole.env, whole.keys[whole.sets], table)


def report_on(tree: PublicTree, strategy: ArrayLike, exact: bool = True) -> Report:
    """Return the values and the best responses' gains for a strategy on the tree."""
    with in_float64():
        values, best = jax.device_get(_values(tree, strategy))
    gains = np.maximum(best[:, 0].sum(-1) - values, 0)  # only rounding can make a gain negative
    return Report.of(values, gains, exact)


@jax.jit
def _values(tree: PublicTree, strategy: Array) -> tuple[Array, Array]:
    """Return each seat's value, and its best response's values, [seats, nodes, hands]."""
    reach = tree.reach(strategy)

    def of(seat: Array) -> tuple[Array, Array]:
        return (tree.leaf_values(reach, seat) * reach[:, seat]).sum(), tree.best_values(reach, seat)

    return jax.lax.map(of, jnp.arange(tree.num_players))
