"""What each choice is worth in points: after a round, or in a position from a real game."""

from tichujax.play.coach.coach import Coach, advise
from tichujax.play.coach.findings import Advice, Choice, Lesson, RoundReview

__all__ = ["Advice", "Choice", "Coach", "Lesson", "RoundReview", "advise"]
