"""`tichujax train LEARNER`: train an agent."""

import pkgutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tichujax import catalog
from tichujax.cli.terminal import choose, read_unchecked, run_guarded, values_of
from tichujax.support.errors import TichujaxError

if TYPE_CHECKING:
    from tichujax.learn.learner import Config


@dataclass(frozen=True, kw_only=True)
class RunFlags:
    """The flags that say where and how a run takes place, and are no part of its config."""

    config: str | None = None
    """Take the settings from a TOML file, a run's folder, or a shipped recipe such as tichu-v4 or
    tichu-gpu-quick. Command-line flags override the file."""
    out: str | None = None
    """The run's folder. By default it is a new one under runs/."""
    resume: bool = False
    """Continue the run in --out, or else the latest one under runs/, with its own settings."""
    overwrite: bool = False
    """Replace a run that is already in --out."""
    tensorboard: bool = False
    """Also write the metrics for TensorBoard, into the run's folder."""
    coordinator: str | None = None
    """The HOST:PORT at which process 0 listens, for training on several hosts."""
    num_processes: int = 1
    """How many processes train as one. Start each with the same flags, but for --process-id."""
    process_id: int = 0
    """This process's number, from 0."""


def main(argv: Sequence[str]) -> None:
    learners = {name: about for name, (_, about) in catalog.LEARNERS.items()}
    name, rest = choose(learners, argv, "train", "Train an agent. Each learner has its own --help.")
    _train(pkgutil.resolve_name(catalog.LEARNERS[name][0]), rest)


def run_script(kind: "type[Config]") -> None:
    """Train with this process's flags as the fields of `kind`, and print an error as one line."""
    run_guarded(lambda: _train(kind, sys.argv[1:]))


def _train(kind: "type[Config]", argv: list[str]) -> None:
    # These load JAX, which `tichujax train --help` does without.
    from tichujax import learn
    from tichujax.compute import hosts
    from tichujax.compute.devices import use_a_device_for_each_core
    from tichujax.learn.learner import check_unchanged
    from tichujax.learn.own_code import CODE_SETTINGS, check_asked
    from tichujax.learn.run.config_file import read_settings
    from tichujax.learn.run.folder import RunFolder
    from tichujax.support.storage import named_folder

    use_a_device_for_each_core()
    flags_kind: Any = type("Flags", (kind, RunFlags), {"__doc__": kind.__doc__})
    flags_kind = dataclass(frozen=True, kw_only=True)(flags_kind)
    rest = with_out(argv)
    read = partial(read_unchecked, flags_kind, rest, f"train {kind.name}")
    flags = read({} if "config" in given_flags(rest) else None)  # so that a switch has a --no- form
    if flags.resume and flags.overwrite:
        raise TichujaxError("--resume keeps a run and --overwrite replaces it: choose one")
    _join(flags)
    given, modules, from_file = given_flags(rest), imported_modules(flags), {}
    if flags.config is not None:
        from_file = read_settings(kind, flags.config, flags.game if "game" in given else None)
        check_asked(from_file, flags.config, given, modules)
    if not flags.resume:
        config = kind(**values_of(read(from_file) if from_file else flags, kind))
        learn.train(config, flags.out, overwrite=flags.overwrite, tensorboard=flags.tensorboard)
        return

    with hosts.together():
        folder = RunFolder.latest(kind) if flags.out is None else RunFolder(named_folder(flags.out))
        saved = folder.read_config(kind)
        asked = kind(**values_of(read(values_of(saved, kind) | from_file), kind))
        check_unchanged(saved, asked, folder.path)
        code = {name: value for name, value in asked.settings().items() if name in CODE_SETTINGS}
        check_asked(code, folder.config_file, given, modules)
    length = {kind.length_setting: getattr(asked, kind.length_setting)}
    learn.resume(folder.path, tensorboard=flags.tensorboard, **code, **length)


def given_flags(argv: Sequence[str]) -> set[str]:
    """Return the names of the settings that the command line gives."""
    return {word[2:].partition("=")[0].replace("-", "_") for word in argv if word.startswith("--")}


def imported_modules(flags: Any) -> list[str]:
    """Return the names of the modules that --import gives."""
    return [Path(name).name.removesuffix(".py") for name in flags.modules]


def _join(flags: RunFlags) -> None:
    """Connect to the other processes, if the run is spread over several."""
    from tichujax.compute import hosts

    if flags.coordinator is not None:
        if flags.num_processes < 2:
            raise TichujaxError("--coordinator needs --num-processes of 2 or more")
        print(f"process {flags.process_id} of {flags.num_processes}: connecting ...", flush=True)
        try:
            hosts.join(flags.coordinator, flags.num_processes, flags.process_id)
        except RuntimeError as error:  # as when a module from --import has made an array
            raise TichujaxError(f"cannot join the other processes: {error}") from None
    elif (flags.num_processes, flags.process_id) != (1, 0):
        raise TichujaxError("--num-processes and --process-id need --coordinator")


def with_out(argv: list[str]) -> list[str]:
    """Read `--resume FOLDER` as `--resume --out FOLDER`."""
    after = argv.index("--resume") + 1 if "--resume" in argv else len(argv)
    names_folder = after < len(argv) and not argv[after].startswith("-")
    return [*argv[:after], "--out", *argv[after:]] if names_folder else argv
