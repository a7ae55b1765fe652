"""Compute the messages of the coach's page, the advice page and the par, one at a time.

The coach reviews a round of a table, or of an uploaded log or record. Uploads are not stored.
"""

import asyncio
import dataclasses
import io
import itertools
import json
import logging
from collections.abc import AsyncIterator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tichujax.core.dialogue import Dialogue
from tichujax.core.notation import FORFEIT, Damage, Script
from tichujax.pictures.scene import seat_names
from tichujax.play.findings import Advice, Lesson, costliest
from tichujax.play.live import steps_of
from tichujax.play.steps import Step, is_aside, is_declined, is_private, steps_between
from tichujax.play.story import Story, moments
from tichujax.play.web import limits
from tichujax.play.web.host import Played
from tichujax.play.web.menu import Menu
from tichujax.play.web.view import last_table, seen_at, table_of
from tichujax.records.decoding import lines_of
from tichujax.records.engine import Confirmed, Place, Rejected, check, confirmed, verdicts
from tichujax.records.reading import numbered_rounds
from tichujax.records.record import noted
from tichujax.support.errors import TichujaxError

_FILE = "the file"


class CoachQueue:
    """Runs the coach's requests in one thread, in turns of one message each.

    A request whose page has left is dropped.
    """

    def __init__(self) -> None:
        self._thread, self._waiting = ThreadPoolExecutor(1), 0

    async def lines(self, work: Iterator[dict[str, Any]]) -> AsyncIterator[str]:
        """Yield each message as a line of JSON. The last has the type "done" or "refusal"."""
        loop, last = asyncio.get_running_loop(), {"type": "done"}
        self._waiting += 1
        try:
            if self._waiting > limits.WAITING_FOR_THE_COACH:
                raise TichujaxError("the coach is busy with others: try again in a minute")
            while message := await loop.run_in_executor(self._thread, next, work, None):
                yield f"{json.dumps(message)}\n"
        except TichujaxError as refusal:
            last = {"type": "refusal", "reason": str(refusal)}
        except Exception:
            logging.getLogger(__name__).exception("the coach has failed")
            last = {"type": "refusal", "reason": "the coach has failed: the server's log says why"}
        finally:
            self._waiting -= 1
        yield f"{json.dumps(last)}\n"


Messages = Iterator[dict[str, Any]]


def last_round(menu: Menu, played: Played) -> Messages:
    yield {"type": "busy", "work": "Replaying the round"}
    *_, last = confirmed(check([played.record]))
    yield from _review(menu, last, played.seat, played.seat if played.keeps_secrets else None)


def par(menu: Menu, played: Played) -> Messages:
    """Yield the seat's par and its result."""
    record, seat, keeps_secrets, live = played
    if keeps_secrets:
        raise TichujaxError("the par would tell of the others' folded hands")
    start, steps = (live.start, live.steps) if live else steps_of(record)
    mean, ci95 = menu.par(menu.name_of(record.env)).of(start)[seat]
    result = sum(float(step.after.rewards[seat]) for step in steps)
    yield {"type": "par", "par": mean, "ci95": ci95, "result": result}


def uploaded_round(menu: Menu, upload: bytes, number: int, seat: int) -> Messages:
    yield {"type": "busy", "work": "Replaying the round"}
    if not 1 <= number <= len(rounds := _rounds(menu, upload)):
        raise TichujaxError(f"{_FILE} has no round {number}: its last is {len(rounds)}")
    yield from _review(menu, next(confirmed(verdicts([rounds[number - 1]]))), seat, viewer=None)


def position(menu: Menu, text: str, idea: str) -> Messages:
    if (game := menu.advised_game) is None:
        raise TichujaxError("this server was not started with a game that takes typed positions")
    yield {"type": "busy", "work": "Thinking"}
    for advice in menu.coach(game).advise(text, idea):
        table = table_of(advice.scene, [], taken=False) | {"you": advice.seat}
        yield {"type": "advice", "table": table, **_findings(advice)}


def _review(menu: Menu, played: Confirmed, seat: int, viewer: int | None) -> Messages:
    """Yield the round's pictures, and then its lessons, so that a person can look meanwhile.

    At the end the hands are shown as `viewer` knows them, or all of them for None.
    """
    _, script, replay, row = played
    game, env = menu.name_of(script.env), script.env
    if seat not in range(env.num_players):
        raise TichujaxError(f"there is no seat {seat}")
    dialogue = env.notation.dialogue(seat_names(script.players, env.num_players))
    if not len(moves := replay.moves_of(row)) or FORFEIT in moves["action"]:
        raise TichujaxError("this round has no move yet, or was ended by an illegal one")
    steps, over = steps_between(replay.timeline(row), moves), bool(replay.over[row])
    yield {
        "type": "round",
        "game": game,
        "frames": list(_frames(steps, seat, dialogue, over, viewer)),
        "result": float(replay.returns[row, seat]) if over else None,
    }
    coach = menu.coach(game)
    remarks = list(coach.reviewer().on(played, seat))
    yield {"type": "decisions", "moves": [first.move for first, *_ in coach.decisions(remarks)]}
    lessons: list[Lesson] = []
    for lesson in coach.lessons(remarks):
        lessons.append(lesson)
        worst = [{"move": x.move, "repeats": x.repeats} for x in costliest(lessons)]  # so far
        hands = steps[lesson.move - 1].before.scene(None, dialogue.names).seats
        truth = [[card.name for card in at.cards] for at in hands] if viewer is None else None
        yield {"type": "lesson", "costliest": worst, "truth": truth, **_findings(lesson)}


def _findings(advice: Advice) -> dict[str, Any]:
    return advice.as_json() | {"decimals": advice.decimals}


def _frames(
    steps: Sequence[Step], seat: int, dialogue: Dialogue, over: bool, viewer: int | None
) -> Messages:
    """Yield the table before each move that the seat saw, with two tricks, and at the end."""
    env, story = dialogue.env, Story(dialogue, seat)
    for time, (step, moment) in enumerate(zip(steps, moments(dialogue, steps), strict=True)):
        others = step.seat != seat
        if not (others and (is_declined(env, step) or is_private(env, step))):
            held = bool(step.before.current_player != seat) and is_aside(env, step.before)
            table = seen_at(step.before, seat, dialogue, story.tricks(steps[:time])[-2:], held)
            yield table | {"move": time + 1, "moment": moment, "you": seat}
    tricks = story.tricks(steps)[-2:]
    end = steps[-1]
    table = (
        last_table(end, dialogue, tricks, viewer)
        if over
        else seen_at(end.after, seat, dialogue, tricks)
    )
    yield table | {"move": len(steps) + 1, "you": seat}


def contents(menu: Menu, upload: bytes) -> Messages:
    """Replay all uploaded rounds, and yield each one's names and default seat, or its damage."""
    yield {"type": "busy", "work": "Checking the rounds"}
    yield {"type": "contents", "rounds": list(map(_entry, verdicts(_rounds(menu, upload))))}


def _rounds(menu: Menu, upload: bytes) -> list[tuple[Place, Script | Damage]]:
    """Return the rounds as scripts of games on the menu, since only those may reach the engine."""
    found = numbered_rounds(lines_of(io.BytesIO(upload)))
    rounds = list(itertools.islice(found, limits.UPLOADED_ROUNDS + 1))
    if len(rounds) > limits.UPLOADED_ROUNDS:
        raise TichujaxError(f"an upload may have {limits.UPLOADED_ROUNDS} rounds at most")
    if rounds[0][0] is None and isinstance(whole := rounds[0][1], Damage):
        raise TichujaxError(f"{_FILE}: {whole.reason}")
    return [(Place(_FILE, 0, number), _on_offer(menu, item)) for number, item in rounds]


def _on_offer(menu: Menu, item: Script | Damage) -> Script | Damage:
    """Return the round in its own game, or else in one whose rounds have the same rules."""
    if isinstance(item, Damage) or item.env in menu.games.values():
        return item
    for env in menu.games.values():
        if env.notation.round_game() == item.env.notation.round_game():
            return dataclasses.replace(item, env=env, ends_game=None)
    return Damage(0, f"this server was not started with --games {item.env.full_id}", item.record)


def _entry(verdict: Confirmed | Rejected) -> dict[str, Any]:
    if isinstance(verdict, Rejected):
        return {"damage": str(verdict).removeprefix(f"{_FILE}, "), "cut_off": verdict.cut_off}
    script, seats = verdict.script, verdict.script.env.num_players
    person = noted(script.notes, "person", seats)
    return {"names": seat_names(script.players, seats), "seat": person or 0}
