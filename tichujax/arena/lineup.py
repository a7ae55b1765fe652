"""Who sits where in each playing of a deal."""

import copy
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from tichujax.agents.base import Agent, Untraced, as_pytree
from tichujax.agents.fitting import Fitted, game_for, game_for_all
from tichujax.arena.players.loading import check_player, listed
from tichujax.arena.players.player import Player
from tichujax.core import Env
from tichujax.pictures.scene import counted
from tichujax.support.errors import TichujaxError

Side: TypeAlias = Agent | Player | Sequence[Agent | Player]


class Lineup:
    """Members are numbered: those of the first side, those of the second, then the reserves."""

    def __init__(
        self, env: Env, first: Side, second: Side, reserves: Sequence[Agent | Player] = ()
    ) -> None:
        sides = listed(first), listed(second)
        members: dict[int, Any] = dict(enumerate([*sides[0], *sides[1], *reserves]))
        for member in members.values():
            check_player(member)
        self.who = members_by_seat(env, *map(len, sides))
        agents = {n: member for n, member in members.items() if _is_compiled(member)}
        self.players = {n: player for n, player in members.items() if n not in agents}
        self.agents = {n: Fitted(as_pytree(a), game_for(a, env)) for n, a in agents.items()}
        self.env = game_for_all(agents.values(), env)

    def reseated(self, who: np.ndarray) -> "Lineup":
        """With other members in the seats, which needs nothing compiled anew.

        `who` may hold the seatings of several deals, which then take turns.
        """
        lineup = copy.copy(self)
        lineup.who = who.astype(np.int32)
        lineup.players = {n: player for n, player in self.players.items() if n in who}
        return lineup


def _is_compiled(member: Agent | Player) -> bool:
    return isinstance(member, Agent) and not isinstance(member, Untraced)


def members_by_seat(env: Env, firsts: int, seconds: int) -> np.ndarray:
    """int32[seatings, num_players]. Several members take their side's seats in order."""
    who = np.zeros(env.seatings.shape, np.int32)
    sides = ("first", env.seatings, 0, firsts), ("second", ~env.seatings, firsts, seconds)
    for name, seatings, before, size in sides:
        for row, seats in zip(who, seatings, strict=True):
            if size not in (1, seats.sum()):
                raise TichujaxError(
                    f"the {name} side has {counted(seats.sum(), 'seat')} in {env.full_id}: "
                    f"name one player for all, or one for each, not {size}"
                )
            row[seats] = before + np.arange(size)
    return who
