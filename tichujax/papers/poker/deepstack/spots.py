"""The exact exploitability of a turn that was solved without looking into the river.

Each river is then re-solved as in play: safely, from the values that the network had given it.
"""

import time
from typing import Any

import jax
import numpy as np

from tichujax.core import make
from tichujax.games.holdem.cards import HANDS
from tichujax.papers.poker.deepstack.agent import DOUBT
from tichujax.papers.poker.deepstack.network import LastStreet, Network
from tichujax.papers.poker.gadget import Gadget, resolve
from tichujax.papers.poker.variant import variant_of
from tichujax.solve.spots import Spot, building
from tichujax.solve.spots.spot import facing, unblocked
from tichujax.solve.spots.walk import PLANS, on_river


def measured(network: Network, spot: Spot, iterations: int) -> tuple[float, float]:
    """In pots; and the CPU-seconds that the turn took, without compiling."""
    horizon = LastStreet.of(network, variant_of(make("holdem")), spot.board)
    trees, hands = building.trees_of(spot, True), building.hands_of(spot, False)
    whole = building.game_of(spot, trees, hands, None)
    turn = building.game_of(spot, trees[:1], np.arange(len(HANDS)), horizon)
    turn = jax.device_put(turn._replace(by_river=horizon.room(len(turn.rounds[0].pots))))
    ranges, wins = spot.ranges[:, None].astype(np.float32), []

    for hero, rival in ((0, 1), (1, 0)):
        started, unsafe = time.process_time(), Gadget(rival, 0 * ranges[0], 0 * ranges[0], 0.0)
        sums, values = resolve(turn, building.no_sums(turn), ranges, unsafe, iterations, 0)
        (first,), told = jax.device_get((sums, values.by_river))
        seconds, plans = time.process_time() - started, first[0, PLANS]
        ends = np.stack(
            [plans[n, whole.rounds[0].sides.ends[n]] / plans[n, 0].sum() for n in (0, 1)]
        )

        rivers = []
        for number, card in enumerate(spot.rivers):
            arriving, pots = ends * unblocked([card]), whole.rounds[0].pots
            promised = horizon.after((*spot.board, card), told[number], pots, arriving[hero])
            totals = arriving.sum(-1, keepdims=True).clip(1e-30)
            anyone = np.broadcast_to(spot.ranges[rival] * unblocked([card]), promised.shape)
            gadget = Gadget(rival, _of(promised / totals[hero], hands), _of(anyone, hands), DOUBT)
            river = on_river(whole, number)[0]
            start = building.no_sums(river), _of(arriving / totals, hands)
            rivers.append(resolve(river, *start, gadget, 2 * iterations, 0)[0][0][0])

        sums, own = (first[..., hands], np.stack(rivers)), ranges[..., hands]
        best = resolve(whole, sums, own, Gadget(rival, 0 * own[0], 0 * own[0], 0.0), 0, 1)[1]
        wins.append(float(best.roots[0] @ own[rival, 0]))
    return sum(wins) / 2 / float(spot.ranges[0] @ facing(spot.ranges[1])), seconds


def _of(array: Any, hands: np.ndarray) -> np.ndarray:
    return np.asarray(array[..., hands], np.float32)
