"""CFR, exact exploitability and AIVAT for small games of imperfect information."""

import importlib
from types import ModuleType

from tichujax.core.spec import Solvable
from tichujax.solve.response import Report, best_response, exploitability
from tichujax.solve.scoring import aivat
from tichujax.solve.solver import METHODS, Solver

__all__ = ["METHODS", "Report", "Solvable", "Solver", "aivat", "best_response", "exploitability"]


def __getattr__(name: str) -> ModuleType:
    """Load `solve.spots` on first use, so that importing this package loads no poker."""
    if name != "spots":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.spots")
