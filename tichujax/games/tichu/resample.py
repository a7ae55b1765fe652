"""This module determinizes a state, by dealing anew all the cards that one seat cannot see.

`resample` deals uniformly, and `TichuDealer` deals as a belief directs. What a wish has shown is
kept only as a cap on each seat's cards of the wished rank. That a seat could not grant the wish in
a straight, steps or a full house, or with the Phoenix, is not kept.
"""

from functools import reduce
from operator import or_
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.compute.ops import index_at, select
from tichujax.core.dealer import Dealer, Piles
from tichujax.core.history import inner_state
from tichujax.core.state import Struct
from tichujax.games.flags import joined
from tichujax.games.tichu import cards, rules
from tichujax.games.tichu.actions import Kind
from tichujax.games.tichu.cards import MAHJONG, NUM_RANKS, Cards
from tichujax.games.tichu.observation import gifts_received
from tichujax.games.tichu.state import Phase, TichuState, cards_for, from_seat, of_seat


@jax.jit
def resample(key: Array, state: TichuState, seat: Array) -> TichuState:
    """Return a random state that `seat` cannot tell from this one."""
    wish_key, cards_key, gifts_key, future_key = jax.random.split(key, 4)
    state, pool, room = _collect_hidden(state, seat, jax.random.uniform(wish_key, (4,), "float32"))
    hands, face_down = cards.deal(cards_key, pool, room).reshape(2, -1, 2)
    state = state.replace(hands=state.hands | hands, face_down=face_down)
    return with_gifts(gifts_key, state, seat).replace(key=jax.random.bits(future_key, (2,)))


def with_gifts(key: Array, state: TichuState, seat: Array) -> TichuState:
    """Draw the gifts that `seat` has not seen, as any of the cards that each seat has held."""
    candidates, n = (state.hands | state.played) & ~_given_by(state, seat), len(state.seats)
    keys = jax.random.split(key, n)
    drawn = jax.vmap(cards.deal, (0, 0, None))(keys, candidates, np.ones(n - 1, int))
    return _settle(state, seat, drawn)


def known_to(state: TichuState, seat: Array) -> Cards:
    """Return the cards that `seat` can place: open hands, its gifts and a leader's Mah Jong."""
    known = reduce(or_, (of_seat(state.hands, shown) for shown in state.open_to(seat)))
    return known | _given_by(state, seat) | jnp.where(state.mahjong_led, cards.pack([MAHJONG]), 0)


def _given_by(state: TichuState, player: Array) -> Cards:
    gifts = (cards.single(of_seat(state.gifts, seat)) for seat in state.seats_of(player))
    return reduce(or_, map(cards.union, gifts))


@kernel
def _collect_hidden(
    state: TichuState, seat: Array, uniforms: Array
) -> tuple[TichuState, Cards, Array]:
    """Return the state without the cards to deal, those cards, and the room in each pile."""
    state = as_dealt_to(state, seat)
    known = known_to(state, seat)
    hands = state.hands & known
    pool = cards.union(state.hands | state.face_down) & ~known
    sizes = cards.size(state.hands)

    # Cards of the wished rank go first, and only where play has left room for them.
    for suit in range(4):
        card = pool & cards.single(cards.card_id(suit, 0) + state.wished)
        card = jnp.where(state.wished > 0, card, 0)
        allowed = cards.copies(hands, state.wished) < state.wished_at_most
        weights = (sizes - cards.size(hands)) * allowed
        hands |= cards_for(state, index_at(uniforms[suit] * weights.sum(), weights), card)
        pool &= ~card

    room = jnp.concatenate([sizes - cards.size(hands), cards.size(state.face_down)])
    return state.replace(hands=hands), pool, room


def as_dealt_to(state: TichuState, seat: Array) -> TichuState:
    """Return the state as `seat` sees it, with any gifts in transit back in their givers' hands."""
    state = rules.as_seen_by(state, seat)
    hands = state.hands | jax.vmap(cards.union)(cards.single(state.gifts))
    undone = state.replace(hands=hands, face_down=jnp.zeros_like(hands))
    return select(state.phase == Phase.EXCHANGE, undone, state)


@kernel
def _settle(state: TichuState, seat: Array, drawn: Cards) -> TichuState:
    """Fill in the gifts that `seat` has not seen from `drawn`, and who else may yet bomb."""
    exchanging = state.phase == Phase.EXCHANGE
    drawn_ids = cards.id_of(jnp.where(exchanging, drawn, _passed_round(drawn, -1)))
    givers = state.seats[:, None]
    receivers = (givers + state.seats[1:]) % len(givers)
    own = state.seats_of(seat)
    seen = reduce(or_, ((each == givers) | ((each == receivers) & ~exchanging) for each in own))
    gifts = jnp.where(seen | (state.gifts < 0), state.gifts, drawn_ids).astype(jnp.int8)
    state = state.replace(gifts=gifts)

    given = cards.single(gifts)
    laid_down = state.replace(
        hands=state.hands & ~jax.vmap(cards.union)(given),
        face_down=jax.vmap(cards.union)(_passed_round(given, 1)),
    )
    return rules.ask_after(select(exchanging, laid_down, state), state.seat_in_play(seat))


def _passed_round(gifts: Cards, direction: int) -> Cards:
    """Rearrange the gifts from giver to receiver, or back if the direction is -1."""
    slots = [jnp.roll(gifts[:, on - 1], direction * on, axis=0) for on in range(1, len(gifts))]
    return jnp.stack(slots, axis=1)


# Dealing the cards that a person does not remember


class Unremembered(Struct):
    """What a person knows of a round whose earlier plays they have not all kept in mind.

    A call deals the cards that are not `seen` anew: to the other hands, and to the earlier plays.
    """

    seen: Cards  # cards whose place is known: the person's hand, and the typed plays
    gone: Cards  # known to be among the earlier plays
    unplayed: Cards  # known to be in another hand
    gifts: Cards  # [4]: known to have gone to each seat in the exchange
    dragon: Array  # int8[4]: how the points change if the other opponent got the Dragon's trick

    @jax.jit
    def __call__(self, key: Array, state: Any) -> Any:
        game = inner_state(state)
        deal_key, tricks_key, dragon_key = jax.random.split(key, 3)

        def try_again(last: tuple[Array, Cards, Array]) -> tuple[Array, Cards, Array]:
            key, next_key = jax.random.split(last[0])
            return next_key, *self._deal(key, game)

        start = deal_key, jnp.stack([game.hands, game.played]), jnp.bool_(False)
        _, (hands, played), _ = jax.lax.while_loop(lambda last: ~last[2], try_again, start)
        # Each seat is taken to have won as many of the earlier cards as it has played.
        earlier = played & ~self.seen
        won = cards.points(cards.deal(tricks_key, cards.union(earlier), cards.size(earlier)))
        points = game.points + won + jax.random.bernoulli(dragon_key) * self.dragon
        dealt = game.replace(hands=hands, played=played, points=points.astype(jnp.int8))
        dealt = rules.ask_after(dealt, game.current_player)
        return dealt if game is state else state.replace(inner=dealt)

    def _deal(self, key: Array, state: TichuState) -> tuple[Cards, Array]:
        """Return the hands and the played cards as Cards[2, 4], and whether every card fitted.

        Cards are placed one by one in proportion to the room, which makes the deal uniform. Gifts
        and cards of the wished rank go first, and only where they can be.
        """
        piles = jnp.stack([state.hands, state.played])
        pool, known = cards.union(piles.reshape(8, 2)) & ~self.seen, self.unplayed | self.gone
        sides = jnp.stack([self.unplayed, self.gone]) & pool
        deck = cards.single(jnp.asarray(list(cards.CARD_IDS.values()))) & pool
        is_wished = (cards.copies(deck, state.wished) > 0) & (state.wished > 0)
        all_gifts = cards.union(self.gifts)
        order = jnp.argsort(~is_wished & cards.is_empty(deck & all_gifts))

        def place(carry: tuple[Cards, Array, Array], given: tuple[Cards, Array, Array]) -> Any:
            (dealt, room, spare), (card, is_wished, key) = carry, given
            is_open = cards.is_empty(card & known)  # It may be in a hand, or else gone.
            side = jnp.where(is_open, spare, cards.size(card & sides))
            seats = (cards.size(card & self.gifts) > 0) | cards.is_empty(card & all_gifts)
            capped = is_wished & (cards.copies(dealt[0], state.wished) >= state.wished_at_most)
            weights = room * (side / jnp.maximum(room.sum(1), 1))[:, None] * seats
            weights = weights.at[0].multiply(~capped).ravel() * cards.size(card)
            pile = (jax.random.categorical(key, jnp.log(weights)) == np.arange(8)) & (weights > 0)
            pile = pile.reshape(2, 4)
            dealt |= jnp.where(pile[..., None], card, 0)
            return (dealt, room - pile, spare - is_open * pile.any(1)), None

        room = cards.size(piles & pool)
        start = piles & self.seen, room, room.sum(1) - cards.size(sides)
        placed = deck[order], is_wished[order], jax.random.split(key, len(deck))
        (dealt, room, _), _ = jax.lax.scan(place, start, placed)
        return dealt, ~room.any()


# Dealing by a belief

_RANKS = np.arange(NUM_RANKS, dtype=np.uint32)
_SUITS = np.arange(4)


class TichuDealer(Dealer):
    """A belief says how many cards of each rank a seat holds, and the suits are drawn uniformly."""

    kinds = cards.RANK_NAMES
    copies = 4
    most_secrets = 3 * 4  # three earlier seats, each with three gifts and a call

    def piles(self, state: TichuState, seat: Array) -> Piles:
        state = as_dealt_to(state, seat)
        piles = _piles(state)
        capped = (state.wished == _RANKS) & (state.wished > 0)
        most = jnp.where(capped, jnp.append(state.wished_at_most, 4)[:, None], 4)
        return Piles(_counts(piles), _counts(piles & known_to(state, seat)), most)

    def deal(self, key: Array, state: TichuState, seat: Array, held: Array) -> TichuState:
        suits_key, six_key, gifts_key = jax.random.split(key, 3)
        state = as_dealt_to(state, seat)
        piles, known = _piles(state), known_to(state, seat)
        wanted = held - _counts(piles & known)
        piles = (piles & known) | _in_any_suits(suits_key, cards.union(piles) & ~known, wanted)
        face_down = cards.deal(six_key, piles[4], cards.size(state.face_down))
        return with_gifts(gifts_key, state.replace(hands=piles[:4], face_down=face_down), seat)

    def evidence(self, state: TichuState, seat: Array) -> Array:
        """Return the belief network's input. Saved beliefs depend on every number here."""
        state = rules.as_seen_by(state, seat)
        played, calls = _counts(from_seat(state.played, seat)), from_seat(state.calls, seat)
        gave = _counts(cards.single(state.gifts[seat]))
        received = _counts(cards.single(gifts_received(state, seat)))
        passed_on = from_seat(state.passed_on, seat)[1:]
        small = passed_on[:, : Kind.TRIO, None]
        seats = jnp.stack([state.table_owner, state.turn, state.first_out])[:, None]
        parts = [
            played / 2,
            played[1:] > 0,
            gave,
            received,
            _counts(state.table_cards) / 2,
            (small > 0) & (small < _RANKS),
            jnp.where(passed_on > 0, 2 - passed_on / 8, 0),
            from_seat(cards.size(state.hands), seat)[1:, None] > np.arange(14),
            calls[:, None] > np.arange(2),
            from_seat(state.points, seat) / 25,
            (state.seats_on(seat, seats) == state.seats) & (seats >= 0),
            state.phase == np.arange(len(Phase)),
            state.wished == _RANKS,
            state.wish > 0,
        ]
        return joined(parts, jnp.float32)

    def before_secrets(self, state: TichuState) -> TichuState:
        """Undo the earlier seats' gifts in the exchange, so that search can choose them again."""
        earlier = (state.current_player > state.seats)[:, None]
        gave = jnp.where(earlier, jax.vmap(cards.union)(cards.single(state.gifts)), 0)
        undone = state.replace(
            hands=state.hands | gave,
            face_down=state.face_down & ~cards.union(gave),
            gifts=jnp.where(earlier, -1, state.gifts),
            current_player=0,
            turn=0,
        )
        return select(state.phase == Phase.EXCHANGE, undone, state)


def _piles(state: TichuState) -> Cards:
    """Return Cards[5]: the four hands, and then all the cards that lie face down."""
    return jnp.concatenate([state.hands, cards.union(state.face_down)[None]])


def _by_suit(pile: Cards) -> Array:
    """Return int32[..., suits, ranks], with a 1 for each card of the pile."""
    return ((jnp.stack(cards.suits(pile), -1)[..., None] >> _RANKS) & 1).astype(jnp.int32)


def _counts(pile: Cards) -> Array:
    return _by_suit(pile).sum(-2)


def _in_any_suits(key: Array, pool: Cards, wanted: Array) -> Cards:
    """Deal piles from the `pool`, with the `wanted` count [piles, ranks] of each rank."""
    present = _by_suit(pool) == 1
    lots = jax.random.bits(key, present.shape, jnp.uint16).astype(jnp.int32) * 4 + _SUITS[:, None]
    place = (present[:, None] & (lots[:, None] < lots)).sum(0)
    ends = jnp.cumsum(wanted, 0)[:, None]
    dealt = present & (place < ends) & (place >= ends - wanted[:, None])
    suits = (dealt.astype(jnp.uint32) << _RANKS).sum(-1, jnp.uint32)
    return cards.from_suits(list(suits.T))
