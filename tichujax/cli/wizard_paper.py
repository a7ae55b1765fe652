"""`tichujax wizard-paper`: the Wizard paper's experiment."""

from collections.abc import Sequence

from tichujax.cli.papers import run_paper
from tichujax.papers.wizard.experiment import WizardPaper


def main(argv: Sequence[str]) -> None:
    run_paper(WizardPaper, argv, "wizard-paper")
