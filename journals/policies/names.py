"""The names of policies and saved selectors."""

import unicodedata

from journals.actions.inputs import parse_name


def composed(name: str) -> str:
    """An accent is one character as most people type it, and two as some systems save it."""
    return unicodedata.normalize("NFC", name)


def read_name(value: object) -> str:
    return parse_name(composed(value) if isinstance(value, str) else value)
