"""Build a game's public tree by playing every deal in every way, unless it is too large."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.table import fingerprint
from tichujax.compute.compiling import jax_defaults, key_from
from tichujax.compute.ops import rows
from tichujax.core import Env, State, make
from tichujax.core.history import inner_game
from tichujax.core.spec import Solvable
from tichujax.solve.cfr import CHANCE, LEAF, PublicTree
from tichujax.support.errors import TichujaxError

MOST_HISTORIES = 10**7  # deals times ways to play one; each is stepped once, to build the tree
MOST_CELLS = 4 * 10**7  # public nodes times combinations of hands; each takes about 30 bytes

_QUICKLY_BUILT = 100_000  # histories, after which it is worth estimating how many more there are
_PLAYOUTS = 32  # random games, from which that estimate is made
_ROWS = 2048  # of a batch that `for_each` compiles


@dataclass(frozen=True, eq=False)
class GameTree:
    """A public tree, with the NumPy tables that link it to the game's deals and observations."""

    env: Env
    tree: PublicTree
    cards: tuple[np.ndarray, ...]  # by seat: the value of `private_cards` for each hand
    hands: np.ndarray  # int[deals, seats]: the hand that each seat holds
    public: np.ndarray  # uint32[nodes, 2]: the fingerprint of all that is public but the moves
    counts: np.ndarray  # int32[nodes, hands ** seats]: how many deals can lead here
    example: np.ndarray  # int32[nodes, hands]: a deal in which the mover has this hand, or -1
    keys: np.ndarray  # uint32[nodes, hands, 2]: the fingerprint of what the mover then observes

    @cached_property
    def sets(self) -> tuple[np.ndarray, ...]:
        """Return the information sets as two arrays, of their nodes and of their hands."""
        return np.nonzero(self.example >= 0)

    @cached_property
    def paths(self) -> np.ndarray:
        """Return the actions that lead to each node, int32[nodes, levels], with -1 for none."""
        nodes, moves = np.arange(len(self.tree.parent)), []
        for _ in self.tree.levels[2:]:
            moves.append(self.tree.action[nodes])
            nodes = self.tree.parent[nodes]
        return np.stack(moves[::-1], 1)

    @property
    def joint_shape(self) -> tuple[int, ...]:
        """Return the shape of an array with an axis for the nodes and for each seat's hands."""
        return len(self.counts), *self.example.shape[1:] * self.tree.num_players

    def locate(self, states: State, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the nodes and the hands, [n, seats], of n states reached by these actions."""
        public, cards = for_each(_place, self.env, states)
        nodes = [self._nodes[name] for name in map(_name, public, actions)]
        return np.array(nodes), np.stack([*map(np.searchsorted, self.cards, cards.T)], 1)

    @cached_property
    def _nodes(self) -> dict[bytes, int]:
        nodes = np.flatnonzero(self.tree.mover != CHANCE)
        return dict(zip(map(_name, self.public[nodes], self.paths[nodes]), nodes, strict=True))

    def as_table(self, strategy: np.ndarray) -> np.ndarray:
        """Convert a strategy on the tree to a table, float[information sets, num_actions]."""
        table = np.zeros((*self.example.shape, self.env.num_actions))
        moves = self.tree.action >= 0
        table[self.tree.parent[moves], :, self.tree.action[moves]] = strategy[moves]
        return table[self.sets]

    def as_strategy(self, table: np.ndarray) -> np.ndarray:
        """Convert a table by information set to a strategy on the tree."""
        spread = np.zeros((*self.example.shape, self.env.num_actions))
        spread[self.sets] = table
        return spread[self.tree.parent, :, self.tree.action] * self.tree.legal


def _name(public: np.ndarray, actions: np.ndarray) -> bytes:
    return public.tobytes() + actions[actions >= 0].astype(np.int32).tobytes()


class _Histories(NamedTuple):
    """All the histories that end at one level of the tree."""

    state: State
    deal: np.ndarray
    node: np.ndarray  # counted from the level's first
    returns: np.ndarray


class _Seen(NamedTuple):
    public: Any  # uint32[2]: a fingerprint of what all seats learn apart from the moves
    observed: Any  # uint32[2]: a fingerprint of the mover's observation
    legal: Any


def tree_of(game: Env | str) -> GameTree:
    """Return the game's public tree, which is built once and then cached."""
    return _whole_tree(inner_game(make(game)))


@lru_cache(maxsize=8)
def _whole_tree(env: Any) -> GameTree:
    if not isinstance(env, Solvable) or env.num_deals > _QUICKLY_BUILT:
        _check_size(env)
    if not isinstance(env, Solvable):
        members = "num_deals", "nth_deal", "private_cards", "public_cards"
        lacking = ", ".join(name for name in members if not hasattr(env, name))
        raise TichujaxError(f"{env.id} cannot be solved: it does not define {lacking}")
    return _grow(env, *for_each(_deal, env, np.arange(env.num_deals, dtype=np.int32)))  # type: ignore[arg-type]


def _grow(env: Any, states: State, cards: np.ndarray) -> GameTree:
    """Build the tree below these equally likely states, in which the seats hold `cards`."""
    if env.supplies("seen_action"):
        raise TichujaxError(f"{env.id} cannot be solved: not every seat sees every move")
    deals, seats = len(cards), env.num_players
    if cards.shape[1:] != (seats,):
        raise TichujaxError(f"private_cards must give int[{seats}], not {list(cards.shape[1:])}")
    distinct = tuple(map(np.unique, cards.T))
    hands = np.stack([*map(np.searchsorted, distinct, cards.T)], 1)
    width = int(hands.max()) + 1
    here = _Histories(states, np.arange(deals), np.zeros(deals, int), np.zeros((deals, seats)))
    edges = [(np.zeros(1, int), np.full(1, -1), np.zeros((1, width), bool))]
    levels, starts, histories = [], [0], 0
    while True:
        starts.append(starts[-1] + len(edges[-1][0]))
        _check_growth(env, histories := histories + len(here.deal), starts[-1] * width**seats)
        seen = for_each(_see, env, here.state)
        levels.append(level := _level(env, here, seen, hands[here.deal], width))
        if (level.mover == LEAF).all():
            break
        here, (parent, action, legal) = _below(env, here, seen, level.mover, hands, width)
        edges.append((starts[-2] + parent, action, legal))

    parent, action, legal = map(np.concatenate, zip(*edges, strict=True))
    whole = _Level(*map(np.concatenate, zip(*levels, strict=True)))
    tree = PublicTree(
        parent=parent.astype(np.int32),
        action=action.astype(np.int32),
        mover=whole.mover.astype(np.int32),
        legal=legal,
        leaves=np.flatnonzero(whole.mover == LEAF).astype(np.int32),
        points=np.ascontiguousarray(whole.points.swapaxes(0, 1)) / deals,
        levels=tuple(starts),
    )
    tables = whole.public, whole.counts, whole.example, whole.keys
    return GameTree(env, tree, distinct, hands, *tables)


def _check_growth(env: Env, histories: int, cells: int) -> None:
    if histories > _QUICKLY_BUILT:
        _check_size(env)
    if histories > 3 * MOST_HISTORIES:  # those that have not ended count here too
        raise _too_large(env, f"it has over {MOST_HISTORIES:,} histories", MOST_HISTORIES)
    if cells > MOST_CELLS:
        size = f"its public nodes times its combinations of hands come to over {cells:,}"
        raise _too_large(env, size, MOST_CELLS)


class _Level(NamedTuple):
    mover: np.ndarray
    public: np.ndarray
    counts: np.ndarray
    example: np.ndarray
    keys: np.ndarray
    points: np.ndarray  # float[leaves, seats, hands, the next seats' hands], summed over deals


def _level(env: Env, here: _Histories, seen: _Seen, hands: np.ndarray, width: int) -> _Level:
    """Describe one level's nodes. A node is a chance node if its histories differ publicly."""
    seats, first = env.num_players, np.unique(here.node, return_index=True)[1]
    differs = np.bincount(here.node, (seen.public != seen.public[first[here.node]]).any(1)) > 0
    state = rows(here.state, first)
    mover = np.select([differs, state.terminated], [CHANCE, LEAF], state.current_player)

    def summed(
        places: np.ndarray, held: np.ndarray, weights: np.ndarray | None, count: int
    ) -> np.ndarray:
        cells = np.ravel_multi_index((places, *held.T), (count, *[width] * seats))
        return np.bincount(cells, weights, count * width**seats).reshape(count, width**seats)

    ended, leaves = mover[here.node] == LEAF, np.flatnonzero(mover == LEAF)
    points = np.zeros((len(leaves), seats, width**seats))
    for seat in range(seats if len(leaves) else 0):
        places, held = np.searchsorted(leaves, here.node[ended]), np.roll(hands[ended], -seat, 1)
        points[:, seat] = summed(places, held, here.returns[ended, seat], len(leaves))

    moving = np.flatnonzero(mover[here.node] >= 0)
    sets = here.node[moving], hands[moving, mover[here.node[moving]]]
    witness = np.full((len(mover), width), -1)
    witness[sets] = moving
    if any((view[witness[sets]] != view[moving]).any() for view in (seen.observed, seen.legal)):
        raise TichujaxError(
            f"{env.id} cannot be solved: a seat's observation or legal moves depend on more than "
            "its private_cards, the public_cards and the moves"
        )
    return _Level(
        mover=mover,
        public=seen.public[first],
        counts=summed(here.node, hands, None, len(mover)).astype(np.int32),
        example=np.where(witness >= 0, here.deal[witness], -1).astype(np.int32),
        keys=seen.observed[witness],
        points=points.reshape(len(leaves), seats, width, width ** (seats - 1)),
    )


def _below(
    env: Env, here: _Histories, seen: _Seen, movers: np.ndarray, hands: np.ndarray, width: int
) -> tuple[_Histories, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Return the next level's histories, and the parents, actions and legal hands of its nodes."""
    mover = movers[here.node]
    moving, actions = np.nonzero(seen.legal & (mover >= 0)[:, None])
    dealt = np.flatnonzero(mover == CHANCE)
    cards = np.unique(seen.public[dealt].view(np.uint64), return_inverse=True)[1].ravel()
    source, ways = np.concatenate([moving, dealt]), np.concatenate([actions, cards])
    codes = here.node[source] * (ways.max() + 1) + ways
    _, first, nodes = np.unique(codes, return_index=True, return_inverse=True)

    state, returns = rows(here.state, dealt), here.returns[source]
    if len(moving):
        moved = for_each(type(env).step, env, rows(here.state, moving), actions.astype(np.int32))
        returns[: len(moving)] += moved.rewards
        state = jax.tree.map(lambda *parts: np.concatenate(parts), moved, state)
    legal = np.zeros((len(first), width), bool)
    legal[nodes[: len(moving)], hands[here.deal[moving], mover[moving]]] = True
    edges = here.node[source[first]], np.where(first < len(moving), ways[first], -1), legal
    return _Histories(state, here.deal[source], nodes, returns), edges


def _deal(env: Any, number: Array) -> tuple[State, Array]:
    state = env.nth_deal(number)
    return state, jnp.asarray(env.private_cards(state))


def _place(env: Any, state: State) -> tuple[Array, Array]:
    return _see(env, state).public, jnp.asarray(env.private_cards(state))


def _see(env: Any, state: State) -> _Seen:
    mover = jnp.where(state.terminated, LEAF, state.current_player)
    public = jnp.append(jnp.asarray(env.public_cards(state), jnp.int32), mover)
    return _Seen(fingerprint(public), fingerprint(env.observe(state)), env.legal_action_mask(state))


@cache
def _check_size(env: Env) -> None:
    """Refuse a game whose estimated number of histories is above the limit."""
    deals = env.num_deals if isinstance(env, Solvable) else 1
    digits = math.log10(deals) + _ways_to_play(env)
    if digits > math.log10(MOST_HISTORIES):
        whose = "it has" if isinstance(env, Solvable) else "each of its deals has"
        number = f"{10 ** (digits % 1):.0f}e{int(digits)}" if digits < 20 else f"1e{digits:.0f}"
        raise _too_large(env, f"{whose} about {number} histories", MOST_HISTORIES)


def _too_large(env: Env, size: str, limit: int) -> TichujaxError:
    return TichujaxError(f"{env.full_id} is too large to solve: {size}, and the limit is {limit:,}")


def _ways_to_play(env: Env) -> float:
    """Estimate log10 of the number of ways to play one deal, by Knuth's (1975) random probes."""

    def playout(key: Array) -> Array:
        def move(carry: tuple[State, Array, Array]) -> tuple[State, Array, Array]:
            state, steps, digits = carry
            mask = env.legal_action_mask(state)
            action = jax.random.categorical(jax.random.fold_in(key, steps), jnp.log(mask))
            return env.step(state, action), steps + 1, digits + jnp.log10(mask.sum())

        def goes_on(carry: tuple[State, Array, Array]) -> Array:
            return ~carry[0].terminated & (carry[1] < env.max_steps)

        return jax.lax.while_loop(goes_on, move, (env.reset(key), jnp.int32(0), jnp.zeros(())))[2]

    with jax_defaults(env):
        quick = jax.jit(playout, compiler_options={"xla_backend_optimization_level": 0})
        digits = np.array([quick(key_from(seed)) for seed in range(_PLAYOUTS)], float)
    return float(digits.max() + np.log10(np.mean(10 ** (digits - digits.max()))))


def for_each(
    function: Callable[..., Any], env: Env, *batch: Any, given: Any = (), size: int = _ROWS
) -> Any:
    """Map `function(env, *given, *row)` over a batch of any length, and return NumPy arrays.

    The batch is cut into chunks of one size, so that the function is compiled only once.
    """
    count, parts = len(jax.tree.leaves(batch)[0]), []
    with jax_defaults(env):
        for start in range(0, count, size):
            chunk = rows(batch, np.minimum(np.arange(start, start + size), count - 1))
            parts.append(jax.device_get(_mapped(function, env, given, chunk)))
    return jax.tree.map(lambda *pieces: np.concatenate(pieces)[:count], *parts)


@partial(jax.jit, static_argnums=(0, 1))
def _mapped(function: Callable[..., Any], env: Env, given: Any, chunk: Any) -> Any:
    return jax.vmap(partial(function, env, *given))(*chunk)
