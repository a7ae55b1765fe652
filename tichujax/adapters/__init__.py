"""Adapters that present the games as PettingZoo, Gymnasium and pgx environments."""

import contextlib
import os
from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from jax._src import xla_bridge

from tichujax.agents import Agent
from tichujax.core import Env, make
from tichujax.core.registry import GAMES
from tichujax.support.errors import TichujaxError, require_extra

if TYPE_CHECKING:
    from tichujax.adapters.all_seats import AllSeats
    from tichujax.adapters.as_pgx import PgxEnv
    from tichujax.adapters.one_seat import OneSeat

__all__ = ["gymnasium_env", "pettingzoo_env", "pgx_env", "register_with_gymnasium"]

_forked_late = False  # whether this process was forked from one in which JAX had started


def pettingzoo_env(game: str | Env = "tichu", render_mode: str | None = None) -> "AllSeats":
    """Return the game as a PettingZoo AEC environment, with the agents "player_0" and so on."""
    require_extra("pettingzoo")
    from tichujax.adapters.all_seats import AllSeats

    return AllSeats(make(game), render_mode)


def gymnasium_env(
    game: str | Env = "tichu",
    seat: int = 0,
    others: str | Agent | Sequence[str | Agent] = "rule",
    render_mode: str | None = None,
    **options: Any,
) -> "OneSeat":
    """Return one seat of the game as a Gymnasium environment.

    `others` is the agent for all other seats, or one for each, from the next seat on. `options` are
    the game's.
    """
    require_extra("gymnasium")
    from tichujax.adapters.one_seat import OneSeat

    return OneSeat(game, seat, others, render_mode, **options)


def pgx_env(game: str | Env = "tichu") -> "PgxEnv":
    """Return the game as a `pgx.Env`, whose states hold the observation and the mask."""
    require_extra("pgx")
    from tichujax.adapters.as_pgx import PgxEnv

    return PgxEnv(make(game))


def register_with_gymnasium() -> None:
    """Give each game an id such as "tichujax/tichu-v1". Importing this package does it too."""
    require_extra("gymnasium")
    import gymnasium

    for game in GAMES.names():
        with contextlib.suppress(TichujaxError):  # another package's game that does not load
            name = f"tichujax/{game}-v{GAMES.get(game).version}"
            if name not in gymnasium.registry:
                gymnasium.register(name, f"{__name__}.one_seat:OneSeat", kwargs={"game": game})


def refuse_late_fork() -> None:
    """Refuse to run in a process forked after JAX started, since it lacks JAX's threads."""
    if _forked_late:
        raise TichujaxError(
            "this process was forked after JAX had started, and would hang: give AsyncVectorEnv "
            'context="spawn", or gymnasium.make_vec vector_kwargs={"context": "spawn"}'
        )


def _note_fork() -> None:
    global _forked_late
    _forked_late = bool(xla_bridge._backends)  # its accessor takes a lock that may be held


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
if find_spec("gymnasium"):
    register_with_gymnasium()
