"""A solver for heads-up no-limit hold'em on the turn and the river, from given ranges."""

from tichujax.games.holdem.cards import HANDS
from tichujax.solve.spots.grid import Grid
from tichujax.solve.spots.ranges import parse_range
from tichujax.solve.spots.solver import SpotSolver
from tichujax.solve.spots.spot import Spot, read_spots

__all__ = ["HANDS", "Grid", "Spot", "SpotSolver", "parse_range", "read_spots"]
