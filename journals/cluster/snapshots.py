"""What a cluster held at one revision, read from the messages of a List watch."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from journals.cluster.errors import ClusterError
from journals.spec.edits import normalize_spec
from journals.spec.journal_pb2 import OK, ListResponse


class Listed(NamedTuple):
    encoded_spec: bytes
    mod_revision: int
    # 0 and None where they are not known.
    create_revision: int = 0
    encoded_route: bytes | None = None


@dataclass
class Snapshot:
    cluster_id: str
    revision: int
    journals: dict[str, Listed] = field(default_factory=dict)
    taken_at: datetime = field(default_factory=lambda: datetime.now(UTC))


class SnapshotReader:
    """Gazette sends every journal each time, so a message that the last snapshot had is not decoded again."""

    def __init__(self) -> None:
        self._pages: dict[bytes, dict[str, Listed]] = {}

    def read(self, messages: Iterable[bytes]) -> Iterator[Snapshot]:
        """Only whole snapshots: each begins with a header, and ends with a message that has no journal."""
        stream = iter(messages)
        for first in stream:
            opening = _decode(first)
            etcd = opening.header.etcd
            if not (etcd.cluster_id and etcd.revision):
                raise ClusterError("its listing has no header")
            snapshot = Snapshot(str(etcd.cluster_id), etcd.revision, _page(opening))
            pages = {}
            for message in stream:
                digest = hashlib.sha256(message).digest()
                if not (page := self._pages.get(digest) or _page(_decode(message))):
                    break
                pages[digest] = page
                snapshot.journals.update(page)
            else:
                return
            self._pages = pages
            yield snapshot


def _decode(message: bytes) -> ListResponse:
    response = ListResponse.FromString(message)
    if response.status != OK:
        raise ClusterError(f"its listing failed with status {response.status}")
    return response


def _page(response: ListResponse) -> dict[str, Listed]:
    page = {}
    for journal in response.journals:
        spec, route = normalize_spec(journal.spec), journal.route
        page[spec.name] = Listed(
            spec.SerializeToString(),
            journal.mod_revision,
            journal.create_revision,
            route.SerializeToString() if route.members else b"",
        )
    return page
