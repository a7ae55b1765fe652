"""Each rule in which Threechu or Tientsin differs from Tichu, and their agreement with referees."""

import random

import jax
import pytest

import tichujax
from tests.referee import variants
from tests.referee.cards import DECK
from tests.table import EVEN_DEAL, Table
from tichujax import TichujaxError, arena
from tichujax.core.dialogue import Move
from tichujax.games.tichu import Phase, parse_hands
from tichujax.pictures.scene import FACE_DOWN
from tichujax.play.live import LiveGame, steps_of
from tichujax.play.steps import steps_in
from tichujax.play.web.session import Session
from tichujax.play.web.view import readings, view_of

SOLOIST, DUMMY = 1, 3
SIX_HANDS = [DECK[seat::6] for seat in range(6)]
CORNERS = {
    "threechu": {"wish does not bind", "Tichu at seat 3", "bomb out of turn at seat 3"},
    "tientsin": {"dragon across", *(f"Dog with {count} partners in" for count in (1, 2))},
}


def threechu(*hands):
    return Table(*hands, game="threechu")


def tientsin(*hands):
    return Table(*hands, game="tientsin")


def dealt(game):
    hands = EVEN_DEAL if game == "threechu" else SIX_HANDS
    table, first = Table(*hands, game=game), variants.GAMES[game].first
    table.state = table.env.reset_from(parse_hands(hands), parse_hands([x[:first] for x in hands]))
    return table


def exchanged():
    return dealt("threechu").play("pass", "pass", *["give 2", "give 3"] * 4)


def sit(table):
    """A browser's session at this table, with a person for every player."""
    people, start = [None] * table.env.num_players, jax.device_get(table.state)
    return Session(LiveGame(table.env, people, 0, past=(start, [])), [])


def open_seats(table, player):
    """The seats whose cards the player's picture shows. The observation must show as many."""
    seats = jax.device_get(table.state).scene(player, "ABC").seats
    shown = {seat for seat in range(4) if FACE_DOWN not in seats[seat].cards}
    fields = table.env.split_observation(table.env.observe(table.state, player))
    assert fields["hand"].sum() + fields["open_hand"].sum() == sum(
        len(seats[x].cards) for x in shown
    )
    return shown


@pytest.mark.parametrize("game", CORNERS)
def test_the_engine_and_its_rule_agent_agree_with_the_referee(game):
    seen = variants.compare(game, rounds=96, seed=0, check_rule_agent=True)
    assert CORNERS[game] | {"wish binds", "cards counted", "cards not counted"} <= set(seen)


@pytest.mark.parametrize("game", CORNERS)
def test_people_play_a_round_by_the_offered_cards_and_buttons_and_its_record_replays(game):
    table = dealt(game)
    session, rng = sit(table), random.Random(0)
    while not session.round.over:
        seat = int(session.game.state.current_player)
        if not (choices := view_of(session, seat)["choices"]):
            session.go_on()
            continue
        lines = [button["line"] for button in choices["buttons"]]
        for card in choices["cards"]:
            lines += [x["line"] for x in readings(session, seat, [card]) if not x["flaw"]]
        session.play(seat, rng.choice(lines or ["#1"]))
    view = view_of(session, 0)
    assert view["summary"]
    assert sum(map(len, view["hands"])) == 56
    _, steps = steps_of(session.game.record([], {}))
    assert steps[-1].after.rewards.tolist() == session.game.returns.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("game", CORNERS)
def test_the_shipped_agent_beats_the_rule_agent_by_50_points(game):
    agents = (tichujax.load_agent(name, game) for name in ("pretrained", "rule"))
    result = arena.evaluate(tichujax.make(game), *agents, deals=64)
    assert result.mean - result.ci95 > 50


# Threechu


def test_only_the_soloists_opponents_may_call_grand_tichu():
    table = dealt("threechu")
    assert table.seats_of("grand tichu", "pass") == [0, 2]
    assert table.state.phase == Phase.EXCHANGE


def test_the_soloist_sees_the_dummy_once_all_is_dealt_and_the_others_after_the_exchange():
    tables = dealt("threechu"), dealt("threechu").play("pass", "pass"), exchanged()
    assert [open_seats(table, SOLOIST) for table in tables] == [{1}, {1, 3}, {1, 3}]
    assert [open_seats(table, 2) for table in tables] == [{2}, {2}, {2, 3}]


def test_each_hand_gives_to_the_opposing_hands_and_the_soloist_gives_for_the_dummy():
    table = dealt("threechu").play("pass", "pass")
    assert table.seats_of(*["give 2", "give 3"] * 4) == [0, 0, 1, 1, 2, 2, 1, 1]
    assert table.hand(DUMMY) - set(EVEN_DEAL[DUMMY]) == {"B2", "G3"}
    assert (table.state.gifts[:, 1] == -1).all()


def test_the_dummy_keeps_its_own_turn_also_after_the_soloist_is_out():
    table = threechu("R2 RA", "R3", "R4 RK", "R5 RQ")
    assert table.seats_of("2", "3", "4", "5", "pass", "pass", "Q") == [0, 1, 2, 1, 0, 2, 1]
    assert table.over


def test_tichu_may_be_called_for_the_dummy():
    table = threechu("R2 RA", "R3 RJ", "R4 RK", "R5").play("2", "3", "4")
    out_of_turn = table.env.call_tichu(table.state, SOLOIST)
    assert table.play("tichu").state.calls.tolist() == out_of_turn.calls.tolist() == [0, 0, 0, 1]


def test_the_dummy_need_not_obey_a_wish_but_ends_it_by_playing_the_rank():
    table = threechu("Mahjong R2", "R3 R4", "G3 G4", "R9 RK").play("Mahjong", "wish 9")
    assert table.play("pass", "pass").legal == {"pass", "9", "K"}
    assert table.play("9").state.wish == 0
    assert threechu("Mahjong R2", "R9 RK", "G3", "G4").play("Mahjong", "wish 9").legal == {"9"}


def test_the_dummy_may_wish_and_bomb_out_of_turn():
    table = threechu("R2 R3", "R4", "R5", "Mahjong R9 G9 B9 S9 RK").play("2")
    assert table.seats_of("bomb 9 9 9 9", "pass", "pass", "pass") == [1, 0, 1, 2]
    assert table.play("Mahjong").seats_of("wish 3") == [SOLOIST]


def test_each_player_is_credited_with_its_sides_score_and_the_rewards_sum_to_zero():
    table = threechu("R2 RA", "R3", "R4 RK", "R5").play("2", "3", "pass")
    before = table.state
    assert table.play("5").rewards == [-100, 200, -100]
    parts = table.env.notation.dialogue("ABC").score(before, table.state)
    assert sum(parts.values()).tolist() == [0, 200, 0]


def test_resampling_keeps_the_open_dummy_and_deals_the_soloist_anew():
    table = exchanged()
    other = table.env.resample(jax.random.key(0), table.state, 0)
    assert (other.hands == table.state.hands).all(1).tolist() == [True, False, False, True]


def test_a_person_plays_the_dummys_cards():
    table = threechu("R2 RA", "R3 RJ", "R4 RK", "R5 RQ").play("2", "3", "4")
    dialogue, state = table.env.notation.dialogue("ABC"), jax.device_get(table.state)
    assert [card.name for card in dialogue.hand(state)] == ["R5", "RQ"]
    assert dialogue.tell(*steps_in("q", dialogue, state)[0], 0) == ["Dummy: RQ"]


def test_the_default_observation_is_the_asked_players_while_several_hands_may_bomb():
    table = threechu("R2 R7 G7 B7 S7", "R8 G8 B8 S8 RA", "R4 G4 B4 S4", "R9 G9 B9 S9 RK")
    table.play("2")
    for seat in 2, DUMMY, 0:
        assert (table.state.mover, table.state.phase) == (seat, Phase.BOMB)
        assert (table.env.observe(table.state) == table.env.observe(table.state, table.seat)).all()
        table.play("pass")


@pytest.mark.parametrize(("rank", "owner"), [("8", SOLOIST), ("9", DUMMY)])
def test_a_person_is_offered_the_bombs_of_both_hands(rank, owner):
    session = sit(threechu("R2 R3", "R8 G8 B8 S8 RA", "R4 R5", "R9 G9 B9 S9 RK"))
    session.play(0, "2")
    session.play(SOLOIST, "pass")
    session.bomb(SOLOIST, session.env.parse_action(f"bomb {rank} {rank} {rank} {rank}"))
    assert session.game.state.table_owner == owner


# Tientsin


def test_grand_tichu_is_called_on_six_cards_and_two_seats_get_a_tenth():
    table = dealt("tientsin")
    table.state = table.env.reset(jax.random.key(0))
    assert [len(table.hand(seat)) for seat in range(6)] == [6] * 6
    assert table.seats_of(*["pass"] * 6) == [0, 1, 2, 3, 4, 5]
    assert [len(table.hand(seat)) for seat in range(6)] == [10, 10, 9, 9, 9, 9]


def test_each_player_gives_one_card_to_each_partner_and_none_to_opponents():
    table = dealt("tientsin").play(*["pass"] * 6)
    while table.state.phase == Phase.EXCHANGE:
        table.play(min(table.legal))
    for seat in range(6):
        held = [len(table.hand(seat) & set(SIX_HANDS[(seat + on) % 6])) for on in range(1, 6)]
        assert held == [0, 1, 0, 1, 0]


@pytest.mark.parametrize(("action", "leader"), [("dog to next", 2), ("dog to previous", 4)])
def test_the_dogs_player_chooses_the_partner_who_leads(action, leader):
    table = tientsin("Dog R2", "R3", "R4", "R5", "R6", "R7").play("Dog")
    assert (table.seat, table.legal) == (0, {"dog to next", "dog to previous"})
    dialogue, state = table.env.notation.dialogue("ABCDEF"), jax.device_get(table.state)
    assert dialogue.ask(state) == "Give the lead to next (C) or previous (E)"
    assert dialogue.read(state, str(leader)) == [Move(table.env.parse_action(action))]
    assert (table.play(action).seat, table.state.phase) == (leader, Phase.LEAD)


@pytest.mark.parametrize(("fourth", "leader"), [("pass", 4), ("6", 1)])
def test_the_dog_goes_to_the_only_partner_with_cards_or_else_to_the_next_seat(fourth, leader):
    table = tientsin("R2 RA Dog G2", "R3", "R4", "G3", "R6", "B3")
    table.play("2", "pass", "4", "pass", fourth, "pass", "A")
    while table.state.phase == Phase.FOLLOW:
        table.play("pass")
    assert (table.play("Dog").seat, table.state.phase) == (leader, Phase.LEAD)


@pytest.mark.parametrize(("word", "taker"), [("to next", 1), ("across", 3), ("to previous", 5)])
def test_the_dragons_trick_goes_to_any_opponent_once_all_five_have_passed(word, taker):
    table = tientsin("Dragon R2", "R3", "R4", "R5", "R6", "R7")
    assert table.seats_of("Dragon", *["pass"] * 5, f"dragon {word}") == [0, 1, 2, 3, 4, 5, 0]
    assert table.state.points.tolist() == [25 * (seat == taker) for seat in range(6)]


def test_the_last_players_hand_and_tricks_go_to_the_other_team_and_the_fifths_to_the_first():
    table = tientsin("RK R2 G5", "Dragon", "R4", "R6", "R7", "GK R10")
    table.play("K", *["pass"] * 5)  # Seat 0 wins 10 points, and will be last with a five in hand.
    table.play("2", "pass", "4", "6", "7", "10", "pass", "pass")  # Seat 2 is out first.
    table.play("K", "pass", "Dragon", "dragon across")  # Seat 1 is out fifth, and seat 4 gets 35.
    assert table.state.standing.tolist() == [35, 10 + 5 + 10]
    table = tientsin("R2 G2", "RK", "R4", "R6", "R7", "R10")
    table.play("2", "pass", "4", "6", "7", "10", "pass", "K")  # The fifth out wins 20 points.
    assert table.state.standing.tolist() == [20, 0]


def test_there_is_no_double_victory_and_a_triple_victory_scores_300():
    table = tientsin("R2", "RK", "R3", "GK", "R4", "BK").play("2", "pass", "3")
    assert not table.over
    assert table.play("pass", "4").rewards == [300, -300] * 3


def test_a_team_that_is_out_after_an_opponent_scores_only_its_cards():
    table = tientsin("R2", "R3", "R4", "RK", "R6", "GK").play("2", "3", "4", "pass", "6")
    assert not table.over
    assert table.play("K").state.standing.tolist() == [10 + 10, 0]


def test_the_new_actions_take_the_ids_of_bombs_that_no_hand_can_hold():
    with pytest.raises(TichujaxError, match="long enough"):
        tichujax.make("tientsin").parse_action("bomb 2 3 4 5 6 7 8 9 10 J Q K A")


def test_seat_0_leads_from_given_hands_without_the_mah_jong():
    hands = parse_hands(["R2", "R3", "R4", "R5", "R6", "R7"])
    assert tichujax.make("tientsin").reset_after_exchange(hands).current_player == 0


def test_a_seat_is_to_move_also_after_the_dog_has_ended_the_round():
    table = tientsin("R2 G2", "R3", "R4", "R5", "R6", "R7 Dog")
    table.play("2", "3", "4", "5", "6", "7", "pass", "Dog")
    assert table.over
    assert table.state.current_player in range(6)
