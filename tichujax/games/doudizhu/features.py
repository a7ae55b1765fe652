"""This module computes DouDizhu's observation, and the inputs of its policy and its critic.

Seats are counted from the observer. The features of single actions are in `tactics`. Saved weights
depend on every number here, so a change needs a new `DouDizhu.version`.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.games.base import Field
from tichujax.games.bits import count
from tichujax.games.doudizhu import cards, rules, tactics
from tichujax.games.doudizhu.actions import HIGHEST_BID, PASS, play_of
from tichujax.games.doudizhu.cards import ACE, BLACK_JOKER, COPIES, NUM_RANKS, TWO, Cards
from tichujax.games.doudizhu.rules import NOT_YET, SEATS, DouDizhuState, Phase, is_lead
from tichujax.games.doudizhu.tactics import NUM_KINDS, Combination
from tichujax.games.flags import Flags, as_floats, one_hot, pack_flags, small_numbers, spread
from tichujax.games.seats import from_seat, left_of, pick, seats_on

# The observation


def observation_fields(players: int) -> dict[str, Field]:
    pile, piles = Field((NUM_RANKS,), 0, COPIES), Field((players, NUM_RANKS), 0, COPIES)
    return {
        "hand": pile,  # a pile is a count for each rank
        "unseen": pile,  # the other hands, and the kitty while it is face down
        "shown": pile,  # the kitty's cards that the landlord is known to hold still
        "to_beat": pile,  # the play on the table
        "played": piles,  # all that each seat has played
        "last": piles,  # each seat's latest play, or nothing after a pass
        "phase": Field((len(Phase),)),
        "turn": Field((players,)),
        "landlord": Field((players,)),
        "winner": Field((players,)),  # who made the play on the table
        "sizes": Field((players,), 0, 20),  # how many cards each seat holds
        "bids": Field((players,), NOT_YET, HIGHEST_BID),  # the highest: 0 for a pass, -1 for none
        "plays": Field((players,), 0, 20),  # how many plays each seat has made
        # These are an opponent's lowest solo, pair and trio that each seat passed on, or 15.
        "let_go": Field((players, 3), 0, NUM_RANKS),
        "bombs": Field((), 0, 13),  # how many have been played, with the rocket
        "passes": Field((), 0, 3),  # how many have come in a row
    }


def observe(state: DouDizhuState, seat: Array) -> Array:
    piles, rest = _observation_parts(state, seat, last_cards(state))
    return jnp.concatenate([cards.counts(piles).ravel(), rest])


def last_cards(state: DouDizhuState) -> Cards:
    """Return the cards of each seat's latest play, or none after a pass."""
    return play_of(jnp.where(state.last == NOT_YET, PASS, state.last)).cards


@kernel
def _observation_parts(state: DouDizhuState, seat: Array, last: Cards) -> tuple[Cards, Array]:
    to_beat = jnp.where(is_lead(state), 0, pick(last, state.winner))
    hand, hidden = pick(state.hands, seat), rules.unseen(state, seat)
    single = jnp.stack([hand, hidden, rules.shown(state), to_beat])
    piles = jnp.concatenate([single, from_seat(state.played, seat), from_seat(last, seat)])
    seats = state.current_player, state.landlord, state.winner
    by_seat = cards.size(state.hands), state.bids, state.plays, state.let_go
    rest = [
        state.phase == np.arange(len(Phase)),
        *(seats_on(seat, other, 3) == SEATS for other in seats),
        *(from_seat(values, seat) for values in by_seat),
        state.bombs,
        state.passes,
    ]
    return piles, jnp.concatenate([part.ravel().astype(jnp.int8) for part in rest])


# The policy's inputs

_SIZES = 1, 2, 3, 4, 6, 9, 13


def policy_view(state: DouDizhuState) -> Array:
    return jnp.concatenate([play_view(state)[0], auction_view(state)])


def play_view(state: DouDizhuState) -> tuple[Array, Array]:
    """Return the features of the play, which both games share, and the packed `tactics.Outlook`."""
    words, numbers, outlook = _play_parts(state, tactics.row_to_beat(state))
    return as_floats(words, numbers / 4), outlook


def auction_view(state: DouDizhuState) -> Array:
    """Return 32 flags for the bids, the kitty and a possible spring. The first means bidding."""
    return spread(_auction_flags(state)).astype(jnp.float32)


def card_flags(held: list[Array]) -> list[Flags]:
    return [(held[0], NUM_RANKS), *((ranks, BLACK_JOKER) for ranks in held[1:])]


def table_flags(top: Combination) -> list[Flags]:
    return [one_hot(top.kind, NUM_KINDS), (cards.below(top.rank), NUM_RANKS - 1)]


@kernel
def _play_parts(state: DouDizhuState, to_beat: Array) -> tuple[Array, Array, Array]:
    seat, seen, top = state.current_player, tactics.outlook_of(state), Combination.of(to_beat)
    sizes, played = from_seat(cards.size(state.hands), seat), from_seat(state.played, seat)
    last, let_go = from_seat(state.last, seat), from_seat(state.let_go, seat)
    partners = ~is_lead(state) & rules.are_partners(state, seat, state.winner)
    rivals, winners_size = ~is_lead(state) & ~partners, pick(sizes, seats_on(seat, state.winner, 3))
    threats = count(tactics.higher_bodies(seen.hidden, top))
    facts = [
        partners,
        rivals,
        state.passes > 0,
        *(side & (winners_size <= most) for side in (partners, rivals) for most in (2, 5)),
        partners & (threats <= 1),
        *(jnp.minimum(*seen.rival_sizes) <= most for most in (1, 2)),
        *(seen.partner_size == size for size in (1, 2)),
        *(seen.summary[0] <= most for most in (1, 2, 3)),
        *(losers <= 1 for losers in seen.summary[1:3]),
        cards.has_rocket(seen.hidden[0]),
    ]
    numbers = [*(2 * x for x in seen.summary[:-1]), seen.summary[-1] - 6, sizes[0] // 2]
    numbers += [tactics.high_cards(seen.hidden) // 2 - 4]
    numbers += [2 * count(seen.hidden[3]), 2 * state.bombs]
    numbers += [2 * (top.length - 1), jnp.minimum(threats, 8)]
    for other in (1, 2):
        gone = tactics.levels_of(played[other])
        facts += [sizes[other] <= most for most in _SIZES]
        facts += [last[other] < NUM_RANKS, last[other] == PASS]
        facts += [cards.has(gone[0], rank) for rank in range(ACE, NUM_RANKS)]
        facts += [cards.has(gone[1], TWO)]
        numbers += [(NUM_RANKS - let_go[other, kind]) // 2 for kind in range(3)]
        numbers += [sizes[other] // 2 - 4, tactics.among(gone, tactics.LOW) // 2]
        numbers += [tactics.high_cards(gone), count(gone[0] & ~gone[1] & tactics.LOW)]
        numbers += [jnp.where((last[other] >= 0) & (last[other] < NUM_RANKS), last[other] // 2, 0)]
    flags = [
        one_hot(seats_on(seat, state.landlord, 3), 3, state.phase != Phase.BID),
        *card_flags(seen.hand),
        *card_flags(seen.hidden),
        *table_flags(top),
        *((fact, 1) for fact in facts),
    ]
    return pack_flags(flags), small_numbers(numbers), tactics.packed(seen)


@kernel
def _auction_flags(state: DouDizhuState) -> Array:
    seat = state.current_player
    bids, known = from_seat(state.bids, seat), tactics.levels_of(rules.shown(state))
    leads = pick(state.plays, state.landlord)
    flags = [
        (state.phase == Phase.BID, 1),
        *(one_hot(bid, HIGHEST_BID + 1, bid >= 0) for bid in (bids[0], bids[1], bids[2])),
        (known[0], NUM_RANKS),
        (known[1] != 0, 1),
        (state.plays.sum() == leads, 1),
        (leads == 1, 1),
    ]
    return pack_flags(flags)


# The critic's inputs


def critic_view(state: DouDizhuState) -> Array:
    """Return features of each hand, measured against the hands that it really faces.

    The landlord's hand comes first, and during the auction the mover's.
    """
    first, to_beat = _first_seat(state), tactics.row_to_beat(state)
    seats = jnp.stack([first, left_of(first, 3), left_of(left_of(first, 3), 3)])
    words, numbers = jax.vmap(_seat_parts, (None, 0, None))(state, seats, to_beat)
    words = jnp.concatenate([words.ravel(), _table_flags(state, to_beat)])
    return as_floats(words, numbers.ravel() / 4)


def stakes(state: DouDizhuState, bombs_double: bool) -> Array:
    """Return what each seat, from the mover on, gets if the landlord wins now; 0 in the auction."""
    stake = rules.has_landlord(state) * state.bid.astype(jnp.int32) << (state.bombs * bombs_double)
    return from_seat(rules.points(state, stake), state.current_player).astype(jnp.float32)


def _first_seat(state: DouDizhuState) -> Array:
    return jnp.where(rules.has_landlord(state), state.landlord, state.current_player)


@kernel
def _table_flags(state: DouDizhuState, to_beat: Array) -> Array:
    bidding = state.phase == Phase.BID
    kitty = tactics.high_cards(tactics.levels_of(state.kitty))
    flags = [
        *table_flags(Combination.of(to_beat)),
        one_hot(state.bid, HIGHEST_BID, bidding),
        (bidding & (state.passes == 2), 1),
        (state.passes > 0, 1),
        *((bidding & (kitty >= least), 1) for least in (2, 4)),
    ]
    return pack_flags(flags)


@kernel
def _seat_parts(state: DouDizhuState, seat: Array, to_beat: Array) -> tuple[Array, Array]:
    hands, top = from_seat(state.hands, seat), Combination.of(to_beat)
    hand, size = tactics.levels_of(hands[0]), cards.size(hands[0])
    alone = ~rules.has_landlord(state) | (state.landlord == seat)
    landlords = pick(state.hands, state.landlord)
    faced = [jnp.where(alone, hands[other], landlords) for other in (1, 2)]
    first, second = (tactics.beaten_by(tactics.levels_of(rival), jnp.int32(20)) for rival in faced)
    beaten, rivals = [a | b for a, b in zip(first, second, strict=True)], faced[0] | faced[1]

    own = tactics.partition(hand)
    groups, losers = [own.solos, own.pairs, own.trios], tactics.losers(own, beaten)
    winners, answers = tactics.among(hand, ~beaten[0]), tactics.higher_bodies(hand, top)
    rival_bombs = (rivals[3] != 0) | cards.has_rocket(faced[0][0]) | cards.has_rocket(faced[1][0])
    moves_now, holds_lead = state.current_player == seat, state.winner == seat
    facts = [
        *(size <= most for most in (1, 2, 4)),
        *(own.plays <= most for most in (1, 2)),
        *(losers <= most for most in (1, 2)),
        (losers <= 1) & ~rival_bombs,
        moves_now,
        moves_now & is_lead(state),
        moves_now & is_lead(state) & (losers <= 1),
        holds_lead | ((state.phase == Phase.BID) & (state.landlord == seat)),
        holds_lead & (losers <= 1),
        answers != 0,
        (answers & tactics.of_group(groups, top)) != 0,
        (answers & ~tactics.of_group(beaten[:3], top)) != 0,
        (answers != 0) & (size == tactics.among(top.cards, -1)),
        tactics.bombs(hand) > 0,
        cards.has_rocket(hand[0]) | (hand[3] > rivals[3]),
        (own.solos & beaten[0] & (own.solos - 1)) == 0,
        (own.chain_tops & beaten[3]) != 0,
        (hand[1] & ~beaten[1]) != 0,
        winners > 0,
    ]
    flags = [(hand[0], NUM_RANKS), *((ranks, BLACK_JOKER) for ranks in hand[1:3])]
    numbers = [
        size // 2 - 4,
        2 * own.plays - 8,
        2 * losers - 6,
        3 * winners,
        3 * own.chains,
        4 * tactics.bombs(hand),
        tactics.high_cards(hand) - 4,
        *(2 * count(group & lost) for group, lost in zip(groups, beaten, strict=False)),
        *(2 * count(group & tactics.LOW) for group in groups[:2]),
        3 * count(own.trios),
        count(tactics.below_top(hand[0])) - 10,
        cards.lowest(own.solos) // 2 - 3,
        cards.lowest(own.solos & (own.solos - 1)) // 2 - 4,
    ]
    return pack_flags([*flags, *((fact, 1) for fact in facts)]), small_numbers(numbers)
