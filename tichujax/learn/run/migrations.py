"""Every change of a stored format, as a migration from the version before it."""

import dataclasses
import math
import re
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, TypeVar

from tichujax.learn.learner import Config

T = TypeVar("T")

# Run folders, from version 1 to 2

_SETTINGS = {"lookahead": "n_step"}
_BEFORE_THEY_EXISTED = {"weight_decay": 0.0, "averaging": 0.0, "precision": "float32"}

_MOMENTS = r"moments\.(inner_states\.\w+\.inner_state\.(?:0\.)?)"
_NETWORK = r"(policy|critic)\."

# The patterns that apply to an array's name do so in order. One that maps to None drops the array.
_ARRAYS: tuple[tuple[str, str | None], ...] = (
    (r".*\.moments\..*\.ns_coeffs", None),
    # Policy and critic now share one optimiser state, and their counts of steps were equal.
    (rf"shared\.(?:response\.)?critic\.{_MOMENTS}count", None),
    (r"shared\.average\.(.*)", r"shared.policy.\1"),
    (rf"shared\.(response\.)?{_NETWORK}network\.(.*)", r"runner.\1train_state.params.\2.\3"),
    (rf"shared\.(response\.)?policy\.{_MOMENTS}count", r"runner.\1train_state.opt_state.\2count"),
    (
        rf"shared\.(response\.)?{_NETWORK}{_MOMENTS}(mu|nu)\.(.*)",
        r"runner.\1train_state.opt_state.\3\4.\2.\5",
    ),
    (r"runner\.response\.train_state\.(.*)", r"runner.response.\1"),
    (r"shared\.(?:response\.)?target\.0\.(.*)", r"runner.target.policy.\1"),
    (r"shared\.(?:response\.)?target\.1\.(.*)", r"runner.target.critic.\1"),
    (r"shared\.(?:response\.)?anchor\.(.*)", r"runner.anchor.\1"),
    (r"local\.1\.action\.counts", r"local.1.action.weights"),
    (r"local\.1\.own", r"local.1.is_learner"),
    (r"local\.1\.(.*)", r"runner.buffer.\1"),
    (r"nfsp\.games\.(.*)", r"runner.env_state.games.\1"),
    (r"nfsp\.(.*)", r"runner.\1"),
    (r"local\.(?:0\.)?(.*)", r"runner.env_state.games.\1"),
    (r"pool\.(.*)", r"runner.env_state.older.\1"),
    (r"((?:frozen|score)\..*)", r"runner.env_state.\1"),
    (r"odds\.(.*)", r"runner.env_state.win_model.\1"),
    (r"(policy|runner\.env_state\.win_model)\.network\.(.*)", r"\1.params.\2"),
    (r"(policy|runner\.env_state\.win_model)\.moments\.(.*)", r"\1.opt_state.\2"),
)


def run_settings(settings: Mapping[str, T]) -> dict[str, T]:
    """Return a run's settings of any version under today's names."""
    return {_SETTINGS.get(name, name): value for name, value in settings.items()}


def stored_config(kind: type[Config], stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings in a config.json of any version as today's `kind` takes them.

    The first runs had only one network, and took any number for a count or for a switch.
    """
    settings: dict[str, Any] = {"network": "default"} | run_settings(stored)
    conversions: dict[object, Callable[[Any], object]] = {int: math.ceil, float: float, bool: bool}
    for field in dataclasses.fields(kind):
        if field.name in _BEFORE_THEY_EXISTED:
            settings.setdefault(field.name, _BEFORE_THEY_EXISTED[field.name])
        if field.type in conversions and isinstance(settings.get(field.name), Real):
            settings[field.name] = conversions[field.type](settings[field.name])
    return settings


def checkpoint_notes(notes: Mapping[str, Any]) -> dict[str, Any]:
    """Return a checkpoint's notes as today's. The first ones did not note the run's settings."""
    return dict(notes) | {"settings": run_settings(notes.get("settings", {}))}


def checkpoint_arrays(arrays: Mapping[str, T], version: int) -> dict[str, T]:
    """Return a checkpoint's arrays under today's names, which are their paths in the carry."""
    if version > 1:
        return dict(arrays)
    if "local.0.responding" in arrays:  # NFSP kept more than its games here
        arrays = {re.sub(r"^local\.0\.", "nfsp.", name): array for name, array in arrays.items()}
    return {new: array for name, array in arrays.items() if (new := _renamed(name))}


def _renamed(name: str) -> str | None:
    for pattern, new in _ARRAYS:
        if match := re.fullmatch(pattern, name):
            if new is None:
                return None
            name = match.expand(new)
    return name
