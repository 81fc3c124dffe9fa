"""A Gazette broker on loopback, with faults to order. tests/cluster holds it to what a real one does.

It stores late, shows what it stored later still, and drops what it has not stored when a spec goes.
"""

import re
import tempfile
import threading
import time
from pathlib import Path

import grpc
from google.protobuf.empty_pb2 import Empty

from journals.spec import journal_pb2 as pb
from journals.spec.content_pb2 import FragmentsRequest, FragmentsResponse
from journals.spec.labels import labels_of
from journals.spec.selectors import Selector
from tests.support.fake_content import Replica, Stores
from tests.support.fake_server import FakeServer
from tests.support.gazette_wire import SUSPEND_NOW, Append, Appended, Content, Read

Level = pb.JournalSpec.Suspend
PAGE = 25
FRAGMENTS_PAGE = 1000


class FakeBroker(FakeServer):
    service = "protocol.Journal"

    def __init__(self, tls=None, root=None, threads=128):
        """`root` is where `file:///` leads; by default a folder of its own."""
        super().__init__(tls, threads=threads)
        self._folder = None if root else tempfile.TemporaryDirectory(prefix="fragments-")
        self.root = Path(root or self._folder.name)
        self.cluster_id = 2**63 + 7
        self.revision = 10
        self.journals = {}
        self.route = _route("broker-a")
        self.applies = []
        # The journal of each ListFragments call.
        self.listings = []
        # What gives a stored file its time, for a test on a mock clock to replace.
        self.now = time.time
        self.store_seconds = 0.3
        # Faults.
        self.cut_listings_after = None
        self.append_status = None
        self.after_apply = lambda context: None
        self.reject = lambda spec: None
        # Like Gazette v0.100, from its next start.
        self.is_old = False
        self._stores = Stores(self.root)
        self._replicas = {}
        self._unstored = []
        self._changed = threading.Condition()
        self._watches = set()
        self._ended = threading.Event()

    def methods(self):
        health = {"FragmentStoreHealth": ("unary_unary", self._check_store, Empty, "READ")}
        return {
            "List": ("unary_stream", self._list, pb.ListRequest, "LIST"),
            "Apply": ("unary_unary", self._apply, pb.ApplyRequest, "APPLY"),
            "Append": ("stream_unary", self._append, Append, "APPEND"),
            "Read": ("unary_stream", self._read, Read, "READ"),
            "ListFragments": ("unary_unary", self._list_fragments, FragmentsRequest, "READ"),
            **({} if self.is_old else health),
        }

    def __enter__(self):
        self._storing = threading.Thread(target=self._keep_storing, daemon=True)
        self._storing.start()
        return super().__enter__()

    def __exit__(self, *_):
        self.stop()
        self._ended.set()
        self._storing.join()
        if self._folder:
            self._folder.cleanup()

    def move_routes(self, broker):
        """Like a real move, it wakes no watch."""
        self.route = _route(broker)
        self.revision += 1

    def kill(self):
        """One broker of several dies: calls in flight fail, and the others store what it had, but later."""
        with self._changed:
            self._unstored = [(due + 3 * self.store_seconds, *rest) for due, *rest in self._unstored]
        self.restart()

    def lose_unstored(self):
        """Every broker that had unstored content dies, and those that take over know only the stores."""
        with self._changed:
            self._unstored = []
            self._replicas = {
                name: Replica(self.journals[name].spec, self._stores) for name in self._replicas
            }

    def store_down(self):
        self._stores.is_down = True

    def store_up(self):
        self._stores.is_down = False

    def settle(self):
        """What minutes bring: a pulse closes the fragments that are due, and they are stored and seen."""
        with self._changed:
            served = [(self.journals[name].spec, replica) for name, replica in self._replicas.items()]
            for spec, replica in served:
                if replica.is_due_to_roll(spec):
                    self._roll(spec.name)
            self._store(due_by=float("inf"))
            for spec, replica in served:
                replica.refresh(spec)

    def write_head(self, name):
        with self._changed:
            return self._replicas[name].open.end if name in self._replicas else 0

    def _header(self):
        etcd = {"cluster_id": self.cluster_id, "member_id": 1, "revision": self.revision, "raft_term": 1}
        return pb.Header(etcd=etcd, route={"primary": -1})

    def _list(self, request, allowed, context):
        # Each watch has an event of its own, or the end of one would wake all of the others.
        woken = threading.Event()
        if not context.add_callback(woken.set):
            return
        selector, sent = Selector.from_proto(request.selector), None
        while True:
            with self._changed:
                woken.clear()
                if not context.is_active():
                    return
                self._watches.add(woken)
                header = self._header()
                match = [
                    journal
                    for name, journal in sorted(self.journals.items())
                    if all(each.matches(name, labels_of(journal.spec)) for each in (selector, allowed))
                ]
            if match != sent:
                sent = match
                for number, start in enumerate(range(0, len(match) or 1, PAGE)):
                    if number == self.cut_listings_after:
                        return
                    page = pb.ListResponse(header=None if start else header, journals=match[start:][:PAGE])
                    for journal in page.journals:
                        unassigned = journal.spec.suspend.level == Level.FULL
                        journal.route.CopyFrom(pb.Route(primary=-1) if unassigned else self.route)
                    yield page
                if not request.watch:
                    return
                yield pb.ListResponse(header={"route": {}, "etcd": {}})
            woken.wait()

    def _apply(self, request, allowed, context):
        self.applies.append(request)
        if len(request.changes) > 128 or request.ByteSize() > 1_500_000:
            context.abort(grpc.StatusCode.UNKNOWN, "too large for etcd")
        for index, change in enumerate(request.changes):
            if not change.delete and (reason := _invalid(change.upsert) or self.reject(change.upsert)):
                context.abort(grpc.StatusCode.UNKNOWN, f"Changes[{index}].Upsert.{reason}")
        changes = {change.delete or change.upsert.name: change for change in request.changes}
        for name, change in changes.items():
            if not allowed.matches(name, labels_of(change.upsert)):
                context.abort(grpc.StatusCode.UNAUTHENTICATED, f"{name} is outside the token")
        with self._changed:
            for name, change in changes.items():
                stored = self.journals.get(name)
                if change.expect_mod_revision not in (-1, stored.mod_revision if stored else 0):
                    return pb.ApplyResponse(status=pb.ETCD_TRANSACTION_FAILED, header=self._header())
            self._commit({name: None if each.delete else each.upsert for name, each in changes.items()})
            response = pb.ApplyResponse(header=self._header())
        self.after_apply(context)
        return response

    def _commit(self, specs):
        self.revision += 1
        for name, spec in specs.items():
            old = self.journals.pop(name, None)
            if spec is not None:
                created = old.create_revision if old else self.revision
                self.journals[name] = pb.ListResponse.Journal(
                    spec=spec, mod_revision=self.revision, create_revision=created
                )
            if spec is None or spec.suspend.level == Level.FULL:
                if name in self._replicas:
                    self._roll(name)
                    del self._replicas[name]
            elif not old or name not in self._replicas:
                self._replicas[name] = Replica(spec, self._stores)
        while self._watches:
            self._watches.pop().set()

    def _roll(self, name, offset=0):
        if closed := self._replicas[name].roll(offset):
            self._unstored.append((time.monotonic() + self.store_seconds, name, closed))

    def _keep_storing(self):
        while not self._ended.wait(0.05):
            with self._changed:
                self._store(time.monotonic())

    def _store(self, due_by):
        queue, self._unstored = self._unstored, []
        for due, name, piece in queue:
            if due > due_by:
                self._unstored.append((due, name, piece))
            elif name not in self.journals:
                continue  # Its content is lost.
            elif self._stores.is_down:
                self._unstored.append((time.monotonic() + self.store_seconds, name, piece))
            else:
                self._stores.put(self.journals[name].spec, piece, self.now())

    def _spec(self, name, allowed):
        journal = self.journals.get(name)
        return journal.spec if journal and allowed.matches(name, labels_of(journal.spec)) else None

    def _await_first_listing(self, name, context):
        """A broker serves a journal only once it has listed its stores."""
        while (replica := self._replicas.get(name)) and not replica.has_listed:
            if not context.is_active():
                context.abort(grpc.StatusCode.CANCELLED, "waiting for the fragment store")
            self._changed.wait(0.05)
            if name in self.journals:
                replica.index(self.journals[name].spec)

    def _append(self, requests, allowed, context):
        first, *chunks = requests
        if not chunks or chunks[-1].content:
            context.abort(grpc.StatusCode.UNKNOWN, "an append must end with an empty chunk")
        with self._changed:
            status = self.append_status
            if status is None:
                status = self._write(first, b"".join(chunk.content for chunk in chunks), allowed, context)
            return Appended(status=status, header=self._header().SerializeToString())

    def _write(self, request, content, allowed, context):
        name, suspend = request.journal, request.suspend == SUSPEND_NOW and not self.is_old
        if (spec := self._spec(name, allowed)) and spec.suspend.level == Level.FULL:
            if suspend:
                return pb.SUSPENDED
            self._set_suspend(spec, Level.NONE, spec.suspend.offset)
        self._await_first_listing(name, context)
        if not (spec := self._spec(name, allowed)):
            return pb.JOURNAL_NOT_FOUND
        replica, frozen = self._replicas[name], spec.flags == pb.JournalSpec.O_RDONLY
        if replica.open.end < spec.suspend.offset:
            self._roll(name, spec.suspend.offset)
        index = replica.index(spec)
        furthest = max(replica.open.end, index[-1].end if index else 0)
        if request.offset not in (0, furthest):
            return pb.WRONG_APPEND_OFFSET
        if replica.open.end < furthest and request.offset:
            self._roll(name, furthest)
        elif replica.open.end < furthest and not frozen:
            return pb.INDEX_HAS_GREATER_OFFSET
        if suspend:
            self._roll(name)
            if not (index and spec.suspend.level):
                self._set_suspend(spec, Level.PARTIAL if index else Level.FULL, replica.open.end)
            return pb.SUSPENDED
        if spec.suspend.level:
            self._set_suspend(spec, Level.NONE, replica.open.end)
        if replica.is_due_to_roll(spec):
            self._roll(name)
        if content and frozen:
            return pb.NOT_ALLOWED
        replica.write(content)
        return pb.OK

    def _set_suspend(self, spec, level, offset):
        changed = pb.JournalSpec.FromString(spec.SerializeToString())
        changed.suspend.CopyFrom(Level(level=level, offset=offset))
        self._commit({spec.name: changed})

    def _readable(self, name, allowed, context):
        """A status, and the journal's fragments."""
        with self._changed:
            if (spec := self._spec(name, allowed)) and spec.flags != pb.JournalSpec.O_WRONLY:
                self._await_first_listing(name, context)
            if not (spec := self._spec(name, allowed)):
                return pb.JOURNAL_NOT_FOUND, []
            if spec.suspend.level == Level.FULL:
                return pb.SUSPENDED, []
            if spec.flags == pb.JournalSpec.O_WRONLY:
                return pb.NOT_ALLOWED, []
            return pb.OK, self._replicas[name].index(spec)

    def _read(self, request, allowed, context):
        status, index = self._readable(request.journal, allowed, context)
        offset = max(request.offset, index[0].begin) if index else 0
        for piece in index:
            if piece.begin <= offset < piece.end:
                content = piece.read()[offset - piece.begin :]
                offset += len(content)
                yield Content(content=content)
        yield Content(status=status or pb.OFFSET_NOT_YET_AVAILABLE, write_head=index[-1].end if index else 0)

    def _list_fragments(self, request, allowed, context):
        self.listings.append(request.journal)
        status, index = self._readable(request.journal, allowed, context)
        rest = [piece for piece in index if piece.begin >= request.next_page_token]
        response = FragmentsResponse(status=status)
        for piece in rest[:FRAGMENTS_PAGE]:
            where = {"backing_store": piece.store, "path_postfix": piece.postfix, "mod_time": piece.mod_time}
            response.fragments.add(spec={"begin": piece.begin, "end": piece.end, **where})
        if len(rest) > FRAGMENTS_PAGE:
            response.next_page_token = rest[FRAGMENTS_PAGE].begin
        return response

    def _check_store(self, request, allowed, context):
        context.abort(grpc.StatusCode.UNKNOWN, "FragmentStore: not absolute ()")


def _invalid(spec):
    """Two of a broker's many rules. A test that needs another sets `reject`."""
    if not 1 <= spec.replication <= 5:
        return f"Replication: invalid Replication ({spec.replication}; expected 1 <= Replication <= 5)"
    if re.search(r"{{[^}]*$", spec.fragment.path_postfix_template):
        return "Fragment.PathPostfixTemplate: template: postfix:1: unclosed action"
    return None


def _route(broker):
    return pb.Route(
        members=[{"zone": "local", "suffix": broker}], endpoints=[f"http://{broker}.invalid:8080"]
    )
