"""The agents that come with the package. One with a version in its name never changes.

In `pretrained/`, "pretrained-v2" of a family of games is FAMILY-v2.safetensors, and any other
"NAME-v2" is FAMILY-NAME-v2.safetensors.
"""

import re
from pathlib import Path

from tichujax.core import Env
from tichujax.support.errors import TichujaxError

NEWEST = "pretrained"

POKER_SYSTEMS = {  # and the games that each comes for
    "deepstack": ("holdem", "nolimit_leduc"),
    "libratus": ("holdem", "nolimit_leduc"),
    "pluribus": ("holdem:players=6", "kuhn:players=3", "leduc:players=3"),
}

_FOLDER = Path(__file__).with_name("pretrained")
_HAND_WRITTEN = {
    "tichu": {"heuristic-v1": "tichujax.games.tichu.heuristic:Heuristic"},
    "holdem": {"always-fold": "tichujax.games.holdem.rule_agent:AlwaysFold"},
}


def hand_written(env: Env) -> dict[str, str]:
    """A game's "module:Class" by agent's name, besides its rule agent."""
    return _HAND_WRITTEN.get(env.family, {})


def file_stem(env: Env) -> str:
    """Its family, in a form that any file system takes. No-limit Leduc's sizes do not count."""
    return re.sub(r":players=", "_", env.family.partition(":sizes=")[0])


def shipped(env: Env) -> dict[str, Path]:
    """A game's files by agent's name, older versions first."""
    pattern = re.compile(rf"{re.escape(file_stem(env))}(?:-([a-z-]+))?-v(\d+)\.safetensors")
    found = filter(None, (pattern.fullmatch(file.name) for file in sorted(_FOLDER.iterdir())))
    by_version = sorted(found, key=lambda match: int(match[2]))
    return {f"{match[1] or NEWEST}-v{match[2]}": _FOLDER / match[0] for match in by_version}


def pinned(name: str, env: Env) -> str:
    """For "pretrained" or a poker system, its newest version. Other names stay as they are."""
    if name != NEWEST and name not in POKER_SYSTEMS:
        return name
    versions = [known for known in shipped(env) if known.startswith(f"{name}-v")]
    if not versions:
        games = "" if name == NEWEST else f"; it plays {', '.join(POKER_SYSTEMS[name])}"
        raise TichujaxError(f"there is no {name} agent for {env.full_id}{games}")
    return versions[-1]
