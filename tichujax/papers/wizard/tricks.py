"""Card play: a card's value is that of winning or losing the trick, weighted by their chances."""

from dataclasses import field

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.agents.flax import nnx
from tichujax.agents.networks.mlp import MLP
from tichujax.compute.ops import rarely
from tichujax.core import Struct
from tichujax.games import bits
from tichujax.games.bits import Cards
from tichujax.games.seats import pick
from tichujax.games.tricks.cards import NO_SUIT
from tichujax.games.tricks.state import own_hand, yet_to_play
from tichujax.games.wizard import Wizard, cards, rules
from tichujax.games.wizard.cards import CARDS, DECK, JESTER, NUM_CARDS, SUIT_CARDS, WIZARD
from tichujax.games.wizard.state import WizardState
from tichujax.papers.wizard import hands
from tichujax.papers.wizard.hands import COPIES, PLAYERS

ONE_ROUND = Wizard(PLAYERS, round=1)  # This plays one round of any size, and then terminates.

_SUIT = cards.suit_of(CARDS)
_HIDDEN = (32,)
_AT_ONCE = 32  # On a CPU, so many decisions are sampled for at a time.
_MAX_NEEDED = 3  # The number of tricks still needed is one-hot encoded below this.


class TrickPlayer(Struct):
    """This agent only plays cards. It estimates its chance at a trick from determinizations."""

    evaluator: MLP  # from a `position` between tricks to the round's points, over `reward_scale`
    samples: int = field(metadata={"static": True})

    def act(self, key: Array, state: WizardState) -> Array:
        seat, legal = state.current_player, ONE_ROUND.legal_action_mask(state)[:NUM_CARDS]
        holds = cards.takes(CARDS, state.top, state.trump)
        in_doubt = (holds & legal).any() & yet_to_play(state).any()
        sampled = jax.random.split(key, self.samples), state
        certain = holds.astype(jnp.float32)
        p_win = rarely(in_doubt, _win_probabilities, sampled, certain, at_once=_AT_ONCE)
        left = hands.summary(own_hand(state), state.trump) - hands.card_features(state.trump)

        def values(wins: bool) -> Array:
            after = jax.vmap(position, (None, None, 0, None, None))(state, seat, left, wins, wins)
            return self.evaluator(after)[:, 0]

        utility = p_win * values(True) + (1 - p_win) * values(False)
        return jnp.argmax(jnp.where(legal, utility, -jnp.inf)).astype(jnp.int32)


def new_evaluator(key: Array) -> MLP:
    """Return an untrained value network for positions between tricks."""

    def example(state: WizardState) -> Array:
        return position(state, state.leader, hands.summary(state.hands[0], state.trump), 0, False)

    return MLP(ONE_ROUND.shape_of(example)[0], _HIDDEN, 1, nnx.Rngs(key))


def position(
    state: WizardState, seat: Array, hand: Array, more_tricks: int, leads: Array | bool
) -> Array:
    """Return the evaluator's input for a seat between tricks. `hand` is a `hands.summary`."""
    bid, left = pick(state.bids, seat), hand[:-2].sum()
    needed = bid - pick(state.tricks, seat) - more_tricks
    pace = needed / jnp.maximum(left, 1)
    numbers: list[ArrayLike] = [needed / 2, pace, needed >= left, left / 5, bid / 3]
    numbers += [(state.bids.sum() - state.round) / 2, leads, state.trump == NO_SUIT]
    flags = jnp.clip(needed, -1, _MAX_NEEDED) == np.arange(-1, _MAX_NEEDED)
    return jnp.concatenate([hand / 2, jnp.array(numbers), flags], dtype=jnp.float32)


def _win_probabilities(sampled: tuple[Array, WizardState]) -> Array:
    keys, state = sampled
    dealt = jax.vmap(lambda key: ONE_ROUND.resample(key, state, state.current_player).hands)(keys)
    return jax.vmap(would_take, (None, 0))(state, dealt).mean(0, dtype=jnp.float32)


def would_take(state: WizardState, dealt: Cards) -> Array:
    """Return bool[cards], which says which cards would take this trick if the seats hold `dealt`.

    A later seat is expected to beat the card if it can and still needs a trick, or else if it must.
    """
    led = jnp.where((state.led == NO_SUIT) & (CARDS != JESTER), _SUIT, state.led)
    playable = jax.vmap(lambda hand: jax.vmap(rules.playable, (None, 0))(hand, led))(dealt)
    beating = _beating(state.trump)
    can, must = ~bits.is_empty(playable & beating), bits.is_empty(playable & ~beating)
    beats = jnp.where((state.tricks < state.bids)[:, None], can, must)
    beaten = (beats & yet_to_play(state)[:, None]).any(0)
    return cards.takes(CARDS, state.top, state.trump) & ~beaten


def _beating(trump: Array) -> Cards:
    """Return, for each card, the set of cards that take a trick from it."""
    higher = (_SUIT[:, None] == _SUIT) & (CARDS[:, None] < CARDS)
    without_trump = np.bitwise_or.reduce(higher[..., None] * COPIES, 1) | COPIES[WIZARD]
    without_trump[JESTER], without_trump[WIZARD] = DECK.full & ~COPIES[JESTER], 0
    trumped = (trump != NO_SUIT) & (trump != _SUIT) & (CARDS != WIZARD)
    return without_trump | jnp.where(trumped[:, None], pick(SUIT_CARDS, trump), 0)
