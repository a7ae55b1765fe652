"""This module computes Doppelkopf's observation and the inputs of the default network.

Seats are counted from the observer, to its left. Saved weights depend on every number here, so a
change needs a new `Doppelkopf.version`.
"""

from functools import cache

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.kernel import kernel
from tichujax.compute.ops import lookup
from tichujax.core.actions import ActionStructure
from tichujax.core.env import Bounds
from tichujax.games import bits
from tichujax.games.bits import Cards
from tichujax.games.doppelkopf import cards, rules
from tichujax.games.doppelkopf import state as states
from tichujax.games.doppelkopf.cards import CALL, DECK, DECLARE, NUM_ACTIONS, TRUMP, Contract
from tichujax.games.doppelkopf.state import KONTRA, NO_SIDE, RE, SEATS, DoppelkopfState, Phase
from tichujax.games.flags import Features, as_vector, one_hot
from tichujax.games.seats import from_seat, pick
from tichujax.games.tricks import views
from tichujax.games.tricks.cards import NO_SUIT, is_best
from tichujax.games.tricks.state import is_void, own_hand, unseen, yet_to_play

# The observation

# A pile has a row for the cards that it holds, and one for those that it holds twice. The suits are
# ♦ ♥ ♠ ♣ and trump, and the sides are Re and then Kontra.
OBSERVATION_FIELDS = views.table_fields(4, DECK, (2, cards.NUM_CARDS)) | {
    "declarer": (4,),  # whose solo or wedding it is
    "bride": (4,),  # who has declared a wedding, even if a solo overrode it
    "simple": (),  # whether the game is `doppelkopf_simple`
    "phase": (len(Phase),),
    "contract": (len(Contract),),  # in the order of the actions
    "re": (4,),  # the seats that the observer can place with Re, as in `known_sides`
    "kontra": (4,),  # likewise for Kontra
    "called": (4,),  # who has called
    "late": (2,),  # which side has answered late
    # The fields above are flags, and those below are numbers.
    "calls": (2,),  # by side: 0 for none, 1 for Re or Kontra, up to 5 for schwarz
    "delay": (),  # by how many cards a wedding has lowered the limits for calls
    "tricks": (4,),  # how many each seat has taken
    "points": (4, 2),  # the card points that each seat has taken, as tens and units
    "trick_points": (),  # the card points in the open trick
    "extras": (4,),  # tricks of 40 or more, and a last trick won with a J♣
    "foxes": (4, 4),  # the A♦ that have been taken, by taker and owner
}
OBSERVATION_BOUNDS: Bounds = dict.fromkeys(OBSERVATION_FIELDS, (0, 1)) | {
    "calls": (0, 5),
    "delay": (0, 2),
    "tricks": (0, 12),
    "points": (0, (24, 9)),
    "trick_points": (0, 33),  # three Aces
    "extras": (0, 7),  # 240 points make at most six tricks of 40
    "foxes": (0, 2),
}


def observe(state: DoppelkopfState, seat: Array) -> Array:
    return views.as_observation(_observation_parts(state, seat), OBSERVATION_FIELDS)


@kernel
def _observation_parts(state: DoppelkopfState, seat: Array) -> views.Packed:
    by_seat = (*states.known_sides(state, seat), state.called != NO_SIDE)
    flags = [
        *views.table_flags(state, seat, DECK),
        *views.seat_flags(state, seat, state.declarer, state.bride),
        (state.simple, 1),
        one_hot(state.phase, len(Phase)),
        one_hot(state.contract, len(Contract)),
        *(flag for flags in by_seat for flag in views.each(from_seat(flags, seat))),
        *views.each(state.late),
    ]
    points, foxes = from_seat(state.points, seat), from_seat(state.foxes, seat)
    numbers = [
        state.calls,
        state.delay,
        from_seat(state.tricks, seat),
        jnp.stack([points // 10, points % 10], -1),
        state.trick_points,
        from_seat(state.extras, seat),
        *(from_seat(foxes[taker], seat) for taker in range(4)),
    ]
    return views.packed(flags, numbers, jnp.int8)


# The inputs of networks

_SUITS = np.arange(DECK.num_suits)
_BY_RANK = [cards.of_rank(rank) for rank in (cards.JACK, cards.QUEEN, cards.ACE)]
_NOTABLE = np.array([cards.as_kinds(some) for some in (*_BY_RANK, [cards.HEART_TEN])])


@cache
def structure() -> ActionStructure:
    """Return the actions' structure. The calls Re and Kontra are wagers on winning the deal."""
    actions = np.arange(NUM_ACTIONS)
    is_card = actions < cards.NUM_CARDS
    traits = [is_card, *(is_card & (actions % 6 == rank) for rank in range(6))]
    is_solo = (actions > DECLARE + Contract.WEDDING) & (actions < CALL)
    is_raise = actions > CALL + KONTRA
    shared = np.stack([*traits, is_solo, is_raise], 1).astype(np.float32)
    wagers = CALL + RE, CALL + KONTRA
    gambles = DECLARE + Contract.WEDDING, *actions[is_solo | is_raise].tolist()
    return ActionStructure(actions, np.zeros_like(actions), shared, wagers, gambles)


@as_vector
def policy_view(state: DoppelkopfState) -> Features:
    seat = state.current_player
    hand, hidden = own_hand(state), unseen(state, seat, DECK)
    flags, numbers = _public(state, *states.friends_and_foes(state))
    flags += [*DECK.flags(hand), *DECK.flags(hidden)]
    flags += views.each(from_seat(state.voids, seat)[1:], DECK.num_suits)
    numbers += [*_summary(hand, state), _lengths(hidden, state) / 6]
    return flags, numbers


@as_vector
def critic_view(state: DoppelkopfState) -> Features:
    seat, re = state.current_player, states.is_re(state)
    hands, friends = from_seat(state.hands, seat), re == pick(re, seat)
    flags, numbers = _public(state, friends, ~friends)
    flags += views.each(hands[:, 0], cards.NUM_CARDS)
    by_seat = [jnp.concatenate(_summary(hands[other], state)) for other in range(4)]
    signs = jnp.where(from_seat(friends, seat), 0.5, -0.5)
    numbers += [*by_seat, sum(signs[other] * by_seat[other] for other in range(4))]
    return flags, numbers


def _public(state: DoppelkopfState, friends: Array, foes: Array) -> Features:
    """Return the features besides the hands. The critic gives true sides, the policy known ones."""
    seat, side, later = state.current_player, states.own_side(state), yet_to_play(state)
    holds = state.winner == SEATS
    flags = [
        (state.phase == Phase.CONTRACT, 1),
        one_hot(state.contract, len(Contract)),
        (states.seeks_partner(state), 1),
        (side == RE, 1),
        *((bits.below(pick(state.calls, own)), 5) for own in (side, 1 - side)),
        *views.seat_flags(state, seat, state.declarer, state.leader, state.winner),
        *(flag for who in (friends, foes) for flag in views.each(from_seat(who, seat)[1:])),
        *(((who & some).any(), 1) for who in (friends, foes) for some in (holds, later)),
        ((later & ~friends & is_void(state.voids, state.led)).any(), 1),
        one_hot(state.led, DECK.num_suits),
        one_hot(state.top, cards.NUM_CARDS),
        ((state.trick == cards.FOX).any(), 1),
        (bits.size(own_hand(state)) <= 2, 1),
    ]
    signs = friends.astype(jnp.int32) - foes
    numbers: list[ArrayLike] = [
        bits.size(own_hand(state)) / 6,
        state.trick_points / 10,
        (holds * signs).sum() * state.trick_points / 10,
        from_seat(state.points, seat) / 40,
        *((state.points * who).sum() / 60 for who in (friends, foes)),
        (state.points * signs).sum() / 40,
        (signs * (state.extras + (state.foxes * (signs[:, None] != signs)).sum(1))).sum(),
    ]
    return flags, numbers


def _lengths(pile: Cards, state: DoppelkopfState) -> Array:
    return cards.how_many(pile, cards.of_suit(_SUITS, state.contract))


def _summary(hand: Cards, state: DoppelkopfState) -> list[Array]:
    lengths = _lengths(hand, state)
    return [lengths / 3, lengths[:TRUMP] == 0, cards.how_many(hand, _NOTABLE) / 2]


def move_view(state: DoppelkopfState) -> list[Array]:
    """Return features of each action: how a card would fare in this trick, or how a solo fits."""
    contract, hand = state.contract, own_hand(state)
    hidden, legal, foe_voids, is_unopposed = _move_basics(state)
    suit, strength, beaten_by = (lookup(table, contract) for table in cards.ranking()[1:])
    of_its_suit, is_trump = cards.of_suit(suit, contract), suit == TRUMP
    legal = bits.has(legal, cards.CARDS)
    takes = bits.has(cards.taking(state.top, contract), cards.CARDS)
    higher = cards.how_many(hidden, beaten_by & of_its_suit)

    led = jnp.where(state.led == NO_SUIT, suit, state.led)
    still_out = cards.how_many(hidden, cards.of_suit(led, contract))
    ruffed = (led != TRUMP) & (is_void(foe_voids, led) | (still_out < yet_to_play(state).sum()))
    runs_through = (led != TRUMP) & ~ruffed & (is_trump | (higher == 0))
    safe = takes & (is_unopposed | runs_through | is_trump & (higher == 0))
    worth = (cards.POINTS + 2) // 4
    level = is_trump * (4 - jnp.minimum((higher + 2) // 3, 4))

    of_cards = [
        takes,
        safe,
        worth * safe,
        worth * (takes & ~safe),
        worth * ~takes,
        level * takes,
        level * ~takes,
        is_best(legal & takes, -strength),
        is_best(legal & safe, -strength),
        is_trump,
        higher == 0,
        ruffed & ~is_trump,
        ~is_trump * jnp.minimum(cards.how_many(hand, of_its_suit), 3),
    ]
    trumps = cards.ranking().trumps
    edge = cards.how_many(hand, trumps) - bits.count(jnp.asarray(trumps))  # held, beyond half
    of_solos = [edge, cards.how_many(hand, _NOTABLE[2] & ~trumps) - 2]
    first_solo = DECLARE + Contract.QUEENS
    return [
        *(views.for_actions(feature, 0, NUM_ACTIONS) for feature in of_cards),
        *(views.for_actions(x[Contract.QUEENS :], first_solo, NUM_ACTIONS) for x in of_solos),
    ]


@kernel
def _move_basics(state: DoppelkopfState) -> tuple[Array, ...]:
    """Return the unseen and playable cards, later opponents' voids, and whether none is to play."""
    rivals = yet_to_play(state) & ~states.friends_and_foes(state)[0]
    voids = bits.union(jnp.where(rivals & ~is_void(state.voids, TRUMP), state.voids, 0))
    return unseen(state, state.current_player, DECK), rules.playable(state), voids, ~rivals.any()
