"""Durations in the environment."""

import os

from django.core.exceptions import ImproperlyConfigured

from lifecycle.durations import SECOND, parse_go_duration


def seconds(variable: str) -> float | None:
    """A duration such as `30s`."""
    if not (text := os.environ.get(variable, "").strip()):
        return None
    try:
        value = parse_go_duration(text) / SECOND
    except ValueError as error:
        raise ImproperlyConfigured(f"{variable}: {error}") from None
    if not 0.001 <= value <= 86_400:
        raise ImproperlyConfigured(f"{variable}: {text!r} must be from 1ms to 24h")
    return value
