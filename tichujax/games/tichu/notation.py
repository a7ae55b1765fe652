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
from tichujax.games.tichu.cards import CARD_IDS, RANK_NAMES
from tichujax.games.tichu.dialogue import TichuDialogue
from tichujax.games.tichu.host_cards import (
    BY_MAHJONG,
    as_int,
    beats,
    pack_deal,
    ranks_of,
    readings,
    shared_cards,
)
from tichujax.games.tichu.legal import OFFERED, HouseRules, why_barred
from tichujax.games.tichu.picture import TASKS
from tichujax.games.tichu.state import Phase, TichuState, new_round
from tichujax.support.errors import TichujaxError

# A deal's words: hands[4, 2], face-down cards[4, 2], key[2], calls[4], a leader or BY_MAHJONG.
_HANDS, _FACE_DOWN, _KEY, _CALLS, _LEADER = slice(8), slice(8, 16), slice(16, 18), slice(18, 22), 22
_BITS = {name: 1 << card for name, card in CARD_IDS.items()}


class TichuNotation(Notation[TichuState]):
    deal_size = 23
    score_size = 2
    calls = (actions.TICHU,)
    decline = actions.PASS

    def deal_of(self, state: TichuState) -> Array:
        named = (state.phase == Phase.LEAD) & ~state.mahjong_led
        leader = jnp.where(named, state.current_player, BY_MAHJONG)
        parts = (state.hands, state.face_down, state.key, state.calls, leader)
        return jnp.concatenate([part.ravel().astype(jnp.uint32) for part in parts])

    def start(self, deal: Array, number: Array, standing: Array) -> TichuState:
        state = new_round(deal[_HANDS].reshape(4, 2), deal[_FACE_DOWN].reshape(4, 2))
        state = state.replace(key=deal[_KEY], calls=deal[_CALLS].astype(jnp.int8))
        playing, leader = rules.start_play(state), deal[_LEADER]
        named = playing.replace(current_player=leader, turn=leader, mahjong_led=False)
        state = select(cards.is_empty(state.face_down[0]), playing, state)
        state = select(leader != BY_MAHJONG, named, state)
        in_match = state.replace(round=number, standing=standing)
        return select(hasattr(self.env, "max_rounds"), in_match, state)

    def write_deal(self, deal: Deal) -> dict[str, Any]:
        first, rest = (
            [self.write_cards(low | high << 32) for low, high in zip(*[iter(w)] * 2, strict=True)]
            for w in (deal[_HANDS], deal[_FACE_DOWN])
        )
        fields: dict[str, Any]
        fields = {"first_eight": first, "last_six": rest} if rest[0] else {"after_exchange": first}
        if any(deal[_CALLS]):
            fields["calls"] = list(deal[_CALLS])
        if deal[_LEADER] != BY_MAHJONG:
            fields["leader"] = deal[_LEADER]
        if any(deal[_KEY]):
            fields["key"] = list(deal[_KEY])
        return fields

    def read_deal(self, fields: Mapping[str, Any]) -> Deal:
        late = "after_exchange" in fields
        known = ("after_exchange", "calls", "leader") if late else ("first_eight", "last_six")
        if strange := [name for name in fields if name not in (*known, "key")]:
            raise TichujaxError(f"this deal cannot have the field {quote(strange[0])}")
        if late:
            piles = [*self._piles(fields, "after_exchange", range(1, 15)), 0, 0, 0, 0]
        else:
            piles = self._piles(fields, "first_eight", [8]) + self._piles(fields, "last_six", [6])
        if twice := shared_cards(piles):
            raise TichujaxError(f"{self.write_cards(twice).split()[0]} is dealt twice")
        leader = fields.get("leader")
        if leader is None:
            leader = BY_MAHJONG if sum(piles) & _BITS["Mahjong"] else 0
        elif type(leader) is not int or leader not in range(4):
            raise TichujaxError(f"the leader must be a seat from 0 to 3, not {quote(leader)}")
        key = whole_numbers("key", fields.get("key", [0, 0]), 2, range(2**32))
        calls = whole_numbers("calls", fields.get("calls", [0] * 4), 4, range(3))
        return pack_deal(piles, (*key, *calls, leader))

    def _piles(self, fields: Mapping[str, Any], name: str, sizes: Sequence[int]) -> list[int]:
        texts = fields.get(name)
        if not isinstance(texts, list) or [*map(type, texts)] != [str] * 4:
            raise TichujaxError(f"the deal's {name} must be four texts, each a seat's cards")
        piles = [self.read_cards(text) for text in texts]
        for seat, pile in enumerate(piles):
            if pile.bit_count() not in sizes:
                raise TichujaxError(f"seat {seat} has {pile.bit_count()} cards in {name}")
        return piles

    def standing(self, state: TichuState) -> Array:
        return state.standing

    def explain(self, state: TichuState, action: int, cards: int) -> str:
        seat, move = int(state.current_player), ACTIONS[action]
        phase = Phase(int(state.phase))
        if reason := why_barred(self.env, state, action):
            return f"seat {seat} cannot {_verb(move)}: {reason}"
        if move.kind == Kind.TICHU:
            return f"seat {seat} may not call Tichu here"
        if move.kind not in OFFERED[phase]:
            return f"seat {seat} has to {TASKS[phase]}, so it cannot {_verb(move)}"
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
        return TichuDialogue(self.env, names)

    def round_game(self) -> Any:
        house = {rule.name: getattr(self.env, rule.name) for rule in dataclasses.fields(HouseRules)}
        return make("tichu", **house) if hasattr(self.env, "max_rounds") else self.env

    def read_position(self, text: str, env: Any) -> Position:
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
