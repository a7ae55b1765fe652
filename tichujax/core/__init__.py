"""The contract that every game keeps, and the tools that work for any game."""

from tichujax.core.check import check_env
from tichujax.core.env import Env
from tichujax.core.history import WithHistory
from tichujax.core.registry import available_envs, make, register
from tichujax.core.rules import compiled, shortcut
from tichujax.core.state import S, State, Struct
from tichujax.core.vector import VectorEnv

__all__ = [
    "Env",
    "S",
    "State",
    "Struct",
    "VectorEnv",
    "WithHistory",
    "available_envs",
    "check_env",
    "compiled",
    "make",
    "register",
    "shortcut",
]
