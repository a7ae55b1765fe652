"""The observation holds what one seat knows, as one int8 vector with named fields.

Seats are counted from the observer: itself, the next seat, its partner, the previous seat.
"""

import jax.numpy as jnp
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.compute.ops import lookup
from tichujax.core.env import Bounds
from tichujax.games.flags import Flags, joined, one_hot, pack_flags, spread
from tichujax.games.tichu import cards
from tichujax.games.tichu import state as states
from tichujax.games.tichu.actions import Kind
from tichujax.games.tichu.cards import NUM_RANKS, PHOENIX, Cards
from tichujax.games.tichu.state import SEATS, Phase, TichuState, from_seat, of_seat, seats_on

# The 56 cards are 2 to Ace in each of the suits R, G, B, S; then Dog, Mah Jong, Phoenix, Dragon.
FIELDS: dict[str, tuple[int, ...]] = {
    # Flags
    "hand": (56,),
    "unseen": (56,),
    "played": (4, 56),
    "gave": (3, NUM_RANKS),
    "received": (3, NUM_RANKS),
    "giving_to": (4,),
    "tichu": (4,),
    "grand_tichu": (4,),
    "phase": (len(Phase),),
    "turn": (4,),
    "first_out": (4,),
    "table_owner": (4,),
    "table_kind": (int(Kind.PASS),),
    "table_rank": (NUM_RANKS,),
    "wish": (NUM_RANKS,),
    # Numbers
    "passed_on": (4, int(Kind.FOUR_BOMB)),
    "hand_sizes": (4,),
    "points": (4,),
    "standing": (2, 2),
    "table_length": (),
    "trick_points": (),
}
BOUNDS: Bounds = dict.fromkeys(FIELDS, (0, 1)) | {
    "passed_on": (0, NUM_RANKS - 1),
    "hand_sizes": (0, 14),
    "points": (-25, 125),  # the Phoenix alone, and all but it
    "standing": ((-128, 0), (127, 99)),
    "table_length": (0, 14),
    "trick_points": (-25, 125),
}


def observe(state: TichuState, seat: Array) -> Array:
    words, numbers = _encode(state, seat)
    passed_on = lookup(state.passed_on, states.seat_after(seat, SEATS))
    return jnp.concatenate([spread(words), passed_on.ravel(), numbers])


def unseen(state: TichuState, seat: Array) -> Cards:
    return cards.union(state.hands | state.face_down) & ~of_seat(state.hands, seat)


def gifts_received(state: TichuState, seat: Array) -> Array:
    """Return the ids of the gifts from the next seat, the partner and the previous seat.

    They are -1 until the exchange is over.
    """
    gifts = from_seat(state.gifts, seat)
    received = jnp.stack([gifts[1, 2], gifts[2, 1], gifts[3, 0]])
    return jnp.where(state.phase == Phase.EXCHANGE, -1, received)


@kernel
def _encode(state: TichuState, seat: Array) -> tuple[Array, Array]:
    """Return the flags packed into 32-bit words, and the numbers that follow `passed_on`."""
    hand, calls = of_seat(state.hands, seat), from_seat(state.calls, seat)
    sizes = from_seat(cards.size(state.hands), seat)
    giving = (state.phase == Phase.EXCHANGE) & (state.current_player == seat)
    on_table = state.table_kind != Kind.PASS

    def seat_flag(other: Array) -> Flags:
        return one_hot(seats_on(seat, other), 4, other >= 0)

    def ranks_of(gifts: Array) -> list[Flags]:
        return [(cards.layers(cards.single(gifts[i]))[0], NUM_RANKS) for i in range(3)]

    played = from_seat(state.played, seat)
    flags = [
        *_card_flags(hand),
        *_card_flags(unseen(state, seat)),
        *(part for other in range(4) for part in _card_flags(played[other])),
        *ranks_of(of_seat(state.gifts, seat)),
        *ranks_of(gifts_received(state, seat)),
        one_hot(15 - sizes[0], 4, giving),
        *((calls[other] == stake, 1) for stake in (1, 2) for other in range(4)),
        one_hot(state.phase, len(Phase)),
        seat_flag(state.turn),
        seat_flag(state.first_out),
        seat_flag(state.table_owner),
        one_hot(state.table_kind, Kind.PASS, on_table),
        one_hot(state.table_rank, NUM_RANKS, on_table),
        one_hot(state.wish, NUM_RANKS, state.wish > 0),
    ]
    standing = jnp.where(states.team_of(seat) == 0, state.standing, state.standing[::-1])
    hundreds = jnp.clip(standing // 100, -128, 127)
    numbers = [
        sizes,
        from_seat(state.points, seat),
        jnp.stack([hundreds, standing % 100], -1),
        cards.size(state.table_cards),
        state.trick_points,
    ]
    return pack_flags(flags), joined(numbers, jnp.int8)


def _card_flags(pile: Cards) -> list[Flags]:
    suits = cards.suits(pile)
    naturals = [(cards.from_two(suit & cards.NATURAL_RANKS), 13) for suit in suits]
    dog_and_mahjong, phoenix_and_dragon = suits[0] & cards.low_bits(2), suits[0] >> PHOENIX
    return [*naturals, (dog_and_mahjong, 2), (phoenix_and_dragon, 2)]
