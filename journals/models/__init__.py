from journals.models import approval, audit, route, standard, store, submission, token, usage  # noqa: F401
from journals.models.change import Change
from journals.models.deleted import DeletedJournal
from journals.models.grant import Grant, LimitedUser
from journals.models.journal import Journal, JournalState, Label
from journals.models.link import Intent, Link
from journals.models.operation import Operation, OperationState, Outcome, Result
from journals.models.policy import DEFAULT_CAP, MatchState, Policy, PolicyMatch
from journals.models.region import DEFAULT_REGION, Region
from journals.models.selector import Selector
from journals.models.timer import (
    DELETIONS,
    DESTRUCTIVE,
    PURGE,
    REMOVE,
    RESTORE,
    UNDELETE,
    UNDO,
    Action,
    Timer,
)

__all__ = [
    "DEFAULT_CAP",
    "DEFAULT_REGION",
    "DELETIONS",
    "DESTRUCTIVE",
    "PURGE",
    "REMOVE",
    "RESTORE",
    "UNDELETE",
    "UNDO",
    "Action",
    "Change",
    "DeletedJournal",
    "Grant",
    "Intent",
    "Journal",
    "JournalState",
    "Label",
    "LimitedUser",
    "Link",
    "MatchState",
    "Operation",
    "OperationState",
    "Outcome",
    "Policy",
    "PolicyMatch",
    "Region",
    "Result",
    "Selector",
    "Timer",
]
