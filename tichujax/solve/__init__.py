"""Equilibria of small games, and how far any agent is from one."""

from tichujax.core.solvable import Solvable
from tichujax.solve.luck import aivat
from tichujax.solve.response import Report, best_response, exploitability
from tichujax.solve.solver import METHODS, Solver

__all__ = ["METHODS", "Report", "Solvable", "Solver", "aivat", "best_response", "exploitability"]
