"""This module writes rounds as the .tch logs of Brettspielwelt."""

import re
from collections import Counter
from functools import lru_cache
from typing import Any

import numpy as np

from tichujax.core.env import written_options
from tichujax.core.notation import UNKNOWN, Script
from tichujax.games.tichu.actions import ACTIONS, PASS, Kind
from tichujax.games.tichu.cards import DRAGON, Cards
from tichujax.games.tichu.host_cards import as_int, in_suit_runs, ranks_of
from tichujax.games.tichu.logs import words
from tichujax.games.tichu.state import Phase, TichuState
from tichujax.support.errors import TichujaxError, printable
from tichujax.support.settings import write_options

_write_play = lru_cache(maxsize=2**12)(words.write_cards)


def write(script: Script, moves: np.ndarray, states: TichuState) -> str:
    """Return a finished round as text, from its n moves and the n + 1 states around them."""
    if script.number and not len(moves):  # a match that stops between two rounds
        return ""
    if states.phase[0] != Phase.GRAND_TICHU:
        raise TichujaxError("a .tch log cannot hold a round that starts after the exchange")
    if not script.calls_known or (moves["flags"] & UNKNOWN).any():
        raise TichujaxError("a .tch log cannot mark decisions as unknown")
    if states.round[-1] == states.round[0]:
        raise TichujaxError("a .tch log cannot hold a round that is not played to its end")
    names = [_plain(name) for name in script.players] or [f"seat{seat}" for seat in range(4)]
    seats = [f"({seat}){name}" for seat, name in enumerate(names)]
    lead = int(np.argmax(states.phase == Phase.LEAD))
    ours, theirs = states.standing[-1] - states.standing[0]
    lines = [
        *_marker(script.env, script.number),
        *_deal(seats, states),
        *_exchange(seats, names, moves[:lead]),
        *_bombs(seats, states.hands[lead], script.env),
        words.PLAY,
        *_tricks(seats, moves, states, lead),
        f"Ergebnis: {ours} - {theirs}",
    ]
    return "\n".join(lines) + "\n"


def _plain(name: str) -> str:
    """Remove from a name the spaces, colons and dashes that have a meaning in a log."""
    return printable("_".join(name.replace(":", " ").replace("--", " ").split()))[:60]


def _marker(env: Any, earlier: int) -> list[str]:
    """Return the line that names any rules but the default, and a match's round number."""
    number = {"round": earlier + 1} if env.id == "tichu_match" else {}
    rules = re.sub("[:,]", " ", write_options(env.id, written_options(env) | number))
    return [] if rules == "tichu" else [f"{words.RULES} {rules}"]


def _deal(seats: list[str], states: TichuState) -> list[str]:
    lines = []
    first = states.hands[0]
    for heading, hands in (words.FIRST_EIGHT, first), (words.FOURTEEN, first | states.face_down[0]):
        lines.append(heading)
        lines += [f"{seats[s]} {words.write_cards(as_int(hands[s]))} " for s in range(4)]
    return lines


def _exchange(seats: list[str], names: list[str], moves: np.ndarray) -> list[str]:
    calls, gifts = [], [f"{seat} gibt: " for seat in seats]
    given = 0
    for seat, _, action, cards in moves.tolist():
        kind = ACTIONS[action].kind
        if kind == Kind.GIVE:
            gifts[seat] += f"{names[(seat + 1 + given % 3) % 4]}: {_write_play(cards)} - "
            given += 1
        elif kind != Kind.PASS:
            calls.append(f"{'Grosses ' if kind == Kind.GRAND_TICHU else ''}Tichu: {seats[seat]}")
    return [*calls, words.EXCHANGE, *gifts]


def _bombs(seats: list[str], hands: Cards, env: Any) -> list[str]:
    def has_bomb(hand: int) -> bool:
        return 4 in Counter(ranks_of(hand)).values() or bool(env.full_bombs and in_suit_runs(hand))

    holders = [f"{seats[seat]} " for seat in range(4) if has_bomb(as_int(hands[seat]))]
    return [f"BOMBE: {''.join(holders)}"] if holders else []


def _tricks(seats: list[str], moves: np.ndarray, states: TichuState, lead: int) -> list[str]:
    phases, tables, turns = states.phase.tolist(), states.table.tolist(), states.turn.tolist()
    has_cards = states.hands.any(-1).tolist()
    lines: list[str] = []
    owner = top = last_pass = 0
    for time, (seat, _, action, cards) in enumerate(moves[lead:].tolist(), lead):
        move, aside = ACTIONS[action], phases[time] == Phase.BOMB
        if cards:
            late = aside and turns[time] == owner and top != 1 << DRAGON
            next_leader = next(s % 4 for s in range(owner, 8) if has_cards[time][s % 4])
            if late and seat == next_leader != owner:
                del lines[last_pass]  # after the last pass, this bomb would read as a lead
            lines.append(f"{seats[seat]}: {_write_play(cards)} ")
            owner, top = seat, cards
        elif action == PASS and not aside:
            last_pass = len(lines)
            lines.append(f"{seats[seat]} passt.")
        elif move.kind == Kind.TICHU:
            lines.append(f"Tichu: {seats[seat]}")
        elif move.kind == Kind.WISH and move.rank:
            lines.append(f"Wunsch:{words.RANKS[move.rank]}")
        elif move.kind == Kind.DRAGON_GIFT:
            lines.append(f"Drache an: {seats[(seat + move.rank) % 4]}")

        won = tables[time + 1] == PASS or phases[time + 1] == Phase.DRAGON_GIFT
        if action == PASS and won and has_cards[time][owner]:
            lines.append(f"{seats[owner]} passt.")
    return lines
