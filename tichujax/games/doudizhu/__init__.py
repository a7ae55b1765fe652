"""This package is DouDizhu, with the auction or with a fixed landlord as papers play it."""

from tichujax.games.doudizhu.env import DouDizhu, DouDizhuSimple
from tichujax.games.doudizhu.rules import DouDizhuState, Phase

__all__ = ["DouDizhu", "DouDizhuSimple", "DouDizhuState", "Phase"]
