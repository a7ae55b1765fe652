"""Doppelkopf's deals and scores as records hold them."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array

from tichujax.compute.compiling import as_usual
from tichujax.core.notation import Deal
from tichujax.games.doppelkopf.actions import CALL, DECLARE, NUM_ACTIONS
from tichujax.games.doppelkopf.cards import CLUB_QUEEN, HAND_SIZE, Contract
from tichujax.games.doppelkopf.dialogue import DoppelkopfDialogue
from tichujax.games.doppelkopf.picture import SIDE_NAMES
from tichujax.games.doppelkopf.sides import own_side, seeks_partner
from tichujax.games.doppelkopf.state import DoppelkopfState, Phase, new_deal
from tichujax.games.tricks.deck import SUITS
from tichujax.games.tricks.notation import TrickNotation
from tichujax.support.errors import TichujaxError


class DoppelkopfNotation(TrickNotation[DoppelkopfState]):
    deal_size = 8
    calls = tuple(range(CALL, NUM_ACTIONS))

    def deal_of(self, state: DoppelkopfState) -> Array:
        return state.hands.ravel()

    def start(self, deal: Array, number: Array, standing: Array) -> DoppelkopfState:
        return new_deal(deal.reshape(4, 2), self.env.simple)

    def write_deal(self, deal: Deal) -> dict[str, Any]:
        return {"hands": self.write_hands(deal)}

    def read_deal(self, fields: Mapping[str, Any]) -> Deal:
        hands = self.read_hands(fields)
        if self.env.simple and any(hand.count(CLUB_QUEEN) == 2 for hand in hands):
            raise TichujaxError(f"in {self.env.id} no seat is dealt both CQ")
        return self.pack_hands(hands, HAND_SIZE)

    def standing(self, state: DoppelkopfState) -> Array:
        return state.score.astype(jnp.int32)

    def objection(self, state: DoppelkopfState, action: int) -> str:
        if state.phase == Phase.CONTRACT:
            if action == DECLARE + Contract.WEDDING:
                return "a wedding takes both CQ"
            return "a contract is due first: healthy, a wedding or a solo"
        if action < DECLARE:
            return f"{(*SUITS, 'trumps')[int(state.led)]} must be followed"
        if action < CALL:
            return "the contract is settled"
        return self._why_no_call(state, action - CALL)

    @as_usual
    def _why_no_call(self, state: DoppelkopfState, call: int) -> str:
        if seeks_partner(state):
            return "nobody calls until the wedding's partner is decided"
        side = int(own_side(state))
        name, level = SIDE_NAMES[side], max(call, 1)
        if call == 1 - side:
            return f"this seat plays for {name}"
        if self.env.simple:
            return f"{self.env.id} has only Re and Kontra, once, before a seat's first card"
        if level <= state.calls[side]:
            return f"{name} has called that already"
        if level > 1 and not state.calls[side]:
            return f"a raise needs the call {name} first"
        return "a late answer allows no raise" if state.late[side] else "it is too late for that"

    def dialogue(self, names: Sequence[str]) -> DoppelkopfDialogue:
        return DoppelkopfDialogue(self.env, names)
