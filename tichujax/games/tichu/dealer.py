"""Dealing the hidden cards by rank. Their suits are left to chance."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.ops import select
from tichujax.core.dealer import Dealer, Piles
from tichujax.games.tichu import cards, rules
from tichujax.games.tichu.actions import Kind
from tichujax.games.tichu.cards import NUM_RANKS, Cards
from tichujax.games.tichu.observation import gifts_received
from tichujax.games.tichu.resample import as_dealt_to, known_to, with_gifts
from tichujax.games.tichu.state import SEATS, Phase, TichuState, from_seat, seats_on

_RANKS = np.arange(NUM_RANKS, dtype=np.uint32)
_SUITS = np.arange(4)


class TichuDealer(Dealer):
    kinds = cards.RANK_NAMES
    copies = 4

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
        """Saved beliefs depend on every number here."""
        state = rules.as_seen_by(state, seat)
        played, calls = _counts(from_seat(state.played, seat)), from_seat(state.calls, seat)
        gave, received = (
            _counts(cards.single(gifts))
            for gifts in (state.gifts[seat], gifts_received(state, seat))
        )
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
            (seats_on(seat, seats) == SEATS) & (seats >= 0),
            state.phase == np.arange(len(Phase)),
            state.wished == _RANKS,
            state.wish > 0,
        ]
        return jnp.concatenate([jnp.ravel(part).astype(jnp.float32) for part in parts])

    def before_secrets(self, state: TichuState) -> TichuState:
        """In the exchange the seats before the current one give again, as their hands suggest."""
        earlier = (state.current_player > SEATS)[:, None]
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
    return jnp.concatenate([state.hands, cards.union(state.face_down)[None]])


def _by_suit(pile: Cards) -> Array:
    """int32[..., suits, ranks]: 1 for each of its cards."""
    return ((jnp.stack(cards.suits(pile), -1)[..., None] >> _RANKS) & 1).astype(jnp.int32)


def _counts(pile: Cards) -> Array:
    return _by_suit(pile).sum(-2)


def _in_any_suits(key: Array, pool: Cards, wanted: Array) -> Cards:
    """Piles from the `pool`, with the `wanted` number [piles, ranks] of each rank."""
    present = _by_suit(pool) == 1
    lots = jax.random.bits(key, present.shape, jnp.uint16).astype(jnp.int32) * 4 + _SUITS[:, None]
    place = (present[:, None] & (lots[:, None] < lots)).sum(0)
    ends = jnp.cumsum(wanted, 0)[:, None]
    dealt = present & (place < ends) & (place >= ends - wanted[:, None])
    suits = (dealt.astype(jnp.uint32) << _RANKS).sum(-1, jnp.uint32)
    return cards.from_suits(list(suits.T))
