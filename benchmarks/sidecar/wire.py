"""A gRPC client that only moves bytes, so that it is never the slower side.

grpcio's own client spends tens of microseconds on each message, which would count against Gazette's
many small ones. This one speaks just enough HTTP/2 to send a request and collect DATA frames.
"""

import selectors
import socket
import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

DATA, HEADERS, RESET, SETTINGS, PING, GOAWAY, WINDOW_UPDATE = 0, 1, 3, 4, 6, 7, 8
END_STREAM = ACK = 1
END_HEADERS = 4
LARGE_WINDOW = 2**30

_FRAME = struct.Struct(">IBI")  # length and type share the first word


def framed(message: bytes) -> bytes:
    return struct.pack(">BI", 0, len(message)) + message


@dataclass
class Stream:
    keep: bool
    size: int = 0
    ended: bool = False
    tail: bytes = b""
    chunks: list[bytes] = field(default_factory=list)

    def messages(self) -> Iterator[bytes]:
        body, start = b"".join(self.chunks), 0
        while start < len(body):
            end = start + 5 + int.from_bytes(body[start + 1 : start + 5])
            yield body[start + 5 : end]
            start = end


class Connection:
    """A small `window` makes a reader that has stalled."""

    def __init__(self, address: str, token: str, window: int = LARGE_WINDOW) -> None:
        host, _, port = address.rpartition(":")
        self.socket = socket.create_connection((host, int(port)), timeout=600)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._address, self._token = address, token
        self._streams: dict[int, Stream] = {}
        self._next_id = 1
        self._unparsed = b""
        self._unacknowledged = 0
        self.socket.sendall(
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
            + _frame(SETTINGS, 0, 0, struct.pack(">HI", 4, window))
            + _frame(WINDOW_UPDATE, 0, 0, LARGE_WINDOW.to_bytes(4))
        )

    def open(self, method: str, request: bytes, *, keep: bool = False) -> Stream:
        headers = {
            ":method": "POST",
            ":scheme": "http",
            ":path": f"/protocol.Journal/{method}",
            ":authority": self._address,
            "content-type": "application/grpc",
            "te": "trailers",
            "authorization": f"Bearer {self._token}",
        }
        block = b"".join(b"\0" + _literal(name) + _literal(value) for name, value in headers.items())
        number, self._next_id = self._next_id, self._next_id + 2
        self._streams[number] = Stream(keep)
        self.socket.sendall(
            _frame(HEADERS, END_HEADERS, number, block) + _frame(DATA, END_STREAM, number, framed(request))
        )
        return self._streams[number]

    def call(self, method: str, request: bytes, *, keep: bool = False) -> Stream:
        stream = self.open(method, request, keep=keep)
        while not stream.ended:
            self.receive()
        if not stream.size:
            raise RuntimeError(f"{self._address} refused {method}")
        return stream

    def receive(self) -> None:
        received = self.socket.recv(2**18)
        if not received:
            raise ConnectionError(f"{self._address} closed the connection")
        data, start = self._unparsed + received, 0
        while start + 9 <= len(data):
            word, flags, number = _FRAME.unpack_from(data, start)
            kind, end = word & 0xFF, start + 9 + (word >> 8)
            if end > len(data):
                break
            self._take(kind, flags, number, data[start + 9 : end])
            start = end
        self._unparsed = data[start:]

    def _take(self, kind: int, flags: int, number: int, payload: bytes) -> None:
        if kind == DATA:
            stream = self._streams[number]
            stream.size += len(payload)
            stream.tail = (stream.tail + payload[-16:])[-16:]
            if stream.keep:
                stream.chunks.append(payload)
            self._unacknowledged += len(payload)
            if self._unacknowledged > LARGE_WINDOW // 2:
                self.socket.sendall(_frame(WINDOW_UPDATE, 0, 0, self._unacknowledged.to_bytes(4)))
                self._unacknowledged = 0
        elif kind == RESET or (kind == HEADERS and flags & END_STREAM):
            if number in self._streams:
                self._streams.pop(number).ended = True
        elif kind in (SETTINGS, PING) and not flags & ACK:
            self.socket.sendall(_frame(kind, ACK, 0, payload if kind == PING else b""))


def receive_until(streams: Iterable[tuple[Connection, Stream]], done: Callable[[Stream], bool]) -> None:
    """Read from many connections, each with one stream, until every stream is done."""
    with selectors.DefaultSelector() as waiting:
        for pair in streams:
            waiting.register(pair[0].socket, selectors.EVENT_READ, pair)
        while waiting.get_map():
            if not (ready := waiting.select(60)):
                raise TimeoutError("a watch went silent")
            for key, _ in ready:
                connection, stream = key.data
                connection.receive()
                if stream.ended:
                    raise RuntimeError("a watch ended")
                if done(stream):
                    waiting.unregister(key.fileobj)


def _frame(kind: int, flags: int, number: int, payload: bytes) -> bytes:
    return _FRAME.pack(len(payload) << 8 | kind, flags, number) + payload


def _literal(text: str) -> bytes:
    """An HPACK string, with its length as an integer that has a 7-bit prefix."""
    rest = len(text) - 127
    if rest < 0:
        return bytes([len(text)]) + text.encode()
    return (bytes([127, rest]) if rest < 128 else bytes([127, rest & 127 | 128, rest >> 7])) + text.encode()
