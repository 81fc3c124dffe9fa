"""A test's own corner of a cluster, changed from outside Almanac as gazctl and writers change it."""

import hashlib
import os
import secrets
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import grpc

from journals.spec import journal_pb2 as pb
from journals.spec.content_pb2 import FragmentsRequest, FragmentsResponse
from tests.support.fake_content import FILE_NAME
from tests.support.gazette_wire import SUSPEND_NOW, Append, Appended, ApplyShards, Content, Read
from tests.support.grpc_stub import Stub, make_token
from tests.support.servers import wait_until
from tests.support.specs import spec as small_spec

EVERY_CAPABILITY = 2 | 4 | 8 | 16
UNASSIGNED = (pb.NO_JOURNAL_PRIMARY_BROKER, pb.INSUFFICIENT_JOURNAL_BROKERS)
SOURCE_LABELS = {"content-type": "application/x-ndjson"}


class RealBroker:
    """One that is already running. docs/linking.md describes the variables."""

    def __init__(self):
        self.address = os.environ["ALMANAC_TEST_GAZETTE"]
        self.keys = os.environ["ALMANAC_TEST_GAZETTE_KEYS"]

    @property
    def root(self):
        return Path(os.environ["ALMANAC_TEST_GAZETTE_ROOT"])

    def restart(self):
        self._run("RESTART")

    def kill(self):
        self._run("KILL")

    def store_down(self):
        self._run("STORE_DOWN")

    def store_up(self):
        self._run("STORE_UP")

    def settle(self):
        """Nothing hurries a real broker, so a test goes on to wait for what it needs."""

    def _run(self, command):
        subprocess.run(os.environ[f"ALMANAC_TEST_GAZETTE_{command}"], shell=True, check=True)


class Gazette:
    """Its token reaches only a random prefix, so a test can neither see nor harm any other journal."""

    def __init__(self, broker, prefix=None):
        self.broker, self.address = broker, broker.address
        self.prefix = prefix or f"almanac-test/{secrets.token_hex(4)}/"
        self.token = self.make_token(EVERY_CAPABILITY)
        self._stub = Stub(self.address, self.token, [("grpc.max_reconnect_backoff_ms", 200)])

    def make_token(self, capability):
        # A broker understands `prefix=` in a token only when it lists.
        return make_token(f"name:prefix={self.prefix}", capability=capability, keys=self.broker.keys)

    def close(self):
        self._stub.channel.close()

    def spec(self, short_name, **labels):
        spec = small_spec(self.prefix + short_name, **labels)
        spec.fragment.stores.append("file:///")
        # The least that a broker allows.
        spec.fragment.refresh_interval.seconds = 1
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

    def kill_a_broker(self):
        """A real one takes the unstored content of journals with a replication of 1 with it."""
        self.broker.kill()
        wait_until(self._is_answering)

    @contextmanager
    def store_down(self):
        """A real broker tries a failed fragment again two to three minutes later."""
        self.broker.store_down()
        try:
            yield
        finally:
            self.broker.store_up()

    def append(self, name, content, **request):
        """Waits for the journal to be assigned, and returns the status."""
        chunks = [Append(journal=name, **request), *([Append(content=content)] if content else []), Append()]
        call = self._stub.channel.stream_unary(
            "/protocol.Journal/Append", Append.SerializeToString, Appended.FromString
        )

        def answer():
            status = call(iter(chunks), 60, self._stub.metadata).status
            return status not in UNASSIGNED and [status]

        return wait_until(answer)[0]

    def suspend(self, name):
        return self.append(name, b"", suspend=SUSPEND_NOW)

    def store(self, name, content):
        """Append, and wait until the broker lists it all as stored. It sets `suspend.offset`."""
        assert self.append(name, content) == pb.OK
        assert self.suspend(name) == pb.SUSPENDED
        self.wait_until_stored(name)
        assert self.append(name, b"") == pb.OK

    def wait_until_stored(self, *names):
        """An open fragment is never stored: suspend the journal first."""

        def is_stored(name):
            return all(fragment.mod_time for fragment in self.fragments(name))

        self.broker.settle()
        wait_until(lambda: all(map(is_stored, names)), 300, 0.1)

    def read(self, name):
        """All that a new reader gets, from offset 0."""
        self._fragments_page(name, 0)  # Unlike Read, it waits until the broker has listed the stores.
        chunks = self._stub.stream("Read", Read(journal=name).SerializeToString(), Content.FromString)
        return b"".join(chunk.content for chunk in chunks)

    def fragments(self, name):
        pages = [self._fragments_page(name, 0)]
        while pages[-1].next_page_token:
            pages.append(self._fragments_page(name, pages[-1].next_page_token))
        assert pages[0].status in (pb.OK, pb.SUSPENDED), pb.Status.Name(pages[0].status)
        return [each.spec for page in pages for each in page.fragments]

    def files(self, name):
        """The fragments directly in the journal's folder of `file:///`, in order of offset."""
        return sorted(path for path in (self.broker.root / name).glob("*") if FILE_NAME.fullmatch(path.name))

    def stored_content(self, name):
        """What outlives the spec."""
        content = b""
        for path in self.files(name):
            if (begin := int(path.name[:16], 16)) <= len(content):
                content += path.read_bytes()[len(content) - begin :]
        return content

    def plant(self, name, begin, content, at=None):
        """A fragment's file, as if it was stored at that time. Plant before creating a journal, or wait."""
        folder = self.broker.root / name
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{begin:016x}-{begin + len(content):016x}-{hashlib.sha1(content).hexdigest()}.raw"
        path.write_bytes(content)
        os.utime(path, (seconds := at.timestamp() if at else time.time(), seconds))
        return path

    def _fragments_page(self, name, token):
        call = self._stub.channel.unary_unary(
            "/protocol.Journal/ListFragments",
            FragmentsRequest.SerializeToString,
            FragmentsResponse.FromString,
        )

        def answer():
            page = call(FragmentsRequest(journal=name, next_page_token=token), 60, self._stub.metadata)
            return page.status not in UNASSIGNED and page

        return wait_until(answer)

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


class Shards:
    """A test's own shards, on the fake consumer or on a real one that reads lines of JSON."""

    def __init__(self, gazette, address):
        self.address, self._gazette = address, gazette
        self._stub = Stub(address, make_token(capability=EVERY_CAPABILITY, keys=gazette.broker.keys))
        self._ids = set()

    def close(self):
        self.remove(*self._ids)
        self._stub.channel.close()

    def add(self, *sources, disable=False):
        """Returns the shard's id and its recovery log, which this creates. Sources need SOURCE_LABELS."""
        shard = f"almanac-test-{secrets.token_hex(4)}"
        [log] = self._gazette.create(f"logs/{shard}", **{"content-type": "application/x-gazette-recoverylog"})
        spec = {
            "id": shard,
            "sources": [{"journal": name} for name in sorted(sources)],
            "recovery_log_prefix": f"{self._gazette.prefix}logs",
            "hint_prefix": "/almanac-test/hints",
            "max_txn_duration": {"seconds": 1},
            "disable": disable,
        }
        self._apply([{"upsert": spec}])
        self._ids.add(shard)
        return shard, log.name

    def remove(self, *shards):
        if shards:
            self._apply([{"delete": shard, "expect": -1} for shard in shards])
        self._ids -= set(shards)

    def _apply(self, changes):
        call = self._stub.channel.unary_unary("/consumer.Shard/Apply", ApplyShards.SerializeToString)
        assert Appended.FromString(call(ApplyShards(changes=changes), 60, self._stub.metadata)).status == 0
