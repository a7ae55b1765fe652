"""Train Pluribus, measure it on three-player Kuhn and Leduc and in six-player hold'em, and compare
its first moves with those of the real Pluribus.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tichujax import records
from tichujax.core import make
from tichujax.games.holdem.cards import hand_index, parse_cards
from tichujax.games.holdem.state import CALLED, FOLDED
from tichujax.papers.experiment import MOST, Results, Resumable
from tichujax.papers.poker import experiment as poker
from tichujax.papers.poker.abstraction import ActionAbstraction
from tichujax.papers.poker.pluribus.agent import Pluribus
from tichujax.papers.poker.ranges import Line, RangeAgent
from tichujax.papers.poker.training import BlueprintTrainer
from tichujax.papers.poker.variant import variant_of
from tichujax.papers.progress import Progress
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
    """Return the first decision of the player Pluribus in each logged hand with our stakes."""
    variant, found = variant_of(make("holdem:players=6")), []
    for record in records.load(path):
        (played, *_), line = record.rounds, Line.start(variant)
        has_our_stakes = record.env == variant.env and played.deal.keys().isdisjoint(_STAKES)
        for text in played.moves if has_our_stakes and NAME in record.players else ():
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
    """Parse a record's move, such as "2: raise pot [225]"."""
    name, _, total = text.partition(": ")[2].rstrip("]").partition(" [")
    return int(total) - line.bets.level if total else FOLDED if name == "fold" else CALLED


def comparison_table(agent: RangeAgent, decisions: list[Decision]) -> list[list[str]]:
    """Return a table of how often the agent and the real Pluribus fold, call and raise, by seat."""
    counts = np.zeros((len(_SEATS), 2, 3))  # ours and theirs: folds, calls and raises
    for line, hand, move in decisions:
        counts[line.bets.player, 1, np.sign(move) + 1] += 1
        for other, probs in agent.strategy(line).items():
            counts[line.bets.player, 0, np.sign(other) + 1] += probs[hand]
    title = "first move: fold / call / raise, in %"
    table = [[title, "hands", "our blueprint", "the real Pluribus"]]
    for seat in _IN_TURN:
        if total := counts[seat, 1].sum():
            rates = (" / ".join(f"{100 * x / total:.0f}" for x in side) for side in counts[seat])
            table.append([_SEATS[seat], f"{total:,.0f}", *rates])
    return table


SMALL, HOLDEM = ("kuhn:players=3", "leduc:players=3"), "holdem:players=6"


@dataclass(frozen=True, kw_only=True)
class PluribusPaper(Resumable):
    """Train Pluribus for three-player Kuhn and Leduc and six-player hold'em, and measure it."""

    files = poker.file_names(*SMALL, HOLDEM)

    deals: int = 24_000_000
    """How many deals train hold'em's blueprint."""
    levels: int = 12
    """How many levels of hand strength the card abstraction has, with four buckets each."""
    small_deals: int = 2_000_000
    """How many deals train each small game's blueprint."""
    hands: int = 1800
    """How many hands one searching seat plays against five copies of the blueprint."""
    effort: float = 1.0
    """The factor by which the iterations of every search are scaled."""
    histories: str | None = None
    """A PHH file with hands of the real Pluribus, to compare the play before the flop."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("deals", "small_deals", at_least=1, at_most=poker.MOST_DEALS)
        self.require("levels", at_least=2, at_most=256)
        self.require("hands", at_least=2, at_most=MOST)
        self.require("effort", at_least=0.001, at_most=999)

    def run(self, progress: Progress) -> Results:
        real = None if self.histories is None else decisions_in(self.histories)
        agent = self.trained(progress, HOLDEM)
        small = [self.trained(progress, game) for game in SMALL]
        exact = [["NashConv in chips", "blueprint", "with search"]]
        for game, one in zip(SMALL, small, strict=True):
            both = {"blueprint": one.blueprint_agent, "search": one}
            found = [poker.exact_report(progress, f"{game}, {how}", x) for how, x in both.items()]
            exact.append([game, *(f"{report.nash_conv:.4f}" for report in found)])
        tables = [exact, poker.against_blueprint(progress, agent, self.hands, self.seed)]
        if real:
            tables.append(comparison_table(agent.blueprint_agent, real))
        scale = (
            f"Hold'em's blueprint has {agent.blueprint.layout.rows:,} rows, from {self.deals:,} "
            "deals. Intervals are 95%, and hands are scored by AIVAT."
        )
        return poker.results(tables, scale, *small, agent)

    def trained(self, progress: Progress, game: str) -> Pluribus:
        variant = variant_of(make(game))
        if game == HOLDEM:
            abstraction, deals = ActionAbstraction(variant), self.deals
        else:
            abstraction = ActionAbstraction(variant, bets=((1.0,),), most_raises=2)
            deals = self.small_deals
        trainer = BlueprintTrainer(abstraction, self.levels, self.seed)
        return Pluribus(poker.train(progress, game, trainer, deals).blueprint(), self.effort)
