"""Tichu for a person who points at cards and buttons."""

from collections.abc import Sequence

from tichujax.core.dialogue import Choices, Dialogue, Move
from tichujax.games.tichu.actions import ACTIONS, GRAND_TICHU, PASS, TICHU, Action, Kind
from tichujax.games.tichu.cards import DOG, RANK_NAMES, card_names
from tichujax.games.tichu.picture import FACES, KIND_NAMES, in_order, receiver
from tichujax.games.tichu.piles import readings
from tichujax.games.tichu.state import Phase, TichuState
from tichujax.pictures.scene import Card

_SMALLEST_BOMB = 4  # cards
_WORDS = {PASS: "Pass", TICHU: "Tichu!", GRAND_TICHU: "Grand Tichu!"}
_DECLINES = {Phase.GRAND_TICHU: "No, deal the rest", Phase.BOMB: "No bomb"}
_QUESTIONS = {
    Phase.GRAND_TICHU: "Do you call Grand Tichu on these eight cards?",
    Phase.EXCHANGE: "Pick a card for each of the others",
    Phase.LEAD: "Your lead",
    Phase.FOLLOW: "Play or pass",
    Phase.BOMB: "Bomb out of turn?",
    Phase.WISH: "Wish for a rank",
    Phase.DRAGON_GIFT: "Who gets the Dragon's trick?",
}


class TichuPointing(Dialogue[TichuState]):
    @property
    def faces(self) -> tuple[Card, ...]:
        return tuple(sorted(FACES.values(), key=lambda card: RANK_NAMES.index(card.rank)))

    def choices(self, state: TichuState, legal: Sequence[int]) -> Choices:
        seat, phase = int(state.current_player), Phase(int(state.phase))
        taking = [ACTIONS[action] for action in legal if ACTIONS[action].ranks]
        ranks = {RANK_NAMES[rank] for action in taking for rank in action.held}
        owed = range((receiver(state) - seat) % 4, 4) if phase == Phase.EXCHANGE else ()
        pressed = (action for action in legal if phase == Phase.BOMB or not ACTIONS[action].ranks)
        return Choices(
            _QUESTIONS[phase],
            {action: self._button(state, action) for action in pressed},
            tuple(card for card in card_names(state.hands[seat]) if FACES[card].rank in ranks),
            several=True,
            slots=tuple(self.names[(seat + on) % 4] for on in owed),
        )

    def readings(self, state: TichuState, cards: Sequence[str]) -> dict[str, str]:
        """The higher Phoenix comes first."""
        line = " ".join(cards)
        found = readings(self.env.notation.read_cards(line), self.env.full_bombs)
        if state.phase == Phase.EXCHANGE or not found:
            return {line: line}
        plays = [ACTIONS[action] for action in sorted(found, reverse=True)]
        return {line.replace("Phoenix", _phoenix(play)): _title(play) for play in plays}

    def cards_in(self, state: TichuState, move: Move) -> tuple[Card, ...]:
        names = self.env.notation.write_cards(move.cards).split()
        return tuple(FACES[name] for name in in_order(names, ACTIONS[move.action]))

    def is_lead(self, state: TichuState) -> bool:
        return bool(state.phase == Phase.LEAD)

    def may_ask(self, before: TichuState, move: Move, after: TichuState, seat: int) -> bool:
        action = ACTIONS[move.action]
        plays = action.is_play and action.rank != DOG and after.phase != Phase.WISH
        passes = move.action == PASS and before.phase == Phase.FOLLOW
        goes_on = (plays or passes or action.kind == Kind.WISH) and after.round == before.round
        enough = len(card_names(after.hands[seat])) >= _SMALLEST_BOMB
        return bool(self.env.full_bombs and goes_on and enough)

    def _button(self, state: TichuState, number: int) -> str:
        action = ACTIONS[number]
        if number == PASS and int(state.phase) in _DECLINES:
            return _DECLINES[Phase(int(state.phase))]
        if action.kind == Kind.WISH:
            return RANK_NAMES[action.rank] if action.rank else "No wish"
        if action.kind == Kind.DRAGON_GIFT:
            return f"Give it to {self.names[(int(state.current_player) + action.rank) % 4]}"
        return _WORDS.get(number) or _title(action)


def _phoenix(play: Action) -> str:
    return f"Phoenix({RANK_NAMES[play.wild]})" if play.wild else "Phoenix"


def _title(play: Action) -> str:
    """Such as "Pair of 7s", "Straight, 5 to 9" or "Full house, Ks over 2s"."""
    kind, ranks = KIND_NAMES[play.kind].capitalize(), [RANK_NAMES[rank] for rank in play.ranks]
    if play.kind == Kind.SINGLE:
        return f"{kind} {ranks[0]}" if len(ranks[0]) <= 2 else f"The {ranks[0]}"
    if play.kind == Kind.FULL_HOUSE:
        return f"{kind}, {ranks[0]}s over {ranks[-1]}s"
    if ranks[0] == ranks[-1]:
        return f"{kind} of {ranks[0]}s"
    return f"{kind}, {ranks[0]} to {ranks[-1]}"
