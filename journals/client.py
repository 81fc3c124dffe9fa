"""A typed client of the sidecar. It needs no Django settings."""

import random
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import grpc

from journals.spec.edits import Edit, request_from_edits
from journals.spec.journal_pb2 import OK, ApplyResponse, ListRequestV2, ListResponse, ListResponseV2
from journals.spec.selectors import parse_selector

Journal = ListResponse.Journal

_CHANNEL_OPTIONS = [
    ("grpc.max_reconnect_backoff_ms", 2000),
    # Without pings, a watch would wait for ever on a connection whose other end has vanished.
    ("grpc.keepalive_time_ms", 30_000),
]


class StaleRevision(Exception):
    """An expected revision did not hold, so nothing was written."""


@dataclass(frozen=True)
class Listing:
    revision: int
    journals: Sequence[Journal]


@dataclass(frozen=True)
class Update:
    revision: int
    # The whole match at that revision, by name. The watch changes it in place when it goes on.
    journals: Mapping[str, Journal]
    changed: Sequence[Journal]
    removed: Sequence[str]


class Client:
    """`token` may be a function, which is asked again for each call and each reconnection."""

    def __init__(
        self, address: str, token: str | Callable[[], str], credentials: grpc.ChannelCredentials | None = None
    ) -> None:
        self._token = token
        self._channel = (
            grpc.secure_channel(address, credentials, _CHANNEL_OPTIONS)
            if credentials
            else grpc.insecure_channel(address, _CHANNEL_OPTIONS)
        )
        self._list: grpc.UnaryStreamMultiCallable[bytes, ListResponseV2] = self._channel.unary_stream(
            "/protocol.Journal/ListV2", response_deserializer=ListResponseV2.FromString
        )
        self._apply: grpc.UnaryUnaryMultiCallable[bytes, ApplyResponse] = self._channel.unary_unary(
            "/protocol.Journal/Apply", response_deserializer=ApplyResponse.FromString
        )

    def list(self, selector: str = "", *, timeout: float | None = None) -> Listing:
        """The whole match at one revision, in name order. A listing that is cut short raises."""
        request = _request(selector).SerializeToString()
        responses = [*self._list(request, timeout, self._metadata())]
        journals = [journal for response in responses for journal in response.batch.journals[:]]
        return Listing(responses[0].header.etcd.revision, journals)

    def apply(self, edits: Iterable[Edit], *, timeout: float | None = None) -> int:
        """Make all of the edits or none, and return the revision that holds them."""
        response = self._apply(request_from_edits(edits).SerializeToString(), timeout, self._metadata())
        if response.status != OK:
            raise StaleRevision("a journal is not at its expected revision; list it again and retry")
        return response.header.etcd.revision

    def watch(self, selector: str = "") -> Iterator[Update]:
        """The match as it stands, then again at each revision that changes it. Outages are waited out."""
        request = _request(selector)
        request.watch = True
        view: dict[str, Journal] = {}
        while True:
            stream = self._list(request.SerializeToString(), None, self._metadata(), wait_for_ready=True)
            accepted = False
            try:
                for cluster_id, revision, changes in _revisions(stream, view):
                    accepted = True
                    request.header.etcd.cluster_id = cluster_id  # whose revision it is
                    is_first, request.resume_revision = not request.resume_revision, revision
                    if changes or is_first:
                        yield _advance(view, revision, changes)
            except grpc.RpcError as error:
                token_expired = accepted and error.code() == grpc.StatusCode.UNAUTHENTICATED
                if error.code() != grpc.StatusCode.UNAVAILABLE and not token_expired:
                    raise
            finally:
                stream.cancel()
            time.sleep(random.uniform(0.05, 0.25))  # so that a sidecar's watchers do not all return at once

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _metadata(self) -> tuple[tuple[str, str], ...]:
        token = self._token if isinstance(self._token, str) else self._token()
        return (("authorization", f"Bearer {token.strip()}"),)


def _request(selector: str) -> ListRequestV2:
    return ListRequestV2(selector=parse_selector(selector).to_proto(), batched=True)


def _revisions(
    stream: Iterable[ListResponseV2], view: Mapping[str, Journal]
) -> Iterator[tuple[int, int, dict[str, Journal | None]]]:
    """Holds changes back until their revision is closed, so that a broken stream leaves the view whole."""
    changes: dict[str, Journal | None] = {}
    cluster_id = 0
    for response in stream:
        cluster_id = cluster_id or response.header.etcd.cluster_id
        if response.resync:
            changes = dict.fromkeys(view)
        changes.update((journal.spec.name, journal) for journal in response.batch.journals[:])
        changes.update(dict.fromkeys(response.removed))
        if response.observed_revision:
            yield cluster_id, response.observed_revision, changes
            changes = {}


def _advance(view: dict[str, Journal], revision: int, changes: Mapping[str, Journal | None]) -> Update:
    changed = {name: new for name, new in changes.items() if new is not None and view.get(name) != new}
    removed = [name for name, new in changes.items() if new is None and view.pop(name, None) is not None]
    view.update(changed)
    return Update(revision, view, [*changed.values()], removed)
