"""What one thinking seat wins from a table of its blueprint, by AIVAT.

Here every seat's strategy is known, and the blueprint's own values serve as the expectations. The
terms for the cards and for the other seats then cancel the result. What is left is the blueprint's
value, which is 0 over all seats, and at each of the agent's decisions the gain of its strategy
over the blueprint's, averaged over the deals that fit the line. Rollouts give that without bias.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.compiling import jit_of_pytree
from tichujax.papers.poker.blueprint import Blueprint, BlueprintAgent
from tichujax.papers.poker.ranges import Line
from tichujax.papers.poker.rollouts import Cards, Position, deal, played_out, winnings
from tichujax.papers.poker.thinker import Thinker

_DEALS = 2**13
_SURE = 16  # bets. A hand with less in the pot may be left out, and the others count for more
_RARE = 0.004  # a line that is less likely is not followed ahead
_STREAM = 0xA1FA8


def gains(agent: Thinker, number: int, seed: int) -> np.ndarray:
    """float[streets]: in chips, in the hand of this number. The agent takes the seats in turn."""
    variant, plain = agent.variant, agent.plain
    assert plain
    dealer, random = (np.random.default_rng([_STREAM, seed, number, n]) for n in range(2))
    hero, cards = number % variant.seats, dealer.permutation(variant.num_cards)
    board = tuple(cards[: variant.open_cards[-1]].tolist())
    held = cards[len(board) :][: variant.hands.shape[1] * variant.seats].reshape(variant.seats, -1)
    line, ranges = Line.start(variant), np.ones((variant.seats, len(variant.hands)))
    found, counted = np.zeros(variant.streets), set[tuple[int, ...]]()
    ticket, share = random.random(), 0.0
    while line.bets.street < variant.streets and line.bets.is_live(hero):
        seat, strategy = line.bets.player, plain.strategy(line)
        if seat == hero and line.bets.street >= agent.first_street:
            share = share or min(line.bets.pot / (_SURE * variant.min_bet), 1) ** 0.5
            if ticket >= share:
                break
            strategy = agent.strategy(line)
            if line.moves not in counted:
                ahead = _Ahead(agent, plain, line, ranges, held, random, counted)
                found[line.bets.street] += np.subtract(*ahead.values(line, 1.0)).mean() / share
        chances = np.array([x[variant.hand_with(held[seat])] for x in strategy.values()], float)
        move = int(dealer.choice(list(strategy), p=chances / chances.sum()))
        ranges[seat] *= strategy[move]
        line = line.then(move, variant, board)
    return found


class _Ahead:
    """The rest of a street, over deals that fit a line at which the agent is to act.

    Its later decisions count here too, by their chances, if they need no new solving.
    """

    def __init__(
        self,
        agent: Thinker,
        plain: BlueprintAgent,
        line: Line,
        ranges: np.ndarray,
        held: np.ndarray,
        random: np.random.Generator,
        counted: set[tuple[int, ...]],
    ) -> None:
        self.agent, self.plain, self.random, self.counted = agent, plain, random, counted
        self.start, self.hero, self.street = line, line.bets.player, line.bets.street
        live = [seat for seat in range(len(held)) if line.bets.is_live(seat)]
        gone, levels = np.delete(held, live, 0).ravel().tolist(), plain.blueprint.layout.levels
        given = agent.variant, levels, line.board, ranges, live, _DEALS, random, gone
        self.hands, cards = deal(*given)
        self.cards = jax.device_put(cards)
        self.luck = random.integers(2**32, size=_DEALS, dtype=np.uint32)

    def values(self, line: Line, reach: Any) -> Any:
        """[2, deals]: the agent's chips with the decisions that are counted, and without."""
        seat = line.bets.player
        goes_on = line.bets.street == self.street and line.bets.is_live(self.hero)
        goes_on = goes_on and np.mean(reach) >= _RARE
        if goes_on and seat == self.hero and line is not self.start:
            goes_on = self.agent.has_solved(line)
        if not goes_on:
            return np.tile(self._played_out(line), (2, 1))
        strategies, total = [self.plain.strategy(line)] * 2, np.zeros((2, _DEALS))
        if seat == self.hero:
            strategies[0] = self.agent.strategy(line)
            self.counted.add(line.moves)
        for move in sorted({*strategies[0], *strategies[1]}):
            chances = np.zeros((2, _DEALS))
            for row, strategy in zip(chances, strategies, strict=True):
                row += strategy[move][self.hands[:, seat]] if move in strategy else 0
            after = line.then(move, self.agent.variant, line.board)
            total += chances * self.values(after, reach * chances.max(0)) if chances.any() else 0
        return total

    def _played_out(self, line: Line) -> Array:
        readings = self.plain.blueprint.menu.readings(line.bets)
        faced = self.random.choice(list(readings), _DEALS, p=list(readings.values()))
        start = Position(jax.tree.map(np.int32, line.bets), faced.astype(np.int32))
        return _won(self.plain.blueprint, start, self.cards, self.luck, self.hero)


@jit_of_pytree
def _won(blueprint: Blueprint, start: Position, cards: Cards, luck: Any, seat: Any) -> Array:
    start = jax.tree.map(lambda x: jnp.broadcast_to(x, luck.shape), start)
    end = played_out(blueprint, start, cards, jnp.arange(len(luck)), luck)
    return winnings(end, cards.strengths, seat)
