"""Drawing a scene as a card table in SVG.

All text lies on the table's own cloth, so the page's colour does not matter. There is no style
sheet, which would spill into a page that holds the picture inline.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from html import escape
from typing import NamedTuple

from tichujax.pictures import cards
from tichujax.pictures.scene import FACE_DOWN, Card, Pile, Scene, Seat, counted
from tichujax.support.errors import printable

WIDTH, HEIGHT = 960, 560

_RIM, _CLOTH, _SHADE = "#15261f", "#1e6349", "#174e3a"
_LIGHT, _FAINT, _DARK, _GOLD, _ALERT = "#ffffff", "#cfe6da", "#1b1f1d", "#ffd257", "#cf3a2e"
_SIDES = ("#8fd0ff", "#ffb08a", "#d3b5ff", "#b9e986", "#ffa9d1", "#8ee8dc")
_TOP, _LEVEL, _BOTTOM = 24, 186, 352  # where each row of seats starts
_FAN = 23  # how much of a card in a hand shows, at most

_TABLE = (
    f'<rect x="1" y="1" width="{WIDTH - 2}" height="{HEIGHT - 2}" rx="26" fill="{_RIM}" '
    'stroke="#587568" stroke-width="2"/>'
    f'<rect x="10" y="10" width="{WIDTH - 20}" height="{HEIGHT - 58}" rx="18" fill="{_CLOTH}"/>'
)


class _Place(NamedTuple):
    x: float  # of the centre
    y: float  # of the top
    room: float  # across


def single(scene: Scene) -> str:
    """Return the SVG document of one table."""
    return document(cards_in([scene]), "".join(parts(scene)), scene.status)


def grid(scenes: Sequence[Scene], footer: str) -> str:
    """Return an SVG document with several tables, and the footer below them."""
    columns = min(len(scenes), 2 if len(scenes) <= 8 else 3)
    across, down = WIDTH + 16, HEIGHT + 16
    tables = [
        f'<g transform="translate({n % columns * across} {n // columns * down})">'
        f"{''.join(parts(scene))}{_text(f'Game {n}', 30, 496, 22, _FAINT, 200, 'start')}</g>"
        for n, scene in enumerate(scenes)
    ]
    width, height = columns * across - 16, -(-len(scenes) // columns) * down - 16
    if footer:
        pill, length = _pill(footer, _RIM, _LIGHT)
        tables.append(f'<g transform="translate({width / 2 - length} {height + 12}) scale(2)">')
        tables.append(f"{pill}</g>")
        height += 72
    title = counted(len(scenes), "game")
    return document(cards_in(scenes), "".join(tables), title, width, height)


def document(
    shown: Iterable[Card], body: str, title: str, width: int = WIDTH, height: int = HEIGHT
) -> str:
    """Wrap `body` in an SVG document that defines the cards `shown`."""
    pixels = 800 if width == WIDTH else 960  # JupyterLab does not shrink it to fit
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{pixels}" '
        f'height="{pixels * height // width}" style="max-width:100%;height:auto" role="img" '
        f'aria-label="{escape(printable(title))}" font-family="Helvetica,Arial,sans-serif" '
        f'text-anchor="middle"><defs>{"".join(map(cards.definition, shown))}</defs>{body}</svg>'
    )


def cards_in(scenes: Iterable[Scene]) -> list[Card]:
    """Return the distinct cards of these scenes."""
    found: set[Card] = set()
    for scene in scenes:
        found.update(*(seat.cards for seat in scene.seats), *(pile.cards for pile in scene.middle))
    return sorted(found)


def parts(scene: Scene) -> list[str]:
    """Return a table's SVG in pieces, most of which stay the same from one move to the next."""
    count, drawn = len(scene.seats), [_TABLE]
    for steps, place in enumerate(_places(count)):
        number = ((scene.viewer or 0) + steps) % count
        seat = scene.seats[number]
        drawn += [_hand(seat.cards, place), _plate(seat, number, place)]
    middle = _middle(scene.middle, scene.badges, 290 if count > 3 else 600)
    notes = "  ·  ".join(scene.notes)
    room = 400 if notes else 900
    status = _text(scene.status, 28, HEIGHT - 18, 17, _GOLD, room, "start")
    return [*drawn, middle, status, _text(notes, WIDTH - 28, HEIGHT - 18, 15, _FAINT, 490, "end")]


def _places(count: int) -> list[_Place]:
    """Return the seats' positions, clockwise from the viewer at the bottom."""
    above = count - 3 if count > 3 else count - 1
    share = (WIDTH - 30) / max(above, 1)
    top = [_Place(15 + share * (n + 0.5), _TOP, share - 20) for n in range(above)]
    if count > 3:
        top = [_Place(173, _LEVEL, 312), *top, _Place(WIDTH - 173, _LEVEL, 312)]
    return [_Place(WIDTH / 2, _BOTTOM, 600), *top]


@lru_cache(maxsize=1024)
def _hand(held: tuple[Card, ...], place: _Place) -> str:
    widest = 12 if set(held) == {FACE_DOWN} else _FAN
    return _fan(held, place._replace(y=place.y + 38), widest)


def _fan(held: Sequence[Card], place: _Place, widest: float) -> str:
    step = min(widest, (place.room - cards.WIDTH) / max(len(held) - 1, 1))
    left = place.x - (cards.WIDTH + step * (len(held) - 1)) / 2
    uses = (f'<use href="#{cards.id_of(c)}" x="{n * step:.4g}"/>' for n, c in enumerate(held))
    return f'<g transform="translate({left:.0f} {place.y})">{"".join(uses)}</g>'


@lru_cache(maxsize=1024)
def _plate(seat: Seat, number: int, place: _Place) -> str:
    """Draw a seat's name and badges above its hand, and its small print below."""
    fill, ink = (_GOLD, _DARK) if seat.to_act else (_RIM, _LIGHT)
    name, length = _pill(seat.name, fill, ink, indent=22)
    colour = _FAINT if seat.side is None else _SIDES[seat.side % len(_SIDES)]
    name += f'<circle cx="15" cy="14" r="10.5" fill="{colour}" stroke="{_RIM}"/>'
    name += _text(str(number), 15, 19, 14, _DARK)
    badges = [_pill(badge, _ALERT, _LIGHT) for badge in seat.badges]
    held = [counted(len(seat.cards), "card")] if seat.cards else []
    labels = " · ".join([*held, *seat.labels])
    below = place.y + (140 if seat.cards else 52)
    small_print = _text(labels, place.x, below, 14, _FAINT, place.room)
    return _row([(name, length), *badges], place) + small_print


@lru_cache(maxsize=1024)
def _middle(piles: tuple[Pile, ...], badges: tuple[str, ...], room: int) -> str:
    left, share = (WIDTH - room) / 2, (room - 16) / max(len(piles), 1)
    drawn = [f'<rect x="{left}" y="180" width="{room}" height="158" rx="18" fill="{_SHADE}"/>']
    scale, top = min(1, share / (cards.WIDTH + 6)), 194 if badges else 208
    for n, pile in enumerate(piles):
        x = left + 8 + share * (n + 0.5)
        fan = _fan(pile.cards, _Place(0, 0, share / scale - 6), cards.WIDTH + 4)
        drawn.append(f'<g transform="translate({x:.0f} {top}) scale({scale:.2f})">{fan}</g>')
        drawn.append(_text(pile.label, x, top + cards.HEIGHT * scale + 19, 14, _LIGHT, share))
    pills = [_pill(badge, _ALERT, _LIGHT) for badge in badges]
    return "".join(drawn) + _row(pills, _Place(WIDTH / 2, 304 if piles else 245, room - 16))


def _pill(label: str, fill: str, ink: str, indent: int = 0) -> tuple[str, int]:
    """Return a label on a rounded background, and its width."""
    length = round(_length(label, 15) * 1.08) + 22 + indent
    words = _text(label, (length + indent) / 2, 19.5, 15, ink)
    ground = f'<rect width="{length}" height="28" rx="14" fill="{fill}"/>'
    return f'{ground}<g font-weight="bold">{words}</g>', length


def _row(pills: Sequence[tuple[str, int]], place: _Place) -> str:
    """Centre the pills side by side, and shrink them if they do not fit."""
    if not pills:
        return ""
    drawn, end = [], 0
    for pill, length in pills:
        drawn.append(f'<g transform="translate({end})">{pill}</g>')
        end += length + 6
    scale = min(1, place.room / (end - 6))
    move = f"translate({place.x - scale * (end - 6) / 2:.0f} {place.y}) scale({scale:.2f})"
    return f'<g transform="{move}">{"".join(drawn)}</g>'


def _text(
    words: str, x: float, y: float, size: float, ink: str, room: float = WIDTH, anchor: str = ""
) -> str:
    if not words:
        return ""
    size = min(size, room / _length(words, 1))
    anchored = f' text-anchor="{anchor}"' if anchor else ""
    return (
        f'<text x="{x:.4g}" y="{y:.4g}" font-size="{size:.3g}" fill="{ink}"{anchored}>'
        f"{escape(printable(words))}</text>"
    )


@lru_cache(maxsize=1024)
def _length(words: str, size: float) -> float:
    """Estimate the width of a text, since only the browser knows the font."""

    def width(letter: str) -> float:
        if letter in "mwMW@" or letter > "\u2e7f":  # from there on, East Asian scripts and emoji
            return 0.95
        return 0.3 if letter in " fijlrtI.,:;'()·" else 0.7 if letter.isupper() else 0.56

    return size * sum(map(width, printable(words)))
