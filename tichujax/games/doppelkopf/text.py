"""This module has Doppelkopf's picture, its dialogue with a person, and its records' notation."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.compiling import jax_defaults, with_jax_defaults
from tichujax.core.dialogue import Move
from tichujax.core.notation import Deal
from tichujax.core.state import scene_of
from tichujax.games.doppelkopf import cards, rules
from tichujax.games.doppelkopf.cards import CALL, CONTRACT_NAMES, DECK, DECLARE, Contract, ranking
from tichujax.games.doppelkopf.rules import KONTRA, NO_SIDE, RE, DoppelkopfState, Phase
from tichujax.games.seats import is_to_act, write_scores
from tichujax.games.tricks.cards import NO_CARD, SUITS
from tichujax.games.tricks.text import TrickDialogue, TrickNotation, hand_of, status_of, table_scene
from tichujax.pictures.scene import Scene, Seat, counted
from tichujax.support.errors import TichujaxError

SIDE_NAMES = ("Re", "Kontra")

_winners = jax_defaults()(jax.jit(rules.winners))
_known_sides = jax_defaults()(jax.jit(jax.vmap(rules.known_sides, (None, 0))))


@scene_of.register(DoppelkopfState)
def scene(state: DoppelkopfState, viewer: int | None, names: Sequence[str]) -> Scene:
    """Describe the table as `viewer` sees it, or with all hands open for None."""
    # Row s is what seat s knows; every seat knows its own side, once it has one.
    known = jax.device_get(_known_sides(state, np.arange(4, dtype=np.int32)))
    re, kontra = (np.diag(flags) if viewer is None else flags[viewer] for flags in known)
    shown = [RE if re[seat] else KONTRA if kontra[seat] else None for seat in range(4)]
    seats = [_seat(state, seat, viewer, names[seat], shown[seat]) for seat in range(4)]
    status = status_of(state, names, ("declare",), state.score)
    return table_scene(state, viewer, DECK, seats, status)._replace(notes=_called(state))


def _called(state: DoppelkopfState) -> tuple[str, ...]:
    calls = [call_name(state, side) for side in (RE, KONTRA) if state.calls[side]]
    return (f"Called: {'; '.join(calls)}",) if calls else ()


def call_name(state: DoppelkopfState, side: int) -> str:
    """Return the name of a side's highest call."""
    level = int(state.calls[side])
    return SIDE_NAMES[side] + (f", {cards.CALL_NAMES[level]}" if level > 1 else "")


def _seat(
    state: DoppelkopfState, seat: int, viewer: int | None, name: str, side: int | None
) -> Seat:
    def order(card: int) -> tuple[int, int]:
        return ranking().suit[state.contract, card], ranking().strength[state.contract, card]

    labels = [] if side is None else [SIDE_NAMES[side]]
    if state.phase != Phase.CONTRACT:
        labels += [counted(int(state.points[seat]), "point")]
    if seat == state.bride and state.contract != Contract.WEDDING:
        labels += ["was dealt both CQ"]
    badges = [CONTRACT_NAMES[int(state.contract)].capitalize()] if seat == state.declarer else []
    if state.called[seat] != NO_SIDE:
        badges += [f"{SIDE_NAMES[int(state.called[seat])]}!"]
    held = hand_of(state, seat, viewer, DECK, order)
    return Seat(name, held, tuple(labels), tuple(badges), side, is_to_act(state, seat))


_SHORT = {name.removesuffix(" solo"): DECLARE + n for n, name in enumerate(CONTRACT_NAMES)}
_SHORT |= {name.removeprefix("no "): CALL + n for n, name in enumerate(cards.CALL_NAMES)}
_SHORT |= {"pass": DECLARE, "no": DECLARE, "contra": _SHORT["kontra"]}


class DoppelkopfDialogue(TrickDialogue[DoppelkopfState]):
    guide = """\
h10, qc           play a card: d diamonds, h hearts, s spades, c clubs
healthy, pass     before the play: declare nothing
wedding           with both CQ: look for a partner
queens, jacks, no trump, diamonds, hearts, spades, clubs: play that solo
re, kontra        before your card: call for your side
90, 60, 30, schwarz   raise your side's call"""

    def ask(self, state: DoppelkopfState) -> str:
        return "Healthy, or a contract" if state.phase == Phase.CONTRACT else super().ask(state)

    def read(self, state: DoppelkopfState, text: str) -> list[Move]:
        line = " ".join(text.lower().split()).rstrip("!")
        return [Move(_SHORT[line])] if line in _SHORT else super().read(state, line)

    def describe(self, before: DoppelkopfState, action: int, after: DoppelkopfState) -> str:
        if action < CALL:
            return self.label(before, action)
        return f"{call_name(after, int(after.called[before.current_player]))}!"

    def outcome(
        self, before: DoppelkopfState, action: int, after: DoppelkopfState
    ) -> Iterator[str]:
        names = self.names
        if action < DECLARE and after.top == NO_CARD:
            points = int(after.points.sum() - before.points.sum())
            yield f"Trick to {names[int(after.leader)]}: {counted(points, 'point')}"
        if after.partner != before.partner:
            news = "Playing alone" if after.partner == after.declarer else "Joining the wedding"
            yield f"{news}: {names[int(after.partner)]}"
        if after.terminated:
            yield from self._sides(after)
            yield f"The deal is over. {write_scores(after.score, names)}"

    def summary(self, steps: Sequence[tuple[DoppelkopfState, Move, DoppelkopfState]]) -> list[str]:
        end, lines = steps[-1][2], []
        if end.contract != Contract.NORMAL:
            contract = CONTRACT_NAMES[int(end.contract)].capitalize()
            lines.append(f"{contract} by {self.names[int(end.declarer)]}")
        won = [side for side, wins in zip(SIDE_NAMES, _winners(end).tolist(), strict=True) if wins]
        verdict = f"{won[0]} wins" if won else "Both sides miss their calls"
        return [*lines, *_called(end), *self._sides(end), verdict]

    def _sides(self, end: DoppelkopfState) -> Iterator[str]:
        re = (np.asarray(self.env.sides(end)) == RE).tolist()
        for side, members in zip(SIDE_NAMES, (re, [not own for own in re]), strict=True):
            who = " and ".join(name for name, own in zip(self.names, members, strict=True) if own)
            yield f"{side}, {who}: {counted(int(end.points[members].sum()), 'card point')}"


class DoppelkopfNotation(TrickNotation[DoppelkopfState]):
    deal_size = 8
    calls = tuple(range(CALL, cards.NUM_ACTIONS))

    def deal_of(self, state: DoppelkopfState) -> Array:
        return state.hands.ravel()

    def start(self, deal: Array, number: Array, standing: Array) -> DoppelkopfState:
        return rules.new_deal(deal.reshape(4, 2), self.env.simple)

    def write_deal(self, deal: Deal) -> dict[str, Any]:
        return {"hands": self.write_hands(deal)}

    def read_deal(self, fields: Mapping[str, Any]) -> Deal:
        hands = self.read_hands(fields)
        if self.env.simple and any(hand.count(cards.CLUB_QUEEN) == 2 for hand in hands):
            raise TichujaxError(f"in {self.env.id} no seat is dealt both CQ")
        return self.pack_hands(hands, cards.HAND_SIZE)

    def standing(self, state: DoppelkopfState) -> Array:
        return state.score.astype(jnp.int32)

    def why_illegal(self, state: DoppelkopfState, action: int) -> str:
        if state.phase == Phase.CONTRACT:
            if action == DECLARE + Contract.WEDDING:
                return "a wedding takes both CQ"
            return "a contract is due first: healthy, a wedding or a solo"
        if action < DECLARE:
            return f"{(*SUITS, 'trumps')[int(state.led)]} must be followed"
        if action < CALL:
            return "the contract is settled"
        return self._why_no_call(state, action - CALL)

    @with_jax_defaults
    def _why_no_call(self, state: DoppelkopfState, call: int) -> str:
        if rules.seeks_partner(state):
            return "nobody calls until the wedding's partner is decided"
        side = int(rules.own_side(state))
        name, level = SIDE_NAMES[side], max(call, 1)
        if call == 1 - side:
            return f"this seat plays for {name}"
        if self.env.simple:
            return f"{self.env.id} has only Re and Kontra, once, before a seat's first card"
        if level <= state.calls[side]:
            return f"{name} has called that already"
        if level > 1 and not state.calls[side]:
            return f"a raise needs the call {name} first"
        return "a late answer allows no raise" if state.late[side] else "it is too late for that"

    def dialogue(self, names: Sequence[str]) -> DoppelkopfDialogue:
        return DoppelkopfDialogue(self.env, names)
