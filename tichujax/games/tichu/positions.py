"""This module turns a typed position into a state, by letting the engine replay and check it.

The person sees only their own cards, so the others are guessed. A wish can make one guess legal and
another not, so several guesses are tried.
"""

import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tichujax.core.history import inner_game, inner_state
from tichujax.core.notation import MOVE, UNKNOWN, Deal, Position, Script, with_names
from tichujax.games.tichu.actions import ACTIONS, PASS, Kind
from tichujax.games.tichu.cards import CARD_IDS, MAHJONG, PHOENIX
from tichujax.games.tichu.host_cards import BY_MAHJONG, as_words, pack_deal, ranks_of
from tichujax.games.tichu.logs.transcriber import Transcriber
from tichujax.games.tichu.position_text import (
    ME,
    Description,
    Event,
    Holdings,
    holdings_of,
    line_error,
    read_description,
)
from tichujax.games.tichu.resample import Unremembered
from tichujax.games.tichu.state import NOBODY, Phase
from tichujax.games.tichu.text_input import Card, plays_of
from tichujax.pictures.scene import counted
from tichujax.records.engine import Replay
from tichujax.support.errors import TichujaxError

_NAMES = "Next", "Partner", "Previous", "You"
_SUBJECTS = "the next player", "your partner", "the previous player", "your seat"
_OTHERS = range(ME)
_GUESSES = 64
_STAKES = {"tichu": 1, "grand": 2}


class Guess(NamedTuple):
    """A guess is a whole deal that fits what the person knows. Each card is given by its bit."""

    hands: list[list[int]]  # by seat: before the exchange if that is replayed
    gifts: list[tuple[int, int]]  # the giver and the card, in order, as far as the person has got
    earlier: list[list[int]]  # by seat, of which only the sizes count: see `Unremembered`


def read_position(env: Any, text: str) -> Position:
    try:
        return _position(env, read_description(text))
    except TichujaxError as error:
        raise TichujaxError(with_names(str(error), _SUBJECTS)) from None


def _position(env: Any, description: Description) -> Position:
    game: Any = inner_game(env)
    holdings = holdings_of(description)
    calls, standing = _calls(description, holdings), _standing(game, description)
    guesses, scripts = _guesses(description, holdings), []
    # The person may be asked for a bomb as things stand, or else once the others have passed.
    for others_pass, guessed in itertools.product((False, True), guesses):
        transcriber = Transcriber(game.full_bombs, holdings.sizes)
        deal = _begin(transcriber, description, holdings, guessed, calls)
        moves, lines, doubts = _moves(transcriber, description, holdings, others_pass)
        script = Script(game, deal, moves, terse=True, complete=False, move_lines=lines)
        script.number, script.standing = int(any(standing)), standing
        scripts.append(script)
    replay = Replay(game, scripts, **_mid_round(description, holdings, guesses * 2))
    states: list[Any] = replay.timeline(row := _fitting(replay), env)
    state = states[-1]
    while state.current_player != ME and state.phase == Phase.BOMB:
        state = jax.device_get(env.step(jax.device_put(state), np.int32(PASS)))
    if state.current_player != ME:
        raise TichujaxError(f"it is not your turn: seat {state.current_player} is to move")

    dragon = np.zeros(4, np.int8)  # how the points change if the other opponent got its trick
    for before, (seat, flags, action, _) in zip(states, replay.moves_of(row).tolist()):  # noqa: B905
        if flags & UNKNOWN and ACTIONS[action].kind == Kind.DRAGON_GIFT:
            dragon[[(seat + 1) % 4, seat - 1]] = -before.trick_points, before.trick_points
            doubts.append(
                "Either opponent may have got the Dragon's trick, so the advice averages over "
                f"both. A line such as '{'me' if seat == ME else _NAMES[seat].lower()}: dragon to "
                f"{'next' if seat % 2 else 'partner'}' settles it."
            )
    redraw = None
    if holdings.earlier or dragon.any():
        typed = (card for play in description.plays for card in play.cards)
        seen = itertools.chain(holdings.held, typed, *holdings.others)  # and a leader's Mah Jong
        gifts = *(holdings.gave[seat : seat + 1] for seat in _OTHERS), holdings.got
        known = map(_words, (seen, holdings.gone, holdings.unplayed))
        redraw = Unremembered(*map(jnp.asarray, [*known, np.stack([*map(_words, gifts)]), dragon]))
    assumptions = *_assumptions(description, holdings, inner_state(state)), *doubts
    return Position(state, _NAMES, assumptions, redraw)


def _words(cards: Iterable[Card]) -> np.ndarray:
    return as_words(sum({card.bit for card in cards}))


def _fitting(replay: Replay) -> int:
    """Return the row of a guess that replays, preferring one in which the person is to move."""
    damages = [replay.damage(row) for row in range(len(replay.scripts))]
    sound = [row for row, damage in enumerate(damages) if damage is None]
    if not sound:
        line, reason, _ = max(filter(None, damages))  # of the guess that got furthest
        raise line_error(line, reason)
    fitting = (row for row in sound if replay.end.seat[row] == ME and not replay.over[row])
    if replay.over[row := next(fitting, sound[-1])]:
        raise TichujaxError("the round is over")
    return row


def _assumptions(description: Description, holdings: Holdings, state: Any) -> Iterator[str]:
    """Yield a sentence on each thing that a position in mid-round leaves open."""
    if not holdings.earlier:
        return
    if forgotten := holdings.earlier - len(holdings.gone):
        yield (
            f"{counted(holdings.earlier, 'card')} had been played before, and you leave "
            f"{forgotten} of them unnamed. Each sampled deal draws those anew, and any card that "
            "you do not list as gone or unplayed is as likely to be among them as any other."
        )
    yield "Who played the earlier cards, and who took their points, is drawn anew for each deal."
    if not description.plays:
        yield "You have typed no play, so the table is empty and you lead."
    else:
        first = description.plays[0]
        alone = [card.rank for card in first.cards] == [PHOENIX]
        yield (
            f"The play on line {first.line} led its trick, so no points lie under it"
            + (" and any card from 2 up beats the Phoenix." if alone else ".")
        )
    if not state.wished and not description.lines.get("wish"):
        yield "No wish is open from an earlier trick."


def _standing(env: Any, description: Description) -> tuple[int, int]:
    """Return the match's standing by team. The person is in the second team."""
    ours, theirs = description.score
    if (ours or theirs) and not env.has_rounds:
        reason = f"{env.id} is a single round: a score needs the game tichu_match"
        raise description.error("score", reason)
    if max(ours, theirs) >= env.target and ours != theirs:
        reason = f"a match to {env.target:,} is over at {ours:,} to {theirs:,}"
        raise description.error("score", f"{reason}; for a longer one, use tichu_match:target=N")
    return theirs, ours


def _mid_round(
    description: Description, holdings: Holdings, guesses: list[Guess]
) -> dict[str, Any]:
    """Return the fields of the first states that a deal cannot hold, with a row for each guess."""
    out = [seat for seat in _OTHERS if not holdings.sizes[seat]]
    for seat in description.out:
        if count := description.counts[seat]:
            raise description.error("out", f"seat {seat} is not out, but holds {count}")
    if not holdings.earlier:
        return {}
    if Transcriber(sizes=holdings.sizes).over:
        raise description.error("cards", "the round is over")
    if len(out) > 1 and not description.out:
        raise description.error("cards", "two are out, so say who was first, as in out: partner")
    if out and (first := (description.out or out)[0]) not in out:
        raise description.error("out", f"seat {out[0]} was out before seat {first} played")
    gifts = np.full((4, 3), -1)
    for seat, (gave, got) in enumerate(zip(holdings.gave, holdings.got, strict=True)):
        gifts[ME, seat], gifts[seat, 2 - seat] = gave.bit.bit_length() - 1, got.bit.bit_length() - 1
    played = [[as_words(sum(pile)) for pile in guessed.earlier] for guessed in guesses]
    wish, first_out = [description.wish], [first if out else NOBODY]
    return {
        "played": played,
        "gifts": [gifts],
        "first_out": first_out,
        "wish": wish,
        "wished": wish,
    }


def _calls(description: Description, holdings: Holdings) -> list[int]:
    """Return each seat's call, as its stake in hundreds."""
    calls, played = [0] * 4, set[int]()
    for line, seat, verb, cards in ((e.line, e.seat, e.verb, e.cards) for e in description.events):
        if holdings.is_early and (verb != "grand" or seat == ME):
            raise line_error(
                line, "with eight cards, only another player's Grand Tichu can be known"
            )
        if verb in _STAKES and calls[seat]:
            raise line_error(line, f"seat {seat} has called already")
        if verb in _STAKES and seat in played and not holdings.earlier:
            raise line_error(line, f"seat {seat} calls too late, after playing a card")
        calls[seat] += _STAKES.get(verb, 0)
        played |= {seat} if cards else set()
    return calls


def _replays_exchange(description: Description, holdings: Holdings) -> bool:
    return not holdings.earlier and bool(holdings.gave or not description.plays)


def _begin(
    transcriber: Transcriber,
    description: Description,
    holdings: Holdings,
    guessed: Guess,
    calls: list[int],
) -> Deal:
    """Return the deal, and transcribe the moves before the first lead."""
    if not _replays_exchange(description, holdings):
        leader = BY_MAHJONG
        if holdings.earlier:
            leader = description.plays[0].seat if description.plays else ME
        else:
            calls = [stake if stake == _STAKES["grand"] else 0 for stake in calls]
        return pack_deal([*map(sum, guessed.hands), 0, 0, 0, 0], (0, 0, *calls, leader))
    for seat in range(4):
        if calls[seat] == _STAKES["grand"]:
            transcriber.grand_tichu(seat)
    transcriber.pick_up()
    for seat, card in [] if holdings.is_early else guessed.gifts:
        transcriber.give(seat, card)
    return pack_deal(
        [sum(hand[part]) for part in (slice(8), slice(8, 14)) for hand in guessed.hands]
    )


def _moves(
    transcriber: Transcriber, description: Description, holdings: Holdings, others_pass: bool
) -> tuple[bytes, Sequence[int], list[str]]:
    """Return the moves up to the person's decision, the line of each, and what was assumed."""
    doubts = []
    for event in description.events:
        transcriber.line = event.line
        try:
            if event.verb not in _STAKES:
                doubts += _follow(transcriber, event)
            elif event.verb == "tichu" and not holdings.earlier:  # else the deal has the call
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
    return moves[: -MOVE.itemsize] if holdings.is_early or to_wish else moves, lines, doubts


def _follow(transcriber: Transcriber, event: Event) -> list[str]:
    """Transcribe one event, after any passes and Dragon's gift that were left out before it.

    Return a sentence if the missing passes leave it open whether a play leads or follows.
    """
    seat, doubts = event.seat, []
    if event.verb == "wish":
        transcriber.wish(event.number)
    elif event.verb == "no bomb":
        transcriber.decline(seat)
    elif event.verb == "dragon":
        transcriber.pass_until(NOBODY)
        transcriber.give_dragon(event.number)
    elif event.verb == "pass":
        if transcriber.owner == NOBODY:
            raise TichujaxError("there is nothing on the table to pass on")
        if transcriber.is_out(seat) and not transcriber.over:
            raise TichujaxError(f"seat {seat} is out, and so does not pass")
        transcriber.pass_until(seat)
        transcriber.logged_pass(seat)
    else:
        cards = sum(card.bit for card in event.cards)
        action = max(plays_of([cards], event.number, event.verb == "bomb", transcriber.suit_bombs))
        is_bomb, may_lead = ACTIONS[action].is_bomb, seat == transcriber.next_leader
        beats = transcriber.owner != NOBODY and transcriber.is_beaten_by(action)
        if not beats and (may_lead or transcriber.owner_is_out):
            transcriber.pass_until(NOBODY)
            _settle_dragon(transcriber, unless=NOBODY)
            transcriber.take()
        elif not is_bomb:
            transcriber.pass_until(seat)
        if beats and may_lead and not transcriber.all_passed:
            doubts.append(
                f"The play on line {event.line} beats the one before it. If it led a new trick, "
                "type the passes before it."
            )
        _settle_dragon(transcriber, unless=transcriber.owner if is_bomb else NOBODY)
        transcriber.logged_play(seat, cards, action if event.number else None)
    return doubts


def _settle_dragon(transcriber: Transcriber, unless: int) -> None:
    """Give a finished Dragon's trick to the seat after its winner, `unless` that seat won it."""
    if transcriber.all_passed and transcriber.gift_owed and transcriber.owner != unless:
        transcriber.guess_dragon()


# Guessing the unseen cards


def _guesses(description: Description, holdings: Holdings) -> list[Guess]:
    rng = random.Random(0)
    tries = (_filled(description, holdings, rng) for _ in range(_GUESSES))
    if not (filled := list(filter(None, tries))):
        raise description.error("cards", "these counts leave no room for the cards that you gave")
    if _replays_exchange(description, holdings):
        return [_with_exchange(holdings, piles) for piles in filled]
    ends = np.cumsum([0, *(14 - size for size in holdings.sizes)])
    return [
        Guess(piles[:4], [], [piles[-1][start:end] for start, end in itertools.pairwise(ends)])
        for piles in filled
    ]


def _with_exchange(holdings: Holdings, piles: list[list[int]]) -> Guess:
    *hands, own, got, _ = piles
    given = {(giver, ME): got[giver] for giver in _OTHERS}
    for taker in _OTHERS:  # any two of its cards may have come from the other two
        given |= {(giver, taker): hands[taker].pop() for giver in _OTHERS if giver != taker}
    gifts = [(giver, given[giver, (giver + on) % 4]) for giver in _OTHERS for on in (1, 2, 3)]
    for giver, card in gifts:
        hands[giver].append(card)
    return Guess([*hands, own], gifts + [(ME, card.bit) for card in holdings.gave], [])


def _filled(description: Description, holdings: Holdings, rng: random.Random) -> list[list[int]]:
    """Fill the known piles with the unseen cards at random, or return none at a dead end.

    The piles are the three other hands, the person's, the cards that they got, and the earlier
    cards. If the exchange is replayed, the person's hand is as it was dealt, and so has the gifts.
    """
    known = [*map(list, holdings.others), holdings.dealt, holdings.got, holdings.gone]
    sizes = [13, 13, 13, 14, 3, 0]
    if not _replays_exchange(description, holdings):
        known[ME : ME + 2], sizes = (holdings.held, []), [*holdings.sizes, 0, holdings.earlier]
        for seat, gift in enumerate(holdings.gave):
            if gift in (*holdings.unplayed, *description.played_by(seat)):
                known[seat].append(gift)
    piles = [[card.bit for card in pile] for pile in known]
    places = {card.bit: [*_OTHERS] for card in holdings.unplayed}  # for cards that have few
    places |= {gift.bit: [seat, len(piles) - 1] for seat, gift in enumerate(holdings.gave)}
    seen = sum(map(sum, piles))
    unseen = [1 << card for card in CARD_IDS.values() if not seen >> card & 1]
    rng.shuffle(unseen)
    wishes = (event.number for event in description.events if event.verb == "wish")
    wish = next(wishes, description.wish)
    weights = [rng.random() ** 4 + 1e-9 for _ in piles]  # one hand may have every wished card
    for card in sorted(unseen, key=lambda card: (card not in places, ranks_of(card) != (wish,))):
        room = [float(size - len(pile)) for size, pile in zip(sizes, piles, strict=True)]
        if card in places:
            room = [free * (pile in places[card]) for pile, free in enumerate(room)]
        if not any(room):
            return []
        if wish and ranks_of(card) == (wish,):
            room = [weight * min(free, 1) for weight, free in zip(weights, room, strict=True)]
        rng.choices(piles, room)[0].append(card)
    return piles
