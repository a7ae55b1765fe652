"""Best responses, and what they win."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.interpreters.partial_eval import dce_jaxpr
from jax.typing import ArrayLike

from tichujax.agents.base import Agent, RandomAgent, Untraced, as_pytree, history_needed
from tichujax.agents.table import TableAgent
from tichujax.compute.compiling import jax_defaults, key_from
from tichujax.compute.ops import rows, select
from tichujax.core import Env, State
from tichujax.core.history import HistoryState, WithHistory, inner_game, inner_state, with_history
from tichujax.solve.building import GameTree, for_each, tree_of
from tichujax.solve.tree import Tree, in_float64
from tichujax.support.errors import TichujaxError

SAMPLES = 1000
_MOST_SAMPLES = 10**5
_SETS_AT_ONCE = 256


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Asked:
    """An agent, with the way to learn its chances."""

    agent: Any
    # How often it is asked to move: 0 if it tells its chances, and 1 if it never uses its key.
    samples: int = field(metadata={"static": True})

    @classmethod
    def of(cls, agent: Agent, env: Env, samples: int = SAMPLES) -> "Asked":
        if not isinstance(samples, Integral) or not 2 <= samples <= _MOST_SAMPLES:
            raise TichujaxError(f"samples must be from 2 to {_MOST_SAMPLES:,}, not {samples!r}")
        own = getattr(agent, "env", None)
        if isinstance(own, Env) and own.family != env.family:
            raise TichujaxError(f"the agent plays {own.full_id}, not {env.full_id}")
        if isinstance(agent, Untraced):
            return cls(agent, 0)
        if not _uses_key(wrapped := as_pytree(agent), with_history(env, history_needed(agent))):
            return cls(wrapped, 1)
        tells = isinstance(agent, RandomAgent) or hasattr(agent, "probabilities")
        return cls(wrapped, 0 if tells else int(samples))

    @property
    def is_exact(self) -> bool:
        return self.samples < 2

    def chances(self, env: Env, key: Array, state: State) -> Array:
        """float32[num_actions]"""
        if self.samples:
            keys = jax.random.split(key, self.samples)
            actions = jax.lax.map(lambda key: self.agent.act(key, state), keys)
            return jax.nn.one_hot(actions, env.num_actions).mean(0)
        if isinstance(self.agent, RandomAgent):
            return (legal := env.legal_action_mask(state)) / legal.sum()
        teller = self.agent if hasattr(self.agent, "probabilities") else self.agent.agent
        chances = jnp.asarray(teller.probabilities(state))
        if chances.shape != (env.num_actions,):
            raise TichujaxError(f"probabilities must give float[{env.num_actions}]")
        return chances


def asked_with(env: Env, known: Asked, state: Any, hands: Array) -> Array:
    """float[n, num_actions]: in hold'em, the mover's chances if it held each of int[n, 2]."""

    def holding(hand: Array) -> Array:
        true = inner_state(state)
        other = true.with_cards(true.hands.at[true.current_player].set(hand), true.board)
        shown = state.replace(inner=other) if isinstance(state, HistoryState) else other
        return known.chances(env, jax.random.key(0), shown)

    return jax.vmap(holding)(hands.astype(jnp.int8))


def _uses_key(agent: Agent, env: Env) -> bool:
    with jax_defaults(env):
        key = key_from(0)
        traced = jax.make_jaxpr(agent.act)(key, jax.eval_shape(env.reset, key)).jaxpr
    return dce_jaxpr(traced, [True] * len(traced.outvars))[1][0]


def strategy_of(asked: Asked, game: GameTree) -> np.ndarray:
    env, nodes = with_history(game.env, history_needed(asked.agent)), game.sets[0]
    ways, numbers = (game.example[game.sets], game.paths[nodes]), np.arange(len(nodes))
    if isinstance(asked.agent, Untraced):
        states = for_each(_state, env, *ways)
        table = np.array([asked.agent.probabilities(rows(states, n)) for n in numbers], float)
    else:
        batch = *ways, numbers.astype(np.int32)
        table = for_each(_ask, env, *batch, given=(asked,), size=_SETS_AT_ONCE).astype(float)
    legal = game.as_table(game.tree.legal) > 0
    totals = (table * legal).sum(1, keepdims=True)
    if not (sound := (abs(totals - 1) < 1e-3)[:, 0] & (table >= 0).all(1)).all():
        moves = [env.action_name(a) for a in game.paths[nodes[sound.argmin()]] if a >= 0]
        raise TichujaxError(
            "the chances of the agent's legal moves do not add up to 1 "
            + (f"after {', '.join(moves)}" if moves else "at the first move")
        )
    return game.as_strategy(table * legal / totals)


def played(env: Env, state: State, actions: Array) -> State:
    """The state after these moves. A -1 among them is passed over."""

    def move(state: State, action: Array) -> tuple[State, None]:
        return select(action >= 0, env.step(state, action), state), None

    return jax.lax.scan(move, state, actions)[0]


def _state(env: Env, deal: Array, path: Array) -> State:
    first = inner_game(env).nth_deal(deal)  # type: ignore[attr-defined]
    return played(env, env.begin(first) if isinstance(env, WithHistory) else first, path)


def _ask(env: Env, asked: Asked, deal: Array, path: Array, number: Array) -> Array:
    return asked.chances(env, key_from(number), _state(env, deal, path))


@dataclass(frozen=True)
class Report:
    """How far a strategy is from an equilibrium when it plays every seat, in the game's points."""

    exploitability: float  # NashConv over the number of seats
    nash_conv: float  # the sum of the gains
    value: float  # the first seat's
    values: tuple[float, ...]  # by seat
    gains: tuple[float, ...]  # by seat: how much more a best response wins
    exact: bool = True  # False if the agent's chances had to be estimated


def exploitability(agent: Agent, game: Env | str, samples: int = SAMPLES) -> Report:
    """Of the agent as it acts. One without `probabilities` is asked `samples` times at each set."""
    whole = tree_of(game)
    asked = Asked.of(agent, whole.env, samples)
    return report_on(whole.tree, strategy_of(asked, whole), asked.is_exact)


def best_response(agent: Agent, game: Env | str, samples: int = SAMPLES) -> TableAgent:
    """The agent that wins the most, in any seat, when `agent` has all the others."""
    whole = tree_of(game)
    tree, strategy = whole.tree, strategy_of(Asked.of(agent, whole.env, samples), whole)
    with in_float64():
        values = np.asarray(_values(tree, strategy)[1])
    own = values[tree.mover[tree.parent].clip(0), np.arange(len(tree.parent))]
    options = np.where(whole.as_table(tree.legal), whole.as_table(own), -np.inf)
    table = np.eye(whole.env.num_actions)[options.argmax(1)]
    return TableAgent.of(whole.env, whole.keys[whole.sets], table)


def agent_of(game: GameTree, strategy: np.ndarray) -> TableAgent:
    return TableAgent.of(game.env, game.keys[game.sets], game.as_table(strategy))


def report_on(tree: Tree, strategy: ArrayLike, exact: bool = True) -> Report:
    with in_float64():
        values, best = jax.device_get(_values(tree, strategy))
    best = (best[:, int(tree.root)] * np.asarray(tree.ranges)).sum(-1)
    gains = np.maximum(best - values, 0)  # but for rounding, it is
    figures = float(gains.mean()), float(gains.sum()), float(values[0])
    return Report(*figures, tuple(values.tolist()), tuple(gains.tolist()), bool(exact))


@jax.jit
def _values(tree: Tree, strategy: Array) -> tuple[Array, Array]:
    """Each seat's points by the strategy; and float[seats, nodes, hands] by a best response."""
    reach = tree.reach(strategy)

    def of(seat: Array) -> tuple[Array, Array]:
        return (tree.paid(reach, seat) * reach[:, seat]).sum(), tree.best_values(reach, seat)

    return jax.lax.map(of, jnp.arange(tree.num_players))
