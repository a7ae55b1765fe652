"""The registry of games, and `make`, which builds one from its id and options."""

import dataclasses
import inspect
from typing import Any

from tichujax import catalog
from tichujax.core.env import Env, GivenId, defaults_of, options_of
from tichujax.support.errors import TichujaxError
from tichujax.support.registry import Registry
from tichujax.support.settings import read_options


def _admit(name: str, game: object) -> None:
    if not (isinstance(game, type) and issubclass(game, Env)):
        raise TichujaxError(f"the game {name} must be a subclass of tichujax.Env, not {game!r}")
    parameters = inspect.signature(game.__init__).parameters.keys() - {"self", "args", "kwargs"}
    if parameters - defaults_of(game).keys():
        raise TichujaxError(
            f"{game.__name__} must be a @dataclass(frozen=True), so that files can name its options"
        )
    if "id" not in vars(game):
        game.id = GivenId(game, name)  # type: ignore[assignment]
    GAMES.offer(game.id, game)  # files name a game by its id


GAMES = Registry("game", "tichujax.games", catalog.GAMES, _admit, reserved=catalog.RESERVED_GAMES)


def register(env_id: str, game: type[Env] | str) -> None:
    """Make a game known by this id: its class, or "module:Class" to import when it is needed."""
    GAMES.add(env_id, game)


def available_envs() -> tuple[str, ...]:
    """Return the ids that `make` accepts."""
    return GAMES.names()


def make(env_id: str | Env, **options: Any) -> Env:
    """Return the game with this id. Its options are keywords, or follow as in "wizard:players=5".

    An `Env` is returned as it is, or with the given options changed.
    """
    if isinstance(env_id, Env):
        if not options:
            return _usable(env_id)
        game, name, written, earlier = type(env_id), env_id.id, "", options_of(env_id)
    elif isinstance(env_id, type):
        raise TichujaxError(f"a game is an id or an instance, such as {env_id.__name__}()")
    else:
        name, _, written = str(env_id).partition(":")
        game, earlier = GAMES.get(name), {}
    defaults = defaults_of(game)
    options = earlier | read_options(name, written, defaults, options)
    for field in dataclasses.fields(game) if defaults else ():  # type: ignore[arg-type]
        needed = field.init and field.default is field.default_factory  # both are MISSING
        if needed and field.name not in options:
            raise TichujaxError(f"{name} needs the option {field.name}")
    if lacking := sorted(game.__abstractmethods__):
        raise TichujaxError(f"{game.__name__} must define {', '.join(lacking)}")
    return _usable(game(**options))


def _usable(env: Env) -> Env:
    name = type(env).__name__
    if not hasattr(env, "num_actions"):
        raise TichujaxError(f"{name} must define num_actions")
    try:
        hash(env)
    except TypeError:
        raise TichujaxError(
            f"{name} must be hashable: a @dataclass(frozen=True) of numbers, booleans and words"
        ) from None
    return env
