"""Bulk actions: previewed with their exact journals, run a batch at a time, and undone."""

from journals.operations.advancing import lend_a_hand, obstacle
from journals.operations.managing import (
    PREVIEW_LIFETIME,
    confirm,
    create,
    find_operation,
    list_operations,
    preview_undo,
    preview_undo_revision,
    sample,
    stop,
    undo,
    undo_revision,
)

__all__ = [
    "PREVIEW_LIFETIME",
    "confirm",
    "create",
    "find_operation",
    "lend_a_hand",
    "list_operations",
    "obstacle",
    "preview_undo",
    "preview_undo_revision",
    "sample",
    "stop",
    "undo",
    "undo_revision",
]
