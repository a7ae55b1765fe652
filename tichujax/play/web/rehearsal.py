"""Compiling all that a table will need, by playing a round that nobody sees."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np

from tichujax.agents.base import game_for
from tichujax.compute.compiling import jit_method
from tichujax.core import Env
from tichujax.play.lines import steps_in
from tichujax.play.live import LiveGame
from tichujax.play.opinion import opinion_of
from tichujax.play.steps import legal_actions
from tichujax.play.web.menu import Menu
from tichujax.play.web.plan import Plan
from tichujax.play.web.sitting import Sitting, out_of_turn
from tichujax.play.web.view import view_of

_MOST_MOVES = 300


class Job(NamedTuple):
    title: str
    done: Future[None]


class Rehearsals:
    """Each is held once, in a thread that no table needs for its moves."""

    def __init__(self, menu: Menu) -> None:
        self._menu, self._thread = menu, ThreadPoolExecutor(1)
        self._held: dict[tuple[Any, ...], Future[None]] = {}

    def before(self, plan: Plan) -> list[Job]:
        agents = dict.fromkeys(place.agent for place in plan.places if place.agent)
        jobs = [Job("Compiling the rules", self._once(_rules, plan.game))]
        jobs += [Job(f"Compiling the {x} agent", self._once(_agent, plan.game, x)) for x in agents]
        if plan.is_solitary and self._menu.has_coach(plan.game):
            jobs.append(Job("Compiling the hints", self._once(_hints, plan.game)))
        return jobs

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _once(self, rehearse: Callable[..., None], *names: str) -> Future[None]:
        if (key := (rehearse, *names)) not in self._held:
            self._held[key] = self._thread.submit(rehearse, self._menu, *names)
        return self._held[key]


def first_state(env: Env, bits: int) -> object:
    """From 64 random bits: a seed of 32 could be found from one's own hand."""
    return jax.device_get(_reset(env, np.array(divmod(bits, 2**32), np.uint32)))


@jit_method
def _reset(env: Env, words: np.ndarray) -> object:
    return env.reset(jax.random.wrap_key_data(jax.numpy.asarray(words), impl="threefry2x32"))


def _game(env: Env) -> LiveGame:
    return LiveGame(env, [None] * env.num_players, 0, past=(first_state(env, 0), []))


def _rules(menu: Menu, game: str) -> None:
    sitting = Sitting(_game(env := menu.games[game]), [])
    for _ in range(_MOST_MOVES):
        state = sitting.game.state
        choices = view_of(sitting, seat := int(state.current_player))["choices"]
        if sitting.round.over:
            sitting.sheet.parts(sitting.round)
            break
        if choices and (amount := choices["amount"]):
            steps_in(f"{amount['words']} {amount['least']}", sitting.dialogue, state)
        if sitting.window:
            sitting.go_on()
        else:
            sitting.play(seat, f"#{len(legal_actions(env, state))}")
    sitting.game.record([], {})


def _agent(menu: Menu, game: str, name: str) -> None:
    agent, live = menu.agent(game, name), _game(menu.games[game])
    live.choice_of(agent)
    live.choice_of(out_of_turn(agent))


def _hints(menu: Menu, game: str) -> None:
    env = game_for(adviser := menu.adviser(game), menu.games[game])
    opinion_of(adviser, env, _game(menu.games[game]).state_in(env))
