"""This module defines the two Doppelkopf environments."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from tichujax.compute.kernel import kernel, stored
from tichujax.core import compiled
from tichujax.core.spec import BenchmarkProtocol, GameSpec
from tichujax.games.base import as_method, as_property, fields_and_bounds
from tichujax.games.doppelkopf import cards, features, rules
from tichujax.games.doppelkopf.resample import DoppelkopfDealer, resample
from tichujax.games.doppelkopf.rule_agent import rule_action
from tichujax.games.doppelkopf.rules import KONTRA, RE, DoppelkopfState, Phase
from tichujax.games.doppelkopf.text import DoppelkopfNotation
from tichujax.games.tricks.env import TrickEnv


@dataclass(frozen=True)
class Doppelkopf(TrickEnv[DoppelkopfState]):
    """One deal under tournament rules. It pays only at its end, so no reward reveals a side."""

    id = "doppelkopf"
    family = "doppelkopf"
    version = 1
    spec = GameSpec(
        title="Doppelkopf",
        variants={"doppelkopf": "Full rules", "doppelkopf_simple": "Simpler rules"},
        network="sided",
        tactics=features.tactics,
        seat_features=features.seat_views,
        pretrained=Path(__file__).with_name("pretrained"),
        protocols={
            "doppelkopf": BenchmarkProtocol("doppelkopf-v1", ("random", "rule", "pretrained-v1"))
        },
        peer="oh_hell",
    )
    num_players = 4
    deck = cards.DECK
    action_names = cards.ACTION_NAMES
    num_actions = cards.NUM_ACTIONS
    action_structure = features.structure()
    max_steps = 4 + 48 + 2 * 5  # contracts, cards, calls
    reward_scale = 4.0
    illegal_penalty = 100.0  # the worst legal deal costs a soloist 63
    phases = tuple(phase.name.lower() for phase in Phase)
    event_names = rules.EVENTS
    part_names = rules.PARTS
    simple: ClassVar[bool] = False

    observation_fields, observation_bounds = fields_and_bounds(features.observation_fields)
    notation = as_property(DoppelkopfNotation)
    dealer = as_property(DoppelkopfDealer)
    policy_view = as_method(features.policy_view)
    critic_view = as_method(features.critic_view)
    move_view = as_method(features.move_view)
    score_parts = as_method(rules.score_parts)
    events = as_method(rules.events)
    _resample = as_method(resample)
    _observe = staticmethod(features.observe)
    _legal_actions = staticmethod(rules.legal_actions)

    @compiled
    def reset(self, key: Array) -> DoppelkopfState:
        hands = rules.deal_without_wedding(key) if self.simple else rules.deal(key)
        return rules.new_deal(hands, self.simple)

    def rewind(self, state: DoppelkopfState, actors: Array) -> tuple[DoppelkopfState, Array]:
        hands = cards.DECK.together(state.hands, state.played)
        return rules.new_deal(hands, self.simple), (actors >= 0).sum()

    def sides(self, state: DoppelkopfState) -> Array:
        return jnp.where(rules.is_re(state), RE, KONTRA).astype(jnp.int32)

    @compiled
    def rule_action(self, state: DoppelkopfState) -> Array:
        return rule_action(state, self.legal_action_mask(state))

    @compiled
    def wager_outcome(self, state: DoppelkopfState) -> tuple[Array, Array]:
        wins = rules.winners(state)
        return state.terminated, jnp.where(rules.is_re(state), wins[RE], wins[KONTRA])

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
