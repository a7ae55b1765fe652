"""This module says which of Doppelkopf's actions are legal, what they do, and which are counted.

The handlers of all kinds of action run at every step, and `select` keeps the result of one.
"""

import jax.numpy as jnp
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.compute.ops import select
from tichujax.games import bits
from tichujax.games.doppelkopf import cards, scoring
from tichujax.games.doppelkopf import state as states
from tichujax.games.doppelkopf.cards import CALL, DECK, DECLARE, HAND_SIZE, Contract, Kinds
from tichujax.games.doppelkopf.state import KONTRA, NO_SIDE, RE, SEATS, DoppelkopfState, Phase
from tichujax.games.flags import pack_flags
from tichujax.games.seats import pick, put
from tichujax.games.tricks import state as tricks
from tichujax.games.tricks.cards import NO_SUIT
from tichujax.games.tricks.state import own_hand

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
    side, held = states.own_side(state), bits.size(own_hand(state))
    ours, theirs = pick(state.calls, side), pick(state.calls, 1 - side)
    in_time = held >= cards_needed(state, ours + 1)
    answers = (theirs > 0) & (held >= cards_needed(state, theirs) - 1)
    opening = jnp.where(in_time | answers, _own_call(side), 0)
    raising = jnp.where(in_time & ~pick(state.late, side), _above(ours), 0)
    return jnp.where(states.seeks_partner(state), 0, jnp.where(ours == 0, opening, raising))


def _simple_calls(state: DoppelkopfState) -> Array:
    """Return the legal calls of the simple game, where a seat may call before its first card."""
    silent = pick(state.called, state.current_player) == NO_SIDE
    in_time = bits.size(own_hand(state)) == HAND_SIZE
    return jnp.where(silent & in_time, _own_call(states.own_side(state)), 0)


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
    score = scoring.score(state)
    final = state.replace(phase=Phase.OVER, terminated=True, score=score, rewards=score)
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
    side = states.own_side(state)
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
    return select(states.seeks_partner(state) & decides, decided, state)


EVENTS = ("wedding", "silent_wedding", "solo", "re", "kontra", "raise")


def events(before: DoppelkopfState, action: Array, after: DoppelkopfState) -> Array:
    wedding = DECLARE + Contract.WEDDING
    silent = (action == DECLARE + Contract.NORMAL) & (cards.club_queens(own_hand(before)) == 2)
    solo = (wedding < action) & (action < CALL)
    calls = action == CALL + RE, action == CALL + KONTRA, action > CALL + KONTRA
    return jnp.stack([action == wedding, silent, solo, *calls])
