"""Behavioural cloning: learn to make the moves found in logs and records, or an agent's."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax import records
from tichujax.agents import load_agent
from tichujax.agents.base import as_pytree, history_needed
from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import Architecture, Network, policy_of, views_of
from tichujax.compute.compiling import key_from
from tichujax.compute.devices import SPLIT, WHOLE, Devices
from tichujax.core.history import state_for, with_history
from tichujax.learn import optim
from tichujax.learn.demonstrations import Example, Examples, accuracy, play_of
from tichujax.learn.learner import Config, Learner, Metrics
from tichujax.support.errors import TichujaxError

_MINIBATCHES_AT_ONCE = 32
_FILLER_SHARE = 0.1  # games of the filling agent for each game of the data
_LEAST_FILLER = 512


@dataclass(frozen=True, kw_only=True)
class BCConfig(Config):
    """Clone the play in logs and records, or an agent's."""

    name = "bc"
    length_setting = "epochs"
    preparation = "gathering moves"
    incidental = (*Config.incidental, "compare", "data")  # the data is known by its fingerprint

    data: tuple[str, ...] = ()
    """Logs and records: files, folders and archives."""
    agent: str = "rule"
    """The agent to clone without --data. With it, the one that fills phases the data lacks."""
    games: int = 10_000
    """How many games that agent plays, without --data."""
    winners_only: bool = False
    """Keep only the moves of the side that won the round, as the thesis does."""
    hold_out: float = 0.05
    """The share of whole games that are kept back to measure accuracy."""
    compare: tuple[str, ...] = ()
    """Other agents whose accuracy to report on the same held-out moves."""
    epochs: int = 3
    """How often to go through the data."""
    minibatch_size: int = 2048
    """Decisions in each gradient step; fewer if there is little data."""
    learning_rate: float = 0.01
    """Muon's rate for the hidden layers at the start; the other weights get a fifth of it."""
    evals: int = 3
    """How often in the run to measure strength and accuracy."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("games", "epochs", "minibatch_size", at_least=1)
        self.require("learning_rate", at_least=0)
        self.require("hold_out", at_least=0, at_most=0.9)

    def learner(self) -> "BC":
        return BC(self)


class Carry(NamedTuple):
    policy: optim.TrainState[Network]
    fingerprint: Array  # uint32: of the data, which a resumed run must find unchanged


class BC(Learner[BCConfig]):
    def __init__(self, config: BCConfig) -> None:
        super().__init__(config)
        self.others = {name: as_pytree(load_agent(name, self.env)) for name in config.compare}
        needless = config.data and config.agent == "rule" and not self.env.supplies("rule_action")
        self.teacher = None if needless else as_pytree(load_agent(config.agent, self.env))
        agents: list[Any] = [self.teacher, *self.others.values()]
        longest = max(config.history, *map(history_needed, agents))
        self.examples = Examples(with_history(self.env, longest))
        self.report: list[str] = []
        self._read()
        self._split()

        unit = 8 * jax.process_count()
        fitting = max(len(self.training) // 32 // unit, 4) * unit
        self.minibatch_size = min(config.minibatch_size, fitting)
        self.devices = Devices(self.minibatch_size, "--minibatch-size")
        minibatches = -(-len(self.training) // self.minibatch_size)
        self.iterations = -(-minibatches // _MINIBATCHES_AT_ONCE)  # in an epoch
        self.shape = self.minibatch_size, -(-minibatches // self.iterations)
        self.total_steps = config.epochs * self.iterations * self.shape[0] * self.shape[1]
        self._order: tuple[int, np.ndarray] | None = None

    # The data

    def _read(self) -> None:
        config, tally, env, teacher = self.config, records.Tally(), self.examples.env, self.teacher
        if config.data or teacher is None:
            source = records.decisions(config.data, env, tally)
        else:
            source = play_of(teacher, env, config.games, config.seed)
        for part in source:
            wanted = (part.outcome > 0) | (not config.winners_only)
            self.examples.add(part, part.call_known & wanted, wanted, part.game)
        problem = f"; the first problem: {tally.first_problem}" if tally.first_problem else ""
        skipped = (
            f"skipped {tally.damaged:,} damaged rounds, {tally.unfit:,} that {self.env.id} "
            f"cannot hold and {tally.bad_files:,} unreadable files{tally.harmless}{problem}"
        )
        if not len(self.examples):
            raise TichujaxError(f"there is nothing to learn from: {skipped}")
        if config.data:
            self.report += [
                f"read {len(self.examples):,} moves of {tally.rounds:,} rounds",
                skipped,
            ]
            if teacher is not None:
                self._fill(teacher, max(round(_FILLER_SHARE * tally.rounds), _LEAST_FILLER))
        else:
            self.report += [f"{config.agent} made {len(self.examples):,} moves to clone"]

    def _fill(self, teacher: Any, games: int) -> None:
        """Take from an agent's play the phases and the calls that the data does not show."""
        env, data = self.examples.env, self.examples[:]
        has_moves = np.isin(np.arange(len(env.phases)), data.phase)
        calls_shown = bool(data.call_known.all())
        del data  # a view of a table that is about to grow
        before = len(self.examples)
        filled: set[int] = set()
        for part in play_of(teacher, env, games, self.config.seed):
            phase = np.asarray(jax.vmap(env.phase_of)(part.state))
            lacking = ~has_moves[phase]
            filled.update(phase[lacking].tolist())
            self.examples.add(part, lacking | (not calls_shown), lacking, -1)
        gaps = [env.phases[phase] for phase in sorted(filled)] + ["calls"] * (not calls_shown)
        if gaps:
            self.report += [
                f"the data lacks {', '.join(gaps)}: filled with "
                f"{len(self.examples) - before:,} decisions of {self.config.agent}"
            ]

    def _split(self) -> None:
        data = self.examples[:]
        games = np.unique(data.game[data.game >= 0])
        count = min(int(np.ceil(self.config.hold_out * len(games))), len(games) - 1)
        kept_back = np.random.default_rng(self.config.seed).permutation(games)[:count]
        held = np.isin(data.game, kept_back)
        self.held_out, self.training = (np.flatnonzero(x).astype(np.int32) for x in (held, ~held))
        self.fingerprint = np.uint32(zlib.crc32(data.action.tobytes()))
        self.report += [f"holding out {count:,} of {len(games):,} games: {held.sum():,} moves"]

    # Learning

    def start(self, network: Network | None, architecture: Architecture) -> Carry:
        def start(network: Network | None, key: Array) -> optim.TrainState[Network]:
            return optim.train_state(
                architecture.build(self.env, nnx.Rngs(key)) if network is None else network
            )

        policy = jax.jit(start)(network, key_from(self.config.seed))
        return Carry(policy, jnp.asarray(self.fingerprint))

    def network(self, carry: Carry) -> Network:
        return carry.policy.params

    def iterate(self, carry: Carry, iteration: int, progress: float) -> tuple[Carry, Metrics]:
        if carry.fingerprint != self.fingerprint:
            raise TichujaxError("the data has changed since this run was started")
        epoch, turn = divmod(iteration, self.iterations)
        if self._order is None or self._order[0] != epoch:
            shuffled = np.random.default_rng([self.config.seed, epoch]).permutation(self.training)
            self._order = epoch, np.resize(shuffled, (self.iterations, *self.shape))
        rows = self._order[1][turn]
        policy, loss = self._compiled(carry.policy, self.examples[rows], np.float32(progress))
        return carry._replace(policy=policy), {"steps": np.int64(rows.size), "loss": loss}

    @cached_property
    def _compiled(self) -> Any:
        return self.devices.compile(self._learn, (WHOLE, SPLIT, WHOLE), (WHOLE, WHOLE))

    def _learn(
        self, policy: optim.TrainState, examples: Example, progress: Array
    ) -> tuple[optim.TrainState, Array]:
        """`examples` is [minibatch size, minibatches]."""
        rate = self.config.learning_rate * optim.rate_schedule(progress)

        def descend(policy: optim.TrainState, minibatch: Example) -> tuple[optim.TrainState, Array]:
            gradients, loss = optim.grad(self._loss, policy.params, minibatch)
            return optim.apply_gradients(policy, gradients, rate, self.devices), loss

        minibatches = jax.tree.map(lambda x: x.swapaxes(0, 1), examples)
        policy, losses = jax.lax.scan(descend, policy, minibatches)
        return policy, self.devices.mean(losses.mean())

    def _loss(self, network: Network, examples: Example) -> tuple[Array, Array]:
        view = views_of(network, self.env, state_for(self.env, examples.state))
        known = examples.action, examples.call_known, examples.move_known
        loss = -policy_of(network, self.env, view).log_prob_of_known(*known).mean()
        return loss, loss

    # Reporting

    def examine(self, carry: Carry) -> Metrics:
        if not len(self.held_out):
            return {}
        clone = jax.device_put(jax.device_get(self.agent(carry)))
        return {"accuracy": accuracy(clone, self.examples, self.held_out)}

    def remarks(self, last: Metrics | None) -> list[str]:
        if last is None or "accuracy" not in last:
            return self.report if last is None else []
        columns = {"clone": last["accuracy"]}
        for name, agent in self.others.items():
            columns[name] = accuracy(agent, self.examples, self.held_out)
        phases = np.array(self.env.phases)[self.examples[:].phase[self.held_out]]
        lines = ["held-out accuracy, without forced moves:"]
        lines += [f"{'phase':12}{'moves':>9}" + "".join(f"  {name:>7}" for name in columns)]
        for phase in last["accuracy"]:
            moves = len(phases) if phase == "all" else (phases == phase).sum()
            shares = (
                f"  {column[phase]:{max(len(name), 7)}.1%}" for name, column in columns.items()
            )
            lines += [f"{phase:12}{moves:9,}" + "".join(shares)]
        return lines
