"""This module has Tichu's side of a conversation with a person, in the console or the browser."""

from collections.abc import Iterator, Sequence
from typing import Any

import jax

from tichujax.compute.compiling import jax_defaults
from tichujax.core.dialogue import Choices, Dialogue, Move
from tichujax.games.tichu import scoring, text_input
from tichujax.games.tichu.actions import ACTIONS, GRAND_TICHU, PASS, TICHU, Action, Kind
from tichujax.games.tichu.cards import DOG, DRAGON, NATURAL, RANK_NAMES, card_names, points
from tichujax.games.tichu.host_cards import as_int, beats, readings
from tichujax.games.tichu.legal import why_barred
from tichujax.games.tichu.picture import (
    CALLS,
    CARD_NAMES,
    FACES,
    KIND_NAMES,
    by_team,
    in_order,
    receiver,
)
from tichujax.games.tichu.state import Phase, TichuState
from tichujax.pictures.scene import Card, counted
from tichujax.support.errors import TichujaxError

_NO = ("pass", "p", "no", "n", "none", "decline", "no grand tichu", "no bomb")
_GRAND = ("grand tichu", "grand", "gt")
_SEATS_ON = {"next": 1, "left": 1, "previous": 3, "right": 3}
_DECLINES = {Phase.GRAND_TICHU: "no Grand Tichu", Phase.BOMB: "no bomb"}

_SMALLEST_BOMB = 4  # cards
_BUTTONS = {PASS: "Pass", TICHU: "Tichu!", GRAND_TICHU: "Grand Tichu!"}
_QUESTIONS = {
    Phase.GRAND_TICHU: "Do you call Grand Tichu on these eight cards?",
    Phase.EXCHANGE: "Pick a card for each of the others",
    Phase.LEAD: "Your lead",
    Phase.FOLLOW: "Play or pass",
    Phase.WISH: "Wish for a rank",
    Phase.DRAGON_GIFT: "Who gets the Dragon's trick?",
}

_points = jax_defaults()(jax.jit(points))
_team_parts = jax_defaults()(jax.jit(scoring.team_parts))


class TichuDialogue(Dialogue[TichuState]):
    """A dialogue asks for moves, reads them, explains refusals and narrates the game."""

    guide = """\
5 5, 10 j q k a   play these cards, in any order
r5 g5             the same with exact suits: r red, g green, b blue, s black
ph, dr, dog, 1    Phoenix, Dragon, Dog, Mah Jong; ph=9 makes the Phoenix a 9
bomb 5 6 7 8 9    a bomb in one suit
pass, p           pass, or say no
tichu, grand      call Tichu before your first card, or Grand Tichu on eight cards
wait              stop before the others' plays until your first card, so that you can call
2 a 3             in the exchange: for the next seat, your partner, the previous seat
k, none           after the Mah Jong: your wish
next, previous    after the Dragon: who gets the trick; a seat's number does too"""

    def ask(self, state: TichuState) -> str:
        seat, phase = int(state.current_player), Phase(int(state.phase))
        if phase == Phase.EXCHANGE:
            waiting = [self.names[(seat + on) % 4] for on in range(1, 4)]
            waiting = waiting[(receiver(state) - seat) % 4 - 1 :]
            return f"Give a card {'each ' if waiting[1:] else ''}to {', '.join(waiting)}"
        if phase == Phase.DRAGON_GIFT:
            following, previous = self.names[(seat + 1) % 4], self.names[seat - 1]
            return f"Give the trick to next ({following}) or previous ({previous})"
        return {
            Phase.GRAND_TICHU: "Grand Tichu? yes or no",
            Phase.BOMB: "Bomb out of turn? Enter for no",
            Phase.WISH: "Wish for a rank, or none",
        }.get(phase) or self._question(state)

    def _question(self, state: TichuState) -> str:
        is_bound = state.wish and state.phase == Phase.FOLLOW
        if is_bound and not self.env.legal_action_mask(jax.device_put(state))[PASS]:
            return f"You must meet the wish for {RANK_NAMES[int(state.wish)]}"
        return _QUESTIONS[Phase(int(state.phase))]

    def label(self, state: TichuState, action: int) -> str:
        name = ACTIONS[action].name
        return _DECLINES.get(Phase(int(state.phase)), name) if action == PASS else name

    # Reading

    def read(self, state: TichuState, text: str) -> list[Move]:
        words = text_input.words_in(text)
        line, phase = " ".join(words).rstrip("!"), state.phase
        if line in ("tichu", "call tichu"):
            return [Move(TICHU)]
        if line in _GRAND or (phase == Phase.GRAND_TICHU and line in ("yes", "y")):
            return [Move(GRAND_TICHU)]
        if phase == Phase.WISH:
            return [_wish(line.removeprefix("wish "))]
        if line in _NO:
            return [Move(PASS)]
        if phase == Phase.GRAND_TICHU:
            raise TichujaxError("first say whether you call Grand Tichu: yes or no")
        if phase == Phase.DRAGON_GIFT:
            return [_dragon_gift(state, words[-1] if words else "")]
        if "wish" in words:
            raise TichujaxError("you are asked for a wish once you have played the Mah Jong")
        if phase == Phase.EXCHANGE:
            return text_input.gifts(self.env, state, text_input.read_cards(_without(words, "give")))
        if "give" in words:
            raise TichujaxError("the exchange is over")
        named = text_input.read_cards(_without(words, "play", "bomb"))
        return [text_input.play(self.env, state, named, bomb="bomb" in words)]

    def refuse(self, state: TichuState, move: Move) -> str:
        play, table, phase = ACTIONS[move.action], ACTIONS[int(state.table)], state.phase
        if reason := why_barred(self.env, state, move.action):
            return reason
        if play.kind == Kind.GRAND_TICHU:
            return "Grand Tichu is called on the first eight cards only"
        if play.kind == Kind.TICHU:
            return _why_no_call(state)
        if phase == Phase.EXCHANGE:
            return "you cannot pass: everyone gives away three cards"
        if phase == Phase.DRAGON_GIFT:
            return "the Dragon's trick must go to an opponent: next or previous"
        if phase == Phase.LEAD and not play.is_play:
            return "you have the lead, so you cannot pass"
        if phase == Phase.BOMB and not play.is_bomb:
            return "it is not your turn: only a bomb may be played now"
        if play.is_play and table.is_play and (flaw := _why_too_weak(play, table, state)):
            return flaw
        wish = RANK_NAMES[int(state.wish)]
        return f"the wish for {wish} is open and you can meet it, so you must"

    # Telling

    def tell(
        self, before: TichuState, move: Move, after: TichuState, viewer: int | None
    ) -> list[str]:
        seat, action = move.mover(before), ACTIONS[move.action]
        cards = self.env.notation.write_cards(move.cards).split()
        private = action.kind == Kind.GIVE or (move.action == PASS and before.phase == Phase.BOMB)
        if action.kind == Kind.GIVE:
            deed = f"{cards[0]} to {self.names[receiver(before)]}"
        elif action.is_play:
            deed = " ".join(in_order(cards, action)).replace("Phoenix", _phoenix(action))
            deed += ", a bomb!" if action.is_bomb else ""
        else:
            calls = {TICHU: "Tichu!", GRAND_TICHU: "Grand Tichu!"}
            deed = calls.get(move.action) or self.label(before, move.action)
        said = [] if private and viewer not in (None, seat) else [f"{self.names[seat]}: {deed}"]
        return [*said, *self._outcome(before, action, after, viewer)]

    def _outcome(
        self, before: TichuState, action: Action, after: TichuState, viewer: int | None
    ) -> Iterator[str]:
        seat, names = int(before.current_player), self.names
        if after.round > before.round:
            score = by_team(after.standing - before.standing, names)
            title = f"Round {int(after.round)}" if self.env.has_rounds else "The round"
            yield f"{title} is over. {score}"
            return
        if viewer is not None and before.phase == Phase.EXCHANGE != after.phase:
            givers = [((viewer + on) % 4, 3 - on) for on in range(1, 4)]
            got = (f"{CARD_NAMES[int(after.gifts[g, slot])]} from {names[g]}" for g, slot in givers)
            yield f"Received {', '.join(got)}"
        if action.is_play and not card_names(after.hands[seat]):
            yield f"Out{' first' if after.first_out == seat else ''}: {names[seat]}"
        if action.is_play and action.rank == DOG:
            yield f"The Dog hands the lead to {names[int(after.current_player)]}"
        elif before.table != PASS and after.table == PASS:
            seats_on = action.rank if action.kind == Kind.DRAGON_GIFT else 0
            taker = names[(int(before.table_owner) + seats_on) % 4]
            yield f"Trick to {taker}: {counted(int(before.trick_points), 'point')}"

    def summary(self, steps: Sequence[tuple[TichuState, Move, TichuState]]) -> list[str]:
        names, (end, last_move, _) = self.names, steps[-1]  # a match has dealt again after it
        out = [
            int(before.current_player)
            for before, move, _ in steps
            if move.cards == as_int(before.hands[before.current_player]) != 0
        ]
        lines = [
            f"{''.join(CALLS[stake])} by {names[seat]}: "
            + (f"made, +{100 * stake}" if seat == out[0] else f"lost, -{100 * stake}")
            for seat, stake in enumerate(end.calls.tolist())
            if stake
        ]
        lines.append(f"Out: {', then '.join(names[seat] for seat in out)}")
        if len(out) == 2:
            return [*lines, "A double victory, so the cards are not counted"]
        (last,), action = {*range(4)} - {*out}, ACTIONS[last_move.action]
        tricks, hand = int(end.points[last]), int(_points(end.hands[last]))
        if action.kind == Kind.DRAGON_GIFT and (end.current_player + action.rank) % 4 == last:
            tricks += int(end.trick_points)
        rivals = " and ".join(names[1 - last % 2 :: 2])
        return [
            *lines,
            f"Last hand ({names[last]}): {counted(hand, 'point')} to {rivals}",
            f"Tricks of the last player: {counted(tricks, 'point')} to {names[out[0]]}",
        ]

    # Cards and buttons, for the browser

    @property
    def faces(self) -> tuple[Card, ...]:
        return tuple(sorted(FACES.values(), key=lambda card: RANK_NAMES.index(card.rank)))

    def choices(self, state: TichuState, legal: Sequence[int]) -> Choices:
        seat, phase = int(state.current_player), Phase(int(state.phase))
        taking = [ACTIONS[action] for action in legal if ACTIONS[action].ranks]
        ranks = {RANK_NAMES[rank] for action in taking for rank in action.held}
        owed = range((receiver(state) - seat) % 4, 4) if phase == Phase.EXCHANGE else ()
        return Choices(
            self._question(state),
            {action: self._button(state, action) for action in legal if not ACTIONS[action].ranks},
            tuple(card for card in card_names(state.hands[seat]) if FACES[card].rank in ranks),
            several=True,
            slots=tuple(self.names[(seat + on) % 4] for on in owed),
        )

    def readings(self, state: TichuState, cards: Sequence[str]) -> dict[str, str]:
        """Map the text of each play that the cards make to its title, highest Phoenix first."""
        line = " ".join(cards)
        found = readings(self.env.notation.read_cards(line), self.env.full_bombs)
        if state.phase == Phase.EXCHANGE or not found:
            return {line: line}
        plays = [ACTIONS[action] for action in sorted(found, reverse=True)]
        return {line.replace("Phoenix", _phoenix(play)): _title(play) for play in plays}

    @property
    def declaration(self) -> str:
        return _BUTTONS[TICHU]

    def cards_in(self, state: TichuState, move: Move) -> tuple[Card, ...]:
        names = self.env.notation.write_cards(move.cards).split()
        return tuple(FACES[name] for name in in_order(names, ACTIONS[move.action]))

    def is_lead(self, state: TichuState) -> bool:
        return bool(state.phase == Phase.LEAD)

    def bombs(self, state: TichuState, legal: Sequence[int]) -> dict[int, str]:
        return {action: _title(ACTIONS[action]) for action in legal if ACTIONS[action].is_bomb}

    def last_chances(self, before: TichuState, move: Move, after: TichuState) -> dict[int, bool]:
        passes = move.action == PASS and before.phase == Phase.FOLLOW
        closes = after.phase == Phase.LEAD or after.turn == after.table_owner
        if not (passes and closes and self.env.full_bombs and self.env.bombs_out_of_turn):
            return {}
        owner, mover = int(before.table_owner), int(before.current_player)
        able = (seat for seat in range(4) if len(card_names(after.hands[seat])) >= _SMALLEST_BOMB)
        return {seat: seat % 2 != owner % 2 and seat != mover for seat in able}

    def _button(self, state: TichuState, number: int) -> str:
        action = ACTIONS[number]
        if number == PASS and state.phase == Phase.GRAND_TICHU:
            return "No, deal the rest"
        if action.kind == Kind.WISH:
            return RANK_NAMES[action.rank] if action.rank else "No wish"
        if action.kind == Kind.DRAGON_GIFT:
            return f"Give it to {self.names[(int(state.current_player) + action.rank) % 4]}"
        return _BUTTONS.get(number) or _title(action)

    # The score sheet

    @property
    def teams(self) -> tuple[tuple[int, ...], ...]:
        return (0, 2), (1, 3)

    def score(self, before: TichuState, after: TichuState) -> dict[str, Any]:
        """Return each team's own points by part. The rewards are only their difference."""
        names = (part.replace("tichu", "Tichu") for part in scoring.PARTS)
        return dict(zip(names, jax.device_get(_team_parts(before, after)), strict=True))


def _without(words: Sequence[str], *fillers: str) -> list[str]:
    return [word for word in words if word not in fillers]


def _wish(word: str) -> Move:
    rank = 0 if word in _NO else text_input.RANKS.get(word)
    if word not in _NO and rank not in NATURAL:
        raise TichujaxError("wish for a rank from 2 to A, or for none")
    return Move(ACTIONS.index(Action(Kind.WISH, rank or 0)))


def _dragon_gift(state: TichuState, word: str) -> Move:
    by_number = {str((int(state.current_player) + on) % 4): on for on in (1, 3)}
    if seats_on := (_SEATS_ON | by_number).get(word):
        return Move(ACTIONS.index(Action(Kind.DRAGON_GIFT, seats_on)))
    raise TichujaxError("the Dragon's trick must go to an opponent: next or previous")


def _why_no_call(state: TichuState) -> str:
    seat = state.current_player
    if state.calls[seat]:
        return "you have called already"
    if state.played[seat].any():
        return "Tichu can be called only before you play your first card"
    return "Tichu is called on fourteen cards; for Grand Tichu, type grand"


def _why_too_weak(play: Action, table: Action, state: TichuState) -> str:
    """Return why the play does not beat the table, or an empty string if it does."""
    if play.rank == DOG:
        return "the Dog can only be led"
    if table.rank == DRAGON and not play.is_bomb:
        return "only a bomb beats the Dragon"
    if beats(play, table, int(state.table_rank)):
        return ""
    if table.is_bomb:
        return f"only a higher bomb beats {table.name}"
    if (play.kind, len(play.ranks)) != (table.kind, len(table.ranks)):
        return f"{_kind(play)} cannot go on {_kind(table)}: follow with the same kind, or bomb"
    return f"{play.name} does not beat {table.name}"


def _kind(play: Action) -> str:
    if play.kind == Kind.STEPS:
        return f"steps of {len(play.ranks) // 2} pairs"
    length = f" of {len(play.ranks)}" if play.kind == Kind.STRAIGHT else ""
    return f"a {KIND_NAMES[play.kind]}{length}"


def _phoenix(play: Action) -> str:
    return f"Phoenix({RANK_NAMES[play.wild]})" if play.wild else "Phoenix"


def _title(play: Action) -> str:
    """Return a title such as "Pair of 7s", "Straight, 5 to 9" or "Full house, Ks over 2s"."""
    kind, ranks = KIND_NAMES[play.kind].capitalize(), [RANK_NAMES[rank] for rank in play.ranks]
    if play.kind == Kind.SINGLE:
        return f"{kind} {ranks[0]}" if len(ranks[0]) <= 2 else f"The {ranks[0]}"
    if play.kind == Kind.FULL_HOUSE:
        return f"{kind}, {ranks[0]}s over {ranks[-1]}s"
    if ranks[0] == ranks[-1]:
        return f"{kind} of {ranks[0]}s"
    return f"{kind}, {ranks[0]} to {ranks[-1]}"
