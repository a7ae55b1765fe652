"""Python players in the arena and at the table, given deals, users' games and histories."""

import dataclasses
import json
import random
import sys
import threading
import xml.etree.ElementTree as ET
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests.bots import Echo, KingBets, Unjitted, diarist
from tests.commands import refusal
from tests.kuhn import FullKuhn, Kuhn
from tests.play.test_play import keyboard  # noqa: F401
from tests.recorded import run
from tests.tiny_game import Perfect, Tiny
from tichujax import TichujaxError, WithHistory, load_agent, records
from tichujax.arena import Stopped, evaluate, tournament
from tichujax.arena.results import joined
from tichujax.arena.timing.speed import thinking_time
from tichujax.core.dialogue import Move
from tichujax.core.history import HistoryState
from tichujax.core.registry import GAMES
from tichujax.games.tichu.actions import ACTIONS, KIND, Kind
from tichujax.play import Table, review
from tichujax.play.live import LiveGame

ENV = FullKuhn()
RULE, RANDOM = load_agent("rule", ENV), load_agent("random", ENV)
DEALS = 12


@pytest.fixture(autouse=True)
def _games(monkeypatch, tiny):
    for name, game in (("kuhn", Kuhn), ("full_kuhn", FullKuhn), ("unjitted", Unjitted)):
        monkeypatch.setitem(GAMES.entries, name, game)


def games_of(*arguments, **options):
    played = []
    evaluate(*arguments, on_games=played.append, **options)
    return joined(played)


@pytest.mark.parametrize("tables", [None, 10])
def test_a_player_that_copies_an_agent_gets_its_result(tables):
    result = evaluate("full_kuhn", KingBets(), RANDOM, DEALS, seed=3, tables=tables)
    assert result == evaluate(ENV, RULE, RANDOM, DEALS, seed=3)
    assert result.ci95 > 0


def test_a_tournament_is_the_same_with_a_player_for_an_agent():
    standings = tournament("full_kuhn", {"a": KingBets(), "b": RANDOM}, DEALS)
    assert standings == tournament(ENV, {"a": RULE, "b": RANDOM}, DEALS)


def test_each_seat_at_each_table_has_its_own_copy():
    player, diaries = diarist()
    evaluate(ENV, player, player, deals=5, tables=4)
    assert player.diary is None
    assert len(diaries) == 8
    assert sum(call[0] == "start" for diary in diaries for call in diary) == 20
    for diary in diaries:
        seat = diary[0][1]
        game = [("start", seat), ("see", 0, 1), ("see", 1, 1)]
        calls = [call for call in diary if call[0] != "choose"]
        assert calls == [*game * (len(calls) // 3), ("close",)]


def test_copies_draw_different_numbers_and_one_that_cannot_be_made_is_explained():
    drawn = []

    class Dicer(KingBets):
        def __init__(self):
            self.dice = random.Random(0)

        def start(self, seat):
            drawn.append(self.dice.random())

    evaluate(ENV, player := Dicer(), RANDOM, DEALS, tables=10)
    assert len(set(drawn)) == 2 * DEALS
    player.lock = threading.Lock()
    with pytest.raises(Stopped, match="Dicer in seat 0 cannot be copied"):
        evaluate(ENV, player, RANDOM, DEALS)


def test_a_side_is_seated_in_order():
    env, (player, diaries) = Tiny(), diarist(lambda view: "right")
    perfect = Perfect(env)
    mixed = games_of(env, [perfect, player], perfect, 4)
    assert sorted(diary[0][1] for diary in diaries) == [2] * 4 + [3] * 4
    assert (mixed.actions[::2, 3] == 1).all()

    class Right:
        def act(self, key, state):
            return jnp.int32(1)

    assert (games_of(env, (perfect, Right()), perfect, 4).returns == mixed.returns).all()
    with pytest.raises(TichujaxError, match="second side has 2 seats"):
        evaluate(env, perfect, [player] * 3)


def test_a_tichu_player_sees_what_its_history_holds_and_no_more():
    def choose(view):
        assert view.observation.base is None
        assert len(view.hand) == view.fields["hand"].sum()
        others = [seat.cards for n, seat in enumerate(view.scene.seats) if n != view.seat]
        assert not any(card.name for cards in others for card in cards)
        plain = [a for a in view.legal if not ACTIONS[a].is_bomb and a not in (1, 2)]
        return view.env.action_name((plain or view.legal)[-1])

    jax.config.update("jax_disable_most_optimizations", False)  # to share compiled programs
    env, (player, diaries) = tichujax.make("tichu"), diarist(choose)
    games = games_of(env, player, player, 4, seed=1)
    declines = 0
    for row in range(0, 8, 2):
        state, seen = env.reset(games.keys[row]), [[] for _ in range(4)]
        for action in games.actions[row][games.actions[row] >= 0].tolist():
            mover, declined = int(state.current_player), bool(env.is_aside(state))
            declines += declined
            for seat in [mover] if declined else range(4):
                hidden = KIND[action] == Kind.GIVE and seat != mover
                seen[seat].append(("see", mover, -1 if hidden else action))
            state = env.step(state, action)
        assert [[c for c in d if c[0] == "see"] for d in diaries[4 * row : 4 * row + 4]] == seen
    assert declines


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (7, "chose an illegal action: 7"),
        (-1, "chose an illegal action: -1"),
        (True, "neither an action nor its name"),
        (None, "neither an action nor its name"),
        (10**30, "neither an action nor its name"),
        ("fold\n\x1b", "is not a move of full_kuhn"),
        (KeyError, r"raised KeyError in choose \(test_players.py, line \d+\)"),
    ],
)
def test_a_player_that_fails_leaves_the_finished_deals(answer, cause):
    class Failing(KingBets):
        games = 0

        def start(self, seat):
            self.games += 1

        def choose(self, view):
            if self.games < 3:
                return super().choose(view)
            return {}["card"] if answer is KeyError else answer

    with pytest.raises(Stopped, match=f"^the player Failing in seat 0 .*{cause}") as caught:
        evaluate(ENV, Failing(), RANDOM, DEALS, tables=10)
    stop = caught.value
    assert str(stop).isprintable()
    assert stop.result == evaluate(ENV, KingBets(), RANDOM, 10, tables=10)
    assert len(stop.unfinished.actions) == 4
    assert isinstance(stop.__cause__, KeyError) == (answer is KeyError)


def test_given_deals_are_played_as_they_are():
    games, result = games_of(ENV, RULE, RANDOM, DEALS), evaluate(ENV, RULE, RANDOM, DEALS)
    keys = games.keys[::2]
    saved = list(records.record_games(ENV, games.keys, games.actions))
    paired = [dataclasses.replace(record, group=n // 2) for n, record in enumerate(saved)]
    states = jax.vmap(ENV.reset)(keys)
    for deals in (keys, np.asarray(jax.random.key_data(keys)), states, saved[::2], paired):
        assert evaluate(ENV, RULE, RANDOM, deals) == result
    assert evaluate(ENV, KingBets(), RANDOM, states, tables=10) == result
    kings = states.replace(cards=np.tile([2, 0], (DEALS, 1)))
    assert (games_of(ENV, RULE, RANDOM, kings).returns[:, 0] > 0).all()

    over = states.replace(terminated=np.arange(DEALS) == 3)
    for deals, cause in [
        (over, "deal 3 is a game that is over"),
        ([], "at least 1"),
        ("games.jsonl", "keys, first states or records"),
        (2.5, "keys, first states or records"),
        (np.arange(4), "keys, first states or records"),
        (Tiny().reset(keys[0]), "not a row of states of full_kuhn"),
        (dataclasses.replace(saved[0], env=Tiny()), "record 1 is of tiny"),
    ]:
        with pytest.raises(TichujaxError, match=cause):
            evaluate(ENV, RULE, RANDOM, deals)


def test_a_bare_game_is_evaluated_recorded_and_dealt_from_a_file(capsys, tmp_path):
    command = "eval", "tests.bots:KingBets", "random", "--game", "kuhn", "--json"
    file = tmp_path / "games.jsonl"
    code, first = run(capsys, *command, "--deals", DEALS, "--record", file)
    assert (code, json.loads(first)["rounds"]) == (0, 2 * DEALS)
    assert next(records.load(file)).players == ("tests.bots:KingBets", "random")
    assert run(capsys, *command, "--deals-from", file) == (0, first)
    assert "only 12 deals" in refusal(capsys, *command, "--deals-from", file, "--deals", 13)
    assert "review needs resample" in refusal(capsys, "review", file)
    assert "search needs resample" in refusal(capsys, "search", "--game", "kuhn")


def test_a_bare_game_is_played_in_the_terminal(keyboard, capsys):  # noqa: F811
    keyboard += ["hint", "", "1"]
    code, screen = run(capsys, "play", "--game", "kuhn", "--seed", 1)
    (record,) = records.load("kuhn-1.jsonl")
    card, (won, lost) = record.rounds[0].deal["cards"][0], record.rounds[0].score
    assert code == 0
    assert "so the random agent stands in" in screen
    assert f"observation  {' '.join(str(int(n == card)) for n in range(9))}\n" in screen
    assert "A hint needs resample" in screen
    assert f"Result: You {won:+}, Seat 1 {lost:+}" in screen
    assert screen.count("compiling the moves of RandomAgent ...") == 1
    assert "tichujax review" not in screen


def test_a_game_whose_methods_need_jax_arrays_is_played_and_reviewed():
    table = Table("unjitted", diarist()[0], seed=0)
    assert table.hint() in table.moves
    picture = table.play("bet")._repr_html_()
    assert "Seat 1" in "".join(ET.fromstring(picture)[0].itertext())
    assert "observation" in str(review(table.record)[0])


def test_a_table_seats_a_different_player_in_each_seat():
    player, diaries = diarist(lambda view: 1)
    table = Table(Tiny(), [player, "tests.tiny_game:Perfect", "rule"], seed=0)
    assert table.record.players == ("person", "Diarist", "tests.tiny_game:Perfect", "rule")
    assert table.play("left").play("right").record.finished
    assert [call[0] for call in diaries[0]] == [
        "start",
        "see",
        "see",
        "choose",
        "see",
        "see",
        "close",
    ]
    with pytest.raises(TichujaxError, match="2 seats to fill"):
        Table(Tiny(), ["rule"] * 3, "rule")


def test_a_live_game_follows_its_steps_when_some_are_taken_back():
    (player, diaries), wide = diarist(), WithHistory(ENV, 2)
    game = LiveGame(ENV, [None, player], seed=0)
    game.steps.append(game.step(game.state, Move(0)))
    game.advance()
    assert wide.history(game.state_in(wide)).tolist() == [[0, 0], [1, 1]]
    game.steps[:] = [game.step(game.start, Move(1))]
    game.advance()
    assert wide.history(game.state_in(wide)).tolist() == [[0, 1], [1, 1]]
    seen = [call[1:] for call in diaries[0] if call[0] != "choose"]
    assert seen == [(1,), (0, 0), (1, 1), (1,), (0, 1), (1, 1), ()]


class Typed:
    """Passes, if it is given the kind of state that it expects."""

    def __init__(self, length, **env):
        self.length = length
        vars(self).update(env)

    def act(self, key, state):
        assert self.length == (state.log.actors.shape[-1] if type(state) is HistoryState else 0)
        return jnp.int32(0)


def test_each_agent_gets_the_history_that_it_needs():
    env = Tiny()
    short, long = Echo(WithHistory(env, 1)), Echo(WithHistory(env, 3))
    first = env.reset(jax.random.key(0))
    games = games_of(env, [Typed(0), diarist()[0]], [long, short], first)
    assert games.actions.tolist() == [[0, 0, -1], [1, 1, 0]]
    agents = {"a": [Typed(2), Typed(0, env=env)], "b": long}
    assert tournament(WithHistory(env, 2), agents, 1).results["b"]["a"].mean > 0
    assert thinking_time(ENV, Echo(WithHistory(ENV, 1))) > 0


def test_the_table_its_hints_and_review_give_histories():
    short, long = Echo(WithHistory(ENV, 1)), Echo(WithHistory(ENV, 2))
    table = Table(WithHistory(ENV, 3), Typed(3), seat=1, seed=0, adviser=short)
    assert table.env.history(table.state)[-1].tolist() == [1, 0]
    assert table.hint() == "pass"
    assert table.play("bet").record.env == ENV
    assert Table(ENV, long, seed=0).play("pass").state.bets.tolist() == [0, 1, -1]
    assert [remark.preferred for remark in review(table.record, short)] == [1, 0, 1]
    assert [remark.preferred for remark in review(table.record, long)] == [1, 1, 0]


def test_cards_lead_to_actions_and_actions_to_their_kind():
    env = tichujax.make("tichu")
    (bomb,), (straight,) = env.actions_of("r5 r6 r7 r8 r9"), env.actions_of("r5 r6 r7 r8 g9")
    assert [env.describe_action(a)["kind"] for a in (bomb, straight)] == ["suit_bomb", "straight"]
    assert tichujax.make("tichu_simple").actions_of(["R5", "R6", "R7", "R8", "R9"]) == (straight,)
    wild = [env.describe_action(a)["phoenix"] for a in env.actions_of("R5 G6 R7 R8 Phoenix")]
    assert wild == [4, 9]


def test_in_a_notebook_each_screen_blanks_the_last_and_nothing_is_cleared(keyboard, monkeypatch):  # noqa: F811
    shown = []

    def display(forms, raw, display_id):
        shown.append(forms)
        return SimpleNamespace(update=lambda new, raw: forms.update(new))

    kernel = SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=None))
    monkeypatch.setitem(sys.modules, "IPython", kernel)
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    keyboard.append("bet")
    (table := Table(ENV, "rule", seed=0)).run()
    assert [forms["text/html"] for forms in shown] == ["", table._repr_html_()]
