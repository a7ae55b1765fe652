"""The agents that come with the package. One with a version in its name never changes.

In the folder that a game's `spec` names, "pretrained-v2" of a family of games is
FAMILY-v2.safetensors, and any other "NAME-v2" is FAMILY-NAME-v2.safetensors.
"""

import re
from pathlib import Path

from tichujax import catalog
from tichujax.core import Env
from tichujax.support.errors import TichujaxError

NEWEST = "pretrained"


def file_stem(env: Env) -> str:
    """Its family, in a form that any file system takes. No-limit Leduc's sizes do not count."""
    return re.sub(r":players=", "_", env.family.partition(":sizes=")[0])


def shipped(env: Env) -> dict[str, Path]:
    """A game's files by agent's name, older versions first."""
    pattern = re.compile(rf"{re.escape(file_stem(env))}(?:-([a-z-]+))?-v(\d+)\.safetensors")
    folders = filter(None, (env.spec.pretrained, catalog.PAPER_WEIGHTS))
    files = sorted(file for folder in folders for file in folder.iterdir())
    found = [(match, file) for file in files if (match := pattern.fullmatch(file.name))]
    found.sort(key=lambda pair: int(pair[0][2]))
    return {f"{match[1] or NEWEST}-v{match[2]}": file for match, file in found}


def pinned(name: str, env: Env) -> str:
    """For "pretrained" or a poker system, its newest version. Other names stay as they are."""
    if name != NEWEST and name not in catalog.PAPER_AGENTS:
        return name
    versions = [known for known in shipped(env) if known.startswith(f"{name}-v")]
    if not versions:
        games = "" if name == NEWEST else f"; it plays {', '.join(catalog.PAPER_AGENTS[name])}"
        raise TichujaxError(f"there is no {name} agent for {env.full_id}{games}")
    return versions[-1]
