"""Agents, which pick an action from a state: baselines, networks, tabular strategies and search."""

from tichujax.agents.base import Agent, with_sampling
from tichujax.agents.loading import load_agent, save_agent
from tichujax.agents.networks.registry import available_networks, register_network
from tichujax.agents.pool import Pool
from tichujax.agents.search import with_search

__all__ = [
    "Agent",
    "Pool",
    "available_networks",
    "load_agent",
    "register_network",
    "save_agent",
    "with_sampling",
    "with_search",
]
