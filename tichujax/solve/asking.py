"""Any agent's strategy, found by asking it at every information set."""

from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.base import Agent, RandomAgent, RuleAgent, as_pytree, history_needed
from tichujax.compute.compiling import key_from
from tichujax.compute.ops import select
from tichujax.core import Env, State
from tichujax.core.history import WithHistory, inner_game, with_history
from tichujax.solve.building import GameTree
from tichujax.solve.chunks import for_each
from tichujax.support.errors import TichujaxError

_SETS_AT_ONCE = 256


def strategy_of(agent: Agent, game: GameTree, samples: int) -> tuple[np.ndarray, bool]:
    """And whether it is exact. An agent that hides its chances is watched `samples` times."""
    own = getattr(agent, "env", None)
    if isinstance(own, Env) and own.family != game.env.family:
        raise TichujaxError(f"the agent plays {own.full_id}, not {game.env.full_id}")
    asked = Asked.of(agent, samples)
    env, nodes = with_history(game.env, history_needed(agent)), game.sets[0]
    rows = game.example[game.sets], game.paths[nodes], np.arange(len(nodes), dtype=np.int32)
    table = for_each(_ask, env, *rows, given=(asked,), size=_SETS_AT_ONCE).astype(float)
    legal = game.as_table(game.tree.legal) > 0
    if table.shape != legal.shape:
        raise TichujaxError(f"probabilities must give float[{env.num_actions}]")
    totals = (table * legal).sum(1, keepdims=True)
    if not (sound := (abs(totals - 1) < 1e-3)[:, 0] & (table >= 0).all(1)).all():
        moves = [env.action_name(a) for a in game.paths[nodes[sound.argmin()]] if a >= 0]
        raise TichujaxError(
            "the chances of the agent's legal moves do not add up to 1 "
            + (f"after {', '.join(moves)}" if moves else "at the first move")
        )
    return game.as_strategy(table * legal / totals), asked.samples < 2 or (table.max(1) == 1).all()


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Asked:
    """An agent, with the way to learn its chances."""

    agent: Any
    samples: int = field(metadata={"static": True})  # 0 if it can tell them

    @classmethod
    def of(cls, agent: Agent, samples: int) -> "Asked":
        wrapped = as_pytree(agent)
        if isinstance(agent, RuleAgent) or getattr(agent, "sample", True) is False:
            return cls(wrapped, 1)
        tells = isinstance(agent, RandomAgent) or hasattr(agent, "probabilities")
        return cls(wrapped, 0 if tells else samples)

    def chances(self, env: Env, key: Array, state: State) -> Array:
        """float32[num_actions]"""
        if self.samples:
            actions = jax.lax.map(
                lambda key: self.agent.act(key, state), jax.random.split(key, self.samples)
            )
            return jax.nn.one_hot(actions, env.num_actions).mean(0)
        if isinstance(self.agent, RandomAgent):
            return (legal := env.legal_action_mask(state)) / legal.sum()
        teller = self.agent if hasattr(self.agent, "probabilities") else self.agent.agent
        return jnp.asarray(teller.probabilities(state))


def replayed(env: Env, deal: Array, path: Array) -> State:
    """The state of a deal after these moves. A -1 among them is passed over."""
    first = inner_game(env).nth_deal(deal)  # type: ignore[attr-defined]
    first = env.begin(first) if isinstance(env, WithHistory) else first

    def move(state: State, action: Array) -> tuple[State, None]:
        return select(action >= 0, env.step(state, action), state), None

    return jax.lax.scan(move, first, path)[0]


def _ask(env: Env, asked: Asked, deal: Array, path: Array, number: Array) -> Array:
    return asked.chances(env, key_from(number), replayed(env, deal, path))
