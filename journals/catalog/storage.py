"""Stores steps as journals, labels and changes, in a fixed number of statements a chunk."""

from collections.abc import Sequence
from typing import Any

from django.db import connection, transaction
from django.dispatch import Signal

from journals import clock
from journals.catalog.planning import chunks
from journals.catalog.rows import insert_rows, stored_time
from journals.catalog.steps import Cause, Progress, Step, no_progress
from journals.models import Change, Journal, Label, Region
from journals.spec.labels import labels_of

# PostgreSQL notifies this channel, with the region's id, when a revision commits.
COMMITS_CHANNEL = "almanac_commits"

# Sent inside the transaction with `region`, `steps` and `cause`, once the steps are stored.
stored = Signal()

# After a write this large, searches would be slow until autovacuum came round.
ANALYZE_AFTER = 20_000

_JOURNAL_COLUMNS = (
    "region_id, name, encoded_spec, state, flags_before_delete, create_revision, mod_revision, "
    "created_at, modified_at, cluster_revision, encoded_route, route_revision"
)
_CHANGE_COLUMNS = (
    "region_id, revision, at, action, actor, reason, operation_id, "
    "journal, create_revision, encoded_before, state_before, encoded_after, state_after"
)


def store(region: Region, steps: Sequence[Step], cause: Cause, progress: Progress = no_progress) -> int:
    """Store the steps as one revision of a `locked` region, and return its revision. It checks no rule."""
    if steps:
        region.revision += 1
        now = stored_time(clock.now())
        for chunk in chunks(steps, "Writing", progress):
            _store_chunk(region, chunk, cause, now)
        Region.objects.filter(pk=region.pk).update(revision=region.revision)
        announce(region)
        if len(steps) >= ANALYZE_AFTER and connection.vendor == "postgresql":
            transaction.on_commit(_refresh_statistics, robust=True)
        stored.send(Region, region=region, steps=steps, cause=cause)
    return region.revision


def announce(region: Region) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_notify(%s, %s)", [COMMITS_CHANNEL, str(region.pk)])


def _refresh_statistics() -> None:
    tables = ", ".join(model._meta.db_table for model in (Journal, Label, Change))
    with connection.cursor() as cursor:
        cursor.execute(f"ANALYZE (SKIP_LOCKED) {tables}")


def _store_chunk(region: Region, steps: Sequence[Step], cause: Cause, now: Any) -> None:
    revision = region.revision
    why = (region.pk, revision, now, cause.action, cause.actor.name, cause.reason, cause.operation_id)
    created: list[tuple[Any, ...]] = []
    updated: list[tuple[Any, ...]] = []
    changes: list[tuple[Any, ...]] = []
    for step in steps:
        before, after = step.before, step.after
        was = (before.create_revision, before.encoded_spec, before.state) if before else (revision, None, "")
        becomes = (after.spec.SerializeToString(), after.state) if after else (None, "")
        changes.append((*why, step.name, *was, *becomes))
        if after is None:
            continue
        row = (region.pk, step.name, *becomes, after.flags_before_delete, was[0], revision)
        if before is None:
            created.append((*row, now, now, after.cluster_revision or 0, b"", 0))
        else:
            modified_at = now if cause.modifies and step.changes_spec else stored_time(before.modified_at)
            cluster_revision = (
                before.cluster_revision if after.cluster_revision is None else after.cluster_revision
            )
            kept = (before.encoded_route, before.route_revision, before.pk)
            updated.append((*row, stored_time(before.created_at), modified_at, cluster_revision, *kept))

    # An update is a delete and an insert under the same id, so that it too can use COPY.
    if replaced := [step.before.pk for step in steps if step.before]:
        _delete(Journal, id__any_of=replaced)
    if updated:
        insert_rows(Journal, f"{_JOURNAL_COLUMNS}, id", updated)
    if created:
        insert_rows(Journal, _JOURNAL_COLUMNS, created)
    _store_labels(region, [step for step in steps if _changes_labels(step)])
    insert_rows(Change, _CHANGE_COLUMNS, changes)


def _changes_labels(step: Step) -> bool:
    return not step.before or not step.after or step.before.spec.labels != step.after.spec.labels


def _store_labels(region: Region, steps: Sequence[Step]) -> None:
    ids = {step.name: step.before.pk for step in steps if step.before}
    if ids:
        _delete(Label, journal_id__any_of=list(ids.values()))
    if new := [step.name for step in steps if not step.before]:
        ids.update(Journal.objects.named(region.pk, new).values_list("name", "id"))
    region_id = region.pk
    if rows := [
        (region_id, ids[step.name], step.name, name, value)
        for step in steps
        if step.after
        for name, value in labels_of(step.after.spec)
    ]:
        insert_rows(Label, "region_id, journal_id, journal_name, name, value", rows)


def _delete(model: type[Journal] | type[Label], **condition: list[int]) -> None:
    # QuerySet.delete() would load every row as soon as any app listens for deletions.
    model.objects.filter(**condition)._raw_delete(connection.alias)
