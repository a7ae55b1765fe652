"""This module defines the hold'em environment."""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.core import Env, arguments, compiled
from tichujax.core.spec import GameSpec
from tichujax.games.base import as_method, as_property, fields_and_bounds, require_integer
from tichujax.games.holdem import actions, betting, cards, features
from tichujax.games.holdem.betting import BIG_BLIND, MOST_PLAYERS, SMALL_BLIND, Stakes
from tichujax.games.holdem.rule_agent import AlwaysFold, rule_action
from tichujax.games.holdem.state import HoldemState, apply_move, new_hand, resample
from tichujax.games.holdem.text import HoldemNotation
from tichujax.support.errors import TichujaxError


@dataclass(frozen=True)
class Holdem(Env[HoldemState]):
    """One hand of no-limit hold'em, which pays the chips won. The last seat has the button."""

    players: int = 2
    stack: int = 0  # each seat's chips; 0 means 20,000 with two players, and 10,000 with more

    id = "holdem"
    version = 1
    spec = GameSpec(
        title="Hold'em",
        variants={f"holdem:players={n}": f"{n} players" for n in range(2, 7)},
        agents={"always-fold": AlwaysFold},
        unlisted_agents=("always-fold",),
    )
    action_names = actions.NAMES
    num_actions = actions.NUM_ACTIONS
    reward_scale = 2000.0
    decimals = 1  # a thousandth of the big blind
    phases = cards.STREETS
    event_names = features.EVENTS

    observation_fields, observation_bounds = fields_and_bounds(features.observation_fields)
    notation = as_property(HoldemNotation)
    policy_view = as_method(features.policy_view)
    critic_view = as_method(features.critic_view)
    rule_action = as_method(rule_action)
    events = as_method(features.events)
    _resample = as_method(resample)
    _observe = staticmethod(features.observe)

    def __post_init__(self) -> None:
        require_integer(self, "players", 2, MOST_PLAYERS)
        deepest = betting.deepest_stack(self.players)
        require_integer(self, "stack", 0 if self.stack == 0 else BIG_BLIND + 1, deepest)

    @property
    def num_players(self) -> int:
        return self.players

    @property
    def family(self) -> str:
        return self.id if self.players == 2 else f"{self.id}_{self.players}"

    @property
    def starting_stack(self) -> int:
        return self.stack or (20_000 if self.players == 2 else 10_000)

    @property
    def max_steps(self) -> int:
        """The most steps with the listed actions, whose raises add a third of the pot or more."""
        growth = self.players * self.starting_stack / (SMALL_BLIND + BIG_BLIND)
        raises = math.ceil(math.log(growth, 4 / 3)) + self.players
        return len(cards.STREETS) * self.players + raises * (self.players - 1)

    @property
    def illegal_penalty(self) -> float:
        return 2.0 * self.starting_stack

    @compiled
    def reset(self, key: Array) -> HoldemState:
        dealt = cards.draw(key, jnp.zeros(cards.NUM_CARDS, bool), 2 * self.players + 5)
        return self.start(dealt[:-5].reshape(-1, 2), dealt[-5:])

    def start(
        self, hands: ArrayLike, board: ArrayLike, stacks: ArrayLike | None = None
    ) -> HoldemState:
        """Start a hand with these cards, int[seats, 2] and int[5], and these stacks, int[seats]."""
        stacks = np.full(self.players, self.starting_stack) if stacks is None else stacks
        hands = _checked_integers("hands", hands, (self.players, 2), range(cards.NUM_CARDS))
        board = _checked_integers("board", board, (5,), range(cards.NUM_CARDS))
        if isinstance(hands, np.ndarray) and isinstance(board, np.ndarray):
            cards.check_distinct([*hands.flat, *board])
        deepest = betting.deepest_stack(self.players)
        stacks = _checked_integers("stacks", stacks, (self.players,), range(1, deepest + 1))
        return self._started(hands, board, stacks)

    @compiled
    def _started(self, hands: ArrayLike, board: ArrayLike, stacks: ArrayLike) -> HoldemState:
        blinds = jnp.asarray(betting.standard_blinds(self.players))
        hands, board, stacks = map(jnp.asarray, (hands, board, stacks))
        stakes = Stakes(stacks, blinds, 0 * blinds, jnp.int32(BIG_BLIND))
        return new_hand(hands, board, stakes, jnp.zeros(self.players, jnp.int32))

    def _step(self, state: HoldemState, action: Array) -> HoldemState:
        return apply_move(state, action == actions.FOLD, actions.totals(state.betting)[action])

    def raise_to(self, state: HoldemState, total: ArrayLike) -> HoldemState:
        """Bet or raise to any total for the street. A total outside `raise_range` is illegal."""
        return self._raised(state, arguments.narrowed(total))

    @compiled
    def _raised(self, state: HoldemState, total: ArrayLike) -> HoldemState:
        total, (least, most) = arguments.one_action(total), self.raise_range(state)
        after = apply_move(state, jnp.bool_(False), total)
        return self._uphold_contract(state, after, (total > 0) & (least <= total) & (total <= most))

    @compiled
    def raise_range(self, state: HoldemState) -> tuple[Array, Array]:
        """Return the least and the greatest total that `raise_to` takes, or two zeros for none."""
        return betting.raise_range(state.betting)

    @compiled
    def raise_totals(self, state: HoldemState) -> Array:
        """Return the total to which each legal raise goes, and 0 for every other action."""
        return actions.totals(state.betting)

    @compiled
    def legal_action_mask(self, state: HoldemState) -> Array:
        return actions.legal(state.betting)

    def resample(self, key: Array, state: HoldemState, seat: ArrayLike) -> HoldemState:
        return self._resample(key, state, self._checked_seat(seat))

    def phase_of(self, state: HoldemState) -> Array:
        return state.betting.street


def _checked_integers(
    name: str, values: ArrayLike, shape: tuple[int, ...], allowed: range
) -> Array | np.ndarray:
    """Check an array's shape and range, and return it as int32. A tracer's range is not checked."""
    traced = any(isinstance(x, jax.core.Tracer) for x in jax.tree.leaves(values))
    try:
        array = jnp.asarray(values) if traced else np.asarray(values)
        fits = array.shape == shape and array.dtype.kind in "iu"
    except (ValueError, TypeError):  # rows of unequal lengths
        fits = False
    if not fits or not (traced or allowed[0] <= array.min() <= array.max() <= allowed[-1]):
        raise TichujaxError(
            f"{name} must be int{list(shape)}, each from {allowed[0]} to {allowed[-1]:,}"
        )
    return array.astype(np.int32)
