"""`tichujax review` and `advise`: an agent's opinion of a finished game, or of one position."""

import heapq
import io
import itertools
import json
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import jax
import numpy as np
from tyro.conf import Positional

from tichujax import Env, load_agent, make
from tichujax.arena.players.loading import available, stand_in_notice
from tichujax.arena.results import estimate
from tichujax.cli.terminal import parse, say
from tichujax.pictures import game_at
from tichujax.pictures.scene import counted
from tichujax.play.coach import MOST_CHARACTERS, Coach, Lesson, read_position
from tichujax.play.par import Par
from tichujax.play.remarks import Remark, Reviewer
from tichujax.records.decoding import lines_of
from tichujax.records.engine import BATCH
from tichujax.records.reading import Confirmed, Rejected, read, verdicts
from tichujax.support.errors import TichujaxError, printable

_COSTLIEST = 5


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
    """Skip the search that estimates what each differing move cost, which makes the review much
    faster."""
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

    (_review_results if flags.par else _review_decisions)(flags, rounds())
    if not counts:
        raise TichujaxError(f"{flags.file} holds no round to review")
    if counts["damaged"]:
        sys.exit(1)


def _review_results(flags: ReviewFlags, rounds: Iterable[Confirmed]) -> None:
    @cache
    def par_for(env: Env) -> Par:
        if (name := available(flags.agent, env)) != flags.agent:
            print(stand_in_notice(env), file=sys.stderr)
        return Par(env, load_agent(name, env))

    samples = defaultdict[tuple[Env, str], list[np.ndarray]](list)  # of a result and its par
    for played in rounds:
        place, script, replay, row = played
        env, only = script.env, _reviewed_seat(flags, played)
        if not replay.over[row] or replay.end.illegal[row]:
            continue
        pars, results = par_for(env).of(game_at(replay.states_of(row), 0)), replay.returns[row]
        by_player = defaultdict[str, list[tuple[float, float]]](list)
        for seat in range(env.num_players) if only is None else [int(env._checked_seat(only))]:
            name = script.players[seat] if script.players else f"Seat {seat}"
            by_player[name].append((result := float(results[seat]), pars[seat].mean))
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


def _review_decisions(flags: ReviewFlags, rounds: Iterable[Confirmed]) -> None:
    agent_names, untraceable = set[str](), set[Env]()

    @cache
    def reviewer_for(env: Env) -> Reviewer:
        reviewer = Reviewer(flags.agent, env)
        agent_names.add(name := available(flags.agent, env))
        if name != flags.agent:
            print(stand_in_notice(env), file=sys.stderr)
        return reviewer

    @cache
    def coach_for(env: Env) -> Coach:
        return Coach(env, reviewer_for(env).agent)

    def cost_of(remark: Remark, env: Env) -> Lesson | None:
        if flags.no_costs or not remark.differs or env in untraceable:
            return None
        try:
            return coach_for(env).lesson(remark)
        except jax.errors.JAXTypeError:
            untraceable.add(env)
            say("there are no costs, since search cannot trace this agent")
            return None

    counts: Counter[str] = Counter()
    costly: list[tuple[float, str]] = []
    file = flags.file
    for verdict in rounds:
        env, counts["rounds"] = verdict.script.env, counts["rounds"] + 1
        if verdict.place.file != file and not flags.json:
            print(f"{printable(file := verdict.place.file)}\n")
        for remark in reviewer_for(env).on(verdict, _reviewed_seat(flags, verdict)):
            counts["decisions"] += 1
            counts["agreed"] += not remark.differs
            lesson = cost_of(remark, env)
            if flags.json:
                print(json.dumps({"file": verdict.place.file, **_json_fields(remark, lesson, env)}))
            elif remark.differs:
                print(f"{remark}\n" + (f"  cost    {lesson.verdict}\n" if lesson else ""))
            if lesson and lesson.is_costly:
                where = "" if file == flags.file else f"{printable(file)}: "
                costly.append((lesson.played.gap, where + _cost_line(remark, lesson)))
    if costly and not flags.json:
        lines = (line for _, line in heapq.nlargest(_COSTLIEST, costly))
        print("The costliest:", *lines, sep="\n  ", end="\n\n")
    if counts["rounds"] and not flags.json:
        share = f" ({counts['agreed'] / counts['decisions']:.0%})" if counts["decisions"] else ""
        print(
            f"{printable(' or '.join(sorted(agent_names)))} agrees with {counts['agreed']:,} of "
            f"{counted(counts['decisions'], 'decision')}{share} in "
            f"{counted(counts['rounds'], 'round')}; forced moves are not counted"
        )


def _reviewed_seat(flags: ReviewFlags, played: Confirmed) -> int | None:
    """Return the seat to review, or None for all seats."""
    if flags.seat is not None:
        return None if flags.seat == "all" else flags.seat
    person = played.script.notes.get("person")
    return person if type(person) is int and 0 <= person < played.script.env.num_players else None


def _cost_line(remark: Remark, lesson: Lesson) -> str:
    move = printable(f"{lesson.scene.seats[remark.seat].name}'s {lesson.played.label}")
    return f"round {remark.round}, move {remark.move}: {move} cost {lesson.verdict}"


def _json_fields(remark: Remark, lesson: Lesson | None, env: Env) -> dict[str, Any]:
    probabilities = None
    if remark.probabilities is not None:
        legal = remark.probabilities.nonzero()[0]
        probabilities = {
            env.action_name(a): round(float(remark.probabilities[a]), 4) for a in legal
        }
    return {
        "round": remark.round,
        "move": remark.move,
        "seat": remark.seat,
        "played": env.action_name(remark.played),
        "preferred": env.action_name(remark.preferred),
        "probabilities": probabilities,
        "better": lesson and env.action_name(lesson.choices[0].action),
        "cost": lesson and round(lesson.played.gap, 4),
        "cost_error": lesson and round(lesson.played.gap_error, 4),
    }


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
    game: str = "tichu_match"
    """The game's id and options, which set your house rules."""
    json: bool = False
    """Print a line of JSON for each decision of your turn."""


def run_advise(argv: Sequence[str]) -> None:
    flags = parse(AdviseFlags, argv, "advise")
    position, env = _position_text(flags.position), make(flags.game)
    read_position(env, position)  # This refuses an impossible one before the agent is loaded.
    say("thinking ...")
    for number, advice in enumerate(Coach(env, flags.agent).advise(position)):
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
