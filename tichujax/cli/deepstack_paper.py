"""`tichujax deepstack-paper`: DeepStack, trained and measured."""

from collections.abc import Sequence

from tichujax.cli.papers import run_paper
from tichujax.papers.poker.deepstack.experiment import DeepStackPaper


def main(argv: Sequence[str]) -> None:
    run_paper(DeepStackPaper, argv, "deepstack-paper")
