"""`tichujax train LEARNER`: train an agent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tichujax.cli.terminal import choose, parse, values_of
from tichujax.support.errors import TichujaxError

_LEARNERS = {
    "ppo": ("PPOConfig", "self-play with proximal policy optimisation"),
    "dqn": ("DQNConfig", "self-play with double deep Q-learning"),
    "dmc": ("DMCConfig", "self-play with Deep Monte Carlo"),
    "bc": ("BCConfig", "behavioural cloning of logs, records or an agent"),
}


@dataclass(frozen=True, kw_only=True)
class _Where:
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
    learners = {name: about for name, (_, about) in _LEARNERS.items()}
    name, rest = choose(learners, argv, "train", "Train an agent. Each learner has its own --help.")

    # These load JAX, which the help above does without.
    from tichujax import learn
    from tichujax.compute import hosts
    from tichujax.compute.devices import use_a_device_for_each_core
    from tichujax.support import storage

    use_a_device_for_each_core()
    kind = getattr(learn, _LEARNERS[name][0])
    flags_kind: Any = type("Flags", (kind, _Where), {"__doc__": kind.__doc__})
    flags_kind = dataclass(frozen=True, kw_only=True)(flags_kind)
    rest = with_out(rest)
    flags = parse(flags_kind, rest, f"train {name}")
    if flags.resume and flags.overwrite:
        raise TichujaxError("--resume keeps a run and --overwrite replaces it: choose one")
    _join(flags)
    if not flags.resume:
        config = kind(**values_of(flags, kind))
        learn.train(config, flags.out, overwrite=flags.overwrite, tensorboard=flags.tensorboard)
        return

    from tichujax.learn.learner import check_unchanged
    from tichujax.learn.run.folder import RunFolder

    with hosts.together():
        named = flags.out is not None
        folder = RunFolder(storage.named_folder(flags.out)) if named else RunFolder.latest(kind)
        saved = folder.read_config([kind])
        asked = parse(flags_kind, rest, f"train {name}", flags_kind(**values_of(saved, kind)))
        check_unchanged(saved, asked, folder.path)
    length = {kind.length_setting: getattr(asked, kind.length_setting)}
    learn.resume(folder.path, tensorboard=flags.tensorboard, **length)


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
