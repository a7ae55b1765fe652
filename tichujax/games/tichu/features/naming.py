"""A feature is written as a dict entry under its name, so that the two cannot drift apart.

A tuple of names stands for the bits of a word, lowest first, or for the entries of an array.
"""

from itertools import product
from typing import TypeAlias

from jax import Array

from tichujax.games.flags import Features, Flags, one_hot

Names: TypeAlias = tuple[str, ...]
Named: TypeAlias = dict[str | Names, Array]

SEATS = "mover", "next seat", "partner", "previous seat"
SETS = "single", "pair", "trio"
KINDS = *SETS, "full house", "straight", "run of pairs", "four-card bomb", "one-suit bomb"
_FACES = *map(str, range(2, 11)), "Jack", "Queen", "King", "Ace"
NATURALS = tuple(f"an {face}" if face in ("8", "Ace") else f"a {face}" for face in _FACES)
RANKS = "the Dog", "the Mah Jong", *NATURALS, "the Phoenix", "the Dragon"
LAYERS = RANKS, *(tuple(f"{n} {face}s" for face in _FACES) for n in ("two", "three", "four"))


def each(template: str, *options: tuple[object, ...] | range) -> Names:
    """Fill the template with each combination of the options, of which the last varies fastest."""
    return tuple(template.format(*chosen) for chosen in product(*options))


def one_of(names: Names, value: Array, present: Array | bool = True) -> Named:
    """Return a flag for each name, of which only number `value` is set, and only if `present`."""
    return {names: one_hot(value, len(names), present)[0]}


def as_flags(flags: Named) -> list[Flags]:
    """Return the flags as `pack_flags` takes them. Each word is as wide as it has names."""
    return [(bits, 1 if isinstance(key, str) else len(key)) for key, bits in flags.items()]


def unnamed(flags: Named, numbers: Named) -> Features:
    """Return the flags and numbers as `as_vector` takes them."""
    return as_flags(flags), list(numbers.values())


def names_of(features: Named) -> Names:
    """Return all names in order."""
    return tuple(name for key in features for name in ([key] if isinstance(key, str) else key))


def names_in_vector(part: str, flags: Named, numbers: Named) -> Names:
    """Return the names of a vector whose flags are padded to whole words of 32 bits."""
    padding = each("unused {} flag {}", (part,), range(-len(names_of(flags)) % 32))
    return *names_of(flags), *padding, *names_of(numbers)
