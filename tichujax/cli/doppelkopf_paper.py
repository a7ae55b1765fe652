"""`tichujax doppelkopf-paper`: the Doppelkopf paper's experiment."""

from collections.abc import Sequence

from tichujax.cli.terminal import parse, say
from tichujax.devices import use_a_device_for_each_core


def main(argv: Sequence[str]) -> None:
    use_a_device_for_each_core()
    from tichujax.papers.doppelkopf.experiment import DoppelkopfPaper

    print(parse(DoppelkopfPaper, argv, "doppelkopf-paper").run(say), end="")
