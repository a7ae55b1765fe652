"""How well a belief places the hidden cards, beside `resample`."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents import Agent
from tichujax.agents.search.belief import DECOYS, Belief, surprise
from tichujax.agents.search.inference import Evenly
from tichujax.arena.positions import positions
from tichujax.compute.compiling import jit_of_pytree, key_from
from tichujax.core import State
from tichujax.core.history import inner_state

SURPRISE = f"nats to find the true deal among {DECOYS + 1}"
PLACED = "share of hidden cards in the right place"
ERROR = "squared error of a card's chances"

_STREAM = 0xBE11EF  # keeps these games apart from those that a belief has learned from
_DRAWS = 32
_AT_ONCE = 1024


def placing(belief: Belief, agent: Agent, games: int, seed: int = 0) -> dict[str, np.ndarray]:
    """By measure, [games, 2]: for `resample` and for the belief, at one choice of each game."""
    found, stream = [], jax.random.fold_in(key_from(seed), _STREAM)
    batch = min(games, _AT_ONCE)
    for first in range(0, games, batch):
        play_key, draw_key = jax.random.split(jax.random.fold_in(stream, first))
        states = inner_state(positions(belief.env, agent, play_key, batch, choices_only=True))
        found.append(_measures(belief, draw_key, jax.tree.map(lambda x: x[0], states)))
    return {name: np.concatenate([part[name] for part in found])[:games] for name in found[0]}


@jit_of_pytree
def _measures(belief: Belief, key: Array, states: Any) -> dict[str, Array]:
    env, dealer = belief.env, belief.env.dealer

    def measure(position: tuple[Array, State]) -> dict[str, Array]:
        (key, state), seat = position, position[1].current_player
        found = {SURPRISE: jnp.array([np.log(DECOYS + 1), surprise(belief, key, state, seat)])}
        if dealer is None:
            return found

        def hidden(state: State) -> Array:
            others = (np.arange(env.num_players + 1) != seat)[:, None]
            return dealer.piles(state, seat).held.astype(jnp.float32) * others

        deals = (way.draw(key, state, seat, _DRAWS) for way in (Evenly(env), belief))
        true, drawn = hidden(state), jnp.stack([jax.vmap(hidden)(some) for some in deals])
        cards = jnp.maximum(true.sum(), 1)
        # Less the part that comes of taking the chances from so few draws.
        error = (drawn.mean(1) - true) ** 2 - drawn.var(1, ddof=1) / _DRAWS
        placed = jnp.minimum(drawn, true).mean(1)
        return found | {PLACED: placed.sum((1, 2)) / cards, ERROR: error.sum((1, 2)) / cards}

    return jax.lax.map(measure, (jax.random.split(key, len(states.terminated)), states))
