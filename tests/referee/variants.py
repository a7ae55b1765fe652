"""Threechu and Tientsin from their rules, and their comparison with the engine."""

import random
from collections import Counter

from . import styles
from .cards import DECK, FACE, RANKS, SUITS, points
from .combinations import beats, bombs, forms, laid_on, legal_plays
from .compare import BATCH, Disagreement
from .engine import Engine
from .rule_agent import CARD_ORDER, rule_actions


class Round:
    """What the two games share. The hand at `seat` must decide `question` until `scores` is set."""

    def __init__(self, hands):
        self.hands = [frozenset(hand) for hand in hands]
        self.seats = range(len(hands))
        self.calls, self.has_played = [0] * len(hands), set()
        self.won, self.out = [[] for _ in hands], []
        self.table = self.wish = self.scores = None
        self.seen = Counter()  # the corners of the rules that have come up
        self._decisions = self._round()
        next(self._decisions)

    def after(self, seat):
        """All seats in the order of play, from the next one round to this one."""
        return [(seat + on + 1) % len(self.seats) for on in self.seats]

    def legal(self):
        return self._legal

    def apply(self, action, cards):
        play = self._legal[action]
        faces = [action.removeprefix("give ")] if action.startswith("give") else []
        fits = forms(cards, play, True) if play else [FACE[card] for card in cards] == faces
        if not (fits and cards <= self.hands[self.seat]):
            raise Disagreement(f"{action!r} cannot be done with {sorted(cards)}")
        self.hands[self.seat] -= cards
        self._decisions.send((action, play, cards))

    def _ask(self, seat, question, legal):
        """Return the seat's answer. On its ordinary decisions it may call Tichu first."""
        self.seat, self.question = seat, question
        legal = legal if isinstance(legal, dict) else dict.fromkeys(legal)
        if question in ("give", "turn") and not self.calls[seat] and seat not in self.has_played:
            self._legal = legal | {"tichu": None}
            if (answer := (yield))[0] != "tichu":
                return answer
            self.calls[seat] = 100
            self.seen[f"Tichu at seat {seat}"] += 1
        self._legal = legal
        return (yield)

    def _round(self):
        for seat in self.grand_callers:
            action, *_ = yield from self._ask(seat, "grand tichu", ["pass", "grand tichu"])
            self.calls[seat] = 200 * (action != "pass")
        gifts = []
        for seat in self.seats:
            for receiver in self.receivers(seat):
                self.receiver = receiver
                names = [f"give {FACE[card]}" for card in self.hands[seat]]
                gifts.append((receiver, (yield from self._ask(seat, "give", names))[2]))
        for receiver, gift in gifts:
            self.hands[receiver] |= gift
        leader = next(seat for seat in self.seats if "Mahjong" in self.hands[seat])
        while not self._is_over():
            leader = yield from self._trick(leader)
        scores = [0, 0]
        if self._is_sweep():
            scores[self.out[0] % 2] = self.sweep
        else:
            (last,) = set(self.seats) - set(self.out)
            scores[1 - last % 2] = points(self.hands[last])
            for seat in self.seats:
                scores[self.team_that_scores(seat, last)] += points(self.won[seat])
        self.seen["cards not counted" if self._is_sweep() else "cards counted"] += 1
        for seat, stake in enumerate(self.calls):
            scores[seat % 2] += stake if seat == self.out[0] else -stake
        self.scores = scores
        yield

    def _is_sweep(self):
        return 2 * len(self.out) == len(self.seats) and len({seat % 2 for seat in self.out}) == 1

    def _is_over(self):
        return self._is_sweep() or len(self.out) == len(self.seats) - 1

    def _trick(self, seat):
        """Play a trick that this seat leads, and return who leads the next."""
        self.table, trick, passed = None, [], set()
        _, play, cards = yield from self._turn(seat)
        while True:
            if play is None:
                passed.add(seat)
            else:
                self.table, owner, passed = laid_on(self.table, play), seat, set()
                trick += cards
                self.has_played.add(seat)
                self.out += [] if self.hands[seat] else [seat]
                self.wish = None if self.wish in play.faces else self.wish
                if self._is_over():
                    break
                if play.kind == "dog":
                    return (yield from self.lead_after_dog(seat))
                if "Mahjong" in cards:
                    wishes = [f"wish {rank}" for rank in ["none", *RANKS]]
                    action, *_ = yield from self._ask(seat, "wish", wishes)
                    self.wish = None if action == "wish none" else action.removeprefix("wish ")
            holding = [other for other in self.after(seat) if self.hands[other]]
            turn = None if set(holding) <= passed | {owner} else holding[0]
            for seat in holding:
                held = {x.name: x for x in bombs(self.hands[seat], True) if beats(x, self.table)}
                if held and seat != turn:
                    _, play, cards = yield from self._ask(seat, "bomb", held | {"pass": None})
                    if play:
                        self.seen[f"bomb out of turn at seat {seat}"] += 1
                        break
            else:
                if turn is None:
                    break
                _, play, cards = yield from self._turn(seat := turn)
        taker = owner
        if self.table.name == "Dragon" and not self._is_sweep():
            takers = dict(zip(self.dragon_gifts, self.after(owner)[::2], strict=True))
            action, *_ = yield from self._ask(owner, "dragon", list(takers))
            taker = takers[action]
            self.seen[action] += 1
        self.won[taker] += trick
        return self.first_with_cards(owner)

    def _turn(self, seat):
        plays, follows = legal_plays(self.hands[seat], self.table, True), self.table is not None
        legal = {play.name: play for play in plays} | ({"pass": None} if follows else {})
        if any(self.wish in play.faces for play in plays):
            self.seen["wish binds" if self.obeys_wish(seat) else "wish does not bind"] += 1
            if self.obeys_wish(seat):
                due = (x for x in plays if self.wish in x.faces or (follows and x.kind == "bomb"))
                legal = {play.name: play for play in due}
        return (yield from self._ask(seat, "turn", legal))

    def first_with_cards(self, seat):
        return next(other for other in [seat, *self.after(seat)] if self.hands[other])


class Threechu(Round):
    """The soloist is player 1, so that the dummy is at seat 3."""

    sizes, first, sweep, grand_callers = [14] * 4, 8, 200, [0, 2]
    dragon_gifts = "dragon to next", "dragon to previous"

    @property
    def player(self):
        return 1 if self.seat == 3 else self.seat

    def receivers(self, seat):
        return [other for other in self.after(seat) if other % 2 != seat % 2]

    def obeys_wish(self, seat):
        return seat != 3

    def lead_after_dog(self, seat):
        yield from ()
        return self.first_with_cards((seat + 2) % 4)

    def team_that_scores(self, seat, last):
        return (self.out[0] if seat == last else seat) % 2

    def rewards(self):
        lead = self.scores[1] - self.scores[0]
        return [-lead / 2, lead, -lead / 2]


class Tientsin(Round):
    sizes, first, sweep, grand_callers = [10, 10, 9, 9, 9, 9], 6, 300, range(6)
    dragon_gifts = "dragon to next", "dragon across", "dragon to previous"

    @property
    def player(self):
        return self.seat

    def receivers(self, seat):
        return [other for other in self.after(seat)[:-1] if other % 2 == seat % 2]

    def obeys_wish(self, seat):
        return True

    def lead_after_dog(self, seat):
        partners = [other for other in self.receivers(seat) if self.hands[other]]
        self.seen[f"Dog with {len(partners)} partners in"] += 1
        if len(partners) < 2:
            return partners[0] if partners else self.first_with_cards((seat + 1) % 6)
        action, *_ = yield from self._ask(seat, "dog", ["dog to next", "dog to previous"])
        return partners[action == "dog to previous"]

    def team_that_scores(self, seat, last):
        if seat == last:
            return 1 - last % 2
        return (self.out[0] if seat == self.out[4] else seat) % 2

    def rewards(self):
        return [self.scores[seat % 2] - self.scores[1 - seat % 2] for seat in self.seats]


GAMES = {"threechu": Threechu, "tientsin": Tientsin}


def deal(rng, sizes):
    """Deal at random, or else from a deck that is sorted in stretches, so that bombs are common."""
    by_rank = [suit + rank for rank in RANKS for suit in SUITS] + DECK[52:]
    deck, stretch = rng.choice([(DECK, 1), (DECK, 6), (by_rank, 4)])
    stretches = [deck[start : start + stretch] for start in range(0, 56, stretch)]
    cards = iter([card for part in rng.sample(stretches, len(stretches)) for card in part])
    return [[next(cards) for _ in range(size)] for size in sizes]


def ruled(round_):
    """The actions that fit the description of Tichu's rule agent."""
    if round_.question == "give":
        choose = max if round_.receiver % 2 == round_.seat % 2 else min
        faces = [FACE[card] for card in round_.hands[round_.seat]]
        return {f"give {choose(faces, key=CARD_ORDER.index)}"}
    return {"dog to next"} if round_.question == "dog" else rule_actions(round_)


def compare(game_id, rounds, seed, check_rule_agent=False, batch=BATCH):
    """Check at least `rounds` rounds. Returns how often each corner of the rules came up."""
    kind, rng, seen = GAMES[game_id], random.Random(seed), Counter()

    def expect(what, engines, referees):
        if engines != referees:
            raise Disagreement(f"{game_id}: {what}: engine {engines}, referee {referees}")

    while seen["rounds"] < rounds:
        deals = [deal(rng, kind.sizes) for _ in range(min(batch, rounds))]
        engine, actions = Engine(game_id, deals, kind.first), {}
        unpaid = [0] * engine.env.num_players
        games = {i: (kind(hands), rng.choice(styles.STYLES)) for i, hands in enumerate(deals)}
        while games:
            for i, report in zip(list(games), engine.reports(list(games)), strict=True):
                round_, style = games[i]
                if i in actions:
                    round_.apply(actions.pop(i), report.moved)
                over = round_.scores is not None
                expect("the end", (report.terminated, report.illegal), (over, False))
                expect("rewards", report.rewards, round_.rewards() if over else unpaid)
                if over:
                    seen.update(games.pop(i)[0].seen, rounds=1)
                    continue
                expect("current player", report.seat, round_.player)
                expect("legal actions", report.legal, round_.legal().keys())
                if round_.question != "grand tichu":
                    expect("hands", report.hands, round_.hands)
                if check_rule_agent:
                    expect("rule agent", {report.rule_action}, ruled(round_))
                actions[i] = styles.choose(rng, style, round_, round_.legal())
            seen["decisions"] += len(actions)
            engine.step(actions)
    return seen
