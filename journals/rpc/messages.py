"""Turns runs of entries into encoded responses."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from operator import attrgetter

from journals.rpc.entries import NO_ROUTE, IndexEntry, varint
from journals.spec.journal_pb2 import Header, ListResponse, ListResponseV2

# Large enough that grpcio's cost per message vanishes, and far below clients' default limit of 4 MB.
MESSAGE_BYTES = 256 * 1024
NAMES_PER_MESSAGE = 500

END_OF_SNAPSHOT = b""
RESYNC = ListResponseV2(resync=True).SerializeToString()

_V2_BATCH = b"\x4a"
_encoded = attrgetter("encoded")

Runs = Iterable[Sequence[IndexEntry]]


def header(cluster_id: int, revision: int) -> Header:
    """Gazette's clients insist on etcd's fields, so those with no meaning here are 1."""
    etcd = Header.Etcd(cluster_id=cluster_id, member_id=1, revision=revision, raft_term=1)
    return Header(route=NO_ROUTE, etcd=etcd)


@lru_cache(maxsize=256)
def header_field(cluster_id: int, revision: int) -> bytes:
    """The same bytes open a ListResponse and a ListResponseV2."""
    return ListResponse(header=header(cluster_id, revision)).SerializeToString()


def opened_with(fields: bytes, messages: Iterator[bytes]) -> Iterator[bytes]:
    """Adds the fields to the first message, which is sent even if it holds nothing else."""
    yield fields + next(messages, b"")
    yield from messages


def list_messages(runs: Runs) -> Iterator[bytes]:
    parts: list[bytes] = []
    size = 0
    for run in runs:
        for part in _joined(list(map(_encoded, run))):
            parts.append(part)
            size += len(part)
            if size >= MESSAGE_BYTES:
                message, parts, size = b"".join(parts), [], 0
                yield message
    if parts:
        yield b"".join(parts)


def v2_messages(runs: Runs, batched: bool) -> Iterator[bytes]:
    if batched:
        return (_V2_BATCH + varint(len(journals)) + journals for journals in list_messages(runs))
    return map(IndexEntry.as_v2_message, chain.from_iterable(runs))


def removed_messages(names: Sequence[str]) -> Iterator[bytes]:
    for start in range(0, len(names), NAMES_PER_MESSAGE):
        yield ListResponseV2(removed=names[start : start + NAMES_PER_MESSAGE]).SerializeToString()


@lru_cache(maxsize=256)
def observed_message(revision: int) -> bytes:
    return ListResponseV2(observed_revision=revision).SerializeToString()


def _joined(parts: list[bytes]) -> Iterator[bytes]:
    """In pieces of about a message. The first journal's size is the guess, which spares a pass over all."""
    step = MESSAGE_BYTES // len(parts[0]) + 1
    for start in range(0, len(parts), step):
        joined = b"".join(piece := parts[start : start + step])
        if len(joined) <= 2 * MESSAGE_BYTES or len(piece) == 1:
            yield joined
        else:
            del joined
            yield from _joined(piece[: len(piece) // 2])
            yield from _joined(piece[len(piece) // 2 :])
