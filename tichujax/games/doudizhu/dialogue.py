"""What DouDizhu asks a person, and what it says of the moves."""

import numpy as np

from tichujax.core.dialogue import Move
from tichujax.games.doudizhu import actions, cards, picture
from tichujax.games.doudizhu.actions import HIGHEST_BID, PASS, PASSING, ROCKET, SHAPES
from tichujax.games.doudizhu.pointing import DouDizhuPointing
from tichujax.games.doudizhu.state import DouDizhuState, Phase, is_lead
from tichujax.games.tricks.picture import by_seat
from tichujax.pictures.scene import counted
from tichujax.support.errors import TichujaxError


class DouDizhuDialogue(DouDizhuPointing):
    """Every move is public."""

    guide = """\
33344, 3 3 3 4 4  play these cards, in any order; the ranks rise 3 to 9, T or 10, J Q K A 2 B R
BR                the rocket: the black and the red joker
pass, p           pass
1, 2, 3           in the auction: bid"""

    def ask(self, state: DouDizhuState) -> str:
        if state.phase == Phase.BID:
            return f"Your bid, {_open_bids(state)}, or pass"
        return "Your lead" if is_lead(state) else f"Beat {_top(state)}, or pass"

    def read(self, state: DouDizhuState, text: str) -> list[Move]:
        word = text.strip().lower()
        if word == "p":
            return [Move(PASS)]
        if state.phase == Phase.BID and (bid := word.removeprefix("bid").strip()).isdecimal():
            if bid not in map(str, range(HIGHEST_BID + 1)):
                raise TichujaxError(_a_bid_is_due(state))
            return [Move(PASS + int(bid))]
        return super().read(state, text)

    def refuse(self, state: DouDizhuState, move: Move) -> str:
        return objection(state, move.action)

    def tell(
        self, before: DouDizhuState, move: Move, after: DouDizhuState, viewer: int | None
    ) -> list[str]:
        shape = actions.plays().shape[move.action]
        kind = f" ({SHAPES[shape].kind})" if actions.TRIO < shape < PASSING else ""
        said = [
            f"{self.names[int(before.current_player)]}: {self.label(before, move.action)}{kind}"
        ]
        if before.phase == Phase.BID and after.phase == Phase.PLAY:
            name, kitty = self.names[int(after.landlord)], cards.spelled(after.kitty)
            said.append(f"The landlord is {name}, for {after.bid}, with the kitty {kitty}")
        if after.terminated and not after.stake:
            said.append(picture.status(after, self.names))
        elif after.terminated:
            said.append(f"{self._reckoning(after)}. {by_seat(after.rewards, self.names)}")
        return said

    def _reckoning(self, state: DouDizhuState) -> str:
        bombs = int(state.bombs) * self.env.bombs_double
        spring = abs(state.stake) > int(state.bid) << bombs
        doubled = [counted(bombs, "bomb")] * bool(bombs) + ["a spring"] * bool(spring)
        winners = "The landlord wins" if state.stake > 0 else "The peasants win"
        return f"{winners}, with {' and '.join(doubled)}" if doubled else winners


def objection(state: DouDizhuState, action: int) -> str:
    """Why an action is illegal."""
    if state.phase == Phase.BID:
        return _a_bid_is_due(state)
    if action >= PASS:
        return "the auction is over" if action > PASS else "who leads may not pass"
    hand, wanted = state.hands[state.current_player], actions.plays().cards[action]
    if lacking := cards.spelled(cards.from_counts(cards.counts(wanted) - cards.counts(hand))):
        return f"the hand lacks {lacking}"
    if state.top_shape == ROCKET:
        return "nothing beats the rocket"
    shape = SHAPES[int(state.top_shape)]
    size = f" of {len(_top(state))} cards" * (shape.length > 1)
    bomb = "the rocket" if state.top_shape == actions.BOMB else "a bomb"
    return f"{_top(state)} is beaten only by a higher {shape.kind}{size}, or by {bomb}"


def _top(state: DouDizhuState) -> str:
    return actions.names()[state.last[state.winner]]


def _open_bids(state: DouDizhuState) -> str:
    return " or ".join(map(str, np.arange(int(state.bid), HIGHEST_BID) + 1))


def _a_bid_is_due(state: DouDizhuState) -> str:
    return f"a bid of {_open_bids(state)} is due, or a pass"
