"""The messages to an outside program. docs/players.md describes them."""

from functools import cache
from typing import Any

import numpy as np

from tichujax.arena.players.player import SeatView
from tichujax.core import Env
from tichujax.core.state import HIDDEN
from tichujax.pictures.scene import FACE_DOWN, Card, Scene

VERSION = 1

Message = dict[str, Any]


def hello(env: Env) -> Message:
    return {
        "type": "hello",
        "protocol": VERSION,
        "game": env.full_id,
        "game_version": env.version,
        "num_players": int(env.num_players),
        "num_actions": int(env.num_actions),
    }


def start(seat: int) -> Message:
    return {"type": "start", "seat": seat}


def see(env: Env, seat: int, action: int) -> Message:
    return {"type": "see", "seat": seat, "move": None if action == HIDDEN else _move(env, action)}


def choose(view: SeatView, request: int) -> Message:
    return {
        "type": "choose",
        "request": request,
        "seat": view.seat,
        "legal": [_move(view.env, action) for action in view.legal],
        "hand": view.hand,
        "observation": {name: _numbers(field) for name, field in view.fields.items()},
        "scene": _scene(view.scene),
    }


@cache
def _move(env: Env, action: int) -> Message:
    described = env.describe_action(action) if hasattr(env, "describe_action") else {}
    return {"action": action, "name": env.action_name(action), **described}


def _numbers(field: np.ndarray) -> Any:
    """JSON has neither NaN nor infinity."""
    return (np.nan_to_num(field) if field.dtype.kind == "f" else field).tolist()


def _scene(scene: Scene) -> Message:
    return scene._asdict() | {
        "seats": [seat._asdict() | {"cards": _names(seat.cards)} for seat in scene.seats],
        "middle": [pile._asdict() | {"cards": _names(pile.cards)} for pile in scene.middle],
    }


def _names(cards: tuple[Card, ...]) -> list[str | None]:
    return [None if card == FACE_DOWN else card.name for card in cards]
