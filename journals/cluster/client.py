"""Calls to a cluster's brokers. All of them block. Importing this loads gRPC, which is slow."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from journals.cluster.address import parse_address
from journals.cluster.credentials import read_credentials
from journals.cluster.errors import ClusterError, Rejected, TimedOut
from journals.cluster.snapshots import Snapshot, SnapshotReader
from journals.spec.append_pb2 import AppendRequest, AppendResponse
from journals.spec.journal_pb2 import ETCD_TRANSACTION_FAILED, OK, ApplyRequest, ApplyResponse, ListRequest
from journals.spec.tokens import Capability

CALL_SECONDS = 30.0

_REJECTIONS = (
    grpc.StatusCode.UNAUTHENTICATED,
    grpc.StatusCode.PERMISSION_DENIED,
    grpc.StatusCode.INVALID_ARGUMENT,
    grpc.StatusCode.UNIMPLEMENTED,
)
_OPTIONS = [
    ("grpc.max_receive_message_length", 64 << 20),
    ("grpc.enable_http_proxy", 0),
    # A shared pool would hand a new channel the last one's wait before reconnecting.
    ("grpc.use_local_subchannel_pool", 1),
]


class Cluster:
    """One connection. `close` may be called from another thread, and ends the calls in flight."""

    def __init__(self, address: str, keys_from: str) -> None:
        self._credentials = read_credentials(keys_from)
        self._reader = SnapshotReader()
        self._bearer = ""
        host, port, tls = parse_address(address)
        # Without the scheme, gRPC would take a host named `unix` for a kind of address.
        target = f"dns:///{host}:{port}"
        self._channel: Any = (
            grpc.secure_channel(target, _tls_credentials(), _OPTIONS)
            if tls
            else grpc.insecure_channel(target, _OPTIONS)
        )

    def close(self) -> None:
        self._channel.close()

    def watch(self, seconds: float) -> Generator[Snapshot, None, None]:
        """Every journal, now and after each change, until the time is up."""
        return self._snapshots(ListRequest(watch=True), self._reader, seconds)

    def look_up(self, names: Sequence[str], seconds: float = CALL_SECONDS) -> Snapshot:
        # A watch marks the end of its snapshot, which a plain listing does not.
        request = ListRequest(watch=True)
        for name in sorted(names):
            request.selector.include.labels.add(name="name", value=name)
        with closing(self._snapshots(request, SnapshotReader(), seconds)) as snapshots:
            return next(snapshots)

    def apply(self, request: ApplyRequest) -> int | None:
        """The revision that the changes took, or None if an expected revision did not hold."""
        with self._errors():
            answer = self._channel.unary_unary("/protocol.Journal/Apply")(
                request.SerializeToString(), **self._call(Capability.APPLY, CALL_SECONDS)
            )
            response = ApplyResponse.FromString(answer)
        if response.status not in (OK, ETCD_TRANSACTION_FAILED):
            raise ClusterError(f"its Apply failed with status {response.status}")
        return response.header.etcd.revision if response.status == OK else None

    def set_suspended(
        self, names: Sequence[str], suspended: bool
    ) -> dict[str, AppendResponse | ClusterError]:
        """Send each journal an empty append, all at once. Only a listing shows what the broker then did."""
        mode = AppendRequest.SUSPEND_NOW if suspended else AppendRequest.SUSPEND_RESUME
        append = self._channel.stream_unary("/protocol.Journal/Append")
        options = self._call(Capability.APPEND, CALL_SECONDS)
        calls = {
            name: append.future(
                iter([AppendRequest(journal=name, suspend=mode).SerializeToString(), b""]), **options
            )
            for name in names
        }
        answers: dict[str, AppendResponse | ClusterError] = {}
        for name, call in calls.items():
            try:
                with self._errors():
                    answers[name] = AppendResponse.FromString(call.result())
            except ClusterError as error:
                answers[name] = error
        return answers

    def _snapshots(
        self, request: ListRequest, reader: SnapshotReader, seconds: float
    ) -> Generator[Snapshot, None, None]:
        """At least one, or an error."""
        call = self._channel.unary_stream("/protocol.Journal/List")(
            request.SerializeToString(), **self._call(Capability.LIST, seconds)
        )
        snapshot = None
        try:
            with self._errors():
                for snapshot in reader.read(call):
                    yield snapshot
        except TimedOut:
            if not snapshot:
                raise
        finally:
            call.cancel()
        if not snapshot:
            raise ClusterError("its listing was cut short")

    def _call(self, capability: Capability, seconds: float) -> dict[str, Any]:
        self._bearer = self._credentials.bearer(capability, seconds)
        metadata = [("authorization", f"Bearer {self._bearer}")] if self._bearer else []
        return {"timeout": seconds, "metadata": metadata}

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except DecodeError:
            raise ClusterError("its answer is not Gazette's") from None
        except grpc.RpcError as error:
            code, details = error.code(), error.details() or ""
            if code == grpc.StatusCode.DEADLINE_EXCEEDED:
                raise TimedOut("it did not answer in time") from None
            if self._bearer:  # a proxy may repeat the header that it refuses
                details = details.replace(self._bearer, "[token]")
            details = "".join(filter(str.isprintable, details[:500]))
            raise (Rejected if code in _REJECTIONS else ClusterError)(f"{code.name}: {details}") from None


def _tls_credentials() -> grpc.ChannelCredentials:
    authority, key, certificate = (
        _read_file(f"ALMANAC_GAZETTE_TLS_{part}") for part in ("CA", "KEY", "CERT")
    )
    # gRPC aborts the process when it is given only one.
    if bool(key) != bool(certificate):
        raise ClusterError(
            "a client certificate needs both ALMANAC_GAZETTE_TLS_CERT and ALMANAC_GAZETTE_TLS_KEY"
        )
    return grpc.ssl_channel_credentials(authority, key, certificate)


def _read_file(variable: str) -> bytes | None:
    if not (path := os.environ.get(variable, "").strip()):
        return None
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise ClusterError(f"{variable}: cannot read the file: {error.strerror}") from None
    if b"-----BEGIN " not in content:
        raise ClusterError(f"{variable}: the file is not in PEM form")
    return content
