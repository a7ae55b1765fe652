"""This package is one deal of Doppelkopf, under tournament rules or under simpler ones."""

from tichujax.games.doppelkopf.cards import Contract
from tichujax.games.doppelkopf.env import Doppelkopf, DoppelkopfSimple
from tichujax.games.doppelkopf.rules import DoppelkopfState, Phase

__all__ = ["Contract", "Doppelkopf", "DoppelkopfSimple", "DoppelkopfState", "Phase"]
