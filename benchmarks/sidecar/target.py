"""A server under measurement. Almanac and Gazette are driven by the same code."""

import argparse
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.data import journal_name, make_edits, make_spec
from benchmarks.sidecar.wire import LARGE_WINDOW, Connection
from journals.spec import journal_pb2 as pb
from journals.spec.edits import Edit, request_from_edits
from journals.spec.selectors import parse_selector
from tests.support.grpc_stub import Stub, make_token

# The most that fit one of etcd's transactions.
BATCH = 127
PEER_HELP = "an empty, throwaway broker; keys in GAZETTE_KEYS"


def list_request(selector: str = "", **fields: Any) -> bytes:
    return pb.ListRequest(selector=parse_selector(selector).to_proto(), **fields).SerializeToString()


def v2_request(selector: str = "", **fields: Any) -> bytes:
    return pb.ListRequestV2(selector=parse_selector(selector).to_proto(), **fields).SerializeToString()


def creating(count: int, shape: str, start: int) -> pb.ApplyRequest:
    return request_from_edits(make_edits(count, shape, start))


def _idle_seconds() -> float:
    return float(Path("/proc/uptime").read_text().split()[1])


class Target:
    def __init__(self, address: str, token: str, shape: str) -> None:
        self.address, self.token, self.shape = address, token, shape
        self.stub = Stub(address, token)
        self._touches = 0

    def connect(self, window: int = LARGE_WINDOW) -> Connection:
        return Connection(self.address, self.token, window)

    def reconnect(self) -> None:
        """Servers drop a connection that leaves their pings unanswered, as an idle one of these does."""
        self.connection = self.connect()

    def settle(self) -> None:
        """Wait, for up to half a minute, until what earlier writes set off no longer loads the machine."""
        for _ in range(60):
            idle = _idle_seconds()
            time.sleep(0.5)
            if _idle_seconds() - idle > 0.5 * ((os.cpu_count() or 1) - 0.3):
                return

    def names(self, selector: str = "") -> list[str]:
        return [journal.spec.name for response in self.stub.list(selector) for journal in response.journals]

    def apply(self, request: pb.ApplyRequest) -> int:
        response = self.stub.apply(request)
        if response.status != pb.OK:
            raise RuntimeError(f"{self.address}: {pb.Status.Name(response.status)}")
        return response.header.etcd.revision

    def fill(self, count: int) -> None:
        """Up to this many generated journals."""
        with ThreadPoolExecutor(16) as pool:
            starts = range(len(self.names()), count, BATCH)
            list(pool.map(lambda n: self.apply(creating(min(BATCH, count - n), self.shape, n)), starts))

    def touch(self) -> int:
        """Change one journal, a different one each time."""
        self._touches += 1
        spec = make_spec(self._touches * 37 % 500, self.shape)
        spec.max_append_rate = 10**6 + self._touches
        return self.apply(request_from_edits([Edit(spec.name, spec, None)]))


def connect_peer(
    parser: argparse.ArgumentParser, address: str, shape: str = "typical", *, may_have: int = 0
) -> Target:
    """Benchmarks write to their peer, so it must be empty or have just `may_have` generated journals."""
    peer = Target(address, make_token(keys=os.environ["GAZETTE_KEYS"]), shape)
    if (names := peer.names()) and names != sorted(map(journal_name, range(may_have))):
        parser.error("the peer has journals; this benchmark writes to it, so give it an empty one")
    return peer


def gazctl_variables(address: str) -> dict[str, str]:
    return {"BROKER_ADDRESS": f"http://{address}", "BROKER_AUTH_KEYS": os.environ["GAZETTE_KEYS"]}
