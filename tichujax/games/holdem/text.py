"""This module has hold'em's picture, its dialogue with a person, and its notation for records.

A recorded raise has its exact total where other games have a move's exact cards.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.compiling import jit_method
from tichujax.compute.ops import select
from tichujax.core.dialogue import Amount, Choices, Dialogue, Move
from tichujax.core.notation import Deal, Notation, quote, whole_numbers
from tichujax.core.state import scene_of
from tichujax.games.holdem import actions
from tichujax.games.holdem import betting as rules
from tichujax.games.holdem import cards as deck
from tichujax.games.holdem.actions import ALL_IN, CALL, FOLD, NAMES
from tichujax.games.holdem.betting import BIG_BLIND, MOST_CHIPS, Stakes
from tichujax.games.holdem.cards import NO_CARD, STREETS, parse_cards, write_cards
from tichujax.games.holdem.state import HoldemState, apply_move, new_hand, result
from tichujax.games.seats import is_to_act
from tichujax.pictures.scene import FACE_DOWN, Card, Pile, Scene, Seat
from tichujax.support.errors import TichujaxError

# The picture

_EMBLEMS = ("club", "diamond", "heart", "spade")


@scene_of.register(HoldemState)
def scene(state: HoldemState, viewer: int | None, names: Sequence[str]) -> Scene:
    """Describe the table as `viewer` sees it, or with all hands open for None."""
    betting, board = state.betting, faces(state.open_board)
    street = "showdown" if betting.showdown else STREETS[int(betting.street)]
    return Scene(
        seats=tuple(_seat(state, seat, viewer, name) for seat, name in enumerate(names)),
        viewer=viewer,
        middle=(Pile(board, street),) if board else (),
        badges=(f"Pot {betting.pot:,}",),
        status=_status(state, names),
    )


def hand_name(state: HoldemState, seat: int) -> str:
    category = deck.Category(int(deck.category_of(state.strengths[seat])))
    return category.name.lower().replace("_", " ")


def outcome(state: HoldemState, names: Sequence[str]) -> str:
    won = zip(names, result(state).tolist(), strict=True)
    return ", ".join(f"{name} {chips:+,}" for name, chips in won if chips) or "the pot is split"


def _status(state: HoldemState, names: Sequence[str]) -> str:
    name, to_call = names[int(state.current_player)], int(state.betting.to_call)
    if state.illegal:
        return f"{name} made an illegal move"
    if state.terminated:
        return f"The hand is over: {outcome(state, names)}"
    return f"{name} to act" + (f": {to_call:,} to call" if to_call else "")


def _seat(state: HoldemState, seat: int, viewer: int | None, name: str) -> Seat:
    betting, folded = state.betting, bool(state.betting.folded[seat])
    if viewer in (None, seat) or state.shown[seat]:
        cards = faces(sorted(state.hands[seat], reverse=True))
    else:
        cards = () if folded else (FACE_DOWN,) * 2
    behind, bet = int(betting.behind[seat]), int(betting.street_bets[seat])
    if betting.over:
        behind, bet = int(betting.stakes.stacks[seat] + result(state)[seat]), 0
    labels = [f"stack {behind:,}"]
    if bet > 0:
        labels.append(f"bet {bet:,}")
    if folded:
        labels.append("folded")
    if state.shown[seat]:
        labels.append(hand_name(state, seat))
    badges = ["button"] if seat == len(state.hands) - 1 else []
    if not behind and not state.terminated:
        badges.append("all-in")
    return Seat(name, cards, tuple(labels), tuple(badges), side=seat, to_act=is_to_act(state, seat))


def faces(cards: Iterable[int]) -> tuple[Card, ...]:
    return tuple(
        Card(deck.NAMES[card], deck.RANKS[card // 4].replace("T", "10"), _EMBLEMS[card % 4])
        for card in cards
        if card != NO_CARD
    )


# The dialogue

_WORDS = {
    **dict.fromkeys(("f", "fold"), FOLD),
    **dict.fromkeys(("c", "call"), CALL),
    **dict.fromkeys(("a", "all-in", "all in", "allin", "shove"), ALL_IN),
}
_CHIPS = r"[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+"
_RAISE = re.compile(
    rf"(?:raise|bet|r|b)? ?(?:to )?(?:(?P<chips>{_CHIPS})|(?P<blinds>[0-9]*\.?[0-9]+) ?bb"
    r"|(?P<percent>[0-9]+) ?%(?: pot)?|(?P<pots>[0-9]+/[1-9][0-9]*|[0-9]*\.?[0-9]+|) ?pots?)"
)
_REMARK = re.compile(r" \(.*\)$")  # the size in brackets that ends a raise's label

_nearest = jax.jit(actions.nearest)


class HoldemDialogue(Dialogue[HoldemState]):
    guide = """\
f, c, x           fold, call, check
raise 350, 350    bet, or raise to this total for the street
2.5bb             likewise, in big blinds
pot, 1/2 pot, 60% call, and add this much of the pot
a, all-in         bet all that you have"""

    def ask(self, state: HoldemState) -> str:
        least, most = map(int, self.env.raise_range(state))
        sizes = f"{least:,} to {most:,}" if least < most else f"{most:,}"
        to_call = int(state.betting.to_call)
        if not most:
            return f"Fold or call {to_call:,}" if to_call else "Check"
        passive = f"Fold, call {to_call:,}" if to_call else "Check"
        return f"{passive}, or {_verb(state)} {sizes}"

    def label(self, state: HoldemState, action: int) -> str:
        to_call, total = int(state.betting.to_call), int(self.env.raise_totals(state)[action])
        if action == CALL:
            return f"call {to_call:,}" if to_call else "check"
        if action == FOLD or not total:
            return NAMES[action]
        return f"{_raise(state, total)} ({NAMES[action].removeprefix('raise ')})"

    def read(self, state: HoldemState, text: str) -> list[Move]:
        words, betting = _REMARK.sub("", " ".join(text.lower().split())), state.betting
        to_call = int(betting.to_call)
        if words in ("x", "k", "check"):
            if to_call:
                raise TichujaxError(f"there is a bet of {to_call:,} to call, so no check")
            return [Move(CALL)]
        if words in (f"call {to_call}", f"call {to_call:,}"):
            return [Move(CALL)]
        if words in _WORDS:
            calls_all = _WORDS[words] == ALL_IN and to_call == betting.behind[betting.seat]
            return [Move(CALL if calls_all else _WORDS[words])]
        if not (match := _RAISE.fullmatch(words)):
            raise TichujaxError(f"{quote(text)} is not a move. {self.ask(state)}")
        total = min(max(_total(state, match), 1), MOST_CHIPS + 1)
        return [Move(int(_nearest(betting, np.int32(total))), total)]

    def refuse(self, state: HoldemState, move: Move) -> str:
        return f"you {why_illegal(self.env, state, move.action, move.cards or 0)}"

    def tell(
        self, before: HoldemState, move: Move, after: HoldemState, viewer: int | None
    ) -> list[str]:
        seat, said = int(before.current_player), self.label(before, move.action)
        if move.action > CALL:
            said = _raise(before, int(after.betting.bets[before.betting.street, seat]))
        all_in = "" if after.betting.behind[seat] else ", all-in"
        return [f"{self.names[seat]}: {said}{all_in}", *self._consequences(before, after)]

    @property
    def faces(self) -> tuple[Card, ...]:
        return faces(range(deck.NUM_CARDS))

    def choices(self, state: HoldemState, legal: Sequence[int]) -> Choices:
        least, most = map(int, self.env.raise_range(state))
        totals, free = self.env.raise_totals(state).tolist(), least < most
        marks = {a: (NAMES[a].removeprefix("raise "), totals[a]) for a in legal if a > CALL}
        buttons = {a: self.label(state, a) for a in legal if a <= CALL or not free}
        amount = Amount(_verb(state), least, most, marks) if free else None
        return Choices(self.ask(state), buttons, amount=amount)

    def _consequences(self, before: HoldemState, after: HoldemState) -> Iterator[str]:
        if (before.open_board != after.open_board).any():
            title = "Board" if after.terminated else STREETS[int(after.betting.street)].title()
            yield f"{title}: {_board(after)}"
        yield from self._showdown(after)
        if after.betting.over:
            yield f"Result: {outcome(after, self.names)}"

    def _showdown(self, state: HoldemState) -> Iterator[str]:
        for seat in np.flatnonzero(state.shown).tolist():
            cards = write_cards(sorted(state.hands[seat], reverse=True), " ")
            yield f"{self.names[seat]}: shows {cards}, {hand_name(state, seat)}"

    def summary(self, steps: Sequence[tuple[HoldemState, Move, HoldemState]]) -> list[str]:
        end = steps[-1][2]
        lines = [f"Board: {_board(end) or 'no card was dealt'}", *self._showdown(end)]
        if folded := [self.names[seat] for seat in np.flatnonzero(end.betting.folded).tolist()]:
            lines.append(f"Folded: {', '.join(folded)}")
        return lines


def _board(state: HoldemState) -> str:
    return write_cards((card for card in state.open_board.tolist() if card != NO_CARD), " ")


def why_illegal(env: Any, state: HoldemState, action: int, total: int) -> str:
    """Say why a move is illegal, as the rest of a sentence about its player."""
    betting, (least, most) = state.betting, map(int, env.raise_range(state))
    if action <= CALL:
        return f"cannot {NAMES[action]} with an amount" if total else "cannot fold to no bet"
    if most:
        sizes = f"from {least:,} to {most:,}" if least < most else f"only {most:,}, all-in"
        asked = f"to {total:,}" if 1 < total <= MOST_CHIPS else "by that much"
        return f"cannot raise {asked}: the total may be {sizes}"
    if betting.to_call == betting.behind[betting.seat]:
        return "cannot raise: a call takes the whole stack"
    others = ~betting.folded & (np.arange(len(betting.folded)) != betting.seat)
    if ((betting.street_bets + betting.behind)[others] > betting.street_bets.max()).any():
        return "cannot raise: an all-in of less than a full raise does not reopen the betting"
    return "cannot raise: nobody has the chips to call more"


def _verb(state: HoldemState) -> str:
    return "raise to" if state.betting.street_bets.any() else "bet"


def _raise(state: HoldemState, total: int) -> str:
    return f"{_verb(state)} {total:,}"


def _total(state: HoldemState, match: re.Match[str]) -> int:
    betting = state.betting
    if match["chips"]:
        return int(match["chips"].replace(",", ""))
    if match["blinds"]:
        return int(Fraction(match["blinds"]) * int(betting.stakes.min_bet))
    share = Fraction(f"{match['percent']}/100" if match["percent"] else match["pots"] or 1)
    return int(betting.street_bets.max()) + int(share * int(betting.pot + betting.to_call))


# The notation

_FIELDS = ("hands", "board", "stacks", "blinds", "antes", "min_bet", "mucks", "forfeits")


def logged_move(total: int, street: int) -> int:
    """Return the `cards` of a move from a log: its total, and the street on which it was made."""
    return total | (street + 1) << 32


def muck_ranks(players: int, mucks: Sequence[int], forfeits: Sequence[int]) -> list[int]:
    """Return `new_hand`'s mucks. `forfeits` lists the seats that gave up, in that order."""
    ranks = {seat: rank for rank, seat in enumerate(reversed(forfeits), 2)}
    return [ranks.get(seat, int(seat in mucks)) for seat in range(players)]


class HoldemNotation(Notation[HoldemState]):
    decline = -1
    choices = ("mucks", "forfeits")

    @property
    def deal_size(self) -> int:  # type: ignore[override]
        return 6 * int(self.env.players) + 6

    @property
    def score_size(self) -> int:  # type: ignore[override]
        return self.env.players

    def deal_of(self, state: HoldemState) -> Array:
        parts = (state.hands, state.board, *state.betting.stakes, state.muck_ranks)
        return jnp.concatenate([part.ravel().astype(jnp.uint32) for part in parts])

    def start(self, deal: Array, number: Array, standing: Array) -> HoldemState:
        hands, board, *stakes, min_bet, mucks = self._parts(deal.astype(jnp.int32))
        return new_hand(hands.reshape(-1, 2), board, Stakes._make([*stakes, min_bet[0]]), mucks)

    def write_deal(self, deal: Deal) -> dict[str, Any]:
        words = np.array(deal, np.int64).astype(np.int32).tolist()  # a blind may be negative
        hands, board, stacks, blinds, antes, (min_bet,), mucks = self._parts(words)
        in_order = sorted(range(len(mucks)), key=lambda seat: -mucks[seat])
        fields = {
            "hands": [write_cards(hands[n : n + 2]) for n in range(0, len(hands), 2)],
            "board": write_cards(board),
            "stacks": stacks,
            "blinds": blinds,
            "antes": antes,
            "min_bet": min_bet,
            "mucks": [seat for seat, mucked in enumerate(mucks) if mucked],
            "forfeits": [seat for seat in in_order if mucks[seat] > 1],
        }
        defaults = self._default_fields
        return {name: value for name, value in fields.items() if value != defaults.get(name)}

    def read_deal(self, fields: Mapping[str, Any]) -> Deal:
        players, fields = self.env.players, {**self._default_fields, **fields}
        if unknown := [name for name in fields if name not in _FIELDS]:
            raise TichujaxError(f"a deal has no {quote(unknown[0])}, only {', '.join(_FIELDS)}")
        written = fields.get("hands")
        hands = list(map(parse_cards, written)) if isinstance(written, list) else []
        board = parse_cards(fields.get("board", ""))
        if list(map(len, [*hands, board])) != [2] * players + [5]:
            raise TichujaxError(f"a deal has {players} hands of two cards, and a board of five")
        deck.check_distinct(dealt := [card for part in (*hands, board) for card in part])
        for name in ("mucks", "forfeits"):
            seats = fields[name]
            if not isinstance(seats, list) or any(seat not in range(players) for seat in seats):
                raise TichujaxError(f"{name} must be a list of seats, not {quote(seats)}")
        end = rules.deepest_stack(players) + 1
        some, any_number = range(1, end), range(end)
        return [
            *dealt,
            *whole_numbers("the stacks", fields["stacks"], players, some),
            *whole_numbers("the blinds", fields["blinds"], players, range(1 - end, end)),
            *whole_numbers("the antes", fields["antes"], players, any_number),
            *whole_numbers("min_bet", [fields["min_bet"]], 1, some),
            *muck_ranks(players, fields["mucks"], fields["forfeits"]),
        ]

    def check_deal(self, deal: Deal, number: int) -> None:
        if number:
            raise TichujaxError("a game of hold'em is one hand: give each its own record")

    def standing(self, state: HoldemState) -> Array:
        return result(state)

    def score(self, gain: Sequence[int], returns: Sequence[float]) -> tuple[Any, ...]:
        """Return a hand's score. If the blinds alone decide the hand, only its rewards show it."""
        return tuple(gain if any(gain) else map(int, returns))

    def read_score(self, score: object) -> list[int]:
        most = self.env.players * MOST_CHIPS
        return whole_numbers("the score", score, self.score_size, range(-most, most + 1))

    def explain(self, state: HoldemState, action: int, cards: int) -> str:
        street, total = divmod(cards, 2**32)
        if street not in (0, (now := int(state.betting.street)) + 1):
            logged = STREETS[street - 1]
            return f"the cards dealt are for the {logged}, but the betting is at the {STREETS[now]}"
        return f"seat {state.current_player} {why_illegal(self.env, state, action, total)}"

    def dialogue(self, names: Sequence[str]) -> HoldemDialogue:
        return HoldemDialogue(self.env, names)

    @jit_method
    def cards_of(self, state: HoldemState, action: Array) -> Array:
        return jnp.array([self.env.raise_totals(state)[action], 0], jnp.uint32)

    def as_recorded(self, state: HoldemState, action: Array, cards: Array) -> tuple[Array, Array]:
        """Name a raise by the nearest action, and drop a log's street if it is the right one."""
        total, street = cards.astype(jnp.int32)
        sized = (action > CALL) & (action < self.env.num_actions) & (total > 0)
        action = jnp.where(sized, actions.nearest(state.betting, total), action)
        return action, cards.at[1].multiply(street != state.betting.street + 1)

    @jit_method
    def step(self, state: HoldemState, action: Array, cards: Array) -> HoldemState:
        total, wrong_street = cards[0].astype(jnp.int32), cards[1] > 0
        exact = (total != 0) & (action >= FOLD) & (action < self.env.num_actions)
        raised = self.env.raise_to(state, jnp.where((action > CALL) & ~wrong_street, total, 0))
        return select(exact | wrong_street, raised, self.env.step(state, action))

    def replay_step(self, state: HoldemState, action: Array, cards: Array) -> HoldemState:
        """Also allow two moves that some houses do: a fold to no bet, and a `lenient` raise."""
        betting, (total, wrong_street) = state.betting, cards.astype(jnp.int32)
        size = jnp.where(total == 0, actions.totals(betting, lenient=True)[action], total)
        least, most = rules.raise_range(betting, lenient=True)
        raises = (action > CALL) & (action <= ALL_IN) & (least.clip(1) <= size) & (size <= most)
        bets = betting.bets.sum(0)  # no side pot may be left without a seat to win it
        matched = (~betting.folded & (bets >= bets[betting.seat])).sum() > 1
        folds = (action == FOLD) & (total == 0) & matched
        allowed = (raises | folds) & (wrong_street == 0) & ~state.terminated
        return select(allowed, apply_move(state, folds, size), self.step(state, action, cards))

    def write_cards(self, cards: int) -> str:
        return str(cards)

    def read_cards(self, text: str) -> int:
        if not (text := text.strip()).isdecimal() or not 0 < int(text) <= MOST_CHIPS:
            raise TichujaxError(f"a raise goes to 1 to {MOST_CHIPS:,} chips, not {quote(text)}")
        return int(text)

    @property
    def _default_fields(self) -> dict[str, Any]:
        """The values that a written deal leaves out."""
        players = self.env.players
        return {
            "stacks": [self.env.starting_stack] * players,
            "blinds": rules.standard_blinds(players).tolist(),
            "antes": [0] * players,
            "min_bet": BIG_BLIND,
            "mucks": [],
            "forfeits": [],
        }

    def _parts(self, deal: Any) -> list[Any]:
        players = self.env.players
        ends = np.cumsum([2 * players, 5, players, players, players, 1, players]).tolist()
        return [deal[start:end] for start, end in zip([0, *ends], ends, strict=False)]
