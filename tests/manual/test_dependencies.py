"""What the package needs is declared, and works together."""

import ast
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import jax

import tichujax
from tichujax.agents.flax import nnx

ROOT = Path(__file__).parents[2]
OPTIONAL = {"gymnasium", "pettingzoo", "pgx", "tensorboardX", "open_spiel", "pyspiel", "IPython"}
OPTIONAL |= {"starlette", "uvicorn"}


def imported(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module


def test_no_import_counts_on_what_another_package_installs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = {re.match(r"\w+", line.replace("-", "_"))[0] for line in project["dependencies"]}
    used = {name.split(".")[0] for f in ROOT.glob("tichujax/**/*.py") for name in imported(f)}
    assert used - sys.stdlib_module_names - OPTIONAL - declared == {"tichujax"}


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
