"""Deep Monte Carlo as the paper has it: ε-greedy play, and each role's Q fitted to the result."""

from dataclasses import dataclass
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.networks.contract import Network, views_of
from tichujax.agents.networks.critic import RETURN, Critic
from tichujax.agents.networks.registry import look_up
from tichujax.core import Env
from tichujax.learn.dmc import MonteCarlo
from tichujax.learn.learner import Metrics
from tichujax.learn.parts import critic
from tichujax.learn.parts.advantages import of_mover
from tichujax.learn.parts.sampling import by_tickets
from tichujax.learn.qlearning import Memory, QConfig
from tichujax.papers.douzero.encoding import LANDLORD, MOVES
from tichujax.papers.douzero.network import DouZeroNetwork
from tichujax.support.errors import TichujaxError

# Q is this times the network's score, so that the scores also serve as a policy's logits.
VALUE_OF_A_SCORE = 0.05

_ROLES = 3


@dataclass(frozen=True, kw_only=True)
class DouZeroConfig(QConfig):
    """Train DouZero's three networks by self-play."""

    name = "douzero"

    game: str | Env = "doudizhu_simple"
    """The papers' game is the only one that DouZero plays."""
    objective: Literal["adp", "wp"] = "adp"
    """What to play for: points, which each bomb doubles, or only winning."""
    network: str | None = "douzero"
    """douzero, with options as in douzero:lstm=64, or douzero_paper for the paper's size."""
    hidden: tuple[int, ...] = (96, 64)
    """The widths of the hidden layers of each role's network. douzero_paper has its own."""
    history: int = MOVES
    """How many of the latest moves are kept. The LSTM reads 15."""
    epsilon: float = 0.01
    """The share of random legal moves at the start."""
    final_epsilon: float = 0.01
    """The share at the end."""
    num_envs: int = 1024
    """How many games are played side by side."""
    rollout_length: int = 12
    """Decisions in each game between updates."""
    minibatch_size: int = 1536
    """Decisions in each gradient step, a third for each role."""
    memory: int = 64
    """How many decisions of each game the buffer holds. A game should fit in it."""
    critic_hidden: tuple[int, ...] = (64,)
    """The widths of a critic that learns on the side, for search. Q makes no use of it."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.objective not in ("adp", "wp"):
            raise TichujaxError(f"--objective must be adp or wp, not {self.objective!r}")
        if not (self.network and issubclass(look_up(self.network, self.hidden)[0], DouZeroNetwork)):
            raise TichujaxError(
                f"--network must be douzero or douzero_paper, not {self.network}; "
                "train dmc takes any"
            )
        if self.kl:
            raise TichujaxError("DouZero has no --kl: its scores are values, not a policy")

    def learner(self) -> "DouZero":
        return DouZero(self)


class DouZero(MonteCarlo[DouZeroConfig]):
    def pick(self, memory: Memory, ripe: Array, key: Array, shape: tuple[int, int]) -> Any:
        """A minibatch is one of equal size for each role, side by side."""
        share, usable = (shape[0], -(-shape[1] // _ROLES)), memory.own & ripe
        picks = [
            by_tickets(key, (usable & (memory.state.current_player == role)).astype(int), share)
            for role in range(_ROLES)
        ]
        return jax.tree.map(lambda *parts: jnp.concatenate(parts, 1), *picks)

    def _loss(
        self,
        online: tuple[Network, Critic],
        anchor: Network | None,
        state: Any,
        action: Array,
        targets: Array,
        weights: Array,
    ) -> tuple[Array, Metrics]:
        (network, value), movers = online, state.current_player
        decisions = views_of(network, self.env, state).inputs.situation, action[:, None]
        by_role = jax.tree.map(lambda x: x.reshape(_ROLES, -1, x.shape[-1]), decisions)
        scores = [
            jax.vmap(own)(*jax.tree.map(lambda x, role=role: x[role], by_role))[:, 0]
            for role, own in enumerate(network.roles)
        ]
        points = of_mover(targets[:, RETURN], movers) * self.env.reward_scale
        wanted = result(points, movers, self.config.objective)
        values = value.values(critic.critic_inputs(value, self.env, state), movers)
        terms = {
            "q_loss": (VALUE_OF_A_SCORE * jnp.concatenate(scores) - wanted) ** 2,
            "value_loss": jnp.mean((values - targets) ** 2, axis=(1, 2)),
        }
        means = {name: jnp.mean(weights * x) for name, x in terms.items()}
        return means["q_loss"] + means["value_loss"], means


def result(points: Array, role: Array, objective: str) -> Array:
    """The paper's reward: ±1 for every role, and under "adp" doubled for each bomb."""
    return jnp.sign(points) if objective == "wp" else points / jnp.where(role == LANDLORD, 2, 1)
