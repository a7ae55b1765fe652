"""This module has Tichu's side of a conversation with a person, in the console or the browser."""

from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np

from tichujax.compute.compiling import jax_defaults
from tichujax.core.dialogue import Choices, Dialogue, Move
from tichujax.games.tichu import scoring, text_input
from tichujax.games.tichu.actions import ACTIONS, GRAND_TICHU, PASS, TICHU, Action, Kind
from tichujax.games.tichu.cards import DOG, DRAGON, NUMBER_NAMES, RANK_NAMES, card_names, points
from tichujax.games.tichu.host_cards import as_int, beats, readings
from tichujax.games.tichu.legal import why_barred
from tichujax.games.tichu.picture import (
    CALLS,
    CARD_NAMES,
    FACES,
    KIND_NAMES,
    by_team,
    in_order,
    receivers,
    seen_by,
)
from tichujax.games.tichu.state import Phase, TichuState
from tichujax.pictures.scene import Card, counted
from tichujax.support.errors import TichujaxError

_GRAND = ("grand tichu", "grand", "gt")
_DIRECTIONS = {"left": "next", "right": "previous"}
_RECEIVERS: dict[tuple[int, ...], str] = {(1, 3): "opponents", (2, 4): "partners"}
_DECLINES = {Phase.GRAND_TICHU: "no Grand Tichu", Phase.BOMB: "no bomb"}

_SMALLEST_BOMB = 4  # cards
_SHOUTS = {TICHU: "Tichu!", GRAND_TICHU: "Grand Tichu!"}
_QUESTIONS = {
    Phase.GRAND_TICHU: "Do you call Grand Tichu on these {first} cards?",
    Phase.EXCHANGE: "Pick a card for each of the {others}",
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
tichu, grand      call Tichu before your first card, or Grand Tichu in mid-deal
wait              stop before the others' plays until your first card, so that you can call
2 a 3             in the exchange: a card for each seat that gets one, in the order of play
k, none           after the Mah Jong: your wish
next, previous    after the Dragon: who gets the trick; a seat's number does too"""

    @property
    def seat_names(self) -> Sequence[str]:
        return self.env.state_class.seat_names(self.names)

    def seat_of(self, before: TichuState, move: Move) -> int:
        player = move.mover(before)
        return int(seen_by(before, player).seat_in_play(player))

    def ask(self, state: TichuState) -> str:
        phase, names = Phase(int(state.phase)), self.seat_names
        if phase == Phase.EXCHANGE:
            waiting = [names[seat] for seat in receivers(state)]
            return f"Give a card {'each ' if waiting[1:] else ''}to {', '.join(waiting)}"
        if phase == Phase.DRAGON_GIFT:
            offers = (f"{word} ({names[seat]})" for word, seat in self._takers(state).values())
            return f"Give the {'lead' if state.table == PASS else 'trick'} to {' or '.join(offers)}"
        return {
            Phase.GRAND_TICHU: "Grand Tichu? yes or no",
            Phase.BOMB: "Bomb out of turn? Enter for no",
            Phase.WISH: "Wish for a rank, or none",
        }.get(phase) or self._question(state)

    def _question(self, state: TichuState) -> str:
        is_bound = state.wish and state.phase == Phase.FOLLOW
        if is_bound and not self.env.legal_action_mask(jax.device_put(state))[PASS]:
            return f"You must meet the wish for {RANK_NAMES[int(state.wish)]}"
        if state.phase == Phase.DRAGON_GIFT and state.table == PASS:
            return "Which partner leads?"
        others = _RECEIVERS.get(state.receivers, "others")
        question = _QUESTIONS[Phase(int(state.phase))]
        return question.format(first=NUMBER_NAMES[state.first_cards], others=others)

    def _takers(self, state: TichuState) -> dict[int, tuple[str, int]]:
        """Map each action that gives a trick away to its word, such as "next", and to that seat.

        The Dragon's trick goes to an opponent. In Tientsin, the Dog's lead goes to a partner.
        """
        gifts = ((n, x) for n, x in enumerate(self.env.action_list) if x.kind == Kind.DRAGON_GIFT)
        return {
            number: (gift.name.split()[-1], (int(state.mover) + gift.rank) % len(state.seats))
            for number, gift in sorted(gifts, key=lambda pair: pair[1].rank)
            if gift.rank % 2 == (state.table != PASS)
        }

    def _no_taker(self, state: TichuState) -> str:
        words = " or ".join(word for word, _ in self._takers(state).values())
        if state.table == PASS:
            return f"the Dog's lead must go to a partner: {words}"
        return f"the Dragon's trick must go to an opponent: {words}"

    def label(self, state: TichuState, action: int) -> str:
        name = self.env.action_list[action].name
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
            wish = Action(Kind.WISH, text_input.read_wish(line.removeprefix("wish ")))
            return [Move(ACTIONS.index(wish))]
        if line in text_input.NO:
            return [Move(PASS)]
        if phase == Phase.GRAND_TICHU:
            raise TichujaxError("first say whether you call Grand Tichu: yes or no")
        if phase == Phase.DRAGON_GIFT:
            word = _DIRECTIONS.get(last := "".join(words[-1:]), last)
            for action, (direction, seat) in self._takers(state).items():
                if word in (direction, str(seat)):
                    return [Move(action)]
            raise TichujaxError(self._no_taker(state))
        if "wish" in words:
            raise TichujaxError("you are asked for a wish once you have played the Mah Jong")
        if phase == Phase.EXCHANGE:
            return text_input.gifts(self.env, state, text_input.read_cards(words, "give"))
        if "give" in words:
            raise TichujaxError("the exchange is over")
        named = text_input.read_cards(words, "play", "bomb")
        return [text_input.play(self.env, state, named, bomb="bomb" in words)]

    def refuse(self, state: TichuState, move: Move) -> str:
        play, table, phase = ACTIONS[move.action], ACTIONS[int(state.table)], state.phase
        if reason := why_barred(self.env, state, move.action):
            return reason
        if play.kind == Kind.GRAND_TICHU:
            return (
                f"Grand Tichu is called on the first {NUMBER_NAMES[state.first_cards]} cards only"
            )
        if play.kind == Kind.TICHU:
            return _why_no_call(state)
        if phase == Phase.EXCHANGE:
            return (
                f"you cannot pass: everyone gives away {NUMBER_NAMES[len(state.receivers)]} cards"
            )
        if phase == Phase.DRAGON_GIFT:
            return self._no_taker(state)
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
        names, action = self.seat_names, self.env.action_list[move.action]
        cards = " ".join(card.name for card in self.cards_in(before, move))
        private = action.kind == Kind.GIVE or (move.action == PASS and before.phase == Phase.BOMB)
        if action.kind == Kind.GIVE:
            deed = f"{cards} to {names[receivers(before)[0]]}"
        elif action.is_play:
            deed = cards.replace("Phoenix", _phoenix(action))
            deed += ", a bomb!" if action.is_bomb else ""
        else:
            deed = _SHOUTS.get(move.action) or self.label(before, move.action)
        hidden = private and viewer not in (None, move.mover(before))
        said = [] if hidden else [f"{names[self.seat_of(before, move)]}: {deed}"]
        return [*said, *self._outcome(before, action, after, viewer)]

    def _outcome(
        self, before: TichuState, action: Action, after: TichuState, viewer: int | None
    ) -> Iterator[str]:
        seat, names = int(before.mover), self.seat_names
        if after.round > before.round:
            score = by_team(after.standing - before.standing, names)
            title = f"Round {int(after.round)}" if self.env.has_rounds else "The round"
            yield f"{title} is over. {score}"
            return
        if viewer is not None and before.phase == Phase.EXCHANGE != after.phase:
            for own in dict.fromkeys(map(int, after.seats_of(viewer))):
                givers = [((own - on) % len(names), on - 1) for on in after.receivers[::-1]]
                got = (f"{CARD_NAMES[int(after.gifts[g, i])]} from {names[g]}" for g, i in givers)
                yield f"{'Received' if own == viewer else 'The dummy received'} {', '.join(got)}"
        if action.is_play and not card_names(after.hands[seat]):
            yield f"Out{' first' if after.first_out == seat else ''}: {names[seat]}"
        hands_over = action.is_play or action.kind == Kind.DRAGON_GIFT
        if hands_over and before.table == PASS and after.phase == Phase.LEAD:
            yield f"The Dog hands the lead to {names[int(after.mover)]}"
        elif before.table != PASS and after.table == PASS:
            seats_on = action.rank if action.kind == Kind.DRAGON_GIFT else 0
            taker = names[(int(before.table_owner) + seats_on) % len(names)]
            yield f"Trick to {taker}: {counted(int(before.trick_points), 'point')}"

    def summary(self, steps: Sequence[tuple[TichuState, Move, TichuState]]) -> list[str]:
        names, (end, last_move, _) = self.seat_names, steps[-1]  # a match has dealt again after it
        out = [
            int(before.mover)
            for before, move, _ in steps
            if move.cards == as_int(before.hands[before.mover]) != 0
        ]
        lines = [
            f"{''.join(CALLS[stake])} by {names[seat]}: "
            + (f"made, +{100 * stake}" if seat == out[0] else f"lost, -{100 * stake}")
            for seat, stake in enumerate(end.calls.tolist())
            if stake
        ]
        lines.append(f"Out: {', then '.join(names[seat] for seat in out)}")
        if 2 * len(out) == len(names):
            victory = self.env.part_names[1].replace("_", " ")
            return [*lines, f"A {victory}, so the cards are not counted"]
        (last,), action = {*range(len(names))} - {*out}, self.env.action_list[last_move.action]
        tricks, hand = int(end.points[last]), int(_points(end.hands[last]))
        if action.kind == Kind.DRAGON_GIFT and (end.mover + action.rank) % len(names) == last:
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
        actions, hand = self.env.action_list, card_names(state.hands[state.mover])
        taking = [actions[action] for action in legal if actions[action].ranks]
        ranks = {RANK_NAMES[rank] for action in taking for rank in action.held}
        owed = receivers(state) if state.phase == Phase.EXCHANGE else ()
        return Choices(
            self._question(state),
            {action: self._button(state, action) for action in legal if not actions[action].ranks},
            tuple(card for card in hand if FACES[card].rank in ranks),
            several=True,
            slots=tuple(self.seat_names[seat] for seat in owed),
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
        return _SHOUTS[TICHU]

    def cards_in(self, state: TichuState, move: Move) -> tuple[Card, ...]:
        names = self.env.notation.write_cards(move.cards).split()
        return tuple(FACES[name] for name in in_order(names, ACTIONS[move.action]))

    def is_lead(self, state: TichuState) -> bool:
        return bool(state.phase == Phase.LEAD)

    def bombs(self, state: TichuState, legal: Sequence[int]) -> dict[int, str]:
        return {
            action: _title(ACTIONS[action])
            for action in legal
            if self.env.action_list[action].is_bomb
        }

    def last_chances(self, before: TichuState, move: Move, after: TichuState) -> dict[int, bool]:
        passes = move.action == PASS and before.phase == Phase.FOLLOW
        closes = after.phase == Phase.LEAD or after.turn == after.table_owner
        if not (passes and closes and self.env.full_bombs and self.env.bombs_out_of_turn):
            return {}
        sizes = [len(card_names(hand)) for hand in after.hands]
        loses, chances = 1 - int(before.table_owner) % 2, {}
        for player in range(len(self.names)):
            if able := [x for x in after.seats_of(player) if sizes[x] >= _SMALLEST_BOMB]:
                chances[player] = player % 2 == loses and any(x != before.mover for x in able)
        return chances

    def _button(self, state: TichuState, number: int) -> str:
        action = self.env.action_list[number]
        if number == PASS and state.phase == Phase.GRAND_TICHU:
            return "No, deal the rest"
        if action.kind == Kind.WISH:
            return RANK_NAMES[action.rank] if action.rank else "No wish"
        if action.kind == Kind.DRAGON_GIFT:
            return f"Give it to {self.seat_names[self._takers(state)[number][1]]}"
        return _SHOUTS.get(number, "Pass")

    # The score sheet

    @property
    def teams(self) -> tuple[tuple[int, ...], ...]:
        if len(self.names) % 2:  # Threechu's teams change from round to round
            return super().teams
        return tuple(tuple(range(team, len(self.names), 2)) for team in range(2))

    def score(self, before: TichuState, after: TichuState) -> dict[str, Any]:
        """Return each team's own points by part. The rewards are only their difference."""
        names = (part.replace("tichu", "Tichu") for part in self.env.part_names)
        parts = np.asarray(_team_parts(before, after))[:, [team[0] % 2 for team in self.teams]]
        return dict(zip(names, parts, strict=True))


def _why_no_call(state: TichuState) -> str:
    seat = int(state.mover)
    if state.calls[seat]:
        return "you have called already"
    if state.played[seat].any():
        return "Tichu can be called only before you play your first card"
    size = NUMBER_NAMES[state.hand_sizes[seat]]
    return f"Tichu is called on {size} cards; for Grand Tichu, type grand"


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
