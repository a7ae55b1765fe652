"""This module computes the further inputs of the tactical networks and of their critic.

Cards are sorted by suit and by strength, so that all contracts look alike. *Ranked suits* are a
uint32[..., 5]: for ♦ ♥ ♠ ♣ and trump, a bit for each kind of card, the weakest lowest. Saved
weights depend on every number here, so a change needs a new `Doppelkopf.version`.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.compute.ops import lookup
from tichujax.games import bits
from tichujax.games.bits import Cards, Ints
from tichujax.games.doppelkopf import cards, rules
from tichujax.games.doppelkopf import state as states
from tichujax.games.doppelkopf.cards import HEART_TEN, TRUMP, Contract, as_kinds, of_rank
from tichujax.games.doppelkopf.state import KONTRA, RE, SEATS, DoppelkopfState, Phase
from tichujax.games.flags import as_floats, one_hot
from tichujax.games.seats import from_seat
from tichujax.games.tricks import views
from tichujax.games.tricks.cards import NO_CARD, NO_SUIT, is_best
from tichujax.games.tricks.state import is_void, own_hand, unseen, yet_to_play

_ALWAYS_HIGH = *of_rank(cards.JACK), *of_rank(cards.QUEEN), HEART_TEN
# These are the trumps from low to high. At each of the first four levels,
# only one suit's card can be a trump.
_LOW_RANKS = cards.NINE, cards.KING, cards.TEN, cards.ACE
_TRUMP_LEVELS = [as_kinds(set(of_rank(rank)) - {HEART_TEN}) for rank in _LOW_RANKS]
_TRUMP_LEVELS += [as_kinds([card]) for card in _ALWAYS_HIGH]

_NUM_TRUMP_LEVELS = len(_TRUMP_LEVELS)
_HIGH_POINTS = as_kinds({*of_rank(cards.TEN), *of_rank(cards.ACE)} - {HEART_TEN})


def ranked_suits(kinds: Array, trumps: Ints) -> Array:
    plain = [((kinds & ~trumps) >> (6 * suit)) & bits.low_bits(6) for suit in range(4)]
    held = [(kinds & trumps & level) != 0 for level in _TRUMP_LEVELS]
    levels = [flag.astype(np.uint32) << i for i, flag in enumerate(held)]
    return jnp.stack([*plain, sum(levels)], -1)


def up_to_best(ranks: Array) -> Array:
    """Set all bits up to the highest that is set."""
    for shift in (1, 2, 4, 8):
        ranks |= ranks >> shift
    return ranks


def lengths(pile: Array) -> Array:
    """Count the cards of each suit, from the ranked suits [..., 2, 5] of a pile's two words."""
    return bits.count(pile).sum(-2)


def unbeaten(pile: Array, rivals: Array) -> Array:
    """Count the cards of each suit that, when led, none of the `rivals` of that suit can take."""
    return lengths(pile & ~(up_to_best(rivals) >> 1)[..., None, :])


# The policy's inputs

_SOLOS = [contract for contract in Contract if contract >= Contract.QUEENS]


def tactics(state: DoppelkopfState) -> tuple[Array, list[Array]]:
    """Return features of the mover's strength, and further features of each card and each solo."""
    counts, of_solos, hidden, legal, friend_voids = _tactics_parts(state)
    suit, strength = (lookup(table, state.contract) for table in cards.ranking()[1:3])
    legal, is_plain = bits.has(legal, cards.CARDS), suit != TRUMP
    still_out = cards.how_many(hidden, cards.of_suit(suit, state.contract))
    of_cards = [
        is_plain & is_void(friend_voids, suit),
        is_plain * jnp.minimum(still_out, 6) // 2,
        bits.has(own_hand(state)[1], cards.CARDS),
        is_best(legal & ~is_plain, strength),
        is_best(legal & ~is_plain & (cards.POINTS < 10), -strength),
    ]
    by_action = [views.for_actions(x, 0, cards.NUM_ACTIONS) for x in of_cards]
    by_action += [
        views.for_actions(x, cards.DECLARE + _SOLOS[0], cards.NUM_ACTIONS) for x in of_solos
    ]
    return counts / np.float32(3), by_action


@kernel
def _tactics_parts(state: DoppelkopfState) -> tuple[Array, list[Array], Cards, Array, Array]:
    seat, contract = state.current_player, state.contract
    hand, hidden, trumps = own_hand(state), unseen(state, seat, cards.DECK), cards.trumps(contract)
    played = from_seat(state.played, seat)[1:]
    counts = [
        unbeaten(ranked_suits(hand, trumps), ranked_suits(hidden[0], trumps)),
        *(cards.how_many(pile, trumps & cards.HIGH_TRUMPS)[None] for pile in (hand, hidden)),
        *(cards.how_many(pile, ~trumps & _HIGH_POINTS)[None] for pile in (hand, hidden)),
        *(cards.how_many(played, kinds) for kinds in (trumps, cards.HIGH_TRUMPS, _HIGH_POINTS)),
    ]
    helpers = yet_to_play(state) & states.friends_and_foes(state)[0] & ~is_void(state.voids, TRUMP)
    voids = bits.union(jnp.where(helpers, state.voids, 0))
    small = jnp.concatenate(counts).astype(jnp.int8), _of_solos(hand, hidden)
    return *small, hidden, rules.playable(state), voids


def _of_solos(hand: Cards, hidden: Cards) -> list[Array]:
    """Return each solo's likely losers, its plain suits without a stopper, and its voids."""
    rows = []
    for trumps in cards.ranking().trumps[_SOLOS]:
        own, others = ranked_suits(hand, trumps), ranked_suits(hidden[0], trumps)
        held, sure = lengths(own)[:TRUMP], unbeaten(own, others)[:TRUMP]
        losers = jnp.where(sure >= 3, 0, held - sure)  # three rounds draw the rest of a suit
        rows.append([losers.sum() - 3, ((sure == 0) & (held > 0)).sum() - 1, (held == 0).sum()])
    return [jnp.stack(column).astype(jnp.int8) for column in zip(*rows, strict=True)]


# The critic's inputs

_MARKS = np.array([90, 120, 150, 180])
_SCALE = np.float32(0.4)  # brings the counts to about unit size
_DEPTHS = 1, 3, 5  # a hand's trumps are counted among this many of the best kinds that are left


def seat_views(state: DoppelkopfState) -> tuple[Array, Array]:
    """Return the critic's features of the table, as Re less Kontra, and those of each seat."""
    table, margins, seats = _seat_parts(state)
    return jnp.concatenate([as_floats(*table), _SCALE * margins]), _SCALE * seats


@kernel
def _seat_parts(state: DoppelkopfState) -> tuple[views.Packed, Array, Array]:
    """Return the table's features, Re's margin in each of the seats' counts, and those counts."""
    re, trumps = states.is_re(state), cards.trumps(state.contract)
    hands, signs = ranked_suits(state.hands, trumps), jnp.where(re, 1, -1)
    powers = _trick_powers(state, hands[:, 0], trumps)
    holds = state.winner == SEATS
    taken = [(state.points * side).sum() for side in (re, ~re)]
    lead, left = taken[RE] - taken[KONTRA], 240 - taken[RE] - taken[KONTRA]
    favoured = jnp.sign((powers * re).max() - (powers * ~re).max())  # who can take this trick

    by_seat = [
        *_strength(hands, re),
        cards.how_many(state.hands, trumps & _HIGH_POINTS)[:, None],
        cards.how_many(state.hands, ~trumps & _HIGH_POINTS)[:, None],
        2 * jnp.stack([holds, state.trick == NO_CARD, powers > (powers * holds).max()], 1),
    ]
    seats = jnp.concatenate(by_seat, 1, dtype=jnp.int32)
    levels = ((hands[..., TRUMP, None] >> np.arange(_NUM_TRUMP_LEVELS, dtype=np.uint32)) & 1).sum(1)
    margins = (signs[:, None] * jnp.concatenate([seats, levels], 1, dtype=jnp.int32)).sum(0)
    flags = [
        (state.phase == Phase.CONTRACT, 1),
        one_hot(state.contract, len(Contract)),
        *((flag, 1) for flag in (states.seeks_partner(state), re.sum() == 1, state.simple)),
        *((bits.below(state.calls[side]), 3) for side in (RE, KONTRA)),
        one_hot(state.led, cards.DECK.num_suits),
        *views.each(taken[RE] > _MARKS),
        *views.each(taken[KONTRA] >= _MARKS),
    ]
    numbers = [
        *(points / 60 for points in (*taken, lead)),
        jnp.clip(lead / (left + 10), -2, 2),
        bits.size(state.hands).sum() / 24,
        state.calls / 3,
        (signs * (state.extras + (state.foxes * (re[:, None] != re)).sum(1))).sum(),
        (signs * (state.current_player == SEATS)).sum(),
        favoured,
        *(side * state.trick_points / 15 for side in (1, favoured, (signs * holds).sum())),
    ]
    seats = from_seat(seats, state.current_player).astype(jnp.int8)
    return views.packed(flags, numbers, jnp.float32), margins.astype(jnp.int8), seats


def _strength(hands: Array, re: Array) -> list[Array]:
    """Return each hand's suit lengths, sure tricks, ruffs and top trumps, each as [seats, n]."""

    def of_foes(words: Array) -> Array:
        by_side = [bits.union(jnp.where(side[:, None], words, 0)) for side in (re, ~re)]
        return jnp.where(re[:, None], by_side[KONTRA], by_side[RE])

    held, sure = lengths(hands), unbeaten(hands, of_foes(hands[:, 0]))
    has_trumps = held[:, TRUMP:] > 0
    ruffed_in = of_foes(jnp.where(has_trumps, bits.bit(held[:, :TRUMP]), 0))  # a bit for each round
    until_ruffed = bits.position_of(bits.keep_lowest(ruffed_in))  # 32 if no foe has trumps
    cashed = jnp.minimum(sure[:, :TRUMP], until_ruffed)

    below = rest = bits.union(hands[:, 0, TRUMP])
    best = []
    for depth in range(1, _DEPTHS[-1] + 1):
        below = up_to_best(below & rest) >> 1
        if depth in _DEPTHS:
            best.append(bits.count(hands[..., TRUMP] & ~below).sum(1))
    ruffs = has_trumps & (held[:, :TRUMP] == 0)
    return [held, sure, 2 * cashed, 2 * ruffs, jnp.stack(best, 1)]


def _trick_powers(state: DoppelkopfState, hands: Array, trumps: Array) -> Array:
    """Rank the seats by the best card that each can play to this trick, or that holds it now.

    A seat gets 0 if it can neither follow nor trump, or if it has already lost the trick.
    """
    top = ranked_suits(bits.bit(state.top), trumps)
    holds = state.winner == SEATS
    has = jnp.where(holds[:, None], top, jnp.where(state.trick[:, None] == NO_CARD, hands, 0))
    plain = (has[:, :TRUMP] * (state.led == np.arange(TRUMP))).sum(1)
    best = jnp.where(plain > 0, up_to_best(plain), up_to_best(has[:, TRUMP]) << 6)
    return jnp.where(state.led == NO_SUIT, 0, 2 * best.astype(jnp.int32) + holds)
