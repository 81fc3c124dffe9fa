"""Bulk actions: previewed with their exact journals, run a batch at a time, and undone."""

from journals.operations.advancing import lend_a_hand, obstacle, still_erasing
from journals.operations.managing import (
    PREVIEW_LIFETIME,
    confirm,
    create,
    explained,
    find_operation,
    list_operations,
    start,
    stop,
    submit,
)
from journals.operations.previewing import sample, warnings_of
from journals.operations.undos import can_undo, preview_undo, preview_undo_revision, undo, undo_revision

__all__ = [
    "PREVIEW_LIFETIME",
    "can_undo",
    "confirm",
    "create",
    "explained",
    "find_operation",
    "lend_a_hand",
    "list_operations",
    "obstacle",
    "preview_undo",
    "preview_undo_revision",
    "sample",
    "start",
    "still_erasing",
    "stop",
    "submit",
    "undo",
    "undo_revision",
    "warnings_of",
]
