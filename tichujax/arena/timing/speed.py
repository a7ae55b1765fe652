"""Timing a game's steps, the most similar game in OpenSpiel, and an agent's decisions.

A step is what a user's loop pays for: the observation, the dense mask, a uniformly random
legal action, the move, and fresh deals for the games that end. A game with a compact `legal_set`
is timed with that in place of the mask, and so is its peer.
"""

import contextlib
import math
import platform
import random
import sys
import time
from collections.abc import Callable, Sequence
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax import __version__
from tichujax.agents import Agent, load_agent
from tichujax.agents.base import game_for
from tichujax.agents.memory import refuse_memory
from tichujax.arena.timing import fresh
from tichujax.compute.compiling import key_from
from tichujax.compute.devices import SPLIT, WHOLE, Devices, use_a_device_for_each_core
from tichujax.core import Env, make
from tichujax.core.vector import VectorEnv
from tichujax.support.errors import TichujaxError

HEADLINE_BATCH = 4096
_DENSE_BATCH = 256  # at most, for a mask so wide that the game has a compact form beside it
_PEER_PROCESSES = 3
_DECISIONS = 200  # `thinking_time` times at least so many.
_STRETCH = 50  # steps a compiled call
_WARM_UP = 3  # stretches: longer than a round, so that deals fall all through the timed part
_AT_LEAST = 2  # timed stretches
LEAST_STEPS = _STRETCH * (_WARM_UP + _AT_LEAST)


class BatchSpeed(NamedTuple):
    """The speed and memory of a game at one batch size."""

    batch_size: int
    steps_per_cpu_second: float  # CPU time of all threads
    steps_per_second: float
    compile_seconds: float  # tracing included
    peak_memory_mb: float | None  # of the whole process; None where the system does not tell
    peak_device_memory_mb: float | None  # None on a CPU
    steps: int  # timed
    episodes: int  # that ended and were dealt anew in those steps
    device: str


class _Loop(NamedTuple):
    key: Array  # one for each device, like `episodes`
    games: Any
    episodes: Array


def benchmark(
    game: str | Env,
    batch_sizes: Sequence[int],
    seconds: float,
    announce: Callable[[str], None] = lambda _: None,
) -> dict[str, Any]:
    """Time each batch size and OpenSpiel's game. The top level repeats the size nearest 4,096."""
    env = make(game)
    game = game if isinstance(game, str) else env.full_id
    check_settings([env], batch_sizes, seconds)

    batches = []
    for size in sorted(set(batch_sizes)):
        announce(f"compiling and timing {game} at batch {size:,}")
        batches.append(_in_fresh_process(env, size, seconds))
    headline = min(batches, key=lambda batch: abs(math.log(batch.batch_size / HEADLINE_BATCH)))
    report = {"game": game, **headline._asdict()}
    if is_compact(env):
        size = min(headline.batch_size, _DENSE_BATCH)
        announce(f"compiling and timing {game} with the dense mask at batch {size:,}")
        report["dense"] = _in_fresh_process(env, size, seconds, dense=True)._asdict()
    versions = versions_of("jax", "jaxlib")
    if env.spec.peer and find_spec("pyspiel"):
        # In some processes OpenSpiel runs at half its speed throughout, so the best one counts.
        rate = max(fresh.call(time_peer, env, seconds / 2) for _ in range(_PEER_PROCESSES))
        report |= {"peer": env.spec.peer, "peer_steps_per_cpu_second": rate}
        versions |= versions_of("open_spiel")
    return report | {"batches": [batch._asdict() for batch in batches], "versions": versions}


def versions_of(*packages: str) -> dict[str, str]:
    """Return the versions of tichujax, of Python, and of those packages that are installed."""
    versions = {"tichujax": __version__, "python": platform.python_version()}
    for package in packages:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions


def is_compact(env: Env) -> bool:
    """Return whether the game lists its legal actions, because its mask is very wide."""
    return env.max_legal_actions < env.num_actions


def check_settings(games: Sequence[Env], batch_sizes: Sequence[int], seconds: float) -> None:
    """Refuse batch sizes, durations and games that cannot be timed."""
    if not batch_sizes or min(batch_sizes) < 1:
        raise TichujaxError(f"give batch sizes of at least 1, not {list(batch_sizes)}")
    if not 0 < seconds < math.inf:
        raise TichujaxError(f"seconds must be finite and above 0, not {seconds}")
    for game in games:
        fresh.check_importable(game)


def time_batch(game: str | Env, batch_size: int, seconds: float, dense: bool = False) -> BatchSpeed:
    """Time one batch size. Compile time and memory are true only in a fresh process."""
    use_a_device_for_each_core()  # as the learners do
    devices = Devices(batch_size)
    vector = VectorEnv(make(game), batch_size // devices.count)
    agent = load_agent("random", vector.env)
    compact = is_compact(vector.env) and not dense
    legal = jax.vmap(vector.env.legal_set) if compact else vector.legal_action_mask

    # What a user would look at is carried along, so that the compiler cannot drop it.
    def start(key: Array) -> Any:
        state = vector.reset(key)
        seen = vector.observe(state), legal(state)
        return state, jax.tree.map(jnp.zeros_like, seen)

    def step(key: Array, games: Any) -> tuple[Any, Array]:
        (action_key, deal_key), state = jax.random.split(key), games[0]
        seen = vector.observe(state), legal(state)
        actions = jax.vmap(agent.act)(jax.random.split(action_key, vector.num_envs), state)
        state, last = vector.step(deal_key, state, actions)
        return (state, seen), last.terminated

    return time_loop(devices, batch_size, start, step, seconds)


def time_loop(
    devices: Devices,
    batch_size: int,
    start_games: Callable[[Array], Any],
    step_games: Callable[[Array, Any], tuple[Any, Array]],
    seconds: float,
) -> BatchSpeed:
    """Time a loop of steps on all devices, after compiling it and warming it up.

    The functions handle one device's games. `step_games` also returns flags for those that ended.
    """

    def start(key: Array) -> _Loop:
        key, deal_key = jax.random.split(devices.own_key(key))
        return _Loop(key[None], start_games(deal_key), jnp.zeros(1, jnp.int32))

    def step(loop: _Loop, _: None) -> tuple[_Loop, None]:
        key, step_key = jax.random.split(loop.key[0])
        games, ended = step_games(step_key, loop.games)
        return _Loop(key[None], games, loop.episodes + ended.sum(dtype=jnp.int32)), None

    def stretch(loop: _Loop) -> _Loop:
        return jax.lax.scan(step, loop, length=_STRETCH)[0]

    key = jax.random.key(0)
    began = time.perf_counter()
    first = devices.jit(start, (WHOLE,), SPLIT)
    jitted = devices.jit(stretch, (SPLIT,), SPLIT, donate_argnums=0)
    run = jitted.lower(first.eval_shape(key)).compile()
    compile_seconds = time.perf_counter() - began

    first = first.lower(key).compile()
    fresh.wait_for_turn()
    loop = first(key)
    for _ in range(_WARM_UP):
        loop = run(loop)
    earlier, device = int(jax.block_until_ready(loop).episodes.sum()), jax.devices()[0]

    def advance() -> int:
        nonlocal loop
        loop = jax.block_until_ready(run(loop))
        return _STRETCH * batch_size

    steps, wall, cpu = repeat_for(seconds, advance, _AT_LEAST)
    device_bytes = (device.memory_stats() or {}).get("peak_bytes_in_use")
    return BatchSpeed(
        batch_size=batch_size,
        steps_per_cpu_second=steps / cpu,
        steps_per_second=steps / wall,
        compile_seconds=compile_seconds,
        peak_memory_mb=peak_memory_mb(),
        peak_device_memory_mb=device_bytes / 1e6 if device_bytes else None,
        steps=steps,
        episodes=int(loop.episodes.sum()) - earlier,
        device=str(devices),
    )


def time_peer(env: Env, seconds: float) -> float:
    """Return the decisions a CPU-second of the most similar game in OpenSpiel.

    Dealing is paid for but not counted, as in `time_batch`.
    """
    import pyspiel
    from open_spiel.python.observation import INFO_STATE_OBS_TYPE, make_observation

    game, dense = pyspiel.load_game(env.spec.peer), not is_compact(env)
    # Some games, such as oh_hell, have only the tensor with the whole history.
    observe = (make_observation(game) or make_observation(game, INFO_STATE_OBS_TYPE)).set_from
    mask = np.zeros(game.num_distinct_actions(), bool)
    uniform, over = random.Random(0).random, int(pyspiel.PlayerId.TERMINAL)

    def play() -> int:
        state, steps = game.new_initial_state(), 0
        while (player := state.current_player()) != over:
            legal = state.legal_actions()
            if player >= 0:
                observe(state, player)
                if dense:
                    mask.fill(False)
                    mask.put(legal, True)
                steps += 1
            state.apply_action(legal[int(uniform() * len(legal))])
        return steps

    steps, _, cpu = repeat_for(seconds, play)
    return steps / cpu


def peak_memory_mb() -> float | None:
    """Return this process's peak memory in millions of bytes, or None on Windows."""
    if sys.platform == "win32":
        return None
    # On Linux `ru_maxrss` starts from the parent's peak, and VmHWM does not.
    status = Path("/proc/self/status")
    for line in status.read_text().splitlines() if status.exists() else []:
        if line.startswith("VmHWM:"):
            return int(line.split()[1]) * 1024 / 1e6
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def repeat_for(seconds: float, work: Callable[[], int], least: int = 1) -> tuple[int, float, float]:
    """Repeat `work`, which returns its steps. Return their sum, the seconds and the CPU-seconds."""
    steps, began, cpu_began = list[int](), time.perf_counter(), time.process_time()
    while len(steps) < least or time.perf_counter() - began < seconds:
        steps.append(work())
    cpu = time.process_time() - cpu_began or 0.016  # The clock may be as coarse as this.
    return sum(steps), time.perf_counter() - began, cpu


def _in_fresh_process(env: Env, batch_size: int, seconds: float, dense: bool = False) -> BatchSpeed:
    try:
        return BatchSpeed(*fresh.call(time_batch, env, batch_size, seconds, dense))
    except TichujaxError as error:
        raise TichujaxError(f"batch {batch_size:,} {error}") from None


def thinking_time(env: Env | str, agent: Agent, seed: int = 0) -> float:
    """Return the mean CPU-seconds of an unforced decision, over whole games of self-play."""
    refuse_memory(agent, "thinking_time times act(key, state)")
    env = game_for(agent, make(env))
    key, times = key_from(seed), list[float]()
    while len(times) <= _DECISIONS:
        key, deal_key = jax.random.split(key)
        state = env.reset(deal_key)
        while not state.terminated:
            key, own_key = jax.block_until_ready(jax.random.split(key))
            free = np.asarray(env.legal_action_mask(state)).sum() > 1
            began = time.process_time()
            action = jax.block_until_ready(agent.act(own_key, state))
            if free:
                times.append(time.process_time() - began)
            state = env.step(state, action)
    return float(np.mean(times[1:]))  # The first decision includes compiling.
