"""Our blueprint's play before the flop, beside the real Pluribus's with the same cards and bets."""

from typing import NamedTuple

import numpy as np

from tichujax import records
from tichujax.core import make
from tichujax.games.holdem.cards import hand_index, parse_cards
from tichujax.papers.poker.bets import CALLED, FOLDED
from tichujax.papers.poker.ranges import Line, RangeAgent
from tichujax.papers.poker.variant import variant_of
from tichujax.support.errors import TichujaxError

NAME = "Pluribus"
_STAKES = ("stacks", "blinds", "antes", "min_bet")  # a deal lists them only if they are unusual

_SEATS = "small blind", "big blind", "lojack", "hijack", "cutoff", "button"
_IN_TURN = 2, 3, 4, 5, 0, 1


class Decision(NamedTuple):
    line: Line
    hand: int
    move: int


def decisions_in(path: str) -> list[Decision]:
    """The first one of the player Pluribus in each hand with our stakes."""
    variant, found = variant_of(make("holdem:players=6")), []
    for record in records.load(path):
        (played, *_), line = record.rounds, Line.start(variant)
        usual = record.env == variant.env and played.deal.keys().isdisjoint(_STAKES)
        for text in played.moves if usual and NAME in record.players else ():
            move = _move(text, line)
            if record.players[seat := line.bets.player] == NAME:
                hand = hand_index(*parse_cards(played.deal["hands"][seat]))
                found.append(Decision(line, hand, move))
                break
            line = line.then(move, variant, ())
    if not found:
        raise TichujaxError(f"{path} has no six-player hand of {NAME} with blinds of 50 and 100")
    return found


def _move(text: str, line: Line) -> int:
    """From "2: raise pot [225]"."""
    name, _, total = text.partition(": ")[2].rstrip("]").partition(" [")
    return int(total) - line.bets.level if total else FOLDED if name == "fold" else CALLED


def compared(agent: RangeAgent, decisions: list[Decision]) -> list[list[str]]:
    counts = np.zeros((len(_SEATS), 2, 3))  # ours and theirs: folds, calls and raises
    for line, hand, move in decisions:
        counts[line.bets.player, 1, np.sign(move) + 1] += 1
        for other, chances in agent.strategy(line).items():
            counts[line.bets.player, 0, np.sign(other) + 1] += chances[hand]
    table = [
        ["first move: fold / call / raise, in %", "hands", "our blueprint", "the real Pluribus"]
    ]
    for seat in _IN_TURN:
        if total := counts[seat, 1].sum():
            rates = (" / ".join(f"{100 * x / total:.0f}" for x in side) for side in counts[seat])
            table.append([_SEATS[seat], f"{total:,.0f}", *rates])
    return table
