"""Kuhn poker and Leduc hold'em: games small enough to solve."""

from tichujax.games.poker.env import Kuhn, Leduc, NoLimitLeduc
from tichujax.games.poker.state import PokerState

__all__ = ["Kuhn", "Leduc", "NoLimitLeduc", "PokerState"]
