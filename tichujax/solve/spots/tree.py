"""The betting tree of one round, and its sequence form as tables of indices.

A round has one root for each way to reach it. A player's sequences are the lists of their own
moves, starting from an empty one for each root. A sequence leads to at most one fold, at most one
end of the round, and some of that player's next decisions.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import jax
import numpy as np

from tichujax.support.errors import TichujaxError

MOST_DECISIONS = 100_000  # for one river card
MOST_RAISES = 40  # in one round

_SAME = 1e-9  # amounts that are closer than this share of them count as equal
_LANES = 4  # the width of a CPU's shortest vectors
_LEAST_DEPTH = 4  # shallower trees are padded to this, and so share their compiled code


class DecisionPoint(NamedTuple):
    """The state of the betting when `player` is to act."""

    pot: float  # at the start of the round
    stack: float  # each player's, at the start of the round
    player: int = 0
    mine: float = 0  # what the player has bet in this round
    theirs: float = 0

    def after(self, total: float) -> "DecisionPoint":
        """Return the opponent's turn after a bet or raise to this total, or after a check if 0."""
        return DecisionPoint(self.pot, self.stack, 1 - self.player, self.theirs, total)


class Fold(NamedTuple):
    """A leaf at which `player` has folded."""

    player: int
    loss: float  # it includes half of the starting pot

    def gain(self, player: int) -> float:
        return -self.loss if player == self.player else self.loss


class End(NamedTuple):
    """The end of a round in which nobody has folded."""

    pot: float
    stack: float
    opening: Any  # the decision that opens the next round, unless both players are all-in

    def next_round(self) -> Any:
        return self.opening if self.stack else self


class BetSizes(NamedTuple):
    """A spot's action abstraction: the bets and the raises, as rising fractions of the pot."""

    bets: tuple[float, ...]
    raises: tuple[float, ...]

    @property
    def widest(self) -> int:
        return max(len(self.bets) + 2, len(self.raises) + 3)

    def moves(self, point: DecisionPoint) -> dict[str, DecisionPoint | Fold | End]:
        """Return where each move leads, by name. Passive moves come first, then bets by size."""
        pot, stack, player, mine, theirs = point
        opening = DecisionPoint(pot + 2 * theirs, stack - theirs)
        called = End(opening.pot, opening.stack, opening)
        moves: dict[str, DecisionPoint | Fold | End]
        if theirs:
            moves = {"fold": Fold(player, pot / 2 + mine), "call": called}
        else:
            moves = {"check": called if player else point.after(0)}
        for fraction in self.raises if theirs else self.bets:
            total = theirs + max(fraction * called.pot, theirs - mine)  # at least a full raise
            if total < stack * (1 - _SAME):
                moves[f"{'raise' if theirs else 'bet'} {total:.8g}"] = point.after(total)
        if theirs < stack:
            moves["all-in"] = point.after(stack)
        return moves


def count(sizes: BetSizes, start: DecisionPoint, rounds: int) -> list[list[int]]:
    """Count each round's decisions and moves without building the tree, and refuse too many."""

    @cache
    def below(point: DecisionPoint | Fold | End, round: int, depth: int) -> np.ndarray:
        if isinstance(point, End) and round + 1 < rounds:
            return below(point.next_round(), round + 1, 0)
        counts = np.zeros((rounds, 2), int)
        if not isinstance(point, DecisionPoint):
            return counts
        if depth > MOST_RAISES + 2:  # with the check and the bet
            raise TichujaxError(
                f"its raises are so small that more than {MOST_RAISES} fit into a round"
            )
        moves = sizes.moves(point).values()
        counts[round] = 1, len(moves)
        counts += sum(below(move, round, depth + 1) for move in moves)
        if counts[:, 0].sum() > MOST_DECISIONS:
            raise TichujaxError(
                f"its tree is too large for memory, with over {MOST_DECISIONS:,} decisions "
                "for a board: give fewer or larger bets and raises"
            )
        return counts

    return below(start, 0, 0).tolist()


class PlayerTables(NamedTuple):
    """One player's tables. Each decision is numbered after those that lead to it."""

    deciding: np.ndarray  # int32: how many decisions there are
    parent: np.ndarray  # int32[decisions]: the sequence that comes to each
    moves: np.ndarray  # int32[most moves, decisions]: their sequences; the last one is repeated
    legal: np.ndarray  # float32[most moves, decisions]: 1, or 0 for such a repetition
    decision: np.ndarray  # int32[sequences]: at which each is chosen; for a root, a spare one
    even: np.ndarray  # float32[sequences]: its probability in a uniform strategy; for a root, 1
    path: np.ndarray  # int32[depth, sequences]: itself and those before it; the root is repeated
    folds: np.ndarray  # int32[folds]: the sequence that comes to each
    ends: np.ndarray  # int32[ends]: the sequence that comes to each
    fold_after: np.ndarray  # int32[sequences]
    fold_gain: np.ndarray  # float32[sequences]: what that fold wins, in starting pots; else 0
    end_after: np.ndarray  # int32[sequences]
    has_end: np.ndarray  # float32[sequences]: 1 or 0


class RoundTables(NamedTuple):
    sides: PlayerTables  # with a first axis for the player
    pots: np.ndarray  # float32[ends], in starting pots
    stacks: np.ndarray  # float32[ends], in starting pots


@dataclass
class Node:
    point: Any  # a Fold, an End, or a decision, which has a `player`
    sequences: tuple[int, ...]  # each player's sequence on the way here
    number: int = 0  # among the player's decisions, the folds or the ends
    children: dict[Any, "Node"] = field(default_factory=dict)

    @property
    def moves(self) -> list[int]:
        """Return the acting player's sequence after each move."""
        return [child.sequences[self.point.player] for child in self.children.values()]


def padded(count: int) -> int:
    """Round a size up by at most a quarter, so that similar trees share their compiled code."""
    step = max(1 << count.bit_length() >> 3, _LANES)
    return -(-count // step) * step


class RoundTree:
    """The nodes of one round, by which Python code finds its way in the tables.

    `moves(point)` gives the point that each move leads to, for at most `widest` moves.
    """

    def __init__(
        self,
        starts: Sequence[Any],
        moves: Callable[[Any], Mapping[Any, Any]],
        widest: int,
        pad: Callable[[int], int] = padded,
    ) -> None:
        self.roots = [Node(start, (n, n)) for n, start in enumerate(starts)]
        self.folds: list[Node] = []
        self.ends: list[Node] = []
        self.decisions: tuple[list[Node], ...] = ([], [])
        self._widest, self._pad = widest, pad
        roots = range(pad(len(starts)))  # as many as the last round has ends
        self._paths = tuple([[root] for root in roots] for _ in range(2))  # of each sequence
        nodes = list(self.roots)
        for node in nodes:
            same_kind = self._nodes_like(node.point)
            node.number = len(same_kind)
            same_kind.append(node)
            if not isinstance(node.point, Fold | End):
                self._grow(node, node.point.player, moves(node.point))
                nodes += node.children.values()

    def tables(self, starting_pot: float) -> RoundTables:
        sides = (self._side(player, starting_pot) for player in range(2))
        ends = [(node.point.pot, node.point.stack) for node in self.ends]
        pots, stacks = self._table(ends, np.float32).T / starting_pot
        return RoundTables(jax.tree.map(lambda *both: np.stack(both), *sides), pots, stacks)

    def _nodes_like(self, point: Any) -> list[Node]:
        if isinstance(point, Fold):
            return self.folds
        return self.ends if isinstance(point, End) else self.decisions[point.player]

    def _grow(self, node: Node, player: int, moves: Mapping[Any, Any]) -> None:
        sequences, paths = list(node.sequences), self._paths[player]
        for name, point in moves.items():
            sequences[player] = len(paths)
            paths.append([len(paths), *paths[node.sequences[player]]])
            node.children[name] = Node(point, tuple(sequences))

    def _side(self, player: int, starting_pot: float) -> PlayerTables:
        decisions = self._pad(max(map(len, self.decisions)) + 1)
        sequences = self._pad(max(map(len, self._paths)))
        depth = max(_LEAST_DEPTH, *(len(path) for paths in self._paths for path in paths))
        parent, width = np.zeros((2, decisions), np.int32)
        moves = np.zeros((self._widest, decisions), np.int32)
        decision, even = np.full(sequences, decisions - 1, np.int32), np.ones(sequences, np.float32)
        for n, node in enumerate(self.decisions[player]):
            parent[n], width[n] = node.sequences[player], len(node.moves)
            moves[:, n] = _filled(node.moves, self._widest)
            decision[node.moves], even[node.moves] = n, 1 / width[n]
        paths = _filled([_filled(path, depth) for path in self._paths[player]], sequences)

        fold_after, end_after = np.zeros((2, sequences), np.int32)
        fold_gain, has_end = np.zeros((2, sequences), np.float32)
        folds, ends = ([node.sequences[player] for node in x] for x in (self.folds, self.ends))
        fold_after[folds], end_after[ends], has_end[ends] = range(len(folds)), range(len(ends)), 1
        fold_gain[folds] = [node.point.gain(player) / starting_pot for node in self.folds]
        return PlayerTables(
            np.array(len(self.decisions[player]), np.int32),
            parent,
            moves,
            (np.arange(self._widest)[:, None] < width).astype(np.float32),
            decision,
            even,
            np.array(paths, np.int32).T,
            self._table(folds, np.int32),
            self._table(ends, np.int32),
            fold_after,
            fold_gain,
            end_after,
            has_end,
        )

    def _table(self, rows: Sequence[Any], dtype: type) -> np.ndarray:
        return np.array(_filled(rows or [0], self._pad(len(rows))), dtype)


def _filled(rows: Sequence[Any], count: int) -> list[Any]:
    return [*rows, *[rows[-1]] * (count - len(rows))]
