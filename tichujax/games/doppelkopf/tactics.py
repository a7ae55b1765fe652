"""What the tactical networks see besides: how strong the cards are, whatever the contract.

Saved weights depend on every number here, so a change needs a new `Doppelkopf.version`.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.compute.ops import lookup
from tichujax.games import bits
from tichujax.games.bits import Cards
from tichujax.games.doppelkopf import cards, rules
from tichujax.games.doppelkopf.actions import DECLARE, NUM_ACTIONS
from tichujax.games.doppelkopf.cards import CARDS, DECK, POINTS, TRUMP, Contract
from tichujax.games.doppelkopf.ladders import HIGH_TRUMPS, RICH, ladders, lengths, unbeaten
from tichujax.games.doppelkopf.sides import friends_and_foes
from tichujax.games.doppelkopf.state import DoppelkopfState
from tichujax.games.tricks import views
from tichujax.games.tricks.choosing import is_best
from tichujax.games.tricks.seats import from_seat
from tichujax.games.tricks.state import is_void, own_hand, unseen, yet_to_play

_SOLOS = [contract for contract in Contract if contract >= Contract.QUEENS]


def tactics(state: DoppelkopfState) -> tuple[Array, list[Array]]:
    counts, of_solos, hidden, legal, friend_voids = _basics(state)
    suit, strength = (lookup(table, state.contract) for table in cards.ranking()[1:3])
    legal, is_plain = bits.has(legal, CARDS), suit != TRUMP
    still_out = cards.how_many(hidden, cards.of_suit(suit, state.contract))
    of_cards = [
        is_plain & is_void(friend_voids, suit),
        is_plain * jnp.minimum(still_out, 6) // 2,
        bits.has(own_hand(state)[1], CARDS),
        is_best(legal & ~is_plain, strength),
        is_best(legal & ~is_plain & (POINTS < 10), -strength),
    ]
    return counts / np.float32(3), [
        *(views.for_actions(feature, 0, NUM_ACTIONS) for feature in of_cards),
        *(views.for_actions(feature, DECLARE + _SOLOS[0], NUM_ACTIONS) for feature in of_solos),
    ]


@kernel
def _basics(state: DoppelkopfState) -> tuple[Any, ...]:
    seat, contract = state.current_player, state.contract
    hand, hidden, trumps = own_hand(state), unseen(state, seat, DECK), cards.trumps(contract)
    played = from_seat(state.played, seat)[1:]
    counts = [
        unbeaten(ladders(hand, trumps), ladders(hidden[0], trumps)),
        *(cards.how_many(pile, trumps & HIGH_TRUMPS)[None] for pile in (hand, hidden)),
        *(cards.how_many(pile, ~trumps & RICH)[None] for pile in (hand, hidden)),
        *(cards.how_many(played, kinds) for kinds in (trumps, HIGH_TRUMPS, RICH)),
    ]
    helpers = yet_to_play(state) & friends_and_foes(state)[0] & ~is_void(state.voids, TRUMP)
    voids = bits.union(jnp.where(helpers, state.voids, 0))
    small = jnp.concatenate(counts).astype(jnp.int8), _of_solos(hand, hidden)
    return *small, hidden, rules.playable(state), voids


def _of_solos(hand: Cards, hidden: Cards) -> list[Array]:
    """For each solo: its likely losers, the plain suits that it cannot stop, and its voids."""
    rows = []
    for trumps in cards.ranking().trumps[_SOLOS]:
        own, others = ladders(hand, trumps), ladders(hidden[0], trumps)
        held, sure = lengths(own)[:TRUMP], unbeaten(own, others)[:TRUMP]
        losers = jnp.where(sure >= 3, 0, held - sure)  # three rounds draw the rest of a suit
        rows.append([losers.sum() - 3, ((sure == 0) & (held > 0)).sum() - 1, (held == 0).sum()])
    return [jnp.stack(column).astype(jnp.int8) for column in zip(*rows, strict=True)]
