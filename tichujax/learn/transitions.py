"""Games as arrays for offline learning: the observation, action and rewards of every step."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.base import Agent, Fitted, RandomAgent, RuleAgent, game_for_all, unwrapped
from tichujax.agents.loading import frozen_agent
from tichujax.agents.memory import Memories, Memory, act, as_arguments, new_memories, remember
from tichujax.arena.tables import TURNS_PER_CALL, play_to_end
from tichujax.compute.compiling import jit_method, key_from
from tichujax.compute.ops import rarely, rows
from tichujax.compute.resources import host_room
from tichujax.core import Env, State, make
from tichujax.core.history import inner_game, state_for
from tichujax.support import storage
from tichujax.support.errors import TichujaxError
from tichujax.support.settings import check_seed

_FORMAT, _VERSION = "transitions", 1
_STREAM = 0x7A451  # keeps these deals apart from the arena's and from a run's
_GAMES_AT_ONCE = 256
_CHUNKS = 4  # an agent is asked about the games in this many parts, and only where it moves
_COPIES = 3  # of the arrays are in memory while they are joined or saved


class Transitions(NamedTuple):
    """NumPy arrays with a row for each step: game after game, each whole and in order of play."""

    game: Any  # int32: the game's number, from 0
    seat: Any  # int32: the seat that moves
    observation: Any  # [n, *env.observation_shape]: that seat's, before the step
    mask: Any  # bool[n, num_actions]
    action: Any  # int32
    log_prob: Any  # float32: of the agent choosing that action; NaN if it does not tell
    rewards: Any  # float32[n, num_players], in the game's points
    round_over: Any  # bool
    terminated: Any  # bool: whether this is the game's last row


def collect_transitions(
    env: Env | str, agents: str | Agent | Sequence[str | Agent], games: int = 1000, seed: int = 0
) -> Transitions:
    """Play whole games, with one agent in all seats or one for each. Forced moves are rows too."""
    env = inner_game(make(env))
    check_seed(seed)
    if not isinstance(games, Integral) or not 1 <= games < 2**31:
        raise TichujaxError(f"games must be a whole number from 1 to {2**31 - 1:,}, not {games!r}")
    given = list(agents) if isinstance(agents, list | tuple) else [agents]
    if len(given) not in (1, env.num_players):
        raise TichujaxError(
            f"{env.id} has {env.num_players} seats: name one agent for all, or one for each, "
            f"not {len(given)}"
        )
    seated = [frozen_agent(agent, env) for agent in given]
    batches = []
    for batch in _batches(game_for_all(seated, env), seated, games, seed):
        batches.append(batch)
        if len(batches) == 1:
            _check_room(batch, games)
    return Transitions(*map(np.concatenate, zip(*batches, strict=True)))


def save_transitions(
    transitions: Transitions, path: str | os.PathLike[str], env: Env | str
) -> None:
    """Write a safetensors file with an array for each field. It replaces only another such file."""
    file, env = storage.expanded(path), make(env)
    check_destination(file)
    file.parent.mkdir(parents=True, exist_ok=True)
    notes = {"game": env.full_id, "game_version": env.version}
    storage.save_arrays(file, _FORMAT, _VERSION, transitions, notes)


def load_transitions(path: str | os.PathLike[str]) -> Transitions:
    """Read a file that `save_transitions` wrote."""
    if not (file := storage.expanded(path)).is_file():
        raise TichujaxError(f"there is no file {file}")
    return Transitions(**storage.load_arrays(file, _FORMAT, _VERSION)[0])


def check_destination(file: Path) -> None:
    """Refuse a path that holds something other than transitions, or that cannot be written."""
    if not storage.may_replace(file, _FORMAT):
        raise TichujaxError(f"{file} exists and holds no transitions: choose another name")
    storage.folder_for_results(file.parent)


def _check_room(first: Transitions, games: int) -> None:
    need = _COPIES * sum(array.nbytes for array in first) * games / first.terminated.sum()
    if need > (room := host_room()):
        raise TichujaxError(
            f"{games:,} games need about {need / 1e9:,.1f} GB of memory, and there are "
            f"{room / 1e9:,.1f} GB: collect fewer at a time, each batch with its own seed"
        )


class _Game(NamedTuple):
    state: State
    key: Array  # for the agents' choices
    memories: list[Memories]  # by agent


def _batches(env: Env, agents: list[Fitted], games: int, seed: int) -> Iterator[Transitions]:
    """Yield the transitions of successive batches of games."""
    size = min(games, _GAMES_AT_ONCE)
    for first in range(0, games, size):
        numbers = first + np.arange(size, dtype=np.uint32)
        tables, parts = _deal(env, agents, np.uint32(seed), numbers, numbers >= games), []
        for later, (live, steps) in play_to_end(env, partial(_play, env, agents), tables):
            states = later.state
            steps = steps._replace(game=np.broadcast_to(numbers.astype(np.int32), live.shape))
            parts.append(rows(steps, live))
        for seat in np.asarray(states.current_player)[np.asarray(states.illegal)][:1]:
            raise TichujaxError(f"the agent in seat {seat} chose an illegal action")
        arrays = list(map(np.concatenate, zip(*parts, strict=True)))
        order = np.argsort(arrays[0], kind="stable")
        yield Transitions(*(array[order] for array in arrays))


@jit_method
def _deal(env: Env, agents: list[Fitted], seed: Any, numbers: Any, spare: Any) -> _Game:
    """Start each numbered game. The `spare` ones start as finished."""

    def deal(number: Array, is_spare: Array) -> _Game:
        stream = jax.random.fold_in(key_from(seed), _STREAM)
        cards, choices = jax.random.split(jax.random.fold_in(stream, number))
        memories = [new_memories(agent, env, choices) for agent in agents]
        return _Game(env.reset(cards).replace(terminated=is_spare), choices, memories)

    return jax.vmap(deal)(numbers, spare)


@jit_method
def _play(env: Env, agents: list[Fitted], games: _Game) -> tuple[_Game, tuple[Array, Transitions]]:
    """Play some steps of every game, and return which rows are of live games, with the rows."""

    def step(game: _Game) -> tuple[_Game, tuple[Array, Transitions]]:
        before, (key, later), memories = game.state, jax.random.split(game.key), [*game.memories]
        seat, mask = before.current_player, env.legal_action_mask(before)
        choice = env.forced_action(before).astype(jnp.int32), jnp.float32(0)
        free = (choice[0] < 0) & ~before.terminated
        for number, agent in enumerate(agents):
            due, own = free & (seat % len(agents) == number), rows(memories[number], seat)
            turn = key, before, mask, own
            choice, own = rarely(due, partial(_choose, agent), turn, (choice, own), _CHUNKS)
            memories[number] = remember(env, before, own, memories[number])
        after = env.step(before, choice[0])
        over = after.terminated | (env.rounds_played(after) > env.rounds_played(before))
        seen = env.observe(before), mask
        row = Transitions(None, seat, *seen, *choice, after.rewards, over, after.terminated)
        return _Game(after, later, memories), (~before.terminated, row)

    return jax.lax.scan(lambda games, _: jax.vmap(step)(games), games, length=TURNS_PER_CALL)


def _choose(
    fitted: Fitted, turn: tuple[Array, State, Array, Memory]
) -> tuple[tuple[Array, Array], Memory]:
    """Return the agent's action with the log-probability of that choice, and its next memory."""
    (key, state, mask, memory), agent = turn, unwrapped(fitted.agent)
    action, later = act(fitted, key, state, memory)
    if isinstance(agent, RandomAgent):
        probability: Any = 1 / mask.sum()
    elif isinstance(agent, RuleAgent) or getattr(agent, "sample", True) is False:
        probability = 1.0
    elif hasattr(agent, "probabilities"):
        own = state_for(fitted.env, state)
        probability = agent.probabilities(own, *as_arguments(agent, memory))[action]
    else:
        probability = jnp.nan
    log_prob = jnp.where(mask.sum() > 1, jnp.log(probability), 0)
    return (action, log_prob.astype(jnp.float32)), later
