"""The `almanac` command, which is also `manage.py`."""

import os
import sys

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from project.database import migrate_local_database

_NEEDS_NO_SCHEMA = {
    "help",
    "--help",
    "-h",
    "version",
    "--version",
    "migrate",
    "makemigrations",
    "showmigrations",
}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
    try:
        django.setup()
    except ImproperlyConfigured as error:
        print(f"almanac: {error}", file=sys.stderr)
        sys.exit(os.EX_CONFIG)
    if settings.STANDALONE and sys.argv[1:] and sys.argv[1] not in _NEEDS_NO_SCHEMA:
        migrate_local_database()
    execute_from_command_line(sys.argv)
