"""What the serializers of queries and bodies share."""

from difflib import get_close_matches
from typing import Any

from django.http import QueryDict
from rest_framework import serializers

from journals.actions.inputs import delay_text, parse_delay
from journals.catalog.steps import MAX_REASON_LENGTH
from journals.spec.edits import MAX_REVISION
from journals.spec.errors import SpecError, show


class Strict(serializers.Serializer):
    # No docstring, or the schema would show it for every subclass that has none.
    # A misspelt or repeated filter is refused, since ignoring it would select too much.

    def to_internal_value(self, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in self.fields:
                raise SpecError(self._unknown(key), field=key[:80] or None)
            if isinstance(data, QueryDict) and len(data.getlist(key)) > 1:
                raise SpecError("is given twice; expected it once", field=key)
        return super().to_internal_value(data)

    def _unknown(self, key: str) -> str:
        known = [name for name, field in self.fields.items() if not field.read_only]
        near = get_close_matches(key[:40].lower(), known, n=1)
        hint = f" (did you mean {near[0]}?)" if near else ""
        return f"{show(key)} is not known here{hint}; expected {', '.join(known) or 'nothing'}"


class LongText(serializers.CharField):
    """A file's content, which its reader judges. The usual validators would loop over each character."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_blank=True, trim_whitespace=False, **options)
        self.validators = []


class DelayField(serializers.CharField):
    def to_internal_value(self, data: Any) -> Any:
        return parse_delay(super().to_internal_value(data), str(self.field_name))

    def to_representation(self, value: Any) -> str:
        return delay_text(value)


def selector_field(**options: Any) -> serializers.CharField:
    options.setdefault("help_text", "A label selector, such as `env=prod, prefix=shop/`.")
    # Trimming would shift the position that an error gives.
    return serializers.CharField(allow_blank=True, trim_whitespace=False, **options)


def reason_field(**options: Any) -> serializers.CharField:
    return serializers.CharField(
        default="",
        allow_blank=True,
        max_length=MAX_REASON_LENGTH,
        help_text="Kept in the history.",
        **options,
    )


def id_field(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=MAX_REVISION, **options)


def optional_text(help_text: str) -> serializers.CharField:
    """Never blank, which is what an unset shell variable gives: a missing delay would mean now."""
    return serializers.CharField(required=False, allow_null=True, help_text=help_text)


class TimingFields(Strict):
    after = optional_text("A delay, such as `90s` or `7d`.")
    at = optional_text("An ISO 8601 time; in UTC unless it gives a zone.")
