"""The 39 actions: cards, then contracts, then calls."""

from tichujax.games.doppelkopf.cards import DECK, NUM_CARDS, Contract

SOLOS = tuple(Contract)[Contract.QUEENS :]
CONTRACT_NAMES = (
    "healthy",
    "wedding",
    *(f"{s.name.lower().replace('_', ' ')} solo" for s in SOLOS),
)
CALL_NAMES = ("re", "kontra", "no 90", "no 60", "no 30", "schwarz")

DECLARE = NUM_CARDS
CALL = DECLARE + len(Contract)
NAMES = (*DECK.names, *CONTRACT_NAMES, *CALL_NAMES)
NUM_ACTIONS = len(NAMES)
