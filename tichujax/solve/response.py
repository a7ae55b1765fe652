"""Best responses, and what they win."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.agents import Agent
from tichujax.agents.table import TableAgent
from tichujax.core import Env
from tichujax.solve.asking import SAMPLES, Asked, strategy_of
from tichujax.solve.building import GameTree, tree_of
from tichujax.solve.tree import Tree, in_float64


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
