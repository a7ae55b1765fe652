"""The setting that `+search` gives an agent, and the options that may follow it in a name."""

import contextlib
import glob
from pathlib import Path
from typing import Any

from tichujax.agents.base import Agent
from tichujax.agents.search.agent import SearchAgent
from tichujax.agents.search.inference import Inference
from tichujax.agents.search.likelihood import by_likelihood
from tichujax.agents.search.options import with_search
from tichujax.core import Env, make
from tichujax.support import storage
from tichujax.support.errors import TichujaxError

_NUMBERS = "samples", "candidates", "depth", "caution", "min_probability", "stages", "trust"
_STRONG = {
    "samples": 32,
    "candidates": 4,
    "depth": 8,
    "stages": 8,
    "caution": 1.0,
    "min_probability": 0.001,
    "trust": 0.02,  # here in units of `env.reward_scale`
}


def with_strong_search(policy: Agent, env: Env | str, **options: Any) -> SearchAgent:
    """`with_search` as `+search` sets it. The `options` are that function's, and come first.

    An agent with a critic gets a depth, stages, and the game's belief if one is shipped.
    """
    env, usual = make(env), dict[str, Any]()
    if getattr(policy, "critic", None) is not None:
        usual = {**_STRONG, **env.spec.search}
        usual["trust"] *= env.reward_scale
        if "belief" not in options and (file := _shipped(env)):
            usual["belief"] = load_belief(file, env)
    return with_search(policy, env, **usual | options)


def load_belief(name: str | Path, env: Env | str) -> Inference:
    """The game's "pretrained" belief, or one in a file from `tichujax belief train`."""
    from tichujax.agents.search.belief import read_belief  # it loads flax, which takes a while

    env = make(env)
    file = _shipped(env) if name == "pretrained" else storage.expanded(name)
    if file is None:
        raise TichujaxError(f"no belief is shipped for {env.id}; `tichujax belief train` makes one")
    return read_belief(file, env)


def named_search(policy: Agent, env: Env, text: str | None) -> SearchAgent:
    """`text` is what follows "+search:", such as "samples=64,depth=end,belief=none"."""
    options: dict[str, Any] = {}
    for option in text.split(",") if text else ():
        name, _, word = (part.strip() for part in option.partition("="))
        if name == "belief" and word:
            options[name] = named_belief(word, policy, env)
        elif (name, word) == ("depth", "end"):
            options[name] = None
        else:
            options[name] = _number(name, word, option)
    return with_strong_search(policy, env, **options)


def named_belief(name: str, policy: Agent, env: Env) -> Inference | None:
    if name == "likelihood":
        return by_likelihood(policy, env)
    return None if name == "none" else load_belief(name, env)


def _number(name: str, word: str, option: str) -> float:
    if name in _NUMBERS:
        with contextlib.suppress(ValueError):
            return int(word) if word.isdecimal() else float(word)
    raise TichujaxError(
        f"search takes NAME=NUMBER for {', '.join(_NUMBERS)}, depth=end, and belief=none, "
        f"pretrained, likelihood or a file; not {option!r}"
    )


def _shipped(env: Env) -> Path | None:
    """The newest."""
    if env.spec.pretrained is None:
        return None
    files = env.spec.pretrained.glob(f"beliefs/{glob.escape(env.family)}-v[0-9]*.safetensors")
    return max(files, key=lambda file: int(file.stem.rpartition("-v")[2]), default=None)
