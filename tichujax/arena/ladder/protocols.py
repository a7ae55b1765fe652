"""What the benchmark plays in each game. Nothing under a protocol's name may ever change."""

from tichujax.agents.shipped import shipped
from tichujax.core import Env
from tichujax.core.spec import BenchmarkProtocol

SEED = 1991  # of the deals. No tuning may see them.


def protocol_for(env: Env) -> BenchmarkProtocol:
    """Return the game's own protocol, or else the general one with the opponents that it has."""
    rungs: tuple[str, ...] = ("random", "rule") if env.supplies("rule_action") else ("random",)
    if env.spec.rungs and shipped(env):
        rungs = env.spec.rungs
    return env.spec.protocols.get(env.full_id, BenchmarkProtocol("general-v1", rungs))


def has_teams(env: Env) -> bool:
    """Whether the arena gives a side several seats, so that it can be made of two agents."""
    return bool(env.seatings.sum(1).max() > 1)
