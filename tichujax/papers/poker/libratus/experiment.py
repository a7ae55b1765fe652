"""Train and self-improve Libratus, and measure it exactly on no-limit Leduc and in hold'em play."""

from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np

from tichujax.agents import Agent, load_agent
from tichujax.arena.duplicate import play
from tichujax.core import make
from tichujax.games.holdem.cards import STREETS
from tichujax.games.holdem.state import NO_MOVE
from tichujax.papers.experiment import MOST, Results, Resumable
from tichujax.papers.poker import experiment as poker
from tichujax.papers.poker.abstraction import MOST_COLUMNS, ActionAbstraction
from tichujax.papers.poker.blueprint import Blueprint, BlueprintAgent
from tichujax.papers.poker.lbr import LocalBestResponse
from tichujax.papers.poker.libratus.agent import Libratus
from tichujax.papers.poker.training import BlueprintTrainer
from tichujax.papers.poker.variant import variant_of
from tichujax.papers.progress import Progress
from tichujax.solve.building import for_each
from tichujax.solve.response import replayed

WIDER = "nolimit_leduc:sizes=0.5+1"

_OBSERVED = 500  # deals against the opponent, for the self-improver
_ADDED = 2  # how many bet sizes the self-improver adds
_STREETS = 2  # it looks only at the first streets, since later ones are solved in play
# Leduc's blueprints: their levels, and what part of the deals each gets. The last one is kept.
_LEDUC = ("pairs only", 1, 100), ("pairs only", 1, 4), ("every rank", 2, 1)


@dataclass(frozen=True, kw_only=True)
class LibratusPaper(Resumable):
    """Train Libratus for no-limit Leduc and for heads-up hold'em, and measure each of its parts."""

    files = poker.file_names("nolimit_leduc", "holdem")

    deals: int = 12_000_000
    """How many deals train hold'em's blueprint. The self-improver adds half as many."""
    levels: int = 16
    """How many levels of hand strength the card abstraction has, with four buckets each."""
    opponent: str = "rule"
    """The hold'em agent whose bets the self-improver learns from."""
    leduc_deals: int = 4_000_000
    """How many deals train Leduc's blueprint. Two coarser ones are measured too."""
    hands: int = 1500
    """How many hands of hold'em it plays against its blueprint."""
    lbr_hands: int = 96
    """How many hands a local best response plays against it, and against its blueprint."""
    effort: float = 1.0
    """The factor by which the iterations of every subgame are scaled."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("deals", "leduc_deals", at_least=100, at_most=poker.MOST_DEALS)
        self.require("levels", at_least=1, at_most=256)
        self.require("hands", "lbr_hands", at_least=2, at_most=MOST)
        self.require("effort", at_least=0.001, at_most=999)

    def run(self, progress: Progress) -> Results:
        agent, added = self.trained(progress)
        small, exact = self._leduc(progress)
        local = [[f"local best response, {self.lbr_hands:,} hands", "wins, in mbb a hand"]]
        won = {}
        agents = {"from the blueprint": agent.blueprint_agent, "with solving": agent}
        for name, other in agents.items():
            play = partial(LocalBestResponse(agent.env, other, street=2).winnings, seed=self.seed)
            won[name] = poker.play_hands(progress, f"response {name}", self.lbr_hands, play)
            local.append([name, poker.in_mbb(won[name])])
        local.append(["the difference", poker.in_mbb(-np.subtract(*won.values()))])
        tables = exact, poker.against_blueprint(progress, agent, self.hands, self.seed), local
        rows = agent.blueprint.layout.rows
        scale = (
            f"Hold'em's blueprint has {rows:,} rows, from {self.deals * 3 // 2:,} deals. "
            f"The self-improver added {added}. Intervals are 95%, and hands are scored by AIVAT."
        )
        return poker.results(tables, scale, small, agent)

    def trained(self, progress: Progress) -> tuple[Libratus, str]:
        """Train the hold'em agent, and return it with the sizes that the self-improver added."""
        env = make("holdem")
        opponent = load_agent(self.opponent, env)
        trainer = BlueprintTrainer(ActionAbstraction(variant_of(env)), self.levels, self.seed)
        poker.train(progress, "hold'em's blueprint", trainer, self.deals)
        trainer, sizes = self._improved(progress, "hold'em", trainer, opponent, self.deals // 2)
        added = [f"{share:.3g} pot on the {STREETS[int(street)]}" for street, share, _ in sizes]
        return Libratus(trainer.blueprint(), self.effort), " and ".join(added) or "nothing"

    def _leduc(self, progress: Progress) -> tuple[Libratus, list[list[str]]]:
        def row(name: str, blueprint: Blueprint) -> list[str]:
            agent = Libratus(blueprint, self.effort)
            agents = {"blueprint": agent.blueprint_agent, "solving": agent}
            found = [poker.exact_report(progress, f"{name}, {how}", x) for how, x in agents.items()]
            return [name, *(f"{report.exploitability:.2f}" for report in found)]

        abstraction = ActionAbstraction(variant_of(make("nolimit_leduc")), ((1.0,),))
        table, deals = [["no-limit Leduc, exploitability in chips", "blueprint", "with solving"]], 0
        for name, levels, share in _LEDUC:
            deals = self.leduc_deals // share
            trainer = BlueprintTrainer(abstraction, levels, self.seed)
            name = f"{name}, {deals:,} deals"
            table.append(row(name, poker.train(progress, name, trainer, deals).blueprint()))
        small, wider = Libratus(trainer.blueprint(), self.effort), variant_of(make(WIDER))
        trainer.layout = replace(trainer.layout, abstraction=replace(abstraction, variant=wider))
        table.append(row("against bets of half the pot too", trainer.blueprint()))
        better, _ = self._improved(progress, "Leduc", trainer, load_agent("rule", wider.env), deals)
        report = poker.exact_report(progress, "Leduc, improved", BlueprintAgent(better.blueprint()))
        return small, [*table, ["after the self-improver", f"{report.exploitability:.2f}", ""]]

    def _improved(
        self, progress: Progress, game: str, trainer: BlueprintTrainer, opponent: Agent, deals: int
    ) -> tuple[BlueprintTrainer, np.ndarray]:
        watch = partial(missing_sizes, BlueprintAgent(trainer.blueprint()), opponent, _OBSERVED)
        sizes = progress.once(f"{game}'s missing sizes", np.zeros(0), partial(watch, self.seed))
        wider = trainer.widened(with_sizes(trainer.layout.abstraction, sizes[:_ADDED]))
        return poker.train(progress, f"{game}'s self-improver", wider, deals), sizes[:_ADDED]


def missing_sizes(agent: BlueprintAgent, opponent: Agent, deals: int, seed: int) -> np.ndarray:
    """Return the opponent's first bets that the blueprint lacks, with the commonest first.

    Each row holds a street, a share of the pot, and how often that bet was made.
    """
    abstraction, seen = agent.blueprint.abstraction, Counter[tuple[int, Fraction]]()
    for games in play(agent.env, opponent, agent, deals, seed):
        hands = for_each(replayed, agent.env, games.keys, games.actions).moves
        for moves, is_opponent in zip(hands, games.seats, strict=True):
            bets = agent.variant.start()
            for move in moves[moves != NO_MOVE].tolist():
                counts = is_opponent[bets.player] and not bets.raises and bets.street < _STREETS
                if counts and move > 0 and move not in abstraction.moves(bets):
                    share = Fraction(move, bets.pot + bets.to_call).limit_denominator(10)
                    seen[bets.street, share] += 1
                bets = bets.after(move)
    return np.array([(*kind, times) for kind, times in seen.most_common()], float).reshape(-1, 3)


def with_sizes(abstraction: ActionAbstraction, missing: np.ndarray) -> ActionAbstraction:
    """Add as many of the missing sizes to an abstraction as its columns allow."""
    for street, share, _ in missing.tolist():
        wider = abstraction.with_bets(int(street), share)
        abstraction = wider if wider.columns <= MOST_COLUMNS else abstraction
    return abstraction
