"""Behavioural cloning: supervised learning of the moves in logs and records, or of an agent's.

The file reads from top to bottom: the config, the loss, the update, and the learner that feeds
them shuffled minibatches. `demonstrations.py` gathers the moves and measures accuracy on them.
"""

import zlib
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents import load_agent
from tichujax.agents.base import as_pytree, history_needed
from tichujax.agents.flax import nnx
from tichujax.agents.memory import refuse_memory
from tichujax.agents.networks.contract import Architecture, Network, policy_of, views_of
from tichujax.compute.compiling import key_from
from tichujax.compute.devices import SPLIT, WHOLE, Devices
from tichujax.core import Env
from tichujax.core.history import state_for, with_history
from tichujax.learn import optim
from tichujax.learn.demonstrations import Dataset, Example, accuracy, accuracy_table
from tichujax.learn.learner import Config, Learner, Metrics
from tichujax.support.errors import TichujaxError

_MINIBATCHES_PER_UPDATE = 32  # at most


@dataclass(frozen=True, kw_only=True)
class BCConfig(Config):
    """Train an agent by behavioural cloning of logs and records, or of another agent."""

    name = "bc"
    length_setting = "epochs"
    preparation = "gathering moves"
    incidental = (*Config.incidental, "compare", "data")  # a fingerprint identifies the data

    data: tuple[str, ...] = ()
    """The logs and records to learn from, as files, folders or archives."""
    agent: str = "rule"
    """The agent to clone. With --data, it only supplies the phases of play that the data lacks."""
    games: int = 10_000
    """How many games --agent plays, if there is no --data."""
    winners_only: bool = False
    """Learn only from the side that won each round."""
    hold_out: float = 0.05
    """The share of whole games that is held out to measure accuracy."""
    compare: tuple[str, ...] = ()
    """Other agents whose accuracy is reported on the same held-out moves."""
    epochs: int = 3
    """How many passes to make over the data."""
    minibatch_size: int = 2048
    """How many decisions each gradient step uses. It is lowered if there is little data."""
    learning_rate: float = 0.01
    """Muon's learning rate for the hidden layers. Adam's, for the other weights, is a fifth."""
    evals: int = 3
    """How many times during the run the agent's strength and accuracy are evaluated."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("games", "epochs", "minibatch_size", at_least=1)
        self.require("learning_rate", at_least=0)
        self.require("hold_out", at_least=0, at_most=0.9)

    def learner(self) -> "BCLearner":
        return BCLearner(self)


def loss(env: Env, network: Network, batch: Example) -> Array:
    """Return the negative log-likelihood of those parts of each action that the data shows."""
    obs = views_of(network, env, state_for(env, batch.state))
    policy = policy_of(network, env, obs)
    return -policy.log_prob_of_known(batch.action, batch.call_known, batch.move_known).mean()


def update(
    config: BCConfig,
    env: Env,
    devices: Devices,
    state: optim.TrainState[Network],
    examples: Example,
    progress: Array,
) -> tuple[optim.TrainState[Network], Array]:
    """Take a gradient step on each minibatch in `examples`, and return the mean loss.

    `examples` is [minibatch size, minibatches], so that the devices split each minibatch.
    """
    learning_rate = config.learning_rate * optim.rate_schedule(progress)
    step = partial(optim.apply_gradients, learning_rate=learning_rate, devices=devices)
    minibatches = jax.tree.map(lambda x: x.swapaxes(0, 1), examples)
    state, losses = optim.fit(partial(loss, env), state, minibatches, step)
    return state, devices.mean(losses.mean())


class Carry(NamedTuple):
    policy: optim.TrainState[Network]
    fingerprint: Array  # a checksum of the data, which a resumed run must find unchanged


class BCLearner(Learner[BCConfig]):
    """Keeps the data on the host, and gives each update the next minibatches of its epoch."""

    def __init__(self, config: BCConfig) -> None:
        super().__init__(config)
        self.compared = {name: as_pytree(load_agent(name, self.env)) for name in config.compare}
        self.dataset = self._gather()
        self.training, self.held_out = self.dataset.split(config.hold_out, config.seed)
        self.fingerprint = np.uint32(zlib.crc32(self.dataset[:].action.tobytes()))

        # Little data gets smaller minibatches, so that an epoch still has about 32 of them.
        unit = 8 * jax.process_count()
        largest = max(len(self.training) // 32 // unit, 4) * unit
        self.minibatch_size = min(config.minibatch_size, largest)
        minibatches = -(-len(self.training) // self.minibatch_size)
        updates = -(-minibatches // _MINIBATCHES_PER_UPDATE)
        self.epoch_shape = updates, self.minibatch_size, -(-minibatches // updates)
        self.total_steps = config.epochs * int(np.prod(self.epoch_shape))
        self._shuffled: dict[int, np.ndarray] = {}  # the rows of the current epoch

        self.devices = Devices(self.minibatch_size, "--minibatch-size")
        self._update = self.devices.compile(
            partial(update, config, self.env, self.devices), (WHOLE, SPLIT, WHOLE), (WHOLE, WHOLE)
        )

    def _gather(self) -> Dataset:
        config, teacher = self.config, None
        if not config.data or config.agent != "rule" or self.env.supplies("rule_action"):
            teacher = as_pytree(load_agent(config.agent, self.env))
        agents = [agent for agent in (teacher, *self.compared.values()) if agent is not None]
        for agent in agents:
            refuse_memory(agent, "cloning asks about one position at a time")
        history = max([config.history, *map(history_needed, agents)])
        dataset = Dataset(with_history(self.env, history), config.winners_only)
        if config.data:
            rounds = dataset.add_records(config.data)
            if teacher is not None:
                dataset.fill_gaps(teacher, config.agent, rounds, config.seed)
        elif teacher is not None:
            dataset.add_self_play(teacher, config.agent, config.games, config.seed)
        return dataset

    def start(self, network: Network | None, architecture: Architecture) -> Carry:
        def start(network: Network | None, key: Array) -> optim.TrainState[Network]:
            if network is None:
                network = architecture.build(self.env, nnx.Rngs(key))
            return optim.train_state(network)

        policy = jax.jit(start)(network, key_from(self.config.seed))
        return Carry(policy, jnp.asarray(self.fingerprint))

    def network(self, carry: Carry) -> Network:
        return carry.policy.params

    def iterate(self, carry: Carry, iteration: int, progress: float) -> tuple[Carry, Metrics]:
        if carry.fingerprint != self.fingerprint:
            raise TichujaxError("the data has changed since this run was started")
        epoch, number = divmod(iteration, self.epoch_shape[0])
        if epoch not in self._shuffled:
            order = np.random.default_rng([self.config.seed, epoch]).permutation(self.training)
            self._shuffled = {epoch: np.resize(order, self.epoch_shape)}
        rows = self._shuffled[epoch][number]
        policy, mean_loss = self._update(carry.policy, self.dataset[rows], np.float32(progress))
        return carry._replace(policy=policy), {"steps": np.int64(rows.size), "loss": mean_loss}

    def validation_metrics(self, carry: Carry) -> Metrics:
        if not len(self.held_out):
            return {}
        clone = jax.device_put(jax.device_get(self.agent(carry)))
        return {"accuracy": accuracy(clone, self.dataset, self.held_out)}

    def opening_lines(self) -> list[str]:
        return self.dataset.report

    def closing_lines(self, metrics: Metrics) -> list[str]:
        if "accuracy" not in metrics:
            return []
        columns = {"clone": metrics["accuracy"]}
        for name, agent in self.compared.items():
            columns[name] = accuracy(agent, self.dataset, self.held_out)
        return accuracy_table(columns, self.dataset, self.held_out)
