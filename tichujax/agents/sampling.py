"""The form of an agent that draws its moves from its policy."""

import dataclasses
from typing import Any

from tichujax.agents.base import Agent
from tichujax.support.errors import TichujaxError


def with_sampling(agent: Agent) -> Agent:
    """A network's agent that draws each move by its probability, rather than take the likeliest."""
    given: Any = agent
    if not (dataclasses.is_dataclass(agent) and isinstance(getattr(agent, "sample", None), bool)):
        raise TichujaxError(f"only a network's agent can sample, not {type(agent).__name__}")
    return dataclasses.replace(given, sample=True)
