"""A position from a real game, typed by a person who sees only their own cards."""

from tichujax.games.tichu.positions.scripts import read_position

__all__ = ["read_position"]
