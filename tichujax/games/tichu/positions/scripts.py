"""A position as rounds for the engine to judge.

Only a wish can make one guess at the unseen cards fit and another not, so there are several.
"""

import random
from collections.abc import Iterator
from typing import Any

from tichujax.core.notation import MOVE, UNKNOWN, Deal, Position, Script
from tichujax.games.tichu import typed
from tichujax.games.tichu.actions import ACTIONS
from tichujax.games.tichu.cards import MAHJONG
from tichujax.games.tichu.logs.steps import Steps
from tichujax.games.tichu.piles import BY_MAHJONG, pack_deal, ranks_of, readings
from tichujax.games.tichu.positions.holdings import Holdings, holdings_of
from tichujax.games.tichu.positions.unseen import Guess, guess
from tichujax.games.tichu.positions.words import ME, Account, Event, Verb, fault, read_account
from tichujax.games.tichu.state import NOBODY
from tichujax.support.errors import TichujaxError

_NAMES = "Next", "Partner", "Previous", "You"
_SUBJECTS = "the next player", "your partner", "the previous player", "your seat"
_GUESSES = 64
_STAKES = {Verb.TICHU: 1, Verb.GRAND_TICHU: 2}


def read_position(env: Any, text: str) -> Position:
    return Position(ME, _NAMES, _SUBJECTS, _scripts(env, text))


def _scripts(env: Any, text: str) -> Iterator[Script]:
    account = read_account(text)
    holdings = holdings_of(account)
    calls, standing = _calls(account, holdings), (account.score or (0, 0))[::-1]
    if any(standing) and not env.has_rounds:
        raise TichujaxError(f"{env.id} is a single round: a score needs the game tichu_match")
    wish = next((event.number for event in account.events if event.verb == Verb.WISH), 0)
    guesses = [guess(holdings, wish, random.Random(seed)) for seed in range(_GUESSES)]
    # The person may be asked for a bomb as things stand, or else once the others have passed.
    for others_pass in (False, True):
        for guessed in guesses:
            steps = Steps()
            steps.suit_bombs = env.full_bombs
            deal = _begin(steps, holdings, guessed, calls)
            moves, lines = _moves(steps, account, holdings, others_pass)
            yield Script(
                env,
                deal,
                moves,
                terse=True,
                complete=False,
                number=int(any(standing)),
                standing=standing,
                move_lines=lines,
            )


def _calls(account: Account, holdings: Holdings) -> list[int]:
    """By seat, the stake in hundreds."""
    calls, played = [0] * 4, set[int]()
    for line, seat, verb, cards in ((e.line, e.seat, e.verb, e.cards) for e in account.events):
        if holdings.is_early and (verb != Verb.GRAND_TICHU or seat == ME):
            raise fault(line, "with eight cards, only another player's Grand Tichu can be known")
        if verb in _STAKES and calls[seat]:
            raise fault(line, f"seat {seat} has called already")
        if verb in _STAKES and seat in played:
            raise fault(line, f"seat {seat} calls too late: it has played already")
        calls[seat] += _STAKES.get(verb, 0)
        played |= {seat} if cards else set()
    return calls


def _begin(steps: Steps, holdings: Holdings, guessed: Guess, calls: list[int]) -> Deal:
    """The deal, and the steps before the first lead."""
    if not holdings.has_exchange:
        return pack_deal([*map(sum, guessed.hands), 0, 0, 0, 0], (0, 0, *calls, BY_MAHJONG))
    for seat in range(4):
        if calls[seat] == _STAKES[Verb.GRAND_TICHU]:
            steps.grand_tichu(seat)
    steps.pick_up()
    for seat, card in [] if holdings.is_early else guessed.gifts:
        steps.give(seat, card)
    return pack_deal(
        [sum(hand[part]) for part in (slice(8), slice(8, 14)) for hand in guessed.hands]
    )


def _moves(
    steps: Steps, account: Account, holdings: Holdings, others_pass: bool
) -> tuple[bytes, Any]:
    """Up to the person's decision, and the line of each."""
    for event in account.events:
        steps.line = event.line
        try:
            if event.verb not in _STAKES:
                _follow(steps, event)
            elif event.verb == Verb.TICHU and holdings.has_exchange:
                steps.tichu(event.seat)
        except TichujaxError as error:
            raise fault(event.line, error) from None
    last = next((e for e in reversed(account.events) if e.verb not in _STAKES), None)
    mahjong = last and last.seat == ME and any(card.rank == MAHJONG for card in last.cards)
    to_wish = bool(mahjong) and not steps.over
    if others_pass and not to_wish:
        _pass_until(steps, ME)
        _settle_dragon(steps, unless=ME)
    if holdings.has_exchange and not holdings.gave:
        steps.offer_call(ME)
    moves, lines = steps.finish()
    return moves[: -MOVE.itemsize] if holdings.is_early or to_wish else moves, lines


def _follow(steps: Steps, event: Event) -> None:
    """Passes and the Dragon's gift may have been left out before it."""
    seat = event.seat
    if event.verb == Verb.WISH:
        steps.wish(event.number)
    elif event.verb == Verb.NO_BOMB:
        steps.decline(seat)
    elif event.verb == Verb.DRAGON_GIFT:
        _pass_until(steps, NOBODY)
        steps.give_dragon(event.number)
    elif event.verb == Verb.PASS:
        if steps.owner == NOBODY:
            raise TichujaxError("there is nothing on the table to pass on")
        _pass_until(steps, seat)
        steps.logged_pass(seat)
    else:
        cards = sum(card.bit for card in event.cards)
        action = _action(cards, event, steps.suit_bombs)
        if not ACTIONS[action].is_bomb:
            _pass_until(steps, seat)
            if steps.owner_is_out and not steps.is_beaten_by(action):
                _pass_until(steps, NOBODY)
        _settle_dragon(steps, unless=steps.owner if ACTIONS[action].is_bomb else NOBODY)
        steps.logged_play(seat, cards, action if event.number else None)


def _action(cards: int, event: Event, suit_bombs: bool) -> int:
    spelled, plays = " ".join(map(str, event.cards)), readings(cards, suit_bombs)
    if not plays:
        raise TichujaxError(typed.no_combination(ranks_of(cards)))
    if not (plays := tuple(p for p in plays if event.number in (0, ACTIONS[p].wild))):
        raise TichujaxError(f"the Phoenix cannot stand for that in {spelled}")
    if event.verb == Verb.BOMB and not ACTIONS[plays[-1]].is_bomb:
        raise TichujaxError(f"{spelled} is no bomb")
    return plays[-1]


def _pass_until(steps: Steps, seat: int) -> None:
    while steps.turn not in (seat, steps.owner):
        steps.pass_turn(steps.turn)


def _settle_dragon(steps: Steps, unless: int) -> None:
    """Its trick is taken to have gone to the seat after its winner."""
    if steps.all_passed and steps.gift_owed and steps.owner != unless:
        steps.give_dragon((steps.owner + 1) & 3, UNKNOWN)
