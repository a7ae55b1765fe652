"""This is all that learners and agents ask of a network, with defaults for what it leaves out.

class MyNetwork(nnx.Module):
    def __init__(self, env, rngs): ...
    def __call__(self, inputs): ...         # logits, or a distribution over the legal actions

    def encode(self, env, state): ...       # the rest is optional
    def initial_memory(self): ...           # then __call__(inputs, memory) -> output, memory
    def optimiser_label(self, name): ...
    def auxiliary_losses(self, inputs, output, hindsight): ...
    critic_class = MyCritic                 # a subclass of Critic
    needs_mask = False                      # it returns a `Listed`, so no mask is ever made
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.memory import Memory, has_memory, split_answer
from tichujax.agents.networks.distributions import Foreign, Masked, Policy
from tichujax.agents.networks.registry import look_up, name_of
from tichujax.core import Env, State
from tichujax.core.state import with_raw_keys
from tichujax.support.errors import TichujaxError
from tichujax.support.storage import named_leaves

Network: TypeAlias = Any  # an nnx.Module

MUON, ADAM, FROZEN = "muon", "adam", "frozen"


@dataclass(frozen=True)
class Architecture:
    """The name and layer widths from which a network can be built again."""

    name: str  # with its options
    hidden: tuple[int, ...]

    def build(self, env: Env, rngs: nnx.Rngs) -> Network:
        """Return a newly initialised network, which remembers this architecture."""
        kind, keywords = look_up(self.name, self.hidden)
        network = kind(env, rngs=rngs, **keywords)
        network.eval()  # Dropout would draw the same mask each time, and a batch norm see one row.
        network.architecture = self
        return with_raw_keys(network)  # Some layers keep a random key.


def architecture_of(network: Network) -> Architecture:
    """Return a network's architecture. One that was made by hand is taken to have no options."""
    known, hidden = getattr(network, "architecture", None), getattr(network, "hidden", ())
    widths = tuple(hidden) if isinstance(hidden, tuple | list) else ()
    return known or Architecture(name_of(type(network)), widths)


class View(NamedTuple):
    """A policy's inputs and legal actions, for one state or a batch."""

    inputs: Any  # any pytree
    legal: Any  # bool[num_actions]; None for a network that needs no mask
    memory: Memory = None  # the mover's, for a recurrent network


def first_memory(network: Network) -> Memory:
    """Return a seat's memory at the start of an episode, or None if the network has none."""
    return jax.tree.map(jnp.asarray, network.initial_memory()) if has_memory(network) else None


def view_of(network: Network, env: Env, state: State, memory: Memory = None) -> View:
    """Return the network's view of one state, by its `encode` or the game's `policy_view`."""
    encode = getattr(network, "encode", None)
    inputs = encode(env, state) if encode else env.policy_view(state)
    needs_mask = getattr(network, "needs_mask", True)
    return View(inputs, env.legal_action_mask(state) if needs_mask else None, memory)


def views_of(network: Network, env: Env, states: State, memory: Memory = None) -> View:
    """Return the network's view of a batch of states."""
    return jax.vmap(partial(view_of, network, env))(states, memory)


def output_of(network: Network, inputs: Any, memory: Memory) -> tuple[Any, Memory]:
    """Run the network, and return its output and its next memory."""
    if not has_memory(network):
        return _copy(network)(inputs), None
    if memory is None:
        raise TichujaxError(f"{type(network).__name__} is recurrent, and was given no memory here")
    return split_answer(_copy(network)(inputs, memory), memory, "__call__")


def policy_of(network: Network, env: Env, view: View) -> Policy:
    """Run the network, and return its output as a distribution over the legal actions."""
    return run_network(network, env, view)[0]


def run_network(network: Network, env: Env, view: View) -> tuple[Policy, Memory]:
    """Return the network's policy, and its next memory."""
    output, memory = output_of(network, view.inputs, view.memory)
    return _as_policy(network, env, view, output), memory


def _as_policy(network: Network, env: Env, view: View, output: Any) -> Policy:
    if isinstance(output, Policy):
        return output
    if view.legal is None:
        raise TichujaxError(f"{type(network).__name__} needs no mask, so it must return a Listed")
    calls, logits = env.action_structure.wagers, output
    if type(output).__name__ == "Categorical":  # Its logits may not be masked yet.
        logits = output.logits
    elif hasattr(output, "log_prob"):
        return Foreign(output, view.legal, calls)
    if (shape := getattr(logits, "shape", type(logits).__name__)) != view.legal.shape:
        raise TichujaxError(
            f"{type(network).__name__} must give a logit for each action, of the shape "
            f"{view.legal.shape}, or a distribution; it gave {shape}"
        )
    return Masked(output, logits, view.legal, calls)


def _copy(network: Network) -> Network:
    """Return a copy to call, so that changes to a layer's counters are not kept."""
    return jax.tree.map(lambda leaf: leaf, network)


class Hindsight(NamedTuple):
    """The critic's targets for the seat that moved, which a network's own losses may use."""

    returns: Array  # in units of `env.reward_scale`
    wager: Array  # the probability of winning `env.wager_outcome`


def auxiliary_losses(
    network: Network, view: View, policy: Policy, hindsight: Hindsight
) -> dict[str, Array]:
    """Return the network's own losses by name, with a value for each decision."""
    losses = getattr(_copy(network), "auxiliary_losses", None)
    return losses(view.inputs, policy.output, hindsight) if losses else {}


def labels_of(network: Network) -> Network:
    """Return the network with MUON, ADAM or FROZEN for each array. Only `nnx.Param`s learn."""
    asked = getattr(network, "optimiser_label", lambda name: ADAM)
    variables = jax.tree.leaves(network, is_leaf=lambda x: isinstance(x, nnx.Variable))
    is_param = (isinstance(v, nnx.Param) for v in variables for _ in jax.tree.leaves(v))

    def label(name: str, array: Array) -> str:
        if not (next(is_param) and jnp.issubdtype(array.dtype, jnp.floating)):
            return FROZEN
        given = asked(name)
        if given not in (MUON, ADAM, FROZEN) or (given == MUON and array.ndim != 2):
            raise TichujaxError(
                f"{type(network).__name__} labels {name}{list(array.shape)} {given!r}: "
                f"a label is {ADAM!r}, {FROZEN!r}, or for a matrix {MUON!r}"
            )
        return given

    labels = [label(*named) for named in named_leaves(network).items()]
    return jax.tree.unflatten(jax.tree.structure(network), labels)


def check_network(network: Network, env: Env) -> None:
    """Refuse a network that would fail after training, or silently. It may hold only shapes."""
    name, state = type(network).__name__, jax.eval_shape(env.reset, jax.random.key(0))
    traced = jax.make_jaxpr(lambda network, state: view_of(network, env, state))(network, state)
    used = [*traced.jaxpr.outvars, *(v for step in traced.jaxpr.eqns for v in step.invars)]
    labels = named_leaves(labels_of(network)).items()
    for (array, label), variable in zip(labels, traced.jaxpr.invars, strict=False):
        if label != FROZEN and any(variable is other for other in used):
            raise TichujaxError(f"{name}.encode uses {array}, which learns only in __call__")

    def act(network: Network, state: State) -> Array:
        return policy_of(network, env, view_of(network, env, state, first_memory(network))).mode()

    try:
        jax.eval_shape(act, network, state)
    except TichujaxError:
        raise
    except (TypeError, ValueError, IndexError) as error:
        cause = str(error).partition("\n")[0]
        raise TichujaxError(
            f"{name} must also take inputs without a batch axis: {cause}"
        ) from error
