"""This package has Kuhn poker and Leduc hold'em, which are small enough to solve exactly."""

from tichujax.games.poker.env import Kuhn, Leduc, NoLimitLeduc
from tichujax.games.poker.state import PokerState

__all__ = ["Kuhn", "Leduc", "NoLimitLeduc", "PokerState"]
