"""This module is DouDizhu's default network, which scores only the legal actions."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.critic import Critic
from tichujax.agents.networks.distributions import Listed
from tichujax.agents.networks.mlp import MLP
from tichujax.compute.compiling import jit_method
from tichujax.compute.ragged import map_first
from tichujax.core import Env, State
from tichujax.core.actions import LegalSet
from tichujax.core.history import inner_game, inner_state
from tichujax.games.doudizhu import features, tactics
from tichujax.games.doudizhu.actions import PASS
from tichujax.games.doudizhu.env import DouDizhu
from tichujax.games.doudizhu.rules import DouDizhuState
from tichujax.support.errors import TichujaxError

_BIDDER_WIDTH, _BIDS = 64, 4  # a pass is the bid of 0


class Inputs(NamedTuple):
    play: Array  # float16[n]
    auction: Array | None  # float16[m], or None in the game without an auction
    outlook: Array  # a packed `tactics.Outlook`
    legal: LegalSet


class StakeCritic(Critic):
    """A critic in which, once there is a landlord, one output times the stakes values all seats."""

    def __init__(self, env: Env, hidden: Sequence[int], rngs: nnx.Rngs) -> None:
        MLP.__init__(self, env.shape_of(env.critic_view)[0], hidden, 1 + env.num_players, rngs)

    def encode(self, env: Env, state: State) -> tuple[Array, Array]:
        stakes = features.stakes(inner_state(state), _game(env).bombs_double)
        return env.critic_view(state), stakes / env.reward_scale

    def __call__(self, inputs: tuple[Array, Array]) -> Array:  # type: ignore[override]
        view, stakes = inputs
        found = super().__call__(view)
        returns = jnp.where(stakes == 0, found[..., 1:], found[..., :1] * stakes)
        return jnp.concatenate([returns, jnp.zeros_like(returns)], -1)  # there are no wagers


class Scorer(nnx.Module):
    """A hidden layer over an action's features, which the state shifts and scales (FiLM)."""

    def __init__(self, inputs: int, width: int, rngs: nnx.Rngs) -> None:
        self.mlp = MLP(inputs, (width,), 1, rngs)

    def __call__(self, decision: tuple[Array, Array], actions: Array) -> Array:
        context, outlook = decision
        shift, scale = jnp.split(context[:, None], 2, -1)
        views = jax.vmap(jax.vmap(tactics.action_view, (None, 0)))(outlook, jnp.maximum(actions, 0))
        return self.mlp.head(jax.nn.relu(self.mlp.layers[0](views) + shift) * (1 + scale))[..., 0]


class DouDizhuNetwork(nnx.Module):
    """The policy. The auction has weights of its own, so either game's agent plays the other."""

    critic_class = StakeCritic
    needs_mask = False

    def __init__(self, env: Env, hidden: Sequence[int], rngs: nnx.Rngs, width: int = 48) -> None:
        game = _game(env)
        if width < 1:
            raise TichujaxError(f"the network's width must be at least 1, not {width}")
        state = jax.eval_shape(game.reset, jax.random.key(0))
        play, outlook = jax.eval_shape(features.play_view, state)
        auction = jax.eval_shape(features.auction_view, state)
        action = jax.eval_shape(tactics.action_view, outlook, np.int32(0))
        self.hidden, self.num_actions = tuple(hidden), env.num_actions
        self.trunk = MLP(play.size, hidden, 2 * width, rngs)
        self.scorer = Scorer(action.size, width, rngs)
        self.bidder = MLP(play.size + auction.size, (_BIDDER_WIDTH,), _BIDS, rngs)
        zeros = nnx.initializers.zeros
        self.of_auction = nnx.Linear(auction.size, 2 * width, kernel_init=zeros, rngs=rngs)

    def encode(self, env: Env, state: State) -> Inputs:
        return _encode(_game(env), inner_state(state))

    def __call__(self, inputs: Inputs) -> Listed:
        play, auction, outlook, legal = inputs
        actions, context = legal.listed(), self.trunk(play)
        if auction is not None:
            context += self.of_auction(auction)
        rows, fill = (context, outlook), np.float32(0)
        scores = map_first(Scorer.__call__, self.scorer, rows, actions, legal.count, fill)
        if auction is not None:
            bids = jnp.clip(actions[..., :_BIDS] - PASS, 0, _BIDS - 1)
            own = jnp.take_along_axis(self.bidder(jnp.concatenate([play, auction], -1)), bids, -1)
            own = jnp.where(auction[..., :1] > 0, own, scores[..., :_BIDS])
            scores = scores.at[..., :_BIDS].set(own)
        return Listed(actions, scores, self.num_actions)

    def optimiser_label(self, name: str) -> str:
        return "muon" if ".layers." in name and name.endswith(".kernel") else "adam"


def _game(env: Env) -> DouDizhu:
    if not isinstance(game := inner_game(env), DouDizhu):
        raise TichujaxError(f"the network doudizhu plays only DouDizhu, not {env.full_id}")
    return game


@jit_method
def _encode(game: DouDizhu, state: DouDizhuState) -> Inputs:
    play, outlook = features.play_view(state)
    auction = None if game.simple else features.auction_view(state).astype(jnp.float16)
    return Inputs(play.astype(jnp.float16), auction, outlook, game.legal_set(state))
