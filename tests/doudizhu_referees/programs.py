"""One deal in each program, behind the same few members. Moves go by our names for them."""

import re
from collections import Counter
from types import SimpleNamespace

import numpy as np

RANKS = "3456789TJQKA2BR"
DECK = "".join(rank * 4 for rank in RANKS[:13]) + "BR"
NUMBERS = dict(zip(RANKS, [*range(3, 15), 17, 20, 30], strict=True))  # douzero's


def in_order(cards):
    return "".join(sorted(cards, key=RANKS.index))


def shuffled(rng):
    """Places in a sorted deck. Half the decks are barely mixed, so that planes and bombs abound."""
    places = np.arange(54)
    if rng.random() < 0.5:
        return rng.permutation(places)
    clumps = np.roll(places, rng.integers(54))
    loose = rng.choice(54, rng.integers(2, 25), replace=False)
    clumps[loose] = clumps[rng.permutation(loose)]
    return clumps


class RLCard:
    """The judge of the legal plays."""

    game = "doudizhu_simple"

    def __init__(self, rng):
        from rlcard.games.doudizhu.game import DoudizhuGame

        def shuffle(deck):
            deck[:] = [deck[place] for place in shuffled(rng)]

        self.table = DoudizhuGame()
        self.table.np_random = SimpleNamespace(shuffle=shuffle)
        self.table.init_game()
        self.deal = {"hands": [player.initial_hand for player in self.table.players]}

    def seat(self):
        return None if self.table.is_over() else self.table.get_player_id()

    def shared(self, ours):
        assert set(ours) == set(self.table.state["actions"]), self.table.state
        return ours

    def play(self, move):
        self.table.step(move)

    def agrees_with(self, rewards):
        return (rewards[0] > 0) == (self.table.winner_id == 0)


class DouZero:
    """The judge of the papers' score."""

    game = "doudizhu_simple"
    roles = ("landlord", "landlord_down", "landlord_up")

    def __init__(self, rng, order=shuffled):
        from douzero.env.game import GameEnv

        deck = [DECK[place] for place in order(rng)]
        self.deal = {"hands": [in_order(deck[a:b]) for a, b in ((0, 20), (20, 37), (37, 54))]}
        hands = ([NUMBERS[card] for card in hand] for hand in self.deal["hands"])
        self.table = GameEnv(dict.fromkeys(self.roles, self))
        self.table.card_play_init(
            dict(zip(self.roles, hands, strict=True)) | {"three_landlord_cards": []}
        )

    def seat(self):
        return None if self.table.game_over else self.roles.index(self.table.acting_player_position)

    def name(self, numbers):
        ranks = {number: rank for rank, number in NUMBERS.items()}
        return "".join(ranks[number] for number in sorted(numbers)) or "pass"

    def shared(self, ours):
        theirs = set(map(self.name, self.table.game_infoset.legal_actions))
        return [move for move in ours if move in theirs]

    def play(self, move):
        self.move = [] if move == "pass" else [NUMBERS[card] for card in move]
        self.table.step()

    def act(self, _):
        return self.move

    def bots_move(self):
        """That of its copy of RLCard's rule bot, which spoils what it is shown."""
        from douzero.evaluation.rlcard_agent import RLCardAgent

        bot = RLCardAgent(self.table.acting_player_position)
        return self.name(bot.act(self.table.get_infoset()))

    def agrees_with(self, rewards):
        scores = self.table.num_scores
        return list(rewards) == [scores["landlord"], scores["farmer"], scores["farmer"]]


class OpenSpiel:
    """The judge of the auction, the spring and the full score."""

    game = "doudizhu"

    def __init__(self, rng):
        import pyspiel

        self.table = table = pyspiel.load_game("dou_dizhu").new_initial_state()
        table.apply_action(rng.choice(table.legal_actions()))  # who will bid first
        while table.is_chance_node():
            table.apply_action(rng.choice(table.legal_actions()))
        hands = [self.name(table.observation_string(seat).split()[2]) for seat in range(3)]
        kitty = in_order((Counter(DECK) - Counter("".join(hands))).elements())
        self.deal = {"hands": hands, "kitty": kitty, "opener": table.current_player()}

    def name(self, text):
        if text.startswith(("Pass", "Bid")):
            return text.lower()
        return in_order(re.sub("-", "", text.replace("(BWJ)", "B").replace("(CJ)", "R")))

    def seat(self):
        return None if self.table.is_terminal() else self.table.current_player()

    def shared(self, ours):
        """Cards that it can read in two ways are left out."""
        named = [(self.name(self.table.action_to_string(a)), a) for a in self.table.legal_actions()]
        self.actions, readings = dict(named), Counter(name for name, _ in named)
        assert all(
            (move in ours) == (move in readings) for move in ("pass", "bid 1", "bid 2", "bid 3")
        )
        return [move for move in ours if readings[move] == 1]

    def play(self, move):
        self.table.apply_action(self.actions[move])

    def agrees_with(self, rewards):
        return list(rewards) == self.table.returns()
