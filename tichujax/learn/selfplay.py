"""The environment that the self-play learners see: a batch of games, one decision at a time.

It wraps all that is not a learner's algorithm. It plays forced moves, restarts finished games, lets
older policies and frozen agents move in their seats, and applies the run's reward.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.memory import Memories, has_choice
from tichujax.agents.networks.contract import Network, View, first_memory, views_of
from tichujax.agents.networks.critic import RETURN
from tichujax.compute.devices import SPLIT, WHOLE, Devices
from tichujax.compute.ops import on_cpu, rows
from tichujax.core import Env, State, VectorEnv
from tichujax.learn import match
from tichujax.learn.config import SelfPlayConfig
from tichujax.learn.opponents import ByAgent, FrozenAgents, OlderPolicies
from tichujax.learn.optim import TrainState
from tichujax.learn.own_code import Reward, reward_function
from tichujax.support.errors import TichujaxError

_FORCED_MOVES = 2  # a longer run of them is rare, and only costs a forward pass of the network
_FROZEN_STREAM = 2**31 - 1  # keeps the frozen agents' keys apart from all others


class EnvState(NamedTuple):
    games: State
    older: Network | None  # a stack of the policy's earlier weights, with `older_opponents`
    frozen: list[Array] | None  # the weights of `opponent` and `partner`
    memories: ByAgent  # of those of them that have memory, as [games, seats, ...]
    policy_memories: Memories  # likewise of a recurrent policy; `recurrent.remember` updates them
    win_model: TrainState[match.WinModel] | None = None  # with `win_match`
    score: match.Score | None = None  # likewise


# Each device has its own games with their memories and scores, and a copy of the rest.
ENV_SHARDING = EnvState(SPLIT, WHOLE, WHOLE, SPLIT, SPLIT, WHOLE, SPLIT)  # type: ignore[arg-type]


class Outcome(NamedTuple):
    """What followed a decision, up to the next one."""

    rewards: Array  # float32[seats], in units of `env.reward_scale`
    round_over: Array  # learners treat each round of a longer game as an episode
    wagers_decided: Array
    wagers_won: Array  # bool[seats]
    standing: Array | None = None  # with `win_match`, until `shape_rewards` has used it

    @property
    def reward(self) -> Array:
        """The reward for each of the critic's heads and each seat, [..., heads, seats]."""
        return jnp.stack([self.rewards, self.wagers_won & self.wagers_decided[..., None]], axis=-2)

    @property
    def done(self) -> Array:
        """Whether each head's episode has ended, [..., heads, 1]."""
        return jnp.stack([self.round_over, self.wagers_decided], axis=-1)[..., None]


class Counts(NamedTuple):
    """What a run logs about the games that it has played."""

    steps: Array  # forced moves included
    rounds: Array
    events: Array  # one count for each of `env.event_names`
    illegal: Array


class TimeStep(NamedTuple):
    """One decision in every game."""

    player: Array  # the seat that moved
    is_learner: Array  # False where an older policy or a frozen agent had that seat
    action: Array  # the one that was played
    outcome: Outcome
    counts: Counts
    had_choice: Array | None = None  # for a recurrent policy, whether the move was not forced
    terminated: Array | None = None  # likewise, whether the game has ended and been dealt anew


class SelfPlayEnv:
    """Its methods but `reset` work on one device's share of the games, which is `num_envs`."""

    def __init__(self, config: SelfPlayConfig, game: Env, devices: Devices) -> None:
        self.config, self.game, self.devices = config, game, devices
        self.num_envs = config.num_envs // devices.count
        self.older = OlderPolicies(game, self.num_envs, config.older_opponents)
        seated = round(config.frozen_share * (self.num_envs - self.older.num_games))
        self.frozen = FrozenAgents(game, config.partner, config.opponent, seated, self.num_envs)
        self.reward = reward_function(config.reward, game)
        if config.win_match and not game.has_rounds:
            raise TichujaxError(f"--win-match needs a game of several rounds, not {game.full_id}")

    def reset(self, key: Array, policy: Network, rngs: nnx.Rngs) -> EnvState:
        """Deal the games of all devices."""
        games = VectorEnv(self.game, self.config.num_envs).reset(key)
        model = match.init(self.game, games, rngs) if self.config.win_match else (None, None)
        weights, frozen_key = self.frozen.weights(), jax.random.fold_in(key, _FROZEN_STREAM)
        memories = self.frozen.new_memories(weights, frozen_key, games.terminated)
        shape = games.rewards.shape  # [games, seats]
        own = jax.tree.map(lambda x: jnp.broadcast_to(x, shape + x.shape), first_memory(policy))
        return EnvState(games, self.older.init(policy), weights, memories, own, *model)

    def observe(self, network: Network, state: EnvState) -> View:
        """Return the network's inputs, legal actions and memory, for each game's current player."""
        memory = jax.vmap(rows)(state.policy_memories, state.games.current_player)
        return views_of(network, self.game, state.games, memory)

    def is_learner(self, state: EnvState) -> Array:
        """Tell for each game whether the learner is to move, and not another agent."""
        player = state.games.current_player
        return self.older.learner_moves(player) & self.frozen.learner_moves(player)

    def step(
        self,
        action_key: Array,
        deal_key: Array,
        state: EnvState,
        obs: View,
        action: Array,
        greedy: bool = False,
    ) -> tuple[EnvState, TimeStep]:
        """Play one decision in each game, with the forced moves after it, and restart ended games.

        Where another agent is to move, its action replaces the learner's. An older policy chooses
        from `obs`, by sampling with `action_key` or, if `greedy`, by taking its likeliest action.
        """
        games, player = state.games, state.games.current_player
        action = self.older.act(state.older, None if greedy else action_key, obs, player, action)
        frozen_key = jax.random.fold_in(action_key, _FROZEN_STREAM)
        action, memories = self.frozen.act(state.frozen, frozen_key, games, state.memories, action)

        last, outcome, counts = jax.vmap(partial(_decision, self.game, self.reward))(games, action)
        if not on_cpu():  # fused with the sums below, the rules would run on one GPU processor
            counts = jax.lax.optimization_barrier(counts)
        counts = jax.tree.map(lambda x: x.sum(0, jnp.int32), counts)
        games = VectorEnv(self.game, self.num_envs).restart(deal_key, last)
        memories = self.frozen.new_memories(state.frozen, frozen_key, last.terminated, memories)
        if self.config.win_match:
            outcome = outcome._replace(standing=match.public_standing(self.game, games))
        step = TimeStep(player, self.is_learner(state), action, outcome, counts)
        if state.policy_memories is not None:
            had_choice = jax.vmap(partial(has_choice, self.game))(state.games)
            step = step._replace(had_choice=had_choice, terminated=last.terminated)
        return state._replace(games=games, memories=memories), step

    def shape_rewards(
        self, state: EnvState, outcome: Outcome, progress: Array
    ) -> tuple[EnvState, Outcome]:
        """With `win_match`, turn a rollout's points into changes of the chance to win the match."""
        if state.win_model is None or state.score is None or outcome.standing is None:
            return state, outcome
        steps = match.Steps(outcome.rewards, outcome.round_over, outcome.standing)
        model, score, rewards = match.update(
            state.win_model, state.score, steps, progress, self.devices
        )
        outcome = outcome._replace(rewards=rewards, standing=None)
        return state._replace(win_model=model, score=score), outcome

    @property
    def discount(self) -> Array:
        """The discount of each of the critic's heads, [heads, 1]. Only the return has one."""
        return jnp.ones((2, 1)).at[RETURN].set(self.config.discount)

    def minibatch_shape(self, share: float) -> tuple[int, int]:
        """Return the number and size of the minibatches that hold this share of a rollout."""
        wanted = max(round(share * self.num_envs * self.config.rollout_length), 1)
        size = min(max(self.config.minibatch_size // self.devices.count, 1), wanted)
        return round(wanted / size), size


def _decision(
    env: Env, reward: Reward, state: State, action: Array
) -> tuple[State, Outcome, Counts]:
    """Play an action in one game, and then up to `_FORCED_MOVES` moves that leave no choice."""

    def move(
        number: Array, so_far: tuple[State, Array, Array, Array]
    ) -> tuple[State, Array, Array, Array]:
        before, rewards, steps, events = so_far
        forced = jnp.where(before.terminated, -1, env.forced_action(before))
        chosen = jnp.where(number == 0, action, jnp.maximum(forced, 0))
        moves = (number == 0) | (forced >= 0)
        # A game that has to wait is passed off as finished, which is cheaper than undoing a step.
        after = env.step(before.replace(terminated=~moves), chosen)
        after = after.replace(terminated=jnp.where(moves, after.terminated, before.terminated))
        events += moves * env.events(before, chosen, after)
        rewards += jnp.where(moves, reward(env, before, chosen, after), 0)
        return after, rewards, steps + moves, events

    start = state, state.rewards * 0, jnp.int32(0), jnp.zeros(len(env.event_names), jnp.int8)
    # Unrolled, a CPU compiles the rules three times. In a loop, an accelerator copies the state.
    found = jax.lax.fori_loop(0, 1 + _FORCED_MOVES, move, start, unroll=not on_cpu())
    last, rewards, steps, events = found
    over = last.terminated | (env.rounds_played(last) > env.rounds_played(state))
    decided, won = env.wager_outcome(last)
    outcome = Outcome(rewards / env.reward_scale, over, decided | over, won)
    return last, outcome, Counts(steps, over, events, last.illegal)
