"""Standards: what the journals of a selector must look like. The write path enforces them."""

from journals.control.standards.checking import count_breakers, find_breaches, remedies_for
from journals.control.standards.managing import (
    FIELDS,
    find_standard,
    list_standards,
    remove_standard,
    save_standard,
)

__all__ = [
    "FIELDS",
    "count_breakers",
    "find_breaches",
    "find_standard",
    "list_standards",
    "remedies_for",
    "remove_standard",
    "save_standard",
]
