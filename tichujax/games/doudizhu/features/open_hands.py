"""What the critic sees: each hand, measured against those that it really faces."""

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.games.bits import count
from tichujax.games.doudizhu import cards
from tichujax.games.doudizhu.actions import HIGHEST_BID
from tichujax.games.doudizhu.cards import BLACK_JOKER, NUM_RANKS
from tichujax.games.doudizhu.features import moves, plans
from tichujax.games.doudizhu.features.moves import Move
from tichujax.games.doudizhu.features.situation import table_flags
from tichujax.games.doudizhu.state import SEATS, DouDizhuState, Phase, has_landlord, is_lead
from tichujax.games.flags import as_floats, one_hot, pack_flags, small_numbers
from tichujax.games.tricks.seats import from_seat, left_of, pick


def open_view(state: DouDizhuState) -> Array:
    """float32[n]. The landlord's hand comes first; in the auction, the mover's."""
    first, to_beat = _first_seat(state), moves.row_to_beat(state)
    seats = jnp.stack([first, left_of(first, 3), left_of(left_of(first, 3), 3)])
    words, numbers = jax.vmap(_seat_parts, (None, 0, None))(state, seats, to_beat)
    words = jnp.concatenate([words.ravel(), _table_flags(state, to_beat)])
    return as_floats(words, numbers.ravel() / 4)


def stakes(state: DouDizhuState, bombs_double: bool) -> Array:
    """float32[seats], from the mover: what each gets if the landlord wins now. 0 in the auction."""
    stake = has_landlord(state) * state.bid.astype(jnp.int32) << (state.bombs * bombs_double)
    by_seat = jnp.where(state.landlord == SEATS, 2 * stake, -stake)
    return from_seat(by_seat, state.current_player).astype(jnp.float32)


def _first_seat(state: DouDizhuState) -> Array:
    return jnp.where(has_landlord(state), state.landlord, state.current_player)


@kernel
def _table_flags(state: DouDizhuState, to_beat: Array) -> Array:
    bidding = state.phase == Phase.BID
    kitty = plans.high_cards(plans.levels_of(state.kitty))
    flags = [
        *table_flags(Move.of(to_beat)),
        one_hot(state.bid, HIGHEST_BID, bidding),
        (bidding & (state.passes == 2), 1),
        (state.passes > 0, 1),
        *((bidding & (kitty >= least), 1) for least in (2, 4)),
    ]
    return pack_flags(flags)


@kernel
def _seat_parts(state: DouDizhuState, seat: Array, to_beat: Array) -> tuple[Array, Array]:
    hands, top = from_seat(state.hands, seat), Move.of(to_beat)
    hand, size = plans.levels_of(hands[0]), cards.size(hands[0])
    alone = ~has_landlord(state) | (state.landlord == seat)
    landlords = pick(state.hands, state.landlord)
    faced = [jnp.where(alone, hands[other], landlords) for other in (1, 2)]
    first, second = (plans.beaten_by(plans.levels_of(rival), jnp.int32(20)) for rival in faced)
    beaten, rivals = [a | b for a, b in zip(first, second, strict=True)], faced[0] | faced[1]

    own = plans.plan(hand)
    groups, burdens = [own.solos, own.pairs, own.trios], plans.burdens(own, beaten)
    winners, answers = plans.among(hand, ~beaten[0]), moves.higher_bodies(hand, top)
    rival_bombs = (rivals[3] != 0) | cards.has_rocket(faced[0][0]) | cards.has_rocket(faced[1][0])
    moves_now, holds_lead = state.current_player == seat, state.winner == seat
    facts = [
        *(size <= most for most in (1, 2, 4)),
        *(own.plays <= most for most in (1, 2)),
        *(burdens <= most for most in (1, 2)),
        (burdens <= 1) & ~rival_bombs,
        moves_now,
        moves_now & is_lead(state),
        moves_now & is_lead(state) & (burdens <= 1),
        holds_lead | ((state.phase == Phase.BID) & (state.landlord == seat)),
        holds_lead & (burdens <= 1),
        answers != 0,
        (answers & moves.of_group(groups, top)) != 0,
        (answers & ~moves.of_group(beaten[:3], top)) != 0,
        (answers != 0) & (size == plans.among(top.cards, -1)),
        plans.bombs(hand) > 0,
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
        2 * burdens - 6,
        3 * winners,
        3 * own.chains,
        4 * plans.bombs(hand),
        plans.high_cards(hand) - 4,
        *(2 * count(group & lost) for group, lost in zip(groups, beaten, strict=False)),
        *(2 * count(group & plans.LOW) for group in groups[:2]),
        3 * count(own.trios),
        count(plans.below_top(hand[0])) - 10,
        cards.lowest(own.solos) // 2 - 3,
        cards.lowest(own.solos & (own.solos - 1)) // 2 - 4,
    ]
    return pack_flags([*flags, *((fact, 1) for fact in facts)]), small_numbers(numbers)
