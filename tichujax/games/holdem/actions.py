"""This module is hold'em's action abstraction: fold, call, some shares of the pot, and all-in."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.games.holdem.betting import Betting, pot_raise, raise_range

FRACTIONS = {
    "1/3 pot": (1, 3),
    "1/2 pot": (1, 2),
    "3/4 pot": (3, 4),
    "pot": (1, 1),
    "1.5 pots": (3, 2),
    "2 pots": (2, 1),
}
NAMES = ("fold", "call", *(f"raise {size}" for size in FRACTIONS), "all-in")
NUM_ACTIONS = len(NAMES)
FOLD, CALL, ALL_IN = 0, 1, NUM_ACTIONS - 1

_NUMERATORS, _DENOMINATORS = np.array(list(FRACTIONS.values()), np.int32).T


def totals(betting: Betting, lenient: bool = False) -> Array:
    """Return the total to which each action raises, or 0 for a fold, a call or an illegal size."""
    least, most = raise_range(betting, lenient)
    sizes = pot_raise(betting, _NUMERATORS, _DENOMINATORS)
    fitting = sizes * ((least <= sizes) & (sizes < most))
    return jnp.concatenate([jnp.zeros(2, jnp.int32), fitting, most[None]])


def legal(betting: Betting) -> Array:
    every = np.arange(NUM_ACTIONS)
    may_fold = (betting.to_call > 0) & ~betting.over
    return (totals(betting) > 0) | (every == CALL) | ((every == FOLD) & may_fold)


def nearest(betting: Betting, total: Array) -> Array:
    """Return the raise that is closest in size to `total`, or ALL_IN if no raise is legal."""
    offered = totals(betting, lenient=True)
    distance = jnp.where(offered > 0, jnp.abs(offered - total), np.iinfo(np.int32).max)
    return jnp.where(offered.any(), distance.argmin(), ALL_IN).astype(jnp.int32)
