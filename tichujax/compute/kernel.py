"""`@kernel`: on a CPU, compile a function of small arrays into one loop over the batch.

XLA's CPU compiler gives every output a loop of its own, and copies into it all the cheap
arithmetic that the output depends on. Game logic is thousands of cheap operations that feed
dozens of outputs, so it is compiled and run dozens of times over. The one operation that
XLA emits as a single loop with many outputs is a variadic reduction, whose body can be any
scalar function. So `kernel` unrolls a function into scalars and runs it as such a body.

Results are the same with and without it. On other devices it is a plain `jit`.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from tichujax.compute.ops import on_cpu, varying_alike
from tichujax.compute.unroll import NotUnrollable, Scalar, evaluate, in_order, unroll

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
    """`x`, kept out of the loop that uses it: a look-up inside a kernel stops its vectorising."""
    if not on_cpu():
        return x
    if jax.__version_info__ >= (0, 12):
        return lax.optimization_barrier(x)
    # Older compilers drop barriers before they fuse loops, but never copy a division into one.
    # The barrier hides the 1 until then, and LLVM removes the division afterwards.
    whole = x.astype(jnp.uint8) if x.dtype == bool else x
    return lax.div(whole, lax.optimization_barrier(whole.dtype.type(1))).astype(x.dtype)


def apart(function: Callable[..., T], *args: Any) -> T:
    """`function(*args)` in loops of its own: neither repeated for each use, nor slowed by one.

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
    """`function(*args)`, as the body of one reduction."""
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
    """Reduce two copies of the words. Any order of merging runs `body` on them exactly once."""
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
