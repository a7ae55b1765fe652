"""`tichujax bench --suite`: all timings of a machine in one file, within a time limit."""

import contextlib
import hashlib
import itertools
import json
import os
import pkgutil
import platform
import random
import tempfile
import time
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import psutil
from jax import Array

from tichujax import catalog
from tichujax.arena.timing import fresh, speed
from tichujax.arena.timing.speed import BatchSpeed, repeat_for
from tichujax.compute.compiling import key_from
from tichujax.compute.devices import Devices, cores
from tichujax.compute.ops import on_cpu
from tichujax.compute.resources import device_room, host_room
from tichujax.core import Env, State, VectorEnv
from tichujax.support import storage
from tichujax.support.errors import TichujaxError

FORMAT, VERSION = "tichujax benchmark suite", 1
BRIDGE = "pgx bridge_bidding"

_PACKAGES = ("jax", "jaxlib", "flax", "pettingzoo", "pgx", "open_spiel")
_MAX_BATCH_SECONDS = 20
_SIZES_BEFORE_LEARNERS = 2
_LATE = "ran out of time"


class _Job(NamedTuple):
    section: str
    row: dict[str, Any]
    task: tuple[Any, ...]  # the arguments of a `fresh.Process`


class Suite:
    """The suite measures the most important figures first, and saves its report after each."""

    def __init__(
        self, out: Path, seconds: float, minutes: float, announce: Callable[[str], None]
    ) -> None:
        self.announce = announce
        self.out, self.seconds, self.deadline = out, seconds, time.monotonic() + 60 * minutes
        self.report: dict[str, Any] = {
            "format": FORMAT,
            "format_version": VERSION,
            "machine": {"system": platform.platform(), "cores": os.cpu_count()},
            "versions": speed.versions_of(*_PACKAGES),
            "finished": False,
            **{section: [] for section in ("checks", "batches", "python", "learners")},
        }

    def run(self, games: Sequence[Env], sizes: Sequence[int], learners: Sequence[str]) -> None:
        """Measure all that fits into the time limit. The learners are timed on the first game."""
        self._save()
        first, name, at_once = games[0], games[0].full_id, 1
        jobs = [_Job("checks", {"game": game.full_id}, (check, game)) for game in games]
        jobs += self._batches(games, sizes[:1])
        if find_spec("pettingzoo"):
            jobs.append(_Job("python", {"game": name}, (time_python, first, self.seconds)))
        jobs += self._batches(games, sizes[1:_SIZES_BEFORE_LEARNERS])
        for learner in learners:
            task = time_learner, first, learner, sizes[0], self.seconds
            jobs.append(_Job("learners", {"learner": learner, "game": name}, task))
        jobs += self._batches(games, sizes[_SIZES_BEFORE_LEARNERS:])
        with contextlib.suppress(TichujaxError):  # The jobs' rows will give the cause.
            at_once = fresh.call(room_for_processes, first, timeout=self._time_left())
        for start in range(0, len(jobs), at_once):
            self._measure(jobs[start : start + at_once])
        self.report["finished"] = True
        self._save()

    def _batches(self, games: Sequence[Env], sizes: Sequence[int]) -> list[_Job]:
        timers: dict[str, Any] = {game.full_id: (speed.time_batch, game) for game in games}
        if find_spec("pgx"):
            timers[BRIDGE] = time_bridge, games[0]
        return [
            _Job("batches", {"game": name, "batch_size": size}, (*task, size, self.seconds))
            for size in sizes
            for name, task in timers.items()
        ]

    def _measure(self, jobs: Sequence[_Job]) -> None:
        """Compile the jobs in parallel processes, and then time them one after the other."""
        settings = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"} if len(jobs) > 1 else {}
        with contextlib.ExitStack() as stack:
            processes = {}
            for number, job in enumerate(jobs):
                self.announce(f"{job.section}: {', '.join(map(str, job.row.values()))} ...")
                if not self._reason_to_skip(job):
                    processes[number] = fresh.Process(*job.task, settings=settings)
                    stack.callback(processes[number].close)
            last_start = self.deadline - len(jobs) * self.seconds
            for number, process in list(processes.items()):
                if not process.is_ready_by(last_start):
                    processes.pop(number).close()
            for number, job in enumerate(jobs):
                self.report[job.section].append(job.row | self._result(job, processes.get(number)))
                self._save()

    def _result(self, job: _Job, process: fresh.Process | None) -> dict[str, Any]:
        if (reason := self._reason_to_skip(job)) or process is None:
            return {"missing": reason or _LATE}
        try:
            found = process.result(self._time_left())
        except TichujaxError as error:
            return {"missing": str(error)}
        return BatchSpeed(*found)._asdict() if job.section == "batches" else found

    def _reason_to_skip(self, job: _Job) -> str | None:
        """Return why the job should be skipped, given the results so far, or None to run it."""
        smaller = [row for row in self.report["batches"] if row["game"] == job.row["game"]]
        if job.section == "batches" and smaller:
            if "missing" in smaller[-1]:
                return "skipped, like a smaller batch"
            steps = speed.LEAST_STEPS * job.row["batch_size"]
            if steps > _MAX_BATCH_SECONDS * smaller[-1]["steps_per_second"]:
                return "skipped, as it would take too long"
        return None if self._time_left() else _LATE

    def _time_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0)

    def _save(self) -> None:
        storage.write_whole(self.out, (json.dumps(self.report, indent=2) + "\n").encode())


def summary(report: dict[str, Any]) -> list[str]:
    """Return a line of text for each measurement in the report."""
    verdicts = {True: "the same games as the CPU", False: "OTHER GAMES THAN THE CPU"}
    lines = []
    for section in ("checks", "batches", "python", "learners"):
        for row in report[section]:
            if "missing" in row:
                result = row["missing"]
            elif section == "checks":
                result = verdicts.get(row["same_as_cpu"], "there is only the CPU")
            elif section == "python":
                result = f"{row['steps_per_cpu_second']:,.0f} steps/CPU-second"
                if peer := row.get("peer_steps_per_cpu_second"):
                    result += f", and {peer:,.0f} in OpenSpiel's {row['peer']}"
            else:
                result = f"{row['steps_per_second']:,.0f} steps/second on {row['device']}"
            how = f"batch {row['batch_size']:,}" if section == "batches" else row.get("learner")
            how = how or {"checks": "checked", "python": "from Python"}[section]
            lines.append(f"{row['game']}, {how}: {result}")
    return lines


_CHECKED_GAMES, _CHECKED_STEPS = 32, 400
_TURNS = 10  # We and OpenSpiel alternate so often, so that both meet the same load.
_BRIDGE_DEALS = 1024
_BYTES_A_PROCESS = 3 * 2**30


def room_for_processes(_: Env) -> int:
    """Return how many processes may compile at once: one on a CPU, where compiling is timed too."""
    if on_cpu():
        return 1
    memory = int(min(psutil.virtual_memory().available, host_room(), device_room()))
    return max(min(cores(), memory // _BYTES_A_PROCESS), 1)


def check(env: Env) -> dict[str, Any]:
    """Check that the accelerator plays the same games as the CPU. On a CPU the verdict is None."""
    found = fingerprint(env)
    if found["platform"] == "cpu":
        return found | {"same_as_cpu": None}
    cpu = fresh.call(fingerprint, env, settings={"JAX_PLATFORMS": "cpu"})
    return found | {"same_as_cpu": found["sha256"] == cpu["sha256"]}


def fingerprint(env: Env) -> dict[str, str]:
    """Return a hash of all observations, actions and rewards in some games, and the device used."""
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
    """Time a learner's updates at its default settings, without evaluating or saving the agent."""
    sizes = {"games": max(num_envs // 8, 8)} if name == "bc" else {"num_envs": num_envs}
    config = pkgutil.resolve_name(catalog.LEARNERS[name][0])(game=env, **sizes)
    learner = config.settled().learner()
    began, iterations = time.perf_counter(), itertools.count()
    # A run also starts from NumPy arrays, since weak types would make the iteration compile twice.
    carry = jax.device_get(learner.start(None, learner.architecture))

    def iterate() -> int:
        nonlocal carry
        carry, metrics = jax.block_until_ready(learner.iterate(carry, next(iterations), 0.5))
        return int(metrics["steps"])

    iterate()
    start_seconds = time.perf_counter() - began
    fresh.wait_for_turn()
    steps, wall, cpu = repeat_for(seconds, iterate)
    return sizes | {
        "steps_per_second": steps / wall,
        "steps_per_cpu_second": steps / cpu,
        "start_seconds": start_seconds,  # This covers compiling and the first iteration.
        "peak_memory_mb": speed.peak_memory_mb(),
        "device": str(learner.devices),
    }


def time_python(env: Env, seconds: float) -> dict[str, Any]:
    """Time random play in a single game through PettingZoo, and through OpenSpiel."""
    began = time.perf_counter()
    players = {"steps_per_cpu_second": _pettingzoo_game(env)}
    report: dict[str, Any] = {"compile_seconds": time.perf_counter() - began}
    if env.spec.peer and find_spec("pyspiel"):
        players["peer_steps_per_cpu_second"] = _open_spiel_game(env.spec.peer)
        report["peer"] = env.spec.peer
    fresh.wait_for_turn()
    turns = [[repeat_for(seconds / _TURNS, x) for x in players.values()] for _ in range(_TURNS)]
    steps, _, cpu = np.sum(turns, 0).T
    return report | dict(zip(players, (steps / cpu).tolist(), strict=True))


def _pettingzoo_game(env: Env) -> Callable[[], int]:
    pettingzoo_env = pkgutil.resolve_name(catalog.PETTINGZOO_ADAPTER)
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
    """Time pgx's bridge bidding in the same loop that times our games."""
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

    return speed.time_loop(devices, batch_size, start, step, seconds)


def _bridge_table() -> np.ndarray:
    """Return random deals with no tricks taken, since pgx's own table of results is a download."""
    owners = np.tile(np.arange(52) % 4, (_BRIDGE_DEALS, 1))
    by_suit = np.random.default_rng(0).permuted(owners, axis=1).reshape(-1, 4, 13)
    deals = by_suit @ 4 ** np.arange(13)
    return np.stack([deals, 0 * deals]).astype(np.int32)
