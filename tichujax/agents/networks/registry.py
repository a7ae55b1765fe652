"""The registry in which networks are found by name."""

import inspect
from collections.abc import Mapping
from typing import Any

from tichujax import catalog
from tichujax.core import Env
from tichujax.core.history import inner_game
from tichujax.support.errors import TichujaxError
from tichujax.support.registry import Registry
from tichujax.support.settings import read_options

DEFAULT = "default"


def _admit(name: str, network: object) -> None:
    """Refuse a class that cannot be built as a network."""
    from tichujax.agents.flax import nnx

    if not (isinstance(network, type) and issubclass(network, nnx.Module)):
        raise TichujaxError(f"the network {name} must be a subclass of nnx.Module, not {network!r}")
    parameters = _parameters(network)
    try:
        keywords = dict.fromkeys(["rngs", "hidden"] if "hidden" in parameters else ["rngs"])
        inspect.signature(network.__init__).bind("self", "env", **keywords)
    except TypeError:
        raise TichujaxError(
            f"{network.__name__} must be made by __init__(self, env, rngs); "
            "any other parameter but hidden needs a default"
        ) from None


NETWORKS = Registry(
    "network", "tichujax.networks", catalog.NETWORKS, _admit, catalog.RESERVED_NETWORKS
)


def register_network(name: str, network: type | str) -> None:
    """Register a network's class under a name, or "module:Class" to import it when needed."""
    NETWORKS.add(name, network)


def available_networks() -> tuple[str, ...]:
    """Return the names that `network=` accepts."""
    return NETWORKS.names()


def default_network(env: Env) -> str:
    """Return the name of the network that learners train in this game, unless told another.

    A subclass that overrides the observation or a view may mean to hide something. It gets a
    generic network that reads only what it has overridden, since the game's own would see more.
    """
    game = type(inner_game(env))

    def owner(member: str) -> type:
        return next(kind for kind in game.__mro__ if member in vars(kind))

    def overridden(members: tuple[str, ...], since: type) -> bool:
        return any(getattr(game, name) is not getattr(since, name) for name in members)

    if env.supplies("policy_view") and overridden(("observe", "_observe"), owner("policy_view")):
        return "mlp"
    if overridden(("policy_view", "move_view", "critic_view"), owner("spec")):
        return DEFAULT
    return env.spec.network


def name_of(network: type) -> str:
    """Return the name under which a network's class is registered."""
    if (name := NETWORKS.name_of(network)) is None:
        raise TichujaxError(
            f"the network {network.__name__} has no name: give it one with register_network"
        )
    return name


def look_up(full_name: str, hidden: tuple[int, ...]) -> tuple[Any, dict[str, Any]]:
    """Return the class for a name such as "gru:width=64", and the keywords to build it with.

    Its options are the parameters that have defaults. It gets `hidden` if that has no default.
    """
    name, _, written = str(full_name).partition(":")
    network = NETWORKS.get(name)
    parameters = _parameters(network)
    defaults = {n: p.default for n, p in parameters.items() if p.default is not p.empty}
    defaults.pop("rngs", None)
    keywords = read_options(name, written, defaults, {})
    if "hidden" in parameters and "hidden" not in defaults:
        keywords["hidden"] = hidden
    return network, keywords


def _parameters(network: type) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(network.__init__).parameters  # type: ignore[misc]
