"""flax under whichever JAX is installed. `.ci/run` repeats these under the newest."""

import subprocess
import sys

import jax

import tichujax
from tichujax.agents.flax import nnx


def test_flax_finds_a_network_inside_any_pytree():
    agent = tichujax.load_agent("pretrained", tichujax.make("wizard"))
    found = nnx.state({"agents": [agent]}, nnx.Param)
    assert len(jax.tree.leaves(found)) == len(jax.tree.leaves(agent)) > 0


def test_importing_flax_leaves_jax_as_it_was():
    program = """
from jax._src import tree_util
before = dict(vars(tree_util))
import tichujax.agents.flax
print(vars(tree_util) == before)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True\n"
