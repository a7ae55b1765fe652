"""Generic networks: their contract and distributions, the default one, the critic and examples."""

import importlib
from typing import Any

from tichujax.agents.networks.registry import available_networks, register_network

__all__ = ["available_networks", "register_network"]

_HOMES = {"MLP": "mlp", "PolicyNetwork": "default", "Scores": "choices", "Critic": "critic"}


def __getattr__(name: str) -> Any:
    """Import these names on first use, since they need flax, which is slow to load."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
