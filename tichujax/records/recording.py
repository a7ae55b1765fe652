"""Make records from the starting states and actions of games that were played in a batch."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.compiling import jit_method
from tichujax.core import Env, State
from tichujax.core.history import inner_game, inner_state
from tichujax.core.notation import FORFEIT
from tichujax.core.state import is_typed_key
from tichujax.records import engine
from tichujax.records.engine import BATCH, STRIDE, Status, padded, status_of
from tichujax.records.record import Record, Round, check_length, check_recordable, move_texts
from tichujax.support.errors import TichujaxError

PADDING = -1


def record_games(
    env: Env,
    starts: Array | State,
    actions: ArrayLike,
    players: Sequence[str] | Sequence[Sequence[str]] = (),
    cards: ArrayLike | None = None,
) -> Iterator[Record]:
    """Yield the records of n games, which are replayed a batch at a time.

    `starts` holds the n keys that went to `env.reset`, or the n first states. `actions` is int[n,
    steps]; a game's row ends with the game, or at its first -1. `players` names the seats, once for
    all games or once for each. `cards` is uint32[n, steps, 2], for games that were played with
    exact cards.
    """
    env, starts, actions = inner_game(env), inner_state(starts), np.asarray(actions)
    check_recordable(env)
    if isinstance(starts, State):
        count = len(np.atleast_1d(starts.current_player))
    else:
        starts = starts if is_typed_key(starts) else jax.random.wrap_key_data(starts)
        count = starts.size
    single = np.ndim(starts.current_player if isinstance(starts, State) else starts) != 1
    if single or actions.ndim != 2 or len(actions) != count or actions.dtype.kind not in "iu":
        raise TichujaxError(
            "record_games takes a batch of n starts and actions as int[n, steps], "
            f"not {count} and {actions.dtype}{list(actions.shape)}"
        )
    if cards is not None and np.shape(cards) != (*actions.shape, 2):
        raise TichujaxError(f"cards must be uint32{[*actions.shape, 2]}")
    names = np.array(players, object)
    if names.shape not in ((0,), (env.num_players,), (count, env.num_players)):
        raise TichujaxError(f"players must name {env.num_players} seats, once or for each game")
    names = np.broadcast_to(names, (count, names.shape[-1]))

    def records() -> Iterator[Record]:
        for first in range(0, count, BATCH):
            rows = np.arange(first, min(first + BATCH, count))
            exact = None if cards is None else padded(np.asarray(cards, np.uint32)[rows])
            state = _first_states(env, starts, padded(rows))
            games = _play(env, state, padded(actions[rows]), exact)
            for row, (rounds, finished) in zip(rows, games, strict=False):
                yield Record(env, rounds, tuple(map(str, names[row])), finished=finished)

    return records()


def _first_states(env: Env, starts: Array | State, rows: np.ndarray) -> State:
    if not isinstance(starts, State):
        return _reset(env, starts[rows])
    given = jax.tree.map(lambda leaf: np.asarray(leaf)[rows], starts)
    level = np.zeros((BATCH, env.notation.score_size), np.int32)
    rebuilt, _ = engine.start(env, _views(env, given)[1], np.zeros(BATCH, np.int32), level)
    if not jax.tree.all(jax.tree.map(np.array_equal, given, rebuilt)):
        raise TichujaxError("a record starts where a game does, not at a state in mid-play")
    return rebuilt


@jit_method
def _reset(env: Env, keys: Array) -> State:
    return jax.vmap(env.reset)(keys)


@jit_method
def _views(env: Env, states: State) -> tuple[Status, Array]:
    """Return each state's status and deal."""
    return jax.vmap(partial(status_of, env))(states), jax.vmap(env.notation.deal_of)(states)


@jit_method
def _advance(env: Env, states: State, actions: Any, cards: Any) -> Any:
    """Play `actions[time, row]`, and return the moves with the status and deal after each."""

    def step(state: State, action: Array, exact: Array | None) -> tuple[State, Array]:
        if exact is None:
            exact = env.notation.cards_of(state, action.clip(0, env.num_actions - 1))
        after = env.notation.step(state, action, exact)
        written = jnp.where(after.illegal, FORFEIT, action)
        return after, engine.as_words(state.current_player, jnp.uint32(0), written, exact)

    def step_all(states: State, chosen: Any) -> Any:
        states, moves = jax.vmap(step)(states, *chosen)
        return states, (moves, *_views(env, states))

    return jax.lax.scan(step_all, states, (actions, cards))


def _play(
    env: Env, state: State, actions: np.ndarray, cards: np.ndarray | None
) -> Iterator[tuple[tuple[Round, ...], bool]]:
    """Yield each row's rounds, and whether they finish the game."""
    status, first_deals = jax.device_get(_views(env, state))
    # By row: when each round starts and its deal, and the scores of those that are over.
    times: list[list[int]] = [[0] for _ in range(BATCH)]
    deals = [[deal] for deal in first_deals.tolist()]
    scores: list[list[Any]] = [[] for _ in range(BATCH)]
    standings, returns = status.standing.copy(), np.zeros_like(status.rewards)
    strides, rounds_done = [], status.rounds_done
    lengths, running, finished = np.zeros(BATCH, int), np.ones(BATCH, bool), np.zeros(BATCH, bool)
    for begin in range(0, actions.shape[1], STRIDE):
        if not running.any():
            break
        window = np.arange(begin, begin + STRIDE)
        chosen = actions.take(window, 1, mode="clip").T
        exact = None if cards is None else cards.take(window, 1, mode="clip").swapaxes(0, 1)
        in_range = chosen.astype(np.int64).clip(-1, env.num_actions).astype(np.int32)
        state, outputs = _advance(env, state, in_range, exact)
        moves, status, dealt = jax.device_get(outputs)
        strides.append(moves)
        for time in range(min(STRIDE, actions.shape[1] - begin)):
            running &= chosen[time] != PADDING
            lengths += running
            ended = running & (status.terminated[time] | (status.rounds_done[time] > rounds_done))
            finished |= running & status.terminated[time]
            running &= ~finished
            rounds_done = status.rounds_done[time]
            returns += status.rewards[time]
            for row in np.flatnonzero(ended).tolist():
                gain = status.standing[time, row] - standings[row]
                scores[row].append(env.notation.score(gain.tolist(), returns[row].tolist()))
                standings[row], returns[row] = status.standing[time, row], 0
                if running[row]:
                    times[row].append(begin + time + 1)
                    deals[row].append(dealt[time, row].tolist())

    by_row = engine.as_moves(strides).T
    for row in range(BATCH):
        texts = move_texts(env, by_row[row, : lengths[row]].copy())
        parts = zip(
            deals[row], times[row], [*times[row][1:], None], [*scores[row], None], strict=False
        )
        write_deal = env.notation.write_deal
        rounds = tuple(Round(write_deal(deal), texts[a:b], score) for deal, a, b, score in parts)
        check_length(max(len(played.moves) for played in rounds))
        yield rounds, bool(finished[row])
