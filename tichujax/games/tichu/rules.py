"""These rules say what a legal action does. All handlers run, and `select` keeps the right one."""

from functools import reduce
from operator import or_

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.ops import select
from tichujax.games.tichu import cards, scoring
from tichujax.games.tichu.actions import PASS, Facts, Kind, is_bomb, rank_to_beat
from tichujax.games.tichu.cards import DOG, DRAGON, MAHJONG, Cards
from tichujax.games.tichu.legal import bombers
from tichujax.games.tichu.state import (
    NOBODY,
    Phase,
    TichuState,
    are_opponents,
    cards_for,
    exchange_is_over,
    of_seat,
    only,
    seats_where,
    still_in,
)


def apply(state: TichuState, action: Facts, chosen: Cards, late_bombs: bool) -> TichuState:
    """Return the state after the current player's `action`, made with the `chosen` cards.

    One action can set off a chain: a play goes out, closes the trick and ends the round. So each
    stage reads what the ones before it have left, while `seat` and `phase` are the action's own.
    """
    seat, phase = state.mover, state.phase
    kind, rank = action.kind, action.rank
    plays = kind <= Kind.SUIT_BOMB
    passes = (kind == Kind.PASS) & (phase == Phase.FOLLOW)
    declines = (kind == Kind.PASS) & (phase == Phase.BOMB)
    calls = (kind == Kind.TICHU) | (kind == Kind.GRAND_TICHU)
    names_wish, gives_dragon = kind == Kind.WISH, kind == Kind.DRAGON_GIFT

    # 1. The cards leave the hand first: what is left tells who is out.
    state = state.replace(hands=state.hands & ~cards_for(state, seat, chosen))

    # 2. What a move shows depends on the table and the wish that it faced, which a play replaces.
    state = select(plays | passes, _note_wish(state, action, chosen), state)

    # 3. The action itself. At most one of these applies, so they could come in any order.
    state = select(calls, _call(state, kind), state)
    state = select(kind == Kind.GIVE, _give(state, chosen), state)
    state = select(plays, _play(state, action, chosen), state)
    state = select(passes, _pass(state), state)
    state = select(names_wish, state.replace(wish=rank, wished=rank), state)

    # 4. The Mah Jong's wish is named before anyone may follow or bomb, so its play waits here.
    over = scoring.round_is_over(state)
    wishes = plays & cards.holds(chosen, MAHJONG) & ~over
    acted = (plays | passes | names_wish) & ~wishes
    state = select(wishes, state.replace(phase=Phase.WISH), state)

    # 5. The trick goes on. The turn comes before the bombers, since the seat that gets it is not
    # asked. The trick is taken last, when no bomber is left who could still win it.
    state = select(acted, _pass_turn(state, over), state)
    if late_bombs:
        state = select(acted & ~over, _find_bombers(state), state)
        state = select(declines, state.replace(asking=state.asking & ~only(seat)), state)
    state = select(acted | declines, ask_next(state), state)
    state = select(gives_dragon, _take_trick(state, state.seat_after(seat, rank)), state)

    # 6. Before the first trick, a phase ends once its last call or gift is in the state.
    state = select(phase == Phase.GRAND_TICHU, _after_grand_tichu(state), state)
    state = select((phase == Phase.EXCHANGE) & exchange_is_over(state), start_play(state), state)

    # 7. The score waits for an empty table: the last trick counts, and may owe a Dragon's gift.
    return _score(state, over & (state.table == PASS))


# Before the first trick


def _call(state: TichuState, kind: Array) -> TichuState:
    stake = jnp.where(kind == Kind.GRAND_TICHU, 2, 1)
    return state.replace(calls=jnp.where(state.mover == state.seats, stake, state.calls))


def _after_grand_tichu(state: TichuState) -> TichuState:
    seat, callers = state.mover, state.grand_callers
    following = state.seat_after(seat, callers.step)
    state = state.asking_seat(following, turn=following)
    return select(seat == callers[-1], _pick_up(state).replace(phase=Phase.EXCHANGE), state)


def _pick_up(state: TichuState) -> TichuState:
    return state.replace(
        hands=state.hands | state.face_down, face_down=jnp.zeros_like(state.face_down)
    )


def _give(state: TichuState, card: Cards) -> TichuState:
    """Lay down a gift. A seat gives to its `receivers` in order, and then the next seat does."""
    seat = state.mover
    seats_on = state.giving_to(seat)
    slot = (seat == state.seats)[:, None] & (seats_on == state.seats[1:])
    following = state.seat_after(seat, seats_on == state.receivers[-1])
    return state.asking_seat(
        following,
        turn=following,
        gifts=jnp.where(slot, cards.id_of(card), state.gifts),
        face_down=state.face_down | cards_for(state, state.seat_after(seat, seats_on), card),
    )


def start_play(state: TichuState) -> TichuState:
    """Let everyone pick up their gifts, and give the lead to the holder of the Mah Jong."""
    state = _pick_up(state)
    leader = state.first_from(jnp.int32(0), seats_where(cards.holds(state.hands, MAHJONG)))
    return state.asking_seat(leader, phase=Phase.LEAD, turn=leader, mahjong_led=True)


# Playing and passing


def _play(state: TichuState, action: Facts, chosen: Cards) -> TichuState:
    seat, rank = state.mover, action.rank
    goes_first = (state.first_out == NOBODY) & of_seat(cards.is_empty(state.hands), seat)
    return state.replace(
        played=state.played | cards_for(state, seat, chosen),
        table=action.id,
        table_kind=action.kind,
        table_cards=chosen,
        table_rank=rank_to_beat(rank, state.table_rank),
        table_owner=seat,
        trick_points=state.trick_points + cards.points(chosen),
        wish=jnp.where(cards.copies(chosen, state.wish) > 0, 0, state.wish),
        first_out=jnp.where(goes_first, seat, state.first_out),
    )


def _pass(state: TichuState) -> TichuState:
    """Record the lowest opposing play of each kind on which the seat has passed."""
    seat, known = state.mover, state.passed_on
    opposing = are_opponents(seat, state.table_owner)
    slot = (seat == state.seats)[:, None] & (state.table_kind == np.arange(known.shape[1]))
    lower = (known == 0) | (state.table_rank < known)
    return state.replace(passed_on=jnp.where(slot & opposing & lower, state.table_rank, known))


def _note_wish(state: TichuState, action: Facts, chosen: Cards) -> TichuState:
    """Lower the bound on the mover's cards of the wished rank, by what its move has shown.

    A seat that can grant the wish must do so. If it does not, it holds too few cards of that rank
    to beat the table.
    """
    spent = cards.copies(chosen, state.wished)
    kind, higher = state.table_kind, state.wish > state.table_rank
    bombable = (kind < Kind.FOUR_BOMB) | ((kind == Kind.FOUR_BOMB) & higher)
    limit = jnp.where(bombable, 3, 4)
    limit = jnp.where((kind <= Kind.TRIO) & higher, cards.size(state.table_cards) - 1, limit)
    limit = jnp.where(state.phase == Phase.LEAD, 0, jnp.where(is_bomb(action.kind), 4, limit))
    limit = jnp.where((state.binding_wish == 0) | (spent > 0), 4, limit)
    at_most = jnp.minimum(state.wished_at_most - spent * (state.wished > 0), limit)
    return state.replace(
        wished_at_most=jnp.where(state.mover == state.seats, at_most, state.wished_at_most)
    )


# From one decision to the next


def _pass_turn(state: TichuState, over: Array) -> TichuState:
    """Give the turn to the next seat with cards, or back to the table's owner."""
    seat, owner = state.mover, state.table_owner
    following = state.first_from(seat + 1, still_in(state) | only(owner))
    closed = over | (state.table_rank == DOG)
    return state.replace(turn=jnp.where(closed, owner, following), last_actor=seat, asking=0)


def _find_bombers(state: TichuState) -> TichuState:
    """List the seats to ask for a bomb. The next to move is left out, as it can bomb then."""
    skipped = jnp.where(state.turn == state.table_owner, 0, only(state.turn))
    return state.replace(asking=jnp.where(state.table_rank == DOG, 0, bombers(state) & ~skipped))


def ask_next(state: TichuState) -> TichuState:
    """Ask the next seat that could bomb, or let play go on if there is none left."""
    asked = state.first_from(state.last_actor + 1, state.asking)
    bombing = state.asking_seat(asked, phase=Phase.BOMB)
    return select(state.asking != 0, bombing, _go_on(state))


def _go_on(state: TichuState) -> TichuState:
    """Let the next seat follow, or end the trick if the turn is back with its winner."""
    owner = state.table_owner
    gift_owed = (state.table_rank == DRAGON) & ~scoring.is_double_victory(state)
    asks = state.asking_seat(
        state.turn.astype(jnp.int32),
        phase=jnp.where(state.turn == owner, Phase.DRAGON_GIFT, Phase.FOLLOW).astype(jnp.int8),
    )
    return select((state.turn == owner) & ~gift_owed, _take_trick(state, owner), asks)


def _take_trick(state: TichuState, taker: Array) -> TichuState:
    """Give the trick's points to `taker`, and start the next trick.

    The winner leads, or after the Dog its partner. If that seat is out, the next seat leads.
    """
    due = state.table_owner + jnp.where(state.table_rank == DOG, 2, 0)
    leader = state.first_from(due, still_in(state))
    return state.asking_seat(
        leader,
        points=state.points + (taker == state.seats) * state.trick_points,
        table=PASS,
        table_kind=Kind.PASS,
        table_cards=jnp.zeros_like(state.table_cards),
        table_rank=0,
        table_owner=NOBODY,
        trick_points=0,
        phase=Phase.LEAD,
        turn=leader,
    )


def _score(state: TichuState, ended: Array) -> TichuState:
    scores = scoring.team_scores(state)
    final = state.replace(
        phase=Phase.OVER,
        terminated=True,
        rewards=scoring.rewards(state, scores),
        standing=state.standing + scores,
        round=state.round + 1,
    )
    return select(ended, final, state.replace(rewards=jnp.zeros_like(state.rewards)))


def as_seen_by(state: TichuState, player: Array) -> TichuState:
    """Return the state as if all other players who are asked for a bomb had already declined.

    A player cannot tell that state from this one, so the question leaves no trace.
    """
    own = reduce(or_, map(only, state.seats_of(player)))
    alone = ask_next(state.replace(asking=(state.asking & own).astype(jnp.int8)))
    return select(state.phase == Phase.BOMB, alone, state)


def ask_after(state: TichuState, seat: Array) -> TichuState:
    """While `seat` is asked for a bomb, work out from the hands who will be asked after it."""
    waits = state.seats_on(state.last_actor + 1, jnp.asarray(state.seats))  # places in the queue
    later = seats_where(waits > of_seat(waits, seat))
    asking = (_find_bombers(state).asking & later) | only(seat)
    return select(state.phase == Phase.BOMB, state.replace(asking=asking), state)
