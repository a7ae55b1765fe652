"""The games as other libraries' environments. Each library is an extra."""

import contextlib
from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from tichujax.agents import Agent
from tichujax.core import Env, make
from tichujax.core.registry import GAMES
from tichujax.support.errors import TichujaxError

if TYPE_CHECKING:
    from tichujax.adapters.all_seats import AllSeats
    from tichujax.adapters.as_pgx import PgxEnv
    from tichujax.adapters.one_seat import OneSeat

__all__ = ["gymnasium_env", "pettingzoo_env", "pgx_env", "register_with_gymnasium"]


def pettingzoo_env(game: str | Env = "tichu", render_mode: str | None = None) -> "AllSeats":
    """The game as a PettingZoo AEC environment, with the agents "player_0", "player_1", ..."""
    _require("pettingzoo")
    from tichujax.adapters.all_seats import AllSeats

    return AllSeats(make(game), render_mode)


def gymnasium_env(
    game: str | Env = "tichu",
    seat: int = 0,
    others: str | Agent | Sequence[str | Agent] = "rule",
    render_mode: str | None = None,
    **options: Any,
) -> "OneSeat":
    """One seat as a Gymnasium environment.

    `others` is the agent for all other seats, or one for each, from the next seat on.
    `options` are the game's.
    """
    _require("gymnasium")
    from tichujax.adapters.one_seat import OneSeat

    return OneSeat(make(game, **options), seat, others, render_mode)


def pgx_env(game: str | Env = "tichu") -> "PgxEnv":
    """The game as a `pgx.Env`: pure functions, with the observation and the mask in the state."""
    _require("pgx")
    from tichujax.adapters.as_pgx import PgxEnv

    return PgxEnv(make(game))


def register_with_gymnasium() -> None:
    """Give each game an id such as "tichujax/tichu-v1". Importing this package does it too."""
    _require("gymnasium")
    import gymnasium

    for game in GAMES.names():
        with contextlib.suppress(TichujaxError):  # another package's game that does not load
            name = f"tichujax/{game}-v{GAMES.get(game).version}"
            if name not in gymnasium.registry:
                gymnasium.register(name, f"{__name__}:gymnasium_env", kwargs={"game": game})


def _require(extra: str) -> None:
    if not find_spec(extra):
        raise TichujaxError(f'this needs an extra: in a clone, pip install ".[{extra}]"')


if find_spec("gymnasium"):
    register_with_gymnasium()
