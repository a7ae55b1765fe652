"""`tichujax bench`. Nothing here depends on how fast the machine is."""

import json
import math
import subprocess
import sys
import time
from contextlib import closing

import pytest

from tests.commands import refusal
from tests.kuhn import Kuhn
from tichujax import TichujaxError
from tichujax.arena.timing import fresh, speed
from tichujax.arena.timing import suite as timings
from tichujax.cli import main
from tichujax.core.registry import GAMES

FIGURES = ["steps_per_cpu_second", "steps_per_second", "compile_seconds"]


def bench(capsys, *flags):
    main(["bench", "--seconds", "0.01", *flags])
    return capsys.readouterr().out


@pytest.fixture
def _made_up_figures(monkeypatch):
    def figures(game, size, seconds, dense=False):
        return speed.BatchSpeed(
            size, (1.0 if dense else 100.0) * size, 1.0, 2.5, None, None, 1, 1, "abacus"
        )

    monkeypatch.setattr(speed, "_in_fresh_process", figures)


def test_a_real_run_times_games_that_end_and_are_dealt_anew(capsys):
    report = json.loads(bench(capsys, "--game", "tichu_simple", "--batch-sizes", "16", "--json"))
    (batch,) = report["batches"]
    assert batch.items() <= report.items()
    assert (report["game"], report["batch_size"]) == ("tichu_simple", 16)
    assert all(report[figure] > 0 for figure in FIGURES)
    assert 50 < report["steps"] / report["episodes"] < 400
    assert sys.platform == "win32" or 10 < report["peak_memory_mb"] < 10_000
    assert {"tichujax", "jax", "jaxlib", "python"} <= set(report["versions"])


@pytest.mark.usefixtures("_made_up_figures")
def test_the_top_level_is_the_batch_nearest_to_4096(capsys):
    report = json.loads(bench(capsys, "--json"))
    assert [batch["batch_size"] for batch in report["batches"]] == [410, 4096, 40960]
    assert report["steps_per_cpu_second"] == 409_600
    assert json.loads(bench(capsys, "--json", "--batch-sizes", "8000", "1"))["batch_size"] == 8000


@pytest.mark.usefixtures("_made_up_figures")
def test_the_table_has_a_row_a_batch_and_compares_with_the_peer(capsys):
    pytest.importorskip("pyspiel")
    text = bench(capsys)
    for part in ("tichu on abacus", "41,000", "409,600", "4,096,000", "dou_dizhu", "times as many"):
        assert part in text
    assert json.loads(bench(capsys, "--json"))["peer_steps_per_cpu_second"] > 0


@pytest.mark.usefixtures("_made_up_figures")
def test_a_game_with_compact_legal_actions_is_also_timed_with_its_mask(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    assert "dense mask, at batch 256: 256 steps" in bench(capsys, "--game", "doudizhu")
    assert "dense" not in json.loads(bench(capsys, "--json"))


@pytest.mark.usefixtures("_made_up_figures")
def test_without_open_spiel_there_is_no_peer(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    assert "peer_steps_per_cpu_second" not in json.loads(bench(capsys, "--json"))
    assert "dou_dizhu" not in bench(capsys)


def test_memory_on_other_systems(monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr(resource, "getrusage", lambda _: resource.struct_rusage([3 * 10**8] * 16))
    with monkeypatch.context() as patch:
        patch.setattr(speed.Path, "exists", lambda _: False)
        found = []
        for system in ("darwin", "win32"):
            patch.setattr(sys, "platform", system)
            found.append(speed.peak_memory_mb())
    assert found == [300, None]


class Broken(Kuhn):
    def reset(self, key):
        raise ValueError(f"no cards for a stake of {self.stake}")


def test_a_fresh_process_finds_a_users_game_and_its_failure_is_told_in_one_line():
    with pytest.raises(TichujaxError, match=r"^batch 8 failed: .*no cards for a stake of 2.5$"):
        speed.benchmark(Broken(stake=2.5), [8], 1.0)


def test_a_game_that_no_other_process_can_import_is_refused():
    with pytest.raises(TichujaxError, match="cannot import Scripted: define it at the top"):
        speed.benchmark(type("Scripted", (Kuhn,), {"__module__": "__main__"})(), [8], 1.0)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--game chess", "unknown game 'chess'"),
        ("--batch-sizes 8 0", "at least 1"),
        ("--batch-sizes", "at least 1"),
        ("--batch-sizes many", "batch-sizes"),
        ("--seconds 0", "above 0"),
        ("--seconds nan", "finite"),
        ("--suite", "go together"),
        ("--suite --out x.json --minutes nan", "--minutes must be"),
        ("--suite --out no/such/folder/x.json", "no/such/folder"),
    ],
)
def test_impossible_flags_get_one_line(capsys, flags, cause):
    assert cause in refusal(capsys, "bench", *flags.split())


@pytest.fixture
def suite(tmp_path, monkeypatch):
    """Runs the suite on a made-up GPU: 2**20 games of Wizard do not fit, and DMC never compiles."""
    waiting = []

    class Process:
        def __init__(self, function, env, *arguments, settings=None):
            self.task = function, env, arguments
            waiting.append(self)

        def is_ready_by(self, deadline):
            self.is_ready = True
            return self.task[2][:1] != ("dmc",)

        def result(self, timeout):
            function, env, _ = self.task
            if function is timings.fingerprint:
                return {"sha256": "False", "platform": "cpu"}
            assert 0 <= timeout < 300
            assert not json.loads((tmp_path / "suite.json").read_bytes())["finished"]
            if function is timings.room_for_processes:
                return 6
            assert all(other.is_ready for other in waiting)  # nothing compiles during a timing
            return timings.check(env) if function is timings.check else timed(*self.task)

        def close(self):
            if self in waiting:
                waiting.remove(self)

    def fingerprint(env):
        return {"sha256": str(env.id == "doppelkopf"), "platform": "gpu"}

    def timed(function, env, arguments):
        if function not in (speed.time_batch, timings.time_bridge):
            return {"steps_per_second": 7.0, "steps_per_cpu_second": 7.0, "device": "abacus"}
        if (env.id, arguments[0]) == ("wizard", 2**20):
            raise TichujaxError("failed: out of memory")
        return speed.BatchSpeed(arguments[0], 1.0, 2e7, 2.5, None, None, 1, 1, "abacus")

    def run(*flags):
        main(["bench", "--suite", "--out", str(tmp_path / "suite.json"), *flags])
        return json.loads((tmp_path / "suite.json").read_bytes())

    monkeypatch.setattr(fresh, "Process", Process)
    monkeypatch.setattr(timings, "fingerprint", fingerprint)
    return run


def test_the_suite_goes_up_to_what_fits_and_keeps_an_earlier_file(suite, tmp_path, capsys):
    report = suite("--other-games", "wizard")
    assert (report["format_version"], report["finished"]) == (1, True)
    assert [check["same_as_cpu"] for check in report["checks"]] == [True, True]
    assert [row["learner"] for row in report["learners"]] == ["ppo", "dqn", "dmc", "bc"]
    assert len(report["batches"]) == 3 * 4
    text = capsys.readouterr().out
    for line in (
        "tichu, batch 1,048,576: 20,000,000 steps/second on abacus",
        "tichu, batch 4,194,304: skipped, as it would take too long",
        "wizard, batch 1,048,576: failed: out of memory",
        "wizard, batch 4,194,304: skipped, like a smaller batch",
        "pgx bridge_bidding, batch 4,096: 20,000,000",
        "tichu, dmc: ran out of time",
        "tichu, from Python: 7 steps/CPU-second",
    ):
        assert line in text
    assert "exists already" in refusal(capsys, "bench", "--suite", "--out", tmp_path / "suite.json")


def test_the_suite_fails_on_a_device_that_plays_other_games(suite, capsys):
    with pytest.raises(SystemExit, match="1"):
        suite()
    assert "doppelkopf, checked: OTHER GAMES THAN THE CPU" in capsys.readouterr().out


def test_the_suite_notes_what_it_had_no_time_for(suite):
    assert {row["missing"] for row in suite("--minutes", "1e-9")["learners"]} == {"ran out of time"}


def test_a_process_is_timed_only_once_it_is_asked():
    with closing(fresh.Process(speed.time_batch, Kuhn(), 4, 0.01)) as process:
        assert not process.is_ready_by(time.monotonic())
        assert process.is_ready_by(math.inf)
        with pytest.raises(subprocess.TimeoutExpired):
            process._child.wait(1)
        assert speed.BatchSpeed(*process.result()).episodes > 0


def test_a_fingerprint_tells_games_apart_and_a_game_is_timed_from_python():
    prints = [timings.fingerprint(game)["sha256"] for game in (Kuhn(), Kuhn(), Kuhn(stake=2.0))]
    assert prints[0] == prints[1] != prints[2]
    assert timings.time_python(Kuhn(), 0.01)["steps_per_cpu_second"] > 0


@pytest.mark.slow
def test_the_suite_for_real(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(GAMES.entries, "kuhn", Kuhn)
    game = ["--game", "kuhn", "--other-games"]
    small = ["--batch-sizes", "16", "--learners", "ppo", "--minutes", "10", "--json"]
    report = json.loads(bench(capsys, "--suite", "--out", str(tmp_path / "out"), *game, *small))
    rows = [*report["batches"], *report["python"], *report["learners"]]
    assert [row.get("missing") or row["steps_per_cpu_second"] > 0 for row in rows] == [True] * 4
    assert report["checks"][0]["sha256"] == timings.fingerprint(Kuhn())["sha256"]
