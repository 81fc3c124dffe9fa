"""What Celery finds when a worker starts. The handlers are registered earlier, as the app loads."""

from celery import signals
from django.db import connection

from journals.worker import housekeeping


@signals.worker_ready.connect
def _start_housekeeping(**_: object) -> None:
    try:
        housekeeping.start()
    finally:
        connection.close()
