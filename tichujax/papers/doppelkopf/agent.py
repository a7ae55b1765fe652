"""The paper's agent: its features, its linear value function, and its file."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.files import read_for_game, write_for_game
from tichujax.compute.compiling import jax_defaults, jit_of_pytree
from tichujax.core import Env, Struct
from tichujax.games import bits
from tichujax.games.bits import Cards
from tichujax.games.doppelkopf import Doppelkopf, DoppelkopfState, cards
from tichujax.games.doppelkopf.cards import CARDS, DECK, FOX, HEART_TEN, NUM_CARDS, TRUMP
from tichujax.games.doppelkopf.rules import friends_and_foes
from tichujax.games.seats import pick
from tichujax.games.tricks.state import own_hand, unseen, yet_to_play
from tichujax.support import storage

ENV = Doppelkopf()  # A state knows its own variant, so this also steps doppelkopf_simple.
NAMES = (
    *(
        f"{pile}: {sort}"
        for pile in ("hand", "unseen")
        for sort in ("trumps", "Dullen", "queens", "jacks", "foxes", "plain aces", "plain tens")
    ),
    "hand: void suits",
    "unseen: higher cards of the top card's suit",
    "trick: holds it",
    "trick: partner holds it",
    "trick: card points",
    "trick: card points, if either holds it",
    "trick: foxes",
    "trick: seats still to play",
    "constant",
)


def features(state: DoppelkopfState, card: Array) -> Array:
    """Return float32[NAMES], which describes what the current player knows after playing `card`."""
    contract, hidden = state.contract, unseen(state, state.current_player, DECK)
    hand = DECK.without(own_hand(state), card)
    holds = bits.has(cards.taking(state.top, contract), card)
    partner_holds = ~holds & pick(friends_and_foes(state)[0], state.winner)
    top = jnp.where(holds, card, state.top)
    higher = cards.taking(top, contract) & cards.of_suit(cards.suit_of(top, contract), contract)
    points = state.trick_points + cards.points(card)
    plain_suits = cards.of_suit(np.arange(TRUMP), contract)
    values = [
        *_counts(hand, contract),
        *_counts(hidden, contract),
        ((plain_suits != 0) & (cards.how_many(hand, plain_suits) == 0)).sum(),
        cards.how_many(hidden, higher),
        holds,
        partner_holds,
        points,
        points * (holds | partner_holds),
        (state.trick == FOX).sum() + (card == FOX),
        yet_to_play(state).sum(),
        1,
    ]
    return jnp.array(values, jnp.float32)


def _counts(pile: Cards, contract: Array) -> list[Array]:
    trumps = cards.trumps(contract)
    of_trumps = CARDS, [HEART_TEN], cards.of_rank(cards.QUEEN), cards.of_rank(cards.JACK), [FOX]
    kinds = [cards.as_kinds(some) & trumps for some in of_trumps]
    kinds += [cards.as_kinds(cards.of_rank(rank)) & ~trumps for rank in (cards.ACE, cards.TEN)]
    return [cards.how_many(pile, some) for some in kinds]


_FORMAT, _VERSION = "doppelkopf-paper agent", 1


class LinearAgent(Struct):
    """This agent plays the card of the highest value. It bids and calls as the rule agent does."""

    weights: Array  # float32[NAMES]

    env = ENV

    @jit_of_pytree
    def act(self, key: Array, state: DoppelkopfState) -> Array:
        values = (jax.vmap(features, (None, 0))(state, jnp.arange(NUM_CARDS)) * self.weights).sum(1)
        legal, by_rule = ENV.legal_action_mask(state)[:NUM_CARDS], ENV.rule_action(state)
        card = jnp.argmax(jnp.where(legal, values, -jnp.inf)).astype(jnp.int32)
        return jnp.where(by_rule < NUM_CARDS, card, by_rule)


def write(path: Path, agent: LinearAgent) -> None:
    write_for_game(path, _FORMAT, _VERSION, ENV, agent, {"features": NAMES})


@jax_defaults()
def read(path: Path, env: Env) -> LinearAgent:
    arrays, _ = read_for_game(path, _FORMAT, _VERSION, env)
    blank = LinearAgent(jnp.zeros(len(NAMES), jnp.float32))
    return jax.device_put(storage.restore(blank, arrays, path))
