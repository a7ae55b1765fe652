"""What the benchmark plays in each game. Nothing under a protocol's name may ever change."""

from dataclasses import dataclass, replace

from tichujax.core import Env

SEED = 1991  # of the deals. No tuning may see them.


@dataclass(frozen=True)
class Protocol:
    name: str
    rungs: tuple[str, ...]  # frozen agents, weakest first
    deals: int = 4096
    match_game: str | None = None  # in which whole matches are played
    match_rungs: tuple[str, ...] = ()
    match_deals: int = 0
    team_role: str | None = None  # in which an agent has a partner, if not in all

    @property
    def anchor(self) -> str:
        """The opponent of mixed teams: the first pretrained agent, or else the top rung."""
        return "pretrained-v1" if "pretrained-v1" in self.rungs else self.rungs[-1]

    def shortened(self, deals: int) -> "Protocol":
        in_proportion = -(-self.match_deals * deals // self.deals)
        return replace(self, deals=deals, match_deals=in_proportion)


_TICHU = "random", "rule", "heuristic-v1", "pretrained-v1", "pretrained-v2"
_OTHERS = "random", "rule", "pretrained-v1"

PROTOCOLS = {
    "tichu": Protocol(
        "tichu-v1",
        _TICHU,
        match_game="tichu_match",
        match_rungs=("pretrained-v1",),
        match_deals=512,
    ),
    "wizard": Protocol("wizard-v1", _OTHERS, deals=512),
    "doppelkopf": Protocol("doppelkopf-v1", _OTHERS),
    "doudizhu": Protocol("doudizhu-v1", _OTHERS),
    "doudizhu_simple": Protocol("doudizhu_simple-v1", _OTHERS, team_role="peasant"),
}


def protocol_for(env: Env) -> Protocol:
    """Any other game gets the general protocol. A variant of Tichu keeps Tichu's rungs in it."""
    baselines = ("random", "rule") if env.supplies("rule_action") else ("random",)
    general = Protocol("general-v1", _TICHU if env.family == "tichu" else baselines)
    return PROTOCOLS.get(env.full_id, general)


def has_teams(env: Env) -> bool:
    """Whether the arena gives a side several seats, so that it can be made of two agents."""
    return bool(env.seatings.sum(1).max() > 1)
