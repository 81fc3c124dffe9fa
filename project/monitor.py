"""Keeps asking whether the database answers, so that a readiness probe never has to wait for it.

It also ends the transactions of processes that have frozen.
"""

import asyncio
import logging
import threading
import time

from django.db import Error, connection

from lifecycle.process import Service, Setup
from project.connections import end_frozen_transactions

log = logging.getLogger(__name__)

INTERVAL_SECONDS = 0.5
# A database that has gone silent raises nothing, so an answer counts only for this long.
FRESH_SECONDS = 10


class DatabaseMonitor(Service):
    def __init__(self, setup: Setup) -> None:
        self._host = setup.host
        self._stop = threading.Event()
        self._good_until = 0.0

    def is_up(self) -> bool:
        return time.monotonic() < self._good_until

    async def serve(self, stopping: asyncio.Event) -> None:
        self._host.in_thread(self._watch)  # not awaited: a query that hangs must not delay the exit
        await stopping.wait()
        self._stop.set()

    def _watch(self) -> None:
        while True:
            try:
                with connection.cursor() as cursor:
                    cursor.execute("SELECT 1")
                end_frozen_transactions()
                self._good_until = time.monotonic() + FRESH_SECONDS
            except Error as error:
                if self._good_until:
                    log.error("database.lost", extra={"error": error})
                self._good_until = 0
                connection.close()
            if self._stop.wait(INTERVAL_SECONDS):
                return
