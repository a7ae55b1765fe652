"""Render rounds as one self-contained web page that steps through them."""

import base64
import gzip
import json
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib import resources
from itertools import islice
from typing import Any

from tichujax.core.dialogue import Move
from tichujax.core.notation import FORFEIT, UNKNOWN
from tichujax.pictures import svg
from tichujax.pictures.scene import Card, Scene, Seat, seat_names
from tichujax.records.engine import Confirmed, check, confirmed
from tichujax.records.record import Record, html_of
from tichujax.support.errors import TichujaxError

MAX_ROUNDS = 100


def page_of(records: Iterable[Record]) -> str:
    return page(list(islice(confirmed(check(records)), MAX_ROUNDS + 1)))


@html_of.register
def framed(record: Record) -> str:
    """Return a replay for a notebook, in an iframe so that it cannot disturb the page."""
    return (
        f'<iframe srcdoc="{escape(page_of([record]))}" sandbox="allow-scripts" title="Replay" '
        'style="width:100%;max-width:820px;height:590px;border:0;border-radius:14px"></iframe>'
    )


def page(rounds: Sequence[Confirmed]) -> str:
    """Return the HTML of a replay of these rounds."""
    if not rounds:
        raise TichujaxError("there is no round to show")
    if len(rounds) > MAX_ROUNDS:
        raise TichujaxError(f"a page holds up to {MAX_ROUNDS} rounds: show fewer at once")
    frames = _Frames()
    several = len({played.place.visit for played in rounds}) > 1
    listed = [frames.add(played, several) for played in rounds]
    table = svg.document(sorted(frames.cards), '<g id="scene"></g>', "The table")
    data = json.dumps({"table": table, "parts": list(frames.parts), "rounds": listed})
    packed = base64.b64encode(gzip.compress(data.encode(), 6, mtime=0)).decode()
    template = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return template.replace("PACKED_ROUNDS", packed)


class _Frames:
    """The frames of a page. Each lists the numbers of its SVG parts, which are stored once."""

    def __init__(self) -> None:
        self.parts: dict[str, int] = {}
        self.cards: set[Card] = set()

    def add(self, played: Confirmed, name_file: bool) -> dict[str, Any]:
        """Render a round with all hands open and from each seat, and return its page data."""
        place, script, batch, row = played
        count, moves = script.env.num_players, batch.moves_of(row).tolist()
        states, names = batch.timeline(row), seat_names(script.players, count)
        dialogue = script.env.notation.dialogue(names)

        def captions(viewer: int | None) -> Iterator[str]:
            yield "The deal"
            for time, (seat, flags, action, cards) in enumerate(moves):
                if action == FORFEIT:
                    yield f"{names[seat]}: an illegal move"
                    continue
                move = Move(action, cards, seat)
                told = dialogue.tell(states[time], move, states[time + 1], viewer)
                yield "  ·  ".join(told) + (" (not in the source)" if flags & UNKNOWN else "")

        def view(viewer: int | None) -> dict[str, Any]:
            scenes = [state.scene(viewer, names) for state in states]
            if batch.over[row] and not states[-1].terminated:
                scenes[-1] = _cleared(scenes[-1])
            self.cards.update(svg.cards_in(scenes))
            return {
                "name": "All hands" if viewer is None else names[viewer],
                "frames": [list(map(self._number, svg.parts(scene))) for scene in scenes],
                "captions": list(captions(viewer)),
            }

        name = f"{place.file}, round {place.round}" if name_file else f"Round {place.round}"
        return {"name": name, "views": [view(viewer) for viewer in (None, *range(count))]}

    def _number(self, part: str) -> int:
        return self.parts.setdefault(part, len(self.parts))


def _cleared(scene: Scene) -> Scene:
    """Remove the cards, since the engine's next deal may not be the record's."""
    seats = tuple(Seat(seat.name, side=seat.side) for seat in scene.seats)
    return Scene(seats, scene.viewer, status="The round is over", notes=scene.notes)
