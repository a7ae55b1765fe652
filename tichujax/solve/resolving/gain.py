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
from tichujax.solve.resolving.blueprint import Blueprint
from tichujax.solve.resolving.ranges import Line, Strategy
from tichujax.solve.resolving.rollouts import Cards, Position, deal, played_out, winnings
from tichujax.solve.resolving.thinker import Thinker

_DEALS = 2**14
_STREAM = 0xA1FA8


def gains(agent: Thinker, number: int, seed: int) -> np.ndarray:
    """float[streets]: in chips, in the hand of this number. The agent takes the seats in turn."""
    variant, plain, random = (
        agent.variant,
        agent.plain,
        np.random.default_rng([_STREAM, seed, number]),
    )
    assert plain
    hero, found = number % variant.seats, np.zeros(variant.streets)
    cards = random.permutation(variant.num_cards)
    board = tuple(cards[: variant.open_cards[-1]].tolist())
    held = cards[len(board) :][: variant.hands.shape[1] * variant.seats].reshape(variant.seats, -1)
    line, ranges = Line.start(variant), np.ones((variant.seats, len(variant.hands)))
    while line.bets.street < variant.streets and line.bets.is_live(hero):
        seat, strategy = line.bets.player, plain.strategy(line)
        if seat == hero:
            usual, strategy = strategy, agent.strategy(line)
            gain = _gain(plain.blueprint, line, ranges, held, strategy, usual, random)
            found[line.bets.street] += gain
        chances = np.array([x[variant.hand_with(held[seat])] for x in strategy.values()], float)
        move = int(random.choice(list(strategy), p=chances / chances.sum()))
        ranges[seat] *= strategy[move]
        line = line.then(move, variant, board)
    return found


def _gain(
    blueprint: Blueprint,
    line: Line,
    ranges: np.ndarray,
    held: np.ndarray,
    new: Strategy,
    usual: Strategy,
    random: np.random.Generator,
) -> float:
    changes: Any = {move: new.get(move, 0) - usual.get(move, 0) for move in {*new, *usual}}
    if not any(np.any(change) for change in changes.values()):
        return 0.0
    menu, seat = blueprint.menu, line.bets.player
    live = [other for other in range(len(held)) if line.bets.is_live(other)]
    gone, levels = np.delete(held, live, 0).ravel().tolist(), blueprint.layout.levels
    hands, cards = deal(menu.variant, levels, line.board, ranges, live, _DEALS, random, gone)
    luck, gain = random.integers(2**32, size=_DEALS, dtype=np.uint32), 0.0
    for move, change in sorted(changes.items()):
        after = line.bets.after(move)
        readings = menu.readings(after)
        faced = random.choice(list(readings), _DEALS, p=list(readings.values())).astype(np.int32)
        start = Position(jax.tree.map(np.int32, after), faced)
        gain += np.mean(change[hands[:, seat]] * _won(blueprint, start, cards, luck, seat))
    return float(gain)


@jit_of_pytree
def _won(blueprint: Blueprint, start: Position, cards: Cards, luck: Any, seat: Any) -> Array:
    start = jax.tree.map(lambda x: jnp.broadcast_to(x, luck.shape), start)
    end = played_out(blueprint, start, cards, jnp.arange(len(luck)), luck)
    return winnings(end, cards.strengths, seat)
