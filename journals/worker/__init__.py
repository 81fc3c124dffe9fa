"""The handlers that stored timers name. Importing this registers them."""

from journals.catalog import kept  # noqa: F401
from journals.worker import content, firing, housekeeping, leavers, notifications, operations, policies  # noqa: F401
