"""The other agents in a learner's games: its own older policies, and frozen agents."""

import itertools
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.base import Agent
from tichujax.agents.loading import frozen_agent
from tichujax.agents.memory import Memories, ask, has_memory, new_memories
from tichujax.agents.networks.contract import Network, View, policy_of
from tichujax.compute.ops import rows, select
from tichujax.core import Env, State
from tichujax.support.errors import TichujaxError

LEARNER, PARTNER, OPPONENT = 0, 1, 2

ByAgent: TypeAlias = dict[int, Memories]

_SLOTS = 8  # older policies; a fixed number, so that a checkpoint suits any number of devices
_CHUNKS = 8  # a frozen agent is asked about its games in this many parts, and only where it moves


@dataclass(frozen=True)
class OlderPolicies:
    """Opponent sampling: in the last games of a batch, one side is an earlier policy of the run.

    The earlier weights are a stack of networks, which the methods take as `stack`.
    """

    env: Env
    num_envs: int
    share: float

    def __post_init__(self) -> None:
        if self.share and not self.num_games:
            raise TichujaxError(f"--older-opponents {self.share} needs a larger --num-envs")

    @property
    def num_games(self) -> int:
        """How many games have an older opponent."""
        wanted = round(self.share * self.num_envs)
        return wanted if wanted < _SLOTS * _SLOTS else wanted // _SLOTS * _SLOTS

    def init(self, network: Network) -> Network | None:
        if not self.num_games:
            return None
        return jax.tree.map(lambda w: jnp.broadcast_to(w, (_SLOTS, *w.shape)), network)

    def refresh(
        self, key: Array, stack: Network | None, network: Network, seen: Array
    ) -> Network | None:
        """Keep each slot a uniform draw from all `seen` policies so far, by reservoir sampling."""
        if stack is None:
            return None
        return select(jax.random.uniform(key, (_SLOTS,)) * seen < 1, self.init(network), stack)

    def learner_moves(self, player: Array) -> Array:
        """Tell for each game whether the seat to move is not an older policy's."""
        seats = np.resize(self.env.seatings, (self.num_envs, self.env.num_players))
        seats[: self.num_envs - self.num_games] = True
        return jnp.any(seats & (player[:, None] == np.arange(self.env.num_players)), axis=-1)

    def act(
        self, stack: Network | None, key: Array | None, obs: View, player: Array, action: Array
    ) -> Array:
        """Replace the learner's action where an older policy moves. Without a key it is greedy."""
        if stack is None:
            return action

        count = self.num_games
        groups = count if count % _SLOTS else _SLOTS
        if groups != _SLOTS:  # there are too few games to share out evenly, so each takes a copy
            stack = jax.tree.map(lambda w: w[np.arange(groups) % _SLOTS], stack)

        def by_slot(x: Array) -> Array:
            return x[-count:].reshape(groups, count // groups, *x.shape[1:])

        def choose(network: Network, obs: View, key: Array | None) -> Array:
            policy = policy_of(network, self.env, obs)
            return policy.mode() if key is None else policy.sample(seed=key)

        keys = None if key is None else jax.random.split(jax.random.fold_in(key, _SLOTS), groups)
        older = jax.vmap(choose)(stack, jax.tree.map(by_slot, obs), keys).ravel()
        return jnp.where(self.learner_moves(player), action, action.at[-count:].set(older))


class FrozenAgents:
    """A partner and an opponent that do not learn, seated in the first `num_games` of a batch.

    Their arrays are passed to the methods as `weights`, so that they are not compiled in. Those
    that have memory have it in every game, as `memories[PARTNER]` and `memories[OPPONENT]`.
    """

    def __init__(
        self,
        env: Env,
        partner: str | Agent | None,
        opponent: str | Agent | None,
        num_games: int,
        num_envs: int,
    ) -> None:
        self.env, given = env, {PARTNER: partner, OPPONENT: opponent}
        self.agents = {who: frozen_agent(x, env) for who, x in given.items() if x is not None}
        self.num_games = num_games if self.agents else 0
        self.seating = np.full((num_envs, env.num_players), LEARNER)
        if self.agents:
            ways = seatings(env, PARTNER in self.agents, OPPONENT in self.agents)
            if num_games < len(ways):
                raise TichujaxError(
                    f"--opponent and --partner need {len(ways)} games on each device, one for each "
                    "way to be seated: raise --num-envs or --frozen-share"
                )
            self.seating[:num_games] = np.resize(ways, (num_games, env.num_players))

    @property
    def seats(self) -> np.ndarray:
        """A bool[games, seats] of where the frozen agents sit."""
        return self.seating != LEARNER

    def weights(self) -> list[Array] | None:
        """A checkpoint keeps these, so a run resumes with the same agents if their files change."""
        return jax.tree.leaves(self.agents) or None

    def with_weights(self, weights: list[Array] | None) -> dict[int, Agent]:
        return jax.tree.unflatten(jax.tree.structure(self.agents), weights or [])

    def learner_moves(self, player: Array) -> Array:
        """Tell for each of [..., games] whether the seat to move is not a frozen agent's."""
        if not self.agents:
            return jnp.ones(player.shape, bool)
        return jnp.any(~self.seats & (player[..., None] == np.arange(self.seats.shape[1])), axis=-1)

    def new_memories(
        self, weights: list[Array] | None, key: Array, ended: Array, old: ByAgent | None = None
    ) -> ByAgent:
        """Return the memories, which are new in each game that has `ended`, or if none are `old`.

        The opponent's seats are one side. The partner's are one side in each team.
        """
        agents = {who: x for who, x in self.with_weights(weights).items() if has_memory(x)}
        if not agents:
            return {}
        teams = self.env.seatings.argmax(0)
        sides = {PARTNER: 1 + teams, OPPONENT: 0 * teams}

        def new(key: Array) -> ByAgent:
            return {who: new_memories(x, self.env, key, sides[who]) for who, x in agents.items()}

        memories = jax.vmap(new)(jax.random.split(key, len(ended)))
        return memories if old is None else select(ended, memories, old)

    def act(
        self,
        weights: list[Array] | None,
        key: Array,
        games: State,
        memories: ByAgent,
        action: Array,
    ) -> tuple[Array, ByAgent]:
        """Replace the learner's action in each game where a frozen agent is to move."""
        if not self.agents:
            return action, memories
        seated, keys = slice(self.num_games), jax.random.split(key, self.num_games)
        games, chosen, own = rows((games, action.astype(jnp.int32), memories), seated)
        mover = jax.vmap(jnp.take)(self.seating[seated], games.current_player)
        later = {}
        for who, agent in self.with_weights(weights).items():
            ask_all = jax.vmap(partial(ask, agent, self.env, chunks=_CHUNKS))
            chosen, later[who] = ask_all(keys, games, own.get(who), mover == who, chosen)
        changed = chosen, {who: later[who] for who in memories}
        return jax.tree.map(lambda old, new: old.at[seated].set(new), (action, memories), changed)


def seatings(env: Env, partner: bool, opponent: bool) -> np.ndarray:
    """Return each way to seat the agents, as a row of LEARNER, PARTNER and OPPONENT.

    The learner takes a team, or one of its seats if it has a partner. With only a partner, the
    learner has a seat in every team.
    """
    teams = [np.flatnonzero(seating) for seating in env.seatings]
    if partner and max(map(len, teams)) == 1:
        raise TichujaxError(f"--partner needs fixed teams, and {env.id} has none")
    rows = []
    for joined in [[team] for team in teams] if opponent else [teams]:
        for seats in itertools.product(*joined) if partner else joined:
            row = np.full(env.num_players, OPPONENT if opponent else LEARNER)
            row[np.concatenate(joined)] = PARTNER
            row[list(seats)] = LEARNER
            rows.append(row)
    return np.array(rows)
