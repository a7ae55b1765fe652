"""Compiling and running our code so that a user's JAX settings do not change its results.

Our code mixes dtypes and ranks freely, and our games rely on 32-bit words. So it runs under JAX's
default settings, which are restored only for the length of a call.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import jax
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.ops import on_cpu

F = TypeVar("F", bound=Callable[..., Any])


def key_from(seed: ArrayLike) -> Array:
    """Return a threefry key. Under `vmap`, other kinds do not give equal keys equal numbers."""
    return jax.random.key(seed, impl="threefry2x32")


@contextlib.contextmanager
def jax_defaults(owner: object = None) -> Iterator[None]:
    """Restore JAX's default dtype, rank and key settings within the block.

    `owner` is a game, or has one as its `env`. A game that needs 64 bits keeps `jax_enable_x64`.
    """
    with (
        jax.enable_x64(jax.enable_x64.value and not _has_32_bits(owner)),
        jax.numpy_dtype_promotion("standard"),
        jax.numpy_rank_promotion("allow"),
        jax.debug_key_reuse(False),
    ):
        yield


def full_precision() -> contextlib.AbstractContextManager[object]:
    """Ask for float32 matrix products, which a GPU would round, unless the user has chosen."""
    if on_cpu() or jax.default_matmul_precision.value:
        return contextlib.nullcontext()
    return jax.default_matmul_precision("highest")


def with_jax_defaults(function: F) -> F:
    """Decorate a function so that it runs under `jax_defaults` for its first argument."""

    @functools.wraps(function)
    def run(owner: Any, *args: Any, **kwargs: Any) -> Any:
        if _are_defaults():  # entering them would cost as much as a small step
            return function(owner, *args, **kwargs)
        if _has_32_bits(owner):
            args, kwargs = jax.tree.map(_in_32_bits, (args, kwargs))
        with jax_defaults(owner):
            return function(owner, *args, **kwargs)

    return cast(F, run)


def jit_method(method: F) -> F:
    """Jit a function whose first argument is hashable, so that it is quick in a Python loop too."""
    return cast(F, with_jax_defaults(jax.jit(_on_any_mesh(method), static_argnums=0)))


def jit_of_pytree(method: F) -> F:
    """Jit a method of a pytree, such as an agent, under JAX's default settings."""
    return cast(F, with_jax_defaults(jax.jit(_on_any_mesh(method))))


def _on_any_mesh(method: F) -> F:
    """Make a mesh's explicit axes automatic within `method`, since they allow no table look-ups."""

    @functools.wraps(method)
    def run(owner: Any, *args: Any, **kwargs: Any) -> Any:
        arrays = (x for x in jax.tree.leaves((args, kwargs)) if isinstance(x, Array))
        places = [p for x in arrays if (p := jax.typeof(x).sharding).mesh.explicit_axes]
        if not places:
            return method(owner, *args, **kwargs)
        batch = next(([p.spec[0]] for p in places if p.spec and p.spec[0]), [])
        with jax.sharding.use_abstract_mesh(places[0].mesh):
            automatic = jax.sharding.auto_axes(
                functools.partial(method, owner), out_sharding=jax.P(*batch)
            )
            return automatic(*args, **kwargs)

    return cast(F, run)


def _are_defaults() -> bool:
    lenient = jax.numpy_dtype_promotion.value, jax.numpy_rank_promotion.value
    switched_on = jax.enable_x64.value or jax.debug_key_reuse.value
    return lenient == ("standard", "allow") and not switched_on


def _has_32_bits(owner: object) -> bool:
    return getattr(getattr(owner, "env", owner), "_has_32_bits", True)


def _in_32_bits(x: Any) -> Any:
    wide = isinstance(x, Array) and x.dtype.name in ("int64", "uint64", "float64")
    return x.astype(x.dtype.name.replace("64", "32")) if wide else x
