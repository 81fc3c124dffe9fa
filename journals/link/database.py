"""Django gives each thread a connection, so the many threads of the link role borrow a few that have one."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from django.db import Error, connection

Result = TypeVar("Result")


class DatabaseThreads:
    def __init__(self, name: str, count: int) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._threads = [
            threading.Thread(target=self._work, name=f"{name}-{number}", daemon=True)
            for number in range(count)
        ]
        for thread in self._threads:
            thread.start()

    def run(self, job: Callable[[], Result]) -> Result:
        """Waits its turn, first come first served, and raises what the job raises."""
        outcome: Future[Result] = Future()
        self._jobs.put((job, outcome))
        return outcome.result()

    def close(self) -> None:
        """Once nobody will call `run` again."""
        for _ in self._threads:
            self._jobs.put(None)
        for thread in self._threads:
            thread.join()

    def _work(self) -> None:
        while task := self._jobs.get():
            job, outcome = task
            try:
                outcome.set_result(job())
            except Exception as error:
                if isinstance(error, Error):
                    connection.close()
                outcome.set_exception(error)
            # An idle thread must not keep a whole snapshot alive.
            del task, job, outcome
        connection.close()
