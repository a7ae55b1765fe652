"""A learner that compiles no update, for tests of what happens around a run."""

import jax
import numpy as np

from tests import tiny_game
from tichujax import learn
from tichujax.agents.flax import nnx
from tichujax.compute.devices import Devices
from tichujax.learn.learner import Learner

CONFIG = learn.PPOConfig(game=tiny_game.Tiny(), hidden=(8,), total_steps=384, evals=0)


class Stub(Learner):
    """Each iteration counts as 64 steps, and adds seeded noise to the weights."""

    def __init__(self, config):
        super().__init__(config)
        self.total_steps, self.devices = config.total_steps, Devices(1)

    def start(self, network, architecture):
        return architecture.build(self.env, nnx.Rngs(self.config.seed))

    def network(self, carry):
        return carry

    def iterate(self, carry, iteration, progress):
        noise = np.float32(np.random.default_rng([self.config.seed, iteration]).normal())
        carry = jax.tree.map(lambda weights: np.asarray(weights) + noise, carry)
        return carry, {"steps": np.int64(64), "value_loss": noise}
