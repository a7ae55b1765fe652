"""Show a strategy as the 13 × 13 hand grid: pairs on the diagonal, and suited hands above it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from html import escape
from itertools import product
from typing import Self, TypeAlias

import numpy as np
from rich.text import Text

from tichujax.games.holdem.cards import RANKS
from tichujax.solve.spots.ranges import HIGH, LOW, SUITED

_Mark: TypeAlias = tuple[str, str]  # a move's key and colour

_ORDER = RANKS[::-1]
_SIDE = len(_ORDER)
_CELLS = np.where(SUITED, _SIDE * HIGH + LOW, _SIDE * LOW + HIGH)  # by hand, from the last cell
_PASSIVE = {"fold": ("f", "#8fb8e0"), "check": ("x", "#8fd19e"), "call": ("c", "#8fd19e")}
_SMALL, _LARGE = np.array([250, 200, 150]), np.array([225, 85, 85])  # the colours of bets
_KEYS = "BDEGHJKLMNPQRSTUVWYZ"  # for bets and raises by size; no other move has these letters
_CHARACTERS, _PIXELS = 5, 44  # the width of a cell
_RARE = 1e-6  # a hand with less than this share of the greatest weight is left out


@dataclass(frozen=True, eq=False)
class Grid:
    """One player's strategy by starting hand. It displays as text, through rich, or as an SVG."""

    player: int
    moves: tuple[str, ...]
    probs: np.ndarray  # [13, 13, moves], from AA; NaN for a hand outside the range
    weights: np.ndarray  # [13, 13]: each starting hand's share of the range

    @classmethod
    def of(cls, player: int, strategy: Mapping[str, np.ndarray], weights: np.ndarray) -> Self:
        """Build the grid from a strategy and a range over all 1,326 hands."""

        def by_kind(x: np.ndarray) -> np.ndarray:
            return np.bincount(_CELLS, x, _SIDE**2)[::-1].reshape(_SIDE, _SIDE)

        total = by_kind(weights)
        total *= total > _RARE * total.max()
        played = np.stack([by_kind(weights * probs) for probs in strategy.values()], -1)
        probs = played / np.where(total > 0, total, np.nan)[..., None]
        return cls(player, tuple(strategy), probs, total / (total.sum() or 1))

    @property
    def overall(self) -> dict[str, float]:
        """Return how often the whole range makes each move."""
        shares = np.nansum(self.probs * self.weights[..., None], (0, 1))
        return dict(zip(self.moves, shares.tolist(), strict=True))

    @property
    def hands(self) -> dict[str, dict[str, float]]:
        """Return the strategy of each starting hand in the range, by names such as "AKs"."""
        return {
            _name(*cell): dict(zip(self.moves, self.probs[cell].tolist(), strict=True))
            for cell in product(range(_SIDE), repeat=2)
            if self.weights[cell]
        }

    def __str__(self) -> str:
        return "\n".join(line.rstrip() for line in self.__rich__().plain.splitlines())

    def __rich__(self) -> Text:
        """Label each cell with its likeliest move, and colour it by the shares of all moves."""
        marks, text = list(self._marks()), Text(f"player {self.player}:")
        for (key, colour), (move, share) in zip(marks, self.overall.items(), strict=True):
            text.append("  ").append(f"[{key}]", f"black on {colour}")
            text.append(f" {move} {share:.1%}")
        for row, cells in enumerate(self.probs):
            names = [_name(row, column) for column in range(_SIDE)]
            for labels in (names, [_likeliest(probs, marks) for probs in cells]):
                parts = (_painted(x, cell, marks) for x, cell in zip(labels, cells, strict=True))
                text.append("\n").append(Text(" ").join(parts))
        return text

    def svg(self) -> str:
        """Return the grid as an SVG, with each cell's figures in a tooltip."""
        colours, size, kinds = [colour for _, colour in self._marks()], _PIXELS - 1, self.hands
        parts = []
        for row, column in product(range(_SIDE), repeat=2):
            name, x, y = _name(row, column), column * _PIXELS, row * _PIXELS
            shares, left = kinds.get(name, {}), float(x)
            tip = ", ".join(f"{move} {share:.0%}" for move, share in shares.items())
            parts.append(f"<g><title>{escape(f'{name} {tip}')}</title>")
            parts.append(_box(x, y, size, size, "#eee"))
            for share, colour in zip(shares.values(), colours, strict=False):
                parts.append(_box(left, y, share * size, size, colour))
                left += share * size
            parts += [_words(x + 4, y + 16, name, "#000" if shares else "#999"), "</g>"]
        left = _SIDE * _PIXELS + 12
        parts.append(_words(left, 16, f"player {self.player}"))
        for n, (move, share) in enumerate(self.overall.items(), 1):
            parts.append(_box(left, 22 * n + 4, 14, 14, colours[n - 1]))
            parts.append(_words(left + 20, 22 * n + 16, f"{move}: {share:.1%}"))
        width, height = left + 200, _SIDE * _PIXELS
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13">'
            f"{_box(0, 0, width, height, '#fff')}{''.join(parts)}</svg>"
        )

    _repr_svg_ = svg

    def _marks(self) -> Iterator[_Mark]:
        sized = [move for move in self.moves if move not in _PASSIVE]
        for move in self.moves:
            if move in _PASSIVE:
                yield _PASSIVE[move]
                continue
            depth = (sized.index(move) + 1) / len(sized)
            colour = bytes((_SMALL + depth**2 * (_LARGE - _SMALL)).astype(np.uint8)).hex()
            yield "A" if move == "all-in" else _KEYS[sized.index(move)], f"#{colour}"


def _name(row: int, column: int) -> str:
    suits = "" if row == column else "s" if row < column else "o"
    return _ORDER[min(row, column)] + _ORDER[max(row, column)] + suits


def _likeliest(probs: np.ndarray, marks: list[_Mark]) -> str:
    if np.isnan(probs).any():
        return "."
    return f"{marks[probs.argmax()][0]}{100 * probs.max():.0f}"


def _painted(label: str, probs: np.ndarray, marks: list[_Mark]) -> Text:
    """Colour each character by the move in whose share of the cell it lies."""
    if np.isnan(probs).any():
        return Text(label.ljust(_CHARACTERS), "dim")
    moves = probs.cumsum().searchsorted((np.arange(_CHARACTERS) + 0.5) / _CHARACTERS)
    letters = zip(label.ljust(_CHARACTERS), moves, strict=True)
    return Text.assemble(*((letter, f"black on {marks[move][1]}") for letter, move in letters))


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def _words(x: float, y: float, text: str, colour: str = "#000") -> str:
    return f'<text x="{x}" y="{y}" fill="{colour}">{escape(text)}</text>'
