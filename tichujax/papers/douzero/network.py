"""DouZero's three networks: an LSTM over the last moves, and an MLP over state and action."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.distributions import Listed
from tichujax.agents.networks.mlp import MLP
from tichujax.compute.ragged import map_first
from tichujax.core import Env, State
from tichujax.core.actions import LegalSet
from tichujax.core.history import history_of, inner_game, inner_state
from tichujax.games.doudizhu import DouDizhuSimple
from tichujax.papers.douzero import encoding
from tichujax.papers.douzero.encoding import CARD_BITS, MOVES, STATE_BITS
from tichujax.support.errors import TichujaxError

_LOWEST = np.finfo(np.float32).min


class Situation(NamedTuple):
    state: Array  # int8[430]
    moves: Array  # int32[15]


class Inputs(NamedTuple):
    role: Array
    situation: Situation
    legal: LegalSet


class RoleNetwork(nnx.Module):
    """One role's Q-network. Its first layer is split, so all actions share the state's part."""

    def __init__(self, bits: int, hidden: Sequence[int], lstm: int, rngs: nnx.Rngs) -> None:
        init = nnx.initializers.he_uniform()
        self.bits = bits
        self.lstm = nnx.OptimizedLSTMCell(3 * CARD_BITS, lstm, rngs=rngs)
        self.of_state = nnx.Linear(lstm + bits, hidden[0], kernel_init=init, rngs=rngs)
        self.of_action = nnx.Linear(CARD_BITS, hidden[0], use_bias=False, rngs=rngs)
        self.rest = MLP(hidden[0], hidden[1:], 1, rngs)

    def __call__(self, situation: Situation, actions: Array) -> Array:
        """Return the score of each of the `actions`, which are [decisions, n]."""
        moves = jax.vmap(encoding.history_bits, out_axes=1)(situation.moves).astype(jnp.float32)
        blank = jnp.zeros_like(moves, shape=(len(actions), self.lstm.hidden_features))
        read = jax.lax.scan(self.lstm, (blank, blank), moves)[1][-1]
        known = jnp.concatenate([read, situation.state[:, : self.bits].astype(jnp.float32)], -1)
        played = self.of_action(encoding.action_bits(actions).astype(jnp.float32))
        return self.rest(jax.nn.relu(self.of_state(known)[:, None] + played))[..., 0]


class DouZeroNetwork(nnx.Module):
    """The network holds one `RoleNetwork` for the landlord and one for each peasant."""

    needs_mask = False

    def __init__(self, env: Env, hidden: Sequence[int], rngs: nnx.Rngs, lstm: int = 16) -> None:
        if not isinstance(inner_game(env), DouDizhuSimple):
            raise TichujaxError(f"DouZero plays doudizhu_simple, not {env.full_id}")
        if history_of(env) < MOVES:
            raise TichujaxError(f"DouZero reads the last {MOVES} moves: give --history {MOVES}")
        if lstm < 1 or len(hidden) < 2:
            raise TichujaxError("DouZero needs an lstm of 1 or more, and two or more hidden layers")
        self.hidden, self.num_actions = tuple(hidden), env.num_actions
        self.roles = nnx.List(RoleNetwork(bits, hidden, lstm, rngs) for bits in STATE_BITS)

    def encode(self, env: Env, state: State) -> Inputs:
        bits, moves = encoding.state_bits(inner_state(state)), env.history(state)[-MOVES:, 1]
        return Inputs(state.current_player, Situation(bits, moves), env.legal_set(state))

    def __call__(self, inputs: Inputs) -> Listed:
        """Score each decision's legal actions with only the network of the role that is to move."""
        actions = inputs.legal.listed()
        scores = jnp.full(actions.shape, _LOWEST)
        for role, network in enumerate(self.roles):
            own = inputs.role == role
            count = jnp.where(own, inputs.legal.count, 0)
            rows = inputs.situation
            found = map_first(RoleNetwork.__call__, network, rows, actions, count, _LOWEST)
            scores = jnp.where(own[..., None], found, scores)
        return Listed(actions, scores, self.num_actions)

    def optimiser_label(self, name: str) -> str:
        is_hidden = name.endswith(".kernel") and ".head." not in name
        return "muon" if is_hidden else "adam"


class PaperSize(DouZeroNetwork):
    """This is the network at the paper's size, with an LSTM of 128 and five layers of 512."""

    def __init__(self, env: Env, rngs: nnx.Rngs) -> None:
        super().__init__(env, (512,) * 5, rngs, lstm=128)
