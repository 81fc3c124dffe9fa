"""What calls to brokers and to consumers share: the channel, the token and the errors. It loads gRPC."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import grpc
from google.protobuf.message import DecodeError, Message

from journals.cluster.address import parse_address
from journals.cluster.credentials import read_credentials
from journals.cluster.errors import (
    ChangeRejected,
    ClusterError,
    Rejected,
    TimedOut,
    Unauthorized,
    Unimplemented,
)
from journals.spec.tokens import Capability

CALL_SECONDS = 30.0

Answer = TypeVar("Answer", bound=Message)

_OPTIONS = [
    ("grpc.max_receive_message_length", 64 << 20),
    ("grpc.enable_http_proxy", 0),
    # A shared pool would hand a new channel the last one's wait before reconnecting.
    ("grpc.use_local_subchannel_pool", 1),
]
# A broker gives its validation errors no code of their own.
_INVALID_CHANGE = re.compile(r"Changes\[(\d+)\][.:] ?(?:Upsert[.:] ?)?(.*)")
# What gRPC's own account of a failed connection contains, and the cause in an operator's words.
_CONNECTION_FAULTS = {
    "connection refused": "nothing listens at that address",
    "resolving": "its host name does not resolve",
    "dns resolution": "its host name does not resolve",
    "certificate_verify_failed": "its TLS certificate is not trusted; see ALMANAC_GAZETTE_TLS_CA",
    "handshake failed": "the TLS handshake failed; it may not speak TLS, or may want a client certificate",
    "failed to connect": "the connection failed; check the address, and whether it needs https://",
}


class Connection:
    """`close` may be called from another thread, and ends the calls in flight."""

    def __init__(self, address: str, keys_from: str) -> None:
        self._credentials = read_credentials(keys_from)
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

    def _options(self, capability: Capability, seconds: float) -> dict[str, Any]:
        bearer = self._credentials.bearer(capability, seconds)
        return {"timeout": seconds, "metadata": [("authorization", f"Bearer {bearer}")] if bearer else []}

    def _answers(self, calls: Mapping[str, Any], kind: type[Answer]) -> dict[str, Answer | ClusterError]:
        """Wait for calls that are in flight together. One's failure is its answer."""
        answers: dict[str, Answer | ClusterError] = {}
        for key, call in calls.items():
            try:
                with translated_errors():
                    answers[key] = kind.FromString(call.result())
            except ClusterError as error:
                answers[key] = error
        return answers


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except DecodeError:
        raise ClusterError("its answer is not Gazette's") from None
    except grpc.RpcError as error:
        raise _translate(error.code(), error.details() or "") from None


def _translate(code: grpc.StatusCode, details: str) -> ClusterError:
    # A proxy may repeat the header that it refuses.
    details = re.sub(r"eyJ[\w.-]+", "[token]", details)
    details = "".join(filter(str.isprintable, details[:500]))
    match code:
        case grpc.StatusCode.DEADLINE_EXCEEDED:
            return TimedOut("it did not answer in time")
        case grpc.StatusCode.UNAUTHENTICATED | grpc.StatusCode.PERMISSION_DENIED:
            return Unauthorized(f"it does not accept the keys or token ({details})")
        case grpc.StatusCode.UNIMPLEMENTED:
            return Unimplemented(f"it does not serve that call ({details})")
        case grpc.StatusCode.INVALID_ARGUMENT:
            return Rejected(details)
        case grpc.StatusCode.UNKNOWN if invalid := _INVALID_CHANGE.match(details):
            return ChangeRejected(int(invalid[1]), invalid[2])
        case grpc.StatusCode.UNAVAILABLE:
            causes = (cause for sign, cause in _CONNECTION_FAULTS.items() if sign in details.lower())
            return ClusterError(f"it cannot be reached: {next(causes, details)}")
    return ClusterError(f"it failed: {details} ({code.name})")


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
