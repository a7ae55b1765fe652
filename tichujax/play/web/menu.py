"""The games and agents that a server was started with. A page can name only these."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tichujax import catalog
from tichujax.agents import Agent, load_agent
from tichujax.agents.base import Untraced
from tichujax.agents.loading import shipped
from tichujax.agents.memory import has_memory
from tichujax.arena.players.loading import available
from tichujax.core import Env, make
from tichujax.core.dialogue import Dialogue
from tichujax.core.history import inner_game
from tichujax.core.notation import Notation
from tichujax.core.registry import available_envs
from tichujax.play.coach import Coach
from tichujax.play.par import Par
from tichujax.play.story import has_tricks
from tichujax.records.record import check_recordable
from tichujax.support.errors import TichujaxError


class Menu:
    """What a server offers: by default all registered games, each with its built-in agents."""

    def __init__(self, games: Sequence[str] = (), agents: Sequence[str] = ()) -> None:
        self.games = {game: inner_game(make(game)) for game in games} or _default_games()
        for env in self.games.values():
            check_recordable(env)
        self._loaded: dict[tuple[str, str], Agent] = {}
        self._coaches: dict[str, Coach] = {}
        self._pars: dict[str, Par] = {}
        # By game: the names that a page is told of.
        self.agents = {
            game: [] if agents else _default_agents(env) for game, env in self.games.items()
        }
        for name in dict.fromkeys(agents):
            self._add(name)
        if lacking := [game for game in games if not self.agents[game]]:
            raise TichujaxError(f"none of the agents can play {lacking[0]}")
        self.games = {game: env for game, env in self.games.items() if self.agents[game]}

    def agent(self, game: str, name: str) -> Agent:
        if name not in self.agents.get(game, ()):
            raise TichujaxError(f"this server was not started with {name} for {game}")
        if (game, name) not in self._loaded:  # a default agent, loaded on demand
            self._loaded[game, name] = load_agent(name, self.games[game])
        return self._loaded[game, name]

    def adviser(self, game: str) -> Agent:
        return self.agent(game, self.agents[game][0])

    def has_coach(self, game: str) -> bool:
        """Return whether the game has a coach and hints, which need an adviser fit for search."""
        first = self._loaded.get((game, self.agents[game][0]))
        is_fit = not (isinstance(first, Untraced) or has_memory(first))
        return self.games[game].supplies("resample") and is_fit

    def coach(self, game: str) -> Coach:
        if game not in self._coaches:
            self._coaches[game] = Coach(self.games[game], self.adviser(game))
        return self._coaches[game]

    def par(self, game: str) -> Par:
        if game not in self._pars:
            self._pars[game] = Par(self.games[game], self.adviser(game))
        return self._pars[game]

    @property
    def advised_game(self) -> str | None:
        """Return the first game in which a position can be typed, if there is one.

        A game that extends another inherits its notation, but has other positions.
        """
        for game, env in self.games.items():
            has_reader = type(env.notation).read_position is not Notation.read_position
            if has_reader and not env.spec.extends:
                return game
        return None

    def name_of(self, env: Env) -> str:
        """Return the menu's name for a record's game, and refuse one that is not on offer."""
        for game, offered in self.games.items():
            if offered == inner_game(env):
                return game
        raise TichujaxError(f"this server was not started with --games {env.full_id}")

    def describe(self, game: str) -> dict[str, Any]:
        env = self.games[game]
        dialogue = env.notation.dialogue([""] * env.num_players)
        return {
            "game": game,
            "title": env.spec.title if _is_listed(env) else env.id.replace("_", " ").capitalize(),
            "variant": env.spec.variants.get(game, env.full_id),
            "teams": dialogue.teams,
            "agents": self.agents[game],
            "coached": self.has_coach(game),
            "match": env.has_rounds,
            "decimals": max(env.decimals - 1, 0),
            "style": _style(dialogue),
            "faces": dialogue.faces,
        }

    def _add(self, name: str) -> None:
        """Offer an agent for each game that it can play. A path is shown by its last part."""
        shown, refusals = Path(name).name or name, []
        while any(shown in names for names in self.agents.values()):
            shown += "'"
        for game, env in self.games.items():
            try:
                self._loaded[game, shown] = load_agent(name, env)
                self.agents[game].append(shown)
            except TichujaxError as refusal:
                refusals.append(refusal)
        if len(refusals) == len(self.games):
            raise refusals[0]


def _default_games() -> dict[str, Env]:
    """Return the variants that each registered game lists, or the game itself if it lists none."""
    games: dict[str, Env] = {}
    for name in available_envs():
        try:
            env = make(name)
        except TichujaxError:
            continue  # it needs options, which --games can give
        offered = env.spec.variants if _is_listed(env) else [name]
        games |= {game: make(game) for game in offered}
    return games


def _is_listed(env: Env) -> bool:
    return env.id in (game.partition(":")[0] for game in env.spec.variants)


def _default_agents(env: Env) -> list[str]:
    names = []
    if available("pretrained", env) == "pretrained":
        names += ["pretrained", "pretrained+search"] if env.supplies("resample") else ["pretrained"]
    names += [name for name in env.spec.agents if name not in env.spec.unlisted_agents]
    if env.supplies("rule_action"):
        names.append("rule")
    systems = [name for name in catalog.PAPER_AGENTS if f"{name}-v1" in shipped(env)]
    return [*names, *systems, "random"]


def _style(dialogue: Dialogue) -> str:
    """Return how the page lays out the game. Where one may pass, a play beats the last."""
    if not has_tricks(dialogue):
        return "betting"
    return "climbing" if dialogue.env.notation.decline >= 0 else "taking"
