"""`check_env`, which tests a game against the contract of `Env` by playing at random."""

import contextlib
import json
import math
import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from numbers import Integral
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.compiling import jax_defaults, jit_method, key_from
from tichujax.compute.ops import rows
from tichujax.core.env import Env
from tichujax.core.history import WithHistory, inner_game, inner_state
from tichujax.core.registry import make
from tichujax.core.state import State, is_typed_key
from tichujax.support.errors import TichujaxError

GAMES = 256

_STRETCH = 32  # the steps in one compiled call
# For code that runs only a few times: unoptimised, it compiles in a third of the time.
_quick_jit = partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})


class Playouts(NamedTuple):
    """A batch of random games, as NumPy's arrays."""

    positions: Any  # for each game, one of its states before the end, drawn uniformly
    last: Any  # the final states
    lengths: Any
    returns: Any


def check_env(env: Env | str, seed: int = 0) -> None:
    """Play random games, and raise a `TichujaxError` that names the first rule that is broken."""
    env = make(env)
    try:
        with jax_defaults(env):
            _check_all(env, seed)
    except _Broken as broken:
        raise TichujaxError(f"{env.full_id} breaks the rule that {broken}") from broken.__cause__


def _check_all(env: Env, seed: int) -> None:
    _check_constants(env)
    first = _check_first_states(env, seed)
    with _rule("step, observe and legal_action_mask work under jit and vmap"):
        for method in (lambda state: env.step(state, 0), env.observe, env.legal_action_mask):
            jax.eval_shape(method, rows(first, 0))
    with _rule("seen_action and is_aside work under jit and vmap"):
        recent = WithHistory(env, 2)
        jax.eval_shape(lambda key: recent.step(recent.reset(key), 0), keys(seed)[0])
    games = play_out(env, first, seed)
    _check_views(env, games)
    _check_endings(env, games)
    _check_choices(env, games.positions, seed)
    _check_measures(env, games)
    _check_names(env)
    _check_notation(inner_game(env), seed)
    if env.supplies("resample"):
        _check_resample(env, games.positions, seed)


class _Broken(Exception):
    """The game breaks the rule that the message states."""


def _require(holds: Any, rule: str) -> None:
    if not np.all(holds):
        raise _Broken(rule)


@contextlib.contextmanager
def _rule(rule: str) -> Iterator[None]:
    """Report any error of the game's own code within the block as a breach of this rule."""
    try:
        yield
    except _Broken:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise _Broken(f"{rule} ({type(error).__name__}: {cause})") from error


def _same(first: Any, second: Any) -> bool:
    return jax.tree.all(jax.tree.map(partial(np.array_equal, equal_nan=True), first, second))


def _check_constants(env: Env) -> None:
    for name in ("num_players", "num_actions", "max_steps", "version"):
        value = getattr(env, name)
        is_count = isinstance(value, Integral) and int(value) > 0
        _require(is_count, f"{name} is a whole number from 1 up")
    _require(0 < env.reward_scale < math.inf, "reward_scale is above 0")
    seatings = np.asarray(env.seatings)
    each_once = seatings.shape[1:] == (env.num_players,) and (seatings.sum(0) == 1).all()
    _require(each_once and seatings.dtype == bool, "the seatings hold every seat once")


def _check_first_states(env: Env, seed: int) -> State:
    with _rule("reset works under jit and vmap"):
        first = each(env.reset)(keys(seed))
    _require(isinstance(first, State), "reset gives a tichujax.State")
    plain = not any(map(is_typed_key, jax.tree.leaves(first)))
    _require(plain, "a random key is a field of the state itself, or is kept as its key_data")
    for name, dtype, shape in (
        ("current_player", "int32", ()),
        ("rewards", "float32", (env.num_players,)),
        ("terminated", "bool", ()),
        ("illegal", "bool", ()),
    ):
        field = getattr(first, name)
        _require(isinstance(field, np.ndarray), f"{name} is an array")
        found = f"{field.dtype}{list(field.shape[1:])}"
        _require(found == (kind := f"{dtype}{list(shape)}"), f"{name} is {kind}, not {found}")
    fresh = ~first.terminated & ~first.illegal & ~first.rewards.any(1)
    _require(fresh, "a new game is not over, and has paid nothing")
    return first


def _check_views(env: Env, games: Playouts) -> None:
    states = games.positions
    seated = (states.current_player >= 0) & (states.current_player < env.num_players)
    _require(seated, "current_player is a seat")
    for batch, when in ((states, "in play"), (games.last, "in a finished game")):
        mask = each(env.legal_action_mask)(batch)
        fits = mask.dtype == bool and mask.shape[1:] == (env.num_actions,)
        _require(fits, f"the mask is bool[{env.num_actions}]")
        _require(mask.any(1), f"the mask is never empty, but it is {when}")

    def views(state: State) -> Any:
        own = env.observe(state, state.current_player)
        return env.observe(state), own, env.policy_view(state), env.critic_view(state)

    with _rule("the views work under jit and vmap"):
        seen, own, *for_networks = each(views)(states)
    _require(_same(seen, own), "observe without a seat gives the current player's view")
    _require(np.isfinite(seen), "the observation is finite")
    small = [(np.abs(x) <= np.finfo(np.float16).max).all() for x in for_networks]
    _require(small, "policy_view and critic_view fit float16, and best are of about unit size")
    _require([x.ndim == 2 for x in for_networks], "policy_view and critic_view are vectors")
    size = sum(map(math.prod, env.observation_fields.values()))
    _require(size == seen[0].size, "the observation_fields make up the observation")


def _check_endings(env: Env, games: Playouts) -> None:
    last, states = games.last, games.positions
    _require(~last.illegal, "an action that the mask allows is legal")
    in_time = last.terminated & (games.lengths <= env.max_steps)
    _require(in_time, f"a game ends within max_steps, which is {env.max_steps}")
    _require(np.isfinite(games.returns), "the rewards are finite")
    _require(games.returns > -env.illegal_penalty, "illegal_penalty is worse than any result")

    step, mask = each(env.step), each(env.legal_action_mask)(states)
    unchanged = last.replace(rewards=0 * last.rewards)
    after = step(last, np.zeros(GAMES, np.int32))
    _require(_same(after.rewards, unchanged.rewards), "a finished game pays nothing more")
    _require(_same(after, step(after, np.zeros(GAMES, np.int32))), "a finished game stays as it is")
    _require(after.terminated & ~after.illegal, "a finished game stays as it is")
    masked = np.where(mask.all(1), -1, mask.argmin(1))
    for actions in (masked, mask.argmax(1) - env.num_actions, mask.argmax(1) + env.num_actions):
        after = step(states, actions.astype(np.int32))
        paid = after.rewards[np.arange(GAMES), states.current_player] < 0
        ended = after.terminated & after.illegal
        _require(ended & paid, "an illegal action ends the game, at a cost")


def _check_choices(env: Env, states: State, seed: int) -> None:
    def choices(key: Any, state: State) -> Any:
        chosen = {"random_action": env.random_action(key, state)}
        if env.supplies("rule_action"):
            chosen["rule_action"] = env.rule_action(state)
        return chosen, env.forced_action(state), env.legal_moves(state)

    with _rule("rule_action, forced_action and legal_moves work under jit and vmap"):
        chosen, forced, moves = each(choices)(keys(seed), states)
    mask, actions = each(env.legal_action_mask)(states), env.action_structure.action_at
    for name, action in chosen.items():
        is_chosen = action[:, None] == np.arange(env.num_actions)
        _require((mask & is_chosen).any(1), f"{name} is legal")
    only = np.where(mask.sum(1) == 1, mask.argmax(1), -1)
    _require((forced == -1) | (forced == only), "forced_action is the only legal action, or -1")
    _require(moves == (mask[:, actions] & (actions >= 0)).any(-1), "legal_moves follows the mask")


def _check_measures(env: Env, games: Playouts) -> None:
    if env.supplies("score_parts") or len(env.part_names) > 1:
        mask = each(env.legal_action_mask)(games.positions)
        after = each(env.step)(games.positions, mask.cumsum(1).argmax(1).astype(np.int32))
        with _rule("score_parts works under jit and vmap"):
            parts = each(env.score_parts)(games.positions, after)
        fits = parts.shape[1:] == (len(env.part_names), env.num_players)
        _require(fits, "score_parts has a row for each of the part_names")
        adds_up = np.isclose(parts.sum(1), after.rewards, atol=1e-4)
        _require(adds_up, "score_parts sums to the rewards")
    if env.supplies("roles"):
        with _rule("roles works under jit and vmap"):
            roles = each(env.roles)(games.last)
        known = np.isin(roles, range(-1, len(env.role_names))).all()
        fits = known and roles.shape[1:] == (env.num_players,)
        _require(fits, "roles gives each seat an index into role_names, or -1")


def _check_names(env: Env) -> None:
    with _rule("parse_action reads back what action_name writes"):
        for action in range(env.num_actions):
            name = env.action_name(action)
            fit = re.fullmatch(r"[^][?]{1,150}", name) and name == name.strip() != "illegal"
            _require(fit, f"an action's name is short, without [, ] or ?, unlike {name!r}")
            _require(env.parse_action(name) == action, f"{name!r} names one action")


def _check_notation(env: Env, seed: int) -> None:
    with _rule("the notation reads back the deals that it writes"):
        notation, first = env.notation, each(env.reset)(keys(seed))
        written = map(notation.write_deal, each(notation.deal_of)(first).tolist())
        read = [notation.read_deal(json.loads(json.dumps(x))) for x in written]
        deals, level = np.array(read, np.uint32), jnp.zeros(notation.score_size, jnp.int32)
        start = partial(notation.start, number=jnp.int32(0), standing=level)
        _require(_same(each(start)(deals), first), "a recorded deal starts the same game again")


def _check_resample(env: Env, states: State, seed: int) -> None:
    def known(state: State, seat: Any, moves: Any) -> Any:
        views = env.legal_action_mask, env.policy_view, env.move_view, env.standing_view
        to_move = [view(state) for view in views]
        if env.spec.tactics:
            to_move += jax.tree.leaves(env.spec.tactics(inner_state(state)))
        return env.observe(state, seat), jax.tree.map(lambda x: jnp.where(moves, x, 0), to_move)

    resample: Callable[..., State] = each(env.resample)
    look = each(known)
    for turn in range(env.num_players):
        seats = ((states.current_player + turn) % env.num_players).astype(np.int32)
        with _rule("resample works under jit and vmap"):
            twins = resample(keys(seed), states, seats)
        types = [[(x.shape, x.dtype) for x in jax.tree.leaves(s)] for s in (twins, states)]
        _require(types[0] == types[1], "resample keeps the shapes and dtypes of the state")
        alike = _same(*(look(s, seats, seats == states.current_player) for s in (twins, states)))
        _require(alike, "a seat's observation, mask and views are the same after resample")
        again = (resample(keys(seed + 1), s, seats) for s in (twins, states))
        _require(_same(*again), "resample depends only on the key and on what the seat knows")
    last = play_out(env, twins, seed).last
    _require(last.terminated & ~last.illegal, "a resampled game plays on to its end")


def keys(seed: int) -> Array:
    return jax.random.split(key_from(seed), GAMES)


@lru_cache(maxsize=16)
def each(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return `function` mapped over the rows of its arguments, with NumPy's arrays as results."""
    mapped = _quick_jit(jax.vmap(lambda *arguments: function(*arguments)))
    return lambda *arguments: jax.device_get(mapped(*arguments))


def play_out(env: Env, states: State, seed: int) -> Playouts:
    """Play uniformly random moves until all games are over, or past `max_steps`."""
    games = Playouts(states, states, np.zeros(GAMES, np.int32), np.zeros_like(states.rewards))
    for steps in range(0, env.max_steps + 1, _STRETCH):
        key = jax.random.fold_in(key_from(seed), steps)
        games = jax.device_get(_stretch(env, key, games))
        if games.last.terminated.all():
            break
    return games


@jit_method
def _stretch(env: Env, key: Array, games: Playouts) -> Playouts:
    def move(key: Array, game: Playouts) -> Playouts:
        (action_key, keep_key), state = jax.random.split(key), game.last
        after = env.step(state, env.random_action(action_key, state))
        length = game.lengths + (~state.terminated).astype(jnp.int32)
        keep = ~state.terminated & (jax.random.randint(keep_key, (), 0, length) == 0)
        position = jax.tree.map(partial(jnp.where, keep), state, game.positions)
        return Playouts(position, after, length, game.returns + after.rewards)

    def turn(games: Playouts, key: Array) -> tuple[Playouts, None]:
        return jax.vmap(move)(jax.random.split(key, GAMES), games), None

    return jax.lax.scan(turn, games, jax.random.split(key, _STRETCH))[0]
