"""Agents: anything that picks an action from a state."""

from tichujax.agents.base import Agent
from tichujax.agents.loading import load_agent, save_agent
from tichujax.agents.search import with_search

__all__ = ["Agent", "load_agent", "save_agent", "with_search"]
