"""DouDizhu for a person who points at cards and buttons."""

from collections.abc import Sequence

import numpy as np

from tichujax.core.dialogue import Choices, Dialogue, Move
from tichujax.games.doudizhu import actions, cards
from tichujax.games.doudizhu.actions import PASS, SHAPES
from tichujax.games.doudizhu.picture import faces
from tichujax.games.doudizhu.state import DouDizhuState, Phase, is_lead
from tichujax.pictures.scene import Card
from tichujax.support.errors import TichujaxError


class DouDizhuPointing(Dialogue[DouDizhuState]):
    @property
    def faces(self) -> tuple[Card, ...]:
        return tuple(dict.fromkeys(faces(cards.DECK)))

    def choices(self, state: DouDizhuState, legal: Sequence[int]) -> Choices:
        plays = actions.plays().cards[[action for action in legal if action < PASS]]
        useful = tuple(dict.fromkeys(cards.spelled(np.bitwise_or.reduce(plays))))
        buttons = {action: self.label(state, action) for action in legal if action >= PASS}
        return Choices(self.ask(state), buttons, useful, several=True)

    def readings(self, state: DouDizhuState, cards: Sequence[str]) -> dict[str, str]:
        line = "".join(cards)
        try:
            shape = SHAPES[actions.plays().shape[self.env.parse_action(line)]]
        except TichujaxError:
            return {line: line}
        return {line: shape.kind.capitalize()}

    def cards_in(self, state: DouDizhuState, move: Move) -> tuple[Card, ...]:
        """The body comes before its kickers."""
        played = faces(actions.plays().cards[move.action])
        return tuple(sorted(played, key=lambda card: -played.count(card)))

    def is_lead(self, state: DouDizhuState) -> bool:
        return bool(state.phase == Phase.PLAY and is_lead(state))
