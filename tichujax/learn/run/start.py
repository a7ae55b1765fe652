"""Starting a run and going on with one: all that is checked before the loop."""

import contextlib
import dataclasses
import os
import re
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from tichujax.agents import Agent
from tichujax.compute import hosts
from tichujax.compute.compiling import usual_settings
from tichujax.core import Env
from tichujax.learn.learner import Config, Learner, Metrics, check_unchanged
from tichujax.learn.own_code import check_asked
from tichujax.learn.rewards import Reward
from tichujax.learn.run import board
from tichujax.learn.run.display import Display
from tichujax.learn.run.folder import RunFolder
from tichujax.learn.run.loop import Callback, Loop, Run
from tichujax.learn.run.saving import new_start, restored_start
from tichujax.learn.run.sizes import check_data_fits
from tichujax.support import folders, storage
from tichujax.support.errors import TichujaxError
from tichujax.support.settings import flag
from tichujax.support.signals import unwinding_stops


@usual_settings()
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
    """Train from the start, into the folder `out` or else a new one under `runs/`.

    After each iteration, `callback(agent, metrics)` may return true, to save and stop there.
    """
    display = Display(quiet or not hosts.leads())
    with unwinding_stops(), contextlib.ExitStack() as held:
        with hosts.together():
            if tensorboard:
                board.check_installed()
            given = storage.folder_for_results(out) if hosts.leads() else None
            if given:
                RunFolder(given).check_free(overwrite)
                _check_spares_sources(config, given)
            config = config.settled()
            learner = _learner(config, display)
            _check_alike(learner)
            if hosts.leads():
                given = held.enter_context(folders.claimed(given, _folder_name(config)))
                RunFolder(given).check_free(overwrite)
            folder = RunFolder(Path(hosts.exchange(str(given))[0]))
        loop = Loop(learner, folder, display, on_metrics, callback)
        return loop.run(partial(new_start, learner, folder), tensorboard)


@usual_settings()
def resume(
    folder: str | os.PathLike[str],
    *,
    quiet: bool = False,
    tensorboard: bool = False,
    on_metrics: Callable[[Metrics], None] | None = None,
    callback: Callback | None = None,
    game: Env | None = None,
    opponent: str | Agent | None = None,
    partner: str | Agent | None = None,
    reward: str | Reward | None = None,
    agent: str | None = None,
    compare: Sequence[str] | None = None,
    **longer: int,
) -> Run:
    """Go on from a run's checkpoint. Only its length may change, as in `total_steps=...`.

    `game` is the `Env` of a run whose game is not registered. A stored name is never imported, so
    your own code must be given again: `opponent`, `partner`, `reward`, `agent` or `compare`.
    """
    saved, display = RunFolder(storage.named_folder(folder)), Display(quiet or not hosts.leads())
    with unwinding_stops(), contextlib.ExitStack() as held:
        with hosts.together():
            if tensorboard:
                board.check_installed()
            config = saved.read_config(game=game)
            code = {"opponent": opponent, "partner": partner, "reward": reward}
            config = _with_own_code(config, saved, **code, agent=agent, compare=compare)
            if unknown := set(longer) - {config.length_setting}:
                raise TichujaxError(f"only {config.length_setting} can change, not {unknown.pop()}")
            length = getattr(config, config.length_setting)
            config = dataclasses.replace(config, **longer)  # type: ignore[arg-type]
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
            _check_alike(learner)
        start = partial(restored_start if restores else new_start, learner, saved)
        return Loop(learner, saved, display, on_metrics, callback).run(start, tensorboard)


def _with_own_code(saved: Config, folder: RunFolder, **code: Any) -> Config:
    stored, given = saved.settings(), {name: x for name, x in code.items() if x is not None}
    if unknown := given.keys() - stored.keys():
        raise TichujaxError(f"{saved.name} has no {unknown.pop()}")
    config = dataclasses.replace(saved, **given)
    check_unchanged(saved, config, folder.path)
    check_asked(stored, folder.config_file, [*given, "init"])  # the checkpoint replaces `init`
    return config


def _folder_name(config: Config) -> str:
    return re.sub(r"\W+", "-", f"{config.name}-{config.settings()['game']}")  # options bring ":"


def _check_spares_sources(config: Config, out: Path) -> None:
    for name in ("init", "opponent", "partner", "agent"):
        given = config.settings().get(name) or ""
        for source in {given, given.partition("+")[0]} - {""}:
            path = storage.expanded(source).resolve()
            if path.exists() and out.resolve() == (path if path.is_dir() else path.parent):
                raise TichujaxError(
                    f"--out would replace the weights that {flag(name)} reads from {path}"
                )


def _check_alike(learner: Learner) -> None:
    """Processes that differ would wait for each other for ever, or train nonsense."""
    own = learner.config.settings() | {"data": learner.fingerprint}
    first, *others = hosts.exchange({name: zlib.crc32(repr(own[name]).encode()) for name in own})
    for name in first:
        if any(other.get(name) != first[name] for other in others):
            raise TichujaxError(f"the processes differ in {flag(name)}; start them all alike")


def _learner(config: Config, display: Display) -> Learner:
    check_data_fits(config)
    with display.waiting(config.preparation) if config.preparation else contextlib.nullcontext():
        return config.learner()
