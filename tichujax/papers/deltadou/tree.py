"""The tree of fictitious-play MCTS. Its nodes are the searcher's own information states.

An edge is one of the searcher's moves, and has a child for each thing that may be seen before its
next decision. mctx has no place for that: it keeps one state in each node, whereas here every
simulation brings a deal of its own, and its chance nodes must list their outcomes in advance.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

ROOT, NONE = 0, -1
TO_ROOT = -2  # the edge that leads there

_FLAT_SHARE = 0.25  # of the prior, so that a sure policy's other moves get a try


class Tree(NamedTuple):
    edge: Array  # int32[nodes]: the one that leads here, as from `edge_of`, or NONE
    seen: Array  # uint32[nodes]: a hash of what the searcher sees there
    actions: Array  # int32[nodes, width]: the likeliest first; NONE where there are fewer
    priors: Array  # float32[nodes, width]
    visits: Array  # int32[nodes, width]
    totals: Array  # float32[nodes, width]: of the results, in units of `env.reward_scale`

    @classmethod
    def empty(cls, nodes: int, width: int) -> "Tree":
        none, zeros = jnp.full((nodes, width), NONE, jnp.int32), jnp.zeros((nodes, width), "f4")
        return cls(none[:, 0], jnp.zeros(nodes, jnp.uint32), none, zeros, zeros.astype("i4"), zeros)

    def grown(self, node: Array, edge: Array, seen: Array, actions: Array, logits: Array) -> "Tree":
        """With a new node, which cannot be reached if `edge` is NONE."""
        exists = actions != NONE
        likely = jax.nn.softmax(logits, where=exists)
        priors = (1 - _FLAT_SHARE) * likely + _FLAT_SHARE * exists / jnp.maximum(exists.sum(), 1)
        return self._replace(
            edge=self.edge.at[node].set(edge),
            seen=self.seen.at[node].set(seen),
            actions=self.actions.at[node].set(actions),
            priors=self.priors.at[node].set(priors),
        )

    def edge_of(self, node: Array, slot: Array) -> Array:
        return node * self.actions.shape[1] + slot

    def child(self, edge: Array, seen: Array) -> Array:
        """The node, or NONE if this has not been seen before."""
        found = (self.edge == edge) & (self.seen == seen)
        return jnp.where(found.any(), found.argmax(), NONE).astype(jnp.int32)

    def choice(self, node: Array, exploration: float) -> Array:
        """The slot that PUCT picks. A move that is still untried counts as an average one."""
        visits, totals = self.visits[node], self.totals[node]
        average = totals.sum() / jnp.maximum(visits.sum(), 1)
        values = jnp.where(visits > 0, totals / jnp.maximum(visits, 1), average)
        bonus = exploration * self.priors[node] * jnp.sqrt(1.0 + visits.sum()) / (1 + visits)
        scores = jnp.where(self.actions[node] != NONE, values + bonus, -jnp.inf)
        return scores.argmax().astype(jnp.int32)

    def credited(self, path: Array, result: Array) -> "Tree":
        """`path` has the slot that was taken at each node, or NONE."""
        taken = path[:, None] == jnp.arange(self.actions.shape[1])
        return self._replace(visits=self.visits + taken, totals=self.totals + taken * result)


def hashed(observation: Array) -> Array:
    """uint32"""
    words = jax.lax.bitcast_convert_type(observation.ravel().astype(jnp.float32), jnp.uint32)
    factors = np.random.default_rng(0).integers(2**32, size=words.size, dtype=np.uint32)
    return ((words ^ (words >> 20)) * factors).sum(dtype=jnp.uint32)
