"""Card play: a card's value is that of winning or losing the trick, weighted by their chances.

The values come from the evaluator, a network that is fitted to rounds between rule agents.
"""

from dataclasses import field
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.typing import ArrayLike

from tichujax.agents.flax import nnx
from tichujax.agents.networks.mlp import MLP
from tichujax.compute.ops import rarely, select
from tichujax.core import Struct
from tichujax.games import bits
from tichujax.games.bits import Cards
from tichujax.games.seats import pick
from tichujax.games.tricks.cards import NO_SUIT
from tichujax.games.tricks.state import own_hand, yet_to_play
from tichujax.games.wizard import Wizard, cards, rules
from tichujax.games.wizard.cards import BID, CARDS, DECK, JESTER, NUM_CARDS, SUIT_CARDS, WIZARD
from tichujax.games.wizard.rules import Phase, WizardState, deal, new_round
from tichujax.learn import optim
from tichujax.papers.wizard import hands
from tichujax.papers.wizard.hands import COPIES, PLAYERS, ROUNDS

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


# Fitting the evaluator

_ROUNDS_AT_ONCE = 256
_MINIBATCHES = 16  # Those rounds' positions are split into so many.
_BID_NOISE = np.array([-2, -1, -1, 0, 0, 0, 0, 0, 0, 1, 1, 2])  # It should learn of poor bids too.


@partial(jax.jit, static_argnums=1)
def fitted_evaluator(key: Array, rounds: int) -> MLP:
    """Return an evaluator fitted to each seat's final points by squared error, in one epoch."""
    batches = -(-rounds // _ROUNDS_AT_ONCE)
    optimiser = optax.adam(optax.linear_schedule(0.02, 0, batches * _MINIBATCHES))

    def loss(network: MLP, minibatch: tuple[Array, ...]) -> Array:
        positions, points, weights = minibatch
        return jnp.mean(weights * (network(positions)[..., 0] - points) ** 2)

    def learn(state: optim.TrainState[MLP], key: Array) -> tuple[optim.TrainState[MLP], Array]:
        examples = jax.vmap(_examples)(jax.random.split(key, _ROUNDS_AT_ONCE))
        parts = jax.tree.map(lambda x: x.reshape(_MINIBATCHES, -1, *x.shape[1:]), examples)
        return optim.fit(loss, state, parts, partial(optim.apply_optax, optimiser=optimiser))

    keys = jax.random.split(key, batches + 1)
    network = new_evaluator(keys[0])
    state = optim.TrainState(network, optimiser.init(network))
    return jax.lax.scan(learn, state, keys[1:])[0].params


def _examples(key: Array) -> tuple[Array, Array, Array]:
    """Play one round, and return by trick and seat the position, the target and its weight."""
    size_key, deal_key, noise_key = jax.random.split(key, 3)
    state = new_round(deal(deal_key, PLAYERS, jax.random.randint(size_key, (), 2, ROUNDS + 1)))

    def bid_step(state: WizardState, noise: Array) -> tuple[WizardState, None]:
        action = ONE_ROUND.rule_action(state)
        noisy = jnp.clip(action + noise, BID, BID + state.round)
        after = ONE_ROUND.step(state, jnp.where(state.phase == Phase.BID, noisy, action))
        return select(state.phase == Phase.PLAY, state, after), None

    def play_card(_: Array, state: WizardState) -> WizardState:
        return ONE_ROUND.step(state, ONE_ROUND.rule_action(state))

    def play_trick(state: WizardState, _: None) -> tuple[WizardState, tuple[Array, Array]]:
        state = jax.lax.fori_loop(0, PLAYERS, play_card, state)

        def seen_by(seat: Array, hand: Array) -> Array:
            return position(state, seat, hands.summary(hand, state.trump), 0, seat == state.leader)

        return state, (jax.vmap(seen_by)(jnp.arange(PLAYERS), state.hands), ~state.terminated)

    noise = jax.random.choice(noise_key, _BID_NOISE, (PLAYERS + 1,))
    state, _ = jax.lax.scan(bid_step, state, noise)
    state, (positions, unfinished) = jax.lax.scan(play_trick, state, length=ROUNDS)
    return positions, state.standing[None] / ONE_ROUND.reward_scale, unfinished[:, None]
