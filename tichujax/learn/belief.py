"""Training a belief: a network that predicts the hidden cards from an agent's play, for search."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents import Agent
from tichujax.agents.networks.precision import fastest_precision
from tichujax.agents.search.learned import LearnedBelief, new_belief
from tichujax.arena.positions import positions
from tichujax.compute.compiling import jax_defaults, key_from
from tichujax.compute.devices import SPLIT, WHOLE, Devices
from tichujax.core import Env, State
from tichujax.core.history import inner_state
from tichujax.learn import optim
from tichujax.support.settings import Settings, check_seed

_GAMES_AT_ONCE = 1024  # a minibatch has one position from each
_POSITIONS_A_GAME = 24
_MOVER_SHARE = 0.5  # of the positions are seen from the seat to move, the others from any seat
_WEIGHT_DECAY = 0.02


@dataclass(frozen=True)
class BeliefConfig(Settings):
    games: int = 50_000
    """How many games the belief learns from."""
    hidden: tuple[int, ...] = (256, 128)
    """The widths of the network's hidden layers."""
    learning_rate: float = 0.015
    """The learning rate at the start of the run."""
    seed: int = 0
    """The random seed for the games and the initial weights."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("games", at_least=1, at_most=1e9)
        self.require("hidden", at_least=1, at_most=8192)
        self.require("learning_rate", at_least=0, at_most=1)
        check_seed(self.seed)


class BeliefUpdate(NamedTuple):
    games: int  # how many it has learned from so far
    loss: float  # in nats
    belief: LearnedBelief


def learn_belief(env: Env, agent: Agent, config: BeliefConfig) -> Iterator[BeliefUpdate]:
    """Yield the belief after each batch of games that `agent` plays against itself."""
    belief, games = new_belief(env, config.hidden, config.seed), min(config.games, _GAMES_AT_ONCE)
    devices, train_state = Devices(games, alone=True), optim.train_state(belief.network)
    step = partial(_gradient_step, replace(belief, network=None), devices)
    step = devices.compile(step, (WHOLE, WHOLE, WHOLE, SPLIT), WHOLE)

    key, deals = jax.random.split(key_from(config.seed))  # only the first joins the devices' mesh
    for done in range(0, config.games, games):
        play_key = jax.random.fold_in(deals, done)
        found, losses = inner_state(positions(env, agent, play_key, games, _POSITIONS_A_GAME)), []
        with jax_defaults(env):
            rate = config.learning_rate * optim.rate_schedule(done / config.games)
            for number in range(_POSITIONS_A_GAME):
                states = jax.tree.map(lambda x, number=number: x[number], found)
                train_state, key, loss = step(train_state, key, rate, states)
                losses.append(float(loss))
        network = jax.device_put(jax.device_get(train_state.params))  # off the devices' mesh
        yield BeliefUpdate(done + games, float(np.mean(losses)), replace(belief, network=network))


def _gradient_step(
    belief: LearnedBelief,
    devices: Devices,
    train_state: optim.TrainState,
    key: Array,
    rate: Array,
    states: State,
) -> tuple[optim.TrainState, Array, Array]:
    """Take one gradient step on the states, each seen from a randomly drawn seat."""
    key, own_key = jax.random.split(key)
    seat_key, loss_key = jax.random.split(devices.own_key(own_key))
    uniform = jax.random.uniform(seat_key, (2, len(states.terminated)), jnp.float32)
    any_seat = (uniform[0] * belief.env.num_players).astype(jnp.int32)
    seats = jnp.where(uniform[1] < _MOVER_SHARE, states.current_player, any_seat)

    def loss_of(network: Any) -> tuple[Array, Array]:
        keys = jax.random.split(loss_key, len(seats))
        loss = jax.vmap(replace(belief, network=network).loss)(keys, states, seats).mean()
        return loss, loss

    gradients, loss = optim.grad(loss_of, train_state.params)
    precision = fastest_precision()  # of Muon's products, which are most of a step
    stepped = optim.apply_gradients(train_state, gradients, rate, devices, _WEIGHT_DECAY, precision)
    return stepped, key, devices.mean(loss)
