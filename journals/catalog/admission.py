"""Rules that bind only what a write changes, so that a journal stored before them can still be edited."""

from collections.abc import Callable

from journals.catalog.steps import Cause, Draft
from journals.models import Action, Journal, Region
from journals.spec.errors import SpecError
from journals.spec.templates import check_template


def admission(region: Region, cause: Cause) -> Callable[[Journal | None, Draft], None]:
    """A function that raises if a journal may not become its draft."""
    # A restore or an undo brings back a template that was in use.
    trusts_template = region.is_linked or cause.action not in ("apply", Action.UPDATE)

    def admit(before: Journal | None, after: Draft) -> None:
        if template := after.spec.fragment.path_postfix_template:
            try:
                check_template(template, broker_judges=trusts_template)
            except SpecError as error:
                if not before or before.spec.fragment.path_postfix_template != template:
                    raise error.locate(journal=after.spec.name) from None

    return admit
