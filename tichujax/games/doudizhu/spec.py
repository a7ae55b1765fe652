"""This module tells the rest of the package what it needs to know about DouDizhu."""

from pathlib import Path

from tichujax.core.spec import BenchmarkProtocol, GameSpec

_RUNGS = "random", "rule", "pretrained-v1"

SPEC = GameSpec(
    title="DouDizhu",
    variants={"doudizhu": "With the auction", "doudizhu_simple": "Fixed landlord"},
    network="doudizhu",
    pretrained=Path(__file__).with_name("pretrained"),
    protocols={
        "doudizhu": BenchmarkProtocol("doudizhu-v1", _RUNGS),
        "doudizhu_simple": BenchmarkProtocol("doudizhu_simple-v1", _RUNGS, team_role="peasant"),
    },
    peer="dou_dizhu",
)
