"""Starting a run and going on with one: all that is checked before the loop."""

import contextlib
import dataclasses
import os
import zlib
from collections.abc import Callable
from typing import Any

from tichujax.compute import hosts
from tichujax.core import Env
from tichujax.learn.learner import Config, Learner, Metrics
from tichujax.learn.run import board
from tichujax.learn.run.display import Display
from tichujax.learn.run.folder import RunFolder
from tichujax.learn.run.loop import Loop, Run
from tichujax.support import storage
from tichujax.support.errors import TichujaxError
from tichujax.support.settings import flag


def train(
    config: Config,
    out: str | os.PathLike[str] | None = None,
    *,
    overwrite: bool = False,
    quiet: bool = False,
    tensorboard: bool = False,
    on_metrics: Callable[[Metrics], None] | None = None,
) -> Run:
    """Train from the start, into the folder `out` or else a new one under `runs/`."""
    display = Display(quiet or not hosts.leads())
    with contextlib.ExitStack() as held:
        with hosts.together():
            if tensorboard:
                board.check_installed()
            given = None if out is None else RunFolder(storage.expanded(out))
            if given:
                given.check_free(overwrite)
            config = config.settled()
            learner = _learner(config, display)
            network = learner.initial_network()
            _check_alike(learner)
            folder = given or RunFolder.claim_new(config)
            init = storage.expanded(config.init).resolve() if config.init else None
            if init and folder.path.resolve() in (init, init.parent):
                raise TichujaxError(
                    f"--out would replace the weights that --init reads from {init}"
                )
            held.enter_context(folder.locked())
            folder.check_free(overwrite)
            folder.clear()
            folder.write_config(config)
        return Loop(learner, folder, display, on_metrics).run(network, False, tensorboard)


def resume(
    folder: str | os.PathLike[str],
    *,
    quiet: bool = False,
    tensorboard: bool = False,
    on_metrics: Callable[[Metrics], None] | None = None,
    game: Env | None = None,
    **longer: int,
) -> Run:
    """Go on from a run's checkpoint. Only its length may change, as in `total_steps=...`.

    `game` is the `Env` of a run whose game is not registered.
    """
    saved, display = RunFolder(storage.expanded(folder)), Display(quiet or not hosts.leads())
    with contextlib.ExitStack() as held:
        with hosts.together():
            if tensorboard:
                board.check_installed()
            config = saved.read_config(_concrete(Config), game)
            if unknown := set(longer) - {config.length_setting}:
                raise TichujaxError(f"only {config.length_setting} can change, not {unknown.pop()}")
            length = getattr(config, config.length_setting)
            config = dataclasses.replace(config, **longer)  # type: ignore[arg-type]
            held.enter_context(saved.locked())
            restores = saved.checkpoint_file.exists()
            if saved.weights_file.exists() and not restores:
                raise TichujaxError(
                    f"{saved.path} has weights but no checkpoint; start a new run from them "
                    "with --init"
                )
            learner = _learner(config, display)
            shortened = getattr(config, config.length_setting) < length
            if shortened and (done := saved.steps_done()) > learner.total_steps:
                raise TichujaxError(f"{saved.path} is already past that length, at {done:,} steps")
            network = None if restores else learner.initial_network()
            _check_alike(learner)
        return Loop(learner, saved, display, on_metrics).run(network, restores, tensorboard)


def _check_alike(learner: Learner) -> None:
    """Processes that differ would wait for each other for ever, or train nonsense."""
    own = learner.config.settings() | {"data": learner.fingerprint}
    first, *others = hosts.exchange({name: zlib.crc32(repr(own[name]).encode()) for name in own})
    for name in first:
        if any(other.get(name) != first[name] for other in others):
            raise TichujaxError(f"the processes differ in {flag(name)}; start them all alike")


def _learner(config: Config, display: Display) -> Learner:
    with display.waiting(config.preparation) if config.preparation else contextlib.nullcontext():
        return config.learner()


def _concrete(kind: Any) -> list[type[Config]]:
    own = [kind] if "name" in vars(kind) else []
    return own + [found for child in kind.__subclasses__() for found in _concrete(child)]
