"""This module has DouDizhu's picture, its dialogue with a person, and its notation for records."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.core.dialogue import Choices, Dialogue, Move
from tichujax.core.notation import Deal, Notation, quote
from tichujax.core.state import scene_of
from tichujax.games.doudizhu import actions, cards, rules
from tichujax.games.doudizhu.actions import HIGHEST_BID, PASS, PASSING, ROCKET, SHAPES
from tichujax.games.doudizhu.rules import NOT_YET, DouDizhuState, Phase, has_landlord, is_lead
from tichujax.games.seats import is_to_act, write_scores
from tichujax.pictures.scene import FACE_DOWN, Card, Pile, Scene, Seat, counted
from tichujax.support.errors import TichujaxError

_FACES = {rank: Card(rank, rank, "") for rank in cards.RANKS} | {
    "T": Card("T", "10", ""),
    "B": Card("B", "Joker", "black_joker"),
    "R": Card("R", "Joker", "red_joker"),
}


@scene_of.register(DouDizhuState)
def scene(state: DouDizhuState, viewer: int | None, names: Sequence[str]) -> Scene:
    """Describe the table as `viewer` sees it, or with all hands open for None."""
    settled, kitty = bool(has_landlord(state)), cards.readable(cards.spelled(state.kitty))
    middle = [] if settled else [Pile(faces(state.kitty, viewer is None), "Kitty")]
    if not is_lead(state):
        top = actions.plays().cards[state.last[state.winner]]
        kind = SHAPES[int(state.top_shape)].kind
        middle = [Pile(faces(top), f"{names[int(state.winner)]}: {kind}")]
    return Scene(
        seats=tuple(_seat(state, seat, viewer, name) for seat, name in enumerate(names)),
        viewer=viewer,
        middle=tuple(middle),
        badges=(counted(int(state.bombs), "bomb"),) if state.bombs else (),
        status=status(state, names),
        notes=(f"Bid {state.bid}, for the kitty {kitty}",) if settled and kitty else (),
    )


def status(state: DouDizhuState, names: Sequence[str]) -> str:
    if state.illegal:
        return "An illegal move has ended the game"
    if not state.terminated:
        task = "bid" if state.phase == Phase.BID else "lead" if is_lead(state) else "play or pass"
        return f"{names[int(state.current_player)]} to {task}"
    if not state.stake:
        return "Nobody has bid"
    if state.stake > 0:
        return f"Won by the landlord, {names[int(state.landlord)]}, with {2 * int(state.stake):+}"
    return f"Won by the peasants, with {-int(state.stake):+} each"


def faces(pile: ArrayLike, is_open: bool = True) -> tuple[Card, ...]:
    return tuple(_FACES[rank] if is_open else FACE_DOWN for rank in cards.spelled(pile))


def _seat(state: DouDizhuState, seat: int, viewer: int | None, name: str) -> Seat:
    held, due = faces(state.hands[seat], viewer in (None, seat)), is_to_act(state, seat)
    if not has_landlord(state):
        bid = int(state.bids[seat])
        labels = () if bid == NOT_YET else (f"bid {bid}" if bid else "passed",)
        return Seat(name, held, labels, to_act=due)
    passed = state.last[seat] == PASS and not (due or is_lead(state) or state.terminated)
    said = ("passed",) if passed else ()
    if seat == state.landlord:
        return Seat(name, held, said, ("Landlord",), side=0, to_act=due)
    return Seat(name, held, ("peasant", *said), side=1, to_act=due)


class DouDizhuDialogue(Dialogue[DouDizhuState]):
    """The dialogue of DouDizhu, in which every move is public."""

    guide = """\
33344, 3 3 3 4 4  play these cards, in any order; the ranks rise 3 to 9, T or 10, J Q K A 2 B R
BR                the rocket: the black and the red joker
pass, p           pass
1, 2, 3           in the auction: bid"""

    def ask(self, state: DouDizhuState) -> str:
        if state.phase == Phase.BID:
            return f"Your bid, {_open_bids(state)}, or pass"
        return "Your lead" if is_lead(state) else f"Beat {cards.readable(_top(state))}, or pass"

    def label(self, state: DouDizhuState, action: int) -> str:
        return cards.readable(self.env.action_name(action))

    def read(self, state: DouDizhuState, text: str) -> list[Move]:
        word = text.strip().lower()
        if word == "p":
            return [Move(PASS)]
        if state.phase == Phase.BID and (bid := word.removeprefix("bid").strip()).isdecimal():
            if bid not in map(str, range(HIGHEST_BID + 1)):
                raise TichujaxError(_a_bid_is_due(state))
            return [Move(PASS + int(bid))]
        return super().read(state, text)

    def refuse(self, state: DouDizhuState, move: Move) -> str:
        return why_illegal(state, move.action)

    def tell(
        self, before: DouDizhuState, move: Move, after: DouDizhuState, viewer: int | None
    ) -> list[str]:
        shape = actions.plays().shape[move.action]
        kind = f" ({SHAPES[shape].kind})" if actions.TRIO < shape < PASSING else ""
        said = [f"{self.names[move.mover(before)]}: {self.label(before, move.action)}{kind}"]
        if before.phase == Phase.BID and after.phase == Phase.PLAY:
            name = self.names[int(after.landlord)]
            kitty = cards.readable(cards.spelled(after.kitty))
            said.append(f"The landlord is {name}, for {after.bid}, with the kitty {kitty}")
        if after.terminated and not after.stake:
            said.append(status(after, self.names))
        elif after.terminated:
            said.append(f"{self._write_result(after)}. {write_scores(after.rewards, self.names)}")
        return said

    @property
    def faces(self) -> tuple[Card, ...]:
        return tuple(dict.fromkeys(faces(cards.DECK)))

    def choices(self, state: DouDizhuState, legal: Sequence[int]) -> Choices:
        plays = actions.plays().cards[[action for action in legal if action < PASS]]
        useful = tuple(dict.fromkeys(cards.spelled(np.bitwise_or.reduce(plays))))
        buttons = {action: self.label(state, action) for action in legal if action >= PASS}
        return Choices(self.ask(state), buttons, useful, several=True)

    def readings(self, state: DouDizhuState, cards: Sequence[str]) -> dict[str, str]:
        line = "".join(cards)
        try:
            shape = SHAPES[actions.plays().shape[self.env.parse_action(line)]]
        except TichujaxError:
            return {line: line}
        return {line: shape.kind.capitalize()}

    def cards_in(self, state: DouDizhuState, move: Move) -> tuple[Card, ...]:
        """Return the cards of a move, with the body before its kickers."""
        played = faces(actions.plays().cards[move.action])
        return tuple(sorted(played, key=lambda card: -played.count(card)))

    def is_lead(self, state: DouDizhuState) -> bool:
        return bool(state.phase == Phase.PLAY and is_lead(state))

    def _write_result(self, state: DouDizhuState) -> str:
        bombs = int(state.bombs) * self.env.bombs_double
        spring = abs(state.stake) > int(state.bid) << bombs
        doubled = [counted(bombs, "bomb")] if bombs else []
        if spring:
            doubled.append("a spring")
        winners = "The landlord wins" if state.stake > 0 else "The peasants win"
        return f"{winners}, with {' and '.join(doubled)}" if doubled else winners


def why_illegal(state: DouDizhuState, action: int) -> str:
    """Say why an action is illegal."""
    if state.phase == Phase.BID:
        return _a_bid_is_due(state)
    if action >= PASS:
        return "the auction is over" if action > PASS else "who leads may not pass"
    hand, wanted = state.hands[state.current_player], actions.plays().cards[action]
    if lacking := cards.spelled(cards.from_counts(cards.counts(wanted) - cards.counts(hand))):
        return f"the hand lacks {cards.readable(lacking)}"
    if state.top_shape == ROCKET:
        return "nothing beats the rocket"
    shape = SHAPES[int(state.top_shape)]
    size = f" of {len(_top(state))} cards" if shape.length > 1 else ""
    bomb = "the rocket" if state.top_shape == actions.BOMB else "a bomb"
    top = cards.readable(_top(state))
    return f"{top} is beaten only by a higher {shape.kind}{size}, or by {bomb}"


def _top(state: DouDizhuState) -> str:
    return actions.names()[state.last[state.winner]]


def _open_bids(state: DouDizhuState) -> str:
    return " or ".join(map(str, np.arange(int(state.bid), HIGHEST_BID) + 1))


def _a_bid_is_due(state: DouDizhuState) -> str:
    return f"a bid of {_open_bids(state)} is due, or a pass"


_PILES = ("seat 0", "seat 1", "seat 2", "the kitty")


class DouDizhuNotation(Notation[DouDizhuState]):
    """A notation that stores a deal as the levels of the hands and the kitty, and the opener."""

    deal_size = 17
    score_size = 3
    decline = PASS

    def deal_of(self, state: DouDizhuState) -> Array:
        parts = (state.hands, state.kitty, state.current_player)
        return jnp.concatenate([part.ravel().astype(jnp.uint32) for part in parts])

    def start(self, deal: Array, number: Array, standing: Array) -> DouDizhuState:
        piles = deal[:-1].reshape(4, 4)
        if self.env.simple:
            return rules.new_simple_game(piles[:3])
        return rules.new_auction(piles[:3], piles[3], deal[-1])

    def write_deal(self, deal: Deal) -> dict[str, Any]:
        *hands, kitty = map(cards.spelled, np.reshape(deal[:-1], (4, 4)))
        return {"hands": hands} | ({"kitty": kitty, "opener": deal[-1]} if kitty else {})

    def read_deal(self, fields: Mapping[str, Any]) -> Deal:
        known = ("hands",) if self.env.simple else ("hands", "kitty", "opener")
        if strange := [name for name in fields if name not in known]:
            raise TichujaxError(f"this deal cannot have the field {quote(strange[0])}")
        hands, opener = fields.get("hands"), fields.get("opener", 0)
        if not isinstance(hands, list) or len(hands) != 3:
            raise TichujaxError("the deal's hands must be 3 texts, each a seat's cards")
        if type(opener) is not int or opener not in range(3):
            raise TichujaxError(f"the opener must be a seat from 0 to 2, not {quote(opener)}")
        sizes = (20, 17, 17, 0) if self.env.simple else (17, 17, 17, 3)
        piles = np.array(list(map(_read_pile, [*hands, fields.get("kitty", "")], sizes, _PILES)))
        for rank, dealt, copies in zip(cards.RANKS, piles.sum(0), cards.COPIES, strict=True):
            if dealt > copies:
                raise TichujaxError(f"{rank} is dealt {dealt} times")
        return [*cards.from_counts(piles).ravel().tolist(), opener]

    def standing(self, state: DouDizhuState) -> Array:
        return rules.points(state, state.stake)

    def explain(self, state: DouDizhuState, action: int, cards: int) -> str:
        return f"{super().explain(state, action, cards)}: {why_illegal(state, action)}"

    def dialogue(self, names: Sequence[str]) -> DouDizhuDialogue:
        return DouDizhuDialogue(self.env, names)


def _read_pile(text: object, size: int, owner: str) -> np.ndarray:
    counts = cards.counts_in(text) if isinstance(text, str) else None
    if counts is None:
        raise TichujaxError(f"{quote(text)} is not a text of the ranks {cards.RANKS}")
    if counts.sum() != size:
        raise TichujaxError(f"{owner} has {counts.sum()} cards where it needs {size}")
    return counts
