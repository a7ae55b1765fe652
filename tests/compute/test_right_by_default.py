"""Default settings give right results: none is stale, and none comes from a faulty compiler."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import jaxlib
import pytest

from tichujax.compute import fusion

SCALED_DOT_PRODUCT = """
import jax, numpy as np
random = np.random.default_rng(0)
keys, queries = (random.normal(size=(n, 16)).astype(np.float32) for n in (9, 4096))
score = jax.jit(lambda keys, queries: (keys * queries[:, None]).sum(-1) / 4)
"""
CHECK = "np.testing.assert_allclose(score(keys, queries), queries @ keys.T / 4, atol=1e-3)"
BOT = """
import json, jax.numpy as jnp
from dataclasses import dataclass

@dataclass
class Bot:
    env: object
    def __post_init__(self):
        self.logits = json.load(open("model.json"))
    def act(self, key, state):
        return jnp.where(self.env.legal_action_mask(state), jnp.array(self.logits), -9).argmax()
"""


@pytest.fixture
def python(tmp_path):
    """Run a new Python with the default cache, in a temporary folder. It must print no error."""
    settings = {name: x for name, x in os.environ.items() if "COMPILATION_CACHE" not in name}
    settings |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "JAX_PLATFORMS": "cpu"}

    def run(*argv, **more):
        done = subprocess.run(
            [sys.executable, *argv], env=settings | more, cwd=tmp_path, capture_output=True
        )
        assert (done.returncode, done.stderr.decode()) == (0, "")
        return done.stdout.decode()

    return run


@pytest.mark.parametrize(
    "start",
    [
        f"import tichujax, os\nos.environ['XLA_FLAGS'] = ''\n{SCALED_DOT_PRODUCT}",
        f"{SCALED_DOT_PRODUCT}\nscore(keys, queries)\nimport tichujax",
    ],
    ids=["imported first", "imported after the function has run"],
)
def test_a_users_own_jit_sums_as_numpy_does(start, python):
    python("-c", f"{start}\n{CHECK}")


@pytest.mark.parametrize(
    ("version", "platform", "is_changed"),
    [("0.10.2", "cpu", True), ("0.10.2", "gpu", False), ("0.10.1", "cpu", False)],
)
def test_only_the_faulty_compiler_is_changed(version, platform, is_changed, monkeypatch):
    monkeypatch.setattr(jaxlib, "__version__", version)
    compiler = SimpleNamespace(get_compile_options=lambda **named: named["env_options_overrides"])
    fusion._add_option(compiler)
    backend = SimpleNamespace(platform=platform)
    options = compiler.get_compile_options(backend=backend, env_options_overrides={"own": 1})
    assert options.pop("own") == 1
    assert bool(options) == is_changed


def test_empty_arrays_pass_through_several_devices(python):
    program = """
import numpy as np
from tichujax.compute.devices import SPLIT, WHOLE, Devices
specs = SPLIT, WHOLE, SPLIT
ones = np.ones((0, 3)), np.ones(0), 1
add = Devices(4).compile(lambda *arrays: tuple(x + y for x, y in zip(arrays, ones)), specs, specs)
print(*((x.shape, int(x.sum())) for x in add(np.ones((4, 0, 3)), np.ones(0), np.ones(4))))
"""
    assert python("-c", program, JAX_NUM_CPU_DEVICES="2") == "((4, 0, 3), 0) ((0,), 0) ((4,), 8)\n"


@pytest.mark.slow
def test_an_installed_bot_plays_its_new_weights_and_a_warm_start_is_quiet(python, tmp_path):
    user = {"PYTHONUSERBASE": str(tmp_path / "user")}
    site = python("-c", "import site; print(site.getusersitepackages())", **user).strip()
    os.makedirs(site)
    (tmp_path / site / "mylab.py").write_text(BOT)
    user["PYTHONPATH"] = os.pathsep.join([site, *sys.path])

    def score(logits, flags=""):
        (tmp_path / "model.json").write_text(json.dumps(logits))
        argv = f"-m tichujax eval mylab:Bot random --game kuhn --deals 200 --json {flags}"
        return json.loads(python(*argv.split(), **user))["mean"]

    assert score([1, 0]) != score([0, 1]) == score([0, 1], "--no-cache")
