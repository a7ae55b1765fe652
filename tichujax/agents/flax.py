"""The one place that imports flax, so that it also loads under a JAX that is newer than itself.

flax 0.12.12 reads JAX's private table of pytree types, which JAX 0.12.2 no longer has. It only
asks whether a type is in that table, so it is lent a stand-in for as long as it is being imported.
A later flax is left to itself.
"""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata

import jax

_LAST_TO_NEED_IT = (0, 12, 12)


class _PytreeTypes:
    def __contains__(self, kind: type) -> bool:
        return jax.tree_util.is_tree_node(kind)


@contextmanager
def _table_of_pytree_types() -> Iterator[None]:
    home, stand_in = sys.modules.get("jax._src.tree_util"), _PytreeTypes()
    version = tuple(map(int, re.findall(r"\d+", metadata.version("flax"))[:3]))
    names = vars(home) if home and version <= _LAST_TO_NEED_IT else {}
    names.setdefault("_registry", stand_in)
    try:
        yield
    finally:
        if names["_registry"] is stand_in:
            del names["_registry"]


with _table_of_pytree_types():
    from flax import nnx  # noqa: TID251

__all__ = ["nnx"]
