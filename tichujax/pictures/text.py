"""Drawing a scene as lines of text."""

from collections.abc import Sequence

from rich.cells import cell_len

from tichujax.pictures.cards import EMBLEMS
from tichujax.pictures.scene import FACE_DOWN, Card, Scene, Seat, counted
from tichujax.support.errors import printable


def table(scene: Scene, colour: bool = False) -> str:
    """Return the scene as text. The viewer comes last, so that its hand is next to the prompt."""
    first = 0 if scene.viewer is None else scene.viewer + 1
    width = max(len("Table"), *(cell_len(printable(seat.name)) for seat in scene.seats))

    def row(title: str, content: str, mark: str = " ") -> str:
        padding = " " * (width - cell_len(title := printable(title)))
        return f"{mark} {title}{padding}  {content}".rstrip()

    lines = [row("", printable(note)) for note in scene.notes]
    for seat in scene.seats[first:] + scene.seats[:first]:
        summary = _summary(seat) + _badges(seat.badges, colour)
        lines.append(row(seat.name, summary, ">" if seat.to_act else " "))
        if shown := card_list(seat.cards, colour):
            lines.append(row("", shown))
    lines.append(row("Table", middle(scene, colour)))
    return "\n".join([*lines, f"  {printable(scene.status)}"]).rstrip()


def known(scene: Scene) -> list[str]:
    """Summarise the viewer's hand, how many cards each seat has, and the middle of the table."""
    seats = (
        f"{seat.name}: {len(seat.cards)}{_badges(seat.badges, False)[1:]}" for seat in scene.seats
    )
    lines = [f"  cards   {', '.join(seats)}"]
    if scene.viewer is not None:
        lines.insert(0, f"  hand    {card_list(scene.seats[scene.viewer].cards)}")
    if scene.middle or scene.badges:
        lines.append(f"  table   {middle(scene)}")
    return lines


def middle(scene: Scene, colour: bool = False) -> str:
    """Return the piles and badges in the middle of the table as one line."""
    piles = [
        card_list(pile.cards, colour) + (f" ({printable(pile.label)})" if pile.label else "")
        for pile in scene.middle
    ]
    return (", ".join(piles) or "empty") + _badges(scene.badges, colour)


def card_list(cards: Sequence[Card], colour: bool = False) -> str:
    """Return the names of the cards that lie face up."""
    return " ".join(_card(card, colour) for card in cards if card != FACE_DOWN)


def _card(card: Card, colour: bool) -> str:
    style = EMBLEMS[card.emblem].ansi if colour and card.emblem in EMBLEMS else ""
    return _styled(printable(card.name), style)


def _summary(seat: Seat) -> str:
    held = [counted(len(seat.cards), "card")] if seat.cards else []
    return printable(", ".join([*held, *seat.labels]))


def _badges(badges: Sequence[str], colour: bool) -> str:
    return "".join(f"  {_styled(f'[{printable(b)}]', '1' if colour else '')}" for b in badges)


def _styled(text: str, style: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if style else text
