"""`tichujax lbr AGENT`: measure what a local best response wins from an agent in hold'em."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from rich.console import Console
from rich.progress import track
from tyro.conf import Positional

from tichujax import load_agent, make
from tichujax.arena.results import as_json, estimate
from tichujax.cli.terminal import parse
from tichujax.games.holdem.betting import BIG_BLIND
from tichujax.games.holdem.cards import STREETS
from tichujax.papers.poker.lbr import RAISES, LocalBestResponse
from tichujax.support.errors import printable
from tichujax.support.settings import Settings, check_seed


@dataclass(frozen=True)
class Flags(Settings):
    """Play a local best response against an agent, for a lower bound on its exploitability."""

    agent: Positional[str]
    """The agent to measure, such as libratus, libratus+blueprint, rule, always-fold, or a run's
    folder."""
    game: str = "holdem"
    """The game's id and options. It must be heads-up hold'em, and may have any stack."""
    deals: int = 100
    """How many hands the response plays in each seat."""
    raises: tuple[str, ...] = RAISES
    """The raises that the response considers. The agent is asked about each one, so more of them
    take longer against an agent that re-solves."""
    street: Literal["preflop", "flop", "turn", "river"] = "preflop"
    """The first street on which the response may fold or raise. Before it, the response only checks
    and calls."""
    seed: int = 0
    """The seed of the deals."""
    json: bool = False
    """Print one JSON object instead of text."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_seed(self.seed)
        self.require("deals", at_least=1, at_most=10**7)


def main(argv: Sequence[str]) -> None:
    flags = parse(Flags, argv, "lbr")
    env, console = make(flags.game), Console(stderr=True)
    agent = load_agent(flags.agent, env)
    response = LocalBestResponse(env, agent, flags.raises, STREETS.index(flags.street))
    hands = range(2 * flags.deals)
    hidden = not console.is_terminal
    shown = track(hands, "playing", console=console, transient=True, disable=hidden)
    chips = np.reshape([response.winnings(number, flags.seed) for number in shown], (-1, 2))
    mbb, half = estimate(chips.mean(1) * 1000 / BIG_BLIND)
    about = {"agent": flags.agent, "game": env.full_id, "hands": len(hands)}
    text = f"wins {mbb:+,.0f} ± {half:,.0f} mbb a hand from {printable(flags.agent)}"
    whole = f"a local best response {text} (95%; {len(hands):,} hands)"
    print(json.dumps(as_json(about | {"mbb": mbb, "ci95": half})) if flags.json else whole)
