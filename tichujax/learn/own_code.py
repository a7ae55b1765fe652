"""Settings that lead to a user's own code. A file may hold their names, but must not run them."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from tichujax.support.errors import TichujaxError
from tichujax.support.settings import flag

OWN = "opponent", "partner", "reward"  # of self-play: each takes a name or the thing itself

CODE = *OWN, "agent", "compare"  # with those of cloning

_OF_PAPERS = "ppo", "blueprint"
_IMPORTED = re.compile(r"(\w[\w.]*):\w+(\+.*)?", re.DOTALL)  # as `load_agent` reads it


def written(value: Any) -> str | None:
    """A function as "module:name", and any other object as "<Class>"."""
    if value is None or isinstance(value, str):
        return value
    name = getattr(value, "__qualname__", None)
    return f"{value.__module__}:{name}" if name else f"<{type(value).__name__}>"


def check_asked(
    stored: Mapping[str, Any], source: object, given: Collection[str], modules: Collection[str] = ()
) -> None:
    """Refuse code that is named in `source`, unless its setting is `given` or its module named."""
    for setting in (*CODE, *_OF_PAPERS, "init"):
        value = None if setting in given else stored.get(setting)
        names = list(filter(None, value if isinstance(value, tuple | list) else [value]))
        for name in names:
            imported = None if setting == "init" else _IMPORTED.fullmatch(name)
            if imported and imported[1] not in modules:
                raise TichujaxError(
                    f"{source} names the code {name}, which runs only if you ask for it: add "
                    f"{flag(setting)} {' '.join(names)}, or in Python {setting}=..."
                )
            if not imported and re.search("<.*>", name):
                raise TichujaxError(
                    f"{source} had {name} from Python as its {setting}: give {setting}=... again"
                )
