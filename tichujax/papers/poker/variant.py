"""One interface to hold'em and the small poker games: their betting, hands and card abstraction."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.compiling import jit_method
from tichujax.compute.kernel import apart
from tichujax.core import Env
from tichujax.core.history import inner_game
from tichujax.games.holdem import Holdem, actions
from tichujax.games.holdem.betting import BIG_BLIND, standard_blinds
from tichujax.games.holdem.cards import HANDS, NUM_CARDS, strengths_on
from tichujax.games.holdem.features import holding_of
from tichujax.games.holdem.state import FOLDED, NO_MOVE
from tichujax.games.poker.env import Leduc, Poker
from tichujax.solve.spots.spot import compatible_weight
from tichujax.support.errors import TichujaxError

# The betting uses only operators, so it takes Python's ints, to grow a tree, or int32 arrays, to
# play many hands at once.
Ints: TypeAlias = Any

OVER = 9  # in place of the street, once no seat can bet again


class Bets(NamedTuple):
    """The state of the betting, with equal stacks.

    A move is FOLDED, CALLED, or the chips that a raise adds to the call. Sets of seats are bit
    masks.
    """

    paid: tuple[Ints, ...]  # by seat
    level: Ints  # the most that one has paid
    stack: Ints  # the most that one can pay
    turn: Ints  # the seat to act, as a set
    live: Ints  # the seats that have not folded
    waiting: Ints  # those yet to act on this street
    street: Ints = 0
    raises: Ints = 0  # on this street, with the first bet
    last_raise: Ints = 0
    raised_pot: Ints = 0  # the pot, after calling, into which the last raise was made
    raiser: Ints = 0  # who made it, as a set
    leader: Ints = 0  # the last raiser of the street before, as a set

    @property
    def player(self) -> Ints:
        return count(self.turn - 1)

    @property
    def pot(self) -> Ints:
        return sum(self.paid)

    @property
    def to_call(self) -> Ints:
        return self.level - sum((self.turn == 1 << seat) * x for seat, x in enumerate(self.paid))

    def is_live(self, seat: Ints) -> Ints:
        return self.live >> seat & 1 == 1

    def after(self, move: Ints) -> "Bets":
        """Return the betting after the seat to act has made this move."""
        stays, raises = move != FOLDED, move > 0
        level, live = self.level + raises * move, pick(stays, self.live, self.live - self.turn)
        paid = (pick(stays & (self.turn == 1 << s), level, x) for s, x in enumerate(self.paid))
        waiting = pick(raises, live, self.waiting) & ~self.turn
        alone = live == _lowest(live)
        goes_on = pick(alone, 0, waiting) > 0  # on this street
        later = waiting & -self.turn
        raiser = pick(raises, self.turn, self.raiser)
        next_street = pick(alone | (level == self.stack), OVER, self.street + 1)
        return Bets(
            paid=tuple(paid),
            level=level,
            stack=self.stack,
            turn=_lowest(pick(goes_on, pick(later > 0, later, waiting), live)),
            live=live,
            waiting=pick(goes_on, waiting, live),
            street=pick(goes_on, self.street, next_street),
            raises=goes_on * (self.raises + raises),
            last_raise=goes_on * pick(raises, move, self.last_raise),
            raised_pot=goes_on * pick(raises, self.pot + self.to_call, self.raised_pot),
            raiser=goes_on * raiser,
            leader=pick(goes_on, self.leader, raiser),
        )


def pick(condition: Ints, chosen: Ints, otherwise: Ints) -> Ints:
    """Choose as `where` does, for Python's numbers and for arrays alike."""
    return otherwise + condition * (chosen - otherwise)


def count(seats: Ints) -> Ints:
    """Count the seats in a set."""
    return sum(seats >> seat & 1 for seat in range(6))


def _lowest(seats: Ints) -> Ints:
    return seats & -seats


Board = tuple[int, ...]


class PublicInfo(NamedTuple):
    """What all seats know of a game's state, as arrays."""

    moves: Ints  # int32[n], padded with NO_MOVE
    board: Ints  # int32[n], with -1 for those to come
    paid: Ints  # int32[seats]
    stack: Ints  # the effective stack, which is the second greatest
    offers: Ints  # int32[num_actions]: the move that each legal action makes, or NO_MOVE


@dataclass(frozen=True)
class Variant(ABC):
    """A poker game as the solvers see it.

    A hand is the index of a row of `hands`, and a range is a weight for each hand.
    """

    env: Any
    open_cards: tuple[int, ...]  # how many cards of the board are open, by street
    num_cards: int
    posted: tuple[int, ...]  # blinds or antes
    opener: int
    min_bet: int
    stack: int
    limit: bool = False  # bets are of `min_bet`, and then of twice that

    @property
    def seats(self) -> int:
        return len(self.posted)

    @property
    def streets(self) -> int:
        return len(self.open_cards)

    def start(self, stack: int | None = None) -> Bets:
        """Return the betting at the start of a hand."""
        everyone, level = (1 << self.seats) - 1, max(self.posted)
        return Bets(self.posted, level, stack or self.stack, 1 << self.opener, everyone, everyone)

    def unblocked(self, cards: Any) -> np.ndarray:
        """Return a mask of the hands that hold none of these cards."""
        return np.asarray(~np.isin(self.hands, cards).any(1))

    def compatible_weight(self, weights: np.ndarray) -> np.ndarray:
        """Return, for each hand, the weight of the range's hands that share no card with it."""
        return compatible_weight(weights) if self.hands.shape[1] > 1 else weights.sum() - weights

    @cached_property
    def compatible(self) -> np.ndarray:
        """Return bool[hands, hands]: whether two hands can be dealt together."""
        words = (1 << self.hands).sum(1)
        return words[:, None] & words == 0

    def margins(self, boards: Sequence[Board]) -> np.ndarray:
        """Return [hands, hands]: on how many of the boards the first wins, less those it loses."""
        wins = np.zeros(self.compatible.shape, np.int16)
        for strengths in map(self.strengths_on, boards):
            places = np.unique(strengths, return_inverse=True)[1].astype(np.int16)
            wins += places[:, None] > np.where(strengths < 0, np.int16(len(places)), places)
        return ((wins - wins.T) * self.compatible).astype(np.float32)

    def cards_after(self, board: Board) -> list[int]:
        return [card for card in range(self.num_cards) if card not in board]

    def boards_after(self, board: Board) -> list[Board]:
        return [(*board, card) for card in self.cards_after(board)]

    def outs(self, board: Board) -> int:
        """Return how many cards can come, once both hands are known."""
        return self.num_cards - len(board) - 2 * self.hands.shape[1]

    @lru_cache(maxsize=4096)  # noqa: B019  (variants live as long as the program)
    def strengths_on(self, board: Board) -> np.ndarray:
        return np.asarray(_strengths(self, np.array(board, np.int32)))

    @lru_cache(maxsize=4096)  # noqa: B019
    def buckets_on(self, board: Board, levels: int) -> np.ndarray:
        """Return the bucket of every hand on this board."""
        return np.asarray(_buckets((self, levels), np.array(board, np.int32)))

    @property
    @abstractmethod
    def hands(self) -> np.ndarray:
        """Return the cards of every hand, int[hands, cards]."""

    @abstractmethod
    def strengths(self, board: Array) -> Array:
        """Return every hand's strength on this board, or -1 if the board blocks it."""

    @abstractmethod
    def num_buckets(self, street: int, levels: int) -> int: ...

    @abstractmethod
    def buckets(self, hands: Array, board: Array, levels: int) -> Array:
        """Return each hand's bucket in the card abstraction. More levels make it finer."""

    @abstractmethod
    def hand_of(self, state: Any) -> Array:
        """Return the hand of the seat to act."""

    @abstractmethod
    def public(self, state: Any) -> PublicInfo: ...


def variant_of(env: Env) -> Variant:
    return _variant_of(inner_game(env))


@cache
def _variant_of(env: Any) -> Variant:
    if isinstance(env, Holdem):
        blinds, opener = tuple(standard_blinds(env.players).tolist()), min(env.players - 1, 2)
        return _Holdem(env, (0, 3, 4, 5), NUM_CARDS, blinds, opener, BIG_BLIND, env.starting_stack)
    if isinstance(env, Poker):
        cards, antes = (env.players + 1) * env.suits, (env.ante,) * env.players
        streets, limit = tuple(range(env.rounds)), isinstance(env, Leduc)
        return _OneCard(env, streets, cards, antes, 0, 2 if limit else env.ante, env.stack, limit)
    raise TichujaxError(f"this is for the poker games, not for {env.full_id}")


@jit_method
def _strengths(variant: Variant, board: np.ndarray) -> Array:
    return variant.strengths(jnp.asarray(board))


@jit_method
def _buckets(kind: tuple[Variant, int], board: np.ndarray) -> Array:
    variant, levels = kind
    return variant.buckets(jnp.arange(len(variant.hands)), jnp.asarray(board), levels)


def hand_with(cards: Any) -> Any:
    """Return the indices of the hands that hold these one or two cards, int[..., cards]."""
    high, low = cards.max(-1), cards.min(-1)
    return low if cards.shape[-1] == 1 else high * (high - 1) // 2 + low


def percentiles(strengths: Array, hands: Array) -> Array:
    """Return the share of all hands that each of these beats, with ties as halves."""
    strengths = apart(lambda: strengths)
    own, rows = strengths[hands], strengths.reshape(-1, math.gcd(len(strengths), 26))

    def add(margins: Array, row: Array) -> tuple[Array, None]:  # a CPU is slow to sum an axis
        return margins + sum(jnp.sign(own - other) * (other >= 0) for other in row), None

    margins = jax.lax.scan(add, jnp.zeros_like(own), rows)[0]
    return 0.5 + 0.5 * margins / (strengths >= 0).sum()


def strength_levels(shares: Array, levels: int) -> Array:
    """Map percentiles to levels, which are narrower among the strong hands."""
    return jnp.clip(levels * (shares + shares**6) / 2, 0, levels - 1).astype(jnp.int32)


class _Holdem(Variant):
    hands = HANDS

    def strengths(self, board: Array) -> Array:
        return strengths_on(board)

    def num_buckets(self, street: int, levels: int) -> int:
        return 4 * levels if street else 169

    def buckets(self, hands: Array, board: Array, levels: int) -> Array:
        """Bucket by starting hand before the flop, and then by current strength and draws."""
        cards = jnp.asarray(HANDS, jnp.int32)[hands]
        if not len(board):
            (high, low), suited = cards.T // 4, cards[:, 0] % 4 == cards[:, 1] % 4
            return jnp.where(suited, 13 * high + low, 13 * low + high)
        shares = percentiles(strengths_on(board), hands)
        if len(board) == 5:
            return strength_levels(shares, 4 * levels)
        holding = jax.vmap(holding_of, (0, None))(cards, board)
        draw = jnp.where(holding.flush_cards == 4, 3, jnp.minimum(holding.straight_ranks, 2))
        return 4 * strength_levels(shares, levels) + draw

    def hand_of(self, state: Any) -> Array:
        return hand_with(state.hands[state.current_player].astype(jnp.int32))

    def public(self, state: Any) -> PublicInfo:
        betting = state.betting
        moves = jnp.maximum(actions.totals(betting) - betting.street_bets.max(), 0)
        offers = jnp.where(actions.legal(betting), moves.at[actions.FOLD].set(FOLDED), NO_MOVE)
        stack = jnp.sort(betting.stakes.stacks)[-2]
        return PublicInfo(state.moves, state.open_board, betting.paid, stack, offers)


class _OneCard(Variant):
    """Kuhn and Leduc poker, in which a hand is one card."""

    @cached_property
    def hands(self) -> np.ndarray:
        return np.arange(self.num_cards)[:, None]

    def strengths(self, board: Array) -> Array:
        ranks, blocked = self.hands // self.env.suits, (self.hands == board).any(1)
        pairs = (ranks == board // self.env.suits).any(1)
        return jnp.where(blocked, -1, ranks[:, 0] + 100 * pairs)

    def num_buckets(self, street: int, levels: int) -> int:
        return (self.seats + 1) ** (street + 1)

    def buckets(self, hands: Array, board: Array, levels: int) -> Array:
        """Bucket by ranks. With one level, only whether the board pairs the hand counts."""
        ranks, width = hands // self.env.suits, self.seats + 1
        if not len(board):
            return ranks
        common = board[0] // self.env.suits
        return ranks + width * common if levels > 1 else jnp.where(ranks == common, width, ranks)

    def hand_of(self, state: Any) -> Array:
        return self.env.private_cards(state)[state.current_player]

    def public(self, state: Any) -> PublicInfo:
        moves, legal = self.env.offers(state)
        board, offers = self.env.public_cards(state), jnp.where(legal, moves, NO_MOVE)
        return PublicInfo(state.moves.ravel(), board, state.paid, self.stack, offers)
