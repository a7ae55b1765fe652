"""What hold'em asks a person, and what it says of the moves."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import jax
import numpy as np

from tichujax.core.dialogue import Amount, Choices, Dialogue, Move
from tichujax.core.notation import quote
from tichujax.games.holdem import actions
from tichujax.games.holdem.actions import ALL_IN, CALL, FOLD, NAMES
from tichujax.games.holdem.betting import MOST_CHIPS
from tichujax.games.holdem.cards import NO_CARD, NUM_CARDS, STREETS, write_cards
from tichujax.games.holdem.picture import faces, hand_name, outcome
from tichujax.games.holdem.state import HoldemState
from tichujax.pictures.scene import Card
from tichujax.support.errors import TichujaxError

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
_REMARK = re.compile(r" \(.*\)$")  # of a label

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
        passive = f"Fold, call {to_call:,}" if to_call else "Check"
        return f"{passive}, or {_verb(state)} {sizes}" if most else passive.replace(",", " or", 1)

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
        return f"you {objection(self.env, state, move.action, move.cards or 0)}"

    def tell(
        self, before: HoldemState, move: Move, after: HoldemState, viewer: int | None
    ) -> list[str]:
        seat, said = int(before.current_player), self.label(before, move.action)
        if move.action > CALL:
            said = _raise(before, int(after.betting.bets[before.betting.street, seat]))
        all_in = "" if after.betting.behind[seat] else ", all-in"
        return [f"{self.names[seat]}: {said}{all_in}", *self._sequel(before, after)]

    @property
    def faces(self) -> tuple[Card, ...]:
        return faces(range(NUM_CARDS))

    def choices(self, state: HoldemState, legal: Sequence[int]) -> Choices:
        least, most = map(int, self.env.raise_range(state))
        totals, free = self.env.raise_totals(state).tolist(), least < most
        marks = {a: (NAMES[a].removeprefix("raise "), totals[a]) for a in legal if a > CALL}
        buttons = {a: self.label(state, a) for a in legal if a <= CALL or not free}
        amount = Amount(_verb(state), least, most, marks) if free else None
        return Choices(self.ask(state), buttons, amount=amount)

    def _sequel(self, before: HoldemState, after: HoldemState) -> Iterator[str]:
        board = [card for card in after.open_board.tolist() if card != NO_CARD]
        if (before.open_board != after.open_board).any():
            title = "Board" if after.terminated else STREETS[int(after.betting.street)].title()
            yield f"{title}: {write_cards(board, ' ')}"
        for seat in np.flatnonzero(after.shown).tolist():
            cards = write_cards(sorted(after.hands[seat], reverse=True), " ")
            yield f"{self.names[seat]}: shows {cards}, {hand_name(after, seat)}"
        if after.betting.over:
            yield f"Result: {outcome(after, self.names)}"


def objection(env: Any, state: HoldemState, action: int, total: int) -> str:
    """Why a move is illegal, as the rest of a sentence about its player."""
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
