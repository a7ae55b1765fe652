"""Random situations at the start of the last street, and what each class wins in them."""

from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.compiling import jit_method
from tichujax.papers.poker.deepstack.network import classes_on, num_classes
from tichujax.papers.poker.gadget import Gadget, resolve
from tichujax.papers.poker.menu import Menu
from tichujax.papers.poker.ranges import normalised
from tichujax.papers.poker.subgame import Offered, checked_down, roomy
from tichujax.papers.poker.variant import Variant
from tichujax.solve.spots.payoffs import Members
from tichujax.solve.spots.tree import Tree
from tichujax.solve.spots.walk import Game

BATCH = 32  # situations that share a pot, and so a tree

_BOARDS = 256  # whose classes' sizes the ranges are drawn around
_STREAM = 0xDEE95


class Situations(NamedTuple):
    ranges: Any  # float32[n, 2, classes]
    depths: Any  # float32[n]: the stack over the pot
    values: Any  # float32[n, 2, classes]: in pots, over those of checking down


def solved(menu: Menu, iterations: int, number: int, seed: int) -> Situations:
    """The batch of this number."""
    variant, random = menu.variant, np.random.default_rng([_STREAM, seed, number])
    sizes, meets, margins = _classes(variant)
    shared = sizes[random.integers(len(sizes), size=BATCH)] * _split(random, len(meets))
    ranges = np.stack([normalised(shared * _split(random, len(meets))) for _ in range(2)], 1)

    level = _level(variant, random)
    start = variant.start()._replace(paid=(level, level), level=level, turn=1)
    tree = Tree(Offered(menu), [start._replace(street=variant.streets - 1)], roomy)
    members = Members(meets - np.eye(len(meets), dtype=np.float32), np.eye(len(meets), dtype="f"))
    showdown = jax.tree_util.Partial(checked_down, margins)
    game = Game((tree.tables(2 * level),), members, leaves=showdown)
    ranges = ranges.astype(np.float32)
    values = np.asarray(_values(None, game, ranges, iterations)) - ranges[:, ::-1] @ margins.T / 2
    return Situations(ranges, np.full(BATCH, variant.stack / level / 2 - 0.5, np.float32), values)


def _level(variant: Variant, random: np.random.Generator) -> int:
    """What each has paid: any amount, or often one that bets of the pot lead to."""
    least = max(variant.posted)
    if variant.streets == 2 and random.random() < 0.75:
        return least * 3 ** int(random.integers(3))
    return int(least * (0.95 * variant.stack / least) ** random.random() ** 0.7)


def _split(random: np.random.Generator, classes: int) -> np.ndarray:
    """float[BATCH, classes]: weight split between the weaker and the stronger half, and so on down.

    The paper splits uniformly. Here some ranges are split more evenly, and some less.
    """
    weights, evenness = np.ones((BATCH, 1)), np.exp(random.uniform(-1, 3.5, (BATCH, 1)))
    while weights.shape[1] < classes:
        shares = random.beta(evenness, evenness, weights.shape)
        weights = (weights[..., None] * np.stack([shares, 1 - shares], -1)).reshape(BATCH, -1)
    return weights[:, :classes] + 1e-9


@cache
def _classes(variant: Variant) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their sizes on some boards; and how two meet on average, and their margin at a showdown."""
    random, count = np.random.default_rng(_STREAM), num_classes(variant)
    boards = [
        random.permutation(variant.num_cards)[: variant.open_cards[-1]] for _ in range(_BOARDS)
    ]
    each = [classes_on(variant, tuple(board.tolist())) for board in boards]
    sizes, meets = np.array([x.sum(0) for x in each]), variant.meetings.astype(np.float32)
    share = sum(x.T @ meets @ x for x in each[:32]) / (sizes[:32].T @ sizes[:32]).clip(1)
    share = np.where(sizes[:32].T @ sizes[:32] > 0, share, meets.mean())
    order = np.sign(np.arange(count)[:, None] - np.arange(count))
    return sizes, share.astype(np.float32), (share * order).astype(np.float32)


@jit_method
def _values(_: None, game: Game, ranges: Any, iterations: Any) -> Array:
    """Each seat's best response to the other's answer, which gives rare classes a value too."""

    def one(ranges: Array) -> Array:
        ranges, nothing = ranges[:, None], jnp.zeros_like(ranges[:1])
        sums = (jnp.zeros((1, 2, *game.rounds[0].sides.even.shape, ranges.shape[-1])),)

        def respond(sums: Any, seat: Array) -> tuple[Any, Array]:
            gadget = Gadget(seat, nothing, nothing, 0.0)
            sums, values = resolve(game, sums, ranges, gadget, iterations * (1 - seat), 1)
            return sums, values.roots[0]

        return jax.lax.scan(respond, sums, jnp.arange(2))[1]

    return jax.vmap(one)(ranges)
