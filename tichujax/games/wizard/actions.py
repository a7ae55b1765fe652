"""The 79 actions: cards, then naming the trump suit, then bids."""

from tichujax.games.tricks.deck import SUITS
from tichujax.games.wizard.cards import DECK, NUM_CARDS

NUM_BIDS = 21  # up to 20 cards each, with three players

NAME_TRUMP = NUM_CARDS
BID = NAME_TRUMP + len(SUITS)
NAMES = (*DECK.names, *(f"trump {suit}" for suit in SUITS), *(f"bid {n}" for n in range(NUM_BIDS)))
NUM_ACTIONS = len(NAMES)
