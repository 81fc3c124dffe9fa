"""A journal that a shard uses is deleted only with consent, whichever way the deletion comes in."""

from collections.abc import Sequence
from typing import Any

from django.db import connection
from django.dispatch import receiver

from journals.catalog.planning import deleting
from journals.catalog.steps import Cause
from journals.content.use import used_by_shards
from journals.errors import Refused
from journals.models import DELETIONS, REMOVE, Region
from journals.spec.errors import MissingConsent


@receiver(deleting)
def _require_consent(region: Region, names: Sequence[str], cause: Cause, **_: Any) -> dict[str, Exception]:
    if cause.even_if_used or cause.action == REMOVE:
        return {}
    problems: dict[str, Exception] = {}
    # A write to a cluster is planned outside any transaction, so there the consumers are asked afresh.
    for name, use in used_by_shards(region, names, ask=not connection.in_atomic_block).items():
        if cause.action in DELETIONS:
            problem = (
                f"{use.reason}, so you must confirm that you mean to {cause.action} it even if it is used"
            )
            problems[name] = MissingConsent(problem, field="even_if_used", journal=name)
        else:
            problems[name] = Refused(
                f"journal {name} stays, since {use.reason}; only the delete action can consent to that"
            )
    return problems
