"""A table from game to game, on the smallest game that there is."""

import itertools
import json

import pytest

from tests.games.tichu.logs.test_tch import ROUND
from tests.play.web.server import order
from tests.play.web.talking import lines_of, open_table, refusal_of, seated
from tests.recorded import run
from tests.sitting import HOSTILE
from tichujax import records
from tichujax.core.registry import GAMES
from tichujax.play import Table
from tichujax.play.web import limits, study
from tichujax.play.web.config import Folder, config_from
from tichujax.play.web.host import Host
from tichujax.play.web.menu import Menu


def test_every_move_is_in_a_record_from_which_a_new_server_and_the_terminal_go_on(serve, tmp_path):
    client = serve(("leduc",))
    with seated(client, link := open_table(client, "leduc", "Ann", "random")) as seat:
        seat.due()
        seat.ask("move", line="call")
        before = seat.due()
        assert before["choices"]
        with seated(serve(("leduc",), seed=2), link) as again:
            assert again.due() | {"turn": 0} == before | {"turn": 0}
    (record,) = records.load(tmp_path)
    assert (record.players, record.finished) == (("Ann", "random"), False)
    assert len(Table.resume(record).moves) == len(before["choices"]["buttons"])


def test_the_deal_moves_on_and_the_sheet_adds_up(serve, tmp_path):
    client, results = serve(), []
    with seated(client, link := open_table(client, "kuhn", "Ann", "random")) as seat:
        assert seat.due()["seats"][1]["cards"] == [["", "", ""]]
        assert "is over yet" in refusal_of(client.get(f"/api/seats/{link}/record"))
        for number in range(3):
            end = seat.finish()
            assert end["you"] == number % 2
            assert all(name for ((name, _, _),) in end["hands"])
            results.append(end["sheet"]["rows"][-1][0])
            seat.ask("next")
        assert seat.view["sheet"]["total"] == [sum(results), -sum(results)]
    (saved := tmp_path / "saved.jsonl").write_text(client.get(f"/api/seats/{link}/record").text)
    assert [x.rounds[0].score[x.players.index("Ann")] for x in records.load(saved)] == results


def test_an_agent_keeps_its_memory_at_a_table_that_a_new_server_reopens(
    serve, tmp_path, monkeypatch
):
    monkeypatch.setitem(GAMES.entries, "recall", "tests.recall:Recall")
    offer = ("recall",), (agent := "tests.recall:PERFECT",)
    client = serve(*offer)
    with seated(client, link := open_table(client, "recall", "Ann", *[agent] * 3)) as seat:
        for _ in range(2):
            seat.due()
            seat.ask("move", line="heads")
        seat.due()
    with seated(serve(*offer), link) as seat:
        seat.finish()
    (record,) = records.load(tmp_path)
    assert Table.resume(record, agent)._game.returns[1:].tolist() == [1, 1, 1]


def test_a_seeded_server_deals_on_after_a_restart_as_an_unbroken_one_would(serve, tmp_path):
    def play(client, link, games):
        with seated(client, link) as seat:
            for _ in range(games):
                seat.finish()
                seat.ask("next")
            seat.finish()
        return [x.rounds for x in records.load(sorted(tmp_path.glob(f"*-{link[:12]}-*")))]

    client = serve(("leduc",))
    whole, broken = (open_table(client, "leduc", "Ann", "random") for _ in range(2))
    unbroken = play(client, whole, 4)
    play(client, broken, 1)
    assert play(serve(("leduc",)), broken, 3) == unbroken
    assert len({str(rounds[0].deal) for rounds in unbroken}) > 3


def test_undo_and_hints_are_for_one_person_among_agents(serve):
    client = serve()
    with seated(client, open_table(client, "kuhn", "Ann", "random")) as seat:
        start = seat.due()
        assert seat.ask("undo")["reason"] == "you have no move to take back"
        lines = {button["action"]: button["line"] for button in start["choices"]["buttons"]}
        seat.ask("move", line=lines[seat.ask("hint")["action"]])
        assert seat.due()["undo"]
        crossed = start["turn"] + 1  # sent before the agent's answer had arrived
        assert seat.view["turn"] > crossed
        assert seat.ask("undo", turn=crossed) | {"turn": 0} == start

    with seated(client, open_table(client, "kuhn", "Ann", "")) as host:
        invited = host.due()["seats"][1]
        assert (invited["name"], invited["away"]) == ("Player 2", True)
        with seated(client, invited["link"]) as friend:
            assert [x["link"] for x in friend.hear()["seats"]] == [None, None]
            assert friend.ask("move", line="#1")["reason"] == "it is not your turn"
            assert friend.ask("pace", pace="slow")["reason"] == "only the host sets the pace"
            assert host.ask("hint")["reason"] == "there are no hints among people"
            host.ask("move", line="#1")
            assert host.ask("undo")["reason"] == "there is no undo among people"
            friend.due()
            assert friend.ask("name", name=HOSTILE[-30:])["name"].isprintable()


def test_a_table_says_when_it_cannot_be_saved_and_catches_up(serve, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    client = serve()
    with seated(client, open_table(client, "kuhn", "Ann", "random")) as seat:
        seat.due()
        with monkeypatch.context() as patch:
            patch.setattr(Folder, "save_record", full)
            assert "No space left" in seat.finish()["trouble"]
        assert not seat.ask("pace", pace="quick")["trouble"]
    assert next(records.load(tmp_path)).finished


@pytest.mark.parametrize(
    ("pattern", "old", "new", "reason"),
    [
        (".tables/*", "places", "", "is damaged"),
        (".tables/*", 'table": 1', 'table": 2', "has format version 2"),
        (".tables/*", '"random"', '"cmd:true"', "was not started with cmd:true"),
        ("*.jsonl", '"0: ', '"1: ', "moves out of turn"),
    ],
)
def test_a_damaged_table_is_named_and_left_as_it_is(serve, tmp_path, pattern, old, new, reason):
    client = serve()
    with seated(client, link := open_table(client, "kuhn", "Ann", "random")) as seat:
        seat.finish()
    (file,) = tmp_path.glob(pattern)
    file.write_text(damaged := file.read_text().replace(old, new))
    with seated(serve(), link) as seat:
        assert reason in seat.hear()["reason"]
    assert file.read_text() == damaged


def test_the_coach_looks_at_a_round_that_is_over_and_at_an_upload(serve, monkeypatch):
    client = serve()
    with seated(client, link := open_table(client, "kuhn", "Ann", "random")) as seat:
        seat.due()
        assert "rounds that are over" in refusal_of(client.post(f"/api/seats/{link}/coach/0"))
        end = seat.finish()
    _, played, decisions, *lessons, last = lines_of(client.post(f"/api/seats/{link}/coach/0"))
    assert last == {"type": "done"}
    assert played["result"] == end["sheet"]["total"][0]
    assert played["frames"][0]["seats"][1]["cards"] == [["", "", ""]]
    assert [lesson["move"] for lesson in lessons] == decisions["moves"] != []
    assert sorted(chances[1] for chances in lessons[0]["hidden"].values()) == pytest.approx(
        [0.5, 0.5], abs=0.1
    )

    file = client.get(f"/api/seats/{link}/record").content
    listed = lines_of(client.post("/api/upload", content=file))[1]["rounds"]
    assert listed == [{"names": ["Ann", "random"], "seat": 0}]
    assert lines_of(client.post("/api/upload/1/0", content=file))[3:-1] == lessons

    def reason(content, place="1/0"):
        return lines_of(client.post(f"/api/upload/{place}", content=content))[-1]["reason"]

    assert "no round 2" in reason(file, "2/0")
    assert "no seat 2" in reason(file, "1/2")
    assert "holds no round" in reason(b"\x1f\x8b\x08\x00")
    assert "tests.kuhn" in reason(json.dumps(json.loads(file) | {"game": "tests.kuhn:Kuhn"}))
    other = lines_of(serve(("leduc",)).post("/api/upload/1/0", content=file))
    assert other[-1]["reason"].endswith("this server was not started with --games kuhn")
    monkeypatch.setattr(limits, "UPLOADED_ROUNDS", 2)
    assert (
        "2 rounds at most" in lines_of(client.post("/api/upload", content=file * 3))[-1]["reason"]
    )


@pytest.mark.optimised
@pytest.mark.parametrize(("game", "end"), [("tichu", "The round"), ("tichu_match", "Round 2")])
def test_a_logs_damage_is_listed_at_once_and_a_match_takes_its_rounds(serve, game, end):
    client, wrong = serve((game,)), ROUND.replace("(2)cy: Dr", "(3)di: RA")
    log = (ROUND * 2 + wrong + ROUND[: ROUND.index("(2)cy: S3")]).encode()
    *sound, damaged, cut = lines_of(client.post("/api/upload", content=log))[1]["rounds"]
    assert sound == [{"names": ["ann", "bob", "cy", "di"], "seat": 0}] * 2
    assert damaged["damage"] == "round 3, line 119: di moves out of turn: cy is to move"
    assert (damaged["cut_off"], cut["cut_off"]) == (False, True)
    _, played = itertools.islice(study.uploaded_round(client.lobby.menu, log, 2, 0), 2)
    assert (played["game"], played["result"]) == (game, 200)
    assert played["frames"][-1]["tricks"][-1]["deeds"][-1]["outcome"][0].startswith(
        f"{end} is over"
    )


def test_advice_is_given_in_a_game_whose_positions_can_be_typed():
    assert Menu(["threechu", "tientsin", "tichu"], ["random"]).advised_game == "tichu"
    assert Menu(["threechu", "kuhn"], ["random"]).advised_game is None


def test_a_poker_system_takes_a_seat_but_does_not_coach(serve):
    client = serve(("kuhn:players=3",), ("pluribus+blueprint",))
    assert not client.lobby.menu.has_coach("kuhn:players=3")
    link = open_table(client, "kuhn:players=3", "Ann", *["pluribus+blueprint"] * 2)
    with seated(client, link) as seat:
        assert len(seat.finish()["hands"]) == 3


@pytest.mark.parametrize("game", ["kuhn", pytest.param("holdem", marks=pytest.mark.slow)])
@pytest.mark.parametrize("folds", [True, False])
def test_among_people_a_poker_hand_stays_secret_unless_it_is_shown_down(serve, game, folds):
    client = serve((game,))
    links = [open_table(client, game, "Ann", "")]
    with seated(client, links[0]) as ann:
        links.append(ann.until(bool)["seats"][1]["link"])
        with seated(client, links[1]) as ben:
            dealt = [x.until(bool)["seats"][n]["cards"] for n, x in enumerate((ann, ben))]
            first, second = (ann, ben) if ann.view["choices"] else (ben, ann)
            first.ask(
                "move",
                line=f"#{len(first.view['choices']['buttons'])}" if game == "kuhn" else "all-in",
            )
            second.due()
            second.ask("move", line="#1" if folds else "#2")
            ends = [seat.until(lambda view: view["hands"]) for seat in (ann, ben)]
    for own, (link, end) in enumerate(zip(links, ends, strict=True)):
        other = 1 - own
        assert end["hands"][own] == dealt[own]
        assert end["hands"][other] == ([] if folds else dealt[other])
        assert (json.dumps(dealt[other][0]) in json.dumps(end)) != folds
        assert not end["finished"]
        assert "folded hands" in refusal_of(client.get(f"/api/seats/{link}/record"))
        if folds and game == "kuhn":
            _, played, _, *lessons, _ = lines_of(client.post(f"/api/seats/{link}/coach/0"))
            assert json.dumps(dealt[other][0]) not in json.dumps(played)
            assert [lesson["truth"] for lesson in lessons] == [None]


def test_the_par_of_a_finished_round_is_that_of_the_review(serve, tmp_path, capsys):
    client = serve()
    with seated(client, link := open_table(client, "kuhn", "Mara", "random")) as seat:
        assert "over" in refusal_of(client.post(f"/api/seats/{link}/par/0"))
        for _ in range(2):  # in the second deal Mara has the other seat
            rows = seat.finish()["sheet"]["rows"]
            last = lines_of(client.post(f"/api/seats/{link}/par/{len(rows) - 1}"))[0]
            turn = seat.view["turn"]
            seat.socket.send_json({"do": "next", "turn": turn})
            seat.until(lambda view, turn=turn: view["turn"] > turn)
        found = [lines_of(client.post(f"/api/seats/{link}/par/{row}"))[0] for row in range(2)]
    assert [x["result"] for x in found] == [row[0] for row in rows]
    assert last == found[1]
    _, text = run(capsys, "review", tmp_path, "--par", "--agent", "random", "--json")
    assert [x["par"] for x in found] == pytest.approx(
        [json.loads(x)["par"] for x in text.splitlines()], abs=1e-4
    )
    assert client.get("/api/ci95/3").json() == pytest.approx(4.303, abs=1e-3)
    assert "two" in refusal_of(client.get("/api/ci95/1"))


def test_poker_among_people_has_no_par_since_it_would_tell_of_folded_hands(serve):
    client = serve()
    link = open_table(client, "kuhn", "Mara", "Nils")
    with seated(client, link) as mara:
        friend = mara.hear()["seats"][1]["link"]
        with seated(client, friend) as nils:
            mara.due(), mara.ask("move", line="#2"), nils.due(), nils.ask("move", line="#1")
            assert nils.due()["sheet"]["number"] is None
            (answer,) = lines_of(client.post(f"/api/seats/{link}/par/0"))
    assert answer == {"type": "refusal", "reason": "the par would tell of the others' folded hands"}


@pytest.mark.parametrize(
    ("sitters", "names"),
    [
        (("Ben", "random", "random"), ["Ben", "Ada", "Cleo"]),
        (("random", "ADA", "random"), ["Ben", "ADA", "Cleo"]),
        (("Ann", "Ann", "random"), ["Ann", "2. Ann", "Cleo"]),
    ],
)
def test_people_keep_their_names_and_no_two_places_share_one(sitters, names):
    config = config_from(order("kuhn:players=3", *sitters), Menu(["kuhn:players=3"], ["random"]), 0)
    for config.number in range(3):
        assert [config.names[config.seat_of(place)] for place in range(3)] == names


def test_names_and_colours_stay_with_their_players_while_the_deal_moves_on(serve):
    client = serve()
    with seated(client, open_table(client, "kuhn", "Ben", "random")) as seat:
        for _ in range(2):
            end = seat.finish()
            players = [end["seats"][n] for (n,) in end["sheet"]["columns"]]
            assert [(x["name"], x["side"]) for x in players] == [("Ben", 0), ("Ada", 1)]
            seat.ask("next")


def test_a_seat_alone_is_told_of_its_other_pages(serve):
    client = serve()
    with seated(client, open_table(client, "kuhn", "Ann", "")) as host:
        link = host.until(bool)["seats"][1]["link"]
        with seated(client, link) as friend:
            assert friend.hear()["pages"] == 1
            with seated(client, link):
                assert friend.hear()["pages"] == 2
                assert host.hear()["pages"] == 1
            assert friend.hear()["pages"] == 1


def test_a_restart_shows_a_result_only_until_it_has_been_left(tmp_path):
    menu, folder = Menu(["wizard"], ["random"]), Folder(tmp_path)
    config = config_from(order("wizard", "Ann", "", "", ""), menu, 0)
    host = Host(config, menu, folder, 0)

    def after_a_restart():
        return Host(config, menu, folder, 0).view(0, {0: 1})

    while not host.session.round.over:
        mover = int(host.session.game.state.current_player)
        host.answer(mover, {"do": "move", "turn": host.session.turn, "line": "#1"})
    for place in range(4):
        assert after_a_restart()["hands"]
        host.answer(place, {"do": "next", "turn": host.session.turn})
    assert after_a_restart() | {"turn": 0} == host.view(0, {0: 1}) | {"turn": 0}
    assert not after_a_restart()["hands"]
