"""Tientsin is Tichu for two teams of three."""

from tichujax.games.tientsin.env import Tientsin, TientsinState

__all__ = ["Tientsin", "TientsinState"]
