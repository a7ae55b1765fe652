"""Exact, fast Tichu in JAX, with self-play learners."""

from tichujax.agents import Agent, load_agent
from tichujax.core import Env, State, available_envs, make
from tichujax.errors import TichujaxError
from tichujax.pictures import draw
from tichujax.vector import VectorEnv

__version__ = "0.1.0"

__all__ = [
    "Agent",
    "Env",
    "State",
    "TichujaxError",
    "VectorEnv",
    "available_envs",
    "draw",
    "load_agent",
    "make",
]
