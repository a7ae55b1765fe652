"""What Wizard asks a person, and what it says of the moves."""

from collections.abc import Iterator

from tichujax.core.dialogue import Move
from tichujax.games.tricks.deck import NO_CARD, SUITS
from tichujax.games.tricks.notation import TrickDialogue
from tichujax.games.tricks.picture import by_seat
from tichujax.games.wizard import cards
from tichujax.games.wizard.actions import BID, NAME_TRUMP, NUM_BIDS
from tichujax.games.wizard.state import Phase, WizardState
from tichujax.support.errors import TichujaxError

_SUITS = {word: n for n, suit in enumerate(SUITS) for word in (suit, suit[:-1], suit[0])}
_BIDS = {str(tricks): tricks for tricks in range(NUM_BIDS)}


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
        return "Your lead" if state.top == NO_CARD else "Your card"

    def is_lead(self, state: WizardState) -> bool:
        return bool(state.phase == Phase.PLAY and state.top == NO_CARD)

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
            takes = cards.takes(action, before.top, before.trump)
            yield f"Trick to {self.names[int(before.current_player if takes else before.winner)]}"
        if after.rounds_done > before.rounds_done:
            score = by_seat(after.standing - before.standing, self.names)
            yield f"Round {before.round} is over. {score}"
