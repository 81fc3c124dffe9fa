"""An edit is one journal's part in a batch, whichever interface it came through."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet

from journals.spec.errors import SpecError, show
from journals.spec.journal_pb2 import ApplyRequest, JournalSpec, LabelSet
from journals.spec.validation import validate_name, validate_spec

MAX_EDITS = 1_000_000
MAX_REVISION = 2**63 - 1
# How Gazette's wire form and gazctl's trees say "whatever the revision is".
ANY_REVISION = -1

_ALWAYS_PRESENT = JournalSpec(
    labels=LabelSet(),
    fragment=JournalSpec.Fragment(
        refresh_interval=Duration(), retention=Duration(), flush_interval=Duration()
    ),
).SerializeToString()


@dataclass(frozen=True, slots=True)
class Edit:
    name: str
    spec: JournalSpec | None  # None deletes the journal.
    expected_revision: int | None  # 0: the journal must not exist. None: no check.
    line: int | None = None


class ValidEdits(list[Edit]):
    """What `validate_edits` has passed, so that a large file is not checked again on its way in."""


def normalize_spec(spec: JournalSpec) -> JournalSpec:
    """Make equal specs encode alike, and as Gazette's do, in place: no part is absent."""
    spec.MergeFromString(_ALWAYS_PRESENT)
    return spec


def check_batch_size(count: int) -> None:
    if count > MAX_EDITS:
        raise SpecError(f"the batch has too many changes; expected at most {MAX_EDITS:,}")


def validate_edits(edits: Sequence[Edit]) -> ValidEdits:
    if isinstance(edits, ValidEdits):
        return edits
    check_batch_size(len(edits))
    lines: dict[str, int | None] = {}
    for edit in edits:
        try:
            if edit.name in lines:
                first = f", first on line {lines[edit.name]}" if lines[edit.name] else ""
                raise SpecError(f"is given twice{first}; expected each journal once", field="name")
            _validate_edit(edit)
        except SpecError as error:
            raise error.locate(journal=edit.name, line=edit.line) from None
        lines[edit.name] = edit.line
    return ValidEdits(edits)


def _validate_edit(edit: Edit) -> None:
    revision = edit.expected_revision
    if edit.spec is None:
        validate_name(edit.name)
        if revision == 0:
            raise SpecError(
                "is missing or 0; a delete needs the journal's current revision, or -1 for any",
                field="revision",
            )
    else:
        validate_spec(edit.spec)
        if edit.spec.name != edit.name:
            raise SpecError(f"the spec is named {show(edit.spec.name)}; expected the same name", field="name")
    if revision is not None and not 0 <= revision <= MAX_REVISION:
        raise SpecError(
            f"{show(revision)} is not allowed; expected the current revision, 0 to create, or -1 for any",
            field="revision",
        )


def edits_from_request(request: ApplyRequest) -> list[Edit]:
    """Check only the request's shape; validate_edits judges what it holds."""
    check_batch_size(len(request.changes))
    edits = []
    for index, change in enumerate(request.changes):
        change.DiscardUnknownFields()  # nothing here could validate them
        spec = normalize_spec(change.upsert) if change.HasField("upsert") else None
        deleted = change.delete
        if (spec is None) != bool(deleted):
            found = "both upsert and delete" if deleted else "neither upsert nor delete"
            raise SpecError(
                f"has {found}; expected exactly one", field=f"changes[{index}]", journal=deleted or None
            )
        revision = change.expect_mod_revision
        edits.append(
            Edit(deleted if spec is None else spec.name, spec, None if revision == ANY_REVISION else revision)
        )
    return edits


def request_from_edits(edits: Iterable[Edit]) -> ApplyRequest:
    request = ApplyRequest()
    for edit in edits:
        revision = ANY_REVISION if edit.expected_revision is None else edit.expected_revision
        deleted = edit.name if edit.spec is None else ""
        request.changes.add(expect_mod_revision=revision, upsert=edit.spec, delete=deleted)
    return request


def without_suspend(spec: JournalSpec) -> JournalSpec:
    copy = JournalSpec()
    copy.CopyFrom(spec)
    copy.ClearField("suspend")
    return copy


def keep_unknown_fields(spec: JournalSpec, stored: JournalSpec) -> None:
    """Carry over what a later Gazette has added to a spec, unless the new one is a copy that has it."""
    if _has_unknown_fields(stored) and not _has_unknown_fields(spec):
        parts: list[tuple[Message, Message]] = [(spec, stored), (spec.fragment, stored.fragment)]
        for new, old in parts:
            unknown = type(old).FromString(old.SerializeToString())
            for field in old.DESCRIPTOR.fields:
                unknown.ClearField(field.name)
            new.MergeFromString(unknown.SerializeToString())


def _has_unknown_fields(spec: JournalSpec) -> bool:
    return bool(len(UnknownFieldSet(spec)) or len(UnknownFieldSet(spec.fragment)))
