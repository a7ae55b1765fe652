"""Fitting the trick player's evaluator, a value network, to rounds between rule agents."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from tichujax.agents.networks.mlp import MLP
from tichujax.compute.ops import select
from tichujax.games.wizard.cards import BID
from tichujax.games.wizard.state import Phase, WizardState, deal, new_round
from tichujax.learn import optim
from tichujax.papers.wizard import hands
from tichujax.papers.wizard.hands import PLAYERS, ROUNDS
from tichujax.papers.wizard.tricks import ONE_ROUND, new_evaluator, position

_ROUNDS_AT_ONCE = 256
_MINIBATCHES = 16  # Those rounds' positions are split into so many.
_BID_NOISE = np.array([-2, -1, -1, 0, 0, 0, 0, 0, 0, 1, 1, 2])  # It should learn of poor bids too.


@partial(jax.jit, static_argnums=1)
def fitted(key: Array, rounds: int) -> MLP:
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
