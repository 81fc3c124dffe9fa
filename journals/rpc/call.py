"""One authenticated call, and the ways in which the server may end it early."""

import asyncio
import time
from collections.abc import Iterable
from typing import Any

import grpc

from journals.spec.tokens import LEEWAY_SECONDS, Claims

# A client that reads nothing for this long is let go, with the old snapshot that it keeps alive.
STALL_SECONDS = 300.0
# Fits any client's window, so writing it as a call's first message does not wait.
SMALL_MESSAGE_BYTES = 1000

REVOKED = "the token has been revoked"


class Ended(Exception):
    def __init__(self, code: grpc.StatusCode, details: str) -> None:
        super().__init__(details)
        self.code = code


class Call:
    def __init__(self, context: grpc.aio.ServicerContext[bytes, bytes], claims: Claims) -> None:
        self.claims = claims
        self.is_watch = False
        # True while it waits for something that a shutdown should not wait for.
        self.is_open_ended = False
        self._context = context
        self._headers_sent = False
        self._writing_since: float | None = None
        self._timeout = asyncio.timeout(claims.expires_at + LEEWAY_SECONDS - time.time())
        self._ending = grpc.StatusCode.UNAUTHENTICATED, "the token has expired"

    async def __aenter__(self) -> None:
        await self._timeout.__aenter__()

    async def __aexit__(self, *failure: Any) -> None:
        try:
            await self._timeout.__aexit__(*failure)
        except TimeoutError:
            raise Ended(*self._ending) from None

    async def send(self, messages: Iterable[bytes]) -> None:
        write = self._context.write
        for message in messages:
            self._writing_since = time.monotonic()
            if not self._headers_sent and len(message) > SMALL_MESSAGE_BYTES:
                # Once a write that carries the headers is interrupted, grpcio can send no status.
                await self._context.send_initial_metadata(())
            self._headers_sent = True
            await write(message)
        self._writing_since = None

    def seconds_left(self) -> float | None:
        """Until the client's deadline, if it has one."""
        return self._context.time_remaining()

    def outlast_token(self) -> None:
        self._timeout.reschedule(None)

    def end(self, details: str, code: grpc.StatusCode = grpc.StatusCode.UNAVAILABLE) -> None:
        """Interrupt the call. UNAVAILABLE tells a client to try again."""
        if not self._timeout.expired():
            self._ending = code, details
            self._timeout.reschedule(0)

    def revoke(self) -> None:
        if self._timeout.when() is not None:  # see `outlast_token`
            self.end(REVOKED, grpc.StatusCode.UNAUTHENTICATED)

    def end_if_stalled(self) -> None:
        if self._writing_since and time.monotonic() - self._writing_since > STALL_SECONDS:
            self.end(f"the client read nothing for {STALL_SECONDS:g} s")
