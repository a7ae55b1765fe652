"""Compiling a function of one game, so that a call from Python takes tens of microseconds.

With an ordinary `jit`, nearly all of such a call is XLA's runtime, for three reasons:

- It allocates a buffer for each operation in a reduction's body, and a kernel has thousands.
  So kernels are written out as plain scalar operations.
- It launches each loop by itself. So the whole function is emitted as one piece of code.
- It hands the work to another thread, and waits. So the program is made to run in the caller's.

Results are the same either way. The price is a longer compile, which JAX does not cache.
"""

import contextlib
import functools
import re
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend import core

# What XLA can emit in one piece. Matrix products, sorts and scatters need its runtime.
_PLAIN = {
    *("abs", "add", "subtract", "multiply", "divide", "remainder", "negate", "sign"),
    *("and", "or", "xor", "not", "popcnt", "count_leading_zeros"),
    *("shift_left", "shift_right_arithmetic", "shift_right_logical"),
    *("compare", "select", "clamp", "maximum", "minimum", "convert", "bitcast_convert"),
    *("constant", "iota", "broadcast_in_dim", "reshape", "transpose", "reverse", "concatenate"),
    *("pad", "slice", "dynamic_slice", "dynamic_update_slice", "gather", "optimization_barrier"),
    *("reduce", "reduce_window", "case", "while", "return", "mesh"),
}
# Fusing would copy a kernel's operations into each of its outputs.
_OPTIONS = {"xla_disable_hlo_passes": "fusion", "xla_backend_optimization_level": 1}


def inlined(function: Callable[..., Array], *example: Any) -> Callable[..., Array]:
    """Compile `function`, which returns one array, for arguments like `example`."""
    place = jax.sharding.SingleDeviceSharding(home())
    traced = jax.jit(function).trace(*example)
    used = set(re.findall(r"\b(?:stablehlo|chlo)\.(\w+)", traced.lower().as_text()))
    if home().platform == "cpu" and used <= _PLAIN:
        quick = jax.jit(_in_one_piece(traced.jaxpr), out_shardings=place, compiler_options=_OPTIONS)
        with contextlib.suppress(jax.errors.JaxRuntimeError):  # long sums go to a library too
            quick.lower(*example).compile()
            return quick  # a call of the compiled object would take twice as long
    plain = core.jaxpr_as_fun(traced.jaxpr)  # whatever JAX's settings are by the time of a call
    return jax.jit(lambda *arguments: plain(*jax.tree.leaves(arguments))[0], out_shardings=place)


def _in_one_piece(jaxpr: Any) -> Callable[..., Array]:
    flat = core.jaxpr_as_fun(_written_out(jaxpr))

    def run(*arguments: Any) -> Array:
        first, *rest = jax.tree.leaves(arguments)
        # XLA keeps a program that could call Python in the caller's thread. This never does.
        never = jax.lax.optimization_barrier(np.False_)
        call = functools.partial(jax.pure_callback, np.asarray, jax.typeof(first))
        (result,) = jax.jit(flat)(jax.lax.cond(never, call, lambda same: same, first), *rest)
        return set_xla_metadata(result, xla_cpu_small_call="true", inlineable="false")

    return run


@functools.cache
def home() -> Any:
    """Return the CPU device, since an accelerator would only slow down a single game."""
    try:
        return jax.local_devices(backend="cpu")[0]
    except RuntimeError:  # JAX_PLATFORMS leaves it out
        return jax.local_devices()[0]


def _written_out(part: Any) -> Any:
    """Return a jaxpr or an equation's parameter with each kernel's reduction as plain calls."""
    if type(part) is tuple:
        return tuple(map(_written_out, part))
    if not isinstance(part, core.ClosedJaxpr):
        return part
    equations = [
        _as_calls(equation)
        if equation.primitive.name == "reduce" and _reduces_pairs(equation)
        else equation.replace(params={k: _written_out(v) for k, v in equation.params.items()})
        for equation in part.jaxpr.eqns
    ]
    return core.ClosedJaxpr(part.jaxpr.replace(eqns=equations), part.consts)


def _reduces_pairs(equation: Any) -> bool:
    return equation.invars[0].aval.shape == (2,) and equation.outvars[0].aval.shape == ()


def _as_calls(reduction: Any) -> Any:
    merge, count = core.jaxpr_as_fun(reduction.params["jaxpr"]), len(reduction.outvars)

    def reduce(*operands: Array) -> Any:
        pairs, merged = operands[:count], operands[count:]
        for place in range(2):
            merged = merge(*merged, *(jax.lax.index_in_dim(x, place, 0, False) for x in pairs))
        return merged

    calls = jax.make_jaxpr(reduce)(*(operand.aval for operand in reduction.invars))
    return reduction.replace(primitive=core.primitives.closed_call_p, params={"call_jaxpr": calls})
