"""This package is Wizard for three to six players, as a whole game or as one round."""

from tichujax.games.wizard.env import Wizard
from tichujax.games.wizard.rules import Phase, WizardState

__all__ = ["Phase", "Wizard", "WizardState"]
