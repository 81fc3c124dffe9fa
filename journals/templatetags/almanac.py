from datetime import UTC, datetime
from html import escape
from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.safestring import mark_safe

from journals import clock
from journals.actions.inputs import delay_text
from journals.catalog.browsing import Tally
from journals.spec.diff import FieldChange, diff_specs, in_units
from journals.spec.sizes import rough_size

register = template.Library()

_VERBS = {"apply": "Edit", "mirror": "On the cluster", "undelete": "Deletion cancelled"}
_UNITS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}


@register.simple_tag(takes_context=True)
def link(context: template.Context, route: str, /, *arguments: object, **query: object) -> str:
    """An admin address in the page's region."""
    return context["page"].url(route, *arguments, **query)


@register.filter
def exactly(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


@register.filter
def when(moment: datetime | None) -> str:
    """`in 7 days` or `3 hours ago`, with the exact time on hover."""
    if not moment:
        return "never"
    seconds = (moment - clock.now()).total_seconds()
    unit = next((unit for unit, size in _UNITS.items() if abs(seconds) >= 1.5 * size), None)
    span = unit and counted(round(abs(seconds) / _UNITS[unit]), unit)
    text = "now" if not span else f"in {span}" if seconds > 0 else f"{span} ago"
    return format_html('<time title="{}">{}</time>', exactly(moment), text)


@register.filter
def number(count: int) -> str:
    return f"{count:,}"


@register.filter
def counted(count: int | Tally, noun: str) -> str:
    tally = count if isinstance(count, Tally) else Tally(count)
    return f"{tally} {noun}{'' if tally.number == 1 else 's'}"


register.filter("delay", delay_text)
register.filter("size", rough_size)


@register.filter
def badge(word: object) -> str:
    return format_html('<span class="badge is-{0}">{0}</span>', word)


@register.filter
def verb(change: Any) -> str:
    """What a change's action is called on screen."""
    return _VERBS.get(change.action) or change.action.capitalize()


@register.filter
def differences(change: Any) -> list[FieldChange]:
    return diff_specs(change.before, change.after)


@register.filter
def diff_list(diff: list[FieldChange]) -> str:
    """Built here, since in a template it would be most of the time of a page of history."""

    def side(tag: str, text: str, field: str) -> str:
        return text and f"<{tag}>{escape(in_units(field, text))}</{tag}>"

    def row(change: FieldChange) -> str:
        before, after = side("del", change.before, change.field), side("ins", change.after, change.field)
        risk = change.risk and f' <span class="risk">{escape(change.risk)}</span>'
        return f"<dt>{escape(change.field)}</dt><dd>{before} {after}{risk}</dd>"

    rows = "".join(map(row, diff))
    return rows and mark_safe(f'<dl class="diff">{rows}</dl>')


@register.filter
def setting(value: object) -> object:
    """One value of an update."""
    return ", ".join(value) if isinstance(value, list) else "(removed)" if value is None else value
