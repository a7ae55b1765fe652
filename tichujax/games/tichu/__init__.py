"""Tichu: one round, the thesis's simpler round, and a match to 1,000."""

from tichujax.games.tichu import picture  # noqa: F401  (it registers itself)
from tichujax.games.tichu.cards import card_names, parse_cards, parse_hands
from tichujax.games.tichu.env import Tichu, TichuMatch, TichuSimple
from tichujax.games.tichu.state import Phase, TichuState

__all__ = [
    "Phase",
    "Tichu",
    "TichuMatch",
    "TichuSimple",
    "TichuState",
    "card_names",
    "parse_cards",
    "parse_hands",
]
