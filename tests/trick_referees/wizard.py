"""One round of Wizard, with cards and moves as text."""

SUITS = {"D": "diamonds", "H": "hearts", "S": "spades", "C": "clubs"}
RANKS = ["2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A"]


def suit(card):
    return None if card in ("Wizard", "Jester", None) else card[0]


def rank(card):
    return RANKS.index(card[1:]) + 2


class Round:
    def __init__(self, hands, turned=None):
        self.hands = [list(hand) for hand in hands]
        self.players, self.size = len(hands), len(hands[0])
        self.first = (self.size - 1) % self.players
        self.trump, self.asks_trump = suit(turned), turned == "Wizard"
        self.turn = (self.first - 1) % self.players if self.asks_trump else self.first
        self.bids, self.won, self.trick = {}, [0] * self.players, []
        self.score, self.seen = None, set()

    def suit_to_follow(self):
        return next((suit(card) for _, card in self.trick if card != "Jester"), None)

    def legal(self):
        if self.asks_trump:
            return {f"trump {name}" for name in SUITS.values()}
        if len(self.bids) < self.players:
            return {f"bid {n}" for n in range(self.size + 1)}
        hand, led = self.hands[self.turn], self.suit_to_follow()
        if led and led in map(suit, hand):
            return {card for card in hand if suit(card) in (led, None)}
        return set(hand)

    def taker(self, trick):
        for seat, card in trick:
            if card == "Wizard":
                return seat
        suited = [(seat, card) for seat, card in trick if suit(card)]
        if not suited:
            return trick[0][0]
        counting = [play for play in suited if suit(play[1]) == self.trump]
        counting = counting or [play for play in suited if suit(play[1]) == suit(suited[0][1])]
        return max(counting, key=lambda play: rank(play[1]))[0]

    def move(self, text):
        seat, self.turn = self.turn, (self.turn + 1) % self.players
        if text.startswith("trump"):
            self.trump, self.asks_trump = text.split()[1][0].upper(), False
            self.seen.add("trump named")
        elif text.startswith("bid"):
            self.bids[seat] = int(text.split()[1])
        else:
            self.hands[seat].remove(text)
            self.trick.append((seat, text))
        if len(self.trick) == self.players:
            cards = [card for _, card in self.trick]
            if cards[:2] == ["Jester", "Wizard"]:
                self.seen.add("wizard after a led jester")
            if cards.count("Wizard") > 1:
                self.seen.add("two wizards")
            self.turn, self.trick = self.taker(self.trick), []
            self.won[self.turn] += 1
        if not any(self.hands):
            pairs = [(self.bids[seat], won) for seat, won in enumerate(self.won)]
            self.score = [20 + 10 * b if b == won else -10 * abs(b - won) for b, won in pairs]

    def events(self, seat):
        miss = self.won[seat] - self.bids[seat]
        verdict = "exact_bid" if not miss else "too_many_tricks" if miss > 0 else "too_few_tricks"
        return [verdict] + ["zero_bid"] * (self.bids[seat] == 0)

    # The rule agent, as the docstrings of its rule_agent.py state it

    def rule(self):
        hand = self.hands[self.turn]
        if self.asks_trump:
            return "trump " + SUITS[max(SUITS, key=[*map(suit, hand)].count)]
        if len(self.bids) < self.players:
            worth = sum(self.worth(card) for card in hand if suit(card))
            return f"bid {min(hand.count('Wizard') + int(worth / self.players + 0.5), len(hand))}"
        cards, last = sorted(self.legal(), key=self.strength), len(self.trick) == self.players - 1
        taking = [card for card in cards if self.would_take(card)]
        if self.won[self.turn] < self.bids[self.turn]:
            taking = [card for card in taking if card != "Wizard"] or taking
            return taking[0 if last else -1] if taking else cards[0]
        ducking = [card for card in cards if card not in taking]
        return ducking[-1] if ducking else cards[-1 if last else 0]

    def would_take(self, card):
        return card != "Jester" and self.taker([*self.trick, (self.turn, card)]) == self.turn

    def worth(self, card):
        if self.trump is None:
            return max(rank(card) - 10, 0)
        if suit(card) == self.trump:
            return 4 if rank(card) > 10 else 2
        return {"A": 3, "K": 1}.get(card[1:], 0)

    def strength(self, card):
        if not suit(card):
            return (2,) if card == "Wizard" else (-1,)
        return suit(card) == self.trump, rank(card), list(SUITS).index(suit(card))
