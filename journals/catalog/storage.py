"""Stores steps as journals, labels and changes, in a fixed number of statements a chunk."""

from collections.abc import Sequence
from typing import Any

from django.db import connection, transaction
from django.dispatch import Signal

from journals import clock
from journals.catalog import deleted
from journals.catalog.planning import chunks
from journals.catalog.rows import insert_rows, stored_time
from journals.catalog.statements import execute
from journals.catalog.steps import Cause, Draft, Progress, Step, no_progress
from journals.models import Action, Change, Journal, JournalState, Label, Region
from journals.models.journal import Protected
from journals.spec.labels import HOLD, labels_of
from lifecycle.fields import any_of, list_parameter

# PostgreSQL notifies this channel, with the region's id, when a revision commits.
COMMITS_CHANNEL = "almanac_commits"

# Sent inside the transaction with `region`, `steps` and `cause`, once the steps are stored.
stored = Signal()

# After a write this large, searches would be slow until autovacuum came round.
ANALYZE_AFTER = 20_000

_JOURNAL_COLUMNS = (
    "region_id, name, encoded_spec, state, flags_before_delete, create_revision, mod_revision, "
    "flags_before_freeze, held_by, hold_reason, held_at, "
    "created_at, modified_at, cluster_revision, encoded_route, route_revision"
)
_DELETION_COLUMNS = "was_suspended, stored_through, wait_reason, waiting_since"
_HOLD_LABEL = HOLD.encode()
_NO_HOLD = (None, None, None)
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
        execute(f"UPDATE {Region._meta.db_table} SET revision = %s WHERE id = %s", region.revision, region.pk)
        announce(region)
        if len(steps) >= ANALYZE_AFTER and connection.vendor == "postgresql":
            transaction.on_commit(_refresh_statistics, robust=True)
        stored.send(Region, region=region, steps=steps, cause=cause)
    return region.revision


def announce(region: Region) -> None:
    if connection.vendor == "postgresql":
        execute("SELECT pg_notify(%s, %s)", COMMITS_CHANNEL, str(region.pk))


def _refresh_statistics() -> None:
    tables = ", ".join(model._meta.db_table for model in (Journal, Label, Change))
    execute(f"ANALYZE (SKIP_LOCKED) {tables}")


def _store_chunk(region: Region, steps: Sequence[Step], cause: Cause, now: Any) -> None:
    revision = region.revision
    why = (region.pk, revision, now, cause.action, cause.actor.name, cause.reason, cause.operation_id)
    created: list[tuple[Any, ...]] = []
    updated: list[tuple[Any, ...]] = []
    changes: list[tuple[Any, ...]] = []
    earlier = deleted.supersede(region, {s.name: s.after for s in steps if s.after and _arrives(s, s.after)})
    for step in steps:
        before, after = step.before, step.after
        was = (before.create_revision, before.encoded_spec, before.state) if before else (revision, None, "")
        becomes = (after.spec.SerializeToString(), after.state) if after else (None, "")
        changes.append((*why, step.name, *was, *becomes))
        if after is None:
            continue
        holder = before if before and before.is_held else earlier.get(step.name)
        protections = (after.flags_before_freeze, *_hold(holder, after, becomes[0], cause, now))
        row = (region.pk, step.name, *becomes, after.flags_before_delete, was[0], revision, *protections)
        if before is None:
            created.append((*row, now, now, after.cluster_revision or 0, b"", 0))
        else:
            # A journal's age counts from when clients first see it, or a policy could delete it on arrival.
            is_new = _arrives(step, after)
            created_at = now if is_new else stored_time(before.created_at)
            modified_at = (
                now if is_new or (cause.modifies and step.changes_spec) else stored_time(before.modified_at)
            )
            cluster_revision = (
                before.cluster_revision if after.cluster_revision is None else after.cluster_revision
            )
            kept = (before.encoded_route, before.route_revision, *_deletion(before, after), before.pk)
            updated.append((*row, created_at, modified_at, cluster_revision, *kept))

    # An update is a delete and an insert under the same id, so that it too can use COPY.
    if replaced := [step.before.pk for step in steps if step.before]:
        _delete(Journal, "id", replaced)
    if updated:
        insert_rows(Journal, f"{_JOURNAL_COLUMNS}, {_DELETION_COLUMNS}, id", updated)
    if created:
        insert_rows(Journal, _JOURNAL_COLUMNS, created)
    _store_labels(region, [step for step in steps if _changes_labels(step)])
    insert_rows(Change, _CHANGE_COLUMNS, changes)
    deleted.remember(region, steps, cause, now)


def _arrives(step: Step, after: Draft) -> bool:
    return not after.pending and (not step.before or step.before.state == JournalState.PENDING)


def _hold(holder: Protected | None, after: Draft, encoded: Any, cause: Cause, now: Any) -> tuple[Any, ...]:
    """The label places a hold, whoever writes it. Only a release lifts one."""
    if holder and holder.is_held and cause.action != Action.RELEASE:
        return holder.held_by, holder.hold_reason, stored_time(holder.held_at)
    if _HOLD_LABEL in encoded and any(name == HOLD for name, _ in labels_of(after.spec)):
        return cause.actor.name, cause.reason, now
    return _NO_HOLD


def _deletion(before: Journal, after: Draft) -> tuple[Any, ...]:
    if after.flags_before_delete is None:
        return None, None, None, None
    if before.state != JournalState.DELETING:
        return before.state == JournalState.SUSPENDED, None, None, None
    return before.was_suspended, before.stored_through, before.wait_reason, stored_time(before.waiting_since)


def _changes_labels(step: Step) -> bool:
    return not step.before or not step.after or step.before.spec.labels != step.after.spec.labels


def _store_labels(region: Region, steps: Sequence[Step]) -> None:
    ids = {step.name: step.before.pk for step in steps if step.before}
    if ids:
        _delete(Label, "journal_id", list(ids.values()))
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


def _delete(model: type[Journal] | type[Label], column: str, ids: list[int]) -> None:
    execute(f"DELETE FROM {model._meta.db_table} WHERE {column} {any_of()}", list_parameter(ids))
