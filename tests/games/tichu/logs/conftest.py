import jax
import pytest


@pytest.fixture(scope="package", autouse=True)
def _optimised_replay():
    """Forget any replay that an earlier test compiled unoptimised, since `jit` would reuse it."""
    jax.clear_caches()
