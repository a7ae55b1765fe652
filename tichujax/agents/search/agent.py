"""The search agent, its settings, and the options that may follow "+search" in an agent's name."""

import contextlib
import glob
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from tichujax.agents.base import Agent, as_pytree, as_taken_by, history_needed, predicts_points
from tichujax.agents.memory import refuse_memory
from tichujax.agents.search.beliefs import Belief, UniformBelief, by_likelihood
from tichujax.agents.search.pimc import (
    NO_MOVE,
    PairedSums,
    Verdict,
    search,
    select_candidates,
    simulate_stage,
    summarise,
)
from tichujax.agents.search.playouts import Playout, ValueFn, playout_returns
from tichujax.compute.compiling import jit_of_pytree, with_jax_defaults
from tichujax.compute.ops import on_cpu
from tichujax.core import Env, State, make
from tichujax.core.history import history_of, inner_state, state_for, with_history
from tichujax.support import storage
from tichujax.support.errors import TichujaxError
from tichujax.support.serialisation import serialisable

_MOST_PLAYOUTS = 2**16  # in one stage
_MOST_STAGES = 1000

_NUMBERS = "samples", "candidates", "depth", "caution", "min_probability", "stages", "trust"
_STRONG = {
    "samples": 32,
    "candidates": 4,
    "depth": 8,
    "stages": 8,
    "caution": 1.0,
    "min_probability": 0.001,
    "trust": 0.02,  # Here it is in units of `env.reward_scale`.
}


class ActionWeights(NamedTuple):
    """A search's moves, with the policy's own first, and their weights. Unused places have 0."""

    actions: Array
    weights: Array

    @property
    def best(self) -> Array:
        return jnp.take_along_axis(self.actions, self.weights.argmax(-1)[..., None], -1)[..., 0]


@runtime_checkable
class Searcher(Protocol):
    def action_weights(self, key: Array, state: State) -> ActionWeights:
        """Search, and return the target that expert iteration trains a policy on."""


@serialisable
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class SearchAgent:
    """An agent that runs PIMC search on top of a policy. `with_search` explains the fields."""

    policy: Agent
    env: Env = field(metadata={"static": True})
    samples: int = field(metadata={"static": True})
    candidates: int = field(metadata={"static": True})
    depth: int | None = field(metadata={"static": True})
    value_fn: ValueFn | None = field(metadata={"static": True})
    caution: float = field(metadata={"static": True})
    min_probability: float = field(metadata={"static": True})
    stages: int = field(default=1, metadata={"static": True})
    trust: float = field(default=0.0, metadata={"static": True})
    belief: Belief | None = None
    playout_policy: Agent | None = None
    opening: bool = field(default=True, metadata={"static": True})

    @jit_of_pytree
    def act(self, key: Array, state: State) -> Array:
        """Return the search's move. A decision with only one candidate runs no playouts."""
        return self._search(key, state, jnp.int32(NO_MOVE), fewest=2).action

    @jit_of_pytree
    def weigh(self, key: Array, state: State, also: ArrayLike = NO_MOVE) -> Verdict:
        """Return the candidates' values, and the move that `act` makes with this key.

        `also` is a legal action that must be among the candidates. It is played in every stage.
        """
        return self._search(key, state, jnp.asarray(also, jnp.int32), fewest=1)

    @jit_of_pytree
    def action_weights(self, key: Array, state: State) -> ActionWeights:
        """Return the candidates with their `weights`, at the cost of `act`."""
        verdict = self._search(key, state, jnp.int32(NO_MOVE), fewest=2)
        return ActionWeights(verdict.actions, verdict.weights)

    @with_jax_defaults
    def imagine(
        self, key: Array, state: State, samples: int, seat: ArrayLike | None = None
    ) -> State:
        """Return a batch of determinizations for `seat`, which is by default the mover."""
        seat = state.current_player if seat is None else self.env._checked_seat(seat)
        return _imagine(self, key, state_for(self.env, state), seat, samples)

    def _search(self, key: Array, state: State, also: Array, fewest: int) -> Verdict:
        """Search the state, but run playouts only if there are `fewest` candidates or more."""
        state = state_for(self.env, state)
        own_key, deal_key, play_key = jax.random.split(key, 3)
        # From here on the true state is not used, so not even a policy that peeks can see it.
        state = self.env.resample(jax.random.fold_in(deal_key, 0), state, state.current_player)
        legal, in_opening = self.env.legal_action_mask(state), self.env.spec.in_opening
        if in_opening and not self.opening:  # The policy's own move is always a candidate.
            legal &= ~in_opening(inner_state(state)) | (jnp.arange(len(legal)) == also)
        candidates = select_candidates(
            self.policy,
            own_key,
            as_taken_by(self.policy, state),
            legal,
            also,
            count=self.candidates,
            min_probability=self.min_probability,
            trust=self.trust,
        )
        active = candidates.actions != NO_MOVE
        active &= (active.sum() >= fewest) & ~state.terminated
        sums = self._search_fn()(self, (deal_key, play_key), state, candidates, active)
        return summarise(sums, candidates, self.caution)

    def _search_fn(self) -> Callable[..., PairedSums]:
        """Bind `pimc.search` to these settings, and choose how this device runs a batch of them.

        Searches end after different numbers of stages, and under vmap all would wait for the
        longest. So a CPU runs them one by one. An accelerator runs every stage of all of them.
        """
        budget = self.samples * self.candidates
        most_samples = self.samples if self.stages == 1 else budget // 2  # with two moves left
        simulate = partial(
            simulate_stage,
            determinize_fn=SearchAgent._determinize,
            playout_fn=SearchAgent._play_out,
            budget=budget,
            most_samples=most_samples,
        )
        bound = partial(search, stage_fn=simulate, stages=self.stages, caution=self.caution)
        if on_cpu() and self.stages > 1:
            return jax.custom_batching.sequential_vmap(lambda *arguments: bound(*arguments))
        return bound

    def _determinize(self, key: Array, state: State, seat: Array, samples: int) -> State:
        belief = UniformBelief(self.env) if self.belief is None else self.belief
        return belief.draw(key, state, seat, samples)

    def _play_out(self, playouts: Playout) -> Array:
        policy = self.policy if self.playout_policy is None else self.playout_policy
        return playout_returns(
            policy,
            playouts,
            env=self.env,
            depth=self.depth,
            value_fn=self.value_fn,
            judge=self.policy,
        )


@partial(jax.jit, static_argnums=4)
def _imagine(agent: SearchAgent, key: Array, state: State, seat: Array, samples: int) -> State:
    blind_key, key = jax.random.split(key)
    return agent._determinize(key, agent.env.resample(blind_key, state, seat), seat, samples)


def with_search(
    policy: Agent,
    env: Env,
    *,
    samples: int = 16,
    candidates: int = 6,
    depth: int | None = None,
    value: ValueFn | None = None,
    caution: float = 1.5,
    min_probability: float = 0.02,
    stages: int = 1,
    trust: float = 0.0,
    belief: Belief | None = None,
    playout_policy: Agent | None = None,
    opening: bool = True,
) -> SearchAgent:
    """Return an agent that improves on `policy` by PIMC search, which `pimc.py` describes.

    It plays `candidates` moves out in `samples` determinizations, which `belief` draws. The default
    belief is uniform over all deals that the rules allow. After a candidate, `policy` plays every
    seat to the end of the round, or for `depth` moves. Then `value(state)`, or else the policy's
    critic, gives each seat's points still to come. Each of up to `stages` stages spends as many
    playouts again on the better half of the moves, until the choice is clear.

    The policy's own move is kept unless another is better by `caution` standard errors, plus
    `trust` points for each factor of e by which the policy finds it less likely. Moves to which the
    policy gives less than `min_probability` are not tried. A cheaper `playout_policy` may make the
    playouts' moves in its place. Without `opening`, the policy alone decides before the card play.
    """
    env = make(env)
    env = with_history(
        env, max(history_of(env), *map(history_needed, (policy, belief, playout_policy)))
    )
    for agent in (policy, playout_policy):
        refuse_memory(agent, "search cannot know what other seats remember of their hidden cards")
    if not env.supplies("resample"):
        raise TichujaxError(f"{env.id} has no resample(key, state, seat), which search needs")
    for name, number, least in (
        ("samples", samples, 1),
        ("candidates", candidates, 2),
        ("depth", depth or 0, 0),
        ("stages", stages, 1),
    ):
        if not isinstance(number, Integral) or number < least:
            raise TichujaxError(f"{name} must be a whole number from {least} up, not {number!r}")
    candidates = min(candidates, env.num_actions)
    if samples * candidates > _MOST_PLAYOUTS:
        raise TichujaxError(f"samples times candidates must be at most {_MOST_PLAYOUTS:,}")
    if stages > _MOST_STAGES:
        raise TichujaxError(f"stages must be at most {_MOST_STAGES:,}")
    for name, margin in (("caution", caution), ("trust", trust)):
        if not 0 <= margin < float("inf"):
            raise TichujaxError(f"{name} must be 0 or more, not {margin!r}")
    if not 0 <= min_probability <= 1:
        raise TichujaxError(f"min_probability must be from 0 to 1, not {min_probability!r}")
    if value is not None and depth is None:
        raise TichujaxError("a value function needs a depth at which to stop and ask it")
    if value is None and depth is not None and not hasattr(policy, "value"):
        raise TichujaxError("a depth needs a value function, and this policy has none")
    if belief is not None and not isinstance(belief, Belief):
        raise TichujaxError(f"{belief!r} is no belief: it has no draw(key, state, seat, samples)")
    settings = samples, candidates, depth, value, caution, min_probability, stages, trust
    playout_policy = playout_policy and as_pytree(playout_policy)
    return SearchAgent(as_pytree(policy), env, *settings, belief, playout_policy, opening)


def with_strong_search(policy: Agent, env: Env | str, **options: Any) -> SearchAgent:
    """Return `with_search` with the defaults of "+search", which `options` override.

    An agent whose critic predicts the game's points gets a depth, several stages, and the game's
    shipped belief. Any other agent gets the defaults of `with_search`.
    """
    env, defaults = make(env), dict[str, Any]()
    if predicts_points(policy):
        architecture = getattr(getattr(policy, "network", None), "architecture", None)
        of_network = env.spec.search_by_network.get(architecture.name, {}) if architecture else {}
        defaults = {**_STRONG, **env.spec.search, **of_network}
        defaults["trust"] *= env.reward_scale
        name = defaults.pop("belief", "pretrained")
        if "belief" not in options and (file := _shipped_belief(name, env)):
            defaults["belief"] = load_belief(file, env)
        if "playout_policy" not in options:
            defaults["playout_policy"] = _playout_policy(policy, env)
    return with_search(policy, env, **defaults | options)


def _playout_policy(policy: Agent, env: Env) -> Agent | None:
    """Return the game's small shipped agent, if `policy` has over four times its weights."""
    from tichujax.agents.policy import NetworkAgent, read_weights  # It loads flax, which is slow.

    file = env.spec.playout_policy
    if not (isinstance(policy, NetworkAgent) and file and file.name.startswith(f"{env.family}-")):
        return None
    small = replace(read_weights(file, env), critic=None)
    own, other = (sum(x.size for x in jax.tree.leaves(agent.network)) for agent in (policy, small))
    return small if own > 4 * other else None


def load_belief(name: str | Path, env: Env | str) -> Belief:
    """Return a shipped belief, such as "pretrained", or read a file of `tichujax belief train`."""
    from tichujax.agents.search.learned import read_belief  # It loads flax, which is slow.

    env = make(env)
    is_shipped = isinstance(name, str) and re.fullmatch(r"pretrained(-v[0-9]+)?", name)
    file = _shipped_belief(str(name), env) if is_shipped else storage.expanded(name)
    if file is None:
        raise TichujaxError(
            f"no belief is shipped for {env.id} as {name}; `tichujax belief train` makes one"
        )
    return read_belief(file, env)


def named_search(policy: Agent, env: Env, text: str | None) -> SearchAgent:
    """Return the search for the text after "+search:", such as "samples=64,depth=end"."""
    options: dict[str, Any] = {}
    for option in text.split(",") if text else ():
        name, _, word = (part.strip() for part in option.partition("="))
        if name == "belief" and word:
            options[name] = _named_belief(word, policy, env)
        elif (name, word) in (("depth", "end"), ("playout_policy", "own")):
            options[name] = None
        elif name == "opening" and word in ("yes", "no"):
            options[name] = word == "yes"
        else:
            options[name] = _number(name, word, option)
    return with_strong_search(policy, env, **options)


def _named_belief(name: str, policy: Agent, env: Env) -> Belief | None:
    if name == "likelihood":
        return by_likelihood(policy, env)
    return None if name == "none" else load_belief(name, env)


def _number(name: str, word: str, option: str) -> float:
    if name in _NUMBERS:
        with contextlib.suppress(ValueError):
            return int(word) if word.isdecimal() else float(word)
    raise TichujaxError(
        f"search takes NAME=NUMBER for {', '.join(_NUMBERS)}, depth=end, playout_policy=own, "
        f"opening=yes or no, and belief=none, pretrained, likelihood or a file; not {option!r}"
    )


def _shipped_belief(name: str, env: Env) -> Path | None:
    """Return the file of a shipped belief, if there is one. "pretrained" is the newest version."""
    if env.spec.pretrained is None:
        return None
    version = name.removeprefix("pretrained") or "-v[0-9]*"
    files = env.spec.pretrained.glob(f"beliefs/{glob.escape(env.family)}{version}.safetensors")
    return max(files, key=lambda file: int(file.stem.rpartition("-v")[2]), default=None)
