"""List and ListV2, with their watches."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from itertools import chain

from journals.rpc import messages
from journals.rpc.call import Call
from journals.rpc.feed import Delta, Position
from journals.rpc.replica import IndexVersion, Replica
from journals.spec.errors import SpecError
from journals.spec.journal_pb2 import Header, LabelSelector, ListRequest, ListRequestV2
from journals.spec.selectors import Clause, Selector

HEARTBEAT_SECONDS = 10.0

FreshReplica = Callable[[], Awaitable[Replica]]


async def serve_list(call: Call, fresh: FreshReplica, encoded_request: bytes) -> None:
    request = ListRequest.FromString(encoded_request)
    listing = await _open(call, fresh, request.selector, request.watch)
    if listing.is_source_of(request.watch_resume):
        await listing.reach(request.watch_resume.etcd.revision + 1)
    while True:
        runs = listing.start_over().index.select(listing.clauses)
        await call.send(messages.opened_with(listing.header(), messages.list_messages(runs)))
        if not request.watch:
            return
        await call.send([messages.END_OF_SNAPSHOT])
        await listing.match_changed()


async def serve_list_v2(call: Call, fresh: FreshReplica, encoded_request: bytes) -> None:
    request = ListRequestV2.FromString(encoded_request)
    resume = request.resume_revision
    if resume < 0 or (resume and not request.watch):
        raise SpecError(f"is {resume}; it must be 0, or positive with watch", field="resume_revision")
    listing = await _open(call, fresh, request.selector, request.watch)
    if same_history := not resume or listing.is_source_of(request.header):
        await listing.reach(request.header.etcd.revision)
    version = listing.start_over()
    if same_history and version.head.history_floor <= resume <= version.head.revision:
        listing.position = Position(resume)
        await call.send([listing.header()])
    else:
        opening = listing.header() + (messages.RESYNC if resume else b"")
        await call.send(messages.opened_with(opening, listing.v2_snapshot(version, request.batched)))
    del version  # or an idle watch would keep every journal of its first revision alive
    if request.watch:
        await _watch_v2(call, listing, request.batched)


async def _open(call: Call, fresh: FreshReplica, selector: LabelSelector, watch: bool) -> "Listing":
    clauses = Selector.from_proto(selector).clauses + call.claims.selector.clauses
    call.is_watch = call.is_open_ended = watch
    return Listing(call, await fresh(), clauses)


async def _watch_v2(call: Call, listing: "Listing", batched: bool) -> None:
    # Whether the client is owed an observed_revision, and when it last had one.
    owed, observed_at = True, time.monotonic()
    while True:
        if owed and listing.position.ends_revision:
            await call.send([messages.observed_message(listing.position.revision)])
            owed, observed_at = False, time.monotonic()
        if listing.is_current():
            with suppress(TimeoutError):
                async with asyncio.timeout(observed_at + HEARTBEAT_SECONDS - time.monotonic()):
                    await listing.replica.moved()
        elif delta := await listing.next_delta():
            for message in listing.v2_delta(delta, batched):
                await call.send([message])
                owed = True
        else:
            await call.send(chain([messages.RESYNC], listing.v2_snapshot(listing.start_over(), batched)))
            owed = True
        owed = owed or time.monotonic() - observed_at >= HEARTBEAT_SECONDS


class Listing:
    """What one call may see of a region, and how far through its history the call has come."""

    def __init__(self, call: Call, replica: Replica, clauses: tuple[Clause, ...]) -> None:
        self.clauses = clauses
        self.replica = replica
        self.position = Position(0)
        self._call = call
        self._loads = 0
        self._unread: list[Delta] = []

    def is_source_of(self, header: Header) -> bool:
        """False if the client's revisions are another region's, such as a removed one of the same name."""
        return header.etcd.cluster_id in (0, self.replica.region.cluster_id)

    async def reach(self, revision: int) -> None:
        while self.replica.version.head.revision < revision:
            self._call.is_open_ended = True
            await self.replica.moved()
        self._call.is_open_ended = self._call.is_watch

    def start_over(self) -> IndexVersion:
        version = self.replica.version
        self.position, self._loads, self._unread = Position(version.head.revision), self.replica.loads, []
        return version

    def header(self) -> bytes:
        return messages.header_field(self.replica.region.cluster_id, self.position.revision)

    def is_current(self) -> bool:
        return self._loads == self.replica.loads and self.position == Position(
            self.replica.version.head.revision
        )

    async def next_delta(self) -> Delta | None:
        """Step towards the replica's revision. None means that the way there is lost."""
        if not self._unread and self._loads == self.replica.loads:
            self._unread = (await self.replica.deltas_from(self.position) or [])[::-1]
        if not self._unread or self._loads != self.replica.loads:
            return None
        delta = self._unread.pop()
        self.position = delta.end
        return delta

    async def match_changed(self) -> None:
        """Wait until a journal that matches, or matched, is written."""
        sent = self.position.revision
        while True:
            if self.is_current():
                await self.replica.moved()
                continue
            delta = await self.next_delta()
            if not delta or any(chain(delta.after.select(self.clauses), delta.before.select(self.clauses))):
                break
        # Gazette's clients reject a snapshot that is not newer than the last, as one after a restore may be.
        while self.replica.version.head.revision <= sent:
            await self.replica.moved()

    def v2_snapshot(self, version: IndexVersion, batched: bool) -> Iterator[bytes]:
        return messages.v2_messages(version.index.select(self.clauses), batched)

    def v2_delta(self, delta: Delta, batched: bool) -> Iterator[bytes]:
        runs = list(delta.after.select(self.clauses))
        kept = {entry.name for run in runs for entry in run}
        removed = [
            entry.name for run in delta.before.select(self.clauses) for entry in run if entry.name not in kept
        ]
        return chain(messages.v2_messages(runs, batched), messages.removed_messages(removed))
