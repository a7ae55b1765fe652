"""The notebooks' first cell installs the package, also in Colab and without a restart."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parents[2]
CELLS = [
    "".join(json.loads(file.read_bytes())["cells"][1]["source"])
    for file in ROOT.glob("notebooks/*.ipynb")
]
CELL = re.sub("%pip (.*)", r"pip(f'\1')", CELLS[0])
WHEEL = "tichujax-0.1.0-py3-none-any.whl"
# What Colab's GPU image has, under Python 3.13 (googlecolab/backend-info, 2026-08-19).
COLAB = """
charset-normalizer==3.4.9 filelock==3.32.3 flax==0.11.2 jax==0.7.2 jax-cuda12-pjrt==0.7.2
jax-cuda12-plugin==0.7.2 jaxlib==0.7.2 matplotlib==3.10.0 ml_dtypes==0.6.0 numba==0.61.2
numpy==2.1.3 optax==0.2.8 orbax-checkpoint==0.12.4 pandas==2.2.3 platformdirs==4.11.3
psutil==5.9.5 rich==13.9.4 safetensors==0.8.0 scipy==1.16.3
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Run the cell beside made-up packages, and return pip's source, JAX and constraints."""
    (here := tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(here)
    monkeypatch.delitem(sys.modules, "jax")
    owners = {"json": ["Loaded_One"], "not_loaded": ["other"]}
    monkeypatch.setattr("importlib.metadata.packages_distributions", lambda: owners)

    def run(have="", succeeds=True):
        pairs, calls = [word.partition("==")[::2] for word in have.split()], []
        packages = [SimpleNamespace(name=name, version=version) for name, version in pairs]
        monkeypatch.setattr("importlib.metadata.distributions", lambda: packages)

        def pip(line):
            *_, source, jax, _, pins = shlex.split(line)
            assert Path(source).exists()
            calls.append((Path(source), jax, Path(pins).read_text().split()))
            packages.extend([SimpleNamespace(name="tichujax", version="1")] * succeeds)

        exec(CELL, {"pip": pip})
        return calls[0] if calls else None

    return run


def test_all_notebooks_begin_with_the_same_cell_which_asks_for_the_jax_that_we_need():
    assert [CELLS[0]] * 6 == CELLS
    least = re.search(r'"jax>=(.*)"', (ROOT / "pyproject.toml").read_text("utf-8"))[1]
    assert f">={least}" in CELL
    assert f'"jax", {least.replace(".", ", ")})' in CELL


def test_an_installed_package_is_left_alone(install):
    assert install("tichujax==0.1.0 jax==0.7.2") is None


@pytest.mark.parametrize(("file", "source"), [("../tichujax/__main__.py", ".."), (WHEEL, WHEEL)])
def test_a_clone_or_a_wheel_nearby_is_taken(file, source, install):
    with pytest.raises(RuntimeError, match="Set SOURCE"):
        install()
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).touch()
    assert install()[0] == Path(source).resolve()


@pytest.mark.parametrize(
    ("have", "jax", "pins"),
    [
        ("jax==0.10.0 jaxlib==0.10.0 libtpu", "jax", "jax==0.10.0 jaxlib==0.10.0"),
        ("jax==0.7.2 numpy==2.1.3 loaded.x==1 other==1", "jax[]", "numpy==2.1.3"),
        ("numpy==1.26.4 Loaded_One==3", "jax[]", "loaded-one==3"),
        ("jax==0.7.2 jax_cuda12_plugin nvidia-cudnn-cu12", "jax[cuda12]", ""),
        ("jax==0.8.0 jax-cuda13-plugin", "jax[cuda13-local]", ""),
        ("jax==0.7.2 libtpu", "jax[tpu]", ""),
    ],
)
def test_only_an_old_jax_is_upgraded_and_with_its_plugin(have, jax, pins, install):
    Path(WHEEL).touch()
    assert install(have)[1:] == (f"{jax}>=0.8.1", pins.split())


def test_colab_offers_an_upload_and_a_zip_is_searched_for_the_repository(install, monkeypatch):
    def upload():
        with zipfile.ZipFile("my copy (1).zip", "w") as archive:
            for name in ("__MACOSX/._main", "main/tichujax/__main__.py"):
                archive.writestr(name, "")
        return {"my copy (1).zip": b""}

    monkeypatch.setitem(sys.modules, "google.colab", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "google.colab.files", SimpleNamespace(upload=upload))
    assert install()[0].name == "main"


def test_the_cell_stops_if_pip_fails_or_an_old_jax_is_loaded(install, monkeypatch):
    Path(WHEEL).touch()
    with pytest.raises(RuntimeError, match="pip could not install"):
        install(succeeds=False)
    monkeypatch.setitem(sys.modules, "jax", SimpleNamespace())
    with pytest.raises(RuntimeError, match="Restart the session"):
        install("jax==0.7.2")


SESSION = """
import importlib.metadata, json, shlex, subprocess, sys, types
import matplotlib.pyplot, numpy, pandas, psutil  # Colab has loaded these before the first cell

def pip(line):
    subprocess.run([sys.executable, "-m", "pip", *shlex.split(line)], check=True)

sys.modules["google.colab"] = types.ModuleType("colab")
sys.modules["google.colab.files"] = types.SimpleNamespace(upload=lambda: {"upload.zip": b""})
exec(sys.argv[1])
del sys.modules["google.colab"]  # or JAX would ask this stand-in for more

from tichujax.cli import main
main("train ppo --game kuhn --num-envs 64 --total-steps 2000 --evals 0 --out run".split())
print(json.dumps(installed()))
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="JAX's CUDA plugin exists only for Linux")
def test_with_colabs_versions_the_cell_installs_an_upload_and_training_runs(tmp_path):
    """CUDA's libraries take gigabytes and are left out, so the plugin is upgraded but not used."""
    settings = {name: x for name, x in os.environ.items() if name != "PYTHONPATH"}
    settings |= {"PYENV_VERSION": "3.13", "JAX_PLATFORMS": "cpu", "PIP_NO_COMPILE": "0"}
    options = {"env": settings, "cwd": tmp_path, "text": True}
    make_venv = ["python3.13", "-m", "venv", "colab"]
    if not shutil.which("python3.13") or subprocess.run(make_venv, **options).returncode:
        pytest.skip("Colab has Python 3.13, and there is no python3.13 here")
    python = tmp_path / "colab/bin/python"
    subprocess.check_call([python, "-m", "pip", "install", "--quiet", *COLAB.split()], **options)
    with zipfile.ZipFile(tmp_path / "upload.zip", "w") as archive:
        for file in [*ROOT.glob("tichujax/**/*"), *filter(Path.is_file, ROOT.iterdir())]:
            archive.write(file, "tichujax-main" / file.relative_to(ROOT))

    output = subprocess.check_output([python, "-c", SESSION, CELL], **options)
    before = dict(word.split("==") for word in COLAB.split())
    after = json.loads(output.splitlines()[-1])
    assert (tmp_path / "run/weights.safetensors").exists()
    assert after["jaxlib"] == after["jax-cuda12-plugin"] == after["jax-cuda12-pjrt"] != "0.7.2"
    for name in ("numpy", "matplotlib", "pandas", "psutil", "numba"):
        assert after[name] == before[name]
