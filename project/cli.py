"""The `almanac` command, which is also `manage.py`."""

import gc
import io
import os
import signal
import sys
from typing import NoReturn

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import DatabaseError, InterfaceError, OperationalError, ProgrammingError

from project.checkout import version
from project.database import announce_new_database, explain, migrate_local_database

_NEEDS_NO_SCHEMA = {
    "help",
    "--help",
    "-h",
    "migrate",
    "makemigrations",
    "showmigrations",
}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
    if isinstance(sys.stdout, io.TextIOWrapper):  # JSON and YAML are UTF-8 in any locale
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    if sys.argv[1:] in (["--version"], ["version"]):
        print(f"almanac {version()}")
        return
    try:
        # What start-up loads lives until the exit, so searching it for garbage only slows a short command.
        gc.disable()
        django.setup()
        gc.freeze()
        gc.set_threshold(20_000)  # at the default, collections take an eighth of a large apply
        gc.enable()
        if settings.STANDALONE and sys.argv[1:] and sys.argv[1] not in _NEEDS_NO_SCHEMA:
            migrate_local_database()
        elif settings.STANDALONE and sys.argv[1:2] == ["migrate"]:
            announce_new_database()
        execute_from_command_line(sys.argv)
        sys.stdout.flush()
    except ImproperlyConfigured as error:
        _fail(str(error), os.EX_CONFIG)
    except (DatabaseError, InterfaceError) as error:
        # The other kinds, such as a broken constraint, are faults of ours and keep their traceback.
        expected = type(error) in (DatabaseError, InterfaceError, OperationalError, ProgrammingError)
        if not expected or "--traceback" in sys.argv:
            raise
        _fail(explain(error), 1)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:  # as in `journals list | head`
        os._exit(128 + signal.SIGPIPE)
    except OSError as error:  # such as a full disk
        if "--traceback" in sys.argv:
            raise
        print(f"almanac: {error}", file=sys.stderr)
        os._exit(1)  # an ordinary exit would try the write again


def _fail(message: str, code: int) -> NoReturn:
    print(f"almanac: {message}", file=sys.stderr)
    sys.exit(code)
