"""Fitting the trick player's evaluator to rounds between rule agents."""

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
_MINIBATCHES = 16  # of the positions in those rounds
_SLIPS = np.array([-2, -1, -1, 0, 0, 0, 0, 0, 0, 1, 1, 2])  # so that it knows poor bids too


@partial(jax.jit, static_argnums=1)
def fitted(key: Array, rounds: int) -> MLP:
    """Least squares on the points that each seat got in the end. Each round is seen once."""
    batches = -(-rounds // _ROUNDS_AT_ONCE)
    optimiser = optax.adam(optax.linear_schedule(0.02, 0, batches * _MINIBATCHES))

    def loss(network: MLP, minibatch: tuple[Array, ...]) -> Array:
        positions, points, counts = minibatch
        return jnp.mean(counts * (network(positions)[..., 0] - points) ** 2)

    def learn(state: optim.TrainState[MLP], key: Array) -> tuple[optim.TrainState[MLP], Array]:
        examples = jax.vmap(_examples)(jax.random.split(key, _ROUNDS_AT_ONCE))
        parts = jax.tree.map(lambda x: x.reshape(_MINIBATCHES, -1, *x.shape[1:]), examples)
        return optim.fit(loss, state, parts, partial(optim.apply_optax, optimiser=optimiser))

    keys = jax.random.split(key, batches + 1)
    network = new_evaluator(keys[0])
    state = optim.TrainState(network, optimiser.init(network))
    return jax.lax.scan(learn, state, keys[1:])[0].params


def _examples(key: Array) -> tuple[Array, Array, Array]:
    """Of one round, by trick and seat: the position after it, the points, and if play goes on."""
    size_key, deal_key, slip_key = jax.random.split(key, 3)
    state = new_round(deal(deal_key, PLAYERS, jax.random.randint(size_key, (), 2, ROUNDS + 1)))

    def speak(state: WizardState, slip: Array) -> tuple[WizardState, None]:
        action = ONE_ROUND.rule_action(state)
        slipped = jnp.clip(action + slip, BID, BID + state.round)
        after = ONE_ROUND.step(state, jnp.where(state.phase == Phase.BID, slipped, action))
        return select(state.phase == Phase.PLAY, state, after), None

    def play_card(_: Array, state: WizardState) -> WizardState:
        return ONE_ROUND.step(state, ONE_ROUND.rule_action(state))

    def play_trick(state: WizardState, _: None) -> tuple[WizardState, tuple[Array, Array]]:
        state = jax.lax.fori_loop(0, PLAYERS, play_card, state)

        def seen_by(seat: Array, hand: Array) -> Array:
            return position(state, seat, hands.summary(hand, state.trump), 0, seat == state.leader)

        return state, (jax.vmap(seen_by)(jnp.arange(PLAYERS), state.hands), ~state.terminated)

    state, _ = jax.lax.scan(speak, state, jax.random.choice(slip_key, _SLIPS, (PLAYERS + 1,)))
    state, (positions, going_on) = jax.lax.scan(play_trick, state, length=ROUNDS)
    return positions, state.standing[None] / ONE_ROUND.reward_scale, going_on[:, None]
