import gc
import os

import jax
import psutil
import pytest
from jax._src import compiler

from tests.kuhn import FullKuhn, Kuhn
from tichujax.agents.networks.registry import NETWORKS
from tichujax.core.registry import GAMES

# On a GPU many processes share the memory, and runs must repeat bit for bit.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ["XLA_FLAGS"] = "--xla_gpu_deterministic_ops=true " + os.getenv("XLA_FLAGS", "")


@pytest.fixture(scope="session", autouse=True)
def _compile_once(tmp_path_factory):
    """Workers and subprocesses of one test run share their compiled programs."""
    root = tmp_path_factory.getbasetemp()
    fresh = str((root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / "compiled")
    cache = os.environ.get("JAX_COMPILATION_CACHE_DIR", fresh)
    os.environ["JAX_COMPILATION_CACHE_DIR"] = cache
    jax.config.update("jax_compilation_cache_dir", cache)


@pytest.fixture(scope="session", autouse=True)
def _quick_emitters():
    """Unoptimised programs also skip XLA's newer CPU emitters, which double the time to compile.

    XLA_FLAGS would hold for every test, so the option is added to each compilation instead.
    """
    if not jax.__version__.startswith("0.10."):  # other releases may lack the option
        return
    original = compiler.get_compile_options

    def get_compile_options(*args, **named):
        if jax.config.read("jax_disable_most_optimizations"):
            own = named.get("env_options_overrides") or {}
            named["env_options_overrides"] = {"xla_cpu_use_fusion_emitters": False} | own
        return original(*args, **named)

    compiler.get_compile_options = get_compile_options


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Compile unoptimised, in a third of the time, unless the test is marked. Subprocesses too."""
    quick = item.get_closest_marker("optimised") is None
    if not quick and jax.config.read("jax_disable_most_optimizations"):
        jax.clear_caches()  # or `jit` would reuse what an earlier test compiled unoptimised
    jax.config.update("jax_disable_most_optimizations", quick)
    os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = str(quick)


@pytest.fixture(scope="module", autouse=True)
def _room_for_programs():
    """Each compiled program takes memory maps, of which Linux allows a process 65,530."""
    yield
    if psutil.Process().memory_info().rss > 4e9:
        jax.clear_caches()
        gc.collect()


@pytest.fixture
def tiny(monkeypatch):
    """Registers the game "tiny", which takes far longer to compile than to run."""
    monkeypatch.setitem(GAMES.entries, "tiny", "tests.tiny_game:Tiny")


@pytest.fixture
def registries(monkeypatch):
    """What a test registers is forgotten after it, and so is the id that Kuhn poker is given."""
    for registry in (GAMES, NETWORKS):
        monkeypatch.setattr(registry, "entries", dict(registry.entries))
    for game in (Kuhn, FullKuhn):
        monkeypatch.setattr(game, "id", None, raising=False)
        del game.id
    yield
    for game in (Kuhn, FullKuhn):
        game.id = None  # for monkeypatch to undo
