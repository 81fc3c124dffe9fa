"""Runs a command on this machine, with its settings and its database."""

import gc
import os
import sys
from typing import NoReturn

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import DatabaseError, InterfaceError, OperationalError, ProgrammingError

from project.database import announce_new_database, explain, migrate_local_database

_NEEDS_NO_SCHEMA = {"help", "makemigrations", "showmigrations"}


def run(arguments: list[str]) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
    try:
        # What start-up loads lives until the exit, so searching it for garbage only slows a short command.
        gc.disable()
        django.setup()
        gc.freeze()
        gc.set_threshold(20_000)  # at the default, collections take an eighth of a large apply
        gc.enable()
        if settings.STANDALONE and arguments and {"-h", "--help"}.isdisjoint(arguments):
            if arguments[0] == "migrate":
                announce_new_database()
            elif arguments[0] not in _NEEDS_NO_SCHEMA:
                migrate_local_database()
        execute_from_command_line([sys.argv[0], *arguments])
    except ImproperlyConfigured as error:
        _fail(str(error), os.EX_CONFIG)
    except (DatabaseError, InterfaceError) as error:
        # The other kinds, such as a broken constraint, are faults of ours and keep their traceback.
        expected = type(error) in (DatabaseError, InterfaceError, OperationalError, ProgrammingError)
        if not expected or "--traceback" in arguments:
            raise
        _fail(explain(error), 1)


def _fail(message: str, code: int) -> NoReturn:
    print(f"almanac: {message}", file=sys.stderr)
    sys.exit(code)
