"""The self-improver: the sizes that an opponent bet most often, and that the blueprint lacks."""

from collections import Counter
from fractions import Fraction

import numpy as np
from jax import Array

from tichujax.agents import Agent
from tichujax.arena.duplicate import play
from tichujax.core import Env
from tichujax.papers.poker.bets import NO_MOVE
from tichujax.papers.poker.blueprint import BlueprintAgent
from tichujax.papers.poker.menu import MOST_COLUMNS, Menu
from tichujax.solve.asking import played
from tichujax.solve.chunks import for_each

_STREETS = 2  # later ones are solved anew anyway


def missing_sizes(agent: BlueprintAgent, opponent: Agent, deals: int, seed: int) -> np.ndarray:
    """float[n, 3]: a street, a first bet's share of the pot, and how often. The commonest first."""
    menu, seen = agent.blueprint.menu, Counter[tuple[int, Fraction]]()
    for games in play(agent.env, opponent, agent, deals, seed):
        hands = for_each(_moves, agent.env, games.keys, games.actions)
        for moves, is_opponent in zip(hands, games.seats, strict=True):
            bets = agent.variant.start()
            for move in moves[moves != NO_MOVE].tolist():
                counts = is_opponent[bets.player] and not bets.raises and bets.street < _STREETS
                if counts and move > 0 and move not in menu.moves(bets):
                    share = Fraction(move, bets.pot + bets.to_call).limit_denominator(10)
                    seen[bets.street, share] += 1
                bets = bets.after(move)
    return np.array([(*kind, times) for kind, times in seen.most_common()], float).reshape(-1, 3)


def with_sizes(menu: Menu, missing: np.ndarray) -> Menu:
    """As many of them as fit."""
    for street, share, _ in missing.tolist():
        wider = menu.with_bets(int(street), share)
        menu = wider if wider.columns <= MOST_COLUMNS else menu
    return menu


def _moves(env: Env, key: Array, actions: Array) -> Array:
    return played(env, env.reset(key), actions).moves.ravel()  # type: ignore[attr-defined]
