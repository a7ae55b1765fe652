"""What each legal action would do to the mover's hand, and how likely it is to keep the lead."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.games.bits import count, keep_lowest
from tichujax.games.doudizhu import cards
from tichujax.games.doudizhu.cards import ACE, NUM_RANKS, TWO
from tichujax.games.doudizhu.features import moves, plans
from tichujax.games.doudizhu.features.moves import NUM_KINDS, Move
from tichujax.games.doudizhu.features.plans import LOW
from tichujax.games.doudizhu.state import DouDizhuState, are_partners, is_lead, unseen
from tichujax.games.flags import as_floats, one_hot, pack_flags, small_numbers
from tichujax.games.tricks.seats import from_seat, left_of, pick

_DOUBTS = 2, 2, 3  # how many of the best unseen solos, pairs and trios may well not be a rival's


class Outlook(NamedTuple):
    """What all actions of a decision share. It is kept in int16."""

    hand: list[Array]
    hidden: list[Array]
    beaten: list[Array]  # as from `plans.beaten_by`
    likely_beaten: list[Array]
    let_go: list[Array]  # the solos, pairs and trios that a rival has passed on, or higher
    answers: list[Array]  # the plan's solos, pairs and trios that are high enough to be played
    worth: list[Array]  # as from `_worth`
    rival_sizes: list[Array]  # a peasant has the landlord's twice
    partner_size: Array  # 0 for the landlord


def outlook_of(state: DouDizhuState) -> Outlook:
    seat = state.current_player
    hand, hidden = plans.levels_of(pick(state.hands, seat)), plans.levels_of(unseen(state, seat))
    sizes, let_go = from_seat(cards.size(state.hands), seat), from_seat(state.let_go, seat)
    first = 1 + are_partners(state, seat, left_of(seat, 3))
    second = jnp.where(state.landlord == seat, 2, first)
    rival_sizes = [pick(sizes, first), pick(sizes, second)]
    most, own = jnp.maximum(*rival_sizes), plans.plan(hand)
    beaten = plans.beaten_by(hidden, most)
    likely_beaten = [*plans.beaten_by(_doubted(hidden), most)[:3], jnp.int32(0)]
    passed_on = jnp.minimum(pick(let_go, first), pick(let_go, second))
    high_enough = jnp.where(is_lead(state), -1, ~cards.below(state.top_rank + 1))
    return Outlook(
        hand=hand,
        hidden=hidden,
        beaten=beaten,
        likely_beaten=likely_beaten,
        let_go=[cards.ALL_RANKS & ~cards.below(passed_on[kind]) for kind in range(3)],
        answers=[group & high_enough for group in (own.solos, own.pairs, own.trios)],
        worth=_worth(hand, own, beaten, likely_beaten),
        rival_sizes=rival_sizes,
        partner_size=jnp.where(state.landlord == seat, 0, pick(sizes, 3 - first)),
    )


def _doubted(hidden: list[Array]) -> list[Array]:
    def top(ranks: Array) -> Array:
        return ranks & ~plans.below_top(ranks)

    singles, sets = hidden, hidden[1:3]
    for _ in range(_DOUBTS[0]):
        singles = plans.one_fewer(singles, top(singles[0]))
    for level, doubts in enumerate(_DOUBTS[1:]):
        for _ in range(doubts):
            sets[level] &= ~top(sets[level])
    return [singles[0], *sets]


def _worth(
    hand: list[Array], own: plans.Plan, beaten: list[Array], likely_beaten: list[Array]
) -> list[Array]:
    """A hand in a few numbers. An action is described by how it changes them."""
    return [
        own.plays,
        plans.burdens(own, beaten),
        plans.burdens(own, likely_beaten),
        count(own.solos & LOW),
        count(own.pairs & LOW),
        count(own.trios),
        own.chains,
        plans.bombs(hand),
        plans.among(hand, ~beaten[0]),
        plans.high_cards(hand),
    ]


def action_view(outlook: Array, action: Array) -> Array:
    """float32[n], from the `packed` outlook. The action need not be legal."""
    words, numbers = _action_parts(outlook, moves.row_of(action))
    return as_floats(words, numbers / 4)


def packed(outlook: Outlook) -> Array:
    *lists, partner_size = outlook
    return jnp.stack([x for part in lists for x in part] + [partner_size]).astype(jnp.int16)


def _unpacked(outlook: Array) -> Outlook:
    numbers = (outlook[i].astype(jnp.int32) for i in range(len(outlook)))
    lists = [[next(numbers) for _ in range(size)] for size in (4, 4, 4, 4, 3, 3, 10, 2)]
    return Outlook(*lists, next(numbers))  # type: ignore[arg-type, call-arg]


@kernel
def _action_parts(outlook: Array, row: Array) -> tuple[Array, Array]:
    seen, move = _unpacked(outlook), Move.of(row)
    left = plans.levels_of(cards.without(seen.hand, move.cards))  # type: ignore[arg-type]
    own = plans.plan(left)
    worth = _worth(left, own, seen.beaten, seen.likely_beaten)
    plays, burdens, likely_burdens = worth[:3]

    size, is_play = plans.among(move.cards, -1), move.width > 0
    higher = moves.higher_bodies(seen.hidden, move) * (size <= jnp.maximum(*seen.rival_sizes))
    threats = jnp.where(move.kind == 0, plans.among(seen.hidden, higher), count(higher))
    holds, may_hold = is_play & (threats == 0), is_play & (threats <= 2)
    retakes = moves.higher_bodies(left, move)
    kickers = move.cards[0] & ~cards.span(move.rank, move.length)
    facts = [
        *(plays <= most for most in range(4)),
        holds,
        is_play & (threats <= 1),
        may_hold,
        burdens <= 1,
        likely_burdens <= 1,
        holds & (burdens <= 1),
        may_hold & (likely_burdens <= 1),
        (burdens == 0) & (retakes != 0),
        retakes != 0,
        (retakes & ~moves.of_group(seen.beaten[:3], move)) != 0,
        (retakes & ~moves.of_group(seen.likely_beaten[:3], move)) != 0,
        cards.has(moves.of_group(seen.let_go, move), move.rank),
        cards.has(moves.of_group(seen.answers, move), move.rank),
        ~holds & ((size == seen.rival_sizes[0]) | (size == seen.rival_sizes[1])),
        is_play & (size == seen.partner_size),
        (move.cards[0] & keep_lowest(seen.hand[0])) != 0,
        (kickers & ~LOW) != 0,
        (kickers >> ACE) != 0,
        (kickers != 0) & (((own.solos | own.pairs) & (keep_lowest(kickers) - 1)) != 0),
        (own.solos & seen.beaten[0] & (own.solos - 1)) == 0,  # at most its lowest solo can lose
        (move.cards[0] & left[0]) != 0,
        worth[0] < seen.worth[0],
    ]
    flags = [
        one_hot(move.kind, NUM_KINDS),
        (cards.below(move.rank), NUM_RANKS - 1),
        (own.solos & cards.below(TWO + 1), TWO + 1),
        *((fact, 1) for fact in facts),
    ]
    changes = [after - before for after, before in zip(worth, seen.worth, strict=True)]
    cheaper = count(moves.of_group(seen.answers, move) & cards.below(move.rank))
    numbers = [
        *(4 * change for change in changes[:-1]),
        2 * changes[-1],
        size,
        jnp.minimum(threats, 12) // 2,
        3 * jnp.minimum(cheaper, 3),
        2 * count(retakes),
        is_play * (move.rank - 7),
        jnp.clip(likely_burdens - worth[-2], -2, 4) * 2,
    ]
    return pack_flags(flags), small_numbers(numbers)
