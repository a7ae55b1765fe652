import os

import jax
import pytest

from tests.playing import quick_trick_games  # noqa: F401
from tichujax.core.registry import GAMES


@pytest.fixture(scope="session", autouse=True)
def _compile_once(tmp_path_factory):
    """Workers and subprocesses of one test run share their compiled programs."""
    root = tmp_path_factory.getbasetemp()
    fresh = str((root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / "compiled")
    cache = os.environ.get("JAX_COMPILATION_CACHE_DIR", fresh)
    os.environ["JAX_COMPILATION_CACHE_DIR"] = cache
    jax.config.update("jax_compilation_cache_dir", cache)


@pytest.fixture
def tiny(monkeypatch):
    """Registers the game "tiny", which takes far longer to compile than to run."""
    monkeypatch.setitem(GAMES.entries, "tiny", "tests.tiny_game:Tiny")
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)
