"""Takes a region's lock and stops itself, as a process on a machine that is paused does."""

import os
import signal
import sys

import django

django.setup()

from django.db import connection  # noqa: E402

from journals.catalog.locking import locked  # noqa: E402
from journals.models import Region  # noqa: E402


def freeze():
    print("frozen", flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)


with locked(Region.objects.get(name=sys.argv[1])):
    if sys.argv[2] == "copying":
        with connection.cursor() as cursor, cursor.copy("COPY auth_group (name) FROM STDIN"):
            freeze()
    else:
        freeze()
