"""Unrolling a function of small arrays into a graph of scalar operations."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax import Array, lax
from jax.extend.core import ClosedJaxpr, Literal, Primitive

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
    """The inputs and outputs of `jaxpr`, as NumPy arrays of `Scalar`s."""
    inputs = [_each(lambda _: Scalar(), np.empty(aval.shape)) for aval in jaxpr.in_avals]
    return inputs, _Unroller().run(jaxpr, inputs)


def in_order(roots: Iterable[Scalar]) -> list[Scalar]:
    """All that the roots depend on, each after its operands."""
    done: dict[Scalar, None] = {}
    stack = list(roots)[::-1]
    while stack:
        if missing := [operand for operand in stack[-1].operands if operand not in done]:
            stack += missing
        else:
            done[stack.pop()] = None
    return list(done)


def evaluate(order: list[Scalar], inputs: dict[Scalar, Array]) -> dict[Scalar, Any]:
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
    """Runs a jaxpr on arrays of `Scalar`s. Equal scalars are made only once."""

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
