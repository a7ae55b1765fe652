"""This module defines the Wizard environment."""

from dataclasses import dataclass
from pathlib import Path

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.compute.kernel import kernel, stored
from tichujax.compute.ops import rarely, select
from tichujax.core import compiled
from tichujax.core.env import with_the_rest
from tichujax.core.spec import BenchmarkProtocol, GameSpec
from tichujax.games import bits
from tichujax.games.base import as_method, as_property, fields_and_bounds, require_integer
from tichujax.games.tricks.env import TrickEnv
from tichujax.games.wizard import cards, features, rules
from tichujax.games.wizard.cards import DECK
from tichujax.games.wizard.rule_agent import rule_action
from tichujax.games.wizard.rules import NO_BID, Deal, Phase, WizardDealer, WizardState
from tichujax.games.wizard.text import WizardNotation


@dataclass(frozen=True)
class Wizard(TrickEnv[WizardState]):
    """A game of Wizard. Each round pays every seat its own points as it ends."""

    players: int = 4
    round: int = 0  # the only round to play, from 1, or 0 for the whole game

    id = "wizard"
    version = 1
    spec = GameSpec(
        title="Wizard",
        variants={
            "wizard": "Whole game",
            "wizard:round=7": "Rounds of 7 cards",
            **{f"wizard:players={n}": f"{n} players" for n in (3, 5, 6)},
        },
        seat_features=features.seat_views,
        pretrained=Path(__file__).with_name("pretrained"),
        protocols={
            "wizard": BenchmarkProtocol("wizard-v1", ("random", "rule", "pretrained-v1"), deals=512)
        },
        peer="oh_hell",
    )
    deck = DECK
    action_names = cards.ACTION_NAMES
    num_actions = cards.NUM_ACTIONS
    action_structure = features.structure()
    reward_scale = 30.0
    phases = tuple(phase.name.lower() for phase in Phase)
    event_names = rules.EVENTS
    part_names = ("missed_bid", "exact_bid", "tricks")

    observation_fields, observation_bounds = fields_and_bounds(features.observation_fields)
    notation = as_property(WizardNotation)
    dealer = as_property(WizardDealer)
    policy_view = as_method(features.policy_view)
    critic_view = as_method(features.critic_view)
    move_view = as_method(features.move_view)
    standing_view = as_method(features.standing_view)
    _resample = as_method(rules.resample)
    _observe = staticmethod(features.observe)
    _legal_actions = staticmethod(rules.legal_actions)

    def __post_init__(self) -> None:
        require_integer(self, "players", 3, 6)
        require_integer(self, "round", 0, 60 // self.players, f" with {self.players} players")

    @property
    def num_players(self) -> int:
        return self.players

    @property
    def family(self) -> str:
        return self.id if self.players == 4 else f"{self.id}_{self.players}"

    @property
    def rounds(self) -> range:
        """The rounds of an episode, each numbered by the cards that a seat is dealt."""
        return range(self.round or 1, (self.round or 60 // self.players) + 1)

    @property
    def max_steps(self) -> int:
        return sum(1 + self.players * (1 + number) for number in self.rounds)

    @property
    def illegal_penalty(self) -> float:
        # A round gains at most 20 and 10 a card, and loses at most 10 a card.
        return float(sum(20 + 20 * number for number in self.rounds))

    @compiled
    def reset(self, key: Array) -> WizardState:
        first = rules.deal(key, self.players, self.rounds[0])
        first = first._replace(key=jnp.zeros_like(first.key)) if self.round else first
        return rules.new_round(first)

    def rewind(self, state: WizardState, actors: Array) -> tuple[WizardState, Array]:
        hands = DECK.together(state.hands, state.played)
        first = rules.new_round(Deal(hands, state.turned, state.key))
        named_trump = (first.phase == Phase.TRUMP) & (state.phase != Phase.TRUMP)
        moves = named_trump + (state.bids != NO_BID).sum() + bits.size(state.played).sum()
        return first.replace(standing=state.standing, rounds_done=state.rounds_done), moves

    @compiled
    def rule_action(self, state: WizardState) -> Array:
        return rule_action(state, self.legal_action_mask(state))

    @compiled
    def events(self, before: WizardState, action: Array, after: WizardState) -> Array:
        return rules.events(before, action)

    @compiled
    def score_parts(self, before: WizardState, after: WizardState) -> Array:
        exact = (after.rewards > 0) & ~after.illegal
        tricks = jnp.where(exact, after.rewards - rules.EXACT_BID, 0)
        return with_the_rest(after.rewards, exact * rules.EXACT_BID, tricks)

    @property
    def has_rounds(self) -> bool:
        return not self.round

    def rounds_played(self, state: WizardState) -> Array:
        return state.rounds_done.astype(jnp.int32)

    def _move(self, state: WizardState, action: Array, legal: Array) -> WizardState:
        return _moved(state, action, stored(legal), self._next_deal(state), env=self)

    def _next_deal(self, state: WizardState) -> Deal | None:
        """Deal the next round. This is computed only at a round's last card, where it is needed."""
        if self.round:
            return None

        def make(seed: tuple[Array, Array]) -> Deal:
            key = jax.random.wrap_key_data(seed[0], impl="threefry2x32")
            return rules.deal(key, self.players, seed[1] + 1)

        unused = Deal(state.hands, state.turned, state.key)
        return rarely(bits.size(state.hands).sum() == 1, make, (state.key, state.round), unused)


@kernel
def _moved(
    state: WizardState, action: Array, legal: Array, following: Deal | None, *, env: Wizard
) -> WizardState:
    moved = rules.apply(state, action)
    if following is not None:
        goes_on = moved.terminated & (state.round < env.rounds[-1])
        moved = select(goes_on, rules.next_round(moved, following), moved)
    return env._uphold_contract(state, moved, legal)
