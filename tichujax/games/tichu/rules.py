"""These rules say what a legal action does. All handlers run, and `select` keeps the right one."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.ops import select
from tichujax.games.tichu import cards, scoring
from tichujax.games.tichu.actions import PASS, Facts, Kind, is_bomb
from tichujax.games.tichu.cards import DOG, DRAGON, MAHJONG, PHOENIX, Cards
from tichujax.games.tichu.legal import bombers
from tichujax.games.tichu.state import (
    NOBODY,
    SEATS,
    Phase,
    TichuState,
    are_opponents,
    cards_for,
    exchange_is_over,
    first_from,
    of_seat,
    only,
    seat_after,
    seats_where,
    still_in,
)


def apply(state: TichuState, action: Facts, chosen: Cards, late_bombs: bool) -> TichuState:
    """Return the state after the current player's `action`, made with the `chosen` cards.

    One action can set off a chain: a play goes out, closes the trick and ends the round. So each
    stage reads what the ones before it have left, while `seat` and `phase` are the action's own.
    """
    seat, phase = state.current_player, state.phase
    kind, rank = action.kind, action.rank
    plays = kind <= Kind.SUIT_BOMB
    passes = (kind == Kind.PASS) & (phase == Phase.FOLLOW)
    declines = (kind == Kind.PASS) & (phase == Phase.BOMB)
    calls = (kind == Kind.TICHU) | (kind == Kind.GRAND_TICHU)
    names_wish, gives_dragon = kind == Kind.WISH, kind == Kind.DRAGON_GIFT

    # 1. The cards leave the hand first: what is left tells whom a gift is for, and who is out.
    state = state.replace(hands=state.hands & ~cards_for(seat, chosen))

    # 2. What a move shows depends on the table and the wish that it faced, which a play replaces.
    state = select(plays | passes, _note_wish(state, action, chosen), state)

    # 3. The action itself. At most one of these applies, so they could come in any order.
    state = select(calls, _call(state, kind), state)
    state = select(kind == Kind.GIVE, _give(state, chosen), state)
    state = select(plays, _play(state, action, chosen), state)
    state = select(passes, _pass(state), state)
    state = select(names_wish, state.replace(wish=rank, wished=rank), state)

    # 4. The Mah Jong's wish is named before anyone may follow or bomb, so its play waits here.
    over = scoring.round_is_over(still_in(state))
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
    state = select(gives_dragon, _take_trick(state, seat_after(seat, rank)), state)

    # 6. Before the first trick, a phase ends once its last call or gift is in the state.
    state = select(phase == Phase.GRAND_TICHU, _after_grand_tichu(state), state)
    state = select((phase == Phase.EXCHANGE) & exchange_is_over(state), start_play(state), state)

    # 7. The score waits for an empty table: the last trick counts, and may owe a Dragon's gift.
    return _score(state, over & (state.table == PASS))


# Before the first trick


def _call(state: TichuState, kind: Array) -> TichuState:
    stake = jnp.where(kind == Kind.GRAND_TICHU, 2, 1)
    return state.replace(calls=jnp.where(state.current_player == SEATS, stake, state.calls))


def _after_grand_tichu(state: TichuState) -> TichuState:
    seat = state.current_player
    state = state.replace(current_player=seat_after(seat), turn=seat_after(seat))
    return select(seat == 3, _pick_up(state).replace(phase=Phase.EXCHANGE), state)


def _pick_up(state: TichuState) -> TichuState:
    return state.replace(
        hands=state.hands | state.face_down, face_down=jnp.zeros_like(state.face_down)
    )


def _give(state: TichuState, card: Cards) -> TichuState:
    """Lay down a gift. A seat gives to the next seat, its partner and the previous, in order."""
    seat = state.current_player
    seats_on = 14 - cards.size(of_seat(state.hands, seat))
    slot = (seat == SEATS)[:, None] & (seats_on == np.arange(1, 4))
    following = seat_after(seat, seats_on == 3)
    return state.replace(
        gifts=jnp.where(slot, cards.id_of(card), state.gifts),
        face_down=state.face_down | cards_for(seat_after(seat, seats_on), card),
        current_player=following,
        turn=following,
    )


def start_play(state: TichuState) -> TichuState:
    """Let everyone pick up their gifts, and give the lead to the holder of the Mah Jong."""
    state = _pick_up(state)
    leader = first_from(jnp.int32(0), seats_where(cards.holds(state.hands, MAHJONG)))
    return state.replace(phase=Phase.LEAD, current_player=leader, turn=leader, mahjong_led=True)


# Playing and passing


def _play(state: TichuState, action: Facts, chosen: Cards) -> TichuState:
    seat, rank = state.current_player, action.rank
    goes_first = (state.first_out == NOBODY) & of_seat(cards.is_empty(state.hands), seat)
    return state.replace(
        played=state.played | cards_for(seat, chosen),
        table=action.id,
        table_kind=action.kind,
        table_cards=chosen,
        # Half a rank up needs no room of its own: the same cards beat it as beat the card below.
        table_rank=jnp.where(rank == PHOENIX, jnp.maximum(state.table_rank, MAHJONG), rank),
        table_owner=seat,
        trick_points=state.trick_points + cards.points(chosen),
        wish=jnp.where(cards.copies(chosen, state.wish) > 0, 0, state.wish),
        first_out=jnp.where(goes_first, seat, state.first_out),
    )


def _pass(state: TichuState) -> TichuState:
    """Record the lowest opposing play of each kind on which the seat has passed."""
    seat, known = state.current_player, state.passed_on
    opposing = are_opponents(seat, state.table_owner)
    slot = (seat == SEATS)[:, None] & (state.table_kind == np.arange(known.shape[1]))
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
    limit = jnp.where((state.wish == 0) | (spent > 0), 4, limit)
    at_most = jnp.minimum(state.wished_at_most - spent * (state.wished > 0), limit)
    return state.replace(
        wished_at_most=jnp.where(state.current_player == SEATS, at_most, state.wished_at_most)
    )


# From one decision to the next


def _pass_turn(state: TichuState, over: Array) -> TichuState:
    """Give the turn to the next seat with cards, or back to the table's owner."""
    seat, owner = state.current_player, state.table_owner
    following = first_from(seat + 1, still_in(state) | only(owner))
    closed = over | (state.table_rank == DOG)
    return state.replace(turn=jnp.where(closed, owner, following), last_actor=seat, asking=0)


def _find_bombers(state: TichuState) -> TichuState:
    """List the seats to ask for a bomb. The next to move is left out, as it can bomb then."""
    skipped = jnp.where(state.turn == state.table_owner, 0, only(state.turn))
    return state.replace(asking=jnp.where(state.table_rank == DOG, 0, bombers(state) & ~skipped))


def ask_next(state: TichuState) -> TichuState:
    """Ask the next seat that could bomb, or let play go on if there is none left."""
    asked = first_from(state.last_actor + 1, state.asking)
    bombing = state.replace(phase=Phase.BOMB, current_player=asked)
    return select(state.asking != 0, bombing, _go_on(state))


def _go_on(state: TichuState) -> TichuState:
    """Let the next seat follow, or end the trick if the turn is back with its winner."""
    owner = state.table_owner
    gift_owed = (state.table_rank == DRAGON) & ~scoring.is_double_victory(still_in(state))
    asks = state.replace(
        phase=jnp.where(state.turn == owner, Phase.DRAGON_GIFT, Phase.FOLLOW).astype(jnp.int8),
        current_player=state.turn.astype(jnp.int32),
    )
    return select((state.turn == owner) & ~gift_owed, _take_trick(state, owner), asks)


def _take_trick(state: TichuState, taker: Array) -> TichuState:
    """Give the trick's points to `taker`, and start the next trick.

    The winner leads, or after the Dog its partner. If that seat is out, the next seat leads.
    """
    due = state.table_owner + jnp.where(state.table_rank == DOG, 2, 0)
    leader = first_from(due, still_in(state))
    return state.replace(
        points=state.points + (taker == SEATS) * state.trick_points,
        table=PASS,
        table_kind=Kind.PASS,
        table_cards=jnp.zeros_like(state.table_cards),
        table_rank=0,
        table_owner=NOBODY,
        trick_points=0,
        phase=Phase.LEAD,
        current_player=leader,
        turn=leader,
    )


def _score(state: TichuState, ended: Array) -> TichuState:
    scores = scoring.team_scores(state)
    final = state.replace(
        phase=Phase.OVER,
        terminated=True,
        rewards=scoring.rewards(scores),
        standing=state.standing + scores,
        round=state.round + 1,
    )
    return select(ended, final, state.replace(rewards=jnp.zeros_like(state.rewards)))


def as_seen_by(state: TichuState, seat: Array) -> TichuState:
    """Return the state as if all other seats that are asked for a bomb had already declined.

    A seat cannot tell that state from this one, so the question leaves no trace.
    """
    alone = ask_next(state.replace(asking=(state.asking & only(seat)).astype(jnp.int8)))
    return select(state.phase == Phase.BOMB, alone, state)


def ask_after(state: TichuState, seat: Array) -> TichuState:
    """While `seat` is asked for a bomb, work out from the hands who will be asked after it."""
    waits = (jnp.asarray(SEATS) - state.last_actor - 1) & 3  # each seat's place in the queue
    later = seats_where(waits > of_seat(waits, seat))
    asking = (_find_bombers(state).asking & later) | only(seat)
    return select(state.phase == Phase.BOMB, state.replace(asking=asking), state)
