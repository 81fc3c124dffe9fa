"""A journal's spec as a form, in the units that people use. The catalog judges the values."""

from typing import Any, Self

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS
from google.protobuf.duration_pb2 import Duration

from journals.admin.editing import rebase
from journals.admin.fields import Parsed, code_box, lines_field, reason_field, text_field
from journals.errors import ContentLeft
from journals.models import Journal
from journals.spec.documents import spec_from_dict
from journals.spec.edits import MAX_REVISION, Edit
from journals.spec.journal_pb2 import SNAPPY, CompressionCodec, JournalSpec
from journals.spec.labels import HOLD, labels_of, set_labels
from journals.spec.sizes import format_size, parse_size
from journals.spec.stores import split_stores
from lifecycle.durations import format_duration, format_go_duration, parse_duration

NEW_SPEC = JournalSpec(
    replication=3,
    fragment=JournalSpec.Fragment(
        length=2**28, compression_codec=SNAPPY, refresh_interval=Duration(seconds=300)
    ),
)

_DURATIONS = ("refresh_interval", "retention", "flush_interval")
_FRAGMENT = ("length", "compression_codec", "stores", *_DURATIONS, "path_postfix_template")
_FLAGS = [
    ("NOT_SPECIFIED", "Read and write"),
    ("O_RDWR", "Read and write (O_RDWR)"),
    ("O_RDONLY", "Read only"),
    ("O_WRONLY", "Write only"),
]


def _duration(text: str) -> str:
    return format_go_duration(parse_duration(text))


def _label(line: str) -> tuple[str, str]:
    name, _, value = line.partition("=")
    return name.strip(), value.strip()


def texts_of(spec: JournalSpec) -> dict[str, str]:
    """Without a hold's label: saving never lifts a hold, and a copy does not inherit one."""
    fragment = spec.fragment
    durations = {name: getattr(fragment, name).ToNanoseconds() for name in _DURATIONS}
    return {
        "replication": str(spec.replication),
        "flags": JournalSpec.Flag.Name(spec.flags),  # type: ignore[arg-type]
        "max_append_rate": format_size(spec.max_append_rate) if spec.max_append_rate else "",
        "labels": "\n".join(f"{name}={value}" for name, value in labels_of(spec) if name != HOLD),
        "length": format_size(fragment.length),
        "compression_codec": CompressionCodec.Name(fragment.compression_codec),
        "stores": "\n".join(fragment.stores),
        "path_postfix_template": fragment.path_postfix_template,
        **{name: format_duration(nanos) if nanos else "" for name, nanos in durations.items()},
    }


class SpecForm(forms.Form):
    labels = lines_field(_label, "env=prod", rows=6, help_text="One name=value on each line.")
    replication = forms.IntegerField(help_text="Brokers that have a copy.")
    flags = forms.ChoiceField(label="Access", choices=_FLAGS)
    max_append_rate = Parsed(parse_size, "No limit", required=False, help_text="Each second, such as 4 MiB.")
    length = Parsed(parse_size, "256 MiB", label="Target size")
    compression_codec = forms.ChoiceField(
        label="Compression", choices=[(name, name) for name, number in CompressionCodec.items() if number]
    )
    stores = Parsed(
        split_stores,
        "s3://bucket/path/",
        required=False,
        widget=code_box(2),
        help_text="One URL on each line. New fragments go to the first.",
    )
    retention = Parsed(
        _duration,
        "Not set",
        required=False,
        help_text="Such as 30d. Almanac prunes nothing while it is not set.",
    )
    flush_interval = Parsed(_duration, "Only when full", required=False)
    refresh_interval = Parsed(_duration, "5m", help_text="How often stores are listed.")
    path_postfix_template = forms.CharField(
        required=False, strip=False, widget=forms.Textarea({"rows": 1, "class": "mono one-line"})
    )
    reason = reason_field()
    # Offered once a save has been refused for it.
    reuses_content = forms.BooleanField(
        label="Let this journal serve the deleted journal's content to its readers", required=False
    )

    @property
    def asks_to_reuse(self) -> bool:
        return self.has_error(NON_FIELD_ERRORS, ContentLeft.__name__) or bool(self["reuses_content"].data)

    def options(self) -> dict[str, Any]:
        """For the function that saves it."""
        return {name: self.cleaned_data[name] for name in ("reason", "reuses_content")}

    def spec(self, name: str) -> JournalSpec:
        values = self.cleaned_data
        fragment = {key: values[key] for key in _FRAGMENT}
        fragment["path_postfix_template"] = values["path_postfix_template"].replace("\r\n", "\n")
        top = {key: values[key] for key in ("replication", "flags", "max_append_rate")}
        spec = spec_from_dict({"name": name, "fragment": fragment, **top})
        set_labels(spec, values["labels"] or ())
        return spec


class NewJournalForm(SpecForm):
    name = forms.CharField(widget=forms.TextInput({"class": "mono", "placeholder": "acme/orders/part-000"}))
    after = text_field(
        "At once", label="Activate after", help_text="Until then it is pending, and clients do not see it."
    )
    pending = forms.BooleanField(label="Keep it pending until it is activated", required=False)

    def edit(self) -> Edit:
        name = self.cleaned_data["name"]
        return Edit(name, self.spec(name), expected_revision=0)


class JournalForm(SpecForm):
    name = forms.CharField(widget=forms.HiddenInput)
    revision = forms.IntegerField(min_value=0, max_value=MAX_REVISION, widget=forms.HiddenInput)
    # The fields as they were when the form was opened, which tells what its user changed.
    opened = forms.JSONField(widget=forms.HiddenInput)

    @classmethod
    def of(cls, journal: Journal) -> Self:
        texts = texts_of(journal.spec)
        return cls(initial={**texts, "name": journal.name, "revision": journal.mod_revision, "opened": texts})

    def clean_opened(self) -> dict[str, Any]:
        opened = self.cleaned_data["opened"]
        return opened if isinstance(opened, dict) else {}

    def clean(self) -> None:
        """A stored URL that contains a comma stays one URL unless its box is edited."""
        lines = self.data.get("stores", "").splitlines()
        if "\n".join(lines) == self.cleaned_data.get("opened", {}).get("stores"):
            self.cleaned_data["stores"] = lines

    def edit(self) -> Edit:
        name = self.cleaned_data["name"]
        return Edit(name, self.spec(name), self.cleaned_data["revision"])

    def rebased(self, journal: Journal | None) -> Self:
        stored = texts_of(journal.spec) if journal else self.cleaned_data["opened"]
        data = rebase(self.data, self.cleaned_data["opened"], stored)
        data["revision"] = str(journal.mod_revision if journal else 0)
        return type(self)(data)
