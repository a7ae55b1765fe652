"""Parse ranges as players type them, such as "22+,ATs+,KQo:0.5", into a weight for each hand."""

import math
import re
from collections.abc import Iterator, Mapping
from numbers import Real

import numpy as np

from tichujax.core.notation import quote
from tichujax.games.holdem.cards import HANDS, RANKS, SUITS, check_distinct, hand_index, parse_cards
from tichujax.support.errors import TichujaxError

HIGH, LOW = HANDS.T // 4  # the ranks of each hand
_HIGH_SUIT, _LOW_SUIT = HANDS.T % 4
SUITED = _HIGH_SUIT == _LOW_SUIT

_KIND = "([2-9tjqka])([2-9tjqka])([so]?)"
_KINDS = re.compile(rf"{_KIND}(?:(\+)|-{_KIND})?")
_EXACT = "([2-9tjqka])([cdhs])([2-9tjqka])([cdhs])"
_EXACT_RUN = re.compile(rf"{_EXACT}(?:(\+)|-{_EXACT})")
_SYMBOLS = str.maketrans("♣♦♥♠", SUITS, "\ufe0f")
_DECIMAL_COMMA = re.compile(r"\w{0,4}: ?0,[0-9]+(?![\w+-])")
_ACE = RANKS.index("A")
_LONGEST = 10**5  # characters


def parse_range(hands: object) -> np.ndarray:
    """Return 1,326 weights from typed text, from a mapping of entries to weights, or from an array.

    An entry that lies within a broader one overrides it, whatever their order.
    """
    if isinstance(hands, list | tuple) and all(isinstance(entry, str) for entry in hands):
        hands = ", ".join(hands)
    if not isinstance(hands, str | Mapping):
        return _checked_array(hands)
    entries = []
    for entry, weight in _typed(hands) if isinstance(hands, str) else hands.items():
        is_number = isinstance(weight, Real) and not isinstance(weight, bool)
        if not is_number or not 0 <= weight < 1e300:
            raise TichujaxError(f"{quote(entry)} must weigh 0 or more, not {quote(weight)}")
        entries.append((str(entry), float(weight)))
    return _merged(list(dict.fromkeys(entries)))


def _merged(entries: list[tuple[str, float]]) -> np.ndarray:
    """Give each hand the weight of its narrowest entry. Any other that differs must contain it."""
    distinct = {(_hands_of(text).tobytes(), weight): text for text, weight in entries}
    ordered = sorted(distinct, key=lambda entry: entry[0].count(1))
    masks = np.frombuffer(b"".join(mask for mask, _ in ordered), bool).reshape(-1, len(HANDS))
    weights, owners = np.zeros(len(HANDS)), np.full(len(HANDS), -1)
    for number, (mask, (_, weight)) in enumerate(zip(masks, ordered, strict=True)):
        free = mask & (owners < 0)
        weights[free], owners[free] = weight, number
        for other in np.unique(owners[mask & (weights != weight)]):
            if (masks[other] & ~mask).any() or (masks[other] == mask).all():
                first, second = (quote(distinct[ordered[n]]) for n in (other, number))
                raise TichujaxError(
                    f"{first} and {second} give the same hands different weights, and neither is "
                    "the more specific: drop one, or give the shared hands an entry of their own"
                )
    return weights


def _checked_array(hands: object) -> np.ndarray:
    try:
        weights = np.array(hands, float)
    except (TypeError, ValueError, OverflowError):
        weights = np.zeros(0)
    if weights.shape != (len(HANDS),) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise TichujaxError(
            'a range is a text like "22+,ATs+", weights like {"AsKd": 0.5}, or 1,326 weights '
            f"of 0 or more, not {quote(hands)}"
        )
    return weights


def _typed(text: str) -> Iterator[tuple[str, float]]:
    if len(text) > _LONGEST:
        raise TichujaxError(f"a typed range may take {_LONGEST:,} characters")
    if comma := _DECIMAL_COMMA.search(text):
        raise TichujaxError(
            f"{quote(comma[0])} has a decimal comma: write a point, or a space before the next hand"
        )
    closed = re.sub(r" ?([:-]) ?| ([+%])", r"\1\2", " ".join(text.replace("–", "-").split()))
    for word in re.findall(r"[^ ,;]+", closed):
        entry, colon, share = word.partition(":")
        try:
            weight = float(share.removesuffix("%")) / (100 if "%" in share else 1) if colon else 1
        except ValueError:
            weight = math.nan
        if not 0 <= weight <= 1:
            raise TichujaxError(f"the weight in {quote(word)} must be from 0 to 1, or 0% to 100%")
        yield entry, weight


def _hands_of(entry: str) -> np.ndarray:
    """Return a mask of the hands that an entry names."""
    word = entry.strip().lower().replace("10", "t").translate(_SYMBOLS)
    if word in ("any", "random"):
        return np.ones(len(HANDS), bool)
    if match := _KINDS.fullmatch(word):
        return _run_of(entry, *match.groups())
    if match := _EXACT_RUN.fullmatch(word):
        return _exact_run(entry, *match.groups(""))
    try:
        first, second = parse_cards(word)
    except ValueError:
        raise TichujaxError(
            f"{quote(entry)} names no hands: write them like QQ, AKs, AKo, ATs+, 55-99 or AsKd"
        ) from None
    check_distinct((first, second))
    return np.asarray(np.arange(len(HANDS)) == hand_index(first, second))


def _exact_run(entry: str, *parts: str) -> np.ndarray:
    """Return the mask of a run such as JdJc+ or KhQh-9h8h, in which the suits stay the same."""
    (a, _, b, _), plus, last = parts[:4], parts[4], parts[5:]
    ends = [parse_cards("".join(end)) for end in (parts[:4], last) if end[0]]
    for end in ends:
        check_distinct(end)
    (high, low), *others = ((max(end) % 4, min(end) % 4) for end in ends)
    if others not in ([], [(high, low)]):
        raise TichujaxError(f"{quote(entry)} must have the same suits at both ends")
    run = _run_of(entry, a, b, "", plus, last[0], last[2], "")
    return np.asarray(run & (high == _HIGH_SUIT) & (low == _LOW_SUIT))


def _run_of(
    entry: str, a: str, b: str, suits: str, plus: str, c: str, d: str, same: str
) -> np.ndarray:
    """Return the mask of a run of pairs, of kickers, or of two cards with a fixed gap."""
    high, low = _ranks(a, b)
    if high == low and suits:
        raise TichujaxError(f"{quote(entry)} is a pair, which takes no s or o")
    if plus and high - low <= 1:  # no kicker can rise alone
        last_high, last_low = _ACE, _ACE - (high - low)
    elif plus:
        last_high, last_low = high, high - 1
    else:
        last_high, last_low = _ranks(c, d) if c else (high, low)
    if high - low == last_high - last_low:
        along = high - low == HIGH - LOW
    elif high == last_high and high not in (low, last_low):
        along = high == HIGH
    else:
        along = None
    if along is None or same not in (None, suits):
        raise TichujaxError(f"{quote(entry)} is no run like 55-99, A2s-A5s or 65s-T9s")
    between = (min(low, last_low) <= LOW) & (max(low, last_low) >= LOW)
    return np.asarray(along & between & {"s": SUITED, "o": ~SUITED, "": True}[suits])


def _ranks(*letters: str) -> list[int]:
    return sorted((RANKS.index(letter.upper()) for letter in letters), reverse=True)
