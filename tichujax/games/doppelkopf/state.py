"""The state of a Doppelkopf deal, and how to start one."""

from enum import IntEnum

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.games import bits
from tichujax.games.bits import Cards
from tichujax.games.doppelkopf.cards import CLUB_QUEEN, DECK, HAND_SIZE, Contract
from tichujax.games.tricks.seats import NOBODY
from tichujax.games.tricks.state import TrickState, dealt

SEATS = np.arange(4)
RE, KONTRA, NO_SIDE = 0, 1, -1


class Phase(IntEnum):
    CONTRACT = 0
    PLAY = 1  # a card, or first a call
    OVER = 2


class DoppelkopfState(TrickState):
    """All but `hands` is public. The sides follow from the cards, and so are not kept."""

    simple: Array  # bool: the paper's rules hold
    contract: Array  # int8: a Contract; NORMAL for a wedding that was not declared
    declarer: Array  # int8: of the solo or the wedding, or NOBODY
    bride: Array  # int8: who has declared a wedding, even if a solo then went before it
    partner: Array  # int8: in a wedding; NOBODY until it is decided, the bride if she stays alone
    delay: Array  # int8: by how many cards a wedding has lowered the limits for calls

    calls: Array  # int8[2], by side: 0 for none, 1 for Re or Kontra, 2 for no 90, up to 5
    late: Array  # bool[2]: the side's call was a late answer
    called: Array  # int8[4]: the side that a seat has shown by a call, or NO_SIDE

    trick_points: Array  # int8
    points: Array  # int16[4]: in the tricks that each seat has taken
    extras: Array  # int8[4]: tricks of 40 or more, and the last trick won with a J♣
    foxes: Array  # int8[taker, owner]: the A♦ that have been taken
    score: Array  # int8[4]: zero until the end


def new_deal(hands: Cards, simple: bool) -> DoppelkopfState:
    """Seat 3 deals, so seat 0 speaks first and leads."""
    nobody = jnp.int8(NOBODY)
    return DoppelkopfState(
        **dealt(hands, DECK.full, leader=0),
        phase=jnp.int8(Phase.PLAY if simple else Phase.CONTRACT),
        simple=jnp.bool_(simple),
        contract=jnp.int8(Contract.NORMAL),
        declarer=nobody,
        bride=nobody,
        partner=nobody,
        delay=jnp.int8(0),
        calls=jnp.zeros(2, jnp.int8),
        late=jnp.zeros(2, bool),
        called=jnp.full(4, NO_SIDE, jnp.int8),
        trick_points=jnp.int8(0),
        points=jnp.zeros(4, jnp.int16),
        extras=jnp.zeros(4, jnp.int8),
        foxes=jnp.zeros((4, 4), jnp.int8),
        score=jnp.zeros(4, jnp.int8),
    )


def deal(key: Array) -> Cards:
    return DECK.tidy(bits.deal(key, DECK.full, np.full(4, HAND_SIZE)))


def deal_without_wedding(key: Array) -> Cards:
    """As if a wedding were dealt again: two seats get a Q♣ each, and the rest is shuffled."""
    seats_key, cards_key = jax.random.split(key)
    pair = jax.random.randint(seats_key, (), 0, 12)
    gets_queen = (pair // 3 == SEATS) | ((pair // 3 + 1 + pair % 3) % 4 == SEATS)
    rest = bits.deal(
        cards_key, DECK.full & ~bits.pack(DECK.places[CLUB_QUEEN]), HAND_SIZE - gets_queen
    )
    return DECK.tidy(rest | jnp.where(gets_queen[:, None], DECK.pile_of([CLUB_QUEEN]), 0))
