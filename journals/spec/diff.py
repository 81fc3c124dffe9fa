"""What differs between two versions of a spec, as text for people."""

from dataclasses import dataclass

from journals.spec.fields import KINDS, LABEL, LEVEL, SUSPEND, fields_of
from journals.spec.journal_pb2 import JournalSpec


@dataclass(frozen=True, slots=True)
class FieldChange:
    """An empty side means that the field is not set there. A label with an empty value shows as `""`."""

    field: str
    before: str
    after: str


def diff_specs(before: JournalSpec | None, after: JournalSpec | None) -> list[FieldChange]:
    """The changed fields in a spec's order, then the labels. None is a journal that does not exist."""
    old, new = _texts(before), _texts(after)
    labels = sorted(path for path in old | new if path.startswith(LABEL))
    return [
        FieldChange(path, old.get(path, ""), new.get(path, ""))
        for path in (*KINDS, "suspend.level", "suspend.offset", *labels)
        if old.get(path) != new.get(path)
    ]


def _texts(spec: JournalSpec | None) -> dict[str, str]:
    texts = {}
    for path, value in ({} if spec is None else fields_of(spec)).items():
        if path == SUSPEND:
            texts["suspend.level"], texts["suspend.offset"] = str(LEVEL.write(value[0])), str(value[1])
        elif isinstance(value, tuple):
            texts[path] = ", ".join(value) or '""'
        else:
            texts[path] = str(KINDS[path].write(value))
    return texts
