"""A Gazette consumer on loopback. Its shards keep up with the fake broker, unless a test holds one back."""

from google.protobuf.empty_pb2 import Empty

from journals.spec.shard_pb2 import ShardListResponse, ShardSpec, StatRequest, StatResponse
from tests.support.fake_server import FakeServer
from tests.support.gazette_wire import ApplyShards

SHARD_NOT_FOUND, NO_SHARD_PRIMARY = 1, 2


class FakeConsumer(FakeServer):
    service = "consumer.Shard"

    def __init__(self, broker):
        super().__init__(keys=broker.keys)
        self._broker = broker
        self.shards = {}
        # By shard, the offset past which it reads nothing.
        self.stuck_at = {}

    def methods(self):
        return {
            "List": ("unary_unary", self._list, Empty, "LIST"),
            "Stat": ("unary_unary", self._stat, StatRequest, "READ"),
            "Apply": ("unary_unary", self._apply, ApplyShards, "APPLY"),
        }

    def _list(self, request, allowed, context):
        shards = [spec for name, spec in sorted(self.shards.items()) if allowed.matches("", [("id", name)])]
        return ShardListResponse(shards=[{"spec": spec} for spec in shards])

    def _stat(self, request, allowed, context):
        if not (spec := self.shards.get(request.shard)) or spec.disable:
            return StatResponse(status=NO_SHARD_PRIMARY if spec else SHARD_NOT_FOUND)
        limit = self.stuck_at.get(spec.id, 2**62)
        heads = {
            each.journal: self._broker.write_head(each.journal.partition(";")[0]) for each in spec.sources
        }
        return StatResponse(read_through={name: min(head, limit) for name, head in heads.items() if head})

    def _apply(self, request, allowed, context):
        for change in request.changes:
            if change.delete:
                self.shards.pop(change.delete, None)
            else:
                self.shards[change.upsert.id] = ShardSpec.FromString(change.upsert.SerializeToString())
        return Empty()
