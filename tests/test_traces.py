"""A command keeps its traces, and never takes one for another."""

import os
import subprocess
import sys
from dataclasses import dataclass

import jax
import numpy as np
import pytest

import tichujax
from tichujax.compute import traces


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(traces, "folder", tmp_path)
    monkeypatch.setattr(traces, "_knows_all_code", lambda: True)
    return tmp_path


@pytest.fixture
def scaled():
    """Each call is jitted anew, as in another process. `traced` counts what still had to be."""

    def call(x, factor, about=None):
        def function(x):
            call.traced += 1
            return {"scaled": (factor * x, None)}

        return jax.jit(traces.kept(function, about or factor))(x)["scaled"][0].tolist()

    call.traced = 0
    return call


def test_a_trace_is_found_again_but_not_for_other_shapes_settings_or_code(
    folder, scaled, monkeypatch
):
    assert [scaled(np.int32(x), 3) for x in (5, 7)] == [15, 21]
    assert scaled.traced == 1
    assert (scaled(np.int32(5), 4), scaled(np.int32([5]), 3)) == (20, [15])
    with jax.numpy_rank_promotion("warn"):
        scaled(np.int32(5), 3)
    monkeypatch.setattr(traces, "_code", lambda: "edited")
    scaled(np.int32(5), 3)
    assert scaled.traced == 5


@pytest.mark.parametrize("about", [object(), lambda: 0, [np.arange(5000)]])
def test_what_does_not_print_in_full_is_not_kept(about, folder, scaled):
    assert [scaled(1, factor, about) for factor in (2, 3)] == [2, 3]
    assert not list(folder.iterdir())


def test_nothing_is_kept_beside_a_users_own_code(tmp_path, scaled, monkeypatch):
    monkeypatch.setattr(traces, "folder", tmp_path)
    assert scaled(1, 2) == 2
    assert not list(tmp_path.iterdir())  # this file is such code


def test_a_damaged_trace_or_a_lost_folder_costs_only_time(folder, scaled):
    scaled(1, 2)
    (file,) = folder.iterdir()
    file.write_bytes(file.read_bytes()[:-9])
    assert [scaled(4, 2), scaled(5, 2), scaled.traced] == [8, 10, 2]
    file.unlink()
    folder.rmdir()
    folder.write_text("a file, where a folder should be")
    assert scaled(6, 2) == 12


def test_what_cannot_be_written_down_runs_as_it_is(folder):
    @jax.tree_util.register_dataclass
    @dataclass
    class Box:
        x: jax.Array

    def calls_python(x):
        return jax.pure_callback(np.negative, x, x)

    for _ in range(2):
        assert jax.jit(traces.kept(Box, "box"))(1).x == 1
        assert jax.jit(traces.kept(calls_python, "call"))(np.int32(1)) == -1


def test_states_come_back_whole_and_a_method_can_still_be_mapped(folder):
    games, keys = tichujax.VectorEnv(tichujax.make("kuhn"), 5), jax.random.split(jax.random.key(1))
    states, mapped = games.reset(keys[0]), jax.vmap(games.reset)(keys)
    assert list(folder.iterdir())
    assert jax.tree.all(jax.tree.map(lambda x, xs: (x == xs[0]).all(), states, mapped))


@pytest.mark.slow
def test_a_later_run_traces_no_update_and_ends_as_it_would_without_the_cache(tmp_path):
    settings = {name: x for name, x in os.environ.items() if "COMPILATION_CACHE" not in name}
    settings |= {"XDG_CACHE_HOME": str(tmp_path / "cache")}

    def train(flags):
        """How many traces are kept after it, and its weights."""
        argv = f"-m tichujax train ppo --game kuhn --num-envs 64 --evals 0 --overwrite {flags}"
        command = [sys.executable, *argv.split(), "--out", tmp_path / "run"]
        subprocess.run(command, env=settings, check=True)
        weights = (tmp_path / "run/weights.safetensors").read_bytes()
        return len(list(tmp_path.rglob("trace-*"))), weights

    kept, later = train("--total-steps 2000")[0], "--total-steps 3000 --seed 1"
    assert train(later) == (kept, train(f"{later} --no-cache")[1])
    assert train(f"{later} --entropy 0.5")[0] == kept + 1
