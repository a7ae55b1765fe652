"""The games as other libraries' environments. Each library is an extra, loaded on first use."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

from tichujax.agents import Agent
from tichujax.core import Env, make
from tichujax.support.errors import TichujaxError

if TYPE_CHECKING:
    from tichujax.adapters.all_seats import AllSeats
    from tichujax.adapters.one_seat import OneSeat

__all__ = ["gymnasium_env", "pettingzoo_env"]


def pettingzoo_env(game: str | Env = "tichu", render_mode: str | None = None) -> "AllSeats":
    """The game as a PettingZoo AEC environment, with the agents "player_0", "player_1", ..."""
    _require("pettingzoo")
    from tichujax.adapters.all_seats import AllSeats

    return AllSeats(game if isinstance(game, Env) else make(game), render_mode)


def gymnasium_env(
    game: str | Env = "tichu",
    seat: int = 0,
    others: str | Agent | Sequence[str | Agent] = "rule",
    render_mode: str | None = None,
) -> "OneSeat":
    """One seat as a Gymnasium environment.

    `others` is the agent for all other seats, or one for each, from the next seat on.
    """
    _require("gymnasium")
    from tichujax.adapters.one_seat import OneSeat

    return OneSeat(game if isinstance(game, Env) else make(game), seat, others, render_mode)


def _require(extra: str) -> None:
    if not find_spec(extra):
        raise TichujaxError(f'this needs an extra: in a clone, pip install ".[{extra}]"')
