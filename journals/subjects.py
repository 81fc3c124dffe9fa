"""An interface has a module for each subject, which declares its own addresses."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import Any


def declared_in(package: ModuleType, name: str) -> Iterator[Any]:
    """The value of that name in each of the package's modules that has one."""
    for found in iter_modules(package.__path__, f"{package.__name__}."):
        if hasattr(module := import_module(found.name), name):
            yield getattr(module, name)
