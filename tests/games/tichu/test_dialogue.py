"""What Tichu makes of the lines that a person types, and what it tells them."""

import jax
import numpy as np
import pytest

from tests import playing
from tests.sitting import ENV, HOSTILE
from tests.table import EVEN_EXCHANGE, Table
from tichujax import TichujaxError
from tichujax.core.dialogue import Move
from tichujax.play.steps import legal_actions, take_step

DIALOGUE = ENV.notation.dialogue(["N", "E", "S", "W"])
HAND = "Mahjong R5 G5 R6 R7 R8 R9 G10 BJ SQ RK GA Phoenix Dog"


def said(table, line, viewer=None):
    """What is told of the line's moves, or why it is refused."""
    state, told = jax.device_get(table.state), []
    try:
        moves = DIALOGUE.read(state, line)
    except TichujaxError as error:
        return str(error)
    for move in moves:
        step = take_step(ENV, state, move)
        if step.after.illegal:
            return DIALOGUE.refuse(state, move)
        told += DIALOGUE.tell(*step, viewer)
        state = step.after
    return " / ".join(told)


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("5 5", "N: R5 G5"),
        ("55", "N: R5 G5"),
        ("5", "N: G5"),
        ("5r", "N: R5"),
        ("A, K, q, j, t", "N: G10 BJ SQ RK GA"),
        ("5 6 7 8 9", "N: G5 R6 R7 R8 R9"),
        ("bomb 5 6 7 8 9", "N: R5 R6 R7 R8 R9, a bomb!"),
        ("r5 6 7 8 9", "N: R5 R6 R7 R8 R9, a bomb!"),
        ("ph 10 j q k", "N: G10 BJ SQ RK Phoenix(A)"),
        ("ph = 9 10 j q k", "N: Phoenix(9) G10 BJ SQ RK"),
        ("Mah Jong", "N: Mahjong"),
        ("dog", "N: Dog / The Dog hands the lead to S"),
        ("TICHU!", "N: Tichu!"),
        ("pass", "you have the lead, so you cannot pass"),
        ("grand", "Grand Tichu is called on the first eight cards only"),
        ("2", "you hold no 2"),
        ("5 5 5", "you hold only two 5s"),
        ("b5", "you do not hold B5"),
        ("r5 r5", "you name R5 twice"),
        ("6 7 8", "6 7 8 is no combination: a straight takes five cards or more"),
        ("dog 5", "Dog 5 is no combination: the Dog is played alone"),
        ("ph=3 5", "the Phoenix cannot be a 3 in 5 Phoenix"),
        ("bomb 5 5", "5 5 is no bomb"),
        ("bomb 10 j q k a", "10 J Q K A is no bomb: it is not all of one suit"),
        ("give 5", "the exchange is over"),
        ("five", "'five' is neither a card nor a command; type help"),
    ],
)
def test_a_lead(line, answer):
    assert said(Table.around(HAND), line) == answer


@pytest.mark.parametrize(
    ("before", "line", "answer"),
    [
        (["9"], "3", "3 does not beat 9"),
        (["9"], "3 3", "a pair cannot go on a single: follow with the same kind, or bomb"),
        (["9"], "dog", "the Dog can only be led"),
        (["Dragon"], "ph", "only a bomb beats the Dragon"),
        (["Mahjong"], "k", "N: wish K"),
        (["Mahjong"], "wish none", "N: wish none"),
        (["Mahjong"], "dragon", "wish for a rank from 2 to A, or for none"),
        (["Mahjong", "wish K"], "3", "the wish for K is open and you can meet it, so you must"),
        (["Mahjong", "wish K"], "p", "the wish for K is open and you can meet it, so you must"),
        (["Dragon", *["pass"] * 3], "3", "N: dragon to previous / Trick to W: 25 points"),
        (["Dragon", *["pass"] * 3], "2", "the Dragon's trick must go to an opponent"),
        (["9", *["pass"] * 3], "tichu", "Tichu can be called only before you play your first"),
        (["tichu"], "tichu", "you have called already"),
    ],
)
def test_later_in_a_trick(before, line, answer):
    table = Table.around("Mahjong R9 Dragon", "R3 G3 RK Dog Phoenix").play(*before)
    assert said(table, line).startswith(answer)


def test_the_exchange_takes_one_line_and_stays_secret():
    table = Table.at_exchange()
    assert said(table, "2 a mj", 0) == "N: R2 to E / N: RA to S / N: Mahjong to W"
    assert said(table, "2 a mj", 1) == ""
    assert said(table, "2 3 4 5") == "that is 4 cards, and you have 3 left to give"
    assert DIALOGUE.ask(table.play("give 2").state) == "Give a card each to S, W"
    assert (
        said(table.play(*EVEN_EXCHANGE[1:-1]), "4", 0) == "Received S4 from E, S3 from S, S2 from W"
    )


def test_only_its_holder_hears_of_a_bomb_that_is_not_played():
    table = Table.around("R9 R10", "G2", "RK GK BK SK RA").play("9")
    assert said(table, "a") == "it is not your turn: only a bomb may be played now"
    assert [said(table, "no", viewer) for viewer in range(4)] == ["", "", "S: no bomb", ""]


def test_every_listed_move_can_be_typed_and_takes_the_engines_cards():
    states = playing.moves(ENV)[0]
    for phase in np.unique(states.phase):
        some = playing.some(playing.take(states, states.phase == phase), 12)
        for state in (playing.take(some, row) for row in range(12)):
            for action in legal_actions(ENV, state):
                (move,) = DIALOGUE.read(state, DIALOGUE.label(state, action))
                assert take_step(ENV, state, move).move == take_step(ENV, state, Move(action)).move


def test_nonsense_is_refused_in_printable_words():
    for table in (Table.at_deal(), Table.at_exchange(), Table.around(HAND)):
        for line in (HOSTILE, ",", "ph=", "give", "bomb", "5" * 200, "٥", "r", "ph(1)"):
            with pytest.raises(TichujaxError) as refusal:
                DIALOGUE.read(jax.device_get(table.state), line)
            assert str(refusal.value).isprintable()


@pytest.mark.parametrize(
    ("wish", "question"), [("9", "You must meet the wish for 9"), ("K", "Play or pass")]
)
def test_passing_is_offered_only_where_a_wish_allows_it(wish, question):
    state = jax.device_get(
        Table.around("Mahjong R5", "R9 G6").play("Mahjong", f"wish {wish}").state
    )
    assert DIALOGUE.ask(state) == question
    assert DIALOGUE.choices(state, legal_actions(ENV, state)).question == question
