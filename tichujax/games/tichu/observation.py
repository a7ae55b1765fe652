"""The observation holds what one seat knows, as one int8 vector with named fields.

Seats are counted from the observer: itself, the next seat, its partner, the previous seat.
"""

from math import prod

import jax.numpy as jnp
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.compute.ops import lookup
from tichujax.core.env import Bounds
from tichujax.games.flags import Flags, joined, one_hot, pack_flags, spread
from tichujax.games.tichu import cards
from tichujax.games.tichu.actions import Kind
from tichujax.games.tichu.cards import NUM_RANKS, PHOENIX, Cards
from tichujax.games.tichu.state import Phase, TichuState, from_seat, of_seat, team_of


def fields(n: int) -> dict[str, tuple[int, ...]]:
    """Return the shape of each field, at a table of `n` seats.

    The 56 cards are 2 to Ace in the suits R, G, B and S, and then Dog, Mah Jong, Phoenix, Dragon.
    """
    return {
        # Flags
        "hand": (56,),
        "unseen": (56,),
        "played": (n, 56),
        "gave": (n - 1, NUM_RANKS),
        "received": (n - 1, NUM_RANKS),
        "giving_to": (n,),
        "tichu": (n,),
        "grand_tichu": (n,),
        "phase": (len(Phase),),
        "turn": (n,),
        "first_out": (n,),
        "table_owner": (n,),
        "table_kind": (int(Kind.PASS),),
        "table_rank": (NUM_RANKS,),
        "wish": (NUM_RANKS,),
        # Numbers
        "passed_on": (n, int(Kind.FOUR_BOMB)),
        "hand_sizes": (n,),
        "points": (n,),
        "standing": (2, 2),
        "table_length": (),
        "trick_points": (),
    }


NUMBER_BOUNDS: Bounds = {
    "passed_on": (0, NUM_RANKS - 1),
    "hand_sizes": (0, 14),
    "points": (-25, 125),  # the Phoenix alone, and all but it
    "standing": ((-128, 0), (127, 99)),
    "table_length": (0, 14),
    "trick_points": (-25, 125),
}


def observe(state: TichuState, seat: Array) -> Array:
    words, numbers = _encode(state, seat)
    passed_on = lookup(state.passed_on, state.seat_after(seat, state.seats))
    shapes = fields(len(state.seats)).items()
    flags = spread(words)[: sum(prod(shape) for name, shape in shapes if name not in NUMBER_BOUNDS)]
    return jnp.concatenate([flags, passed_on.ravel(), numbers])


def unseen(state: TichuState, seat: Array) -> Cards:
    return cards.union(state.hands | state.face_down) & ~of_seat(state.hands, seat)


def gifts_received(state: TichuState, seat: Array) -> Array:
    """Return the ids of the gifts from the next seat on. They are -1 until the exchange is over."""
    gifts = from_seat(state.gifts, seat)
    received = jnp.stack([gifts[on, -on] for on in range(1, len(gifts))])
    return jnp.where(state.phase == Phase.EXCHANGE, -1, received)


@kernel
def _encode(state: TichuState, seat: Array) -> tuple[Array, Array]:
    """Return the flags packed into 32-bit words, and the numbers that follow `passed_on`."""
    n, hand, calls = len(state.seats), of_seat(state.hands, seat), from_seat(state.calls, seat)
    sizes = from_seat(cards.size(state.hands), seat)
    giving = (state.phase == Phase.EXCHANGE) & (state.mover == seat)
    on_table = state.table_kind != Kind.PASS

    def seat_flag(other: Array) -> Flags:
        return one_hot(state.seats_on(seat, other), n, other >= 0)

    played = from_seat(state.played, seat)
    flags = [
        *card_flags(hand),
        *card_flags(unseen(state, seat)),
        *(part for other in range(n) for part in card_flags(played[other])),
        *gift_flags(state, seat),
        one_hot(state.giving_to(seat), n, giving),
        *((calls[other] == stake, 1) for stake in (1, 2) for other in range(n)),
        one_hot(state.phase, len(Phase)),
        seat_flag(state.turn),
        seat_flag(state.first_out),
        seat_flag(state.table_owner),
        one_hot(state.table_kind, Kind.PASS, on_table),
        one_hot(state.table_rank, NUM_RANKS, on_table),
        one_hot(state.wish, NUM_RANKS, state.wish > 0),
    ]
    standing = jnp.where(team_of(seat) == 0, state.standing, state.standing[::-1])
    hundreds = jnp.clip(standing // 100, -128, 127)
    numbers = [
        sizes,
        from_seat(state.points, seat),
        jnp.stack([hundreds, standing % 100], -1),
        cards.size(state.table_cards),
        state.trick_points,
    ]
    return pack_flags(flags), joined(numbers, jnp.int8)


def gift_flags(state: TichuState, seat: Array) -> list[Flags]:
    """Flag the rank of each gift that the seat gave, and then of each that it received."""
    gifts = jnp.concatenate([of_seat(state.gifts, seat), gifts_received(state, seat)])
    return [(cards.layers(cards.single(gifts[i]))[0], NUM_RANKS) for i in range(len(gifts))]


def card_flags(pile: Cards) -> list[Flags]:
    suits = cards.suits(pile)
    naturals = [(cards.from_two(suit & cards.NATURAL_RANKS), 13) for suit in suits]
    dog_and_mahjong, phoenix_and_dragon = suits[0] & cards.low_bits(2), suits[0] >> PHOENIX
    return [*naturals, (dog_and_mahjong, 2), (phoenix_and_dragon, 2)]
