"""A batch of games in the engine, reported in the referee's terms: names and lists."""

from functools import cache, lru_cache, partial
from typing import NamedTuple

import jax
import numpy as np

import tichujax
from tichujax.games.tichu import card_names, parse_cards


class Report(NamedTuple):
    """What the engine says of one game after a step."""

    moved: frozenset[str]  # the cards that the step gave or played
    rewards: list[float]
    terminated: bool
    illegal: bool
    seat: int
    legal: set[str]
    rule_action: str
    hands: list[frozenset[str]]
    face_down: list[frozenset[str]]


class Engine:
    """Games that start from `deals`: a list of cards for each seat, in the order dealt."""

    def __init__(self, game_id, deals, first=8):
        self.env = env = tichujax.make(game_id)
        self.names, self.ids = _action_names(env)
        hands = np.array([[parse_cards(hand) for hand in deal] for deal in deals])
        first_eight = np.array([[parse_cards(hand[:first]) for hand in deal] for deal in deals])
        self.states = _reset(env, hands, first_eight)
        self.moved = np.zeros((len(deals), 2), np.uint32)

    def step(self, actions):
        """Take `{game: action name}`. The games left out must be over."""
        ids = np.zeros(len(self.moved), np.int32)
        ids[list(actions)] = [self.ids[name] for name in actions.values()]
        self.states, self.moved = _step(self.env, self.states, ids)

    def reports(self, games):
        states = self.states
        masks, rule_actions = map(np.asarray, _decisions(self.env, states))
        fields = [self.moved, states.rewards, states.terminated, states.illegal]
        fields += [states.current_player, rule_actions, states.hands, states.face_down]
        rows = zip(games, *(np.asarray(field)[games].tolist() for field in fields), strict=True)
        return [
            Report(
                _cards(*moved),
                rewards,
                terminated,
                illegal,
                seat,
                {self.names[action] for action in masks[game].nonzero()[0].tolist()},
                self.names[ruled],
                [_cards(*hand) for hand in hands],
                [_cards(*pile) for pile in face_down],
            )
            for game, moved, rewards, terminated, illegal, seat, ruled, hands, face_down in rows
        ]


@cache
def _action_names(env):
    names = [env.action_name(action) for action in range(env.num_actions)]
    ids = {name: action for action, name in enumerate(names)}
    assert len(ids) == len(names), "two actions share a name"
    return names, ids


@lru_cache(maxsize=8192)
def _cards(*words):
    return frozenset(card_names(words))


@partial(jax.jit, static_argnums=0)
def _reset(env, hands, first_eight):
    return jax.vmap(env.reset_from)(hands, first_eight)


@partial(jax.jit, static_argnums=0)
def _step(env, states, actions):
    return jax.vmap(env.step)(states, actions), jax.vmap(env.cards_of)(states, actions)


@partial(jax.jit, static_argnums=0)
def _decisions(env, states):
    rule_agent = partial(tichujax.load_agent("rule", env).act, jax.random.key(0))
    return jax.vmap(env.legal_action_mask)(states), jax.vmap(rule_agent)(states)
