"""Making games, dealing, given hands, exact cards and names: good and bad input."""

import jax
import numpy as np
import pytest

import tichujax
from tests import playing
from tests.playing import BATCH, is_even
from tests.table import EVEN_DEAL
from tichujax import TichujaxError
from tichujax.games.tichu import Phase, card_names, parse_cards, parse_hands
from tichujax.games.tichu.cards import CARD_IDS, DECK

ENV = tichujax.make("tichu")
HANDS = parse_hands(EVEN_DEAL)
FIRST_EIGHT = parse_hands([hand[:8] for hand in EVEN_DEAL])
PUZZLE = parse_hands(["R5 G5 R6 R7 R8 R9 Phoenix", "Mahjong G2", "B2", "S2"])


def flags(piles):
    """bool[..., 56]: which cards each pile has."""
    bits = np.unpackbits(np.ascontiguousarray(piles).view(np.uint8), -1, bitorder="little")
    return bits[..., list(CARD_IDS.values())].astype(bool)


@pytest.fixture(scope="module")
def deals():
    return playing.reset(ENV, playing.keys(0, 32 * BATCH))


# Making and dealing


def test_make_passes_options():
    short = tichujax.make("tichu_match", max_rounds=3)
    assert short.max_steps == 3 * ENV.max_steps
    assert short != tichujax.make("tichu_match")


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("Tichu", {}, "unknown game 'Tichu'; choose from tichu, "),
        (
            "tichu",
            {"max_rounds": 3},
            "no option 'max_rounds'; its options: bombs_out_of_turn, grand",
        ),
        ("tichu_match", {"rounds": 3}, "its options: .*max_rounds, target"),
        *(("tichu_match", {"max_rounds": bad}, "from 1 to") for bad in (0, 10**6, 2.5, "3")),
    ],
)
def test_make_refuses(game, options, message):
    with pytest.raises(TichujaxError, match=message):
        tichujax.make(game, **options)


def test_every_card_is_dealt_once_and_evenly(deals):
    piles = flags(np.concatenate([deals.hands, deals.face_down], axis=1))
    sizes = np.repeat([8, 6], 4)
    assert (piles.sum(1) == 1).all()
    assert (piles.sum(2) == sizes).all()
    assert is_even(piles.sum(0), np.outer(sizes, np.full(56, len(piles) / 56)))
    assert len(np.unique(deals.hands, axis=0)) == len(piles)


def test_any_two_cards_share_a_hand_equally_often(deals):
    hands = flags(deals.hands | deals.face_down).reshape(-1, 56).astype(np.float32)
    together = (hands.T @ hands)[np.triu_indices(56, 1)]
    assert is_even(together, np.full(len(together), len(deals.hands) * 13 / 55))


# Given hands


def test_reset_from_deals_the_first_eight_and_keeps_the_rest_back():
    state = ENV.reset_from(HANDS, FIRST_EIGHT)
    assert (state.phase, state.current_player) == (Phase.GRAND_TICHU, 0)
    assert (state.hands == FIRST_EIGHT).all()
    assert (state.face_down == HANDS & ~FIRST_EIGHT).all()


def test_reset_from_favours_no_card_for_the_first_eight(deals):
    hands = deals.hands | deals.face_down
    states = playing.batched(lambda env, hands: env.reset_from(hands))(ENV, hands)
    assert (states.hands | states.face_down == hands).all()
    assert (flags(states.hands).sum(2) == 8).all()
    assert is_even(flags(states.hands).sum(0), flags(hands).sum(0) * 8 / 14)


@pytest.mark.parametrize(
    ("hands", "first_eight", "message"),
    [
        (EVEN_DEAL, None, "parse_hands"),
        ([["R2"], ["R3", "R4"], ["R5"], ["R6"]], None, "parse_hands"),
        (HANDS.astype(float), None, "parse_hands"),
        (HANDS[:3], None, "four hands"),
        (PUZZLE, None, "seat 0 has 7 cards where it needs 14"),
        (HANDS[[0, 1, 2, 0]], None, "is in two hands"),
        (HANDS | ~DECK, None, "bits that are no cards"),
        (HANDS, HANDS, "seat 0 has 14 cards where it needs 8"),
        (HANDS, FIRST_EIGHT[::-1], "is not among seat 0's fourteen"),
    ],
)
def test_reset_from_refuses(hands, first_eight, message):
    with pytest.raises(TichujaxError, match=message):
        ENV.reset_from(hands, first_eight)


def test_reset_after_exchange_finds_the_leader():
    state = ENV.reset_after_exchange(PUZZLE)
    assert (state.phase, state.current_player) == (Phase.LEAD, 1)
    assert (state.hands == PUZZLE).all()
    assert ENV.reset_after_exchange(PUZZLE, leader=3).current_player == 3
    assert ENV.reset_after_exchange(parse_hands(["R2", "R3", "R4", "R5"])).current_player == 0


def test_given_calls_are_scored():
    state = ENV.reset_after_exchange(parse_hands(["R2", "R3", "R4", "R6"]), calls=[2, 1, 0, 0])
    for name in ("2", "pass", "4"):
        state = ENV.step(state, ENV.parse_action(name))
    assert state.rewards[0] == 200 + 200 + 100


def test_given_starts_have_the_types_of_a_dealt_one():
    def types(state):
        return list(map(jax.typeof, jax.tree.leaves(state)))

    dealt = types(ENV.reset(jax.random.key(0)))
    assert types(ENV.reset_from(HANDS.tolist(), FIRST_EIGHT.tolist())) == dealt
    assert types(ENV.reset_after_exchange(PUZZLE, leader=2, calls=[0, 1, 0, 2])) == dealt


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"leader": bad}, "leader must be a number from 0 to 3") for bad in (4, -1, [0], "0")),
        *(({"calls": bad}, "calls must be 4 numbers") for bad in (1, [0, 1], [100, 0, 0, 0])),
        ({"hands": PUZZLE * np.array([[1], [1], [0], [1]])}, "seat 2 has 0 cards"),
    ],
)
def test_reset_after_exchange_refuses(options, message):
    with pytest.raises(TichujaxError, match=message):
        ENV.reset_after_exchange(**{"hands": PUZZLE} | options)


# Exact cards


def step_cards(action, cards):
    state = ENV.reset_after_exchange(PUZZLE, leader=0)
    return ENV.step_cards(state, ENV.parse_action(action), cards)


@pytest.mark.parametrize(
    ("action", "names"),
    [
        ("5", "R5"),
        ("5", "G5"),
        ("5 Phoenix", "R5 Phoenix"),
        ("5 6 7 8 9", "G5 R6 R7 R8 R9"),
        ("bomb 5 6 7 8 9", "R5 R6 R7 R8 R9"),
        ("tichu", ""),
    ],
)
def test_step_cards_plays_the_very_cards(action, names):
    cards = parse_cards(names)
    state = step_cards(action, cards)
    assert not state.illegal
    assert (state.played[0] == cards).all()
    assert (state.hands[0] == PUZZLE[0] & ~cards).all()


@pytest.mark.parametrize(
    ("action", "names"),
    [
        ("5", "B5"),
        ("5", "R6"),
        ("5", ""),
        ("5", "R5 G5"),
        ("5 5", "R5 Phoenix"),
        ("5 6 7 8 9", "R5 R6 R7 R8 R9"),
        ("bomb 5 6 7 8 9", "G5 R6 R7 R8 R9"),
        ("tichu", "R5"),
        ("pass", ""),
    ],
)
def test_cards_that_do_not_make_a_legal_action_are_illegal(action, names):
    state = step_cards(action, parse_cards(names))
    assert state.illegal
    assert (state.hands == PUZZLE).all()


@pytest.mark.parametrize("cards", ["R5", ["R5", "G5"], 5, PUZZLE, None, np.zeros(2)])
def test_step_cards_refuses_what_is_not_cards(cards):
    with pytest.raises(TichujaxError, match="parse_cards"):
        step_cards("5", cards)


# Names


def test_cards_are_read_in_any_case_and_named_from_low_to_high():
    assert card_names(parse_cards("dragon, sa g10  DOG")) == ["Dog", "G10", "SA", "Dragon"]
    assert card_names(parse_cards(list(CARD_IDS))) == list(CARD_IDS)
    assert card_names(parse_cards("")) == []


@pytest.mark.parametrize(
    ("names", "message"),
    [
        *((bad, f"'{bad}' is not a card") for bad in ("R1", "X5", "5", "RDragon")),
        ([5], "5 is not a card"),
        ("R5 r5", "r5 is there twice"),
    ],
)
def test_parse_cards_refuses(names, message):
    with pytest.raises(TichujaxError, match=message):
        parse_cards(names)


@pytest.mark.parametrize(
    ("hands", "message"),
    [
        ("R2 R3 R4 R5", "four hands"),
        (["R2", "R3", "R4"], "four hands"),
        (["R2", "R3", "R4", "R2"], "R2 is in two hands"),
        ([[*EVEN_DEAL[0], "Dog"], "G2", "B2", "S2"], "seat 0 has 15 cards"),
    ],
)
def test_parse_hands_refuses(hands, message):
    with pytest.raises(TichujaxError, match=message):
        parse_hands(hands)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("  PASS ", "pass"),
        ("k, 3, k, 3, 3", "3 3 3 K K"),
        ("Mah Jong", "Mahjong"),
        ("7 ph", "7 Phoenix(7)"),
        ("5 6 7 8 Phoenix", "5 6 7 8 Phoenix(9)"),
        ("5 6 7 8 phoenix(4)", "Phoenix(4) 5 6 7 8"),
        ("4 4 9 9 Phoenix", "9 9 Phoenix(9) 4 4"),
        ("8 8 8 8", "bomb 8 8 8 8"),
        ("5 6 7 8 9", "5 6 7 8 9"),
    ],
)
def test_actions_are_read_in_any_case_and_order(text, name):
    assert ENV.action_name(ENV.parse_action(text)) == name


@pytest.mark.parametrize("text", ["", "5 6", "R5", "wish Dog", "Dog Phoenix", "bomb 5 5 5", 5])
def test_parse_action_refuses_with_examples(text):
    with pytest.raises(TichujaxError, match="is not a Tichu action; write for example"):
        ENV.parse_action(text)
