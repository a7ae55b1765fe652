"""DouDizhu: a landlord against two peasants, with the auction or as the papers play it."""

from tichujax.games.doudizhu.env import DouDizhu, DouDizhuSimple
from tichujax.games.doudizhu.state import DouDizhuState, Phase

__all__ = ["DouDizhu", "DouDizhuSimple", "DouDizhuState", "Phase"]
