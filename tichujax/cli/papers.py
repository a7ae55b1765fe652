"""The papers' commands, such as `tichujax wizard-paper`, which `catalog.PAPERS` lists."""

import os
import pkgutil
from collections.abc import Sequence
from pathlib import Path

from tichujax import catalog
from tichujax.cli.terminal import parse, read_unchecked, say
from tichujax.cli.train import given_flags, imported_modules, with_out
from tichujax.compute.devices import use_a_device_for_each_core
from tichujax.learn.own_code import check_asked
from tichujax.papers.experiment import TABLES, Results, Resumable, refuse_to_replace, save_results
from tichujax.papers.progress import FILE_NAME, Progress, has_progress, latest
from tichujax.support import folders, storage
from tichujax.support.errors import TichujaxError, printable
from tichujax.support.settings import first_change
from tichujax.support.signals import unwinding_stops


def main(command: str, argv: Sequence[str]) -> None:
    use_a_device_for_each_core()
    if argv and f"{command} {argv[0]}" in catalog.PAPERS:
        command, argv = f"{command} {argv[0]}", argv[1:]
    kind = pkgutil.resolve_name(catalog.PAPERS[command][0])
    if issubclass(kind, Resumable):
        run_paper(kind, argv, command)
    else:  # The thesis keeps all its progress in its training runs, which resume by themselves.
        print(parse(kind, argv, command).run())


def run_paper(kind: type[Resumable], argv: Sequence[str], command: str) -> None:
    """Start or resume an experiment in a locked folder, and print and save its results."""
    argv = with_out(list(argv))
    experiment = parse(kind, argv, command)
    out = storage.folder_for_results(experiment.out)
    if experiment.resume:
        out = out or latest(command)
    with unwinding_stops(), folders.claimed(out, command.replace(" ", "-")) as out:
        if experiment.resume:
            progress = Progress.read(out, command, say)
            experiment = parse(kind, argv, command, kind(**progress.settings))
            if change := first_change(progress.settings, experiment.settings()):
                raise TichujaxError(f"{out} was started with {change}; nothing can change")
        else:
            progress = Progress(out, command, experiment.settings(), say)
        if progress.finished:
            say(f"{out} is finished; its tables are in {out / TABLES}")
            return
        if experiment.resume:
            modules = imported_modules(read_unchecked(kind, argv, command))
            check_asked(progress.settings, progress.file, given_flags(argv), modules)
        _check_free(out, experiment, command)
        try:
            _finish(experiment, progress, out, command)
        except KeyboardInterrupt:
            advice = f"go on with --resume --out {out}"
            say(f"stopped; {advice if progress.on_disk else 'nothing was written'}")
            raise


def _check_free(out: Path, experiment: Resumable, command: str) -> None:
    """Refuse to replace another program's files, or earlier results without --overwrite."""
    names = FILE_NAME, TABLES, *experiment.files
    taken = [out / name for name in names if os.path.lexists(out / name)]
    tables = (out / TABLES).read_bytes() if (out / TABLES).is_file() else b""
    signed = f"    {command}: ".encode() in tables  # This vouches for all files saved with them.
    is_own = dict.fromkeys(taken, signed) | {out / FILE_NAME: has_progress(out, command)}
    refuse_to_replace((file for file in taken if not is_own[file]), command)
    if taken and not (experiment.overwrite or experiment.resume):
        held = "already holds results" if signed else "holds a stopped experiment"
        raise TichujaxError(f"{out} {held}: use --resume, --overwrite, or another --out")


def _finish(experiment: Resumable, progress: Progress, out: Path, command: str) -> None:
    results = experiment.run(progress)
    print(results.tables, flush=True)
    given = ", ".join(f"{name}={value}" for name, value in experiment.settings().items())
    signed = f"{results.tables}\n\n    {command}: {printable(given)}\n"

    def save(draft: Path) -> None:
        results.save(draft)
        progress.write_finished(draft)

    folders.sweep(out, [FILE_NAME])
    save_results(out, Results(signed, save), f"--resume {out} goes on from the last save")
    say(f"saved {', '.join((TABLES, *experiment.files))} in {out}")
