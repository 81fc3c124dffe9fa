"""Rules that act on each journal that matches."""

from journals.policies.fields import FIELDS, build_policy
from journals.policies.finding import find_policy, list_policies
from journals.policies.managing import adopt_policy, delete_policy, resume_policy, save_policy, set_enabled

__all__ = [
    "FIELDS",
    "adopt_policy",
    "build_policy",
    "delete_policy",
    "find_policy",
    "list_policies",
    "resume_policy",
    "save_policy",
    "set_enabled",
]
