"""A league: a population of agents that grows by one member in each stage.

The first member is the network that training starts from. Each stage then does four things:

1. It trains a network by PPO against the pool of members, or beside it as partners.
2. It adds that network to the pool.
3. It extends the payoff table by the new member's matches, which all have the same deals.
4. It weighs the pool anew from that table.

Equal weights give fictitious self-play (Heinrich et al. 2015), or beside the pool a form of
fictitious co-play (Strouse et al. 2021). Weights by losses give prioritised fictitious self-play
(Vinyals et al. 2019), and a Nash equilibrium of the table gives PSRO (Lanctot et al. 2017).

The pool has a place for every member from the start, so no stage changes the shape of an array, and
none compiles anything anew. The run loop sees the league as one learner, and saves and resumes it.
"""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast, runtime_checkable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.base import Agent
from tichujax.agents.files import FILE_NAME, read_for_game, write_for_game
from tichujax.agents.flax import nnx
from tichujax.agents.loading import frozen_agent
from tichujax.agents.networks.contract import Architecture, Network, architecture_of
from tichujax.agents.policy import NetworkAgent, read_weights, write_weights
from tichujax.agents.pool import Pool, shares_of
from tichujax.arena.duplicate import lead, swaps_sides
from tichujax.arena.players.loading import baseline
from tichujax.compute import hosts
from tichujax.compute.devices import Devices
from tichujax.core import Env
from tichujax.learn.evaluation import WithPartner, exploitabilities
from tichujax.learn.learner import POOL, Learner, Metrics
from tichujax.learn.own_code import imported_function, stored_name
from tichujax.learn.ppo import PPOConfig
from tichujax.learn.runner import Carry, SelfPlayLearner
from tichujax.support import folders, storage
from tichujax.support.errors import TichujaxError

_VERSION = 1  # of the files in the run's folder `POOL`
_MOST_STAGES = 500
_TABLE_SEED = 2**32 - 2  # for the table's deals, which are not those of the evaluations


class Table(NamedTuple):
    """The members' matches. Each array is [members, members], with the newest member last.

    The row's member plays against the column's, or with `co_play` beside it.
    """

    payoffs: np.ndarray  # its points a round, less the mean of all seats
    ci95: np.ndarray
    win_rates: np.ndarray


@runtime_checkable
class Weighting(Protocol):
    def __call__(self, table: Table, /) -> Any:
        """Return a weight of 0 or more for each member."""


def uniform(table: Table) -> np.ndarray:
    return np.ones(len(table.payoffs))


def losses(table: Table) -> np.ndarray:
    """Weigh each member by the square of the newest member's rate of losses against it."""
    return (1 - table.win_rates[-1]) ** 2 + 1e-6


def nash(table: Table) -> np.ndarray:
    """Return the mixture against which the best member earns least, by linear programming."""
    from scipy.optimize import linprog  # It is slow to import.

    ones = np.ones(len(table.payoffs))  # The last variable is what the best member earns.
    found = linprog(
        np.append(0 * ones, 1),
        *(np.column_stack([table.payoffs, -ones]), 0 * ones),
        *([np.append(ones, 0)], [1]),
        bounds=[(0, None)] * len(ones) + [(None, None)],
    )
    return found.x[:-1].clip(0)


WEIGHTINGS: dict[str, Weighting] = {"uniform": uniform, "losses": losses, "nash": nash}


@dataclass(frozen=True, kw_only=True)
class LeagueConfig(PPOConfig):
    """Grow a population of agents, each trained by PPO against or beside the earlier ones."""

    name = "league"
    scales_with_device = False
    has_own_pool = True

    keep: float = 0.5
    """How many decisions each update learns from, as a share of its rollout. Short stages gain from
    more than PPO's default."""
    stage_steps: int = 2_000_000
    """How many steps each new member trains for. --total-steps is rounded up to whole stages."""
    weighting: str | Weighting = "uniform"
    """How the pool is weighed: uniform (fictitious self-play), losses (by how often the newest
    member loses), nash (PSRO), or MODULE:NAME of a function from the table to weights."""
    co_play: bool = False
    """Train beside the pool, as its members' partner. The table then has each pair's score against
    --opponent, or else against the rule agent."""
    from_scratch: bool = False
    """Start each stage with new networks, instead of with the last stage's."""
    sample: bool = False
    """The members sample their moves, instead of taking the likeliest."""
    table_deals: int = 512
    """How many deals each entry of the payoff table plays. Each is replayed in every seating."""

    def __post_init__(self) -> None:
        super().__post_init__()
        # No iteration may pass the ends of two stages. A decision takes at most three steps.
        self.require("stage_steps", at_least=3 * self.num_envs * self.rollout_length)
        self.require("total_steps", at_least=1, at_most=_MOST_STAGES * self.stage_steps)
        self.require("table_deals", at_least=2)
        if self.partner is not None or (self.opponent is not None and not self.co_play):
            raise TichujaxError(
                "a league's pool takes the place of --opponent, or with --co-play of --partner, "
                "so it takes only --opponent with --co-play"
            )
        if self.co_play and self.weighting == "nash":
            raise TichujaxError("--weighting nash is for opponents, so it cannot go with --co-play")

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"weighting": stored_name(self.weighting)}

    def learner(self) -> "League":  # type: ignore[override]
        return League(self)


class LeagueState(NamedTuple):
    run: Carry  # of the latest stage's PPO
    stage: Array  # that stage's number, from 1
    size: Array  # how many of the pool's places hold a member; the others have no weight
    pool: Pool
    table: Table  # for all places
    weights: np.ndarray  # [places, places]: the pool's weights once each member had joined


class League(Learner[LeagueConfig]):
    def __init__(self, config: LeagueConfig) -> None:
        super().__init__(config)
        self.places = 1 + -(-config.total_steps // config.stage_steps)
        self.total_steps = (self.places - 1) * config.stage_steps
        self.devices = Devices(config.num_envs, "--num-envs")
        self.weighting = _weighting(config.weighting)
        self.rival = frozen_agent(config.opponent or baseline(self.env), self.env).agent
        self._first_carry = jax.jit(self._new_carry, static_argnums=1)
        self._trainer: SelfPlayLearner | None = None  # the one that every stage runs

    def start(self, network: Network | None, architecture: Architecture) -> LeagueState:
        critic = None if network is None else self.config.initial_critic()
        if network is None:
            network = architecture.build(self.env, nnx.Rngs(self.config.seed))
        pool = self._pool([self._member(network)], np.ones(1))
        run = self._first_carry(pool, architecture, network, critic, self._seed(1))
        *table, weights = np.zeros((4, self.places, self.places), np.float32)
        weights[0, 0] = 1
        return LeagueState(run, jnp.int32(1), jnp.int32(1), pool, Table(*table), weights)

    def iterate(self, state: LeagueState, iteration: int, progress: float) -> tuple[Any, Metrics]:
        stage, length = int(state.size), self.config.stage_steps
        if state.stage < stage:
            state = self._begin_stage(hosts.gathered(state), stage)
        done = round(progress * self.total_steps) - (stage - 1) * length
        trainer = self._ppo(state.pool)
        run, metrics = trainer.iterate(state.run, iteration, done / length, self._seed(stage))
        state = state._replace(run=run)
        if done + metrics["steps"] >= length:
            state = self._add_member(hosts.gathered(state))
        return state, metrics | {"stage": np.int32(stage)}

    def _begin_stage(self, state: LeagueState, stage: int) -> LeagueState:
        """Start a new run of PPO, whose games all draw from the pool as it now is."""
        last = self.agent(state)
        networks = (None, None) if self.config.from_scratch else (last.network, last.critic)
        architecture, seed = architecture_of(last.network), self._seed(stage)
        run = self._first_carry(state.pool, architecture, *networks, seed)
        return state._replace(run=run, stage=state.size)

    def _add_member(self, state: LeagueState) -> LeagueState:
        """Add the stage's network to the pool, play its matches, and weigh the pool anew."""
        new, table = int(state.size), np.array(state.table)
        members = [*state.pool.members[:new], self._member(self.agent(state).network)]
        mirrored = swaps_sides(self.env) and not self.config.co_play
        for row, column in np.ndindex(new + 1, new + 1):
            if (new in (row, column) or new == 1) and not (mirrored and row < column):
                payoff, ci95, wins = self._match(members[row], members[column])
                if mirrored:
                    table[:, column, row] = -payoff, ci95, 1 - wins
                table[:, row, column] = payoff, ci95, wins
        shares = shares_of(self.weighting(Table(*table[:, : new + 1, : new + 1].copy())), new + 1)
        pool, weights = self._pool(members, shares), state.weights.copy()
        weights[new] = pool.weights
        return LeagueState(state.run, state.stage, state.size + 1, pool, Table(*table), weights)

    def _match(self, first: Agent, second: Agent) -> tuple[float, float, float]:
        if self.config.co_play:
            first, second = WithPartner(first, second, self.env), self.rival
        result = lead(self.env, first, second, self.config.table_deals, _TABLE_SEED)
        return result.mean, result.ci95, result.win_rate

    def _member(self, network: Network) -> NetworkAgent:
        return NetworkAgent(network, self.env, self.config.sample, is_mixed=self.config.sample)

    def _pool(self, members: list[Agent], weights: np.ndarray) -> Pool:
        spare = self.places - len(members)
        return Pool(members + members[:1] * spare, self.env, np.pad(weights, (0, spare)))

    def _seed(self, stage: int) -> int:
        return np.random.SeedSequence([self.config.seed, stage]).generate_state(1)[0]

    def _new_ppo(self, pool: Pool) -> SelfPlayLearner:
        config = self.config
        settings = {x.name: getattr(config, x.name) for x in dataclasses.fields(PPOConfig)}
        settings["partner" if config.co_play else "opponent"] = pool
        settings["total_steps"] = config.stage_steps
        learner = PPOConfig(**settings).learner()
        learner.mixed = config.sample
        return learner

    def _ppo(self, pool: Pool) -> SelfPlayLearner:
        """Return the learner of all stages. It reads the pool's arrays from its carry."""
        self._trainer = self._trainer or self._new_ppo(pool)
        return self._trainer

    def _new_carry(
        self, pool: Pool, architecture: Architecture, network: Network, critic: Any, seed: Array
    ) -> Carry:
        return self._new_ppo(pool).first_carry(network, critic, architecture, seed)

    def network(self, state: LeagueState) -> Network:
        return state.run.runner.train_state.params.policy

    def agent(self, state: LeagueState) -> NetworkAgent:
        return self._ppo(state.pool).agent(state.run)

    def validation_metrics(self, state: LeagueState) -> Metrics:
        return exploitabilities(state.pool)

    def restore(self, template: Any, arrays: dict[str, np.ndarray], file: Path) -> Any:
        """A league whose length has changed gains or loses places that have no member yet."""
        for name, like in storage.named_leaves(template).items():
            if name in arrays and arrays[name].shape != like.shape:
                kept = arrays[name][tuple(map(slice, like.shape))]
                arrays[name] = np.pad(kept, [(0, n) for n in np.subtract(like.shape, kept.shape)])
        return super().restore(template, arrays, file)

    def write_more(self, state: LeagueState, folder: Path) -> None:
        """Write the members, the pool, the table and its plot, if a member has joined."""
        size, members = int(state.size), state.pool.members
        if (folder / POOL / f"{size - 1}.safetensors").exists() or size == 1:
            return
        table = Table(*(x[:size, :size] for x in state.table))
        # Against each other these are the least-squares ratings, as in a tournament.
        both_ways = table.payoffs + (1 if self.config.co_play else -1) * table.payoffs.T
        figures = table._asdict() | {"ratings": both_ways.mean(1) / 2}
        figures["weights"] = state.weights[:size, :size]
        text = json.dumps(
            {"format_version": _VERSION} | {k: x.tolist() for k, x in figures.items()}
        )
        with folders.replacing(folder) as draft:
            (out := draft / POOL).mkdir()
            for number, member in enumerate(members[:size]):
                if not (folder / POOL / f"{number}.safetensors").exists():
                    write_weights(out / f"{number}.safetensors", cast(NetworkAgent, member))
            arrays = {"weights": state.pool.weights[:size]}
            write_for_game(out / FILE_NAME, POOL, _VERSION, self.env, arrays, {})
            storage.write_whole(out / "table.json", text.encode())
            _draw(out / "table.png", figures, "beside" if self.config.co_play else "against")


def _weighting(given: str | Weighting) -> Weighting:
    if not isinstance(given, str):
        return given
    if given not in WEIGHTINGS and ":" not in given:
        raise TichujaxError(f"--weighting is {', '.join(WEIGHTINGS)} or module:name, not {given!r}")
    return WEIGHTINGS.get(given) or imported_function(given, "weighting")


def read_pool(path: Path, env: Env) -> Pool:
    """Read a league's pool. Its file has the weights, and its members' files lie beside it."""
    weights = read_for_game(path, POOL, _VERSION, env)[0]["weights"]
    files = (path.with_name(f"{number}.safetensors") for number in range(len(weights)))
    return Pool([read_weights(file, env) for file in files], env, weights)


def _draw(path: Path, figures: dict[str, np.ndarray], relation: str) -> None:
    from matplotlib.figure import Figure

    figure, limit = Figure(figsize=(12, 3.6), layout="constrained"), abs(figures["payoffs"]).max()
    table, ratings, weights = figure.subplots(1, 3)
    figure.colorbar(table.imshow(figures["payoffs"], cmap="RdBu", vmin=-limit, vmax=limit))
    table.set(title=f"payoff of the row {relation} the column", ylabel="member")
    ratings.plot(figures["ratings"], marker="o")
    ratings.set(title="rating, in points a round")
    figure.colorbar(weights.imshow(figures["weights"], cmap="Greys", vmin=0))
    weights.set(title="weight in the pool", ylabel="after stage")
    for axes in table, ratings, weights:
        axes.set(xlabel="member")
        axes.locator_params(integer=True, min_n_ticks=2)
    storage.save_figure(path, figure)
