"""DouDizhu's deals and scores as records hold them."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.core.notation import Deal, Notation, quote
from tichujax.games.doudizhu import cards
from tichujax.games.doudizhu import state as states
from tichujax.games.doudizhu.actions import PASS
from tichujax.games.doudizhu.dialogue import DouDizhuDialogue, objection
from tichujax.games.doudizhu.state import DouDizhuState
from tichujax.support.errors import TichujaxError

_PILES = ("seat 0", "seat 1", "seat 2", "the kitty")


class DouDizhuNotation(Notation[DouDizhuState]):
    """A deal's words are the levels of the three hands and of the kitty, and who bids first."""

    deal_size = 17
    score_size = 3
    decline = PASS

    def deal_of(self, state: DouDizhuState) -> Array:
        parts = (state.hands, state.kitty, state.current_player)
        return jnp.concatenate([part.ravel().astype(jnp.uint32) for part in parts])

    def start(self, deal: Array, number: Array, standing: Array) -> DouDizhuState:
        piles = deal[:-1].reshape(4, 4)
        if self.env.simple:
            return states.new_simple_game(piles[:3])
        return states.new_auction(states.Deal(piles[:3], piles[3], deal[-1]))

    def write_deal(self, deal: Deal) -> dict[str, Any]:
        *hands, kitty = map(cards.spelled, np.reshape(deal[:-1], (4, 4)))
        return {"hands": hands} | ({"kitty": kitty, "opener": deal[-1]} if kitty else {})

    def read_deal(self, fields: Mapping[str, Any]) -> Deal:
        known = ("hands",) if self.env.simple else ("hands", "kitty", "opener")
        if strange := [name for name in fields if name not in known]:
            raise TichujaxError(f"this deal cannot have the field {quote(strange[0])}")
        hands, opener = fields.get("hands"), fields.get("opener", 0)
        if not isinstance(hands, list) or len(hands) != 3:
            raise TichujaxError("the deal's hands must be 3 texts, each a seat's cards")
        if type(opener) is not int or opener not in range(3):
            raise TichujaxError(f"the opener must be a seat from 0 to 2, not {quote(opener)}")
        sizes = (20, 17, 17, 0) if self.env.simple else (17, 17, 17, 3)
        piles = np.array(list(map(_read_pile, [*hands, fields.get("kitty", "")], sizes, _PILES)))
        for rank, dealt, copies in zip(cards.RANKS, piles.sum(0), cards.COPIES, strict=True):
            if dealt > copies:
                raise TichujaxError(f"{rank} is dealt {dealt} times")
        return [*cards.from_counts(piles).ravel().tolist(), opener]

    def standing(self, state: DouDizhuState) -> Array:
        return states.points(state, state.stake)

    def explain(self, state: DouDizhuState, action: int, cards: int) -> str:
        return f"{super().explain(state, action, cards)}: {objection(state, action)}"

    def dialogue(self, names: Sequence[str]) -> DouDizhuDialogue:
        return DouDizhuDialogue(self.env, names)


def _read_pile(text: Any, size: int, owner: str) -> np.ndarray:
    counts = cards.counts_in(text) if isinstance(text, str) else None
    if counts is None:
        raise TichujaxError(f"{quote(text)} is not a text of the ranks {cards.RANKS}")
    if counts.sum() != size:
        raise TichujaxError(f"{owner} has {counts.sum()} cards where it needs {size}")
    return counts
