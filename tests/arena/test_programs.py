"""Outside programs as players: the protocol, and all the ways in which they fail."""

import json
import shutil
import time
from pathlib import Path

import jax
import pytest

from tests.arena.test_players import DEALS, ENV, RANDOM, RULE, _games  # noqa: F401
from tests.bots import NODE_BOT, PYTHON_BOT, KingBets, program
from tests.commands import refusal
from tests.play.test_play import keyboard  # noqa: F401
from tests.recorded import run
from tests.sitting import sit
from tichujax import Program, TichujaxError, load_agent, load_player, records
from tichujax.arena import Stopped, evaluate

# As KingBets for two games, and then whatever is put in for FAULT.
FAULTY = """
import json, os, subprocess, sys, time
def note(pid):
    with open(os.path.join(os.path.dirname(__file__), "pids"), "a") as file:
        print(pid, file=file)
note(os.getpid())
games = 0
for line in sys.stdin:
    message = json.loads(line)
    games += message["type"] == "start"
    if message["type"] == "hello":
        print('{"protocol": 1}', flush=True)
    if message["type"] == "choose":
        answer = {"request": message["request"], "action": int(message["observation"]["observation"][2])}
        if games > 2:
            FAULT
        print(json.dumps(answer), flush=True)
"""  # noqa: E501


def all_ended(folder):
    def runs(pid):
        status = Path(f"/proc/{pid}/status")
        return status.exists() and "zombie" not in status.read_text()

    pids = (folder / "pids").read_text().split()
    for _ in range(100):  # a killed grandchild is not waited for
        if not any(map(runs, pids)):
            return True
        time.sleep(0.02)
    return False


def test_a_program_that_copies_an_agent_gets_its_result(tmp_path):
    bot = load_player(program(tmp_path, FAULTY.replace("FAULT", "pass")), ENV)
    assert evaluate(ENV, bot, RANDOM, DEALS, tables=10) == evaluate(ENV, RULE, RANDOM, DEALS)
    assert len((tmp_path / "pids").read_text().split()) == 10
    assert all_ended(tmp_path)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("note(subprocess.Popen(['sleep', '60']).pid); time.sleep(60)", "time limit of 5 s"),
        ("sys.exit(3)", "ended with exit code 3"),
        ("os.kill(os.getpid(), 9)", "was killed by signal 9"),
        ("while True: print('x' * 999, end='')", "a line of more than 65,536 bytes"),
        ("while True: print('thinking')", "sent 'thinking' where"),
        ("sys.stdout.buffer.write(b'\\xff\\x1b[2J\\n')", "belongs on standard error"),
        ("answer = [1]", r"sent '\[1\]' where"),
        ("answer['request'] -= 1", r'where \{"request": \d, "action": \.\.\.\} is due'),
        ("answer['action'] = 2", "chose an illegal action: 2"),
        ("answer['action'] = 1.0", "neither an action nor its name"),
    ],
)
def test_a_faulty_program_is_named_and_ended(tmp_path, fault, cause):
    limit = 5 if "sleep" in fault else 30
    bot = load_player(program(tmp_path, FAULTY.replace("FAULT", fault)), ENV, limit)
    with pytest.raises(Stopped, match=f"^the program .*bot.py.* in seat 0 .*{cause}") as caught:
        evaluate(ENV, bot, RANDOM, DEALS, tables=2)
    assert str(caught.value).isprintable()
    assert caught.value.result == evaluate(ENV, KingBets(), RANDOM, 2, tables=2)
    assert all_ended(tmp_path)


def test_the_commands_keep_what_was_played(tmp_path, capsys, keyboard):  # noqa: F811
    bot, flags = program(tmp_path, FAULTY.replace("FAULT", "sys.exit(3)")), ("--game", "full_kuhn")
    match = *flags, "--tables", 2
    code, screen = run(capsys, "eval", bot, "random", *match, "--json", "--record", "a.jsonl")
    report = json.loads(screen.splitlines()[0])
    assert (code, report["rounds"]) == (2, 4)
    assert screen.splitlines()[1:] == [f"error: {report['stopped']}"]
    assert [record.finished for record in records.load("a.jsonl")] == [True] * 4 + [False] * 2

    code, screen = run(capsys, "tournament", "rule", "random", bot, *match, "--deals", DEALS)
    assert code == 2
    assert "24 rounds of full_kuhn" in screen
    assert "; 4 rounds of full_kuhn" in screen

    keyboard.append("bet")
    bot = program(tmp_path, FAULTY.replace("games > 2", "True").replace("FAULT", "sys.exit(3)"))
    code, screen = run(capsys, "play", *flags, "--opponents", bot, "--out", "b.jsonl")
    assert code == 2
    assert "in seat 1 ended with exit code 3" in screen
    assert next(records.load("b.jsonl")).rounds[0].moves == ("0: bet",)


def test_bad_programs_are_refused_at_once(tmp_path, capsys):
    for name, cause in [
        ("cmd:", "needs a command"),
        ("cmd:no-such-program", "no such executable"),
        ("cmd:python 'bot.py", "No closing quotation"),
        (program(tmp_path, "print('{\"protocol\": 2}')"), 'where {"protocol": 1} is due'),
    ]:
        assert cause in refusal(capsys, "eval", name, "rule", "--game", "full_kuhn", "--tables", 2)
    assert "time limit must be" in refusal(capsys, "eval", "rule", "rule", "--time-limit", "nan")
    assert "tables must be" in refusal(capsys, "eval", "rule", "rule", "--tables", 0)


def test_load_agent_starts_no_program(tmp_path):
    with pytest.raises(TichujaxError):
        load_agent(program(tmp_path, FAULTY), ENV)
    assert not (tmp_path / "pids").exists()


def test_the_documented_bot_plays_a_round_of_tichu(tmp_path):
    assert len(PYTHON_BOT.splitlines()) <= 30
    jax.config.update("jax_disable_most_optimizations", False)  # to share compiled programs
    table = sit(partner=(name := program(tmp_path, PYTHON_BOT)))
    while table.moves:
        table.play("#1")
    assert table.record.finished
    assert table.record.players[2] == name
    assert any(
        move.startswith("2: ") and move.count(" ") > 3 for move in table.record.rounds[0].moves
    )


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_the_documented_bots_meet(tmp_path):
    (tmp_path / "bot.js").write_text(NODE_BOT)
    bots = (
        Program(["node", tmp_path / "bot.js"], ENV),
        load_player(program(tmp_path, PYTHON_BOT), ENV),
    )
    result = evaluate(ENV, *bots, 50, tables=2)
    assert result.rounds == 100
    assert result.mean > 0  # the other never bets
