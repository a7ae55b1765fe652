"""DeltaDou's fictitious-play MCTS: the searcher moves by PUCT, and the others follow the policy.

The tree's nodes are the searcher's own information states. An edge is one of its moves, and has a
child for each observation that may follow at its next decision. mctx does not fit: it keeps one
state in each node, whereas here each simulation brings its own determinization, and its chance
nodes must list their outcomes in advance.
"""

from dataclasses import field
from numbers import Integral
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.base import history_needed, predicts_points
from tichujax.agents.memory import refuse_memory
from tichujax.agents.networks.distributions import draw
from tichujax.agents.policy import NetworkAgent
from tichujax.agents.search.agent import ActionWeights
from tichujax.agents.search.beliefs import Likelihood, UniformBelief, by_likelihood
from tichujax.agents.search.playouts import only_if
from tichujax.compute.compiling import jit_of_pytree
from tichujax.compute.ops import select, varying_alike
from tichujax.core import Env, State, Struct, make
from tichujax.core.history import state_for, with_history
from tichujax.support.errors import TichujaxError

ROOT, NONE = 0, -1
TO_ROOT = -2  # This is the edge that leads to the root.

_UNIFORM_SHARE = 0.25  # of the prior, so that moves which the policy rules out are tried too


class Tree(NamedTuple):
    """The search tree has a fixed number of nodes, each with `width` slots for moves."""

    edge: Array  # int32[nodes]: the edge that leads here, as from `edge_of`, or NONE
    seen: Array  # uint32[nodes]: a hash of what the searcher sees there
    actions: Array  # int32[nodes, width]: the likeliest first; NONE where there are fewer
    priors: Array  # float32[nodes, width]
    visits: Array  # int32[nodes, width]
    totals: Array  # float32[nodes, width]: the sum of the returns, in units of `env.reward_scale`

    @classmethod
    def empty(cls, nodes: int, width: int) -> "Tree":
        none, zeros = jnp.full((nodes, width), NONE, jnp.int32), jnp.zeros((nodes, width), "f4")
        return cls(none[:, 0], jnp.zeros(nodes, jnp.uint32), none, zeros, zeros.astype("i4"), zeros)

    def expand(
        self, node: Array, edge: Array, seen: Array, actions: Array, logits: Array
    ) -> "Tree":
        """Add a node with these moves. It cannot be reached if `edge` is NONE."""
        exists = actions != NONE
        likely = jax.nn.softmax(logits, where=exists)
        uniform = _UNIFORM_SHARE * exists / jnp.maximum(exists.sum(), 1)
        priors = (1 - _UNIFORM_SHARE) * likely + uniform
        return self._replace(
            edge=self.edge.at[node].set(edge),
            seen=self.seen.at[node].set(seen),
            actions=self.actions.at[node].set(actions),
            priors=self.priors.at[node].set(priors),
        )

    def edge_of(self, node: Array, slot: Array) -> Array:
        return node * self.actions.shape[1] + slot

    def child(self, edge: Array, seen: Array) -> Array:
        """Return the node that follows this edge and observation, or NONE if there is none yet."""
        found = (self.edge == edge) & (self.seen == seen)
        return jnp.where(found.any(), found.argmax(), NONE).astype(jnp.int32)

    def choice(self, node: Array, exploration: float) -> Array:
        """Return the slot that PUCT selects. An unvisited move has the node's mean value."""
        visits, totals = self.visits[node], self.totals[node]
        average = totals.sum() / jnp.maximum(visits.sum(), 1)
        values = jnp.where(visits > 0, totals / jnp.maximum(visits, 1), average)
        bonus = exploration * self.priors[node] * jnp.sqrt(1.0 + visits.sum()) / (1 + visits)
        scores = jnp.where(self.actions[node] != NONE, values + bonus, -jnp.inf)
        return scores.argmax().astype(jnp.int32)

    def backup(self, path: Array, result: Array) -> "Tree":
        """Add a visit and its return along `path`, which has each node's chosen slot or NONE."""
        taken = path[:, None] == jnp.arange(self.actions.shape[1])
        return self._replace(visits=self.visits + taken, totals=self.totals + taken * result)


def _hash(observation: Array) -> Array:
    """Hash an observation to a uint32."""
    words = jax.lax.bitcast_convert_type(observation.ravel().astype(jnp.float32), jnp.uint32)
    factors = np.random.default_rng(0).integers(2**32, size=words.size, dtype=np.uint32)
    return ((words ^ (words >> 20)) * factors).sum(dtype=jnp.uint32)


_TREES_AT_ONCE, _STATES_AT_ONCE = 32, 16
_MAX_COUNT = 4096


class _Simulation(NamedTuple):
    """This is the state of one simulation on its way down the tree."""

    key: Array
    state: State
    points: Array  # the searcher's rewards so far
    path: Array  # int32[nodes]: as for `Tree.backup`
    edge: Array  # the last edge that was taken
    at_leaf: Array  # bool: the searcher has a choice that is not in the tree
    seen: Array  # This and `options` describe that leaf.
    options: tuple[Array, Array]


class TreeAgent(Struct):
    """This agent plays the most visited move. `with_tree` makes it, and explains its fields."""

    policy: NetworkAgent
    belief: Likelihood | None
    env: Env = field(metadata={"static": True})
    simulations: int = field(metadata={"static": True})
    candidates: int = field(metadata={"static": True})
    exploration: float = field(metadata={"static": True})

    @jit_of_pytree
    def act(self, key: Array, state: State) -> Array:
        return self.action_weights(key, state).best

    @jit_of_pytree
    def action_weights(self, key: Array, state: State) -> ActionWeights:
        """Search, and return the root's visit counts. A forced move gets one visit, at no cost."""
        state = state_for(self.env, state)
        forced, first = self.env.forced_action(state), jnp.arange(self.candidates) == 0
        only = jnp.where(first, jnp.maximum(forced, 0), NONE).astype(jnp.int32)
        needed, plain = (forced < 0) & ~state.terminated, ActionWeights(only, first.astype("i4"))
        return only_if(needed, TreeAgent._at_root, (self, key, state), plain, _TREES_AT_ONCE)

    def _at_root(self, key: Array, state: State) -> ActionWeights:
        tree = self.tree(key, state)
        return ActionWeights(tree.actions[ROOT], tree.visits[ROOT])

    def tree(self, key: Array, state: State) -> Tree:
        """Build the tree. The first simulation adds the root, and each later one adds a node."""
        deal_key, key = jax.random.split(key)
        deals = self._determinize(deal_key, state, self.simulations + 1)
        # Moves meet different deals, so each deal's value is subtracted as a baseline.
        baselines = jax.vmap(self.policy.value)(deals)[:, state.current_player]

        def simulate(number: Array, tree: Tree) -> Tree:
            deal, baseline = jax.tree.map(lambda x: x[number], (deals, baselines))
            end = self._descend(jax.random.fold_in(key, number), tree, deal)
            value = self.policy.value(end.state)[deal.current_player]
            gain = end.points + jnp.where(end.at_leaf, value, 0) - baseline
            edge = jnp.where(end.at_leaf, end.edge, NONE)
            tree = tree.backup(end.path, gain / self.env.reward_scale)
            return tree.expand(number, edge, end.seen, *end.options)

        empty = varying_alike(Tree.empty(self.simulations + 1, self.candidates), deals)
        return jax.lax.fori_loop(0, self.simulations + 1, simulate, empty)

    def _determinize(self, key: Array, state: Any, count: int) -> Any:
        """Sample `count` full states, by importance resampling if there is a belief."""
        env, seat = self.policy.env, state.current_player
        if self.belief is None:
            return UniformBelief(env).draw(key, state_for(env, state), seat, count)
        pool_key, pick_key = jax.random.split(key)
        pool, logits = self.belief.weighed(pool_key, state, seat, self.belief.pool)
        picks = jax.random.categorical(pick_key, logits, shape=(count,))
        deals = jax.tree.map(lambda x: x[picks], pool)
        return jax.vmap(lambda deal: state_for(env, state.replace(inner=deal)))(deals)

    def _descend(self, key: Array, tree: Tree, deal: State) -> _Simulation:
        """Play on to the searcher's first decision outside the tree, or to the end of the round."""
        env, seat = self.policy.env, deal.current_player
        no_options = jnp.full(self.candidates, NONE, jnp.int32), jnp.zeros(self.candidates, "f4")

        def continues(sim: _Simulation) -> Array:
            same_round = env.rounds_played(sim.state) == env.rounds_played(deal)
            return ~sim.at_leaf & ~sim.state.terminated & same_round

        def step(sim: _Simulation) -> _Simulation:
            (key, action_key), state = jax.random.split(sim.key), sim.state
            forced = env.forced_action(state).astype(jnp.int32)
            free = continues(sim) & (forced < 0)  # Under vmap, the loop runs on for finished rows.
            own, seen = free & (state.current_player == seat), _hash(env.observe(state, seat))
            node = tree.child(sim.edge, seen)
            in_tree, slot = own & (node != NONE), tree.choice(node, self.exploration)

            asked, unasked = (self, action_key, state), (forced, no_options)
            sampled, options = only_if(
                free & ~in_tree, TreeAgent._query_policy, asked, unasked, _STATES_AT_ONCE
            )
            after = env.step(state, jnp.where(in_tree, tree.actions[node, slot], sampled))
            taken = sim._replace(path=sim.path.at[node].set(slot), edge=tree.edge_of(node, slot))
            points = sim.points + after.rewards[seat]
            onward = select(in_tree, taken, sim)._replace(key=key, state=after, points=points)
            at_leaf = own & ~in_tree
            stopped = sim._replace(at_leaf=at_leaf, seen=seen, options=options)
            return select(~at_leaf, onward, stopped)

        path = jnp.full(len(tree.edge), NONE, jnp.int32)
        start = jnp.float32(0), path, jnp.int32(TO_ROOT), jnp.bool_(False), jnp.uint32(0)
        first = varying_alike(_Simulation(key, deal, *start, no_options))
        return jax.lax.while_loop(continues, step, first)

    def _query_policy(self, key: Array, state: State) -> tuple[Array, tuple[Array, Array]]:
        """Return a move sampled from the policy, and its likeliest moves with their logits."""
        actions, logits = self.policy.options(state)
        best, places = jax.lax.top_k(logits, self.candidates)
        sampled = draw(jax.random.uniform(key, dtype=jnp.float32), logits)
        return actions[sampled], (actions[places], best)


def with_tree(
    policy: Any,
    env: Env,
    *,
    simulations: int = 48,
    candidates: int = 5,
    exploration: float = 0.5,
    pool: int = 64,
) -> TreeAgent:
    """Add DeltaDou's tree search to a network agent that has a critic.

    Each of the `simulations` samples one of `pool` determinizations, weighted by the likelihood of
    the moves so far. With a pool of 0 they are sampled uniformly. A node has the policy's likeliest
    `candidates` moves, and `exploration` is PUCT's constant, in units of `env.reward_scale`.
    """
    env = make(env)
    refuse_memory(policy, "search cannot know what other seats remember of their hidden cards")
    if not isinstance(policy, NetworkAgent) or not predicts_points(policy):
        raise TichujaxError(
            "tree search needs a network's agent with a critic of the game's points, as from "
            "self-play without --reward and --discount"
        )
    if not env.supplies("resample"):
        raise TichujaxError(f"{env.id} has no resample(key, state, seat), which search needs")
    for name, number in (("simulations", simulations), ("candidates", candidates)):
        if not isinstance(number, Integral) or not 1 <= number <= _MAX_COUNT:
            raise TichujaxError(
                f"{name} must be a whole number from 1 to {_MAX_COUNT}, not {number!r}"
            )
    if not 0 <= exploration < float("inf"):
        raise TichujaxError(f"exploration must be 0 or more, not {exploration!r}")
    belief = by_likelihood(policy, env, pool=pool) if pool else None
    env = with_history(env, max(history_needed(policy), history_needed(belief)))
    width = min(candidates, env.max_legal_actions)
    return TreeAgent(policy, belief, env, simulations, width, exploration)
