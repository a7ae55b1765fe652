"""Exact, fast Tichu in JAX, with self-play learners."""

import importlib
import importlib.util
from typing import TYPE_CHECKING, Any

from tichujax.compute.fusion import avoid_faulty_fusion
from tichujax.support.errors import TichujaxError

if TYPE_CHECKING:
    from tichujax.agents import Agent, load_agent, register_network
    from tichujax.arena.players import Player, Program, SeatView, load_player
    from tichujax.core import (
        Env,
        State,
        VectorEnv,
        WithHistory,
        available_envs,
        check_env,
        make,
        register,
    )
    from tichujax.pictures import draw

__version__ = "0.1.0"

__all__ = [
    "Agent",
    "Env",
    "Player",
    "Program",
    "SeatView",
    "State",
    "TichujaxError",
    "VectorEnv",
    "WithHistory",
    "available_envs",
    "check_env",
    "draw",
    "load_agent",
    "load_player",
    "make",
    "register",
    "register_network",
]

avoid_faulty_fusion()


def __getattr__(name: str) -> Any:
    """Load a name or a subpackage on first use, so that `tichujax --help` needs no JAX."""
    if name in __all__:
        rows = "core", "pictures", "agents", "arena.players"
        homes = (importlib.import_module(f"{__name__}.{row}") for row in rows)
        globals()[name] = next(getattr(home, name) for home in homes if name in home.__all__)
        return globals()[name]
    if name.startswith("_") or not importlib.util.find_spec(f"{__name__}.{name}"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
