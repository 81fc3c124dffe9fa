"""Forms that notice when what they edit has changed since they were opened."""

import json
from typing import Any

from django import forms
from django.http import QueryDict

from journals.errors import Refused


def rebase(posted: Any, opened: dict[str, Any], stored: dict[str, str]) -> QueryDict:
    """What was typed, over what is stored now: a field that was left alone takes the stored text."""
    data = QueryDict(mutable=True)
    data.update(posted)
    for name, text in stored.items():
        # A browser sends neither a disabled field, which was left alone, nor a box that has been unticked.
        unsent = "" if opened.get(name) == "on" else str(opened.get(name))
        if data.get(name, unsent).replace("\r\n", "\n") == opened.get(name):
            data[name] = text
    data["opened"] = json.dumps(stored)
    return data


def as_posted(values: dict[str, Any]) -> dict[str, str]:
    """The texts that a browser sends for fields with these values."""
    return {
        name: "on" if value is True else "" if value is None or value is False else str(value)
        for name, value in values.items()
    }


def read_opened(posted: QueryDict, stored: dict[str, str]) -> dict[str, Any]:
    """The texts that a form started from. One that does not say is taken to be up to date."""
    try:
        return stored | json.loads(posted.get("opened", ""))
    except (TypeError, ValueError, RecursionError):
        return stored


class EditForm(forms.Form):
    """For a row with no revision. Its template sends `form.opened` back in a hidden field of that name."""

    def __init__(self, posted: QueryDict | None, values: dict[str, Any], **options: Any) -> None:
        super().__init__(posted, initial=values, **options)
        self._stored = as_posted(values)
        self._conflict = self._rebase(read_opened(posted, self._stored), values) if posted else ""

    @property
    def opened(self) -> str:
        return json.dumps(self._stored)

    def clean(self) -> None:
        if self._conflict:
            raise forms.ValidationError(self._conflict)

    def require_unchanged(self, values: dict[str, Any]) -> None:
        """Call it under the lock that the save takes, with the values read again there."""
        if conflict := self._rebase(self._stored, values):
            raise Refused(conflict)

    def _rebase(self, opened: dict[str, Any], values: dict[str, Any]) -> str:
        """What to tell the form's user, if the values are not those that it was opened with."""
        self._stored = as_posted(values)
        changes = [
            f"{name.replace('_', ' ')} is now {_shown(text, values[name])}"
            for name, text in self._stored.items()
            if text != opened.get(name)
        ]
        if not changes:
            return ""
        self.data = rebase(self.data, opened, self._stored)
        return (
            f"Not saved: this was changed after you opened it, and {'; '.join(changes)}. "
            "The form keeps what you typed, and has the new values of the other fields."
        )


def _shown(text: str, value: object) -> str:
    return f"“{text.strip()}”" if text else "off" if value is False else "empty"
