"""`tichujax doudizhu-paper`: DouZero and DeltaDou beside their published scores."""

from collections.abc import Sequence

from tichujax.cli.papers import run_paper
from tichujax.papers.douzero.experiment import DouDizhuPaper


def main(argv: Sequence[str]) -> None:
    run_paper(DouDizhuPaper, argv, "doudizhu-paper")
