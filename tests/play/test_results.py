"""A round's result explains itself, by only what all seats have seen."""

import re

import jax
import pytest

import tichujax
from tests.sitting import finished, sit
from tests.table import Table
from tichujax.play.live import LiveGame
from tichujax.play.steps import steps_in

NAMES = "Ann", "Bob", "Cy", "Di"


def summary(env, state, *lines):
    dialogue = env.notation.dialogue(NAMES[: env.num_players])
    game = LiveGame(env, [None] * env.num_players, 0, past=(jax.device_get(state), []))
    for line in lines:
        game.steps += steps_in(line, dialogue, game.state)
    assert game.rounds[0].over
    return dialogue.summary(game.rounds[0].steps), game.rounds[0].written.score


def news(table):
    return [line[2:] for line in str(table).splitlines() if line.startswith("| ")]


def played_out(game):
    table = sit(tichujax.make(game))
    while table.moves:
        table.play(table.hint())
    return table


@pytest.mark.parametrize("game", ["tichu", "tichu_match"])
def test_tichu_says_who_called_who_went_out_and_where_the_last_players_points_went(game):
    table = Table("R3", "G5", "Dragon", "RK S10 B2", game=game)
    lines = "3", "tichu", "5", "dr", "previous"
    said, score = summary(table.env, table.env.call_tichu(table.state, 0), *lines)
    assert said == [
        "Tichu by Ann: made, +100",
        "Tichu by Bob: lost, -100",
        "Out: Ann, then Bob, then Cy",
        "Last hand (Di): 20 points to Ann and Cy",
        "Tricks of the last player: 0 points to Ann",
    ]
    assert score == (120, -70)
    said, score = summary(table.env, table.state, "3", "5", "dr", "next")
    assert (said[-1], score) == ("Tricks of the last player: 30 points to Ann", (50, 0))


def test_tichu_names_a_double_victory():
    table = Table("R3", "G5 G6", "RA", "RK S10")
    said, _ = summary(table.env, table.state, "3", "pass", "a")
    assert said == ["Out: Ann, then Cy", "A double victory, so the cards are not counted"]


def test_the_terminal_shows_the_summary():
    assert any(re.match("Grand Tichu by You: (made|lost)", x) for x in news(finished()))


def test_holdem_names_the_board_and_the_shown_hands_but_no_folded_one():
    env = tichujax.make("holdem:players=3")
    deal = env.notation.read_deal({"hands": ["AsAh", "KdQd", "7c2h"], "board": "Ad9d4d3s8c"})
    state = env.notation.start(jax.numpy.array(deal, "uint32"), 0, 0)
    assert summary(env, state, "fold", "call", *["check"] * 7)[0] == [
        "Board: Ad 9d 4d 3s 8c",
        "Ann: shows As Ah, three of a kind",
        "Bob: shows Kd Qd, flush",
        "Folded: Cy",
    ]
    assert summary(env, state, "fold", "fold")[0] == ["Board: no card was dealt", "Folded: Ann, Cy"]


def test_wizard_gives_each_seats_bid_and_tricks():
    table = played_out("wizard:round=3")
    said = re.findall(r": bid (\d), took (\d)", "\n".join(news(table)))
    state = table.state
    assert said == [(str(x), str(y)) for x, y in zip(state.bids, state.tricks, strict=True)]
    assert sum(int(taken) for _, taken in said) == 3


def test_doppelkopf_gives_the_sides_and_their_card_points_once():
    lines = news(table := played_out("doppelkopf"))
    sides = dict(re.findall(r"^(Re|Kontra), .*: (\d+) card points", "\n".join(lines), re.M))
    assert sum("card points" in line for line in lines) == 2
    assert sum(map(int, sides.values())) == 240
    own = next(line for line in lines if "card points" in line and "You" in line).split(",")[0]
    assert (f"{own} wins" in lines) == (table.state.score[0] > 0)
