"""This module defines the two Doppelkopf environments."""

from dataclasses import dataclass
from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from tichujax.compute.kernel import kernel, stored
from tichujax.core import compiled, shortcut
from tichujax.core.actions import ActionStructure
from tichujax.core.env import Bounds
from tichujax.games.base import as_method
from tichujax.games.doppelkopf import cards, features, rules, scoring
from tichujax.games.doppelkopf import state as states
from tichujax.games.doppelkopf.rule_agent import rule_action
from tichujax.games.doppelkopf.spec import SPEC
from tichujax.games.doppelkopf.state import KONTRA, RE, DoppelkopfDealer, DoppelkopfState, Phase
from tichujax.games.doppelkopf.text import DoppelkopfNotation
from tichujax.games.tricks.env import TrickEnv


@dataclass(frozen=True)
class Doppelkopf(TrickEnv[DoppelkopfState]):
    """One deal under tournament rules. It pays only at its end, so no reward reveals a side."""

    id = "doppelkopf"
    family = "doppelkopf"
    version = 1
    spec = SPEC
    num_players = 4
    deck = cards.DECK
    action_names = cards.ACTION_NAMES
    num_actions = cards.NUM_ACTIONS
    max_steps = 4 + 48 + 2 * 5  # contracts, cards, calls
    reward_scale = 4.0
    illegal_penalty = 100.0  # the worst legal deal costs a soloist 63
    phases = tuple(phase.name.lower() for phase in Phase)
    event_names = rules.EVENTS
    part_names = scoring.PARTS
    simple: ClassVar[bool] = False

    policy_view = as_method(features.policy_view)
    critic_view = as_method(features.critic_view)
    move_view = as_method(features.move_view)
    score_parts = as_method(scoring.score_parts)
    events = as_method(rules.events)
    _resample = as_method(states.resample)
    _observe = staticmethod(features.observe)
    _legal_actions = staticmethod(rules.legal_actions)

    @compiled
    def reset(self, key: Array) -> DoppelkopfState:
        hands = states.deal_without_wedding(key) if self.simple else states.deal(key)
        return states.new_deal(hands, self.simple)

    @property
    def observation_fields(self) -> dict[str, tuple[int, ...]]:
        return dict(features.OBSERVATION_FIELDS)

    @shortcut("observe", "_observe")  # type: ignore[prop-decorator]
    @property
    def observation_bounds(self) -> Bounds:
        return dict(features.OBSERVATION_BOUNDS)

    def rewind(self, state: DoppelkopfState, actors: Array) -> tuple[DoppelkopfState, Array]:
        hands = cards.DECK.together(state.hands, state.played)
        return states.new_deal(hands, self.simple), (actors >= 0).sum()

    def sides(self, state: DoppelkopfState) -> Array:
        return jnp.where(states.is_re(state), RE, KONTRA).astype(jnp.int32)

    @compiled
    def rule_action(self, state: DoppelkopfState) -> Array:
        return rule_action(state, self.legal_action_mask(state))

    @property
    def action_structure(self) -> ActionStructure:
        return features.structure()

    @compiled
    def wager_outcome(self, state: DoppelkopfState) -> tuple[Array, Array]:
        wins = scoring.winners(state)
        return state.terminated, jnp.where(states.is_re(state), wins[RE], wins[KONTRA])

    @property
    def dealer(self) -> DoppelkopfDealer:
        return DoppelkopfDealer(self)

    @property
    def notation(self) -> DoppelkopfNotation:
        return DoppelkopfNotation(self)

    def _move(self, state: DoppelkopfState, action: Array, legal: Array) -> DoppelkopfState:
        taking = stored(cards.taking(state.top, state.contract))
        env = Doppelkopf() if type(self) is DoppelkopfSimple else self  # one trace for both
        return _moved(state, action, stored(legal), taking, env=env)


@dataclass(frozen=True)
class DoppelkopfSimple(Doppelkopf):
    """One deal under Templeton's rules: no solos or weddings, and calls only show the side."""

    id = "doppelkopf_simple"
    simple = True


@kernel
def _moved(
    state: DoppelkopfState, action: Array, legal: Array, taking: cards.Kinds, *, env: Doppelkopf
) -> DoppelkopfState:
    return env._uphold_contract(state, rules.apply(state, action, taking), legal)
