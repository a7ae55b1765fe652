"""Search with hidden cards: imagine them, try each candidate move, and take the best."""

from tichujax.agents.search.agent import SearchAgent
from tichujax.agents.search.halving import Verdict
from tichujax.agents.search.inference import Inference
from tichujax.agents.search.likelihood import by_likelihood
from tichujax.agents.search.options import with_search
from tichujax.agents.search.strong import load_belief, with_strong_search

__all__ = [
    "Inference",
    "SearchAgent",
    "Verdict",
    "by_likelihood",
    "load_belief",
    "with_search",
    "with_strong_search",
]
