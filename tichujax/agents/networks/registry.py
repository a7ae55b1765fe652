"""Networks by name."""

import inspect
from typing import Any

from tichujax import catalog
from tichujax.core import Env
from tichujax.core.history import inner_game
from tichujax.support.errors import TichujaxError
from tichujax.support.registry import Registry
from tichujax.support.settings import read_options

DEFAULT = "default"


def _admit(name: str, network: Any) -> None:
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


NETWORKS = Registry("network", "tichujax.networks", catalog.NETWORKS, _admit)


def register_network(name: str, network: type | str) -> None:
    """Make a network known by this name: its class, or "module:Class" to import when needed."""
    NETWORKS.add(name, network)


def available_networks() -> tuple[str, ...]:
    """The names that `network=` accepts."""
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
    if (name := NETWORKS.name_of(network)) is None:
        raise TichujaxError(
            f"the network {network.__name__} has no name: give it one with register_network"
        )
    return name


def look_up(full_name: str, hidden: tuple[int, ...]) -> tuple[Any, dict[str, Any]]:
    """The class for a name such as "gru:width=64", and the keywords to make it with.

    Its options are the parameters that have defaults. It gets `hidden` if it cannot do without.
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


def _parameters(network: Any) -> Any:
    return inspect.signature(network.__init__).parameters
