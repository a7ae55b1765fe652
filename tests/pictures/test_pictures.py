"""Pictures of states, in SVG and as text."""

import re
from xml.etree import ElementTree

import jax
import numpy as np
import pytest

import tichujax
from tests import playing, tiny_game
from tests.sitting import ENV, HOSTILE
from tests.table import Table
from tichujax import TichujaxError, draw
from tichujax.games.tichu import Phase
from tichujax.pictures import cards, svg, text
from tichujax.pictures.scene import Card, Pile, Scene, Seat


def words(picture):
    return list(ElementTree.fromstring(picture).itertext())


def cards_laid(picture):
    return len(ElementTree.fromstring(picture).findall(".//{*}use"))


@pytest.fixture(scope="module")
def state():
    table = Table("Mahjong R2 G3 B4 Phoenix RK", "G9 B9", "Dragon Dog", "SA")
    return table.play("tichu", "Mahjong 2 3 4 Phoenix(5)", "wish 9").state


def test_the_text_shows_hands_trick_call_wish_points_and_turn(state):
    assert str(draw(state)).splitlines() == [
        "  Seat 0  1 card, 0 points  [Tichu]",
        "          RK",
        "> Seat 1  2 cards, 0 points",
        "          G9 B9",
        "  Seat 2  2 cards, 0 points",
        "          Dog Dragon",
        "  Seat 3  1 card, 0 points",
        "          SA",
        "  Table   Mahjong R2 G3 B4 Phoenix "
        "(Seat 0: straight, Phoenix as 5, -25 points)  [Wish: 9]",
        "  Seat 1 to play or pass",
    ]


def test_the_svg_shows_them_too_and_a_seat_sees_only_its_hand(state):
    everything, own = draw(state).svg, draw(state, 1).svg
    assert {"Tichu", "Wish: 9", "Dragon", "Seat 1 to play or pass"} <= set(words(everything))
    assert cards_laid(everything) == cards_laid(own) == 11
    assert "9" in words(own)
    assert "Dragon" not in own
    assert state._repr_svg_() == draw(state)._repr_svg_() == everything


@pytest.mark.parametrize("phase", list(Phase)[:-1], ids=lambda phase: phase.name)
def test_a_view_is_the_same_when_the_hidden_cards_are_dealt_anew(phase):
    states = playing.moves(ENV)[0]
    states = playing.some(playing.take(states, states.phase == phase), 32)
    seats = np.arange(32) % 4
    imagined = playing.resample(ENV, states, seats)
    assert draw(states, seats).svg == draw(imagined, seats).svg
    assert draw(states, seats).text == draw(imagined, seats).text
    assert draw(states).svg != draw(imagined).svg


def test_a_batch_of_any_shape_is_a_grid_that_says_what_it_leaves_out(state):
    batch = jax.tree.map(lambda leaf: np.broadcast_to(leaf, (2, 5, *leaf.shape)), state)
    assert cards_laid(draw(batch).svg) == 110
    assert draw(batch, batch.current_player).text.count("G9 B9") == 10
    assert draw(batch, limit=3).text.endswith("and 7 more games")
    assert "and 6 more games" in words(batch._repr_svg_())


def test_names_stay_text(state):
    picture = draw(state, players=["<b>&\x1b[2J\0", HOSTILE, "same", "same"])
    assert {"<b>&\\x1b[2J\\x00", "same 2", "same 3"} <= set(words(picture.svg))
    assert "<img" not in picture.svg
    assert "\x1b" not in picture.text


@pytest.mark.parametrize("count", [3, 4, 5, 6])
def test_any_scene_is_drawn_with_every_card_readable_and_on_the_table(count):
    emblems = [*cards.EMBLEMS, *["unheard of"] * 6]
    hand = tuple(Card(f"c{n}", str(n), emblem) for n, emblem in enumerate(emblems[: 60 // count]))
    seats = tuple(Seat(f"P{n}", hand, ("2 tricks",), ("bid 3",)) for n in range(count))
    scene = Scene(seats, 1, (Pile(hand[:1], "trump"),), notes=("round 9",))
    root = ElementTree.fromstring(svg.single(scene))
    fans = [group for group in root.findall("{*}g") if group.find("{*}use") is not None]
    assert [len(fan) for fan in fans] == [len(hand)] * count
    for fan in fans:
        left = float(re.match(r"translate\((\S+)", fan.get("transform"))[1])
        assert float(fan[1].get("x")) > 18
        assert 10 < left < svg.WIDTH - 10 - cards.WIDTH - float(fan[-1].get("x"))
    assert text.table(scene).count("[bid 3]") == count


def test_a_state_that_cannot_be_drawn_displays_its_fields(state):
    assert tiny_game.state_at(2, 1)._repr_svg_() is None
    assert "Seat 1 to move" in draw(tiny_game.state_at(2, 1)).text
    assert jax.tree.map(np.shape, state)._repr_svg_() is None
    assert jax.eval_shape(lambda: state)._repr_svg_() is None


def test_bad_input_is_named(state):
    for seat in (4, -1, 1.0, "0", True, [0, 1]):
        with pytest.raises(TichujaxError, match="a seat is one integer from 0 to 3"):
            draw(state, seat)
    with pytest.raises(TichujaxError, match="not Tichu"):
        draw(tichujax.make("tichu"))
    with pytest.raises(TichujaxError, match="must name 4 seats"):
        draw(state, players=["one"])
    with pytest.raises(TichujaxError, match="outside jit"):
        jax.eval_shape(draw, state)


def test_saving_overwrites_nothing_unasked(state, tmp_path):
    path = tmp_path / "table.svg"
    draw(state).save(path)
    with pytest.raises(TichujaxError, match="exists already"):
        draw(state, 0).save(path)
    assert path.read_text("utf-8").strip() == draw(state).svg
    draw(state, 0).save(path, overwrite=True)
    assert path.read_text("utf-8").strip() == draw(state, 0).svg
    with pytest.raises(TichujaxError, match=r"must end in \.svg or \.txt"):
        draw(state).save(tmp_path / "table.png")
