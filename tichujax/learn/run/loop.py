"""The run loop, which is the same for every learner: iterate, log, evaluate and save."""

import contextlib
import dataclasses
import math
import os
import re
import threading
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import jax
import numpy as np

from tichujax.agents import Agent
from tichujax.agents.loading import members_in
from tichujax.agents.policy import NetworkAgent
from tichujax.arena import breakdown
from tichujax.compute import hosts
from tichujax.compute.compiling import jax_defaults
from tichujax.core import Env
from tichujax.learn.evaluation import EVAL_SEED, exploitabilities
from tichujax.learn.learner import POOL, Config, Learner, Metrics, check_unchanged
from tichujax.learn.own_code import CODE_SETTINGS, check_asked
from tichujax.learn.run import reporting
from tichujax.learn.run.folder import Counters, RunFolder, Saver, Start, new_start, restored_start
from tichujax.learn.run.memory import check_data_fits
from tichujax.learn.run.reporting import Display
from tichujax.support import folders, storage
from tichujax.support.errors import TichujaxError, require_extra
from tichujax.support.settings import flag
from tichujax.support.signals import deferred_stops, unwinding_stops

T = TypeVar("T")

_CHECKPOINT_SECONDS = 15.0
_SAVES_APART = 40  # saves are also at least this many times their own duration apart

# A callback gets the agent and metrics after each iteration, and returns true to stop the run.
Callback: TypeAlias = Callable[[NetworkAgent, Metrics], object]


@dataclass(frozen=True)
class Run:
    """A run that has finished, or that its callback has stopped."""

    folder: Path
    config: Config
    metrics: list[Metrics]  # one entry for each iteration
    agent: Agent


@jax_defaults()
def train(
    config: Config,
    out: str | os.PathLike[str] | None = None,
    *,
    overwrite: bool = False,
    quiet: bool = False,
    tensorboard: bool = False,
    on_metrics: Callable[[Metrics], None] | None = None,
    callback: Callback | None = None,
) -> Run:
    """Train a new agent, in the folder `out` or else in a new one under `runs/`.

    After each iteration, `on_metrics(metrics)` and `callback(agent, metrics)` are called. If the
    callback returns true, the run is saved and stops there.
    """
    display = Display(quiet or not hosts.leads())
    with unwinding_stops(), contextlib.ExitStack() as held:
        with hosts.together():
            if tensorboard:
                require_extra("tensorboard", "tensorboardX")
            given = storage.folder_for_results(out) if hosts.leads() else None
            if given:
                RunFolder(given).check_free(overwrite)
                _check_inputs_survive(config, given)
            config = config.sized().settled()
            learner = _learner(config, display)
            _check_processes_agree(learner)
            if hosts.leads():
                name = f"{config.name}-{config.settings()['game']}"  # A game's options have a ":".
                given = held.enter_context(folders.claimed(given, re.sub(r"\W+", "-", name)))
                RunFolder(given).check_free(overwrite)
            folder = RunFolder(Path(hosts.exchange(str(given))[0]))
        loop = Loop(learner, folder, display, [on_metrics], callback)
        return loop.run(partial(new_start, learner, folder), tensorboard)


@jax_defaults()
def resume(
    folder: str | os.PathLike[str],
    *,
    quiet: bool = False,
    tensorboard: bool = False,
    on_metrics: Callable[[Metrics], None] | None = None,
    callback: Callback | None = None,
    game: Env | None = None,
    **changes: Any,
) -> Run:
    """Continue a run from its checkpoint. Only its length may change, as in `total_steps=...`.

    `game` is the `Env` of a run whose game is not registered. A stored name is never imported, so
    your own code must be given again under its setting's name, as in `reward=...`.
    """
    saved, display = RunFolder(storage.named_folder(folder)), Display(quiet or not hosts.leads())
    with unwinding_stops(), contextlib.ExitStack() as held:
        with hosts.together():
            if tensorboard:
                require_extra("tensorboard", "tensorboardX")
            config = saved.read_config(game=game)
            length = getattr(config, config.length_setting)
            config = _changed(config, saved, changes)
            if hosts.leads():
                held.enter_context(folders.claimed(saved.path))
            restores = saved.checkpoint_file.exists()
            if saved.weights_file.exists() and not restores:
                raise TichujaxError(
                    f"{saved.path} has weights but no checkpoint; start a new run from them "
                    "with --init"
                )
            learner = _learner(config, display)
            shortened = restores and getattr(config, config.length_setting) < length
            if shortened and (done := saved.read_checkpoint()[1].steps) > learner.total_steps:
                raise TichujaxError(f"{saved.path} is already past that length, at {done:,} steps")
            _check_processes_agree(learner)
        start = partial(restored_start if restores else new_start, learner, saved)
        return Loop(learner, saved, display, [on_metrics], callback).run(start, tensorboard)


@dataclass
class Loop:
    """One process's part in a run, from its start or its checkpoint to its last save.

    The `carry`, the `counters` and the `history` of metrics are set once the start is loaded.
    """

    learner: Learner
    folder: RunFolder
    display: Display
    listeners: list[Callable[[Metrics], None] | None]  # each is given every iteration's metrics
    callback: Callback | None
    callback_stops: bool = False
    resumable: bool = False  # whether the folder has a checkpoint of this run

    def run(self, make_start: Callable[[], Start], tensorboard: bool) -> Run:
        """Train to the end. The folder is not changed until the first iteration has succeeded."""
        learner, folder, display = self.learner, self.folder, self.display
        task = f"training {learner.config.name} for {learner.env.full_id}"
        display.say(f"{task} on {learner.devices}{learner.sizes()}, in {folder.path}")
        display.say(*learner.opening_lines())
        try:
            with display.waiting("compiling"):
                start = self._load(make_start)
                unfinished = self.counters.steps < learner.total_steps
                first = self._iterate(timed=False) if unfinished else None
            bar = display.bar(learner.total_steps, learner.env.decimals)
            with deferred_stops() as interrupted, bar, contextlib.ExitStack() as held:
                self._first_save(start)
                del start  # it holds a copy of the carry
                if tensorboard and hosts.leads():
                    board = reporting.board(folder.board_folder, self.history)
                    self.listeners.insert(0, held.enter_context(board))
                if first:
                    self._report(first)
                self._train(interrupted)
        except KeyboardInterrupt:
            advice = f"go on with --resume --out {folder.path}"
            display.say(f"stopped; {advice if self.resumable else 'nothing was written'}")
            raise
        lines = learner.closing_lines(self.history[-1]) if self.history else []
        display.say(*lines, f"saved {folder.weights_file}")
        return Run(folder.path, learner.config, self.history, self._agent())

    def _load(self, make_start: Callable[[], Start]) -> Start:
        with hosts.together():
            start = make_start()
        if len(set(hosts.exchange(start.counters.iteration))) > 1:
            raise TichujaxError(f"the processes find different checkpoints in {self.folder.path}")
        self.carry, self.counters, self.history, is_new = start
        self.resumable = not is_new
        if is_new and self.learner.config.init is not None:
            self.display.say(*self.learner.config.transfer().report)
        return start

    def _first_save(self, start: Start) -> None:
        log = reporting.Log(self.folder.metrics_file, self.history)
        self.saver = Saver(self.learner, self.folder, log, self.display.warn)
        with hosts.together():
            if hosts.leads():
                self.saver.first_save(start)
        self.resumable = True

    def _save(self, is_last: bool) -> None:
        carry = hosts.gathered(self.carry)
        with hosts.together():
            if hosts.leads():
                self.saver.save(carry, self.counters, is_last)

    def _train(self, interrupted: threading.Event) -> None:
        """Iterate until the run is over or any process wants to stop, saving now and then."""
        due, stop = time.monotonic() + _CHECKPOINT_SECONDS, False
        self.display.update(self.history)
        enough = any(hosts.exchange(self.callback_stops))
        while self.counters.steps < self.learner.total_steps and not (stop or enough):
            self._report(self._iterate(timed=True))
            self.display.update(self.history)
            now = time.monotonic()
            reasons = interrupted.is_set(), self.callback_stops, now > due
            stop, enough, save = np.any(hosts.exchange(reasons), axis=0)
            if save:
                self._save(is_last=False)
                due = now + max(_CHECKPOINT_SECONDS, _SAVES_APART * (time.monotonic() - now))
        self._save(is_last=True)
        if stop or interrupted.is_set():
            raise KeyboardInterrupt

    def _iterate(self, timed: bool) -> Metrics:
        """Run one iteration, and return its metrics. The first compiles, so it is not timed."""
        before, total, evals = self.counters, self.learner.total_steps, self.learner.config.evals
        began = time.perf_counter()
        carry, raw = self.learner.iterate(self.carry, before.iteration, before.steps / total)
        learned = jax.tree.map(lambda value: value.item(), hosts.gathered(raw))
        seconds = time.perf_counter() - began
        steps = int(learned.pop("steps"))
        for name, value in learned.items():
            if isinstance(value, float) and not math.isfinite(value):
                raise self._diverged(f"{name} is {value}")
        agent = jax.device_get(self.learner.agent(carry))
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(agent)):
            raise self._diverged("the weights are not finite")

        self.carry, spent = carry, before.seconds + seconds * timed
        self.counters = Counters(before.iteration + 1, before.steps + steps, spent)
        metrics = dataclasses.asdict(self.counters) | learned
        metrics["steps_per_second"] = round(steps / seconds) if timed else None
        due = [min(at.steps, total) * evals // total for at in (before, self.counters)]
        if evals and (due[0] < due[1] or not before.iteration):
            metrics |= self._evaluate()
        elif self.counters.steps >= total:
            metrics |= self.learner.validation_metrics(self.carry)
        return metrics

    def _report(self, metrics: Metrics) -> None:
        self.saver.log.add(metrics)
        for listener in filter(None, self.listeners):
            listener(metrics)
        if self.callback:
            self.callback_stops = bool(self.callback(self._agent(), metrics))

    def _diverged(self, cause: str) -> TichujaxError:
        advice = "Start again with a lower --learning-rate"
        if self.resumable:  # resuming would diverge again
            advice = (
                "The last sound weights are kept: start a new run from them, with "
                f"--init {self.folder.path}, another --out and a lower --learning-rate"
            )
        number = self.counters.iteration + 1
        return TichujaxError(f"training diverged in iteration {number}: {cause}. {advice}")

    def _evaluate(self) -> Metrics:
        learner = self.learner
        name, *sides = learner.pairing(self.carry)
        first, second = _unsharded(sides)
        found = breakdown(learner.env, first, second, learner.config.eval_deals, EVAL_SEED)
        interval = found.result.ci95 if math.isfinite(found.result.ci95) else None
        scores: Metrics = {f"vs_{name}": found.result.mean, f"vs_{name}_ci95": interval}
        if found.members:
            scores["members"] = {label: result.mean for label, result in found.members.items()}
        return scores | exploitabilities(self._agent()) | learner.validation_metrics(self.carry)

    def _agent(self) -> NetworkAgent:
        return _unsharded(self.learner.agent(self.carry))


def _unsharded(tree: T) -> T:
    """Copy arrays from the learner's devices to the default device, by way of the host."""
    return jax.device_put(jax.device_get(tree))


# The checks before the loop


def _changed(saved: Config, folder: RunFolder, changes: dict[str, Any]) -> Config:
    """Return the stored config with a new length, and the user's code under the stored names."""
    if unknown := changes.keys() - {saved.length_setting, *CODE_SETTINGS}:
        raise TichujaxError(f"only {saved.length_setting} can change, not {unknown.pop()}")
    stored, given = saved.settings(), {name: x for name, x in changes.items() if x is not None}
    if unknown := given.keys() - stored.keys():
        raise TichujaxError(f"{saved.name} has no {unknown.pop()}")
    config = dataclasses.replace(saved, **given)
    check_unchanged(saved, config, folder.path)
    check_asked(stored, folder.config_file, [*given, "init"])  # the checkpoint replaces `init`
    return config


def _check_inputs_survive(config: Config, out: Path) -> None:
    """Refuse to write a run into the folder from which it reads an agent."""
    for name in ("init", "opponent", "partner", "agent"):
        given = config.settings().get(name) or ""
        members = {member for _, member in members_in(given)}
        for source in {given, *members, *(x.partition("+")[0] for x in members)} - {""}:
            path = storage.expanded(source).resolve()
            folder = path if path.is_dir() else path.parent
            if path.exists() and folder in (out.resolve(), out.resolve() / POOL):
                raise TichujaxError(
                    f"--out would replace the weights that {flag(name)} reads from {path}"
                )


def _check_processes_agree(learner: Learner) -> None:
    """Refuse processes whose settings or data differ, since they would hang or train nonsense."""
    own = learner.config.settings() | {"data": learner.fingerprint}
    first, *others = hosts.exchange({name: zlib.crc32(repr(own[name]).encode()) for name in own})
    for name in first:
        if any(other.get(name) != first[name] for other in others):
            raise TichujaxError(f"the processes differ in {flag(name)}; start them all alike")


def _learner(config: Config, display: Display) -> Learner:
    check_data_fits(config)
    with display.waiting(config.preparation) if config.preparation else contextlib.nullcontext():
        return config.learner()
