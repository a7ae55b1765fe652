"""This module converts Tichu's deals, cards and scores to and from the form that records hold."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array

from tichujax.compute.ops import select
from tichujax.core import make
from tichujax.core.dialogue import Dialogue
from tichujax.core.notation import Deal, Notation, Position, quote, whole_numbers
from tichujax.games.tichu import actions, cards, rules
from tichujax.games.tichu.actions import ACTIONS, Action, Kind
from tichujax.games.tichu.cards import CARD_IDS, NUMBER_NAMES, RANK_NAMES
from tichujax.games.tichu.host_cards import (
    as_int,
    beats,
    check_dealt_once,
    pack_deal,
    ranks_of,
    readings,
)
from tichujax.games.tichu.legal import OFFERED, HouseRules, why_barred
from tichujax.games.tichu.picture import task
from tichujax.games.tichu.state import Phase, TichuState
from tichujax.support.errors import TichujaxError

_BITS = {name: 1 << card for name, card in CARD_IDS.items()}


class TichuNotation(Notation[TichuState]):
    """A deal's words are the hands, the face-down cards, the key, the calls and the leader.

    If the holder of the Mah Jong leads, the last word is the number of seats.
    """

    score_size = 2
    calls = (actions.TICHU,)
    decline = actions.PASS

    @property
    def deal_size(self) -> int:  # type: ignore[override]
        return 5 * self._seats + 3

    @property
    def _seats(self) -> int:
        return len(self.env.state_class.seats)

    @property
    def _pile_names(self) -> tuple[str, str]:
        first = self.env.state_class.first_cards
        return (
            ("first_eight", "last_six") if first == 8 else (f"first_{NUMBER_NAMES[first]}", "rest")
        )

    def _parts(self, deal: Any) -> tuple[Any, ...]:
        n = self._seats
        return deal[: 4 * n], deal[4 * n : 4 * n + 2], deal[4 * n + 2 : -1], deal[-1]

    def deal_of(self, state: TichuState) -> Array:
        named = (state.phase == Phase.LEAD) & ~state.mahjong_led
        leader = jnp.where(named, state.mover, self._seats)
        parts = (state.hands, state.face_down, state.key, state.calls, leader)
        return jnp.concatenate([part.ravel().astype(jnp.uint32) for part in parts])

    def start(self, deal: Array, number: Array, standing: Array) -> TichuState:
        piles, key, calls, leader = self._parts(deal)
        state = self.env.state_class.new_round(*piles.reshape(2, -1, 2))
        state = state.replace(key=key, calls=calls.astype(jnp.int8))
        playing = rules.start_play(state)
        named = playing.asking_seat(leader, turn=leader, mahjong_led=False)
        state = select(cards.is_empty(state.face_down[0]), playing, state)
        state = select(leader != self._seats, named, state)
        in_match = state.replace(round=number, standing=standing)
        return select(hasattr(self.env, "max_rounds"), in_match, state)

    def write_deal(self, deal: Deal) -> dict[str, Any]:
        words, key, calls, leader = self._parts(deal)
        pairs = zip(words[::2], words[1::2], strict=True)
        piles = [self.write_cards(low | high << 32) for low, high in pairs]
        first, rest = piles[: self._seats], piles[self._seats :]
        dealt = dict(zip(self._pile_names, (first, rest), strict=True))
        fields: dict[str, Any] = dealt if rest[0] else {"after_exchange": first}
        if any(calls):
            fields["calls"] = list(calls)
        if leader != self._seats:
            fields["leader"] = leader
        if any(key):
            fields["key"] = list(key)
        return fields

    def read_deal(self, fields: Mapping[str, Any]) -> Deal:
        late, n, kind = "after_exchange" in fields, self._seats, self.env.state_class
        known = ("after_exchange", "calls", "leader") if late else self._pile_names
        if strange := [name for name in fields if name not in (*known, "key")]:
            raise TichujaxError(f"this deal cannot have the field {quote(strange[0])}")
        if late:
            piles = self._piles(fields, "after_exchange", [range(1, 15)] * n) + [0] * n
        else:
            piles = self._piles(fields, known[0], [[kind.first_cards]] * n)
            piles += self._piles(
                fields, known[1], [[x - kind.first_cards] for x in kind.hand_sizes]
            )
        check_dealt_once(piles, self.write_cards)
        leader = fields.get("leader")
        if leader is None:
            leader = n if sum(piles) & _BITS["Mahjong"] else 0
        elif type(leader) is not int or leader not in range(n):
            raise TichujaxError(f"the leader must be a seat from 0 to {n - 1}, not {quote(leader)}")
        key = whole_numbers("key", fields.get("key", [0, 0]), 2, range(2**32))
        calls = whole_numbers("calls", fields.get("calls", [0] * n), n, range(3))
        return pack_deal(piles, (*key, *calls, leader))

    def _piles(
        self, fields: Mapping[str, Any], name: str, sizes: Sequence[Sequence[int]]
    ) -> list[int]:
        texts = fields.get(name)
        if not isinstance(texts, list) or [*map(type, texts)] != [str] * len(sizes):
            count = NUMBER_NAMES[len(sizes)]
            raise TichujaxError(f"the deal's {name} must be {count} texts, each a seat's cards")
        piles = [self.read_cards(text) for text in texts]
        for seat, pile in enumerate(piles):
            if pile.bit_count() not in sizes[seat]:
                raise TichujaxError(f"seat {seat} has {pile.bit_count()} cards in {name}")
        return piles

    def standing(self, state: TichuState) -> Array:
        return state.standing

    def explain(self, state: TichuState, action: int, cards: int) -> str:
        seat, move = int(state.mover), self.env.action_list[action]
        phase = Phase(int(state.phase))
        if reason := why_barred(self.env, state, action):
            return f"seat {seat} cannot {_verb(move)}: {reason}"
        if move.kind == Kind.TICHU:
            return f"seat {seat} may not call Tichu here"
        if move.kind not in OFFERED[phase] or (move.kind == Kind.DRAGON_GIFT and not cards):
            return f"seat {seat} has to {task(state)}, so it cannot {_verb(move)}"
        if lacking := cards & ~as_int(state.hands[seat]):
            card = self.write_cards(lacking & -lacking)
            if lacking & -lacking & sum(map(as_int, state.played)):
                return f"{card} is played twice"
            return f"seat {seat} does not hold {card}"
        if not self._make(cards, move):
            return f"the cards [{self.write_cards(cards)}] do not make {move.name!r}"
        table = ACTIONS[int(state.table)]
        if move.is_play and table.is_play and not beats(move, table, int(state.table_rank)):
            return f"seat {seat}'s {move.name!r} does not beat {table.name!r}"
        return f"seat {seat} ignores the wish for {RANK_NAMES[int(state.wish)]}"

    def _make(self, cards: int, move: Action) -> bool:
        if move.is_play:
            return move in (ACTIONS[action] for action in readings(cards, self.env.full_bombs))
        return ranks_of(cards) == move.held

    def dialogue(self, names: Sequence[str]) -> Dialogue[TichuState]:
        return self.env.dialogue_class(self.env, names)

    def round_game(self) -> Any:
        house = {rule.name: getattr(self.env, rule.name) for rule in dataclasses.fields(HouseRules)}
        return make("tichu", **house) if hasattr(self.env, "max_rounds") else self.env

    def read_position(self, text: str, env: Any) -> Position:
        if self.env.state_class is not TichuState:
            return super().read_position(text, env)
        from tichujax.games.tichu.positions import read_position  # It loads all of `records`.

        return read_position(env, text)

    def cards_of(self, state: TichuState, action: Array) -> Array:
        return self.env.cards_of(state, action)

    def step(self, state: TichuState, action: Array, cards: Array) -> TichuState:
        return self.env.step_cards(state, action, cards)

    def write_cards(self, cards: int) -> str:
        return " ".join([name for name, bit in _BITS.items() if cards & bit]) if cards else ""

    def read_cards(self, text: str) -> int:
        names = text.split()
        bits = sum([_BITS.get(name, 0) for name in names])
        return bits if bits.bit_count() == len(names) else as_int(cards.parse_cards(text[:200]))


def _verb(move: Action) -> str:
    return "pass" if move.kind == Kind.PASS else f"choose {move.name!r}"
