"""Data parallelism: running one function on several devices, each with its share of the data."""

import contextlib
import functools
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from tichujax.compute.ops import on_cpu
from tichujax.compute.resources import core_limit
from tichujax.support.errors import TichujaxError

T = TypeVar("T")

_AXIS = "devices"
_MOST_CPU_DEVICES = 4  # each repeats the optimiser's work, and gets a smaller minibatch
_LONG_ON_A_CPU, _LONG_ON_A_GPU = 50_000_000, 4_000_000_000  # steps; about ten minutes of each
WHOLE = PartitionSpec()  # the same on every device
SPLIT = PartitionSpec(_AXIS)  # along the first axis


def use_a_device_for_each_core() -> None:
    """Give each core a CPU device, since XLA spreads a single one poorly over the cores.

    JAX_NUM_CPU_DEVICES overrides this.
    """
    flags = os.getenv("XLA_FLAGS", "")
    if jax.config.values["jax_num_cpu_devices"] < 0 and "device_count" not in flags:
        with contextlib.suppress(RuntimeError):  # JAX has started already
            jax.config.update("jax_num_cpu_devices", min(cores(), _MOST_CPU_DEVICES))


def cores() -> int:
    """Return how many cores this process can keep busy."""
    if sys.platform == "linux":
        return core_limit(len(os.sched_getaffinity(0)))
    return os.cpu_count() or 1


class Devices:
    """A mesh of as many devices as can share `items` evenly, of all processes unless `alone`."""

    def __init__(self, items: int, name: str = "the batch", alone: bool = False) -> None:
        processes = [jax.process_index()] if alone else range(jax.process_count())
        self.processes = len(processes)
        if items % self.processes:
            raise TichujaxError(
                f"{name} must be a multiple of the {self.processes} processes, not {items}"
            )
        counts = range(1, jax.local_device_count() + 1)
        self.local = max(n for n in counts if items // self.processes % n == 0)
        self.count = self.local * self.processes
        by_process = [jax.local_devices(p)[: self.local] for p in processes]
        self.mesh = Mesh(np.ravel(by_process), (_AXIS,))

    def __str__(self) -> str:
        first = self.mesh.devices[0]
        kind = "CPU" if first.platform == "cpu" else first.device_kind
        where = f" in {self.processes} processes" if self.processes > 1 else ""
        return f"the {kind}" if self.count == 1 else f"{self.count} {kind} devices{where}"

    def spread(self, function: Callable[..., Any], inputs: Any, outputs: Any) -> Any:
        """Map `function` over the devices. `inputs` and `outputs` say what is WHOLE or SPLIT."""

        # The compiler of jaxlib 0.11.2 crashes if an empty array enters `shard_map` and is used.
        # So empty arguments are made anew inside, and the inner `jit` keeps constants inside.
        @functools.wraps(function)
        def on_one_device(*arguments: Any) -> Any:
            return jax.jit(lambda tree: function(*tree))(jax.tree.map(_anew_if_empty, arguments))

        return jax.shard_map(
            on_one_device, mesh=self.mesh, in_specs=inputs, out_specs=outputs, check_vma=False
        )

    def jit(
        self,
        function: Callable[..., Any],
        inputs: Any,
        outputs: Any,
        *,
        steps: int = 0,
        **options: Any,
    ) -> Any:
        """Return `spread(function)`, compiled for arguments that already lie on this mesh.

        `steps` is the length of the training run that will call it, if there is one.
        """
        return jax.jit(
            self.spread(function, inputs, outputs),
            in_shardings=self._places(inputs),
            out_shardings=self._places(outputs),
            compiler_options=self._compiler_options(steps),
            **options,
        )

    def compile(
        self, function: Callable[..., Any], inputs: Any, outputs: Any, *, steps: int = 0
    ) -> Any:
        """Return `jit(function)` with its arguments put on the mesh first, to avoid recompiling."""
        compiled, places = self.jit(function, inputs, outputs, steps=steps), self._places(inputs)
        return lambda *arguments: compiled(*jax.tree.map(self._put, places, arguments))

    def _compiler_options(self, steps: int) -> dict[str, bool | str]:
        """Choose XLA's options. Only a long run repays the costliest ways of compiling."""
        platform, options = self.mesh.devices[0].platform, dict[str, bool | str]()
        if platform == "gpu" and steps < _LONG_ON_A_GPU:
            # Tuning Triton's matrix products takes most of the time to compile, and gains about 8%.
            options["xla_gpu_enable_triton_gemm"] = False
        if platform == "cpu" and self.local >= cores():
            # Every core is busy, so splitting a loop among them only moves data between caches.
            options["xla_disable_hlo_passes"] = "cpu-parallel-task-assigner"
        if platform == "cpu" and 0 < steps < _LONG_ON_A_CPU and jax.__version_info__ < (0, 11):
            # XLA's newer code generator gains 7%, but takes longer and 750 MB more to compile.
            options["xla_cpu_use_fusion_emitters"] = False
        return options

    def _places(self, specs: Any) -> Any:
        return jax.tree.map(lambda spec: NamedSharding(self.mesh, spec), specs)

    def _put(self, place: NamedSharding, tree: T) -> T:
        if self.processes == 1:
            return jax.device_put(tree, place)

        def put(x: Any) -> Array:
            if isinstance(x, Array) and not x.is_fully_addressable:
                return x
            # Every process holds the same whole array, and gives its devices their parts.
            return jax.make_array_from_callback(np.shape(x), place, np.asarray(x).__getitem__)

        return jax.tree.map(put, tree)

    # The methods below are for use inside a function that is spread over the devices.

    def mean(self, tree: T) -> T:
        """Average a pytree over the devices."""
        return jax.lax.pmean(tree, _AXIS)

    def sum(self, tree: T) -> T:
        """Sum a pytree over the devices."""
        return jax.lax.psum(tree, _AXIS)

    def share_out(
        self, function: Callable[[Array], Array], arrays: list[Array], costs: list[int]
    ) -> list[Array]:
        """Apply `function`, which keeps shapes, to arrays of which every device has a copy.

        The devices of one CPU divide the arrays by their `costs`. Elsewhere each device computes
        all, since exchanging the results would cost more than it saves.
        """
        if self.count == 1 or self.processes > 1 or not on_cpu():
            return list(map(function, arrays))
        loads, results = [0] * self.count, list(arrays)
        for i in sorted(range(len(arrays)), key=costs.__getitem__, reverse=True):
            loads[device := loads.index(min(loads))] += costs[i]
            own = jax.lax.axis_index(_AXIS) == device
            results[i] = jax.lax.cond(own, function, jax.numpy.zeros_like, arrays[i])
        return self.sum(results)

    def own_key(self, key: Array) -> Array:
        """Derive a different key on each device."""
        return jax.random.fold_in(key, jax.lax.axis_index(_AXIS))


def _anew_if_empty(x: Array) -> Array:
    return x if np.size(x) else jax.numpy.zeros(x.shape, x.dtype)
