"""Telling the owner of a GPU that JAX cannot use it. This does not start JAX."""

import os
import shutil
import sys
from importlib import metadata


def idle_gpu_notice() -> str | None:
    if not shutil.which("nvidia-smi") or os.getenv("JAX_PLATFORMS") == "cpu":
        return None
    if any("cuda" in plugin.name for plugin in metadata.entry_points(group="jax_plugins")):
        return None  # if it fails to load, JAX says why
    remedy = (
        "JAX uses a GPU on Windows only inside WSL 2"
        if sys.platform == "win32"
        else 'for the GPU, pip install "jax[cuda12]"'
    )
    return (
        f"note: there is an NVIDIA driver, but JAX runs on the CPU: {remedy}. "
        "JAX_PLATFORMS=cpu hides this note."
    )
