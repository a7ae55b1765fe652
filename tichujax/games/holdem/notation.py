"""Hold'em as records hold it. A raise has its exact total where other games have exact cards."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.compiling import jit_method
from tichujax.compute.ops import select
from tichujax.core.notation import Deal, Notation, quote, whole_numbers
from tichujax.games.holdem import actions
from tichujax.games.holdem.actions import ALL_IN, CALL, FOLD
from tichujax.games.holdem.betting import (
    BIG_BLIND,
    MOST_CHIPS,
    Stakes,
    deepest_stack,
    raise_range,
    usual_blinds,
)
from tichujax.games.holdem.cards import STREETS, check_distinct, parse_cards, write_cards
from tichujax.games.holdem.dialogue import HoldemDialogue, objection
from tichujax.games.holdem.state import HoldemState, moved, new_hand, result
from tichujax.support.errors import TichujaxError

_FIELDS = ("hands", "board", "stacks", "blinds", "antes", "min_bet", "mucks", "forfeits")


def logged_move(total: int, street: int) -> int:
    """A move's `cards` from a log, which also tells on which street the move was made."""
    return total | (street + 1) << 32


def muck_ranks(players: int, mucks: Sequence[int], forfeits: Sequence[int]) -> list[int]:
    """Return `new_hand`'s mucks. `forfeits` lists the seats that gave up, in that order."""
    ranks = {seat: rank for rank, seat in enumerate(reversed(forfeits), 2)}
    return [ranks.get(seat, int(seat in mucks)) for seat in range(players)]


class HoldemNotation(Notation[HoldemState]):
    decline = -1
    choices = ("mucks", "forfeits")

    @property
    def deal_size(self) -> int:  # type: ignore[override]
        return 6 * int(self.env.players) + 6

    @property
    def score_size(self) -> int:  # type: ignore[override]
        return self.env.players

    def deal_of(self, state: HoldemState) -> Array:
        parts = (state.hands, state.board, *state.betting.stakes, state.muck_ranks)
        return jnp.concatenate([part.ravel().astype(jnp.uint32) for part in parts])

    def start(self, deal: Array, number: Array, standing: Array) -> HoldemState:
        hands, board, *stakes, min_bet, mucks = self._parts(deal.astype(jnp.int32))
        return new_hand(hands.reshape(-1, 2), board, Stakes._make([*stakes, min_bet[0]]), mucks)

    def write_deal(self, deal: Deal) -> dict[str, Any]:
        words = np.array(deal, np.int64).astype(np.int32).tolist()  # a blind may be negative
        hands, board, stacks, blinds, antes, (min_bet,), mucks = self._parts(words)
        in_order = sorted(range(len(mucks)), key=lambda seat: -mucks[seat])
        fields = {
            "hands": [write_cards(hands[n : n + 2]) for n in range(0, len(hands), 2)],
            "board": write_cards(board),
            "stacks": stacks,
            "blinds": blinds,
            "antes": antes,
            "min_bet": min_bet,
            "mucks": [seat for seat, mucked in enumerate(mucks) if mucked],
            "forfeits": [seat for seat in in_order if mucks[seat] > 1],
        }
        usual = self._usual_fields
        return {name: value for name, value in fields.items() if value != usual.get(name)}

    def read_deal(self, fields: Mapping[str, Any]) -> Deal:
        players, fields = self.env.players, {**self._usual_fields, **fields}
        if unknown := [name for name in fields if name not in _FIELDS]:
            raise TichujaxError(f"a deal has no {quote(unknown[0])}, only {', '.join(_FIELDS)}")
        written = fields.get("hands")
        hands = list(map(parse_cards, written)) if isinstance(written, list) else []
        board = parse_cards(fields.get("board", ""))
        if list(map(len, [*hands, board])) != [2] * players + [5]:
            raise TichujaxError(f"a deal has {players} hands of two cards, and a board of five")
        check_distinct(dealt := [card for part in (*hands, board) for card in part])
        for name in ("mucks", "forfeits"):
            seats = fields[name]
            if not isinstance(seats, list) or any(seat not in range(players) for seat in seats):
                raise TichujaxError(f"{name} must be a list of seats, not {quote(seats)}")
        end = deepest_stack(players) + 1
        some, any_number = range(1, end), range(end)
        return [
            *dealt,
            *whole_numbers("the stacks", fields["stacks"], players, some),
            *whole_numbers("the blinds", fields["blinds"], players, range(1 - end, end)),
            *whole_numbers("the antes", fields["antes"], players, any_number),
            *whole_numbers("min_bet", [fields["min_bet"]], 1, some),
            *muck_ranks(players, fields["mucks"], fields["forfeits"]),
        ]

    def check_deal(self, deal: Deal, number: int) -> None:
        if number:
            raise TichujaxError("a game of hold'em is one hand: give each its own record")

    def standing(self, state: HoldemState) -> Array:
        return result(state)

    def score(self, gain: Sequence[int], returns: Sequence[float]) -> tuple[Any, ...]:
        """A hand that the blinds decide is over from the start, and shows only in its rewards."""
        return tuple(gain if any(gain) else map(int, returns))

    def read_score(self, score: Any) -> list[int]:
        most = self.env.players * MOST_CHIPS
        return whole_numbers("the score", score, self.score_size, range(-most, most + 1))

    def explain(self, state: HoldemState, action: int, cards: int) -> str:
        street, total = divmod(cards, 2**32)
        if street not in (0, (now := int(state.betting.street)) + 1):
            logged = STREETS[street - 1]
            return f"the cards dealt are for the {logged}, but the betting is at the {STREETS[now]}"
        return f"seat {state.current_player} {objection(self.env, state, action, total)}"

    def dialogue(self, names: Sequence[str]) -> HoldemDialogue:
        return HoldemDialogue(self.env, names)

    @jit_method
    def cards_of(self, state: HoldemState, action: Array) -> Array:
        return jnp.array([self.env.raise_totals(state)[action], 0], jnp.uint32)

    def as_recorded(self, state: HoldemState, action: Array, cards: Array) -> tuple[Array, Array]:
        """A raise goes by the nearest action, and a log's street is dropped if it is right."""
        total, street = cards.astype(jnp.int32)
        sized = (action > CALL) & (action < self.env.num_actions) & (total > 0)
        action = jnp.where(sized, actions.nearest(state.betting, total), action)
        return action, cards.at[1].multiply(street != state.betting.street + 1)

    @jit_method
    def step(self, state: HoldemState, action: Array, cards: Array) -> HoldemState:
        total, wrong_street = cards[0].astype(jnp.int32), cards[1] > 0
        exact = (total != 0) & (action >= FOLD) & (action < self.env.num_actions)
        raised = self.env.raise_to(state, jnp.where((action > CALL) & ~wrong_street, total, 0))
        return select(exact | wrong_street, raised, self.env.step(state, action))

    def replay_step(self, state: HoldemState, action: Array, cards: Array) -> HoldemState:
        """Also allow two moves that some houses do: a fold to no bet, and a `lenient` raise."""
        betting, (total, wrong_street) = state.betting, cards.astype(jnp.int32)
        size = jnp.where(total == 0, actions.totals(betting, lenient=True)[action], total)
        least, most = raise_range(betting, lenient=True)
        raises = (action > CALL) & (action <= ALL_IN) & (least.clip(1) <= size) & (size <= most)
        bets = betting.bets.sum(0)  # no side pot may be left without a seat to win it
        matched = (~betting.folded & (bets >= bets[betting.seat])).sum() > 1
        folds = (action == FOLD) & (total == 0) & matched
        allowed = (raises | folds) & (wrong_street == 0) & ~state.terminated
        return select(allowed, moved(state, folds, size), self.step(state, action, cards))

    def write_cards(self, cards: int) -> str:
        return str(cards)

    def read_cards(self, text: str) -> int:
        if not (text := text.strip()).isdecimal() or not 0 < int(text) <= MOST_CHIPS:
            raise TichujaxError(f"a raise goes to 1 to {MOST_CHIPS:,} chips, not {quote(text)}")
        return int(text)

    @property
    def _usual_fields(self) -> dict[str, Any]:
        """Those that a written deal leaves out."""
        players = self.env.players
        return {
            "stacks": [self.env.starting_stack] * players,
            "blinds": usual_blinds(players).tolist(),
            "antes": [0] * players,
            "min_bet": BIG_BLIND,
            "mucks": [],
            "forfeits": [],
        }

    def _parts(self, deal: Any) -> list[Any]:
        players = self.env.players
        ends = np.cumsum([2 * players, 5, players, players, players, 1, players]).tolist()
        return [deal[start:end] for start, end in zip([0, *ends], ends, strict=False)]
