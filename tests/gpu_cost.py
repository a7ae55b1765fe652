"""Count the kernel launches and the bytes of one PPO update as compiled for a GPU, without a GPU.

    python -m tests.gpu_cost h100_sxm.txtpb

The file describes the device, and comes with XLA's source. It needs `pip install "jax[cuda12]"`.
A kernel's bytes are those of its operands and results, so caches are ignored. A loop whose length
depends on the data is counted as one turn, and as a wait for the host.
"""

import math
import re
import sys
from collections import Counter
from pathlib import Path
from unittest import mock

import jax
import numpy as np
from jax.experimental import topologies
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from tichujax import learn

SIZES = {"num_envs": 65536, "rollout_length": 16, "minibatch_size": 32768, "keep": 0.5}
FREE = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "partition-id"}
NAME = re.compile(r"%[\w.-]+")
INSTRUCTION = re.compile(r"\s*(?:ROOT )?(%\S+) = (.*?) ([\w-]+)\((.*?)\)(.*)")


def compiled_text(spec):
    device = topologies.get_topology_desc("gpu", "cuda", target_config=spec, topology="1x1x1")
    precision = {"precision": "bfloat16"} if hasattr(learn.PPOConfig, "precision") else {}
    learner = learn.PPOConfig(**SIZES, **precision).settled().learner()
    with mock.patch("jax.default_backend", return_value="gpu"):
        jax.clear_caches()
        first = jax.eval_shape(lambda: learner.start(None, architecture_of(learner)))
        learner.devices.mesh = mesh = Mesh(np.array(device.devices), ("devices",))
        whole = NamedSharding(mesh, PartitionSpec())
        update = learner.iteration
        step = jax.jit(lambda *given: update(*given, 1), in_shardings=whole, out_shardings=whole)
        options = {"xla_gpu_enable_triton_gemm": False, "xla_gpu_autotune_level": 0}
        return step.lower(first, np.uint32(0), np.float32(0)).compile(options).as_text()


def architecture_of(learner):
    return getattr(learner, "architecture", None) or learner.blueprint  # as 0.1.0 names it


def size_of(shape):
    shape = re.sub(r"^(\(\S+), s8\[\d+\]\{0\}\)$", r"\1", shape)  # without cuBLAS's workspace
    arrays = re.findall(r"(pred|[a-z]+(\d+))\[([\d,]*)\]", shape)
    sizes = (
        int(bits or 8) / 8 * math.prod(map(int, re.findall(r"\d+", n))) for _, bits, n in arrays
    )
    return sum(sizes)


def costs(text):
    """Return the launches, waits and bytes of the program, and the bytes by kernel."""
    bodies = dict(re.findall(r"^(?:ENTRY )?(%\S+) [^\n]*\{\n(.*?)^\}", text, re.M | re.S))
    total, by_kernel = Counter(), Counter()

    def lines_of(name):
        return [m.groups() for m in map(INSTRUCTION.match, bodies[name].splitlines()) if m]

    def bytes_of(shape, operands, rest, sizes):
        """Count only the part of an operand that a kernel slices, gathers or updates in place."""
        if not (called := re.search(r"calls=(%[\w.-]+)", rest)):
            return size_of(shape) + sum(sizes[x] for x in NAME.findall(operands))
        inner = [(a, size_of(b), c, NAME.findall(d)) for a, b, c, d, _ in lines_of(called[1])]
        own, moved = {name: size for name, size, *_ in inner}, size_of(shape)
        for parameter in (name for name, _, kind, _ in inner if kind == "parameter"):
            read, views = 0, {parameter}
            for name, size, kind, given in (line for line in inner if views.intersection(line[3])):
                if kind == "bitcast":
                    views.add(name)
                elif given[0] in views and kind in ("dynamic-update-slice", "scatter"):
                    moved -= size - max(own[x] for x in given[1:])
                else:
                    is_part = given[0] in views and kind in ("slice", "dynamic-slice", "gather")
                    read += size if is_part else own[parameter]
            moved += min(read, own[parameter])
        return moved

    def visit(computation, times):
        lines = lines_of(computation)
        sizes = {name: size_of(shape) for name, shape, *_ in lines}
        for name, shape, kind, operands, rest in lines:
            if kind == "while":
                turns = re.search(r'known_trip_count":\{"n":"(\d+)', rest)
                total["waits"] += 0 if turns else times
                visit(re.search(r"body=(%[\w.-]+)", rest)[1], times * int(turns[1] if turns else 1))
            elif kind in ("call", "conditional"):
                total["waits"] += times * (kind == "conditional")
                visit(NAME.findall(rest.partition("metadata")[0])[-1], times)
            elif kind not in FREE:
                total["launches"] += times
                by_kernel[f"{name} {shape[:60]}"] += times * bytes_of(shape, operands, rest, sizes)

    visit(re.search(r"^ENTRY (%\S+)", text, re.M)[1], 1)
    return total["launches"], total["waits"], by_kernel


if __name__ == "__main__":
    launches, waits, by_kernel = costs(compiled_text(Path(sys.argv[1]).read_text("utf-8")))
    decisions = SIZES["num_envs"] * SIZES["rollout_length"]
    print(f"{launches:,} launches and {waits} waits for the host in an update")
    print(f"{by_kernel.total() / decisions / 1000:.1f} kB a decision, of which:")
    for kernel, size in by_kernel.most_common(12):
        print(f"{size / by_kernel.total():6.1%} {kernel}")
