"""This module tells the rest of the package what it needs to know about Wizard."""

from pathlib import Path

from tichujax.core.spec import BenchmarkProtocol, GameSpec
from tichujax.games.wizard import features

SPEC = GameSpec(
    title="Wizard",
    variants={
        "wizard": "Whole game",
        "wizard:round=7": "Rounds of 7 cards",
        **{f"wizard:players={n}": f"{n} players" for n in (3, 5, 6)},
    },
    seat_features=features.seat_views,
    pretrained=Path(__file__).with_name("pretrained"),
    protocols={
        "wizard": BenchmarkProtocol("wizard-v1", ("random", "rule", "pretrained-v1"), deals=512)
    },
    peer="oh_hell",
)
