"""Tichu comes as three games: one round, a round under simpler rules, and a match to 1,000.

Start with `rules`, which says what an action does, and `legal`, which says which are allowed. `env`
builds the environments from them, and `features` has the inputs of the networks. `combinations`
offers the rules of one hand to other games.
"""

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
