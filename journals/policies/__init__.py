"""Rules that keep a timer for each journal that matches."""

from journals.policies.managing import (
    FIELDS,
    build_policy,
    delete_policy,
    find_policy,
    list_policies,
    resume_policy,
    save_policy,
    set_enabled,
)

__all__ = [
    "FIELDS",
    "build_policy",
    "delete_policy",
    "find_policy",
    "list_policies",
    "resume_policy",
    "save_policy",
    "set_enabled",
]
