"""`tichujax train LEARNER`: train an agent."""

import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tichujax import catalog
from tichujax.cli.terminal import choose, read_unchecked, values_of
from tichujax.support.errors import TichujaxError


@dataclass(frozen=True, kw_only=True)
class _Where:
    config: str | None = None
    """Take the settings from this TOML file, or from a run's folder. Flags go before it."""
    out: str | None = None
    """The run's folder; by default a new one under runs/."""
    resume: bool = False
    """Go on with the run in --out, or else the latest under runs/, with its own settings."""
    overwrite: bool = False
    """Replace a run that is already in --out."""
    tensorboard: bool = False
    """Also write the metrics for TensorBoard, into the run's folder."""
    coordinator: str | None = None
    """To train on several hosts: the HOST:PORT at which process 0 listens."""
    num_processes: int = 1
    """How many processes train as one. Start each with the same flags, but for --process-id."""
    process_id: int = 0
    """This process's number, from 0."""


def main(argv: Sequence[str]) -> None:
    learners = {name: about for name, (_, about) in catalog.LEARNERS.items()}
    name, rest = choose(learners, argv, "train", "Train an agent. Each learner has its own --help.")

    # These load JAX, which the help above does without.
    from tichujax import learn
    from tichujax.compute import hosts
    from tichujax.compute.devices import use_a_device_for_each_core
    from tichujax.learn.learner import check_unchanged
    from tichujax.learn.own_code import CODE, check_asked

    use_a_device_for_each_core()
    kind = pkgutil.resolve_name(catalog.LEARNERS[name][0])
    flags_kind: Any = type("Flags", (kind, _Where), {"__doc__": kind.__doc__})
    flags_kind = dataclass(frozen=True, kw_only=True)(flags_kind)
    rest = with_out(rest)
    read = partial(read_unchecked, flags_kind, rest, f"train {name}")
    flags = read({} if "config" in given_flags(rest) else None)  # so that a switch has a --no- form
    if flags.resume and flags.overwrite:
        raise TichujaxError("--resume keeps a run and --overwrite replaces it: choose one")
    _join(flags)
    filed = _filed(kind, flags, rest)
    if not flags.resume:
        config = kind(**values_of(read(filed) if filed else flags, kind))
        learn.train(config, flags.out, overwrite=flags.overwrite, tensorboard=flags.tensorboard)
        return

    with hosts.together():
        folder = _folder(kind, flags.out)
        saved = folder.read_config(kind)
        asked = kind(**values_of(read(values_of(saved, kind) | filed), kind))
        check_unchanged(saved, asked, folder.path)
        code = {name: value for name, value in asked.settings().items() if name in CODE}
        check_asked(code, folder.config_file, given_flags(rest), imported_modules(flags))
    length = {kind.length_setting: getattr(asked, kind.length_setting)}
    learn.resume(folder.path, tensorboard=flags.tensorboard, **code, **length)


def _filed(kind: Any, flags: Any, argv: Sequence[str]) -> dict[str, Any]:
    """The settings in --config."""
    from tichujax.learn.own_code import check_asked
    from tichujax.learn.run.config_file import read_settings

    if flags.config is None:
        return {}
    given = given_flags(argv)
    settings = read_settings(kind, flags.config, flags.game if "game" in given else None)
    check_asked(settings, flags.config, given, imported_modules(flags))
    return settings


def given_flags(argv: Sequence[str]) -> set[str]:
    """The settings that the command line names."""
    return {word[2:].partition("=")[0].replace("-", "_") for word in argv if word.startswith("--")}


def imported_modules(flags: Any) -> list[str]:
    """The modules that --import names."""
    return [Path(name).name.removesuffix(".py") for name in flags.modules]


def _folder(kind: Any, out: str | None) -> Any:
    from tichujax.learn.run.folder import RunFolder
    from tichujax.support import storage

    return RunFolder.latest(kind) if out is None else RunFolder(storage.named_folder(out))


def _join(flags: _Where) -> None:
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
