"""This module has all that Tientsin changes in Tichu, by Fata Morgana's rules.

Seats 0, 2 and 4 play against 1, 3 and 5. The choice of whom the Dog hands the lead to comes in the
phase `DRAGON_GIFT`, where an empty table tells it from the choice of who gets the Dragon's trick.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import kernel, stored
from tichujax.compute.ops import select
from tichujax.core import compiled
from tichujax.core.dialogue import Move
from tichujax.core.spec import GameSpec
from tichujax.games.flags import as_vector
from tichujax.games.tichu import Phase, Tichu, TichuState, action_sets, actions, cards
from tichujax.games.tichu.action_sets import ActionSet
from tichujax.games.tichu.actions import NUM_ACTIONS, PASS, Action, Facts, Kind, facts
from tichujax.games.tichu.cards import DOG, Cards
from tichujax.games.tichu.dialogue import TichuDialogue
from tichujax.games.tichu.features import basic, raw, tactical
from tichujax.games.tichu.observation import gifts_received, unseen
from tichujax.games.tichu.state import NOBODY, from_seat, of_seat, still_in, team_of
from tichujax.pictures.scene import counted
from tichujax.support.errors import TichujaxError


class TientsinState(TichuState):
    seats = np.arange(6)
    payouts = 1, -1, 1, -1, 1, -1
    first_cards = 6
    hand_sizes = 10, 10, 9, 9, 9, 9
    grand_callers = range(6)
    receivers = 2, 4

    def heirs(self, last: Array) -> Array:
        """The last seat's tricks go to the other team, and the fifth's to the first seat out."""
        kept = jnp.where(self.last_actor == self.seats, team_of(self.first_out), self.seats % 2)
        return jnp.where(last == self.seats, 1 - team_of(last), kept)


class _Gift(Action):
    """The Dragon's trick goes an odd number of seats on, and the Dog's lead an even number."""

    @property
    def name(self) -> str:
        dragon = {1: "dragon to next", 3: "dragon across", 5: "dragon to previous"}
        return (dragon | {2: "dog to next", 4: "dog to previous"})[self.rank]


# No hand is long enough for Tichu's last three bombs, so the new gifts take their ids. That keeps
# the shapes of Tichu's networks.
_FIRST_NEW = NUM_ACTIONS - 3
_IDS = [*np.flatnonzero(actions.KIND == Kind.DRAGON_GIFT).tolist(), *range(_FIRST_NEW, NUM_ACTIONS)]
_GIFTS = {n: _Gift(Kind.DRAGON_GIFT, on) for n, on in zip(_IDS, (1, 5, 2, 4, 3), strict=True)}
_FACTS = actions.FACTS.copy()
_FACTS[_IDS] = [(gift.kind, gift.rank, 0, 0) for gift in _GIFTS.values()]
_DOG_GIFTS, _DRAGON_GIFTS = action_sets.pack(
    (_FACTS[:, 0] == Kind.DRAGON_GIFT) & (_FACTS[:, 1] % 2 == np.arange(2)[:, None])
)


class _Dialogue(TichuDialogue):
    def summary(self, steps: Sequence[tuple[TichuState, Move, TichuState]]) -> list[str]:
        lines, end, names = super().summary(steps), steps[-1][2], self.names
        if len(left := np.flatnonzero(np.any(end.hands, 1))) > 1:
            return lines
        last, fifth = (counted(int(end.points[seat]), "point") for seat in (*left, end.last_actor))
        return [
            *lines[:-1],
            f"Tricks of the last player: {last} to {' and '.join(names[1 - left[0] % 2 :: 2])}",
            f"Tricks of the fifth player out: {fifth} to {names[int(end.first_out)]}",
        ]


# The networks get Tichu's features of the four seats that matter most, and a few of all six.

_all_seats = as_vector(basic.public)


class FourSeats(TichuState):
    """This is the table as Tichu's features take it, with the mover in seat 0."""

    receivers = 2, 2


@kernel
def four_seats(state: TichuState) -> FourSeats:
    """Keep the mover, one of its two partners, and two of its three opponents in their order.

    The table's owner matters most, then a seat whose call is open, and then the shortest hand.
    """
    seat, sizes = state.mover, cards.size(state.hands)
    calling = (state.calls > 0) & (state.first_out == NOBODY)
    urgency = 64 * (state.table_owner == state.seats) + (sizes > 0) * (32 * calling + 16 - sizes)
    urgency = from_seat(urgency, seat)
    partner = jnp.where(urgency[4] > urgency[2], 4, 2)
    following = jnp.where((urgency[1] < urgency[3]) & (urgency[1] < urgency[5]), 3, 1)
    previous = jnp.where((urgency[5] < urgency[3]) & (following == 1), 3, 5)
    kept = [seat, *(state.seat_after(seat, on) for on in (following, partner, previous))]

    def rows(values: Array) -> Array:
        return jnp.stack([of_seat(values, each) for each in kept])

    def renumbered(other: Array) -> Array:
        """A seat that is left out is replaced by one of its team."""
        on = state.seats_on(seat, other)
        number = jnp.where(on & 1 == 0, 2 * (on > 0), jnp.where(on == previous, 3, 1))
        return jnp.where(other == NOBODY, NOBODY, number).astype(jnp.int8)

    gifts = jnp.full((4, 3), -1, jnp.int8)
    for giver, ids in (0, of_seat(state.gifts, seat)), (2, gifts_received(state, seat)):
        slot = np.outer(np.arange(4) == giver, np.arange(3) == 1)
        gifts = jnp.where(slot, of_seat(ids, partner - 1), gifts)
    fields = vars(state) | {"current_player": jnp.int32(0), "gifts": gifts}
    fields["face_down"] = jnp.broadcast_to(unseen(state, seat), (4, 2))
    fields |= {x: rows(fields[x]) for x in ("hands", "played", "calls", "points", "passed_on")}
    fields |= {x: renumbered(fields[x]) for x in ("table_owner", "first_out", "turn")}
    return FourSeats(**fields)


# A step computes these fields in one kernel, and the others in a second. One kernel for all is at
# the limit of what LLVM vectorises, and so is any that writes the gifts, which are left to XLA.
_APART = "face_down", "played", "passed_on", "wished_at_most"


@dataclass(frozen=True)
class Tientsin(Tichu):
    """An episode is one round. The options are Tichu's house rules."""

    id = family = "tientsin"
    num_players = 6
    state_class = TientsinState
    action_list = tuple(_GIFTS.get(n, action) for n, action in enumerate(actions.ACTIONS))
    fact_table = _FACTS
    dialogue_class = _Dialogue
    event_names = tuple(name.replace("double", "triple") for name in Tichu.event_names)
    part_names = tuple(name.replace("double", "triple") for name in Tichu.part_names)
    illegal_penalty = 1500.0  # the worst legal round loses 1,100
    spec = GameSpec(
        title="Tientsin",
        network="tactical",
        extends="tichu",
        tactics=lambda state: tactical.tactics(four_seats(state)),
        seat_features=tactical.seat_views,
        raw_features=lambda state: raw.raw_features(four_seats(state)),
        pretrained=Path(__file__).with_name("pretrained"),
        search=Tichu.spec.search,
    )

    def _move(
        self, state: TichuState, action: Array, legal: Array, exact: Cards | None = None
    ) -> TichuState:
        known = facts(action, _FACTS)
        given = state, known, *_choice(state, known, stored(legal), exact, env=self)
        rest = tuple(name for name in vars(state) if name not in (*_APART, "gifts"))
        for names in _APART, rest:
            state = state.replace(**_moved(*given, env=self, names=names))
        return state.replace(gifts=self._after(*given).gifts)

    def _rules(self, state: TichuState, action: Facts, chosen: Cards) -> TichuState:
        """Apply Tichu's rules, and then set the lead right after the Dog."""
        seat, after = state.mover, super()._rules(state, action, chosen)
        partners = state.partners(seat) & still_in(after)
        leader = state.first_from(seat + 1, jnp.where(partners == 0, still_in(after), partners))
        has_chosen = (action.kind == Kind.DRAGON_GIFT) & (state.table == PASS)
        leader = jnp.where(has_chosen, state.seat_after(seat, action.rank), leader)
        is_dog = (action.kind == Kind.SINGLE) & (action.rank == DOG) & ~after.terminated
        after = select(is_dog | has_chosen, after.asking_seat(leader, turn=leader), after)
        asks = after.asking_seat(seat, turn=seat, phase=Phase.DRAGON_GIFT)
        return select(is_dog & (cards.count(partners) == 2), asks, after)

    @compiled
    def _legal_actions(self, state: TichuState) -> ActionSet:
        gifts = jnp.where(state.table == PASS, _DOG_GIFTS, _DRAGON_GIFTS)
        return jnp.where(state.phase == Phase.DRAGON_GIFT, gifts, super()._legal_actions(state))

    def parse_action(self, text: str) -> int:
        words = " ".join(str(text).lower().split())
        if found := [number for number, gift in _GIFTS.items() if gift.name == words]:
            return found[0]
        if (action := super().parse_action(text)) >= _FIRST_NEW:
            raise TichujaxError(f"no hand of Tientsin is long enough for {text!r}")
        return action

    @compiled
    def policy_view(self, state: TichuState) -> Array:
        return jnp.append(basic.policy_view(four_seats(state)), _all_seats(state))


@kernel
def _choice(
    state: TichuState, action: Facts, legal: Array, exact: Cards | None, *, env: Tientsin
) -> tuple[Cards, Array]:
    return env._choose(state, action, legal, exact)


@kernel
def _moved(
    state: TichuState, action: Facts, *choice: Array, env: Tientsin, names: tuple[str, ...]
) -> dict[str, Array]:
    after = env._after(state, action, *choice)
    return {name: getattr(after, name) for name in names}
