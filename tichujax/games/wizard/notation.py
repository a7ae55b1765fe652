"""Wizard's deals and scores as records hold them."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array

from tichujax.core.notation import Deal, whole_numbers
from tichujax.games.tricks.deck import NO_CARD, SUITS
from tichujax.games.tricks.notation import TrickNotation
from tichujax.games.wizard import state as states
from tichujax.games.wizard.actions import BID
from tichujax.games.wizard.cards import DECK, NUM_CARDS
from tichujax.games.wizard.dialogue import WizardDialogue
from tichujax.games.wizard.state import Phase, WizardState
from tichujax.pictures.scene import counted
from tichujax.support.errors import TichujaxError

# After the hands, a deal's words are the turned card plus one, and key[2].
_TURNED, _KEY = -3, slice(-2, None)


class WizardNotation(TrickNotation[WizardState]):
    @property
    def deal_size(self) -> int:  # type: ignore[override]
        return 2 * int(self.env.players) + 3

    def deal_of(self, state: WizardState) -> Array:
        parts = (state.hands, state.turned + 1, state.key)
        return jnp.concatenate([part.ravel().astype(jnp.uint32) for part in parts])

    def start(self, deal: Array, number: Array, standing: Array) -> WizardState:
        turned = deal[_TURNED].astype(jnp.int8) - 1
        state = states.new_round(states.Deal(deal[:_TURNED].reshape(-1, 2), turned, deal[_KEY]))
        return state.replace(rounds_done=number.astype(jnp.int8), standing=standing)

    def write_deal(self, deal: Deal) -> dict[str, Any]:
        fields: dict[str, Any] = {"hands": self.write_hands(deal)}
        if deal[_TURNED]:
            fields["turned"] = DECK.names[deal[_TURNED] - 1]
        if any(deal[_KEY]):
            fields["key"] = list(deal[_KEY])
        return fields

    def read_deal(self, fields: Mapping[str, Any]) -> Deal:
        hands = self.read_hands(fields, "turned", "key")
        turned = [] if fields.get("turned") is None else [self.read_card(fields["turned"])]
        words = self.pack_hands(hands, len(hands[0]), turned)
        if not turned and sum(map(len, hands)) < 60:
            raise TichujaxError("the deal lacks the card that is turned up: give it as 'turned'")
        key = whole_numbers("key", fields.get("key", [0, 0]), 2, range(2**32))
        return [*words, (turned or [NO_CARD])[0] + 1, *key]

    def check_deal(self, deal: Deal, number: int) -> None:
        rounds, size = self.env.rounds, len(DECK.listed(deal[:2]))
        if number >= len(rounds):
            raise TichujaxError(f"{self.env.full_id} has only {counted(len(rounds), 'round')}")
        if size != rounds[number]:
            raise TichujaxError(f"this round deals {counted(rounds[number], 'card')}, not {size}")

    def standing(self, state: WizardState) -> Array:
        return state.standing

    def objection(self, state: WizardState, action: int) -> str:
        if state.phase == Phase.TRUMP:
            return "the dealer has to name the trump suit first"
        if state.phase == Phase.BID:
            return f"a bid from 0 to {state.round} is due"
        if action >= NUM_CARDS:
            return f"{'the bids are' if action >= BID else 'trump is'} settled: a card is due"
        return f"{SUITS[int(state.led)]} must be followed, unless by a wizard or a jester"

    def dialogue(self, names: Sequence[str]) -> WizardDialogue:
        return WizardDialogue(self.env, names)
