"""This module has Doppelkopf's state, its sides, its moves and its score.

The handlers of all kinds of action run at every step, and `select` keeps the result of one.
"""

from enum import IntEnum
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.compute.ops import select
from tichujax.core.env import with_the_rest
from tichujax.games import bits
from tichujax.games.bits import Cards
from tichujax.games.doppelkopf import cards
from tichujax.games.doppelkopf.cards import CALL, DECK, DECLARE, HAND_SIZE, TRUMP, Contract, Kinds
from tichujax.games.flags import pack_flags
from tichujax.games.seats import NOBODY, pick, put
from tichujax.games.tricks import state as tricks
from tichujax.games.tricks.cards import NO_SUIT
from tichujax.games.tricks.state import TrickState, initial_fields, is_void, own_hand

SEATS = np.arange(4)
RE, KONTRA, NO_SIDE = 0, 1, -1


class Phase(IntEnum):
    CONTRACT = 0
    PLAY = 1  # a card, or first a call
    OVER = 2


class DoppelkopfState(TrickState):
    """The state of a deal. Only `hands` is hidden, and the sides follow from the cards."""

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
    """Return the state before any move. Seat 3 deals, so seat 0 speaks first and leads."""
    nobody = jnp.int8(NOBODY)
    return DoppelkopfState(
        **initial_fields(hands, DECK.full, leader=0),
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
    return DECK.canonical(bits.deal(key, DECK.full, np.full(4, HAND_SIZE)))


def deal_without_wedding(key: Array) -> Cards:
    """Deal uniformly among the deals in which two different seats hold the Q♣."""
    seats_key, cards_key = jax.random.split(key)
    pair = jax.random.randint(seats_key, (), 0, 12)
    gets_queen = (pair // 3 == SEATS) | ((pair // 3 + 1 + pair % 3) % 4 == SEATS)
    others = DECK.full & ~bits.pack(DECK.places[cards.CLUB_QUEEN])
    rest = bits.deal(cards_key, others, HAND_SIZE - gets_queen)
    return DECK.canonical(
        rest | jnp.where(gets_queen[:, None], DECK.pile_of([cards.CLUB_QUEEN]), 0)
    )


# The sides


def is_re(state: DoppelkopfState) -> Array:
    """Return a bool[4] of the seats that truly play for Re. In a normal game that is hidden."""
    by_queens = cards.club_queens(state.hands | state.played) > 0
    by_contract = (state.declarer == SEATS) | (state.partner == SEATS)
    return jnp.where(state.contract == Contract.NORMAL, by_queens, by_contract)


def own_side(state: DoppelkopfState) -> Array:
    return jnp.where(pick(is_re(state), state.current_player), RE, KONTRA)


def seeks_partner(state: DoppelkopfState) -> Array:
    return (state.contract == Contract.WEDDING) & (state.partner == NOBODY)


def queens_seen(state: DoppelkopfState, seat: Array) -> Array:
    return cards.club_queens(state.played) + (seat == SEATS) * cards.club_queens(state.hands)


class Known(NamedTuple):
    """The seats that an observer can place on each side."""

    re: Array  # bool[4]
    kontra: Array  # bool[4]


def known_sides(state: DoppelkopfState, seat: Array) -> Known:
    """Return the sides that `seat` can deduce from its hand, the contract, the calls and the Q♣."""
    queens = queens_seen(state, seat)
    re = (queens > 0) | (state.called == RE)
    missing = 2 - jnp.maximum(queens, re).sum()
    suspects = (missing > 0) & (seat != SEATS) & (state.called != KONTRA) & ~(state.simple & re)
    suspects &= ~is_void(state.voids, TRUMP) & ~bits.is_empty(state.hands)
    telling = jnp.where(state.simple, missing, 1)  # in the full game, one of two may have both
    re |= suspects & (suspects.sum() == telling)

    normal = state.contract == Contract.NORMAL
    re = jnp.where(normal, re, is_re(state))
    return Known(re, ~re & jnp.where(normal, ~suspects, ~seeks_partner(state)))


def friends_and_foes(state: DoppelkopfState) -> tuple[Array, Array]:
    """Return two bool[4]: the mover's known partners, with itself, and its known opponents."""
    seat = state.current_player
    re, kontra = known_sides(state, seat)
    for_re, for_kontra = pick(re, seat), pick(kontra, seat)
    friends = (seat == SEATS) | (re & for_re) | (kontra & for_kontra)
    return friends, (kontra & for_re) | (re & for_kontra)


# Moves

_WEDDING_TRICKS = 3


@kernel
def legal_actions(state: DoppelkopfState) -> Array:
    """Return the legal mask as a uint32[2]. A finished game offers only "healthy"."""
    playing, declaring = state.phase == Phase.PLAY, state.phase == Phase.CONTRACT
    calls = jnp.where(state.simple, _simple_calls(state), _calls(state))
    parts = [
        (jnp.where(playing, playable(state), 0), cards.NUM_CARDS),
        (~playing, 1),
        (declaring & (cards.club_queens(own_hand(state)) == 2), 1),
        *[(declaring, 1)] * len(cards.SOLOS),
        (jnp.where(playing, calls, 0), len(cards.CALL_NAMES)),
    ]
    return pack_flags(parts)


def playable(state: DoppelkopfState) -> Kinds:
    held = own_hand(state)[0]
    following = held & cards.of_suit(state.led, state.contract)
    return jnp.where(following != 0, following, held)


def cards_needed(state: DoppelkopfState, level: Array | int) -> Array:
    """Return the cards in hand that a call needs: 11 for Re or Kontra, and one fewer per raise."""
    return HAND_SIZE - level - state.delay


def _calls(state: DoppelkopfState) -> Array:
    """Return the legal calls as bits: Re, Kontra, and the levels from 2 to 5."""
    side, held = own_side(state), bits.size(own_hand(state))
    ours, theirs = pick(state.calls, side), pick(state.calls, 1 - side)
    in_time = held >= cards_needed(state, ours + 1)
    answers = (theirs > 0) & (held >= cards_needed(state, theirs) - 1)
    opening = jnp.where(in_time | answers, _own_call(side), 0)
    raising = jnp.where(in_time & ~pick(state.late, side), _above(ours), 0)
    return jnp.where(seeks_partner(state), 0, jnp.where(ours == 0, opening, raising))


def _simple_calls(state: DoppelkopfState) -> Array:
    """Return the legal calls of the simple game, where a seat may call before its first card."""
    silent = pick(state.called, state.current_player) == NO_SIDE
    in_time = bits.size(own_hand(state)) == HAND_SIZE
    return jnp.where(silent & in_time, _own_call(own_side(state)), 0)


def _own_call(side: Array) -> Array:
    """Return the bit of this side's call, Re or Kontra."""
    return 1 << side


def _above(level: Array) -> Array:
    """Return the bits of the calls that go beyond a level."""
    return (bits.low_bits(len(cards.CALL_NAMES)) >> (level + 1)) << (level + 1)


def apply(state: DoppelkopfState, action: Array, taking: Kinds) -> DoppelkopfState:
    """Return the state after an action. `taking` has the cards that would take the trick."""
    before = state
    state = select(action < DECLARE, _play(before, action, taking), state)
    state = select(before.phase == Phase.CONTRACT, _declare(before, action - DECLARE), state)
    state = select(action >= CALL, _call(before, jnp.maximum(action - CALL, 1)), state)
    state = select(tricks.trick_is_full(state), _take_trick(state), state)
    scores = score(state)
    final = state.replace(phase=Phase.OVER, terminated=True, score=scores, rewards=scores)
    return select(tricks.all_are_played(state), final, state)


def _declare(state: DoppelkopfState, contract: Array) -> DoppelkopfState:
    """Declare a contract. No later seat can override a solo, so a solo ends the declarations."""
    seat, speaks = state.current_player, contract != Contract.NORMAL
    settled = (seat == 3) | (contract > Contract.WEDDING)
    return state.replace(
        contract=jnp.where(speaks, contract, state.contract),
        declarer=jnp.where(speaks, seat, state.declarer),
        bride=jnp.where(contract == Contract.WEDDING, seat, state.bride),
        phase=jnp.where(settled, Phase.PLAY, Phase.CONTRACT),
        current_player=jnp.where(settled, state.leader, seat + 1),
    )


def _call(state: DoppelkopfState, level: Array) -> DoppelkopfState:
    """Make a call. Any call shows the caller's side."""
    side = own_side(state)
    late = (level == 1) & (bits.size(own_hand(state)) < cards_needed(state, 1))
    return state.replace(
        calls=put(state.calls, side, level),
        late=put(state.late, side, late),
        called=put(state.called, state.current_player, side),
    )


def _play(state: DoppelkopfState, card: Array, taking: Kinds) -> DoppelkopfState:
    suit = cards.suit_of(card, state.contract)
    led = jnp.where(state.led == NO_SUIT, suit, state.led)
    state = tricks.play_card(state, DECK, card, bits.has(taking, card), fails_to_follow=suit != led)
    return state.replace(led=led, trick_points=state.trick_points + cards.points(card))


def _take_trick(state: DoppelkopfState) -> DoppelkopfState:
    taker = state.winner == SEATS
    charlie = tricks.all_are_played(state) & (state.top == cards.CLUB_JACK)
    return tricks.collect_trick(_find_partner(state)).replace(
        points=state.points + taker * state.trick_points,
        extras=state.extras + (taker & (state.trick_points >= 40)) + (taker & charlie),
        foxes=state.foxes + (taker[:, None] & (state.trick == cards.FOX)),
        trick_points=0,
    )


def _find_partner(state: DoppelkopfState) -> DoppelkopfState:
    """Let the first other seat that wins one of the first three tricks join a wedding."""
    earlier = state.tricks.sum()
    decides = (state.winner != state.declarer) | (earlier == _WEDDING_TRICKS - 1)
    decided = state.replace(partner=state.winner, delay=earlier)
    return select(seeks_partner(state) & decides, decided, state)


EVENTS = ("wedding", "silent_wedding", "solo", "re", "kontra", "raise")


def events(before: DoppelkopfState, action: Array, after: DoppelkopfState) -> Array:
    wedding = DECLARE + Contract.WEDDING
    silent = (action == DECLARE + Contract.NORMAL) & (cards.club_queens(own_hand(before)) == 2)
    solo = (wedding < action) & (action < CALL)
    calls = action == CALL + RE, action == CALL + KONTRA, action > CALL + KONTRA
    return jnp.stack([action == wedding, silent, solo, *calls])


# The score. Each pair of numbers is Re's and then Kontra's.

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
