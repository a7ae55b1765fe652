"""AIVAT (Burch and others, 2018): a score less the luck that can be accounted for.

At each card and each move of the first side, it adds what was expected before, less what is
expected after. That has a mean of 0 whatever gives the expectations, so the score stays unbiased.
"""

from tichujax.solve.luck.scoring import Aivat, Score, aivat

__all__ = ["Aivat", "Score", "aivat"]
