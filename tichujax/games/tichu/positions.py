"""This module turns a typed position into whole rounds that the engine can replay and check.

The person sees only their own cards, so the others are guessed. A wish can make one guess legal and
another not, so several guesses are offered.
"""

import random
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tichujax.core.notation import MOVE, Deal, Position, Script
from tichujax.games.tichu import text_input
from tichujax.games.tichu.actions import ACTIONS
from tichujax.games.tichu.cards import CARD_IDS, MAHJONG
from tichujax.games.tichu.host_cards import BY_MAHJONG, pack_deal, ranks_of, readings
from tichujax.games.tichu.logs.transcriber import Transcriber
from tichujax.games.tichu.position_text import (
    ME,
    Description,
    Event,
    Holdings,
    Verb,
    holdings_of,
    line_error,
    read_description,
)
from tichujax.games.tichu.state import NOBODY
from tichujax.support.errors import TichujaxError

_NAMES = "Next", "Partner", "Previous", "You"
_SUBJECTS = "the next player", "your partner", "the previous player", "your seat"
_GUESSES = 64
_STAKES = {Verb.TICHU: 1, Verb.GRAND_TICHU: 2}


class Guess(NamedTuple):
    """A guess is a whole deal that fits what the person knows. Each card is given by its bit."""

    hands: list[list[int]]  # by seat: before the exchange, if the position has one
    gifts: list[tuple[int, int]]  # the giver and the card, in order, as far as the person has got


def read_position(env: Any, text: str) -> Position:
    return Position(ME, _NAMES, _SUBJECTS, _scripts(env, text))


def _scripts(env: Any, text: str) -> Iterator[Script]:
    description = read_description(text)
    holdings = holdings_of(description)
    calls, standing = _calls(description, holdings), (description.score or (0, 0))[::-1]
    if any(standing) and not env.has_rounds:
        raise TichujaxError(f"{env.id} is a single round: a score needs the game tichu_match")
    wish = next((event.number for event in description.events if event.verb == Verb.WISH), 0)
    guesses = [_guess(holdings, wish, random.Random(seed)) for seed in range(_GUESSES)]
    # The person may be asked for a bomb as things stand, or else once the others have passed.
    for others_pass in (False, True):
        for guessed in guesses:
            transcriber = Transcriber(env.full_bombs)
            deal = _begin(transcriber, holdings, guessed, calls)
            moves, lines = _moves(transcriber, description, holdings, others_pass)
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


def _calls(description: Description, holdings: Holdings) -> list[int]:
    """Return each seat's call, as its stake in hundreds."""
    calls, played = [0] * 4, set[int]()
    for line, seat, verb, cards in ((e.line, e.seat, e.verb, e.cards) for e in description.events):
        if holdings.is_early and (verb != Verb.GRAND_TICHU or seat == ME):
            raise line_error(
                line, "with eight cards, only another player's Grand Tichu can be known"
            )
        if verb in _STAKES and calls[seat]:
            raise line_error(line, f"seat {seat} has called already")
        if verb in _STAKES and seat in played:
            raise line_error(line, f"seat {seat} calls too late: it has played already")
        calls[seat] += _STAKES.get(verb, 0)
        played |= {seat} if cards else set()
    return calls


def _begin(transcriber: Transcriber, holdings: Holdings, guessed: Guess, calls: list[int]) -> Deal:
    """Return the deal, and transcribe the moves before the first lead."""
    if not holdings.has_exchange:
        grand = (stake if stake == _STAKES[Verb.GRAND_TICHU] else 0 for stake in calls)
        return pack_deal([*map(sum, guessed.hands), 0, 0, 0, 0], (0, 0, *grand, BY_MAHJONG))
    for seat in range(4):
        if calls[seat] == _STAKES[Verb.GRAND_TICHU]:
            transcriber.grand_tichu(seat)
    transcriber.pick_up()
    for seat, card in [] if holdings.is_early else guessed.gifts:
        transcriber.give(seat, card)
    return pack_deal(
        [sum(hand[part]) for part in (slice(8), slice(8, 14)) for hand in guessed.hands]
    )


def _moves(
    transcriber: Transcriber, description: Description, holdings: Holdings, others_pass: bool
) -> tuple[bytes, Sequence[int]]:
    """Return the moves up to the person's decision, and the line that each comes from."""
    for event in description.events:
        transcriber.line = event.line
        try:
            if event.verb not in _STAKES:
                _follow(transcriber, event)
            elif event.verb == Verb.TICHU:
                transcriber.tichu(event.seat)
        except TichujaxError as error:
            raise line_error(event.line, error) from None
    last = next((e for e in reversed(description.events) if e.verb not in _STAKES), None)
    mahjong = last and last.seat == ME and any(card.rank == MAHJONG for card in last.cards)
    to_wish = bool(mahjong) and not transcriber.over
    if others_pass and not to_wish:
        transcriber.pass_until(ME)
        _settle_dragon(transcriber, unless=ME)
    moves, lines = transcriber.finish()
    return moves[: -MOVE.itemsize] if holdings.is_early or to_wish else moves, lines


def _follow(transcriber: Transcriber, event: Event) -> None:
    """Transcribe one event, after any passes and Dragon's gift that were left out before it."""
    seat = event.seat
    if event.verb == Verb.WISH:
        transcriber.wish(event.number)
    elif event.verb == Verb.NO_BOMB:
        transcriber.decline(seat)
    elif event.verb == Verb.DRAGON_GIFT:
        transcriber.pass_until(NOBODY)
        transcriber.give_dragon(event.number)
    elif event.verb == Verb.PASS:
        if transcriber.owner == NOBODY:
            raise TichujaxError("there is nothing on the table to pass on")
        transcriber.pass_until(seat)
        transcriber.logged_pass(seat)
    else:
        cards = sum(card.bit for card in event.cards)
        action = _action(cards, event, transcriber.suit_bombs)
        if not ACTIONS[action].is_bomb:
            transcriber.pass_until(seat)
            if transcriber.owner_is_out and not transcriber.is_beaten_by(action):
                transcriber.pass_until(NOBODY)
        _settle_dragon(transcriber, unless=transcriber.owner if ACTIONS[action].is_bomb else NOBODY)
        transcriber.logged_play(seat, cards, action if event.number else None)


def _action(cards: int, event: Event, suit_bombs: bool) -> int:
    spelled, plays = " ".join(map(str, event.cards)), readings(cards, suit_bombs)
    if not plays:
        raise TichujaxError(text_input.no_combination(ranks_of(cards)))
    if not (plays := tuple(p for p in plays if event.number in (0, ACTIONS[p].wild))):
        raise TichujaxError(f"the Phoenix cannot stand for that in {spelled}")
    if event.verb == Verb.BOMB and not ACTIONS[plays[-1]].is_bomb:
        raise TichujaxError(f"{spelled} is no bomb")
    return plays[-1]


def _settle_dragon(transcriber: Transcriber, unless: int) -> None:
    """Give a finished Dragon's trick to the seat after its winner, `unless` that seat won it."""
    if transcriber.all_passed and transcriber.gift_owed and transcriber.owner != unless:
        transcriber.guess_dragon()


# Guessing the unseen cards

_OTHERS = range(ME)


def _guess(holdings: Holdings, wish: int, rng: random.Random) -> Guess:
    *hands, own, got = _filled(holdings, wish, rng)
    if not holdings.has_exchange:
        return Guess([*hands, own], [])
    given = {(giver, ME): got[giver] for giver in _OTHERS}
    for taker in _OTHERS:  # any two of its cards may have come from the other two
        given |= {(giver, taker): hands[taker].pop() for giver in _OTHERS if giver != taker}
    gifts = [(giver, given[giver, (giver + on) % 4]) for giver in _OTHERS for on in (1, 2, 3)]
    for giver, card in gifts:
        hands[giver].append(card)
    return Guess([*hands, own], gifts + [(ME, card.bit) for card in holdings.gave])


def _filled(holdings: Holdings, wish: int, rng: random.Random) -> list[list[int]]:
    """Fill the known piles with the unseen cards at random.

    The piles are the three other hands after the exchange, without the person's gifts, and then the
    cards that the person was dealt and those that they got.
    """
    known = *holdings.others, holdings.dealt, holdings.got
    piles = [[card.bit for card in pile] for pile in known]
    sizes = (13, 13, 13, 14, 3) if holdings.has_exchange else (14, 14, 14, 14, 0)
    seen = sum(map(sum, piles))
    unseen = [1 << card for card in CARD_IDS.values() if not seen >> card & 1]
    rng.shuffle(unseen)
    weights = [rng.random() ** 4 + 1e-9 for _ in piles]  # one hand may have every wished card
    for card in sorted(unseen, key=lambda card: ranks_of(card) != (wish,)):
        room = [float(size - len(pile)) for size, pile in zip(sizes, piles, strict=True)]
        if wish and ranks_of(card) == (wish,):
            room = [weight * min(free, 1) for weight, free in zip(weights, room, strict=True)]
        rng.choices(piles, room)[0].append(card)
    return piles
