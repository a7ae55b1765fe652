"""Threechu is Tichu for three players, of whom one also plays a fourth, open hand."""

from tichujax.games.threechu.env import Threechu, ThreechuState

__all__ = ["Threechu", "ThreechuState"]
