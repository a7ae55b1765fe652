"""Finding the released names, which are written as "module:name" or "module:Class.member"."""

import importlib
import inspect
import json
from pathlib import Path

NAMES = {
    entry["import"]: entry["params"]
    for entry in json.loads(Path(__file__).with_name("public_api.json").read_bytes())
}


def find(name):
    """A property or another descriptor is returned as it is, since there is no instance."""
    module, _, path = name.partition(":")
    outer, _, member = path.partition(".")
    found = getattr(importlib.import_module(module), outer)
    return getattr(found, member, inspect.getattr_static(found, member)) if member else found


def signature(name):
    """Without `self`."""
    whole = inspect.signature(find(name))
    return whole.replace(parameters=[p for p in whole.parameters.values() if p.name != "self"])
