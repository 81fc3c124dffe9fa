"""Form fields that read values as people write them."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from journals.admin.pages import sentence
from journals.catalog.steps import MAX_REASON_LENGTH
from journals.spec.errors import SpecError


def text_field(placeholder: str = "", **options: Any) -> forms.CharField:
    """Optional text, which the function that is given it will judge."""
    widget = forms.TextInput({"placeholder": placeholder, "spellcheck": "false", "autocomplete": "off"})
    options = {"required": False, "widget": widget, **options}
    return forms.CharField(**options)


def selector_field(**options: Any) -> forms.CharField:
    return text_field("env=prod, tenant in (acme, globex)", **options)


def reason_field() -> forms.CharField:
    return text_field("Optional; kept in history", max_length=MAX_REASON_LENGTH)


class Parsed(forms.CharField):
    """Text that `parse` turns into a value. Left empty, it gives None."""

    def __init__(self, parse: Callable[[str], Any], placeholder: str = "", **options: Any) -> None:
        super().__init__(empty_value=None, **options)
        self.parse = parse
        self.widget.attrs |= {"placeholder": placeholder, "spellcheck": "false", "autocomplete": "off"}

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        try:
            return text and self.parse(text)
        except ValueError as error:
            raise ValidationError(
                sentence(error.problem if isinstance(error, SpecError) else error)
            ) from None


def code_box(rows: int) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "class": "mono", "spellcheck": "false"})


def lines_field(parse: Callable[[str], Any], placeholder: str, *, rows: int, **options: Any) -> Parsed:
    """A list with one item on each line that is not blank."""

    def parse_lines(text: str) -> list[Any]:
        return [parse(line.strip()) for line in text.split("\n") if line.strip()]

    return Parsed(parse_lines, placeholder, required=False, widget=code_box(rows), **options)
