"""`tichujax review` and `advise`: an agent's opinion of a finished game, or of one position."""

import heapq
import io
import itertools
import json
import math
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from typing import Any, Literal, TypeAlias

import jax
import numpy as np
from tyro.conf import Positional

from tichujax import Agent, Env, load_agent, make
from tichujax.arena.players.loading import available, stand_in_notice
from tichujax.arena.results import estimate
from tichujax.cli.terminal import parse, say
from tichujax.pictures import game_at
from tichujax.pictures.scene import counted
from tichujax.play.coach import MOST_CHARACTERS, Coach, read_position
from tichujax.play.findings import Lesson, costliest, habits, plain
from tichujax.play.opinion import check_resample
from tichujax.play.par import Par
from tichujax.play.remarks import Remark, Reviewer, decisions_in, shown
from tichujax.records.decoding import lines_of
from tichujax.records.engine import BATCH, Confirmed, Rejected, verdicts
from tichujax.records.reading import read
from tichujax.records.record import noted
from tichujax.support.errors import TichujaxError, printable

_COSTLIEST = 5
_Agents: TypeAlias = Callable[[Env], Agent]


@dataclass(frozen=True)
class ReviewFlags:
    """Show each decision that an agent would have made differently, and what the move cost.

    The agent sees only what the player saw. The exit code is 1 if a round is damaged; the other
    rounds are still reviewed.
    """

    file: Positional[str]
    """The games to review: a .tch log or a .jsonl record, or a folder or an archive of them."""
    agent: str = "pretrained"
    """The agent that reviews: random, rule, pretrained, a run's folder, a weights file, or
    module:name."""
    seat: int | Literal["all"] | None = None
    """The seat whose decisions are reviewed. The default is yours in a game from `tichujax play`,
    and otherwise all."""
    round: int | None = None
    """Review only this round, counted from 1 in each file."""
    json: bool = False
    """Print a line of JSON for every decision, including those with which the agent agrees."""
    no_costs: bool = False
    """Skip the playouts that estimate what each differing move cost, which makes the review much
    faster."""
    effort: float = 1.0
    """Multiply the number of playouts. Four times as many halve the intervals."""
    summary: bool = False
    """Print only the end of the review: the costliest moves, recurring habits, and the agreement by
    phase. With --json, print that as one object."""
    par: bool = False
    """Compare results and not decisions: give each player's mean result against par, which is what
    the agent makes of the same deals in all seats. With --json, print each round and seat."""


def run_review(argv: Sequence[str]) -> None:
    flags = parse(ReviewFlags, argv, "review")
    counts: Counter[str] = Counter()

    def rounds() -> Iterator[Confirmed]:
        checked = verdicts(read(flags.file, only=flags.round))
        while batch := list(itertools.islice(checked, BATCH)):  # Its damage is listed at once.
            for verdict in batch:
                counts["rounds"] += isinstance(verdict, Confirmed)
                if isinstance(verdict, Rejected):
                    counts["damaged"] += verdict.is_fault
                    print(printable(verdict), file=sys.stderr)
            yield from (verdict for verdict in batch if isinstance(verdict, Confirmed))

    @cache
    def agent_for(env: Env) -> Agent:
        if not flags.par:
            check_resample(env, "review")  # A refusal must not follow a notice.
        if (name := available(flags.agent, env)) != flags.agent:
            say(stand_in_notice(env))
        return load_agent(name, env)

    (_review_results if flags.par else _review_decisions)(flags, rounds(), agent_for)
    if not counts:
        raise TichujaxError(f"{flags.file} holds no round to review")
    if counts["damaged"]:
        sys.exit(1)


def _review_results(flags: ReviewFlags, rounds: Iterable[Confirmed], agent_for: _Agents) -> None:
    par_for = cache(lambda env: Par(env, agent_for(env)))
    samples = defaultdict[tuple[Env, str], list[np.ndarray]](list)  # of a result and its par
    for played in rounds:
        place, script, replay, row = played
        env, only = script.env, _reviewed_seat(flags, played)
        if not replay.over[row] or replay.end.illegal[row]:
            continue
        pars = par_for(env).of(game_at(replay.states_of(row), 0))
        by_player = defaultdict[str, list[tuple[float, float]]](list)
        for seat in range(env.num_players) if only is None else [int(env._checked_seat(only))]:
            name = script.players[seat] if script.players else f"Seat {seat}"
            by_player[name].append((result := float(replay.returns[row, seat]), pars[seat].mean))
            if flags.json:
                where = {"file": place.file, "round": place.round, "seat": seat, "player": name}
                par, error = (round(number, 4) for number in pars[seat])
                print(json.dumps(where | {"result": result, "par": par, "par_error": error}))
        for name, seats in by_player.items():  # one player's seats in a round are one sample
            samples[env, name].append(np.mean(seats, 0))
    for (env, name), pairs in () if flags.json else samples.items():
        (result, par), digits = np.transpose(pairs), f".{max(env.decimals - 1, 0)}f"
        lead, error = estimate(result - par)
        interval = f" ± {error:{digits}}" if len(pairs) > 1 else ""
        print(
            f"{printable(name)}: {lead:+z{digits}}{interval} a round against par, in "
            f"{counted(len(pairs), 'round')} of {env.full_id} "
            f"(result {result.mean():+z{digits}}, par {par.mean():+z{digits}})"
        )
    if not samples:
        say("no round is played to its end, so there is no result to compare")


def _review_decisions(flags: ReviewFlags, rounds: Iterable[Confirmed], agent_for: _Agents) -> None:
    agent_names, untraceable = set[str](), set[Env]()
    reviewer_for = cache(lambda env: Reviewer(agent_for(env), env))
    coach_for = cache(lambda env: Coach(env, agent_for(env), flags.effort))

    def lessons_on(remarks: Sequence[Remark], env: Env) -> list[Lesson]:
        if flags.no_costs or env in untraceable or not any(x.differs for x in remarks):
            return []
        try:
            return list(coach_for(env).lessons(remarks, every=False))
        except jax.errors.JAXTypeError:
            untraceable.add(env)
            say("there are no costs, since search cannot trace this agent")
            return []

    summary, file = _Summary(), flags.file
    for played in rounds:
        env, place = played.script.env, played.place
        remarks = list(reviewer_for(env).on(played, _reviewed_seat(flags, played)))
        lessons = lessons_on(remarks, env)
        agent_names.add(available(flags.agent, env))
        summary.add("" if place.file == flags.file else f"{place.file}: ", remarks, lessons)
        if flags.summary:
            continue
        if flags.json:
            for fields in _json_lines(remarks, lessons):
                print(json.dumps({"file": place.file, **fields}))
            continue
        if place.file != file:
            print(f"{printable(file := place.file)}\n")
        for entry in _entries(remarks, lessons):
            print(entry, end="\n\n")
    if summary.rounds and not flags.json:
        print(*map(printable, summary.lines(" or ".join(sorted(agent_names)))), sep="\n")
    elif summary.rounds and flags.summary:
        print(json.dumps(summary.as_json()))


def _entries(remarks: Sequence[Remark], lessons: Sequence[Lesson]) -> Iterator[str]:
    """Yield the text on each decision that differs. A repeated mistake is told once."""
    by_move, told = ({x.move: x for x in some} for some in (lessons, costliest(lessons)))
    for decision in decisions_in(remarks):
        if lesson := told.get(move := decision[0].move):
            why = map(printable, (*lesson.explanation(), *lesson.guesses()))
            yield "\n".join([shown(decision), f"  cost    {lesson.verdict}", *why])
        elif (lesson := by_move.get(move)) and not lesson.is_costly:
            yield f"{shown(decision)}\n  cost    {lesson.verdict}"
        elif not lesson and any(remark.differs for remark in decision):
            yield shown(decision)


def _json_lines(remarks: Sequence[Remark], lessons: Sequence[Lesson]) -> Iterator[dict[str, Any]]:
    """Yield each remark's fields. The first action of a decision that differs bears its cost."""
    by_move, costs = {lesson.move: lesson for lesson in lessons}, {}
    for decision in decisions_in(remarks):
        if lesson := by_move.get(decision[0].move):
            first, best = max(decision, key=attrgetter("differs")), lesson.choices[0].plan
            for remark, better in zip(decision, best + best[-1:] * len(decision), strict=False):
                gap, error = (
                    (lesson.played.gap, lesson.played.gap_error) if remark is first else (0, 0)
                )
                name = remark.dialogue.env.action_name(better)
                costs[remark] = name, gap, error, lesson.as_json() if remark is first else None
    for remark in remarks:
        name, chances = remark.dialogue.env.action_name, remark.probabilities
        policy = (
            None if chances is None else {name(a): float(chances[a]) for a in chances.nonzero()[0]}
        )
        fields = {x: getattr(remark, x) for x in ("round", "move", "moment", "phase", "seat")}
        fields |= {"played": name(remark.played), "preferred": name(remark.preferred)}
        fields["probabilities"] = policy
        fields["log_probabilities"] = policy and {x: math.log(p) for x, p in policy.items()}
        names = "better", "cost", "cost_error", "lesson"
        yield plain(fields | dict(itertools.zip_longest(names, costs.get(remark, ()))))


class _Summary:
    """What a review ends with: the costliest moves, each player's habits, and the agreement."""

    def __init__(self) -> None:
        self.rounds, self._decisions, self._agreed = 0, Counter[str](), Counter[str]()
        self._costly = defaultdict[str, list[Lesson]](list)  # by player
        self._worst: list[tuple[float, str]] = []

    def add(self, file: str, remarks: Sequence[Remark], lessons: Sequence[Lesson]) -> None:
        self.rounds += 1
        self._decisions.update(remark.phase for remark in remarks)
        self._agreed.update(remark.phase for remark in remarks if not remark.differs)
        for lesson in costliest(lessons):
            self._costly[name := lesson.scene.seats[lesson.seat].name].append(lesson)
            move = f"round {remarks[0].round}, {lesson.moment}: {name}'s {lesson.played.label}"
            self._worst.append((lesson.played.gap, f"{file}{move} cost {lesson.verdict}"))
        self._worst = heapq.nlargest(_COSTLIEST, self._worst)

    def as_json(self) -> dict[str, Any]:
        phases = {
            x: {"decisions": n, "agreed": self._agreed[x]} for x, n in self._decisions.items()
        }
        return {
            "rounds": self.rounds,
            "agreement": phases,
            "costliest": [line for _, line in self._worst],
            "habits": plain({name: habits(lessons) for name, lessons in self._costly.items()}),
        }

    def lines(self, agent: str) -> Iterator[str]:
        if self._worst:
            yield from ("The costliest:", *(f"  {line}" for _, line in self._worst), "")
        for name, lessons in self._costly.items():
            digits = f".{lessons[0].decimals}f"
            told = [f"  {x}: {n} times, {cost:{digits}} points" for x, n, cost in habits(lessons)]
            yield from (f"The habits of {name}:", *told, "") if told else ()
        agreed, total = self._agreed.total(), self._decisions.total()
        share = f" ({agreed / total:.0%})" if total else ""
        yield (
            f"{agent} agrees with {agreed:,} of {counted(total, 'decision')}{share} in "
            f"{counted(self.rounds, 'round')}; forced moves are not counted"
        )
        for phase, count in self._decisions.items() if len(self._decisions) > 1 else ():
            agreed = self._agreed[phase]
            yield f"  {phase.replace('_', ' ')}: {agreed:,} of {count:,} ({agreed / count:.0%})"


def _reviewed_seat(flags: ReviewFlags, played: Confirmed) -> int | None:
    """Return the seat to review, or None for all seats."""
    if flags.seat is not None:
        return None if flags.seat == "all" else flags.seat
    return noted(played.script.notes, "person", played.script.env.num_players)


_MAX_BYTES = 4 * MOST_CHARACTERS + 8  # This is past the limit in any encoding.


@dataclass(frozen=True)
class AdviseFlags:
    """Rank your moves in a real game of Tichu, from only what you know. For example:

    tichujax advise "hand: 2 2 5 6 7 8 9 10 q q k a ph dr; partner: tichu; previous: 1 wish 9"

    tichujax advise "hand: 4 9 9 k dr; cards: 3 0 6; gone: ph a a; previous: q"

    The second starts in mid-round: cards says how many the next player, your partner and the
    previous player hold. A position may also have the lines out, unplayed, wish, gave, got, score,
    me and next. Passes may be left out.
    """

    position: Positional[str]
    """The position, with ; between its lines. You may also name a file that holds it, or give - for
    standard input."""
    agent: str = "pretrained"
    """The agent that advises: rule, pretrained, a run's folder, a weights file, or module:name."""
    idea: str = ""
    """A move of your own to weigh as well, typed as at the table: "9 9", "pass", "2 a 3"."""
    effort: float = 1.0
    """Multiply the number of playouts. Four times as many halve the intervals."""
    game: str = "tichu_match"
    """The game's id and options, which set your house rules."""
    json: bool = False
    """Print a line of JSON for each decision of your turn."""


def run_advise(argv: Sequence[str]) -> None:
    flags = parse(AdviseFlags, argv, "advise")
    position, env = _position_text(flags.position), make(flags.game)
    read_position(env, position)  # This refuses an impossible one before the agent is loaded.
    say("thinking ...")
    for number, advice in enumerate(
        Coach(env, flags.agent, flags.effort).advise(position, flags.idea)
    ):
        if flags.json:
            print(json.dumps(advice.as_json()))
        else:
            print(f"\nThen: {advice}" if number else advice)


def _position_text(given: str) -> str:
    """Return the position itself, or read it from a file. A single word is a file's name."""
    if given != "-" and len(given.split()) > 1 and not os.path.isfile(os.path.expanduser(given)):
        return given
    try:
        with sys.stdin.buffer if given == "-" else open(os.path.expanduser(given), "rb") as stream:
            content = stream.read(_MAX_BYTES)
    except OSError as error:
        raise TichujaxError(f"cannot read {given}: {error.strerror}") from None
    return "\n".join(line for _, line in lines_of(io.BytesIO(content)))
