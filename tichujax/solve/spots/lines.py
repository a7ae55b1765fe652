"""A way through a spot as players type it, such as "check, bet 500, call, 7h"."""

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from tichujax.core.notation import quote
from tichujax.games.holdem.cards import NAMES, parse_cards
from tichujax.solve.spots.betting import End, Point
from tichujax.solve.spots.spot import Spot
from tichujax.solve.spots.tree import Node, Tree
from tichujax.support.errors import TichujaxError

Line: TypeAlias = str | Sequence[str]

_STEP = re.compile(
    r"all[- ]?in|(?:(?:bet|raise) ?(?:to )?)?[0-9.]+(?:e[+-][0-9]+)?(?![^ ,;])|[^ ,;]+"
)
_SIZED = re.compile(r"(?:bet|raise)? ?(?:to )?([0-9]*\.?[0-9]+(?:e[+-][0-9]+)?)")
_SHORT = {
    "f": "fold",
    "c": "call",
    "x": "check",
    "a": "all-in",
    "allin": "all-in",
    "all in": "all-in",
}
_NEAR = 0.005  # a typed amount may be off by this share


class Stop(NamedTuple):
    node: Node
    river: int | None  # once a spot on the turn has come to it
    move: int | None = None  # by which the line goes on


def follow(spot: Spot, trees: Sequence[Tree], line: Line, to_decision: bool) -> list[Stop]:
    """Every node on the way, the first and the last included."""
    text = line if isinstance(line, str) else ",".join(map(str, line))
    stops = [Stop(trees[0].roots[0], None)]

    def is_dealt() -> bool:
        return isinstance(stops[-1].node.point, End) and stops[-1].river is None and len(trees) > 1

    for word in _STEP.findall(" ".join(text.lower().split())):
        node, river, _ = stops[-1]
        if isinstance(node.point, Point):
            stops[-1] = Stop(node, river, move := _move(node, word))
            stops.append(Stop(list(node.children.values())[move], river))
        elif is_dealt():
            stops.append(Stop(trees[1].roots[node.number], _river(spot, word)))
        else:
            raise TichujaxError(f"the betting is over before {quote(word)}")
    if to_decision and not stops[-1].node.children:
        advice = "add the river card" if is_dealt() and stops[-1].node.point.stack else "it is over"
        raise TichujaxError(f"nobody is to act after {quote(text)}: {advice}")
    return stops


def _move(node: Node, word: str) -> int:
    names = list(node.children)
    if (name := _SHORT.get(word, word)) in names:
        return names.index(name)
    if sized := _SIZED.fullmatch(word):
        points = enumerate(child.point for child in node.children.values())
        sizes = [(n, x.theirs) for n, x in points if isinstance(x, Point) and x.theirs]
        near = [(abs(float(sized[1]) / total - 1), n) for n, total in sizes]
        if near and min(near)[0] <= _NEAR:
            return min(near)[1]
    raise TichujaxError(f"player {node.point.player} has no {quote(word)}, only {', '.join(names)}")


def _river(spot: Spot, word: str) -> int:
    cards = parse_cards(word)
    if len(cards) != 1:
        raise TichujaxError(f"the river is one card, not {quote(word)}")
    if cards[0] in spot.board:
        raise TichujaxError(f"{NAMES[cards[0]]} is on the board already")
    return cards[0]
