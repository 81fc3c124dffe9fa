"""Importing this has every write remember what pruning and erasing must know."""

from journals.content import claims, retention  # noqa: F401
