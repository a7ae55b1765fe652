"""The three Tichu environments are defined here, on top of `rules`, `legal` and `observation`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute import masks
from tichujax.compute.compiling import with_jax_defaults
from tichujax.compute.kernel import kernel, stored
from tichujax.compute.ops import rarely, select
from tichujax.core import arguments, compiled, shortcut
from tichujax.core.actions import ActionStructure
from tichujax.core.env import OMIT_IF_DEFAULT, Bounds
from tichujax.core.state import HIDDEN
from tichujax.games.base import KernelEnv, as_method, require_integer
from tichujax.games.tichu import action_sets, actions, cards, observation, rules, scoring
from tichujax.games.tichu.action_sets import ActionSet
from tichujax.games.tichu.actions import Facts, facts
from tichujax.games.tichu.cards import MAHJONG, Cards
from tichujax.games.tichu.dialogue import TichuDialogue
from tichujax.games.tichu.features import basic, moves, tactical
from tichujax.games.tichu.host_cards import as_int, readings
from tichujax.games.tichu.legal import HouseRules, allowed, legal_actions, may_call_tichu
from tichujax.games.tichu.notation import TichuNotation
from tichujax.games.tichu.resample import TichuDealer, resample
from tichujax.games.tichu.rule_agent import rule_action
from tichujax.games.tichu.scoring import MATCH_POINTS
from tichujax.games.tichu.spec import SPEC
from tichujax.games.tichu.state import Phase, TichuState, of_seat
from tichujax.games.tichu.suit_choice import cards_fit, choose_cards
from tichujax.support.errors import TichujaxError


@dataclass(frozen=True)
class Tichu(HouseRules, KernelEnv[TichuState]):
    """An episode is one round under the full rules. The options are house rules."""

    id = "tichu"
    family = "tichu"
    event_names = scoring.EVENTS
    part_names = scoring.PARTS
    phases = tuple(phase.name.lower() for phase in Phase)
    version = 1
    spec = SPEC
    num_players = 4
    num_actions = actions.NUM_ACTIONS
    reward_scale = 100.0
    full_bombs: ClassVar[bool] = True  # one-suit bombs, and bombs out of turn
    target = MATCH_POINTS  # the total that wins a match
    state_class: ClassVar[type[TichuState]] = TichuState
    action_list: ClassVar[tuple[actions.Action, ...]] = actions.ACTIONS
    fact_table: ClassVar[np.ndarray] = actions.FACTS
    dialogue_class: ClassVar[type[TichuDialogue]] = TichuDialogue

    policy_view = as_method(basic.policy_view)
    critic_view = as_method(basic.critic_view)
    move_view = as_method(basic.move_view)
    score_parts = as_method(scoring.parts)
    _resample = as_method(resample)

    @property
    def max_steps(self) -> int:
        # A seat has five opening steps. After each of 56 plays come passes and bomb questions.
        seats = len(self.state_class.seats)
        return 5 * seats + 56 * seats * (seats + 1) + 2

    @property
    def illegal_penalty(self) -> float:
        return 1000.0  # the worst legal round loses 800

    @compiled
    def reset(self, key: Array) -> TichuState:
        return self.state_class.deal_round(key)

    @with_jax_defaults
    def reset_from(self, hands: ArrayLike, first_eight: ArrayLike | None = None) -> TichuState:
        """Start from a given deal, at the first Grand Tichu decision.

        `hands` holds fourteen cards a seat, as from `parse_hands`. `first_eight` says which
        of them come first; by default, eight that are picked without regard to rank.
        """
        kind = self.state_class
        _check_hands(hands, kind, kind.hand_sizes)
        hands = jnp.asarray(hands, jnp.uint32)
        if first_eight is None:
            keys = jax.random.wrap_key_data(hands, impl="threefry2x32")
            deal = jax.vmap(cards.deal, (0, 0, None))
            first_eight = deal(keys, hands, np.array([kind.first_cards]))[:, 0]
        _check_hands(first_eight, kind, [kind.first_cards] * len(hands), within=hands)
        first_eight = jnp.asarray(first_eight, jnp.uint32)
        return _seeded(kind.new_round(first_eight, hands & ~first_eight))

    @with_jax_defaults
    def reset_after_exchange(
        self,
        hands: ArrayLike,
        leader: ArrayLike | None = None,
        calls: ArrayLike | Sequence[int] | None = None,
    ) -> TichuState:
        """Start from given hands, at the first lead. Hands may be short, for a puzzle.

        The holder of the Mah Jong leads, unless `leader` names a seat; with neither, seat 0.
        `calls` gives each seat's call: 0 for none, 1 for Tichu, 2 for Grand Tichu.
        """
        kind, seats = self.state_class, len(self.state_class.seats)
        calls = [0] * seats if calls is None else calls
        _check_hands(hands, kind)
        _check_values("calls", calls, shape=(seats,), below=3)
        state = kind.new_round(hands, jnp.zeros((seats, 2)))
        led = cards.holds(cards.union(state.hands), MAHJONG)
        started = rules.start_play(state).replace(calls=jnp.asarray(calls), mahjong_led=led)
        if leader is None:
            leader = jnp.where(led, started.mover, 0)
        else:
            _check_values("leader", leader, shape=(), below=seats)
            started = started.replace(mahjong_led=False)
        return _seeded(select(True, started.asking_seat(jnp.asarray(leader), turn=leader), state))

    def step_cards(self, state: TichuState, action: ArrayLike, chosen: ArrayLike) -> TichuState:
        """Step with exact cards from `parse_cards`, or an empty set if the action takes none.

        Cards that the player lacks, or that do not make the action, are an illegal action.
        """
        if not _is_bits(chosen) or np.shape(chosen) != (2,):
            raise TichujaxError(f"make the cards with parse_cards, not as {chosen!r}")
        return self._step_cards(state, arguments.narrowed(action), jnp.asarray(chosen, jnp.uint32))

    @compiled
    def _step_cards(self, state: TichuState, action: ArrayLike, chosen: Cards) -> TichuState:
        if type(self)._step is Tichu._step:
            return self._apply(state, *self._checked(state, action), chosen)
        # A subclass's own `_step` takes no cards, so only the engine's choice of suits will do.
        as_step_would = (chosen == self.cards_of(state, action)).all()
        return self.step(state, jnp.where(as_step_would, action, -1))

    def may_call_tichu(self, state: TichuState, seat: ArrayLike) -> Array:
        """Tell whether `seat` may call Tichu now: on fourteen cards, before it has played one."""
        return self._may_call_tichu(state, self._checked_seat(seat))

    def call_tichu(self, state: TichuState, seat: ArrayLike) -> TichuState:
        """Call Tichu for `seat`, whoever is to move. A call that is not allowed changes nothing."""
        return self._call_tichu(state, self._checked_seat(seat))

    declaration, may_declare, declare = actions.TICHU, may_call_tichu, call_tichu

    @compiled
    def _may_call_tichu(self, state: TichuState, seat: Array) -> Array:
        return may_call_tichu(self, state, _seat_in_play(state, seat))

    @compiled
    def _call_tichu(self, state: TichuState, seat: Array) -> TichuState:
        calls = self.may_call_tichu(state, seat) & (_seat_in_play(state, seat) == state.seats)
        return state.replace(calls=jnp.where(calls, 1, state.calls))

    @compiled
    def cards_of(self, state: TichuState, action: ArrayLike) -> Cards:
        """Return the exact cards that `step` takes for a legal action."""
        return _cards_of(state, facts(jnp.asarray(action), self.fact_table), env=self)

    def _observe(self, state: TichuState, seat: Array) -> Array:
        return self._encode(rules.as_seen_by(state, seat), seat)

    def _encode(self, state: TichuState, player: Array) -> Array:
        """Return the player's observation of a state in which nobody else is asked for a bomb."""
        return observation.observe(state, player)

    @shortcut("_observe")
    @compiled
    def _observed(self, state: TichuState, seat: Array | None) -> Array:
        if seat is None:  # a question out of turn is no secret to the seat that is asked
            return self._encode(state, state.current_player)
        return self._observe(state, seat)

    @property
    def observation_fields(self) -> dict[str, tuple[int, ...]]:
        return observation.fields(len(self.state_class.seats))

    @shortcut("observe", "_observe")  # type: ignore[prop-decorator]
    @property
    def observation_bounds(self) -> Bounds:
        return dict.fromkeys(self.observation_fields, (0, 1)) | observation.NUMBER_BOUNDS

    @compiled
    def legal_action_mask(self, state: TichuState) -> Array:
        return action_sets.to_mask(self._legal_actions(state))

    @compiled
    def seen_action(self, before: TichuState, action: Array, seat: Array) -> Array:
        """Hide gifts from other seats, and a declined bomb, which would show that one is held."""
        declines = self.is_aside(before) & (action == actions.PASS)
        private = (facts(action).kind == actions.Kind.GIVE) | declines
        return jnp.where(private & (seat != before.current_player), HIDDEN, action)

    def is_aside(self, state: TichuState) -> Array:
        return state.phase == Phase.BOMB

    @compiled
    def private_actions(self, state: TichuState, seat: Array) -> Array:
        gifts = state.gifts[seat][np.array(state.receivers) - 1]
        return jnp.where(gifts >= 0, actions.GIVE + cards.rank_of(gifts), HIDDEN)

    def sides(self, state: TichuState) -> Array:
        return jnp.asarray(np.arange(self.num_players) % 2)

    @shortcut("legal_action_mask")
    @compiled
    def random_action(self, key: Array, state: TichuState) -> Array:
        return action_sets.sample(key, self._legal_actions(state))

    @compiled
    def rule_action(self, state: TichuState) -> Array:
        return rule_action(state, self.legal_action_mask(state))

    def action_name(self, action: ArrayLike) -> str:
        if not 0 <= (number := int(action)) < self.num_actions:  # type: ignore[arg-type]
            raise TichujaxError(f"there is no action {number}: ids run to {self.num_actions - 1}")
        return self.action_list[number].name

    def parse_action(self, text: str) -> int:
        return actions.parse_action(text)

    def actions_of(self, names: str | Sequence[str]) -> tuple[int, ...]:
        """Return the plays that cards such as "R7 G7" make. With the Phoenix there can be two."""
        pile = cards.parse_cards(names)
        return readings(as_int(pile), self.full_bombs)

    def describe_action(self, action: ArrayLike) -> dict[str, Any]:
        """Return an action's `kind` and `rank`, its cards' `ranks`, and the `phoenix`'s rank."""
        kind, rank, ranks, wild = self.action_list[self.parse_action(self.action_name(action))]
        return {"kind": kind.name.lower(), "rank": rank, "ranks": [*ranks], "phoenix": wild or None}

    @property
    def action_structure(self) -> ActionStructure:
        return moves.structure()

    @compiled
    def standing_view(self, state: TichuState) -> Array:
        return tactical.standing_view(state, MATCH_POINTS - self.target)

    @shortcut("legal_action_mask")
    @compiled
    def legal_moves(self, state: TichuState) -> Array:
        return action_sets.any_by_group(self._legal_actions(state), moves.structure().move_of)

    @shortcut("legal_action_mask")
    @compiled
    def forced_action(self, state: TichuState) -> Array:
        """Return `PASS` if nothing else is legal, or else -1. Other forced moves are rare."""
        others = self._legal_actions(state) & ~action_sets.of_kind(actions.Kind.PASS)
        return jnp.where(action_sets.is_empty(others), actions.PASS, -1)

    @property
    def seatings(self) -> np.ndarray:
        return np.arange(2)[:, None] == np.arange(self.num_players) % 2

    def phase_of(self, state: TichuState) -> Array:
        return state.phase

    @compiled
    def events(self, before: TichuState, action: Array, after: TichuState) -> Array:
        return scoring.events(before, facts(action, self.fact_table).kind, after)

    @property
    def has_rounds(self) -> bool:
        return getattr(self, "max_rounds", 1) > 1

    def rounds_played(self, state: TichuState) -> Array:
        return state.round.astype(jnp.int32)

    @property
    def dealer(self) -> TichuDealer | None:
        return TichuDealer(self) if self.state_class is TichuState else None

    @property
    def notation(self) -> TichuNotation:
        return TichuNotation(self)

    def wager_outcome(self, state: TichuState) -> tuple[Array, Array]:
        return state.first_out >= 0, state.first_out == np.arange(self.num_players)

    @compiled
    def _legal_actions(self, state: TichuState) -> ActionSet:
        return allowed(self, state, legal_actions(state, self.full_bombs))

    @shortcut("legal_action_mask")
    def _packed_mask(self, state: TichuState) -> Array:
        return self._legal_actions(state)

    @shortcut("legal_action_mask")
    def _is_legal(self, state: TichuState, action: Array) -> Array:
        return masks.has(self._legal_actions(state), action)

    def _move(
        self, state: TichuState, action: Array, legal: Array, exact: Cards | None = None
    ) -> TichuState:
        return _moved(state, facts(action, self.fact_table), stored(legal), exact, env=self)

    def _choose(
        self, state: TichuState, action: Facts, legal: Array, exact: Cards | None
    ) -> tuple[Cards, Array]:
        """Return the cards that the action takes, and whether it is legal with those cards."""
        hand = of_seat(state.hands, state.mover)
        if exact is None:
            return choose_cards(hand, action, self.full_bombs), legal
        return exact, legal & cards_fit(hand, action, exact, self.full_bombs)

    def _after(self, state: TichuState, action: Facts, chosen: Cards, legal: Array) -> TichuState:
        return self._uphold_contract(state, self._rules(state, action, chosen), legal)

    def _rules(self, state: TichuState, action: Facts, chosen: Cards) -> TichuState:
        return rules.apply(state, action, chosen, self.full_bombs and self.bombs_out_of_turn)


@dataclass(frozen=True)
class TichuSimple(Tichu):
    """An episode is one round without one-suit bombs or bombs out of turn, as in Wyss's thesis."""

    id = "tichu_simple"
    full_bombs = False
    bombs_out_of_turn: bool = field(default=False, init=False)


@dataclass(frozen=True)
class TichuMatch(Tichu):
    """Rounds go on until a team is ahead with at least `target`. Each is rewarded as it ends."""

    id = "tichu_match"
    max_rounds: int = 50  # players who lose their calls, as random ones do, never reach 1,000
    target: int = field(default=MATCH_POINTS, kw_only=True, metadata=OMIT_IF_DEFAULT)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_integer(self, "max_rounds", 1, 10_000)
        require_integer(self, "target", 1, 10_000)

    @property
    def max_steps(self) -> int:
        return self.max_rounds * super().max_steps

    @property
    def illegal_penalty(self) -> float:
        return self.max_rounds * super().illegal_penalty

    @compiled
    def reset(self, key: Array) -> TichuState:
        deal_key, later_key = jax.random.split(key)
        return TichuState.deal_round(deal_key).replace(key=jax.random.bits(later_key, (2,)))

    def _move(
        self, state: TichuState, action: Array, legal: Array, exact: Cards | None = None
    ) -> TichuState:
        finished = state.round
        state = super()._move(state, action, legal, exact)
        ours, theirs = state.standing
        decided = (jnp.maximum(ours, theirs) >= self.target) & (ours != theirs)
        goes_on = (state.round > finished) & ~decided & (state.round < self.max_rounds)
        return rarely(goes_on, self._next_round, state, state)

    def _next_round(self, state: TichuState) -> TichuState:
        fresh = self.reset(jax.random.wrap_key_data(state.key, impl="threefry2x32"))
        return fresh.replace(rewards=state.rewards, standing=state.standing, round=state.round)


@kernel
def _cards_of(state: TichuState, action: Facts, *, env: Tichu) -> Cards:
    return choose_cards(of_seat(state.hands, state.mover), action, env.full_bombs)


@kernel
def _moved(
    state: TichuState, action: Facts, legal: Array, exact: Cards | None, *, env: Tichu
) -> TichuState:
    return env._after(state, action, *env._choose(state, action, legal, exact))


def _seat_in_play(state: TichuState, player: Array) -> Array:
    return rules.as_seen_by(state, player).seat_in_play(player)


# Hands that a user gives


def _seeded(state: TichuState) -> TichuState:
    """Derive the key for a match's later deals from the given hands."""
    return state.replace(key=state.hands[0] | state.face_down[1])


def _is_bits(given: object) -> bool:
    dtypes = (np.dtype(getattr(leaf, "dtype", type(leaf))) for leaf in jax.tree.leaves(given))
    return all(dtype.kind in "iu" for dtype in dtypes)


def _check_hands(
    hands: ArrayLike, kind: type[TichuState], sizes: Sequence[int] = (), within: Array | None = None
) -> None:
    """Refuse hands that cannot be dealt. Traced arrays have no values, and go unchecked."""
    if any(isinstance(array, jax.core.Tracer) for array in (hands, within)):
        return
    if not _is_bits(hands):
        raise TichujaxError("hands are bits, not names: make them with parse_hands")
    hands, whole = np.asarray(hands), np.asarray(hands if within is None else within)
    cards.check_hands(hands, len(kind.seats))
    for seat, size in enumerate(sizes):
        if (held := len(cards.card_names(hands[seat]))) != size:
            raise TichujaxError(f"seat {seat} has {held} cards where it needs {size}")
        if foreign := cards.card_names(hands[seat] & ~whole[seat]):
            dealt = cards.NUMBER_NAMES[kind.hand_sizes[seat]]
            raise TichujaxError(f"{foreign[0]} is not among seat {seat}'s {dealt} cards")


def _check_values(
    name: str, values: ArrayLike | Sequence[int], shape: tuple[int, ...], below: int
) -> None:
    if isinstance(values, jax.core.Tracer):
        return
    if np.shape(values) != shape or not np.isin(values, range(below)).all():
        count = f"{shape[0]} numbers" if shape else "a number"
        raise TichujaxError(f"{name} must be {count} from 0 to {below - 1}, not {values!r}")
