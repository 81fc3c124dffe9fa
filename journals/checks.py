"""System checks of the settings of a project that installs this app."""

from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core import checks
from django.core.checks import CheckMessage, Error
from django.core.exceptions import ImproperlyConfigured

_NEEDED_APPS = ("lifecycle", "knox", "rest_framework")


@checks.register("almanac")
def check_settings(**_: Any) -> list[CheckMessage]:
    return list(_faults())


def _faults() -> Iterator[CheckMessage]:
    from journals.access.keys import auth_keys  # JWT is slow to import

    for name in _NEEDED_APPS:
        if not apps.is_installed(name):
            yield Error(f"The app {name} is missing.", hint="Add it to INSTALLED_APPS.", id="journals.E001")
    if settings.AUTH_USER_MODEL != "auth.User":
        yield Error("Roles need Django's own User model.", hint="Unset AUTH_USER_MODEL.", id="journals.E002")
    try:
        auth_keys()
    except ImproperlyConfigured as error:
        fault, _, hint = str(error).partition("; ")
        yield Error(fault, hint=hint, id="journals.E003")
    for name in "ALMANAC_HISTORY_DAYS", "ALMANAC_LOCK_SECONDS", "ALMANAC_IDLE_TRANSACTION_SECONDS":
        value = getattr(settings, name, 1)
        if not (isinstance(value, int | float) and 0 < value < 100_000):
            yield Error(
                f"{name} is {value!r}.", hint="Give a number above 0 and under 100,000.", id="journals.E004"
            )
    if url := getattr(settings, "ALMANAC_WEBHOOK_URL", ""):
        if not str(url).startswith(("https://", "http://")):
            yield Error("ALMANAC_WEBHOOK_URL is no URL.", hint="Start it with https://.", id="journals.E005")
        if not getattr(settings, "ALMANAC_WEBHOOK_SECRET", ""):
            yield Error(
                "ALMANAC_WEBHOOK_URL needs ALMANAC_WEBHOOK_SECRET.",
                hint="Make one with `openssl rand -base64 48`.",
                id="journals.E006",
            )
