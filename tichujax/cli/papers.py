"""What `tichujax wizard-paper` and `tichujax doppelkopf-paper` share."""

import dataclasses
from collections.abc import Sequence

from tichujax.cli.terminal import parse, say
from tichujax.compute.devices import use_a_device_for_each_core
from tichujax.papers.experiment import Experiment
from tichujax.support import storage
from tichujax.support.errors import printable

_TABLES = "tables.md"


def run_paper(kind: type[Experiment], argv: Sequence[str], command: str) -> None:
    experiment, files = parse(kind, argv, command), (_TABLES, *kind.files)
    use_a_device_for_each_core()
    out = storage.folder_for_results(experiment.out, files, experiment.overwrite)
    results = experiment.run(say)
    print(results.tables, flush=True)

    settings = dataclasses.asdict(experiment).items()
    given = ", ".join(f"{k}={v}" for k, v in settings if k not in ("out", "overwrite"))
    text = f"{results.tables}\n\n    {command}: {printable(given)}\n"
    out = storage.made(out, command)
    storage.write_whole(out / _TABLES, text.encode())
    results.save(out)
    say(f"saved {', '.join(files)} in {out}")
