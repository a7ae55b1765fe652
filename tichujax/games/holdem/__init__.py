"""This package is one hand of no-limit Texas hold'em, for two to ten players."""

from tichujax.games.holdem.cards import hand_strength, parse_cards
from tichujax.games.holdem.env import Holdem
from tichujax.games.holdem.state import HoldemState

__all__ = ["Holdem", "HoldemState", "hand_strength", "parse_cards"]
