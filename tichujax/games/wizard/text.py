"""This module has Wizard's picture, its dialogue with a person, and its notation for records."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array

from tichujax.core.dialogue import Move
from tichujax.core.notation import Deal, whole_numbers
from tichujax.core.state import scene_of
from tichujax.games.seats import is_to_act, write_scores
from tichujax.games.tricks.cards import NO_CARD, NO_SUIT, SUITS
from tichujax.games.tricks.text import TrickDialogue, TrickNotation, hand_of, status_of, table_scene
from tichujax.games.wizard import cards, rules
from tichujax.games.wizard.cards import BID, DECK, JESTER, NAME_TRUMP, WIZARD, suit_of
from tichujax.games.wizard.rules import NO_BID, Phase, WizardState
from tichujax.pictures.scene import Scene, Seat, counted
from tichujax.support.errors import TichujaxError


@scene_of.register(WizardState)
def scene(state: WizardState, viewer: int | None, names: Sequence[str]) -> Scene:
    """Describe the table as `viewer` sees it, or with all hands open for None."""
    seats = [_seat(state, seat, viewer, name) for seat, name in enumerate(names)]
    status = status_of(state, names, ("name the trump suit", "bid"), state.standing)
    table = table_scene(state, viewer, DECK, seats, status)
    trump = "No trump" if state.trump == NO_SUIT else f"Trump: {SUITS[int(state.trump)]}"
    turned = "" if state.turned == NO_CARD else f", {DECK.names[int(state.turned)]} turned up"
    badges = table.badges if state.phase == Phase.TRUMP else (*table.badges, trump)
    return table._replace(badges=badges, notes=(f"Round {state.round}{turned}",))


def _seat(state: WizardState, seat: int, viewer: int | None, name: str) -> Seat:
    def order(card: int) -> tuple[bool, ...]:
        return card != JESTER, card == WIZARD, suit_of(card) == state.trump

    bid = int(state.bids[seat])
    labels = [] if bid == NO_BID else [f"bid {bid}"]
    if state.phase >= Phase.PLAY:
        labels.append(f"took {state.tricks[seat]}")
    if state.rounds_done:
        labels.append(counted(int(state.standing[seat]), "point"))
    if seat == state.dealer:
        labels.append("dealer")
    cards = hand_of(state, seat, viewer, DECK, order)
    return Seat(name, cards, tuple(labels), side=seat, to_act=is_to_act(state, seat))


_SUITS = {word: n for n, suit in enumerate(SUITS) for word in (suit, suit[:-1], suit[0])}
_BIDS = {str(tricks): tricks for tricks in range(cards.NUM_BIDS)}


class WizardDialogue(TrickDialogue[WizardState]):
    guide = """\
2                 bid two tricks
h10, qc           play a card: d diamonds, h hearts, s spades, c clubs
w, j              play a wizard or a jester
hearts, h         as the dealer, when a wizard is turned up: name the trump suit"""

    def ask(self, state: WizardState) -> str:
        if state.phase == Phase.TRUMP:
            return "Name the trump suit"
        if state.phase == Phase.BID:
            return f"Your bid, 0 to {state.round}"
        return super().ask(state)

    def read(self, state: WizardState, text: str) -> list[Move]:
        word = text.lower().removeprefix("bid").strip()
        if word in _SUITS:
            return [Move(NAME_TRUMP + _SUITS[word])]
        if word in _BIDS:
            return [Move(BID + _BIDS[word])]
        if word.lstrip("-").isdigit():
            raise TichujaxError(self.refuse(state, Move(BID)))
        return super().read(state, text)

    def outcome(self, before: WizardState, action: int, after: WizardState) -> Iterator[str]:
        if action < cards.NUM_CARDS and after.top == NO_CARD:
            yield f"Trick to {self.names[_taker(before, action)]}"
        if after.rounds_done > before.rounds_done:
            score = write_scores(after.standing - before.standing, self.names)
            yield f"Round {before.round} is over. {score}"

    def summary(self, steps: Sequence[tuple[WizardState, Move, WizardState]]) -> list[str]:
        before, move, _ = steps[-1]  # the next round may have been dealt after it
        tricks = before.tricks.tolist()
        tricks[_taker(before, move.action)] += 1
        seats = zip(self.names, before.bids.tolist(), tricks, strict=True)
        return [f"{name}: bid {bid}, took {taken}" for name, bid, taken in seats]


def _taker(before: WizardState, last_card: int) -> int:
    """Return the seat that takes the trick which this card completes."""
    takes = cards.takes(last_card, before.top, before.trump)
    return int(before.current_player if takes else before.winner)


# A deal's words are the hands, then the turned card plus one, and then the two words of the key.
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
        state = rules.new_round(rules.Deal(deal[:_TURNED].reshape(-1, 2), turned, deal[_KEY]))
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

    def why_illegal(self, state: WizardState, action: int) -> str:
        if state.phase == Phase.TRUMP:
            return "the dealer has to name the trump suit first"
        if state.phase == Phase.BID:
            return f"a bid from 0 to {state.round} is due"
        if action >= cards.NUM_CARDS:
            return f"{'the bids are' if action >= BID else 'trump is'} settled: a card is due"
        return f"{SUITS[int(state.led)]} must be followed, unless by a wizard or a jester"

    def dialogue(self, names: Sequence[str]) -> WizardDialogue:
        return WizardDialogue(self.env, names)
