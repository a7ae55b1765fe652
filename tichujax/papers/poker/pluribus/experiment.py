"""Pluribus: exactly on three-player Kuhn and Leduc, and by samples in six-player hold'em."""

from collections.abc import Callable
from dataclasses import dataclass

from tichujax.arena.report import markdown
from tichujax.core import make
from tichujax.papers.experiment import MOST, Results, Resumable
from tichujax.papers.poker import experiment as poker
from tichujax.papers.poker.menu import Menu
from tichujax.papers.poker.pluribus import style
from tichujax.papers.poker.pluribus.agent import Pluribus
from tichujax.papers.poker.training import Trainer
from tichujax.papers.poker.variant import variant_of
from tichujax.papers.progress import Progress

SMALL, HOLDEM = ("kuhn:players=3", "leduc:players=3"), "holdem:players=6"


@dataclass(frozen=True, kw_only=True)
class PluribusPaper(Resumable):
    """Train Pluribus for three-player Kuhn and Leduc and six-player hold'em, and measure it."""

    files = poker.file_names(*SMALL, HOLDEM)

    deals: int = 24_000_000
    """For hold'em's blueprint."""
    levels: int = 12
    """Steps of strength after the flop; there are four buckets for each."""
    small_deals: int = 2_000_000
    """For each small game's blueprint."""
    hands: int = 1800
    """That one searching seat plays among five of the blueprint."""
    effort: float = 1.0
    """Scales the iterations of every search."""
    histories: str | None = None
    """A PHH file with hands of the real Pluribus, to compare the play before the flop."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("deals", "small_deals", at_least=1, at_most=poker.MOST_DEALS)
        self.require("levels", at_least=2, at_most=256)
        self.require("hands", at_least=2, at_most=MOST)
        self.require("effort", at_least=0.001, at_most=999)

    def run(self, say: Callable[[str], None], progress: Progress) -> Results:
        real = None if self.histories is None else style.decisions_in(self.histories)
        agent = self.trained(progress, HOLDEM)
        small = [self.trained(progress, game) for game in SMALL]
        exact = [["NashConv in chips", "blueprint", "with search"]]
        for game, one in zip(SMALL, small, strict=True):
            both = {"blueprint": one.plain, "search": one}
            found = [poker.exact(progress, f"{game}, {how}", x) for how, x in both.items()]
            exact.append([game, *(f"{report.nash_conv:.4f}" for report in found)])
        tables = [exact, poker.against_blueprint(progress, agent, self.hands, self.seed)]
        tables += [style.compared(agent.plain, real)] if real else []
        scale = (
            f"Hold'em's blueprint has {agent.blueprint.layout.rows:,} rows, from {self.deals:,} "
            "deals. Intervals are 95%, and hands are scored by AIVAT."
        )
        return Results("\n\n".join([*map(markdown, tables), scale]), poker.saver(*small, agent))

    def trained(self, progress: Progress, game: str) -> Pluribus:
        variant = variant_of(make(game))
        if game == HOLDEM:
            menu, deals = Menu(variant, bets=((0.5, 1.0),)), self.deals
        else:
            menu, deals = Menu(variant, bets=((1.0,),), most_raises=2), self.small_deals
        trainer = Trainer(menu, self.levels, self.seed)
        agent = Pluribus(poker.train(progress, game, trainer, deals).blueprint())
        agent.effort = self.effort
        return agent
