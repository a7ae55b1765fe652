"""What `tichujax bench --suite` measures besides batches of our games. Each runs in a process."""

import hashlib
import random
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import psutil
from jax import Array

from tichujax.arena.timing import fresh
from tichujax.arena.timing.speed import BatchSpeed, cpu_seconds_since, peak_memory_mb, time_loop
from tichujax.compute.compiling import key_from
from tichujax.compute.devices import Devices, cores
from tichujax.compute.ops import on_cpu
from tichujax.compute.resources import device_room, host_room
from tichujax.core import Env, State, VectorEnv

_CHECKED_GAMES, _CHECKED_STEPS = 32, 400
_TURNS = 10  # that we and the peer take, so that both meet the same load on the machine
_BRIDGE_DEALS = 1024
_BYTES_A_PROCESS = 3 * 2**30


def room_for_processes(_: Env) -> int:
    """How many may compile side by side. On a CPU, one: its compile times are figures too."""
    if on_cpu():
        return 1
    memory = int(min(psutil.virtual_memory().available, host_room(), device_room()))
    return max(min(cores(), memory // _BYTES_A_PROCESS), 1)


def check(env: Env) -> dict[str, Any]:
    """Whether the device plays the CPU's games. On a CPU there is nothing to compare."""
    found = fingerprint(env)
    if found["platform"] == "cpu":
        return found | {"same_as_cpu": None}
    cpu = fresh.call(fingerprint, env, settings={"JAX_PLATFORMS": "cpu"})
    return found | {"same_as_cpu": found["sha256"] == cpu["sha256"]}


def fingerprint(env: Env) -> dict[str, str]:
    """A hash of all that is seen in some random games, and where they were played."""
    games = VectorEnv(env, _CHECKED_GAMES)

    def step(state: State, key: Array) -> tuple[State, Any]:
        keys = jax.random.split(key, _CHECKED_GAMES + 1)
        actions = jax.vmap(env.random_action)(keys[1:], state)
        after, last = games.step(keys[0], state, actions)
        seen = games.observe(state), games.legal_action_mask(state)
        return after, (*seen, actions, last.rewards, last.terminated)

    def play(keys: Array) -> Any:
        return jax.lax.scan(step, games.reset(keys[0]), keys[1:])[1]

    played = jax.device_get(jax.jit(play)(jax.random.split(key_from(0), _CHECKED_STEPS + 1)))
    digest = hashlib.sha256(b"".join((part + 0).tobytes() for part in played))  # -0.0 + 0 is 0.0
    device = jax.devices()[0]
    return {"sha256": digest.hexdigest(), "platform": device.platform, "device": device.device_kind}


def time_learner(env: Env, name: str, num_envs: int, seconds: float) -> dict[str, Any]:
    """With its default settings, and without measuring or saving the agent."""
    from tichujax import learn

    sizes = {"games": max(num_envs // 8, 8)} if name == "bc" else {"num_envs": num_envs}
    learner = getattr(learn, f"{name.upper()}Config")(game=env, **sizes).learner()

    def iterate(carry: Any, iteration: int) -> tuple[Any, int]:
        carry, metrics = jax.block_until_ready(learner.iterate(carry, iteration, 0.5))
        return carry, int(metrics["steps"])

    began = time.perf_counter()
    # By way of NumPy, as in a run: weakly typed arrays would have the iteration compiled again.
    carry, _ = iterate(jax.device_get(learner.start(None, learner.blueprint)), 0)
    start_seconds, iteration, steps = time.perf_counter() - began, 0, 0
    fresh.wait_for_turn()
    began, cpu_began = time.perf_counter(), time.process_time()
    while not iteration or time.perf_counter() - began < seconds:
        carry, more = iterate(carry, iteration := iteration + 1)
        steps += more
    return sizes | {
        "steps_per_second": steps / (time.perf_counter() - began),
        "steps_per_cpu_second": steps / cpu_seconds_since(cpu_began),
        "start_seconds": start_seconds,  # compiling, and the first iteration
        "peak_memory_mb": peak_memory_mb(),
        "device": str(learner.devices),
    }


def time_python(env: Env, seconds: float) -> dict[str, Any]:
    """Random play in one game through PettingZoo, and through OpenSpiel's `rl_environment`."""
    began = time.perf_counter()
    players = {"steps_per_cpu_second": _pettingzoo_game(env)}
    report: dict[str, Any] = {"compile_seconds": time.perf_counter() - began}
    if env.spec.peer and find_spec("pyspiel"):
        players["peer_steps_per_cpu_second"] = _open_spiel_game(env.spec.peer)
        report["peer"] = env.spec.peer
    fresh.wait_for_turn()
    steps, spent = dict.fromkeys(players, 0), dict.fromkeys(players, 0.0)
    for name in list(players) * _TURNS:
        cpu_began = time.process_time()
        while time.process_time() - cpu_began <= seconds / _TURNS:
            steps[name] += players[name]()
        spent[name] += cpu_seconds_since(cpu_began)
    return report | {name: steps[name] / spent[name] for name in players}


def _pettingzoo_game(env: Env) -> Callable[[], int]:
    from tichujax.adapters import pettingzoo_env

    table, choose = pettingzoo_env(env), random.Random(0).choice
    table.reset(seed=0)

    def play() -> int:
        table.reset()
        steps = 0
        for _ in table.agent_iter():
            seen, _, over, _, _ = table.last()
            table.step(None if over else choose(seen["action_mask"].view(bool).nonzero()[0]))
            steps += not over
        return steps

    return play


def _open_spiel_game(name: str) -> Callable[[], int]:
    from open_spiel.python import rl_environment

    table, choose = rl_environment.Environment(name), random.Random(0).choice

    def play() -> int:
        now, steps = table.reset(), 0
        while not now.last():
            seen, steps = now.observations, steps + 1
            now = table.step([choose(seen["legal_actions"][seen["current_player"]])])
        return steps

    return play


def time_bridge(_: Env, batch_size: int, seconds: float) -> BatchSpeed:
    """pgx's bridge bidding, in the loop that times our games."""
    from pgx.bridge_bidding import BridgeBidding
    from pgx.experimental import act_randomly, auto_reset

    with tempfile.TemporaryDirectory() as folder:
        np.save(table := Path(folder, "deals.npy"), _bridge_table())
        bridge = BridgeBidding(str(table))
    devices = Devices(batch_size)
    share, move = batch_size // devices.count, jax.vmap(auto_reset(bridge.step, bridge.init))

    def step(key: Array, state: Any) -> tuple[Any, Array]:
        keys = jax.random.split(key, share + 1)
        state = move(state, act_randomly(keys[0], state.legal_action_mask), keys[1:])
        return state, state.terminated

    def start(key: Array) -> Any:
        return jax.tree.map(jnp.asarray, jax.vmap(bridge.init)(jax.random.split(key, share)))

    return time_loop(devices, batch_size, start, step, seconds)


def _bridge_table() -> np.ndarray:
    """Random deals in which no one takes a trick. pgx's own table of results is a download."""
    owners = np.tile(np.arange(52) % 4, (_BRIDGE_DEALS, 1))
    by_suit = np.random.default_rng(0).permuted(owners, axis=1).reshape(-1, 4, 13)
    deals = by_suit @ 4 ** np.arange(13)
    return np.stack([deals, 0 * deals]).astype(np.int32)
