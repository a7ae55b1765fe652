"""The matches of the DouDizhu comparison, and its tables.

WP is the winning percentage, and ADP the average difference in points.
"""

from collections.abc import Mapping

import numpy as np

from tichujax.arena.report import markdown
from tichujax.arena.results import summarise
from tichujax.core import Env

ADP, WP, PPO = "DouZero for ADP", "DouZero for WP", "PPO"
POLICY, BLIND, DELTADOU = "DeltaDou's policy", "DeltaDou without inference", "DeltaDou"
SEARCHING = BLIND, DELTADOU

_PLAIN, _OPPONENTS = (ADP, WP, PPO, POLICY), ("random", "rule")
MATCHES = (
    ("rule", "random"),
    *((name, opponent) for name in _PLAIN for opponent in _OPPONENTS),
    (BLIND, "rule"),
    (DELTADOU, "rule"),
    (DELTADOU, BLIND),
)

# This is Table 1 of Zha et al. 2021. Its DouZero row has a separate agent for each measure.
_PUBLISHED = [
    ["published", "training", "deals", "against random", "against RLCard's rule bot"],
    ["DouZero", "30 days, 48 cores, 4 GPUs", "10,000", ".989 / +3.036", ".889 / +2.288"],
    ["DeltaDou", "2 months, 68 CPUs", "10,000", ".992 / +3.099", ".876 / +2.459"],
    ["SL", "226,230 expert games", "10,000", ".976 / +2.721", ".813 / +1.821"],
    ["RHCP", "", "10,000", ".941 / +2.720", ".682 / +1.259"],
    ["RLCard", "", "10,000", ".943 / +2.471", ""],
]
_KEY = "Cells are WP / ADP with 95% intervals. Each deal is played from both sides."


def tables(
    env: Env, scores: Mapping[tuple[str, str], np.ndarray], steps: Mapping[str, int], ppo: str
) -> str:
    """Return the tables. `scores` has `by_deal` of each match, and all have the same deals."""

    def cell(by_deal: np.ndarray | None, sign: str = "") -> str:
        if by_deal is None:
            return ""
        result = summarise(env, by_deal)
        wins = f"{result.win_rate:{sign}.3f} ± {result.win_rate_ci95:.3f}".replace("0.", ".")
        return f"{wins} / {result.mean:+.2f} ± {result.ci95:.2f}"

    def gain(name: str, over: str) -> list[str]:
        new, old = scores[name, "rule"], scores[over, "rule"]
        shared = min(new.shape[1], old.shape[1])
        points, wins, _ = new[:, :shared] - old[:, :shared]
        return [f"{shared:,}", cell(np.stack([points, wins, new[2, :shared]]), "+")]

    training = {name: f"{count:,} steps" for name, count in steps.items()}
    training |= dict.fromkeys((POLICY, *SEARCHING), f"{ppo} + {training[POLICY]}")
    ours = [["ours", "training", "deals", "against random", "against rule"]]
    for name in (*_PLAIN, *SEARCHING, "rule"):
        played = [scores.get((name, opponent)) for opponent in _OPPONENTS]
        deals = next(x.shape[1] for x in played if x is not None)
        shown = ppo if name == PPO else name
        ours.append([shown, training.get(name, ""), f"{deals:,}", *map(cell, played)])

    duel = scores[DELTADOU, BLIND]
    gains = [
        ["DeltaDou's parts", "deals", "WP / ADP"],
        ["what training on visits adds, against rule", *gain(POLICY, PPO)],
        ["what search adds to the policy, against rule", *gain(BLIND, POLICY)],
        ["what inference adds to search, against rule", *gain(DELTADOU, BLIND)],
        ["what both add, against rule", *gain(DELTADOU, POLICY)],
        ["with inference against without", f"{duel.shape[1]:,}", cell(duel)],
        ["published: what both add, against RHCP", "100", "+.17"],
        ["published: with inference against without", "", ".545"],
    ]
    return "\n\n".join([*map(markdown, (_PUBLISHED, ours, gains)), _KEY])
