"""What a game says about who knows what, for histories, search, hints and review."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from tichujax.core.dealer import Dealer
from tichujax.core.rules import Rules
from tichujax.core.state import S
from tichujax.support.errors import TichujaxError

HIDDEN = -1  # in place of an action


class Knowledge(Rules[S]):
    def resample(self, key: Array, state: S, seat: ArrayLike) -> S:
        """Deal anew all that is hidden from `seat`, true to what it knows."""
        raise TichujaxError(
            f"{type(self).__name__} has no resample(key, state, seat), "
            "which search, hints and review need"
        )

    @property
    def dealer(self) -> Dealer | None:
        """With one, a learned belief deals the hidden cards; without, it weighs `resample`'s."""
        return None

    def history(self, state: S, seat: ArrayLike | None = None) -> Array:
        raise TichujaxError(
            "this game keeps no history: use tichujax.WithHistory(env, n), or --history N"
        )

    def seen_action(self, before: S, action: Array, seat: Array) -> Array:
        """The current player's action if `seat` sees which it is, or else -1."""
        return action

    def is_aside(self, state: S) -> Array:
        """Whether the current player is asked out of turn.

        A seat that does not see the answer does not learn of the question either.
        """
        return jnp.bool_(False)

    def private_actions(self, state: S, seat: Array) -> Array:
        """int32[n]: the hidden actions of `seat` that the state still holds, oldest first; then -1.

        Questions out of turn are left out. With these, `resample` redraws that seat's history.
        """
        return jnp.full(1, HIDDEN, jnp.int32)
