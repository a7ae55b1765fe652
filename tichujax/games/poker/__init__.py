"""Kuhn poker and Leduc hold'em: games small enough to solve."""

from tichujax.games.poker import picture  # noqa: F401  (it registers itself)
from tichujax.games.poker.state import PokerState
from tichujax.games.poker.variants import Kuhn, Leduc, NoLimitLeduc

__all__ = ["Kuhn", "Leduc", "NoLimitLeduc", "PokerState"]
