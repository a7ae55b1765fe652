"""A set of actions is a row of bits, so legality is an AND of a few rows of precomputed tables.

The bits are laid out as by `masks.packed`: action `a` is bit `a // WIDTH` of byte `a % WIDTH`.
"""

from functools import cache, partial
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute import masks
from tichujax.compute.kernel import apart, kernel
from tichujax.compute.ops import lookup
from tichujax.games.tichu import actions as catalogue
from tichujax.games.tichu import cards
from tichujax.games.tichu.actions import IS_BOMB, IS_PLAY, KIND, LENGTH, NUM_ACTIONS, RANK, Kind
from tichujax.games.tichu.cards import NUM_RANKS, Cards, Ranks

ActionSet: TypeAlias = Array  # uint8[WIDTH]

WIDTH = masks.packed_size(NUM_ACTIONS)


def pack(members: np.ndarray) -> np.ndarray:
    """Turn bool[..., NUM_ACTIONS] into ActionSet[...]."""
    padded = np.zeros((*members.shape[:-1], 8, WIDTH), np.uint8)
    padded.reshape(*members.shape[:-1], -1)[..., :NUM_ACTIONS] = members
    return (padded << np.arange(8, dtype=np.uint8)[:, None]).sum(-2, np.uint8)


def to_mask(actions: ActionSet) -> Array:
    """Unpack a set into bool[NUM_ACTIONS].

    It is built as four equal rows, which XLA writes in one loop. Unpacking the eight bit planes
    would need a concatenation as well.
    """
    return apart(_as_rows, actions).ravel()


def _as_rows(actions: ActionSet) -> Array:
    plane, byte = np.divmod(np.arange(NUM_ACTIONS, dtype=np.int32).reshape(4, -1), WIDTH)
    round_and_round = jnp.concatenate([actions] * 3)
    starts = byte[:, 0] + _unknown_zero(actions)
    row_at = partial(jax.lax.dynamic_slice, round_and_round, allow_negative_indices=False)
    rows = jax.vmap(lambda at: row_at((at,), byte.shape[1:]))(starts)
    return (rows & (1 << plane).astype(np.uint8)) != 0


def _unknown_zero(actions: ActionSet) -> Array:
    """Return a zero that XLA cannot fold away: the set's last bit, which is padding.

    Adding it to a constant index stops XLA from transposing the batch for a shared index.
    """
    return actions[-1] >> 7


def sample(key: Array, actions: ActionSet) -> Array:
    """Draw a member uniformly, by choosing a column of the bytes and then a bit in that column."""
    grid = actions.reshape(-1, 16)
    column, n = masks.draw(key, jax.lax.population_count(grid).sum(0, jnp.uint8))
    return column + _nth_bit(n, lookup(grid.T, column))


@kernel
def _nth_bit(n: Array, column: Array) -> Array:
    row, n = masks.locate(n, jax.lax.population_count(column))
    byte = jnp.where(row == np.arange(len(column)), column, 0).max()
    plane, _ = masks.locate(n, (byte >> np.arange(8, dtype=np.uint8)) & 1)
    return plane * WIDTH + row * 16


def is_empty(actions: ActionSet) -> Array:
    return actions.reshape(-1, 32).max(0).max() == 0


def any_by_group(actions: ActionSet, group_of: np.ndarray) -> Array:
    """Return bool[groups]: whether the set has a member in each group of adjacent actions.

    Each bit is ORed with the later bits of its group at distances 1, 2, 4 and so on. The group's
    first bit then holds the answer.
    """
    step = 1
    while (same := np.append(group_of[step:] == group_of[:-step], [False] * step)).any():
        actions |= jnp.concatenate([actions[step:], actions[:step] >> 1]) & pack(same)
        step *= 2
    plane, byte = np.divmod(np.unique(group_of, return_index=True)[1], WIDTH)
    return (lookup(actions, byte + _unknown_zero(actions)) & (1 << plane).astype(np.uint8)) != 0


def of_kind(*kinds: Kind) -> np.ndarray:
    return pack(np.isin(KIND, kinds))


BOMBS = pack(IS_BOMB)
_RANKS_USED = catalogue.column(lambda action: sum(1 << rank for rank in set(action.held)))


def containing(rank: Array) -> ActionSet:
    """Return the plays with a natural card of this rank. Rank 0, for no wish, gives none."""
    ranks = np.arange(NUM_RANKS)[:, None]
    uses = ((_RANKS_USED >> ranks) & 1) == 1
    return lookup(pack(uses & IS_PLAY & (ranks > 0)), rank)


def hand_rows(hand: Cards) -> Array:
    """Return int32[8]: for each byte of the hand, the row that `affordable` has to look up."""
    held = (cards.without_suits(hand)[:, None] >> np.arange(0, 32, 8, dtype=np.uint32)) & 255
    return held.ravel().astype(jnp.int32) + 256 * np.arange(8)


def affordable(rows: Array) -> ActionSet:
    """Return the actions for which a hand has the ranks, given its `hand_rows`."""
    return jnp.bitwise_and.reduce(lookup(_affordable_by_byte().reshape(-1, WIDTH), rows), axis=0)


@cache
def _affordable_by_byte() -> np.ndarray:
    """Return ActionSet[8, 256]: for each byte of a hand and each value, the actions it allows."""
    needs = catalogue.NEEDS.astype("<u4").view(np.uint8).T
    lacking = needs[:, None, :] & ~np.arange(256, dtype=np.uint8)[:, None]
    return pack(lacking == 0)


def runs_within(ranks: Ranks) -> ActionSet:
    """Return the straights and one-suit bombs that are made of these natural ranks alone."""
    row_of, rows = _runs_by_ranks()
    return lookup(rows, lookup(row_of, cards.from_two(ranks)))


@cache
def _runs_by_ranks() -> tuple[np.ndarray, np.ndarray]:
    runs, row_of = np.unique(cards.in_runs(np.arange(2**13) << 2), return_inverse=True)
    is_run = np.isin(KIND, (Kind.STRAIGHT, Kind.SUIT_BOMB))
    lacking = _RANKS_USED & ~runs[:, None]
    return row_of.astype(np.uint8), pack(is_run & (lacking == 0))


def beating(table: Array, rank: Array) -> ActionSet:
    """Return all actions but the plays that fail to beat the action `table` at this `rank`."""
    row_of, rows = _beating_by_shape()
    return lookup(rows, lookup(row_of, table) + rank)


@cache
def _beating_by_shape() -> tuple[np.ndarray, np.ndarray]:
    _, examples, shape = np.unique(KIND * 16 + LENGTH, return_index=True, return_inverse=True)
    table = examples[:, None, None]
    higher = (shape == shape[table]) & (np.arange(NUM_RANKS)[:, None] < RANK)
    bombing = IS_BOMB & (~IS_BOMB[table] | (LENGTH[table] < LENGTH))
    allowed = higher | bombing | ~IS_PLAY | ~IS_PLAY[table]
    # Phoenix and Dragon need no case of their own: they rank 15 and 16.
    return (shape * NUM_RANKS).astype(np.int32), pack(allowed).reshape(-1, WIDTH)
