"""What `resample` keeps and what it deals anew."""

import chex
import numpy as np
import pytest

import tichujax
from tests import playing
from tests.playing import BATCH, differing, is_even, take
from tests.table import ALL_PASS, Table
from tichujax.games.tichu import Phase, card_names, parse_cards
from tichujax.games.tichu.cards import CARD_IDS, DECK

ENV = tichujax.make("tichu")
NINES = parse_cards("R9 G9 B9 S9")
SEATS = np.arange(4)
RECEIVER = (SEATS[:, None] + [1, 2, 3]) % 4  # laid out as `state.gifts`


def in_phase(phase):
    states = playing.join([playing.reset(ENV, playing.keys(0)), playing.moves(ENV)[2]])
    return playing.some(take(states, states.phase == phase), 2 * BATCH)


def imagine(table, seat, count=4 * BATCH):
    """Many resamples of one position."""
    copies = take(take(table.state, None), np.zeros(count, int))
    return playing.resample(ENV, copies, seat)


def size(cards):
    return np.bitwise_count(cards).sum(-1)


def holds(piles, ids):
    """Whether each pile has the card with that id."""
    bits = piles[..., 0].astype(np.uint64) | piles[..., 1].astype(np.uint64) << np.uint64(32)
    return bits >> np.asarray(ids, np.int64).astype(np.uint64) & np.uint64(1) == 1


@pytest.mark.parametrize("phase", Phase)
def test_the_deck_and_every_pile_keep_their_size(phase):
    states = in_phase(phase)
    for seat in range(4):
        new = playing.resample(ENV, states, seat)
        piles = np.concatenate([new.hands, new.face_down, new.played], axis=1)
        assert (np.bitwise_or.reduce(piles, axis=1) == DECK).all()
        assert (size(new.hands) == size(states.hands)).all()
        assert (size(new.face_down) == size(states.face_down)).all()
        assert (new.played == states.played).all()
        assert (new.hands[:, seat] == states.hands[:, seat]).all()


@pytest.mark.parametrize("phase", [Phase.EXCHANGE, Phase.LEAD, Phase.FOLLOW, Phase.OVER])
def test_every_gift_is_with_its_receiver_and_the_own_are_kept(phase):
    states = in_phase(phase)
    for seat in range(4):
        new = playing.resample(ENV, states, seat)
        assert (new.gifts[:, seat] == states.gifts[:, seat]).all()
        got = new.face_down if phase == Phase.EXCHANGE else new.hands | new.played
        assert (holds(got[:, RECEIVER], new.gifts) == (states.gifts >= 0)).all()
        ordered = np.sort(new.gifts.reshape(-1, 12))
        assert ((np.diff(ordered) > 0) | (ordered[:, 1:] < 0)).all(), "a card was given twice"


def test_the_six_cards_still_to_come_are_dealt_anew():
    table = Table.at_deal()
    coming = np.bitwise_or.reduce(imagine(table, 0).face_down[:, 0])
    assert set(card_names(coming)) == set(CARD_IDS) - table.hand(0)


def test_gifts_to_the_seat_are_dealt_anew_until_it_has_seen_them():
    table = Table.at_exchange().play(*["give 2", "give 3", "give 4"] * 3, "give 2")
    coming = np.bitwise_or.reduce(imagine(table, 0).face_down[:, 0])
    assert len(card_names(coming)) == 56 - 14

    gifts = imagine(table.play("give 3", "give 4"), 0).gifts
    witnessed = (SEATS[:, None] == 0) | (RECEIVER == 0)
    assert ((gifts == np.asarray(table.state.gifts)).all(0) == witnessed).all()


def test_the_mah_jong_stays_with_the_first_leader():
    mahjong = CARD_IDS["Mahjong"]
    assert holds(imagine(Table.at_exchange(), 1).hands, mahjong).any(0).tolist() == [1, 0, 1, 1]
    table = Table.at_first_lead().play("5", "6")
    assert holds(imagine(table, 1).hands[:, 0], mahjong).all()


def nines(table):
    """For each seat, the numbers of nines that seat 0 imagines it to hold."""
    return [set(held.tolist()) for held in size(imagine(table, 0).hands & NINES).T]


def test_a_seat_that_has_shown_it_lacks_the_wished_rank_gets_none():
    hands = "Mahjong R2", "G4 G5 G6", "R9 G9 B7", "S9 B8 S8"
    assert nines(Table(*hands).play("Mahjong", "wish none", "4"))[1] == {0, 1, 2}
    table = Table(*hands).play("Mahjong", "wish 9", "4")
    assert nines(table) == [{0}, {0}, {0, 1, 2, 3}, {0, 1, 2, 3}]
    assert nines(table.play("9"))[1] == {0}, "it still lacks the rank once the wish is met"


def test_a_pass_under_a_wish_caps_the_cards_of_that_rank():
    table = Table("Mahjong R2 R3 R4 R5 R6 G6 RA", "R9 G2 G3 G4", "G9 B9 S9 B2", "S2 S3 S4 SK")
    table.play("Mahjong 2 3 4 5", "wish 9", *ALL_PASS)
    assert nines(table)[1:] == [{0, 1, 2, 3}] * 3, "four nines would have had to bomb"
    assert nines(table.play("6 6", "pass"))[1] == {0, 1}


def test_a_wish_never_caps_a_seat_below_what_it_holds():
    states = playing.moves(ENV)[2]
    states = take(states, states.wished > 0)
    ids = states.wished[:, None, None] + np.array([0, 15, 32, 47])
    held = holds(states.hands[:, :, None], ids).sum(-1)
    assert (held <= states.wished_at_most).all()
    assert (states.wished_at_most == 0).any()


@pytest.mark.parametrize("seat", [0, 1])
def test_who_is_asked_for_a_bomb_does_not_leak(seat):
    asked = Table("R5 RK", "G2 G3", "R7 G7 B7 S7", "B2 B3 B4 S6").play("5")
    quiet = Table("R5 RK", "G2 G3", "R7 G7 B7 S6", "B2 B3 B4 S7").play("5")
    assert (asked.seat, quiet.seat) == (2, 1)
    chex.assert_trees_all_equal(imagine(asked, seat), imagine(quiet, seat))


def test_after_the_seat_declines_those_with_an_imagined_bomb_are_asked():
    table = Table("R5 R8", "G8", "R7 G7 B7 S7", "B8 S8 B2 B3").play("5")
    imagined = imagine(table, 2, BATCH)
    armed = (imagined.hands[:, 3] == parse_cards("R8 G8 B8 S8")).all(1)
    assert armed.any()
    after = playing.step(ENV, imagined, ENV.parse_action("pass"))
    assert (after.current_player == np.where(armed, 3, 1)).all()


def test_the_later_deals_of_a_match_change():
    table = Table("R5", "G2", "R7", "B2", game="tichu_match").play("5", "pass")
    states = imagine(table, 2, BATCH)
    following = playing.step(table.env, states, table.env.parse_action("7"))
    assert (following.round == 1).all()
    assert len(np.unique(following.hands, axis=0)) == BATCH
    assert differing(following.hands, take(table.play("7").state.hands, None)).all()


@pytest.mark.parametrize("wish", ["none", "9"])
def test_hidden_cards_fall_evenly_on_the_free_places(wish):
    hidden = ["G2 G3", "G4 G5 R9 G9 B2", "B9 S9 B3 B4 B5 B7 B8 Dog Dragon"]
    table = Table("Mahjong R2", *hidden).play("Mahjong", f"wish {wish}")
    draws, ids = 16 * BATCH, [CARD_IDS[name] for hand in hidden for name in hand.split()]
    counts = holds(imagine(table, 0, draws).hands[:, 1:, None], ids).sum(0)
    assert is_even(counts, np.outer([2, 5, 9], np.full(len(ids), draws / len(ids))))


def test_a_traced_seat_out_of_range_wraps_round():
    states = in_phase(Phase.FOLLOW)
    wrapped, plain = (playing.resample(ENV, states, seat) for seat in (5, 1))
    chex.assert_trees_all_equal(wrapped, plain)
