"""This module defines Kuhn poker, Leduc hold'em and no-limit Leduc on one set of rules."""

import itertools
import re
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute import masks
from tichujax.core import Env, compiled, shortcut
from tichujax.core.env import Bounds
from tichujax.core.spec import GameSpec
from tichujax.games.base import as_property, require_integer
from tichujax.games.poker import state as states
from tichujax.games.poker.state import CALLED, FOLDED, JACK, NO_MOVE, PokerState, to_call
from tichujax.games.poker.text import PokerNotation
from tichujax.support.errors import TichujaxError

UNSEEN = -1  # in place of a card


class Poker(Env[PokerState]):
    """Poker with one card each. The variants differ in their decks, rounds and bets."""

    players: int
    suits: ClassVar[int]
    rounds: ClassVar[int]
    ante: ClassVar[int] = 1
    stack: ClassVar[int]  # nobody can put more into the pot

    notation = as_property(PokerNotation)

    @property
    @abstractmethod
    def most_raises(self) -> int:
        """The most raises in one round, with the first bet."""

    @abstractmethod
    def offers(self, state: PokerState) -> tuple[Array, Array]:
        """Return each action's move, coded as in `PokerState.moves`, and whether it is legal."""

    @property
    def num_players(self) -> int:
        return self.players

    @property
    def max_steps(self) -> int:
        return self.rounds * ((self.most_raises + 1) * (self.players - 1) + 1)

    @property
    def family(self) -> str:
        return self.full_id

    # The deal

    @cached_property
    def _deck(self) -> np.ndarray:
        """Each card's rank and suit. There is one rank more than there are seats."""
        ranks = range(JACK, JACK + self.players + 1)
        return np.array(list(itertools.product(ranks, range(self.suits))), np.int32)

    @cached_property
    def deals(self) -> np.ndarray:
        """All deals, as an int32[deals, num_players + rounds - 1, 2] of hands and board."""
        dealt = itertools.permutations(range(len(self._deck)), self.players + self.rounds - 1)
        return self._deck[np.array(list(dealt))]

    @property
    def num_deals(self) -> int:
        return len(self.deals)

    @compiled
    def nth_deal(self, number: ArrayLike) -> PokerState:
        """Return the state at the start of one of the `deals`."""
        cards, board = jnp.split(jnp.asarray(self.deals)[number], [self.players])
        no, zero, seats = jnp.bool_(False), jnp.int32(0), jnp.ones(self.players, jnp.int32)
        moves = jnp.full((self.rounds, self.max_steps // self.rounds), NO_MOVE, jnp.int32)
        common = zero, jnp.zeros(self.players), no, no
        paid, folded, waiting = self.ante * seats, seats == 0, seats == 1
        return PokerState(*common, cards, board, zero, paid, folded, waiting, moves)

    @compiled
    def reset(self, key: Array) -> PokerState:
        return self.nth_deal(jax.random.randint(key, (), 0, self.num_deals))

    def private_cards(self, state: PokerState) -> Array:
        return self._numbers(state.cards)

    def public_cards(self, state: PokerState) -> Array:
        return jnp.where(state.round > 0, self._numbers(state.board), UNSEEN)

    def _numbers(self, cards: Array | np.ndarray) -> Array:
        """Return the cards' indices into the deck."""
        return jnp.asarray((cards[..., 0] - JACK) * self.suits + cards[..., 1])

    # The betting

    @compiled
    def legal_action_mask(self, state: PokerState) -> Array:
        return self.offers(state)[1]

    def _step(self, state: PokerState, action: Array) -> PokerState:
        move, seats = self.offers(state)[0][action], jnp.arange(self.players)
        mover, turn = seats == state.current_player, (state.moves[state.round] != NO_MOVE).sum()
        folded = state.folded | (mover & (move == FOLDED))
        paid = jnp.where(mover & ~folded, state.paid.max() + move, state.paid)
        waiting = (state.waiting | (move > 0)) & ~mover & ~folded

        settled, alone = ~waiting.any(), (~folded).sum() == 1
        next_round = settled & ~alone & (state.round < self.rounds - 1)
        over = alone | (settled & (~next_round | (paid.max() == self.stack)))
        waiting = jnp.where(next_round, ~folded, waiting)
        order = jnp.where(next_round, seats, (seats - state.current_player) % self.players)

        wins = states.best_hands(state.replace(folded=folded))
        return state.replace(
            current_player=jnp.where(waiting, order, self.players).argmin(),
            rewards=jnp.where(over, wins * paid.sum() / wins.sum() - paid, 0.0),
            terminated=over,
            round=state.round + next_round,
            paid=paid,
            folded=folded,
            waiting=waiting,
            moves=state.moves.at[state.round, turn].set(move),
        )

    def parse_action(self, text: str) -> int:
        """Read an action's name, or "check" or "bet" for the action that does so."""
        names = {"check": "call", "bet": "raise"} if "call" in self.action_names else {}
        words = str(text).lower().split()
        name = " ".join(({"check": "pass"} | names).get(word, word) for word in words)
        return super().parse_action(name if name in self.action_names else text)

    @compiled
    def rule_action(self, state: PokerState) -> Array:
        """Raise with a pair or the top rank, fold the lowest rank to a bet, and otherwise call."""
        (moves, legal), rank = self.offers(state), state.cards[state.current_player, 0]
        paired = (state.round > 0) & (state.board[:, 0] == rank).any()
        strong, behind = paired | (rank == self._deck[-1, 0]), to_call(state) > 0
        gives_up = behind & ~strong & (rank == JACK)
        preference = jnp.select([moves > 0, moves == FOLDED], [3 * strong, 3 * gives_up], 2)
        return jnp.where(legal, preference, -1).argmax().astype(jnp.int32)

    # What a seat knows

    def _known(self, state: PokerState, seat: Array) -> Array:
        """Return the hands and the board as `seat` knows them, with UNSEEN for the other cards."""
        seen = state.shown | (jnp.arange(self.players) == seat)
        cards = jnp.where(seen, self.private_cards(state), UNSEEN)
        return jnp.concatenate([cards, self.public_cards(state)])

    @property
    def observation_fields(self) -> dict[str, tuple[int, ...]]:
        return {
            "seat": (self.players,),
            "cards": (self.players + self.rounds - 1, len(self._deck)),
            "paid": (self.players,),
            "moves": (self.rounds, self.max_steps // self.rounds, 3),
        }

    @shortcut("observe", "_observe")  # type: ignore[prop-decorator]
    @property
    def observation_bounds(self) -> Bounds:
        return {"seat": (0, 1), "cards": (0, 1), "paid": (0, self.stack), "moves": (0, self.stack)}

    def _observe(self, state: PokerState, seat: Array) -> Array:
        fields = (
            jax.nn.one_hot(seat, self.players),
            jax.nn.one_hot(self._known(state, seat), len(self._deck)),
            state.paid,
            jnp.stack([state.moves == FOLDED, state.moves == CALLED, state.moves.clip(0)], -1),
        )
        dtype = jnp.int8 if self.stack < 128 else jnp.int32
        return jnp.concatenate([field.ravel().astype(dtype) for field in fields])

    @compiled
    def policy_view(self, state: PokerState) -> Array:
        """Return the policy's input. Suits never count, so it has only ranks and their pairs."""
        seen = self.split_observation(self.observe(state).astype(jnp.float32))
        ranks = seen["cards"].reshape(len(seen["cards"]), -1, self.suits).sum(-1)
        own, board = ranks[state.current_player], ranks[self.players :]
        moves = seen["moves"].at[..., 2].set(jnp.log1p(seen["moves"][..., 2] / self.ante))
        fields = seen["seat"], own, board, own * board, seen["paid"] / self.stack, moves
        return jnp.concatenate([field.ravel() for field in fields])

    @compiled
    def critic_view(self, state: PokerState) -> Array:
        """Return the policy's input, with everyone's rank, the board and the showdown's winners."""
        seats = (state.current_player + jnp.arange(self.players)) % self.players
        ranks = jnp.concatenate([state.cards[seats], state.board])[:, 0] - JACK
        hidden = jax.nn.one_hot(ranks, self.players + 1).ravel(), states.best_hands(state)[seats]
        return jnp.concatenate([self.policy_view(state), *hidden])

    def resample(self, key: Array, state: PokerState, seat: ArrayLike) -> PokerState:
        return self._resample(key, state, self._checked_seat(seat))

    @compiled
    def _resample(self, key: Array, state: PokerState, seat: Array) -> PokerState:
        known = self._known(state, seat)
        fits = ((known == UNSEEN) | (known == self._numbers(self.deals))).all(1)
        dealt = self.nth_deal(masks.sample(key, fits))
        return state.replace(cards=dealt.cards, board=dealt.board)


_MOST_SIZES = 16


def _by_players(game: str) -> dict[str, str]:
    return {f"{game}:players={n}": f"{n} players" for n in (2, 3)}


@dataclass(frozen=True)
class _Limit(Poker):
    players: int = 2

    def __post_init__(self) -> None:
        require_integer(self, "players", 2, 3)


@dataclass(frozen=True)
class Kuhn(_Limit):
    """Kuhn poker has one round and one bet of a chip. After a bet, "pass" folds and "bet" calls."""

    id = "kuhn"
    num_actions, action_names = 2, ("pass", "bet")
    suits, rounds, stack, most_raises = 1, 1, 2, 1
    spec = GameSpec(title="Kuhn poker", variants=_by_players("kuhn"), peer="kuhn_poker")

    def offers(self, state: PokerState) -> tuple[Array, Array]:
        moves = jnp.where(to_call(state) > 0, jnp.array([FOLDED, CALLED]), jnp.array([CALLED, 1]))
        return moves, jnp.ones(2, bool)


@dataclass(frozen=True)
class Leduc(_Limit):
    """Leduc hold'em has two rounds, with bets of 2 and then of 4, and one raise after a bet."""

    id = "leduc"
    num_actions, action_names = 3, ("fold", "call", "raise")
    suits, rounds, stack, most_raises = 2, 2, 13, 2
    reward_scale = 4.0
    spec = GameSpec(title="Leduc poker", variants=_by_players("leduc"), peer="leduc_poker")

    def offers(self, state: PokerState) -> tuple[Array, Array]:
        may_raise = (state.moves[state.round] > 0).sum() < self.most_raises
        moves = jnp.array([FOLDED, CALLED, 2 + 2 * state.round])
        return moves, jnp.array([to_call(state) > 0, True, may_raise])


@dataclass(frozen=True)
class NoLimitLeduc(Poker):
    """This is the game of DeepStack-Leduc, in which a player may fold though nobody has bet."""

    sizes: str = "1"  # the raises as shares of the pot, such as "0.5+1+2"; all-in is always offered

    id = "nolimit_leduc"
    spec = GameSpec(title="Leduc poker", variants={"nolimit_leduc": "No limit"})
    players, suits, rounds, ante, stack = 2, 2, 2, 100, 1200
    reward_scale = 400.0

    def __post_init__(self) -> None:
        given = self.sizes if isinstance(self.sizes, tuple | list) else str(self.sizes).split("+")
        sound = all(re.fullmatch(r"[0-5]?(\.[0-9]{1,2})?", f"{size}" or "?") for size in given)
        if not (sound and 0 < len(given) <= _MOST_SIZES and min(map(float, given)) > 0):
            raise TichujaxError(
                f"sizes are up to {_MOST_SIZES} shares of the pot, from 0.01 to 5.99, "
                f"as in sizes=0.5+1+2, not {self.sizes!r}"
            )
        object.__setattr__(self, "sizes", "+".join(f"{x:g}" for x in sorted({*map(float, given)})))

    @cached_property
    def _percents(self) -> np.ndarray:
        return np.array([round(100 * float(size)) for size in self.sizes.split("+")], np.int32)

    @property
    def action_names(self) -> tuple[str, ...]:  # type: ignore[override]
        return "fold", "call", *(f"raise {size} pot" for size in self.sizes.split("+")), "all-in"

    @property
    def num_actions(self) -> int:  # type: ignore[override]
        return len(self._percents) + 3

    @cached_property
    def most_raises(self) -> int:
        bet, count = self.ante, 0
        while bet < self.stack:
            bet, count = bet + max(2 * bet * int(self._percents[0]) // 100, self.ante), count + 1
        return count

    def offers(self, state: PokerState) -> tuple[Array, Array]:
        """Offer raises of at least the ante and the last raise, rounded down to whole chips."""
        bet = state.paid.max()
        raises, rest = 2 * bet * self._percents // 100, self.stack - bet
        fits = (raises >= jnp.maximum(to_call(state), self.ante)) & (raises < rest)
        return jnp.hstack([FOLDED, CALLED, raises, rest]), jnp.hstack([True, True, fits, rest > 0])
