"""The run loop: iterate, log, measure and save, whatever the learner."""

import contextlib
import dataclasses
import math
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np

from tichujax.agents import Agent, load_agent
from tichujax.agents.networks.contract import Network, blueprint_of
from tichujax.agents.policy import NetworkAgent
from tichujax.agents.weights import blueprint_in, notes_on, write_weights
from tichujax.arena import evaluate
from tichujax.compute import hosts
from tichujax.learn.learner import Config, Learner, Metrics
from tichujax.learn.run import board
from tichujax.learn.run.curve import draw_curve, draw_events
from tichujax.learn.run.display import Display
from tichujax.learn.run.folder import Position, RunFolder
from tichujax.support import storage
from tichujax.support.errors import TichujaxError
from tichujax.support.signals import on_stop

_CHECKPOINT_SECONDS = 15.0  # or longer, if saving would take more than a fortieth of the time
_PROGRESS_DEALS = 2**32 - 1  # the seed of a run's own measurements; `eval` deals others


@dataclass(frozen=True)
class Run:
    """A finished run."""

    folder: Path
    config: Config
    metrics: list[Metrics]  # one entry for each iteration
    agent: Agent


class Loop:
    def __init__(
        self,
        learner: Learner,
        folder: RunFolder,
        display: Display,
        on_metrics: Callable[[Metrics], None] | None,
    ) -> None:
        self.learner, self.config, self.env = learner, learner.config, learner.env
        self.folder, self.display, self.on_metrics = folder, display, on_metrics
        self.position = Position()
        self.history: list[Metrics] = []
        self.carry: Any = None
        self.board: board.Board | None = None

    def run(self, network: Network | None, restores: bool, tensorboard: bool) -> Run:
        learner, folder, display = self.learner, self.folder, self.display
        task = f"training {self.config.name} for {self.env.full_id}"
        display.say(f"{task} on {learner.devices}, in {folder.path}")
        display.say(*learner.remarks(None))
        try:
            with display.waiting("compiling"):
                with hosts.together():
                    self._load(network, restores)
                if tensorboard and hosts.leads():
                    self.board = board.Board(folder.board_folder, self.history)
                if self.position.steps < learner.total_steps:
                    self._iterate(timed=False)
            bar = display.bar(learner.total_steps, self.env.decimals)
            with _deferred_interrupts() as interrupted, bar:
                self._train(interrupted)
        except KeyboardInterrupt:
            display.say(f"stopped; go on with --resume --out {folder.path}")
            raise
        finally:
            if self.board:
                self.board.close()
        display.say(*learner.remarks(self.history[-1]), f"saved {folder.weights_file}")
        return Run(folder.path, self.config, self.history, self._agent())

    def _load(self, network: Network | None, restores: bool) -> None:
        """The first carry, or the checkpoint's."""
        if restores:
            arrays, self.position, notes = self.folder.read_checkpoint()
            if (found := notes["game_version"]) != self.env.version:
                raise TichujaxError(
                    f"{self.folder.path} was trained on version {found} of {self.env.id}, "
                    f"but this is version {self.env.version}"
                )
            template = jax.eval_shape(lambda: self.learner.start(None, blueprint_in(notes)))
            self.carry = storage.restore(template, arrays, self.folder.checkpoint_file)
            self.folder.write_config(self.config)
        else:
            self.carry = self.learner.start(network, self.learner.blueprint)
            self._checkpoint()
        if len(set(hosts.exchange(self.position.iteration))) > 1:
            raise TichujaxError(f"the processes find different checkpoints in {self.folder.path}")
        self.history = self.folder.rewind_metrics(self.position.iteration)

    def _train(self, interrupted: threading.Event) -> None:
        due, stop = time.monotonic() + _CHECKPOINT_SECONDS, False
        self.display.update(self.history)
        while self.position.steps < self.learner.total_steps and not stop:
            self._iterate(timed=True)
            self.display.update(self.history)
            now = time.monotonic()
            stop, save = np.any(hosts.exchange((interrupted.is_set(), now > due)), axis=0)
            if save:
                self._checkpoint()
                due = now + max(_CHECKPOINT_SECONDS, 40 * (time.monotonic() - now))
        self._checkpoint()
        self._draw()
        if stop or interrupted.is_set():
            raise KeyboardInterrupt

    @hosts.leader_only
    def _draw(self) -> None:
        title = f"{self.config.name} on {self.env.full_id}"
        draw_curve(self.folder.curve_file, self.history, title)
        if self.history[-1].get("events"):
            draw_events(self.folder.events_file, {title: self.history})

    def _iterate(self, timed: bool) -> None:
        """One iteration. The first in a process includes compiling, so it is not timed."""
        before, total = self.position, self.learner.total_steps
        began = time.perf_counter()
        carry, raw = self.learner.iterate(self.carry, before.iteration, before.steps / total)
        learned = jax.tree.map(lambda value: value.item(), jax.device_get(raw))
        seconds = time.perf_counter() - began
        steps = int(learned.pop("steps"))
        for name, value in learned.items():
            if isinstance(value, float) and not math.isfinite(value):
                raise self._diverged(f"{name} is {value}")
        agent = jax.device_get(self.learner.agent(carry))
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(agent)):
            raise self._diverged("the weights are not finite")

        self.carry = carry
        self.position = Position(
            before.iteration + 1, before.steps + steps, before.seconds + seconds * timed
        )
        metrics = dataclasses.asdict(self.position) | learned
        metrics["steps_per_second"] = round(steps / seconds) if timed else None
        due = [min(at.steps, total) * self.config.evals // total for at in (before, self.position)]
        if self.config.evals and (due[0] < due[1] or not before.iteration):
            metrics |= self._measure()
        elif self.position.steps >= total:
            metrics |= self.learner.examine(self.carry)
        self.history.append(metrics)
        self.folder.append_metrics(metrics)
        if self.board:
            self.board.add(metrics)
        if self.on_metrics:
            self.on_metrics(metrics)

    def _diverged(self, cause: str) -> TichujaxError:
        return TichujaxError(
            f"training diverged in iteration {self.position.iteration + 1}: {cause}; "
            "the last sound checkpoint is kept. Try a lower --learning-rate"
        )

    def _measure(self) -> Metrics:
        name = "rule" if self.env.supplies("rule_action") else "random"
        other = load_agent(name, self.env)
        result = evaluate(self.env, self._agent(), other, self.config.eval_deals, _PROGRESS_DEALS)
        interval = result.ci95 if math.isfinite(result.ci95) else None
        scores = {f"vs_{name}": result.mean, f"vs_{name}_ci95": interval}
        return scores | self.learner.examine(self.carry)

    def _agent(self) -> NetworkAgent:
        # By way of the host, so that it is no longer tied to the learner's devices.
        return jax.device_put(jax.device_get(self.learner.agent(self.carry)))

    def _checkpoint(self) -> None:
        carry = hosts.gathered(self.carry)
        agent = self.learner.agent(carry)
        notes = {"game_version": self.env.version} | notes_on(blueprint_of(agent.network))
        self.folder.write_checkpoint(carry, self.position, notes)
        hosts.leader_only(write_weights)(self.folder.weights_file, agent)


@contextlib.contextmanager
def _deferred_interrupts() -> Iterator[threading.Event]:
    """Ctrl-C or SIGTERM lets the iteration finish and be saved. A second one stops at once."""
    interrupted = threading.Event()

    def handle(*_: Any) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()

    with on_stop(handle):
        yield interrupted
