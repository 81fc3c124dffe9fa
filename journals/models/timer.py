"""Actions, and the timers that hold them for later."""

from typing import Any

from django.db import models

from lifecycle.models import Transition


class Action(models.TextChoices):
    ACTIVATE = "activate"
    FREEZE = "freeze"
    UNFREEZE = "unfreeze"
    SUSPEND = "suspend"
    RESUME = "resume"
    UPDATE = "update"
    HOLD = "hold"
    RELEASE = "release"
    DELETE = "delete"
    PRUNE = "prune"
    ERASE = "erase"


# The two ways in which a deletion's grace ends. Only Almanac schedules these.
REMOVE = "remove"
UNDELETE = "undelete"
# The last step of an erase, on the stores of a journal that has gone.
PURGE = "purge"
# The action of an operation that takes back another.
UNDO = "undo"
RESTORE = "restore"

# These have a grace, and end in a removal.
DELETIONS = frozenset({Action.DELETE, Action.ERASE})

# These need consent when their selector is a wildcard.
DESTRUCTIVE = frozenset(
    {Action.FREEZE, Action.UNFREEZE, Action.SUSPEND, Action.UPDATE, Action.RELEASE, Action.PRUNE, *DELETIONS}
)


class Timer(Transition):
    """One action that waits for one journal. The journal's name is the transition's group."""

    class Meta:
        proxy = True
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.action} {self.journal}"

    @property
    def journal(self) -> str:
        return self.group

    @property
    def action(self) -> str:
        return self.arguments["action"]

    @property
    def actor(self) -> str:
        return self.arguments["actor"]

    @property
    def reason(self) -> str:
        return self.arguments.get("reason", "")

    @property
    def update(self) -> dict[str, Any]:
        return self.arguments.get("update", {})

    @property
    def erases(self) -> bool:
        """Whether it is the end of an erase's grace."""
        return self.arguments.get("erases", False)

    @property
    def policy_id(self) -> int | None:
        return self.arguments.get("policy")

    @property
    def operation_id(self) -> int | None:
        return self.arguments.get("operation")
