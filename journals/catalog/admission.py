"""Rules that bind only what a write changes, so that a journal stored before them can still be edited."""

from collections.abc import Callable
from functools import cache

from journals.catalog.standards import inspector_for
from journals.catalog.steps import Cause, Draft
from journals.errors import Refused
from journals.models import UNDELETE, Action, Journal, Region
from journals.spec.errors import SpecError
from journals.spec.standards import Breach
from journals.spec.templates import check_template

# No standard stands in the way of protecting a journal. A suspension changes nothing that one looks at.
_FREE_OF_STANDARDS = {Action.FREEZE, Action.HOLD, Action.RELEASE, UNDELETE, Action.SUSPEND, Action.RESUME}


class BreaksStandard(Refused):
    def __init__(self, breach: Breach) -> None:
        field = breach.condition.field
        super().__init__(
            f"journal {breach.journal} would break standard {breach.standard}, which requires "
            f"{breach.condition}: its {field} would be {breach.found}"
        )


def admission(region: Region, cause: Cause) -> Callable[[Journal | None, Draft], None]:
    """A function that raises if a journal may not become its draft."""
    # A restore or an undo brings back a template that was in use.
    trusts_template = region.is_linked or cause.action not in ("apply", Action.UPDATE)
    is_inspected = cause.action not in _FREE_OF_STANDARDS
    enforced = cache(lambda: inspector_for(region, enforced=True) or None)

    def admit(before: Journal | None, after: Draft) -> None:
        if template := after.spec.fragment.path_postfix_template:
            try:
                check_template(template, broker_judges=trusts_template)
            except SpecError as error:
                if not before or before.spec.fragment.path_postfix_template != template:
                    raise error.locate(journal=after.spec.name) from None
        if is_inspected and after.flags_before_delete is None and (inspector := enforced()) is not None:
            for breach in inspector.new_breaches(before.encoded_spec if before else None, after.spec):
                raise BreaksStandard(breach)

    return admit
