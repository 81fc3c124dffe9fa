"""The time that the catalog stamps on changes."""

from datetime import datetime

from django.utils import timezone


def now() -> datetime:
    return timezone.now()
