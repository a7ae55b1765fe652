"""Kuhn poker, Leduc hold'em and no-limit Leduc."""

import re
from dataclasses import dataclass
from functools import cached_property

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.core.spec import GameSpec
from tichujax.games.poker.rules import Poker
from tichujax.games.poker.state import CALLED, FOLDED, PokerState, to_call
from tichujax.support.errors import TichujaxError

_MOST_SIZES = 16


def _by_players(game: str) -> dict[str, str]:
    return {f"{game}:players={n}": f"{n} players" for n in (2, 3)}


@dataclass(frozen=True)
class _Limit(Poker):
    players: int = 2

    def __post_init__(self) -> None:
        if not isinstance(self.players, int | np.integer) or self.players not in (2, 3):
            raise TichujaxError(f"{self.id} takes 2 or 3 players, not {self.players!r}")
        object.__setattr__(self, "players", int(self.players))


@dataclass(frozen=True)
class Kuhn(_Limit):
    """One round, and one bet of a chip. After it, to pass is to fold and to bet is to call."""

    id = "kuhn"
    num_actions, action_names = 2, ("pass", "bet")
    suits, rounds, stack, most_raises = 1, 1, 2, 1
    spec = GameSpec(title="Kuhn poker", variants=_by_players("kuhn"), peer="kuhn_poker")

    def offers(self, state: PokerState) -> tuple[Array, Array]:
        moves = jnp.where(to_call(state) > 0, jnp.array([FOLDED, CALLED]), jnp.array([CALLED, 1]))
        return moves, jnp.ones(2, bool)


@dataclass(frozen=True)
class Leduc(_Limit):
    """Two rounds, with bets of 2 and then of 4, and one raise after a bet."""

    id = "leduc"
    num_actions, action_names = 3, ("fold", "call", "raise")
    suits, rounds, stack, most_raises = 2, 2, 13, 2
    reward_scale = 4.0
    spec = GameSpec(title="Leduc poker", variants=_by_players("leduc"), peer="leduc_poker")

    def offers(self, state: PokerState) -> tuple[Array, Array]:
        may_raise = (state.moves[state.round] > 0).sum() < self.most_raises
        moves = jnp.array([FOLDED, CALLED, 2 + 2 * state.round])
        return moves, jnp.array([to_call(state) > 0, True, may_raise])


@dataclass(frozen=True)
class NoLimitLeduc(Poker):
    """The game of DeepStack-Leduc, in which a player may fold though nobody has bet."""

    sizes: str = "1"  # of raises, in pots, such as "0.5+1+2"; all-in is always offered

    id = "nolimit_leduc"
    spec = GameSpec(title="Leduc poker", variants={"nolimit_leduc": "No limit"})
    players, suits, rounds, ante, stack = 2, 2, 2, 100, 1200
    reward_scale = 400.0

    def __post_init__(self) -> None:
        given = self.sizes if isinstance(self.sizes, tuple | list) else str(self.sizes).split("+")
        sound = all(re.fullmatch(r"[0-5]?(\.[0-9]{1,2})?", f"{size}" or "?") for size in given)
        if not (sound and 0 < len(given) <= _MOST_SIZES and min(map(float, given)) > 0):
            raise TichujaxError(
                f"sizes are up to {_MOST_SIZES} shares of the pot, from 0.01 to 5.99, "
                f"as in sizes=0.5+1+2, not {self.sizes!r}"
            )
        object.__setattr__(self, "sizes", "+".join(f"{x:g}" for x in sorted({*map(float, given)})))

    @cached_property
    def _percents(self) -> np.ndarray:
        return np.array([round(100 * float(size)) for size in self.sizes.split("+")], np.int32)

    @property
    def action_names(self) -> tuple[str, ...]:  # type: ignore[override]
        return "fold", "call", *(f"raise {size} pot" for size in self.sizes.split("+")), "all-in"

    @property
    def num_actions(self) -> int:  # type: ignore[override]
        return len(self._percents) + 3

    @cached_property
    def most_raises(self) -> int:
        bet, count = self.ante, 0
        while bet < self.stack:
            bet, count = bet + max(2 * bet * int(self._percents[0]) // 100, self.ante), count + 1
        return count

    def offers(self, state: PokerState) -> tuple[Array, Array]:
        """A raise is at least the ante and the last raise. Fractions of a chip are dropped."""
        bet = state.paid.max()
        raises, rest = 2 * bet * self._percents // 100, self.stack - bet
        fits = (raises >= jnp.maximum(to_call(state), self.ante)) & (raises < rest)
        return jnp.hstack([FOLDED, CALLED, raises, rest]), jnp.hstack([True, True, fits, rest > 0])
