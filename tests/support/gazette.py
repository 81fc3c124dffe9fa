"""A test's own corner of a cluster, changed from outside Almanac as gazctl and writers change it."""

import os
import secrets
import subprocess

import grpc

from journals.spec import journal_pb2 as pb
from tests.support import journals
from tests.support.fake_broker import Append, Appended, Content, Read
from tests.support.grpc_stub import Stub, make_token
from tests.support.servers import wait_until

EVERY_CAPABILITY = 2 | 4 | 8 | 16


class RealBroker:
    """One that is already running. docs/linking.md describes the variables."""

    def __init__(self):
        self.address = os.environ["ALMANAC_TEST_GAZETTE"]
        self.keys = os.environ["ALMANAC_TEST_GAZETTE_KEYS"]

    def restart(self):
        subprocess.run(os.environ["ALMANAC_TEST_GAZETTE_RESTART"], shell=True, check=True)


class Gazette:
    """Its token reaches only a random prefix, so a test can neither see nor harm any other journal."""

    def __init__(self, broker):
        self.broker, self.address = broker, broker.address
        self.prefix = f"almanac-test/{secrets.token_hex(4)}/"
        self.token = self.make_token(EVERY_CAPABILITY)
        self._stub = Stub(self.address, self.token, [("grpc.max_reconnect_backoff_ms", 200)])

    def make_token(self, capability):
        # A broker understands `prefix=` in a token only when it lists.
        return make_token(f"name:prefix={self.prefix}", capability=capability, keys=self.broker.keys)

    def close(self):
        self._stub.channel.close()

    def spec(self, short_name, **labels):
        spec = journals.spec(self.prefix + short_name, **labels)
        spec.fragment.stores.append("file:///")
        return spec

    def create(self, *short_names, **labels):
        specs = [self.spec(name, **labels) for name in short_names]
        self.put(*specs)
        return specs

    def put(self, *specs):
        self._apply([{"upsert": spec} for spec in specs])

    def delete(self, *names):
        self._apply([{"delete": name} for name in names])

    def listing(self):
        return {journal.spec.name: journal for page in self._stub.list() for journal in page.journals}

    def specs(self):
        return {name: journal.spec for name, journal in self.listing().items()}

    def restart(self):
        self.broker.restart()
        wait_until(self._is_answering)

    def append(self, name, content):
        """Waits for the journal to be assigned, and returns the status."""
        chunks = [Append(journal=name), Append(content=content), Append()]
        call = self._stub.channel.stream_unary(
            "/protocol.Journal/Append", Append.SerializeToString, Appended.FromString
        )

        def answer():
            status = call(iter(chunks), 60, self._stub.metadata).status
            return status != pb.NO_JOURNAL_PRIMARY_BROKER and [status]

        return wait_until(answer)[0]

    def read(self, name):
        chunks = self._stub.stream("Read", Read(journal=name).SerializeToString(), Content.FromString)
        return b"".join(chunk.content for chunk in chunks)

    def _apply(self, changes):
        for start in range(0, len(changes), 128):
            batch = [{"expect_mod_revision": -1, **change} for change in changes[start : start + 128]]
            assert self._stub.apply(pb.ApplyRequest(changes=batch)).status == pb.OK

    def _is_answering(self):
        try:
            self.listing()
        except grpc.RpcError:
            return False
        return True
