"""This module scores a finished deal. Each pair of numbers is Re's and then Kontra's."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.core.env import with_the_rest
from tichujax.games.doppelkopf.state import KONTRA, RE, DoppelkopfState, is_re

PARTS = ("game", "calls", "extras")
_MARKS = np.array([120, 90, 60, 30])


def score(state: DoppelkopfState) -> Array:
    """Return each seat's score as an int32[4] that sums to zero."""
    game, calls, extras = _earned(state)
    return _settled(game + calls + extras, is_re(state))


@kernel
def score_parts(before: DoppelkopfState, after: DoppelkopfState) -> Array:
    """Split a step's rewards into a float32[len(PARTS), 4]."""
    ended = after.terminated & ~before.terminated & ~after.illegal
    _, *others = (_settled(ended * earned, is_re(after)) for earned in _earned(after))
    return with_the_rest(after.rewards, *others)


def _earned(state: DoppelkopfState) -> tuple[Array, Array, Array]:
    """Return each side's points for the game, for calls and raises, and for the extras."""
    re, calls = is_re(state), _binding_calls(state)
    points, raises = _by_side(state.points, re), jnp.maximum(calls - 1, 0)
    wins = winners(state)

    game = wins + ~_theirs(wins) * _marks_denied(state)
    reached = ((points[:, None] >= _MARKS) & (_theirs(raises)[:, None] > np.arange(4))).sum(1)
    called = wins * (2 * (calls > 0).sum() + raises.sum()) + ~_theirs(wins) * reached

    foxes = (state.foxes * (re[:, None] != re)).sum(1)
    extras = _by_side(state.extras + foxes, re) + (wins & (np.arange(2) == KONTRA))
    return game, called, (re.sum() != 1) * extras


def _settled(earned: Array, re: Array) -> Array:
    """Turn the sides' points into the seats' scores. A soloist settles with all three others."""
    solo = re.sum() == 1
    return (earned[RE] - earned[KONTRA]) * jnp.where(re, jnp.where(solo, 3, 1), -1)


def winners(state: DoppelkopfState) -> Array:
    """Tell whether each side has won. If both sides raise, both can fail."""
    calls = _binding_calls(state)
    points, raises = _by_side(state.points, is_re(state)), jnp.maximum(calls - 1, 0)
    kept_word = _marks_denied(state) >= raises
    only_kontra = (calls[KONTRA] > 0) & (calls[RE] == 0)
    needed = jnp.where(only_kontra, np.array([120, 121]), np.array([121, 120]))
    unraised = jnp.where(_theirs(raises) > 0, ~_theirs(kept_word), points >= needed)
    return jnp.where(raises > 0, kept_word, unraised)


def _binding_calls(state: DoppelkopfState) -> Array:
    return jnp.where(state.simple, 0, state.calls)


def _marks_denied(state: DoppelkopfState) -> Array:
    """Count how many of 90, 60, 30 and one trick each side has kept the other from reaching."""
    points, tricks = (_theirs(_by_side(x, is_re(state))) for x in (state.points, state.tricks))
    return (points[:, None] < _MARKS[1:]).sum(1) + (tricks == 0)


def _by_side(values: Array, re: Array) -> Array:
    return jnp.stack([(values * re).sum(), (values * ~re).sum()])


def _theirs(pair: Array) -> Array:
    return jnp.stack([pair[KONTRA], pair[RE]])
