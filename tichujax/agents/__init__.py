"""Agents: anything that picks an action from a state."""

from tichujax.agents.base import Agent
from tichujax.agents.loading import load_agent, save_agent

__all__ = ["Agent", "load_agent", "save_agent"]
