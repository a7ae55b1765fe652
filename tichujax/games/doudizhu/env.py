"""This module defines the two DouDizhu environments."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import kernel, stored
from tichujax.core import compiled, shortcut
from tichujax.core.notation import quote
from tichujax.games.base import KernelEnv, as_method, as_property, fields_and_bounds
from tichujax.games.doudizhu import actions, cards, features, rules
from tichujax.games.doudizhu.actions import PASS, Play, play_of
from tichujax.games.doudizhu.legal import MOST_LEGAL, LegalPlays, legal_plays
from tichujax.games.doudizhu.rule_agent import rule_action
from tichujax.games.doudizhu.rules import SEATS, DouDizhuDealer, DouDizhuState, Phase, has_landlord
from tichujax.games.doudizhu.spec import SPEC
from tichujax.games.doudizhu.text import DouDizhuNotation
from tichujax.support.errors import TichujaxError


@dataclass(frozen=True)
class DouDizhu(KernelEnv[DouDizhuState]):
    """One deal of DouDizhu, with the auction and the spring. It pays at its end."""

    bombs_double: bool = True  # without it, only winning counts

    id = "doudizhu"
    family = "doudizhu"
    version = 1
    spec = SPEC
    num_players = 3
    num_actions = actions.NUM_ACTIONS
    max_steps = 7 + 3 * 52  # the auction; the plays, each with two passes
    reward_scale = 4.0
    illegal_penalty = 50_000.0  # a bid of 3 with thirteen bombs costs the landlord 49,152
    phases = tuple(phase.name.lower() for phase in Phase)
    event_names = rules.EVENTS
    part_names = rules.PARTS
    role_names = ("landlord", "peasant")
    simple: ClassVar[bool] = False

    observation_fields, observation_bounds = fields_and_bounds(features.observation_fields)
    notation = as_property(DouDizhuNotation)
    dealer = as_property(DouDizhuDealer)
    policy_view = as_method(features.policy_view)
    critic_view = as_method(features.critic_view)
    events = as_method(rules.events)
    _resample = as_method(rules.resample)
    _observe = staticmethod(features.observe)

    @compiled
    def reset(self, key: Array) -> DouDizhuState:
        return rules.deal(key)

    def _move(self, state: DouDizhuState, action: Array, legal: Array) -> DouDizhuState:
        return _moved(state, action, play_of(action), stored(legal), env=self)

    @property
    def _scoring(self) -> rules.Scoring:
        return rules.Scoring(bombs=self.bombs_double, spring=not self.simple)

    def sides(self, state: DouDizhuState) -> Array:
        return jnp.where(has_landlord(state), self.roles(state), SEATS)

    def roles(self, state: DouDizhuState) -> Array:
        return jnp.where(has_landlord(state), (state.landlord != SEATS).astype(jnp.int32), -1)

    # What is legal

    @compiled
    def legal_action_mask(self, state: DouDizhuState) -> Array:
        held, shape, rank = (column[: self.num_actions] for column in actions.plays())
        return rules.is_legal(state, Play(np.ascontiguousarray(held.T), shape, rank))  # type: ignore[arg-type]

    @shortcut("legal_action_mask")
    @compiled
    def legal_set(self, state: DouDizhuState) -> LegalPlays:
        return legal_plays(state)

    @shortcut("legal_action_mask")  # type: ignore[prop-decorator]
    @property
    def max_legal_actions(self) -> int:
        return MOST_LEGAL

    @shortcut("legal_action_mask")
    def _is_legal(self, state: DouDizhuState, action: Array) -> Array:
        return rules.is_legal(state, play_of(action))

    @shortcut("legal_action_mask")
    @compiled
    def random_action(self, key: Array, state: DouDizhuState) -> Array:
        legal = self.legal_set(state)
        index = jax.random.uniform(key, dtype=jnp.float32) * legal.count
        return legal.at(jnp.minimum(index.astype(jnp.int32), legal.count - 1))

    @shortcut("legal_action_mask")
    @compiled
    def forced_action(self, state: DouDizhuState) -> Array:
        legal = self.legal_set(state)
        leads = (state.phase == Phase.PLAY) & rules.is_lead(state)
        last_card = cards.lowest(legal.hand[0])  # the solos are the first actions
        return jnp.where(legal.count == 1, jnp.where(leads, last_card, PASS), -1)

    # Search and the rule agent

    def rewind(self, state: DouDizhuState, actors: Array) -> tuple[DouDizhuState, Array]:
        hands, moves = jax.vmap(cards.together)(state.hands, state.played), (actors >= 0).sum()
        if self.simple:
            return rules.new_simple_game(hands), moves
        taken = (has_landlord(state) & (state.landlord == SEATS))[:, None] * state.kitty
        opener = jnp.where(moves > 0, actors[-moves], state.current_player)
        return rules.new_auction(jax.vmap(cards.without)(hands, taken), state.kitty, opener), moves

    @compiled
    def rule_action(self, state: DouDizhuState) -> Array:
        return rule_action(state, legal_plays(state))

    # Measures and names

    def phase_of(self, state: DouDizhuState) -> Array:
        return state.phase

    @compiled
    def score_parts(self, before: DouDizhuState, after: DouDizhuState) -> Array:
        return rules.score_parts(before, after, self._scoring)

    @cached_property
    def action_names(self) -> tuple[str, ...]:  # type: ignore[override]
        return actions.names()[: self.num_actions]

    def parse_action(self, text: str) -> int:
        """Read a move whose cards come in any order and case, with spaces, or with 10 for T."""
        known, words = actions.by_name(), " ".join(str(text).split())
        action = known.get(words, known.get(words.lower()))
        if action is not None and action < self.num_actions:
            return action
        counts = cards.counts_in(words)
        if counts is None or not counts.any():
            bids = "" if self.simple else ", 'bid 2'"
            raise TichujaxError(
                f"{quote(text)} is not a move of {self.id}: "
                f"name ranks from {cards.RANKS}, such as 33344, or say 'pass'{bids}"
            )
        name = "".join(np.repeat(list(cards.RANKS), counts))
        if name not in known:
            raise TichujaxError(f"{quote(cards.readable(name))} is no combination")
        return known[name]


@dataclass(frozen=True)
class DouDizhuSimple(DouDizhu):
    """The papers' game, in which seat 0 is the landlord for a bid of 1, and there is no spring."""

    id = "doudizhu_simple"
    num_actions = PASS + 1
    reward_scale = 2.0
    sums_seats = True
    simple = True

    @compiled
    def reset(self, key: Array) -> DouDizhuState:
        return rules.new_simple_game(cards.deal(key, cards.DECK, np.array([20, 17, 17])))

    @property
    def seatings(self) -> np.ndarray:
        return np.stack([SEATS == 0, SEATS != 0])


@kernel
def _moved(
    state: DouDizhuState, action: Array, play: Play, legal: Array, *, env: DouDizhu
) -> DouDizhuState:
    return env._uphold_contract(state, rules.apply(state, action, play, env._scoring), legal)
