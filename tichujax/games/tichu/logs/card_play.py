"""A card-play file has a line of JSON for each round, with its hands and plays but no calls."""

import contextlib
import json
import math
from collections.abc import Iterator
from typing import Any

from tichujax.core import make
from tichujax.core.notation import UNKNOWN, Damage, Lines, Script, not_json, quote
from tichujax.games.tichu.actions import IS_BOMB
from tichujax.games.tichu.host_cards import check_dealt_once, pack_deal, readings
from tichujax.games.tichu.logs.transcriber import Transcriber
from tichujax.games.tichu.logs.words import read_cards, write_cards
from tichujax.games.tichu.state import NOBODY
from tichujax.support.errors import TichujaxError

_SHAPE = (
    'expected {"confidence": number, "hands": [4 × [14 cards]], "plays": [[seat, leads, [cards]]]}'
)


class CardPlay:
    """Each line is an object with the keys "confidence", "hands" and "plays"."""

    suffix = ".jsonl"
    family = "tichu"

    def recognises(self, line: str) -> bool:
        return '"hands"' in line and '"plays"' in line

    def read(self, lines: Lines) -> Iterator[Script | Damage]:
        for line, text in lines:
            if "{" not in text and '"]' not in text:
                continue  # a title or a marker
            try:
                yield _script(json.loads(text), line)
            except json.JSONDecodeError as error:
                yield Damage(line, not_json(error), line)
            except TichujaxError as error:
                yield Damage(line, str(error), line)
            except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
                yield Damage(line, _SHAPE, line)


def _script(fields: Any, line: int) -> Script:
    hands, plays = [read_cards(hand) for hand in fields["hands"]], fields["plays"]
    confidence = _confidence(fields["confidence"])
    sizes = [hand.bit_count() for hand in hands]
    if sizes != [14] * 4 or len(plays) > 56:
        raise TichujaxError(_SHAPE)
    check_dealt_once(hands, write_cards)
    transcriber = Transcriber()
    for seat, leads, names in plays:
        if type(seat) is not int or seat not in range(4) or leads not in (True, False):
            raise TichujaxError(
                "a play starts with a seat from 0 to 3 and true or false, "
                f"not {quote([seat, leads])}"
            )
        cards = read_cards(names)
        if leads:
            _end_trick(transcriber)
        else:
            _pass_until(transcriber, seat, cards)
        transcriber.play(seat, cards, wish_flags=UNKNOWN)
    if transcriber.over:
        _end_trick(transcriber)
    return Script(
        make("tichu"),
        pack_deal([*hands, 0, 0, 0, 0]),
        transcriber.finish()[0],
        terse=True,
        calls_known=False,
        line=line,
        record=line,
        notes={"confidence": confidence},
    )


def _confidence(value: Any) -> float:
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(number := float(value)):
            return number
    raise TichujaxError(f"the confidence must be a number, not {quote(value)}")


def _end_trick(transcriber: Transcriber) -> None:
    transcriber.pass_until(NOBODY)
    if transcriber.gift_owed:
        transcriber.guess_dragon()
    transcriber.take()


def _pass_until(transcriber: Transcriber, seat: int, cards: int) -> None:
    """Let the seats before `seat` pass. Before a bomb these passes are marked as unknown."""
    bomb = any(IS_BOMB[play] for play in readings(cards, True))
    transcriber.pass_until(seat, known=not bomb)
    if transcriber.owner == NOBODY or (transcriber.all_passed and not bomb):
        raise TichujaxError(f"seat {seat} follows with {write_cards(cards)} where it cannot")
