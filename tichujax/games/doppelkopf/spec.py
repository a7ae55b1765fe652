"""This module tells the rest of the package what it needs to know about Doppelkopf."""

from pathlib import Path

from tichujax.core.spec import BenchmarkProtocol, GameSpec
from tichujax.games.doppelkopf import tactics

SPEC = GameSpec(
    title="Doppelkopf",
    variants={"doppelkopf": "Full rules", "doppelkopf_simple": "Simpler rules"},
    network="sided",
    tactics=tactics.tactics,
    seat_features=tactics.seat_views,
    pretrained=Path(__file__).with_name("pretrained"),
    protocols={
        "doppelkopf": BenchmarkProtocol("doppelkopf-v1", ("random", "rule", "pretrained-v1"))
    },
    peer="oh_hell",
)
