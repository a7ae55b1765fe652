"""What is counted to describe how someone plays."""

import jax.numpy as jnp
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.games import bits
from tichujax.games.tricks.deck import NO_CARD
from tichujax.games.tricks.seats import from_seat, pick
from tichujax.games.tricks.state import own_hand
from tichujax.games.wizard import cards
from tichujax.games.wizard.actions import BID
from tichujax.games.wizard.state import Phase, WizardState

EVENTS = ("zero_bid", "exact_bid", "too_many_tricks", "too_few_tricks")


@kernel
def events(before: WizardState, action: Array) -> Array:
    """A bid is judged at its bidder's last card, since the cards after it are forced."""
    seat = before.current_player
    judged = (before.phase == Phase.PLAY) & (bits.size(own_hand(before)) == 1)
    over = pick(before.tricks - before.bids, seat) + _takes_last_trick(before)
    return jnp.stack([action == BID, *(judged & x for x in (over == 0, over > 0, over < 0))])


def _takes_last_trick(state: WizardState) -> Array:
    hands = from_seat(state.hands, state.current_player)
    own, *later = (cards.lone_card(hands[seat]) for seat in range(len(hands)))
    takes = cards.takes(own, state.top, state.trump)
    for card in later:
        takes &= (card == NO_CARD) | ~cards.takes(card, own, state.trump)
    return takes
