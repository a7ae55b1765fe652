"""This module computes Wizard's observation and the inputs of its networks.

Seats are counted from the observer, to its left. Networks are shown trumps and plain suits, never a
suit's name. Saved weights depend on every number here, so a change needs a new `Wizard.version`.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.kernel import kernel
from tichujax.core.actions import ActionStructure
from tichujax.games import bits
from tichujax.games.base import Field
from tichujax.games.bits import Cards
from tichujax.games.flags import Features, Flags, as_vector, joined, one_hot, pack_flags, spread
from tichujax.games.seats import from_seat, pick
from tichujax.games.tricks import views
from tichujax.games.tricks.cards import NO_CARD, NO_SUIT, is_best
from tichujax.games.tricks.state import is_void, own_hand, unseen, yet_to_play
from tichujax.games.wizard import cards, rules
from tichujax.games.wizard.cards import ACE, CARDS, DECK, JACK, JESTER, KING, NUM_ACTIONS, WIZARD
from tichujax.games.wizard.rules import NO_BID, Phase, WizardState

# The observation


def observation_fields(players: int) -> dict[str, Field]:
    """Return the fields. A pile is the 52 suited cards, then four jesters and four wizards."""
    rounds = 60 // players
    tricks = sum(range(rounds + 1))  # of a whole game; each wins or loses at most 10
    worst, best = -10 * tricks, 20 * rounds + 10 * tricks
    return views.table_fields(players, DECK, (60,)) | {
        "dealer": Field((players,)),
        "phase": Field((len(Phase),)),
        "turned": Field((cards.NUM_CARDS,)),  # the card that is turned up
        "trump": Field((4,)),
        "round": Field((), 1, rounds),
        "bids": Field((players,), NO_BID, rounds),  # -1 until a seat has bid
        "tricks": Field((players,), 0, rounds),  # how many each seat has taken
        # The standing is each seat's total so far, as hundreds and the rest.
        "standing": Field((players, 2), (worst // 100, 0), (best // 100, 99)),
    }


def observe(state: WizardState, seat: Array) -> Array:
    fields = observation_fields(len(state.bids))
    return views.as_observation(*_observation_parts(state, seat), fields)


@kernel
def _observation_parts(state: WizardState, seat: Array) -> tuple[Array, Array]:
    flags = [
        *views.table_flags(state, seat, DECK),
        *views.seat_flags(state, seat, state.dealer),
        one_hot(state.phase, len(Phase)),
        *views.card_flag(state.turned, DECK),
        one_hot(state.trump, 4),
    ]
    standing = from_seat(state.standing, seat)
    numbers = [
        state.round,
        from_seat(state.bids, seat),
        from_seat(state.tricks, seat),
        jnp.stack([standing // 100, standing % 100], -1),
    ]
    return pack_flags(flags), joined(numbers, jnp.int8)


# The inputs of networks

_MOST_NEEDED = 4  # tricks that have a flag of their own


def structure() -> ActionStructure:
    """Return the actions' structure, in which suited cards share weights through their rank."""
    actions = np.arange(NUM_ACTIONS)
    suited, rank = actions < JESTER, cards.rank_of(actions)
    traits = [suited, suited * (rank - 6) / 6]
    traits += [suited & (rank == each) for each in range(cards.NUM_RANKS)]
    return ActionStructure(actions, np.zeros_like(actions), np.stack(traits, 1).astype(np.float32))


def seat_views(state: WizardState) -> tuple[Array, Array]:
    """Return the critic's features of the table, and those of each seat from the mover on."""
    hands = from_seat(state.hands, state.current_player)
    by_seat = [_needed(state) / 2, *_summary(hands, state)]
    return critic_view(state), jnp.stack(by_seat, 1, dtype=jnp.float32)


def standing_view(state: WizardState) -> Array:
    """Return the mover's lead over each seat and over the best, and how far the game has come."""
    totals = from_seat(state.standing, state.current_player)
    leads = jnp.clip((totals[0] - totals[1:]) / 100, -3, 3)
    closest, progress = leads.min(keepdims=True), state.rounds_done[None] * len(totals) / 60
    return jnp.concatenate([leads, closest, progress, progress * closest], dtype=jnp.float32)


@as_vector
def policy_view(state: WizardState) -> Features:
    hand, hidden = own_hand(state), unseen(state, state.current_player, DECK)
    flags, numbers = _public(state)
    flags += [*_by_rank(hand, state.trump), *_by_rank(hidden, state.trump)[:2]]
    numbers += _summary(hand, state)
    numbers += [cards.wizards(hidden) / 2, cards.jesters(hidden) / 2]
    numbers += [bits.size(_of_suit(hidden, suit)) / 6 for suit in (state.trump, state.led)]
    numbers += [(_rough_bid(state) - _needed(state)[0]) / 2]
    return flags, numbers


@as_vector
def critic_view(state: WizardState) -> Features:
    hands = from_seat(state.hands, state.current_player)
    flags, numbers = _public(state)
    return flags, numbers + _summary(hands, state)


def _needed(state: WizardState) -> Array:
    """Return the tricks that each seat still needs, from the mover on, or 0 before its bid."""
    return from_seat(jnp.maximum(state.bids, 0) - state.tricks, state.current_player)


def _public(state: WizardState) -> Features:
    """Return the flags and numbers that all seats know, for both the policy and the critic."""
    seat, players, top = state.current_player, len(state.bids), state.top
    needed, has_bid = _needed(state), from_seat(state.bids != NO_BID, seat)
    left, voids = bits.size(own_hand(state)), from_seat(state.voids, seat)
    wanted = jnp.clip(needed, -1, _MOST_NEEDED) + 1
    flags = [
        one_hot(state.phase, Phase.OVER),
        one_hot(jnp.minimum(left, 8) - 1, 8),
        *views.seat_flags(state, seat, state.leader, state.winner),
        *(one_hot(wanted[other], _MOST_NEEDED + 2, has_bid[other]) for other in range(players)),
        *views.each(needed >= left),
        *views.each(is_void(voids, state.trump)),
        *views.each(is_void(voids, state.led)),
        (state.trump == NO_SUIT, 1),
        (rules.must_follow(state.led), 1),
        *((top == card, 1) for card in (JESTER, WIZARD)),
        ((top != NO_CARD) & (cards.suit_of(top) == state.trump), 1),
    ]
    fair_share = has_bid.sum() * left / players
    numbers: list[ArrayLike] = [
        left / 5,
        state.round / 8,
        needed / 2,
        needed / jnp.maximum(left, 1),
        from_seat(state.tricks, seat) / 3,
        (jnp.maximum(needed, 0).sum() - fair_share) / 2,
        jnp.where((top != NO_CARD) & (top < JESTER), cards.rank_of(top) / 6, 0),
    ]
    return flags, numbers


def _of_suit(pile: Cards, suit: Array) -> Cards:
    return pile & jnp.where(rules.must_follow(suit), pick(cards.SUIT_CARDS, suit), 0)


def _split(pile: Cards, trump: Array) -> tuple[Array, list[Array]]:
    """Return the ranks of a pile's trumps, and its ranks in each suit without the trumps."""
    a, b, c, d = cards.suits(_of_suit(pile, trump))
    return a | b | c | d, cards.suits(pile & ~_of_suit(pile, trump))


def _by_rank(pile: Cards, trump: Array) -> list[Flags]:
    trumps, (a, b, c, d) = _split(pile, trump)
    twice = (a | b) & (c | d) | a & b | c & d
    return [(ranks, cards.NUM_RANKS) for ranks in (trumps, a | b | c | d, twice)]


def _summary(hand: Cards, state: WizardState) -> list[ArrayLike]:
    """Count the special cards, trumps, high cards and long suits of one hand or of several."""
    trumps, plain = _split(hand, state.trump)

    def plain_from(rank: int) -> Array | int:
        return sum(bits.count(ranks >> rank) for ranks in plain)

    following = bits.size(_of_suit(hand, state.led))
    return [
        cards.wizards(hand),
        cards.jesters(hand),
        *(bits.count(trumps >> rank) / (2 - rank / cards.NUM_RANKS) for rank in (0, 5, JACK, ACE)),
        plain_from(ACE),
        plain_from(KING) / 1.5,
        plain_from(7) / 2,
        (plain_from(0) - plain_from(4)) / 2,
        *(sum(bits.count(ranks) > length for ranks in plain) / 2 for length in (0, 1, 3)),
        following > 0,
        following / 2,
    ]


def _rough_bid(state: WizardState) -> Array:
    """Estimate the mover's tricks. Bids are measured from this, to keep their features small."""
    trumps, plain = _split(own_hand(state), state.trump)
    good = bits.count(trumps) + sum(bits.count(ranks >> KING) for ranks in plain)
    return cards.wizards(own_hand(state)) + 2 * good // len(state.bids)


def move_view(state: WizardState) -> list[Array]:
    """Return features of each action: how a card would fare in this trick, or how high a bid is."""
    held, hidden, in_danger, rough_bid = _move_basics(state)
    suit, rank = cards.suit_of(CARDS), cards.rank_of(CARDS).astype(np.uint32)
    suited, is_trump = CARDS < JESTER, suit == state.trump
    legal = spread(rules.legal_actions(state))[: len(CARDS)] != 0
    own, others = (jnp.where(suited, pick(ranks, suit), 0) for ranks in (held, hidden))
    higher = bits.count(others >> rank)
    takes = cards.takes(CARDS, state.top, state.trump) & (CARDS != JESTER)
    ruffed = suited & ~is_trump & bits.has(in_danger, suit)
    is_last = ~yet_to_play(state).any()
    safe = takes & (is_last | (CARDS == WIZARD) | (higher == 0) & ~ruffed)
    strength = cards.strengths(state.trump)
    level = (strength + 13) // 26

    of_cards = [
        takes,
        safe,
        takes * level,
        ~takes * level,
        is_best(legal & takes, -strength),
        is_best(legal & ~takes, strength),
        is_trump,
        ruffed,
        suited * jnp.minimum((higher + 1) // 2, 3),
        suited & (own >> rank == 1),
        suited & (own & bits.bit(rank) - 1 == 0),
        jnp.minimum(bits.count(own), 4) - 2 * suited,
    ]
    off = jnp.clip(np.arange(cards.NUM_BIDS) - rough_bid, -5, 5)
    suit_worth = bits.count(held) + bits.count(held >> JACK)
    return [
        *(views.for_actions(feature, 0, NUM_ACTIONS) for feature in of_cards),
        views.for_actions(suit_worth - suit_worth.max(), cards.NAME_TRUMP, NUM_ACTIONS),
        views.for_actions(off, cards.BID, NUM_ACTIONS),
        views.for_actions(off * (off + jnp.sign(off)) // 2, cards.BID, NUM_ACTIONS),
    ]


@kernel
def _move_basics(state: WizardState) -> tuple[Array, ...]:
    """Return the ranks held and unseen by suit, the suits that may be trumped, and a rough bid."""
    hidden = unseen(state, state.current_player, DECK)
    may_trump = yet_to_play(state) & ~is_void(state.voids, state.trump)
    may_trump &= ~bits.is_empty(_of_suit(hidden, state.trump))
    in_danger = bits.union(jnp.where(may_trump, state.voids, 0))
    by_suit = (jnp.stack(cards.suits(pile)) for pile in (own_hand(state), hidden))
    return *by_suit, in_danger, _rough_bid(state)
