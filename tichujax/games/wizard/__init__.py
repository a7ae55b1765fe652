"""Wizard for three to six players: the whole game, or one round."""

from tichujax.games.wizard.env import Wizard
from tichujax.games.wizard.state import Phase, WizardState

__all__ = ["Phase", "Wizard", "WizardState"]
