"""One deal of Doppelkopf, with cards and moves as text."""

from collections import Counter

VALUES = {"9": 0, "J": 2, "Q": 3, "K": 4, "10": 10, "A": 11}
DECK = [suit + rank for suit in "DHSC" for rank in VALUES] * 2
QUEENS, JACKS = ["CQ", "SQ", "HQ", "DQ"], ["CJ", "SJ", "HJ", "DJ"]
HIGH = ["H10", *QUEENS]
SOLOS = {  # their trumps, from high to low
    "queens solo": QUEENS,
    "jacks solo": JACKS,
    "no trump solo": [],
    "diamonds solo": [*HIGH, *JACKS, "DA", "D10", "DK", "D9"],
    "hearts solo": [*HIGH, *JACKS, "HA", "HK", "H9"],
    "spades solo": [*HIGH, *JACKS, "SA", "S10", "SK", "S9"],
    "clubs solo": [*HIGH, *JACKS, "CA", "C10", "CK", "C9"],
}
RAISES = ["no 90", "no 60", "no 30", "schwarz"]
LIMITS = {"re": 11, "kontra": 11, "no 90": 10, "no 60": 9, "no 30": 8, "schwarz": 7}
OTHER = {"re": "kontra", "kontra": "re"}


class Deal:
    def __init__(self, hands, simple=False):
        self.hands, self.simple = [list(hand) for hand in hands], simple
        self.re = {seat for seat in range(4) if "CQ" in hands[seat]}
        assert len(self.re) == 2 or not simple
        self.trumps, self.solo = SOLOS["diamonds solo"], False
        self.turn, self.declaring, self.looking, self.slack = 0, not simple, False, 0
        self.calls, self.late = {"re": [], "kontra": []}, set()
        self.shown = []  # each call's seat and side, as the table hears them
        self.trick, self.taken, self.moves = [], [], []
        self.score, self.seen = None, set()

    def side(self, seat):
        return "re" if seat in self.re else "kontra"

    def suit(self, card):
        return "trump" if card in self.trumps else card[0]

    def strength(self, card):
        if card in self.trumps:
            return 1, -self.trumps.index(card)
        return 0, VALUES[card[1:]], "DHSC".index(card[0])

    def best(self, trick):
        counting = [p for p in trick if self.suit(p[1]) in ("trump", self.suit(trick[0][1]))]
        return max(counting, key=lambda play: self.strength(play[1]))

    def playable(self):
        hand, led = self.hands[self.turn], self.trick and self.suit(self.trick[0][1])
        return [card for card in hand if self.suit(card) == led] or hand

    def open_calls(self):
        side, held = self.side(self.turn), len(self.hands[self.turn]) + self.slack
        ours, theirs = self.calls[side], self.calls[OTHER[side]]
        if self.simple:
            return [side] if held == 12 and (self.turn, side) not in self.shown else []
        if self.looking or side in self.late:
            return []
        if not ours:
            return [side] if held >= 11 or (theirs and held >= LIMITS[theirs[-1]] - 1) else []
        higher = [call for call in RAISES if call not in ours]
        return higher if higher and held >= LIMITS[higher[0]] else []

    def legal(self):
        if self.declaring:
            return {"healthy", *SOLOS, *["wedding"] * (self.hands[self.turn].count("CQ") == 2)}
        return {*self.playable(), *self.open_calls()}

    def move(self, text):
        seat, side = self.turn, self.side(self.turn)
        self.moves.append((seat, text, self.hands[seat].count("CQ")))
        if self.declaring:
            self.declare(seat, text)
        elif text in LIMITS:
            self.shown.append((seat, side))
            if text == side and len(self.hands[seat]) + self.slack < 11:
                self.late.add(side)
                self.seen.add("late answer")
            self.calls[side] = [side, *RAISES[: 11 - LIMITS[text]]]
        else:
            self.hands[seat].remove(text)
            self.trick.append((seat, text))
            self.turn = (seat + 1) % 4
            if len(self.trick) == 4:
                self.end_trick()

    def declare(self, seat, text):
        if text in SOLOS:
            self.seen |= {text, *["solo before a wedding"] * self.looking}
            self.trumps, self.solo, self.re, self.looking = SOLOS[text], True, {seat}, False
        self.looking |= text == "wedding"
        self.declaring = not self.solo and seat < 3
        self.turn = seat + 1 if self.declaring else 0

    def end_trick(self):
        self.turn = self.best(self.trick)[0]
        self.taken.append((self.turn, self.trick))
        self.trick = []
        if self.looking and (self.turn not in self.re or len(self.taken) == 3):
            self.re.add(self.turn)
            self.looking, self.slack = False, len(self.taken) - 1
            self.seen.add(f"wedding of {len(self.re)} after trick {len(self.taken)}")
        if len(self.taken) == 12:
            earned = self.earnings()
            net = earned["re"] - earned["kontra"]
            share = 3 if len(self.re) == 1 else 1
            self.score = [net * share if seat in self.re else -net for seat in range(4)]

    def earnings(self):
        calls = {"re": [], "kontra": []} if self.simple else self.calls
        points, tricks, earned = Counter(), Counter(), Counter()
        for seat, trick in self.taken:
            points[self.side(seat)] += sum(VALUES[card[1:]] for _, card in trick)
            tricks[self.side(seat)] += 1

        def wins(side):
            ours, theirs = calls[side][1:], calls[OTHER[side]][1:]
            if ours:
                return tricks[side] == 12 if ours[3:] else points[side] >= 121 + 30 * len(ours)
            if theirs:
                return tricks[side] > 0 if theirs[3:] else points[side] >= 120 - 30 * len(theirs)
            favoured = "re" if calls["kontra"] and not calls["re"] else "kontra"
            return points[side] >= (120 if side == favoured else 121)

        for side, other in OTHER.items():
            if wins(side):
                made = calls["re"] + calls["kontra"]
                earned[side] += 1 + sum(1 if call in RAISES else 2 for call in made)
                earned[side] += side == "kontra" and len(self.re) == 2
            if not wins(other):
                earned[side] += sum(points[other] < mark for mark in (90, 60, 30))
                earned[side] += not tricks[other]
                marks = zip(calls[other][1:], (120, 90, 60, 30), strict=False)
                earned[side] += sum(points[side] >= mark for _, mark in marks)
        if not wins("re") and not wins("kontra"):
            self.seen.add("both fail")
        return earned + self.extras() if len(self.re) == 2 else earned

    def extras(self):
        found = []
        for seat, trick in self.taken:
            side = self.side(seat)
            found += [(side, "fox") for s, card in trick if card == "DA" and self.side(s) != side]
            if sum(VALUES[card[1:]] for _, card in trick) >= 40:
                found.append((side, "trick of 40"))
        if (seat, "CJ") in trick:
            found.append((side, "last trick with CJ"))
        self.seen.update(name for _, name in found)
        return Counter(side for side, _ in found)

    def events(self, seat):
        def name(text, queens):
            if text == "healthy":
                return "silent_wedding" if queens == 2 else None
            plain = text if text in ("wedding", "re", "kontra") else None
            return "solo" if text in SOLOS else "raise" if text in RAISES else plain

        return [*filter(None, (name(*move) for mover, *move in self.moves if mover == seat))]

    # The rule agent, as the docstrings of its rule_agent.py state it

    def rule(self, partners):
        """`partners` are the seats known to be on the mover's side."""
        hand, side = self.hands[self.turn], self.side(self.turn)
        if self.declaring:
            return self.rule_contract(hand)
        trumps = [card for card in hand if card in self.trumps]
        if side in self.open_calls() and len(trumps) >= 7 and sum(c in HIGH for c in trumps) >= 4:
            return side

        cards = sorted(self.playable(), key=self.strength)
        cheapest = min(cards, key=lambda card: (card in self.trumps, VALUES[card[1:]]))
        if not self.trick:
            touched = {self.suit(card) for _, trick in self.taken for _, card in trick}
            aces = [c for c in cards if c[1] == "A" and self.suit(c) not in ("trump", *touched)]
            bosses = [card for card in cards if card in self.trumps and self.is_boss(card)]
            return (aces or bosses or [cheapest])[-1]
        (holder, top), last = self.best(self.trick), len(self.trick) == 3
        if holder in partners and (last or self.is_boss(top)):
            return max([c for c in cards if c != "H10"] or cards, key=lambda c: VALUES[c[1:]])
        taking = [c for c in cards if self.best([*self.trick, (self.turn, c)])[0] == self.turn]
        led, worth = self.suit(self.trick[0][1]), sum(VALUES[c[1:]] for _, c in self.trick)
        contested = not last and self.suit(cards[0]) == led and (led != "trump" or worth >= 10)
        return taking[-1 if contested else 0] if taking else cheapest

    def rule_contract(self, hand):
        counts = {solo: sum(card in trumps for card in hand) for solo, trumps in SOLOS.items()}
        aces, high = sum(card[1] == "A" for card in hand), sum(card in HIGH for card in hand)
        good = [solo for solo in list(SOLOS)[:2] if counts[solo] >= 5 and aces >= 4]
        good += [solo for solo in list(SOLOS)[3:] if counts[solo] >= 11 and high >= 5]
        return max(good, key=counts.get, default="wedding" if hand.count("CQ") == 2 else "healthy")

    def is_boss(self, card):
        others = (c for seat, hand in enumerate(self.hands) if seat != self.turn for c in hand)
        rivals = (other for other in others if self.suit(other) == self.suit(card))
        return all(self.strength(other) <= self.strength(card) for other in rivals)
