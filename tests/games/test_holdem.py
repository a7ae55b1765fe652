"""Hold'em: the order of hands, a named test for each ruling, and pokerkit as referee."""

import jax
import numpy as np
import pokerkit
import pytest

import tichujax
from tests import holdem_referee
from tichujax import TichujaxError, records
from tichujax.games.holdem import hand_strength, parse_cards
from tichujax.games.holdem.cards import write_cards
from tichujax.games.holdem.text import why_illegal
from tichujax.records.decisions import decisions

ENV = tichujax.make("holdem", players=3)  # the small blind, the big blind and the button
HANDS, BOARD = "AsAh KsKh QsQh", "2c 7d 9c Jd 3h"


def play(*moves, stacks=(10_000,) * 3, hands=HANDS, board=BOARD):
    """A move is an action's name, or the total of a raise."""
    state = ENV.start(np.reshape(parse_cards(hands), (3, 2)), parse_cards(board), stacks)
    for move in moves:
        assert not state.terminated
        named = isinstance(move, str)
        state = ENV.step(state, ENV.parse_action(move)) if named else ENV.raise_to(state, move)
    return state


def raises(state):
    return tuple(map(int, ENV.raise_range(state)))


def test_hands_rank_as_pokerkit_ranks_them():
    rng = np.random.default_rng(0)
    decks = [range(52), range(28, 52), [*range(16), *range(48, 52)], range(0, 52, 2)]
    hands = np.array([rng.choice(deck, 7, replace=False) for deck in decks for _ in range(150)])
    theirs = [pokerkit.StandardHighHand.from_game(write_cards(hand)).entry.index for hand in hands]
    ours = np.asarray(hand_strength(hands))
    assert set(ours >> 26) == set(range(9))
    assert (np.sign(ours - ours[:, None]) == np.sign(np.subtract.outer(theirs, theirs).T)).all()


def test_the_wheel_is_the_lowest_straight_and_none_wraps_round():
    hands = ["Qc Kd Ah 2s 3c", "Ac Ad Ah Ks Qc", "Ac 2d 3h 4s 5c", "2c 3d 4h 5s 6c"]
    assert (np.diff(hand_strength(np.array(list(map(parse_cards, hands))))) > 0).all()


def test_the_seat_after_the_big_blind_opens_and_later_the_first_still_in():
    assert play().current_player == 2
    assert play("call", "call").current_player == 1  # the big blind may raise yet
    assert play("call", "call", "call").current_player == 0
    assert play("call", "fold", "call").current_player == 1


def test_a_raise_is_at_least_the_last_full_one():
    assert raises(play()) == (200, 10_000)
    assert raises(play(350)) == (600, 10_000)
    assert raises(play("call", "call", "call")) == (100, 9900)


@pytest.mark.parametrize("total", [199, 10_001, 0, -5, 2**40])
def test_an_amount_outside_the_range_is_illegal(total):
    state = play(total)
    assert state.illegal
    assert state.rewards[2] == -ENV.illegal_penalty


def test_a_fraction_is_of_the_pot_after_a_call():
    assert ENV.raise_totals(play()).tolist() == [0, 0, 0, 225, 287, 350, 475, 600, 10_000]
    assert play("raise pot").betting.bets[0].tolist() == [50, 100, 350]


def test_nobody_folds_to_no_bet():
    assert play("call", "call", "fold").illegal


def test_a_short_all_in_does_not_reopen_the_betting():
    stacks = (400, 10_000, 10_000)
    assert raises(play(300, "all-in", stacks=stacks)) == (600, 10_000)  # who has not acted yet
    assert raises(play(300, "all-in", "call", stacks=stacks)) == (0, 0)


def test_a_short_all_in_does_not_reopen_the_betting_as_the_first_bet_or_raise():
    assert raises(play("call", "all-in", stacks=(140, 900, 900))) == (240, 900)  # the big blind
    assert raises(play("call", "all-in", "call", stacks=(140, 900, 900))) == (0, 0)  # the limper
    limped, stacks = ["call"] * 3, (900, 120, 900)
    assert raises(play(*limped, "call", "all-in", stacks=stacks)) == (120, 800)  # yet to act
    checker = play(*limped, "call", "all-in", "call", stacks=stacks)
    assert raises(checker) == (0, 0)
    assert ENV.legal_action_mask(checker).tolist() == [True] * 2 + [False] * 7
    assert "does not reopen" in why_illegal(ENV, jax.device_get(checker), 8, 800)
    assert raises(play(*limped, "call", "all-in", 120, stacks=stacks)) == (220, 800)


def test_short_all_ins_that_add_up_to_a_full_bet_reopen_the_betting():
    env = tichujax.make("holdem", players=4)
    for third, reopened in ((199, (0, 0)), (200, (200, 800))):
        state = env.start(np.arange(8).reshape(4, 2), np.arange(8, 13), [900, 160, third, 900])
        for move in [*["call"] * 5, "all-in", "all-in", "call"]:
            state = env.step(state, env.parse_action(move))
        assert (state.current_player, *env.raise_range(state)) == (0, *reopened)


def test_a_stored_raise_after_a_short_all_in_opens_whole_but_is_not_learned_from(tmp_path):
    deal = {"hands": HANDS.split(), "board": "2c7d9cJd3h", "stacks": [140, 900, 900]}
    moves = ("2: call", "0: all-in [140]", "1: call", "2: raise pot [560]", "1: fold")
    stored = records.Record(ENV, (records.Round(deal, moves, (280, -140, -140)),))
    records.save(tmp_path / "old.jsonl", stored)
    assert list(records.load(tmp_path / "old.jsonl")) == [stored]
    (learned,) = decisions(tmp_path / "old.jsonl", ENV)
    assert learned.action.tolist() == [1, 8, 1, 0]
    state = play("call", "all-in", "call", stacks=deal["stacks"])
    assert ENV.notation.step(state, np.int32(5), np.uint32([560, 0])).illegal  # in live play


def test_side_pots_go_to_those_who_paid_in_and_uncalled_chips_return():
    state = play("all-in", "call", "call", stacks=(300, 1000, 5000))
    assert state.rewards.tolist() == [600, 400, -1000]


def test_the_odd_chip_goes_to_the_first_winner_left_of_the_button():
    state = play(201, "call", "call", *["call"] * 9, hands="AsKh 4s5s AhKs")
    assert state.rewards.tolist() == [101, -201, 100]


@pytest.mark.parametrize("options", ["players=1", "players=11", "players=2.5", "stack=100"])
def test_impossible_options_are_refused(options):
    with pytest.raises(TichujaxError, match=options.partition("=")[0]):
        tichujax.make(f"holdem:{options}")


def test_an_impossible_start_is_refused():
    with pytest.raises(TichujaxError, match="As is dealt twice"):
        play(board="As 7d 9c Jd 3h")
    with pytest.raises(TichujaxError, match="stacks must be"):
        play(stacks=(100, 0, 100))


@pytest.mark.parametrize(
    ("typed", "total"),
    [("raise to 1,250", 1250), ("333", 333), ("2.5bb", 250), ("pot", 350), ("60%", 250)],
)
def test_a_person_types_any_amount(typed, total):
    (move,) = ENV.notation.dialogue("abc").read(play(), typed)
    assert move.cards == total


def test_a_picture_shows_other_hands_only_at_a_showdown():
    def seen(state):
        text = str(jax.device_get(state).scene(2, "abc"))
        return [card for card in ("As", "Ks", "Qs", "2c") if repr(card) in text]

    assert seen(play(300)) == seen(play(300, "fold", "fold")) == ["Qs"]
    assert seen(play("all-in", "fold", "call")) == ["Ks", "Qs", "2c"]


@pytest.mark.parametrize("players", [3, pytest.param(2, marks=pytest.mark.slow)])
def test_pokerkit_agrees_on_random_hands(players):
    seen = holdem_referee.compare([holdem_referee.play(seed, players) for seed in range(200)])
    assert seen["side pots"] > 10 or players == 2
    assert seen["split pots"] > 0
    assert seen["raises that only pokerkit allows"] > 0 or players == 2
    assert seen["all-ins of at most a full raise"] > 10
