"""Best responses, and what they win."""

from dataclasses import dataclass
from numbers import Integral

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.agents import Agent
from tichujax.agents.table import TableAgent
from tichujax.core import Env
from tichujax.solve.asking import strategy_of
from tichujax.solve.building import GameTree, tree_of
from tichujax.solve.tree import Tree, in_float64
from tichujax.support.errors import TichujaxError

SAMPLES = 1000
_MOST_SAMPLES = 10**5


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
    return report_on(whole.tree, *strategy_of(agent, whole, _checked(samples)))


def best_response(agent: Agent, game: Env | str, samples: int = SAMPLES) -> TableAgent:
    """The agent that wins the most, in any seat, when `agent` has all the others."""
    whole = tree_of(game)
    tree, (strategy, _) = whole.tree, strategy_of(agent, whole, _checked(samples))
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
        at_root = np.array([np.asarray(x)[:, 0] for x in _values(tree, strategy)])
    values, best = (at_root * np.asarray(tree.ranges)).sum(-1)
    gains = np.maximum(best - values, 0)  # but for rounding, it is
    figures = float(gains.mean()), float(gains.sum()), float(values[0])
    return Report(*figures, tuple(values.tolist()), tuple(gains.tolist()), bool(exact))


@jax.jit
def _values(tree: Tree, strategy: Array) -> tuple[Array, Array]:
    """float[seats, nodes, hands]: by the strategy, and by a best response."""
    reach = tree.reach(strategy)

    def of(seat: Array) -> tuple[Array, Array]:
        return tree.values(strategy, reach, seat), tree.values(strategy, reach, seat, best=True)

    return jax.lax.map(of, jnp.arange(tree.num_players))


def _checked(samples: int) -> int:
    if not isinstance(samples, Integral) or not 2 <= samples <= _MOST_SAMPLES:
        raise TichujaxError(f"samples must be from 2 to {_MOST_SAMPLES:,}, not {samples!r}")
    return int(samples)
