"""Notes of what was sent to a cluster, by which the mirror knows Almanac's own changes when it meets them."""

import json
import uuid
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from django.db import connection, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from journals.catalog.rows import insert_rows, stored_time
from journals.catalog.steps import Cause, Step
from journals.cluster.snapshots import Listed, Snapshot
from journals.models import Intent, Journal, Region
from journals.spec.edits import without_suspend
from journals.spec.journal_pb2 import JournalSpec

SUSPENSIONS = ("suspend", "resume")
# Longer than any call to a cluster: after it, a change that has not appeared is not coming.
PATIENCE = timedelta(seconds=60)

_COLUMNS = "region_id, batch, sent_at, cause, journal, expected_revision, encoded_spec, draft"
_NOT_ON_THE_CLUSTER = ("flags_before_delete", "flags_before_freeze", "sets_removal")


def cluster_revision(journal: Journal | None) -> int:
    return journal.cluster_revision if journal else 0


def declare(region: Region, steps: Sequence[Step], cause: Cause) -> QuerySet[Intent]:
    batch = uuid.uuid4().hex
    shared = (region.pk, batch, stored_time(timezone.now()), json.dumps(cause.to_arguments(region)))
    rows = []
    for step in steps:
        spec = step.after.spec.SerializeToString() if step.after else None
        draft = {name: getattr(step.after, name) for name in _NOT_ON_THE_CLUSTER if step.after}
        rows.append((*shared, step.name, cluster_revision(step.before), spec, json.dumps(draft)))
    with transaction.atomic():
        insert_rows(Intent, _COLUMNS, rows)
    return concerning(region, [step.name for step in steps]).filter(batch=batch)


def withdraw(intents: QuerySet[Intent]) -> None:
    """For changes that are known not to have happened."""
    intents.filter(settled_revision=None).update(settled_revision=0)


def call_off_deletions(intents: QuerySet[Intent]) -> set[str]:
    """Of those whose answer has not come. Returns their journals."""
    deletions = list(intents.filter(settled_revision=None, draft__sets_removal=True))
    for intent in deletions:
        intent.draft |= {"sets_removal": False, "is_called_off": True}
    Intent.objects.bulk_update(deletions, ["draft"])
    return {intent.journal for intent in deletions}


def mark(region: Region, names: Sequence[str]) -> None:
    """Make sure that each journal has a note, by which the follower learns that a writer has mirrored it."""
    unnoted = set(names).difference(concerning(region, names).values_list("journal", flat=True))
    blank = {"sent_at": timezone.now(), "expected_revision": 0, "settled_revision": 0}
    Intent.objects.bulk_create(Intent(region=region, journal=name, **blank) for name in unnoted)


def concerning(region: Region, names: Sequence[str]) -> QuerySet[Intent]:
    return Intent.objects.filter(region=region, journal__any_of=names)


def by_journal(region: Region, names: Sequence[str]) -> dict[str, list[Intent]]:
    """Newest first."""
    found = defaultdict(list)
    for intent in concerning(region, names).order_by("-id"):
        found[intent.journal].append(intent)
    return found


def is_fulfilled(intent: Intent, listed: Listed | None) -> bool:
    if listed is None or intent.encoded_spec is None:
        return listed is None and intent.encoded_spec is None
    if (action := intent.cause["action"]) in SUSPENSIONS:  # the broker chooses the level and the offset
        return is_suspended(listed) == (action == "suspend")
    if listed.encoded_spec == intent.encoded_spec:
        return True
    # A writer may have resumed the journal since.
    found, sent = (JournalSpec.FromString(bytes(spec)) for spec in (listed.encoded_spec, intent.encoded_spec))
    return without_suspend(found) == without_suspend(sent)


def is_suspended(listed: Listed) -> bool:
    return bool(JournalSpec.FromString(listed.encoded_spec).suspend.level)


def discard_spent(region: Region, snapshot: Snapshot) -> None:
    """Once a snapshot of every journal has been mirrored."""
    passed = Q(settled_revision__lte=snapshot.revision)
    abandoned = Q(settled_revision=None, sent_at__lt=snapshot.taken_at - PATIENCE)
    Intent.objects.filter(passed | abandoned, region=region)._raw_delete(connection.alias)
