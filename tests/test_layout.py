"""The layers hold where the import linter cannot see: in strings, and at run time."""

import ast
import re
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
CONTRACTS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
LAYERS = [layer.split(" | ") for layer in CONTRACTS["contracts"][0]["layers"]]  # the highest first


def modules_named(source):
    """The subpackages in dotted paths within strings. Docstrings may point a reader anywhere."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    texts = (n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings)
    texts = (text for text in texts if text != "tichujax.games")  # a group of entry points
    return {name for text in texts for name in re.findall(r"\btichujax\.(\w+)", str(text))}


def test_a_path_in_a_string_is_found():
    source = '"""See tichujax.cli.main."""\nload("tichujax.play:Table", f"tichujax.learn.ppo:{x}")'
    assert modules_named(source) == {"play", "learn"}


def test_only_the_catalog_names_a_higher_layer_in_a_string():
    found = []
    for number, layer in enumerate(LAYERS):
        for package in layer:
            forbidden = {name for names in LAYERS[: number + 1] for name in names} - {package}
            for file in (ROOT / "tichujax" / package).rglob("*.py"):
                found += [(file, x) for x in modules_named(file.read_text("utf-8")) & forbidden]
    assert not found


def test_importing_ppo_loads_no_poker_no_paper_and_no_table():
    program = "import sys, tichujax.learn.ppo; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    unwanted = r"tichujax\.(games\.poker|games\.holdem|solve\.spots|papers|play)\b"
    assert "tichujax.learn.ppo" in loaded
    assert not [name for name in loaded if re.match(unwanted, name)]
