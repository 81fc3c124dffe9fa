"""Mixed writes from several interfaces at once, and what must be true after them."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import grpc
import requests

from journals.client import Client
from journals.spec.documents import spec_to_dict
from journals.spec.edits import Edit
from journals.spec.trees import write_tree
from tests.support.grpc_stub import make_token
from tests.support.journals import spec
from tests.support.rest import Rest
from tests.support.servers import wait_until


class Load:
    """Each writer creates journals, and has some frozen. Only what was acknowledged is counted on."""

    def __init__(self, installation, url, api_token, grpc_addresses):
        self.installation = installation
        self.created, self.frozen, self.failures = set(), set(), []
        self.not_before = {}
        self._numbers = itertools.count()
        self._stop = threading.Event()
        self._writers = [self._grpc_writer(address) for address in grpc_addresses]
        self._writers += [self._timers(Rest(url, api_token)), self._bulk(Rest(url, api_token)), self._shell]

    def __enter__(self):
        self._stop.clear()
        self._pool = ThreadPoolExecutor(len(self._writers))
        self._running = [self._pool.submit(self._repeat, writer) for writer in self._writers]
        return self

    def __exit__(self, *_):
        self._stop.set()
        for running in self._running:
            running.result()
        self._pool.shutdown()

    def wait_for_more(self, journals):
        wanted = len(self.frozen) + journals
        wait_until(lambda: len(self.frozen) >= wanted)

    def wait_for_timers(self):
        """Until all that has been acknowledged so far has run."""
        wanted, frozen = set(self.frozen), "SELECT name FROM journals_journal WHERE state = 'frozen'"
        wait_until(lambda: wanted <= {name for (name,) in self.installation.query(frozen)}, interval=0.2)

    def _repeat(self, writer):
        while not self._stop.wait(0.02):
            batch = str(next(self._numbers))
            try:
                writer([spec(f"load/{batch}/{part}", batch=batch) for part in range(5)], batch)
            except (grpc.RpcError, requests.RequestException, AssertionError) as error:
                self.failures.append(error)

    def _grpc_writer(self, address):
        client = Client(address, make_token())

        def write(specs, _):
            client.apply([Edit(each.name, each, 0) for each in specs], timeout=60)
            self.created.update(each.name for each in specs)

        return write

    def _create(self, rest, specs):
        rest.post("apply/", journals=[spec_to_dict(each) for each in specs])
        self.created.update(each.name for each in specs)

    def _timers(self, rest):
        def write(specs, _):
            self._create(rest, specs)
            for each in specs:
                self.not_before[each.name] = datetime.now(UTC) + timedelta(milliseconds=200)
                rest.post("transitions/", journal=each.name, action="freeze", after="200ms")
                self.frozen.add(each.name)

        return write

    def _bulk(self, rest):
        def write(specs, batch):
            self._create(rest, specs)
            rest.post("transitions/", selector=f"batch={batch}", action="freeze")
            self.frozen.update(each.name for each in specs)

        return write

    def _shell(self, specs, _):
        self.installation.run("journals", "apply", "-", stdin=write_tree((each, 0) for each in specs))
        self.created.update(each.name for each in specs)

    def check(self):
        """Waits for the workers, checks the database, and returns its journals as a sidecar lists them."""
        waiting = "SELECT 1 FROM lifecycle_transition WHERE scheduler = 'journals'"
        wait_until(lambda: not self.installation.query(waiting), timeout=180, interval=0.1)
        rows = self.installation.query("SELECT name, encoded_spec, mod_revision, state FROM journals_journal")
        history = self.installation.query(
            "SELECT journal, encoded_after, revision, action FROM journals_change ORDER BY revision",
        )
        stored = {name: (encoded, revision) for name, encoded, revision, _ in rows}
        freezes = [name for name, _, _, action in history if action == "freeze"]

        assert self.created <= stored.keys()
        assert self.frozen <= {name for name, _, _, state in rows if state == "frozen"}
        for name, at in self.installation.query(
            "SELECT journal, at FROM journals_change WHERE action = 'freeze'"
        ):
            at = at if isinstance(at, datetime) else datetime.fromisoformat(at).replace(tzinfo=UTC)
            assert at >= self.not_before.get(name, at)
        assert len(freezes) == len(set(freezes))
        assert {name: (encoded, revision) for name, encoded, revision, _ in history} == stored
        return stored


def as_stored(journals):
    return {each.spec.name: (each.spec.SerializeToString(), each.mod_revision) for each in journals}
