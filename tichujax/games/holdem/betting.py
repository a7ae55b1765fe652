"""This module has the betting rules of no-limit hold'em. The last seat has the button."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.ops import select
from tichujax.core.state import Struct

SMALL_BLIND, BIG_BLIND = 50, 100
MOST_CHIPS, MOST_PLAYERS = 10**8, 10
RIVER = 3


class Stakes(NamedTuple):
    """The chips with which a hand starts. All fields but the last are int32[seats]."""

    stacks: Array  # before antes and blinds
    blinds: Array  # with straddles; a negative one is a newcomer's post, which sets no order
    antes: Array  # dead money, in the main pot
    min_bet: Array


def deepest_stack(players: int) -> int:
    """Return the most chips that a seat may have, so that three times the pot fits an int32."""
    return 6 * MOST_CHIPS // max(players, 6)


def standard_blinds(players: int) -> np.ndarray:
    """Return each seat's blind. With two players the button posts the small one."""
    blinds = [SMALL_BLIND, BIG_BLIND] if players > 2 else [BIG_BLIND, SMALL_BLIND]
    return np.array(blinds + [0] * (players - 2), np.int32)


class Betting(Struct):
    """The chips of a hand, without its cards. The properties work on NumPy's arrays too."""

    stakes: Stakes
    street: Array  # int32: from 0 before the flop to RIVER
    seat: Array  # int32: who is to act
    behind: Array  # int32[seats]: what each has left
    bets: Array  # int32[4, seats]: by street
    raises: Array  # int8[4, seats]: how often each has bet or raised
    last_raise: Array  # int32: the largest raise on this street
    folded: Array  # bool[seats]
    waiting: Array  # bool[seats]: yet to act on this street

    @property
    def paid(self) -> Array:
        """The chips that each seat has put into the pot, with its ante."""
        return self.stakes.stacks - self.behind

    @property
    def pot(self) -> Array:
        """The chips in the pot, with this street's bets."""
        return self.paid.sum(-1)

    @property
    def street_bets(self) -> Array:
        return self.bets[self.street]

    @property
    def to_call(self) -> Array:
        bets = self.street_bets
        return (bets.max() - bets[self.seat]).clip(max=self.behind[self.seat])

    @property
    def over(self) -> Array:
        return ~self.waiting.any(-1)

    @property
    def showdown(self) -> Array:
        return self.over & ((~self.folded).sum(-1) > 1)


def post_blinds(stakes: Stakes) -> Betting:
    """Post the antes and blinds. If they leave nobody a choice, the betting is over."""
    players = len(stakes.stacks)
    stacks = jnp.maximum(stakes.stacks - stakes.antes, 0)
    posted = jnp.minimum(abs(stakes.blinds), stacks)
    betting = Betting(
        stakes,
        street=jnp.int32(0),
        seat=jnp.int32(0),
        behind=stacks - posted,
        bets=jnp.zeros((RIVER + 1, players), jnp.int32).at[0].set(posted),
        raises=jnp.zeros((RIVER + 1, players), jnp.int8),
        last_raise=jnp.int32(0),
        folded=jnp.zeros(players, bool),
        waiting=jnp.zeros(players, bool),
    )
    rivals = jnp.where(np.eye(players, dtype=bool), 0, stacks).max(1)  # the most another can bet
    waiting = (stacks > posted) & (rivals > posted)
    return _advance(betting.replace(waiting=waiting), _last_blind(stakes))


def raise_range(betting: Betting, lenient: bool = False) -> tuple[Array, Array]:
    """Return the least and the greatest total to which the seat may raise, or two zeros.

    `lenient` is the house rule that a street's first bet or raise reopens the betting even if it is
    a short all-in. Recorded hands may have been played by it.
    """
    highest, totals = betting.street_bets.max(), betting.street_bets + betting.behind
    all_in = totals[betting.seat]
    contested = ((totals > highest) & ~betting.folded & ~_is_mover(betting)).any()
    full_raise = jnp.maximum(betting.last_raise, betting.stakes.min_bet)
    reopened = betting.to_call >= (betting.last_raise if lenient else full_raise)
    reopened |= ~_has_acted(betting)
    least = highest + full_raise
    allowed = (all_in > highest) & contested & reopened & ~betting.over
    return allowed * jnp.minimum(least, all_in), allowed * all_in


def pot_raise(betting: Betting, numerator: Array, denominator: Array) -> Array:
    """Return the total of a call and then this share of the pot, rounded down. It is unchecked."""
    return betting.street_bets.max() + (betting.pot + betting.to_call) * numerator // denominator


def act(betting: Betting, folds: Array, total: Array) -> Betting:
    """Make a legal move: fold, or else raise to `total` for the street, or call if that is 0."""
    bets, mover = betting.street_bets, _is_mover(betting)
    raises = ~folds & (total > 0)
    added = mover * jnp.where(raises, total - bets, ~folds * betting.to_call)
    behind, folded = betting.behind - added, betting.folded | (mover & folds)
    on_street = (np.arange(RIVER + 1) == betting.street)[:, None]
    waiting = jnp.where(raises, ~folded & (behind > 0), betting.waiting) & ~mover
    moved = betting.replace(
        behind=behind,
        bets=betting.bets + on_street * added,
        raises=betting.raises + (on_street & mover & raises),
        last_raise=jnp.maximum(betting.last_raise, raises * (total - bets.max())),
        folded=folded,
        waiting=waiting & ((~folded).sum() > 1),
    )
    return _advance(moved, betting.seat)


def winnings(betting: Betting, strengths: Array) -> Array:
    """Return what each seat gains if the betting ends here and hands of these strengths are shown.

    Each seat that wins anything closes a pot at what it has bet. Row i below is that pot.
    """
    bet, live = betting.bets.sum(0), ~betting.folded
    earlier = np.tri(len(bet), k=-1, dtype=bool)  # [i, j]: j sits before i
    contends = live & (bet >= bet[:, None])
    best = jnp.where(contends, strengths, np.iinfo(np.int32).min).max(1, keepdims=True)
    wins = contends & (strengths == best)
    closes = jnp.diagonal(wins) & ~(wins & earlier & (bet == bet[:, None])).any(1)
    lower = closes & (bet < bet[:, None])
    floor = jnp.where(lower, bet, 0).max(1, keepdims=True)
    antes = betting.pot - bet.sum()
    pots = closes * ((jnp.clip(bet, floor, bet[:, None]) - floor).sum(1) + ~lower.any(1) * antes)
    shares, odd_chips = jnp.divmod(pots, jnp.maximum(wins.sum(1), 1))
    first = np.arange(len(bet)) == wins.argmax(1, keepdims=True)
    return (wins * shares[:, None] + first * odd_chips[:, None]).sum(0) - betting.paid


def _is_mover(betting: Betting) -> Array:
    return np.arange(len(betting.behind)) == betting.seat


def _last_blind(stakes: Stakes) -> Array:
    return len(stakes.blinds) - 1 - stakes.blinds[::-1].clip(0).argmax()


def _has_acted(betting: Betting) -> Array:
    """Tell whether the seat to act has already acted on this street.

    It has if it bet more than its blind. If it only checked, a later seat must have bet since.
    """
    players, preflop = len(betting.behind), betting.street == 0
    order = (np.arange(players) - preflop * (_last_blind(betting.stakes) + 1)) % players
    paid_in = betting.street_bets > preflop * abs(betting.stakes.blinds)
    raised = betting.raises[betting.street] > 0
    return paid_in[betting.seat] | (raised & (order > order[betting.seat])).any()


def _advance(betting: Betting, last: Array) -> Betting:
    """Pass the turn to the next seat after `last` that has yet to act, or start the next street."""
    players, can_bet = len(betting.behind), ~betting.folded & (betting.behind > 0)
    distance = jnp.where(betting.waiting, (np.arange(players) - last - 1) % players, players)
    same_street = betting.replace(seat=distance.argmin().astype(jnp.int32))
    next_street = betting.replace(
        street=betting.street + 1, seat=can_bet.argmax(), last_raise=jnp.int32(0), waiting=can_bet
    )
    turns = betting.over & (betting.street < RIVER) & (can_bet.sum() > 1)
    return select(turns, next_street, same_street)
