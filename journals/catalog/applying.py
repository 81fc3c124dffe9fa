"""Upserts and deletes against expected revisions, from a YAML tree, an Apply call or a form."""

from collections.abc import Sequence

from journals.access.actors import Actor
from journals.catalog.steps import Cause, Decide, Draft, Plan, Progress, no_progress
from journals.catalog.writing import preview, write
from journals.errors import Conflict, Refused
from journals.models import Journal, JournalState, Region
from journals.spec.edits import Edit, keep_unknown_fields, normalize_spec, validate_edits, without_suspend
from journals.spec.errors import SpecError
from journals.spec.fields import RETENTION
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.labels import HOLD, labels_of, set_labels
from journals.spec.scalars import refuse_negative

APPLY = "apply"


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
    cause = Cause(actor, APPLY, reason, modifies=True, reuses_content=reuses_content)
    resumes = region.is_linked and not (rewrite_unchanged or pending)
    names, decide = _decisions(edits, pending=pending, resumes=resumes, is_typed=not rewrite_unchanged)
    return write(region, names, decide, cause, rewrite_unchanged=rewrite_unchanged, progress=progress)


def plan_apply(
    region: Region, edits: Sequence[Edit], *, actor: Actor, progress: Progress = no_progress
) -> Plan:
    """What `apply` would do, with every conflict and refusal among its problems."""
    names, decide = _decisions(edits, resumes=region.is_linked)
    return preview(region, names, decide, Cause(actor, APPLY), progress=progress)


def _decisions(edits: Sequence[Edit], **options: bool) -> tuple[list[str], Decide]:
    by_name = {edit.name: edit for edit in validate_edits(edits)}
    return list(by_name), lambda name, stored: decide_edit(by_name[name], stored, **options)


def decide_edit(
    edit: Edit,
    stored: Journal | None,
    *,
    pending: bool = False,
    resumes: bool = False,
    spares: bool = False,
    is_typed: bool = True,
) -> Draft | None:
    """A batch can stop midway on a cluster. With `resumes`, the edits that it did make are no conflict.

    With `spares`, the edit calls off the journal's deletion.
    """
    revision = stored.mod_revision if stored else 0
    if edit.expected_revision not in (None, revision):
        if resumes and _is_made(edit, stored):
            return Draft.of(stored) if stored else None
        raise Conflict(edit.name, edit.expected_revision or 0, revision)
    if edit.spec is None:
        return None
    if is_typed and not edit.line:  # gRPC and trees take all that Gazette does
        _check_retention(edit.spec, stored)
    if stored is None:
        return Draft(edit.spec, pending)
    if stored.state == JournalState.DELETING and not spares:
        if leaves_unchanged(edit, stored):
            return Draft.of(stored)
        raise Refused(f"journal {stored.name} is being deleted; cancel that before changing it")
    draft = Draft.spared(stored)
    # An edit that names the revision has seen the freeze.
    draft.lifts_freeze = edit.expected_revision is not None
    previous, draft.spec = draft.spec, JournalSpec()
    draft.spec.CopyFrom(edit.spec)
    # Without its suspend offset, a resumed journal would write over its own content from offset 0.
    if previous.HasField("suspend") and not edit.spec.HasField("suspend"):
        draft.spec.suspend.CopyFrom(previous.suspend)
    return draft


def leaves_unchanged(edit: Edit, stored: Journal) -> bool:
    """Whether the journal is as the edit says, but for what a hold, freeze, suspension or deletion did."""
    if edit.spec is None:
        return False
    wanted, current = normalize_spec(without_suspend(edit.spec)), without_suspend(stored.spec)
    set_labels(wanted, [*labels_of(wanted), *(label for label in stored.labels if label[0] == HOLD)])
    if wanted.flags in (stored.flags_before_delete, stored.flags_before_freeze):
        wanted.flags = current.flags
    keep_unknown_fields(wanted, current)
    return wanted == current


def _is_made(edit: Edit, stored: Journal | None) -> bool:
    is_gone = stored is None or stored.state == JournalState.DELETING
    if edit.spec is None or stored is None or is_gone:
        return edit.spec is None and is_gone
    return edit.spec.flags == stored.spec.flags and leaves_unchanged(edit, stored)


def _check_retention(spec: JournalSpec, stored: Journal | None) -> None:
    retention = spec.fragment.retention
    is_negative = min(retention.seconds, retention.nanos) < 0
    if is_negative and not (stored and stored.spec.fragment.retention == retention):
        try:
            refuse_negative(retention.ToNanoseconds(), RETENTION)
        except SpecError as error:
            raise error.locate(journal=spec.name) from None
