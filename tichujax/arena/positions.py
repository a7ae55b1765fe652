"""Positions sampled from an agent's self-play, and how well a belief places the cards in them."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.base import Agent, Fitted, as_pytree, game_for, history_needed
from tichujax.agents.memory import Memories, ask, new_memories
from tichujax.agents.search.beliefs import UniformBelief
from tichujax.agents.search.learned import DECOYS, LearnedBelief, contrastive_loss
from tichujax.arena.tables import TURNS_PER_CALL, play_to_end
from tichujax.compute.compiling import jit_method, jit_of_pytree, key_from
from tichujax.compute.ops import rows
from tichujax.core import Env, State, VectorEnv
from tichujax.core.history import history_of, inner_state, with_history

SURPRISE = f"nats to find the true deal among {DECOYS + 1}"
PLACED = "share of hidden cards in the right place"
ERROR = "squared error of a card's chances"

_STREAM = 0xBE11EF  # This keeps the games apart from those that a belief has learned from.
_DRAWS = 32
_GAMES_AT_ONCE = 1024
_AT_ONCE = 64  # decisions


def positions(
    env: Env, agent: Agent, key: Array, games: int, each: int = 1, choices_only: bool = False
) -> Any:
    """Return NumPy states of [each, games], sampled uniformly from each game's turns.

    With `choices_only`, forced moves are left out.
    """
    env = with_history(env, max(history_of(env), history_needed(agent)))
    agent, (key, deal_key) = Fitted(as_pytree(agent), game_for(agent, env)), jax.random.split(key)
    states, kept, seen = VectorEnv(env, games).reset(deal_key), None, np.zeros(games)
    rng = np.random.default_rng(np.asarray(jax.random.bits(key, (2,), jnp.uint32)))
    memories = jax.vmap(partial(new_memories, agent, env))(jax.random.split(key, games))
    for _, (found, free) in play_to_end(env, partial(_play, env, agent), (states, memories, key)):
        counts = np.cumsum(free if choices_only else ~found.terminated, 0)

        # This is reservoir sampling: each place takes a new turn by their share of all so far.
        seen += counts[-1]
        number = rng.random((each, games)) * np.maximum(seen, 1)
        turn = (counts[:, None] <= number).sum(0) % TURNS_PER_CALL
        new = rows(found, (turn, np.arange(games)))
        kept = new if kept is None else kept
        jax.tree.map(partial(_replace, number < counts[-1]), kept, new)
    return kept


def _replace(where: np.ndarray, old: np.ndarray, new: np.ndarray) -> None:
    old[where] = new[where]


@jit_method
def _play(
    env: Env, agent: Agent, carry: tuple[State, Memories, Array]
) -> tuple[tuple[State, Memories, Array], tuple[State, Array]]:
    def move(game: tuple[State, Memories], key: Array) -> tuple[Any, tuple[State, Array]]:
        (state, memories), forced = game, env.forced_action(game[0]).astype(jnp.int32)
        free = (forced < 0) & ~state.terminated
        action, memories = ask(agent, env, key, state, memories, free, forced, at_once=_AT_ONCE)
        return (env.step(state, action), memories), (state, free)

    key, own = jax.random.split(carry[2])
    keys = jax.random.split(own, (TURNS_PER_CALL, len(carry[0].terminated)))
    games, turns = jax.lax.scan(jax.vmap(move), carry[:2], keys)
    return (*games, key), turns


def placing(
    belief: LearnedBelief, agent: Agent, games: int, seed: int = 0
) -> dict[str, np.ndarray]:
    """Return each measure as [games, 2], for the uniform belief and for this one.

    Each game of the agent's self-play gives one position in which the mover has a choice.
    """
    found, stream = [], jax.random.fold_in(key_from(seed), _STREAM)
    batch = min(games, _GAMES_AT_ONCE)
    for first in range(0, games, batch):
        play_key, draw_key = jax.random.split(jax.random.fold_in(stream, first))
        states = inner_state(positions(belief.env, agent, play_key, batch, choices_only=True))
        found.append(_measures(belief, draw_key, rows(states, 0)))
    return {name: np.concatenate([part[name] for part in found])[:games] for name in found[0]}


@jit_of_pytree
def _measures(belief: LearnedBelief, key: Array, states: State) -> dict[str, Array]:
    env, dealer = belief.env, belief.env.dealer

    def measure(position: tuple[Array, State]) -> dict[str, Array]:
        (key, state), seat = position, position[1].current_player
        loss = contrastive_loss(belief, key, state, seat)
        found = {SURPRISE: jnp.array([np.log(DECOYS + 1), loss])}
        if dealer is None:
            return found

        def hidden(state: State) -> Array:
            others = (np.arange(env.num_players + 1) != seat)[:, None]
            return dealer.piles(state, seat).held.astype(jnp.float32) * others

        deals = (way.draw(key, state, seat, _DRAWS) for way in (UniformBelief(env), belief))
        true, drawn = hidden(state), jnp.stack([jax.vmap(hidden)(some) for some in deals])
        cards = jnp.maximum(true.sum(), 1)
        # The variance that comes from using so few draws is subtracted.
        error = (drawn.mean(1) - true) ** 2 - drawn.var(1, ddof=1) / _DRAWS
        placed = jnp.minimum(drawn, true).mean(1)
        return found | {PLACED: placed.sum((1, 2)) / cards, ERROR: error.sum((1, 2)) / cards}

    return jax.lax.map(measure, (jax.random.split(key, len(states.terminated)), states))
