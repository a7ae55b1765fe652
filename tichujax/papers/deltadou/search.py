"""Fictitious-play MCTS: the searcher picks its moves by PUCT, and the others follow the policy."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.base import history_needed
from tichujax.agents.networks.distributions import draw
from tichujax.agents.policy import NetworkAgent
from tichujax.agents.search.beliefs import Likelihood, UniformBelief, by_likelihood
from tichujax.agents.search.playouts import only_if
from tichujax.compute.compiling import jit_of_pytree
from tichujax.compute.ops import select, varying_alike
from tichujax.core import Env, State, make
from tichujax.core.history import state_for, with_history
from tichujax.papers.deltadou.tree import NONE, ROOT, TO_ROOT, Tree, hashed
from tichujax.support.errors import TichujaxError
from tichujax.support.serialisation import serialisable

_TREES_AT_ONCE, _STATES_AT_ONCE = 32, 16
_MOST = 4096  # of any count


class Visits(NamedTuple):
    """At the root, [candidates], in the policy's order. An unused place has the action -1."""

    actions: Array
    counts: Array

    @property
    def favourite(self) -> Array:
        return jnp.take_along_axis(self.actions, self.counts.argmax(-1)[..., None], -1)[..., 0]


class _Walk(NamedTuple):
    """One simulation, on its way down."""

    key: Array
    state: Any
    points: Array  # the searcher's so far
    path: Array  # int32[nodes]: as for `Tree.credited`
    edge: Array  # the last that was taken
    at_leaf: Array  # bool: the searcher has a choice that is not in the tree
    seen: Array  # and then these describe it
    options: tuple[Array, Array]


@serialisable
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class TreeAgent:
    """Made by `with_tree`, which explains the fields."""

    policy: NetworkAgent
    belief: Likelihood | None
    env: Env = field(metadata={"static": True})
    simulations: int = field(metadata={"static": True})
    candidates: int = field(metadata={"static": True})
    exploration: float = field(metadata={"static": True})

    @jit_of_pytree
    def act(self, key: Array, state: State) -> Array:
        return self.visits(key, state).favourite

    @jit_of_pytree
    def visits(self, key: Array, state: State) -> Visits:
        """A forced move gets one visit, and no search."""
        state = state_for(self.env, state)
        forced, first = self.env.forced_action(state), jnp.arange(self.candidates) == 0
        only = jnp.where(first, jnp.maximum(forced, 0), NONE).astype(jnp.int32)
        needed, plain = (forced < 0) & ~state.terminated, Visits(only, first.astype(jnp.int32))
        return only_if(needed, TreeAgent._at_root, (self, key, state), plain, _TREES_AT_ONCE)

    def _at_root(self, key: Array, state: State) -> Visits:
        tree = self.tree(key, state)
        return Visits(tree.actions[ROOT], tree.visits[ROOT])

    def tree(self, key: Array, state: State) -> Tree:
        """Each simulation adds a node, and one more comes first to add the root."""
        deal_key, key = jax.random.split(key)
        deals = self._deals(deal_key, state, self.simulations + 1)
        # Moves meet different deals, so a result counts only as far as it beats its deal's worth.
        worths = jax.vmap(self.policy.value)(deals)[:, state.current_player]

        def simulate(number: Array, tree: Tree) -> Tree:
            deal, worth = jax.tree.map(lambda x: x[number], (deals, worths))
            end = self._walk(jax.random.fold_in(key, number), tree, deal)
            to_come = self.policy.value(end.state)[deal.current_player]
            gain = end.points + jnp.where(end.at_leaf, to_come, 0) - worth
            edge = jnp.where(end.at_leaf, end.edge, NONE)
            tree = tree.credited(end.path, gain / self.env.reward_scale)
            return tree.grown(number, edge, end.seen, *end.options)

        empty = varying_alike(Tree.empty(self.simulations + 1, self.candidates), deals)
        return jax.lax.fori_loop(0, self.simulations + 1, simulate, empty)

    def _deals(self, key: Array, state: Any, count: int) -> Any:
        """A likely deal comes up several times, and an unlikely one not at all."""
        env, seat = self.policy.env, state.current_player
        if self.belief is None:
            return UniformBelief(env).draw(key, state_for(env, state), seat, count)
        pool_key, pick_key = jax.random.split(key)
        pool, logits = self.belief.weighed(pool_key, state, seat, self.belief.pool)
        picks = jax.random.categorical(pick_key, logits, shape=(count,))
        deals = jax.tree.map(lambda x: x[picks], pool)
        return jax.vmap(lambda deal: state_for(env, state.replace(inner=deal)))(deals)

    def _walk(self, key: Array, tree: Tree, deal: State) -> _Walk:
        """To the searcher's first choice that is not in the tree, or to the end of the round."""
        env, seat = self.policy.env, deal.current_player
        no_options = jnp.full(self.candidates, NONE, jnp.int32), jnp.zeros(self.candidates, "f4")

        def goes_on(walk: _Walk) -> Array:
            same_round = env.rounds_played(walk.state) == env.rounds_played(deal)
            return ~walk.at_leaf & ~walk.state.terminated & same_round

        def step(walk: _Walk) -> _Walk:
            (key, luck), state = jax.random.split(walk.key), walk.state
            forced = env.forced_action(state).astype(jnp.int32)
            free = goes_on(walk) & (forced < 0)  # in a batch, this runs until the last one ends
            own, seen = free & (state.current_player == seat), hashed(env.observe(state, seat))
            node = tree.child(walk.edge, seen)
            in_tree, slot = own & (node != NONE), tree.choice(node, self.exploration)

            asked, unasked = (self, luck, state), (forced, no_options)
            drawn, options = only_if(
                free & ~in_tree, TreeAgent._ask, asked, unasked, _STATES_AT_ONCE
            )
            after = env.step(state, jnp.where(in_tree, tree.actions[node, slot], drawn))
            taken = walk._replace(path=walk.path.at[node].set(slot), edge=tree.edge_of(node, slot))
            onward = select(in_tree, taken, walk)._replace(
                key=key, state=after, points=walk.points + after.rewards[seat]
            )
            at_leaf = own & ~in_tree
            return select(
                ~at_leaf, onward, walk._replace(at_leaf=at_leaf, seen=seen, options=options)
            )

        path = jnp.full(len(tree.edge), NONE, jnp.int32)
        start = jnp.float32(0), path, jnp.int32(TO_ROOT), jnp.bool_(False), jnp.uint32(0)
        return jax.lax.while_loop(
            goes_on, step, varying_alike(_Walk(key, deal, *start, no_options))
        )

    def _ask(self, key: Array, state: State) -> tuple[Array, tuple[Array, Array]]:
        """A move drawn from the policy, and its likeliest ones with their logits."""
        actions, logits = self.policy.options(state)
        best, places = jax.lax.top_k(logits, self.candidates)
        drawn = draw(jax.random.uniform(key, dtype=jnp.float32), logits)
        return actions[drawn], (actions[places], best)


def with_tree(
    policy: Any,
    env: Env,
    *,
    simulations: int = 48,
    candidates: int = 5,
    exploration: float = 0.5,
    pool: int = 64,
) -> TreeAgent:
    """DeltaDou's search on top of a network's agent with a critic. It plays the most visited move.

    Each of the `simulations` picks a deal from a `pool` of so many, by the likelihood of the moves
    seen; with a pool of 0 there is no inference. A node has the policy's likeliest `candidates`,
    and `exploration` is PUCT's constant, in units of `env.reward_scale`.
    """
    env = make(env)
    if not isinstance(policy, NetworkAgent) or policy.critic is None:
        raise TichujaxError("tree search needs a network's agent with a critic, as from self-play")
    if not env.supplies("resample"):
        raise TichujaxError(f"{env.id} has no resample(key, state, seat), which search needs")
    for name, number in (("simulations", simulations), ("candidates", candidates)):
        if not isinstance(number, Integral) or not 1 <= number <= _MOST:
            raise TichujaxError(f"{name} must be a whole number from 1 to {_MOST}, not {number!r}")
    if not 0 <= exploration < float("inf"):
        raise TichujaxError(f"exploration must be 0 or more, not {exploration!r}")
    belief = by_likelihood(policy, env, pool=pool) if pool else None
    env = with_history(env, max(history_needed(policy), history_needed(belief)))
    width = min(candidates, env.max_legal_actions)
    return TreeAgent(policy, belief, env, simulations, width, exploration)
