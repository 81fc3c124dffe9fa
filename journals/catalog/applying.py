"""Upserts and deletes against expected revisions, from a YAML tree, an Apply call or a form."""

from collections.abc import Sequence

from journals.access.actors import Actor
from journals.catalog.steps import Cause, Decide, Draft, Plan, Progress, no_progress
from journals.catalog.writing import preview, write
from journals.errors import Conflict, Refused
from journals.models import Journal, JournalState, Region
from journals.spec.edits import Edit, normalize_spec, validate_edits, without_suspend
from journals.spec.errors import SpecError
from journals.spec.fields import RETENTION
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.labels import HOLD, labels_of, set_labels
from journals.spec.scalars import refuse_negative


def apply(
    region: Region,
    edits: Sequence[Edit],
    *,
    actor: Actor,
    reason: str = "",
    pending: bool = False,
    rewrite_unchanged: bool = False,
    reuses_content: bool = False,
    progress: Progress = no_progress,
) -> Plan:
    """Make all of the edits or none. With `pending`, new journals stay unlisted until they are activated."""
    cause = Cause(actor, "apply", reason, modifies=True, reuses_content=reuses_content)
    resumes = region.is_linked and not (rewrite_unchanged or pending)
    names, decide = _decisions(edits, pending, resumes, is_typed=not rewrite_unchanged)
    return write(region, names, decide, cause, rewrite_unchanged=rewrite_unchanged, progress=progress)


def plan_apply(
    region: Region, edits: Sequence[Edit], *, actor: Actor, progress: Progress = no_progress
) -> Plan:
    """What `apply` would do, with every conflict and refusal among its problems."""
    names, decide = _decisions(edits, pending=False, resumes=region.is_linked)
    return preview(region, names, decide, Cause(actor, "apply"), progress=progress)


def _decisions(
    edits: Sequence[Edit], pending: bool, resumes: bool, is_typed: bool = True
) -> tuple[list[str], Decide]:
    """A batch can stop midway on a cluster. With `resumes`, the edits that it did make are no conflict."""
    validate_edits(edits)
    by_name = {edit.name: edit for edit in edits}

    def decide(name: str, stored: Journal | None) -> Draft | None:
        edit = by_name[name]
        revision = stored.mod_revision if stored else 0
        if edit.expected_revision not in (None, revision):
            if resumes and _is_made(edit, stored):
                return Draft.of(stored) if stored else None
            raise Conflict(name, edit.expected_revision or 0, revision)
        if edit.spec is None:
            return None
        if is_typed and not edit.line:  # gRPC and trees take all that Gazette does
            _check_retention(edit.spec, stored)
        return (
            _upsert(stored, edit.spec, edit.expected_revision is not None)
            if stored
            else Draft(edit.spec, pending)
        )

    return list(by_name), decide


def _check_retention(spec: JournalSpec, stored: Journal | None) -> None:
    retention = spec.fragment.retention
    if min(retention.seconds, retention.nanos) < 0 and not (
        stored and stored.spec.fragment.retention == retention
    ):
        try:
            refuse_negative(retention.ToNanoseconds(), RETENTION)
        except SpecError as error:
            raise error.locate(journal=spec.name) from None


def _is_made(edit: Edit, stored: Journal | None) -> bool:
    if edit.spec is None or stored is None:
        return edit.spec is None and (stored is None or stored.state == JournalState.DELETING)
    wanted = normalize_spec(without_suspend(edit.spec))
    set_labels(wanted, [*labels_of(wanted), *(label for label in stored.labels if label[0] == HOLD)])
    return wanted == without_suspend(stored.spec) and stored.state != JournalState.DELETING


def _upsert(stored: Journal, spec: JournalSpec, has_seen_it: bool) -> Draft:
    if stored.state == JournalState.DELETING:
        raise Refused(f"journal {stored.name} is being deleted; cancel that before changing it")
    draft = Draft.of(stored)
    draft.lifts_freeze = has_seen_it
    previous, draft.spec = draft.spec, JournalSpec()
    draft.spec.CopyFrom(spec)
    # Without its suspend offset, a resumed journal would write over its own content from offset 0.
    if previous.HasField("suspend") and not spec.HasField("suspend"):
        draft.spec.suspend.CopyFrom(previous.suspend)
    return draft
