"""Checking the settings that a dataclass takes from flags."""

import math
from numbers import Integral

from tichujax.support.errors import TichujaxError


class Settings:
    def require(self, *names: str, at_least: float, at_most: float = math.inf) -> None:
        """Refuse settings that are out of range, or not finite."""
        for name in names:
            value = getattr(self, name)
            values = value if isinstance(value, tuple) else (value,)
            if not values or not all(at_least <= v <= at_most and v != math.inf for v in values):
                span = f"at least {at_least:g}"
                span = span if at_most == math.inf else f"from {at_least:g} to {at_most:.10g}"
                raise TichujaxError(f"{flag(name)} must be {span}, not {value}")


def check_seed(seed: object) -> None:
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**32:
        raise TichujaxError(f"the seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
