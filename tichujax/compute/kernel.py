"""`@kernel`: on a CPU, compile a function of small arrays into one loop over the batch.

XLA's CPU compiler gives every output a loop of its own, and copies into it all the cheap
arithmetic that the output depends on. Game logic is thousands of cheap operations that feed
dozens of outputs, so it is compiled and run dozens of times over. The one operation that
XLA emits as a single loop with many outputs is a variadic reduction, whose body can be any
scalar function. So `kernel` unrolls a function into scalars and runs it as such a body.

Results are the same with and without it. On other devices it is a plain `jit`.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import ClosedJaxpr, Literal, Primitive

from tichujax.compute.ops import on_cpu, varying_alike

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

_EMPTY, _INPUTS, _OUTPUTS = np.arange(3, dtype=np.uint32)


def kernel(function: F) -> F:
    """Decorate a function of pytrees of small arrays. Keyword arguments are static."""

    @functools.cache
    def jitted(**static: Any) -> Callable[..., Any]:
        bound = functools.partial(function, **static)

        def run(*args: Any) -> Any:
            if not on_cpu() or jax.config.values["jax_disable_jit"]:
                return bound(*args)
            try:
                return as_one_loop(bound, *args)
            except NotUnrollable:  # a later JAX may trace to new operations: that costs only speed
                return bound(*args)

        run.__name__ = function.__name__
        return jax.jit(run)

    return cast(F, functools.wraps(function)(lambda *args, **static: jitted(**static)(*args)))


def stored(x: Array) -> Array:
    """Return `x`, computed outside the loop that uses it: look-ups stop a kernel's vectorising."""
    if not on_cpu():
        return x
    if jax.__version_info__ >= (0, 12):
        return lax.optimization_barrier(x)
    # Older compilers drop barriers before they fuse loops, but never copy a division into one.
    # The barrier hides the 1 until then, and LLVM removes the division afterwards.
    whole = x.astype(jnp.uint8) if x.dtype == bool else x
    return lax.div(whole, lax.optimization_barrier(whole.dtype.type(1))).astype(x.dtype)


def apart(function: Callable[..., T], *args: Any) -> T:
    """Compute `function(*args)` in loops of its own, so that XLA does not fuse it into its users.

    XLA fuses nothing across a branch, and here it cannot see which way the branch goes.
    """
    if not on_cpu():
        return function(*args)
    jitted = jax.jit(function)
    shapes = jitted.eval_shape(*args)

    def never(*_: Any) -> Any:
        return varying_alike(jax.tree.map(lambda x: jnp.zeros(x.shape, x.dtype), shapes), args)

    return lax.cond(lax.optimization_barrier(True), jitted, never, *varying_alike(args))


def as_one_loop(function: Callable[..., Any], *args: Any) -> Any:
    """Compute `function(*args)` as the body of one reduction, or raise `NotUnrollable`."""
    jaxpr, result = jax.make_jaxpr(function, return_shape=True)(*args)
    arrays, (shapes, tree) = jax.tree.leaves(args), jax.tree.flatten(result)
    if any(aval.dtype.itemsize > 4 for aval in (*jaxpr.in_avals, *shapes)):
        raise NotUnrollable("64-bit values")
    inputs, outputs = unroll(jaxpr)
    results = {id(nodes): array for nodes, array in zip(inputs, arrays, strict=True)}
    wanted = [pair for pair in zip(outputs, shapes, strict=True) if id(pair[0]) not in results]
    order = in_order(node for nodes, _ in wanted for node in nodes.flat)
    needed = set(order)
    read = [pair for pair in zip(inputs, arrays, strict=True) if needed.intersection(pair[0].flat)]

    layout = [(nodes, _num_words(array), array.dtype) for nodes, array in read]

    def body(words: Sequence[Array]) -> list[Array]:
        given: dict[Scalar, Array] = {}
        stream = iter(words)
        for nodes, size, dtype in layout:  # not `read`: JAX keeps this function, but not a tracer
            own = [next(stream) for _ in range(size)]
            given |= dict(zip(nodes.flat, _split(own, dtype), strict=False))
        values = evaluate(order, given)
        return [word for nodes, _ in wanted for word in _join([values[n] for n in nodes.flat])]

    words = [word for _, array in read for word in _to_words(array)]
    stream = iter(_in_reduction(body, words, sum(_num_words(shape) for _, shape in wanted)))
    for nodes, shape in wanted:
        results[id(nodes)] = _to_array([next(stream) for _ in range(_num_words(shape))], shape)
    return jax.tree.unflatten(tree, [results[id(nodes)] for nodes in outputs])


def _in_reduction(
    body: Callable[[Sequence[Array]], list[Array]], words: list[Array], num_outputs: int
) -> Sequence[Array]:
    """Run `body` by reducing two copies of the words. Any order of merging runs it exactly once."""
    size = max(len(words), num_outputs)

    def padded(words: list[Array]) -> list[Any]:
        return [*words, *[_EMPTY] * (size - len(words))]

    @jax.jit  # a call hides the body from a compiler pass that is exponential in its depth
    def merge(left: list[Array], right: list[Array]) -> list[Array]:
        choose = functools.partial(lax.select, right[0] == _EMPTY)
        holds, *words = map(choose, left, right)
        finish = functools.partial(lax.select, holds == _INPUTS)
        return list(map(finish, [_OUTPUTS, *padded(body(words))], [holds, *words]))

    twice = [lax.broadcast(word, (2,)) for word in (_INPUTS, *padded(words))]
    return lax.reduce(twice, [_EMPTY] * len(twice), merge, (0,))[1:]


# Values cross the loop's boundary as 32-bit words: LLVM vectorises only so many streams.


def _num_words(array: Any) -> int:
    return -(-array.size * array.dtype.itemsize // 4)


def _unsigned(dtype: np.dtype) -> np.dtype:
    return np.dtype(f"uint{8 * dtype.itemsize}")


def _join(scalars: list[Any]) -> list[Array]:
    dtype = scalars[0].dtype
    words: list[Array] = []
    for i, scalar in enumerate(scalars):
        bits = scalar if dtype.kind == "b" else lax.bitcast_convert_type(scalar, _unsigned(dtype))
        bits = lax.convert_element_type(bits, np.uint32)
        if shift := np.uint32(8 * dtype.itemsize * i % 32):
            words[-1] = lax.bitwise_or(words[-1], lax.shift_left(bits, shift))
        else:
            words.append(bits)
    return words


def _narrow(bits: Array, dtype: np.dtype) -> Array:
    bits = lax.convert_element_type(bits, _unsigned(dtype))
    return lax.ne(bits, np.uint8(0)) if dtype.kind == "b" else lax.bitcast_convert_type(bits, dtype)


def _split(words: list[Array], dtype: np.dtype) -> list[Array]:
    shifts = np.arange(0, 32, 8 * dtype.itemsize, dtype=np.uint32)
    return [
        _narrow(lax.shift_right_logical(word, shift), dtype) for word in words for shift in shifts
    ]


def _to_words(array: Array) -> list[Array]:
    flat = lax.reshape(array, (array.size,))
    return _join([lax.index_in_dim(flat, i, keepdims=False) for i in range(flat.size)])


def _to_array(words: list[Array], like: Any) -> Array:
    if like.size == 1:
        return _narrow(words[0], like.dtype).reshape(like.shape)
    joined = lax.concatenate([lax.broadcast(word, (1,)) for word in words], 0)
    return _narrow(joined.view(_unsigned(like.dtype))[: like.size], like.dtype).reshape(like.shape)


# Unrolling a function of small arrays into a graph of scalar operations

_ELEMENTWISE = {
    *("add", "sub", "mul", "div", "rem", "neg", "abs", "sign", "max", "min"),
    *("and", "or", "xor", "not", "population_count", "clz"),
    *("shift_left", "shift_right_logical", "shift_right_arithmetic"),
    *("eq", "ne", "lt", "le", "gt", "ge", "select_n", "convert_element_type"),
}
_REDUCTIONS = {
    "reduce_sum": lax.add_p,
    "reduce_max": lax.max_p,
    "reduce_or": lax.or_p,
    "reduce_and": lax.and_p,
}
_REARRANGEMENTS: dict[str, Callable[..., np.ndarray]] = {
    "reshape": lambda x, new_sizes, **_: x.reshape(new_sizes),
    "pvary": lambda x, **_: x,  # it only tells `shard_map` where a value differs
    "reshard": lambda x, **_: x,  # likewise
    "squeeze": lambda x, dimensions: x.squeeze(dimensions),
    "rev": lambda x, dimensions: np.flip(x, dimensions),
    "concatenate": lambda *xs, dimension: np.concatenate(xs, dimension),
    "stack": lambda *xs, axis: np.stack(xs, axis),
    "slice": lambda x, start_indices, limit_indices, strides: x[
        tuple(map(slice, start_indices, limit_indices, strides or [1] * x.ndim))
    ],
    "broadcast_in_dim": lambda x, shape, broadcast_dimensions, **_: np.broadcast_to(
        np.expand_dims(x, [i for i in range(len(shape)) if i not in broadcast_dimensions]), shape
    ),
}


class NotUnrollable(Exception):
    """The function uses an operation that has no scalar form, such as a table look-up."""


@dataclass(eq=False)
class Scalar:
    """A node of the graph: a constant, an operation, or (with neither) an input."""

    constant: np.generic | None = None
    operation: Callable[..., Array] | None = None
    operands: tuple["Scalar", ...] = ()


def unroll(jaxpr: ClosedJaxpr) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return the inputs and outputs of `jaxpr` as NumPy arrays of `Scalar` nodes."""
    inputs = [_each(lambda _: Scalar(), np.empty(aval.shape)) for aval in jaxpr.in_avals]
    return inputs, _Unroller().run(jaxpr, inputs)


def in_order(roots: Iterable[Scalar]) -> list[Scalar]:
    """Return all nodes that the roots depend on, in topological order."""
    done: dict[Scalar, None] = {}
    stack = list(roots)[::-1]
    while stack:
        if missing := [operand for operand in stack[-1].operands if operand not in done]:
            stack += missing
        else:
            done[stack.pop()] = None
    return list(done)


def evaluate(order: list[Scalar], inputs: dict[Scalar, Array]) -> dict[Scalar, Any]:
    """Trace the nodes in this order from the inputs' values, and return each node's value."""
    values: dict[Scalar, Any] = dict(inputs)
    for node in order:
        if node.operation:
            values[node] = node.operation(*(values[operand] for operand in node.operands))
        elif node.constant is not None:
            values[node] = node.constant
    return values


def _each(function: Callable[..., Scalar], *arrays: np.ndarray) -> np.ndarray:
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays))


class _Unroller:
    """An interpreter of jaxprs over arrays of `Scalar` nodes, which makes equal nodes only once."""

    def __init__(self) -> None:
        self.known: dict[Any, Scalar] = {}

    def run(self, closed: ClosedJaxpr, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        jaxpr = closed.jaxpr
        arrays = dict(zip(jaxpr.invars, inputs, strict=True))
        for var, value in zip(jaxpr.constvars, closed.consts, strict=True):
            arrays[var] = self.constants(value, var.aval)

        def read(var: Any) -> np.ndarray:
            return self.constants(var.val, var.aval) if isinstance(var, Literal) else arrays[var]

        for eqn in jaxpr.eqns:
            results = self.equation(eqn.primitive, [read(var) for var in eqn.invars], eqn.params)
            arrays.update(zip(eqn.outvars, results, strict=True))
        return [read(var) for var in jaxpr.outvars]

    def equation(self, op: Primitive, arrays: list[np.ndarray], params: Any) -> list[np.ndarray]:
        if op.name == "jit":
            return self.run(params["jaxpr"], arrays)
        if op.name in _REARRANGEMENTS:
            return [_REARRANGEMENTS[op.name](*arrays, **params)]
        if op.name in _ELEMENTWISE:
            return [_each(lambda *operands: self.apply(op, operands, params), *arrays)]
        if op.name in _REDUCTIONS:
            both = np.frompyfunc(lambda *pair: self.apply(_REDUCTIONS[op.name], pair, {}), 2, 1)
            array = arrays[0]
            for axis in sorted(params["axes"], reverse=True):
                array = np.asarray(both.reduce(array, axis))
            return [array]
        raise NotUnrollable(op.name)

    def apply(self, op: Primitive, operands: tuple[Scalar, ...], params: Any) -> Scalar:
        first = operands[0]
        if op is lax.select_n_p and first.constant is not None:
            return operands[1 + int(first.constant)]
        if op is lax.select_n_p and len(set(operands[1:])) == 1:
            return operands[1]
        if op is lax.convert_element_type_p and first.constant is not None:
            return self.constant(first.constant.astype(params["new_dtype"]))
        node = Scalar(operation=functools.partial(op.bind, **params), operands=operands)
        return self.known.setdefault((op, operands, *params.values()), node)

    def constant(self, value: np.generic) -> Scalar:
        return self.known.setdefault((value.dtype, value.tobytes()), Scalar(value))

    def constants(self, values: Any, aval: Any) -> np.ndarray:
        if isinstance(values, jax.core.Tracer):
            raise NotUnrollable("a traced value that is not an argument")
        return _each(lambda value: self.constant(aval.dtype.type(value)), np.asarray(values))
