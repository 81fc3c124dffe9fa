"""Runs Django's blocking database calls off the event loop."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

from django.db import InterfaceError, OperationalError, connection, connections

T = TypeVar("T")

DATABASE_DOWN = (InterfaceError, OperationalError)


class DatabaseThreads:
    """A few threads that each keep one connection."""

    def __init__(self, name: str, count: int) -> None:
        self._connections: dict[int, Any] = {}
        self._executor = ThreadPoolExecutor(count, name, initializer=self._remember_connection)

    async def read(self, function: Callable[..., T], *arguments: Any) -> T:
        """Tries again on a new connection, since the old one may predate a database restart."""
        return await asyncio.get_running_loop().run_in_executor(self._executor, _read, function, arguments)

    async def write(self, function: Callable[..., T], *arguments: Any) -> T:
        """Never tries again: a commit whose answer was lost may have happened."""
        return await asyncio.get_running_loop().run_in_executor(
            self._executor, copy_context().run, _write, function, arguments
        )

    async def close(self) -> None:
        await asyncio.to_thread(self._close)

    def _close(self) -> None:
        self._executor.shutdown(cancel_futures=True)
        for kept in self._connections.values():
            kept.inc_thread_sharing()
            kept.close()

    def _remember_connection(self) -> None:
        self._connections[threading.get_ident()] = connections["default"]


def _read(function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    try:
        return function(*arguments)
    except DATABASE_DOWN:
        connection.close()
        return function(*arguments)


def _write(function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    if connection.connection is not None and not connection.is_usable():
        connection.close()
    try:
        return function(*arguments)
    except DATABASE_DOWN:  # a connection to a standby is usable, but will never do
        connection.close()
        raise
