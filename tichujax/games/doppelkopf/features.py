"""This module computes Doppelkopf's observation and the inputs of its networks.

Seats are counted from the observer, to its left. Saved weights depend on every number here, so a
change needs a new `Doppelkopf.version`.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.kernel import kernel
from tichujax.compute.ops import lookup
from tichujax.core.actions import ActionStructure
from tichujax.games import bits
from tichujax.games.base import Field
from tichujax.games.bits import Cards, Ints
from tichujax.games.doppelkopf import cards, rules
from tichujax.games.doppelkopf.cards import CALL, DECK, DECLARE, NUM_ACTIONS, TRUMP, Contract
from tichujax.games.doppelkopf.rules import KONTRA, NO_SIDE, RE, SEATS, DoppelkopfState, Phase
from tichujax.games.flags import Features, as_floats, as_vector, joined, one_hot, pack_flags
from tichujax.games.seats import from_seat, pick
from tichujax.games.tricks import views
from tichujax.games.tricks.cards import NO_CARD, NO_SUIT, is_best
from tichujax.games.tricks.state import is_void, own_hand, unseen, yet_to_play

# The observation


def observation_fields(players: int) -> dict[str, Field]:
    """Return the fields. The suits are ♦ ♥ ♠ ♣ and trump, and the sides are Re and then Kontra.

    A pile has a row for the cards that it holds, and one for those that it holds twice.
    """
    return views.table_fields(players, DECK, (2, cards.NUM_CARDS)) | {
        "declarer": Field((4,)),  # whose solo or wedding it is
        "bride": Field((4,)),  # who has declared a wedding, even if a solo overrode it
        "simple": Field(()),  # whether the game is `doppelkopf_simple`
        "phase": Field((len(Phase),)),
        "contract": Field((len(Contract),)),  # in the order of the actions
        "re": Field((4,)),  # the seats that the observer can place with Re, as in `known_sides`
        "kontra": Field((4,)),  # likewise for Kontra
        "called": Field((4,)),  # who has called
        "late": Field((2,)),  # which side has answered late
        "calls": Field((2,), 0, 5),  # by side: 0 for none, 1 for Re or Kontra, up to 5 for schwarz
        "delay": Field((), 0, 2),  # by how many cards a wedding has lowered the limits for calls
        "tricks": Field((4,), 0, 12),  # how many each seat has taken
        "points": Field((4, 2), 0, (24, 9)),  # each seat's card points, as tens and units
        "trick_points": Field((), 0, 33),  # the card points in the open trick: at most three Aces
        "extras": Field((4,), 0, 7),  # up to six tricks of 40 or more, and a last won with a J♣
        "foxes": Field((4, 4), 0, 2),  # the A♦ that have been taken, by taker and owner
    }


def observe(state: DoppelkopfState, seat: Array) -> Array:
    return views.as_observation(*_observation_parts(state, seat), observation_fields(4))


@kernel
def _observation_parts(state: DoppelkopfState, seat: Array) -> tuple[Array, Array]:
    by_seat = (*rules.known_sides(state, seat), state.called != NO_SIDE)
    flags = [
        *views.table_flags(state, seat, DECK),
        *views.seat_flags(state, seat, state.declarer, state.bride),
        (state.simple, 1),
        one_hot(state.phase, len(Phase)),
        one_hot(state.contract, len(Contract)),
        *(flag for flags in by_seat for flag in views.each(from_seat(flags, seat))),
        *views.each(state.late),
    ]
    points, foxes = from_seat(state.points, seat), from_seat(state.foxes, seat)
    numbers = [
        state.calls,
        state.delay,
        from_seat(state.tricks, seat),
        jnp.stack([points // 10, points % 10], -1),
        state.trick_points,
        from_seat(state.extras, seat),
        *(from_seat(foxes[taker], seat) for taker in range(4)),
    ]
    return pack_flags(flags), joined(numbers, jnp.int8)


# The inputs of the default network

_FIRST_SOLO = DECLARE + Contract.QUEENS
_SUITS = np.arange(DECK.num_suits)
_BY_RANK = [cards.of_rank(rank) for rank in (cards.JACK, cards.QUEEN, cards.ACE)]
_NOTABLE = np.array([cards.as_kinds(some) for some in (*_BY_RANK, [cards.HEART_TEN])])


def structure() -> ActionStructure:
    """Return the actions' structure. The calls Re and Kontra are wagers on winning the deal."""
    actions = np.arange(NUM_ACTIONS)
    is_card = actions < cards.NUM_CARDS
    traits = [is_card, *(is_card & (actions % 6 == rank) for rank in range(6))]
    is_solo = (actions > DECLARE + Contract.WEDDING) & (actions < CALL)
    is_raise = actions > CALL + KONTRA
    shared = np.stack([*traits, is_solo, is_raise], 1).astype(np.float32)
    wagers = CALL + RE, CALL + KONTRA
    gambles = DECLARE + Contract.WEDDING, *actions[is_solo | is_raise].tolist()
    return ActionStructure(actions, np.zeros_like(actions), shared, wagers, gambles)


@as_vector
def policy_view(state: DoppelkopfState) -> Features:
    seat = state.current_player
    hand, hidden = own_hand(state), unseen(state, seat, DECK)
    flags, numbers = _public(state, *rules.friends_and_foes(state))
    flags += [*DECK.flags(hand), *DECK.flags(hidden)]
    flags += views.each(from_seat(state.voids, seat)[1:], DECK.num_suits)
    numbers += [*_summary(hand, state), _suit_sizes(hidden, state) / 6]
    return flags, numbers


@as_vector
def critic_view(state: DoppelkopfState) -> Features:
    seat, re = state.current_player, rules.is_re(state)
    hands, friends = from_seat(state.hands, seat), re == pick(re, seat)
    flags, numbers = _public(state, friends, ~friends)
    flags += views.each(hands[:, 0], cards.NUM_CARDS)
    by_seat = [jnp.concatenate(_summary(hands[other], state)) for other in range(4)]
    signs = jnp.where(from_seat(friends, seat), 0.5, -0.5)
    numbers += [*by_seat, sum(signs[other] * by_seat[other] for other in range(4))]
    return flags, numbers


def _public(state: DoppelkopfState, friends: Array, foes: Array) -> Features:
    """Return the features besides the hands. The critic gives true sides, the policy known ones."""
    seat, side, later = state.current_player, rules.own_side(state), yet_to_play(state)
    holds = state.winner == SEATS
    flags = [
        (state.phase == Phase.CONTRACT, 1),
        one_hot(state.contract, len(Contract)),
        (rules.seeks_partner(state), 1),
        (side == RE, 1),
        *((bits.below(pick(state.calls, own)), 5) for own in (side, 1 - side)),
        *views.seat_flags(state, seat, state.declarer, state.leader, state.winner),
        *(flag for who in (friends, foes) for flag in views.each(from_seat(who, seat)[1:])),
        *(((who & some).any(), 1) for who in (friends, foes) for some in (holds, later)),
        ((later & ~friends & is_void(state.voids, state.led)).any(), 1),
        one_hot(state.led, DECK.num_suits),
        one_hot(state.top, cards.NUM_CARDS),
        ((state.trick == cards.FOX).any(), 1),
        (bits.size(own_hand(state)) <= 2, 1),
    ]
    signs = friends.astype(jnp.int32) - foes
    numbers: list[ArrayLike] = [
        bits.size(own_hand(state)) / 6,
        state.trick_points / 10,
        (holds * signs).sum() * state.trick_points / 10,
        from_seat(state.points, seat) / 40,
        *((state.points * who).sum() / 60 for who in (friends, foes)),
        (state.points * signs).sum() / 40,
        (signs * (state.extras + (state.foxes * (signs[:, None] != signs)).sum(1))).sum(),
    ]
    return flags, numbers


def _suit_sizes(pile: Cards, state: DoppelkopfState) -> Array:
    return cards.how_many(pile, cards.of_suit(_SUITS, state.contract))


def _summary(hand: Cards, state: DoppelkopfState) -> list[Array]:
    held = _suit_sizes(hand, state)
    return [held / 3, held[:TRUMP] == 0, cards.how_many(hand, _NOTABLE) / 2]


def move_view(state: DoppelkopfState) -> list[Array]:
    """Return features of each action: how a card would fare in this trick, or how a solo fits."""
    contract, hand = state.contract, own_hand(state)
    hidden, legal, foe_voids, is_unopposed = _move_basics(state)
    suit, strength, beaten_by = (lookup(table, contract) for table in cards.ranking()[1:])
    of_its_suit, is_trump = cards.of_suit(suit, contract), suit == TRUMP
    legal = bits.has(legal, cards.CARDS)
    takes = bits.has(cards.taking(state.top, contract), cards.CARDS)
    higher = cards.how_many(hidden, beaten_by & of_its_suit)

    led = jnp.where(state.led == NO_SUIT, suit, state.led)
    still_out = cards.how_many(hidden, cards.of_suit(led, contract))
    ruffed = (led != TRUMP) & (is_void(foe_voids, led) | (still_out < yet_to_play(state).sum()))
    runs_through = (led != TRUMP) & ~ruffed & (is_trump | (higher == 0))
    safe = takes & (is_unopposed | runs_through | is_trump & (higher == 0))
    worth = (cards.POINTS + 2) // 4
    level = is_trump * (4 - jnp.minimum((higher + 2) // 3, 4))

    of_cards = [
        takes,
        safe,
        worth * safe,
        worth * (takes & ~safe),
        worth * ~takes,
        level * takes,
        level * ~takes,
        is_best(legal & takes, -strength),
        is_best(legal & safe, -strength),
        is_trump,
        higher == 0,
        ruffed & ~is_trump,
        ~is_trump * jnp.minimum(cards.how_many(hand, of_its_suit), 3),
    ]
    trumps = cards.ranking().trumps
    edge = cards.how_many(hand, trumps) - bits.count(jnp.asarray(trumps))  # held, beyond half
    of_solos = [edge, cards.how_many(hand, _NOTABLE[2] & ~trumps) - 2]
    return [
        *(views.for_actions(feature, 0, NUM_ACTIONS) for feature in of_cards),
        *(views.for_actions(x[Contract.QUEENS :], _FIRST_SOLO, NUM_ACTIONS) for x in of_solos),
    ]


@kernel
def _move_basics(state: DoppelkopfState) -> tuple[Array, ...]:
    """Return the unseen and playable cards, later opponents' voids, and whether none is to play."""
    rivals = yet_to_play(state) & ~rules.friends_and_foes(state)[0]
    voids = bits.union(jnp.where(rivals & ~is_void(state.voids, TRUMP), state.voids, 0))
    return unseen(state, state.current_player, DECK), rules.playable(state), voids, ~rivals.any()


# Ranked suits sort the cards by suit and by strength, so that all contracts look alike. They are a
# uint32[..., 5]: for ♦ ♥ ♠ ♣ and trump, a bit for each kind of card, the weakest lowest.

_ALWAYS_HIGH = *cards.of_rank(cards.JACK), *cards.of_rank(cards.QUEEN), cards.HEART_TEN
_NOT_H10 = ~cards.as_kinds([cards.HEART_TEN])
# These are the trumps from low to high. At each of the first four levels,
# only one suit's card can be a trump.
_LOW_RANKS = cards.NINE, cards.KING, cards.TEN, cards.ACE
_TRUMP_LEVELS = [cards.as_kinds(cards.of_rank(rank)) & _NOT_H10 for rank in _LOW_RANKS]
_TRUMP_LEVELS += [cards.as_kinds([card]) for card in _ALWAYS_HIGH]

_NUM_TRUMP_LEVELS = len(_TRUMP_LEVELS)
_HIGH_POINTS = cards.as_kinds(cards.of_rank(cards.TEN) + cards.of_rank(cards.ACE)) & _NOT_H10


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


# The further inputs of the tactical policy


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
    by_action = [views.for_actions(x, 0, NUM_ACTIONS) for x in of_cards]
    by_action += [views.for_actions(x, _FIRST_SOLO, NUM_ACTIONS) for x in of_solos]
    return counts / np.float32(3), by_action


@kernel
def _tactics_parts(state: DoppelkopfState) -> tuple[Array, list[Array], Cards, Array, Array]:
    seat, contract = state.current_player, state.contract
    hand, hidden, trumps = own_hand(state), unseen(state, seat, DECK), cards.trumps(contract)
    played = from_seat(state.played, seat)[1:]
    counts = [
        unbeaten(ranked_suits(hand, trumps), ranked_suits(hidden[0], trumps)),
        *(cards.how_many(pile, trumps & cards.HIGH_TRUMPS)[None] for pile in (hand, hidden)),
        *(cards.how_many(pile, ~trumps & _HIGH_POINTS)[None] for pile in (hand, hidden)),
        *(cards.how_many(played, kinds) for kinds in (trumps, cards.HIGH_TRUMPS, _HIGH_POINTS)),
    ]
    helpers = yet_to_play(state) & rules.friends_and_foes(state)[0] & ~is_void(state.voids, TRUMP)
    voids = bits.union(jnp.where(helpers, state.voids, 0))
    small = jnp.concatenate(counts).astype(jnp.int8), _of_solos(hand, hidden)
    return *small, hidden, rules.playable(state), voids


def _of_solos(hand: Cards, hidden: Cards) -> list[Array]:
    """Return each solo's likely losers, its plain suits without a stopper, and its voids."""
    rows = []
    for trumps in cards.ranking().trumps[Contract.QUEENS :]:
        own, others = ranked_suits(hand, trumps), ranked_suits(hidden[0], trumps)
        held, sure = lengths(own)[:TRUMP], unbeaten(own, others)[:TRUMP]
        losers = jnp.where(sure >= 3, 0, held - sure)  # three rounds draw the rest of a suit
        rows.append([losers.sum() - 3, ((sure == 0) & (held > 0)).sum() - 1, (held == 0).sum()])
    return [jnp.stack(column).astype(jnp.int8) for column in zip(*rows, strict=True)]


# The inputs of the tactical network's critic

_MARKS = np.array([90, 120, 150, 180])
_SCALE = np.float32(0.4)  # brings the counts to about unit size
_DEPTHS = 1, 3, 5  # a hand's trumps are counted among this many of the best kinds that are left


def seat_views(state: DoppelkopfState) -> tuple[Array, Array]:
    """Return the critic's features of the table, as Re less Kontra, and those of each seat."""
    table, margins, seats = _seat_parts(state)
    return jnp.concatenate([as_floats(*table), _SCALE * margins]), _SCALE * seats


@kernel
def _seat_parts(state: DoppelkopfState) -> tuple[tuple[Array, Array], Array, Array]:
    """Return the table's features, Re's margin in each of the seats' counts, and those counts."""
    re, trumps = rules.is_re(state), cards.trumps(state.contract)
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
        *((flag, 1) for flag in (rules.seeks_partner(state), re.sum() == 1, state.simple)),
        *((bits.below(state.calls[side]), 3) for side in (RE, KONTRA)),
        one_hot(state.led, DECK.num_suits),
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
    return (pack_flags(flags), joined(numbers, jnp.float32)), margins.astype(jnp.int8), seats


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
