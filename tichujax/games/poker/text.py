"""This module has the small poker games' picture, and their notation for records.

A record writes a deal as {"cards": ["Ks", "Jh"], "board": ["Qs"]}.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.core.dialogue import Dialogue
from tichujax.core.notation import Deal, PlainNotation, quote
from tichujax.core.state import scene_of
from tichujax.games.poker.state import PokerState, card_name, to_call
from tichujax.games.seats import is_to_act
from tichujax.pictures.scene import FACE_DOWN, Card, Pile, Scene, Seat, counted
from tichujax.support.errors import TichujaxError


@scene_of.register(PokerState)
def scene(state: PokerState, viewer: int | None, names: Sequence[str]) -> Scene:
    """Describe the table as `viewer` sees it, or with all hands open for None."""
    seats = tuple(
        Seat(
            name,
            cards=(face(*card) if viewer in (None, seat) or state.shown[seat] else FACE_DOWN,),
            labels=(f"{counted(int(state.paid[seat]), 'chip')} in",),
            badges=("Folded",) if state.folded[seat] else (),
            side=seat,
            to_act=is_to_act(state, seat),
        )
        for seat, (name, card) in enumerate(zip(names, state.cards, strict=True))
    )
    board = tuple(Pile((face(*card),), "Board") for card in state.board if state.round)
    return Scene(seats, viewer, board, (f"Pot {state.paid.sum():,}",), _status(state, names))


def face(rank: int, suit: int) -> Card:
    name = card_name(rank, suit)
    return Card(name, name[0], ("spade", "heart")[suit])


def _status(state: PokerState, names: Sequence[str]) -> str:
    if state.illegal:
        return "An illegal move has ended the game"
    if not state.terminated:
        owed = f", with {to_call(state):,} to call" if to_call(state) else ""
        return f"{names[int(state.current_player)]} to act{owed}"
    winners = [f"{name} wins {x:,g}" for name, x in zip(names, state.rewards, strict=True) if x > 0]
    return ", ".join(winners) or "The hand is over"


class PokerDialogue(Dialogue[PokerState]):
    @property
    def faces(self) -> tuple[Card, ...]:
        return tuple(face(*card) for card in np.unique(self.env.deals[:, 0], axis=0))


class PokerNotation(PlainNotation[PokerState]):
    deal_size = 1  # a deal is stored as its index into `env.deals`

    def deal_of(self, state: PokerState) -> Array:
        alike = (jnp.concatenate([state.cards, state.board]) == self.env.deals).all((1, 2))
        return alike.argmax()[None].astype(jnp.uint32)

    def start(self, deal: Array, number: Array, standing: Array) -> PokerState:
        return self.env.nth_deal(deal[0])

    def write_deal(self, deal: Deal) -> dict[str, Any]:
        names = [card_name(*card) for card in self.env.deals[deal[0]]]
        return {"cards": names[: self.env.players], "board": names[self.env.players :]}

    def read_deal(self, fields: Mapping[str, Any]) -> Deal:
        if (number := _numbers(self).get(_text(fields))) is None:
            raise TichujaxError(
                f"{quote(dict(fields))} is no deal of {self.env.full_id}, "
                f"unlike {self.write_deal([1])}"
            )
        return [number]

    def dialogue(self, names: Sequence[str]) -> PokerDialogue:
        return PokerDialogue(self.env, names)


@cache
def _numbers(notation: PokerNotation) -> dict[str, int]:
    return {_text(notation.write_deal([n])): n for n in range(notation.env.num_deals)}


def _text(fields: Mapping[str, Any]) -> str:
    return json.dumps({"board": [], **fields}, sort_keys=True, default=str).lower()
