"""Search in games with hidden cards, by perfect-information Monte Carlo (PIMC).

`pimc.py` is the algorithm, and `playouts.py` evaluates one move in one determinization.
`beliefs.py` and `learned.py` draw the determinizations. `agent.py` joins these into an agent.
"""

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
