"""Search with hidden cards: imagine them, try each candidate move, and take the best."""

from tichujax.agents.search.agent import SearchAgent, load_belief, with_search, with_strong_search
from tichujax.agents.search.beliefs import Belief, by_likelihood
from tichujax.agents.search.pimc import Verdict

__all__ = [
    "Belief",
    "SearchAgent",
    "Verdict",
    "by_likelihood",
    "load_belief",
    "with_search",
    "with_strong_search",
]
