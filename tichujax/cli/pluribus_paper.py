"""`tichujax pluribus-paper`: Pluribus, trained and measured."""

from collections.abc import Sequence

from tichujax.cli.papers import run_paper
from tichujax.papers.poker.pluribus.experiment import PluribusPaper


def main(argv: Sequence[str]) -> None:
    run_paper(PluribusPaper, argv, "pluribus-paper")
