"""Looks at Python's modules without running any."""

import contextlib
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

from tracktune.trackers.plugins.installed import is_installed

_shared = {"__main__", "__mp_main__"}
"""The names of modules that every plug-in may share with the program: installed ones, and the program itself."""


def attributes_of(module: object) -> dict[str, Any]:
    """As `vars`, but without waking a module that loads on first use."""
    with contextlib.suppress(AttributeError):
        return dict(object.__getattribute__(module, "__dict__"))
    return {}


def places_of(name: str) -> list[Path]:
    """A loaded module's file, or the folders of a namespace package. Nothing for one that was made in memory."""
    attributes = attributes_of(sys.modules.get(name))
    if isinstance(file := attributes.get("__file__"), str):
        return [Path(file)] if Path(file).is_absolute() or Path(file).exists() else []
    with contextlib.suppress(KeyError, TypeError):  # a namespace package whose parent has gone, or no list at all
        return [Path(folder) for folder in attributes.get("__path__", ())]
    return []


def users_modules() -> set[str]:
    """The names of the loaded modules that are the user's own code."""
    names = set()
    for name in sorted(set(sys.modules) - _shared):  # a package comes before its modules
        package = name.rpartition(".")[0]
        if package in _shared and attributes_of(sys.modules.get(package)).get("__file__"):
            _shared.add(name)
            continue
        places = places_of(name)
        if package in names or (places and not any(is_installed(place) for place in places)):
            names.add(name)
        else:
            _shared.add(name)
    return names


def find_module(name: str) -> ModuleSpec | None:
    """What an import of this name would load now. Unlike `importlib.util.find_spec`, it runs no parent package."""
    top, *parts = name.split(".")
    specs = (finder.find_spec(top, None) for finder in sys.meta_path if hasattr(finder, "find_spec"))
    spec = next(filter(None, specs), None)
    for part in parts:
        if spec is None:
            break
        spec = PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
    return spec
