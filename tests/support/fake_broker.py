"""A Gazette broker on loopback, in memory: List, Apply, Append and Read, with faults to order."""

import base64
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from journals.spec import journal_pb2 as pb
from journals.spec.labels import labels_of
from journals.spec.selectors import Selector
from journals.spec.tokens import Capability, TokenError, parse_keys, verify
from tests.support.servers import free_port

Level = pb.JournalSpec.Suspend
PAGE = 25
SUSPEND_NOW = 3


def _message(name, **fields):
    """Declared apart from Almanac's own messages, which carry no content."""
    file = descriptor_pb2.FileDescriptorProto(name=f"fake/{name}.proto", package="fake", syntax="proto3")
    message = file.message_type.add(name=name)
    for field, (number, kind) in fields.items():
        message.field.add(name=field, number=number, type=f"TYPE_{kind.upper()}")
    declared = descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(declared.message_types_by_name[name])


Append = _message("Append", journal=(2, "string"), content=(4, "bytes"), suspend=(9, "int32"))
Appended = _message("Appended", status=(1, "int32"), header=(2, "bytes"))
Read = _message("Read", journal=(2, "string"))
Content = _message("Content", status=(1, "int32"), content=(7, "bytes"))


class FakeBroker:
    def __init__(self, tls=None):
        self.address = f"127.0.0.1:{free_port()}"
        self.keys = base64.b64encode(os.urandom(48)).decode()
        self.cluster_id = 2**63 + 7
        self.revision = 10
        self.journals = {}
        self.route = _route("broker-a")
        self.applies = []
        # Faults.
        self.cut_listings_after = None
        self.append_status = None
        self.after_apply = lambda context: None
        self._content = {}
        self._changed = threading.Condition()
        self._tls = tls

    def start(self):
        def handler(kind, method, request, capability):
            serve = partial(self._authorized, method, capability)
            return kind(serve, request.FromString, lambda response: response.SerializeToString())

        methods = {
            "List": handler(grpc.unary_stream_rpc_method_handler, self._list, pb.ListRequest, "LIST"),
            "Apply": handler(grpc.unary_unary_rpc_method_handler, self._apply, pb.ApplyRequest, "APPLY"),
            "Append": handler(grpc.stream_unary_rpc_method_handler, self._append, Append, "APPEND"),
            "Read": handler(grpc.unary_stream_rpc_method_handler, self._read, Read, "READ"),
        }
        service = grpc.method_handlers_generic_handler("protocol.Journal", methods)
        self._server = grpc.server(ThreadPoolExecutor(32), [service])
        if self._tls:
            self._server.add_secure_port(self.address, self._tls)
        else:
            self._server.add_insecure_port(self.address)
        self._server.start()

    def stop(self):
        self._server.stop(None).wait()

    def restart(self):
        self.stop()
        self.start()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def move_routes(self, broker):
        """Like a real move, it wakes no watch."""
        self.route = _route(broker)
        self.revision += 1

    def _authorized(self, method, capability, request, context):
        token = dict(context.invocation_metadata()).get("authorization", "").removeprefix("Bearer ")
        try:
            claims = verify(token, parse_keys(self.keys))
        except TokenError as error:
            context.abort(grpc.StatusCode.UNAUTHENTICATED, f"{error}: {token}")
        if not claims.capability & Capability[capability]:
            context.abort(grpc.StatusCode.UNAUTHENTICATED, f"the token lacks {capability}")
        return method(request, claims.selector, context)

    def _header(self):
        etcd = {"cluster_id": self.cluster_id, "member_id": 1, "revision": self.revision, "raft_term": 1}
        return pb.Header(etcd=etcd, route={"primary": -1})

    def _wake(self):
        with self._changed:
            self._changed.notify_all()

    def _list(self, request, allowed, context):
        context.add_callback(self._wake)
        selector, sent = Selector.from_proto(request.selector), None
        while context.is_active():
            with self._changed:
                header, revision = self._header(), self.revision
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
            with self._changed:
                self._changed.wait_for(lambda at=revision: self.revision != at or not context.is_active())

    def _apply(self, request, allowed, context):
        self.applies.append(request)
        if len(request.changes) > 128 or request.ByteSize() > 1_500_000:
            context.abort(grpc.StatusCode.UNKNOWN, "too large for etcd")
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
        self._changed.notify_all()

    def _append(self, requests, allowed, context):
        first, *chunks = requests
        if not chunks or chunks[-1].content:
            context.abort(grpc.StatusCode.UNKNOWN, "an append must end with an empty chunk")
        with self._changed:
            status = self.append_status
            if status is None:
                status = self._write(first, b"".join(chunk.content for chunk in chunks))
            return Appended(status=status, header=self._header().SerializeToString())

    def _write(self, request, content):
        if not (journal := self.journals.get(request.journal)):
            return pb.JOURNAL_NOT_FOUND
        spec, held = pb.JournalSpec(), self._content.get(request.journal, b"")
        spec.CopyFrom(journal.spec)
        suspend = request.suspend == SUSPEND_NOW
        if suspend != bool(spec.suspend.level):
            level = Level.NONE if not suspend else Level.PARTIAL if held else Level.FULL
            spec.suspend.CopyFrom(Level(level=level, offset=len(held)))
            self._commit({spec.name: spec})
        if content and spec.flags == pb.JournalSpec.O_RDONLY:
            return pb.NOT_ALLOWED
        self._content[spec.name] = held + content
        return pb.SUSPENDED if suspend else pb.OK

    def _read(self, request, allowed, context):
        yield Content(content=self._content.get(request.journal, b""))


def _route(broker):
    return pb.Route(
        members=[{"zone": "local", "suffix": broker}], endpoints=[f"http://{broker}.invalid:8080"]
    )
