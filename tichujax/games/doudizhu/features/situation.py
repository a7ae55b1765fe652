"""What the mover knows of the play so far, and of the auction."""

import jax.numpy as jnp
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.games.bits import count
from tichujax.games.doudizhu import cards
from tichujax.games.doudizhu.actions import HIGHEST_BID, PASS
from tichujax.games.doudizhu.cards import ACE, BLACK_JOKER, NUM_RANKS, TWO
from tichujax.games.doudizhu.features import moves, plans, tactics
from tichujax.games.doudizhu.features.moves import NUM_KINDS, Move
from tichujax.games.doudizhu.state import DouDizhuState, Phase, are_partners, is_lead, shown
from tichujax.games.flags import Flags, as_floats, one_hot, pack_flags, small_numbers, spread
from tichujax.games.tricks.seats import from_seat, pick, seats_on

_SIZES = 1, 2, 3, 4, 6, 9, 13


def play_view(state: DouDizhuState) -> tuple[Array, Array]:
    """float32[n], which is alike in both games, and the outlook for `tactics.action_view`."""
    words, numbers, outlook = _play_parts(state, moves.row_to_beat(state))
    return as_floats(words, numbers / 4), outlook


def auction_view(state: DouDizhuState) -> Array:
    """float32[32]: the bids, the kitty, and whether a spring is in the air. The first: bidding."""
    return spread(_auction_flags(state)).astype(jnp.float32)


def card_flags(held: list[Array]) -> list[Flags]:
    return [(held[0], NUM_RANKS), *((ranks, BLACK_JOKER) for ranks in held[1:])]


def table_flags(top: Move) -> list[Flags]:
    return [one_hot(top.kind, NUM_KINDS), (cards.below(top.rank), NUM_RANKS - 1)]


@kernel
def _play_parts(state: DouDizhuState, to_beat: Array) -> tuple[Array, Array, Array]:
    seat, seen, top = state.current_player, tactics.outlook_of(state), Move.of(to_beat)
    sizes, played = from_seat(cards.size(state.hands), seat), from_seat(state.played, seat)
    last, let_go = from_seat(state.last, seat), from_seat(state.let_go, seat)
    partners = ~is_lead(state) & are_partners(state, seat, state.winner)
    rivals, winners_size = ~is_lead(state) & ~partners, pick(sizes, seats_on(seat, state.winner, 3))
    threats = count(moves.higher_bodies(seen.hidden, top))
    facts = [
        partners,
        rivals,
        state.passes > 0,
        *(side & (winners_size <= most) for side in (partners, rivals) for most in (2, 5)),
        partners & (threats <= 1),
        *(jnp.minimum(*seen.rival_sizes) <= most for most in (1, 2)),
        *(seen.partner_size == size for size in (1, 2)),
        *(seen.worth[0] <= most for most in (1, 2, 3)),
        *(burdens <= 1 for burdens in seen.worth[1:3]),
        cards.has_rocket(seen.hidden[0]),
    ]
    numbers = [*(2 * x for x in seen.worth[:-1]), seen.worth[-1] - 6, sizes[0] // 2]
    numbers += [plans.high_cards(seen.hidden) // 2 - 4, 2 * count(seen.hidden[3]), 2 * state.bombs]
    numbers += [2 * (top.length - 1), jnp.minimum(threats, 8)]
    for other in (1, 2):
        gone = plans.levels_of(played[other])
        facts += [sizes[other] <= most for most in _SIZES]
        facts += [last[other] < NUM_RANKS, last[other] == PASS]
        facts += [cards.has(gone[0], rank) for rank in range(ACE, NUM_RANKS)]
        facts += [cards.has(gone[1], TWO)]
        numbers += [(NUM_RANKS - let_go[other, kind]) // 2 for kind in range(3)]
        numbers += [sizes[other] // 2 - 4, plans.among(gone, plans.LOW) // 2]
        numbers += [plans.high_cards(gone), count(gone[0] & ~gone[1] & plans.LOW)]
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
    bids, known = from_seat(state.bids, seat), plans.levels_of(shown(state))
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
