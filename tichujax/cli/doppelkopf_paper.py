"""`tichujax doppelkopf-paper`: the Doppelkopf paper's experiment."""

from collections.abc import Sequence

from tichujax.cli.papers import run_paper
from tichujax.papers.doppelkopf.experiment import DoppelkopfPaper


def main(argv: Sequence[str]) -> None:
    run_paper(DoppelkopfPaper, argv, "doppelkopf-paper")
