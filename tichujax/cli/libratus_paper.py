"""`tichujax libratus-paper`: Libratus, trained and measured."""

from collections.abc import Sequence

from tichujax.cli.papers import run_paper
from tichujax.papers.poker.libratus.experiment import LibratusPaper


def main(argv: Sequence[str]) -> None:
    run_paper(LibratusPaper, argv, "libratus-paper")
