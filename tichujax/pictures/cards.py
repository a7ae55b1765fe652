"""The faces and the back of the cards in SVG. Suits are drawn as paths, since fonts differ."""

import zlib
from functools import cache
from html import escape
from typing import NamedTuple

from tichujax.pictures.scene import FACE_DOWN, Card
from tichujax.support.errors import printable

WIDTH, HEIGHT = 58, 82

_RED, _BLACK, _PAPER = "#c62828", "#22262b", "#fffdf6"


class Emblem(NamedTuple):
    """The look of a suit or of a special card."""

    ink: str
    ansi: str  # its style in a terminal
    path: str  # in a square of 100; an inner outline cuts a hole
    paper: str = _PAPER


EMBLEMS = {
    # Tichu
    "star": Emblem(_RED, "31", "M50 3 62 36 98 37 69 59 80 94 50 73 20 94 31 59 2 37 38 36Z"),
    "jade": Emblem(
        "#1b7f3b",
        "32",
        "M25 12H46L30 36H3ZM54 12H75L97 36H70ZM50 16 63 36H37Z"
        "M4 42H30L44 88ZM36 42H64L50 94ZM70 42H96L56 88Z",
    ),
    "pagoda": Emblem(
        "#1a5fc4",
        "94",
        "M50 0Q57 22 80 24L74 32H62V39Q72 48 89 48L83 57H68V64Q80 73 99 73L92 82H75V98H58V82H42V98"
        "H25V82H8L1 73Q20 73 32 64V57H17L11 48Q28 48 38 39V32H26L20 24Q43 22 50 0Z",
    ),
    "sword": Emblem(
        _BLACK,
        "",
        "M97 3 92 27 51 65 62 76 54 84 41 71 26 84A11 11 0 1 1 16 74L29 59 16 46 24 38 35 49 73 8Z",
    ),
    "dog": Emblem(
        "#7a4a21",
        "1;33",
        "M32 14Q50 6 68 14L75 48Q76 92 50 93Q24 92 25 48ZM27 14Q4 18 1 56Q8 72 18 58Z"
        "M73 14Q96 18 99 56Q92 72 82 58ZM34 42a5 5 0 1 0 0-.1ZM56 42a5 5 0 1 0 0-.1Z"
        "M39 61H61Q60 71 52 73V78H61V82H39V78H48V73Q40 71 39 61Z",
        "#f6e9d4",
    ),
    "sparrow": Emblem(
        "#0d7377",
        "1;36",
        "M99 31 86 37Q88 74 56 79V90H66V95H40V90H50V79Q34 78 25 66L1 52 4 40 30 47Q46 42 52 27"
        "C58 8 82 10 86 25ZM69 27a4 4 0 1 0 0-.1ZM36 56Q58 76 70 48Q56 62 36 56Z",
        "#dff3ef",
    ),
    "phoenix": Emblem(
        "#d1480a",
        "1;35",
        "M44 2Q58 4 59 13L68 18 57 21Q55 30 58 36Q82 32 97 6Q100 26 88 35H97Q92 47 78 49L86 53"
        "Q74 62 58 58Q60 74 80 88Q64 89 56 76Q57 90 50 100Q43 90 44 76Q36 89 20 88Q40 74 42 58"
        "Q26 62 14 53L22 49Q8 47 3 35H12Q0 26 3 6Q18 32 42 36Q47 26 43 18L36 10 46 11Z",
        "#ffeccb",
    ),
    "dragon": Emblem(
        "#6a2c9e",
        "1;35",
        "M1 33 6 24 13 28 30 23 38 14 64 1 54 17 84 8 70 25 93 27 80 38 99 49 85 55 98 72 85 73"
        " 92 98H36Q38 78 56 66Q62 56 52 54L34 64 13 65 10 58 17 59 20 53 24 58 38 45 26 44 22 49"
        " 18 43 10 48 7 42ZM34 32 48 24 46 34Z",
        "#efe3fa",
    ),
    # French suits, and Wizard's two special cards
    "spade": Emblem(
        _BLACK,
        "",
        "M50 2C64 26 94 38 94 60C94 82 64 86 55 68Q55 88 68 97H32Q45 88 45 68C36 86 6 82 6 60"
        "C6 38 36 26 50 2Z",
    ),
    "heart": Emblem(
        _RED, "31", "M50 95C36 72 4 56 4 31C4 4 42 0 50 27C58 0 96 4 96 31C96 56 64 72 50 95Z"
    ),
    "diamond": Emblem(_RED, "31", "M50 1Q66 28 88 50Q66 72 50 99Q34 72 12 50Q34 28 50 1Z"),
    "club": Emblem(
        _BLACK,
        "",
        "M36 40A22 22 0 1 1 64 40A22 22 0 1 1 55 68Q55 88 68 97H32Q45 88 45 68A22 22 0 1 1 36 40Z",
    ),
    "wizard": Emblem(
        "#3f3aa8",
        "1;35",
        "M72 2 62 22 76 72Q98 76 98 83C98 98 2 98 2 83Q2 76 24 72L44 14Z"
        "M51 38 47 51 35 55 47 59 51 72 55 59 67 55 55 51Z",
        "#e6e6fb",
    ),
    "jester": Emblem(
        "#a85a00",
        "1;33",
        "M26 80Q28 42 8 58C6 24 34 28 42 52C34 22 52 2 76 12Q54 18 59 52C66 28 94 24 92 58"
        "Q72 42 74 80ZM23 84H77V95H23ZM1 67a7 7 0 1 0 0-.1ZM85 67a7 7 0 1 0 0-.1Z"
        "M76 15a7 7 0 1 0 0-.1Z",
        "#fff2cf",
    ),
}
EMBLEMS |= {  # DouDizhu's
    "black_joker": Emblem(_BLACK, "1", EMBLEMS["jester"].path),
    "red_joker": Emblem(_RED, "1;31", EMBLEMS["jester"].path),
}
_PLAIN = Emblem(_BLACK, "", "")


@cache
def id_of(card: Card) -> str:
    """Return an SVG id that depends on the card alone, so that a page's pictures can share it."""
    return f"tj{zlib.crc32(ascii(tuple(card)).encode()):x}"


def definition(card: Card) -> str:
    """Return the card as an SVG group that `<use>` can refer to."""
    return f'<g id="{id_of(card)}">{_back() if card == FACE_DOWN else _face(card)}</g>'


def _blank(paper: str) -> str:
    """Return an empty card, with a shadow on the left where it overlaps its neighbour."""
    size = f'width="{WIDTH}" height="{HEIGHT}" rx="6"'
    return (
        f'<rect x="-1.5" y="1" {size} fill="#000" opacity=".22"/>'
        f'<rect {size} fill="{paper}" stroke="#8d8a80" stroke-width=".7"/>'
    )


def _back() -> str:
    return (
        f'{_blank(_PAPER)}<rect x="3" y="3" width="52" height="76" rx="4" fill="#8e2b35"/>'
        '<path d="M7 7H51V75H7ZM29 15 46 41 29 67 12 41ZM29 29 37 41 29 53 21 41Z" fill="none" '
        'stroke="#e9bd77"/>'
    )


def _face(card: Card) -> str:
    """Draw a card's face, with its rank and suit in the left strip that a fan leaves visible."""
    emblem, rank = EMBLEMS.get(card.emblem, _PLAIN), escape(printable(card.rank))

    def stamp(x: float, y: float, size: int) -> str:
        return f'<path transform="translate({x} {y}) scale({size / 100})" d="{emblem.path}"/>'

    if len(card.rank) > 2:
        edge = 'transform="rotate(90)" x="21" y="-5.5" font-size="12.5" text-anchor="start"'
        marks = f"{stamp(2.5, 4, 15)}<text {edge}>{rank}</text>{stamp(23, 25, 32)}"
    else:
        narrow = ' textLength="17" lengthAdjust="spacingAndGlyphs"' if len(card.rank) == 2 else ""
        corner = f'<text x="10" y="19" font-size="18"{narrow}>{rank}</text>'
        marks = corner + stamp(2.5, 24, 15) + stamp(24, 46, 30)
    ink = f'fill="{emblem.ink}" fill-rule="evenodd" font-weight="bold"'
    return f"{_blank(emblem.paper)}<g {ink}>{marks}</g>"
