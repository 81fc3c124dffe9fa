"""Calls to a cluster's brokers. All of them block. Importing this loads gRPC, which is slow."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

from journals.cluster.connection import CALL_SECONDS, Connection, translated_errors
from journals.cluster.errors import ClusterError, Rejected, TimedOut, Unimplemented, Unlisted
from journals.cluster.snapshots import Snapshot, SnapshotReader
from journals.spec import journal_pb2 as pb
from journals.spec.append_pb2 import AppendRequest, AppendResponse
from journals.spec.content_pb2 import Fragment, FragmentsRequest, FragmentsResponse
from journals.spec.tokens import Capability

# The first release that can suspend a journal, without which none can be deleted safely.
OLDEST_GAZETTE = "v0.101.0"
# Each may be answered with a page of 1,000 fragments.
LISTINGS_AT_ONCE = 100

_UNLISTED = {
    pb.NOT_ALLOWED: "it is write-only, so its broker does not list its fragments",
    pb.SUSPENDED: "it is fully suspended",
    pb.JOURNAL_NOT_FOUND: "the cluster does not have it, or the token does not reach it",
    pb.INSUFFICIENT_JOURNAL_BROKERS: "no broker serves it at the moment",
}


class Cluster(Connection):
    def __init__(self, address: str, keys_from: str) -> None:
        super().__init__(address, keys_from)
        self._reader = SnapshotReader()

    def require_supported_version(self, seconds: float = CALL_SECONDS) -> None:
        """A broker does not tell its version, so ask for a call that came in the same release as suspension.

        The request names no store, and a broker that knows the call refuses it untried.
        """
        call = self._channel.unary_unary("/protocol.Journal/FragmentStoreHealth")
        try:
            with translated_errors():
                call(b"", **self._options(Capability.READ, seconds))
        except Unimplemented:
            raise Rejected(f"it is not a broker of Gazette {OLDEST_GAZETTE} or later") from None
        except ClusterError:
            # Whatever else is wrong, the caller's next call reports.
            return

    def watch(self, seconds: float) -> Generator[Snapshot, None, None]:
        """Every journal, now and after each change, until the time is up."""
        return self._snapshots(pb.ListRequest(watch=True), self._reader, seconds)

    def look_up(self, names: Sequence[str], seconds: float = CALL_SECONDS) -> Snapshot:
        # A watch marks the end of its snapshot, which a plain listing does not.
        request = pb.ListRequest(watch=True)
        for name in sorted(names):
            request.selector.include.labels.add(name="name", value=name)
        with closing(self._snapshots(request, SnapshotReader(), seconds)) as snapshots:
            return next(snapshots)

    def apply(self, request: pb.ApplyRequest) -> int | None:
        """The revision that the changes took, or None if an expected revision did not hold.

        Raises ChangeRejected for a change that the broker finds invalid.
        """
        with translated_errors():
            answer = self._channel.unary_unary("/protocol.Journal/Apply")(
                request.SerializeToString(), **self._options(Capability.APPLY, CALL_SECONDS)
            )
            response = pb.ApplyResponse.FromString(answer)
        if response.status not in (pb.OK, pb.ETCD_TRANSACTION_FAILED):
            raise ClusterError(f"its Apply failed with status {response.status}")
        return response.header.etcd.revision if response.status == pb.OK else None

    def set_suspended(
        self, names: Sequence[str], suspended: bool
    ) -> dict[str, AppendResponse | ClusterError]:
        """Send each journal an empty append, all at once. Only a listing shows what the broker then did."""
        mode = AppendRequest.SUSPEND_NOW if suspended else AppendRequest.SUSPEND_RESUME
        append = self._channel.stream_unary("/protocol.Journal/Append")
        options = self._options(Capability.APPEND, CALL_SECONDS)
        calls = {
            name: append.future(
                iter([AppendRequest(journal=name, suspend=mode).SerializeToString(), b""]), **options
            )
            for name in names
        }
        return self._answers(calls, AppendResponse)

    def list_fragments(
        self, names: Sequence[str], seconds: float = CALL_SECONDS
    ) -> dict[str, list[Fragment] | ClusterError]:
        """Each journal's fragments in order of offset, or why there is no whole list. It raises nothing."""
        listings: dict[str, list[Fragment]] = {name: [] for name in names}
        errors = {}
        for name, page in self.fragment_pages(list(listings), seconds):
            if isinstance(page, ClusterError):
                errors[name] = page
            else:
                listings[name] += page
        return {**listings, **errors}

    def fragment_pages(
        self, names: Sequence[str], seconds: float = CALL_SECONDS
    ) -> Iterator[tuple[str, list[Fragment] | ClusterError]]:
        """The same, a page at a time and mixed among journals. An error is the last that a journal gives.

        A broker that has never managed to list a journal's store does not answer: that is TimedOut.
        """
        method = self._channel.unary_unary("/protocol.Journal/ListFragments")
        for start in range(0, len(names), LISTINGS_AT_ONCE):
            tokens = dict.fromkeys(names[start : start + LISTINGS_AT_ONCE], 0)
            while tokens:
                options = self._options(Capability.READ, seconds)
                calls = {
                    name: method.future(
                        FragmentsRequest(journal=name, next_page_token=token).SerializeToString(), **options
                    )
                    for name, token in tokens.items()
                }
                asked, tokens = tokens, {}
                for name, answer in self._answers(calls, FragmentsResponse).items():
                    if isinstance(answer, ClusterError):
                        yield name, answer
                    elif status := answer.status:
                        yield name, Unlisted(status, _UNLISTED.get(status, f"its broker answered {status}"))
                    elif 0 < answer.next_page_token <= asked[name]:
                        yield name, ClusterError("its listing of fragments does not advance")
                    else:
                        yield name, [each.spec for each in answer.fragments]
                        if answer.next_page_token:
                            tokens[name] = answer.next_page_token

    def _snapshots(
        self, request: pb.ListRequest, reader: SnapshotReader, seconds: float
    ) -> Generator[Snapshot, None, None]:
        """At least one, or an error."""
        call = self._channel.unary_stream("/protocol.Journal/List")(
            request.SerializeToString(), **self._options(Capability.LIST, seconds)
        )
        snapshot = None
        try:
            with translated_errors():
                for snapshot in reader.read(call):
                    yield snapshot
        except TimedOut:
            if not snapshot:
                raise
        finally:
            call.cancel()
        if not snapshot:
            raise ClusterError("its listing was cut short")
