"""One round of Tichu, from the eighth card to the score."""

from .cards import FACE, RANKS, points
from .combinations import beats, bombs, forms, laid_on, legal_plays

SEATS = range(4)


class BrokenRule(AssertionError):
    """A move that the rules do not allow."""


def seats_after(seat):
    """The next seat, the partner, the previous seat, and the seat itself."""
    return [(seat + offset) % 4 for offset in (1, 2, 3, 4)]


class Round:
    """`seat` must decide `question`, by one of `legal()`, until `scores` is set.

    `full_rules=False` leaves out one-suit bombs and out-of-turn bombs.
    """

    def __init__(self, hands, full_rules=True):
        self.full_rules = full_rules
        self.hands = [frozenset(hand) for hand in hands]
        self.question, self.seat = "grand tichu", 0
        self.calls = [0, 0, 0, 0]  # points at stake
        self.gifts = []  # (receiver, card), face down until there are twelve
        self.has_played = [False] * 4
        self.wish = None
        self.table = None  # the play to beat
        self.owner = None  # who made it
        self.trick = []  # all cards of the open trick
        self.passed = set()  # since the last play
        self.next_turn = None  # None when the trick is about to be taken
        self.bombers = []  # seats still to be asked for an out-of-turn bomb
        self.won = [[], [], [], []]
        self.out = []  # in order
        self.scores = None  # of seats 0 and 2, and of seats 1 and 3

    def legal(self):
        """The legal actions by name, each with its Play if it is one."""
        match self.question:
            case "grand tichu":
                return dict.fromkeys(["grand tichu", "pass"])
            case "give":
                gifts = [f"give {FACE[card]}" for card in self.hands[self.seat]]
                return dict.fromkeys(gifts) | self._tichu_offer()
            case "turn":
                return self._turn_actions() | self._tichu_offer()
            case "bomb":
                return {"pass": None} | {play.name: play for play in self._bombs_of(self.seat)}
            case "wish":
                return dict.fromkeys(f"wish {rank}" for rank in ["none", *RANKS])
            case "dragon":
                return dict.fromkeys(["dragon to next", "dragon to previous"])

    def _tichu_offer(self):
        return {} if self.calls[self.seat] or self.has_played[self.seat] else {"tichu": None}

    def _turn_actions(self):
        plays = legal_plays(self.hands[self.seat], self.table, self.full_rules)
        following = self.table is not None
        if self.wish and any(self.wish in play.faces for play in plays):
            return {
                play.name: play
                for play in plays
                if self.wish in play.faces or (following and play.kind == "bomb")
            }
        return {play.name: play for play in plays} | ({"pass": None} if following else {})

    def _bombs_of(self, seat):
        held = bombs(self.hands[seat], self.full_rules)
        return [bomb for bomb in held if beats(bomb, self.table)]

    def apply(self, action, play=None, cards=frozenset()):
        """Take an entry of `legal()`, with the exact cards that it gives or plays."""
        self._check_cards(action, play, cards)
        if play is not None:
            self._play(play, cards)
        elif action == "tichu":
            self.calls[self.seat] = 100
        elif self.question == "grand tichu":
            self._answer_grand_tichu(action == "grand tichu")
        elif self.question == "give":
            self._give(*cards)
        elif self.question == "turn":
            self.passed.add(self.seat)
            self._open_bomb_question()
        elif self.question == "bomb":
            self._ask_next_bomber()
        elif self.question == "wish":
            self.wish = None if action == "wish none" else action.removeprefix("wish ")
            self._open_bomb_question()
        else:
            self._close_trick(taker=(self.seat + (1 if action == "dragon to next" else 3)) % 4)

    def _check_cards(self, action, play, cards):
        if play is not None:
            fits = forms(cards, play, self.full_rules)
        elif action.startswith("give"):
            fits = [f"give {FACE[card]}" for card in cards] == [action]
        else:
            fits = not cards
        if not (fits and cards <= self.hands[self.seat]):
            raise BrokenRule(f"{action!r} cannot be done with {sorted(cards)}")

    def _answer_grand_tichu(self, called):
        self.calls[self.seat] = 200 if called else 0
        if self.seat < 3:
            self.seat += 1
        else:
            self.question, self.seat = "give", 0

    def _give(self, card):
        self.hands[self.seat] -= {card}
        self.gifts.append((seats_after(self.seat)[len(self.gifts) % 3], card))
        if len(self.gifts) < 12:
            self.seat = len(self.gifts) // 3
            return
        for receiver, gift in self.gifts:
            self.hands[receiver] |= {gift}
        self._lead(next(seat for seat in SEATS if "Mahjong" in self.hands[seat]))

    def _play(self, play, cards):
        seat = self.seat
        self.hands[seat] -= cards
        self.has_played[seat] = True
        self.trick += cards
        self.table, self.owner, self.passed = laid_on(self.table, play), seat, set()
        if self.wish in play.faces:
            self.wish = None
        if not self.hands[seat]:
            self.out.append(seat)

        if self.is_double_victory():
            self._score()
        elif len(self.out) == 3:
            self._award_trick()
        elif play.kind == "dog":
            self.won[seat] += self.trick
            self._lead((seat + 2) % 4)
        elif "Mahjong" in cards:
            self.question = "wish"
        else:
            self._open_bomb_question()

    def _open_bomb_question(self):
        """After `seat` has played or passed."""
        holding = [seat for seat in seats_after(self.seat) if self.hands[seat]]
        all_passed = all(seat in self.passed for seat in holding if seat != self.owner)
        self.next_turn = None if all_passed else holding[0]
        self.bombers = [
            seat
            for seat in holding
            if self.full_rules and seat != self.next_turn and self._bombs_of(seat)
        ]
        self._ask_next_bomber()

    def _ask_next_bomber(self):
        if self.bombers:
            self.question, self.seat = "bomb", self.bombers.pop(0)
        elif self.next_turn is not None:
            self.question, self.seat = "turn", self.next_turn
        else:
            self._award_trick()

    def _award_trick(self):
        if self.table.name == "Dragon":
            self.question, self.seat = "dragon", self.owner
        else:
            self._close_trick(taker=self.owner)

    def _close_trick(self, taker):
        self.won[taker] += self.trick
        if len(self.out) == 3:
            self._score()
        else:
            self._lead(self.owner)

    def _lead(self, seat):
        """`seat` leads or, if it is out, the next seat with cards."""
        self.table, self.owner, self.trick, self.passed = None, None, [], set()
        self.question = "turn"
        self.seat = next(other for other in [seat, *seats_after(seat)] if self.hands[other])

    def is_double_victory(self):
        return len(self.out) == 2 and self.out[0] % 2 == self.out[1] % 2

    def _score(self):
        scores = [0, 0]
        first = self.out[0]
        if self.is_double_victory():
            scores[first % 2] += 200
        else:
            (last,) = set(SEATS) - set(self.out)
            scores[(last + 1) % 2] += points(self.hands[last])
            scores[first % 2] += points(self.won[last])
            for seat in self.out:
                scores[seat % 2] += points(self.won[seat])
        for seat, stake in enumerate(self.calls):
            scores[seat % 2] += stake if seat == first else -stake
        self.question, self.scores = None, scores

    def rewards(self):
        if self.scores is None:
            return [0, 0, 0, 0]
        return [self.scores[seat % 2] - self.scores[(seat + 1) % 2] for seat in SEATS]
