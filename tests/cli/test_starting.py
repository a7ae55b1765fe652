"""The compilation cache, and the notice about an idle GPU."""

import os
import shutil
import warnings
from importlib import metadata

import jax
import numpy as np
import platformdirs
import pytest
from jax.experimental.compilation_cache import compilation_cache

from tests.commands import refusal
from tichujax.cli import terminal
from tichujax.compute import cache


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Where the cache will be, in a JAX that has none."""
    before = {name: value for name, value in jax.config.values.items() if "cache" in name}
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda *_, **__: tmp_path / "user")
    jax.config.update("jax_compilation_cache_dir", None)
    compilation_cache.reset_cache()
    yield tmp_path / "user/compiled"
    for name, value in before.items():
        if jax.config.values[name] != value:
            jax.config.update(name, value)
    compilation_cache.reset_cache()


def compile_anew():
    return jax.jit(lambda x: 3 * x)(np.int32(5))


def test_a_command_keeps_even_small_programs_and_finds_them_again(folder, capsys, caplog):
    compile_anew()
    refusal(capsys, "bench", "--seconds", 0)
    compile_anew()
    assert len(list(folder.iterdir())) == 1
    with caplog.at_level("DEBUG", "jax._src.compiler"):
        compile_anew()
    assert "cache hit" in caplog.text


@pytest.mark.parametrize("argv", ["--no-cache bench --seconds 0", "bench --seconds 0 --no-cache"])
def test_the_cache_can_be_turned_off(argv, folder, capsys):
    refusal(capsys, *argv.split())
    cache.use_cache()
    compile_anew()
    assert not folder.exists()


def test_a_users_own_folder_wins(folder, tmp_path):
    jax.config.update("jax_compilation_cache_dir", own := str(tmp_path / "own"))
    cache.use_cache()
    assert jax.config.values["jax_compilation_cache_dir"] == own
    assert not folder.exists()


@pytest.mark.parametrize("trouble", ["damaged", "unwritable"])
def test_a_cache_that_fails_costs_only_time(trouble, folder, capfd):
    if trouble == "unwritable":
        folder.parent.write_text("a file, where a folder should be")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        cache.use_cache()
        compile_anew()
        if trouble == "damaged":
            (file,) = folder.iterdir()
            file.write_bytes(file.read_bytes()[:99])
        assert compile_anew() == 15
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_an_entry_that_was_cut_short_is_replaced(share, folder, caplog):
    cache.use_cache()
    compile_anew()
    (file,) = folder.iterdir()
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    assert compile_anew() == 15
    with caplog.at_level("DEBUG", "jax._src.compiler"):
        assert compile_anew() == 15
    assert "cache hit" in caplog.text


def test_the_programs_that_were_used_longest_ago_make_room(folder, monkeypatch):
    monkeypatch.setattr(cache, "_MOST_BYTES", 25)
    folder.mkdir(parents=True)
    for name, read, written in [("read", 9, 1), ("old", 2, 2), ("new", 5, 5)]:
        (folder / f"{name}-cache").write_bytes(bytes(10))
        os.utime(folder / f"{name}-cache", (read, written))
    (folder / "empty-cache").touch()
    cache.use_cache()
    assert {file.name for file in folder.iterdir()} == {"read-cache", "new-cache"}


def test_a_driver_without_a_plugin_is_mentioned_once(monkeypatch, capsys):
    plugins = []
    monkeypatch.delenv("JAX_PLATFORMS", raising=False)
    monkeypatch.setattr(metadata, "entry_points", lambda group: plugins)
    monkeypatch.setattr(shutil, "which", lambda name: None)
    assert terminal.idle_gpu_notice() is None

    monkeypatch.setattr(shutil, "which", lambda name: f"/usr/bin/{name}")
    terminal._mention_an_idle_gpu.cache_clear()
    for _ in range(2):
        terminal.Common().apply()
    (line,) = capsys.readouterr().err.splitlines()
    assert "JAX runs on the CPU" in line

    plugins.append(metadata.EntryPoint("xla_cuda12", "jax_plugins.xla_cuda12", "jax_plugins"))
    assert terminal.idle_gpu_notice() is None
