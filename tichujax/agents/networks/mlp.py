"""The multilayer perceptron that the other networks are built from."""

import re
from collections.abc import Sequence
from itertools import pairwise

import jax
from jax import Array

from tichujax.agents.flax import nnx


class MLP(nnx.Module):
    """A stack of hidden layers with ReLU, and a linear head that starts at zero."""

    def __init__(self, inputs: int, hidden: Sequence[int], outputs: int, rngs: nnx.Rngs) -> None:
        init = nnx.initializers.he_uniform()
        self.layers = nnx.List(
            nnx.Linear(a, b, kernel_init=init, rngs=rngs) for a, b in pairwise((inputs, *hidden))
        )
        self.head = nnx.Linear(hidden[-1], outputs, kernel_init=nnx.initializers.zeros, rngs=rngs)

    def embed(self, x: Array) -> Array:
        """Return the activations of the last hidden layer."""
        for layer in self.layers:
            x = jax.nn.relu(layer(x))
        return x

    def __call__(self, x: Array) -> Array:
        return self.head(self.embed(x))

    def optimiser_label(self, name: str) -> str:
        """Give the hidden layers' matrices to Muon, and all other weights to Adam."""
        return "muon" if re.fullmatch(r"layers\.\d+\.kernel", name) else "adam"
