"""The agent that searches."""

import contextlib
import glob
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from tichujax.agents.base import Agent, as_pytree, as_taken_by, history_needed, predicts_points
from tichujax.agents.search.beliefs import Belief, UniformBelief, by_likelihood
from tichujax.agents.search.pimc import (
    NO_MOVE,
    Candidates,
    Tally,
    Verdict,
    survivors,
    verdict_of,
)
from tichujax.agents.search.playouts import Playouts, Trial
from tichujax.compute.compiling import jit_of_pytree, with_jax_defaults
from tichujax.compute.ops import on_cpu, rarely, varying_alike
from tichujax.core import Env, State, make
from tichujax.core.history import history_of, state_for, with_history
from tichujax.support import storage
from tichujax.support.errors import TichujaxError
from tichujax.support.serialisation import serialisable

_LEAST_CHANCE = 1e-9  # for the logarithm
_ACCELERATED_PLAYOUTS = 2**16  # at once
_NEXT_STAGE = 2**30  # folded into a key; the deals of a stage take the small numbers


@serialisable
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class SearchAgent:
    """Made by `with_search`, which explains the fields."""

    policy: Any
    env: Env = field(metadata={"static": True})
    samples: int = field(metadata={"static": True})
    candidates: int = field(metadata={"static": True})
    depth: int | None = field(metadata={"static": True})
    judge: Callable[[Any], Array] | None = field(metadata={"static": True})
    caution: float = field(metadata={"static": True})
    min_probability: float = field(metadata={"static": True})
    stages: int = field(default=1, metadata={"static": True})
    trust: float = field(default=0.0, metadata={"static": True})
    belief: Any = None

    @jit_of_pytree
    def act(self, key: Array, state: State) -> Array:
        return self._search(key, state, jnp.int32(NO_MOVE), least=2).action

    @jit_of_pytree
    def weigh(self, key: Array, state: State, also: ArrayLike = NO_MOVE) -> Verdict:
        """The candidates' values, and the choice that `act` makes with this key.

        `also` is a legal action that must be among them. It is tried in every stage.
        """
        return self._search(key, state, jnp.asarray(also, jnp.int32), least=1)

    @with_jax_defaults
    def imagine(self, key: Array, state: State, samples: int, seat: ArrayLike | None = None) -> Any:
        """A batch of states as `seat` believes them to be; by default the current player."""
        seat = state.current_player if seat is None else self.env._checked_seat(seat)
        return _imagine(self, key, state_for(self.env, state), seat, samples)

    def _search(self, key: Array, state: State, also: Array, least: int) -> Verdict:
        """Playouts are run if there are at `least` so many candidates."""
        state = state_for(self.env, state)
        own_key, deal_key, play_key = jax.random.split(key, 3)
        # From here on the true state is not used, so not even a policy that peeks can see it.
        state = self.env.resample(jax.random.fold_in(deal_key, 0), state, state.current_player)
        moves = self._candidates(own_key, state, also)
        racing = moves.actions != NO_MOVE
        racing &= (racing.sum() >= least) & ~state.terminated

        race: Any = SearchAgent._race
        if self.stages > 1 and on_cpu():  # or a whole batch would wait for its longest race
            race = jax.custom_batching.sequential_vmap(race)
        tally = race(self, (deal_key, play_key), state, moves, racing)
        return verdict_of(tally, moves, self.caution)

    def _candidates(self, key: Array, state: State, also: Array) -> Candidates:
        """The policy's own move, `also`, and then its likeliest or else random ones."""
        own_key, order_key = jax.random.split(key)
        legal, state = self.env.legal_action_mask(state), as_taken_by(self.policy, state)
        own = self.policy.act(own_key, state)
        if hasattr(self.policy, "probabilities"):
            chances = self.policy.probabilities(state)
            promise = jnp.where(legal & (chances >= self.min_probability), chances, -1)
        else:
            chances = jnp.ones(legal.shape, jnp.float32)
            promise = jnp.where(legal, jax.random.uniform(order_key, legal.shape, jnp.float32), -1)
        promise = jnp.where(legal & (jnp.arange(len(legal)) == also), 2, promise).at[own].set(3)
        promise, actions = jax.lax.top_k(promise, self.candidates)
        doubts = -jnp.log(jnp.maximum(chances[actions], _LEAST_CHANCE)).astype(jnp.float32)
        return Candidates(
            jnp.where(promise >= 0, actions, NO_MOVE).astype(jnp.int32),
            self.trust * jnp.maximum(doubts - doubts[0], 0),
            promise >= 2,
        )

    def _race(
        self, keys: tuple[Array, Array], state: State, moves: Candidates, racing: Array
    ) -> Tally:
        def goes_on(race: Any) -> Array:
            stage, _, racing, _ = race
            return (stage < self.stages) & racing.any()

        def run(race: Any) -> Any:
            stage, keys, racing, tally = race
            tally = tally.plus(*self._stage_if_racing(keys, state, moves.actions, racing))
            keys = tuple(jax.random.fold_in(key, _NEXT_STAGE) for key in keys)
            return stage + 1, keys, survivors(tally, moves, racing, stage + 1, self.caution), tally

        start = jnp.int32(0), keys, racing, Tally.empty(self.candidates)
        if self.stages == 1:
            return run(start)[-1]
        return jax.lax.while_loop(goes_on, run, varying_alike(start, state))[-1]

    def _stage_if_racing(
        self, keys: tuple[Array, Array], state: State, actions: Array, racing: Array
    ) -> tuple[Array, Array]:
        """An accelerator gathers the few tables of a batch that still have a race."""
        if on_cpu():
            return self._stage(keys, state, actions, racing)
        shape = self.candidates, self._most_deals
        return rarely(
            racing.any(),
            lambda given: SearchAgent._stage(*given),
            (self, keys, state, actions, racing),
            (jnp.zeros(shape, jnp.float32), jnp.zeros(shape, bool)),
            at_once=max(_ACCELERATED_PLAYOUTS // self._playouts, 1),
            is_heavy=True,
        )

    def _stage(
        self, keys: tuple[Array, Array], state: State, actions: Array, racing: Array
    ) -> tuple[Array, Array]:
        """The mover's points and whether they were played for, both [candidates, deals].

        All moves meet the same deals and the same luck, so that only their differences count.
        """
        (deal_key, play_key), seat, most = keys, state.current_player, self._most_deals
        each = jnp.minimum(self._playouts // jnp.maximum(racing.sum(), 1), most)
        deals = jax.random.split(play_key, most), self._draw(deal_key, state, seat, most)

        place, deal = jnp.divmod(jnp.arange(self._playouts), each)
        action = actions[jnp.argsort(~racing, stable=True)][place]
        trials = Trial._make(
            [place < racing.sum(), *jax.tree.map(lambda x: x[deal], deals), action]
        )
        points = Playouts(self.policy, self.env, self.depth, self.judge).points(trials)[:, seat]

        rows = (jnp.cumsum(racing) - 1)[:, None] * each + jnp.arange(most)
        return points[rows], racing[:, None] & (jnp.arange(most) < each)

    def _draw(self, key: Array, state: State, seat: Array, samples: int) -> Any:
        belief = UniformBelief(self.env) if self.belief is None else self.belief
        return belief.draw(key, state, seat, samples)

    @property
    def _playouts(self) -> int:
        """In one stage."""
        return self.samples * self.candidates

    @property
    def _most_deals(self) -> int:
        """In one stage: with only two moves left, each has half of the playouts."""
        return self.samples if self.stages == 1 else self._playouts // 2


@partial(jax.jit, static_argnums=4)
def _imagine(agent: SearchAgent, key: Array, state: State, seat: Array, samples: int) -> Any:
    blind_key, key = jax.random.split(key)
    return agent._draw(key, agent.env.resample(blind_key, state, seat), seat, samples)


_MOST_PLAYOUTS = 2**16
_MOST_STAGES = 1000


def with_search(
    policy: Agent,
    env: Env,
    *,
    samples: int = 16,
    candidates: int = 6,
    depth: int | None = None,
    value: Callable[[Any], Array] | None = None,
    caution: float = 1.5,
    min_probability: float = 0.02,
    stages: int = 1,
    trust: float = 0.0,
    belief: Belief | None = None,
) -> SearchAgent:
    """An agent that improves on `policy` by trying `candidates` moves in `samples` deals.

    The deals are drawn by `belief`, or else by the game's `resample`. After a candidate, `policy`
    plays all seats to the end of the round, or for `depth` moves. Then `value(state)` gives the
    points still to come for each seat; by default the policy's own. Each of up to `stages` stages
    spends as many playouts again on the better half of the moves, until the choice is plain.

    The policy's move is kept unless another is better by `caution` standard errors, and by `trust`
    points for each factor of e by which the policy finds it less likely. Moves to which the policy
    gives less than `min_probability` are not tried.
    """
    env = make(env)
    env = with_history(env, max(history_of(env), history_needed(policy), history_needed(belief)))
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
    effort = samples, candidates, depth, value, caution, min_probability, stages, trust
    return SearchAgent(as_pytree(policy), env, *effort, belief)


_NUMBERS = "samples", "candidates", "depth", "caution", "min_probability", "stages", "trust"
_STRONG = {
    "samples": 32,
    "candidates": 4,
    "depth": 8,
    "stages": 8,
    "caution": 1.0,
    "min_probability": 0.001,
    "trust": 0.02,  # here in units of `env.reward_scale`
}


def with_strong_search(policy: Agent, env: Env | str, **options: Any) -> SearchAgent:
    """`with_search` as `+search` sets it. The `options` are that function's, and come first.

    An agent with a critic gets a depth, stages, and the game's belief if one is shipped.
    """
    env, usual = make(env), dict[str, Any]()
    if predicts_points(policy):
        usual = {**_STRONG, **env.spec.search}
        usual["trust"] *= env.reward_scale
        if "belief" not in options and (file := _shipped(env)):
            usual["belief"] = load_belief(file, env)
    return with_search(policy, env, **usual | options)


def load_belief(name: str | Path, env: Env | str) -> Belief:
    """The game's "pretrained" belief, or one in a file from `tichujax belief train`."""
    from tichujax.agents.search.learned import read_belief  # it loads flax, which takes a while

    env = make(env)
    file = _shipped(env) if name == "pretrained" else storage.expanded(name)
    if file is None:
        raise TichujaxError(f"no belief is shipped for {env.id}; `tichujax belief train` makes one")
    return read_belief(file, env)


def named_search(policy: Agent, env: Env, text: str | None) -> SearchAgent:
    """`text` is what follows "+search:", such as "samples=64,depth=end,belief=none"."""
    options: dict[str, Any] = {}
    for option in text.split(",") if text else ():
        name, _, word = (part.strip() for part in option.partition("="))
        if name == "belief" and word:
            options[name] = named_belief(word, policy, env)
        elif (name, word) == ("depth", "end"):
            options[name] = None
        else:
            options[name] = _number(name, word, option)
    return with_strong_search(policy, env, **options)


def named_belief(name: str, policy: Agent, env: Env) -> Belief | None:
    if name == "likelihood":
        return by_likelihood(policy, env)
    return None if name == "none" else load_belief(name, env)


def _number(name: str, word: str, option: str) -> float:
    if name in _NUMBERS:
        with contextlib.suppress(ValueError):
            return int(word) if word.isdecimal() else float(word)
    raise TichujaxError(
        f"search takes NAME=NUMBER for {', '.join(_NUMBERS)}, depth=end, and belief=none, "
        f"pretrained, likelihood or a file; not {option!r}"
    )


def _shipped(env: Env) -> Path | None:
    """The newest."""
    if env.spec.pretrained is None:
        return None
    files = env.spec.pretrained.glob(f"beliefs/{glob.escape(env.family)}-v[0-9]*.safetensors")
    return max(files, key=lambda file: int(file.stem.rpartition("-v")[2]), default=None)
