"""Exact, fast Tichu in JAX, with self-play learners."""

import importlib
from typing import TYPE_CHECKING, Any

from tichujax.compute.fusion import avoid_faulty_fusion
from tichujax.support import moved
from tichujax.support.errors import TichujaxError

if TYPE_CHECKING:
    from tichujax.agents import Agent, load_agent, register_network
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
    from tichujax.play import Player, Program, SeatView, load_player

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

moved.keep_old_paths()
avoid_faulty_fusion()


def __getattr__(name: str) -> Any:
    """Names and subpackages load on first use, so that `tichujax --help` needs no JAX."""
    if name in __all__:
        rows = "core", "pictures", "agents", "play"
        homes = (importlib.import_module(f"{__name__}.{row}") for row in rows)
        globals()[name] = next(getattr(home, name) for home in homes if name in home.__all__)
        return globals()[name]
    return moved.submodule(__name__, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
