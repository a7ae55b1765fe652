"""This record tells learners, agents, the arena and the browser about Tichu."""

from dataclasses import replace
from pathlib import Path

from tichujax.core.spec import BenchmarkProtocol, GameSpec
from tichujax.games.tichu import scoring
from tichujax.games.tichu.coaching import TichuCoaching
from tichujax.games.tichu.features import listing, raw, tactical
from tichujax.games.tichu.heuristic import Heuristic
from tichujax.games.tichu.state import Phase

# The benchmark's frozen opponents, weakest first
_RUNGS = "random", "rule", "heuristic-v1", "pretrained-v1", "pretrained-v2"
_V1 = BenchmarkProtocol(
    "tichu-v1", _RUNGS, match_game="tichu_match", match_rungs=("pretrained-v1",), match_deals=512
)
_PRETRAINED = Path(__file__).with_name("pretrained")

SPEC = GameSpec(
    title="Tichu",
    variants={
        "tichu_match": "Match to 1,000",
        "tichu": "Single rounds",
        "tichu_simple": "Simpler rules",
    },
    network="tactical",
    tactics=tactical.tactics,
    seat_features=tactical.seat_views,
    raw_features=raw.raw_features,
    feature_names=listing.feature_names,
    pretrained=_PRETRAINED,
    agents={"heuristic-v1": Heuristic},
    search={
        "samples": 16,
        "depth": 20,
        "stages": 4,
        "caution": 0.5,
        "min_probability": 1e-5,
        "trust": 0.005,
        "belief": "pretrained-v1",
    },
    # This network's critic is good enough to judge short playouts, which have far less variance.
    search_by_network={
        "deep": {
            "samples": 48,
            "depth": 8,
            "caution": 1.0,
            "trust": 0.01,
            "opening": False,
            "belief": "pretrained-v2",
        }
    },
    in_opening=lambda state: state.phase <= Phase.EXCHANGE,
    playout_policy=_PRETRAINED / "tichu-pretrained-small-v1.safetensors",
    coaching=TichuCoaching,
    protocols={
        "tichu": replace(
            _V1, name="tichu-v2", rungs=(*_RUNGS, "pretrained-v3", "pretrained-v4"), earlier=_V1
        )
    },
    rungs=_RUNGS,
    human_rates=scoring.HUMAN_RATES,
    peer="dou_dizhu",
)
