"""No-limit Texas hold'em for two to ten players: one hand."""

from tichujax.games.holdem import picture  # noqa: F401  (it registers itself)
from tichujax.games.holdem.cards import parse_cards
from tichujax.games.holdem.env import Holdem
from tichujax.games.holdem.state import HoldemState
from tichujax.games.holdem.strength import hand_strength

__all__ = ["Holdem", "HoldemState", "hand_strength", "parse_cards"]
